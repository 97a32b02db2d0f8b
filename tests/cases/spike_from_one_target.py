"""One mistyped target throws the loss up by eight orders of magnitude. Nothing is ever non-finite,
and the run ends far worse than it had been."""

import keras
import numpy as np

FIT = {"batch_size": 32, "epochs": 1, "shuffle": False}
TRUTH = {
    "step": None,
    "phase": None,
    "layer": None,
    "cause": "finite: a target of 9999 at step 280, row 4",
}
VERDICT = {"warning": "spike", "step": 280, "rows": [4]}


def build():
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(9600, 4)).astype("float32")
    y = (x.sum(1) + 0.1 * rng.normal(size=9600)).astype("float32")
    y[32 * 280 + 4] = 9999
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1, name="line")])
    model.compile("sgd", "mse", jit_compile=False)
    return model, x, y
