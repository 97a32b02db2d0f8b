"""What the user gave `fit`, `evaluate` or `predict`, so that a batch row can name its example."""

import math
from typing import Any

import numpy as np

from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.keras_private import Model
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import EagerTensor, view
from tb_nan_plugin.recording.tensorflow.step.tracer import batch_of

_DEFAULT_BATCH_SIZE = 32


def position_in(model: Model, method: str) -> Position:
    """The start of the data of the Keras method that is running."""
    given = keras_private.arguments_of(model, method)
    leaves = batch_of({name: given.get(name) for name in ("x", "y")})
    arrays = {name: leaf for name, leaf in leaves if hasattr(leaf, "__array__")}
    if not arrays:
        return Position(streamed=bool(leaves))
    in_order = not given.get("shuffle")
    return Position(
        arrays=lambda: {name: _numbers(leaf) for name, leaf in arrays.items()},
        first_example=_held_out_from(model) if method == "evaluate" else 0,
        batch_size=(given.get("batch_size") or _DEFAULT_BATCH_SIZE) if in_order else None,
    )


def _numbers(leaf: Any) -> np.ndarray:
    """A DataFrame is converted only now, when a step has failed, since that may copy it."""
    return np.asarray(view(leaf) if isinstance(leaf, EagerTensor) else leaf)


def _held_out_from(model: Model) -> int:
    """With `validation_split`, the validation examples follow those that are trained on."""
    given = keras_private.arguments_of(model, "fit")
    if not given.get("validation_split"):
        return 0
    trained, held_out = (len(batch_of({"": given[key]})[0][1]) for key in ("x", "val_x"))  # type: ignore[arg-type]
    was_split = math.floor((trained + held_out) * (1 - given["validation_split"])) == trained
    return trained if was_split else 0
