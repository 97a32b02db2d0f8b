"""Each attempt's judge and first failure, worked out once for each revision of a run."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from tb_nan_plugin.diagnosis.failing import Found, Judge, first_failure, judge_of
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Key
from tb_nan_plugin.format.timeline import FOREVER, Timeline
from tb_nan_plugin.reading.run_log import RunLog


@dataclass
class Judged:
    timeline: Timeline
    run_failed: bool

    @cached_property
    def judge(self) -> Judge:
        return judge_of(self.timeline)

    @cached_property
    def found(self) -> Found | None:
        return first_failure(self.timeline, self.judge) if self.run_failed else None

    @cached_property
    def expected(self) -> dict[Key, int]:
        """The bits NaN, +Inf and -Inf that forward tensors had before any failure."""
        timeline = self.timeline
        columns = timeline.select(lambda tensor: tensor.phase in ("input", "activation"))
        outline = timeline.outline(columns, self.found.step - 1 if self.found else FOREVER)
        bits = np.array([1, 2, 4]) @ (outline[stats.NON_FINITE] > 0)
        return {timeline.tensors[c].key: int(b) for c, b in zip(columns, bits, strict=True) if b}

    @cached_property
    def may_skip(self) -> bool:
        return any(tensor.role in ("update", "loss_scale") for tensor in self.timeline.tensors)


_known: WeakKeyDictionary[RunLog, tuple[object, list[Judged]]] = WeakKeyDictionary()


def judged(log: RunLog) -> list[Judged]:
    """Hold the run's lock for as long as the result is in use."""
    # Tensors appear while a file is being read, ahead of the next revision.
    state = (log.revision, [len(timeline.tensors) for timeline in log.timelines])
    if log not in _known or _known[log][0] != state:
        failed = log.verdict.failure is not None
        _known[log] = (state, [Judged(timeline, failed) for timeline in log.timelines])
    return _known[log][1]
