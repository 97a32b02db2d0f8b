"""Records a step that runs eagerly."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.keras_private import KerasStep
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.guard.before import Before
from tb_nan_plugin.recording.tensorflow.guard.on_write import copy_on_write
from tb_nan_plugin.recording.tensorflow.session import UNRECORDED, Session
from tb_nan_plugin.recording.tensorflow.step.plan import Plan
from tb_nan_plugin.recording.tensorflow.step.tracer import Report
from tb_nan_plugin.recording.tensorflow.tracing.hooks import Batch, Hooks
from tb_nan_plugin.recording.tensorflow.tracing.trace import Scope, Trace


@dataclass
class EagerStep:
    """The caller sets `result`. `report` is there once the step has ended."""

    batch: Batch
    before: Before | None
    result: object = None
    report: Report | None = None


@contextlib.contextmanager
def eager_step(
    session: Session, scope: Scope, batch: Batch, keras_step: KerasStep | None = None
) -> Iterator[EagerStep]:
    """Only the block's own errors leave it. After a fault of ours, the step has no `report`."""
    faults, step, hooks, trains = session.recorder.faults, EagerStep(batch, None), None, None
    with contextlib.ExitStack() as stack:
        with faults.contained(UNRECORDED):
            counts = _update_counts(session)
            hooks = _begin(session, scope, step, keras_step, stack)
        yield step
        if hooks is None or not session.is_of_this_process:
            return
        with faults.contained(UNRECORDED):
            # A tf.function that is called in here hides its gradients from the hooks.
            updated = hooks.optimizers.count == 0 and counts != _update_counts(session)
            trains = hooks.after(step.result, "train" if updated else keras_step)
    if trains is not None:
        with faults.contained(UNRECORDED):
            measured, slots = hooks.measure()
            plan = Plan(hooks, slots, None, trains=trains)
            step.report = Report(plan, measured.numpy(), step.result)
            hooks.trace.release()


def _begin(
    session: Session,
    scope: Scope,
    step: EagerStep,
    keras_step: KerasStep | None,
    stack: contextlib.ExitStack,
) -> Hooks:
    trace = Trace(scope)
    hooks = Hooks(trace)
    # Only its result is measured, and with no tape it keeps no layer's output alive itself.
    hooks.layers.outermost_only = keras_step in ("test", "predict")
    step.batch = [(name, _as_tensor(value)) for name, value in step.batch]
    with trace.guard("the state before the step"):
        session.begin({} if session.recorder.begun else hooks.weights.by_name(), {})
    stack.enter_context(hooks.installed())
    if session.recorder.needs_state and keras_step in (None, "train"):
        with trace.guard("the state before the step"):
            known, options = session.variables(), session.recorder.options
            step.before = copy_on_write(trace, known["model"], known["optimizer"], options)
    hooks.before(step.batch)
    return hooks


def _update_counts(session: Session) -> list[int]:
    return [keras_private.batches_seen(optimizer) for optimizer in session.optimizers]


def _as_tensor(value: object) -> object:
    """A copy, since the step may fill the same array again."""
    if isinstance(value, float):
        value = np.array(value)
    is_array = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "fiub"
    return tf.convert_to_tensor(np.array(value)) if is_array else value
