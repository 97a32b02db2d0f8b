"""Plays a step on a tape: it unrolls loops, picks branches, and takes each gradient itself."""

import contextlib
import dataclasses
import functools
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import RowName
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.adapter import NotReplayable
from tb_nan_plugin.recording.jax.interpreter import shards, units
from tb_nan_plugin.recording.jax.interpreter.tape import Entry, Tape, pulled_back
from tb_nan_plugin.recording.jax.interpreter.units import Unit
from tb_nan_plugin.recording.jax.interpreter.values import Value
from tb_nan_plugin.recording.jax.measure import grad_outputs
from tb_nan_plugin.recording.jax.step.plan import Plan
from tb_nan_plugin.recording.jax.tracing import effects, ops, private
from tb_nan_plugin.recording.jax.tracing.ops import Block, Op, Probe
from tb_nan_plugin.recording.jax.tracing.primitives import is_float
from tb_nan_plugin.recording.jax.tracing.state import Kind
from tb_nan_plugin.recording.replay import batch_rows, taints
from tb_nan_plugin.recording.replay.nodes import BATCH
from tb_nan_plugin.recording.replay.source_lines import SourceLine
from tb_nan_plugin.recording.replay.taints import Event, Nature, Taint
from tb_nan_plugin.recording.replay.values import Kinds
from tb_nan_plugin.recording.summaries import host

# A trial's: it applies a unit to its operands, in some other way.
Apply = Callable[[Tape, Unit, Sequence[Value]], list[Value]]

_WIDEST = 16  # operands or results of an op of our own. Each costs a megabyte to compile.


@dataclasses.dataclass
class SeenRow:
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


class _LossIsBad(Exception):
    pass


