"""Where a track's steps are kept: in the event file, or compactly in memory."""

import math
from dataclasses import dataclass

import numpy as np
from tensorboard.compat.proto import event_pb2

from tb_nan_plugin.format import block, events, stats
from tb_nan_plugin.format.block import Block
from tb_nan_plugin.format.pages import Page
from tb_nan_plugin.format.schema import FormatError
from tb_nan_plugin.format.stats import Floats, Ints
from tb_nan_plugin.format.track import Frame, Track
from tb_nan_plugin.reading.records import FOOTER, HEADER, RecordFile


@dataclass(frozen=True, slots=True)
class FileBlock:
    file: RecordFile
    offset: int
    length: int
    position: int  # among the event's values

    def open(self) -> Block | None:
        record = self.file.fetch(self.offset, self.length)
        if record is None:
            return None
        if own := events.own_block(record):
            return self.decode(own[1])
        value = event_pb2.Event.FromString(record).summary.value[self.position]
        return self.decode(value.tensor.string_val[0])

    def decode(self, payload: bytes | memoryview) -> Block | None:
        """A malformed block is reported as damage."""
        try:
            return Block(payload)
        except FormatError as error:
            self.file.give_up(self.offset, HEADER + self.length + FOOTER, str(error))
            return None


class Pager:
    """Gathers a file's blocks into a track. They wait unopened, in case a page record follows."""

    def __init__(self, track: Track) -> None:
        self.track = track
        track.every_step = True
        self._waiting: list[tuple[FileBlock, bytes | memoryview]] = []
        self._steps = 0

    def add(self, part: FileBlock, payload: bytes | memoryview, steps: int) -> None:
        if self._steps + steps > block.MAX_STEPS:
            self.seal()
        self._waiting.append((part, payload))
        self._steps += steps

    def take_page(self, page: Page) -> None:
        """After damage or a reload, the blocks that wait may not be the page's."""
        if self._waiting and (len(self._waiting), self._steps) == (page.blocks, page.steps):
            part, payload = self._waiting[0]
            if (first := part.decode(payload)) and first.steps[0] == page.ends.steps[0]:
                parts = [part for part, _ in self._waiting]
                self.track.extend(parts, page.ends.steps, page.steps, page.ends.outline())
                self._waiting = []
        self.seal()

    def seal(self) -> None:
        """Opens the blocks that wait."""
        waiting, self._waiting, self._steps = self._waiting, [], 0
        run: dict[FileBlock, Block] = {}
        last = -math.inf
        for part, payload in waiting:
            if opened := part.decode(payload):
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
