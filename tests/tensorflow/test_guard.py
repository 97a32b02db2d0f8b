"""A failing step costs that step alone, whatever the optimizer, the loop and the model's size."""

import contextlib
from contextlib import nullcontext

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from keras import layers, optimizers

from tb_nan_plugin import Monitor, NumericsCallback, NumericsError
from tb_nan_plugin.recording.policy import rollback
from tb_nan_plugin.recording.tensorflow.guard import choice
from tb_nan_plugin.recording.tensorflow.interpreter import inspection, interpreter
from tb_nan_plugin.recording.tensorflow.step.program import Program
from tests.tensorflow.training import (
    BATCH,
    assert_same,
    batches,
    data,
    fit,
    fit_plainly,
    only_run,
    regressor,
    state,
    step_of,
)


def build(optimizer=None, **options):
    keras.utils.set_random_seed(0)
    middle = layers.Dropout(0.2), layers.BatchNormalization()
    return regressor(*middle, optimizer=optimizer, **options)


def each_state(model):
    """A callback, and the state before each step and after it."""
    states = []
    keep = lambda *_, **__: states.append(state(model))  # noqa: E731
    return keras.callbacks.LambdaCallback(on_train_batch_end=keep), states


@pytest.fixture
def replays(monkeypatch):
    count, original = [], inspection.Inspection.result
    monkeypatch.setattr(
        inspection.Inspection, "result", lambda *args: count.append(1) or original(*args)
    )
    return count


SETUPS = {
    "no slots": lambda: build(optimizers.SGD()),
    "xla": lambda: build(optimizers.AdamW(global_clipnorm=1.0), jit_compile=True),
    "accumulation and ema": lambda: build(
        optimizers.Adam(gradient_accumulation_steps=3, use_ema=True, clipvalue=0.5)
    ),
    "loss scaling": lambda: build(optimizers.LossScaleOptimizer(optimizers.RMSprop(clipnorm=1))),
}


@pytest.mark.parametrize("setup", SETUPS)
def test_a_held_update_needs_no_copy_of_the_model(tmp_path, large_model, setup):
    model = SETUPS[setup]()
    watcher, states = each_state(model)
    run = fit(model, *data(bad=(4, 3)), tmp_path, watcher, on_failure="skip")
    assert_same(states[4], states[3])
    assert not np.array_equal(states[5][0], states[3][0]) or setup == "accumulation and ema"
    failure = run.verdict.failure
    assert (failure.step, failure.rows, failure.outcome) == (4, [3], "recovered")


@pytest.mark.parametrize("k", [keras, tf_keras], ids=lambda k: k.__name__)
@pytest.mark.parametrize("scaled", [False, True])
def test_one_replica_holds_the_update_back_on_all(tmp_path, mirrored, large_model, k, scaled):
    with mirrored.scope():
        model = k.Sequential([k.Input((4,)), k.layers.Dense(16), k.layers.Dense(1)])
        scaler = k.mixed_precision.LossScaleOptimizer if scaled else lambda inner: inner
        model.compile(scaler(k.optimizers.Adam(clipnorm=1.0)), "mse")
    states = []
    watcher = k.callbacks.LambdaCallback(
        on_train_batch_end=lambda *_, **__: states.append(model.get_weights())
    )
    run = fit(model, *data(4, bad=(2, 6)), tmp_path, watcher, on_failure="skip")
    assert_same(states[2], states[1])
    assert all(np.isfinite(weight).all() for weight in states[3])
    assert (run.verdict.failure.replica, run.verdict.failure.rows) == (1, [6])


def fail_once(tmp_path, model, step, good, bad, optimizer=None, **options):
    """Trains on `good` twice, fails on `bad`, and requires that this changes nothing."""
    optimizer = optimizer or model.optimizer
    with Monitor(tmp_path, model, optimizer, on_failure="raise", **options) as monitor:
        train = monitor.function(step)
        train(*good), train(*good)
        arguments = bad()
        expected = state(model)
        with pytest.raises(NumericsError) as caught:
            train(*arguments)
        assert_same(state(model), expected)
    assert caught.value.verdict.failure == only_run(tmp_path).verdict.failure
    return caught.value.verdict.failure


