"""A tensor in a replay, as the replay engine asks about it. It stays on its device."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from tb_nan_plugin.recording.replay import batch_rows
from tb_nan_plugin.recording.replay.batch_rows import BatchRows, Labels
from tb_nan_plugin.recording.replay.values import Kinds, kinds_between, larger_parts
from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.measure import kernel

_PART = 2**20  # values


class DeviceValues:
    """Implements `Values`."""

    def __init__(self, numbers: torch.Tensor, labels: Labels) -> None:
        self.numbers, self.labels, self.size = numbers, labels, numbers.numel()
        low, high = torch.stack(kernel.extremes_of(numbers)).tolist()
        self.extremes, self.kinds = (low, high), kinds_between(low, high)

    def rows(self, kinds: Kinds) -> BatchRows:
        if self.labels is None:
            return None
        marked = _holds(self.numbers, batch_rows.shared_axes(self.labels), kinds)
        return batch_rows.rows_of(self.labels, marked.numpy(force=True))

    def sums(self, axes: tuple[int, ...] | None) -> np.ndarray:
        wide = torch.promote_types(self.numbers.dtype, torch.float32)
        axes = tuple(range(self.numbers.ndim)) if axes is None else axes
        sums = self.numbers.sum(axes, keepdim=True, dtype=wide) if axes else self.numbers.to(wide)
        return sums.numpy(force=True)

    def first_bad(self) -> tuple[int, ...]:
        """The position of the first NaN or, if there is none, of the first Inf."""
        part, position = self.numbers, []
        while part.ndim:
            position.append(int(_holds(part, range(1, part.ndim), self.kinds).byte().argmax()))
            part = part[position[-1]]
        return tuple(position)

    def overlaps(self, operand: "DeviceValues") -> bool:
        parts = _in_parts([self.numbers, operand.numbers])
        return any(_non_finite(own).logical_and_(_non_finite(other)).any() for own, other in parts)

    def is_fresh(self, operands: Sequence["DeviceValues"]) -> bool:
        for own, *others in _in_parts([self.numbers, *(one.numbers for one in operands)]):
            fresh = own.isnan() if Kinds.NAN in self.kinds else _non_finite(own)
            for other in others:
                fresh.logical_and_(_non_finite(other).logical_not_())
            if fresh.any():
                return True
        return False


def numbers(tensor: torch.Tensor) -> torch.Tensor | None:
    """This rank's values, if they can be non-finite."""
    tensor = private.local(tensor)
    if tensor.is_sparse:
        tensor = private.sparse_values(tensor)
    if tensor.layout is not torch.strided or not kernel.is_measurable(tensor) or not tensor.numel():
        return None
    if tensor.is_complex():
        return larger_parts(tensor.detach(), torch.where)
    return tensor.detach() if tensor.dtype in kernel.REDUCED else None


def _holds(values: torch.Tensor, axes: Sequence[int], kinds: Kinds) -> torch.Tensor:
    """Anywhere along `axes`: NaN if `kinds` is only that, and else any non-finite value."""
    low = high = values
    if axes:
        low, high = values.amin(tuple(axes), True), values.amax(tuple(axes), True)
    return high.isnan() if kinds == Kinds.NAN else _non_finite(low).logical_or_(_non_finite(high))


def _in_parts(tensors: Sequence[torch.Tensor]) -> Iterator[tuple[torch.Tensor, ...]]:
    """Broadcast to one shape, and cut so that masks of them take little memory."""
    alike = torch.broadcast_tensors(*tensors)
    if alike[0].numel() <= _PART:
        return iter([tuple(alike)])
    count, dim = alike[0].numel() // _PART, max(range(alike[0].ndim), key=alike[0].size)
    return zip(*(tensor.chunk(count, dim) for tensor in alike), strict=True)


def _non_finite(values: torch.Tensor) -> torch.Tensor:
    """`isfinite` would take a copy of the values."""
    return values.isnan().logical_or_(values == torch.inf).logical_or_(values == -torch.inf)
