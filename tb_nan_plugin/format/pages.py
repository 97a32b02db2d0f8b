"""Slow steps make many short blocks. A page record sums some up, so a reader need not open each."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tb_nan_plugin.format import block, events, stats
from tb_nan_plugin.format.block import Block
from tb_nan_plugin.format.schema import FormatError

_HEADER = struct.Struct("<II")


class Page(NamedTuple):
    blocks: int
    steps: int
    ends: Block  # Its two steps are the page's first and last, and its outline is the page's.


def parse(payload: bytes) -> Page:
    ends = Block(payload[_HEADER.size :])
    if len(ends.steps) != 2:
        raise FormatError("a page whose parts do not add up")
    blocks, steps = _HEADER.unpack_from(payload)
    return Page(blocks, steps, ends)


def _encode(blocks: Sequence[Block], count: int) -> bytes:
    outline = block.outline_of(blocks)
    values = stats.blank(blocks[0].tensors, 2)
    values[..., 0], values[stats.NORM, :, 1] = outline[: stats.FIELDS], outline[stats.NORM_LOW]
    steps = np.array([blocks[0].steps[0], blocks[-1].steps[-1]])
    head = _HEADER.pack(len(blocks), count)
    return head + block.encode(blocks[0].schema, steps, values, exact=True)


class PageWriter:
    """Makes the records of one schema's blocks."""

    def __init__(self, schema: int) -> None:
        self.schema = schema
        self._blocks: list[Block] = []

    def records(self, data: bytes, wall_time: float) -> bytes:
        """The block's record, after a page record if the block begins a new page."""
        opened, blocks, page = Block(data), self._blocks, b""
        first, count = int(opened.steps[0]), sum(len(one.steps) for one in blocks)
        if blocks and (count + len(opened.steps) > block.MAX_STEPS or first < blocks[-1].steps[-1]):
            if count < len(blocks) * block.EXTREMES_FROM and len(blocks) > 1:
                page = events.record(events.PAGE, _encode(blocks, count), first, wall_time)
            self._blocks = []
        self._blocks.append(opened)
        return page + events.record(events.BLOCK, data, first, wall_time)
