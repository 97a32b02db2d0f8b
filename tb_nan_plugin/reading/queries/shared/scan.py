"""Walks a range of steps as finely as a budget allows. No step is ever left out.

A page that is no wider than a bin is taken from its outline in memory. Wider pages are decoded,
unless that costs too much: then they too stand as one entry each, and the scan is `coarse`.
"""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar, cast

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.block import MAX_STEPS
from tb_nan_plugin.format.schema import Key
from tb_nan_plugin.format.stats import Bools, Floats, Ints
from tb_nan_plugin.format.timeline import FOREVER, Timeline
from tb_nan_plugin.format.track import Frame, Part, Track
from tb_nan_plugin.reading.run_log import RunLog

# Costs are rough seconds. They are estimated and not timed, so that a reply is reproducible.
_QUICK, _THOROUGH = 0.12, 4.0
_PER_PART, _PER_PART_COLUMN, _PER_STORED_CELL, _PER_DECODED_CELL = 2e-4, 4e-7, 1.5e-8, 1e-7
_CELLS_AT_ONCE = 1 << 16  # tensors x steps, or tensors x pages

T = TypeVar("T")


@dataclass(frozen=True)
class View:
    """The steps to show, both ends included, and how many bins there is room for.

    A `thorough` view may take seconds to sharpen what a quick one returned as coarse.
    """

    first: int = -FOREVER
    last: int = FOREVER
    width: int = 600
    thorough: bool = False
    restart: int | None = None  # the attempt to show, or all

    @property
    def budget(self) -> float:
        return _THOROUGH if self.thorough else _QUICK

    def attempts(self, each: Sequence[T]) -> dict[int, T]:
        """Of a list with an entry for each attempt, those on show, by their number."""
        return {restart: one for restart, one in enumerate(each) if self.restart in (None, restart)}


