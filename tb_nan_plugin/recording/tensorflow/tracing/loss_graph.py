"""What a traced loss does with softmaxes and sigmoids."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

from tb_nan_plugin.recording.tensorflow.graph_walk import RESHAPES, is_symbolic, source
from tb_nan_plugin.recording.tensorflow.tensorflow_private import op_id, tf

_SQUASHES = ("Softmax", "Sigmoid")
_STABLE = ("LogSoftmax", "SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits")
SAME_VALUES = (*RESHAPES, "Cast", "Transpose")
_PICKS = (*SAME_VALUES, "GatherV2", "GatherNd", "StridedSlice", "Slice", "Unpack", "Split")
_FLOORS = ("Maximum", "Minimum", "ClipByValue", "Select", "SelectV2")
_LINEAR = ("MatMul", "BatchMatMulV2", "BatchMatMulV3", "BiasAdd", "Conv2D", "Conv3D", "Einsum")
_UNBOUNDED = ("Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Tanh", "LogSoftmax")


@dataclass(frozen=True)
class ProbabilityOp:
    op: Any
    traits: tuple[str, ...]
    log: Any = None  # the op that takes its log with no floor

    @property
    def logits(self) -> Any:
        return self.op.inputs[0]

    @property
    def repeats(self) -> bool:
        """Whether it is a softmax of a softmax."""
        inner = source(self.logits, SAME_VALUES)
        return bool(self.op.type != "Sigmoid" and inner.op.type == "Softmax")


def squashes(ops: set[Any]) -> Iterator[ProbabilityOp]:
    """Each softmax and sigmoid among `ops`, and what becomes of it there."""
    for op in sorted((op for op in ops if op.type in _SQUASHES + _STABLE), key=op_id):
        kind = ("sigmoid",) * (op.type == "Sigmoid")
        if op.type in _STABLE:
            yield ProbabilityOp(op, ("stable",))
        elif log := _log_after(op, ops, certain=True):
            yield ProbabilityOp(op, (*kind, "exposed"), log)
        else:
            yield ProbabilityOp(op, kind + ("stable",) * (not _log_after(op, ops, certain=False)))


def traits_of(logits: Any) -> tuple[str, ...]:
    """What the graph so far shows about some logits. A softmax may still be followed by a log."""
    users, pending = [], [logits] if is_symbolic(logits) else []
    while pending:
        for op in pending.pop().consumers():
            users.append(op)
            pending += op.outputs if op.type in SAME_VALUES else []
    squashing = [op for op in users if op.type in _SQUASHES]
    if any(_log_after(op, None, certain=True) for op in squashing):
        return ("exposed",)
    return ("stable",) if any(op.type in _STABLE for op in users) else ()


def not_a_probability(output: Any) -> str | None:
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


def _log_after(squash: Any, within: Container[Any] | None, *, certain: bool) -> Any:
    """A log that a probability reaches with no floor: unchanged if `certain`, else in any way."""
    seen, pending = {squash}, [squash]
    while pending:
        for tensor in pending.pop().outputs:
            for op in tensor.consumers():
                if op in seen or (within is not None and op not in within):
                    continue
                if op.type in ("Log", "Log1p"):
                    return op
                if _passes_zero(op, tensor) if certain else not _is_floor(op):
                    seen.add(op)
                    pending.append(op)
    return None


def _passes_zero(op: Any, tensor: Any) -> bool:
    """Whether `op` picks among probabilities, or takes their complement."""
    if op.type == "Sub":
        return op.inputs[1] is tensor and _constant(op.inputs[0]) == 1
    if op.type == "Sum":  # The true class, picked out by a one-hot product.
        return tensor.op.type == "Mul" and _constant(op.inputs[1]) in (
            -1,
            (tensor.shape.rank or 0) - 1,
        )
    if op.type == "Mul":
        return any(user.type == "Sum" for user in op.outputs[0].consumers())
    return op.type == "Neg" or (op.type in _PICKS and op.inputs[op.type == "Split"] is tensor)


def _is_floor(op: Any) -> bool:
    if op.type in ("AddV2", "Add"):
        return any(_constant(tensor) is not None for tensor in op.inputs)
    return op.type in _FLOORS + _SQUASHES + _STABLE


def _constant(tensor: Any) -> float | None:
    value = tf.get_static_value(tensor) if tensor.shape.num_elements() == 1 else None
    return None if value is None else float(value.ravel()[0] if hasattr(value, "ravel") else value)