def test_a_learning_rate_of_nan_is_foreseen(tmp_path, large_model):
    model = build()

    def bad():
        model.optimizer.learning_rate = np.nan
        return data(1)

    assert "learning" in fail_once(tmp_path, model, step_of(model), data(1), bad).message


def test_a_square_that_would_overflow_the_optimizer_is_foreseen(tmp_path, large_model):
    """The loss and the weights would stay finite, and Adam's second moment would not."""
    model, (x, y) = keras.Sequential([keras.Input((4,)), layers.Dense(16)]), data(1)
    model.compile("adam", "mae")

    def step(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.abs(model(x) - y))
        model.optimizer.apply(tape.gradient(loss, model.weights), model.weights)

    failure = fail_once(tmp_path, model, step, (x, y), lambda: (x * 1e25, y))
    assert failure.tensor == "gradients:optimizer_state"


def test_a_moving_variance_that_overflows_under_a_finite_loss_is_foreseen(tmp_path, large_model):
    model, (x, y) = keras.Sequential([keras.Input((4,)), layers.BatchNormalization()]), data(1)
    model.add(layers.Dense(16))
    model.compile("adam", "mse")
    failure = fail_once(tmp_path, model, step_of(model), (x, y), lambda: (x * 1e20, y))
    assert failure.outcome == "recovered"


def by_hand(model):
    def step(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(model(x, training=True) - y))
        weights = model.trainable_weights
        for weight, gradient in zip(weights, tape.gradient(loss, weights), strict=True):
            weight.assign_sub(0.01 * gradient)

    return step


def test_an_update_by_hand_is_undone_exactly(tmp_path):
    model = build()
    failure = fail_once(tmp_path, model, by_hand(model), data(1), lambda: data(1, bad=(0, 2)))
    assert failure.rows == [2]


def test_a_large_update_by_hand_says_which_steps_were_lost(tmp_path, monkeypatch):
    monkeypatch.setattr(choice, "MOST_COPIED_BYTES", 0)
    monkeypatch.setattr(rollback, "_PATIENCE", 1e9)
    model = build()
    initial = model.get_weights()
    with Monitor(tmp_path, model, on_failure="stop") as monitor:
        train = monitor.function(by_hand(model))
        with pytest.warns(RuntimeWarning, match="go back to a snapshot"):
            train(*data(1))
        for batch in batches(*data(3, bad=(2, 0))):
            train(*batch)
    assert_same(model.get_weights(), initial)
    assert any("before step 0" in note for note in only_run(tmp_path).verdict.notes)


def test_an_optimizer_that_cannot_be_foreseen_is_undone_exactly(tmp_path):
    """With no epsilon, a gradient that has always been 0 gives 0/0."""
    model, (x, y) = build(optimizers.Adam(epsilon=0.0)), data(1)
    initial = model.get_weights()
    run = fit(model, x * [1, 1, 1, 0], y, tmp_path, on_failure="stop")
    assert_same(model.get_weights(), initial)
    assert (run.verdict.failure.phase, run.verdict.failure.outcome) == ("weight", "recovered")


def test_a_sparse_update_by_another_optimizer_is_undone_exactly(tmp_path):
    class Own(optimizers.SGD):
        pass

    model = keras.Sequential([keras.Input((), dtype="int32"), layers.Embedding(20_000, 4)])
    model.compile(Own(), "mse")
    ids, y = np.arange(BATCH), data(1)[0]
    failure = fail_once(tmp_path, model, step_of(model), (ids, y), lambda: (ids, y * np.nan))
    assert failure.cause == "bad_target"


def test_the_first_of_two_updates_in_one_function_is_undone_too(tmp_path):
    first, second, (x, y) = build(), build(), data(1)
    both = [first, second]
    with Monitor(tmp_path, both, [m.optimizer for m in both], on_failure="skip") as monitor:
        train = monitor.function(lambda x, y, z: (step_of(first)(x, y), step_of(second)(x, z)))
        train(x, y, y)
        expected = state(first) + state(second)
        train(x, y, y * np.nan)
        assert_same(state(first) + state(second), expected)


