"""What is TensorFlow's own in naming an op, following its rows, and trying a fix on it."""

import contextlib
import inspect

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tb_nan_plugin import Monitor
from tests.tensorflow.failures import BAD, ROW, STEP, behind, classifier
from tests.tensorflow.training import BATCH, batches, data, fit, only_run, regressor, step_of, where

special = tf.math.special


def failure_of(function, log_dir):
    """`function` takes 8 x 4 values, which are 0 in ROW of STEP and otherwise in (0.1, 0.9)."""
    gain = tf.Variable(1.0)
    x = np.random.default_rng(0).uniform(0.1, 0.9, ((STEP + 1) * BATCH, 4)).astype("float32")
    x[BAD] = 0
    with Monitor(log_dir) as monitor:

        @monitor.function
        def train(x):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(function(x + (gain - 1)))
            gain.assign_sub(0 * tape.gradient(loss, gain))

        for (batch,) in batches(x):
            train(batch)
    return only_run(log_dir).verdict.failure


def matrices(h):
    return tf.linalg.diag(h[:, :2]) + h[:, 2:3, None] * [[0, 0.01], [0.01, 0]]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda h: tf.math.xlog1py(h + 1, h - 1), "log_of_zero"),
        (lambda h: tf.math.real(tf.math.log(tf.complex(h, h))), "log_of_zero"),
        (lambda h: tf.math.real(tf.sqrt(tf.complex(h, h))), "infinite_slope"),
        (lambda h: tf.atan2(h, h), "infinite_slope"),
        (lambda h: tf.acos(1 - h), "infinite_slope"),
        (lambda h: tf.math.reduce_std(h, 1), "infinite_slope"),
        (lambda h: keras.ops.sqrt(h - 0.01), "outside_domain"),
        (lambda h: tf.math.ndtri(h), "outside_domain"),
        (lambda h: tf.math.lgamma(h), "outside_domain"),
        (lambda h: h * tf.math.zeta(1 + h, 2.0), "outside_domain"),
        (lambda h: h * tf.math.betainc(tf.stop_gradient(h) - 0.05, 1.0, 0.5), "outside_domain"),
        (lambda h: special.bessel_k0(h), "outside_domain"),
        (lambda h: special.expint(h), "outside_domain"),
        (lambda h: special.bessel_i0(tf.where(h == 0, 200.0, h)), "exp_overflow"),
        (lambda h: tf.linalg.slogdet(matrices(h))[1], "outside_domain"),
        (lambda h: tf.linalg.logdet(matrices(h)), "outside_domain"),
        (lambda h: tf.linalg.triangular_solve(matrices(h), tf.eye(2)), "outside_domain"),
        (lambda h: tf.linalg.qr(matrices(h))[0], "outside_domain"),
        (
            lambda h: tf.linalg.sqrtm(tf.stop_gradient(matrices(h - 0.01))) * h[:, :1, None],
            "outside_domain",
        ),
    ],
)
def test_a_known_op_has_a_cause_of_its_own_in_the_user_s_line(function, cause, tmp_path):
    with contextlib.suppress(tf.errors.InvalidArgumentError):  # as slogdet's gradient in 2.16
        failure_of(function, tmp_path)
    found = only_run(tmp_path).verdict.failure
    assert (found.step, found.cause, found.rows) == (STEP, cause, [ROW]), found
    assert "lambda h:" in found.op.source and "inside" not in " ".join(found.evidence)


def test_rows_are_followed_through_masks_gathers_and_scatters(tmp_path):
    def shuffled(h):
        picked = tf.gather(tf.boolean_mask(h, tf.range(BATCH) % 2 == 1), [3, 2, 0])
        scattered = tf.scatter_nd([[0], [4], [2]], picked - 1, [5, 4])
        return tf.math.log1p(tf.reshape(tf.transpose(tf.concat([scattered, h], 0)), [-1]))

    assert failure_of(shuffled, tmp_path).rows == [ROW]


def test_rows_that_are_added_together_are_not_named(tmp_path):
    def pooled(h):
        pairs = tf.math.unsorted_segment_sum(tf.where(h == 0, -9.0, h), [0, 1, 2, 3] * 2, 4)
        return tf.sqrt(pairs)

    assert failure_of(pooled, tmp_path).rows is None


def test_a_slope_inside_a_loop_is_named_and_its_remedy_is_tried_there(tmp_path):
    def roots(h):
        total = tf.zeros_like(h)
        for turn in tf.range(3.0):
            total += tf.sqrt(h + turn)
        return total

    found = failure_of(roots, tmp_path)
    assert found.cause == "infinite_slope" and "Sqrt(0)" in " ".join(found.evidence)
    assert [(trial.cured, trial.finite) for trial in found.trials] == [(False, True), (True, True)]
    assert "tf.maximum(x, 1e-7)" in found.fix and "1e-12" not in found.fix


def test_a_bound_that_leaves_a_huge_value_is_not_advised(tmp_path):
    found = failure_of(lambda h: tf.exp(tf.where(h == 0, 200.0, h)), tmp_path)
    assert [(trial.cured, trial.finite) for trial in found.trials] == [(False, True)]
    assert "tf.minimum" not in found.fix


