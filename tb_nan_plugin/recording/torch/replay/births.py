"""Describes the op at which a non-finite value first appears."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import torch

from tb_nan_plugin.format.notes import Birth
from tb_nan_plugin.recording.torch import nests
from tb_nan_plugin.recording.torch.replay.batch_rows import Axis
from tb_nan_plugin.recording.torch.source_lines import Line

SOFTMAXES = ("aten::_softmax", "aten::_log_softmax")
_SPREADS = ("aten::std", "aten::var", "aten::std_mean", "aten::var_mean")
_CLASS_LOSSES = ("aten::nll_loss_forward", "aten::nll_loss2d_forward")
ALIGNMENT = "aten::_ctc_loss"


@dataclass(eq=False)
class OpRun:
    """An op that has run. One of the forward pass is kept, to name its backward ops by."""

    name: str
    arguments: dict[str, Any]  # as they were before it ran
    pointwise: bool
    line: Line
    layer: str | None
    forward: "OpRun | None" = None  # for an op of the backward pass
    feeders: list["OpRun"] = field(default_factory=list)  # the pointwise ops that made its operands
    feeds_select: bool = False
    axes: dict[torch.Size, Axis] = field(default_factory=dict)  # of its operands and results

    def tensors(self) -> list[torch.Tensor]:
        return [t for _, t in nests.tensors(self.arguments) if t.is_floating_point()]

    def operands_at(self, position: tuple[int, ...], shape: torch.Size) -> list[float]:
        """Of a pointwise op. Empty if they do not have that shape."""
        try:
            return list(self._operands_at(position, shape)) if self.pointwise else []
        except RuntimeError:
            return []

    def _operands_at(self, position: tuple[int, ...], shape: torch.Size) -> Iterator[float]:
        for name, value in self.arguments.items():
            if isinstance(value, torch.Tensor) and not value.is_complex():
                yield float(value.expand(shape)[position])
            elif type(value) in (int, float) and name != "alpha":
                yield float(value)


def first_position(marked: torch.Tensor) -> tuple[int, ...]:
    return tuple(marked.nonzero()[0].tolist())


def describe(ran: OpRun, output: torch.Tensor, harmed: torch.Tensor, masked: bool) -> Birth:
    """`harmed` marks the elements of `output` that this op made non-finite."""
    position, named = first_position(harmed), ran.forward or ran
    operands = named.operands_at(position, output.shape) or _special_operands(ran, position)
    tensors = [t for t in ran.tensors() if t.layout is torch.strided]
    peaks = (t.nan_to_num(0, 0, 0).abs().max().item() for t in tensors if t.numel())
    return Birth(
        type=named.name,
        result=_kind(float(output[position])),
        dtype=str(output.dtype).removeprefix("torch."),
        operands=tuple(map(repr, operands)),
        magnitude=max(peaks, default=0.0),
        file=named.line.shown_file,
        line=named.line.number,
        source=named.line.source,
        library=named.line.library,
        layer=named.layer,
        backward=ran.name if ran.forward else None,
        masked=masked,
        empty=any(not t.numel() for t in tensors) or _ignores_every_target(ran),
    )


def _kind(value: float) -> Literal["nan", "posinf", "neginf"]:
    return "nan" if math.isnan(value) else "posinf" if value > 0 else "neginf"


def _special_operands(ran: OpRun, position: tuple[int, ...]) -> list[float]:
    """What `OpKind` asks for, of the ops that are not pointwise."""
    arguments = ran.arguments
    if ran.name in SOFTMAXES:
        peaks = arguments["self"].amax(arguments["dim"], keepdim=True)
        return [float(peaks.expand_as(arguments["self"])[position])]
    if ran.name in _SPREADS:  # It divides by one less than the number of values.
        values = arguments["self"]
        count = math.prod(values.size(dim) for dim in arguments.get("dim") or range(values.ndim))
        return [0.0] if count <= 1 else []
    if ran.name == ALIGNMENT:
        return _frames(arguments, position[0])
    return []


def _frames(arguments: dict[str, Any], row: int) -> list[float]:
    """Those that a CTC label needs, with a blank between repeats, and those that it has."""
    lengths, targets = [int(n) for n in arguments["target_lengths"]], arguments["targets"]
    label = (targets[row] if targets.ndim == 2 else targets[sum(lengths[:row]) :])[: lengths[row]]
    repeats = int((label[1:] == label[:-1]).sum())
    return [float(len(label) + repeats), float(arguments["input_lengths"][row])]


def _ignores_every_target(ran: OpRun) -> bool:
    return ran.name in _CLASS_LOSSES and not _counted_targets(ran)[1].any()


def rows_of_picked_masks(ran: OpRun) -> frozenset[int] | None:
    """A class loss is one number, but its operands show which targets are masked classes."""
    if ran.name not in _CLASS_LOSSES:
        return None
    logs = ran.arguments["self"]
    axis = ran.axes.get(logs.shape)
    if axis is None or axis.dim != 0 or logs.ndim == 1:
        return None
    targets, counted = _counted_targets(ran)
    return axis.rows(counted & ~logs.gather(1, targets.unsqueeze(1)).squeeze(1).isfinite())


def _counted_targets(ran: OpRun) -> tuple[torch.Tensor, torch.Tensor]:
    """A class loss's targets, and which of them are neither ignored nor of weight 0."""
    targets, weights = ran.arguments["target"], ran.arguments["weight"]
    counted = targets != ran.arguments["ignore_index"]
    targets = targets.where(counted, 0).long()
    return targets, counted if weights is None else counted & (weights[targets] != 0)
