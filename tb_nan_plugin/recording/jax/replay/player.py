"""Plays a step on a tape: it unrolls loops, picks branches, and takes each gradient itself."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tb_nan_plugin.format.notes import RowName
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.blame import taints
from tb_nan_plugin.recording.blame.source_lines import SourceLine
from tb_nan_plugin.recording.blame.taints import Taint
from tb_nan_plugin.recording.jax.measure import backflow
from tb_nan_plugin.recording.jax.replay import batch_rows, units
from tb_nan_plugin.recording.jax.replay.tape import Entry, Tape, Value, pulled_back
from tb_nan_plugin.recording.jax.replay.units import Unit
from tb_nan_plugin.recording.jax.tracing import ops
from tb_nan_plugin.recording.jax.tracing.ops import Block, Op, Probe
from tb_nan_plugin.recording.jax.tracing.plan import Plan
from tb_nan_plugin.recording.jax.tracing.primitives import is_float
from tb_nan_plugin.recording.jax.tracing.state import Kind

# A trial's: it applies a unit to its operands, in some other way.
Apply = Callable[[Tape, Unit, Sequence[Value]], list[Value]]


@dataclasses.dataclass
class Sighted:
    """All the values of one row."""

    row: Tensor
    squares: float = 0.0
    high: float = -np.inf
    taints: list[Taint] = dataclasses.field(default_factory=list)  # of those that are not finite


class Player:
    """`usual` are the rows, by name and phase, that were not finite in healthy steps either."""

    def __init__(
        self, plan: Plan, usual: Collection[tuple[str, str | None]], apply: Apply = Tape.apply
    ) -> None:
        self.tape, self.rows = Tape(), dict[RowName, Sighted]()
        self.harmless: set[RowName] = set()
        self.row_losses: dict[int, float] = defaultdict(float)
        self._plan, self._usual, self._apply = plan, usual, apply
        self._blocks: dict[Block, Block] = {}
        self._units: dict[Op, Unit | None] = {}

    def play(self, operands: Sequence[Any]) -> None:
        plan, size = self._plan, batch_size(self._plan)
        given = [Value(jnp.asarray(array)) for array in operands]
        for one, value in zip(plan.inputs, given, strict=True):
            is_data = one.kind is Kind.DATA
            if is_data and one.aval.shape[:1] == (size,):
                value.labels = batch_rows.first_axis(one.aval.shape)
            if is_float(value.array):
                usual = is_data and (one.name, "input") in self._usual
                harms = one.kind is not Kind.OTHER and one.name not in plan.masks
                value.taint = taints.given(value.values(), is_data=harms, usual=usual)
        for probe in plan.data():
            self._see(probe, given[probe.place])
        with np.errstate(all="ignore"):
            results = self._run(plan.block, given)
        weights = (probe for _, probe in plan.weights() if probe.of_result)
        for probe in (*weights, *plan.slots(), *plan.results()):
            self._see(probe, results[probe.place])

    def _see(self, probe: Probe, value: Value) -> None:
        if not is_float(value.array) or not np.size(value.array):
            return
        row = self._plan.placed(probe.tensor)
        name, values = RowName(row.name, row.phase, row.replica), value.values()
        sighted = self.rows.setdefault(name, Sighted(row))
        with np.errstate(all="ignore"):
            sighted.squares += float(np.square(values.array, dtype=np.float64).sum())
        sighted.high = max(sighted.high, values.extremes[1])
        if value.taint and values.kinds:
            # All turns of a scan share a row. One that only a later turn harms is not the first.
            ranks = [
                self.rows[one].row.rank for one in value.taint.carriers if one.phase == row.phase
            ]
            is_later = bool(ranks) and row.rank < min(ranks)
            sighted.taints.append(value.taint if is_later else value.taint.through(name))
            if value.taint.harms:
                value.taint = sighted.taints[-1]
            else:
                self.harmless.add(name)

    def _run(self, block: Block, operands: Sequence[Value]) -> list[Value]:
        if block not in self._blocks:
            self._blocks[block] = units.whole_functions(block)
        return self._blocks[block].run(operands, self._op, _constant)

    def _op(self, op: Op, given: list[Value]) -> list[Value]:
        for probe in op.probes:
            if not probe.of_result:
                self._see(probe, given[probe.place])
        if op not in self._units:
            self._units[op] = units.unit_of(op)
        if op.name == ops.MARK:
            results = [self._marked(op, given[0])]
        elif ops.has_effects(op) and not op.eqn.outvars:
            results = []
        elif unit := self._units[op]:
            results = self._apply(self.tape, unit, given)
        else:
            results = _PLAYED.get(op.name, Player._call)(self, op, given)
        for probe in op.probes:
            if probe.of_result:
                self._see(probe, results[probe.place])
        return results

    def _marked(self, op: Op, value: Value) -> Value:
        def backward(incoming: Sequence[Value | None]) -> Sequence[Value | None]:
            for probe in op.probes:
                if probe.flows_back and incoming[0]:
                    self._see(Probe(backflow.row_of(probe.tensor)), incoming[0])
            return incoming

        result = dataclasses.replace(value)
        self.tape.record(Entry(_own(op, "copy", list), None, [value], [result], backward))
        return result

    # The ops that have blocks

    def _call(self, op: Op, given: list[Value]) -> list[Value]:
        return self._run(op.blocks[0], given)

    def _cond(self, op: Op, given: list[Value]) -> list[Value]:
        return self._run(op.blocks[int(given[0].array)], given[1:])

    def _while(self, op: Op, given: list[Value]) -> list[Value]:
        for_condition, for_body, carry = ops.while_parts(op, given)
        while np.all(self._run(op.blocks[0], [*for_condition, *carry])[0].array):
            carry = self._run(op.blocks[1], [*for_body, *carry])
        return carry

    def _scan(self, op: Op, given: list[Value]) -> list[Value]:
        (constants, carry, scanned), length = ops.scan_parts(op, given), op.eqn.params["length"]
        if not length:
            return self._opaque(op, given)
        unstack, stack = _own(op, "unstack", jnp.unstack), _own(op, "stack", _stacked)
        parts, turns = [self.tape.apply(unstack, [value]) for value in scanned], {}
        for turn in range(length)[:: -1 if op.eqn.params["reverse"] else 1]:
            results = self._run(op.blocks[0], [*constants, *carry, *(own[turn] for own in parts)])
            carry, turns[turn] = results[: len(carry)], results[len(carry) :]
        columns = zip(*(turns[turn] for turn in range(length)), strict=True)
        return [*carry, *(self.tape.apply(stack, column)[0] for column in columns)]

    def _opaque(self, op: Op, given: list[Value]) -> list[Value]:
        unit = dataclasses.replace(_own(op, op.name, lambda *x: units.evaluate(op, x)), op=op)
        return self.tape.apply(unit, given)

    def _custom(self, op: Op, given: list[Value]) -> list[Value]:
        """A derivative that was written by hand speaks for itself, with its own ops and lines."""
        entries, self.tape.entries = self.tape.entries, None
        results = [dataclasses.replace(v, tracked=False) for v in self._run(op.blocks[0], given)]
        self.tape.entries, unit = entries, _own(op, op.name, lambda *x: units.evaluate(op, x))

        def backward(incoming: Sequence[Value | None]) -> Sequence[Value | None]:
            tracked, flows = [value.tracked for value in given], [v for v in incoming if v]
            pull = functools.partial(pulled_back, unit.run, tracked=tracked)
            closed = jax.make_jaxpr(lambda arrays, gradients: pull(arrays, incoming=gradients))(
                [value.array for value in given], [v.array if v else None for v in incoming]
            )
            found = iter(self._run(ops.block_of(closed, op), [*given, *flows]))
            return [next(found) if is_tracked else None for is_tracked in tracked]

        self.tape.record(Entry(unit, None, given, results, backward))
        return results

    def _grad(self, op: Op, given: list[Value]) -> list[Value]:
        first = len(given) - len(op.eqn.params["paths"])
        primals = [dataclasses.replace(value, tracked=True) for value in given[first:]]
        entries = self.tape.entries = []
        results = self._run(op.blocks[0], [*given[:first], *primals])
        gradients = self.tape.gradients(results[0], primals)
        for entry in entries:
            self._add_row_losses(entry)
        return [dataclasses.replace(value, tracked=False) for value in (*results, *gradients)]

    def _add_row_losses(self, entry: Entry) -> None:
        """Where the loss sums over the rows, each has its terms times the sum's weight."""
        terms, (weight, *_) = entry.operands[0], (*entry.incoming, None)
        if (
            weight
            and terms.labels is not None
            and np.size(weight.array) == 1
            and not entry.unit.layer
        ):
            shares = terms.numbers().astype(np.float64) * weight.numbers().item()
            rows = np.broadcast_to(terms.labels, shares.shape).ravel() + 1
            for row, share in enumerate(np.bincount(rows, shares.ravel())[1:]):
                self.row_losses[row] += share


_PLAYED: dict[str, Callable[[Player, Op, list[Value]], list[Value]]] = {
    **dict.fromkeys(ops.CUSTOM, Player._custom),
    ops.GRAD: Player._grad,
    "cond": Player._cond,
    "while": Player._while,
    "scan": Player._scan,
    "shard_map": Player._opaque,
}


def batch_size(plan: Plan) -> int | None:
    sizes = [one.aval.shape[0] for one in plan.inputs if one.kind is Kind.DATA and one.aval.shape]
    return max(sizes, key=sizes.count, default=None)


def _own(op: Op, name: str, run: Callable[..., Sequence[Any]]) -> Unit:
    line = ops.line_of(op.calls) if name != "copy" else SourceLine()
    return Unit(name, line, op.layer, run)


def _stacked(*parts: Any) -> list[Any]:
    return [jnp.stack(parts)]


def _constant(array: Any) -> Value:
    return Value(array if hasattr(array, "dtype") else jnp.asarray(array), is_constant=True)
