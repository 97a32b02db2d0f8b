"""Ties the functions of one Monitor, or of one `fit`, to a recorder."""

import atexit
import dataclasses
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.format.notes import During, Start
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.adapter import Ballot
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.jax import initial_state, summaries
from tb_nan_plugin.recording.jax.measure.rewriter import Depth
from tb_nan_plugin.recording.jax.measure.step import Limits
from tb_nan_plugin.recording.jax.ran import Dispatched, Ran
from tb_nan_plugin.recording.jax.tracing import private
from tb_nan_plugin.recording.jax.tracing.plan import Plan
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.names import unused
from tb_nan_plugin.recording.options import Options
from tb_nan_plugin.recording.recorder import Recorder
from tb_nan_plugin.recording.spikes import NO_LIMITS


class _Processes:
    """Implements `adapter.Workers`. Each has the statistics of the whole step, so all agree."""

    def __init__(self) -> None:
        self.worker, self.workers = jax.process_index(), jax.process_count()

    def agree(self, ballot: Ballot) -> Ballot:
        return ballot


@dataclasses.dataclass
class _Function:
    """What is known of one, over all its traces."""

    plan: Plan | None = None  # the latest
    earlier: int = 0  # functions that trained before it did
    counted: frozenset[tuple[str, str | None]] = frozenset()  # see `Depth`
    last_step: int | None = None


