"""Ties the functions of one Monitor, or of one `fit`, to a recorder."""

import atexit
import dataclasses
import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.format.notes import During, Start
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.adapter import Flags, RanBatch, RanStep, Rows
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.jax import initial_state, summaries
from tb_nan_plugin.recording.jax.guard.handoff import Handed, Handoffs
from tb_nan_plugin.recording.jax.guard.snapshots import Returned
from tb_nan_plugin.recording.jax.measure.rewriter import Depth
from tb_nan_plugin.recording.jax.measure.step import Limits
from tb_nan_plugin.recording.jax.ran import Dispatched, Ran
from tb_nan_plugin.recording.jax.step.plan import Plan
from tb_nan_plugin.recording.jax.tracing import private
from tb_nan_plugin.recording.jax.unread import Unread
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.names import unused
from tb_nan_plugin.recording.policy.decision import Step
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.policy.spikes import NO_LIMITS
from tb_nan_plugin.recording.recorder import Recorder


class _Processes:
    """Implements `adapter.Workers`. Each has the statistics of the whole step, so all agree."""

    def __init__(self, options: Options) -> None:
        self.worker, self.workers = jax.process_index(), jax.process_count()
        self._has_own_clocks = options.rollback and self.workers > 1  # for their snapshots

    def agree(self, flags: Flags) -> Flags:
        if not self._has_own_clocks:
            return flags
        *raised, step = multihost_utils.process_allgather(np.array(flags, np.int32)).max(0).tolist()
        return Flags(*map(bool, raised), step)  # type: ignore[call-arg]


@dataclasses.dataclass
class _Function:
    """What is known of one, over all its traces."""

    plan: Plan | None = None  # the latest
    earlier: int = 0  # functions that trained before it did
    counted: frozenset[tuple[str, str | None]] = frozenset()  # see `Depth`
    last_step: int | None = None
    updates: int = -1  # see `Measured`


