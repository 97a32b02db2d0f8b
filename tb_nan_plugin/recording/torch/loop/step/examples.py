"""Ties a model's input to the batch that a DataLoader handed out, and so names its examples."""

import dataclasses
import numbers
import weakref
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from tb_nan_plugin.format.notes import OddValues, Place
from tb_nan_plugin.recording.adapter import Arrays
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.hooks.loaders import Sweep
from tb_nan_plugin.recording.torch.loop.step import fingerprints
from tb_nan_plugin.recording.torch.loop.step.fingerprints import Fingerprint, Likeness
from tb_nan_plugin.recording.torch.replay import isolation

_AHEAD = 32  # batches that a loop may have fetched before an update, to use them after it
_MOST_KEPT = 1024
_UNKNOWN = "the model's input is not a batch that a DataLoader has just handed out"
_SOURCE = "the DataLoader's dataset"


class _Delivery(NamedTuple):
    sweep: Sweep
    number: int
    indices: Sequence[int] | None
    fingerprints: list[Fingerprint]


class _Tie(NamedTuple):
    strength: tuple[int, int]
    delivery: _Delivery
    rows: np.ndarray  # for each row of the input, the delivery's
    inputs: set[str]  # those that were recognised


class Deliveries:
    """The latest batches of all DataLoaders."""

    def __init__(self) -> None:
        self._kept: deque[_Delivery] = deque(maxlen=_MOST_KEPT)
        self._latest: dict[int, Sweep] = {}  # by dataset, since the last backward pass
        self._epochs: weakref.WeakKeyDictionary[Sweep, int] = weakref.WeakKeyDictionary()
        self._sweeps: Counter[int] = Counter()  # that have been trained on, by dataset

    def add(self, sweep: Sweep, number: int, indices: Any, batch: object) -> None:
        if isinstance(indices, torch.Tensor | np.ndarray):
            indices = indices.tolist()
        known = sweep.has_indices and isinstance(indices, Sequence) and not isinstance(indices, str)
        marks = private.unobserved(fingerprints.of_batch, batch, len(indices) if known else None)
        self._kept.append(_Delivery(sweep, number, indices if known else None, marks))
        self._latest[sweep.key] = sweep

    def trained(self) -> None:
        """A sweep is an epoch only if a backward pass came of it."""
        latest, self._latest = self._latest, {}
        for key, sweep in latest.items():
            if sweep not in self._epochs:
                self._epochs[sweep] = self._sweeps[key]
                self._sweeps[key] += 1

    def trim(self) -> None:
        while len(self._kept) > _AHEAD:
            self._kept.popleft()

    def count_afresh(self) -> None:
        self._sweeps.clear()

    def at(self, position: Position, *, trains: bool) -> Position:
        """`position` is what a trainer has said, if there is one."""
        return _Located(position, self, trains) if self._kept else position

    def locate(self, place: Place, inputs: Arrays, rows: list[int], trains: bool) -> Place:
        size = next((len(array) for array in inputs.values() if array.ndim), 0)
        arrays = {
            name: array
            for name, array in inputs.items()
            if array.dtype.kind in "fiub" and array.size and array.shape[:1] == (size,)
        }
        ties = [tie for delivery in list(self._kept) if (tie := _tie(delivery, arrays))]
        strongest = max((tie.strength for tie in ties), default=None)
        ties = [tie for tie in ties if tie.strength == strongest]
        if not ties:
            return dataclasses.replace(place, no_examples=_UNKNOWN if rows else None)
        sweep, number = ties[-1].delivery[:2]
        # Of several batches that are alike, any may have been the one.
        is_sure = all(tie.delivery.number == number for tie in ties if tie.delivery.sweep is sweep)
        if place.batch is None and is_sure:
            place = dataclasses.replace(place, batch=number)
        if place.epoch is None and trains:
            epoch = self._epochs.get(sweep, self._sweeps[sweep.key])
            place = dataclasses.replace(place, epoch=epoch)
        rows = [row for row in rows if row < size]
        if not rows:
            return place
        if why := self._doubt(ties, place.odd, rows):
            return dataclasses.replace(place, no_examples=why)
        examples = tuple(zip(rows, _indices(ties[-1], rows), strict=True))
        return dataclasses.replace(place, examples=examples, source=_SOURCE, streamed=False)

    def _doubt(self, ties: list[_Tie], odd: Iterable[OddValues], rows: list[int]) -> str | None:
        tie = ties[-1]
        sweep, _, indices, marks = tie.delivery
        if not sweep.has_indices:
            return "the dataset is an IterableDataset"
        if indices is None or not all(isinstance(index, numbers.Integral) for index in indices):
            return "the sampler gave no number for each row of the batch"
        if any(
            one.delivery.indices is None or _indices(one, rows) != _indices(tie, rows)
            for one in ties
        ):
            return "several batches of the DataLoader look just like this one"
        for one in odd:  # Mixup spreads one example's NaN over two rows, and leaves the labels.
            is_changed = one.kind == "non_finite" and one.tensor not in tie.inputs
            bad = set(tie.rows[list(one.rows)].tolist()) if is_changed else None
            if bad and bad not in map(fingerprints.non_finite_rows, marks):
                return f"the loop changed {one.tensor}, and may have mixed its rows"
        if not sweep.stacks and not self._is_in_order(sweep, indices):
            return "the DataLoader's collate_fn may put the examples in another order"
        return None

    def _is_in_order(self, sweep: Sweep, indices: Sequence[int]) -> bool:
        try:
            with isolation.isolated([], ()):
                return bool(sweep.fetch(indices, fingerprints.OrderCheck(sweep.collate)))
        except Exception:
            return False


class _Located(Position):
    def __init__(self, position: Position, deliveries: Deliveries, trains: bool) -> None:
        super().__init__(position.epoch, position.batch, streamed=True)
        self._deliveries, self._trains = deliveries, trains

    def _with_examples(self, place: Place, inputs: Arrays, rows: list[int]) -> Place:
        return self._deliveries.locate(place, inputs, rows, self._trains)


def _indices(tie: _Tie, rows: list[int]) -> list[int]:
    indices = tie.delivery.indices or ()
    return [int(indices[tie.rows[row]]) for row in rows]


def _tie(delivery: _Delivery, arrays: Arrays) -> _Tie | None:
    """All the inputs that are recognised must have their rows in one order."""
    matches = {}
    for name, array in arrays.items():
        found = (fingerprints.match(array, known) for known in delivery.fingerprints)
        best = max(found, key=lambda match: match.likeness, default=None)
        if best and best.rows is not None:
            matches[name] = (best.likeness, best.rows)
    orders = [rows for _, rows in matches.values()]
    if not orders or not all(np.array_equal(rows, orders[0]) for rows in orders):
        return None
    equal = sum(likeness is Likeness.EQUAL for likeness, _ in matches.values())
    return _Tie((len(matches), equal), delivery, orders[0], set(matches))
