"""A few images have a NaN pixel. `fit` skips their batches, and learns as well as without them."""

import keras
import numpy as np
from data import digits

import tb_nan_plugin

CORRUPT = [97, 640, 1203]


def train(log_dir: str, corrupt: bool = True, seed: int = 0) -> float:
    """Returns the accuracy on held-out images."""
    keras.utils.set_random_seed(seed)
    x, y = digits()
    if corrupt:
        x[CORRUPT, 20] = np.nan
    model = keras.Sequential(
        [
            keras.layers.Dense(64, activation="relu", name="hidden"),
            keras.layers.Dense(10, activation="softmax", name="head"),
        ]
    )
    model.compile(keras.optimizers.Adam(0.01), "categorical_crossentropy", metrics=["accuracy"])
    callback = tb_nan_plugin.NumericsCallback(log_dir, on_failure="skip")
    history = model.fit(
        x, y, batch_size=50, epochs=10, validation_split=0.2, verbose=0, callbacks=[callback]
    )
    accuracy = float(history.history["val_accuracy"][-1])
    print(f"held-out accuracy {accuracy:.0%}")
    return accuracy


if __name__ == "__main__":
    train("logs/corrupt_rows")
