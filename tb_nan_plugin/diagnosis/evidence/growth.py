"""Steady growth, which no step leaps in: a tensor's usual size climbs with it."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tb_nan_plugin.diagnosis.evidence.noise import LASTING
from tb_nan_plugin.format.stats import Bools, Floats, Ints
from tb_nan_plugin.format.timeline import Columns, Timeline
from tb_nan_plugin.format.track import Frame

GROWN = 100  # times: healthy layers grow tenfold as they learn
USUAL_STEPS = 50  # from which a tensor's usual size is taken
_USUAL = 0.75  # the quantile: above most of the noise, and unmoved by a few earlier leaps
# The share of the way that is gone at half-time, on a log scale: a leap has less, and a ramp more.
_LEAP, _WARM_UP = 0.1, 0.7
_PAGES = 16  # of a sample


class SteadyGrowth(NamedTuple):
    step: int  # where it began
    before: float  # the usual size until then


def usual_size(sizes: Floats) -> Floats:
    """`[tensor]`, from `sizes[tensor, step]`. NumPy's nanquantile would loop over the tensors."""
    if not sizes.shape[1]:
        return np.full(len(sizes), np.nan)
    known = (~np.isnan(sizes)).sum(axis=1)
    rank = (np.maximum(known - 1, 0) * _USUAL).astype(int)
    return np.take_along_axis(np.sort(sizes, axis=1), rank[:, None], axis=1)[:, 0]


def sample_of(timeline: Timeline, columns: Columns, last: int) -> Iterator[Frame]:
    """A long record in a bounded time: its first page, a few between, and the last few."""

    def spaced(outlines: Floats, _: Ints) -> Bools:
        pages = outlines.shape[-1]
        return np.broadcast_to(np.arange(pages) % -(-pages // _PAGES) == 0, outlines.shape[1:])

    backwards = timeline.frames(columns, last=last, backwards=True)
    latest = list(itertools.islice(backwards, _PAGES // 4))[::-1]
    if latest:
        yield from timeline.frames(columns, last=int(latest[0].steps[0]) - 1, where=spaced)
        yield from latest


def steady_growth(steps: Ints, sizes: Floats, factor: float = GROWN) -> SteadyGrowth | None:
    """The growth that goes on up to the last of these sizes. They may be sparse, or NaN."""
    known = np.isfinite(sizes) & (sizes > 0)
    steps, logs, height = steps[known], np.log(sizes[known]), math.log(factor)
    if not len(logs) or logs[-1] - logs.min() <= height:
        return None
    knee = _knee(steps, logs, height)
    calm = (steps >= steps[knee] - USUAL_STEPS) & (steps <= steps[knee])
    usual = max(float(usual_size(logs[None, calm])[0]), float(logs[knee]))
    first, top = (_stays_above(logs, usual + rise) for rise in (0, height))
    if top in (first, len(logs)) or steps[top] - steps[first - 1] < LASTING:
        return None
    # Between two sampled steps, it began where its later pace leads back to.
    pace = (logs[top] - logs[top - 1]) / (steps[top] - steps[top - 1])
    began = max(steps[first - 1], steps[first] - (logs[first] - usual) / pace)
    times, rises = np.append(began, steps[first:]), np.append(0, logs[first:] - usual)
    # Growth at a fixed rate has come half-way at half-time, and has not slowed down since.
    half_way = np.interp((began + steps[top]) / 2, times, rises) / (logs[top] - usual)
    second_half = steps[-1] - steps[_stays_above(logs, logs[-1] - height / 2)]
    if not _LEAP < half_way < _WARM_UP or second_half > steps[top] - began:
        return None
    step = min(round(began) + 1, int(steps[first]))
    return SteadyGrowth(step, math.exp(usual))


def _knee(steps: Ints, logs: Floats, height: float) -> int:
    """The position before which the pace was under half of that in the next half `height`.

    It goes back from the end in stages, since growth may gather pace. A calm as long as a stage
    ends the search: before that, the tensor may have grown as it learnt.
    """
    knee = _stays_above(logs, logs[-1] - height / 2) - 1
    while True:
        end = min(_stays_above(logs, logs[knee] + height / 2), len(logs) - 1)
        duration = steps[end] - steps[knee]
        first = max(int(np.searchsorted(steps, steps[knee] - duration, "right")) - 1, 0)
        slope = (logs[end] - logs[knee]) / duration / 2
        found = first + int(np.argmin(logs[first:end] - slope * (steps[first:end] - steps[first])))
        if found >= knee:
            return found
        knee = found


def _stays_above(logs: Floats, level: float) -> int:
    """The position from which all values lie above `level`."""
    return int(np.flatnonzero(logs <= level).max(initial=-1)) + 1
