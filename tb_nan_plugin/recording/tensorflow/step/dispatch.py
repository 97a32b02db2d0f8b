"""Calls a step without tf.function's search for the right trace.

On a small model that search takes about as long as the statistics do.
"""

from typing import Any

from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import (
    ConcreteFunction,
    EagerTensor,
    Function,
    call_flat,
    scopes,
    signature_of,
    takes_just,
    xla_context,
)

_MOST_SHAPES = 64


class Dispatch:
    """The short way is for positional tensors, or one tuple of them as Keras's steps take."""

    def __init__(self, function: Function, xla: bool) -> None:
        self._function, self._xla = function, xla
        self._traces: dict[tuple[object, ...], ConcreteFunction | None] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        packed = len(args) == 1 and type(args[0]) is tuple
        tensors = list(args[0] if packed else args)
        if kwargs or any(type(tensor) is not EagerTensor for tensor in tensors):
            return self._function(*args, **kwargs)
        key = (packed, scopes(), *map(signature_of, tensors))
        if (trace := self._traces.get(key)) is not None:
            return call_flat(trace, tensors)
        result = self._function(*args)
        if key not in self._traces and len(self._traces) < _MOST_SHAPES:
            with xla_context(self._xla):
                trace = self._function.get_concrete_function(*args)
            self._traces[key] = trace if takes_just(trace, tensors) else None
        return result
