"""A sparsity penalty treats the mean activity of each code unit as a probability, but the units are
ReLUs. A bright batch lifts a mean above 1, and the activity regularizer takes the log of a negative
number. Every layer output and the reconstruction error are finite.
After jadhavhninad/Sparse_autoencoder/issues/1 and keras-team/keras/issues/2663 (trigger ours)."""

import keras
import numpy as np
import tensorflow as tf

FIT = {"batch_size": 16, "epochs": 1, "shuffle": False}
TRUTH = {
    "step": 6,
    "phase": "loss",
    "layer": "code",
    "cause": "log of a negative in the activity regularizer",
}
VERDICT = {"cause": "outside_domain"}
BLAME = {"source": "tf.math.log(1.0 - busy)"}


class Sparse(keras.regularizers.Regularizer):
    def __call__(self, activity):
        busy = tf.reduce_mean(activity, axis=0) + 1e-6
        on = -0.1 * tf.math.log(busy)
        off = -0.9 * tf.math.log(1.0 - busy)
        return 0.1 * tf.reduce_sum(on + off)


def build():
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 0.3, size=(160, 6)).astype("float32")
    x[6 * 16 : 7 * 16] *= 30
    pixels = keras.Input((6,), name="pixels")
    code = keras.layers.Dense(4, activation="relu", activity_regularizer=Sparse(), name="code")(
        pixels
    )
    model = keras.Model(pixels, keras.layers.Dense(6, name="decoded")(code), name="autoencoder")
    model.compile(keras.optimizers.Adam(0.005), "mse", jit_compile=False)
    return model, x, x.copy()
