"""Tells where an op's non-finite results come from: from its operands, or from the op itself."""

import enum
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from tb_nan_plugin.diagnosis.evidence.limits import limits
from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.format.notes import RowName
from tb_nan_plugin.recording.replay.batch_rows import BatchRows
from tb_nan_plugin.recording.replay.nodes import Node
from tb_nan_plugin.recording.replay.values import Kinds, Values, peak_of

_HUGE = 1e18  # Its square all but overflows float32.
_NEAR = 16  # A clamp to more than this part of the limit is there to hide an overflow.
_order = itertools.count()


class Nature(enum.Enum):
    BAD = enum.auto()
    MASK = enum.auto()  # put there on purpose, or there in healthy steps too
    PICKED_MASK = enum.auto()  # one that a reduction has handed on, for want of anything else


@dataclass(eq=False)
class Event:
    """Where a non-finite value began: at an op, or with no `node` in the batch or a weight."""

    node: Node | None
    kinds: Kinds
    masked: bool = False  # The op's operands were masks, or it makes one.
    source: "Event | None" = None  # what made those masks
    unselected: bool = False  # A select did not pick the value.
    hider: Node | None = None  # It made a wrong finite value of an overflow, as a clamp does.
    order: int = field(default_factory=_order.__next__)


class Carriers:
    """Row names, and other collections of them. Joining copies nothing, so an op adds little."""

    __slots__ = ("_parts",)

    def __init__(self, *parts: Iterable[RowName]) -> None:
        self._parts = parts

    def __iter__(self) -> Iterator[RowName]:
        """A name may come more than once."""
        pending: list[Iterable[RowName]] = [self]
        seen = {id(self)}
        while pending:
            one = pending.pop()
            if not isinstance(one, Carriers):
                yield from one
                continue
            pending += [part for part in one._parts if id(part) not in seen]
            seen.update(map(id, one._parts))


@dataclass(frozen=True)
class Taint:
    """What is known about the non-finite values of one tensor."""

    event: Event
    nature: Nature
    rows: BatchRows = None
    carriers: Iterable[RowName] = ()  # the recorded tensors that they have passed

    @property
    def is_bad(self) -> bool:
        return self.nature is Nature.BAD

    def through(self, carrier: RowName) -> "Taint":
        return replace(self, carriers=Carriers(self.carriers, (carrier,)))


@dataclass(frozen=True)
class Parent:
    """An operand that has a taint."""

    values: Values
    taint: Taint
    overwritten: bool = False  # The op works in place, so only its `kinds` and `size` still hold.


def is_huge(peak: float, dtype: str) -> bool:
    return peak >= min(limits(dtype).largest / 2, _HUGE)


def given(values: Values, *, is_data: bool, usual: bool = False) -> Taint | None:
    """Of a tensor from outside. An Inf is a mask, unless it `is_data`. So is -Inf beside 0s.

    `usual` says that a healthy step had the same kinds there, and so excuses NaN too.
    """
    if not values.kinds:
        return None
    is_additive_mask = values.kinds == Kinds.NEGINF and values.extremes[1] == 0
    is_bad = not usual and (is_data and not is_additive_mask or Kinds.NAN in values.kinds)
    nature = Nature.BAD if is_bad else Nature.MASK
    return Taint(Event(None, values.kinds), nature, values.rows(Kinds.ALL))


def taint_of(
    node: Node,
    result: Values,
    parents: Sequence[Parent],
    *,
    on_purpose: bool = False,
    usual: bool = False,
) -> Taint | None:
    """`on_purpose` says that the op was handed a non-finite constant. See `given` for `usual`."""
    for parent in parents if not result.kinds and not node.forward else ():
        if parent.taint.is_bad and _hides(node, result, parent):
            event = parent.taint.event
            event.hider = event.hider or node
    if node.pointwise:
        parents = _reaching(node, result, parents)
    bad_parents = [parent for parent in parents if parent.taint.is_bad]
    if not result.kinds:
        return _disguised(node, result, bad_parents)
    # However a row came to be all -Inf, it is the softmax that makes NaN of it.
    masked_row = node.facts.kind is OpKind.SOFTMAX and Kinds.NAN in result.kinds
    if bad_parents and not (masked_row and all(p.values.kinds == Kinds.NEGINF for p in parents)):
        return inherited(bad_parents, result)
    if parents and usual:
        return inherited(parents, result)
    # The batch's missing values have got to where they never did in a healthy step.
    holes = [parent for parent in parents if Kinds.NAN in parent.values.kinds]
    if holes and Kinds.NAN in result.kinds:
        return replace(inherited(holes, result), nature=Nature.BAD, rows=result.rows(Kinds.NAN))
    # A maximum is meant to end a mask, so one that has handed it on is to blame for what follows.
    swamped = [parent for parent in parents if _is_swamped(parent.taint)]
    if swamped and Kinds.NAN in result.kinds and not masked_row:
        return replace(inherited(swamped, result), nature=Nature.BAD)
    return _made_here(node, result, parents, on_purpose, usual)


