"""Runs each of Keras's uncompiled steps with the PyTorch hooks enabled, and nothing else."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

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
from tb_nan_plugin.recording.torch.hooks.patches import Patch
from tb_nan_plugin.recording.torch.measure.models import Models
from tb_nan_plugin.recording.torch.session import Session


class Driver(TorchDriver):
    _session: Session

    @classmethod
    def suited_to(cls, model: Model) -> type[driver.Driver]:
        return CompiledDriver if model.jit_compile and not model.run_eagerly else cls

    def open(
        self, options: Options, model: Model, optimizers: list[Optimizer], during: During
    ) -> None:
        self._initial = InitialState.of(model, optimizers, options.folder, during, norm_of)
        models = Models({model.name: model}, (), options, kind_of)
        session = self._session = Session(options, models, quiet=True)
        self._has_trained = False
        self.recorder, self._aside = session.job.recorder, contextlib.ExitStack()
        try:
            session.starts_with(ADVICE, epochs_from=1, **self._initial.for_backend())
            self._updates = [Updates(session.steps, optimizer) for optimizer in optimizers]
            # Of several, a GAN never uses the one that it was compiled with.
            if len(optimizers) == 1 and optimizers[0].built:
                self._updates[0].introduce()
            self._aside.enter_context(session.steps.aside())
        except Exception as error:
            self.close(error)
            raise

    def close(self, error: BaseException | None) -> None:
        self._aside.close()
        self._updates = []
        vars(self).pop("_session").close(error)
        self.look_at_end(error)

    def run_batch(self, model: Model, kind: KerasStep, step: Function, data: object) -> Any:
        return (self._train if kind == "train" else self._evaluate)(model, step, data)

    def move_to(self, kind: KerasStep, position: Position) -> None:
        self._session.move_to(position, None if kind == "train" else DURING[kind])

    def catch_up(self) -> None:
        self._session.steps.safely(self._session.steps.flush)

    @contextlib.contextmanager
    def _following(self, data: object) -> Iterator[None]:
        self._aside.close()
        try:
            with self._session.batch(named_batch(data)):
                yield
        finally:
            self._aside.enter_context(self._session.steps.aside())

    def _train(self, model: Model, step: Function, data: object) -> Any:
        job, steps, faults = self._session.job, self._session.steps, self.recorder.faults
        is_held, before = False, None
        if job.options.guards:
            with faults.contained("A step's metrics cannot be put back"):
                before = Assigned(model, self._is_step_s_own, faults)
        try:
            with contextlib.ExitStack() as stack:
                for updates in self._updates:  # Even after a fault, other ranks wait for its vote.
                    with faults.contained("An update was not recorded"):
                        stack.enter_context(updates.heard())
                steps.safely(self._hook_training, stack, model, before)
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
        if not self._has_trained:  # It may have built layers, and Keras's global seed.
            self._has_trained = True
            steps.safely(job.models.scan)
        self.skipped = is_held
        return model.get_metrics_result() if is_held else logs

    def _hook_training(
        self, stack: contextlib.ExitStack, model: Model, before: Assigned | None
    ) -> None:
        if not model.training:  # A callback's `predict` has left it so, and Keras does not mind.
            self._session.trains_in_eval_mode()
        for name, target in keras_private.crossentropies().items():
            hook = functools.partial(self._crossentropy, name == "binary")
            stack.enter_context(hooked(*target, hook))
        if before:
            stack.enter_context(before.watching())

    def _is_step_s_own(self) -> bool:
        applying = any(updates.is_applying for updates in self._updates)
        return self._session.steps.is_following and not applying

    def _crossentropy(
        self, binary: bool, compute: Function, target: Any, output: Any, **options: Any
    ) -> Any:
        if not options.get("from_logits"):
            self._session.probabilities(output, options.get("axis", -1), binary=binary)
        return compute(target, output, **options)

    def _rescues_error(self) -> bool:
        """Where other backends compute NaN, as in a binary cross-entropy, PyTorch raises."""
        step = self.recorder.next_step
        if self.recorder.options.rescue:
            self._session.end_step_that_raised()
        return self.recorder.next_step > step and self.recorder.state is recorder.State.UNDONE

    def _evaluate(self, model: Model, step: Function, data: object) -> Any:
        """A step of the user's may call a loss itself, and `compute_loss` may call none."""
        with contextlib.ExitStack() as stack:
            with self.recorder.faults.contained("Evaluation is not watched"):
                stack.enter_context(hooked(model, "compute_loss", self._loss))
                for target in keras_private.loss_calls():
                    stack.callback(Patch(*target, in_this_process(self._loss)).remove)
                stack.enter_context(self._following(data))
            result = step(data)
            self._session.end_evaluation_batch()
        return result

    def _loss(self, compute: Function, /, *args: Any, **kwargs: Any) -> Any:
        loss = compute(*args, **kwargs)
        self._session.evaluation_loss(loss)
        return loss
