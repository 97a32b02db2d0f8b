"""Healthy. The output bias starts at the log of the class frequencies, and one class never occurs,
so one bias is -Inf from first to last. That class gets probability 0 and gradient 0; the loss is
finite and falls. After perslev/MultiPlanarUNet/issues/24, less the rescaling that made NaN of it
there."""

import keras
import numpy as np

FIT = {"batch_size": 16, "epochs": 4, "shuffle": False}
TRUTH = {
    "step": None,
    "phase": None,
    "layer": None,
    "cause": "healthy: a constant -Inf bias rules out a class",
}


def build():
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(160, 5)).astype("float32")
    y = x[:, :3].argmax(axis=1).astype("int32")
    features = keras.Input((5,), name="features")
    h = keras.layers.Dense(8, activation="tanh", name="hidden")(features)
    head = keras.layers.Dense(4, activation="softmax", name="classes")
    model = keras.Model(features, head(h), name="classifier")
    with np.errstate(divide="ignore"):
        head.bias.assign(np.log(np.bincount(y, minlength=4) / len(y)))
    model.compile(keras.optimizers.Adam(0.03), "sparse_categorical_crossentropy", jit_compile=False)
    return model, x, y
