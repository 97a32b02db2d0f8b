"""A timeline: everything recorded between two restarts, and the ways to look it up."""

import bisect
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.block import MAX_STEPS
from tb_nan_plugin.format.notes import Note
from tb_nan_plugin.format.schema import Key, Tensor
from tb_nan_plugin.format.stats import FIELDS, Bools, Floats, Ints
from tb_nan_plugin.format.track import Frame, Track

FOREVER = 2**63 - 1
_PAGES_AT_ONCE = 256
# A test that compares a page with those before it must let the first of each lot pass.
_OUTLINES_AT_ONCE = 1 << 16  # pages x columns

Columns = Sequence[int] | Ints
# Takes `values[field, column, position]` and those columns' places in the caller's list. It must
# hold for an outline whenever it holds for one of its steps.
Test = Callable[[Floats, Ints], Bools]
N = TypeVar("N")


class Timeline:
    def __init__(self) -> None:
        self.tensors: list[Tensor] = []
        self.notes: list[Note] = []
        self.tracks: list[Track] = []
        self.began, self.ended = math.inf, -math.inf  # wall time
        self.files: list[str] = []  # those it was read from: none in the training process
        self._columns: dict[Key, int] = {}
        self._tracks_of: list[list[int]] = []  # for each column, the numbers of its tracks

    def track(self, tensors: Iterable[Tensor]) -> Track:
        """A new, empty track of these tensors."""
        columns = []
        for tensor in tensors:
            if tensor.key not in self._columns:
                self._columns[tensor.key] = len(self.tensors)
                self.tensors.append(tensor)
                self._tracks_of.append([])
            columns.append(self._columns[tensor.key])
            self._tracks_of[columns[-1]].append(len(self.tracks))
        self.tracks.append(Track(np.array(columns, np.int64)))
        return self.tracks[-1]

    def column(self, key: Key) -> int | None:
        return self._columns.get(key)

    def select(self, wanted: Callable[[Tensor], object] = lambda _: True) -> list[int]:
        """The columns of the wanted tensors, in execution order.

        Ties go by replica, since which worker's file comes first is a matter of chance.
        """
        chosen = ((t.rank, t.replica, c) for c, t in enumerate(self.tensors) if wanted(t))
        return [column for *_, column in sorted(chosen)]

    def notes_of(self, kind: type[N]) -> list[N]:
        return [note for note in self.notes if isinstance(note, kind)]

    @property
    def span(self) -> tuple[int, int] | None:
        """The first and the last step."""
        filled = [track for track in self.tracks if track.pages]
        if not filled:
            return None
        return min(min(s.firsts) for s in filled), max(max(s.lasts) for s in filled)

    def touching(self, columns: Columns) -> Iterator[tuple[Track, Ints, Ints]]:
        """Each track with some of `columns`: their places in the track and in `columns`."""
        place = np.full(len(self.tensors), -1)
        place[np.asarray(columns, np.int64)] = np.arange(len(columns))
        tracks = self.tracks
        if len(columns) < len(tracks):  # Each ordinary tag has a track, and there may be thousands.
            numbers = {number for column in columns for number in self._tracks_of[column]}
            tracks = [tracks[number] for number in sorted(numbers)]
        for track in tracks:
            places = place[track.columns]
            own = np.flatnonzero(places >= 0)
            if len(own) and track.pages:
                yield track, own, places[own]

    def window(self, columns: Columns, first: int = -FOREVER, last: int = FOREVER) -> Frame:
        """Every step from `first` to `last` in a track of `columns`. Repeats of a step merge."""
        pieces = []
        for track, own, places in self.touching(columns):
            for page in track.overlapping(first, last):
                for part in track.pages[page]:
                    opened = part.open()
                    if opened is None or opened.steps[0] > last or opened.steps[-1] < first:
                        continue
                    inside = (opened.steps >= first) & (opened.steps <= last)
                    if inside.any():
                        frame = Frame(opened.steps, opened.read(own))
                        pieces.append((places, frame if inside.all() else frame.take(inside)))
        return _join(pieces, len(columns))

    def at(self, step: int) -> Floats:
        """`values[field, column]` of one step."""
        frame = self.window(range(len(self.tensors)), step, step)
        return frame.values[..., 0] if len(frame.steps) else stats.blank(len(self.tensors))

    def frames(
        self,
        columns: Columns,
        first: int = -FOREVER,
        last: int = FOREVER,
        *,
        where: Test | None = None,
        backwards: bool = False,
    ) -> Iterator[Frame]:
        """A window in pieces that fit in memory, leaving out pages whose outline fails `where`."""
        spans, ends = [], set[int]()
        for track, own, places in self.touching(columns):
            pages = track.overlapping(first, last)
            ends.update(track.lasts[pages[0] : pages[-1] + 1] if len(pages) else ())
            if where is not None:
                at_once = max(_PAGES_AT_ONCE, _OUTLINES_AT_ONCE // len(own))
                hits = [
                    where(track.outlines(own, start, start + at_once), places).any(axis=0)
                    for start in range(0, len(track.pages), at_once)
                ]
                pages = pages[np.concatenate(hits)[pages]]
            spans += [(max(track.firsts[p], first), min(track.lasts[p], last)) for p in pages]
        for low, high in _cut(_disjoint(spans), sorted(ends))[:: -1 if backwards else 1]:
            frame = self.window(columns, low, high)
            if len(frame.steps):
                yield frame

    def first_where(
        self, columns: Columns, test: Test, first: int = -FOREVER, last: int = FOREVER
    ) -> tuple[int, int, Floats] | None:
        """The first step at which `test` holds, with the column and its statistics."""
        for frame in self.frames(columns, first, last, where=test):
            hits = np.argwhere(test(frame.values, np.arange(len(columns))).T)
            if len(hits):
                position, place = hits[0]
                return int(frame.steps[position]), columns[place], frame.values[:, place, position]
        return None

    def head(self, columns: Columns, count: int, first: int = -FOREVER) -> Frame:
        """The first `count` steps from `first` on."""
        return _gather(self.frames(columns, first), len(columns), count).take(slice(count))

    def tail(self, columns: Columns, count: int, last: int = FOREVER) -> Frame:
        """The last `count` steps up to `last`."""
        frames = self.frames(columns, last=last, backwards=True)
        return _gather(frames, len(columns), count).take(slice(-count, None))

    def outline(self, columns: Columns, last: int = FOREVER) -> Floats:
        """`outline[field, column]` of all steps up to `last`."""
        result = stats.blank(len(columns), fields=FIELDS + 1)

        def include(places: Ints, values: Floats) -> None:
            joined = np.concatenate([result[:, places, None], values], axis=-1)
            result[:, places] = stats.outline(joined)[..., 0]

        for track, own, places in self.touching(columns):
            whole = np.array(track.lasts) <= last
            for start in range(0, len(whole), _PAGES_AT_ONCE):
                some = slice(start, start + _PAGES_AT_ONCE)
                if whole[some].any():
                    include(places, track.outlines(own, start, some.stop)[..., whole[some]])
            for page in np.flatnonzero(~whole & (np.array(track.firsts) <= last)):
                for opened in filter(None, (part.open() for part in track.pages[page])):
                    if stop := int(np.searchsorted(opened.steps, last, "right")):
                        include(places, opened.outline(0, stop)[:, own, None])
        return result


def _disjoint(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    result: list[tuple[int, int]] = []
    for low, high in sorted(spans):
        if not result or high > result[-1][1]:
            result.append((max(low, result[-1][1] + 1) if result else low, high))
    return result


def _cut(spans: list[tuple[int, int]], ends: list[int]) -> list[tuple[int, int]]:
    """A page of sampled rows spans many pages of the others, and is read along with each."""
    result = []
    for low, high in spans:
        while (at := bisect.bisect_left(ends, low + MAX_STEPS - 1)) < len(ends) and ends[at] < high:
            result.append((low, ends[at]))
            low = ends[at] + 1
        result.append((low, high))
    return result


def _gather(frames: Iterator[Frame], width: int, count: int) -> Frame:
    pieces = []
    for frame in frames:
        pieces.append((np.arange(width), frame))
        count -= len(frame.steps)
        if count <= 0:
            break
    return _join(pieces, width)


def _join(pieces: list[tuple[Ints, Frame]], width: int) -> Frame:
    if not pieces:
        return Frame(np.empty(0, np.int64), stats.blank(width, 0))
    steps = np.concatenate([frame.steps for _, frame in pieces])
    if all(np.array_equal(p, np.arange(width)) for p, _ in pieces) and (np.diff(steps) > 0).all():
        return Frame(steps, np.concatenate([frame.values for _, frame in pieces], axis=-1))
    steps = np.unique(steps)
    result = stats.blank(width, len(steps))
    for places, frame in pieces:
        starts = stats.run_starts(frame.steps)
        values = (
            stats.merge(frame.values, starts) if len(starts) < len(frame.steps) else frame.values
        )
        cells = (slice(None), places[:, None], np.searchsorted(steps, frame.steps[starts]))
        if stats.recorded(result[cells]).any():
            values = stats.merge(np.stack([result[cells], values], axis=-1))[..., 0]
        result[cells] = values
    return Frame(steps, result)
