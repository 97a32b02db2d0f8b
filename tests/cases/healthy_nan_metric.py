"""Healthy. A hand-written recall is 0/0 on a batch with no positives, so the progress bar shows nan
for the rest of each epoch. The loss, gradients and weights are fine.
After netrack/keras-metrics/issues/14."""

import keras
import numpy as np
import tensorflow as tf

FIT = {"batch_size": 16, "epochs": 4, "shuffle": False}
TRUTH = {"step": None, "phase": None, "layer": None, "cause": "healthy: only a metric is NaN"}
# Training is healthy; only the metric 'recall' is NaN, from 0/0 at step 3.
VERDICT = {"mentions": "recall"}


def recall(y_true, y_pred):
    return tf.reduce_sum(y_true * tf.round(y_pred)) / tf.reduce_sum(y_true)


def build():
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(160, 4)).astype("float32")
    x[48:64, 0] = -np.abs(x[48:64, 0])
    y = (x[:, :1] > 0).astype("float32")
    features = keras.Input((4,), name="features")
    h = keras.layers.Dense(8, activation="relu", name="hidden")(features)
    model = keras.Model(features, keras.layers.Dense(1, activation="sigmoid", name="head")(h))
    model.compile(
        keras.optimizers.Adam(0.02), "binary_crossentropy", metrics=[recall], jit_compile=False
    )
    return model, x, y
