"""Records each variable's gradient before and after clipping, and the optimizer's settings."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from tb_nan_plugin.format.schema import Phase, Role, Tensor
from tb_nan_plugin.recording.keras_objects.schedules import RatesAhead, has_users_schedule
from tb_nan_plugin.recording.names import unused
from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.graph_walk import ancestors, components
from tb_nan_plugin.recording.tensorflow.base.keras_private import (
    Gradient,
    Optimizer,
    Variable,
    storage,
)
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import (
    current_graph,
    in_xla,
    outer_graphs,
    patched,
    tf,
)
from tb_nan_plugin.recording.tensorflow.measure.subjects import is_measurable
from tb_nan_plugin.recording.tensorflow.tracing import calls
from tb_nan_plugin.recording.tensorflow.tracing.hold import Holds, Update
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe
from tb_nan_plugin.recording.tensorflow.tracing.tapes import Taped, TapeHooks
from tb_nan_plugin.recording.tensorflow.tracing.trace import Trace, active
from tb_nan_plugin.recording.tensorflow.tracing.weights import Weights

_THRESHOLDS = ("clipnorm", "global_clipnorm", "clipvalue")
_CLIPPING_OPS = ("Minimum", "Maximum", "ClipByValue", "Select", "SelectV2")


Pairs = Sequence[tuple[Gradient, Variable]]


class OptimizerHooks:
    def __init__(self, trace: Trace, tapes: TapeHooks, weights: Weights, holds: Holds) -> None:
        self._trace, self._tapes, self._weights, self._holds = trace, tapes, weights, holds
        self._updates: dict[int, Update] = {}  # the running one, by replica
        self._marked: set[int] = set()  # the replicas whose running update has noted that it ran
        self._groups: dict[int, set[str]] = {}
        self._clipped_ahead: dict[
            tuple[int, ...], list[Gradient]
        ] = {}  # by ids that probes keep taken
        self._rates: dict[int, dict[int, RatesAhead]] = {}  # by optimizer and replica
        self._awaited_rates: dict[int, str] = {}  # the group of each, by replica
        self.seen: dict[str, Optimizer] = {}  # by group
        self.count = 0  # of the updates on the first replica

    def apply(
        self, original: Callable[..., Any], optimizer: Optimizer, *args: Any, **kwargs: Any
    ) -> Any:
        """Keras 3's `apply(gradients, variables)`, or the legacy `apply_gradients(pairs)`."""
        state, legacy = self._trace.replica(), keras_private.is_legacy(optimizer)
        if outer := self._updates.get(state.number):
            self._note_inner_update(outer, optimizer)
            return original(optimizer, *args, **kwargs)
        self.count += state.number == self._trace.scope.first_replica
        update = None
        with self._trace.guard("the gradients"):
            if (pairs := _pairs_of(optimizer, args, kwargs)) is not None:
                update = self._updates[state.number] = self._begin(optimizer, pairs)
        apply = functools.partial(original, optimizer, *args, **kwargs)
        try:
            if update and self._holds.around(apply, update):
                return optimizer.iterations if legacy else None
            return apply()
        finally:
            self._updates.pop(state.number, None)
            self._marked.discard(state.number)
            self._awaited_rates.pop(state.number, None)
            state.updated = True

    def _note_inner_update(self, outer: Update, optimizer: Optimizer) -> None:
        """A loss scaler calls its inner optimizer only in the steps that it does not skip."""
        replica = self._trace.replica().number
        inner = optimizer in keras_private.parts(outer.optimizer)
        if outer.skips_overflows and inner and replica not in self._marked:
            self._marked.add(replica)
            with self._trace.guard("which updates the loss scaler skips"):
                self._setting(outer.group, "update", "weight", 1.0)

    def record_unapplied(self) -> None:
        """Gradients that no optimizer took: the step updates by hand, or held them back."""
        for replica, waiting in self._tapes.unapplied.items():
            taped = [
                found[0]
                for found in waiting.values()
                if found and found[0].graph is current_graph()
            ]
            if taped:
                group = self._new_group("gradients", replica)
                self._add(
                    group,
                    "gradient",
                    [(t.gradient, t.variable) for t in taped],
                    taped[0].scale,
                    replica,
                )
                for one in taped:
                    del waiting[id(storage(one.variable))]
                if self._trace.graph is None and self._trace.scope.has_optimizer:
                    self._setting(group, "update", "weight", None, replica=replica)

    def _begin(self, optimizer: Optimizer, pairs: Pairs) -> Update:
        pairs = [(gradient, variable) for gradient, variable in pairs if gradient is not None]
        inner, group = keras_private.inner(optimizer), self._new_group("gradients")
        self.seen.setdefault(group, optimizer)
        kind = next((kind for kind in _THRESHOLDS if getattr(inner, kind, None)), None)
        needs_pre_clip = bool(kind) and keras_private.clips_other_gradients(optimizer)
        scale = self._tapes.scale_of(optimizer)
        scale = None if keras_private.is_legacy(optimizer) else scale  # It is handed unscaled ones.
        taped = self._take_taped(pairs)
        from_tape = [(one.gradient, one.variable) for one in taped]
        changed = any(
            one.gradient is not given for one, (given, _) in zip(taped, pairs, strict=False)
        )
        unscaled_by_hand = changed and scale is None and taped[0].scale is not None
        by_hand = changed and _clipped_by_hand(taped, pairs, guess=not unscaled_by_hand)
        conditional = (
            bool(taped) and taped[0].graph is not current_graph() and (by_hand or not changed)
        )
        if needs_pre_clip:
            self._add(self._new_group("batch_gradients"), "gradient", pairs, scale)
        elif by_hand:
            self._add(group, "gradient", from_tape, taped[0].scale)
            if not kind:
                self._add(group, "clip", pairs, scale)
        else:
            if changed and not unscaled_by_hand:
                self._add(self._new_group("batch_gradients"), "gradient", from_tape, taped[0].scale)
            self._add(group, "gradient", pairs, scale)

        for _, variable in pairs:
            weight = self._weights.of(variable)
            weight.group, weight.stage = group, self._trace.replica().stage
        with self._trace.guard("the learning rate"):
            self._record_rate(group, optimizer)
        if inner is not optimizer or conditional:
            self._setting(group, "update", "weight", None if inner is not optimizer else 1.0)
        if kind:
            self._setting(group, "threshold", "clip", getattr(inner, kind), kind)
            if not needs_pre_clip and scale is None:
                self._clip_ahead(inner, [gradient for gradient, _ in pairs])
            self._trace.cleanup.enter_context(patched(*keras_private.clipping(inner), self._clip))
        variables = [variable for _, variable in pairs]
        return Update(
            optimizer, group, variables, kind, needs_pre_clip, self._tapes.scale_of(optimizer)
        )

    def _record_rate(self, group: str, optimizer: Optimizer) -> None:
        """Where the optimizer may not call the user's schedule, its own call is waited for."""
        if not has_users_schedule(optimizer):
            self._setting(group, "learning_rate", "weight", keras_private.learning_rate(optimizer))
            return
        part, *others = keras_private.parts(optimizer)
        if others:
            return
        replica, ahead = self._trace.replica().number, self._rates.get(id(part))
        if ahead is None:
            ahead = self._rates[id(part)] = defaultdict(RatesAhead)
            hook = functools.partial(self._rate, part)
            self._trace.cleanup.enter_context(patched(*keras_private.rate_computation(part), hook))
        sometimes = part is not optimizer or keras_private.clips_other_gradients(optimizer)
        if sometimes or keras_private.is_legacy(part) or not self._holds.can_hold(optimizer):
            self._awaited_rates[replica] = group
        else:  # The hold looks at it.
            self._setting(group, "learning_rate", "weight", ahead[replica].take(part))

    def _rate(self, optimizer: Optimizer, compute: Callable[..., Any], *args: Any) -> Any:
        if active() is not self._trace:
            return compute(*args)
        replica = self._trace.replica().number
        rate = self._rates[id(optimizer)][replica].hook(functools.partial(compute, *args))
        if group := self._awaited_rates.pop(replica, None):
            with self._trace.guard("the learning rate"):
                value = optimizer.learning_rate if rate is None else rate
                self._setting(group, "learning_rate", "weight", value)
        return rate

    def _clip_ahead(self, optimizer: Optimizer, gradients: list[Gradient]) -> None:
        """Outside the hold's branch, the kernel can share the sums of squares that clipping takes.

        XLA would have to write the clipped gradients out, where it now fuses them into the update.
        """
        if self._holds.can_hold(optimizer) and not (in_xla() or keras_private.is_legacy(optimizer)):
            _, name = keras_private.clipping(optimizer)
            clipped = getattr(type(optimizer), name)(optimizer, gradients)
            self._clipped_ahead[tuple(map(id, gradients))] = clipped

    def _clip(self, original: Callable[..., Any], gradients: Any) -> Any:
        clipped = self._clipped_ahead.pop(tuple(map(id, gradients)), None) or original(gradients)
        with self._trace.guard("the clipped gradients"):
            update = self._updates.get(self._trace.replica().number)
            if update and update.clipping and self._trace.is_of_this_process:
                if update.clips_other_gradients:
                    self._add(update.group, "gradient", _paired(gradients, update.variables))
                self._add(update.group, "clip", _paired(clipped, update.variables))
        return clipped

    def _take_taped(self, pairs: Pairs) -> list[Taped]:
        """The tape's gradient for each of the variables, if there is exactly one within reach."""
        waiting = self._tapes.unapplied[self._trace.replica().number]
        found = [waiting.pop(id(storage(variable)), []) for _, variable in pairs]
        reach = list(outer_graphs(current_graph())) or [None]
        return (
            [f[0] for f in found] if all(len(f) == 1 and f[0].graph in reach for f in found) else []
        )

    def _new_group(self, name: str, replica: int | None = None) -> str:
        trace = self._trace
        taken = self._groups.setdefault(trace.replica(replica).number, set())
        rows = {probe.tensor.name for probe in trace.replica(replica).probes}
        taken.add(group := unused(trace.scope.prefix + name, (taken | rows).__contains__))
        return group

    def _add(
        self,
        group: str,
        phase: Phase,
        pairs: Pairs,
        scale: Probe | None = None,
        replica: int | None = None,
    ) -> None:
        probes = []
        for gradient, variable in pairs:
            weight = self._weights.of(variable)
            value = calls.as_tensor(gradient)
            if is_measurable(value):
                tensor = Tensor(
                    f"{group}/{weight.name}", phase, "variable", layer=weight.layer, group=group
                )
                probes.append(Probe(tensor, value, "norm", scale=scale))
        dtype = next((p.value.dtype.name for p in probes if p.value is not None), "float32")
        total = Probe(Tensor(group, phase, "total", dtype, group=group), members=probes, light=True)
        self._trace.add([*probes, total], replica)

    def _setting(
        self,
        group: str,
        role: Role,
        phase: Phase,
        value: tf.Tensor | Variable | float | None,
        kind: str = "",
        replica: int | None = None,
    ) -> None:
        name = f"{group}:{kind or role}"
        tensor = Tensor(name, phase, role, group=group, traits=(kind,) if kind else ())
        if value is not None:
            value = tf.cast(tf.identity(storage(value)), tf.float32)
        self._trace.add([Probe(tensor, value, light=True)], replica)


