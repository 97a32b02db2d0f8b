"""Variables by their handles, so that mirrored copies and captured ones are all alike."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np

from tb_nan_plugin.recording.tensorflow.base import tensorflow_private
from tb_nan_plugin.recording.tensorflow.base.keras_private import Variable, storage
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf

T = TypeVar("T")
Content: TypeAlias = tf.Tensor | np.ndarray  # of a variable, on its device or on the host


@dataclass(frozen=True, eq=False)
class Cell:
    handle: tf.Tensor
    dtype: tf.DType
    size: int = 0  # in bytes, as far as its shape is known

    @classmethod
    def of(cls, handle: tf.Tensor, dtype: tf.DType, shape: tf.TensorShape) -> "Cell":
        return cls(handle, dtype, (shape.num_elements() or 0) * dtype.size)

    def read(self) -> tf.Tensor:
        """No copy is made, until the variable is written while this value lives."""
        return tf.raw_ops.ReadVariableOp(resource=self.handle, dtype=self.dtype)

    def is_variable(self) -> bool:
        with tf.init_scope():
            return bool(tf.raw_ops.VarIsInitializedOp(resource=self.handle))

    def write(self, content: Content) -> None:
        tf.raw_ops.AssignVariableOp(resource=self.handle, value=as_tensor(content))


def as_tensor(content: Content) -> tf.Tensor:
    """A tensor may share an array's memory, and a variable changes its own in place."""
    return tf.convert_to_tensor(content.copy()) if isinstance(content, np.ndarray) else content


def on_the_host(content: tf.Tensor) -> Content:
    """One that is there already is shared, until its variable is written."""
    if tf.DeviceSpec.from_string(content.backing_device).device_type == "CPU":
        return content
    return np.array(tensorflow_private.view(content))


class Cells(dict[int, Cell]):
    """A fixed set of variables, by the `id` of their handles."""

    def __init__(self, cells: Iterable[Cell] = ()) -> None:
        super().__init__((id(cell.handle), cell) for cell in cells)
        self.size = sum(cell.size for cell in self.values())
        by_device = defaultdict(list)
        for cell in self.values():
            by_device[cell.handle.device].append(cell)
        self._readers = [
            (cells, tensorflow_private.reader([c.handle for c in cells], [c.dtype for c in cells]))
            for cells in by_device.values()
        ]

    @classmethod
    def union(cls, sets: Iterable["Cells"]) -> "Cells":
        return cls(cell for cells in sets for cell in cells.values())

    def read(self) -> list[tuple[Cell, Content]]:
        return [pair for cells, read in self._readers for pair in zip(cells, read(), strict=True)]


def local_values(value: T) -> list[T]:
    """One for each local replica, if the value is distributed."""
    return list(value.values) if isinstance(value, tf.distribute.DistributedValues) else [value]


def cells_of(variables: Iterable[Variable]) -> Cells:
    """Each local replica's copy of each variable."""
    found = (copy for variable in variables for copy in local_values(storage(variable)))
    return Cells(Cell.of(copy.handle, true_dtype(copy), copy.shape) for copy in found)


def true_dtype(variable: tf.Variable) -> tf.DType:
    """Under mixed precision a legacy variable claims the type that it is cast to."""
    spec = tensorflow_private.variable_spec(variable.handle)
    return variable.dtype if spec is None else spec.dtype


def written_by(ops: Iterable[tf.Operation], graph: tf.Graph) -> Cells:
    """The variables from outside a traced function that these ops of it may change."""
    outer = {id(placeholder): handle for handle, placeholder in graph.captures}
    written = (outer.get(id(t)) for op in ops for t in tensorflow_private.resources_written(op))
    specs = ((h, tensorflow_private.variable_spec(h)) for h in written if h is not None)
    return Cells(Cell.of(h, spec.dtype, spec.shape) for h, spec in specs if spec is not None)
