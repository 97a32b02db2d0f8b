"""A tensor in a replay, as the blame core asks about it. It stays on its device."""

from collections.abc import Sequence

import torch

from tb_nan_plugin.recording.blame.taints import BatchRows, Kinds, kinds_between
from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.measure import kernel
from tb_nan_plugin.recording.torch.replay.batch_rows import Axis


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
        low = high = self.numbers
        if others := self._axis.others(self.numbers):
            low, high = low.amin(others), high.amax(others)
        bad = high.isnan() if kinds == Kinds.NAN else ~(low.isfinite() & high.isfinite())
        return self._axis.rows(bad)

    def overlaps(self, operand: "DeviceValues") -> bool:
        both = _non_finite(self.numbers).logical_and_(_non_finite(operand.numbers))
        return bool(both.any())

    def is_fresh(self, operands: Sequence["DeviceValues"]) -> bool:
        fresh = self.numbers.isnan() if Kinds.NAN in self.kinds else _non_finite(self.numbers)
        for operand in operands:
            fresh.logical_and_(_non_finite(operand.numbers).logical_not_())
        return bool(fresh.any())


def numbers(tensor: torch.Tensor) -> torch.Tensor | None:
    """The values, if they can be non-finite. A complex one is shown by the sum of its parts."""
    if tensor.is_sparse:
        tensor = private.sparse_values(tensor)
    if tensor.layout is not torch.strided or not kernel.is_measurable(tensor) or not tensor.numel():
        return None
    if tensor.is_complex():
        return tensor.detach().real + tensor.detach().imag
    return tensor.detach() if tensor.dtype in kernel.REDUCED else None


def _non_finite(values: torch.Tensor) -> torch.Tensor:
    """`isfinite` would take a copy of the values."""
    return values.isnan().logical_or_(values == torch.inf).logical_or_(values == -torch.inf)
