"""Puts an optimizer's update under a branch that leaves it out when it is bound to do harm.

The branch only has to be cautious. Whether the step failed is judged on the host afterwards, and
an update that was held back for nothing is then let through: see guard/guard.py.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.diagnosis.failing import HOPELESS_SCALE, Judge
from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.cells import cells_of, written_by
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
from tb_nan_plugin.recording.updates import SAFE_GRADIENT, SAFE_LEARNING_RATE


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
    """Tells a traced step whether to hold a suspect update back."""

    def __init__(self) -> None:
        self.variable, self._closed = scratch_variable(False), False

    def set(self, *, closed: bool) -> None:
        if closed != self._closed:
            with tf.init_scope():
                self.variable.assign(closed)
            self._closed = closed


class Holds:
    """The branches of one trace. With no `gate` it gets none."""

    def __init__(self, trace: Trace, weights: Weights, gate: Gate | None) -> None:
        self._trace, self._weights, self._gate = trace, weights, gate
        self._applies: dict[int | None, Callable[[], object]] = {}
        self._built: dict[int, bool] = {}  # by optimizer, when this trace first met it
        self.made: list[Hold] = []
        self.checked: set[Probe] = set()

    def _can_hold(self, optimizer: Optimizer) -> bool:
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
            if self._can_hold(update.optimizer):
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

    def _signs(self, update: Update) -> tf.Tensor:
        """On this replica: whether the update is unsafe, and whether a gradient is non-finite."""
        measuring, own = self._trace.measuring, self._trace.replica().probes
        judge = Judge([probe.tensor for probe in own])
        rates = [probe for probe in own if probe.tensor.role == "learning_rate"]
        deciding = (own[column] for column in judge.decisive)
        probes = [p for p in (*deciding, *rates) if measuring.can_measure_now(p)]
        self.checked.update(probes)
        rows = measuring.measure_now(probes)
        gradient = np.array([p.tensor.phase in ("gradient", "clip") for p in probes], bool)
        # Clipping by value mends any size, Inf too, so that only NaN gets past it.
        capped = gradient & np.array([_is_capped(p, update) for p in probes], bool)
        is_rate = [p.tensor.role == "learning_rate" for p in probes]
        limits = np.where(is_rate, SAFE_LEARNING_RATE, math.inf)
        limits[gradient & ~capped] = SAFE_GRADIENT
        one = tf.constant(1, tf.float64)
        scale = one if update.scale is None else tf.cast(update.scale.value, tf.float64)
        unscaled = rows[:, stats.NORM] / tf.where([bool(p.scale) for p in probes], scale, one)
        too_large = tf.reduce_any(unscaled > limits)
        counts = rows[:, stats.NON_FINITE]
        overflowed = tf.reduce_any((counts > 0) & gradient[:, None])
        if update.skips_overflows:  # An overflow is the scaler's own business, up to a point.
            unsafe = tf.where(overflowed, scale <= HOPELESS_SCALE, too_large)
            harmful = ~gradient[:, None]
        else:
            unsafe, harmful = too_large, ~capped[:, None] | np.array([True, False, False])
        return tf.stack([unsafe | tf.reduce_any((counts > 0) & harmful), overflowed])

    def _branch(self, signs: tf.Tensor, update: Update) -> None:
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

    def _goes_ahead(self, signs: Sequence[tf.Tensor], update: Update) -> tf.Tensor:
        assert self._gate is not None
        unsafe, overflowed = tf.unstack(tf.stack(signs), 2, axis=1)
        reasons = [tf.reduce_any(unsafe), *(~hold.goes_ahead for hold in self.made)]
        if update.skips_overflows and not keras_private.is_legacy(update.optimizer):
            # Keras 3's scaler looks at the first replica alone.
            reasons.append(tf.reduce_any(overflowed) & ~overflowed[0])
        if sums := self._sums_of_changed_weights():
            reasons.append(~tf.math.is_finite(tf.add_n(sums)))
        unsafe = tf.reduce_any(reasons)
        if self._trace.scope.workers > 1:
            strategy, vote = tf.distribute.get_strategy(), tf.cast(unsafe, tf.float32)
            unsafe = strategy.reduce("SUM", strategy.run(tf.identity, (vote,)), axis=None) > 0
        return ~(unsafe & self._gate.variable.read_value())

    def _sums_of_changed_weights(self) -> list[tf.Tensor]:
        """The forward pass may have ruined a moving statistic, under a finite loss."""
        graph, branches = self._trace.graph, {hold.branch for hold in self.made}
        assert graph is not None
        changed = written_by((op for op in graph.get_operations() if op not in branches), graph)
        weights = cells_of(weight.variable for weight in self._weights.known.values())
        found = (c for key, c in changed.items() if key in weights and c.dtype.is_floating)
        return [tf.reduce_sum(tf.cast(cell.read(), tf.float32)) for cell in found]


def _is_capped(probe: Probe, update: Update) -> bool:
    clipped = update.clipping == "clipvalue" and not update.clips_other_gradients
    return clipped and probe.tensor.group == update.group
