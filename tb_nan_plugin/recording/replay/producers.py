"""Follows the origin op's bad operand back through the lines that made it, with their values.

It needs no pattern. At each op it goes on with the operand that has the largest part in the value,
until it comes to a layer, the batch or a weight.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.text.wording import value_text
from tb_nan_plugin.format.notes import OriginOp, Producer
from tb_nan_plugin.recording.replay.nodes import BATCH, Node

LARGEST_KEPT = 2**18  # values of one tensor. Of a larger one, only the extremes are given.
_MOST_WANTED = 64  # ops, whose values are kept
_MOST_LINES, _MOST_OPS_OF_A_LINE = 5, 4
_GROWN = 10  # times, by the ops of one line in the backward pass
_STEEP = (OpKind.DIVISION, OpKind.NORM, OpKind.EXPONENTIAL)  # The forward value explains these.
_ABOUT_COUNTS = (OpKind.SPREAD, OpKind.CLASS_LOSS, OpKind.LOOKUP, OpKind.ALIGNMENT)  # not values
_REDUCING = (OpKind.SUM, OpKind.MEAN, OpKind.EXTREME, OpKind.SPREAD, OpKind.NORM)

Position = tuple[int, ...]


class OpValues(NamedTuple):
    """Of one op. The operands are in the order of `Node.producers`."""

    operands: Sequence[np.ndarray]
    result: np.ndarray

    @property
    def is_small(self) -> bool:
        return all(array.size <= LARGEST_KEPT for array in (*self.operands, self.result))


Kept = Mapping[Node, OpValues]


def wanted(origin: Node) -> list[Node]:
    """The ops whose values `follow_back` may ask for, the nearest first."""
    found = [origin.forward or origin]
    for node in found:
        if len(found) < _MOST_WANTED and (node is found[0] or not _is_layer(node)):
            found += [one for one in dict.fromkeys(node.producers) if one and one not in found]
    return found[1:]


def follow_back(origin: Node, described: OriginOp, kept: Kept) -> tuple[Producer, ...]:
    node = origin.forward or origin
    is_steep = node.facts.domain or node.facts.kind in _STEEP
    if origin.forward and not is_steep and (growth := _growth(origin)):
        return growth
    lines = itertools.groupby(_clauses(node, described, kept), lambda pair: _line_of(pair[0]))
    found = []
    for _, pairs in itertools.islice(lines, _MOST_LINES):
        nodes, clauses = zip(*pairs, strict=True)
        in_order = reversed(clauses[:_MOST_OPS_OF_A_LINE])  # in which they ran
        found.append(_producer(nodes[0], "; ".join(in_order) + "."))
    return tuple(found)


def _clauses(node: Node, described: OriginOp, kept: Kept) -> Iterator[tuple[Node, str]]:
    """Each with the op that it is about, the nearest first."""
    values = [float(operand) for operand in described.operands]
    if len(values) != len(node.producers):
        values = _extremes(node)
    if not values or described.empty or node.facts.kind in _ABOUT_COUNTS:
        return
    is_about_one = node.pointwise and (node.facts.domain or node.facts.kind is OpKind.DIVISION)
    place = node.facts.argument if is_about_one else _decisive(node, values, math.inf)
    position: Position | None = None
    is_about_sign = bool(is_about_one and node.facts.domain)
    for _ in range(_MOST_WANTED):
        if place >= len(values):
            return
        value, producer = values[place], node.producers[place]
        if producer is None:
            if source := _source(node, place):
                yield node, f"{value_text(value)} is from {source}"
            return
        node, own = producer, kept.get(producer)
        position = _position(own.result, value, position) if own else None
        if _is_layer(node):
            yield node, f"{_layer(node)} gives {_result(node, value)}"
            return
        if not node.producers:
            is_constant = not node.low < node.high and node.facts.kind is not OpKind.ALLOCATION
            made = f"{_name(node)} gives {_result(node, value)}"
            yield node, f"{value_text(value)} is a constant" if is_constant else made
            return
        if own and position is None and node.facts.kind is OpKind.CAST and node.facts.argument:
            values, place = [value], 0  # It has written over other elements.
            continue
        if not own or position is None or len(own.operands) != len(node.producers):
            values = _extremes(node)
            place = _decisive(node, values, value)
            if node.facts.kind is not OpKind.MOVE:
                yield node, f"{_name(node)} gives {_result(node, value)}"
            continue
        parts = [_part(node, operand, own, position) for operand in own.operands]
        values = list(map(_extreme, parts))
        if _is_elementwise(node, own):
            place = _decisive(node, values, value)
            if is_about_sign and value < 0 and not node.facts.signs and min(values) < 0:
                place = values.index(min(values))  # A negative product has a negative factor.
            clause = _formula(node, values, value)
        elif node.facts.kind is OpKind.SOFTMAX and own.operands[0].shape == own.result.shape:
            place, values[0] = 0, float(own.operands[0][position])
            clause = f"{_of(node, parts[0], value)} at {value_text(values[0])}"
        elif holders := [n for n, part in enumerate(parts) if _holds(part, value)]:
            place = holders[0]  # It has been picked, as by a slice or a maximum.
            values[place] = value
            clause = _of(node, parts[place], value) if node.facts.kind in _REDUCING else ""
        else:
            place = _decisive(node, values, value)
            clause = _of(node, parts[place], value)
        if clause:
            yield node, clause


def _formula(node: Node, operands: list[float], value: float) -> str:
    """Such as "sub(1, 1.71) = -0.71". It is empty for an op that only hands the value on."""
    if node.facts.kind is OpKind.MOVE:
        return ""
    if node.facts.kind is OpKind.CAST:
        given = operands[node.facts.argument]
        is_kept = math.isclose(value, given, rel_tol=0.01) or math.isnan(given)
        change = f"makes {value_text(value)} of {value_text(given)}"
        return "" if is_kept else f"a cast to {node.dtype} {change}"
    name = _name(node)
    if node.facts.signs == (-1, 1):
        name, operands = "sub", operands[::-1]
    return f"{name}({', '.join(map(value_text, operands))}) = {value_text(value)}"


def _of(node: Node, part: np.ndarray, value: float) -> str:
    low, high = value_text(part.min()), value_text(part.max())
    given = f"values from {low} to {high}"
    if low == high:
        given = low if part.size == 1 else f"values that are all {low}"
    return f"{_name(node)} of {given} gives {value_text(value)}"


def _decisive(node: Node, values: Sequence[float], result: float) -> int:
    """The place of the operand that has the largest part in that result."""

    def weight(place: int) -> tuple[bool, bool, float]:
        value, known = values[place], bool(node.producers[place] or _source(node, place))
        if not math.isfinite(value):
            return known, not math.isfinite(result), 0.0
        if node.selects or (node.pointwise and node.facts.kind is OpKind.OTHER):
            return known, value == result, abs(value)
        multiplies = (
            node.facts.kind in (OpKind.ARITHMETIC, OpKind.DIVISION) and not node.facts.signs
        )
        divides = node.facts.kind is OpKind.DIVISION and place == node.facts.argument
        # A small product has a small factor, and a small quotient a large divisor.
        is_small = multiplies and (abs(result) < 1) != divides
        size = math.log(abs(value)) if value else -math.inf
        return known, False, -size if is_small else size

    if node.facts.kind is OpKind.CAST:
        return node.facts.argument
    return max(range(len(values)), key=weight)


def _position(array: np.ndarray, value: float, likely: Position | None) -> Position | None:
    """Views may lie between two ops, so an element is found again by its value."""
    same = np.isnan(array) if math.isnan(value) else array == value
    if likely is not None and len(likely) >= array.ndim:
        own = tuple(np.minimum(likely[len(likely) - array.ndim :], np.array(array.shape, int) - 1))
        if same.size and same[own]:
            return own
    return tuple(np.unravel_index(same.argmax(), same.shape)) if same.any() else None


def _is_elementwise(node: Node, own: OpValues) -> bool:
    shape = own.result.shape
    return (node.pointwise or node.facts.kind in (OpKind.ARITHMETIC, OpKind.CAST)) and all(
        operand.ndim <= len(shape)
        and all(a in (1, b) for a, b in zip(operand.shape[::-1], shape[::-1], strict=False))
        for operand in own.operands
    )


def _part(node: Node, operand: np.ndarray, own: OpValues, position: Position) -> np.ndarray:
    """The values of an operand that the result at `position` is made of, or else all of them."""
    shape = own.result.shape
    if not operand.size:
        return np.zeros(1)
    if _is_elementwise(node, own):
        pairs = zip(position[len(shape) - operand.ndim :], operand.shape, strict=True)
        return np.asarray(operand[tuple(min(index, size - 1) for index, size in pairs)])
    if node.facts.kind is OpKind.SOFTMAX and operand.shape == shape:
        row = own.result[position[:-1]].astype(np.float64)
        is_last_axis = np.isclose([row.sum(), np.exp(row).sum()], 1, atol=0.02).any()
        return np.asarray(operand[position[:-1]]) if is_last_axis else operand
    kept = len(shape) - (shape[-1:] == (1,) and len(shape) == operand.ndim)
    is_last_axes = operand.shape[:kept] == shape[:kept] and not {*shape} & {*operand.shape[kept:]}
    is_known = node.facts.kind in _REDUCING and is_last_axes
    return np.asarray(operand[position[:kept]]) if is_known else operand


def _holds(part: np.ndarray, value: float) -> bool:
    return bool((np.isnan(part) if math.isnan(value) else part == value).any())


def _extreme(part: np.ndarray) -> float:
    """NaN, or else the value that is farthest from 0."""
    low, high = float(part.min()), float(part.max())
    return low if -low > high else high


def _extremes(node: Node) -> list[float]:
    """What stands for each operand where its elements are not known."""
    return [_extreme(np.array([p.low, p.high])) if p else 0.0 for p in node.producers]


def _result(node: Node, value: float) -> str:
    if not node.low < node.high:
        return value_text(value)
    span = f"values from {value_text(node.low)} to {value_text(node.high)}"
    return f"{value_text(value)}, among {span}" if node.low <= value <= node.high else span


def _source(node: Node, place: int) -> str | None:
    """Where an operand is from, if nothing has computed it."""
    producer = node.producers[place]
    if producer and producer.facts.kind in (OpKind.CAST, OpKind.MOVE) and producer.producers:
        return _source(producer, min(producer.facts.argument, len(producer.producers) - 1))
    return node.sources[place] if place < len(node.sources) else None


def _is_layer(node: Node) -> bool:
    """A product with a weight mixes all its inputs, so no single value leads further back."""
    if node.facts.kind not in (OpKind.PRODUCT, OpKind.NORMALIZATION, OpKind.LOOKUP):
        return False
    return any(_source(node, place) not in (None, BATCH) for place in range(len(node.producers)))


def _growth(origin: Node) -> tuple[Producer, ...]:
    """The lines through which the gradient grew most, on its way to the origin."""
    factors, steepest = defaultdict[object, float](float), dict[object, tuple[float, Node]]()
    node: Node | None = origin
    while node:
        earlier = max(filter(_is_gradient, filter(None, node.producers)), key=_peak, default=None)
        if earlier and node.forward and 0 < earlier.peak < math.inf and 0 < node.peak < math.inf:
            line, rise = (
                (_line_of(node.forward), node.forward.layer),
                math.log10(node.peak / earlier.peak),
            )
            factors[line] += rise
            steepest[line] = max(steepest.get(line, (rise, node)), (rise, node), key=lambda p: p[0])
        node = earlier
    grown = [line for line, factor in factors.items() if factor >= math.log10(_GROWN)]
    most = sorted(grown, key=factors.__getitem__)[-_MOST_LINES:]
    return tuple(_grew(steepest[line][1], factors[line]) for line in grown if line in most)


def _grew(backward: Node, decades: float) -> Producer:
    node = backward.forward
    assert node
    layer = f" in layer {node.layer}" if node.layer else ""
    factor = value_text(10 ** min(decades, 300))
    sentence = f"The gradient grew {factor} times{layer}, most in {_name(node)}"
    if inputs := [one for one in node.producers if one and not math.isnan(one.low)]:
        low, high = min(one.low for one in inputs), max(one.high for one in inputs)
        span = f"from {value_text(low)} to" if low < high else "all"
        sentence += f", whose forward inputs are {span} {value_text(high)}"
    return _producer(node, f"{sentence}.")


def _is_gradient(node: Node) -> bool:
    """The sum of two gradients may belong to no forward op."""
    return any(one and one.forward for one in (node, *node.producers))


def _peak(node: Node) -> float:
    return 0.0 if math.isnan(node.peak) else node.peak


def _line_of(node: Node) -> object:
    return node.layer if node.line.through_fit else node.line[:2]


def _layer(node: Node) -> str:
    return f"{_name(node)} in layer {node.layer}" if node.layer else _name(node)


def _name(node: Node) -> str:
    return node.type.rpartition("::")[2].strip("_")


def _producer(node: Node, values: str) -> Producer:
    line = node.line
    if line.through_fit:
        return Producer(node.type, values)
    return Producer(node.type, values, line.shown_file, line.number, line.source)
