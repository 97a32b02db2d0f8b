"""Evaluates a step's ops under jit, measures what has a probe, and lifts that out of loops."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.sharding import NamedSharding, PartitionSpec

from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.jax.measure import grad_outputs, kernel
from tb_nan_plugin.recording.jax.measure.kernel import Fields
from tb_nan_plugin.recording.jax.tracing import ops, private
from tb_nan_plugin.recording.jax.tracing.ops import Block, Op, Probe


class Depth(NamedTuple):
    """How much a compiled step measures."""

    layers: bool
    counted: frozenset[tuple[str, str | None]] = frozenset()  # rows, by name and phase
    again: bool = False  # It is a second run, which counts every row.

    def counts(self, row: Tensor) -> bool:
        return self.again or row.has("mask") or (row.name, row.phase) in self.counted


@dataclass(frozen=True)
class Reading:
    probe: Probe
    size: int  # over all the turns of the loops around it. With the field "times", in one of them.
    fields: Fields


class Rewriter:
    def __init__(self, depth: Depth) -> None:
        self.readings: list[Reading] = []
        self._depth = depth
        self._sinks: dict[str, Any] = {}  # by row, inside a gradient
        self._sizes: dict[str, int] = {}  # of the tensors that have one
        self._varying: frozenset[str] = frozenset()
        # By id: gradients and their multiples, with their sums of squares. So clipping by a norm
        # costs no second pass.
        self._squares: dict[int, tuple[Any, Any]] = {}

    def run(self, block: Block, operands: Sequence[Any]) -> list[Any]:
        return block.run(operands, self.apply)

    def measure(self, probe: Probe, value: Any) -> None:
        row, counted = probe.tensor, self._depth.counts(probe.tensor)
        if row.role == "variable" and not counted and id(value) in self._squares:
            fields = {"squares": self._squares[id(value)][1]}
        else:
            fields = kernel.measure(value, row, probe.axis, counted)
        if (row.phase, row.role) == ("gradient", "variable") and not counted:
            self._squares[id(value)] = (value, fields["squares"])
        self.readings.append(Reading(probe, jnp.size(value), fields))

    def apply(self, op: Op, given: list[Any]) -> list[Any]:
        probes = [probe for probe in op.probes if self._wants(probe)]
        for probe in probes:
            if not probe.of_result:
                self.measure(probe, given[probe.place])
        results = self._results(op, given)
        for probe in probes:
            if probe.of_result:
                self.measure(probe, results[probe.place])
            if probe.flows_back and (sink := self._sinks.get(probe.tensor.name)) is not None:
                row = grad_outputs.row_of(probe.tensor)
                self._sizes[row.name] = results[0].size
                counted = self._depth.counts(row)
                results = [grad_outputs.tap_p.bind(results[0], sink, row=row, counted=counted)]
        return results

    def _wants(self, probe: Probe) -> bool:
        return self._depth.layers or not probe.of_layers

    def _results(self, op: Op, given: list[Any]) -> list[Any]:
        if op.name == ops.MARK:
            return list(given)
        enter = _ENTERED.get(op.name)
        if enter and (op.name == ops.GRAD or any(map(self._matters, op.inside()))):
            with op.eqn.ctx.manager:
                return enter(self, op, given)
        if ops.is_custom_softmax(op):  # Its ops run only to be measured. XLA drops the rest.
            self.run(op.blocks[0], lax.stop_gradient(given))
        results = private.bind(op.eqn, given)
        if self._squares and (squares := self._scaled_squares(op, given)) is not None:
            self._squares[id(results[0])] = (results[0], squares)
        return results

    def _matters(self, op: Op) -> bool:
        return any(map(self._wants, op.probes))

    def _scaled_squares(self, op: Op, given: list[Any]) -> Any:
        known = [self._squares.get(id(x), (None, None))[1] for x in given]
        if (
            op.name == "select_n"
            and jnp.ndim(given[0]) == 0
            and all(s is not None for s in known[1:])
        ):
            return lax.select_n(given[0], *known[1:])
        if op.name not in ("mul", "div") or (known[0] is None) == (known[1] is None):
            return None
        own = 0 if known[0] is not None else 1
        factor = jnp.asarray(given[1 - own])
        if factor.size != 1 or factor.dtype != known[own].dtype or (own and op.name == "div"):
            return None
        factor = factor.reshape(())
        return known[own] * factor * factor if op.name == "mul" else known[own] / factor / factor

    def _apart(self, block: Block, operands: Sequence[Any]) -> tuple[list[Any], list[Reading]]:
        """For a block that is traced by itself: its readings cannot be used outside as they are."""
        outer, self.readings, squares = self.readings, [], dict(self._squares)
        try:
            return self.run(block, operands), self.readings
        finally:
            self.readings, self._squares = outer, squares

    def _lifted(self, block: Block, found: list[Reading]) -> Callable[..., tuple[list[Any], Any]]:
        """The block as a function that also returns its readings' fields. It fills in `found`."""

        def body(*operands: Any) -> tuple[list[Any], Any]:
            results, found[:] = self._apart(block, operands)
            return results, self._packed(found)

        return body

    def _packed(self, readings: Sequence[Reading]) -> Any:
        return grad_outputs.varying(vector_of(readings), self._varying)

    def _take(self, found: Sequence[Reading], fields: Any, turns: int = 1) -> None:
        """`fields` is `[field]`, or `[turn, field]`."""
        sums, peaks = (fields.sum(0), fields.max(0)) if fields.ndim > 1 else (fields, fields)
        places = iter(range(len(sums)))
        for reading in found:
            own = {n: (peaks if n in kernel.MAXED else sums)[next(places)] for n in reading.fields}
            size = reading.size * (1 if "times" in own else turns)
            self.readings.append(Reading(reading.probe, size, own))

    # The ops that are entered

    def _call(self, op: Op, given: list[Any]) -> list[Any]:
        def constrained(values: list[Any], key: str) -> list[Any]:
            shardings = op.eqn.params.get(key, [None] * len(values))
            return [
                lax.with_sharding_constraint(x, s) if isinstance(s, NamedSharding) else x
                for x, s in zip(values, shardings, strict=True)
            ]

        results = self.run(op.blocks[0], constrained(given, "in_shardings"))
        return constrained(results, "out_shardings")

    def _grad(self, op: Op, given: list[Any]) -> list[Any]:
        first, found = len(given) - len(op.eqn.params["paths"]), list[Reading]()
        probes = [p for inner in op.inside() for p in inner.probes if p.flows_back]
        rows = {p.tensor.name: grad_outputs.row_of(p.tensor) for p in probes if self._depth.layers}
        names = {
            name: grad_outputs.names(row, self._depth.counts(row)) for name, row in rows.items()
        }
        sinks = {n: grad_outputs.varying(jnp.zeros(len(names[n])), self._varying) for n in rows}

        def loss(primals: list[Any], sinks: dict[str, Any]) -> tuple[Any, Any]:
            self._sinks = sinks
            results, found[:] = self._apart(op.blocks[0], [*given[:first], *primals])
            return results[0], (results, [list(reading.fields.values()) for reading in found])

        (gradients, flows), (results, values) = jax.grad(loss, (0, 1), True)(given[first:], sinks)
        for reading, own in zip(found, values, strict=True):
            self.readings.append(
                replace(reading, fields=dict(zip(reading.fields, own, strict=True)))
            )
        scaled = any(reading.probe.tensor.role == "loss_scale" for reading in found)
        for name, size in self._sizes.items():
            fields = dict(zip(names[name], flows[name], strict=True))
            self.readings.append(Reading(Probe(rows[name], scaled=scaled), size, fields))
        self._sinks, self._sizes = {}, {}
        return [*results, *gradients]

    def _scan(self, op: Op, given: list[Any]) -> list[Any]:
        (constants, first, scanned), found = ops.scan_parts(op, given), list[Reading]()
        lifted = self._lifted(op.blocks[0], found)

        def body(carry: list[Any], parts: list[Any]) -> tuple[list[Any], Any]:
            results, fields = lifted(*constants, *carry, *parts)
            return results[: len(carry)], (results[len(carry) :], fields)

        options = {key: op.eqn.params[key] for key in ("length", "reverse", "unroll")}
        last, (stacked, fields) = lax.scan(body, first, scanned, **options)
        if options["length"]:
            self._take(found, fields, options["length"])
        return [*last, *stacked]

    def _remat(self, op: Op, given: list[Any]) -> list[Any]:
        found, params = list[Reading](), op.eqn.params
        keeps_apart = params["prevent_cse"]
        keeps_apart = any(keeps_apart) if isinstance(keeps_apart, tuple) else keeps_apart
        lifted = self._lifted(op.blocks[0], found)
        results, fields = jax.checkpoint(lifted, prevent_cse=keeps_apart, policy=params["policy"])(
            *given
        )
        self._take(found, fields)
        return list(results)

    def _cond(self, op: Op, given: list[Any]) -> list[Any]:
        found: list[list[Reading]] = [[] for _ in op.blocks]

        def own(number: int) -> tuple[list[Any], Any]:
            results, readings = self._apart(op.blocks[number], given[1:])
            found[number] = [replace(r, fields={"times": 1.0} | r.fields) for r in readings]
            return results, None

        def branch(number: int) -> tuple[list[Any], Any]:
            results = own(number)[0]
            readings = (
                r if n == number else _absent(r) for n, some in enumerate(found) for r in some
            )
            return results, self._packed(list(readings))

        for number in range(len(op.blocks)):  # Each must know what the others measure.
            jax.eval_shape(functools.partial(own, number))
        results, fields = lax.switch(
            given[0], [functools.partial(branch, n) for n in range(len(found))]
        )
        self._take([reading for some in found for reading in some], fields)
        return list(results)

    def _shard_map(self, op: Op, given: list[Any]) -> list[Any]:
        found, params = list[Reading](), op.eqn.params
        mesh, lifted = params["mesh"], self._lifted(op.blocks[0], found)
        axes = private.manual_axes(op.eqn)

        def body(*operands: Any) -> tuple[tuple[Any, ...], Any]:
            results, fields = lifted(*operands)
            return tuple(results), fields[None]

        outer = self._sinks, self._varying
        self._sinks, self._varying = {}, outer[1] | frozenset(axes if params["check_vma"] else ())
        results, fields = jax.shard_map(
            body,
            mesh=mesh,
            in_specs=tuple(params["in_specs"]),
            out_specs=(tuple(params["out_specs"]), PartitionSpec(axes)),
            axis_names=frozenset(axes),
            check_vma=params["check_vma"],
        )(*given)
        self._sinks, self._varying = outer
        first = len(self.readings)
        self._take(found, fields, len(fields))
        for place, reading in enumerate(found, first):
            self.readings[place] = _counted_once(self.readings[place], reading, mesh, axes, params)
        return list(results)


