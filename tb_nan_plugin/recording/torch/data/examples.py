"""Ties a model's input to the batch that a DataLoader handed out, and so names its examples."""

import dataclasses
import numbers
import weakref
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tb_nan_plugin.diagnosis.text.wording import listing
from tb_nan_plugin.format.notes import OddValues, Place
from tb_nan_plugin.recording.adapter import Arrays
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.torch.data import fingerprints
from tb_nan_plugin.recording.torch.data.fingerprints import Fingerprint, Likeness
from tb_nan_plugin.recording.torch.hooks import collation, nests, private
from tb_nan_plugin.recording.torch.hooks.loaders import LoadedBatch, Sweep, beneath

_AHEAD = 32  # batches that a loop may have fetched before an update, to use them after it
_MOST_KEPT = 1024
_MOST_LISTED = 64  # of a batch's indices, in a sentence
_UNKNOWN = "the model's input is not a batch that a DataLoader has just handed out"
_MIXED = "the loop changed {}, and may have mixed its rows"
_SOURCE = "the DataLoader's dataset"


class Delivery(NamedTuple):
    sweep: Sweep
    number: int
    indices: Sequence[int] | None
    fingerprints: list[Fingerprint]
    disorder: str | None  # why its rows may not be in the order of `indices`
    non_finite: Sequence[int]  # in that case, the places in `indices` seen to hold NaN or Inf


class _Tie(NamedTuple):
    strength: tuple[int, int]
    delivery: Delivery
    rows: np.ndarray  # for each row of the input, the delivery's
    inputs: set[str]  # those that were recognised, and not edited

    @property
    def is_ordered(self) -> bool:
        return self.delivery.disorder is None


class Deliveries:
    """The latest batches of all DataLoaders."""

    def __init__(self) -> None:
        self._kept: deque[Delivery] = deque(maxlen=_MOST_KEPT)
        self._latest: dict[int, Sweep] = {}  # by dataset, since the last backward pass
        self._epochs: weakref.WeakKeyDictionary[Sweep, int] = weakref.WeakKeyDictionary()
        self._sweeps: Counter[int] = Counter()  # that have been trained on, by dataset
        self.counts_epochs = True  # It cannot if some came before the recording.
        self._longest: Counter[int] = Counter()  # the most batches of one sweep, by dataset
        self._unused = 0  # of those kept, how many came after the last update
        self.last: Sweep | None = None  # the latest to deliver since the last backward pass

    def add(self, batch: LoadedBatch) -> None:
        self._kept.append(private.unobserved(_delivery, batch))
        self._unused += 1
        self._latest[batch.sweep.key] = self.last = batch.sweep
        self._longest[batch.sweep.key] = max(self._longest[batch.sweep.key], batch.number + 1)

    def trained(self) -> None:
        """A sweep is an epoch only if a backward pass came of it."""
        latest, self._latest, self.last = self._latest, {}, None
        for key, sweep in latest.items():
            if sweep not in self._epochs:
                self._epochs[sweep] = self._sweeps[key]
                self._sweeps[key] += 1

    def trim(self) -> None:
        """Call it after each update."""
        self._unused = 0
        while len(self._kept) > _AHEAD:
            self._kept.popleft()

    def count_afresh(self) -> None:
        self._sweeps.clear()

    def at(self, position: Position, *, trains: bool) -> Position:
        """`position` is what a trainer has said, if there is one."""
        return _Located(position, self, trains) if self._kept else position

    def under_way(self) -> Iterator[tuple[Delivery, list[Delivery]]]:
        """The batches that this step may have used, each with those before it from its loader."""
        kept = [one for one in self._kept if all(f.values.is_cpu for f in one.fingerprints)]
        for number in range(max(len(kept) - self._unused - 1, 0), len(kept)):  # One is read ahead.
            own = kept[number]
            yield own, [one for one in kept[:number] if one.sweep.key == own.sweep.key]

    def place_of(self, delivery: Delivery, step: int, rows: Sequence[int]) -> Place:
        indices, dataset = delivery.indices, delivery.sweep.dataset()
        if indices is None or delivery.disorder or not isinstance(indices[0], numbers.Integral):
            return Place(step, batch=delivery.number)
        examples = tuple(_with_base(dataset, row, int(indices[row])) for row in rows)
        return Place(step, batch=delivery.number, examples=examples, source=_SOURCE)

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
        epoch = self._epochs.get(sweep, self._sweeps[sweep.key])
        # A loop that takes `next(iter(loader))` begins a sweep for each batch.
        is_epoch = self.counts_epochs and (not epoch or self._longest[sweep.key] > 1)
        if place.epoch is None and trains and is_epoch:
            place = dataclasses.replace(place, epoch=epoch)
        rows = [row for row in rows if row < size]
        if not rows:
            return place
        tie, delivery = ties[-1], ties[-1].delivery
        if why := _no_indices(ties, rows) or _changed_by_loop(tie, arrays, place.odd, rows):
            return dataclasses.replace(place, no_examples=why)
        examples = tuple(zip(rows, _indices(tie, rows), strict=True)) if tie.is_ordered else ()
        if not tie.is_ordered:
            asked = listing(map(str, sorted(delivery.indices or ())), _MOST_LISTED)
            why = f"{delivery.disorder}. For this batch the sampler asked for {asked}"
            examples = _only_non_finite(tie, place.odd)
        source, dataset = _SOURCE if examples else None, delivery.sweep.dataset()
        return dataclasses.replace(
            place,
            examples=tuple(_with_base(dataset, *pair) for pair in examples),
            source=source,
            streamed=False,
            no_examples=why,
        )


