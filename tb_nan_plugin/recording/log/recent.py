"""The part of a run that the training process keeps, to give the verdict that the log would."""

import itertools
from collections import Counter, deque
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.diagnosis.evidence.noise import HISTORY
from tb_nan_plugin.diagnosis.warnings.gradients import OPENING_STEPS
from tb_nan_plugin.diagnosis.warnings.spike_reasons import AFTERMATH
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.block import MAX_STEPS, Block, capacity, encode
from tb_nan_plugin.format.notes import Note, Replay, Rescue
from tb_nan_plugin.format.schema import Key, Tensor
from tb_nan_plugin.format.stats import Ints
from tb_nan_plugin.format.timeline import FOREVER, Timeline
from tb_nan_plugin.format.track import Track

_LATEST_STEPS = HISTORY + AFTERMATH
_THINNED_STEPS = 64  # of each schema, between the opening and the latest
_JOINED_STEPS = 64  # Short blocks are joined up to here, as the rules pay for each that they open.
_FIRST_NOTES = 64  # of each type, kept for good: more than a verdict lists
_LATEST_NOTES = 4096  # room for several at each of the latest steps


@dataclass(frozen=True)
class _Kept:
    tensors: tuple[Tensor, ...]
    block: Block
    lasting: bool

    def open(self) -> Block:
        return self.block

    def can_take(self, later: "_Kept") -> bool:
        one, other = self.block, later.block
        room = min(_JOINED_STEPS, capacity(one.tensors)) - len(one.steps)
        follows = one.schema == other.schema and one.steps[-1] < other.steps[0]
        return bool(follows and len(other.steps) <= room)

    def joined(self, later: "_Kept") -> "_Kept":
        both, rows = (self.block, later.block), np.arange(len(self.tensors))
        steps = np.concatenate([block.steps for block in both])
        values = np.concatenate([block.read(rows) for block in both], axis=-1)
        data = encode(self.block.schema, steps, values)
        return _Kept(self.tensors, Block(data), self.lasting or later.lasting)


def _by_age(ages: Ints, count: int) -> Ints:
    """The positions of so many steps, spread evenly over the log of their age, the oldest first."""
    bins = (np.log(ages / ages.min()) * (count - 1) // np.log(ages.max() / ages.min() + 1)).astype(
        int
    )
    order = np.argsort(-ages, kind="stable")
    leads = np.diff(bins[order], prepend=count) != 0
    # The oldest of each bin, and in the room that is left the youngest of the others.
    return order[np.sort(np.lexsort((ages[order], ~leads))[:count])]


class Recent:
    """The opening steps, the latest ones, and the first sight of each kind of non-finite value.

    Runaways and steady growth may take long, so ever fewer of the steps between are kept as well.
    A note stays as long as its step does. So do the first few and the last of each type.
    """

    def __init__(self) -> None:
        self._lasting: list[_Kept] = []
        self._latest: dict[int, deque[_Kept]] = {}  # by schema
        self._thinned: dict[int, _Kept] = {}  # by schema
        self._first: int | None = None
        self._last = -FOREVER
        self._seen: set[tuple[Key, int]] = set()
        self._lasting_steps: set[int] = set()
        self._lasting_notes: list[Note] = []
        self._last_notes: dict[type[Note], Note] = {}  # of those that are neither lasting nor late
        self._latest_notes: deque[Note] = deque()
        self._counts: Counter[type[Note]] = Counter()

    def add(self, tensors: tuple[Tensor, ...], block: Block) -> bool:
        """Returns whether the block is kept for good."""
        first = int(block.steps[0])
        self._first = first if self._first is None else self._first
        found = np.argwhere(block.outline()[stats.NON_FINITE] > 0).tolist()
        new = {(tensors[row].key, kind) for kind, row in found} - self._seen
        self._seen |= new
        kept = _Kept(tensors, block, bool(new) or first < self._first + OPENING_STEPS)
        latest = self._latest.setdefault(block.schema, deque())
        latest.append(latest.pop().joined(kept) if latest and latest[-1].can_take(kept) else kept)
        self._last = max(self._last, int(block.steps[-1]))
        return kept.lasting

    def make_room(self) -> None:
        """Before new steps come, lets go of the past that even the first of them will not need."""
        oldest = self._last - _LATEST_STEPS
        for latest in self._latest.values():
            # A schema's last block stays, since sampled rows have few steps among the latest.
            while len(latest) > 1 and latest[0].block.steps[-1] < oldest:
                if (old := latest.popleft()).lasting:
                    self._lasting.append(old)
                    self._lasting_steps.update(old.block.steps.tolist())
                else:
                    self._thin(old)
        oldest -= MAX_STEPS  # A block that reaches the latest steps may begin this much earlier.
        while self._latest_notes and self._latest_notes[0].step < oldest:
            self._age(self._latest_notes.popleft(), self._lasting_steps)

    def _thin(self, old: _Kept) -> None:
        """Their notes will go, so no step that was undone is kept, and nothing non-finite."""
        schema, rows = old.block.schema, np.arange(len(old.tensors))
        blocks = [kept.block for kept in (self._thinned.get(schema), old) if kept]
        steps = np.concatenate([block.steps for block in blocks])
        undone = [note.step for note in self._latest_notes if isinstance(note, Rescue)]
        usable = np.flatnonzero(~np.isin(steps, undone))
        if len(usable):
            room = min(_THINNED_STEPS, capacity(len(rows)))
            picked = usable[_by_age(self._last - steps[usable], room)]
            values = np.concatenate([block.read(rows) for block in blocks], axis=-1)[..., picked]
            values[:, stats.non_finite(values)] = stats.blank(1)
            block = Block(encode(schema, steps[picked], values))
            self._thinned[schema] = _Kept(old.tensors, block, lasting=False)

    def note(self, note: Note) -> None:
        self._latest_notes.append(note)
        if len(self._latest_notes) > _LATEST_NOTES:
            self._age(self._latest_notes.popleft(), set())

    def _age(self, note: Note, lasting_steps: set[int]) -> None:
        repeats_another = isinstance(note, Replay) and note.like is not None
        among_first = not repeats_another and self._counts[type(note)] < _FIRST_NOTES
        if among_first:
            self._counts[type(note)] += 1
        if among_first or note.step in lasting_steps:
            self._lasting_notes.append(note)
            self._last_notes.pop(type(note), None)
        else:
            self._last_notes[type(note)] = note

    def timeline(self) -> Timeline:
        timeline = Timeline()
        timeline.notes = [*self._lasting_notes, *self._last_notes.values(), *self._latest_notes]
        tracks: dict[int, Track] = {}
        blocks = (*self._lasting, *itertools.chain(*self._latest.values()))
        for kept in sorted(blocks, key=lambda kept: kept.block.schema):
            if kept.block.schema not in tracks:
                tracks[kept.block.schema] = timeline.track(kept.tensors)
            tracks[kept.block.schema].append(kept, kept.block)
        for kept in self._thinned.values():
            timeline.track(kept.tensors).append(kept, kept.block)
        return timeline