class Session:
    """A step is put off when it has been dispatched, and recorded by the next `settle`.

    A trainer keeps `recorder.position` and `evaluation_position` current. `start` has the fields of
    the `Start` note that it knows better, such as `step` and `continues`.
    """

    def __init__(self, options: Options, **start: Any) -> None:
        self.options = options.settled(accelerator=jax.default_backend() != "cpu")
        self.recorder = Recorder(self.options, _Processes())
        self.evaluation_position = Position()
        self.is_open, self.has_run = True, False
        self.raises = "raise" in (options.on_failure, options.on_spike)
        self.skipped = False  # whether the latest step that was recorded has been undone
        self._start = start
        self._poisoned: bool | None = None
        self._functions: dict[str, _Function] = defaultdict(_Function)
        self._pending: tuple[Dispatched, Position, int | None, int | None] | None = None
        self._first_evaluation: tuple[Start, During] | None = None  # one that came before any step
        self._rejected = (
            False  # The gradients that a function has just returned must not be applied.
        )
        summaries.sessions.append(self)
        atexit.register(self._close_at_exit)
        if missing := private.missing_names():
            self.recorder.problem(
                f"No loss or gradient is recorded, as this JAX has no {', '.join(missing)}."
            )

    def name_for(self, wanted: str) -> str:
        """A new function's name."""
        name = unused(wanted, self._functions.__contains__)
        self._functions[name] = _Function()
        return name

    def prepare(self, name: str, plan: Plan, arrays: Sequence[Any]) -> None:
        """Takes note of a new trace, before it is compiled."""
        function, recorder = self._functions[name], self.recorder
        if function.plan is None or not function.plan.trains:
            others = (one.plan for one in self._functions.values() if one.plan)
            function.earlier = sum(other.trains for other in others) if plan.trains else 0
        plan.follow(name, function.earlier)
        found = initial_state.look(plan, arrays)
        plan.masks = function.plan.masks if function.plan else found.masks
        function.plan, function.counted = plan, function.counted | found.huge
        start = dataclasses.replace(found.start, **self._start)
        if not plan.trains:
            self._first_evaluation = self._first_evaluation or (start, plan.during)
            return
        self._begin(start)
        for lint in plan.probes.lints:
            recorder.hazard(lint.kind, lint.tensor and plan.prefix + lint.tensor, lint.message)
        for sentence in plan.blind_spots():
            recorder.remark(sentence)
        if self.options.guards and not plan.holds and not plan.returns_gradients:
            recorder.problem(
                f"No step of {name} can be held back, as its state cannot be told from its data. "
                "Return the new state in the structure that it came in, and name those arguments "
                "with monitor.jit(..., state_argnums=...)."
            )

    def depth(self, name: str) -> Depth:
        """Of the call that is about to run."""
        function, recorder = self._functions[name], self.recorder
        plan, step = function.plan, recorder.next_step
        if plan and not plan.trains:
            return Depth(self.options.detail != "light")  # as when it was first traced
        # Several functions share a step until one of them runs again.
        step -= function.last_step != step - 1 and any(
            f.last_step is not None for f in self._functions.values()
        )
        steps = range(step, step + (plan.steps if plan else 1))
        layers = any(map(recorder.wants_layers, steps)) if plan else self.options.detail != "light"
        return Depth(layers, function.counted)

    def limits(self, name: str, *, failures: bool) -> np.ndarray:
        gate, plan = self.recorder.gate, self._functions[name].plan
        sizes = gate.limits(name) if gate.may_skip(name) else NO_LIMITS
        always = self._rejected and plan is not None and plan.only_updates
        with np.errstate(over="ignore"):
            return np.array(Limits(failures or self.options.rescue, *sizes, always), np.float32)

    def put_off(self, call: Dispatched) -> None:
        position = self.recorder.position if call.reruns.plan.trains else self.evaluation_position
        self._pending = (call, position, position.epoch, position.batch)

    def add_rows(self, layout: Layout, measured: Floats) -> bool:
        """Of a summary call between steps. They join the latest step, if there is one."""
        self.settle()
        has_stepped = any(one.last_step is not None for one in self._functions.values())
        if has_stepped:
            self.recorder.add_rows(layout, measured)
        return has_stepped

    def settle(self) -> bool:
        """Waits for the call that was put off, and records it. It may raise `NumericsError`.

        Returns whether the guard held a step whose update is to stand.
        """
        if self._pending is None:
            return False
        (call, position, epoch, batch), self._pending = self._pending, None
        now, position.epoch, position.batch = (position.epoch, position.batch), epoch, batch
        vectors = np.atleast_2d(np.asarray(call.vector))  # An error on the device is the user's.
        try:
            if not call.reruns.plan.trains:
                self._evaluated(Ran(call, vectors, 0), position)
                return False
            was_stopped, stands = self.recorder.should_stop, False
            for turn in range(len(vectors)):
                stands |= self._record(Ran(call, vectors, turn))
                if self.recorder.should_stop and not was_stopped and vectors[turn + 1 :, -1].all():
                    break  # The loop has held back all of its later steps.
            return stands
        except NumericsError:
            raise
        except Exception as error:
            self.recorder.problem(f"A step was not recorded ({error!r:.300}).")
            return False
        finally:
            position.epoch, position.batch = now

    def close(self, error: BaseException | None = None) -> None:
        """`error` is the exception that ended training. Without one, it may raise as `settle`."""
        if not self.is_open:
            return
        self.is_open = False
        summaries.sessions.remove(self)
        atexit.unregister(self._close_at_exit)
        try:
            self.settle()
        except Exception as late:
            if error is None:
                error = late
                raise
        finally:
            if self._first_evaluation and not self.recorder.begun:
                self._begin_evaluating()
            self.recorder.close(error, poisoned=self._poisoned)
            self.recorder.position = self.evaluation_position = Position()

    def _close_at_exit(self) -> None:
        """Python keeps an exception that nothing caught."""
        self.close(getattr(sys, "last_value", None))

    def _begin(self, start: Start) -> None:
        if not self.recorder.begun:
            self.recorder.begin(start)

    def _begin_evaluating(self) -> None:
        assert self._first_evaluation
        start, during = self._first_evaluation
        self._begin(dataclasses.replace(start, during=self._start.get("during", during)))

    def _evaluated(self, ran: Ran, position: Position) -> None:
        ran.count()
        fails = ran.layout.fails(ran.measured)
        if fails:
            self._begin_evaluating()
        self.recorder.evaluated(ran.plan.during, ran if fails else None, position)

    def _record(self, ran: Ran) -> bool:
        recorder, plan, name = self.recorder, ran.plan, ran.name
        function, rejected, self._rejected = self._functions[name], self._rejected, False
        if rejected and plan.only_updates:
            function.last_step = recorder.next_step - 1
            return False
        ran.usual = function.counted
        ran.count()
        fails = ran.layout.fails(ran.measured)
        if ran.rough and not fails and not ran.layout.skips(ran.measured):
            function.counted |= {(row.name, row.phase) for row in ran.rough}
        others = (one.plan for one in self._functions.values() if one.plan)
        ran.is_applied_later = plan.returns_gradients and any(p.only_updates for p in others)
        # The guard also holds a finite gradient whose square overflows, which is a spike if any is.
        skips_spike = ran.held and not fails and self.options.guards
        judgement = recorder.judge(ran.layout, ran.measured, name, Ballot(spikes=skips_spike))
        if judgement.spike:
            skipped = skips_spike or (judgement.spike.skipped and ran.is_applied_later)
            judgement = judgement._replace(
                spike=dataclasses.replace(judgement.spike, skipped=skipped)
            )
        try:
            recorder.record(ran, name, name, judgement)
        finally:
            function.last_step, self.skipped = recorder.next_step - 1, ran.undone
            self._rejected = ran.undone and ran.is_applied_later
            if plan.holds:
                self._poisoned = fails and ran.leaves_bad_weights()
        return ran.held and not ran.undone