def _pairs_of(optimizer: Optimizer, args: Sequence[Any], kwargs: dict[str, Any]) -> Pairs | None:
    """None for arguments that the optimizer is going to refuse, in its own words."""
    if keras_private.is_legacy(optimizer):
        return list(args[0] if args else kwargs.get("grads_and_vars", ())) or None
    named = dict(zip(("grads", "trainable_variables"), args, strict=False)) | kwargs
    gradients, variables = list(named.get("grads", ())), named.get("trainable_variables")
    if variables is None:
        variables = keras_private.built_variables(optimizer) if optimizer.built else []
    variables = list(variables)
    fits = gradients and len(gradients) == len(variables)
    return list(zip(gradients, variables, strict=True)) if fits else None


def _paired(gradients: Sequence[Any], variables: list[Variable]) -> Pairs:
    if gradients and isinstance(gradients[0], tuple):
        return [pair for pair in gradients if pair[0] is not None]
    trained = [v for v in variables if not getattr(v, "overwrite_with_gradient", False)]
    return list(zip([g for g in gradients if g is not None], trained, strict=True))


def _clipped_by_hand(taped: list[Taped], pairs: Pairs, *, guess: bool) -> bool:
    """Whether the step clipped between tape and optimizer. An eager step shows only a change."""
    graph = current_graph()
    if graph is None:
        return guess
    sources = {components(one.gradient)[0].op for one in taped}
    between = ancestors(components([gradient for gradient, _ in pairs]), sources)
    if taped[0].graph is not graph:  # A branch sees outer tensors as placeholders.
        captured = [outer for outer, inner in graph.captures if inner.op in between]
        between |= ancestors(captured, sources)
    return bool(between & sources) and any(op.type in _CLIPPING_OPS for op in between - sources)
