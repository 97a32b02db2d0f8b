"""A tensor in a replay, as the blame core asks about it. It stays on its device."""

from collections.abc import Iterator, Sequence

import torch

from tb_nan_plugin.recording.replay.taints import BatchRows, Kinds, kinds_between
from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.interpreter.batch_rows import Axis
from tb_nan_plugin.recording.torch.measure import kernel

_PART = 2**20  # values


class DeviceValues:
    """Implements `taints.Values`."""

    def __init__(self, numbers: torch.Tensor, axis: Axis | None) -> None:
        self.numbers, self._axis, self.size = numbers, axis, numbers.numel()
        self.low, self.high = torch.stack(kernel.extremes_of(numbers)).tolist()
        self.kinds = kinds_between(self.low, self.high)
        self.peak: float = max(-self.low, self.high)

    def rows(self, kinds: Kinds) -> BatchRows:
        if self._axis is None:
            return None
        return self._axis.rows(_holds(self.numbers, self._axis.dim, kinds))

    def first_bad(self) -> tuple[int, ...]:
        """The position of the first NaN or, if there is none, of the first Inf."""
        part, position = self.numbers, []
        while part.ndim:
            position.append(int(_holds(part, 0, self.kinds).byte().argmax()))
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
    """The values, if they can be non-finite. A complex one is shown by the sum of its parts."""
    if tensor.is_sparse:
        tensor = private.sparse_values(tensor)
    if tensor.layout is not torch.strided or not kernel.is_measurable(tensor) or not tensor.numel():
        return None
    if tensor.is_complex():
        return tensor.detach().real + tensor.detach().imag
    return tensor.detach() if tensor.dtype in kernel.REDUCED else None


def _holds(values: torch.Tensor, dim: int, kinds: Kinds) -> torch.Tensor:
    """For each index along `dim`: NaN if `kinds` is only that, and else any non-finite value."""
    low = high = values
    if others := [other for other in range(values.ndim) if other != dim]:
        low, high = values.amin(others), values.amax(others)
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
