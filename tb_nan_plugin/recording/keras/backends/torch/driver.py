"""Runs each of Keras's uncompiled steps with the PyTorch hooks enabled, and nothing else."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch

from tb_nan_plugin.diagnosis.frameworks.keras import ADVICE
from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording import recorder
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.keras import driver
from tb_nan_plugin.recording.keras.backends.torch.base import TorchDriver, norm_of
from tb_nan_plugin.recording.keras.backends.torch.compiled import CompiledDriver
from tb_nan_plugin.recording.keras.backends.torch.layers import kind_of
from tb_nan_plugin.recording.keras.backends.torch.state import Assigned
from tb_nan_plugin.recording.keras.backends.torch.updates import Updates
from tb_nan_plugin.recording.keras.data import named_batch
from tb_nan_plugin.recording.keras.driver import DURING, Function
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.initial_state import InitialState
from tb_nan_plugin.recording.keras_objects.keras_private import KerasStep, Model, Optimizer
from tb_nan_plugin.recording.patches import hooked, in_this_process
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.torch.detect.machine import State
from tb_nan_plugin.recording.torch.hooks.patches import Patch
from tb_nan_plugin.recording.torch.measure.models import Models
from tb_nan_plugin.recording.torch.monitor import Watch


class Driver(TorchDriver):
    _watch: Watch

    @classmethod
    def suited_to(cls, model: Model) -> type[driver.Driver]:
        return CompiledDriver if model.jit_compile and not model.run_eagerly else cls

    def open(
        self, options: Options, model: Model, optimizers: list[Optimizer], during: During
    ) -> None:
        self._initial = InitialState.of(model, optimizers, options.folder, during, norm_of)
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
        self.look_at_end(error)

    def run_batch(self, model: Model, kind: KerasStep, step: Function, data: object) -> Any:
        return (self._train if kind == "train" else self._evaluate)(model, step, data)

    def move_to(self, kind: KerasStep, position: Position) -> None:
        job = self._watch.job
        job.position, job.during = position, None if kind == "train" else DURING[kind]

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
        job, machine, faults = self._watch.job, self._watch.machine, self.recorder.faults
        is_held, is_first, before = False, not machine.handover.has_stepped, None
        if job.options.guards:
            with faults.contained("A step's metrics cannot be put back"):
                before = Assigned(model, self._is_step_s_own, faults)
        try:
            with contextlib.ExitStack() as stack:
                for updates in self._updates:  # Even after a fault, other ranks wait for its vote.
                    with faults.contained("An update was not recorded"):
                        stack.enter_context(updates.heard())
                machine.safely(self._hook_training, stack, model, before)
                with faults.contained("A step was not recorded"):
                    stack.enter_context(self._following(data))
                try:
                    logs = step(data)
                except Exception:
                    if not (is_held := self._rescues_error()):
                        raise
        finally:
            is_held = is_held or any(updates.is_held for updates in self._updates)
            if is_held and before:
                with faults.contained("A step's metrics cannot be put back"):
                    before.restore()
        if is_first:  # It may have built layers, and Keras's global seed.
            machine.safely(job.models.scan)
        self.skipped = is_held
        return model.get_metrics_result() if is_held else logs

    def _hook_training(
        self, stack: contextlib.ExitStack, model: Model, before: Assigned | None
    ) -> None:
        job = self._watch.job
        if not model.training:  # A callback's `predict` has left it so, and Keras does not mind.
            for layer in job.models.layers:
                job.pattern.modes.setdefault(layer, set()).add(False)
        for name, target in keras_private.crossentropies().items():
            hook = functools.partial(self._crossentropy, name == "binary")
            stack.enter_context(hooked(*target, hook))
        if before:
            stack.enter_context(before.watching())

    def _is_step_s_own(self) -> bool:
        applying = any(updates.is_applying for updates in self._updates)
        return self._watch.machine.is_following and not applying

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
            with self.recorder.faults.contained("Evaluation is not watched"):
                stack.enter_context(hooked(model, "compute_loss", self._loss))
                for target in keras_private.loss_calls():
                    stack.callback(Patch(*target, in_this_process(self._loss)).remove)
                stack.enter_context(self._following(data))
            result = step(data)
            self._unheard(machine.side_calls.settle)
        return result

    def _loss(self, compute: Function, /, *args: Any, **kwargs: Any) -> Any:
        loss, machine = compute(*args, **kwargs), self._watch.machine
        if isinstance(loss, torch.Tensor) and machine.is_following:
            self._unheard(self._watch.calls.evaluation_loss, loss)
        return loss
