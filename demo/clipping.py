"""A healthy run that clips its gradients. Summary calls record the norms before and after."""

import keras
import tensorflow as tf
from data import batches

from tb_nan_plugin import summary


def train(log_dir: str, seed: int = 0, steps: int = 1000) -> None:
    keras.utils.set_random_seed(seed)
    model = keras.Sequential(
        [keras.layers.Dense(64, "relu", name="hidden"), keras.layers.Dense(10, name="head")],
        name="model",
    )
    optimizer = keras.optimizers.SGD(0.2)

    @tf.function
    def train_step(x: tf.Tensor, y: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            logits = model(x)
            loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(y, logits))
        variables = model.trainable_variables
        gradients = tape.gradient(loss, variables)
        clipped, _ = tf.clip_by_global_norm(gradients, 0.6)
        optimizer.apply_gradients(zip(clipped, variables, strict=True))
        summary.logits("logits", logits, step)
        summary.tensor("loss", loss, step, phase="loss")
        summary.gradients("gradients", gradients, clipped, step, variables=variables)
        return loss

    with tf.summary.create_file_writer(log_dir).as_default():
        for step, (x, y) in batches(steps, seed).enumerate():
            loss = train_step(x, y, step)
            if step % 200 == 0:
                print(f"step {step:4}  loss {loss:.3f}", flush=True)


if __name__ == "__main__":
    train("logs/clipping")
