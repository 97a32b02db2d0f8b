"""A replay leaves no trace in the user's Python, and an undone step is undone."""

import random
import time
import types

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from keras import layers

from tb_nan_plugin import Monitor
from tb_nan_plugin.recording.tensorflow.guard.cluster import Cluster
from tb_nan_plugin.recording.tensorflow.interpreter import replayer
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
    where,
)


def train(log_dir, model, step, x, y, **options):
    with Monitor(log_dir, model, model.optimizer, **options) as monitor:
        function = monitor.function(step)
        for batch in batches(x, y):
            function(*batch)
    return only_run(log_dir)


@pytest.mark.parametrize("op", ["PyFunc", "IteratorGetNext"])
def test_a_replay_stops_before_an_op_with_effects_and_names_it(tmp_path, op):
    model, counts = regressor(), iter(tf.data.Dataset.range(9, output_type=tf.float32))

    def fetch(x):
        if op == "IteratorGetNext":
            return counts.get_next()
        return tf.numpy_function(lambda _: next(counts).numpy(), [x], tf.float32, stateful=False)

    def step(x, y):
        shift = tf.cond(tf.size(x[x != 7]) > 0, lambda: fetch(x), lambda: 0.0)
        return step_of(model)(x + tf.reshape(shift, []), y)

    run = train(tmp_path, model, step, *data(3, bad=(2, 5)))
    assert where(run) == (2, "input", None, "bad_input", [5]) and next(counts) == 3
    assert any(op in note and "test_effects.py" in note for note in run.verdict.notes)


@pytest.mark.parametrize("package", [keras, tf_keras], ids=["keras", "tf_keras"])
def test_the_replay_of_an_eager_step_leaves_its_python_and_its_seeds_as_they_were(
    tmp_path, package
):
    class CountingLoss:
        __name__, calls = "counting", 0

        def __call__(self, wanted, made):
            self.calls += 1
            return tf.square(wanted - made)

    def build():
        package.utils.set_random_seed(0)
        parts = [package.layers.Dropout(0.1), package.layers.BatchNormalization()]
        model = package.Sequential([package.Input((4,)), *parts, package.layers.Dense(1)])
        model.compile("sgd", loss := CountingLoss(), run_eagerly=True)
        return model, loss

    x, y = data(3)
    y[20] = 1e30
    model, loss = build()
    run = fit(model, x, y, tmp_path)
    after = loss.calls, random.random(), float(tf.reduce_sum(model.layers[0](x, training=True)))
    model, loss = build()
    fit_plainly(model, x, y)
    assert after == (
        loss.calls,
        random.random(),
        float(tf.reduce_sum(model.layers[0](x, training=True))),
    )
    assert run.verdict.failure.step == 2
    if package is keras:  # The other's dropout keeps its seed in no variable.
        assert run.verdict.failure.op.type == "Square"


def test_an_eager_validation_is_replayed(tmp_path):
    held_out = data(1)
    held_out[1][3] = 1e30
    model, options = regressor(run_eagerly=True), {"validation_data": held_out}
    failure = fit(model, *data(1), tmp_path, fit_options=options).verdict.failure
    assert (failure.during, failure.op.type, failure.rows) == ("validation", "Square", [3])


@pytest.mark.parametrize("setup", ["scaled", "tf_keras", "legacy"])
def test_a_schedule_of_the_user_s_is_asked_as_often_as_without_us(tmp_path, setup):
    package = keras if setup == "scaled" else tf_keras

    class Counting(package.optimizers.schedules.LearningRateSchedule):
        def __init__(self):
            self.count = tf.Variable(0.0)

        def __call__(self, step):
            self.count.assign_add(1.0)
            return 0.1 / tf.cast(step + 1, tf.float32)

    def build():
        family = package.optimizers.legacy if setup == "legacy" else package.optimizers
        optimizer = family.SGD(schedule := Counting())
        model = package.Sequential([package.Input((4,)), package.layers.Dense(1)])
        model.compile(
            keras.optimizers.LossScaleOptimizer(optimizer) if setup == "scaled" else optimizer,
            "mse",
        )
        return model, schedule.count

    (model, count), (twin, twin_count) = build(), build()
    run = fit(model, *data(3), tmp_path)
    fit_plainly(twin, *data(3))
    assert count == twin_count
    assert run.series("gradients:learning_rate").max == pytest.approx([0.1, 0.05, 0.1 / 3])


