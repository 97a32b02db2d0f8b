"""A close look at one op of a replay, from which the engine describes the origin op."""

from collections.abc import Sequence

import numpy as np

from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.recording.replay import origin_ops
from tb_nan_plugin.recording.replay.nodes import Node
from tb_nan_plugin.recording.replay.origin_ops import Look, Position
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf, view
from tb_nan_plugin.recording.tensorflow.interpreter.values import is_inexact, numbers


def look_at(
    op: tf.Operation,
    node: Node,
    inputs: Sequence[tf.Tensor],
    result: np.ndarray,
    forward_inputs: Sequence[tf.Tensor] = (),
    incoming: tf.Tensor | None = None,
) -> Look:
    return Look(
        _operands(inputs),
        result,
        lambda position: _special_operands(op, node, inputs, position),
        forward_operands=_operands(forward_inputs),
        incoming=numbers(incoming) if is_inexact(incoming) else None,
    )


def _operands(inputs: Sequence[tf.Tensor]) -> list[np.ndarray]:
    return [numbers(tensor) for tensor in inputs if is_inexact(tensor)]


def _special_operands(
    op: tf.Operation, node: Node, inputs: Sequence[tf.Tensor], position: Position
) -> Sequence[float]:
    """What `OpKind` asks for, of the ops that are not pointwise."""
    if node.forward:
        return [node.forward.low] if node.forward.type == "EuclideanNorm" else []
    if node.facts.kind is OpKind.SOFTMAX:
        return origin_ops.largest_of_row(numbers(inputs[0]), -1, position)
    if node.facts.kind is OpKind.CLASS_LOSS:
        return [view(inputs[1])[position[0]], inputs[0].shape[-1]]
    if node.facts.kind is OpKind.ALIGNMENT and len(position) == 1:
        indices, symbols, frames = map(view, inputs[1:])
        label = symbols[indices[:, 0] == position[0]]
        needed = origin_ops.frames_needed(label)
        if op.get_attr("preprocess_collapse_repeated"):
            needed = 2 * len(label) - needed
        elif not op.get_attr("ctc_merge_repeated"):
            needed = len(label)
        return [needed, frames[position[0]]]
    return []
