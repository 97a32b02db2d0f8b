"""Measures the tensors of a step, and reads from an accelerator only once."""

import enum
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.torch import kernel, private


class Counting(enum.Enum):
    """When an accelerator counts a tensor's non-finite values, which takes a dozen kernels."""

    ALWAYS = enum.auto()  # It is known to hold some.
    AFTERWARDS = enum.auto()  # if its norm shows some. The tensor is unchanged until the read.
    NEVER = enum.auto()  # Each kind that shows in its norm or its extremes counts as one value.


@dataclass
class _Waiting:
    slot: int
    size: int
    parts: list[torch.Tensor]  # the results of `kernel.quick` or `kernel.exact`, then any gap
    extremes: bool
    counting: Counting
    has_gap: bool = False
    values: torch.Tensor | None = None


class Meter:
    """Each measurement gets a slot, which is its row in `read()`."""

    def __init__(self) -> None:
        self.rows: list[kernel.Row] = []
        self.rough = False  # whether some counts are only lower bounds
        self._waiting: list[_Waiting] = []
        self._read: Floats = np.empty((0, stats.FIELDS))

    @property
    def waits(self) -> bool:
        return bool(self._waiting)

    def add(self, row: kernel.Row) -> int:
        self.rows.append(row)
        return len(self.rows) - 1

    def absent(self) -> int:
        return self.add(kernel.row(0, math.nan))

    def number(self, value: float | torch.Tensor) -> int:
        if isinstance(value, torch.Tensor):
            return self.measure(value)
        return self.add(kernel.number_row(float(value)))

    def measure(
        self,
        tensor: torch.Tensor,
        *,
        extremes: bool = True,
        axis: int | None = None,
        counting: Counting = Counting.NEVER,
    ) -> int:
        slot: int = private.unobserved(self._measure, tensor, extremes, axis, counting)
        return slot

    def norms(self, tensors: Sequence[torch.Tensor], counting: Counting) -> list[int]:
        """Measures gradients or weights, which have no extremes."""
        slots: list[int] = private.unobserved(self._norms, tensors, counting)
        return slots

    def read(self, *others: "Meter") -> Floats:
        """`[slot, field]`. What `others` are waiting for comes along."""
        waiting = [(meter, one) for meter in (self, *others) for one in meter._waiting]
        for meter, _ in waiting:
            meter._waiting = []
        while waiting:  # A second round counts in the weights and gradients that are non-finite.
            parts = [part for _, one in waiting for part in one.parts]
            numbers, again = iter(private.unobserved(_fetch, parts)), []
            for meter, one in waiting:
                own = [next(numbers) for _ in one.parts]
                if one.values is None or math.isfinite(own[0]):
                    meter.rows[one.slot] = meter._finish(one, own)
                else:
                    exact = private.unobserved(kernel.exact, one.values)
                    again.append(
                        (meter, _Waiting(one.slot, one.size, exact, False, Counting.ALWAYS))
                    )
            waiting = again
        # Rows that were read before have not changed since.
        fresh = np.array(self.rows[len(self._read) :], np.float64).reshape(-1, stats.FIELDS)
        self._read = np.concatenate([self._read, fresh])
        return self._read

    def _measure(
        self, tensor: torch.Tensor, extremes: bool, axis: int | None, counting: Counting
    ) -> int:
        values = kernel.values_of(tensor)
        size = values.numel()
        if kernel.is_on_host(values) or not size:
            return self.add(kernel.on_host(values, extremes, axis))
        exact = counting is Counting.ALWAYS
        parts = kernel.exact(values) if exact else kernel.quick(values)
        if axis is not None:
            parts.append(kernel.gap(values, axis, finite=not exact))
        slot = self.absent()
        self._waiting.append(_Waiting(slot, size, parts, extremes, counting, axis is not None))
        return slot

    def _norms(self, tensors: Sequence[torch.Tensor], counting: Counting) -> list[int]:
        slots, alike = [], defaultdict(list)
        for values in map(kernel.values_of, tensors):
            if kernel.is_on_host(values) or not values.numel():
                slots.append(self.add(kernel.on_host(values, False, None)))
            else:
                slots.append(self.absent())
                alike[values.device, values.dtype].append((slots[-1], values))
        for group in alike.values():
            members = [values for _, values in group]
            results = zip(private.norms(members, 2), private.norms(members, math.inf), strict=True)
            for (slot, values), (norm, peak) in zip(group, results, strict=True):
                one = _Waiting(slot, values.numel(), [norm, peak, peak], False, counting)
                one.values = values if counting is Counting.AFTERWARDS else None
                self._waiting.append(one)
        return slots

    def _finish(self, one: _Waiting, numbers: list[float]) -> kernel.Row:
        gap = numbers.pop() if one.has_gap else math.nan
        if one.counting is Counting.ALWAYS:
            row = kernel.exact_row(one.size, numbers)
        else:
            row = self._from_quick(one, *numbers)
        row[stats.GAP] = gap if math.isfinite(gap) else math.nan
        if not one.extremes:
            row[stats.MIN] = row[stats.MAX] = math.nan
        return row

    def _from_quick(self, one: _Waiting, norm: float, low: float, high: float) -> kernel.Row:
        if kernel.SMALLEST_TRUSTED_NORM < norm < math.inf or low == high == 0:
            return kernel.row(one.size, norm, low, high)
        if one.size == 1:
            return kernel.number_row(high)
        if math.isfinite(low) and math.isfinite(high):  # The squares left float32's range.
            least = max(abs(low), abs(high), norm if math.isfinite(norm) else 0.0)
            return kernel.row(one.size, least, low, high)
        self.rough = True
        row = kernel.row(one.size, 0.0)
        row[stats.NON_FINITE] = math.isnan(norm), high == math.inf, low == -math.inf
        return row


def _fetch(parts: list[torch.Tensor]) -> list[float]:
    """Scalars of any dtype and device, in one transfer."""
    places: dict[tuple[torch.device, torch.dtype], list[int]] = defaultdict(list)
    for place, part in enumerate(parts):
        places[part.device, part.dtype].append(place)
    device = parts[0].device
    widest = torch.float32 if device.type == "mps" else torch.float64
    stacks = [torch.stack([parts[p] for p in own]).to(device, widest) for own in places.values()]
    numbers = np.empty(len(parts))
    numbers[np.concatenate(list(places.values()))] = torch.cat(stacks).tolist()
    return list(numbers.tolist())
