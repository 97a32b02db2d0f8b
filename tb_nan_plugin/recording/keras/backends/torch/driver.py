"""Runs each of Keras's steps in the machine's hearing. Between them the machine stands aside."""

import contextlib
import functools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import keras
import numpy as np
import torch

from tb_nan_plugin.diagnosis.frameworks.keras import ADVICE
from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording import recorder
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.keras import driver, keras_private
from tb_nan_plugin.recording.keras.backends.torch.layers import kind_of
from tb_nan_plugin.recording.keras.backends.torch.updates import Updates
from tb_nan_plugin.recording.keras.data import named_batch
from tb_nan_plugin.recording.keras.driver import DURING, Function, RunBatches
from tb_nan_plugin.recording.keras.initial_state import InitialState
from tb_nan_plugin.recording.keras.keras_private import (
    KerasStep,
    Model,
    Optimizer,
    Variable,
    storage,
)
from tb_nan_plugin.recording.keras.shadowing import hooked
from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.options import Options
from tb_nan_plugin.recording.torch.guard.copies import Copies, as_array
from tb_nan_plugin.recording.torch.guard.initial_state import measure_all
from tb_nan_plugin.recording.torch.hooks.patches import Patch
from tb_nan_plugin.recording.torch.loop.machine import State
from tb_nan_plugin.recording.torch.measure.models import Models
from tb_nan_plugin.recording.torch.monitor import Watch

_UNCOMPILED = (
    "With jit_compile=True nothing inside a step can be seen on the torch backend, so the steps "
    "run without torch.compile while they are recorded."
)