class _Located(Position):
    def __init__(self, position: Position, deliveries: Deliveries, trains: bool) -> None:
        super().__init__(position.epoch, position.batch, streamed=True, data=position.data)
        self._deliveries, self._trains = deliveries, trains

    def _with_examples(self, place: Place, inputs: Arrays, rows: list[int]) -> Place:
        return self._deliveries.locate(place, inputs, rows, self._trains)


def _with_base(dataset: object, row: int, index: int) -> tuple[int, ...]:
    base = beneath(dataset, index)
    return (row, index) if base is None else (row, base, index)


def _delivery(batch: LoadedBatch) -> Delivery:
    sweep, disorder, non_finite = batch.sweep, None, list[int]()
    indices = batch.indices if sweep.has_indices else None
    tensors = [tensor for _, tensor in nests.tensors(batch.contents)]
    if not sweep.loads_in_order:
        disorder = "the dataset loads a whole batch at once, and may put it in another order"
    elif batch.collated is not None:
        stacked, non_finite = collation.check(batch.collated, batch.contents)
        tensors = stacked or tensors
        if not stacked:
            disorder = "the DataLoader's collate_fn changed the examples or their order"
    elif not sweep.stacks:
        disorder = "the DataLoader's collate_fn may put the examples in another order, unseen"
    rows = None if indices is None or disorder else len(indices)
    marks = fingerprints.of_batch(tensors, rows)
    return Delivery(sweep, batch.number, indices, marks, disorder, non_finite)


def _no_indices(ties: list[_Tie], rows: list[int]) -> str | None:
    """Why the batch's indices are not known."""
    tie = ties[-1]
    indices = tie.delivery.indices
    if not tie.delivery.sweep.has_indices:
        return "the dataset is an IterableDataset"
    if indices is None or not all(isinstance(index, numbers.Integral) for index in indices):
        return "the sampler gave no number for each row of the batch"
    for one in ties:
        if one.is_ordered and tie.is_ordered and one.delivery.indices is not None:
            agrees = _indices(one, rows) == _indices(tie, rows)
        else:
            agrees = one.delivery.indices == indices and one.is_ordered == tie.is_ordered
        if not agrees:
            return "several batches of the DataLoader look just like this one"
    return None


def _changed_by_loop(
    tie: _Tie, arrays: Arrays, odd: Iterable[OddValues], rows: list[int]
) -> str | None:
    """Why a row may hold another's values. Mixup spreads an example, and not its label."""
    marks, traced = tie.delivery.fingerprints, set[int]()
    for one in odd:
        if one.tensor not in tie.inputs:
            bad = {int(tie.rows[row]) for row in one.rows if row < len(tie.rows)}
            if one.kind != "non_finite" or bad not in map(fingerprints.non_finite_rows, marks):
                return _MIXED.format(one.tensor)
        if len(one.rows) < len(tie.rows) or len(tie.rows) == 1:  # Odd in all, it traces none.
            traced.update(one.rows)
    if traced.issuperset(rows):
        return None
    # An input that the loop made, such as noise, is harmless if all of the batch has arrived too.
    # Whole numbers are not blended, but labels alone may be in their order by chance.
    only_labels = all(arrays[name][0].size == 1 for name in tie.inputs)
    unknown = (name for name in arrays if name not in tie.inputs)
    made = (name for name in unknown if only_labels or arrays[name].dtype.kind == "f")
    for known in filter(fingerprints.tells_rows_apart, marks):
        matches = (fingerprints.match(arrays[name], known) for name in tie.inputs)
        if not any(match.likeness > Likeness.EDITED for match in matches):
            return next(map(_MIXED.format, made), None)
    return None


def _only_non_finite(tie: _Tie, odd: Iterable[OddValues]) -> tuple[tuple[int, int], ...]:
    """In any order, the one row that holds NaN or Inf is the one example that did."""
    bad = {row for one in odd if one.kind == "non_finite" for row in one.rows}
    indices, places = tie.delivery.indices or (), tie.delivery.non_finite
    return ((bad.pop(), int(indices[places[0]])),) if len(bad) == len(places) == 1 else ()


def _indices(tie: _Tie, rows: list[int]) -> list[int]:
    indices = tie.delivery.indices or ()
    return [int(indices[tie.rows[row]]) for row in rows]


def _tie(delivery: Delivery, arrays: Arrays) -> _Tie | None:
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
    whole = {name for name, (likeness, _) in matches.items() if likeness > Likeness.EDITED}
    return _Tie((len(matches), equal), delivery, orders[0], whole)
