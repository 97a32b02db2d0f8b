"""How each of TensorFlow's ops moves the batch's rows."""

from collections.abc import Sequence

import numpy as np

from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.frameworks.tensorflow import POINTWISE, TENSORFLOW
from tb_nan_plugin.recording.replay import batch_rows
from tb_nan_plugin.recording.replay.batch_rows import Axes, Labels
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import run_op, tf, view
from tb_nan_plugin.recording.tensorflow.interpreter.values import Value

_REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Prod", "All", "Any", "EuclideanNorm")
_MIX_ROWS = ("Shape", "ShapeN", "Size", "BiasAddGrad", "Where", "Unique")
_RESHAPES = ("Reshape", "ExpandDims", "Squeeze")
_SCATTERS = ("ScatterNd", "TensorScatterAdd", "UnsortedSegmentSum", "SegmentSum")
# With the attributes that say whether each factor is transposed.
MATMULS = {
    "MatMul": ("transpose_a", "transpose_b"),
    **dict.fromkeys(("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"), ("adj_x", "adj_y")),
}


def follow(op: tf.Operation, inputs: Sequence[Value], outputs: Sequence[tf.Tensor]) -> list[Labels]:
    """The labels of each output. Those of a TensorList are those of its elements."""
    known = {place: value.labels for place, value in enumerate(inputs) if value.labels is not None}
    if not known or op.type in _MIX_ROWS or op.type.endswith("BackpropFilter"):
        return [None] * len(outputs)
    if op.type in _RESHAPES and list(known) == [0]:
        return [batch_rows.reshaped(known[0], list(inputs[0].tensor.shape), list(outputs[0].shape))]
    if op.type in _SCATTERS or TENSORFLOW.op(op.type).kind is OpKind.MOVE:
        if known.keys() & set(moved := _moved_inputs(op)):
            return _after_moving(op, inputs, moved)
        if "Gather" not in op.type:  # An embedding has the rows of its indices.
            return [None] * len(outputs)
    return [
        batch_rows.finest(_after_computing(op, inputs, *one, output) for one in known.items())
        for output in outputs
    ]


def _after_computing(
    op: tf.Operation, inputs: Sequence[Value], place: int, labels: np.ndarray, output: tf.Tensor
) -> Labels:
    if output.dtype != tf.variant:
        axes = _axes(op, inputs, place, labels.ndim, output.shape.rank)
        return batch_rows.placed(labels, axes, list(output.shape))
    if op.type == "TensorListFromTensor":
        return labels[0] if labels.shape[:1] == (1,) else None
    return labels if op.type.startswith(("TensorList", "Optional")) else None


def _axes(op: tf.Operation, inputs: Sequence[Value], place: int, rank: int, result: int) -> Axes:
    if op.type in POINTWISE or op.type == "TensorListStack":
        return batch_rows.pointwise(rank, result)
    if op.type in _REDUCTIONS:
        reduced = np.ravel(view(inputs[1].tensor)).tolist()
        return batch_rows.reduction(rank, reduced, keeps_axes=op.get_attr("keep_dims"))
    if op.type in MATMULS:
        transposed = op.get_attr(MATMULS[op.type][place])
        return batch_rows.matmul(rank, result, is_left=not place, transposed=transposed)
    if op.type == "Einsum":
        factors, kept = op.get_attr("equation").decode().split("->")
        own, after = axis_names(factors.split(",")[place], rank), axis_names(kept, result)
        return {axis: after.index(name) for axis, name in enumerate(own) if name in after}
    if op.type.startswith("CTCLoss"):  # The loss of each row, and a gradient with time first.
        return {int(rank == 3): int(result > 1)}
    return batch_rows.leading(rank)


def axis_names(subscripts: str, rank: int) -> list[str | int]:
    """Of one tensor in an einsum. The axes of "..." are numbered from the last."""
    first, _, last = subscripts.partition("...")
    return [*first, *range(rank - len(first + last), 0, -1), *last]


def _moved_inputs(op: tf.Operation) -> list[int]:
    """Those that are not indices or shapes."""
    moved: list[bool] = []
    for argument in op.op_def.input_arg:
        count = op.get_attr(argument.number_attr) if argument.number_attr else 1
        moved += [argument.type_attr == op.op_def.output_arg[0].type_attr] * count
    return [place for place, is_moved in enumerate(moved) if is_moved]


def _after_moving(op: tf.Operation, inputs: Sequence[Value], moved: list[int]) -> list[Labels]:
    def run(numbers: list[np.ndarray]) -> list[np.ndarray]:
        given = [value.tensor for value in inputs]
        for place, own in zip(moved, numbers, strict=True):
            given[place] = tf.broadcast_to(own, given[place].shape)
        return list(map(view, run_op(op, given, {op.op_def.output_arg[0].type_attr: tf.float32})))

    labels = [inputs[place].labels for place in moved]
    return batch_rows.moved(run, labels, adds=op.type in _SCATTERS)
