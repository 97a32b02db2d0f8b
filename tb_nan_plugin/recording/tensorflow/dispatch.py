"""Calls the step of `fit` without tf.function's search for the right trace.

On a small model that search takes about as long as the statistics do.
"""

from typing import Any

from tb_nan_plugin.recording.tensorflow.tensorflow_private import (
    ConcreteFunction,
    EagerTensor,
    Function,
    call_flat,
    signature_of,
    xla_context,
)

_MOST_SHAPES = 64


class Dispatch:
    """For one `fit`, which calls `function` with its batch, always from the same scopes."""

    def __init__(self, function: Function, xla: bool) -> None:
        self._function, self._xla = function, xla
        self._traces: dict[tuple[object, ...], ConcreteFunction] = {}

    def __call__(self, data: object) -> Any:
        if type(data) is not tuple or any(type(part) is not EagerTensor for part in data):
            return self._function(data)
        key = tuple(map(signature_of, data))
        if key in self._traces:
            return call_flat(self._traces[key], list(data))
        result = self._function(data)
        if len(self._traces) < _MOST_SHAPES:
            with xla_context(self._xla):
                self._traces[key] = self._function.get_concrete_function(data)
        return result