class Session:
    """A step is put off when it has been dispatched, and recorded by the next `settle`.

    A trainer settles, and then sets `position` or `evaluation_position`. `start` has the
    fields of the `Start` note that it knows better, such as `step` and `continues`.
    """

    def __init__(self, options: Options, **start: Any) -> None:
        self.options = options.settled(accelerator=jax.default_backend() != "cpu")
        self.recorder = Recorder(self.options, _Processes(options))
        self.recorder.catch_up, self.returned = self.settle, Returned()
        self.postponed: NumericsError | None = None  # until the caller holds its state again
        self.faults, self.handoffs = self.recorder.faults, Handoffs()
        self.position = self.evaluation_position = Position()  # of the next batch
        self.has_run = False
        self.raises = "raise" in (options.on_failure, options.on_spike)
        self.skipped = False  # whether the latest step that was recorded has been undone
        self._start, self._process, self._is_closed = start, os.getpid(), False
        self._poisoned: bool | None = None
        self._functions: dict[str, _Function] = defaultdict(_Function)
        self._unread = Unread(self._look, self.faults)
        self._summaries: list[tuple[Layout, Floats]] = []  # that wait for the unread step
        self._first_evaluation: tuple[Start, During] | None = None  # one that came before any step
        summaries.sessions.append(self)
        atexit.register(self._close_at_exit)
        with self.faults.contained("Losses and gradients may not be recorded"):
            if missing := private.missing_names():
                self.recorder.problem(
                    f"No loss or gradient is recorded, as this JAX has no {', '.join(missing)}."
                )

    @property
    def is_open(self) -> bool:
        """It never is in a forked child."""
        return not self._is_closed and os.getpid() == self._process

    def name_for(self, wanted: str) -> str:
        """A new function's name."""
        name = unused(wanted, self._functions.__contains__)
        self._functions[name] = _Function()
        return name

    def prepare(self, name: str, plan: Plan, arrays: Sequence[Any]) -> None:
        """Takes note of a new trace, before it is compiled."""
        found = initial_state.look(plan.arguments, arrays)
        with self._unread.lock:
            self._prepare(name, plan, found)

    def _prepare(self, name: str, plan: Plan, found: initial_state.Found) -> None:
        function, recorder = self._functions[name], self.recorder
        if function.plan is None or not function.plan.trains:
            others = (one.plan for one in self._functions.values() if one.plan)
            function.earlier = sum(other.trains for other in others) if plan.trains else 0
        plan.follow(name, function.earlier)
        plan.masks = function.plan.masks if function.plan else found.masks
        function.plan, function.counted = plan, function.counted | found.huge
        known: dict[str, Any] = {"optimizers": tuple(plan.probes.optimizers.values())} | self._start
        start = dataclasses.replace(found.start, **known)
        if not plan.trains:
            self._first_evaluation = self._first_evaluation or (start, plan.during)
            return
        self._begin(start)
        for lint in plan.probes.lints:
            recorder.hazard(lint.kind, lint.tensor and plan.prefix + lint.tensor, lint.message)
        for sentence in plan.blind_spots():
            recorder.remark(sentence)
        holders = [
            one
            for one in self._functions.values()
            if one.plan and one.plan.trains and one.plan.undoes
        ]
        if self.options.rollback and len(holders) > 1:
            recorder.cannot_roll_back("several functions each return a part of the state")
        if self.options.guards and not plan.undoes and not plan.outlet.results:
            recorder.problem(
                f"No step of {name} can be held back, as its state cannot be told from its data. "
                "Return the new state in the structure that it came in, and name those arguments "
                "with monitor.jit(..., state_argnums=...)."
            )

    def depth(self, name: str) -> Depth:
        """Of the call that is about to run."""
        function, recorder = self._functions[name], self.recorder
        plan = function.plan
        if plan and not plan.trains:
            return Depth(self.options.detail != "light")  # as when it was first traced
        step = self._next_step_of(name) + len(self._unread)
        steps = range(step, step + (plan.steps if plan else 1))
        layers = any(map(recorder.wants_layers, steps)) if plan else self.options.detail != "light"
        return Depth(layers, function.counted)

    def limits(self, name: str, *, failures: bool, always: bool) -> np.ndarray:
        gate = self.recorder.gate
        sizes = gate.limits(name) if gate.may_skip(name) else NO_LIMITS
        with np.errstate(over="ignore"):
            return np.array(Limits(failures or self.options.rescue, *sizes, always), np.float32)

    def put_off(self, call: Dispatched) -> None:
        trains = call.reruns.plan.trains
        call.position = self.position if trains else self.evaluation_position
        if call.handed:
            self._hand_on(call.handed)
        self._unread.add(call)

    def add_rows(self, layout: Layout, measured: Floats) -> bool:
        """Of a summary call between steps. They join the latest step, if there is one."""
        # To settle may run a step again, which all processes must begin at the same call.
        if self._unread and jax.process_count() > 1:
            self._summaries.append((layout, measured))
            return True
        self.settle()
        return self._join_latest_step(layout, measured)

    def _join_latest_step(self, layout: Layout, measured: Floats) -> bool:
        has_stepped = any(one.last_step is not None for one in self._functions.values())
        if has_stepped:
            self.recorder.add_rows(layout, measured)
        return has_stepped

    def is_only_unread(self, call: object) -> bool:
        return self._unread.is_only(call)

    def settle(self, *, but_last: bool = False) -> bool:
        """Waits for the calls that were put off, and records them. It may raise `NumericsError`.

        Returns whether the guard held a step whose update is to stand.
        """
        stands, unread = False, self._unread
        if error := self.postponed:
            self.postponed = None
            raise error
        while len(unread) > but_last and os.getpid() == self._process and (call := unread.take()):
            try:
                vectors = call.vectors()  # No lock is held, as the step's callbacks may come to us.
                with self._unread.lock:
                    stands = self._read(call, vectors)
            except NumericsError:
                self.handoffs.forget_rejected()
                raise
            except Exception as error:
                self.faults.report(error, "A step was not recorded")
        while self._summaries:
            self._join_latest_step(*self._summaries.pop(0))
        return stands

    def pass_over(self, why: str) -> None:
        """A call is about to run without us. `why` begins a sentence."""
        self.has_run = True
        if self.is_open:
            self.settle()
            self.recorder.problem(f"{why}: it is not recorded, and no update is held back.")

    def record_uncompiled(self, name: str, ran: RanStep, start: Start, remark: str) -> None:
        """Takes a training step that its caller has measured, and can undo."""
        with self._unread.lock:
            self._begin(dataclasses.replace(start, **self._start))
            self.recorder.remark(remark)
            step = Step(ran, lambda: self.position, name, name, keep=self.returned.keep)
            try:
                self.recorder.after_update(step, self.recorder.before_update(step))
            finally:
                self._functions[name].last_step = self.recorder.next_step - 1

    def evaluated_uncompiled(self, during: During, ran: RanBatch, start: Start) -> None:
        with self._unread.lock:
            if not self._first_evaluation:
                self._first_evaluation = dataclasses.replace(start, **self._start), during
            self._evaluated(during, ran, self.evaluation_position)

    def close(self, error: BaseException | None = None) -> None:
        """`error` is the exception that ended training. Without one, it may raise as `settle`."""
        if not self.is_open:
            return
        self._is_closed = True
        summaries.sessions.remove(self)
        atexit.unregister(self._close_at_exit)
        try:
            self.settle()
        except Exception as late:
            if error is None:
                error = late
                raise
        finally:
            with self.faults.contained("The last steps may not be recorded"):
                self._unread.close()
                for name in self.handoffs.unapplied() if error is None else ():
                    self._say_unapplied(name)
                if self._first_evaluation and not self.recorder.begun:
                    self._begin_evaluating()
            self.recorder.close(error, poisoned=self._poisoned)
            self.position = self.evaluation_position = Position()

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

    def _next_step_of(self, name: str) -> int:
        """Several functions share a step until one of them runs again."""
        step = self.recorder.next_step
        has_begun = any(one.last_step is not None for one in self._functions.values())
        return step - (has_begun and self._functions[name].last_step != step - 1)

    # Gradients that a function returns

    def _hand_on(self, handed: Handed) -> None:
        """Says that no update can be held as soon as that is clear: at the second step at most."""
        if not self.handoffs.is_applied(handed.name):
            others = (one.plan for one in self._functions.values())
            may_follow = any(plan is None or plan.only_updates for plan in others)
            if not may_follow or self.handoffs.has_new_weights(handed):
                self._say_unapplied(handed.name)
        self.handoffs.add(handed)

    def _say_unapplied(self, name: str) -> None:
        options, plan = self.options, self._functions[name].plan
        if plan and (options.on_failure in ("skip", "stop") or options.on_spike == "skip"):
            zeros = (
                " In a step that would be skipped it returns zeros for them, with which momentum "
                "and weight decay still move the weights."
            )
            self.recorder.problem(
                f"No update can be held back for {name}: it returns gradients or updates, and no "
                f"monitored function was seen to apply them.{zeros * plan.outlet.takes_zeros} "
                "Compile the whole update with monitor.jit too, and name its state with "
                "state_argnums."
            )

    # Reading a call

    def _look(self, call: Dispatched) -> None:
        """On the watching thread: logs a failure, or lets go of a healthy step's arrays."""
        if (vectors := call.vectors()) is None or self._log_provisionally(call, vectors):
            return
        layout, values, held, rough, _ = call.table.read(vectors[0])
        # The limits of a spike move with each step, so those of a loop are not known yet.
        if call.reruns.plan.trains and (held or rough or len(vectors) > 1):
            return
        if not call.reruns.plan.trains or not self.recorder.gate.spikes(
            call.name, layout.sizes(values)
        ):
            call.before = None

    def _log_provisionally(self, call: Dispatched, vectors: np.ndarray) -> bool:
        """Writes the first failing step as far as it is known. Returns whether there is one."""
        plan = call.reruns.plan
        for turn, vector in enumerate(() if call.is_rejected or call.is_logged else vectors):
            layout, values, *_ = call.table.read(vector)
            if layout.fails(values):
                call.is_logged, step = True, self._next_step_of(call.name) + turn
                if not plan.trains:
                    self._begin_evaluating()
                    step = max(self.recorder.next_step - 1, 0)
                rows = Rows(layout.tensors, layout.rows(values))
                self.recorder.provisional_failure(step, plan.during, rows, call.position)
                break
        return call.is_logged

    def _read(self, call: Dispatched, vectors: np.ndarray | None) -> bool:
        recorder, plan = self.recorder, call.reruns.plan
        if vectors is None:
            recorder.remark(f"A call of {call.name} raised an error, and is not recorded.")
            return False
        if not call.reruns.has_counted and not np.isfinite(vectors).all():
            # To count may take as long as to compile the step.
            self._log_provisionally(call, vectors)
        if not plan.trains:
            ran = Ran(call, vectors, 0)
            ran.count()
            self._evaluated(plan.during, ran, call.position)
            return False
        was_stopped, stands = recorder.should_stop, False
        for turn in range(len(vectors)):
            stands |= self._record(call, Ran(call, vectors, turn))
            if recorder.should_stop and not was_stopped and vectors[turn + 1 :, -1].all():
                break  # The loop has held back all of its later steps.
        return stands

    def _evaluated(self, during: During, ran: RanBatch, position: Position) -> None:
        fails = ran.layout.fails(ran.measured)
        if fails:
            self._begin_evaluating()
        self.recorder.evaluated(during, ran if fails else None, position)

    def _record(self, call: Dispatched, ran: Ran) -> bool:
        recorder, plan, name, options = self.recorder, ran.plan, ran.name, self.options
        function = self._functions[name]
        if call.is_rejected and ran.held:
            function.last_step = recorder.next_step - 1
            return False
        if ran.updates == 0 < function.updates:
            recorder.optimizer_was_reset()
        ran.usual, function.updates = function.counted, ran.updates
        ran.count()
        fails = ran.layout.fails(ran.measured)
        if ran.rough and not fails and not ran.layout.skips(ran.measured):
            function.counted |= {(row.name, row.phase) for row in ran.rough}
        # The guard also holds a finite gradient whose square overflows, which is a spike if any is.
        skips_spike = ran.held and not fails and options.guards
        is_meant = skips_spike or (ran.held and options.rescue)
        if call.handed and is_meant:
            is_raised = fails and call.is_awaited and options.on_failure == "raise"
            ran.is_kept_from_update = is_raised or self.handoffs.is_applied(name)
            self.handoffs.reject(call.handed)
            if not ran.is_kept_from_update and plan.outlet.takes_zeros:
                recorder.remark(f"Where it failed or spiked, {name} returned zeros as gradients.")
        keep = self.returned.keep if call.returns_state and ran.is_last else None
        taken = Step(ran, lambda: call.position, name, name, held_spike=skips_spike, keep=keep)
        try:
            recorder.after_update(taken, recorder.before_update(taken))
        finally:
            function.last_step, self.skipped = recorder.next_step - 1, ran.undone
            if plan.undoes:
                self._poisoned = fails and not self.returned.restored and ran.leaves_bad_weights()
        return ran.held and not is_meant