def test_an_op_in_the_loss_is_not_put_in_the_layer_whose_gradient_it_spoils(tmp_path):
    model = regressor(loss=lambda y, output: 1 / (1 + tf.exp(output - 100 * y)))
    found = fit(model, *data(1), tmp_path).verdict.failure
    assert (found.phase, found.tensor, found.layer) == ("gradient", "head", None)
    assert found.message.startswith("Exp in the loss overflowed")


def test_the_layers_that_need_float32_are_found(tmp_path):
    def model(wide=()):
        def dense(name, units, gain):
            dtype = "float32" if name in wide else "mixed_float16"
            start = keras.initializers.Constant(gain)
            return layers.Dense(units, kernel_initializer=start, dtype=dtype, name=name)

        keras.utils.set_random_seed(0)
        stack = [dense("first", 4, 50), dense("up", 4, 400), dense("down", 4, 1e-6)]
        built = keras.Sequential([keras.Input((4,)), *stack, dense("head", 1, 0.1)])
        optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(1e-15))
        built.compile(optimizer, "mse", jit_compile=False)
        return built

    x, y = data(1)
    verdict = fit(model(), x / 2, y / 100, tmp_path).verdict
    assert (verdict.failure.cause, verdict.float32_modules) == ("float16_overflow", ["up", "down"])
    assert np.isfinite(model(verdict.float32_modules)(x / 2)).all()


def test_the_state_of_a_recurrent_layer_is_widened_with_it(tmp_path):
    keras.config.set_dtype_policy("mixed_float16")
    growing = keras.initializers.Identity(8.0)
    rnn = layers.SimpleRNN(4, activation="relu", recurrent_initializer=growing, name="rnn")
    model = keras.Sequential(
        [keras.Input((8, 1)), rnn, layers.LayerNormalization(), layers.Dense(1)]
    )
    model.compile("sgd", "mse", jit_compile=False)
    assert fit(model, np.ones((BATCH, 8, 1)), data(1)[1], tmp_path).verdict.float32_modules == [
        "rnn"
    ]


@pytest.mark.parametrize("on_failure", ["warn", "skip"])
def test_a_failure_in_the_user_s_own_optimizer_has_its_op_and_line(on_failure, tmp_path):
    class Normalized(keras.optimizers.Optimizer):
        def update_step(self, gradient, variable, learning_rate):
            direction = gradient / keras.ops.max(keras.ops.abs(gradient))
            self.assign_sub(variable, learning_rate * direction)

    x, y = data()
    x[STEP * BATCH : (STEP + 1) * BATCH] = 0
    model = regressor(optimizer=Normalized(0.01))
    found = fit(model, x, y, tmp_path, on_failure=on_failure).verdict.failure
    assert (found.step, found.phase, found.cause) == (STEP, "weight", "division_by_zero")
    assert "direction = " in found.op.source and found.fix.startswith("Guard the divisor")


def test_a_target_that_the_step_fetches_is_named_by_its_line(tmp_path):
    model, (x, y) = regressor(), data()
    y[BAD] = np.nan
    with Monitor(tmp_path, model, model.optimizer) as monitor:

        @monitor.function
        def train(iterator):
            x, y = next(iterator)
            step_of(model)(x, y)

        iterator = iter(tf.data.Dataset.from_tensor_slices((x, y)).batch(BATCH))
        for _ in range(STEP + 1):
            train(iterator)
    found, line = only_run(tmp_path).verdict.failure, inspect.getsourcelines(train)[1] + 2
    assert (found.cause, found.rows) == ("bad_target", [ROW])
    assert found.tensor == f"target at test_trials.py:{line}"


@pytest.mark.parametrize("eager", [False, True])
def test_a_label_that_makes_the_loss_raise_is_a_failure(eager, tmp_path):
    model, x, _ = classifier("mse")
    loss = keras.losses.SparseCategoricalCrossentropy(True)
    model.compile("sgd", loss, jit_compile=False, run_eagerly=eager)
    with pytest.raises(tf.errors.InvalidArgumentError, match="label value of 3"):
        fit(model, x, np.where(np.arange(len(x)) == BAD, 3, 0), tmp_path, on_failure="raise")
    run = only_run(tmp_path)
    assert where(run) == (STEP, "loss", None, "label_out_of_range", [ROW])
    assert any("raised InvalidArgumentError" in note for note in run.verdict.notes)
    assert run.verdict.failure.outcome != "poisoned"


def test_a_nan_that_a_check_raises_for_is_a_failure_in_validation_too(tmp_path):
    model, x, y = behind(lambda h: tf.debugging.check_numerics(tf.math.log(h), "logs"), 0)
    with pytest.raises(tf.errors.InvalidArgumentError, match="logs"):
        fit(model, x, y, tmp_path, fit_options={"validation_split": 0.5})
    found = only_run(tmp_path).verdict.failure
    assert (found.during, found.layer, found.cause) == ("validation", "own", "log_of_zero")


def test_a_singular_matrix_that_raises_is_a_failure(tmp_path):
    with pytest.raises(tf.errors.InvalidArgumentError, match="not invertible"):
        failure_of(lambda h: tf.linalg.inv(matrices(h)), tmp_path)
    assert where(only_run(tmp_path)) == (STEP, "loss", None, "outside_domain", [ROW])


def test_an_exception_that_is_not_about_numbers_is_no_failure(tmp_path):
    def checked(h):
        tf.debugging.assert_positive(h)
        return h

    with pytest.raises(tf.errors.InvalidArgumentError):
        failure_of(checked, tmp_path)
    assert only_run(tmp_path).verdict.failure is None