def _is_swamped(taint: Taint) -> bool:
    node = taint.event.node
    return taint.nature is Nature.PICKED_MASK and bool(node and node.facts.kind is OpKind.EXTREME)


def _reaching(node: Node, result: Values, parents: Sequence[Parent]) -> list[Parent]:
    """The operands of a pointwise op whose non-finite values show in its result."""

    def reaches(parent: Parent) -> bool:
        kinds = parent.values.kinds
        if not kinds or not result.kinds:
            return not node.selects  # It may live on in a huge value.
        # A look at each element is dear, and seldom changes the answer.
        plain = len(parents) == 1 and not node.selects and not result.kinds & ~kinds
        return plain or parent.overwritten or result.overlaps(parent.values)

    reaching = []
    for parent in parents:
        if reaches(parent):
            reaching.append(parent)
        elif node.selects and not node.forward and not _is_of_gradient(parent.taint.event):
            parent.taint.event.unselected = True
    return reaching


def _is_of_gradient(event: Event) -> bool:
    """A select that drops such a value is part of clipping or of an update, and no cause."""
    return bool(event.node and event.node.forward)


def _hides(node: Node, result: Values, parent: Parent) -> bool:
    """A tanh or a sigmoid gives what it would have given without the overflow."""
    origin, kinds = parent.taint.event.node, parent.values.kinds
    if not origin or not kinds or not _is_overflow(origin, parent.taint.event.kinds):
        return False
    if node.facts.kind in (OpKind.DIVISION, OpKind.NORMALIZATION):
        return origin.facts.kind is not OpKind.EXPONENTIAL
    replaces = node.facts.kind is OpKind.REPLACEMENT
    return replaces or (node.pointwise and peak_of(result) >= limits(origin.dtype).largest / _NEAR)


def _is_overflow(node: Node, kinds: Kinds) -> bool:
    """A mask that a score pushes past the lowest number is none, and nor is a division by 0."""
    if Kinds.NAN in kinds or node.facts.kind in (OpKind.LOG, OpKind.DIVISION):
        return False
    lows = [*node.constants, *(producer.low for producer in node.producers if producer)]
    masks = any(low <= -0.99 * limits(node.dtype).largest for low in lows) or not all(
        node.producers
    )
    return Kinds.POSINF in kinds or not (masks and node.pointwise)


def _disguised(node: Node, result: Values, bad_parents: Sequence[Parent]) -> Taint | None:
    """An overflow lives on in a huge finite value, such as a clamp or max pooling makes of it."""
    if bad_parents and is_huge(peak_of(result), node.dtype):
        return inherited(bad_parents, result)
    return None


def inherited(parents: Sequence[Parent], result: Values) -> Taint:
    """The operand to blame: NaN takes priority over Inf, and then the earlier value."""

    def gravity(parent: Parent) -> tuple[bool, bool, bool, int]:
        kinds = parent.values.kinds
        return (
            Kinds.NAN not in kinds,
            Kinds.POSINF not in kinds,
            not kinds,
            parent.taint.event.order,
        )

    first = min(parents, key=gravity).taint
    same = [parent.taint for parent in parents if parent.taint.event is first.event]
    known = [taint.rows for taint in same if taint.rows is not None]
    rows = frozenset[int]().union(*known) if known else None
    if rows and len(rows) > 1 and result.kinds:  # Rows that were masked on the way drop out.
        rows = rows & (result.rows(Kinds.ALL) or rows) or rows
    carriers = Carriers(*(taint.carriers for taint in same)) if len(same) > 1 else first.carriers
    return replace(first, rows=rows, carriers=carriers)


def _made_here(
    node: Node, result: Values, masks: Sequence[Parent], on_purpose: bool, usual: bool
) -> Taint:
    kinds = Kinds.NAN if Kinds.NAN in result.kinds else result.kinds
    may_be_fresh = node.pointwise and all(
        kinds & ~mask.values.kinds and not mask.overwritten for mask in masks
    )
    if masks and may_be_fresh and result.is_fresh([mask.values for mask in masks]):
        masks = ()  # It overflowed beside them.
    masked, nature = bool(masks) or on_purpose, Nature.BAD
    if usual or (masked and kinds != Kinds.NAN):
        nature = Nature.MASK
        picked = [mask.taint for mask in masks if mask.taint.nature is Nature.PICKED_MASK]
        if picked:
            return picked[0]
        if any(mask.values.size > result.size for mask in masks):
            nature = Nature.PICKED_MASK
    source = next((mask.taint.event.source or mask.taint.event for mask in masks), None)
    rows = None if nature is Nature.MASK else result.rows(kinds)
    return Taint(Event(node, kinds, masked, source), nature, rows)
