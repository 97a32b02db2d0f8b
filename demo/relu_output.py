"""A CNN ends in relu, and cross-entropy takes that for probabilities. Recorded by summary calls.

With `fixed=True` the model returns logits, as the verdict advises.
"""

import keras
import tensorflow as tf
from data import batches

from tb_nan_plugin import summary


class Cnn(keras.Model):
    def __init__(self, activation: str | None) -> None:
        super().__init__()
        self.conv = keras.layers.Conv2D(16, 3, activation="relu", name="conv")
        self.flatten = keras.layers.Flatten()
        self.head = keras.layers.Dense(10, activation=activation, name="head")

    def call(self, pixels: tf.Tensor) -> tf.Tensor:
        return self.head(self.flatten(self.conv(tf.reshape(pixels, [-1, 8, 8, 1]))))


def train(log_dir: str, fixed: bool = False, seed: int = 0, steps: int = 600) -> None:
    keras.utils.set_random_seed(seed)
    model = Cnn(None if fixed else "relu")
    crossentropy = keras.losses.CategoricalCrossentropy(from_logits=fixed)
    optimizer = keras.optimizers.Adam(0.01)

    @tf.function
    def train_step(x: tf.Tensor, y: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            output = model(x)
            loss = crossentropy(y, output)
        variables = model.trainable_variables
        gradients = tape.gradient(loss, variables)
        optimizer.apply_gradients(zip(gradients, variables, strict=True))
        (summary.logits if fixed else summary.probabilities)("output", output, step)
        summary.tensor("loss", loss, step, phase="loss")
        summary.gradients("gradients", gradients, step=step, variables=variables)
        summary.tensor("weights", variables, step, phase="weight")
        return loss

    with tf.summary.create_file_writer(log_dir).as_default():
        for step, (x, y) in batches(steps, seed).enumerate():
            loss = train_step(x, y, step)
            if step % 100 == 0:
                print(f"step {step:4}  loss {loss:.3f}", flush=True)


if __name__ == "__main__":
    train("logs/relu_output")
