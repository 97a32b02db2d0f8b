"""How long each failure lasts, and what state it leaves behind."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.diagnosis import coverage
from tb_nan_plugin.diagnosis.evidence.failing import (
    Found,
    Judge,
    first_failure,
    suspects,
    undone_failures,
)
from tb_nan_plugin.diagnosis.findings import Outcome
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.block import MAX_STEPS
from tb_nan_plugin.format.notes import Replay, Rescue, Rollback
from tb_nan_plugin.format.stats import Bools, Floats, Ints
from tb_nan_plugin.format.timeline import FOREVER, Timeline

# So many bad batches in a row are no bad luck: the data or the weights are broken.
LONG_FAILURE = 50
# A run that ends on so many skipped steps has not shown that it can train again.
_UNPROVEN = 5


@dataclass(frozen=True)
class Stretch:
    """An unbroken run of failing steps."""

    found: Found
    over_at: int | None  # the first step that passes again, if there is one


def stretches(
    timeline: Timeline, judge: Judge, *, finished: bool = True, since: int = -FOREVER
) -> Iterator[Stretch]:
    """Each separate failure, in order."""
    unit, undone = None, set(undone_failures(timeline))
    while found := first_failure(timeline, judge, finished=finished, since=since):
        # A tag that counts epochs only repeats a failure that those counting steps have shown.
        if found.step < since or unit not in (None, found.by_epoch):
            return
        stretch = Stretch(found, _over_at(timeline, judge, found, undone))
        yield stretch
        if stretch.over_at is None:
            return
        since, unit = stretch.over_at, found.by_epoch


def neighbours(timeline: Timeline, stretch: Stretch) -> Iterator[Stretch]:
    """The later parts of a stretch that may have causes of their own.

    A step inherits no harm from one that was undone, and a replay may know that two fail alike.
    """
    undone = undone_failures(timeline)
    like = {n.step: n.like for n in timeline.notes_of(Replay) if n.like is not None}
    step = stretch.found.step
    while step in undone and step + 1 in undone and not undone[step].poisoned:
        step += 1
        if like.get(step, step) != like.get(step - 1, step - 1):
            yield Stretch(Found(step), stretch.over_at)


def skips(timeline: Timeline, judge: Judge) -> int:
    """How many steps failed, if every one was skipped and left no trace. Otherwise 0."""
    start, undone = coverage.ending(timeline).start, undone_failures(timeline)
    if not start or start.on_failure != "skip":
        return 0
    for steps, _, failing, _ in suspects(timeline, judge):
        if not undone.keys() >= set(steps[failing.any(axis=0)].tolist()):
            return 0
    return len(undone) if all(note == Rescue(step) for step, note in undone.items()) else 0


def _over_at(timeline: Timeline, judge: Judge, found: Found, undone: set[int]) -> int | None:
    """The first step that does not fail, and in which what failed last was recorded again.

    Tensors may be recorded at different intervals: a step that lacks the bad one shows nothing.
    After a step that was undone, though, any step that passes is a fresh start.
    """
    tensors = [timeline.tensors[column] for column in judge.columns]
    counted = np.array([tensor.by_epoch == found.by_epoch for tensor in tensors])
    speaks = counted & _speaks(timeline, judge)
    failed, step = speaks, found.step
    while True:
        frame = timeline.head(judge.columns, MAX_STEPS, step)
        if not len(frame.steps):
            return None
        failing = judge.failing(frame.values, frame.steps) & counted[:, None]
        fails = failing.any(axis=0)
        if found.collapse is not None:
            fails |= judge.skipped(frame.values, frame.steps)
        for position, number in enumerate(frame.steps.tolist()):
            values = frame.values[..., position]
            if fails[position]:
                lasting = number not in undone and (failing[:, position] & speaks).any()
                failed = failing[:, position] if lasting else speaks
            elif stats.recorded(values)[failed].any():
                return int(number)
        # A poisoned run is not read to its end: pages in which a tensor is all NaN fail throughout.
        step = int(frame.steps[-1]) + 1
        lost = np.flatnonzero(failing[:, -1] & speaks & ~_partly_finite(values))
        if len(lost) and step - 1 not in undone:
            hope = timeline.first_where([judge.columns[lost[0]]], _partly_finite, step)
            if hope is None:
                return None
            step = hope[0]


def _partly_finite(values: Floats, _: Ints | None = None) -> Bools:
    return np.asarray(values[stats.NON_FINITE].sum(axis=0) < values[stats.SIZE])


def _speaks(timeline: Timeline, judge: Judge) -> Bools:
    """A total speaks for its variables, which a replay may have filled in for one step only."""
    tensors = [timeline.tensors[column] for column in judge.columns]
    decisive = tensors[: len(judge.decisive)]
    totals = {t.phase for t in decisive if t.role == "total" and not t.plain}
    return np.array([t.role != "variable" or t.phase not in totals for t in tensors], bool)


def outcome(timeline: Timeline, judge: Judge, found: Found) -> Outcome:
    """The state in which the attempt was left."""
    ending = coverage.ending(timeline)
    left = _at_last_step(timeline, judge, found)
    if ending.end and ending.end.poisoned is not None:  # A callback may have put weights back.
        if ending.end.poisoned:
            return "poisoned"
        left = "recovered" if left == "poisoned" else left
    skips = ending.start and ending.start.on_failure == "skip"
    undone, last = set(undone_failures(timeline)), (timeline.span or (0, 0))[1]
    is_stuck = skips and undone.issuperset(range(last - _UNPROVEN + 1, last + 1))
    return "ongoing" if is_stuck and left == "recovered" else left


def _at_last_step(timeline: Timeline, judge: Judge, found: Found) -> Outcome:
    # An undone step's rows show what it wrote, and not what was put back.
    undone = undone_failures(timeline)
    span = timeline.span
    if span and any(note.step == span[1] for note in timeline.notes_of(Rollback)):
        return "recovered"
    if span and span[1] in undone:
        return "poisoned" if undone[span[1]].poisoned else "recovered"
    # Tensors may be recorded at different intervals, so each is judged at its own last step.
    latest = np.full(len(judge.decisive), -FOREVER)
    for track, _, places in timeline.touching(judge.decisive):
        latest[places] = np.maximum(latest[places], max(track.lasts))
    speaks = _speaks(timeline, judge)[: len(latest)]
    still_bad = []
    for step in set(latest[speaks].tolist()) - set(undone):
        values = timeline.window(judge.columns, step, step).values
        if found.collapse is not None and judge.skipped(values, step).any():
            return "ongoing"
        failing = judge.failing(values, step)[: len(latest)].any(axis=1) & (latest == step) & speaks
        still_bad += [timeline.tensors[judge.decisive[p]] for p in np.flatnonzero(failing)]
    if any(t.phase == "weight" and not t.has("optimizer_state") for t in still_bad):
        return "poisoned"
    return "ongoing" if still_bad else "recovered"
