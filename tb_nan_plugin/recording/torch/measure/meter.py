"""Measures the tensors of a step, and reads from an accelerator only once."""

import enum
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats, Ints
from tb_nan_plugin.recording.torch.hooks import devices, private
from tb_nan_plugin.recording.torch.measure import kernel

_FETCHED = 2**14  # values of a step's inputs, which are measured on the host
_COPIED = (torch.float32, torch.int64)  # if they are small
_FEW = 8  # norms, which are not worth a launch to stack them


class Counting(enum.Enum):
    """When an accelerator counts a tensor's non-finite values, which takes some twenty launches."""

    ALWAYS = enum.auto()  # It is known to hold some.
    ON_REQUEST = enum.auto()  # in `count`, so the tensor is kept until `release`
    NEVER = enum.auto()


class _Waiting(NamedTuple):
    parts: list[torch.Tensor]  # scalars or vectors, on the device
    finish: Callable[[Floats], None]


class _Kept(NamedTuple):
    tensor: torch.Tensor
    version: int
    extremes: bool


class Meter:
    """Each measurement gets a slot, which is its row in `read()`."""

    def __init__(self) -> None:
        self.counts_at_once = False  # as a replay does, which may wait as often as it likes
        self.has_waited = False
        self.rough: set[int] = set()  # the slots whose non-finite values are not counted
        self._values = np.empty((512, stats.FIELDS))
        self._count = 0
        self._waiting: list[_Waiting] = []
        self._small: list[tuple[int, np.ndarray, bool]] = []
        self._logits: list[tuple[int, np.ndarray, int]] = []  # among those, with their axes
        self._kept: dict[int, _Kept] = {}
        self._kept_norms: list[tuple[Sequence[int], Sequence[torch.Tensor]]] = []
        self._scales: dict[int, int] = {}
        self._fetch_room = _FETCHED
        self._ends: dict[int, list[float]] = {}

    @property
    def waits(self) -> bool:
        """Whether `read` would wait for a device."""
        return bool(self._waiting)

    def add(self, row: Sequence[float] | Floats) -> int:
        slot = self._reserve(1)
        self._values[slot] = row
        return slot

    def absent(self) -> int:
        return self.add(kernel.row(0, math.nan))

    def number(self, value: float | torch.Tensor) -> int:
        if isinstance(value, torch.Tensor):
            return self.measure(value)
        return self.add(kernel.number_row(float(value)))

    def measure(
        self, tensor: torch.Tensor, axis: int | None = None, counting: Counting = Counting.NEVER
    ) -> int:
        """`axis` is that of the classes, for logits."""
        if self.counts_at_once:
            return private.unobserved(self._measure_at_once, tensor, True, axis)
        return private.unobserved(self._measure, tensor, True, axis, counting)

    def norm(self, gradient: torch.Tensor) -> int:
        """For a gradient that reaches a layer. It is not kept: a kernel may write over it next."""
        if self.counts_at_once:
            return private.unobserved(self._measure_at_once, gradient, False, None)
        return private.unobserved(self._norm, gradient)

    def norms(
        self, tensors: Sequence[torch.Tensor], known: Mapping[int, torch.Tensor] | None = None
    ) -> range:
        """For gradients or weights, which are kept for `count`. `known` has norms by tensor id."""
        first = self._reserve(len(tensors))
        slots = range(first, self._count)
        private.unobserved(self._norms, first, tensors, known or {})
        self._kept_norms.append((slots, tensors))
        return slots

    def count_ends(self, slot: int, probabilities: torch.Tensor, axis: int) -> None:
        """Adds the exact zeros, the exact ones and the rows of zeros to a slot that is measured."""
        counts = private.unobserved(kernel.count_ends, probabilities, axis)
        self._ends[slot] = counts.tolist() if counts.is_cpu else [0] * len(counts)
        if not counts.is_cpu:
            self._waiting.append(_Waiting([counts], lambda x: self._ends.update({slot: list(x)})))

    def scaled(self, slots: Sequence[int], scale: int | None) -> None:
        """They are multiplied by the loss scale in the slot `scale`, which `read` divides out."""
        if scale is not None:
            self._scales.update(dict.fromkeys(slots, scale))

    def multiples(self, slots: Sequence[int], factor: float) -> range:
        """Of gradients that have been read, and are then multiplied."""
        first = self._reserve(len(slots))
        self._values[first : self._count] = self._values.take(slots, axis=0)
        self._values[first : self._count, stats.NORM] *= factor
        result = range(first, self._count)
        self.scaled(result, self._scales.get(slots[0]) if slots else None)
        return result

    def latest_parts(self) -> list[torch.Tensor]:
        """What the latest measurement has left on the device."""
        return self._waiting[-1].parts if self._waiting else []

    def read(self, *others: "Meter") -> Floats:
        """`[slot, field]`. What `others` are waiting for comes along."""
        self._arrive(others)
        return self.known()

    def known(self) -> Floats:
        """As `read`, with no wait: what is still on a device is absent."""
        if self._small:
            slots, arrays, extremes = map(list, zip(*self._small, strict=True))
            rows, self._small = kernel.of_joined(np.concatenate(arrays), [*map(len, arrays)]), []
            rows[~np.array(extremes), stats.MIN : stats.MAX + 1] = np.nan
            self._values[slots] = rows
            while self._logits:
                slot, array, axis = self._logits.pop()
                self._values[slot, stats.GAP] = kernel.gap_of(array, axis)
        values = self._values[: self._count].copy()
        for slot, counts in self._ends.items():
            values[slot, stats.ZEROS : stats.MIN] = counts
        if self._scales:
            scales = values[list(self._scales.values()), stats.MAX]
            values[list(self._scales), stats.MIN :] /= np.where(scales > 0, scales, 1.0)[:, None]
        return values

    def count(self) -> None:
        """Counts exactly in the rough slots whose tensors are kept. Call it after `read`."""
        if not self.rough:
            return
        kept = {s: k for s, k in self._kept.items() if k.version == private.version(k.tensor)}
        for slots, tensors in self._kept_norms:
            kept |= {s: _Kept(t, 0, False) for s, t in zip(slots, tensors, strict=True)}
        for slot in self.rough & kept.keys():
            values = private.unobserved(kernel.values_of, kept[slot].tensor)
            private.unobserved(self._exactly, slot, values, kept[slot].extremes, None)
        self.read()

    def release(self) -> None:
        """Lets go of what was kept for `count`."""
        self._kept, self._kept_norms = {}, []

    def release_norms(self, slots: Iterable[int]) -> None:
        gone = set(slots)
        self._kept_norms = [pair for pair in self._kept_norms if gone.isdisjoint(pair[0])]

    def refine(self, slot: int, row: Floats) -> None:
        """Gives a rough slot the statistics that a replay found, which are unscaled."""
        self._values[slot] = row
        self.rough.discard(slot)
        self._scales.pop(slot, None)

    def _reserve(self, count: int) -> int:
        first, self._count = self._count, self._count + count
        if self._count > len(self._values):
            self._values = np.resize(self._values, (2 * self._count, stats.FIELDS))
        return first

    def _measure(
        self, tensor: torch.Tensor, extremes: bool, axis: int | None, counting: Counting
    ) -> int:
        size = tensor.numel()
        is_small = 0 < size <= kernel.SMALL and tensor.is_cpu and tensor.dtype in _COPIED
        if is_small and type(tensor) in kernel.PLAIN and tensor.layout is torch.strided:
            slot, array = self._reserve(1), devices.copied(tensor)
            self._small.append((slot, array.ravel(), extremes))
            if axis is not None and size > 1:
                self._logits.append((slot, array, axis))
            return slot
        values = kernel.values_of(tensor)
        size = values.numel()
        if values.is_cpu or not size:
            return self.add(kernel.on_host(values, extremes, axis))
        slot = self.absent()
        if size == 1:  # A copy, as the loop may go on to change its loss in place.
            wide = torch.promote_types(values.dtype, torch.float32)
            self._wait([values.to(wide, copy=True)], slot, lambda x: kernel.number_row(x[0]))
        elif counting is Counting.ON_REQUEST and size <= self._fetch_room and values.itemsize <= 4:
            # It comes along with the step's one transfer. Integers have been copied already.
            self._fetch_room -= size
            copy = values.to(torch.float32, copy=tensor.is_floating_point()).reshape(-1)
            self._wait([copy], slot, lambda x: kernel.of_joined(x, [size])[0].tolist())
        elif counting is Counting.ALWAYS:
            self._exactly(slot, values, extremes, axis)
        else:
            parts, finish = kernel.quick(values, axis)
            self._wait(parts, slot, lambda x: self._quick_row(slot, size, *finish(x)))
            if counting is Counting.ON_REQUEST:
                self._kept[slot] = _Kept(values, private.version(values), extremes)
        return slot

    def _measure_at_once(self, tensor: torch.Tensor, extremes: bool, axis: int | None) -> int:
        slot = self._measure(tensor, extremes, axis, Counting.NEVER)
        self._arrive(())
        if slot in self.rough:
            self._exactly(slot, kernel.values_of(tensor), extremes, axis)
            self._arrive(())
        if not extremes:
            self._values[slot, stats.MIN : stats.MAX + 1] = np.nan
        return slot

    def _arrive(self, others: Sequence["Meter"]) -> None:
        waiting = [one for meter in (self, *others) for one in meter._waiting]
        for meter in (self, *others):
            meter._waiting = []
        if waiting:
            self.has_waited = True
            numbers = iter(private.unobserved(_fetch, [p for one in waiting for p in one.parts]))
            for one in waiting:
                one.finish(np.concatenate([next(numbers) for _ in one.parts]))

    def _norm(self, gradient: torch.Tensor) -> int:
        if gradient.is_cpu:
            return self._measure(gradient, False, None, Counting.NEVER)
        slot = self.absent()
        self._norms(slot, [kernel.values_of(gradient)], {})
        return slot

    def _norms(
        self, first: int, tensors: Sequence[torch.Tensor], known: Mapping[int, torch.Tensor]
    ) -> None:
        """Into the slots from `first` on."""
        plan = kernel.grouping(tensors)
        if plan.odd:
            tensors = list(tensors)
            for place in plan.odd:
                tensors[place] = kernel.values_of(tensors[place])
            plan = kernel.grouping(tensors)
        for place in plan.alone:
            self._values[first + place] = kernel.on_host(tensors[place].detach(), False, None)
        with torch.no_grad():
            for places, offsets, sizes, is_small in plan.groups:
                members = list(map(tensors.__getitem__, places))
                # A norm in 16 bits has three digits, and in float16 it overflows.
                is_wide = members[0].dtype in kernel.SUMMED
                if is_wide and all(map(known.__contains__, map(id, members))):
                    norms = list(map(known.__getitem__, map(id, members)))
                elif is_small:
                    joined = private.joined(members).numpy()
                    self._values[first + offsets] = kernel.of_joined(joined, sizes, extremes=False)
                    continue
                else:
                    norms = private.norms(members)
                norms = (
                    norms if len(norms) <= _FEW and not norms[0].is_cpu else [torch.stack(norms)]
                )
                self._take_norms(first + offsets, members, sizes, norms)

    def _take_norms(
        self, places: Ints, tensors: list[torch.Tensor], sizes: Ints, norms: list[torch.Tensor]
    ) -> None:
        self._values[places] = kernel.row(0, math.nan)
        self._values[places, stats.SIZE] = sizes
        if norms[0].is_cpu:
            found = self._values[places, stats.NORM] = norms[0].numpy()
            trusted = (found > kernel.SMALLEST_TRUSTED_NORM) & (found < math.inf)
            for place in np.flatnonzero(~trusted):
                self._values[places[place]] = kernel.on_host(tensors[place].detach(), False, None)
            return

        def finish(found: Floats) -> None:
            self._values[places, stats.NORM] = found
            for place in np.flatnonzero(~np.isfinite(found)):
                row, is_nan = self._values[places[place]], np.isnan(found[place])
                row[stats.NORM] = 0
                row[stats.NON_FINITE] = stats.some((is_nan, not is_nan, False), sizes[place])
                self.rough.add(int(places[place]))

        self._waiting.append(_Waiting(norms, finish))

    def _wait(
        self, parts: list[torch.Tensor], slot: int, to_row: Callable[[Floats], kernel.Statistics]
    ) -> None:
        def finish(numbers: Floats) -> None:
            self._values[slot] = to_row(numbers)

        self._waiting.append(_Waiting(parts, finish))

    def _exactly(self, slot: int, values: torch.Tensor, extremes: bool, axis: int | None) -> None:
        size = values.numel()

        def to_row(numbers: Floats) -> kernel.Statistics:
            self.rough.discard(slot)
            row = kernel.exact_row(size, numbers.tolist())
            if not extremes:
                row[stats.MIN] = row[stats.MAX] = math.nan
            return row

        self._wait([kernel.exact(values, axis)], slot, to_row)

    def _quick_row(
        self, slot: int, size: int, norm: float, low: float, high: float, gap: float = math.nan
    ) -> kernel.Statistics:
        if math.isfinite(low) and math.isfinite(high):
            # Where the squares left float32's range, the largest value is the least that it can be.
            norm = max(abs(low), abs(high), norm if math.isfinite(norm) else 0.0)
            row = kernel.row(size, norm, low, high)
            row[stats.GAP] = gap if math.isfinite(gap) else math.nan
            return row
        self.rough.add(slot)
        row = kernel.row(size, 0.0)
        seen = math.isnan(high), high == math.inf, low == -math.inf
        row[stats.NON_FINITE] = stats.some(seen, size).tolist()
        return row


def _fetch(parts: list[torch.Tensor]) -> list[Floats]:
    """Scalars and vectors of any dtype and device, in one transfer."""
    places: dict[tuple[torch.device, torch.dtype], list[int]] = defaultdict(list)
    for place, part in enumerate(parts):
        places[part.device, part.dtype].append(place)
    device = parts[0].device
    widest = torch.float64 if any(dtype is torch.float64 for _, dtype in places) else torch.float32
    joined = [
        _joined([parts[p].view(-1) for p in own]).to(device, widest) for own in places.values()
    ]
    numbers = _joined(joined).cpu().numpy().astype(np.float64)
    result, start = [numbers] * len(parts), 0
    for own in places.values():
        for place in own:
            stop = start + parts[place].numel()
            result[place], start = numbers[start:stop], stop
    return result


def _joined(vectors: list[torch.Tensor]) -> torch.Tensor:
    return vectors[0] if len(vectors) == 1 else torch.cat(vectors)
