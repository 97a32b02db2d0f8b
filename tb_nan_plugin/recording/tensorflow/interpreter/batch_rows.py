"""Follows the batch's rows through the ops, so that a bad element can be traced to its example."""

from collections.abc import Sequence

import numpy as np

from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.frameworks.tensorflow import TENSORFLOW
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import run_op, tf, view
from tb_nan_plugin.recording.tensorflow.interpreter.values import BatchAxis, Value

_REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Prod", "All", "Any", "EuclideanNorm")
_MIX_ROWS = ("Shape", "ShapeN", "Size", "BiasAddGrad", "Where", "Unique")
_RESHAPES = ("Reshape", "ExpandDims", "Squeeze")
_SCATTERS = ("ScatterNd", "TensorScatterAdd", "UnsortedSegmentSum", "SegmentSum")

Axes = list[BatchAxis | None]  # of each output


def follow(op: tf.Operation, inputs: Sequence[Value], outputs: Sequence[tf.Tensor]) -> Axes:
    """Where the rows lie in the outputs. None stands where that is not certain."""
    places = [place for place, value in enumerate(inputs) if value.batch]
    if not places or op.type in _MIX_ROWS or op.type.endswith("BackpropFilter"):
        return [None] * len(outputs)
    if op.type in _RESHAPES and places == [0]:
        return [_after_reshaping(inputs[0], outputs[0].shape.as_list())]
    if op.type in _SCATTERS or TENSORFLOW.op(op.type).kind is OpKind.MOVE:
        moved = _moved_inputs(op)
        if set(moved) & set(places):
            return _after_moving(op, inputs, moved)
        if "Gather" not in op.type:  # An embedding has the rows of its indices.
            return [None] * len(outputs)
    place = max(places, key=lambda place: inputs[place].tensor.shape.rank)
    return [_after_computing(op, inputs, place, output) for output in outputs]


def _after_computing(
    op: tf.Operation, inputs: Sequence[Value], place: int, output: tf.Tensor
) -> BatchAxis | None:
    batch, before, after = inputs[place].batch, inputs[place].tensor.shape, output.shape.as_list()
    assert batch
    axis, length = batch.axis, len(batch.labels)
    if op.type.startswith(("TensorList", "Optional")):
        axis += {"TensorListFromTensor": -1, "TensorListStack": 1}.get(op.type, 0)
        if output.dtype == tf.variant:
            return batch._replace(axis=axis) if axis >= 0 else None
    elif op.type.startswith("CTCLoss"):  # The loss of each row, and a gradient with time first.
        axis = len(after) > 1
    elif op.type == "MatMul" and (place == 1 or op.get_attr("transpose_a") or axis):
        return None
    elif op.type in _REDUCTIONS:
        reduced = np.ravel(view(inputs[1].tensor)) % before.rank
        if axis in reduced:
            return None
        axis -= 0 if op.get_attr("keep_dims") else (reduced < axis).sum()
    elif op.type == "Einsum" and after.count(length) == before.as_list().count(length) == 1:
        axis = after.index(length)
    return batch._replace(axis=int(axis)) if after[axis : axis + 1] == [length] else None


def _after_reshaping(value: Value, after: list[int]) -> BatchAxis | None:
    """The last axes that stay as they are, such as a vocabulary, need not be looked at."""
    batch, before = value.batch, value.tensor.shape.as_list()
    assert batch
    if 0 in before:
        return None
    while len(before) > batch.axis + 1 and len(after) > 1 and before[-1] == after[-1]:
        before, after = before[:-1], after[:-1]
    numbers = (
        (batch.labels + 1).astype(np.float32).reshape(-1, *[1] * len(before[batch.axis + 1 :]))
    )
    return _axis_of(np.broadcast_to(numbers, before).reshape(after))


def _moved_inputs(op: tf.Operation) -> list[int]:
    """Those that are not indices or shapes."""
    moved: list[bool] = []
    for argument in op.op_def.input_arg:
        count = op.get_attr(argument.number_attr) if argument.number_attr else 1
        moved += [argument.type_attr == op.op_def.output_arg[0].type_attr] * count
    return [place for place, is_moved in enumerate(moved) if is_moved]


def _after_moving(op: tf.Operation, inputs: Sequence[Value], moved: list[int]) -> Axes:
    """Runs the op on the rows' numbers. They count from 1, and 0 is a place that no row reaches."""

    def run(power: int) -> list[np.ndarray]:
        given = [_numbers(v, power) if p in moved else v.tensor for p, v in enumerate(inputs)]
        results = run_op(op, given, {op.op_def.output_arg[0].type_attr: tf.float32})
        return [np.asarray(view(result)) for result in results]

    numbers = run(1)
    if op.type in _SCATTERS:  # Rows that are added into one place are no longer apart.
        counts = run(0)[0]
        numbers = [numbers[0] / np.maximum(counts, 1)]
        if not np.allclose(np.square(numbers[0]) * counts, run(2)[0]):
            return [None]
    return [_axis_of(one) for one in numbers]


def _numbers(value: Value, power: int) -> tf.Tensor:
    shape, batch = value.tensor.shape, value.batch
    if batch is None:
        return tf.zeros(shape)
    numbers = np.where(batch.labels < 0, 0, (batch.labels + 1) ** power).astype(np.float32)
    return tf.broadcast_to(numbers.reshape(-1, *[1] * (shape.rank - batch.axis - 1)), shape)


def _axis_of(numbers: np.ndarray) -> BatchAxis | None:
    for axis in range(numbers.ndim) if numbers.size else ():
        others = tuple(other for other in range(numbers.ndim) if other != axis)
        high = numbers.max(others, keepdims=True)
        low = numbers.min(others, keepdims=True, initial=np.inf, where=numbers != 0)
        if (low >= high).all():
            return BatchAxis(axis, np.rint(high.ravel()).astype(np.int64) - 1)
    return None
