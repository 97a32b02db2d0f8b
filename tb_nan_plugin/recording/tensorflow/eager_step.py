"""Records a step that runs eagerly."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.keras_private import KerasStep
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.guard.before import Before
from tb_nan_plugin.recording.tensorflow.guard.on_write import copy_on_write
from tb_nan_plugin.recording.tensorflow.session import Session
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
                known = itertools.chain(*session.variables().values())
                step.before = copy_on_write(trace, known, session.recorder.options)
        hooks.before(batch)
        yield step
        # A tf.function that is called in here hides its gradients from the hooks.
        updated = hooks.optimizers.count == 0 and counts != _update_counts(session)
        trains = hooks.after(step.result, "train" if updated else keras_step)
    measured, slots = hooks.measure()
    step.report = Report(Plan(hooks, slots, None, trains=trains), measured.numpy(), step.result)
    trace.release()


def _update_counts(session: Session) -> list[int]:
    return [keras_private.batches_seen(optimizer) for optimizer in session.optimizers]


def _as_tensor(value: object) -> object:
    """A copy, since the step may fill the same array again."""
    if isinstance(value, float):
        value = np.array(value)
    is_array = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "fiub"
    return tf.convert_to_tensor(np.array(value)) if is_array else value
