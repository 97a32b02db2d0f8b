"""Replays a batch that failed or spiked, and says what was found."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import jax
import numpy as np

from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import OriginOp, RowName
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.adapter import HiddenOverflow, NotReplayable, Replayed, Rows
from tb_nan_plugin.recording.jax.interpreter import changes
from tb_nan_plugin.recording.jax.interpreter.player import Player, Script
from tb_nan_plugin.recording.jax.interpreter.tape import Seen, Tape
from tb_nan_plugin.recording.jax.measure.table import Measured
from tb_nan_plugin.recording.jax.tracing import ops, private
from tb_nan_plugin.recording.jax.tracing.ops import Op
from tb_nan_plugin.recording.replay import agreement, origin_ops
from tb_nan_plugin.recording.replay.changes import (
    Adjust,
    Attempt,
    Change,
    How,
    Outcome,
    ReplaceRows,
    Suspect,
    Widen,
)
from tb_nan_plugin.recording.replay.fixes.rounding import Samples
from tb_nan_plugin.recording.replay.observer import to_blame
from tb_nan_plugin.recording.replay.origin_ops import Look, Position
from tb_nan_plugin.recording.replay.taints import Event, Taint
from tb_nan_plugin.recording.replay.values import Kinds

_NOT_ALONE = "one process cannot run a step of several again by itself"
_WHY_DIFFERENT = "A compiled step rounds otherwise than its single ops do, above all in 16 bits"


class Batch(NamedTuple):
    script: Script
    operands: Sequence[Any]
    recorded: Rows
    context: Callable[[], AbstractContextManager[object]]
    rerun: Callable[[Sequence[Any]], Measured]  # the compiled step, on other operands


def inspect_failure(batch: Batch, step: int) -> Replayed:
    with _played(batch, "input", "activation", until_bad_loss=True) as player:
        blamed = to_blame(next(filter(None, _failing_taints(player)), []))
        if blamed is None:
            raise agreement.differs(_WHY_DIFFERENT)
        origin_op = _origin_op_of(blamed, player)

    @contextlib.contextmanager
    def trying() -> Iterator[Attempt]:
        yield functools.partial(_attempt, batch)

    suspect = Suspect(blamed.event, trying, _layers(batch))
    return Replayed(player.observer.replay(step, blamed, origin_op), suspect=suspect)


def hidden_overflow(batch: Batch) -> HiddenOverflow | None:
    with _played(batch, "loss") as player:
        for taint in player.observer.hidden_overflows():
            assert taint.event.hider
            replay = player.observer.replay(0, taint, _origin_op_of(taint, player))
            return HiddenOverflow(replay, taint.event.hider)
    return None


def layer_samples(batch: Batch, in_float32: bool) -> Samples:
    if jax.process_count() > 1:
        raise NotReplayable(_NOT_ALONE)
    wide = changes.Widened(Widen(tuple(_layers(batch)), loss=True))
    with batch.context(), Player(batch.script, wide if in_float32 else Tape.apply) as player:
        player.observer.samples = samples = dict[str, np.ndarray]()
        player.play(batch.operands)
    return samples


def _layers(batch: Batch) -> list[str]:
    return list(dict.fromkeys(op.layer for op in batch.script.plan.block.walk() if op.layer))


def row_losses(batch: Batch) -> Floats | None:
    with _played(batch, "loss", follows_shares=True) as player:
        return player.observer.row_losses()


@contextlib.contextmanager
def _played(batch: Batch, *compared: str, **options: Any) -> Iterator[Player]:
    """The rows of the `compared` phases must come out as they were recorded."""
    if jax.process_count() > 1:
        raise NotReplayable(_NOT_ALONE)
    with batch.context(), Player(batch.script, **options) as player:
        player.play(batch.operands)
        if not _agrees(batch, player, compared):
            raise agreement.differs(_WHY_DIFFERENT)
        yield player


def _agrees(batch: Batch, player: Player, compared: Sequence[str]) -> bool:
    recorded = {
        RowName(row.name, row.phase, row.replica): values
        for row, values in zip(batch.recorded.tensors, batch.recorded.values.T, strict=True)
        if row.phase in compared
    }
    replayed = {
        name: stats.of_scalars(np.sqrt([one.squares]))[:, 0] for name, one in player.rows.items()
    }
    return agreement.agrees(recorded, replayed)


def _failing_taints(player: Player) -> list[list[Taint]]:
    """In what decides whether the step fails: the losses and results, gradients, and weights."""
    clipped = {name.name for name in player.rows if name.phase == "clip"}

    def of(wanted: Callable[[Tensor], bool]) -> list[Taint]:
        return [
            taint
            for one in player.rows.values()
            if wanted(one.row)
            for taint in one.taints
            if not one.row.has("mask") or taint.is_bad
            if not one.row.has("scores") or taint.is_bad or taint.event.kinds != Kinds.NEGINF
        ]

    def is_applied(row: Tensor) -> bool:
        is_last = row.phase == "clip" or (row.phase == "gradient" and row.name not in clipped)
        return is_last and row.role == "variable"

    return [
        of(lambda row: row.phase == "loss" or row.has("result")),
        of(is_applied),
        of(lambda row: row.phase == "weight" and row.role == "variable"),
        of(lambda row: row.has("optimizer_state")),
    ]


def _is_in_foreign_derivative(op: Op) -> bool:
    """As that of `jax.vjp`, outside any loss."""
    around = [*op.enclosing, op]
    is_derived = any("jvp" in private.scopes(one.eqn) for one in around)
    return is_derived and not any(one.name in (ops.GRAD, *ops.CUSTOM) for one in around)


def _origin_op_of(blamed: Taint, player: Player) -> OriginOp | None:
    seen = player.tape.seen.get(blamed.event)
    if seen and seen.unit.op and _is_in_foreign_derivative(seen.unit.op):
        raise NotReplayable(
            f"the value goes non-finite{seen.unit.line}, under a derivative that jax.grad did "
            "not take, where a value cannot be told from its slope"
        )
    return _origin_op(blamed.event, seen) if seen else None


def _origin_op(event: Event, seen: Seen) -> OriginOp:
    assert event.node
    kind, result = event.node.facts.kind, seen.result.numbers()
    operands = [value.numbers() for value in seen.operands]
    own = [value.numbers() for value in seen.entry.operands] if seen.entry else operands
    op = seen.unit.op

    def special(position: Position) -> Sequence[float]:
        inner = (one for one in (op.inside() if op else ()) if one.name == "reduce_max")
        if kind is OpKind.SOFTMAX and (maximum := next(inner, None)):
            return origin_ops.largest_of_row(own[0], maximum.eqn.params["axes"], position)
        if kind is OpKind.NORM and seen.entry:
            return [float(seen.entry.results[0].numbers().min())]
        if kind in (OpKind.CLASS_LOSS, OpKind.LOOKUP) and op and not seen.entry:
            return _bad_index(op, own[1])
        return ()

    incoming = seen.incoming.numbers() if seen.incoming else None
    look = Look(operands, result, special, forward_operands=own, incoming=incoming)
    return origin_ops.describe(event, look)


def _bad_index(lookup: Op, indices: np.ndarray) -> list[float]:
    """JAX's lookups give NaN for an index that is out of range. A negative one counts back."""
    gather = next(op.eqn for op in lookup.inside() if op.name == "gather")
    length = gather.invars[0].aval.shape[gather.params["dimension_numbers"].start_index_map[-1]]
    bad = indices[(indices >= length) | (indices < -length)]
    return [float(bad[0]), length] if bad.size else []


