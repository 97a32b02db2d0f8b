"""Where a track's steps are kept: in the event file, or compactly in memory."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tb_nan_plugin.format import block, events, stats
from tb_nan_plugin.format.block import Block
from tb_nan_plugin.format.pages import Page
from tb_nan_plugin.format.schema import FormatError
from tb_nan_plugin.format.stats import Floats, Ints
from tb_nan_plugin.format.track import Frame, Track
from tb_nan_plugin.reading.records import FOOTER, HEADER, RecordFile

# The rules look at the same few pages again and again, and a slow run's page has 100 short blocks.
_SHORT_BYTES, _MOST_KEPT_OPEN = 16 << 10, 1024


class FileBlock(NamedTuple):
    file: RecordFile
    offset: int
    length: int
    position: int  # among the event's values

    def open(self) -> Block | None:
        try:
            return _kept_open(self) if self.length <= _SHORT_BYTES else _opened(self)
        except OSError:  # The file has reported it as damage.
            return None

    def decode(self, record: bytes) -> Block | None:
        """A malformed block is reported as damage."""
        try:
            return Block(events.block_payload(record, self.position))
        except FormatError as error:
            self.file.give_up(self.offset, HEADER + self.length + FOOTER, str(error))
            return None


def _opened(part: FileBlock) -> Block | None:
    return part.decode(part.file.fetch(part.offset, part.length))


_kept_open = functools.lru_cache(_MOST_KEPT_OPEN)(_opened)


class Pager:
    """Gathers a file's blocks into a track. They wait unopened, in case a page record follows."""

    def __init__(self, track: Track) -> None:
        self.track = track
        track.every_step = True
        self._parts: list[FileBlock] = []
        self._records: list[bytes] = []
        self._steps = 0

    def add(self, parts: list[FileBlock], records: Sequence[bytes], steps: list[int]) -> None:
        """Takes successive blocks, each with its record and its number of steps."""
        if self._steps + sum(steps) > block.MAX_STEPS:
            if len(parts) > 1:
                for part, record, count in zip(parts, records, steps, strict=True):
                    self.add([part], [record], [count])
                return
            self.seal()
        self._parts += parts
        self._records += records
        self._steps += sum(steps)

    def take_page(self, page: Page) -> None:
        """After damage or a reload, the blocks that wait may not be the page's."""
        if self._parts and (len(self._parts), self._steps) == (page.blocks, page.steps):
            first = self._parts[0].decode(self._records[0])
            if first and first.steps[0] == page.ends.steps[0]:
                self.track.extend(self._parts, page.ends.steps, page.steps, page.ends.outline())
                self._parts, self._records = [], []
        self.seal()

    def seal(self) -> None:
        """Opens the blocks that wait."""
        waiting = zip(self._parts, self._records, strict=True)
        self._parts, self._records, self._steps = [], [], 0
        run: dict[FileBlock, Block] = {}
        last = -math.inf
        for part, record in waiting:
            if opened := part.decode(record):
                if opened.steps[0] < last:
                    self._extend(run)
                    run = {}
                run[part], last = opened, opened.steps[-1]
        self._extend(run)

    def _extend(self, run: dict[FileBlock, Block]) -> None:
        if blocks := list(run.values()):
            steps = np.concatenate([opened.steps for opened in blocks])
            self.track.extend(list(run), steps, len(steps), block.outline_of(blocks))


@dataclass(frozen=True, slots=True)
class _MemoryBlock:
    data: bytes

    def open(self) -> Block:
        return Block(self.data)


@dataclass(frozen=True, slots=True)
class _Scalars:
    steps: Ints
    values: Floats

    def open(self) -> Frame:
        return Frame(self.steps, stats.of_scalars(self.values[None]))


class Collector:
    """Gathers the points of one tag, which arrive one record at a time, into a track."""

    def __init__(self, track: Track) -> None:
        self.track = track
        self.steps: list[int] = []
        self.points: list[float | Floats] = []  # a scalar, or `values[field, tensor]`
        self.room = block.capacity(len(track.columns))

    def seal(self) -> None:
        if not self.steps:
            return
        steps, points = np.array(self.steps, np.int64), np.array(self.points)
        self.steps, self.points = [], []
        order = np.argsort(steps, kind="stable")
        steps, points = steps[order], points[order]
        part: _Scalars | _MemoryBlock
        if points.ndim == 1:
            part = _Scalars(steps, points)
        else:
            starts = stats.run_starts(steps)
            values = stats.merge(points.transpose(1, 2, 0), starts)
            part = _MemoryBlock(block.encode(0, steps[starts], values, exact=True))
        self.track.append(part, part.open())
