"""A classifier with a hand-written loss learns its data, then silently falls to chance.

With `fixed=True` the loss is computed from the logits, as the verdict advises.
"""

import keras
import tensorflow as tf
from data import batches

import tb_nan_plugin


def train(log_dir: str, fixed: bool = False, seed: int = 0, steps: int = 3000) -> None:
    keras.utils.set_random_seed(seed)
    model = keras.Sequential(
        [
            keras.layers.Dense(128, activation="relu", name="hidden_1"),
            keras.layers.Dense(128, activation="relu", name="hidden_2"),
            keras.layers.Dense(10, name="head"),
        ]
    )
    optimizer = keras.optimizers.Adam(0.015)

    with tb_nan_plugin.Monitor(log_dir, model, optimizer) as monitor:

        @monitor.function
        def train_step(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
            with tf.GradientTape() as tape:
                logits = model(x)
                if fixed:
                    loss = -tf.reduce_sum(y * tf.nn.log_softmax(logits))
                else:
                    loss = -tf.reduce_sum(y * tf.math.log(tf.nn.softmax(logits)))
            gradients = tape.gradient(loss, model.trainable_variables)
            optimizer.apply_gradients(zip(gradients, model.trainable_variables, strict=True))
            return tf.reduce_mean(keras.metrics.categorical_accuracy(y, logits))

        for step, (x, y) in enumerate(batches(steps, seed)):
            accuracy = train_step(x, y)
            if step % 300 == 0:
                print(f"step {step:4}  accuracy {accuracy:.0%}", flush=True)


if __name__ == "__main__":
    train("logs/digits")
