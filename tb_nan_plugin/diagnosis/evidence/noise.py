"""The one rule for a spike. The training process and the verdict both feed it, step by step.

tests/benchmarks/spikes.py shows what a change to its numbers does on real trainings.
"""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tb_nan_plugin.diagnosis.evidence.expected import LOOK_BACK
from tb_nan_plugin.format.stats import Floats

LASTING = 5  # steps in a row: a leap that lasts longer is no bad batch, but the run's new level
LEVEL_STEPS = 2 * LASTING - 1  # their median is a series' level
HISTORY = LOOK_BACK + LEVEL_STEPS + LASTING  # the steps that a judgement rests on
OPENING_VALUES = 3  # the largest of them is a series' opening, and none of them can be a spike
# A series' spread is its highest rise over the level, as a ratio. A spike passes this power of it:
# the heavier the tails of the data, the further a new record passes the old one.
POWER = 3
GRADIENT_MARGIN = 2  # times: a gradient norm has leaps of its own that mean nothing
_SOLVED = 0.1  # of the opening: below it, any hard example is many times the level
_ROUNDING = 1e-4  # a series that opens below this may be 0 by design
_DOUBT = 8  # steps: after so many, the spread is at least 2


class Noise:
    """How a loss or a gradient norm has scattered in the latest steps that were no spikes."""

    def __init__(self, margin: float = 1, opening: float | None = None) -> None:
        self.opening = opening or 0.0
        self._margin = margin
        self._seen = 0 if opening is None else OPENING_VALUES
        self._positive = True
        self.forget()

    def forget(self) -> None:
        self.level = self._size = math.nan
        self.limit = math.inf
        self._count = 0
        self._latest: deque[float] = deque(maxlen=LEVEL_STEPS)
        self._rises: deque[float] = deque()  # not yet in the spread, since a leap may take steps
        self._records: deque[tuple[int, float]] = deque()  # each the highest rise since its count

    def add(self, value: float) -> None:
        if not math.isfinite(value):
            return
        if self._seen < OPENING_VALUES:
            self._seen, self.opening = self._seen + 1, max(self.opening, abs(value))
        unit, latest, records = unit_of(self.opening), self._latest, self._records
        self._positive = self._positive and value > 0
        self._rises.append((value - self.level) / self._size if latest else 0.0)
        self._count += 1
        if len(self._rises) == LASTING:
            rise = self._rises.popleft()
            while records and records[-1][1] <= rise:
                records.pop()
            records.append((self._count, rise))
            if records[0][0] <= self._count - LOOK_BACK:
                records.popleft()
        latest.append(value)
        level = self.level = sorted(latest)[len(latest) // 2]
        # A loss that takes either sign has a level near 0, and is no smaller for that.
        usual = level if self._positive else sorted(map(abs, latest))[len(latest) // 2]
        self._size = usual + unit
        if self._count < OPENING_VALUES:
            return
        highest = max(records[0][1] if records else 0.0, least_rise(self._count))
        if self._positive and level < _SOLVED * self.opening:
            floor = unit
        else:  # A loss that takes either sign, or is 0 up to rounding, has no scale of its own.
            floor = 0.0 if self._positive and self.opening > _ROUNDING else 1.0
        rise = max(self._size * (math.prod((1 + highest,) * POWER) - 1), floor - usual)
        self.limit = self._margin * (level + rise)


class Watch:
    """The series of one optimizer's steps. No spike teaches it anything, skipped or not."""

    def __init__(self, series: Sequence[Noise]) -> None:
        self.series = series
        self.in_a_row = 0  # of spikes, up to the latest step
        self._steps = 0  # that were no spikes
        self._spikes: deque[int] = deque(maxlen=2 * LASTING)  # when the latest ones began

    @property
    def limits(self) -> list[float]:
        """A next step that passes any is a spike."""
        return [noise.limit if self.in_a_row < LASTING else math.inf for noise in self.series]

    def passes(self, values: Sequence[float]) -> bool:
        return any(value > limit for value, limit in zip(values, self.limits, strict=True))

    def add(self, values: Sequence[float], spiked: bool) -> None:
        lasts, self.in_a_row = self.in_a_row >= LASTING, (self.in_a_row + 1) * spiked
        if lasts and any(v > noise.limit for v, noise in zip(values, self.series, strict=True)):
            for noise in self.series:
                noise.forget()
        elif spiked and not lasts and not self._is_routine():
            return
        self._steps += 1
        for noise, value in zip(self.series, values, strict=True):
            noise.add(value)

    def _is_routine(self) -> bool:
        """Whether spikes come so often that they are a part of the data, as a rare class is."""
        spikes = self._spikes
        routine = len(spikes) == spikes.maxlen and self._steps - spikes[0] < LOOK_BACK
        if self.in_a_row == 1:
            spikes.append(self._steps)
        return routine


def least_rise(steps: int) -> float:
    """Few steps say little about the noise, and none is taken to be less than this."""
    return _DOUBT / min(steps, LOOK_BACK)


def unit_of(opening: float) -> float:
    """What is added to both sides of a ratio, and what a solved task's spike must reach."""
    return min(2 * opening, 1.0) or 1.0


def rises(values: Floats, unit: float) -> Floats:
    """The log of each value's ratio to the level before it, or 0 if it lies below."""
    padded = np.concatenate([np.full(LEVEL_STEPS, values[0]), values[:-1]])
    windows = sliding_window_view(padded, LEVEL_STEPS)
    levels, sizes = (np.sort(some)[:, LEVEL_STEPS // 2] for some in (windows, np.abs(windows)))
    with np.errstate(over="ignore"):
        return np.asarray(np.log1p(np.maximum(values - levels, 0) / (sizes + unit)))
