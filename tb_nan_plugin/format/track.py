"""A track: successive steps of one fixed set of tensors, in pages that know their extremes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.block import MAX_STEPS
from tb_nan_plugin.format.stats import FIELDS, Floats, Ints


class Steps(Protocol):
    """Some steps in rising order, ready to be read."""

    @property
    def steps(self) -> Ints: ...

    def read(self, columns: Ints) -> Floats: ...

    def outline(self, start: int = 0, stop: int | None = None) -> Floats: ...


class Part(Protocol):
    """Steps that may have to be fetched first. None if they are gone."""

    def open(self) -> Steps | None: ...


@dataclass(frozen=True)
class Frame:
    """`values[field, column, step]`, in memory."""

    steps: Ints
    values: Floats

    def open(self) -> "Frame":
        return self

    def read(self, columns: Ints) -> Floats:
        return self.values[:, columns]

    def outline(self, start: int = 0, stop: int | None = None) -> Floats:
        return stats.outline(self.values[..., start:stop])[..., 0]

    def take(self, index: slice | np.ndarray) -> "Frame":
        return Frame(self.steps[index], self.values[..., index])


class Track:
    def __init__(self, columns: Ints) -> None:
        self.columns = columns  # each tensor's column in the timeline
        self.pages: list[list[Part]] = []
        self.firsts: list[int] = []
        self.lasts: list[int] = []
        self.counts: list[int] = []  # of each page's steps
        self.every_step = False  # whether a recorder's log, which leaves no step out, is read
        # Allocated in shelves, so that growing never holds two copies.
        self._shelves: list[Floats] = []
        self._fill = 0
        self._ends: tuple[Ints, Ints] | None = None  # `firsts` and `lasts`, until they change

    def append(self, part: Part, opened: Steps) -> None:
        self.extend([part], opened.steps, len(opened.steps), opened.outline())

    def extend(self, parts: Sequence[Part], ends: Ints, count: int, outline: Floats) -> None:
        """Adds successive parts, with `count` steps that run from `ends[0]` to `ends[-1]`."""
        first, last = int(ends[0]), int(ends[-1])
        self._ends = None
        if self.pages and self.counts[-1] + count <= MAX_STEPS and first >= self.lasts[-1]:
            stats.widen(self._shelves[-1][self._fill - 1], outline)
            self.pages[-1].extend(parts)
            self.lasts[-1] = last
            self.counts[-1] += count
            return
        if not self._shelves or self._fill == len(self._shelves[-1]):
            room = min(len(self.pages) + 1, 256)
            self._shelves.append(np.empty((room, FIELDS + 1, len(self.columns))))
            self._fill = 0
        self._shelves[-1][self._fill] = outline
        self._fill += 1
        self.pages.append(list(parts))
        self.firsts.append(first)
        self.lasts.append(last)
        self.counts.append(count)

    def outlines(self, own_columns: Ints, start: int = 0, stop: int | None = None) -> Floats:
        """`outline[field, column, page]` for a slice of the pages."""
        stop = len(self.pages) if stop is None else min(stop, len(self.pages))
        pieces, offset = [], 0
        for shelf in self._shelves:
            pieces.append(shelf[max(start - offset, 0) : max(stop - offset, 0), :, own_columns])
            offset += len(shelf)
        return np.concatenate(pieces).transpose(1, 2, 0)

    def overlapping(self, first: int, last: int) -> Ints:
        """The pages that may hold a step from `first` to `last`."""
        ends = self._ends = self._ends or (np.array(self.firsts), np.array(self.lasts))
        return np.flatnonzero((ends[0] <= last) & (ends[1] >= first))
