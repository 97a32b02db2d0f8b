"""The callback on the backend that KERAS_BACKEND names. test_backends.py runs this for each."""

import itertools

import keras
import numpy as np
import pytest
from keras import layers, ops, optimizers

from tb_nan_plugin import NumericsCallback, NumericsError, summary
from tests.keras.models import (
    BATCH,
    OwnStep,
    Penalty,
    assert_same_state,
    data,
    fit,
    linear,
    only_run,
    regressor,
    without_batch,
)

BACKEND = keras.backend.backend()
# Older releases of Keras refuse more than one step for each execution on torch.
SEVERAL = 1 if BACKEND == "torch" and keras.version().startswith("3.3.") else 4


@pytest.fixture(autouse=True)
def no_complaints(recwarn):
    yield
    assert [str(one.message) for one in recwarn if "[numerics]" in str(one.message)] == []


def test_a_healthy_fit_is_unchanged_and_has_the_rows_of_every_backend(tmp_path):
    model, twin = (regressor(optimizers.Adam(global_clipnorm=0.1)) for _ in range(2))
    options = {"epochs": 2, "validation_data": data(2)}
    history = fit(model, *data(3), tmp_path, fit_options=options)
    for name, values in fit(twin, *data(3), fit_options=options).items():
        assert history[name] == pytest.approx(values, rel=1e-4)
    assert_same_state(model, twin)
    run = only_run(tmp_path)
    assert (run.verdict.status, run.verdict.last_step, run.verdict.notes) == ("healthy", 5, [])
    for row in [
        *[("x", "input"), ("y", "input"), ("hidden", "activation"), ("hidden", "gradient")],
        *[("loss", "loss"), ("gradients/head/kernel", "gradient"), ("head/kernel", "weight")],
        *[("norm/moving_variance", "weight"), ("weights", "weight")],
    ]:
        assert run.series(*row).step.tolist() == list(range(6)), row
    assert (run.series("gradients", "gradient").norm > 0.2).all()
    assert run.series("gradients", "clip").norm == pytest.approx([0.1] * 6, rel=1e-3)
    assert run.series("gradients:global_clipnorm").max == pytest.approx([0.1] * 6)
    assert run.series("gradients:learning_rate").max == pytest.approx([1e-3] * 6)
    kernel = model.get_layer("head").kernel.numpy()
    assert run.series("head/kernel", "weight").norm[-1] == pytest.approx(np.linalg.norm(kernel))


SETUPS = {
    "several steps at a time": lambda: regressor(steps_per_execution=SEVERAL),
    "uncompiled, scaled and accumulated": lambda: regressor(
        optimizers.LossScaleOptimizer(optimizers.SGD(gradient_accumulation_steps=2), 64.0),
        jit_compile=False,
        run_eagerly=BACKEND != "jax",
    ),
}


@pytest.mark.parametrize("setup", SETUPS)
def test_a_skipped_batch_is_named_and_leaves_no_trace(tmp_path, setup):
    model, twin, (x, y) = SETUPS[setup](), SETUPS[setup](), data(bad=21)
    twin.steps_per_execution = 1  # Keras 3.3 leaves a last, shorter execution out of its history.
    history = fit(model, x, y, tmp_path, on_failure="skip")
    for name, values in fit(twin, *without_batch(2, x, y)).items():
        assert history[name] == pytest.approx(values, rel=1e-4)
    assert_same_state(model, twin)
    failure = only_run(tmp_path).verdict.failure
    assert (failure.step, failure.tensor, failure.cause) == (2, "x", "bad_input")
    assert (failure.batch, failure.rows, failure.examples) == (2, [5], [21])


@pytest.mark.parametrize("jit_compile", ["auto", False])
def test_a_last_batch_of_one_is_kept_out_of_the_log(jit_compile, tmp_path):
    x = np.random.default_rng(0).normal(size=(9, 4)).astype("float32")
    model = keras.Sequential([keras.Input((4,)), layers.Dense(4)])
    model.compile("sgd", "mse", jit_compile=jit_compile)
    model.fit(x, x, 8, verbose=0, shuffle=False, callbacks=[NumericsCallback(tmp_path)])
    for name in ("x", "y"):
        np.testing.assert_equal(only_run(tmp_path).series(name).max, [x[:8].max(), np.nan])


def test_raising_leaves_the_model_as_it_was_before_the_step(tmp_path):
    model, twin, (x, y) = regressor(), regressor(), data(bad=21)
    with pytest.raises(NumericsError, match="step 2"):
        fit(model, x, y, tmp_path, on_failure="raise", detail="light")
    fit(twin, x[: 2 * BATCH], y[: 2 * BATCH])
    assert_same_state(model, twin)
    run = only_run(tmp_path)
    assert (run.verdict.last_step, run.verdict.failure.examples) == (2, [21])
    assert run.series("hidden", "activation").step.tolist() == [2]  # from the replay


