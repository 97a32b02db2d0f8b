"""Says which step a summary call belongs to."""

import sys
from collections import deque

import torch

from tb_nan_plugin.recording.summaries.calls import SummaryCall
from tb_nan_plugin.recording.torch.detect.calls import Calls
from tb_nan_plugin.recording.torch.hooks import private, summaries
from tb_nan_plugin.recording.torch.hooks.lines import nearest_line
from tb_nan_plugin.recording.torch.interpreter.tape import Tape
from tb_nan_plugin.recording.torch.measure.summaries import add_rows
from tb_nan_plugin.recording.torch.step.passes import Passes, State
from tb_nan_plugin.recording.torch.step.steps import Steps

_MOST_WAITING = 64  # calls between two steps


class Summaries:
    """Implements `SummaryEvents`.

    Between two steps a call belongs to the one before, unless its name came before the first.
    """

    def __init__(self, steps: Steps, calls: Calls) -> None:
        self._steps, self._calls = steps, calls
        self._early: set[str] = set()  # the labels of the calls that come before their step
        self._waiting: deque[SummaryCall] = deque(maxlen=_MOST_WAITING)

    def hears_summaries(self) -> bool:
        steps = self._steps
        is_backward = steps.state is State.BACKWARD
        return bool(
            steps.safely(lambda: (is_backward and private.in_backward()) or steps.is_following)
        )

    def summary(self, call: SummaryCall) -> None:
        if not private.is_transformed():
            self._steps.quietly(self._summary, call)

    def _summary(self, call: SummaryCall) -> None:
        steps, values = self._steps, _values(call)
        passes, evaluation, applied = steps.passes, steps.side_calls.latest, steps.applied
        if private.in_backward():
            if passes and not private.is_recomputing(sys._getframe()):
                add_rows(passes.rows.table, call)
        elif inside := self._calls.inside:
            if inside.rows:  # An evaluation gets its rows from a replay.
                add_rows(inside.rows.table, call, inside.rows.layers)
        elif evaluation and not passes and evaluation.tape.calls_behind(values) & evaluation.bit:
            _put_on(evaluation.tape, call)
        elif passes:
            self._join(passes, call)
        elif not steps.handover.has_stepped:
            self._early.add(call.label)
            self._waiting.append(call)
        elif call.label in self._early and not (applied and any(map(applied.tape.origin, values))):
            self._waiting.append(call)
        else:
            steps.handover.add_afterwards(lambda table: add_rows(table, call))

    def begin_step(self, passes: Passes) -> None:
        while self._waiting:
            self._join(passes, self._waiting.popleft())

    def _join(self, passes: Passes, call: SummaryCall) -> None:
        add_rows(passes.rows.table, call, passes.rows.layers)
        if self._steps.state is not State.GRADIENTS:
            _put_on(passes.tape, call)


def _values(call: SummaryCall) -> list[torch.Tensor]:
    return [value for value, *_ in call.values()]


def _put_on(tape: Tape, call: SummaryCall) -> None:
    """So that a replay knows whether a NaN went through its tensors."""
    arguments = (summaries.without_values(call), *_values(call))
    tape.end(tape.begin(summaries.summarise, arguments, {}, nearest_line()), [], keep=True)
