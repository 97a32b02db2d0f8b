"""The part of a timeline that the warnings may go by."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from tb_nan_plugin.diagnosis.evidence.failing import undone_failures
from tb_nan_plugin.diagnosis.evidence.growth import sample_of
from tb_nan_plugin.diagnosis.evidence.noise import HISTORY, OPENING_VALUES
from tb_nan_plugin.diagnosis.evidence.ordinary import Curve, curves_of, is_reward
from tb_nan_plugin.diagnosis.frameworks import framework_of
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Rescue, Rollback, Start
from tb_nan_plugin.format.stats import Floats, Ints
from tb_nan_plugin.format.timeline import FOREVER, Columns, Test, Timeline
from tb_nan_plugin.format.track import Frame


class History:
    """A timeline's steps up to `last`, less those that were undone, skipped or rolled back.

    Its look-ups are those of a `Timeline`. `siblings` are the curves of the same training's other
    folders. `with_skipped` keeps the spikes that were skipped, and the steps rolled back.
    """

    def __init__(
        self,
        timeline: Timeline,
        last: int,
        siblings: Sequence[Curve] = (),
        *,
        with_skipped: bool = False,
    ) -> None:
        self.timeline, self.last, self.siblings = timeline, last, siblings
        self.tensors, self.select = timeline.tensors, timeline.select
        self.advice = framework_of(timeline).advice
        undone = [note.step for note in timeline.notes_of(Rescue)]
        undone += [s for n in rollbacks_in(timeline) for s in range(n.to_step, n.step + 1)]
        self.undone = np.array(
            list(undone_failures(timeline)) if with_skipped else undone, np.int64
        )
        # The training process has noted every spike, and keeps only some of its older steps.
        self.live = not timeline.files and bool(timeline.notes_of(Start))
        self._openings: dict[int, float] = {}

    @cached_property
    def curves(self) -> list[Curve]:
        return [curve.up_to(self.last) for curve in curves_of(self.timeline)]

    def recorded_curves(self, *, whole: bool) -> list[Curve]:
        """The recorded losses and rewards, or a sample of them that is quick to read."""
        curves = []
        for column in self.select(lambda t: not t.plain and (t.phase == "loss" or is_reward(t))):
            frames = (
                self.frames([column]) if whole else sample_of(self.timeline, [column], self.last)
            )
            frame = joined(list(frames), 1)
            curves.append(
                Curve.of(self.tensors[column], frame.take(~np.isin(frame.steps, self.undone)))
            )
        return curves

    def frames(
        self,
        columns: Columns,
        first: int = -FOREVER,
        last: int = FOREVER,
        *,
        where: Test | None = None,
        backwards: bool = False,
    ) -> Iterator[Frame]:
        last = min(last, self.last)
        for frame in self.timeline.frames(columns, first, last, where=where, backwards=backwards):
            kept = frame.take(~np.isin(frame.steps, self.undone)) if len(self.undone) else frame
            if len(kept.steps):
                yield kept

    def window(self, columns: Columns, first: int, last: int) -> Frame:
        return joined(list(self.frames(columns, first, last)), len(columns))

    def has_holes(self, steps: Ints) -> bool:
        """Whether any step between the first and the last of these is missing, and not undone."""
        between = np.unique(self.undone[(self.undone > steps[0]) & (self.undone < steps[-1])])
        return bool(steps[-1] - steps[0] >= len(steps) + len(between))

    def opening(self, column: int) -> float:
        """The largest size among the first values of a loss or a norm."""
        if column not in self._openings:
            field = stats.MAX if self.tensors[column].phase == "loss" else stats.NORM
            values = finite_values(self.head([column], HISTORY), field)[:OPENING_VALUES]
            self._openings[column] = float(np.abs(values).max(initial=0))
        return self._openings[column]

    def first_where(
        self, columns: Columns, test: Test, first: int = -FOREVER
    ) -> tuple[int, int, Floats] | None:
        """The first step at which `test` holds, with the column and its statistics."""
        for frame in self.frames(columns, first, where=test):
            for position, place in np.argwhere(test(frame.values, np.arange(len(columns))).T)[:1]:
                return int(frame.steps[position]), columns[place], frame.values[:, place, position]
        return None

    def after_the_last(self, column: int, test: Test) -> int:
        """The step after the last at which `test` holds. There must be a step at which it fails."""
        first = -FOREVER
        for frame in self.frames([column], backwards=True):
            if len(hits := frame.steps[test(frame.values, np.arange(1))[0]]):
                first = int(hits[-1]) + 1
                break
        return int(self.head([column], 1, first).steps[0])

    def outline(self, columns: Columns) -> Floats:
        """It covers undone steps too, so it serves only to rule columns out."""
        return self.timeline.outline(columns, self.last)

    def head(self, columns: Columns, count: int, first: int = -FOREVER) -> Frame:
        frames = _enough(self.frames(columns, first), count)
        return joined(frames, len(columns)).take(slice(count))

    def tail(self, columns: Columns, count: int, last: int = FOREVER) -> Frame:
        frames = _enough(self.frames(columns, last=last, backwards=True), count)
        return joined(frames[::-1], len(columns)).take(slice(-count, None))


def rollbacks_in(timeline: Timeline) -> list[Rollback]:
    """In order. Each rank notes the same ones, and only some know the reason."""
    notes = sorted(timeline.notes_of(Rollback), key=lambda note: (note.step, -note.onset))
    return list({note.step: note for note in notes}.values())


def finite_values(frame: Frame, field: int) -> Floats:
    """One statistic of a frame's only column, in the steps where that holds nothing non-finite."""
    usable = stats.recorded(frame.values)[0] & ~stats.non_finite(frame.values)[0]
    values: Floats = frame.values[field, 0, usable]
    return values


def typical_size(values: Floats) -> float:
    """The root mean square of a tensor in a usual step, or 0. `values` is `[field, step]`."""
    known = values[:, stats.recorded(values) & (values[stats.SIZE] > 0)]
    return float(np.median(known[stats.NORM] / np.sqrt(known[stats.SIZE]))) if known.size else 0.0


def norm_above(limit: float) -> Test:
    return lambda values, _: values[stats.NORM] > limit


def _enough(frames: Iterator[Frame], count: int) -> list[Frame]:
    taken = []
    for frame in frames:
        taken.append(frame)
        count -= len(frame.steps)
        if count <= 0:
            break
    return taken


def joined(frames: list[Frame], width: int) -> Frame:
    steps = [np.empty(0, np.int64), *(frame.steps for frame in frames)]
    values = [stats.blank(width, 0), *(frame.values for frame in frames)]
    return Frame(np.concatenate(steps), np.concatenate(values, axis=-1))
