"""One call of a step, run again under the interpreter."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from tb_nan_plugin.diagnosis.failing import Judge
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Replay, RowName
from tb_nan_plugin.recording.adapter import NotReplayable, Rows
from tb_nan_plugin.recording.tensorflow.base.cells import as_tensor
from tb_nan_plugin.recording.tensorflow.base.graph_walk import components, is_symbolic
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import (
    EagerTensor,
    flatten_up_to,
    scratch_variable,
    tf,
)
from tb_nan_plugin.recording.tensorflow.guard.before import Before
from tb_nan_plugin.recording.tensorflow.replay.blame import Blame
from tb_nan_plugin.recording.tensorflow.replay.interpreter import Interpreter
from tb_nan_plugin.recording.tensorflow.replay.values import BatchAxis, Value, Values
from tb_nan_plugin.recording.tensorflow.step.program import Program
from tb_nan_plugin.recording.tensorflow.step.tracer import Report
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe, ProbeLayout

# Fused and compiled ops round differently from single ones, above all in 16 bits.
_TOLERANCE = 0.05
_DIFFERENT = (
    "the replay did not reproduce the failure. The step may draw random numbers inside a loop, a "
    "branch or a nested tf.function, or depend on the last bits of its arithmetic"
)


class Inspection:
    """It changes copies of the variables, so that an interrupt or a fault can harm nothing."""

    def __init__(
        self,
        program: Program,
        arguments: Mapping[str, object],
        report: Report,
        before: Before,
        blame: Blame,
    ) -> None:
        if program.takes_variables:
            raise NotReplayable("the step is handed a variable as an argument")
        self._report = report
        shadows = _shadows(program, before)
        self.blame = blame
        given = _given(program, arguments, report)
        for outer, inner in program.captures:
            if id(outer) in shadows:
                given[inner.ref()] = Value(shadows[id(outer)].handle)
        with np.errstate(all="ignore"):
            Interpreter(program, self.blame).run(given)
        found = self.blame.measured
        slots = {probe: slot for slot, probe in enumerate(found)}
        measured = np.array([stats.merge(np.array(rows).T)[:, 0] for rows in found.values()])
        self._layout = ProbeLayout([probe for probe in program.trace.probes if probe.shown], slots)
        self._loss = self._layout.sizes(measured).loss
        self._values = self._layout.expand(measured[None])
        judge = Judge(list(self._layout.tensors))
        judged = self._values[:, judge.columns]
        bad = judge.failing(judged)[:, 0]
        self.failed = bool(bad.any())
        if not self.failed:  # A collapsing loss scale fails by gradients that it skips.
            bad = stats.non_finite(judged)[:, 0]
        self._failing = [judge.columns[place] for place in np.flatnonzero(bad)]

    def further_rows(self) -> Rows | None:
        """The rows that the step itself did not record. For an evaluation, all of them."""
        plan, tensors = self._report.plan, self._layout.tensors
        if not plan.trains:
            return Rows(tensors, self._values[..., 0])
        written = {tensor.key for tensor in self._report.layout.tensors}
        # The update has been made here, but not where the step was undone.
        after_update = ("clip", "weight") if self._report.held else ()
        rows = [
            r for r, t in enumerate(tensors) if t.key not in written and t.phase not in after_update
        ]
        if not rows or plan.scope.options.detail == "full":
            return None
        return Rows(tuple(tensors[row] for row in rows), self._values[:, rows, 0])

    def require_same_loss(self) -> None:
        recorded = self._report.layout.sizes(self._report.measured).loss
        if not np.isclose(recorded, self._loss, _TOLERANCE, 0):
            raise NotReplayable(_DIFFERENT)

    def result(self, step: int) -> Replay:
        tensors, taints = self._layout.tensors, self.blame.taints
        if not self._failing or not self._agrees():
            raise NotReplayable(_DIFFERENT)
        earliest = min(tensors[row].rank[:2] for row in self._failing)
        victims = [
            taints[probe]
            for row in self._failing
            for probe in self._layout.sources[row]
            if tensors[row].rank[:2] == earliest and probe in taints
        ]
        if not victims:
            raise NotReplayable(_DIFFERENT)
        carriers = sorted(
            {c for taint in victims for c in taint.carriers}, key=lambda c: c.tensor.rank
        )
        event = (taints[carriers[0]] if carriers else victims[0]).event
        # The last tensor that still has the batch's rows knows best which of them did the harm.
        along = [
            taint
            for taint in (*map(taints.get, carriers), *victims)
            if taint and taint.event is event
        ]
        rows = min((taint.rows for taint in along if taint.rows), key=len, default=None)
        return Replay(
            step,
            birth=event.birth,
            rows=tuple(sorted(rows)) if rows and self.failed else None,
            carriers=_names(carriers),
            harmless=_names([probe for probe, taint in taints.items() if taint.harmless]),
        )

    def _agrees(self) -> bool:
        """Whether what was finite up to the failure has the size that it had in training."""
        layout = self._report.layout
        recorded = layout.expand(self._report.measured[None])[..., 0]
        replayed = dict(
            zip((t.key for t in self._layout.tensors), self._values[..., 0].T, strict=True)
        )
        bad = [
            t.rank[:2]
            for t, row in zip(layout.tensors, recorded.T, strict=True)
            if stats.non_finite(row)
        ]
        for tensor, then in zip(layout.tensors, recorded.T, strict=True):
            now = replayed.get(tensor.key)
            if now is None or tensor.phase not in ("input", "activation", "loss"):
                continue
            if stats.non_finite(then) and not stats.non_finite(now) and tensor.phase == "loss":
                return False
            comparable = not stats.non_finite(then) and not stats.non_finite(now)
            if (
                comparable
                and bad
                and tensor.rank[:2] <= max(bad)
                and not np.isclose(
                    then[stats.NORM], now[stats.NORM], _TOLERANCE, 1e-4, equal_nan=True
                )
            ):
                return False
        return True


def _names(probes: list[Probe]) -> tuple[RowName, ...]:
    return tuple(
        dict.fromkeys(RowName(p.tensor.name, p.tensor.phase, p.tensor.replica) for p in probes)
    )


def _shadows(program: Program, before: Before) -> dict[int, tf.Variable]:
    """A copy on the host of each variable that the step writes, as it was before the step."""
    shadows = {}
    for key, cell in program.written.items():
        content = before.content(cell)
        with tf.device("CPU:0"):
            shadows[key] = scratch_variable(cell.read() if content is None else as_tensor(content))
    return shadows


def _given(program: Program, actual: Mapping[str, object], report: Report) -> Values:
    """The values of the step's arguments and of its ops that reach outside."""
    given: Values = {}
    replicas: list[list[Value]] = [[]]
    for name, symbolic in program.arguments.items():
        for placeholder, value in _leaves(symbolic, actual[name]):
            spread = isinstance(placeholder, tf.distribute.DistributedValues)
            pairs = (
                zip(placeholder.values, value.values, strict=True)
                if spread
                else [(placeholder, value)]
            )
            for replica, (inner, outer) in enumerate(pairs):
                if replica == len(replicas):
                    replicas.append([])
                if isinstance(inner, tf.Tensor):
                    given[inner.ref()] = Value(tf.convert_to_tensor(outer, inner.dtype))
                    replicas[replica].append(given[inner.ref()])
                elif any(map(is_symbolic, components(inner))) and not isinstance(
                    outer, tf.data.Iterator
                ):
                    parts = zip(components(inner), components(outer), strict=False)
                    given.update({a.ref(): Value(b) for a, b in parts if is_symbolic(a)})
    if report.plan.program is program:
        for tensor, value in zip(program.outside, report.outside, strict=True):
            given[tensor.ref()] = Value(value)
            if tensor.op.type.startswith("IteratorGetNext"):
                replicas[0].append(given[tensor.ref()])
    offset = 0
    for values in replicas:
        batched = [v for v in values if isinstance(v.tensor, EagerTensor) and v.tensor.shape.rank]
        for size, _ in Counter(len(value.tensor) for value in batched).most_common(1):
            for value in batched:
                value.batch = BatchAxis(0, size, offset) if len(value.tensor) == size > 0 else None
            offset += size
    return given


def _leaves(symbolic: object, actual: object) -> list[tuple[Any, Any]]:
    """An input signature may have made one tensor of a whole list."""
    flat = flatten_up_to(symbolic, actual)
    return list(zip(tf.nest.flatten(symbolic), flat, strict=True))