class Player:
    """With `until_bad_loss` it ends at a bad loss, as each op that it plays has to compile."""

    def __init__(
        self,
        script: Script,
        apply: Apply = Tape.apply,
        *,
        until_bad_loss: bool = False,
        follows_shares: bool = False,
    ) -> None:
        self._until_bad_loss = until_bad_loss
        self.tape, self.rows = Tape(follows_shares=follows_shares), dict[RowName, SeenRow]()
        self.observer = self.tape.observer
        self._script, self._plan, self._apply = script, script.plan, apply
        # The rank of the first row of a layer that each non-finite value has reached, by phase.
        self._first_ranks: dict[tuple[Event, str | None], tuple[int, ...]] = {}

    def __enter__(self) -> "Player":
        return self

    def __exit__(self, *error: object) -> None:
        """The tape refers back to the player, and would keep its arrays until a collection."""
        self.tape.entries = None
        self.tape.seen.clear()

    def play(self, operands: Sequence[Any]) -> None:
        plan, size = self._plan, batch_size(self._plan)
        given = [Value(jnp.asarray(array)) for array in operands]
        for one, value in zip(plan.inputs, given, strict=True):
            if one.kind is Kind.DATA:
                self._take_as_batch(value, one.name, has_rows=one.aval.shape[:1] == (size,))
            elif is_float(value.array):
                is_bad = one.kind is not Kind.OTHER and one.name not in plan.masks
                value.taint = taints.given(value.values(), is_data=is_bad)
                value.source = one.name
        for probe in plan.data():
            self._see(probe, given[probe.place])
        with np.errstate(all="ignore"), contextlib.suppress(_LossIsBad):
            self._run_step(given)

    def _run_step(self, given: Sequence[Value]) -> None:
        """Each result is measured once it is made, and dropped: they would be a second state."""
        plan, block, wanted = self._plan, self._script.block(self._plan.block), defaultdict(list)
        weights = (probe for _, probe in plan.weights() if probe.of_result)
        for probe in (*weights, *plan.slots(), *plan.results()):
            for variable in ops.variables([block.jaxpr.outvars[probe.place]]):
                wanted[variable].append(probe)

        def seen(variables: Sequence[Any], values: Sequence[Value]) -> Sequence[Value]:
            for variable, value in zip(variables, values, strict=True):
                for probe in wanted.get(variable, ()):
                    self._see(probe, dataclasses.replace(value))
            return values

        jaxpr = block.jaxpr.replace(
            outvars=[], debug_info=block.jaxpr.debug_info.with_unknown_names()
        )
        Block(jaxpr, block.consts, block.ops).run(
            seen(jaxpr.invars, given),
            lambda op, operands: seen(op.eqn.outvars, self._op(op, operands)),
            functools.partial(_constant, on_shards=False),
        )

    def _take_as_batch(self, value: Value, name: str, *, has_rows: bool = True) -> None:
        value.source = BATCH
        value.labels = batch_rows.first_axis(value.array.shape) if has_rows else None
        if is_float(value.array):
            usual = (name, "input") in self._script.usual
            value.taint = taints.given(value.values(), is_data=True, usual=usual)

    def _see(self, probe: Probe, value: Value) -> None:
        if not is_float(value.array) or not np.size(value.array):
            return
        row = self._plan.placed(probe.tensor)
        name, values = RowName(row.name, row.phase, row.replica), value.values()
        seen = self.rows.setdefault(name, SeenRow(row))
        with np.errstate(all="ignore"):
            norm = math.nan if values.kinds else host.row(values.array, "norm", -1)[stats.NORM]
        seen.squares += math.inf if values.kinds and Kinds.NAN not in values.kinds else norm * norm
        seen.high = max(seen.high, values.extremes[1])
        self.observer.layer(row, lambda: values.array)
        if row.phase == "loss":
            self.observer.loss(row.name, value.term())
        if value.taint and values.kinds:
            onward = self.observer.recorded(name, value.taint)
            seen.taints.append(value.taint if self._is_reached_later(row, onward.event) else onward)
            # A NaN that healthy steps had too may yet get to where they never had one.
            if value.taint.nature is not Nature.MASK or Kinds.NAN in values.kinds:
                value.taint = seen.taints[-1]

    def _is_reached_later(self, row: Tensor, event: Event) -> bool:
        """All turns of a scan share a row. One that only a later turn spoils is not the first."""
        if row.phase != "activation" and row.role != "backflow":
            return False
        return row.rank < self._first_ranks.setdefault((event, row.phase), row.rank)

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
        elif effects.is_only_effect(op.eqn):
            results = []
        elif effects.asks_host(op.eqn):
            raise NotReplayable(effects.ASKS_HOST)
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
                    self._see(Probe(grad_outputs.row_of(probe.tensor)), incoming[0])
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
        parts, turns = [self._unstack(op, value) for value in scanned], {}
        for turn in range(length)[:: -1 if op.eqn.params["reverse"] else 1]:
            results = self._run(op.blocks[0], [*constants, *carry, *(own[turn] for own in parts)])
            carry, turns[turn] = results[: len(carry)], results[len(carry) :]
        columns = zip(*(turns[turn] for turn in range(length)), strict=True)
        return [*carry, *(self._stack(op, column) for column in columns)]

    def _unstack(self, op: Op, value: Value) -> list[Value]:
        if (length := len(value.array)) <= _WIDEST:
            return self.tape.apply(_own(op, "unstack", jnp.unstack), [value])
        cuts = range(0, length, _share_of(length))[1:]
        split = _own(op, "split", lambda x: jnp.split(x, list(cuts)))
        return [one for part in self.tape.apply(split, [value]) for one in self._unstack(op, part)]

    def _stack(self, op: Op, values: Sequence[Value]) -> Value:
        if len(values) <= _WIDEST:
            return self.tape.apply(_own(op, "stack", lambda *x: [jnp.stack(x)]), values)[0]
        share = _share_of(len(values))
        parts = [self._stack(op, values[n : n + share]) for n in range(0, len(values), share)]
        return self.tape.apply(_own(op, "concatenate", lambda *x: [jnp.concatenate(x)]), parts)[0]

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
        kept = [value.shelved() for value in given]

        def backward(incoming: Sequence[Value | None]) -> Sequence[Value | None]:
            tracked, flows = [value.tracked for value in kept], [v for v in incoming if v]
            pull = functools.partial(pulled_back, unit.run, tracked=tracked)
            closed = jax.make_jaxpr(lambda arrays, gradients: pull(arrays, incoming=gradients))(
                [value.array for value in kept], [v.array if v else None for v in incoming]
            )
            found = iter(
                self._run(ops.block_of(closed, Op(op.eqn, None, op.layer)), [*kept, *flows])
            )
            return [next(found) if is_tracked else None for is_tracked in tracked]

        self.tape.record(Entry(unit, None, given, results, backward))
        return results

    def _grad(self, op: Op, given: list[Value]) -> list[Value]:
        first = len(given) - len(op.eqn.params["paths"])
        primals = [dataclasses.replace(value, tracked=True) for value in given[first:]]
        self.tape.entries = []
        results = self._run(op.blocks[0], [*given[:first], *primals])
        if self._until_bad_loss and self._has_bad_loss(op, results):
            raise _LossIsBad
        gradients = self.tape.gradients(results[0], primals)
        return [dataclasses.replace(v, tracked=False, recipe=None) for v in (*results, *gradients)]

    def _has_bad_loss(self, grad: Op, results: list[Value]) -> bool:
        """Never in a loop, whose later turns have a part in the rows that are compared."""
        if any(op.name not in ops.CALLS and op is not self._plan.loop for op in grad.enclosing):
            return False
        for probe in grad.probes:
            if probe.tensor.phase == "loss" and results[probe.place].taint:
                self._see(probe, results[probe.place])
        losses = (one for one in self.rows.values() if one.row.phase == "loss")
        return any(taint.is_bad for one in losses for taint in one.taints)