class Driver(driver.Driver):
    _watch: Watch

    def open(
        self, options: Options, model: Model, optimizers: list[Optimizer], during: During
    ) -> None:
        self._initial = InitialState.of(model, optimizers, options.folder, during, _norm)
        models = Models({model.name: model}, (), options, kind_of)
        watch = self._watch = Watch(options, models, None, quiet=True)
        self.recorder, self._aside = watch.job.recorder, contextlib.ExitStack()
        try:
            watch.job.start |= self._initial.for_backend() | {"epochs_from": 1}
            watch.job.sites.advice = ADVICE
            self._updates = [Updates(watch.machine, optimizer) for optimizer in optimizers]
            # Of several, a GAN never uses the one that it was compiled with.
            if len(optimizers) == 1 and optimizers[0].built:
                self._updates[0].introduce()
            self._aside.enter_context(watch.machine.standing_aside())
        except Exception as error:
            self.close(error)
            raise

    def close(self, error: BaseException | None) -> None:
        self._aside.close()
        self._updates = []
        vars(self).pop("_watch").close(error)
        with contextlib.suppress(RuntimeError):  # The error may have left the device unusable.
            vars(self).pop("_initial").close(self.recorder)

    def function_for(self, model: Model, kind: KerasStep, original: Function) -> Function:
        is_compiled = model.jit_compile and not model.run_eagerly
        if is_compiled and kind == "train":
            complain(_UNCOMPILED)

        def step(data: object) -> Any:
            if not is_compiled:
                return original([data])
            self._watch.job.remarks.add(_UNCOMPILED)
            with torch.set_grad_enabled(kind == "train"):
                return getattr(model, f"{kind}_step")(data)

        def execute(run: RunBatches, batches: Iterable[object]) -> Any:
            one = self._train if kind == "train" else self._evaluate
            outputs = run(functools.partial(one, model, step), batches)
            if kind == "predict" and len(outputs) > 1:
                return keras.tree.map_structure(lambda *parts: torch.cat(parts), *outputs)
            return outputs[-1]

        return execute

    def move_to(self, kind: KerasStep, position: Position) -> None:
        job = self._watch.job
        job.position, job.during = position, None if kind == "train" else DURING[kind]

    def zeros_like(self, logs: Any) -> Any:
        return logs  # They come from the metrics, which were put back.

    def as_array(self, tensor: Any) -> np.ndarray:
        return as_array(tensor) if isinstance(tensor, torch.Tensor) else np.asarray(tensor)

    def catch_up(self) -> None:
        self._watch.machine.safely(self._watch.machine.handover.flush)

    @contextlib.contextmanager
    def _following(self, data: object) -> Iterator[None]:
        job, named = self._watch.job, named_batch(data)
        job.batch = {name: one for name, one in named.items() if isinstance(one, torch.Tensor)}
        self._aside.close()
        try:
            yield
        finally:
            job.batch = {}
            self._aside.enter_context(self._watch.machine.standing_aside())

    def _train(self, model: Model, step: Function, data: object) -> Any:
        job, machine = self._watch.job, self._watch.machine
        metrics = _Metrics(model) if job.options.guards else None
        if not model.training:  # A callback's `predict` has left it so, and Keras does not mind.
            for layer in job.models.layers:
                job.pattern.modes.setdefault(layer, set()).add(False)
        is_held, is_first = False, not machine.handover.has_stepped
        try:
            with contextlib.ExitStack() as stack:
                for updates in self._updates:
                    stack.enter_context(updates.heard())
                for name, target in keras_private.crossentropies().items():
                    hook = functools.partial(self._crossentropy, name == "binary")
                    stack.enter_context(hooked(*target, hook))
                stack.enter_context(self._following(data))
                try:
                    logs = step(data)
                except Exception:
                    if not (is_held := self._rescues_error()):
                        raise
        finally:
            is_held = is_held or any(updates.is_held for updates in self._updates)
            if is_held and metrics:
                metrics.restore()
        if is_first:  # It may have built layers, and Keras's global seed.
            machine.safely(job.models.scan)
        self.skipped = is_held
        return model.get_metrics_result() if is_held else logs

    def _crossentropy(
        self, binary: bool, compute: Function, target: Any, output: Any, **options: Any
    ) -> Any:
        machine = self._watch.machine
        if machine.is_following and machine.passes and not options.get("from_logits"):
            add = functools.partial(machine.passes.rows.losses.add_probabilities, binary=binary)
            self._unheard(add, output, options.get("axis", -1))
        return compute(target, output, **options)

    def _unheard(self, function: Function, *args: Any) -> None:
        machine = self._watch.machine
        listening = machine.hooks.listen(False)
        machine.safely(function, *args)
        machine.hooks.listen(listening)

    def _rescues_error(self) -> bool:
        """Where other backends compute NaN, as in a binary cross-entropy, PyTorch raises."""
        machine, step = self._watch.machine, self.recorder.next_step
        if self._watch.job.options.rescue and machine.state is State.FAULTED:
            self._unheard(machine.close_abandoned)
        return self.recorder.next_step > step and self.recorder.state is recorder.State.UNDONE

    def _evaluate(self, model: Model, step: Function, data: object) -> Any:
        """A step of the user's may call a loss itself, and `compute_loss` may call none."""
        machine = self._watch.machine
        with contextlib.ExitStack() as stack:
            stack.enter_context(hooked(model, "compute_loss", self._loss))
            for target in keras_private.loss_calls():
                stack.callback(Patch(*target, self._loss).remove)
            stack.enter_context(self._following(data))
            result = step(data)
            self._unheard(machine.side_calls.settle)
        return result

    def _loss(self, compute: Function, /, *args: Any, **kwargs: Any) -> Any:
        loss, machine = compute(*args, **kwargs), self._watch.machine
        if isinstance(loss, torch.Tensor) and machine.is_following:
            self._unheard(self._watch.calls.evaluation_loss, loss)
        return loss


def _norm(variable: Variable) -> float:
    if not (tensor := storage(variable)).is_floating_point():
        return 0.0
    norms = measure_all([("", tensor)])
    return math.nan if norms.bad else norms.total or 0.0


class _Metrics:
    """Their state before a step. Keras updates it whether or not the update is made."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._copies = Copies(map(storage, model.metrics_variables))

    def restore(self) -> None:
        self._model.reset_metrics()  # for those that the step has built
        self._copies.restore()
