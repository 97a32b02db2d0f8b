"""Variables by their handles, so that mirrored copies and captured strangers are all alike."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tb_nan_plugin.recording.tensorflow.tensorflow_private import tf, view
from tb_nan_plugin.recording.tensorflow.tracing.weights import copies

State = dict[int, np.ndarray]


@dataclass(frozen=True)
class Cell:
    handle: Any
    dtype: Any

    def read(self) -> Any:
        return tf.raw_ops.ReadVariableOp(resource=self.handle, dtype=self.dtype)

    def write(self, value: Any) -> None:
        # A copy, because a tensor may share the array's memory, and the array is used again.
        tensor = tf.convert_to_tensor(np.array(value, self.dtype.as_numpy_dtype))
        tf.raw_ops.AssignVariableOp(resource=self.handle, value=tensor)


def cells_of(variables: Iterable[Any]) -> dict[int, Cell]:
    found = (copy for variable in variables for copy in copies(variable))
    return {id(copy.handle): Cell(copy.handle, copy.dtype) for copy in found}


def read(cells: Mapping[int, Cell], into: State | None = None) -> State:
    """A copy on the host. Using the arrays of an earlier one saves their page faults."""
    state = {}
    for key, cell in cells.items():
        value, room = view(cell.read()), (into or {}).get(key)
        if room is not None and room.shape == np.shape(value):
            np.copyto(room, value)
        state[key] = room if room is not None and room.shape == np.shape(value) else np.array(value)
    return state


def write(cells: Mapping[int, Cell], state: State) -> None:
    for key, value in state.items():
        cells[key].write(value)
