"""Records a step that Keras does not compile. Its Python runs once for each batch, as without us.

Nothing is donated there, so a step is undone by going on with the state that it was given.
"""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Rescue, Start
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.adapter import (
    Arrays,
    HiddenOverflow,
    NotReplayable,
    Replayed,
    ReplayedSpike,
    Rows,
)
from tb_nan_plugin.recording.jax import initial_state
from tb_nan_plugin.recording.jax.interpreter import inspection
from tb_nan_plugin.recording.jax.interpreter.inspection import Batch
from tb_nan_plugin.recording.jax.interpreter.player import Script
from tb_nan_plugin.recording.jax.measure.arrays import on_host
from tb_nan_plugin.recording.jax.ran import Reruns
from tb_nan_plugin.recording.jax.session import Session
from tb_nan_plugin.recording.jax.step.plan import SLOT_ROW, Hints, result_row, weight_row
from tb_nan_plugin.recording.jax.step.probes import GROUP, input_role
from tb_nan_plugin.recording.jax.traces import plan_anew
from tb_nan_plugin.recording.jax.tracing import hooks
from tb_nan_plugin.recording.jax.tracing.primitives import is_float
from tb_nan_plugin.recording.jax.tracing.state import Input, Kind
from tb_nan_plugin.recording.keras.backends.jax.names import Names
from tb_nan_plugin.recording.keras.backends.jax.watch import Watch, is_numeric
from tb_nan_plugin.recording.keras.driver import Function
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.keras_private import Model, Optimizer
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.log.privacy import traits_of_input
from tb_nan_plugin.recording.policy.updates import SAFE_GRADIENT
from tb_nan_plugin.recording.replay.fixes.rounding import Samples

_LOST = "A step was not recorded"
_KINDS = (Kind.TRAINED, Kind.UNTRAINED, Kind.SLOT, Kind.OTHER)  # of the parts of a training state
_WEIGHTS = (Kind.TRAINED, Kind.UNTRAINED)
_BLIND_SPOTS = (
    "Keras does not compile this step, so it has no rows for the logits or for the gradients that "
    "reach layers, and none for what runs inside a jit, a loop or a branch of JAX's."
)