def _with_other_rows(batch: Batch, change: ReplaceRows) -> Outcome | None:
    operands = changes.with_rows_replaced(batch.script.plan, batch.operands, change.rows)
    if operands is None:
        return None
    layout, values, *_ = batch.rerun(operands)
    return Outcome(not layout.fails(values) and not layout.skips(values), *layout.sizes(values))


def _attempt(batch: Batch, change: Change) -> Outcome | None:
    if isinstance(change, ReplaceRows):
        return _with_other_rows(batch, change)
    made = changes.Adjusted(change) if isinstance(change, Adjust) else changes.Widened(change)
    player = Player(batch.script, made)
    wide = change.how is How.FLOAT64 if isinstance(change, Adjust) else change.dtype == "float64"
    with batch.context(), player, jax.enable_x64(True) if wide else contextlib.nullcontext():
        player.play(batch.operands)
    if not made.is_made:
        return None
    failing = [taint for some in _failing_taints(player)[:3] for taint in some]
    rows = player.rows.values()
    loss = max((one.high for one in rows if one.row.phase == "loss"), default=math.nan)
    squares = [
        one.squares for one in rows if (one.row.phase, one.row.role) == ("gradient", "variable")
    ]
    scale = next((one.high for one in rows if one.row.role == "loss_scale"), 1.0) or 1.0
    norm = math.sqrt(sum(squares)) / scale if squares else math.nan
    return player.observer.outcome(failing, not failing, loss, norm)
