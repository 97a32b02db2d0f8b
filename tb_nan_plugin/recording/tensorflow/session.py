"""One stretch of recorded training: counts its steps, and acts when one fails."""

import dataclasses
import functools
import os
import threading
from collections.abc import Sequence
from typing import Any

from tb_nan_plugin.diagnosis.diagnose import diagnose
from tb_nan_plugin.diagnosis.failing import first_failure, judge_of
from tb_nan_plugin.diagnosis.report import printable, report
from tb_nan_plugin.diagnosis.verdict import NumericsError, Verdict
from tb_nan_plugin.diagnosis.warnings import find_warnings
from tb_nan_plugin.format.notes import Hazard, Remark, Replay
from tb_nan_plugin.format.timeline import FOREVER
from tb_nan_plugin.recording.journal import Journal
from tb_nan_plugin.recording.messages import complain, say
from tb_nan_plugin.recording.options import Options
from tb_nan_plugin.recording.tensorflow import calls, keras_private
from tb_nan_plugin.recording.tensorflow.cluster import Cluster
from tb_nan_plugin.recording.tensorflow.initial_state import InitialState
from tb_nan_plugin.recording.tensorflow.replay.capture import capture
from tb_nan_plugin.recording.tensorflow.replay.history import Call, History, TooLarge
from tb_nan_plugin.recording.tensorflow.replay.rewind import Rewind
from tb_nan_plugin.recording.tensorflow.replay.variables import cells_of
from tb_nan_plugin.recording.tensorflow.tracing.plan import Plan
from tb_nan_plugin.recording.tensorflow.tracing.trace import Scope
from tb_nan_plugin.recording.tensorflow.tracing.weights import Weights, variables_of

_STAGES_PER_FUNCTION = 1000


