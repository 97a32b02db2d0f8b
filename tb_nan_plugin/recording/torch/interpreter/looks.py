"""A close look at one op of a replay: its operands and its result, on the host."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch

from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.frameworks.pytorch import PYTORCH
from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.replay import batch_rows, origin_ops, producers
from tb_nan_plugin.recording.replay.batch_rows import BatchRows, Labels
from tb_nan_plugin.recording.replay.nodes import Node
from tb_nan_plugin.recording.replay.origin_ops import Look, Position
from tb_nan_plugin.recording.replay.producers import Kept, OpValues
from tb_nan_plugin.recording.replay.values import larger_parts
from tb_nan_plugin.recording.torch.guard.copies import as_array
from tb_nan_plugin.recording.torch.hooks import nests, private
from tb_nan_plugin.recording.torch.measure import kernel

CLASS_LOSSES = ("aten::nll_loss_forward", "aten::nll_loss2d_forward")

# Ops that raise on an index out of range, each with the type that it has as an origin op.
REFUSING = {**dict.fromkeys(CLASS_LOSSES, "aten::nll_loss"), "aten::embedding": "aten::embedding"}

_LARGE = 2**18  # values: copies of more would add much to the peak of a step

Operand = torch.Tensor | float


def operands_of(arguments: Mapping[str, Any], pointwise: bool) -> list[Operand]:
    """In the order of `OriginOp.operands`. Only a pointwise op's numbers are values."""
    found: list[Operand] = []
    for name, value in arguments.items():
        if type(value) in (int, float) or (type(value) is bool and name == "other"):
            found += [value] if pointwise and name not in ("alpha", "value") else []
        elif name != "out":
            found += [tensor for _, tensor in nests.tensors(value)]
    return found


class Spot(NamedTuple):
    """The first non-finite value of a large result."""

    position: Position
    shape: torch.Size


def is_large(tensor: torch.Tensor) -> bool:
    return tensor.layout is torch.strided and tensor.is_floating_point() and tensor.numel() > _LARGE


@dataclass
class Seen:
    """Made before the op runs, as it may work in place.

    For a large tensor it has an array of that shape, which repeats the few values that matter.
    """

    arguments: dict[str, Any]  # with arrays for tensors
    operands: list[np.ndarray]
    magnitude: float  # the largest finite value among those
    spot: Spot | None
    results: list[np.ndarray] = field(default_factory=list)

    @classmethod
    def before(
        cls, op: str, arguments: Mapping[str, Any], pointwise: bool, spot: Spot | None
    ) -> "Seen":
        def array_of(tensor: torch.Tensor) -> np.ndarray:
            if not is_large(tensor):
                return _array(tensor)
            is_first = tensor is arguments.get("self")
            return _stand_in(tensor, _essence(op, arguments) if is_first else None, spot)

        arrays = {id(tensor): array_of(tensor) for _, tensor in nests.tensors(dict(arguments))}
        given = operands_of(arguments, pointwise)
        operands = [
            arrays[id(one)] if isinstance(one, torch.Tensor) else np.array(float(one))
            for one in given
        ]
        peaks = (
            _largest_finite(one, array)
            for one, array in zip(given, operands, strict=True)
            if array.dtype.kind not in "biu"
        )
        named = nests.rebuilt(dict(arguments), torch.Tensor, lambda tensor: arrays[id(tensor)])
        return cls(named, operands, max(peaks, default=0.0), spot)

    def after(self, results: Sequence[torch.Tensor]) -> None:
        self.results = [
            _stand_in(one, None, self.spot) if is_large(one) else _array(one) for one in results
        ]


def look_at(node: Node, own: Seen, forward: Seen | None) -> Look | None:
    """None if the op's results were finite this time."""
    floats = (result for result in own.results if result.dtype.kind == "f")
    result = next((one for one in floats if not np.isfinite(_distinct(one)).all()), None)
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
        position=own.spot.position if own.spot and own.spot.shape == result.shape else None,
        magnitude=own.magnitude,
    )


def bad_index(node: Node, seen: Seen, labels: Labels) -> tuple[Look, BatchRows] | None:
    """For one of the `REFUSING` that raised. `labels` are those of its scores or its indices."""
    arguments, is_lookup = seen.arguments, node.facts.kind is OpKind.LOOKUP
    indices = arguments["indices" if is_lookup else "target"]
    count = len(arguments["weight"]) if is_lookup else arguments["self"].shape[:2][-1]
    wrong = (indices != arguments.get("ignore_index")) & ((indices < 0) | (indices >= count))
    if not wrong.any():
        return None
    index = float(indices[wrong].flat[0])
    look = Look(seen.operands, np.array(np.nan), lambda _: (index, count), magnitude=seen.magnitude)
    return look, batch_rows.rows_of(labels, wrong) if is_lookup else _rows(wrong, labels)


