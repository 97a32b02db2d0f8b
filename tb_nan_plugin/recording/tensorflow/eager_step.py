"""Records a step that runs eagerly."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tb_nan_plugin.recording.tensorflow.base import keras_private, tensorflow_private
from tb_nan_plugin.recording.tensorflow.base.cells import cells_of
from tb_nan_plugin.recording.tensorflow.base.keras_private import KerasStep
from tb_nan_plugin.recording.tensorflow.base.patches import patched
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.guard import before as kept
from tb_nan_plugin.recording.tensorflow.guard.before import Before
from tb_nan_plugin.recording.tensorflow.session import Session
from tb_nan_plugin.recording.tensorflow.step.plan import Plan
from tb_nan_plugin.recording.tensorflow.step.tracer import Report
from tb_nan_plugin.recording.tensorflow.tracing.hooks import Batch, Hooks
from tb_nan_plugin.recording.tensorflow.tracing.trace import Scope, Trace, active
from tb_nan_plugin.recording.tensorflow.tracing.weights import variables_of


@dataclass
class EagerStep:
    """The caller sets `result`. `report` is there once the step has ended."""

    batch: Batch
    before: Before | None
    result: object = None
    report: Report | None = None


_running: dict[Trace, Callable[[tf.Variable], None]] = {}


@contextlib.contextmanager
def eager_step(
    session: Session, scope: Scope, batch: Batch, keras_step: KerasStep | None = None
) -> Iterator[EagerStep]:
    """Nothing is held back here: each variable's old value is kept until the step has ended."""
    trace = Trace(scope)
    hooks = Hooks(trace)
    batch = [(name, _as_tensor(value)) for name, value in batch]
    step = EagerStep(batch, None)
    with trace.guard("the state before the step"):
        session.begin({} if session.recorder.begun else hooks.weights.by_name(), {})
    counts = _update_counts(session)
    with hooks.installed():
        if session.recorder.needs_state and keras_step in (None, "train"):
            with trace.guard("the state before the step"):
                step.before = _keep(session, trace)
        hooks.before(batch)
        yield step
        # A tf.function that is called in here hides its gradients from the hooks.
        updated = hooks.optimizers.count == 0 and counts != _update_counts(session)
        trains = hooks.after(step.result, "train" if updated else keras_step)
    measured, slots = hooks.measure()
    step.report = Report(Plan(hooks, slots, None, trains=trains), measured.numpy(), 0, [])
    trace.release()


def _keep(session: Session, trace: Trace) -> Before | None:
    slots = (v for o in session.optimizers for v in keras_private.optimizer_variables(o))
    cells = cells_of([*variables_of(session.models), *slots])
    on_host = cells.size > kept.MOST_KEPT_BYTES
    if on_host and not session.recorder.options.rescue:
        return None
    before = Before() if on_host else Before(cells.read())
    before.keep(cells.values(), on_host=on_host)
    # Other variables, such as a metric's or those of an optimizer that is built in this step.
    _running[trace] = lambda variable: before.keep(cells_of([variable]).values(), on_host=on_host)
    trace.cleanup.callback(_running.pop, trace)
    for owner, name in tensorflow_private.variable_writes():
        trace.cleanup.enter_context(patched(owner, name, _keep_first))
    return before


def _keep_first(write: Callable[..., Any], variable: tf.Variable, *args: Any, **kwargs: Any) -> Any:
    if (trace := active()) and trace in _running and tf.executing_eagerly():
        with trace.guard("the state before the step"):
            _running[trace](variable)
    return write(variable, *args, **kwargs)


def _update_counts(session: Session) -> list[int]:
    return [keras_private.batches_seen(optimizer) for optimizer in session.optimizers]


def _as_tensor(value: object) -> object:
    """A copy, since the step may fill the same array again."""
    if isinstance(value, float):
        value = np.array(value)
    is_array = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "fiub"
    return tf.convert_to_tensor(np.array(value)) if is_array else value
