"""A regressor ends in a ReLU. It starts far too high on unscaled inputs, overshoots, and from then
on predicts 0 for every row, with gradients of exactly 0. The loss did fall before it froze. The run
is finite and dead. After keras-team/keras/issues/18247."""

import keras
import numpy as np

FIT = {"batch_size": 16, "epochs": 20, "shuffle": False}
TRUTH = {
    "step": None,
    "phase": None,
    "layer": None,
    "cause": "finite but dead: the output ReLU is always off",
}
# Layer 'amount' outputs only 0 and every gradient is 0 after the first steps: make it linear.
VERDICT = {"warning": "dead_run", "mentions": "amount"}


def build(activation="relu"):
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).uniform(20, 60, size=(160, 5)).astype("float32")
    y = (x[:, :1] + x[:, 1:2]) / 40
    positive = keras.initializers.Constant(0.2)
    features = keras.Input((5,), name="features")
    h = keras.layers.Dense(8, activation="relu", kernel_initializer=positive, name="hidden")(
        features
    )
    amount = keras.layers.Dense(
        1, activation=activation, kernel_initializer=positive, name="amount"
    )(h)
    model = keras.Model(features, amount, name="regressor")
    model.compile(keras.optimizers.Adam(0.05), "mse", jit_compile=False)
    return model, x, y