def test_of_two_functions_the_verdict_says_whose_update_stands(tmp_path):
    critic, actor, (x, y) = build(), build(), data(1)
    both = [critic, actor]
    with Monitor(tmp_path, both, [m.optimizer for m in both], on_failure="stop") as monitor:

        @monitor.function
        def train_critic(x, y):
            step_of(critic)(x, y)

        @monitor.function
        def train_actor(x, y):
            step_of(actor)(x, y)

        train_critic(x, y)
        train_actor(x, y * np.nan)
    assert [int(model.optimizer.iterations.numpy()) for model in both] == [1, 0]
    assert any("train_critic" in note for note in only_run(tmp_path).verdict.notes)


@pytest.mark.parametrize(
    "reaches_outside", [False, True], ids=["pure", "fetches, draws and prints"]
)
def test_under_warn_a_held_update_is_made_after_all(
    tmp_path, no_grappler, large_model, monkeypatch, capfd, lenient, reaches_outside
):
    """An infinite target leaves the weights finite under this loss, so they can be compared."""
    results, (x, y) = [], data()
    y[3 * BATCH] = np.inf
    monkeypatch.setattr(interpreter.Interpreter, "run", lambda *_: 1 / 0)
    for monitored in (False, True):
        model, shifts = build(), iter(tf.data.Dataset.range(9, output_type=tf.float32))

        def step(x, y, shifts, model=model):
            if reaches_outside:
                x += tf.random.normal(x.shape, seed=1) + next(shifts)
                tf.print("ran")
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.abs(model(x, training=True) - y))
            weights = model.trainable_weights
            model.optimizer.apply(tape.gradient(loss, weights), weights)
            return tf.reduce_sum(weights[0])

        monitor = Monitor(tmp_path, model, model.optimizer) if monitored else None
        train = (monitor or tf).function(step)
        with pytest.warns(RuntimeWarning, match="replay") if monitored else nullcontext():
            results.append([train(*batch, shifts) for batch in batches(x, y)] + state(model))
    monitor.close()
    assert_same(*results)
    assert capfd.readouterr().err.count("ran\n") == (12 if reaches_outside else 0)
    assert "ZeroDivisionError" in str(only_run(tmp_path).verdict)


def test_a_step_that_cannot_be_copied_is_still_taken(tmp_path, monkeypatch, lenient):
    monkeypatch.setattr(Program, "copy_here", lambda *_: 1 / 0)
    model = regressor(layers.Lambda(lambda x: tf.nn.dropout(x, 0.2)))
    with pytest.warns(RuntimeWarning, match="twice"):
        fit(model, *data(3, bad=(1, 0)), tmp_path)
    assert int(model.optimizer.iterations.numpy()) == 3


def test_a_huge_gradient_that_does_no_harm_is_no_failure(tmp_path, no_grappler):
    x, y = data()
    x[2 * BATCH] *= 1e19
    weights = []
    for callbacks in ([], [NumericsCallback(tmp_path, on_failure="raise")]):
        keras.utils.set_random_seed(0)
        model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
        model.compile(optimizers.SGD(1e-20), "mae")
        fit_plainly(model, x, y, *callbacks)
        weights.append(state(model))
    assert_same(*weights)


def test_a_failure_like_an_earlier_one_is_not_replayed(tmp_path, replays, capsys):
    x, y = data(8)
    x[[BATCH + 1, 3 * BATCH + 5]] = np.nan
    y[6 * BATCH + 2] = np.inf
    failures = fit(build(), x, y, tmp_path, on_failure="skip").verdict.failures
    assert [(f.step, f.cause, f.rows) for f in failures] == [
        (1, "bad_input", [1]),
        (3, "bad_input", [5]),
        (6, "bad_target", [2]),
    ]
    assert len(replays) == capsys.readouterr().err.count("Replaying it") == 2


def test_other_callbacks_do_not_see_a_skipped_step(tmp_path):
    x, y = data(bad=(0, 0))
    x[-1] = np.nan
    callbacks = NumericsCallback(tmp_path, on_failure="skip"), keras.callbacks.TerminateOnNaN()
    model = build(steps_per_execution=2)
    assert np.isfinite(fit_plainly(model, x, y, *callbacks).history["loss"])
    assert int(model.optimizer.iterations.numpy()) == 4


