"""A batch that has just run, as the recorder asks about it."""

import dataclasses
from collections.abc import Callable
from functools import cached_property

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import During, Rescue
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.adapter import (
    Arrays,
    HiddenOverflow,
    NoSnapshot,
    NotReplayable,
    Replayed,
    ReplayedSpike,
    Restore,
)
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.policy.decision import Step
from tb_nan_plugin.recording.policy.updates import SAFE_GRADIENT
from tb_nan_plugin.recording.recorder import State
from tb_nan_plugin.recording.replay.fixes.rounding import Samples
from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.cells import Content, cells_of
from tb_nan_plugin.recording.tensorflow.base.graph_walk import components
from tb_nan_plugin.recording.tensorflow.base.keras_private import KerasStep, Variable
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import EagerTensor, tf, view
from tb_nan_plugin.recording.tensorflow.guard.before import Before
from tb_nan_plugin.recording.tensorflow.interpreter.replayer import Call, Replayer
from tb_nan_plugin.recording.tensorflow.session import Session
from tb_nan_plugin.recording.tensorflow.step.tracer import Report
from tb_nan_plugin.recording.tensorflow.tracing.hooks import Batch

NESTED = "the monitored function is called inside another tf.function"


class Ran:
    """Implements `adapter.RanStep`. `replayable` may be the reason why it is not."""

    def __init__(
        self,
        session: Session,
        report: Report,
        batch: Callable[[], Batch],
        before: Before | None,
        replayable: tuple[Replayer, Call] | str,
    ) -> None:
        self.layout: Layout = report.layout
        self.measured = report.measured
        self._session, self._report, self._batch = session, report, batch
        self._before, self._replayable = before, replayable
        self.undone = self._spikes = False

    def hand_over(
        self,
        function: object,
        name: str,
        keras_step: KerasStep | None = None,
        position: Position | None = None,
    ) -> bool:
        """Gives itself to the recorder, and returns whether it was healthy.

        `position` is for a step that is read late, when the session has moved on.
        """
        recorder, plan = self._session.recorder, self._report.plan
        self._session.catch_up()
        self._session.prepare(plan)
        if not plan.trains:
            fails = self.layout.fails(self.measured)
            during: During = "prediction" if keras_step == "predict" else "validation"
            recorder.evaluated(during, self if fails else None, self._session.evaluation_position)
            return not fails
        if (
            recorder.options.rescue
            and self.layout.sizes(self.measured).gradient_norm > SAFE_GRADIENT
        ):
            self._add_optimizer_state()
        place = position or self._session.position
        step = Step(self, lambda: place, function, name, keep=self._keep)
        decision = recorder.before_update(step)
        self._spikes = decision.spike is not None
        try:
            recorder.after_update(step, decision)
        finally:
            self._session.last_steps[function] = recorder.next_step - 1
        goes_on = self._spikes or recorder.options.on_failure == "skip"
        self._session.skipped = (self.undone or recorder.state is State.UNDONE) and goes_on
        return recorder.state is State.HEALTHY

    def inputs(self) -> Arrays:
        plan, arrays = self._report.plan, {}
        for name, value in self._batch():
            arrays.update(_arrays(plan.scope.prefix + name, value))
        if plan.program and self._report.outside:
            pairs = zip(plan.program.outside, self._report.outside, strict=True)
            fetched = [value for tensor, value in pairs if "Iterator" in tensor.op.type]
            arrays.update((f"iterator/{i}", _array(value)) for i, value in enumerate(fetched))
        return arrays

    @property
    def no_replay(self) -> str | None:
        if isinstance(self._replayable, str):
            return self._replayable
        lost = self._before and not self._before.whole
        return "the state before the step was not kept" if lost else None

    def replay(self, step: int) -> Replayed:
        assert not isinstance(self._replayable, str)
        replayer, call = self._replayable
        return replayer.explain(self._in_time(call), step)

    def replay_spike(self, step: int, *, layers: bool) -> ReplayedSpike:
        assert not isinstance(self._replayable, str)
        replayer, call = self._replayable
        return replayer.explain_spike(self._in_time(call), layers=layers)

    def hidden_overflow(self) -> HiddenOverflow | None:
        replayer, call = self._with_any_weights()
        return replayer.hidden_overflow(call)

    def layer_samples(self, in_float32: bool) -> Samples:
        replayer, call = self._with_any_weights()
        return replayer.layer_samples(call, in_float32)

    def _with_any_weights(self) -> tuple[Replayer, Call]:
        """The new ones stand in for those that were not kept."""
        if isinstance(self._replayable, str):
            raise NotReplayable(self._replayable)
        replayer, call = self._replayable
        before = call.before if call.before and call.before.whole else None
        call = dataclasses.replace(call, before=before, is_real=before is not None)
        return replayer, self._in_time(call)

    def undo(self, step: int) -> Rescue | None:
        self.undone = self._before is not None and self._before.put_back()
        return Rescue(step) if self.undone else None

    def bad_weights(self) -> tuple[str, ...]:
        return self._bad_weights

    def state(self) -> Arrays:
        contents = {
            f"{kind}/{number}": self._old_value(variable)
            for kind, variables in self._session.variables().items()
            for number, variable in enumerate(variables)
        }
        lost = any(content is None for content in contents.values())
        return {} if lost else {name: _array(content) for name, content in contents.items()}

    def _keep(self, require: Callable[[int], None]) -> Restore:
        if self._replayable == NESTED:
            raise NoSnapshot(NESTED)
        return self._session.keep(require)

    def _in_time(self, call: Call) -> Call:
        return dataclasses.replace(call, deadline=self._session.cluster.deadline())

    def _old_value(self, variable: Variable) -> Content | None:
        cell = next(iter(cells_of([variable]).values()))
        return self._before.content(cell) if self._before else None

    def _add_optimizer_state(self) -> None:
        """Makes the step fail if it has overflowed the optimizer, and not yet the weights."""
        plan = self._report.plan
        for group, optimizer in plan.optimizers.items():
            cells = cells_of(keras_private.optimizer_variables(optimizer)).values()
            arrays = (_array(cell.read()) for cell in cells if cell.dtype.is_floating)
            if bad := [array for array in arrays if not np.isfinite(array).all()]:
                row = stats.merge(stats.of_scalars(bad[0].astype(np.float64).ravel()))[:, 0]
                last = max(self.layout.tensors, key=lambda tensor: tensor.rank)
                tensor = Tensor(f"{group}:optimizer_state", "weight", traits=("optimizer_state",))
                tensor = dataclasses.replace(
                    tensor, replica=last.replica, worker=last.worker, stage=last.stage
                )
                self.measured = np.vstack([self.layout.rows(self.measured).T, row])
                tensors = (*self.layout.tensors, tensor)
                self.layout = Layout(tensors, [[slot] for slot in range(len(tensors))])

    @cached_property
    def _bad_weights(self) -> tuple[str, ...]:
        """No update mends a weight, so only those that are non-finite now need a look."""
        plan, bad = self._report.plan, stats.non_finite(self._report.measured.T)
        now = {
            p.tensor.name for p, s in plan.slots.items() if p.tensor.phase == "weight" and bad[s]
        }
        old = {name: self._old_value(v) for name, v in plan.weights.items() if name in now}
        return tuple(
            n for n, v in old.items() if v is not None and not np.isfinite(_array(v)).all()
        )


def _arrays(name: str, value: object) -> dict[str, np.ndarray]:
    if isinstance(value, tf.distribute.DistributedValues):
        parts = list(value.values)
        value = tf.concat(parts, 0) if len(parts[0].shape) else parts[0]
    if isinstance(value, tf.RaggedTensor | tf.SparseTensor):
        return {f"{name}/{i}": _array(part) for i, part in enumerate(components(value))}
    plain = isinstance(value, tf.Tensor | np.ndarray | np.generic | int | float | str)
    return {name: _array(value)} if plain else {}


def _array(value: Content | object) -> np.ndarray:
    """In a type that NumPy saves without pickle."""
    array = np.asarray(view(value) if isinstance(value, EagerTensor) else value)
    if array.dtype == object:
        return array.astype(bytes)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array
