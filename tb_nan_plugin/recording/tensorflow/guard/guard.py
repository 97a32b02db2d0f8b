"""Sees to it that the state before a traced step is still there when the step has failed."""

import contextlib

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.adapter import Ballot
from tb_nan_plugin.recording.recorder import Recorder, State
from tb_nan_plugin.recording.tensorflow.base.cells import Cells, cells_of
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.guard.before import Before, Snapshot
from tb_nan_plugin.recording.tensorflow.guard.choice import Writes, choose
from tb_nan_plugin.recording.tensorflow.guard.cluster import Cluster
from tb_nan_plugin.recording.tensorflow.step.tracer import Arguments, Report, Tracer

# After a false alarm, or a sign that the next update may overflow, so many steps copy everything.
_WARY_STEPS = 256
_HUGE_WEIGHT = 1e18


class Guard:
    """Serves one traced function in one session."""

    def __init__(
        self, tracer: Tracer, recorder: Recorder, cluster: Cluster, snapshot: Snapshot
    ) -> None:
        self._tracer, self._recorder = tracer, recorder
        self._cluster, self._snapshot = cluster, snapshot
        self._wary_until = -1
        self._learn()

    def before_step(self, arguments: Arguments, *, wary: bool) -> Before | None:
        """None if the state is not needed."""
        recorder, gate = self._recorder, self._tracer.gate
        if not recorder.needs_state:
            gate.set(closed=False)
            return None
        if self._known < len(self._tracer.plans):
            self._learn()
        wary = wary or recorder.next_step <= self._wary_until
        choice = choose(self._writes, recorder.options, wary=wary, workers=self._cluster.workers)
        gate.set(closed=choice.holds)
        if choice.snapshots and recorder.state is not State.FAILING:
            self._snapshot.renew_if_due(self._written, recorder)
        copied = self._written if choice.copies else self._unheld if choice.holds else Cells()
        before = Before(copied.read())
        if self._takes_variables:
            leaves = tf.nest.flatten([arguments.args, arguments.kwargs])
            before.keep(cells_of(v for v in leaves if isinstance(v, tf.Variable)))
        return before

    def before_nested_step(self) -> Before | None:
        """Inside another tf.function, no update is held, and that function's graph has the copy."""
        self._tracer.gate.set(closed=False)
        options, size = self._recorder.options, self._written.size
        if options.guards and choose(Writes(size, size), options).copies:
            return Before((cell, cell.read()) for cell in self._written.values())
        return None

    def after_step(self, arguments: Arguments, report: Report, before: Before) -> Report:
        """Makes an update that was held back, unless the step is to be undone."""
        if report.held:
            fails = self._cluster.agree(Ballot(report.plan.layout.fails(report.measured))).fails
            if not fails:
                self._be_wary()
            if not (fails and self._recorder.options.rescue):
                report = self._let_through(arguments, report, before)
        plan = report.plan
        made = plan.updated[: len(plan.updated) - report.held]
        before.changed = [plan.loose, *made] if plan.program else None
        if np.fmax.reduce(report.measured[plan.weight_slots, stats.NORM], initial=0) > _HUGE_WEIGHT:
            self._be_wary()
        return report

    def _let_through(self, arguments: Arguments, report: Report, before: Before) -> Report:
        """Takes the step again from its start, with the gate open."""
        before.put_back()
        with contextlib.suppress(MemoryError):  # The update matters more than the replay.
            before.keep(Cells.union(report.plan.updated), on_host=True)
        self._tracer.gate.set(closed=False)
        try:
            return self._tracer.repeat(arguments, report)
        except Exception as error:
            fault = f"{type(error).__name__}: {error!s:.300}"
            self._recorder.problem(f"A step draws or fetches its values twice ({fault}).")
        before.put_back()
        return self._tracer.read(self._tracer.call(arguments))

    def _be_wary(self) -> None:
        self._wary_until = self._recorder.next_step + _WARY_STEPS

    def _learn(self) -> None:
        """Which trace a call will take is not known beforehand, so all of them count."""
        plans = self._tracer.plans
        programs = [plan.program for plan in plans if plan.program]
        self._known = len(plans)
        self._written = Cells.union(program.written for program in programs)
        self._unheld = Cells.union(c for plan in plans for c in (plan.loose, *plan.updated[:-1]))
        self._takes_variables = any(program.takes_variables for program in programs)
        self._writes = Writes(
            self._written.size,
            self._unheld.size,
            foreseeable=all(plan.foreseeable or not plan.trains for plan in plans),
            repeatable=all(program.repeatable for program in programs),
        )
