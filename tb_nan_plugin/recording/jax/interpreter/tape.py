"""Applies one op after another, follows what is not finite, and goes back for the gradients."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.frameworks.jax import JAX
from tb_nan_plugin.recording.jax.interpreter import batch_rows
from tb_nan_plugin.recording.jax.interpreter.units import Unit
from tb_nan_plugin.recording.jax.interpreter.values import LARGE, Value, recipe_of
from tb_nan_plugin.recording.jax.tracing.primitives import is_float
from tb_nan_plugin.recording.replay import row_losses
from tb_nan_plugin.recording.replay.batch_rows import Labels
from tb_nan_plugin.recording.replay.nodes import Node
from tb_nan_plugin.recording.replay.observer import Observer
from tb_nan_plugin.recording.replay.producers import LARGEST_KEPT, OpValues
from tb_nan_plugin.recording.replay.taints import Event, Parent

# The gradient of these depends on no operand's value, or only on which is larger.
_LINEAR = (OpKind.MOVE, OpKind.CAST, OpKind.CLASS_LOSS, OpKind.LOOKUP)
_PASSING = "add add_any sub neg reduce_sum cumsum select_n max min relu".split()  # noqa: SIM905
_VIEWS = ("broadcast_in_dim", "reshape", "squeeze", "transpose", "pvary")  # They make no values.
_BILINEAR = ("mul", "dot_general", "conv_general_dilated")
_HUGE = 64 * LARGE  # elements, for which the memory is worth a compilation
_GROWTH = 4  # of a product over its factors


class Seen(NamedTuple):
    """The op at which a value went non-finite."""

    unit: Unit
    operands: Sequence[Value]
    result: Value
    entry: "Entry | None" = None  # for an op of the backward pass, its forward op
    incoming: Value | None = None


# Takes the gradients of an op's results, and gives those of its operands.
Backward = Callable[[Sequence[Value | None]], Sequence[Value | None]]


@dataclass
class Entry:
    unit: Unit
    node: Node | None
    operands: Sequence[Value]
    results: Sequence[Value]
    backward: Backward | None = None  # in place of the op's own


class Tape:
    """With `follows_shares`, each value that sums over the batch's rows gets their shares."""

    def __init__(self, *, follows_shares: bool) -> None:
        self.observer, self._follows_shares = Observer(), follows_shares
        self.seen: dict[Event, Seen] = {}
        self.entries: list[Entry] | None = None  # None outside a gradient

    def apply(self, unit: Unit, operands: Sequence[Value]) -> list[Value]:
        arrays, node = [value.array for value in operands], _node(unit, operands)
        results = [Value(array, producer=node) for array in unit.run(*arrays)]
        if node.selects:
            node.mark_selected()
        # A constant such as the -inf of a mask has no taint before an op has made a tensor of it.
        on_purpose = any(v.is_constant and is_float(v.array) and v.values().kinds for v in operands)
        for result, labels in zip(results, _labels(unit, operands, results), strict=True):
            result.labels = labels
            self._follow(node, Seen(unit, operands, result), operands, on_purpose)
            if self._follows_shares and is_float(result.array):
                terms = [value.term() for value in operands if is_float(value.array)]
                result.shares = row_losses.shares_of(node.facts, terms, result.values())
        if unit.type in _VIEWS:
            results[0].producer, results[0].source = operands[0].producer, operands[0].source
        elif results and all(np.size(x) <= LARGEST_KEPT for x in (*arrays, results[0].array)):
            self.observer.keep(
                node, OpValues([v.numbers().copy() for v in operands], results[0].numbers().copy())
            )
        if unit.type != "stop_gradient":
            if self._records(operands) and _is_worth_making_again(node, arrays, results):
                results[0].recipe = recipe_of(unit.run, operands)
            self.record(Entry(unit, node, operands, results))
        return results

    def record(self, entry: Entry) -> None:
        if self.entries is not None and self._records(entry.operands):
            for result in entry.results:
                result.tracked = is_float(result.array)
            entry.operands = [value.shelved() for value in entry.operands]
            entry.results = [value.shelved() for value in entry.results]
            self.entries.append(entry)

    def _records(self, operands: Sequence[Value]) -> bool:
        return self.entries is not None and any(value.tracked for value in operands)

    def gradients(self, loss: Value, primals: Sequence[Value]) -> list[Value]:
        """Ends the recording, and takes its entries back, letting go of each."""
        entries, self.entries = self.entries or [], None
        flowing = {loss.key: Value(jnp.ones_like(loss.array))}
        while entries:
            self._take_back(entries.pop(), flowing)
        return [flowing.get(one.key) or Value(jnp.zeros_like(one.array)) for one in primals]

    def _take_back(self, entry: Entry, flowing: dict[object, Value]) -> None:
        incoming = [flowing.pop(result.key, None) for result in entry.results]
        if not any(incoming):
            return
        outgoing = entry.backward(incoming) if entry.backward else self._back(entry, incoming)
        del incoming
        for operand, gradient in zip(entry.operands, outgoing, strict=True):
            if gradient and operand.tracked:
                earlier = flowing.get(operand.key)
                flowing[operand.key] = self._sum(entry, earlier, gradient) if earlier else gradient

    def _back(self, entry: Entry, incoming: Sequence[Value | None]) -> list[Value | None]:
        unit, forward, operands = entry.unit, entry.node, entry.operands
        assert forward
        given = [None if gradient is None else gradient.array for gradient in incoming]
        arrays = _pulled_back_in_little_room(unit, operands, given)
        flows, found = [gradient for gradient in incoming if gradient], list[Value | None]()
        for place, (operand, array) in enumerate(zip(operands, arrays, strict=True)):
            if array is None:
                found.append(None)
                continue
            if unit.type in _BILINEAR:
                used = [operands[1 - place]]
            elif unit.type in _PASSING or forward.facts.kind in _LINEAR or unit.op is None:
                used = []
            else:
                used = [*operands, *entry.results]
            same_shape = all(np.shape(gradient.array) == np.shape(array) for gradient in flows)
            node = replace(
                forward,
                forward=forward,
                pointwise=unit.pointwise and same_shape,
                selects=False,
                low=math.nan,
            )
            node.producers, node.site = tuple(value.producer for value in (*flows, *used)), None
            result = Value(array, producer=node, labels=operand.labels)
            self._follow(
                node, Seen(unit, [*flows, *used], result, entry, flows[0]), [*flows, *used]
            )
            found.append(result)
        return found

    def _sum(self, entry: Entry, *parts: Value) -> Value:
        unit = Unit("add_any", entry.unit.line, entry.unit.layer, lambda a, b: [a + b], True)
        return self.apply(unit, parts)[0]

    def _follow(
        self, node: Node, seen: Seen, parents: Sequence[Value], on_purpose: bool = False
    ) -> None:
        result = seen.result
        if not is_float(result.array) or not np.size(result.array):
            return
        if math.isnan(node.low):
            node.dtype = result.array.dtype.name
        tainted = [Parent(value.values(), value.taint) for value in parents if value.taint]
        result.taint = self.observer.op(node, result.values(), tainted, on_purpose=on_purpose)
        if result.taint and result.taint.event.node is node:
            self.seen.setdefault(result.taint.event, seen)


