"""A step that has run, as the recorder asks about it."""

import contextlib
import dataclasses
import functools
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from typing import Any

import jax
import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Rescue
from tb_nan_plugin.recording.adapter import (
    Arrays,
    HiddenOverflow,
    NotReplayable,
    Replayed,
    ReplayedSpike,
    Rows,
)
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.jax.guard.handoff import Handed
from tb_nan_plugin.recording.jax.initial_state import bad_among
from tb_nan_plugin.recording.jax.interpreter import inspection
from tb_nan_plugin.recording.jax.interpreter.inspection import Batch
from tb_nan_plugin.recording.jax.interpreter.player import Script
from tb_nan_plugin.recording.jax.measure import step as steps
from tb_nan_plugin.recording.jax.measure.arrays import on_host, own_part, value_of
from tb_nan_plugin.recording.jax.measure.rewriter import Depth, Rewriter
from tb_nan_plugin.recording.jax.measure.step import Limits
from tb_nan_plugin.recording.jax.measure.table import Measured, Table
from tb_nan_plugin.recording.jax.step.plan import Plan
from tb_nan_plugin.recording.jax.tracing import effects, ops
from tb_nan_plugin.recording.jax.tracing.arguments import Static
from tb_nan_plugin.recording.jax.tracing.ops import Op
from tb_nan_plugin.recording.jax.tracing.state import Kind
from tb_nan_plugin.recording.policy.updates import SAFE_GRADIENT
from tb_nan_plugin.recording.replay.fixes.rounding import Samples

_AGAIN = Depth(layers=True, again=True)
_COMPILE_QUICKLY = {"xla_backend_optimization_level": 0}  # It runs seldom, while training waits.


class Reruns:
    """The compiled functions that run a plan's step a second time. They donate nothing."""

    def __init__(self, plan: Plan, mesh: Any) -> None:
        self.plan, self._mesh = plan, mesh
        self.has_counted = False  # so that it is compiled
        self._counted = jax.jit(effects.silenced(self._count), compiler_options=_COMPILE_QUICKLY)
        self._advanced = jax.jit(effects.silenced(self._advance))
        self._looped = jax.jit(effects.silenced(self._loop_operands))

    def context(self) -> AbstractContextManager[object]:
        """The step may be read outside the block in which its mesh was set."""
        return jax.set_mesh(self._mesh) if self._mesh else contextlib.nullcontext()

    def counted(self, operands: Sequence[Any]) -> Measured:
        with self.context():
            vector, table = self._counted(operands)
        measured: Measured = table.value.read(jax.device_get(vector))
        self.has_counted = True
        return measured

    def _count(self, operands: Sequence[Any]) -> tuple[Any, Static]:
        ran = steps.step(self.plan, _AGAIN, operands, None)
        return ran.vector, Static(ran.table)

    def before_turn(self, call: "Dispatched", held: np.ndarray, turn: int) -> list[Any]:
        """The operands of one step of a loop. It goes on from the last turn that was asked for."""
        assert self.plan.loop
        with self.context():
            first, operands = call.progress or (0, self._looped(call.operands()))
            constants, carry, scanned = ops.scan_parts(self.plan.loop, operands)
            for earlier in range(first, turn):
                carry = self._advanced(constants, carry, scanned, earlier, held[earlier])
            call.progress = (turn, [*constants, *carry, *scanned])
            return [*constants, *carry, *(x[turn] for x in scanned)]

    def _loop_operands(self, arrays: Sequence[Any]) -> list[Any]:
        found, rewriter = list[Any](), Rewriter(_AGAIN)

        def apply(op: Op, given: list[Any]) -> list[Any]:
            found.extend(given if op is self.plan.loop else ())
            return rewriter.apply(op, given)

        self.plan.whole.run(arrays, apply)
        return found

    def _advance(self, constants: Any, carry: Any, scanned: Any, turn: Any, held: Any) -> Any:
        operands = [*constants, *carry, *(x[turn] for x in scanned)]
        ran = steps.step(self.plan, _AGAIN, operands, Limits(0.0, np.inf, np.inf, held))
        return ran.results[: len(carry)]


@dataclasses.dataclass(eq=False)
class Dispatched:
    """One call, which may still be running."""

    name: str
    reruns: Reruns
    table: Table
    vector: Any
    before: list[Any] | None  # its arrays, until it is known to have been healthy
    intact: bool  # Otherwise `before` has the new state, unless the step was held.
    position: Position = dataclasses.field(default_factory=Position)
    handed: Handed | None = None  # if it returns gradients
    is_awaited: bool = False  # It is read before its caller gets the results.
    returns_state: bool = False  # and that is in the session's `returned`
    is_rejected: bool = False  # It is held, for the gradients that it was given.
    is_logged: bool = False  # Its failure is in the log already.
    progress: tuple[int, list[Any]] | None = None

    def has_ended(self) -> bool:
        try:
            return bool(self.vector.is_ready())
        except jax.errors.JaxRuntimeError:
            return True

    def vectors(self) -> np.ndarray | None:
        """Waits for them, one for each step. None if it raised, which its own results will tell."""
        try:
            return np.atleast_2d(jax.device_get(self.vector))
        except jax.errors.JaxRuntimeError:
            return None

    def operands(self) -> list[Any]:
        return [value_of(array) for array in self.before or ()]