def test_the_line_of_a_loss_is_named_with_a_fix_in_the_backend_s_words(tmp_path):
    def log_ratio(wanted, made):
        return ops.square(ops.log(wanted) - made)

    x, y = data()
    y = np.exp(y)
    y[26] = 0
    fit(linear(loss=log_ratio), x, y, tmp_path, fit_options={"shuffle": True})
    failure = only_run(tmp_path).verdict.failure
    assert (failure.cause, failure.examples) == ("log_of_zero", [26])
    assert "ops.log(wanted)" in failure.op.source
    assert ("tf.maximum" if BACKEND == "tensorflow" else "keras.ops.maximum") in failure.fix


def test_a_loss_that_a_layer_adds_is_followed(tmp_path):
    dense = layers.Dense(3, use_bias=False)
    model = keras.Sequential([keras.Input((4,)), dense, Penalty(name="penalty"), layers.Dense(1)])
    model.compile("sgd", "mse")
    x, y = data()
    x[11] = 0
    fit(model, x, y, tmp_path)
    failure = only_run(tmp_path).verdict.failure
    assert (failure.step, failure.cause, failure.layer) == (1, "infinite_slope", "penalty")
    assert failure.examples == [11] and "self.add_loss" in failure.op.source


def test_a_bad_input_of_a_binary_classifier_is_skipped(tmp_path):
    """PyTorch raises an exception there."""
    model = linear(loss="binary_crossentropy", activation="sigmoid")
    x, y = data(bad=3)
    history = fit(model, x, (y > 0).astype("float32"), tmp_path, on_failure="skip")
    verdict = only_run(tmp_path).verdict
    assert (verdict.failure.cause, verdict.failure.examples) == ("bad_input", [3])
    assert verdict.last_step == 5 and 0 < history["loss"][0] < 2


def test_a_failure_inside_the_update_is_undone(tmp_path):
    x, y = data()
    x[:, 1] = 0
    fit(model := linear(optimizers.Adam(epsilon=0.0)), x, y, tmp_path, on_failure="stop")
    failure = only_run(tmp_path).verdict.failure
    assert (failure.step, failure.phase, failure.tensor) == (0, "weight", "head/kernel")
    assert all(map(np.array_equal, model.get_weights(), linear().get_weights()))
    assert only_run(tmp_path).verdict.last_step == 0


def test_a_loss_scaler_s_own_skips_are_no_failure(tmp_path):
    def build():
        optimizer = optimizers.LossScaleOptimizer(optimizers.SGD(), initial_scale=2.0**16)
        return linear(optimizer, dtype="mixed_float16")

    fit(model := build(), *data(10), tmp_path, on_failure="raise")
    fit(twin := build(), *data(10))
    updates = [int(one.optimizer.inner_optimizer.iterations.numpy()) for one in (model, twin)]
    assert 0 < updates[0] == updates[1] < 10
    run = only_run(tmp_path)
    assert run.verdict.failure is None and run.series("loss_scale").max[0] == 2**16
    assert run.series("loss").max.max() < 100


def test_a_spike_is_skipped_and_its_example_named(tmp_path):
    model, twin, (x, y) = linear(), linear(), (np.tile(a, (60, 1)) for a in data(1))
    y[50 * BATCH + 3] = 1e4
    fit(model, x, y, tmp_path, on_spike="skip", detail="sampled")
    fit(twin, *without_batch(50, x, y))
    assert_same_state(model, twin)
    run = only_run(tmp_path)
    assert [(s.step, s.skipped, s.examples) for s in run.verdict.spikes] == [(50, True, [403])]
    assert len(run.series("head", "activation").step) < 30 < len(run.series("loss").step)


def test_a_bad_target_in_the_validation_split_is_named(tmp_path):
    x, y = data()
    y[43] = np.nan
    fit(linear(), x, y, tmp_path, fit_options={"validation_split": 1 / 3, "epochs": 2})
    verdict = only_run(tmp_path).verdict
    failure = verdict.failure
    assert (failure.during, failure.tensor, failure.cause) == ("validation", "y", "bad_target")
    assert (failure.examples, verdict.last_step) == ([43], 7)