_PLAYED: dict[str, Callable[[Player, Op, list[Value]], list[Value]]] = {
    **dict.fromkeys(ops.CUSTOM, Player._custom),
    ops.GRAD: Player._grad,
    "cond": Player._cond,
    "while": Player._while,
    "scan": Player._scan,
    "shard_map": Player._shard_map,
}


def batch_size(plan: Plan) -> int | None:
    return batch_rows.batch_size(one.aval.shape for one in plan.inputs if one.kind is Kind.DATA)


def _unit_of(op: Op) -> Unit | None:
    unit, mapping = units.unit_of(op), shards.around(op)
    return shards.on_shards(unit, op, mapping) if unit and mapping else unit


def _whole(op: Op) -> Unit:
    def run(*given: Any) -> list[Any]:
        pairs = zip(given, op.eqn.invars, strict=True)
        own = [jnp.asarray(x, atom.aval.dtype) if is_float(x) else x for x, atom in pairs]
        bind = functools.partial(private.bind, op.eqn)
        results: list[Any] = (effects.silenced(bind) if op.eqn.effects else bind)(own)
        return results

    unit, mapping = dataclasses.replace(_own(op, op.name, run), op=op), shards.around(op)
    return shards.on_shards(unit, op, mapping) if mapping else unit


def _own(op: Op, name: str, run: Callable[..., Sequence[Any]]) -> Unit:
    line = ops.line_of(op.calls) if name != "copy" else SourceLine()
    return Unit(name, line, op.layer, run)


def _share_of(length: int) -> int:
    """Into parts of this length a scan's turns are cut, so that few shapes have to compile."""
    share = _WIDEST
    while share * _WIDEST < length:
        share *= _WIDEST
    return share


def _constant(given: Any, *, on_shards: bool) -> Value:
    array = given if hasattr(given, "dtype") else jnp.asarray(given)
    return Value(jnp.asarray(array)[..., None] if on_shards else array, is_constant=True)
