"""What the diagnosis makes of each attempt, worked out once for each revision of a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from tb_nan_plugin.diagnosis.diagnose import resumed_from
from tb_nan_plugin.diagnosis.evaluations import FailingEvaluation, failing_evaluations
from tb_nan_plugin.diagnosis.evidence.expected import expected_kinds
from tb_nan_plugin.diagnosis.evidence.failing import (
    Found,
    Judge,
    first_failure,
    judge_of,
    undone_failures,
)
from tb_nan_plugin.diagnosis.evidence.ordinary import Curve
from tb_nan_plugin.diagnosis.evidence.step import Step
from tb_nan_plugin.diagnosis.findings import Attempt
from tb_nan_plugin.format.notes import During
from tb_nan_plugin.format.schema import Key
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.reading.run_log import RunLog


@dataclass
class Judged:
    timeline: Timeline
    findings: Attempt
    earlier: Sequence[Timeline]  # what it resumed from
    siblings: Sequence[Curve]

    @cached_property
    def judge(self) -> Judge:
        return judge_of(self.timeline, self.siblings)

    @cached_property
    def found(self) -> Found | None:
        """Its first failing step."""
        return first_failure(self.timeline, self.judge) if self.findings.step_failed else None

    @cached_property
    def evaluations(self) -> dict[tuple[int, During], FailingEvaluation]:
        """The failing ones that have a bad batch. An ordinary `val_loss` is part of its step."""
        return {(one.note.step, one.note.during): one for one in failing_evaluations(self.timeline)}

    @cached_property
    def expected(self) -> dict[Key, int]:
        """The bits NaN, +Inf and -Inf that are harmless in a tensor even where a step fails."""
        timeline = self.timeline
        # An overflow that was skipped or clipped away excuses no later one.
        columns = timeline.select(lambda tensor: tensor.phase not in ("gradient", "clip"))
        kinds = expected_kinds(timeline, self.judge, columns, earlier=self.earlier)
        bits = np.array([1, 2, 4]) @ kinds
        return {timeline.tensors[c].key: int(b) for c, b in zip(columns, bits, strict=True) if b}

    @cached_property
    def may_skip(self) -> bool:
        return any(tensor.role in ("update", "loss_scale") for tensor in self.timeline.tensors)

    @cached_property
    def undone(self) -> list[int]:
        """The failing steps that were left out of training."""
        return sorted(undone_failures(self.timeline))

    def step(self, number: int, during: During = "training") -> Step:
        """A training step, or the bad batch of the evaluation that followed it, if it has one."""
        if evaluation := self.evaluations.get((number, during)):
            return evaluation.step()
        found = self.found if self.found and self.found.step == number else Found(number)
        return Step(self.timeline, self.judge, found, self.earlier)


_known: WeakKeyDictionary[RunLog, tuple[object, list[Judged]]] = WeakKeyDictionary()


def judged(log: RunLog) -> list[Judged]:
    """Hold the run's lock for as long as the result is in use."""
    # Tensors appear while a file is being read, ahead of the next revision.
    state = (log.revision, [len(timeline.tensors) for timeline in log.timelines])
    if log not in _known or _known[log][0] != state:
        attempts: list[Judged] = []
        healthy: list[Timeline] = []
        for timeline, attempt in zip(log.timelines, log.verdict.attempts, strict=False):
            earlier = resumed_from(timeline, healthy)
            attempts.append(Judged(timeline, attempt, earlier, log.relatives.curves))
            if timeline.span and not attempt.step_failed:
                healthy.append(timeline)
        _known[log] = (state, attempts)
    return _known[log][1]
