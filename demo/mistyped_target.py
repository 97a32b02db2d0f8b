"""One target of a regression is 1000 times too large. `fit` skips the spike that it makes."""

import keras
from data import digits

import tb_nan_plugin

MISTYPED = 1111


def train(log_dir: str, skip: bool = True) -> float:
    """Learns each image's digit as a number. Returns the mean error on held-out images."""
    keras.utils.set_random_seed(0)
    x, labels = digits()
    y = labels.argmax(axis=1).astype("float32")
    y[MISTYPED] *= 1000
    model = keras.Sequential(
        [
            keras.layers.Dense(64, activation="relu", name="hidden"),
            keras.layers.Dense(1, name="head"),
        ]
    )
    model.compile(keras.optimizers.Adam(0.01), "mse", metrics=["mae"])
    callback = tb_nan_plugin.NumericsCallback(log_dir, on_spike="skip" if skip else "warn")
    history = model.fit(
        x, y, batch_size=16, epochs=5, validation_split=0.2, verbose=0, callbacks=[callback]
    )
    error = float(history.history["val_mae"][-1])
    print(f"held-out error {error:.2f}")
    return error


if __name__ == "__main__":
    train("logs/mistyped_target")
