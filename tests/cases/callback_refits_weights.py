"""Between epochs, a callback refits the head by least squares. One basis function is zero on all
the samples, so the normal equations are singular and the solver silently returns NaN, which the
callback assigns. Step 7 and its update were finite; step 8 is the first to meet the NaN kernel.
After ZPZhou-lab/tfkan/issues/17. The model adds its own callback, as FIT cannot hold one."""

import keras
import numpy as np
import tensorflow as tf

FIT = {"batch_size": 16, "epochs": 2, "shuffle": False}
TRUTH = {
    "step": 8,
    "phase": "weight",
    "layer": "head",
    "cause": "a callback wrote NaN between steps 7 and 8",
}
# head/kernel became NaN between steps 7 and 8, outside the training step: look at callbacks.
VERDICT = {"cause": "changed_outside"}


class Bumps(keras.layers.Layer):
    def call(self, x):
        return tf.nn.relu(1.0 - tf.abs(x - tf.constant([-1.0, 0.0, 1.0, 9.0])))


class Refit(keras.callbacks.Callback):
    def __init__(self, x, y):
        super().__init__()
        self.x, self.y = x, y

    def on_epoch_end(self, epoch, logs=None):
        basis = self.model.get_layer("bumps")(self.x)
        self.model.get_layer("head").kernel.assign(tf.linalg.lstsq(basis, self.y))


class Spline(keras.Model):
    def fit(self, x, y, callbacks=(), **options):
        return super().fit(x, y, callbacks=[Refit(x, y), *callbacks], **options)


def build():
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).uniform(-1, 1, size=(128, 1)).astype("float32")
    position = keras.Input((1,), name="position")
    curve = keras.layers.Dense(1, name="head")(Bumps(name="bumps")(position))
    model = Spline(position, curve, name="spline")
    model.compile(keras.optimizers.Adam(0.01), "mse", jit_compile=False)
    return model, x, x * x
