"""Puts an optimizer's update under a branch that leaves it out if it fails or spikes.

The branch only has to be cautious. The step is judged on the host afterwards, and
an update that was held back for nothing is then let through: see guard/guard.py.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tb_nan_plugin.diagnosis.evidence.failing import HOPELESS_SCALE, Judge
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.layout import Sizes
from tb_nan_plugin.recording.policy.updates import SAFE_GRADIENT, SAFE_LEARNING_RATE
from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.cells import Cell, cells_of, written_by
from tb_nan_plugin.recording.tensorflow.base.keras_private import Optimizer, Variable
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import (
    current_graph,
    replica_id,
    scratch_variable,
    tf,
)
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe
from tb_nan_plugin.recording.tensorflow.tracing.trace import Trace
from tb_nan_plugin.recording.tensorflow.tracing.weights import Weights

_NO_LIMITS = np.full(stats.FIELDS, math.inf)


@dataclass(frozen=True)
class Update:
    """One call of an optimizer."""

    optimizer: Optimizer
    group: str  # names its rows
    variables: list[Variable]
    clipping: str | None  # the name of its threshold
    clips_other_gradients: bool  # than those that it was handed
    scale: Probe | None  # of the loss

    @property
    def skips_overflows(self) -> bool:
        return keras_private.inner(self.optimizer) is not self.optimizer


@dataclass(frozen=True)
class Hold:
    branch: tf.Operation
    goes_ahead: tf.Tensor
    update: Update


class Gate:
    """Tells a traced step whether to hold a suspect update back, and from what sizes it spikes."""

    def __init__(self) -> None:
        self._variable = scratch_variable(np.zeros(3))
        self.limits: Sizes | None = None
        self._cell = Cell(self._variable.handle, tf.float64)

    def set(self, limits: Sizes | None) -> None:
        """With None, every update goes ahead."""
        if limits != self.limits:
            self._cell.write(np.array([1.0, *limits]) if limits else np.zeros(3))
            self.limits = limits

    def read(self) -> list[tf.Tensor]:
        """1 if it is closed, and the limits."""
        return list(tf.unstack(self._variable.read_value()))


class _Signs(NamedTuple):
    """What one replica knows before an update."""

    unsafe: tf.Tensor
    overflowed: tf.Tensor  # A gradient is not finite.
    losses: tf.Tensor
    gradient_norms: tf.Tensor


class Holds:
    """The branches of one trace. With no `gate` it gets none."""

    def __init__(self, trace: Trace, weights: Weights, gate: Gate | None) -> None:
        self._trace, self._weights, self._gate = trace, weights, gate
        self._applies: dict[int | None, Callable[[], object]] = {}
        self._built: dict[int, bool] = {}  # by optimizer, when this trace first met it
        self._signs_so_far: list[_Signs] = []
        self.made: list[Hold] = []
        self.checked: set[Probe] = set()

    def can_hold(self, optimizer: Optimizer) -> bool:
        """A user's own optimizer may do in `apply` what does not work inside a branch."""
        return (
            self._gate is not None
            and current_graph() is self._trace.graph
            and tf.distribute.get_replica_context() is not None
            and all(map(keras_private.is_stock, [optimizer, *keras_private.parts(optimizer)]))
            # The first replica may build it, and the others must then do as that one did.
            and self._built.setdefault(id(optimizer), keras_private.is_built(optimizer))
        )

    def around(self, apply: Callable[[], object], update: Update) -> bool:
        """Calls `apply` inside a branch that all replicas take alike, or returns False."""
        signs = None
        with self._trace.guard("what it takes to hold an update back"):
            if self.can_hold(update.optimizer):
                with self._trace.measuring.our_ops():
                    signs = self._signs(update)
        if signs is None:
            return False
        self._applies[replica_id()] = apply
        if tf.distribute.has_strategy():
            context = tf.distribute.get_replica_context()
            context.merge_call(lambda _, signs: self._branch(signs, update), args=(signs,))
        else:
            self._branch(signs, update)
        return True

    def _signs(self, update: Update) -> _Signs:
        measuring, own = self._trace.measuring, self._trace.replica().probes
        totals = (p for p in own if (p.tensor.phase, p.tensor.role) == ("gradient", "total"))
        summed = dict.fromkeys(member for total in totals for member in total.members)
        judged = [own[column] for column in Judge([probe.tensor for probe in own]).decisive]
        judged += [probe for probe in own if probe.tensor.role == "learning_rate"]
        probes = list(filter(measuring.can_measure_now, dict.fromkeys([*judged, *summed])))
        self.checked.update(probes)
        rows = measuring.measure_now(probes)
        scale = None if update.scale is None else tf.cast(update.scale.value, tf.float64)
        if scale is not None:
            is_norm = np.arange(stats.FIELDS) == stats.NORM
            rows /= tf.where(np.outer([bool(p.scale) for p in probes], is_norm), scale, 1)
        deciding = set(judged)
        limits = np.array([_limits(p, update) if p in deciding else _NO_LIMITS for p in probes])
        over = rows > limits.reshape(-1, stats.FIELDS)
        gradient = np.array([[p.tensor.phase in ("gradient", "clip")] for p in probes], bool)
        unsafe, overflowed = tf.reduce_any(over), tf.constant(False)
        if update.skips_overflows:  # An overflow is the scaler's own business, up to a point.
            overflowed = tf.reduce_any((rows[:, stats.NON_FINITE] > 0) & gradient)
            hopeless = tf.less_equal(scale, HOPELESS_SCALE) | tf.reduce_any(over & ~gradient)
            unsafe = tf.where(overflowed, hopeless, unsafe)
        losses = [row for row, probe in enumerate(probes) if probe.tensor.phase == "loss"]
        norms = _pick(rows, [row for row, p in enumerate(probes) if p in summed], stats.NORM)
        if update.skips_overflows:
            norms = tf.where(overflowed, tf.zeros_like(norms), norms)
        return _Signs(unsafe, overflowed, _pick(rows, losses, stats.MAX), norms)

    def _branch(self, signs: _Signs, update: Update) -> None:
        measuring, strategy = self._trace.measuring, tf.distribute.get_strategy()
        with measuring.our_ops():
            goes_ahead = self._goes_ahead(strategy.experimental_local_results(signs), update)
        earlier, slots = len(self._trace.probes), {}

        def apply() -> tf.Tensor:
            measuring.enter_function()
            if tf.distribute.has_strategy():
                strategy.extended.call_for_each_replica(lambda: self._apply_here())
            else:
                self._apply_here()
            measured, own = measuring.leave_branch()
            slots.update(own)
            return measured

        def hold() -> tf.Tensor:
            return tf.constant(stats.blank(max(slots.values(), default=-1) + 1).T)

        measured = tf.cond(goes_ahead, apply, hold)
        measuring.add_part(measured, slots)
        # What the optimizer makes of gradients that were checked needs no check of its own.
        self.checked.update(self._trace.probes[earlier:])
        self.made.append(Hold(measured.op.inputs[0].op, goes_ahead, update))

    def _apply_here(self) -> None:
        self._applies.pop(replica_id())()

    def _goes_ahead(self, signs: Sequence[_Signs], update: Update) -> tf.Tensor:
        assert self._gate is not None
        closed, most_loss, most_gradient = self._gate.read()
        self._signs_so_far += signs
        losses = tf.concat([one.losses for one in signs], 0)
        norms = tf.concat([one.gradient_norms for one in self._signs_so_far], 0)
        norm = tf.sqrt(tf.reduce_sum(tf.square(norms)))
        reasons = [one.unsafe for one in signs] + [~hold.goes_ahead for hold in self.made]
        reasons += [tf.reduce_max(losses) > most_loss, norm > most_gradient]
        if update.skips_overflows and not keras_private.is_legacy(update.optimizer):
            # Keras 3's scaler looks at the first replica alone.
            reasons += [one.overflowed & ~signs[0].overflowed for one in signs[1:]]
        if sums := self._sums_of_changed_weights():
            reasons.append(~tf.math.is_finite(tf.add_n(sums)))
        unsafe = tf.reduce_any(tf.stack(reasons))
        if self._trace.scope.workers > 1:
            strategy, vote = tf.distribute.get_strategy(), tf.cast(unsafe, tf.float32)
            unsafe = strategy.reduce("SUM", strategy.run(tf.identity, (vote,)), axis=None) > 0
        return tf.cast(unsafe, tf.float64) * closed < 1

    def _sums_of_changed_weights(self) -> list[tf.Tensor]:
        """The forward pass may have ruined a moving statistic, under a finite loss."""
        graph, branches = self._trace.graph, {hold.branch for hold in self.made}
        assert graph is not None
        changed = written_by((op for op in graph.get_operations() if op not in branches), graph)
        weights = cells_of(weight.variable for weight in self._weights.known.values())
        found = (c for key, c in changed.items() if key in weights and c.dtype.is_floating)
        return [tf.reduce_sum(tf.cast(cell.read(), tf.float32)) for cell in found]


def _pick(table: tf.Tensor, rows: list[int], field: int) -> tf.Tensor:
    return tf.gather_nd(table, np.array([(row, field) for row in rows], np.int32).reshape(-1, 2))


def _limits(probe: Probe, update: Update) -> Floats:
    """For each field, the highest value that is safe."""
    limits, tensor = _NO_LIMITS.copy(), probe.tensor
    is_gradient = tensor.phase in ("gradient", "clip")
    clipped = update.clipping == "clipvalue" and not update.clips_other_gradients
    if is_gradient and clipped and tensor.group == update.group:
        limits[stats.NAN] = 0  # Clipping by value mends any size, Inf too.
        return limits
    limits[stats.NON_FINITE] = 0
    if is_gradient or tensor.role == "learning_rate":
        limits[stats.NORM] = SAFE_GRADIENT if is_gradient else SAFE_LEARNING_RATE
    return limits
