"""Sees to it that the state before a traced step is still there when the step has failed."""

import contextlib
import math
from collections.abc import Callable

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.adapter import Flags
from tb_nan_plugin.recording.examiner import MOST_REPLAYS
from tb_nan_plugin.recording.layout import Sizes
from tb_nan_plugin.recording.policy.spikes import NO_LIMITS
from tb_nan_plugin.recording.recorder import Recorder, State
from tb_nan_plugin.recording.tensorflow.base.cells import Cells, cells_of
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.guard.before import Before
from tb_nan_plugin.recording.tensorflow.guard.choice import Choice, Writes, choose
from tb_nan_plugin.recording.tensorflow.guard.cluster import Cluster
from tb_nan_plugin.recording.tensorflow.step.tracer import Arguments, Outputs, Report, Tracer

# After a false alarm, or a sign that the next update may overflow, so many steps copy everything.
_FORCED_STEPS = 256
_HUGE_WEIGHT = 1e18
_SLACK = 0.05  # Limits that serve only a replay may be off by this, to save setting them each step.
_DRAWS_TWICE = "A step draws or fetches its values twice"
_UNGUARDED = (
    "Undoing a step puts its variables back, and not what {} may change, such as a table, a queue "
    "or a Python object."
)


class Guard:
    """Serves one traced function in one session."""

    def __init__(
        self,
        tracer: Tracer,
        name: str,
        recorder: Recorder,
        cluster: Cluster,
        last_resort: Callable[[Cells], None],
    ) -> None:
        """`last_resort` takes the variables that only a snapshot can put back."""
        self._tracer, self._name, self._recorder = tracer, name, recorder
        self._cluster, self._last_resort = cluster, last_resort
        self._spikes_held = 0
        self._snapshots_until = -1
        self._learn()

    def before_step(self, arguments: Arguments, *, force_snapshot: bool) -> Before | None:
        """None if the state is not needed."""
        recorder, gate = self._recorder, self._tracer.gate
        if not recorder.needs_state:
            gate.set(None)
            return None
        if self._known < len(self._tracer.plans):
            self._learn()
        force_snapshot = force_snapshot or recorder.next_step <= self._snapshots_until
        choice = choose(
            self._writes,
            recorder.options,
            force_snapshot=force_snapshot,
            workers=self._cluster.workers,
        )
        gate.set(self._limits(choice) if choice.holds else None)
        if recorder.options.on_spike == "skip" and not (choice.holds or choice.copies):
            recorder.problem(
                "Spikes are not skipped: this update cannot be held back, and model and optimizer "
                "are too large to copy in each step."
            )
        if recorder.options.guards and self._unguarded:
            recorder.problem(self._unguarded)
        if choice.snapshots and recorder.state is not State.FAILING:
            self._last_resort(self._written)
        copied = self._written if choice.copies else self._unheld if choice.holds else Cells()
        before = Before(copied.read())
        if self._takes_variables:
            leaves = tf.nest.flatten([arguments.args, arguments.kwargs])
            before.keep(cells_of(v for v in leaves if isinstance(v, tf.Variable)))
        return before

    def before_nested_step(self) -> Before | None:
        """Inside another tf.function, no update is held, and that function's graph has the copy."""
        with tf.init_scope():
            self._tracer.gate.set(None)
        options, size = self._recorder.options, self._written.size
        if options.guards and self._unguarded:
            self._recorder.problem(self._unguarded)
        if options.guards and choose(Writes(size, size), options).copies:
            return Before((cell, cell.read()) for cell in self._written.values())
        if options.guards:
            self._recorder.problem(
                "No step is undone: inside another tf.function that takes a copy of model and "
                "optimizer, which are too large. Decorate the outermost function."
            )
        return None

    def after_step(self, arguments: Arguments, report: Report, before: Before) -> Report:
        """Makes an update that was held back, unless the step is to be undone.

        What that update raises is the user's own error. Our faults are contained.
        """
        faults, stays_held = self._recorder.faults, False
        if report.held:
            with faults.contained("A step could not be judged"):
                stays_held = self._stays_held(report)
            if not stays_held:
                report = self._let_through(arguments, report, before)
        plan = report.plan
        made = plan.updated[: len(plan.updated) - report.held]
        before.changed = [plan.loose, *made] if plan.program else None
        if np.fmax.reduce(report.measured[plan.weight_slots, stats.NORM], initial=0) > _HUGE_WEIGHT:
            self._force_snapshots()
        return report

    def _stays_held(self, report: Report) -> bool:
        recorder, layout, name = self._recorder, report.layout, self._name
        fails = layout.fails(report.measured)
        spikes = not fails and recorder.gate.spikes(name, layout.sizes(report.measured))
        agreed = self._cluster.agree(Flags(fails, spikes))
        if agreed.fails:
            return recorder.options.rescue
        if agreed.spikes:
            self._spikes_held += 1
            return recorder.gate.may_skip(name)
        self._force_snapshots()
        return False

    def _limits(self, choice: Choice) -> Sizes:
        """A spike is held to be skipped, or else to be replayed on the weights that it met."""
        recorder, limits = self._recorder, self._recorder.gate.limits(self._name)
        if recorder.gate.may_skip(self._name):
            return limits
        # Of several spikes in a row, only the first is replayed.
        wanted = recorder.options.replay and not recorder.gate.is_unsettled
        if not wanted or self._spikes_held >= MOST_REPLAYS:
            return NO_LIMITS
        if choice.copies or not self._writes.repeatable:
            return NO_LIMITS
        old = self._tracer.gate.limits or NO_LIMITS
        near = all(math.isclose(a, b, rel_tol=_SLACK) for a, b in zip(old, limits, strict=True))
        return old if near else limits

    def _let_through(self, arguments: Arguments, report: Report, before: Before) -> Report:
        """Takes the step again from its start, with the gate open."""
        recorder = self._recorder
        again: Callable[[], Outputs] | None = None
        with recorder.faults.contained(_DRAWS_TWICE):
            again = self._tracer.repetition(arguments, report)
        if not self._writes.repeatable:
            recorder.problem(
                "An update was held back for nothing, and its step is taken again. What that does "
                "outside its variables may happen twice: model and optimizer are too large to copy."
            )
        with recorder.faults.contained("The state before a step was not kept"):
            before.put_back()
            with contextlib.suppress(MemoryError):  # The update matters more than the replay.
                before.keep(Cells.union(report.plan.updated), on_host=True)
        self._tracer.gate.set(None)
        try:
            return self._tracer.read(again() if again else self._tracer.call(arguments))
        except Exception as error:
            if again is None:
                raise
            before.put_back()
            outputs = self._tracer.call(arguments)  # If the error is the step's own, this raises.
            recorder.faults.report(error, _DRAWS_TWICE)
        return self._tracer.read(outputs)

    def _force_snapshots(self) -> None:
        self._snapshots_until = self._recorder.next_step + _FORCED_STEPS

    def _learn(self) -> None:
        """Which trace a call will take is not known beforehand, so all of them count."""
        plans = self._tracer.plans
        programs = [plan.program for plan in plans if plan.program]
        self._known = len(plans)
        self._written = Cells.union(program.written for program in programs)
        self._unheld = Cells.union(c for plan in plans for c in (plan.loose, *plan.updated[:-1]))
        self._takes_variables = any(program.takes_variables for program in programs)
        unguarded = (program.named(op) for program in programs for op in program.unguarded)
        self._unguarded = next(map(_UNGUARDED.format, unguarded), None)
        self._writes = Writes(
            self._written.size,
            self._unheld.size,
            foreseeable=all(plan.foreseeable or not plan.trains for plan in plans),
            repeatable=all(program.repeatable for program in programs),
        )