def pulled_back(
    run: Callable[..., Sequence[Any]],
    arrays: Sequence[Any],
    tracked: Sequence[bool],
    incoming: Sequence[Any],
) -> list[Any]:
    """The gradients of the `tracked` operands, from those of some results. Others are None."""
    places = [place for place, is_tracked in enumerate(tracked) if is_tracked]

    def used_results(*values: Any) -> list[Any]:
        changed = dict(zip(places, values, strict=True))
        results = run(*(changed.get(place, x) for place, x in enumerate(arrays)))
        return [x for x, gradient in zip(results, incoming, strict=True) if gradient is not None]

    results, pull = jax.vjp(used_results, *(arrays[place] for place in places))
    flows = (gradient for gradient in incoming if gradient is not None)
    found = pull([jnp.asarray(flow, x.dtype) for flow, x in zip(flows, results, strict=True)])
    by_place = dict(zip(places, found, strict=True))
    return [by_place.get(place) for place in range(len(arrays))]


def _pulled_back_in_little_room(
    unit: Unit, operands: Sequence[Value], incoming: Sequence[Any]
) -> list[Any]:
    """Where the values are large it is compiled, which leaves out the forward op and its parts."""
    arrays, tracked = [value.array for value in operands], [value.tracked for value in operands]

    def pull(arrays: Sequence[Any], incoming: Sequence[Any]) -> list[Any]:
        return pulled_back(unit.run, arrays, tracked, incoming)

    is_huge = any(np.size(x) >= _HUGE for x in (*arrays, *incoming))
    found: list[Any] = (jax.jit(pull) if is_huge else pull)(arrays, incoming)
    return found


def _is_worth_making_again(node: Node, arrays: Sequence[Any], results: Sequence[Value]) -> bool:
    """A product is dear, and is made again only if it is larger than its factors, as logits are."""
    if len(results) != 1 or (size := np.size(results[0].array)) < LARGE:
        return False
    return node.facts.kind is not OpKind.PRODUCT or size > _GROWTH * sum(map(np.size, arrays))


def _node(unit: Unit, operands: Sequence[Value]) -> Node:
    selects = unit.type == "select_n"
    node = Node(unit.type, JAX.op(unit.type), unit.line, unit.layer, unit.pointwise, selects)
    node.producers = tuple(value.producer for value in operands)
    node.sources = tuple(value.source for value in operands)
    constants = (value for value in operands if value.is_constant and is_float(value.array))
    node.constants = tuple(v.numbers().item() for v in constants if np.size(v.array) == 1)
    node.site = site_of(unit)
    return node


def site_of(unit: Unit) -> object:
    """Inside a library's own functions, the user has no line to edit."""
    return (unit.type, unit.line) if unit.op and unit.line.file and not unit.line.library else None


def _labels(unit: Unit, operands: Sequence[Value], results: Sequence[Value]) -> Sequence[Labels]:
    labels, op = [value.labels for value in operands], unit.op
    if all(own is None for own in labels):
        return [None] * len(results)
    count = len(operands) if unit.type in ("concatenate", "stack") else 1
    if unit.type in batch_rows.MOVES and any(own is not None for own in labels[:count]):
        return batch_rows.follow_moved(
            unit.run, [value.array for value in operands], labels[:count]
        )
    if op is None:
        return [labels[0]] * len(results)
    if not unit.has_shards:
        return batch_rows.follow(op, labels)
    counts = [np.shape(value.array)[-1] for value in results]
    return batch_rows.follow_shards(op, labels, counts)
