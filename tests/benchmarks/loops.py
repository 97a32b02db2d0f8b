"""The loops that contenders are timed in.

Each calls `turn()` before every step, and ends after the step for which that returned True.
"""

import contextlib

import keras
import numpy as np
import tensorflow as tf

from tb_nan_plugin import Monitor
from tests.benchmarks import workloads
from tests.benchmarks.contenders import CONTENDERS, batches

ENDLESS = 10**9
BAD_EVERY = 5


class _Turns(keras.callbacks.Callback):
    def __init__(self, turn):
        super().__init__()
        self._turn = turn

    def on_train_batch_begin(self, batch, logs=None):
        self.model.stop_training = self._turn()

    def on_test_batch_begin(self, batch, logs=None):
        self.model.stop_evaluating = self._turn()


def build(workload, xla):
    """A compiled model, and its batches."""
    keras.utils.set_random_seed(0)
    model, x, y = getattr(workloads, workload)(xla)
    return model, batches(x, y)


def fit(name, model, data, folder, turn):
    callbacks = [_Turns(turn), *CONTENDERS[name](model, folder)]
    model.fit(data, steps_per_epoch=ENDLESS, verbose=0, shuffle=False, callbacks=callbacks)


def fit_with_bad_batches(name, model, data, folder, turn):
    def spoil(number, batch):
        is_bad = number % BAD_EVERY == BAD_EVERY - 1
        return batch[0] * tf.where(is_bad, np.nan, 1.0), batch[1]

    fit(name, model, data.enumerate().map(spoil), folder, turn)


def evaluate(name, model, data, folder, turn):
    callbacks = [_Turns(turn), *CONTENDERS[name](model, folder)]
    model.evaluate(data, steps=ENDLESS, verbose=0, callbacks=callbacks)


def custom(name, model, data, folder, turn):
    """The loop reads each loss, as one that prints or logs it does."""

    def train_step(x, y):
        with tf.GradientTape() as tape:
            loss = model.loss(y, model(x, training=True))
        weights = model.trainable_weights
        model.optimizer.apply(tape.gradient(loss, weights), weights)
        return loss

    model.optimizer.build(model.trainable_weights)
    with contextlib.ExitStack() as stack:
        function = tf.function
        if name in ("full", "sampled", "light"):
            monitor = Monitor(folder, model, model.optimizer, detail=name)
            function = stack.enter_context(monitor).function
        step = function(train_step, jit_compile=model.jit_compile)
        for x, y in data:
            is_last = turn()
            step(x, y).numpy()
            if is_last:
                return