class Grid:
    """Equal bins over the part of a view that the run covers."""

    def __init__(self, log: RunLog, view: View) -> None:
        spans = [span for timeline in log.timelines if (span := timeline.span)] or [(0, 0)]
        self.first = max(view.first, min(span[0] for span in spans))
        self.last = min(view.last, max(span[1] for span in spans))
        steps = max(self.last - self.first + 1, 1)
        self.size = -(-steps // view.width)
        self.count = -(-steps // self.size)

    def bins(self, firsts: Ints, lasts: Ints) -> Ints:
        return (firsts + (lasts - firsts) // 2 - self.first) // self.size


class Extents:
    """The first and the last step that fell into each bin. They need not be the grid's own."""

    def __init__(self, *shape: int) -> None:
        self.firsts, self.lasts = np.full(shape, FOREVER), np.full(shape, -FOREVER)

    def include(self, cells: Ints | tuple[Ints, Ints], firsts: Ints, lasts: Ints) -> None:
        self.firsts[cells] = np.minimum(self.firsts[cells], firsts)
        self.lasts[cells] = np.maximum(self.lasts[cells], lasts)

    @property
    def filled(self) -> Bools:
        return self.firsts <= self.lasts


@dataclass(frozen=True)
class Piece:
    """Successive steps or pages. Those from `starts[n]` up to the next belong in `bins[n]`."""

    restart: int
    places: Ints  # of its tensors, among the scan's keys
    values: Floats  # [field, tensor, entry]
    starts: Ints
    bins: Ints
    firsts: Ints  # of each bin
    lasts: Ints


@dataclass
class _Source:
    restart: int
    track: Track
    own: Ints
    places: Ints
    pages: Ints
    firsts: Ints
    lasts: Ints
    decode: Bools


def page_cost(track: Track, page: int, columns: int) -> float:
    parts, stored = len(track.pages[page]), len(track.columns)
    steps = min(track.lasts[page] - track.firsts[page] + 1, MAX_STEPS)
    opening = parts * (_PER_PART + stored * _PER_PART_COLUMN)
    return opening + steps * (stored * _PER_STORED_CELL + columns * _PER_DECODED_CELL)


def parts_from(parts: Sequence[Part], step: int) -> Sequence[Part]:
    """A page's parts, without those that end before `step`."""

    def end(part: Part) -> int:
        opened = part.open()
        return FOREVER if opened is None else int(opened.steps[-1])

    return parts[bisect.bisect_left(parts, step, key=end) :] if len(parts) > 4 else parts


def seek(timeline: Timeline, step: int, direction: int) -> int | None:
    """The nearest recorded step from `step` on, going up (1) or down (-1)."""
    found: list[int] = []
    for track in timeline.tracks:
        ends = np.array(track.firsts + track.lasts, np.int64)
        candidates = [ends]
        for page in track.overlapping(step, step):
            parts = track.pages[page]
            # The answer is in the first part that reaches `step`, or in the one before it.
            start = max(len(parts) - len(parts_from(parts, step)) - 1, 0)
            opened = filter(None, (part.open() for part in parts[start : start + 4]))
            candidates += [part.steps for part in opened]
        steps = np.concatenate(candidates)
        steps = steps[steps >= step] if direction > 0 else steps[steps <= step]
        if len(steps):
            found.append(int(steps.min() if direction > 0 else steps.max()))
            if found[-1] == step:
                break
    return (min if direction > 0 else max)(found, default=None)


class Scan:
    """Make it with the run's lock held. Iterating takes the lock only for moments."""

    def __init__(
        self, log: RunLog, keys: Sequence[Key], view: View, *, only_non_finite: bool = False
    ) -> None:
        self.grid = grid = Grid(log, view)
        self._log, self._sources = log, []
        for restart, timeline in view.attempts(log.timelines).items():
            known = {p: c for p, key in enumerate(keys) if (c := timeline.column(key)) is not None}
            present = np.array(list(known), np.int64)
            for track, own, places in timeline.touching(list(known.values())):
                pages = track.overlapping(grid.first, grid.last)
                if only_non_finite and len(pages):
                    hits = [stats.non_finite(v).any(0) for _, v in _outlines(track, own, pages)]
                    pages = pages[np.concatenate(hits)]
                firsts, lasts = np.array(track.firsts)[pages], np.array(track.lasts)[pages]
                wide = lasts - firsts >= grid.size
                self._sources.append(
                    _Source(restart, track, own, present[places], pages, firsts, lasts, wide)
                )
        self.coarse = self.cost(only_wide=True) > view.budget
        for source in self._sources:
            # An outline of a page that sticks out would show steps from outside the view.
            cut = (source.firsts < grid.first) | (source.lasts > grid.last)
            source.decode = cut if self.coarse else cut | source.decode

    def cost(self, *, only_wide: bool = False) -> float:
        return sum(
            page_cost(source.track, page, len(source.own))
            for source in self._sources
            for page in (source.pages[source.decode] if only_wide else source.pages).tolist()
        )

    def __iter__(self) -> Iterator[Piece]:
        """Pieces come in the order of the run's attempts."""
        for source in self._sources:
            whole = ~source.decode
            firsts, lasts = source.firsts[whole], source.lasts[whole]
            outlines = _outlines(source.track, source.own, source.pages[whole])
            while True:
                with self._log.lock:
                    some, values = next(outlines, (slice(0), None))
                if values is None:
                    break
                yield from self._pieces(source, source.places, values, firsts[some], lasts[some])
            for page in source.pages[source.decode].tolist():
                for places, frame in self._decode(source, page):
                    yield from self._pieces(source, places, frame.values, frame.steps, frame.steps)

    def _decode(self, source: _Source, page: int) -> Iterator[tuple[Ints, Frame]]:
        first, last = self.grid.first, self.grid.last
        parts: Sequence[Part] = list(source.track.pages[page])
        if source.track.firsts[page] < first:
            parts = parts_from(parts, first)
        for opened in filter(None, (part.open() for part in parts)):
            if opened.steps[0] > last:
                break
            inside = slice(*np.searchsorted(opened.steps, [first, last + 1]))
            steps = opened.steps[inside]
            room = _CELLS_AT_ONCE // len(opened.steps)
            for start in range(0, len(source.own) if len(steps) else 0, room):
                some = slice(start, start + room)
                yield source.places[some], Frame(steps, opened.read(source.own[some])[..., inside])

    def _pieces(
        self, source: _Source, places: Ints, values: Floats, firsts: Ints, lasts: Ints
    ) -> Iterator[Piece]:
        bins = self.grid.bins(firsts, lasts)
        # A piece names no bin twice, even where the steps of a file go back.
        edges = [0, *(np.flatnonzero(np.diff(bins) < 0) + 1), len(bins)]
        for some in map(slice, edges, edges[1:]):
            starts = stats.run_starts(bins[some])
            yield Piece(
                source.restart,
                places,
                values[..., some],
                starts,
                bins[some][starts],
                np.minimum.reduceat(firsts[some], starts),
                np.maximum.reduceat(lasts[some], starts),
            )


def _outlines(track: Track, own: Ints, pages: Ints) -> Iterator[tuple[slice, Floats]]:
    """The outlines of `pages`, a few at a time, each lot with its place in `pages`."""
    room = max(_CELLS_AT_ONCE // len(own), 1)
    # A slice copies several times faster than a list of every column.
    columns = cast(Ints, slice(None)) if len(own) == len(track.columns) else own
    start = 0
    while start < len(pages):
        low = int(pages[start])
        stop = int(np.searchsorted(pages, low + room))
        values = track.outlines(columns, low, int(pages[stop - 1]) + 1)
        if values.shape[-1] > stop - start:
            values = values[..., pages[start:stop] - low]
        yield slice(start, stop), values
        start = stop