@pytest.mark.parametrize("eager", [False, True], ids=["graph", "eager"])
def test_a_stateful_rnn_goes_on_learning_after_a_skipped_batch(tmp_path, large_model, eager):
    def build():
        keras.utils.set_random_seed(0)
        recurrent = layers.SimpleRNN(3, stateful=True, unroll=True)
        model = keras.Sequential([keras.Input((4,), BATCH), layers.Reshape((2, 2)), recurrent])
        model.compile("sgd", "mse", jit_compile=False, run_eagerly=eager)
        return model

    model, twin, (x, y) = build(), build(), data(4, bad=(2, 5))
    fit(model, x, y, tmp_path, on_failure="skip", replay=False)
    healthy = np.arange(len(x)) // BATCH != 2
    fit_plainly(twin, x[healthy], y[healthy])
    for one, other in zip(model.get_weights(), twin.get_weights(), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-5)


def test_an_eager_step_puts_back_a_tensor_in_an_attribute(tmp_path):
    class Carrying(layers.Layer):
        mean = 0.0

        def call(self, x):
            self.mean = 0.5 * (self.mean + tf.stop_gradient(tf.reduce_mean(x)))
            return x - self.mean

        def compute_output_shape(self, shape):
            return shape

    model, (x, y) = regressor(Carrying(), run_eagerly=True), data(4, bad=(2, 5))
    fit(model, x, y, tmp_path, on_failure="skip")
    keras.utils.set_random_seed(0)
    healthy = np.arange(len(x)) // BATCH != 2
    fit_plainly(twin := regressor(Carrying(), run_eagerly=True), x[healthy], y[healthy])
    assert_same(state(model), state(twin))


def test_a_variable_that_a_loop_over_a_dataset_writes_is_put_back(tmp_path):
    model, total = regressor(), tf.Variable(0.0)

    def step(x, y):
        tf.data.Dataset.from_tensors(x).reduce(0.0, lambda _, x: total.assign_add(x[5, 0] * 0 + 1))
        return step_of(model)(x, y)

    with pytest.warns(RuntimeWarning, match="and not what .*Dataset"):
        train(tmp_path, model, step, *data(4, bad=(2, 5)), on_failure="skip")
    assert total == 3


def test_what_no_guard_can_put_back_is_said_at_the_first_step(tmp_path):
    model, queue = regressor(), tf.queue.FIFOQueue(9, tf.float32)

    def step(x, y):
        queue.enqueue(step_of(model)(x, y))

    with pytest.warns(RuntimeWarning, match="and not what QueueEnqueueV2 at .*test_effects.py"):
        train(tmp_path, model, step, *data(1), on_failure="skip")


def test_a_replay_ends_while_other_workers_still_wait(tmp_path, monkeypatch):
    cluster = types.SimpleNamespace(workers=2, _timeout=40.0)
    monkeypatch.setattr(time, "monotonic", lambda: 100.0)
    assert Cluster.deadline(cluster) == 110.0
    monkeypatch.undo()
    monkeypatch.setattr(Cluster, "deadline", lambda _: -np.inf)
    run = fit(regressor(), *data(3, bad=(2, 5)), tmp_path)
    assert where(run) == (2, "input", None, "bad_input", [5])
    assert any("other workers wait" in note for note in run.verdict.notes)


def test_a_trial_whose_loop_does_not_end_is_left_out(tmp_path, monkeypatch):
    """Only a NaN ends this loop, and the trial takes the NaN away."""
    monkeypatch.setattr(replayer, "_MOST_TURNS", 5)
    model = regressor()

    def step(x, y):
        root = tf.sqrt(-tf.reduce_sum(x * x))
        (root,) = tf.while_loop(lambda r: r == r, lambda r: [r + 1], [root])
        return step_of(model)(x, y + root)

    assert train(tmp_path, model, step, *data(1)).verdict.failure.op.type == "Sqrt"


def test_a_backward_op_in_a_second_derivative_leads_to_an_earlier_op(tmp_path):
    """The gradient of `slope * slope` is made of products that look just like it."""
    model = regressor()

    def step(x, y):
        with tf.GradientTape() as tape:
            with tf.GradientTape() as inner:
                inner.watch(x)
                score = model(x) * y
            slope = inner.gradient(score, x)
            loss = tf.reduce_mean(tf.sqrt(tf.reduce_sum(slope * slope, axis=1)))
        weights = model.trainable_weights[:3]
        model.optimizer.apply(tape.gradient(loss, weights), weights)

    x, y = data(2)
    y[BATCH + 3] = 0
    with Monitor(tmp_path, model, model.optimizer) as monitor:
        function = monitor.function(step)
        for batch in batches(x, y):
            function(*batch)
    origins = function._tracer.plans[-1].program.trace.origins
    found = [call for call in origins.gradient_calls if call.op is not None]
    assert found and all(origins.backward(call.op) is not call for call in found)
    failure = only_run(tmp_path).verdict.failure
    assert (failure.cause, failure.op.type, failure.rows) == ("infinite_slope", "Sqrt", [3])