class Session:
    def __init__(self, options: Options, models: Sequence[Any], optimizers: Sequence[Any]) -> None:
        self.should_stop = False
        self._options, self._models, self._optimizers = options, models, list(optimizers)
        self._cluster = Cluster([*models, *optimizers])
        self._journal = Journal(options.folder, self._cluster.worker, self._say_warnings)
        self._history = History() if options.needs_state else None
        self._no_history = "replay=False"
        self._initial: InitialState | None = None
        self._step: int | None = None
        self._called: set[object] = set()  # the functions that have run in this step
        self._functions = 0
        self._plans: set[Plan] = set()
        self._said: set[str] = set()
        self._saying = threading.Lock()
        self._failed = False  # and the failing step still stands
        self._undone = False  # the last step failed and was undone

    @property
    def keeps_history(self) -> bool:
        return self._history is not None

    def scope_for(self, function_name: str) -> Scope:
        options, earlier = self._options, self._functions
        self._functions += 1
        return Scope(
            self._models,
            has_optimizer=bool(self._optimizers),
            light=options.detail == "light",
            replayable=options.needs_state,
            include=options.include,
            exclude=options.exclude,
            worker=self._cluster.worker,
            first_replica=self._cluster.first_replica,
            prefix=f"{function_name}/" * bool(earlier),
            first_stage=earlier * _STAGES_PER_FUNCTION,
        )

    def prepare(self, plan: Plan) -> None:
        """Takes note of a trace: before it first runs, or just after, if it is a retrace."""
        trace = plan.trace
        if trace.graph is not None:
            self._plans.add(plan)
            self._open(trace.hooks.weights, trace.hooks.optimizers.seen)
            if plan.program:
                self._track(plan.program.written)
            else:
                self.drop_history("the step could not be analysed")
        for message in trace.problems:
            self.problem(message)
        for kind, (tensor, message) in trace.hazards.items():
            self._hazard(Hazard(self._next_step(), kind, tensor, message))

    def prepare_eager(self, weights: Weights) -> None:
        """An eager step cannot be run again unseen, so each one starts from a snapshot."""
        self._open(weights, {})
        if self._history:
            slots = (v for o in self._optimizers for v in keras_private.optimizer_variables(o))
            metrics = (v for model in self._models for v in getattr(model, "metrics_variables", ()))
            self._track(cells_of([*variables_of(self._models), *slots, *metrics]))
        self.expire_snapshot()

    def before_step(self) -> None:
        if self._history:
            try:
                self._history.before_step()
            except Exception as error:
                self.drop_history(f"the variables cannot be copied ({error!r:.200})")

    def step_for(self, function: object, plan: Plan) -> int:
        """A step ends when one of its functions is called again."""
        if plan not in self._plans:
            self.prepare(plan)
        if self._step is None or function in self._called:
            self._step, self._called = self._next_step(), set()
        self._called.add(function)
        return self._step

    def after_step(self, call: Call, size: int) -> None:
        self._journal.add(call.step, call.plan.layout, call.measured)
        self._undone = False
        if self._failed:
            return
        if self._history:
            try:
                self._history.add(call, size)
            except TooLarge as error:
                self.drop_history(str(error))
        fails = call.plan.layout.fails(call.measured)
        if not (self._cluster.any(fails) if self._options.rescue else fails):
            return
        self.should_stop = self._options.rescue
        try:
            verdict = self._on_failure(call, own=fails)
        except Exception as error:
            self._failed, self._history = True, None
            self.problem(f"Step {call.step} failed, and could not be examined ({error!r:.300}).")
            verdict = Verdict(self._options.folder, "failed", None, call.step)
        if self._options.on_failure == "raise":
            raise NumericsError(verdict)

    def expire_snapshot(self) -> None:
        if self._history:
            self._history.expire()

    def drop_history(self, reason: str) -> None:
        if self._history:
            self._history, self._no_history = None, reason
            self.problem(f"Replay, rescue and capture are off: {reason}.")

    def problem(self, message: str) -> None:
        if self._is_new(message):
            self._journal.note(Remark(self._next_step(), message))
            complain(f"{message} Training goes on.")

    def close(self) -> None:
        self._history = None
        try:
            self._journal.close()
            if self._initial and self._step is not None:
                self._initial.close(self._step + (not self._undone))
                self._say_warnings()
                if not self._failed and (verdict := self._verdict(True)).failure:
                    self._say_verdict(verdict)  # It ended while the loss scale was still falling.
        except Exception as error:
            complain(f"The last steps may not be recorded ({error!r:.300}).")

    def _next_step(self) -> int:
        if self._step is not None:
            return self._step + 1
        return self._initial.start.step if self._initial else 0

    def _open(self, weights: Weights, seen: dict[str, Any]) -> None:
        if self._initial:
            return
        # A GAN is compiled with a default optimizer that it never uses.
        used = [o for o in self._optimizers if keras_private.batches_seen(o)] or self._optimizers
        optimizers = seen or dict(zip(calls.distinct("gradients" for _ in used), used, strict=True))
        self._optimizers += [o for o in seen.values() if o not in self._optimizers]
        try:
            self._initial = InitialState(
                weights.by_name(), optimizers, self._options.detail, self._cluster.workers
            )
        except Exception as error:
            self.problem(f"Not recorded: the state before the first step ({error!r:.200}).")
            self._initial = InitialState({}, {}, self._options.detail, self._cluster.workers)
        self._journal.note(self._initial.start)
        for hazard in self._initial.hazards:
            self._hazard(hazard)

    def _track(self, cells: dict[int, Any]) -> None:
        try:
            if self._history:
                self._history.track(cells)
        except TooLarge as error:
            self.drop_history(str(error))

    def _hazard(self, hazard: Hazard) -> None:
        if self._is_new(hazard.kind):
            self._journal.note(hazard)
            say(printable(f"Warning: {hazard.message} [{hazard.kind}]"))

    def _on_failure(self, call: Call, *, own: bool) -> Verdict:
        options, journal = self._options, self._journal
        journal.flush(sync=True)  # before the replay, which takes time
        timeline = journal.timeline()
        found = first_failure(timeline, judge_of(timeline), finished=False)
        step = found.step if found else call.step
        if self._history:
            save = options.capture_dir and functools.partial(
                capture,
                folder=options.capture_dir,
                models=self._models,
                optimizers=self._optimizers,
            )
            findings = Rewind(self._history, step).run(
                replay=options.replay and own, rescue=options.rescue, capture=save or None
            )
            for detail in findings.details:
                journal.add_detail(detail.step, detail.tensors, detail.values)
            for note in findings.notes:
                journal.note(note)
            self._undone = findings.rescued
        else:
            journal.note(Replay(step, f"replay is off ({self._no_history})"))
        journal.flush(sync=True)
        verdict = self._verdict(False)
        self._say_warnings(step - 1)
        self._say_verdict(verdict)
        if self._undone and self._history:  # The caller may go on, and may fail again.
            self._history.expire()
            journal.forget()
        else:
            self._failed, self._history = True, None
        return verdict

    def _verdict(self, finished: bool) -> Verdict:
        verdict = diagnose([self._journal.timeline()], finished=finished)
        folder = self._options.folder
        inside = folder.startswith(os.getcwd() + os.sep)
        return dataclasses.replace(verdict, run=os.path.relpath(folder) if inside else folder)

    def _say_verdict(self, verdict: Verdict) -> None:
        if self._is_new("verdict"):
            other = "A step failed on another worker. Run tb-numerics check for the verdict."
            say(report(dataclasses.replace(verdict, warnings=[])) if verdict.failure else other)

    def _say_warnings(self, last: int = FOREVER) -> None:
        if self._failed:
            return
        timeline = self._journal.timeline()
        found = first_failure(timeline, judge_of(timeline), finished=False)
        for warning in find_warnings(timeline, found.step - 1 if found else last):
            if self._is_new(warning.kind):
                say(
                    printable(f"Warning at step {warning.step}: {warning.message} [{warning.kind}]")
                )

    def _is_new(self, key: str) -> bool:
        with self._saying:
            new = key not in self._said
            self._said.add(key)
        return new
