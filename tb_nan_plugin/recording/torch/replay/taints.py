"""Tells where an op's non-finite results come from: from its operands, or from the op itself."""

import dataclasses
import enum
import itertools
import math
from dataclasses import dataclass, field

import torch

from tb_nan_plugin.format.notes import Birth
from tb_nan_plugin.recording.torch.replay import births
from tb_nan_plugin.recording.torch.replay.batch_rows import Axis
from tb_nan_plugin.recording.torch.replay.births import OpRun
from tb_nan_plugin.recording.torch.sheet import Probe

SELECTS = ("aten::where", "aten::masked_fill")
_order = itertools.count()


class Kinds(enum.Flag):
    NONE = 0
    NAN = enum.auto()
    POSINF = enum.auto()
    NEGINF = enum.auto()


class Nature(enum.Enum):
    HARM = enum.auto()
    MASK = enum.auto()  # an Inf that was put there on purpose
    PICKED_MASK = enum.auto()  # one that a reduction has handed on, for want of anything else


@dataclass(eq=False)
class Event:
    birth: Birth | None  # None if it came in with the batch or a weight
    order: int = field(default_factory=_order.__next__)
    unselected: bool = False


@dataclass(frozen=True)
class Taint:
    """What is known about the non-finite values of a storage."""

    event: Event
    nature: Nature
    rows: frozenset[int] | None = None
    carriers: frozenset[Probe] = frozenset()  # the recorded tensors that they have passed


@dataclass(frozen=True)
class Parent:
    """An operand that holds non-finite values."""

    values: torch.Tensor
    kinds: Kinds
    taint: Taint


def kinds_of(tensor: torch.Tensor) -> Kinds:
    values = numbers(tensor)
    if values is None or math.isfinite(values.sum()):
        return Kinds.NONE
    found = Kinds.NAN if values.isnan().any() else Kinds.NONE
    found |= Kinds.POSINF if (values == math.inf).any() else Kinds.NONE
    return found | (Kinds.NEGINF if (values == -math.inf).any() else Kinds.NONE)


def numbers(tensor: torch.Tensor) -> torch.Tensor | None:
    """The values, if they can be non-finite. A complex one is shown by the sum of its parts."""
    if tensor.is_complex():
        return tensor.real + tensor.imag
    if not tensor.is_floating_point():
        return None
    return tensor if tensor.dtype.itemsize > 1 else tensor.float()


def taint_of(
    ran: OpRun, output: torch.Tensor, parents: list[Parent], axis: Axis | None
) -> Taint | None:
    kinds, values = kinds_of(output), numbers(output)
    bad = None if values is None or not kinds else ~values.isfinite()
    if ran.pointwise:
        reaching = [p for p in parents if bad is not None and (bad & ~p.values.isfinite()).any()]
        for parent in parents if ran.name in SELECTS and not ran.forward else ():
            parent.taint.event.unselected |= all(parent is not other for other in reaching)
        parents = reaching
    if values is None or bad is None:
        return None
    harmful = [parent for parent in parents if parent.taint.nature is Nature.HARM]
    # However a row came to be all -Inf, it is the softmax that makes NaN of it.
    only_neginf = all(parent.kinds == Kinds.NEGINF for parent in parents)
    if harmful and not (ran.name in births.SOFTMAXES and only_neginf and Kinds.NAN in kinds):
        taint = _inherited(harmful, axis.rows(bad) if axis else None)
    else:
        taint = _born(ran, values, kinds, parents, axis)
    if ran.forward and ran.forward.feeds_select and Kinds.NAN in kinds:
        # The branch that was not picked gets a gradient of 0, and 0 times Inf is NaN.
        operands = ran.operands_at(births.first_position(values.isnan()), values.shape)
        taint.event.unselected |= operands[:1] == [0]
    return taint


def _inherited(parents: list[Parent], rows: frozenset[int] | None) -> Taint:
    """The gravest harm among the operands, and of those the earliest, is the one handed on."""
    first = min(
        parents,
        key=lambda p: (Kinds.NAN not in p.kinds, Kinds.POSINF not in p.kinds, p.taint.event.order),
    ).taint
    same = [parent.taint for parent in parents if parent.taint.event is first.event]
    known = [taint.rows for taint in same if taint.rows is not None]
    carried = frozenset[int]().union(*known) if known else None
    if carried and rows:  # Rows whose harm was masked on the way drop out.
        carried = carried & rows or carried
    carriers = frozenset[Probe]().union(*(taint.carriers for taint in same))
    return dataclasses.replace(first, rows=carried, carriers=carriers)


def _born(
    ran: OpRun, values: torch.Tensor, kinds: Kinds, masks: list[Parent], axis: Axis | None
) -> Taint:
    harmed = values.isnan() if Kinds.NAN in kinds else values.isinf()
    on_purpose = ran.name == "aten::lift_fresh" or any(
        isinstance(value, float) and not math.isfinite(value) for value in ran.arguments.values()
    )
    # An op made of others, such as logdet, answers NaN outside its domain by picking a constant.
    on_purpose &= not (ran.name == "aten::scalar_tensor" and Kinds.NAN in kinds)
    masked = bool(masks) or on_purpose
    if masks and ran.pointwise and not on_purpose:
        fresh = harmed
        for mask in masks:
            fresh = fresh & mask.values.isfinite()
        if fresh.any():  # An overflow beside the mask.
            harmed, masked = fresh, False
    nature = Nature.MASK if masked and Kinds.NAN not in kinds else Nature.HARM
    if nature is Nature.MASK:
        picked = [mask.taint for mask in masks if mask.taint.nature is Nature.PICKED_MASK]
        if picked:
            return picked[0]
        if any(mask.values.numel() > values.numel() for mask in masks):
            nature = Nature.PICKED_MASK
    birth = births.describe(ran, values, harmed, masked)
    rows = axis.rows(harmed) if axis else births.rows_of_picked_masks(ran)
    return Taint(Event(birth), nature, rows)
