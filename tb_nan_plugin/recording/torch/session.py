"""Follows a training loop that was not written for us, and cuts it into steps and evaluations."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch.amp import GradScaler
from torch.optim import Optimizer

from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.recording.options import Options
from tb_nan_plugin.recording.torch import leftovers, private
from tb_nan_plugin.recording.torch.evaluation import EvaluationBatch
from tb_nan_plugin.recording.torch.forward import ForwardHooks
from tb_nan_plugin.recording.torch.habits import Habits
from tb_nan_plugin.recording.torch.layers import Backflow
from tb_nan_plugin.recording.torch.ledger import Ledger
from tb_nan_plugin.recording.torch.losses import Lessons
from tb_nan_plugin.recording.torch.models import Layer, Models
from tb_nan_plugin.recording.torch.optimizers import Optimizers, innermost, parameters_of
from tb_nan_plugin.recording.torch.passes import Depth, Pass
from tb_nan_plugin.recording.torch.snapshot import Buffers
from tb_nan_plugin.recording.torch.step import TrainingStep
from tb_nan_plugin.recording.torch.tape import UNSEEN, Tape

T = TypeVar("T")


class Session:
    """The hooks call these methods. Those that they do not wrap in `safely` do so themselves."""

    def __init__(self, options: Options, models: Models, optimizers: Sequence[Optimizer]) -> None:
        self._options, self._models = options, models
        self._optimizers = Optimizers(models, optimizers)
        self._lessons, self._backflow, self._habits = Lessons(), Backflow(), Habits()
        self._leftovers = leftovers.Leftovers()
        self.ledger = Ledger(options, models, self._optimizers, self._lessons)
        self.on_call: Callable[[], None] | None = None  # before each outermost call
        self.on_raise: Callable[[NumericsError], None] | None = None
        self._step: TrainingStep | None = None
        self._previous: TrainingStep | None = (
            None  # while other optimizers may follow it in this step
        )
        self._evaluation: EvaluationBatch | None = None
        # A parameter with its versions after backward, which show whether the loop has moved on.
        self._witness: tuple[torch.Tensor, int, int] | None = None
        self._removers: list[Callable[[], None]] = []
        self._forward: ForwardHooks | None = None

    def open(self, hook_backward: Callable[[], Callable[[], None]]) -> None:
        """`hook_backward` sets the other hooks, and returns what removes them."""
        private.require_names()
        self._forward = ForwardHooks(self._models, self)
        self._removers = [self._forward.remove]
        self._removers.append(hook_backward())
        self.listen_early()

    def close(self, error: BaseException | None = None) -> None:
        try:
            with contextlib.suppress(NumericsError):
                self.safely(self._close_evaluation)
                self.safely(self._close_abandoned, True)
                if error is not None:
                    self.safely(self._close_interrupted)
                self.safely(self.ledger.flush)
        finally:
            while self._removers:
                self._removers.pop()()
            self._step = self._previous = self._evaluation = None
            self.ledger.close(error)

    def safely(self, function: Callable[..., T], *args: Any) -> T | None:
        """Runs our own code. A fault in it ends the recording, and not the training."""
        if self.ledger.broken:
            return None
        try:
            return function(*args)
        except NumericsError:
            raise
        except Exception as error:
            self._evaluation = None
            if self._forward:
                self._forward.paused = True
            self.ledger.broke_off(error)
            return None

    def listen(self, on: bool) -> None:
        if self._forward:
            self._forward.listen(on)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        assert self._forward
        listening, before = self._forward.listen(False), self._forward.paused
        self._forward.paused = True
        try:
            yield
        finally:
            self._forward.paused = before or self.ledger.broken or not self._removers
            self._forward.listen(listening)

    @property
    def _is_paused(self) -> bool:
        return self._forward is None or self._forward.paused

    @property
    def parameters(self) -> list[torch.Tensor]:
        return [weight.tensor for weight in self._models.weights().values() if not weight.is_buffer]

    # The forward pass

    def pass_for(self, layer: Layer | None) -> Pass | None:
        if self.on_call:
            self.on_call()
        return None if self._is_paused else self.safely(self._pass_for, layer)

    def _pass_for(self, layer: Layer | None) -> Pass | None:
        evaluates = layer is not None and self._evaluates(layer)
        if layer and evaluates and not layer.has_parameters:
            return None  # It is a metric or a loss, and its functions are heard as the loop's.
        self.ledger.look_at_weights()
        self._close_evaluation()
        if evaluates:
            passed = Pass(Depth.RESULTS, self._lessons, self._backflow, Tape(), evaluates=True)
            self._evaluation = self.ledger.new_evaluation(passed)
            return passed
        if layer:
            self._close_abandoned(False)
            self._habits.modes.setdefault(layer, set()).add(layer.module.training)
        return self._begin_forward().passed

    def _evaluates(self, layer: Layer) -> bool:
        """Some loops validate in eval mode, with no `no_grad`."""
        if not torch.is_grad_enabled():
            return True
        in_step = self._step is not None and bool(self._step.passed.called)
        return not layer.module.training and not in_step and self._habits.modes.get(layer) == {True}

    def passes(self) -> list[Pass]:
        if self._witness and not self._habits.modes and torch.is_grad_enabled():
            self.safely(self._close_abandoned, False)  # With no module, this begins the next step.
            self.open_step()
        return [one.passed for one in (self._step, self._evaluation) if one]

    def compiled(self, layer: Layer | None) -> None:
        if layer is None and torch.is_grad_enabled():
            self._habits.compiles_functions = True
            self.safely(self.ledger.look_at_weights)
            self.safely(self._begin_forward)
        elif layer and self._options.detail == "full":
            self.ledger.remark(
                f"{layer.title} is compiled, so the layers inside it get rows only in a step that "
                "fails, from the replay."
            )

    def open_step(self) -> TrainingStep:
        if self._step is None:
            # One optimizer's loss may rest on a forward pass from before another's update.
            tape = self._previous.passed.tape if self._previous else Tape()
            depth = Depth.FULL if self._options.detail == "full" else Depth.LIGHT
            passed = Pass(depth, self._lessons, self._backflow, tape, evaluates=False)
            self._step = TrainingStep(self._models, passed)
        return self._step

    def _begin_forward(self) -> TrainingStep:
        step = self.open_step()
        if step.buffers is None and self.ledger.recorder.needs_state:
            step.buffers = Buffers(layer.module for layer in self._models.layers.values())
        return step

    def listen_early(self) -> None:
        """From now on, rather than from the next call of a model."""
        if self._habits.computes_early is not False and not self._habits.compiles_functions:
            self.open_step()
            self.listen(True)

    def end_evaluation(self) -> None:
        """A trainer has been through all the batches of one."""
        self.listen(False)
        self.safely(self._close_evaluation)
        self.ledger.recorder.end_evaluation()

    def _close_evaluation(self) -> None:
        evaluation, self._evaluation = self._evaluation, None
        if evaluation:
            with self.paused():
                self.ledger.evaluated(evaluation)

    # The backward pass

    def scaled(self, loss: object, scaler: GradScaler) -> None:
        if not self._is_paused and (scale := private.loss_scale(scaler)) is not None:
            self.open_step().passed.scaled(loss, scale)

    def before_backward(self, call: private.EngineCall, accumulates: bool) -> bool:
        """Whether it is a step's own. If so, `after_backward` must follow."""
        if self._is_paused:
            return False
        if private.in_backward():
            if accumulates and self._step and self._step.passed.backwards:
                self._step.passed.backwards[-1].reentrant = True
            return False
        losses = [loss for loss in call.outputs if isinstance(loss, torch.Tensor)]
        if len(losses) < len(call.outputs) or private.is_transformed():
            return False
        if not accumulates and (call.create_graph or not self._are_weights(call.inputs)):
            return False  # It is part of the loss, as in a gradient penalty.
        if self._evaluation and any(map(self._evaluation.passed.tape.is_derived, losses)):
            for layer in filter(None, self._evaluation.passed.called):
                self._habits.modes.setdefault(layer, set()).add(False)
            self._evaluation = None  # It trains in eval mode after all.
        elif not self._is_ours(losses):
            return False
        self.ledger.look_at_weights()
        self._leftovers.before_backward(accumulates)
        step = self.open_step()
        step.positions.append(self.ledger.position)
        step.passed.begin_backward(losses, call.gradients)
        return True

    def _are_weights(self, tensors: Sequence[object]) -> bool:
        return not self._models.weights().keys().isdisjoint(map(id, tensors))

    def _is_ours(self, losses: list[torch.Tensor]) -> bool:
        """Another model may train in the same process."""
        passed = self.open_step().passed
        unheard = self._habits.compiles_functions or not self._habits.modes
        return unheard or bool(passed.called) or passed.tape.calls_behind(losses) > UNSEEN

    def after_backward(self) -> None:
        step, known = self.open_step(), self._optimizers.all
        parameters = [p for one in known for p in parameters_of(one)] or self.parameters
        step.passed.end_backward()
        self._leftovers.after_backward()
        last = len(step.passed.backwards) >= self._habits.micro_batches
        if last and not self._habits.clips_by_call:
            step.gradients.after_backward(parameters, step.passed.scale)
        if not self._optimizers.all and self.ledger.recorder.needs_state and step.shows_harm():
            step.keep_weights(parameters)  # An update by hand will come with no notice.
        witness = next((p for p in parameters if p.grad is not None), None)
        self._witness = None if witness is None else (witness, *_versions(witness))

    def _close_abandoned(self, at_end: bool) -> None:
        """A loop may see a bad loss and pass on, or update its weights by hand."""
        step = self._step
        if step is None:
            return
        passed, loss = step.passed, step.passed.waiting_loss
        cleared = self._witness and self._witness[1:] != _versions(self._witness[0])
        by_hand = not self._optimizers.all
        if loss and (loss.familiar or at_end) and not loss.is_finite():
            passed.end_without_backward(loss)
        elif (
            not passed.backwards or not (cleared or at_end) or not by_hand and not step.shows_harm()
        ):
            return
        self._step = self._witness = None
        with self.paused():
            self.ledger.abandoned(step, by_hand=by_hand)

    def _close_interrupted(self) -> None:
        step, self._step = self._step, None
        if step and step.passed.called and step.passed.end_in_error():
            with self.paused():
                self.ledger.abandoned(step, by_hand=False)

    # The update

    def watches(self, optimizer: Optimizer) -> bool:
        if self.ledger.broken:  # The other ranks still wait for this one's vote.
            return any(innermost(optimizer) is known for known in self._optimizers.all)
        return self.safely(self._optimizers.number_of, innermost(optimizer)) is not None

    def before_update(self, optimizer: Optimizer, skipped: bool | torch.Tensor | None) -> None:
        self.listen(False)
        optimizer, step = innermost(optimizer), self.open_step()
        self.safely(self._close_evaluation)
        previous = self._previous if not step.passed.backwards else None
        if previous:
            step.share_backward(previous)
        self.safely(self.ledger.judge, step, optimizer, skipped)
        if self._options.rescue:
            fails = step.fails or step.is_repeat
            if self.ledger.cluster.vote(fails, parameters_of(optimizer)[0].device):
                step.hold(optimizer)
        self.safely(self.ledger.keep_state, step)

    def after_update(self) -> None:
        step, self._step, self._witness = self.open_step(), None, None
        step.release()
        self._previous = step if self.ledger.expects_more() else None
        self._habits.learn(step)
        if step.optimizer and self.safely(self._leftovers.updated, step.optimizer):
            self._lessons.hazards.setdefault("gradients_not_cleared", (None, leftovers.MESSAGE))
        if step.passed.backwards and not self._habits.modes and self._models.roots:
            self.ledger.remark(
                "No call of the model was seen, so its layers have no rows. If it is called inside "
                "a compiled function, compile the model instead."
            )
        try:
            with self.paused():
                self.safely(self.ledger.updated, step)
        except NumericsError as error:
            if self.on_raise:
                self.on_raise(error)
            raise
        self.listen_early()


def _versions(parameter: torch.Tensor) -> tuple[int, int]:
    """They change when its gradient is cleared, or it is updated."""
    gradient = parameter.grad
    return private.version(parameter), -1 if gradient is None else private.version(gradient)
