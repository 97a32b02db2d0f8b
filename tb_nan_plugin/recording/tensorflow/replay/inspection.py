"""One kept call of a step, run again under the interpreter."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from tb_nan_plugin.diagnosis.failing import Judge
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Replay, RowName
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.tensorflow.graph_walk import components, is_symbolic
from tb_nan_plugin.recording.tensorflow.replay.batch_rows import BatchAxis
from tb_nan_plugin.recording.tensorflow.replay.blame import Blame, Seen
from tb_nan_plugin.recording.tensorflow.replay.history import Call
from tb_nan_plugin.recording.tensorflow.replay.interpreter import (
    Interpreter,
    Observer,
    Value,
    Values,
)
from tb_nan_plugin.recording.tensorflow.replay.program import NotReplayable, Program
from tb_nan_plugin.recording.tensorflow.tensorflow_private import EagerTensor, tf
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe, ProbeLayout

# Fused and compiled ops round differently from single ones, above all in 16 bits.
_TOLERANCE = 0.05
_DIFFERENT = (
    "the replay did not reproduce the failure. Something outside the step may have changed the "
    "model, or the step draws random numbers inside a loop, a branch or a nested tf.function"
)


@dataclass(frozen=True)
class Detail:
    """`values[field, tensor]` of a step's rows."""

    step: int
    tensors: tuple[Tensor, ...]
    values: Floats


def interpret(call: Call, program: Program, observer: Observer) -> None:
    if program.takes_variables:
        raise NotReplayable("the step is handed a variable as an argument")
    Interpreter(program, observer).run(_given(call, program))


class Inspection:
    def __init__(self, call: Call, program: Program, healthy: Seen) -> None:
        self._call = call
        self.blame = Blame(program, healthy)
        with np.errstate(all="ignore"):
            interpret(call, program, self.blame)
        found = self.blame.measured
        slots = {probe: slot for slot, probe in enumerate(found)}
        measured = np.array([stats.merge(np.array(rows).T)[:, 0] for rows in found.values()])
        self._layout = ProbeLayout([probe for probe in program.trace.probes if probe.shown], slots)
        self._values = self._layout.expand(measured[None])
        judge = Judge(list(self._layout.tensors))
        judged = self._values[:, judge.columns]
        bad = judge.failing(judged)[:, 0]
        self.failed = bool(bad.any())
        if not self.failed:  # A collapsing loss scale fails by gradients that it skips.
            bad = stats.non_finite(judged)[:, 0]
        self._failing = [judge.columns[place] for place in np.flatnonzero(bad)]

    def extra_detail(self) -> Detail | None:
        """The rows that the step itself did not record."""
        written = {tensor.key for tensor in self._call.plan.layout.tensors}
        rows = [row for row, t in enumerate(self._layout.tensors) if t.key not in written]
        if not rows or not self._call.plan.trace.scope.light:
            return None
        tensors = tuple(self._layout.tensors[row] for row in rows)
        return Detail(self._call.step, tensors, self._values[:, rows, 0])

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
            rows=tuple(sorted(rows)) if rows and step == self._call.step else None,
            carriers=_names(carriers),
            harmless=_names([probe for probe, taint in taints.items() if taint.harmless]),
        )

    def _agrees(self) -> bool:
        """Whether what was finite up to the failure has the size that it had in training."""
        layout = self._call.plan.layout
        recorded = layout.expand(self._call.measured[None])[..., 0]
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


def _given(call: Call, program: Program) -> Values:
    """The values of the step's arguments and of its ops that reach outside."""
    given: Values = {}
    replicas: list[list[Value]] = [[]]
    actual = call.function.bind(call.args, call.kwargs)
    for name, symbolic in program.arguments.items():
        for placeholder, value in _leaves(symbolic, actual[name]):
            spread = isinstance(placeholder, tf.distribute.DistributedValues)
            pairs = (
                zip(placeholder.values, value.values, strict=True)
                if spread
                else [(placeholder, value)]
            )
            for replica, (inner, outer) in enumerate(pairs):
                replicas += [[]] * (replica == len(replicas))
                if isinstance(inner, tf.Tensor):
                    given[inner.ref()] = Value(tf.convert_to_tensor(outer, inner.dtype))
                    replicas[replica].append(given[inner.ref()])
                elif any(map(is_symbolic, components(inner))) and not isinstance(
                    outer, tf.data.Iterator
                ):
                    parts = zip(components(inner), components(outer), strict=False)
                    given.update({a.ref(): Value(b) for a, b in parts if is_symbolic(a)})
    if call.plan.program is program:
        for tensor, value in zip(program.outside, call.outside, strict=True):
            given[tensor.ref()] = Value(value)
            replicas[0] += [given[tensor.ref()]] * tensor.op.type.startswith("IteratorGetNext")
    offset = 0
    for values in replicas:
        batched = [v for v in values if isinstance(v.tensor, EagerTensor) and v.tensor.shape.rank]
        for size, _ in Counter(len(value.tensor) for value in batched).most_common(1):
            for value in batched:
                value.batch = BatchAxis(0, size, offset) if len(value.tensor) == size > 0 else None
            offset += size
    return given


def _leaves(symbolic: Any, actual: Any) -> list[tuple[Any, Any]]:
    """An input signature may have made one tensor of a whole list."""
    flat = tf.__internal__.nest.flatten_up_to(symbolic, actual, check_types=False)
    return list(zip(tf.nest.flatten(symbolic), flat, strict=True))
