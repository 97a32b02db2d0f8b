"""Which non-finite values are expected: those that steps which did not fail had too."""

from collections.abc import Sequence

import numpy as np

from tb_nan_plugin.diagnosis.evidence.failing import Judge, first_failure, judge_of, skipped_spikes
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Bools, Ints
from tb_nan_plugin.format.timeline import FOREVER, Timeline

LOOK_BACK = 200  # steps; the training process keeps at least as many in memory


def expected_kinds(
    timeline: Timeline,
    judge: Judge,
    columns: Sequence[int],
    step: int = FOREVER,
    earlier: Sequence[Timeline] = (),
) -> Bools:
    """`[kind, column]`: whether NaN, +Inf and -Inf were harmless there before `step`.

    Every step before the first failure shows that, and so do the recent ones that did not fail.
    `earlier` are the timelines that this one carries on from.
    """
    if not len(columns):
        return np.zeros((3, 0), bool)
    found = first_failure(timeline, judge, finished=False)
    first = min(found.step, step) if found else step
    seen: Bools = timeline.outline(columns, first - 1)[stats.NON_FINITE] > 0
    if first < step:
        recent = timeline.tail(columns, LOOK_BACK, step - 1)
        recent = recent.take(~np.isin(recent.steps, recent_failures(timeline, judge, step)))
        seen |= (recent.values[stats.NON_FINITE] > 0).any(axis=-1)
    for other in earlier:
        twins = [other.column(timeline.tensors[column].key) for column in columns]
        places = [place for place, twin in enumerate(twins) if twin is not None]
        known = [twin for twin in twins if twin is not None]
        seen[:, places] |= expected_kinds(other, judge_of(other), known)
    return seen


def recent_failures(timeline: Timeline, judge: Judge, step: int) -> Ints:
    """Of the last `LOOK_BACK` steps before `step`, those that failed or were skipped as spikes."""
    recent = timeline.tail(judge.columns, LOOK_BACK, step - 1)
    skipped = np.isin(recent.steps, list(skipped_spikes(timeline)))
    return recent.steps[judge.fails(recent.values, recent.steps) | skipped]
