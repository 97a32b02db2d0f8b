"""One target among the rows that validation_split holds out is NaN. Every training step is finite
and the weights are good, but val_loss is NaN in every epoch, so early stopping and best-only
checkpoints never see a gain. No training step fails.
After MaybeShewill-CV/bisenetv2-tensorflow/issues/43 (its symptom; the trigger is ours)."""

import keras
import numpy as np

FIT = {"batch_size": 16, "epochs": 3, "shuffle": False, "validation_split": 0.2}
TRUTH = {
    "step": 7,
    "phase": "input",
    "layer": None,
    "cause": "NaN target in validation batch 1, row 5",
}
# Training is fine, but val_loss is NaN because of a NaN target in validation batch 1, row 5.
VERDICT = {"cause": "bad_target", "during": "validation", "batch": 1}
BLAME = {"row": 5}


def build():
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(160, 4)).astype("float32")
    y = x[:, :1] - x[:, 1:2]
    y[128 + 16 + 5] = np.nan
    features = keras.Input((4,), name="features")
    h = keras.layers.Dense(8, activation="tanh", name="hidden")(features)
    model = keras.Model(features, keras.layers.Dense(1, name="head")(h), name="regressor")
    model.compile(keras.optimizers.Adam(0.02), "mse", jit_compile=False)
    return model, x, y