_ENTERED: dict[str, Callable[[Rewriter, Op, list[Any]], list[Any]]] = {
    **dict.fromkeys(ops.CALLS, Rewriter._call),
    ops.GRAD: Rewriter._grad,
    ops.REMAT: Rewriter._remat,
    "scan": Rewriter._scan,
    "cond": Rewriter._cond,
    "shard_map": Rewriter._shard_map,
}


def vector_of(readings: Sequence[Reading]) -> Any:
    return kernel.packed([value for reading in readings for value in reading.fields.values()])


def _absent(reading: Reading) -> Reading:
    blank = {name: -jnp.inf if name in kernel.MAXED else 0.0 for name in reading.fields}
    return replace(reading, fields=blank)


def _counted_once(merged: Reading, shard: Reading, mesh: Any, axes: Any, params: Any) -> Reading:
    """Of a tensor that several shards have in common, as they do a gradient after `pmean`."""
    if params["check_vma"]:
        shared = set(axes) - private.varying_axes(jax.typeof(shard.fields["squares"]))
    else:
        shared = set(axes if shard.probe.total else ())
    copies = functools.reduce(lambda count, name: count * mesh.shape[name], shared, 1)
    if copies == 1:
        return merged
    fields = {n: x if n in kernel.MAXED else x / copies for n, x in merged.fields.items()}
    return Reading(merged.probe, merged.size // (1 if "times" in fields else copies), fields)
