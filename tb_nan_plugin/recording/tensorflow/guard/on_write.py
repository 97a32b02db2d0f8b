"""Keeps the state before an eager step, in which nothing can be held back."""

import functools
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from tb_nan_plugin.recording.keras_objects.attributes import Attributes
from tb_nan_plugin.recording.patches import Hook
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.tensorflow.base.cells import Cells, cells_of, written_by
from tb_nan_plugin.recording.tensorflow.base.keras_private import Variable
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import (
    FUNCTION_CALL,
    ConcreteFunction,
    patched,
    tf,
    variable_writes,
)
from tb_nan_plugin.recording.tensorflow.guard.before import Before
from tb_nan_plugin.recording.tensorflow.guard.choice import Writes, choose
from tb_nan_plugin.recording.tensorflow.tracing.trace import Trace, active

_running: dict[Trace, Callable[[Cells], None]] = {}
_written = weakref.WeakKeyDictionary[ConcreteFunction, Cells]()


def copy_on_write(
    trace: Trace, weights: Iterable[Variable], slots: Iterable[Variable], options: Options
) -> Before | None:
    """Keeps trainable `weights` and `slots` at once, and other variables as they are written."""
    cells = cells_of([*(weight for weight in weights if weight.trainable), *slots])
    on_host = not choose(Writes(cells.size, cells.size), options).copies
    if on_host and not options.guards:
        return None
    before = Before(() if on_host else cells.read())
    before.keep(cells, on_host=on_host)
    _running[trace] = functools.partial(before.keep, on_host=on_host)
    trace.cleanup.callback(_running.pop, trace)
    for owner, name in variable_writes():
        trace.cleanup.enter_context(patched(owner, name, _before_write))
    trace.cleanup.enter_context(patched(tf.random.Generator, "skip", _before_draw))
    trace.cleanup.enter_context(patched(*FUNCTION_CALL, _before_function))
    if options.guards:
        attributes = before.attributes = Attributes(tf.Tensor)
        attributes.keep(trace.scope.models)
        trace.before_layer = lambda layer: attributes.keep([layer])
        trace.cleanup.callback(setattr, trace, "before_layer", None)
    return before


def _keeping(written: Callable[[Any], Cells]) -> Hook:
    """A hook for a method, which changes the variables `written` of its instance."""

    def hook(method: Callable[..., Any], owner: object, /, *args: Any, **kwargs: Any) -> Any:
        if (trace := active()) and trace in _running and tf.executing_eagerly():
            with trace.guard("the state before the step"):
                _running[trace](written(owner))
        return method(owner, *args, **kwargs)

    return hook


def _written_by_function(function: ConcreteFunction) -> Cells:
    if function not in _written:
        _written[function] = written_by(function.graph.get_operations(), function.graph)
    return _written[function]


_before_write = _keeping(lambda variable: cells_of([variable]))
_before_draw = _keeping(lambda generator: cells_of([generator.state]))
_before_function = _keeping(_written_by_function)
