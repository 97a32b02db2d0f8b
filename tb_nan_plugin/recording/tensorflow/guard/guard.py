"""Sees to it that the state before a step is still there when the step has failed.

An update that is bound to do harm is held back inside the step (tracing/hold.py). So only what
else the step writes has to be kept: moving statistics, seeds and metrics. Where harm cannot be
foreseen, everything is kept, and where that is too much, a snapshot is taken now and then.
"""

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.recorder import State
from tb_nan_plugin.recording.tensorflow.base.cells import Cells, cells_of
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.guard import before as kept
from tb_nan_plugin.recording.tensorflow.guard.before import Before
from tb_nan_plugin.recording.tensorflow.session import Session
from tb_nan_plugin.recording.tensorflow.step.tracer import Arguments, Report, Tracer

# After a false alarm, or a sign that the next update may overflow, so many steps keep everything.
_WARY_STEPS = 256
_HUGE_WEIGHT = 1e18
_LITTLE_BYTES = 1 << 20


class Guard:
    """Serves one traced function."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._known = 0  # plans
        self._everything = Cells()
        self._but_last_update = Cells()
        self._little = Cells()
        self._foreseeable = self._releasable = True
        self._takes_variables = False
        self._wary_until = -1
        self._gate_closed = False

    def before_step(self, session: Session, arguments: Arguments) -> Before | None:
        """None if the state is not needed."""
        recorder = session.recorder
        self._learn()
        if not recorder.needs_state:
            self.set_gate(closed=False)
            return None
        wary = session.bad_optimizer_state or recorder.next_step <= self._wary_until
        # Under "warn" every update that is held back has to be made after all.
        may_hold = recorder.options.rescue or self._releasable
        relies_on_hold = may_hold and self._foreseeable and not wary
        if not relies_on_hold and self._everything.size <= kept.MOST_KEPT_BYTES:
            # Workers must all take the same branch, whatever each has reason to be wary of.
            self.set_gate(closed=session.cluster.workers > 1)
            before = Before(self._everything.read())
        else:
            self.set_gate(closed=may_hold)
            # What is so little is kept too, against a NaN that someone has put into the optimizer.
            tiny = recorder.options.rescue and self._everything.size <= _LITTLE_BYTES
            fits = self._but_last_update.size <= kept.MOST_KEPT_BYTES
            before = Before((self._but_last_update if fits and not tiny else self._little).read())
            at_risk = not (relies_on_hold and fits) and recorder.state is not State.FAILING
            if at_risk and recorder.options.rescue:
                session.renew_snapshot(self._everything)
        if self._takes_variables:
            leaves = tf.nest.flatten([arguments.args, arguments.kwargs])
            before.keep(cells_of(v for v in leaves if isinstance(v, tf.Variable)).values())
        return before

    def after_step(self, session: Session, report: Report, before: Before) -> None:
        """Tells `before` what the step has changed."""
        plan = report.plan
        made = plan.updated[: len(plan.updated) - report.held]
        before.changed = [plan.loose, *made] if plan.program else None
        if np.fmax.reduce(report.measured[plan.weight_slots, stats.NORM], initial=0) > _HUGE_WEIGHT:
            self.be_wary(session)

    def to_keep_in_graph(self) -> Cells | None:
        """For a call inside another tf.function, where no update is held. None if too much."""
        self._learn()
        with tf.init_scope():
            self.set_gate(closed=False)
        return self._everything if self._everything.size <= kept.MOST_KEPT_BYTES else None

    def be_wary(self, session: Session) -> None:
        self._wary_until = session.recorder.next_step + _WARY_STEPS

    def set_gate(self, *, closed: bool) -> None:
        if closed != self._gate_closed:
            self._tracer.gate.assign(closed)
            self._gate_closed = closed

    def _learn(self) -> None:
        """Which trace a call will take is not known beforehand, so all of them count."""
        for plan in self._tracer.plans[self._known :]:
            for cells in (plan.loose, *plan.updated[:-1]):
                self._but_last_update |= cells
            for cells in (plan.loose, *plan.updated):
                self._everything |= cells
            self._little = Cells(c for c in self._everything.values() if c.size <= _LITTLE_BYTES)
            self._foreseeable &= plan.foreseeable or not plan.trains
            if program := plan.program:
                self._releasable &= program.pure or program.interpretable
                self._takes_variables |= program.takes_variables
        self._known = len(self._tracer.plans)
