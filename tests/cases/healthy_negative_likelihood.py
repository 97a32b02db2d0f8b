"""Healthy. A Gaussian likelihood on nearly noiseless data: the loss crosses zero and keeps falling,
and the gradients grow as the learned width shrinks. The fit only gets better.
After cpmpercussion/keras-mdn-layer/issues/15."""

import keras
import numpy as np
import tensorflow as tf

FIT = {"batch_size": 32, "epochs": 80, "shuffle": False}
TRUTH = {
    "step": None,
    "phase": None,
    "layer": None,
    "cause": "healthy: a density above 1 gives a negative loss",
}


def gaussian_loss(y, out):
    centre, width = out[:, :1], tf.nn.softplus(out[:, 1:]) + 1e-3
    return tf.math.log(width) + 0.5 * tf.square((y - centre) / width)


def build():
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(256, 3)).astype("float32")
    y = (0.5 * x[:, :1] + rng.normal(0, 0.005, size=(256, 1))).astype("float32")
    features = keras.Input((3,), name="features")
    h = keras.layers.Dense(8, name="hidden")(features)
    model = keras.Model(features, keras.layers.Dense(2, name="gaussian")(h), name="density")
    rate = keras.optimizers.schedules.CosineDecay(0.02, 640)
    model.compile(keras.optimizers.Adam(rate), gaussian_loss, jit_compile=False)
    return model, x, y
