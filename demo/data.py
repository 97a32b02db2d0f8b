"""scikit-learn's handwritten digits: 1,797 images of 8 x 8 pixels, from the UCI repository."""

import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits


def digits() -> tuple[np.ndarray, np.ndarray]:
    """Pixels from 0 to 1, and one-hot labels."""
    pixels, labels = load_digits(return_X_y=True)
    return (pixels / 16).astype("float32"), np.eye(10, dtype="float32")[labels]


def batches(steps: int, seed: int) -> tf.data.Dataset:
    examples = tf.data.Dataset.from_tensor_slices(digits())
    return examples.shuffle(2000, seed).repeat().batch(50, drop_remainder=True).take(steps)
