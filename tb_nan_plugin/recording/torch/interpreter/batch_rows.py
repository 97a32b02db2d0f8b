"""How each of PyTorch's ops moves the batch's rows.

Where the rows lie is kept for a storage, as a stride. So views, transposes and reshapes need no
following, and only ops that compute do.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from tb_nan_plugin.recording.replay import batch_rows
from tb_nan_plugin.recording.replay.batch_rows import MOST_LABELS, Axes, Labels

# With the names of the left and the right factor.
_MATMULS = {
    "aten::mm": ("self", "mat2"),
    "aten::bmm": ("self", "mat2"),
    "aten::addmm": ("mat1", "mat2"),
    "aten::baddbmm": ("batch1", "batch2"),
}
# These move the values of an argument about, so they are run on the labels.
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


@dataclass
class Spacing:
    """The element at offset `i` of a storage belongs to row `rows[i // stride % len(rows)]`."""

    stride: int
    rows: np.ndarray
    _views: dict[object, Labels] = field(default_factory=dict)

    @classmethod
    def of(cls, tensor: torch.Tensor, labels: np.ndarray) -> "Spacing | None":
        """None unless the axes along which the rows differ are neighbours in memory."""
        order = sorted(range(tensor.ndim), key=tensor.stride, reverse=True)
        axes = [axis for axis in order if labels.shape[axis] > 1]
        for outer, inner in zip(axes, axes[1:], strict=False):
            if tensor.stride(outer) != tensor.stride(inner) * tensor.size(inner):
                return None
        stride = tensor.stride(axes[-1]) if axes else 1
        return cls(stride, labels.transpose(order).ravel()) if stride and labels.size else None

    def labels(self, view: torch.Tensor) -> Labels:
        key = (view.shape, view.stride(), int(view.storage_offset()))
        if key not in self._views:
            self._views[key] = self._labels(*key) if view.numel() else None
        return self._views[key]

    def _labels(self, shape: Sequence[int], strides: Sequence[int], offset: int) -> Labels:
        offsets = np.full([1] * len(shape), offset)
        for axis, (size, stride) in enumerate(zip(shape, strides, strict=True)):
            if size * stride > self.stride and stride % (self.stride * len(self.rows)):
                if offsets.size * size > MOST_LABELS:
                    return None
                offsets = offsets + stride * np.arange(size).reshape(
                    -1, *[1] * len(shape[axis + 1 :])
                )
        return batch_rows.compressed(np.asarray(self.rows[offsets // self.stride % len(self.rows)]))


def axes_of(op: str, arguments: Mapping[str, Any], name: str, rank: int, result: int) -> Axes:
    """For the argument `name` of an op that is not pointwise, and moves no rows."""
    if op in _MATMULS:
        if name not in _MATMULS[op]:
            return batch_rows.pointwise(rank, result)
        return batch_rows.matmul(rank, result, is_left=name == _MATMULS[op][0])
    if op == "aten::stack":
        return {axis: axis + (axis >= arguments.get("dim", 0) % result) for axis in range(rank)}
    if result < rank and (along := arguments.get("dim")) is not None:
        reduced = along if isinstance(along, list | tuple) else [along]
        return batch_rows.reduction(rank, reduced, keeps_axes=False)
    return batch_rows.leading(rank)


def moved_argument(op: str, arguments: Mapping[str, Any], first: Labels) -> str | None:
    """The argument whose rows this op may reorder. `first` are the labels of its first one."""
    short = op.removeprefix("aten::")
    moved = _GATHERS.get(short) or _SCATTERS.get(short)
    along = arguments.get("dim", 0 if short == "cat" else None)
    if moved and first is not None and first.size > 1 and isinstance(along, int):
        return moved if first.shape[along] > 1 else None
    return moved


def follow_moved(
    op: Callable[..., Any],
    arguments: Mapping[str, Any],
    moved: str,
    labels_of: Callable[[torch.Tensor], Labels],
    output: torch.Tensor,
) -> Labels:
    given, scatters = arguments[moved], moved in _SCATTERS.values()
    parts: Sequence[torch.Tensor] = given if isinstance(given, list | tuple) else [given]
    if "reduce" in arguments or not output.ndim or not 0 < output.numel() <= MOST_LABELS:
        return None

    def run(numbers: list[np.ndarray]) -> list[np.ndarray]:
        tensors = [
            torch.from_numpy(own).to(part.device).expand(part.shape)
            for own, part in zip(numbers, parts, strict=True)
        ]
        changed = {moved: tensors if parts is given else tensors[0]}
        if scatters:
            changed["self"] = torch.zeros(output.shape, device=output.device)
        return [op(**{**arguments, **changed}).numpy(force=True)]

    return batch_rows.moved(run, list(map(labels_of, parts)), adds=scatters)[0]
