"""Follows the batch's rows through the ops of a replay.

Where the rows lie is kept for a storage, as a stride. So views, transposes and reshapes need no
following, and only ops that compute do.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch

_PRODUCTS = ("aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm")


class Spacing(NamedTuple):
    """The element at offset `i` of a storage belongs to row `i // stride % size`."""

    stride: int
    size: int


class Axis(NamedTuple):
    """Index `i` along `dim` of a tensor belongs to row `i // repeat % size`."""

    dim: int
    repeat: int
    size: int

    def spacing(self, tensor: torch.Tensor) -> Spacing:
        return Spacing(tensor.stride(self.dim) * self.repeat, self.size)

    def rows(self, marked: torch.Tensor) -> frozenset[int]:
        hit = marked.movedim(self.dim, 0).reshape(marked.size(self.dim), -1).any(1)
        return frozenset(i // self.repeat % self.size for i in hit.nonzero().flatten().tolist())


def axis_of(tensor: torch.Tensor, spacing: Spacing | None) -> Axis | None:
    for dim, (length, stride) in enumerate(zip(tensor.shape, tensor.stride(), strict=True)):
        if spacing and 0 < stride <= spacing.stride and spacing.stride % stride == 0:
            repeat = spacing.stride // stride
            if length and length % (repeat * spacing.size) == 0:
                return Axis(dim, repeat, spacing.size)
    return None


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
    elif op == "aten::index" and name == "self":
        picks = arguments["indices"][dim] if dim < len(arguments["indices"]) else None
        if picks is not None and picks.tolist() != list(range(length)):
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
