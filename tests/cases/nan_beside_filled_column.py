"""The model fills the holes of column 0 itself, so an early NaN there is harmless. Later column 2
has a hole that nothing fills."""

import keras
import numpy as np
from keras import ops

FIT = {"batch_size": 32, "epochs": 1, "shuffle": False}
TRUTH = {"step": 6, "phase": "input", "layer": None, "cause": "NaN in a column that is not filled"}
VERDICT = {"cause": "bad_input", "index": [8, 2]}
BLAME = {"row": 8}


class FillFirstColumn(keras.layers.Layer):
    def call(self, x):
        return ops.concatenate([ops.where(ops.isnan(x[:, :1]), 0.0, x[:, :1]), x[:, 1:]], 1)


def build():
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(256, 4)).astype("float32")
    x[40, 0] = x[200, 2] = np.nan
    model = keras.Sequential([keras.Input((4,)), FillFirstColumn(), keras.layers.Dense(1)])
    model.compile("sgd", "mse", jit_compile=False)
    return model, x, np.ones(256, "float32")
