"""Calls the step of `fit` without tf.function's search for the right trace.

On a small model that search takes about as long as the statistics do.
"""

from typing import Any

from tb_nan_plugin.recording.tensorflow.tensorflow_private import (
    EagerTensor,
    OptionalXlaContext,
    call_flat,
    signature_of,
)

_MOST_SHAPES = 64


class Dispatch:
    """For one `fit`, which calls `function` with its batch, always from the same scopes."""

    def __init__(self, function: Any, xla: bool) -> None:
        self._function, self._xla = function, xla
        self._traces: dict[tuple[Any, ...], Any] = {}

    def __call__(self, data: Any) -> Any:
        if type(data) is not tuple or any(type(part) is not EagerTensor for part in data):
            return self._function(data)
        key = tuple(map(signature_of, data))
        if key in self._traces:
            return call_flat(self._traces[key], list(data))
        result = self._function(data)
        if len(self._traces) < _MOST_SHAPES:
            with OptionalXlaContext(self._xla):
                self._traces[key] = self._function.get_concrete_function(data)
        return result
