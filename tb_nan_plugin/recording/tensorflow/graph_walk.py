"""Small questions about a traced graph."""

from collections.abc import Container, Iterable
from typing import Any

from tb_nan_plugin.recording.tensorflow.tensorflow_private import EagerTensor, tf

RESHAPES = ("Identity", "Reshape", "Squeeze", "ExpandDims", "EnsureShape")


def is_symbolic(value: Any) -> bool:
    return isinstance(value, tf.Tensor) and not isinstance(value, EagerTensor)


def source(tensor: Any, through: Container[str]) -> Any:
    """The tensor from which `tensor` comes by ops of the given types."""
    while is_symbolic(tensor) and tensor.op.type in through:
        tensor = tensor.op.inputs[0]
    return tensor


def ancestors(tensors: Iterable[Any], stop: Container[Any] = ()) -> set[Any]:
    """The ops that `tensors` depend on, up to and including those in `stop`."""
    found: set[Any] = set()
    pending = [tensor.op for tensor in tensors if is_symbolic(tensor)]
    while pending:
        op = pending.pop()
        if op not in found:
            found.add(op)
            if op not in stop:
                pending += [tensor.op for tensor in op.inputs]
    return found


def components(value: Any) -> list[Any]:
    return [part for part in tf.nest.flatten(value, expand_composites=True) if part is not None]
