"""Small models and data that run on every backend."""

import keras
import numpy as np
from keras import layers, ops

import tb_nan_plugin

BATCH = 8


def data(batches=6, bad=None):
    x = np.random.default_rng(0).normal(size=(batches * BATCH, 4)).astype("float32")
    y = x.sum(1, keepdims=True)
    if bad is not None:
        x[bad, 2] = np.nan
    return x, y


def without_batch(number, *arrays):
    return [array[np.arange(len(array)) // BATCH != number] for array in arrays]


def regressor(optimizer="adam", loss="mse", *, head=None, dtype=None, **options):
    """It has state of every kind: weights, moving statistics, a seed and a metric."""
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input((4,)),
            layers.Dense(8, use_bias=False, name="hidden", dtype=dtype),
            layers.BatchNormalization(name="norm", dtype=dtype),
            layers.Dropout(0.1, seed=1, name="dropout", dtype=dtype),
            head or layers.Dense(1, name="head", dtype=dtype),
        ]
    )
    model.compile(optimizer, loss, **{"metrics": ["mae"]} | options)
    return model


def fit(model, x, y, log_dir=None, *others, fit_options=(), **options):
    """Returns the history."""
    callbacks = [tb_nan_plugin.NumericsCallback(log_dir, **options)] if log_dir else []
    given = {"batch_size": BATCH, "shuffle": False, "verbose": 0} | dict(fit_options)
    return model.fit(x, y, callbacks=[*callbacks, *others], **given).history


def only_run(log_dir):
    (run,) = tb_nan_plugin.load(log_dir).values()
    return run


def assert_same_state(model, twin):
    """Fusion may change the last bits."""
    for owner, other in ((model, twin), (model.optimizer, twin.optimizer)):
        for one, wanted in zip(owner.variables, other.variables, strict=True):
            np.testing.assert_allclose(one.numpy(), wanted.numpy(), 1e-3, 1e-4, err_msg=one.path)


class Penalty(layers.Layer):
    """Adds the length of each row to the loss, which has no slope at 0."""

    def call(self, x):
        self.add_loss(ops.mean(ops.sqrt(ops.sum(ops.square(x), axis=1))))
        return x