class Ran:
    """Implements `adapter.RanStep`, for one `turn` of the call."""

    def __init__(self, call: Dispatched, vectors: np.ndarray, turn: int) -> None:
        self.name, self.plan = call.name, call.reruns.plan
        found = call.table.read(vectors[turn])
        self.layout, self.measured, self.held, self.rough, self.updates = found
        self.usual: Collection[tuple[str, str | None]] = ()  # rows that healthy steps had to count
        self.is_kept_from_update = False  # Its gradients will not be applied.
        self.undone = False
        self.is_last = turn == len(vectors) - 1
        self._call, self._vectors, self._turn = call, vectors, turn

    def count(self) -> None:
        """Where a sum was not finite, runs the step again, to count and to measure every layer."""
        if not self.rough or self.no_replay or not (self._call.intact or self.held):
            return
        if not self.plan.trains and not self.layout.fails(self.measured):
            return
        try:
            again = self._call.reruns.counted(self._operands)
        except NotReplayable:  # The callback is in a derivative, and the verdict will say so.
            self.plan.asks_host = True
            return
        # Compiled otherwise, it may round otherwise, and a failure that was seen must not be lost.
        overflows = (again.values[:, stats.NORM] > SAFE_GRADIENT).any()
        if overflows or again.layout.fails(again.values) or not self.layout.fails(self.measured):
            self.layout, self.measured = again.layout, again.values

    @functools.cached_property
    def _is_lost(self) -> bool:
        before = self._call.before
        return before is None or any(isinstance(x, jax.Array) and x.is_deleted() for x in before)

    @property
    def no_replay(self) -> str | None:
        if self._is_lost:
            return "the state before the step had been donated by the time the step was read"
        if self.plan.asks_host:
            return effects.ASKS_HOST
        return None

    @functools.cached_property
    def _operands(self) -> list[Any]:
        if self.plan.loop is None:
            return self._call.operands()
        return self._call.reruns.before_turn(self._call, self._vectors[:, -1], self._turn)

    def _named(self, *kinds: Kind) -> dict[str, Any]:
        if self._call.before is None or (self.plan.loop and self.no_replay):
            return {}
        return {
            self.plan.prefix + one.name: x
            for one, x in zip(self.plan.inputs, self._operands, strict=True)
            if one.kind in kinds and not (isinstance(x, jax.Array) and x.is_deleted())
        }

    def inputs(self) -> Arrays:
        return {name: own_part(x) for name, x in self._named(Kind.DATA).items()}

    def state(self) -> Arrays:
        kinds = set(Kind) - {Kind.DATA, Kind.DATA_SET} if self._has_state else ()
        return {f"state/{name}": on_host(x) for name, x in self._named(*kinds).items()}

    @property
    def _has_state(self) -> bool:
        return not self._is_lost and (self._call.intact or self.held)

    def bad_weights(self) -> tuple[str, ...]:
        return self._bad_weights

    @functools.cached_property
    def _bad_weights(self) -> tuple[str, ...]:
        weights = self._named(Kind.TRAINED, Kind.UNTRAINED) if self._has_state else {}
        return bad_among(weights, {self.plan.prefix + name for name in self.plan.masks})

    def leaves_bad_weights(self) -> bool:
        if self.undone:
            return bool(self.bad_weights())
        bad = self.layout.non_finite(self.measured)
        return any(
            t.key in bad for t in self.layout.tensors if (t.phase, t.role) == ("weight", "total")
        )

    def undo(self, step: int) -> Rescue | None:
        """The guard has done it, or a loss scaler has."""
        held = self.held and (self.plan.undoes or self.is_kept_from_update)
        self.undone = held or self.layout.skips(self.measured)
        return Rescue(step) if self.undone else None

    def _batch(self) -> Batch:
        rows = Rows(self.layout.tensors, self.layout.rows(self.measured))
        script, reruns = Script(self.plan, self.usual), self._call.reruns
        return Batch(script, self._operands, rows, reruns.context, reruns.counted)

    def replay(self, step: int) -> Replayed:
        if not self._has_state:
            raise NotReplayable("there was no room to keep the state from before the step")
        found = inspection.inspect_failure(self._batch(), step)
        if self.plan.trains:
            return found
        replay = dataclasses.replace(found.replay, bad_weights=self.bad_weights())
        return dataclasses.replace(found, replay=replay)

    def hidden_overflow(self) -> HiddenOverflow | None:
        if reason := self.no_replay:
            raise NotReplayable(reason)
        return inspection.hidden_overflow(self._batch())

    def layer_samples(self, in_float32: bool) -> Samples:
        if reason := self.no_replay:
            raise NotReplayable(reason)
        return inspection.layer_samples(self._batch(), in_float32)

    def replay_spike(self, step: int, *, layers: bool) -> ReplayedSpike:
        """If the state was donated, the new one stands in, as far as it gives the same loss."""
        row_losses, rows = inspection.row_losses(self._batch()), None
        if layers and self._has_state:
            again = self._call.reruns.counted(self._operands)
            known, tensors = {row.key for row in self.layout.tensors}, again.layout.tensors
            new = [n for n, row in enumerate(tensors) if row.key not in known]
            rows = Rows(tuple(tensors[n] for n in new), again.layout.rows(again.values)[:, new])
        return ReplayedSpike(row_losses, rows)
