"""What a traced loss does with softmaxes and sigmoids."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from tb_nan_plugin.recording.tensorflow.base.graph_walk import (
    RESHAPES,
    ancestors,
    constant,
    is_symbolic,
    source,
)
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import op_id, tf

_TO_PROBABILITIES = ("Softmax", "Sigmoid")
_STABLE = ("LogSoftmax", "SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits")
SAME_VALUES = (*RESHAPES, "Cast", "Transpose")
_PICKS = (*SAME_VALUES, "GatherV2", "GatherNd", "StridedSlice", "Slice", "Unpack", "Split")
_FLOORS = ("Maximum", "Minimum", "ClipByValue", "Select", "SelectV2")
_COMPUTED = ("ReadVariableOp", "ResourceGather", "Exp")  # no label is made with these
_LINEAR = ("MatMul", "BatchMatMulV2", "BatchMatMulV3", "BiasAdd", "Conv2D", "Conv3D", "Einsum")
_UNBOUNDED = ("Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Tanh", "LogSoftmax")
_HIDE_NAN = ("Relu", "Relu6", "Maximum", "Minimum", "Max", "MaxPool", "MaxPoolV2", "MaxPool3D")
_PASS_NAN = (
    *(*SAME_VALUES, *_LINEAR, "DepthwiseConv2dNative", "FusedBatchNormV3", "AddV2", "Sub", "Mul"),
    *("RealDiv", "ConcatV2", "Pad", "Mean", "Sum", "AvgPool", "Tanh", "Sigmoid"),
)


@dataclass(frozen=True)
class ProbabilityOp:
    """A softmax or a sigmoid in a loss."""

    op: tf.Operation
    traits: tuple[str, ...]
    log: tf.Operation | None = None  # the op that takes its log with no floor

    @property
    def logits(self) -> tf.Tensor:
        return self.op.inputs[0]

    @property
    def repeats(self) -> bool:
        """Whether it is a softmax of a softmax."""
        inner = source(self.logits, SAME_VALUES)
        return bool(self.op.type != "Sigmoid" and inner.op.type == "Softmax")


def probability_ops(ops: set[tf.Operation]) -> Iterator[ProbabilityOp]:
    """Each softmax and sigmoid among `ops`, and what becomes of it there."""
    for op in sorted((op for op in ops if op.type in _TO_PROBABILITIES + _STABLE), key=op_id):
        kind = ("sigmoid",) if op.type == "Sigmoid" else ()
        if op.type in _STABLE:
            yield ProbabilityOp(op, ("stable",))
        elif log := _log_after(op, ops, certain=True):
            yield ProbabilityOp(op, (*kind, "exposed"), log)
        elif _log_after(op, ops, certain=False):
            yield ProbabilityOp(op, kind)
        else:
            yield ProbabilityOp(op, (*kind, "stable"))


def traits_of(logits: tf.Tensor) -> tuple[str, ...]:
    """What the graph so far shows about some logits. A softmax may still be followed by a log."""
    users, pending = [], [logits] if is_symbolic(logits) else []
    while pending:
        for op in pending.pop().consumers():
            users.append(op)
            pending += op.outputs if op.type in SAME_VALUES else []
    producers = [op for op in users if op.type in _TO_PROBABILITIES]
    if any(_log_after(op, None, certain=True) for op in producers):
        return ("exposed",)
    return ("stable",) if any(op.type in _STABLE for op in users) else ()


def not_a_probability(output: tf.Tensor) -> str | None:
    """The type of the op that made `output`, if that is sure not to give probabilities."""
    if not is_symbolic(output):
        return None
    op = source(output, SAME_VALUES).op
    if op.type == "AddV2" and any(
        source(t, SAME_VALUES).op.type == "ReadVariableOp" for t in op.inputs
    ):
        return "BiasAdd"
    if op.type in _LINEAR and not any(
        source(t, SAME_VALUES).op.type == "ReadVariableOp" for t in op.inputs
    ):
        return None  # A product of two activations may well be a mixture of probabilities.
    return str(op.type) if op.type in _LINEAR + _UNBOUNDED else None


def may_hide_nan(tensor: tf.Tensor) -> bool:
    """Whether a NaN in `tensor` is sure to spread through a layer to an op that may make it finite.

    A ReLU does so when oneDNN fuses it, and max pooling always.
    """
    pending = [(tensor, False)] if is_symbolic(tensor) else []
    seen = set()
    while pending:
        tensor, spread = pending.pop()
        for op in tensor.consumers():
            if spread and op.type in _HIDE_NAN:
                return True
            if op.type in _PASS_NAN and (op, spread) not in seen:
                seen.add((op, spread))
                pending.append((op.outputs[0], spread or op.type in _LINEAR))
    return False


def _log_after(
    start: tf.Operation, within: Container[tf.Operation] | None, *, certain: bool
) -> tf.Operation | None:
    """A log that a probability reaches with no floor: unchanged if `certain`, else in any way."""
    seen, pending = {start}, [start]
    while pending:
        for tensor in pending.pop().outputs:
            for op in tensor.consumers():
                if op in seen or (within is not None and op not in within):
                    continue
                if op.type in ("Log", "Log1p"):
                    return op
                if _passes_zero(op, tensor) if certain else not _is_floor(op, tensor):
                    seen.add(op)
                    pending.append(op)
    return None


def _passes_zero(op: tf.Operation, tensor: tf.Tensor) -> bool:
    """Whether `op` picks among probabilities, or takes their complement."""
    if op.type == "Sub":
        return op.inputs[1] is tensor and constant(op.inputs[0]) == 1
    if op.type == "Sum":  # The true class, picked out by a one-hot product.
        return tensor.op.type == "Mul" and constant(op.inputs[1]) in (
            -1,
            (tensor.shape.rank or 0) - 1,
        )
    if op.type == "Mul":
        return _is_summed(op) and not _is_mixture(op, tensor)
    return op.type == "Neg" or (op.type in _PICKS and op.inputs[op.type == "Split"] is tensor)


def _is_summed(op: tf.Operation) -> bool:
    return any(user.type == "Sum" for user in op.outputs[0].consumers())


def _is_mixture(product: tf.Operation, tensor: tf.Tensor) -> bool:
    """Whether the probabilities only weigh the terms of a sum, and no label picks one of them."""
    others = [factor for factor in product.inputs if factor is not tensor]
    return _is_summed(product) and any(op.type in _COMPUTED for op in ancestors(others))


def _is_floor(op: tf.Operation, tensor: tf.Tensor) -> bool:
    """Whether a probability of 0 can go into `op` without its result being 0."""
    if op.type == "Mul":
        return _is_mixture(op, tensor)
    if op.type in ("AddV2", "Add"):
        return any(constant(term) is not None for term in op.inputs)
    return op.type in _FLOORS + _TO_PROBABILITIES + _STABLE