def test_a_long_run_of_skips_is_told_of_and_the_fit_goes_on(tmp_path, capsys):
    x, y = data(100)
    x[2 * BATCH :] = np.nan
    verdict = fit(build(), x, y, tmp_path, on_failure="skip").verdict
    assert (verdict.last_step, verdict.attempts[0].ended) == (99, "finished")
    assert (verdict.failure.outcome, verdict.stands) == ("ongoing", True)
    assert "All 50 steps from step 2 on have failed" in capsys.readouterr().err


def test_weights_that_were_nan_already_are_not_called_recovered(tmp_path):
    model = build()
    with Monitor(tmp_path, model, model.optimizer, on_failure="raise") as monitor:
        train = monitor.function(step_of(model))
        train(*data(1))
        model.layers[0].bias.assign(np.full(5, np.nan))
        for _ in range(2):
            with pytest.raises(NumericsError):
                train(*data(1))
    failure = only_run(tmp_path).verdict.failure
    assert (failure.cause, failure.outcome) == ("changed_outside", "poisoned")


def test_a_nan_that_was_put_into_the_optimizer_does_not_reach_the_weights(tmp_path):
    model = build()

    def bad():
        slot = model.optimizer.variables[-1]
        slot.assign(slot * np.nan)
        return data(1)

    assert fail_once(tmp_path, model, step_of(model), data(1), bad).phase == "weight"


@pytest.mark.parametrize("on_failure", ["skip", "raise"])
def test_a_step_inside_an_outer_graph_loop_is_undone_there(tmp_path, no_grappler, on_failure):
    steps = 4 if on_failure == "skip" else 3
    x, y = data(steps, bad=(2, 0))
    twin = build()
    for number in {*range(steps)} - {2}:
        step_of(twin)(*list(batches(x, y))[number])
    model = build()
    model.optimizer.build(model.trainable_weights)
    raising = pytest.raises(NumericsError) if on_failure == "raise" else contextlib.nullcontext()
    with raising, Monitor(tmp_path, model, model.optimizer, on_failure=on_failure) as monitor:
        train = monitor.function(step_of(model))

        @tf.function
        def epoch(dataset):
            for batch in dataset:
                train(*batch)

        epoch(tf.data.Dataset.from_tensor_slices((x, y)).batch(BATCH))
    for actual, expected in zip(state(model), state(twin), strict=True):
        np.testing.assert_allclose(actual, expected, 1e-4, 1e-6)
    assert only_run(tmp_path).verdict.failure.outcome == "recovered"


def test_an_eager_block_puts_back_its_own_metrics_and_a_new_optimizer(tmp_path):
    model, mean = build(), keras.metrics.Mean()
    with Monitor(tmp_path, model, on_failure="skip") as monitor:
        for x, y in batches(*data(2, bad=(0, 4))):
            with monitor.step(x=x, y=y):
                mean.update_state(loss := step_of(model)(x, y))
    assert (float(mean.result()), int(model.optimizer.iterations.numpy())) == (float(loss), 1)
    assert all(np.isfinite(array).all() for array in state(model))
    failure = only_run(tmp_path).verdict.failure
    assert (failure.step, failure.cause, failure.rows) == (0, "bad_input", [4])


def test_a_monitor_that_saw_no_step_says_so(tmp_path):
    model = build()
    with pytest.warns(RuntimeWarning, match=r"monitor\.step"), Monitor(tmp_path, model):
        step_of(model)(*data(1))


def test_a_nan_gradient_under_a_finite_loss_fails_though_it_was_never_clipped(
    tmp_path, large_model
):
    model = keras.Sequential([keras.Input((4,)), layers.Dense(16, use_bias=False)])
    model.add(layers.Lambda(lambda x: tf.sqrt(tf.abs(x))))
    model.compile(optimizers.Adam(clipnorm=1.0), "mse")
    x, y = data(1)
    failure = fail_once(tmp_path, model, step_of(model), (x, y), lambda: (0 * x, y))
    assert (failure.phase, failure.cause) == ("gradient", "infinite_slope")
