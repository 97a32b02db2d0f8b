"""Finds the cross-entropy that takes a target as it is, in a traced loss."""

from collections.abc import Iterator

from tb_nan_plugin.recording.tensorflow.base.graph_walk import constant, source
from tb_nan_plugin.recording.tensorflow.base.loss_graph import SAME_VALUES
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf

# Label smoothing scales targets by at least this. Less is a change of range, as in (y + 1) / 2.
_SMOOTHED = 0.7
_PICKS = ("Select", "SelectV2", "GatherV2", "GatherNd", "TopKV2", "Maximum", "Minimum")


def traits_of_target(target: tf.Tensor, loss: set[tf.Operation]) -> tuple[str, ...]:
    """`loss` are the ops that the loss depends on."""
    uses = list(_uses(target, loss))
    products = [op for op, _ in uses if op.type == "Mul"]
    # The fused form is max(z, 0) - z * y + log(1 + exp(-|z|)), and only its scope gives it away.
    binary = [op for op in products if "logistic_loss" in op.name]
    for op, tensor in uses:
        if op.type == "Sub" and op.inputs[1] is tensor and constant(op.inputs[0]) == 1:
            binary += [user for user, _ in _uses(op.outputs[0], loss) if _times_log(user)]
    categorical = [op for op, _ in uses if op.type == "SoftmaxCrossEntropyWithLogits"]
    found = binary or categorical
    if not found:
        return ()
    traits = ["crossentropy", "binary"] if binary else ["crossentropy"]
    if _is_weighted(found[0], loss):
        traits.append("weighted")
    return tuple(traits)


def _uses(tensor: tf.Tensor, loss: set[tf.Operation]) -> Iterator[tuple[tf.Operation, tf.Tensor]]:
    """The ops that are handed these values, at most smoothed, and the tensor that they get."""
    for op in (op for op in tensor.consumers() if op in loss):
        if op.type in SAME_VALUES and op.inputs[0] is tensor:
            yield from _uses(op.outputs[0], loss)
        elif op.type == "Mul" and _SMOOTHED <= (constant(op.inputs[1]) or 0) <= 1:
            for user in (user for user in op.outputs[0].consumers() if user.type == "AddV2"):
                yield from _uses(user.outputs[0], loss)
        else:
            yield op, tensor


def _times_log(op: tf.Operation) -> bool:
    producers = (source(tensor, SAME_VALUES).op.type for tensor in op.inputs)
    return op.type == "Mul" and any(producer in ("Log", "Log1p") for producer in producers)


def _is_weighted(term: tf.Operation, loss: set[tf.Operation]) -> bool:
    """Whether some of the term's elements may count for nothing in the loss."""
    seen, pending = {term}, [term]
    while pending:
        for tensor in pending.pop().outputs:
            for op in (op for op in tensor.consumers() if op in loss and op not in seen):
                others = [other for other in op.inputs if other is not tensor]
                if op.type in _PICKS or (
                    op.type == "Mul" and any(t.shape.rank != 0 for t in others)
                ):
                    return True
                seen.add(op)
                pending.append(op)
    return False
