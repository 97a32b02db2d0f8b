"""The part of a run that the training process keeps, to give the verdict that the log would."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.diagnosis.step import LOOK_BACK
from tb_nan_plugin.diagnosis.warnings.gradients import OPENING_STEPS
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.block import Block
from tb_nan_plugin.format.notes import Note
from tb_nan_plugin.format.schema import Key, Tensor
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.format.track import Track


@dataclass(frozen=True)
class _Kept:
    tensors: tuple[Tensor, ...]
    block: Block
    lasting: bool

    def open(self) -> Block:
        return self.block


class Recent:
    """The opening steps, the latest ones, and the first sight of each kind of expected value."""

    def __init__(self) -> None:
        self.notes: list[Note] = []
        self._lasting: list[_Kept] = []
        self._latest: deque[_Kept] = deque()
        self._first: int | None = None
        self._seen: set[tuple[Key, int]] = set()

    def add(self, tensors: tuple[Tensor, ...], block: Block) -> None:
        first, last = int(block.steps[0]), int(block.steps[-1])
        self._first = first if self._first is None else self._first
        found = np.argwhere(block.outline()[stats.NON_FINITE] > 0).tolist()
        new = {(tensors[row].key, kind) for kind, row in found} - self._seen
        self._seen |= new
        self._latest.append(_Kept(tensors, block, bool(new) or first < self._first + OPENING_STEPS))
        while self._latest[0].block.steps[-1] < last - LOOK_BACK:
            if (old := self._latest.popleft()).lasting:
                self._lasting.append(old)

    def timeline(self) -> Timeline:
        timeline = Timeline()
        timeline.notes = list(self.notes)
        tracks: dict[int, Track] = {}
        for kept in (*self._lasting, *self._latest):
            if kept.block.schema not in tracks:
                tracks[kept.block.schema] = timeline.track(kept.tensors)
            tracks[kept.block.schema].append(kept, kept.block)
        return timeline
