"""What the user gave `fit`, `evaluate` or `predict`, so that a batch row can name its example."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.keras_private import Model
from tb_nan_plugin.recording.policy.trainings import name_of_data
from tb_nan_plugin.recording.summaries.calls import Arguments

BATCH_PARTS = ("x", "y", "sample_weight")
_DEFAULT_BATCH_SIZE = 32
_ARRAY_PACKAGES = ("numpy", "pandas", "tensorflow", "torch", "jax", "jaxlib")


def position_in(model: Model, method: str, as_array: Callable[[Any], np.ndarray]) -> Position:
    """The start of the data of the Keras method that is running."""
    given = keras_private.arguments_of(model, method)
    arrays = _leaves({name: given.get(name) for name in BATCH_PARTS})
    data = "" if method == "fit" else name_of_data(next(iter(arrays.values()), None))
    if method == "evaluate" and keras_private.arguments_of(model, "fit").get("validation_split"):
        data = "validation_split"  # Its arrays are gone once the fit is over.
    if not arrays or not all(map(_is_in_memory, arrays.values())):
        return Position(streamed=bool(arrays), data=data)
    in_order = not given.get("shuffle")
    return Position(
        # A DataFrame is converted only when a step has failed, since that may copy it.
        arrays=functools.cache(lambda: {name: as_array(leaf) for name, leaf in arrays.items()}),
        first_example=_held_out_from(model) if method == "evaluate" else 0,
        batch_size=(given.get("batch_size") or _DEFAULT_BATCH_SIZE) if in_order else None,
        data=data,
    )


def named_batch(data: object) -> dict[str, Any]:
    """The tensors of what `train_step` and its siblings take, by the names of their rows."""
    parts: Any = data if has_parts(data) else (data,)
    return _leaves(dict(zip(BATCH_PARTS, parts, strict=False)))


def has_parts(data: object) -> bool:
    """Otherwise all of it is `x`."""
    return isinstance(data, tuple | list) and len(data) <= len(BATCH_PARTS)


def _is_in_memory(data: object) -> bool:
    """Any other object with an `__array__` might load its data again, or draw it afresh."""
    known = type(data).__module__.partition(".")[0] in _ARRAY_PACKAGES
    return isinstance(data, np.ndarray) or (known and hasattr(data, "__array__"))


def _leaves(named: Mapping[str, object]) -> dict[str, Any]:
    leaves = Arguments().leaves
    return {name + path: leaf for name, nest in named.items() for path, leaf in leaves(nest)}


def _held_out_from(model: Model) -> int:
    """With `validation_split`, the validation examples follow those that are trained on."""
    given = keras_private.arguments_of(model, "fit")
    if not given.get("validation_split"):
        return 0
    firsts = (next(iter(_leaves({"": given[key]}).values())) for key in ("x", "val_x"))
    trained, held_out = map(len, firsts)
    was_split = math.floor((trained + held_out) * (1 - given["validation_split"])) == trained
    return trained if was_split else 0