def test_evaluate_and_predict_are_watched_by_themselves(tmp_path):
    model, (x, y) = linear(steps_per_execution=SEVERAL), data(3, bad=19)
    made = model.predict(x, BATCH, verbose=0, callbacks=[NumericsCallback(tmp_path / "predict")])
    np.testing.assert_allclose(made, model.predict(x, BATCH, verbose=0), 1e-5)
    failure = only_run(tmp_path / "predict").verdict.failure
    assert (failure.during, failure.examples) == ("prediction", [19])
    x, y[9] = np.nan_to_num(x), np.inf
    model.evaluate(x, y, BATCH, verbose=0, callbacks=[NumericsCallback(tmp_path / "evaluate")])
    failure = only_run(tmp_path / "evaluate").verdict.failure
    assert (failure.during, failure.cause, failure.examples) == ("validation", "bad_target", [9])


def test_other_callbacks_predict_and_save_and_the_steps_carry_on_from_a_checkpoint(tmp_path):
    model, path = linear(), str(tmp_path / "model.keras")
    saver = keras.callbacks.ModelCheckpoint(path, save_freq=2)

    class Predictor(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs=None):
            self.model.predict(data(1, bad=0)[0], verbose=0)

    fit(model, *data(4), tmp_path, Predictor(), saver)
    fit(keras.saving.load_model(path), *data(3, bad=9), tmp_path)
    run = only_run(tmp_path)
    assert run.series("head", "activation").step.tolist() == list(range(7))
    assert (run.verdict.failure.step, run.verdict.failure.during) == (5, "training")


def test_a_fit_that_was_interrupted_leaves_later_ones_alone(tmp_path):
    def interrupt(batch, logs):
        if batch == 2:
            raise KeyboardInterrupt

    model, callback = linear(), NumericsCallback(tmp_path)
    interrupter = keras.callbacks.LambdaCallback(on_train_batch_begin=interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit(model, *data(), None, callback, interrupter)
    fit(model, *data(4))
    fit(model, *data(3), None, callback)
    assert len(only_run(tmp_path).series("loss").step) == 2 + 3
    assert int(model.optimizer.iterations.numpy()) == 2 + 4 + 3


def test_the_steps_carry_on_when_a_model_is_compiled_again(tmp_path):
    fit(model := linear(), *data(3), tmp_path)
    model.get_layer("head").kernel.trainable = False
    model.compile("sgd", "mse")
    fit(model, *data(3), tmp_path)
    run = only_run(tmp_path)
    assert run.series("loss").step.tolist() == list(range(6))
    assert run.series("gradients/head/kernel", "gradient").step.tolist() == [0, 1, 2]


def test_a_masked_recurrent_classifier_has_logits_and_one_row_for_its_lstm(tmp_path):
    def build():
        keras.utils.set_random_seed(0)
        inputs = keras.Input((5,), dtype="int32")
        hidden = layers.LSTM(4, name="lstm")(layers.Embedding(9, 4, mask_zero=True)(inputs))
        model = keras.Model(inputs, layers.Dense(3, "softmax", name="head")(hidden))
        model.compile("sgd", "sparse_categorical_crossentropy")
        return model

    x = np.random.default_rng(0).integers(1, 9, (3 * BATCH, 5), dtype="int32")
    x[::2, 3:] = 0
    assert fit(build(), x, x[:, 0] % 3, tmp_path)["loss"] == pytest.approx(
        fit(build(), x, x[:, 0] % 3)["loss"], rel=1e-6
    )
    run = only_run(tmp_path)
    assert run.verdict.status == "healthy"
    assert run.series("lstm", "activation").size.tolist() == [BATCH * 4] * 3
    assert run.series("head:logits").size.tolist() == [BATCH * 3] * 3
    assert len(run.series("lstm/lstm_cell/kernel", "weight").step) == 3


def test_a_relu_that_is_taken_for_probabilities_is_named(tmp_path):
    bias = keras.initializers.Constant(1.0)
    head = layers.Dense(2, "relu", kernel_initializer="ones", bias_initializer=bias, name="head")
    model, x = keras.Sequential([keras.Input((4,)), head]), np.abs(data()[0])
    model.compile("sgd", "categorical_crossentropy")
    x[19] = -1
    fit(model, x, np.eye(2, dtype="float32")[np.arange(len(x)) % 2], tmp_path)
    verdict = only_run(tmp_path).verdict
    assert (verdict.failure.cause, verdict.failure.examples) == ("zero_row", [19])
    assert "not_probabilities" in [warning.kind for warning in verdict.warnings]


def test_a_step_of_the_user_s_is_recorded_and_guarded(tmp_path):
    model, twin, (x, y) = OwnStep(), OwnStep(), data(bad=21)
    fit(model, x, y, tmp_path, on_failure="skip")
    fit(twin, *without_batch(2, x, y))
    assert_same_state(model, twin)
    run = only_run(tmp_path)
    assert run.verdict.failure.examples == [21]
    assert run.series("gradients/head/kernel", "gradient").step.tolist() == list(range(6))


def uncompiled(layer, loss="mse"):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((4,)), layer, layers.Dense(1)])
    model.compile("sgd", loss, jit_compile=False, run_eagerly=BACKEND == "tensorflow")
    return model


