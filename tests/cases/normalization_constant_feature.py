"""A Normalization layer is adapted on a sample in which one flag is always 0, so it divides that
flag by 1e-7. The first row with the flag set (step 5, row 3) leaves the layer as 1e7, one SGD
update wrecks the weights, and the loss overflows a step later. All raw inputs are of order 1.
After keras-team/keras/issues/20011."""

import keras
import numpy as np

FIT = {"batch_size": 16, "epochs": 1, "shuffle": False}
TRUTH = {
    "step": 6,
    "phase": "loss",
    "layer": None,
    "cause": "zero adapted variance turns a 1 into 1e7",
}
# Layer 'scale' turned an ordinary input into 1e7 at step 5, row 3: adapt it on all the data.
VERDICT = {"cause": "outlier", "mentions": "scale"}


def build(rate=0.01, clipnorm=None, adapt_rows=64):
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(192, 4)).astype("float32")
    x[:, 3] = 0.0
    x[[5 * 16 + 3, 9 * 16 + 1], 3] = 1.0
    y = x[:, :1] + x[:, 1:2]
    scale = keras.layers.Normalization(name="scale")
    scale.adapt(x[:adapt_rows])
    features = keras.Input((4,), name="features")
    h = keras.layers.Dense(8, activation="leaky_relu", name="hidden")(scale(features))
    h = keras.layers.Dense(8, activation="leaky_relu", name="deeper")(h)
    model = keras.Model(features, keras.layers.Dense(1, name="head")(h), name="regressor")
    model.compile(keras.optimizers.SGD(rate, clipnorm=clipnorm), "mse", jit_compile=False)
    return model, x, y
