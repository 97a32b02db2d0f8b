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
from tb_nan_plugin.recording.blame.taints import Kinds, Nature, Taint
from tb_nan_plugin.recording.jax.measure import backflow
from tb_nan_plugin.recording.jax.replay import batch_rows, shards, units
from tb_nan_plugin.recording.jax.replay.tape import Entry, Tape, Value, pulled_back
from tb_nan_plugin.recording.jax.replay.units import Unit
from tb_nan_plugin.recording.jax.tracing import ops, private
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


class Script:
    """What is worked out, and compiled, once for all the plays of a batch."""

    def __init__(self, plan: Plan, usual: Collection[tuple[str, str | None]]) -> None:
        """`usual` are the rows, by name and phase, that healthy steps had non-finite too."""
        self.plan, self.usual = plan, usual
        self.block = functools.cache(units.whole_functions)
        self.unit = functools.cache(_unit_of)
        self.entering, self.leaving = map(functools.cache, (shards.entering, shards.leaving))


class _LossIsHarmed(Exception):
    pass


class Player:
    """With `until_harm` it ends at a harmed loss, as each op that it plays has to compile."""

    def __init__(
        self, script: Script, apply: Apply = Tape.apply, *, until_harm: bool = False
    ) -> None:
        self._until_harm = until_harm
        self.tape, self.rows = Tape(), dict[RowName, Sighted]()
        self.harmless: set[RowName] = set()
        self.row_losses: dict[int, float] = defaultdict(float)
        self._script, self._plan, self._apply = script, script.plan, apply

    def play(self, operands: Sequence[Any]) -> None:
        plan, size = self._plan, batch_size(self._plan)
        given = [Value(jnp.asarray(array)) for array in operands]
        for one, value in zip(plan.inputs, given, strict=True):
            if one.kind is Kind.DATA:
                self._take_as_batch(value, one.name, has_rows=one.aval.shape[:1] == (size,))
            elif is_float(value.array):
                harms = one.kind is not Kind.OTHER and one.name not in plan.masks
                value.taint = taints.given(value.values(), is_data=harms)
        for probe in plan.data():
            self._see(probe, given[probe.place])
        try:
            with np.errstate(all="ignore"):
                results = self._run(plan.block, given)
        except _LossIsHarmed:
            return
        weights = (probe for _, probe in plan.weights() if probe.of_result)
        for probe in (*weights, *plan.slots(), *plan.results()):
            self._see(probe, results[probe.place])

    def _take_as_batch(self, value: Value, name: str, *, has_rows: bool = True) -> None:
        value.labels = batch_rows.first_axis(value.array.shape) if has_rows else None
        if is_float(value.array):
            usual = (name, "input") in self._script.usual
            value.taint = taints.given(value.values(), is_data=True, usual=usual)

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
            # A NaN that healthy steps had too may yet get to where they never had one.
            if value.taint.nature is not Nature.MASK or Kinds.NAN in values.kinds:
                value.taint = sighted.taints[-1]
            if not value.taint.harms:
                self.harmless.add(name)

    def _run(self, block: Block, operands: Sequence[Value]) -> list[Value]:
        on_shards = block.outer and (block.outer.name == "shard_map" or shards.around(block.outer))
        constant = functools.partial(_constant, on_shards=bool(on_shards))
        return self._script.block(block).run(operands, self._op, constant)

    def _op(self, op: Op, given: list[Value]) -> list[Value]:
        for probe in op.probes:
            if not probe.of_result:
                self._see(probe, given[probe.place])
        if op.name == ops.MARK:
            results = [self._marked(op, given[0])]
        elif ops.has_effects(op) and not op.eqn.outvars:
            results = []
        elif unit := self._script.unit(op):
            results = self._apply(self.tape, unit, given)
        else:
            results = _PLAYED.get(op.name, Player._call)(self, op, given)
        for probe in op.probes:
            if probe.of_result and probe.tensor.phase == "input":
                self._take_as_batch(results[0], probe.tensor.name)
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
        picks = np.unique(given[0].array)  # Shards may go different ways.
        if len(picks) > 1:
            return self._opaque(op, given)
        return self._run(op.blocks[int(picks[0])], given[1:])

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

    def _shard_map(self, op: Op, given: list[Value]) -> list[Value]:
        if shards.around(op):
            return self._opaque(op, given)
        script, apply = self._script, self.tape.apply
        inside = [apply(script.entering(op, n), [value])[0] for n, value in enumerate(given)]
        results = self._run(op.blocks[0], inside)
        return [apply(script.leaving(op, n), [value])[0] for n, value in enumerate(results)]

    def _opaque(self, op: Op, given: list[Value]) -> list[Value]:
        return self.tape.apply(_whole(op), given)

    def _custom(self, op: Op, given: list[Value]) -> list[Value]:
        """A derivative that was written by hand speaks for itself, with its own ops and lines."""
        entries, self.tape.entries = self.tape.entries, None
        results = [dataclasses.replace(v, tracked=False) for v in self._run(op.blocks[0], given)]
        self.tape.entries, unit = entries, _whole(op)

        def backward(incoming: Sequence[Value | None]) -> Sequence[Value | None]:
            tracked, flows = [value.tracked for value in given], [v for v in incoming if v]
            pull = functools.partial(pulled_back, unit.run, tracked=tracked)
            closed = jax.make_jaxpr(lambda arrays, gradients: pull(arrays, incoming=gradients))(
                [value.array for value in given], [v.array if v else None for v in incoming]
            )
            found = iter(
                self._run(ops.block_of(closed, Op(op.eqn, None, op.layer)), [*given, *flows])
            )
            return [next(found) if is_tracked else None for is_tracked in tracked]

        self.tape.record(Entry(unit, None, given, results, backward))
        return results

    def _grad(self, op: Op, given: list[Value]) -> list[Value]:
        first = len(given) - len(op.eqn.params["paths"])
        primals = [dataclasses.replace(value, tracked=True) for value in given[first:]]
        entries = self.tape.entries = []
        results = self._run(op.blocks[0], [*given[:first], *primals])
        if self._until_harm and self._harms_loss(op, results):
            raise _LossIsHarmed
        gradients = self.tape.gradients(results[0], primals)
        for entry in entries:
            self._add_row_losses(entry)
        return [dataclasses.replace(value, tracked=False) for value in (*results, *gradients)]

    def _harms_loss(self, grad: Op, results: list[Value]) -> bool:
        """Never in a loop, whose later turns have a part in the rows that are compared."""
        if any(op.name not in ops.CALLS and op is not self._plan.loop for op in grad.enclosing):
            return False
        for probe in grad.probes:
            if probe.tensor.phase == "loss" and results[probe.place].taint:
                self._see(probe, results[probe.place])
        losses = (one for one in self.rows.values() if one.row.phase == "loss")
        return any(taint.harms for one in losses for taint in one.taints)

    def _add_row_losses(self, entry: Entry) -> None:
        """Where the loss sums over the rows, each has its terms times the sum's weight."""
        terms, op = entry.operands[0], entry.unit.op
        weight = entry.incoming[0] if entry.incoming else None
        if (
            weight
            and terms.labels is not None
            and op
            and op.eqn.outvars[0].aval.size == 1
            and not op.layer
        ):
            shares = terms.numbers().astype(np.float64) * weight.numbers().ravel()
            rows = np.broadcast_to(terms.labels, shares.shape).ravel() + 1
            for row, share in enumerate(np.bincount(rows, shares.ravel())[1:]):
                self.row_losses[row] += share