class Annealed(layers.Layer):
    """Its Python gives each step another objective."""

    calls = 0

    def build(self, shape):
        self.settings = {"weight": 0.0, "drawn": []}

    def call(self, x):
        Annealed.calls += 1
        self.settings["weight"] += 0.01
        self.settings["drawn"].append(np.random.rand())
        return ops.log(x + 9) * (1 + self.settings["weight"])

    def compute_output_shape(self, shape):
        return shape


def test_an_uncompiled_step_runs_its_python_once_and_is_replayed_all_the_same(tmp_path):
    def outcome(*log_dir):
        def loss(wanted, made):
            nonlocal losses
            losses += 1
            return ops.square(wanted - made)

        model, losses, Annealed.calls = uncompiled(layer := Annealed(), loss), 0, 0
        history = fit(model, x, y, *log_dir)
        drawn = [*layer.settings["drawn"], np.random.rand()]
        return history["loss"], losses, Annealed.calls, layer.settings["weight"], drawn

    x, y = data()
    x[5 * BATCH + 3, 0] = -10
    np.testing.assert_equal(outcome(tmp_path), outcome())
    failure = only_run(tmp_path).verdict.failure
    assert (failure.step, failure.rows) == (5, [3]) and "ops.log(x + 9)" in failure.op.source


def test_the_replay_of_an_uncompiled_step_stops_before_an_iterator(tmp_path):
    schedule, (x, y) = itertools.count(), data(bad=21)

    def shifted(x):
        return x + 1e-3 * next(schedule)

    model = uncompiled(layers.Lambda(shifted, output_shape=(4,)))
    first = next(schedule)
    fit(model, x, y, tmp_path, on_failure="skip")
    verdict, made = only_run(tmp_path).verdict, next(schedule) - first
    model = uncompiled(layers.Lambda(shifted, output_shape=(4,)))
    first = next(schedule)
    fit(model, x, y)
    assert made == next(schedule) - first
    assert (verdict.failure.step, verdict.failure.cause) == (2, "bad_input")
    assert any("schedule (count)" in note for note in verdict.notes)


def test_a_summary_call_in_a_layer_joins_the_step(tmp_path):
    class Noted(layers.Layer):
        def call(self, x):
            summary.tensor("doubled", 2 * x)
            return x

    model, (x, y) = keras.Sequential([keras.Input((4,)), Noted(), layers.Dense(1)]), data(2)
    model.compile("sgd", "mse")
    fit(model, x, y, tmp_path, fit_options={"validation_data": (x, y)})
    if BACKEND == "jax":  # where a call inside any other jit raises
        model.predict(x, verbose=0)
    wanted = 2 * x.reshape(2, -1).max(axis=1)
    assert only_run(tmp_path).series("doubled").max == pytest.approx(wanted)


@pytest.mark.parametrize("jit_compile", [False, "auto"])
def test_a_fit_is_rolled_back_with_its_optimizer(tmp_path, jit_compile):
    model, (x, y) = linear(optimizers.SGD(0.02, 0.5), jit_compile=jit_compile), data(160)
    y += np.random.default_rng(1).normal(0, 0.3, y.shape)
    y[130 * BATCH] = 1e6
    callback = NumericsCallback(tmp_path, rollback=True)
    fit(model, x[: 120 * BATCH], y[: 120 * BATCH], None, callback)
    assert callback.verdict.rollbacks == []
    fit(model, x, y, None, callback)
    (back,) = callback.verdict.rollbacks
    assert int(model.optimizer.iterations.numpy()) == 280 - (back.step + 1 - back.to_step)
    assert model.evaluate(x[:800], y[:800], verbose=0) < 0.2


def test_saving_a_poisoned_model_is_warned_of_once(tmp_path, capsys):
    saver = keras.callbacks.ModelCheckpoint(tmp_path / "model.keras")
    fit(linear(), *data(bad=21), tmp_path, saver, fit_options={"epochs": 2})
    said = capsys.readouterr().err
    assert said.count("CHECKPOINT IS SPOILT") == 1 and "The last sound step was 1:" in said
    assert (tmp_path / "model.keras").exists()
