"""`model.fit` with a learning rate that is too high for unscaled pixels. One line records it."""

import keras
from data import digits

import tb_nan_plugin


def train(log_dir: str, seed: int = 0) -> None:
    keras.utils.set_random_seed(seed)
    x, y = digits()
    model = keras.Sequential(
        [keras.layers.Dense(32, name="hidden"), keras.layers.Dense(10, name="head")]
    )
    model.compile(keras.optimizers.SGD(0.01), "mse")
    callback = tb_nan_plugin.NumericsCallback(log_dir, on_failure="stop")
    model.fit(16 * x, y, batch_size=50, epochs=5, verbose=2, callbacks=[callback])


if __name__ == "__main__":
    train("logs/keras_fit")
