"""One update with far too high a learning rate ruins a classifier, and is rolled back."""

import sys

import keras
import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits

import tb_nan_plugin

BAD_STEP = 300


def train(log_dir: str, steps: int = 500) -> None:
    keras.utils.set_random_seed(0)
    pixels, labels = load_digits(return_X_y=True)
    x = (pixels / 16).astype("float32")
    hidden = [keras.layers.Dense(64, "relu", name=f"hidden_{number}") for number in (1, 2)]
    model = keras.Sequential([keras.Input((64,)), *hidden, keras.layers.Dense(10, name="head")])
    optimizer = keras.optimizers.Adam(0.003)
    loss_of = keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    with tb_nan_plugin.Monitor(log_dir, model, optimizer, rollback=True) as monitor:

        @monitor.function
        def train_step(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
            with tf.GradientTape() as tape:
                loss = loss_of(y, model(x))
            optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
            return loss

        for step in range(steps):
            optimizer.learning_rate = 3.0 if step == BAD_STEP else 0.003
            batch = np.random.randint(len(x), size=50)
            loss = train_step(x[batch], labels[batch])
            if step % 100 == 99:
                print(f"step {step:4}  loss {loss:.3f}", flush=True)


if __name__ == "__main__":
    train(sys.argv[1] if len(sys.argv) > 1 else "logs/bad_update")
