"""Takes the variables back to just before the failing step, and does there what was asked."""

import contextlib
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Note, Remark, Replay, Rescue
from tb_nan_plugin.recording.tensorflow.replay import variables
from tb_nan_plugin.recording.tensorflow.replay.blame import Seen
from tb_nan_plugin.recording.tensorflow.replay.history import Call, History
from tb_nan_plugin.recording.tensorflow.replay.inspection import Detail, Inspection, interpret
from tb_nan_plugin.recording.tensorflow.replay.interpreter import Observer
from tb_nan_plugin.recording.tensorflow.replay.program import NotReplayable, Program

_CHANGED = (
    "the steps before it did not repeat as recorded. Something outside the step changes the model, "
    "or the step draws random numbers inside a loop, a branch or a nested tf.function"
)


@dataclass
class Findings:
    notes: list[Note] = field(default_factory=list)
    details: list[Detail] = field(default_factory=list)
    rescued: bool = False


class Rewind:
    """`step` is the one that the verdict names. It is the last call's, unless a scale collapsed."""

    def __init__(self, history: History, step: int) -> None:
        self._history, self._step = history, step
        self._cells = dict(history.cells)
        self._findings = Findings()
        self._healthy: Seen = {}

    def run(self, *, replay: bool, rescue: bool, capture: Callable[[Call], str] | None) -> Findings:
        history, findings = self._history, self._findings
        failing = history.calls[-1]
        for program in filter(None, {call.plan.program for call in history.calls}):
            self._cells.update((id(cell.handle), cell) for cell in program.settings)
        final = variables.read(self._cells)
        try:
            if not history.complete:
                raise NotReplayable("the step changed variables that no earlier step had")
            if rescue:  # The best that is known so far.
                final.update(history.snapshot)
            self._repeat_earlier_calls(replay)
            if rescue:
                final.update(variables.read(history.cells))
                findings.rescued = True
                findings.notes.append(Rescue(failing.step))
            self._apply_settings(failing)
            if capture:
                findings.notes.append(Remark(failing.step, capture(failing)))
            if replay:
                self._explain(failing)
        except Exception as error:
            known = isinstance(error, NotReplayable)
            problem = (
                str(error)
                if known
                else f"the replay broke down ({type(error).__name__}: {error!s:.300})"
            )
            findings.notes += [Replay(self._step, problem)] * replay
            if rescue and not findings.rescued:
                kept = (
                    f"were put back to before step {history.calls[0].step}"
                    if history.complete
                    else "could not be put back"
                )
                findings.notes.append(
                    Remark(failing.step, f"Model and optimizer {kept}: {problem}.")
                )
            elif capture and not replay:
                findings.notes.append(Remark(failing.step, f"Nothing was captured: {problem}."))
        finally:
            variables.write(self._cells, final)
        return findings

    def _repeat_earlier_calls(self, replay: bool) -> None:
        history = self._history
        *calls, failing = history.calls
        variables.write(self._cells, history.snapshot)
        same = [call for call in history.earlier + calls if call.function is failing.function]
        reference = same[-1] if same and replay else None
        for call in calls:
            self._apply_settings(call)
            if call is reference:
                self._learn_from(call, true_state=True)
            self._repeat(call)
        if reference and reference not in calls:
            self._learn_from(reference, true_state=False)

    def _repeat(self, call: Call) -> None:
        program, layout = call.plan.program, call.plan.layout
        if program.pure:
            measured = call.function.repeat(call)
            again, then = (
                layout.expand(m[None])[stats.NORM, :, 0] for m in (measured, call.measured)
            )
            telling = [tensor.phase in ("loss", "weight") for tensor in layout.tensors]
            if not np.allclose(again[telling], then[telling], 1e-3, 1e-6, equal_nan=True):
                raise NotReplayable(_CHANGED)
        else:
            interpret(call, program, Observer())

    def _learn_from(self, call: Call, *, true_state: bool) -> None:
        """Finds the masks and missing values of a healthy batch, so that they are not blamed."""
        with contextlib.suppress(Exception), self._trying(call) as program:
            inspection = Inspection(call, program, {})
            if not inspection.failed and not call.plan.layout.skips(call.measured):
                self._healthy = inspection.blame.seen
            if true_state and (detail := inspection.extra_detail()):
                self._findings.details.append(detail)

    def _explain(self, call: Call) -> None:
        with self._trying(call) as program:
            inspection = Inspection(call, program, self._healthy)
        self._findings.notes.append(inspection.result(self._step))
        if detail := inspection.extra_detail():
            self._findings.details.append(detail)

    @contextlib.contextmanager
    def _trying(self, call: Call) -> Iterator[Program]:
        """Leaves every variable as it was."""
        program = call.plan.program or _trace_now(call)
        cells = program.written
        state = variables.read(cells)
        try:
            yield program
        finally:
            variables.write(cells, state)

    def _apply_settings(self, call: Call) -> None:
        if call.plan.program:
            for cell, value in zip(call.plan.program.settings, call.settings, strict=True):
                cell.write(value)


def _trace_now(call: Call) -> Program:
    """A step that ran eagerly has no graph yet. Tracing it runs its Python once more."""
    states = random.getstate(), np.random.get_state()
    try:
        program: Program = call.function.trace_for_replay(call)
    except Exception as error:
        raise NotReplayable(
            f"the step runs only eagerly ({type(error).__name__} when traced)"
        ) from error
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
    return program