def rows_of_picked_masks(node: Node, seen: Seen, labels: Labels) -> BatchRows:
    """A class loss is one number, but its operands show which targets are masked classes.

    If it ignores every target, all the rows have a part in that.
    """
    if node.type not in CLASS_LOSSES or seen.arguments["self"].ndim == 1:
        return None
    targets, counted = _counted_targets(seen)
    picked = np.take_along_axis(seen.arguments["self"], targets[:, None], 1)[:, 0]
    return _rows(counted & ~np.isfinite(picked) if counted.any() else ~counted, labels)


def _rows(marked: np.ndarray, labels: Labels) -> BatchRows:
    """`marked` has the shape of a class loss's targets, and `labels` are those of its scores."""
    if labels is None or labels.shape[1:2] != (1,):
        return None
    return batch_rows.rows_of(labels, np.expand_dims(marked, 1))


def _array(tensor: torch.Tensor) -> np.ndarray:
    values = private.sparse_values(tensor) if tensor.is_sparse else tensor
    array = as_array(values)
    return larger_parts(array, np.where) if array.dtype.kind == "c" else array


def _essence(op: str, arguments: Mapping[str, Any]) -> torch.Tensor | None:
    """What this module reads of a large first operand, along its axis of classes."""
    values: torch.Tensor = arguments["self"]
    if op in CLASS_LOSSES and values.ndim > 1:
        return values.gather(1, arguments["target"].clamp(0, values.size(1) - 1).unsqueeze(1))
    is_softmax = PYTORCH.op(op).kind is OpKind.SOFTMAX and "dim" in arguments
    return values.amax(arguments["dim"], keepdim=True) if is_softmax else None


def _stand_in(tensor: torch.Tensor, essence: torch.Tensor | None, spot: Spot | None) -> np.ndarray:
    """With no `essence`, it repeats the tensor's value at the `spot`."""
    if essence is None:
        essence = tensor[(0,) * tensor.ndim]
        with contextlib.suppress(RuntimeError):  # It has another shape, so no value of it is read.
            essence = tensor.expand(spot.shape)[spot.position] if spot else essence
    return np.broadcast_to(_array(essence), tensor.shape)


def _distinct(array: np.ndarray) -> np.ndarray:
    """Without the repeats of a stand-in."""
    return array[tuple(slice(None if stride else 1) for stride in array.strides)]


def _largest_finite(operand: Operand, array: np.ndarray) -> float:
    if not isinstance(operand, torch.Tensor) or not is_large(operand):
        return origin_ops.largest_finite(array)
    row = kernel.exact_row(operand.numel(), kernel.exact(operand.detach()).tolist())
    return float(np.nan_to_num(max(-row[stats.MIN], row[stats.MAX])))


def _special_operands(node: Node, seen: Seen, position: Position) -> Sequence[float]:
    """What `OpKind` asks for, of the ops that are not pointwise."""
    arguments, kind = seen.arguments, node.facts.kind
    if kind is OpKind.SOFTMAX and len(position) == arguments["self"].ndim:
        return origin_ops.largest_of_row(arguments["self"], arguments["dim"], position)
    if node.facts.of_labels and (arguments["target"] == arguments["ignore_index"]).all():
        return [arguments["ignore_index"]]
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
        return [origin_ops.frames_needed(label), float(arguments["input_lengths"][row])]
    return []


def _counted_targets(seen: Seen) -> tuple[np.ndarray, np.ndarray]:
    """A class loss's targets, and which of them are neither ignored nor of weight 0."""
    targets, weights = seen.arguments["target"], seen.arguments["weight"]
    counted = targets != seen.arguments["ignore_index"]
    targets = np.where(counted, targets, 0)
    return targets, counted if weights is None else counted & (weights[targets] != 0)


def producers_by_number(origin: Node, numbers: Mapping[Node, int]) -> dict[int, Node]:
    """The ops whose values are needed to follow that one's operand back."""
    return {numbers[node]: node for node in producers.wanted(origin) if node in numbers}


def kept_of(nodes: Mapping[int, Node], seen: Mapping[int, Seen]) -> Kept:
    """The values of those ops, by their numbers, as far as they are small."""
    ran = ((node, seen[n]) for n, node in nodes.items() if n in seen and seen[n].results)
    values = {node: OpValues(own.operands, own.results[0]) for node, own in ran}
    return {node: own for node, own in values.items() if own.is_small}