_PLAYED: dict[str, Callable[[Player, Op, list[Value]], list[Value]]] = {
    **dict.fromkeys(ops.CUSTOM, Player._custom),
    ops.GRAD: Player._grad,
    "cond": Player._cond,
    "while": Player._while,
    "scan": Player._scan,
    "shard_map": Player._shard_map,
}


def batch_size(plan: Plan) -> int | None:
    """The commonest length among the data, and of those that of the largest array."""
    data = (one.aval for one in plan.inputs if one.kind is Kind.DATA and one.aval.shape)
    sizes = [aval.shape[0] for aval in sorted(data, key=lambda aval: -aval.size)]
    return max(sizes, key=sizes.count, default=None)


def _unit_of(op: Op) -> Unit | None:
    unit, mapping = units.unit_of(op), shards.around(op)
    return shards.on_shards(unit, op, mapping) if unit and mapping else unit


def _whole(op: Op) -> Unit:
    def run(*given: Any) -> list[Any]:
        pairs = zip(given, op.eqn.invars, strict=True)
        own = [jnp.asarray(x, atom.aval.dtype) if is_float(x) else x for x, atom in pairs]
        return private.bind(op.eqn, own)

    unit, mapping = dataclasses.replace(_own(op, op.name, run), op=op), shards.around(op)
    return shards.on_shards(unit, op, mapping) if mapping else unit


def _own(op: Op, name: str, run: Callable[..., Sequence[Any]]) -> Unit:
    line = ops.line_of(op.calls) if name != "copy" else SourceLine()
    return Unit(name, line, op.layer, run)


def _stacked(*parts: Any) -> list[Any]:
    return [jnp.stack(parts)]


def _constant(given: Any, *, on_shards: bool) -> Value:
    array = given if hasattr(given, "dtype") else jnp.asarray(given)
    return Value(jnp.asarray(array)[..., None] if on_shards else array, is_constant=True)
