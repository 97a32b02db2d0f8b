"""A file marks a missing reading with the largest float32, and it reaches a batch normalisation,
which spreads the harm over the batch. Until then only the moving variance had grown."""

import keras
import numpy as np

FIT = {"batch_size": 32, "epochs": 1, "shuffle": False}
TRUTH = {
    "step": 6,
    "phase": "activation",
    "layer": "norm",
    "cause": "one sentinel value in the input",
}
VERDICT = {"cause": "outlier"}
BLAME = {"row": 8}
if keras.__version__.startswith("3.3."):
    # On the oldest releases the variance is Inf, not NaN, so the layer's output stays finite.
    TRUTH["phase"], VERDICT["cause"] = "weight", "normalization_statistics"


def build():
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(2000, 600, size=(256, 4)).astype("float32")
    x[200, 2] = np.finfo("float32").max
    norm = keras.layers.BatchNormalization(name="norm")
    model = keras.Sequential([keras.Input((4,)), norm, keras.layers.Dense(1, name="head")])
    model.compile(keras.optimizers.Adam(1e-3, global_clipnorm=1.0), "mse", jit_compile=False)
    return model, x, np.ones(256, "float32")
