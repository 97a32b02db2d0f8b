"""One call of a step, run again under the interpreter."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import RowName
from tb_nan_plugin.format.schema import Key, Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.adapter import NotReplayable, Replayed, Rows
from tb_nan_plugin.recording.replay import agreement, batch_rows
from tb_nan_plugin.recording.replay.changes import Outcome
from tb_nan_plugin.recording.replay.observer import to_blame
from tb_nan_plugin.recording.replay.taints import Taint
from tb_nan_plugin.recording.tensorflow.base.cells import as_tensor
from tb_nan_plugin.recording.tensorflow.base.graph_walk import components, is_symbolic
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import (
    EagerTensor,
    flatten_up_to,
    scratch_variable,
    tf,
)
from tb_nan_plugin.recording.tensorflow.guard.before import Before
from tb_nan_plugin.recording.tensorflow.interpreter.blame import Blame, measure
from tb_nan_plugin.recording.tensorflow.interpreter.interpreter import Interpreter
from tb_nan_plugin.recording.tensorflow.interpreter.values import Value, Values
from tb_nan_plugin.recording.tensorflow.step.program import Program
from tb_nan_plugin.recording.tensorflow.step.tracer import Report
from tb_nan_plugin.recording.tensorflow.tracing.probe import ProbeLayout

_WHY_DIFFERENT = (
    "The step may draw random numbers inside a loop, a branch or a nested tf.function, or depend "
    "on the last bits of its arithmetic"
)


class Inspection:
    """It changes copies of the variables, so that an interrupt or a fault can harm nothing."""

    def __init__(
        self,
        interpreter: Interpreter,
        arguments: Mapping[str, object],
        report: Report,
        before: Before,
        blame: Blame,
    ) -> None:
        program = interpreter.program
        if program.takes_variables:
            raise NotReplayable("the step is handed a variable as an argument")
        self._program, self._report, self.blame = program, report, blame
        given = _given(program, arguments, report)
        interpreter.change.given(given)
        given |= _shadows(program, before)
        with np.errstate(all="ignore"):
            interpreter.run(given)
        self.measured = {
            p: stats.merge(np.array(rows).T)[:, 0] for p, rows in blame.measured.items()
        }
        slots = {probe: slot for slot, probe in enumerate(self.measured)}
        measured = np.array(list(self.measured.values()))
        self._layout = ProbeLayout([probe for probe in program.trace.probes if probe.shown], slots)
        self._sizes, self._values = self._layout.sizes(measured), self._layout.rows(measured)
        judge = self._layout.judge
        judged = self._values[:, judge.columns, None]
        bad = judge.failing(judged)[:, 0]
        self.failed = bool(bad.any())
        if not self.failed and self._layout.skips(measured):  # as a collapsing loss scale does
            bad = stats.non_finite(judged)[:, 0]
        self._failing = [judge.columns[place] for place in np.flatnonzero(bad)]

    def outcome(self) -> Outcome:
        return self.blame.observer.outcome(self._failing_taints(), not self._failing, *self._sizes)

    def further_rows(self) -> Rows | None:
        """The rows that the step itself did not record. For an evaluation, all of them."""
        plan, tensors = self._report.plan, self._layout.tensors
        if not plan.trains:
            return Rows(tensors, self._values)
        written = {tensor.key for tensor in self._report.layout.tensors}
        # The update has been made here, but not where the step was undone.
        after_update = ("clip", "weight") if self._report.held else ()
        rows = [
            r for r, t in enumerate(tensors) if t.key not in written and t.phase not in after_update
        ]
        if not rows or plan.scope.options.detail == "full":
            return None
        return Rows(tuple(tensors[row] for row in rows), self._values[:, rows])

    def require_same_loss(self) -> None:
        if not self._agrees(("loss",)):
            raise agreement.differs(_WHY_DIFFERENT)

    def blamed(self) -> Taint:
        """The taint of what makes the step fail."""
        blamed = to_blame(self._failing_taints())
        if blamed is None or not self._agrees(("input", "activation", "loss")):
            raise agreement.differs(_WHY_DIFFERENT)
        return blamed if self.failed else replace(blamed, rows=None)

    def result(self, step: int, blamed: Taint) -> Replayed:
        rows, blame = self.further_rows(), self.blame
        if blamed.event in blame.arrivals and all(c.phase != "input" for c in blamed.carriers):
            tensor, values = self._unnamed_target(*blame.arrivals[blamed.event])
            blamed = blamed.through(RowName(tensor.name, tensor.phase, tensor.replica))
            rows = rows or Rows((), stats.blank(0))
            rows = Rows((tensor, *rows.tensors), np.column_stack([values, rows.values]))
        return Replayed(blame.observer.replay(step, blamed, blame.origin_op(blamed.event)), rows)

    def _unnamed_target(self, op: tf.Operation, value: tf.Tensor) -> tuple[Tensor, Floats]:
        """Data that the step fetched by itself, and gave to no layer, is called by its line."""
        line, scope = self._program.trace.origins.line(op), self._program.trace.scope
        where = f" at {os.path.basename(line.file)}:{line.number}" if line.file else ""
        tensor = Tensor(f"{scope.prefix}target{where}", "input", "target", value.dtype.name)
        tensor = replace(
            tensor, replica=scope.first_replica, worker=scope.worker, stage=scope.first_stage
        )
        return tensor, measure(value)

    def _failing_taints(self) -> list[Taint]:
        """Of the failing rows in the earliest phase."""
        tensors, taints = self._layout.tensors, self.blame.taints
        earliest = min((tensors[row].rank[:2] for row in self._failing), default=None)
        rows = (row for row in self._failing if tensors[row].rank[:2] == earliest)
        return [taints[p] for row in rows for p in self._layout.sources[row] if p in taints]

    def _agrees(self, phases: tuple[str, ...]) -> bool:
        """What follows an update that was held back has met other weights, and does not count."""
        layout = self._report.layout
        rows = list(zip(layout.tensors, layout.rows(self._report.measured).T, strict=True))
        last = max((t.rank[:2] for t, row in rows if stats.non_finite(row)), default=None)
        last = last or min((t.rank[:2] for t, _ in rows if t.phase == "loss"), default=(0, 0))
        then = {t.key: row for t, row in rows if t.phase in phases and t.rank[:2] <= last}
        keys = (tensor.key for tensor in self._layout.tensors)
        now: dict[Key, Floats] = dict(zip(keys, self._values.T, strict=True))
        losses = (t.key for t, row in rows if t.phase == "loss" and stats.non_finite(row))
        mended = any(key in now and not stats.non_finite(now[key]) for key in losses)
        return not mended and agreement.agrees(then, now)


def _shadows(program: Program, before: Before) -> Values:
    """A copy on the host of each variable that the step writes, as it was before the step.

    One that is on the host already takes no memory until it is written.
    """
    shadows: Values = {}
    for outer, inner in program.captures:
        if cell := program.written.get(id(outer)):
            content = before.content(cell)
            with tf.device("CPU:0"):
                copy = scratch_variable(cell.read() if content is None else as_tensor(content))
            shadows[inner.ref()] = Value(copy.handle, is_copy=True)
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
    if report.plan.program is program and report.outside:
        for tensor, value in zip(program.outside, report.outside, strict=True):
            given[tensor.ref()] = Value(value)
            if tensor.op.type.startswith("IteratorGetNext"):
                replicas[0].append(given[tensor.ref()])
    offset = 0
    for values in replicas:
        shapes = {v: list(v.tensor.shape) for v in values if isinstance(v.tensor, EagerTensor)}
        size = batch_rows.batch_size(shapes.values()) or 0
        for value, shape in shapes.items():
            if size and shape[:1] == [size]:
                value.labels = batch_rows.first_axis(shape, offset)
        offset += size
    return given


def _leaves(symbolic: object, actual: object) -> list[tuple[Any, Any]]:
    """An input signature may have made one tensor of a whole list."""
    flat = flatten_up_to(symbolic, actual)
    return list(zip(tf.nest.flatten(symbolic), flat, strict=True))
