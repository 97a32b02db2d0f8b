"""A close look at one op of a replay: its operands and its result, on the host."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.recording.blame import births
from tb_nan_plugin.recording.blame.births import Look, Position
from tb_nan_plugin.recording.blame.nodes import Node
from tb_nan_plugin.recording.torch.guard.copies import as_array
from tb_nan_plugin.recording.torch.hooks import nests, private
from tb_nan_plugin.recording.torch.replay.batch_rows import Axis

CLASS_LOSSES = ("aten::nll_loss_forward", "aten::nll_loss2d_forward")

BAD_LABEL = "aten::nll_loss"  # the type of a birth at which one of those raised

Operand = torch.Tensor | float


def operands_of(arguments: Mapping[str, Any], pointwise: bool) -> list[Operand]:
    """In the order of `Birth.operands`. Only a pointwise op's numbers are values."""
    found: list[Operand] = []
    for name, value in arguments.items():
        if type(value) in (int, float):
            found += [value] if pointwise and name not in ("alpha", "value") else []
        elif name != "out":
            found += [tensor for _, tensor in nests.tensors(value)]
    return found


@dataclass
class Seen:
    """Made before the op runs, as it may work in place."""

    arguments: dict[str, Any]  # with arrays for tensors
    operands: list[np.ndarray]
    results: list[np.ndarray] = field(default_factory=list)

    @classmethod
    def before(cls, arguments: Mapping[str, Any], pointwise: bool) -> "Seen":
        arrays = {id(tensor): _array(tensor) for _, tensor in nests.tensors(dict(arguments))}
        return cls(
            nests.rebuilt(dict(arguments), torch.Tensor, lambda tensor: arrays[id(tensor)]),
            [
                arrays[id(one)] if isinstance(one, torch.Tensor) else np.array(float(one))
                for one in operands_of(arguments, pointwise)
            ],
        )

    def after(self, results: Sequence[torch.Tensor]) -> None:
        self.results = [_array(result) for result in results]


def look_at(node: Node, own: Seen, forward: Seen | None) -> Look | None:
    """None if the op's results were finite this time."""
    floats = (result for result in own.results if result.dtype.kind == "f")
    result = next((result for result in floats if not np.isfinite(result).all()), None)
    if result is None:
        return None
    named = node.forward or node
    return Look(
        own.operands,
        result,
        lambda position: _special_operands(named, forward or own, position),
        empty=node.type in CLASS_LOSSES and not _counted_targets(own)[1].any(),
        forward_operands=forward.operands if forward else (),
        incoming=own.operands[0] if node.forward and node.pointwise and own.operands else None,
    )


def bad_label(seen: Seen, axis: Axis | None) -> tuple[Look, frozenset[int] | None] | None:
    """For a class loss that raised: what it would have given on a GPU, and the rows."""
    targets, classes = seen.arguments["target"], seen.arguments["self"].shape[:2][-1]
    wrong = (targets != seen.arguments["ignore_index"]) & ((targets < 0) | (targets >= classes))
    if not wrong.any():
        return None
    label = float(targets[wrong].flat[0])
    return Look(seen.operands, np.array(np.nan), lambda _: (label, classes)), _rows(wrong, axis)


def rows_of_picked_masks(node: Node, seen: Seen, axis: Axis | None) -> frozenset[int] | None:
    """A class loss is one number, but its operands show which targets are masked classes."""
    if node.type not in CLASS_LOSSES or seen.arguments["self"].ndim == 1:
        return None
    targets, counted = _counted_targets(seen)
    picked = np.take_along_axis(seen.arguments["self"], targets[:, None], 1)[:, 0]
    return _rows(counted & ~np.isfinite(picked), axis)


def _rows(marked: np.ndarray, axis: Axis | None) -> frozenset[int] | None:
    if axis is None or axis.dim != 0 or not marked.ndim:
        return None
    return axis.rows(torch.from_numpy(marked.reshape(len(marked), -1).any(axis=1)))


def _array(tensor: torch.Tensor) -> np.ndarray:
    values = private.sparse_values(tensor) if tensor.is_sparse else tensor
    array = as_array(values).copy()
    # A complex value is shown by its size.
    return np.where(np.isnan(array), np.nan, np.abs(array)) if array.dtype.kind == "c" else array


def _special_operands(node: Node, seen: Seen, position: Position) -> Sequence[float]:
    """What `OpKind` asks for, of the ops that are not pointwise."""
    arguments, kind = seen.arguments, node.facts.kind
    if kind is OpKind.SOFTMAX and len(position) == arguments["self"].ndim:
        return births.largest_of_row(arguments["self"], arguments["dim"], position)
    if kind is OpKind.SPREAD:  # It divides by one less than the number of values.
        values = arguments["self"]
        count = math.prod(values.shape[dim] for dim in arguments.get("dim") or range(values.ndim))
        return [0.0] if count <= 1 else []
    if kind is OpKind.ALIGNMENT and len(position) == 1:
        (row,) = position
        lengths, targets = [int(n) for n in arguments["target_lengths"]], arguments["targets"]
        label = (targets[row] if targets.ndim == 2 else targets[sum(lengths[:row]) :])[
            : lengths[row]
        ]
        return [births.frames_needed(label), float(arguments["input_lengths"][row])]
    return []


def _counted_targets(seen: Seen) -> tuple[np.ndarray, np.ndarray]:
    """A class loss's targets, and which of them are neither ignored nor of weight 0."""
    targets, weights = seen.arguments["target"], seen.arguments["weight"]
    counted = targets != seen.arguments["ignore_index"]
    targets = np.where(counted, targets, 0)
    return targets, counted if weights is None else counted & (weights[targets] != 0)
