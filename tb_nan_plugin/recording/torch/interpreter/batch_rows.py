"""Follows the batch's rows through the ops of a replay.

Where the rows lie is kept for a storage, as a stride. So views, transposes and reshapes need no
following, and only ops that compute do.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

_PRODUCTS = ("aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm")
# These move the values of an argument about, so their rows are found by moving the rows' numbers.
_GATHERS = {
    **dict.fromkeys(("index", "index_select", "gather", "masked_select", "take"), "self"),
    **dict.fromkeys(("flip", "roll", "repeat"), "self"),
    "cat": "tensors",
}
_SCATTERS = {
    **dict.fromkeys(("scatter", "scatter_add"), "src"),
    **dict.fromkeys(("index_add", "index_copy", "masked_scatter"), "source"),
    **dict.fromkeys(("index_put", "_index_put_impl"), "values"),
}
_LARGEST_MOVED = 2**24  # values

Labels = tuple[int, ...]  # the batch row at each place, or -1 for none


class Spacing(NamedTuple):
    """The element at offset `i` of a storage belongs to row `labels[i // stride % len(labels)]`."""

    stride: int
    labels: Labels


class Axis(NamedTuple):
    """Index `i` along `dim` of a tensor belongs to row `labels[i // repeat % len(labels)]`."""

    dim: int
    repeat: int
    labels: Labels

    def spacing(self, tensor: torch.Tensor) -> Spacing:
        return Spacing(tensor.stride(self.dim) * self.repeat, self.labels)

    def along(self, length: int) -> np.ndarray:
        """The row of each index."""
        return np.array(self.labels)[np.arange(length) // self.repeat % len(self.labels)]

    def others(self, tensor: torch.Tensor) -> list[int]:
        return [dim for dim in range(tensor.ndim) if dim != self.dim]

    def rows(self, marked: torch.Tensor) -> frozenset[int]:
        """`marked` has an entry for each index."""
        return frozenset(self.along(len(marked))[marked.cpu().numpy()].tolist()) - {-1}


def first_axis(size: int) -> Axis:
    return Axis(0, 1, tuple(range(size)))


def axis_of(tensor: torch.Tensor, spacing: Spacing | None) -> Axis | None:
    if spacing is None:
        return None
    for dim, (length, stride) in enumerate(zip(tensor.shape, tensor.stride(), strict=True)):
        if 0 < stride <= spacing.stride and spacing.stride % stride == 0:
            repeat = spacing.stride // stride
            if length and length % (repeat * len(spacing.labels)) == 0:
                return Axis(dim, repeat, spacing.labels)
    return _axis_of_slice(tensor, spacing)


def _axis_of_slice(tensor: torch.Tensor, spacing: Spacing) -> Axis | None:
    """Some of the rows, as `chunk` gives."""
    if spacing.stride <= 0 or spacing.stride not in tensor.stride():
        return None
    dim, first = (
        tensor.stride().index(spacing.stride),
        int(tensor.storage_offset()) // spacing.stride,
    )
    labels = spacing.labels[first : first + tensor.size(dim)]
    return Axis(dim, 1, labels) if labels and len(labels) == tensor.size(dim) else None


def follow(
    op: str,
    arguments: Mapping[str, Any],
    name: str,
    tensor: torch.Tensor,
    axis: Axis,
    output: torch.Tensor,
    pointwise: bool,
) -> Axis | None:
    """Where the rows of the argument `name` are in `output`, if they are still apart."""
    dim, length = axis.dim, tensor.size(axis.dim)
    if pointwise:
        dim += output.ndim - tensor.ndim
    elif op in _PRODUCTS:
        summed = tensor.ndim - (2 if name in ("mat2", "batch2") else 1)
        if dim == summed and (name != "self" or op in ("aten::mm", "aten::bmm")):
            return None
    elif op == "aten::stack":
        dim += arguments.get("dim", 0) % output.ndim <= dim
    elif output.ndim < tensor.ndim and (along := arguments.get("dim")) is not None:
        reduced = [d % tensor.ndim for d in (along if isinstance(along, list | tuple) else [along])]
        if dim in reduced:
            return None
        dim -= sum(d < dim for d in reduced)
    fits = 0 <= dim < output.ndim and output.size(dim) == length
    return axis._replace(dim=dim) if fits else None


def moved_argument(op: str, arguments: Mapping[str, Any], axis: Axis | None) -> str | None:
    """The argument whose rows this op may reorder. `axis` is that of its first one."""
    short = op.removeprefix("aten::")
    moved = _GATHERS.get(short) or _SCATTERS.get(short)
    along = arguments.get("dim", 0 if short == "cat" else None)
    if moved and axis and isinstance(along, int):
        first = arguments["tensors"][0] if short == "cat" else arguments["self"]
        return moved if along % max(first.ndim, 1) == axis.dim else None
    return moved


def follow_moved(
    op: Callable[..., Any],
    arguments: Mapping[str, Any],
    moved: str,
    axis_in: Callable[[torch.Tensor], Axis | None],
    output: torch.Tensor,
) -> Axis | None:
    """Runs the op on the rows' numbers in place of the values of the argument `moved`."""
    given = arguments.get(moved)
    parts: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(part, torch.Tensor) for part in parts) or "reduce" in arguments:
        return None
    axes = [axis_in(part) for part in parts]
    if not any(axes) or not output.ndim or not 0 < output.numel() <= _LARGEST_MOVED:
        return None

    def run(power: int) -> torch.Tensor:
        """Numbers count from 1, which leaves 0 for a place that no row reaches."""
        numbers = [_numbers(part, axis, power) for part, axis in zip(parts, axes, strict=True)]
        changed = {moved: numbers if isinstance(given, list | tuple) else numbers[0]}
        if moved in _SCATTERS.values():
            changed["self"] = torch.zeros(output.shape, device=output.device)
        result: torch.Tensor = op(**{**arguments, **changed})
        return result

    numbers = run(1)
    if moved in _SCATTERS.values():  # Rows that are added into one place are no longer apart.
        numbers = numbers.div_(run(0).clamp_(min=1))
        if not torch.allclose(numbers.square().mul_(run(0)), run(2)):
            return None
    for dim in range(numbers.ndim):
        others = [d for d in range(numbers.ndim) if d != dim]
        high = numbers.amax(others, keepdim=True) if others else numbers
        if bool(((numbers == high) | (numbers == 0)).all()):
            return Axis(dim, 1, tuple(round(number) - 1 for number in high.flatten().tolist()))
    return None


def _numbers(tensor: torch.Tensor, axis: Axis | None, power: int) -> torch.Tensor:
    if axis is None:
        return torch.zeros((), device=tensor.device).expand(tensor.shape)
    numbers = axis.along(tensor.size(axis.dim)) + 1.0
    shape = [-1 if dim == axis.dim else 1 for dim in range(tensor.ndim)]
    values = torch.tensor(np.where(numbers > 0, numbers**power, 0), dtype=torch.float32)
    return values.to(tensor.device).view(shape).expand(tensor.shape)
