"""The replay names what it can show, says so when it cannot, and leaves no trace."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tb_nan_plugin import Monitor, load, summary
from tests.tensorflow.training import (
    BATCH,
    assert_same,
    batches,
    data,
    fit,
    only_run,
    regressor,
    state,
    step_of,
    where,
)


class LogOfSum(layers.Layer):
    """Fails on a row of which dropout has left nothing."""

    def call(self, x):
        return x + tf.math.log(tf.reduce_sum(tf.abs(x), axis=1, keepdims=True))


@pytest.mark.parametrize("xla", [False, True])
@pytest.mark.parametrize("door", ["keras dropout", "tf.nn.dropout"])
def test_a_failure_that_depends_on_the_dropout_mask_is_reproduced(tmp_path, xla, door):
    dropout = layers.Dropout(0.35, name="dropout")
    if door == "tf.nn.dropout":
        dropout = layers.Lambda(lambda x: tf.nn.dropout(x, 0.35), name="dropout")
    model = keras.Sequential([keras.Input((4,)), layers.Dense(5), dropout, LogOfSum(name="log")])
    optimizer, empty = keras.optimizers.SGD(0.001), []
    with Monitor(tmp_path, model, optimizer) as monitor:

        @monitor.function(jit_compile=xla)
        def train(x):
            with tf.GradientTape() as tape:
                output = model(x, training=True)
                loss = tf.reduce_mean(tf.square(output))
            optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
            return tf.math.is_inf(output[:, 0])

        for x, _ in batches(*data(300)):
            empty.append(np.flatnonzero(train(x)).tolist())
            if empty[-1]:
                break
    run = only_run(tmp_path)
    assert where(run) == (len(empty) - 1, "activation", "log", "log_of_zero", empty[-1])
    op = run.verdict.failure.op
    assert (op.type, op.file.endswith("test_replay.py")) == ("Log", True)
    assert "tf.math.log(" in op.source


@pytest.mark.parametrize("xla", [False, True])
def test_training_ends_the_same_with_and_without_a_replay(tmp_path, no_grappler, xla):
    """An infinite target leaves the weights finite under this loss, so they can be compared."""
    results = []
    for replay in (True, False):
        keras.utils.set_random_seed(0)
        middle = layers.Dropout(0.3), layers.BatchNormalization()
        model, (x, y) = regressor(*middle, loss="mae", metrics=["mse"], jit_compile=xla), data()
        y[3 * BATCH] = np.inf
        run = fit(model, x, y, tmp_path / str(replay), replay=replay)
        assert run.verdict.failure.rows == [0]
        results.append([*state(model), tf.random.uniform([3]), np.random.rand(3)])
    assert np.isfinite(results[0][0]).all()
    assert_same(*results, xla=xla)


def test_nothing_is_written_printed_counted_or_drawn_twice(tmp_path, capfd):
    model, count, calls = regressor(), tf.Variable(0, dtype=tf.int64), []
    generator, twin = tf.random.Generator.from_seed(1), tf.random.Generator.from_seed(1)
    writer = tf.summary.create_file_writer(str(tmp_path / "own"))
    with Monitor(tmp_path, model, model.optimizer) as monitor, writer.as_default():

        @monitor.function
        def train(x, y):
            loss = step_of(model)(x + 0.01 * generator.normal(x.shape), y)
            tf.summary.scalar("count", count, count.assign_add(1))
            summary.tensor("seen", x)
            tf.print("step done")
            tf.py_function(lambda: calls.append(1), [], [])
            return loss

        for x, y in batches(*data(bad=(4, 3))):
            train(x, y)
            twin.normal(x.shape)
    writer.close()
    runs = load(tmp_path)
    assert where(runs["numerics"]) == (4, "input", None, "bad_input", [3])
    assert runs["numerics"].series("seen").size.tolist() == [BATCH * 4] * 6
    (file,) = (tmp_path / "own").iterdir()
    events = tf.compat.v1.train.summary_iterator(str(file))
    assert [event.step for event in events if event.summary.value] == [1, 2, 3, 4, 5, 6]
    assert len(calls) == capfd.readouterr().err.count("step done") == 6
    assert_same([generator.state], [twin.state])


def test_a_learning_rate_that_is_set_from_outside_is_replayed_as_it_was(tmp_path):
    model = regressor(optimizer=keras.optimizers.SGD(0.1))
    halve = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: model.optimizer.learning_rate.assign(0.5**batch / 5)
    )
    assert fit(model, *data(bad=(4, 3)), tmp_path, halve).verdict.failure.rows == [3]


def test_weights_that_the_loop_has_changed_are_replayed_as_they_were(tmp_path):
    model = regressor(LogOfSum(name="log"))
    with Monitor(tmp_path, model, model.optimizer) as monitor:
        train = monitor.function(step_of(model))
        for step, (x, y) in enumerate(batches(*data())):
            if step == 3:
                model.layers[0].set_weights([np.zeros((4, 5)), np.zeros(5)])
            train(x, y)
    failure = only_run(tmp_path).verdict.failure
    assert (failure.step, failure.layer, failure.op.type) == (3, "log", "Log")


def test_a_replay_that_does_not_reproduce_the_failure_says_so(tmp_path):
    """A draw inside a branch is not kept, and here only the step's own draw leads to NaN."""
    model, drawn = regressor(), tf.random.uniform([], seed=1)

    with Monitor(tmp_path, model, model.optimizer, on_failure="stop") as monitor:

        @monitor.function
        def train(x, y):
            noise = tf.cond(x[0, 0] < 9, lambda: tf.random.uniform([], seed=1), lambda: 0.0)
            return step_of(model)(x, y * (noise - drawn) / (noise - drawn))

        train(*data(1))
    verdict = only_run(tmp_path).verdict
    assert (verdict.failure.step, verdict.failure.op, verdict.failure.rows) == (0, None, None)
    assert any("did not reproduce" in note for note in verdict.notes)


def test_a_step_that_only_runs_eagerly_keeps_the_layer_level_answer(tmp_path):
    class Peeking(layers.Layer):
        def call(self, x):
            return x / float(x.numpy().max() < 2)

        def compute_output_shape(self, shape):
            return shape

    model = keras.Sequential([layers.Dense(4, kernel_initializer="identity"), Peeking(name="peek")])
    model.compile(keras.optimizers.SGD(0.0), "mse", run_eagerly=True)
    x = np.repeat([1.0, 1.0, 3.0], BATCH)[:, None] * np.ones(4)
    verdict = fit(model, x, x, tmp_path).verdict
    assert (verdict.failure.step, verdict.failure.layer, verdict.failure.op) == (2, "peek", None)
    assert "runs only eagerly" in verdict.notes[0]


def test_a_failure_late_in_a_run_is_replayed(tmp_path):
    run = fit(regressor(layers.Dropout(0.1)), *data(700, bad=(650, 7)), tmp_path)
    assert where(run) == (650, "input", None, "bad_input", [7])
