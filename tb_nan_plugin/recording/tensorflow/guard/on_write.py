"""Keeps the state before an eager step, in which nothing can be held back."""

from collections.abc import Callable, Iterable
from typing import Any

from tb_nan_plugin.recording.options import Options
from tb_nan_plugin.recording.tensorflow.base.cells import cells_of
from tb_nan_plugin.recording.tensorflow.base.keras_private import Variable
from tb_nan_plugin.recording.tensorflow.base.patches import patched
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf, variable_writes
from tb_nan_plugin.recording.tensorflow.guard.before import Before
from tb_nan_plugin.recording.tensorflow.guard.choice import Writes, choose
from tb_nan_plugin.recording.tensorflow.tracing.trace import Trace, active

_running: dict[Trace, Callable[[tf.Variable], None]] = {}


def copy_on_write(trace: Trace, known: Iterable[Variable], options: Options) -> Before | None:
    """Other variables than those `known`, such as a metric's, are kept as they are written."""
    cells = cells_of(known)
    on_host = not choose(Writes(cells.size, cells.size), options).copies
    if on_host and not options.guards:
        return None
    before = Before(() if on_host else cells.read())
    before.keep(cells, on_host=on_host)
    _running[trace] = lambda variable: before.keep(cells_of([variable]), on_host=on_host)
    trace.cleanup.callback(_running.pop, trace)
    for owner, name in variable_writes():
        trace.cleanup.enter_context(patched(owner, name, _keep_first))
    return before


def _keep_first(write: Callable[..., Any], variable: tf.Variable, *args: Any, **kwargs: Any) -> Any:
    if (trace := active()) and trace in _running and tf.executing_eagerly():
        with trace.guard("the state before the step"):
            _running[trace](variable)
    return write(variable, *args, **kwargs)
