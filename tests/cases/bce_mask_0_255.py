"""Segmentation masks hold 0 and 255, not 0 and 1. Binary cross-entropy then has no floor: the loss
falls far below zero and every pixel is called foreground. The run stays finite, and is useless.
After qubvel/segmentation_models/issues/95 (its symptom)."""

import keras
import numpy as np

FIT = {"batch_size": 8, "epochs": 15, "shuffle": False}
TRUTH = {
    "step": None,
    "phase": None,
    "layer": None,
    "cause": "finite but broken: targets of 255 in BCE",
}
# Binary cross-entropy gets targets up to 255 and goes negative: scale the masks to 0..1.
VERDICT = {"warning": "target_out_of_range", "mentions": "255"}


def build(top=255.0):
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(64, 8, 8, 1)).astype("float32")
    y = (x > 0.7).astype("float32") * top
    image = keras.Input((8, 8, 1), name="image")
    h = keras.layers.Conv2D(4, 3, padding="same", activation="relu", name="down")(image)
    h = keras.layers.Conv2D(4, 3, padding="same", activation="relu", name="up")(h)
    mask = keras.layers.Conv2D(1, 1, activation="sigmoid", name="mask")(h)
    model = keras.Model(image, mask, name="segmenter")
    model.compile(keras.optimizers.Adam(0.02), "binary_crossentropy", jit_compile=False)
    return model, x, y
