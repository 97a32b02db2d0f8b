"""Follows a bad operand back to the op that made it so, where the fix belongs."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from tb_nan_plugin.diagnosis.evidence.limits import limits
from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.format.notes import Lead, LeadKind, OriginOp
from tb_nan_plugin.recording.replay.nodes import Node
from tb_nan_plugin.recording.replay.taints import Event
from tb_nan_plugin.recording.replay.values import Kinds

_MOST_HOPS = 6
_ROUNDINGS = 64  # of its terms' last bit, by which a difference may be off
_AT_AN_END = 1e-4  # of the range of a probability
_HUGE_SCORE = 80  # Beyond it, exponentials leave float32's range.
# Ops that hand a 0 on, or a value that is a little off.
_PASSING = (OpKind.ARITHMETIC, OpKind.SUM, OpKind.CAST, OpKind.MEAN, OpKind.MOVE)


class Found(NamedTuple):
    kind: LeadKind
    node: Node

    def as_note(self) -> Lead:
        node, line = self.node, self.node.line
        return Lead(
            self.kind, node.type, line.shown_file, line.number, line.source, node.low, node.high
        )


def find_lead(event: Event, origin_op: OriginOp) -> Found | None:
    assert event.node
    node = event.node.forward or event.node
    facts, source = node.facts, event.source
    for one in (source, event):
        if one and one.node and _is_narrowed_mask(one):
            return Found("narrow_mask", one.node)
    if len(origin_op.operands) <= facts.argument or len(node.producers) <= facts.argument:
        return None
    value, producer = float(origin_op.operands[facts.argument]), node.producers[facts.argument]
    if (
        facts.kind is OpKind.LOG
        and 0 <= value < _AT_AN_END
        and (found := _behind(producer, _is_saturated))
    ):
        return Found("saturated", found)
    if facts.kind is OpKind.EXPONENTIAL and (found := _scores_behind(node)):
        return Found("unnormalized", found)
    if facts.kind in (OpKind.LOG, OpKind.DIVISION) and value == 0:
        if found := _behind(producer, _is_root_of_zero):
            return Found("zero_root", found)
        exponential = _behind(producer, lambda n: n.facts.kind is OpKind.EXPONENTIAL)
        if exponential and (found := _scores_behind(exponential)):
            return Found("unnormalized", found)
    if (
        facts.domain
        and value < facts.domain.value[0] == 0
        and (found := _behind(producer, _rounds_below_zero))
    ):
        return Found("rounding", found)
    return None


def _behind(start: Node | None, wanted: Callable[[Node], bool]) -> Node | None:
    return next(filter(wanted, _ancestors(start, _PASSING)), None)


def _ancestors(start: Node | None, through: tuple[OpKind, ...]) -> Iterator[Node]:
    """The nearest first."""
    level = [start] if start else []
    for _ in range(_MOST_HOPS):
        yield from level
        onward = (node for node in level if node.facts.kind in through)
        level = list(
            dict.fromkeys(producer for node in onward for producer in node.producers if producer)
        )


def _is_saturated(node: Node) -> bool:
    """One that stays inside its range has no part in a 0, such as that of a perfect fit."""
    is_squashing = node.facts.kind in (OpKind.SOFTMAX, OpKind.SIGMOID) and node.low >= 0
    return is_squashing and min(node.low, 1 - node.high) < _AT_AN_END


def _is_root_of_zero(node: Node) -> bool:
    fraction = node.facts.kind is OpKind.POWER and any(0 < c < 1 for c in node.constants)
    return (node.facts.kind is OpKind.ROOT or fraction) and node.low == 0


def _scores_behind(exponential: Node) -> Node | None:
    """A product of two computed tensors, as similarities are.

    A layer's has a weight for a factor.
    """
    if not any(m and max(-m.low, m.high) >= _HUGE_SCORE for m in exponential.producers):
        return None
    chain = _ancestors(exponential.producers[0], (*_PASSING, OpKind.DIVISION))
    products = (node for node in chain if node.facts.kind is OpKind.PRODUCT)
    return next(
        (node for node in products if len(node.producers) == 2 and all(node.producers)), None
    )


def _rounds_below_zero(node: Node) -> bool:
    """A sum of terms that all but cancel, as in mean(x^2) - mean(x)^2."""
    if node.facts.kind is not OpKind.ARITHMETIC or not node.low < 0:
        return False
    terms = [max(-producer.low, producer.high) for producer in node.producers if producer]
    last_bit = 2.0 ** -limits(node.dtype).precision
    return len(terms) > 1 and -node.low <= _ROUNDINGS * last_bit * min(terms)


def _is_narrowed_mask(event: Event) -> bool:
    """A huge negative constant, such as -1e9, that has become -Inf in float16."""
    node = event.node
    if not node or node.dtype != "float16" or event.kinds != Kinds.NEGINF or event.masked:
        return False
    # A mask is as far below 0 as values go, and hardly above it.
    limit = limits("float16").largest
    given = [*node.constants, *(m.low for m in node.producers if m and m.high < limit)]
    return any(value < -10 * limit for value in given) or (
        node.facts.kind is OpKind.CAST and node.high <= 0
    )
