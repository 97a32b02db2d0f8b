"""Small questions about a traced graph."""

from collections.abc import Container, Iterable

import numpy as np

from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import EagerTensor, tf

RESHAPES = ("Identity", "Reshape", "Squeeze", "ExpandDims", "EnsureShape")


def is_symbolic(value: object) -> bool:
    return isinstance(value, tf.Tensor) and not isinstance(value, EagerTensor)


def source(tensor: tf.Tensor, through: Container[str]) -> tf.Tensor:
    """The tensor from which `tensor` comes by ops of the given types."""
    while is_symbolic(tensor) and tensor.op.type in through:
        tensor = tensor.op.inputs[0]
    return tensor


def ancestors(
    tensors: Iterable[tf.Tensor], stop: Container[tf.Operation] = ()
) -> set[tf.Operation]:
    """The ops that `tensors` depend on, up to and including those in `stop`."""
    found: set[tf.Operation] = set()
    pending = [tensor.op for tensor in tensors if is_symbolic(tensor)]
    while pending:
        op = pending.pop()
        if op not in found:
            found.add(op)
            if op not in stop:
                pending += [tensor.op for tensor in op.inputs]
    return found


def constant(tensor: tf.Tensor) -> float | None:
    """The value of a scalar that is known while tracing."""
    value = tf.get_static_value(tensor) if tensor.shape.num_elements() == 1 else None
    return None if value is None else float(np.ravel(value)[0])


def components(value: object) -> list[tf.Tensor]:
    """The plain tensors in a nest, and in the sparse or ragged tensors of it."""
    return [part for part in tf.nest.flatten(value, expand_composites=True) if part is not None]
