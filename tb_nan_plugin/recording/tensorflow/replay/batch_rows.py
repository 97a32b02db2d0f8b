"""Follows the batch's rows through the ops, so that a bad element can be traced to its example."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.replay.values import BatchAxis, Value

_REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Prod", "All", "Any", "EuclideanNorm")
_MIX_ROWS = ("Shape", "ShapeN", "Size", "BiasAddGrad", "Where", "Unique", "UnsortedSegmentSum")
_MOVE_AXES = ("StridedSlice", "Unpack", "Pack", "ExpandDims", "Squeeze", "Einsum")


def follow(op: tf.Operation, inputs: Sequence[Value], output: tf.Tensor) -> BatchAxis | None:
    """Where the rows lie in `output`, or None if that is not certain."""
    place, known = next(((i, value) for i, value in enumerate(inputs) if value.batch), (0, None))
    if (
        known is None
        or known.batch is None
        or op.type in _MIX_ROWS
        or op.type.endswith("BackpropFilter")
    ):
        return None
    batch = known.batch
    if op.type.startswith(("TensorList", "Optional")):
        shift = {"TensorListFromTensor": -1, "TensorListStack": 1}.get(op.type, 0)
        batch = replace(batch, axis=batch.axis + shift)
        fits = output.dtype == tf.variant or output.shape[batch.axis : batch.axis + 1] == [
            batch.size
        ]
        return batch if batch.axis >= 0 and fits else None
    before, after = known.tensor.shape.as_list(), output.shape.as_list()
    if not after or batch.axis >= len(before):
        return None
    if op.type.startswith("CTCLoss"):  # The loss of each row, and a gradient with time first.
        return replace(batch, axis=0 if len(after) == 1 else 1)
    if op.type == "Transpose":
        return replace(batch, axis=inputs[1].tensor.numpy().tolist().index(batch.axis))
    if op.type == "Reshape":
        return batch if batch.axis == 0 and after[0] and after[0] % batch.size == 0 else None
    if op.type == "MatMul" and (place == 1 or op.get_attr("transpose_a") or batch.axis):
        return None
    if op.type in _REDUCTIONS:
        axes = np.ravel(inputs[1].tensor.numpy()) % len(before)
        dropped = 0 if op.get_attr("keep_dims") else int((axes < batch.axis).sum())
        return None if batch.axis in axes else replace(batch, axis=batch.axis - dropped)
    if op.type == "GatherV2" and place == 0 and int(inputs[2].tensor) == batch.axis:
        return None
    if op.type == "Pack" and op.get_attr("axis") % len(after) <= batch.axis:
        return replace(batch, axis=batch.axis + 1)
    if after[batch.axis : batch.axis + 1] == [before[batch.axis]]:
        return batch
    if op.type in _MOVE_AXES and after.count(batch.size) == before.count(batch.size) == 1:
        return replace(batch, axis=after.index(batch.size))
    return None
