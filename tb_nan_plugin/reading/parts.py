"""Where a strand's steps are kept: in the event file, or compactly in memory."""

from dataclasses import dataclass

import numpy as np
from tensorboard.compat.proto import event_pb2

from tb_nan_plugin.format import block, events, stats
from tb_nan_plugin.format.block import Block
from tb_nan_plugin.format.stats import Floats, Ints
from tb_nan_plugin.format.strand import Frame, Strand
from tb_nan_plugin.reading.records import RecordFile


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
            return Block(own[1])
        value = event_pb2.Event.FromString(record).summary.value[self.position]
        return Block(value.tensor.string_val[0])


class Pager:
    """Gathers a file's blocks into a strand, a page at a time. Slow steps make many short ones."""

    def __init__(self, strand: Strand) -> None:
        self.strand = strand
        self._parts: list[FileBlock] = []
        self._blocks: list[Block] = []
        self._room = 0

    def add(self, part: FileBlock, opened: Block) -> None:
        count = len(opened.steps)
        if self._blocks and (count > self._room or opened.steps[0] < self._blocks[-1].steps[-1]):
            self.seal()
        if not self._blocks:
            self._room = self.strand.room if count <= self.strand.room else block.MAX_STEPS
        self._parts.append(part)
        self._blocks.append(opened)
        self._room -= count

    def seal(self) -> None:
        parts, blocks, self._parts, self._blocks = self._parts, self._blocks, [], []
        if blocks:
            steps = np.concatenate([opened.steps for opened in blocks])
            self.strand.extend(parts, steps, block.outline_of(blocks))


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
    """Gathers the points of one tag, which arrive one record at a time, into a strand."""

    def __init__(self, strand: Strand) -> None:
        self.strand = strand
        self.steps: list[int] = []
        self.points: list[float | Floats] = []  # a scalar, or `values[field, tensor]`
        self.room = block.capacity(len(strand.columns))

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
        self.strand.append(part, part.open())