class Uncompiled:
    """`step` takes the state, the parts of a batch and a bare `x`, of which one is None."""

    def __init__(
        self,
        session: Session,
        model: Model,
        optimizers: Sequence[Optimizer],
        step: Function,
        names: Names,
        hints: Hints,
    ) -> None:
        self.session, self.model, self.step, self.hints = session, model, step, hints
        self.trains = hints.during == "training"
        self.masks: set[str] = set()  # the weights that held Inf before the first step
        self._optimizers, self._names = optimizers, names
        self._start: Start | None = None

    def __call__(self, keep: Callable[[Any], None], *arguments: Any) -> Any:
        """Hands `keep` the state to go on with, also where it then raises `NumericsError`."""
        watch, ran, faults = None, None, self.session.faults
        with faults.contained(_LOST):
            watch = self._begin(arguments)
        optimizers = self._optimizers if self.trains else ()
        with watch.installed(self._names.layers, optimizers) if watch else contextlib.nullcontext():
            output, state = self.step(*arguments)
        self.session.skipped = False
        try:
            with faults.contained(_LOST):
                if watch:
                    if self.trains:
                        self._add_update(watch, state)
                        self.session.returned.state = {i.name: x for i, x in self.state_of(state)}
                    else:
                        self._add_results(watch, output)
                    ran = _Ran(self, watch, arguments)
                    self._record(ran)
        finally:
            self.session.skipped = bool(ran and ran.undone)
            state = arguments[0] if self.session.skipped else state
            if restored := self.session.returned.take_restored():
                new = [restored.get(one.name, x) for one, x in self.state_of(state)]
                state = jax.tree.structure(state).unflatten(new)
            keep(state)
        return output

    def state_of(self, state: Any) -> list[tuple[Input, Any]]:
        kinds = _KINDS if self.trains else (*_WEIGHTS, Kind.OTHER)
        return [
            (Input(name, kind if is_float(x) else Kind.OTHER, x), x)
            for kind, names, arrays in zip(kinds, self._names.state, state, strict=False)
            for name, x in zip(names, arrays, strict=True)
        ]

    def batch_of(self, arguments: Sequence[Any]) -> dict[str, Any]:
        found = {}
        for key, nest in zip(("parts", "x"), arguments[1:], strict=True):
            for keys, array in jax.tree.leaves_with_path(nest):
                path = (key, *hooks.names_in(keys))
                found[self._names.of_argument(path) or "/".join(path)] = array
        return {name: array for name, array in found.items() if is_numeric(array)}

    def _begin(self, arguments: Sequence[Any]) -> Watch:
        session, state = self.session, self.state_of(arguments[0])
        session.settle()
        if self._start is None:
            found = initial_state.look([one for one, _ in state], [x for _, x in state])
            self._start, self.masks = found.start, found.masks
        options, recorder = session.options, session.recorder
        trained = {id(x): one.name for one, x in state if one.kind is Kind.TRAINED and self.trains}
        layers = options.detail != "light" and recorder.wants_layers(recorder.next_step)
        watch = Watch(options, session.faults, trained, layers=layers)
        for name, array in self.batch_of(arguments).items() if options.detail != "light" else ():
            traits = traits_of_input(array.shape)
            watch.add(Tensor(name, "input", input_role(name), traits=traits), array)
        if self.trains and (scale := self._loss_scale(arguments[0][2])) is not None:
            watch.is_scaled = True
            watch.add(Tensor("loss_scale", "gradient", "loss_scale", group=GROUP), scale)
        return watch

    def _loss_scale(self, slots: Sequence[Any]) -> Any:
        scale = keras_private.loss_scale(self.model.optimizer)
        if scale is None or isinstance(scale, int | float):
            return np.float32(scale) if scale else None
        pairs = zip(self.model.optimizer.variables, slots, strict=True)
        return next(value for variable, value in pairs if variable is scale)

    def _add_results(self, watch: Watch, output: Any) -> None:
        for keys, array in jax.tree.leaves_with_path(output):
            if is_float(array) and (name := self.hints.result_name(("0", *hooks.names_in(keys)))):
                watch.add(result_row(name, array), array)

    def _add_update(self, watch: Watch, state: Any) -> None:
        optimizer, parts = self.model.optimizer, self.state_of(state)
        if watch.is_scaled and keras_private.inner(optimizer) is not optimizer:
            watch.add_update()
        total = Tensor("weights", "weight", "total")
        for one, array in (part for part in parts if part[0].kind in _WEIGHTS):
            is_mask = one.name in self.masks
            row = weight_row(one, is_trained=one.kind is Kind.TRAINED, is_mask=is_mask)
            watch.add(row, array, None if is_mask else total)
        # A finite gradient can still overflow the moments, which would end all learning.
        norm = math.hypot(*(row[stats.NORM] for row in watch.gradients))
        if (
            self.session.options.rescue
            and norm > SAFE_GRADIENT
            and not Layout.fails(*watch.result())
        ):
            slots = {one.name: x for one, x in parts if one.kind is Kind.SLOT}
            for name in initial_state.bad_among(slots, ())[:1]:
                watch.add(SLOT_ROW, slots[name])

    def _record(self, ran: "_Ran") -> None:
        assert self.hints.during and self._start
        if self.trains:
            self.session.record_uncompiled(self.step.__name__, ran, self._start, _BLIND_SPOTS)
        else:
            self.session.evaluated_uncompiled(self.hints.during, ran, self._start)


class _Ran:
    """Implements `adapter.RanStep`."""

    def __init__(self, of: Uncompiled, watch: Watch, arguments: Sequence[Any]) -> None:
        self.layout, self.measured = watch.result()
        self.undone = False
        self._of, self._arguments = of, arguments

    @property
    def no_replay(self) -> str | None:
        return "JAX's jit is disabled" if jax.config.jax_disable_jit else None

    def inputs(self) -> Arrays:
        return {name: on_host(x) for name, x in self._of.batch_of(self._arguments).items()}

    def state(self) -> Arrays:
        return {f"state/{one.name}": on_host(x) for one, x in self._of.state_of(self._arguments[0])}

    def bad_weights(self) -> tuple[str, ...]:
        state = self._of.state_of(self._arguments[0])
        weights = {one.name: x for one, x in state if one.kind in _WEIGHTS}
        return initial_state.bad_among(weights, self._of.masks)

    def undo(self, step: int) -> Rescue:
        self.undone = True
        return Rescue(step)

    def replay(self, step: int) -> Replayed:
        found = inspection.inspect_failure(self._batch(), step)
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
        return ReplayedSpike(inspection.row_losses(self._batch()))

    def _batch(self) -> Batch:
        """A callback may have changed the model since an earlier replay, so no trace is kept."""
        of = self._of
        plan, arrays = plan_anew(of.step, self._arguments, of.hints, of.session.options, of.model)
        plan.masks, reruns = of.masks, Reruns(plan, None)
        rows = Rows(self.layout.tensors, self.layout.rows(self.measured))
        return Batch(Script(plan, ()), arrays, rows, reruns.context, reruns.counted)
