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


def regressor(optimizer="adam", loss="mse", **options):
    """It has state of every kind: weights, moving statistics, a seed and a metric."""
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input((4,)),
            layers.Dense(8, use_bias=False, name="hidden"),
            layers.BatchNormalization(name="norm"),
            layers.Dropout(0.1, seed=1, name="dropout"),
            layers.Dense(1, name="head"),
        ]
    )
    model.compile(optimizer, loss, **{"metrics": ["mae"]} | options)
    return model


def linear(optimizer="sgd", loss="mse", *, activation=None, dtype=None, **options):
    """It compiles quickly."""
    keras.utils.set_random_seed(0)
    head = layers.Dense(1, activation, name="head", dtype=dtype)
    model = keras.Sequential([keras.Input((4,)), head])
    model.compile(optimizer, loss, **options)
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


class OwnStep(keras.Model):
    """Has a `train_step` in its backend's own terms, as in Keras's guides."""

    def __init__(self):
        super().__init__()
        keras.utils.set_random_seed(0)
        self.head = layers.Dense(1, name="head")
        self(np.zeros((1, 4), "float32"))
        self.compile(keras.optimizers.SGD(momentum=0.9))

    def call(self, x):
        return self.head(x)

    def train_step(self, *args):
        return getattr(self, f"_on_{keras.backend.backend()}")(*args)

    def _on_tensorflow(self, batch):
        import tensorflow as tf

        with tf.GradientTape() as tape:
            loss = ops.mean(ops.square(self(batch[0]) - batch[1]))
        self.optimizer.apply(tape.gradient(loss, self.trainable_weights), self.trainable_weights)
        return {"error": loss}

    def _on_torch(self, batch):
        import torch

        self.zero_grad()
        loss = ops.mean(ops.square(self(batch[0]) - batch[1]))
        loss.backward()
        with torch.no_grad():
            self.optimizer.apply([weight.value.grad for weight in self.trainable_weights])
        return {"error": loss}

    def _on_jax(self, state, batch):
        import jax

        def loss_of(weights):
            return ops.mean(ops.square(self.stateless_call(weights, [], batch[0])[0] - batch[1]))

        weights, untrained, slots, metrics = state
        loss, gradients = jax.value_and_grad(loss_of)(weights)
        weights, slots = self.optimizer.stateless_apply(slots, gradients, weights)
        return {"error": loss}, (weights, untrained, slots, metrics)
