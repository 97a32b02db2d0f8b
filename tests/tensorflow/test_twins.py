"""Loops drawn from awkward ingredients train exactly as their twins do, which nobody watches."""

import contextlib
import random

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tb_nan_plugin import Monitor, NumericsCallback
from tests.tensorflow.training import BATCH, assert_same, batches, data, only_run, state

STEPS, BAD_STEP = 44, 41
DOORS = ("fit", "function") * 4 + ("eager fit", "block")


class World:
    """All that a step can change, beside its model. Each ingredient returns a tensor like `x`."""

    INGREDIENTS = (
        *("counter", "python", "python_in_branch", "iterator", "iterator_in_loop", "queue"),
        *("table", "draw", "draw_in_function", "generator", "variable", "dataset_loop"),
    )

    def __init__(self):
        self.calls, self.order, self._numbers = [], [], np.random.default_rng(1)
        self._iterator = iter(tf.data.Dataset.range(10_000, output_type=tf.float32))
        self._queue = tf.queue.FIFOQueue(10_000, tf.float32, [()])
        self._table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, 0.0)
        self._generator, self._count = tf.random.Generator.from_seed(2), tf.Variable(0.0)

    def seen(self):
        tensors = [self._iterator.get_next(), self._queue.size(), self._generator.state]
        tensors += [self._table.lookup(tf.constant(0, tf.int64)), self._count]
        drawn = [self._numbers.random(), np.random.random(), random.random()]
        drawn += [float(tf.random.uniform([])), float(tf.random.normal([], seed=3))]
        return self.calls, self.order, drawn, [tensor.numpy().tolist() for tensor in tensors]

    def counter(self, x):
        self.calls.append("layer")
        return x

    def python(self, x):
        def noise():
            self.calls.append("op")
            return np.float32(self._numbers.normal() + np.random.normal())

        return x + 1e-2 * tf.reshape(tf.numpy_function(noise, [], tf.float32), [])

    def python_in_branch(self, x):
        return tf.cond(self._count >= 0, lambda: self.python(x), lambda: x)

    def iterator(self, x):
        return x + 1e-3 * self._iterator.get_next()

    def iterator_in_loop(self, x):
        def turn(total):
            return [total + self.iterator(1.0)]

        return x + 1e-2 * tf.while_loop(lambda total: total < 2, turn, [0.0])[0]

    def queue(self, x):
        self._queue.enqueue(1.0)
        return x + 1e-3 * tf.cast(self._queue.size(), tf.float32)

    def table(self, x):
        key = tf.constant(0, tf.int64)
        self._table.insert(key, self._table.lookup(key) + 1)
        return x + 1e-3 * tf.reshape(self._table.lookup(key), [])

    def draw(self, x):
        return x + 1e-2 * (tf.random.normal([], seed=3) + tf.random.uniform([]))

    def draw_in_function(self, x):
        return tf.function(self.draw, autograph=False)(x) if tf.inside_function() else self.draw(x)

    def generator(self, x):
        return x + 1e-2 * self._generator.normal([])

    def variable(self, x):
        return x + 1e-3 * self._count.assign_add(1.0)

    def dataset_loop(self, x):
        total = tf.data.Dataset.range(2).reduce(0.0, lambda _, __: self._count.assign_add(1.0))
        return x + 1e-3 * tf.reshape(total, [])

    def rate(self):
        self.calls.append("rate")
        return 0.01 / (1 + 1e-3 * self._count.assign_add(1.0))


class Doing(layers.Layer):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def call(self, x):
        return self.function(x)

    def compute_output_shape(self, shape):
        return shape


def train(door, seed, log_dir=None):
    """Returns the model's state and the world's. The first six seeds use every ingredient."""
    choose = random.Random(seed)
    keras.utils.set_random_seed(seed)
    world, (x, y) = World(), data(STEPS)
    # An infinite target leaves the weights finite under this loss, so they can be compared.
    harm = ("spike", "target", "input")[seed % 3]
    (x if harm == "input" else y)[BAD_STEP * BATCH + 2] = 1e4 if harm == "spike" else np.inf
    names = World.INGREDIENTS[seed % 6 :: 6] if seed < 6 else choose.sample(World.INGREDIENTS, 3)
    middle = [Doing(getattr(world, name)) for name in names]
    middle += choose.sample([layers.Dropout(0.1), layers.BatchNormalization()], choose.randrange(2))
    model = keras.Sequential([keras.Input((4,)), layers.Dense(3), *middle, layers.Dense(1)])
    optimizer = keras.optimizers.SGD(choose.choice([0.01, world.rate]), momentum=0.5)
    model.compile(optimizer, "mae", jit_compile=False, run_eagerly=door == "eager fit")
    optimizer.build(model.trainable_weights)
    options = {"detail": choose.choice(["full", "sampled", "light"])}

    def stream():
        for number, batch in enumerate(batches(x, y)):
            world.order.append(number)
            yield batch

    if door.endswith("fit"):
        callbacks = [NumericsCallback(log_dir, **options)] if log_dir else []
        model.fit(stream(), steps_per_epoch=STEPS, verbose=0, shuffle=False, callbacks=callbacks)
        return state(model), world.seen()

    def step(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.abs(model(x, training=True) - y))
        optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)

    monitor = log_dir and Monitor(log_dir, model, optimizer, **options)
    function = (monitor or tf).function(step) if door == "function" else step
    with monitor or contextlib.nullcontext():
        for a, b in stream():
            in_block = monitor and door == "block"
            with monitor.step(x=a, y=b) if in_block else contextlib.nullcontext():
                function(a, b)
    return state(model), world.seen()


@pytest.mark.parametrize(("seed", "door"), list(enumerate(DOORS)))
def test_a_loop_with_a_spike_or_a_failure_ends_as_its_twin_does(tmp_path, no_grappler, seed, door):
    (weights, world), (twin_weights, twin_world) = train(door, seed, tmp_path), train(door, seed)
    assert world == twin_world
    assert_same(weights, twin_weights)
    verdict = only_run(tmp_path).verdict
    assert (verdict.failure or verdict.spikes[0]).step == BAD_STEP
