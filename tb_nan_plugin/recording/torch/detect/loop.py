"""Says which backward passes and updates are a step's, and notices a step that the loop gave up."""

import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch.optim import Optimizer

from tb_nan_plugin.diagnosis.frameworks import lints
from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.recording.torch.detect.finder import Finder
from tb_nan_plugin.recording.torch.detect.stale_gradients import StaleGradients
from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.hooks.loaders import LoadedBatch
from tb_nan_plugin.recording.torch.hooks.optimizers import innermost, parameters_of
from tb_nan_plugin.recording.torch.hooks.updates import Norms, Scaler, Skipped
from tb_nan_plugin.recording.torch.step.passes import Passes, State
from tb_nan_plugin.recording.torch.step.steps import Steps

_MOST_NODES = 64  # of a graph that the tape did not see, searched for a watched parameter


class _Versions(NamedTuple):
    """Of one parameter and its gradient after a backward pass, to detect an update by hand."""

    passes: "weakref.ref[Passes]"
    parameter: torch.Tensor
    versions: tuple[int, int]


class Loop:
    """Implements `UpdateEvents`. With a `finder`, no model was given."""

    def __init__(self, steps: Steps, finder: Finder | None) -> None:
        self.finder, self._steps, self._job = finder, steps, steps.job
        self._stale = StaleGradients()
        self._versions: _Versions | None = None

    def delivered(self, batch: LoadedBatch) -> None:
        if self._steps.is_active:
            self._steps.safely(self._job.deliveries.add, batch)

    def building_module(self) -> None:
        """It may need the memory of one that the loop has dropped."""
        steps, holds = self._steps, self._job.has_recorder and not self._job.is_released
        if holds and steps.state is State.IDLE and steps.passes is None and steps.is_following:
            self._stale, self._versions = StaleGradients(), None
            steps.safely(steps.release)

    def resume(self) -> None:
        self._steps.resume()

    def aside(self, function: Callable[[], Any]) -> Any:
        with self._steps.aside():
            return function()

    # The backward pass, and clipping

    def scaled(self, loss: object, scaled: object, scaler: Scaler) -> None:
        self._steps.scaled(loss, scaled, scaler)

    def before_backward(self, call: private.EngineCall, accumulates: bool) -> bool:
        steps = self._steps
        if private.in_backward():
            if accumulates and steps.state is State.BACKWARD and steps.passes:
                steps.passes.micro_batches[-1].reentrant = True
            return False
        return steps.is_active and bool(steps.safely(self._before_backward, call, accumulates))

    def _before_backward(self, call: private.EngineCall, accumulates: bool) -> bool:
        steps = self._steps
        losses = [loss for loss in call.outputs if isinstance(loss, torch.Tensor)]
        if len(losses) < len(call.outputs) or private.is_transformed():
            return False
        if self.finder and accumulates:
            self.finder.differentiated(losses)
        if not self._job.weights.latest.tensors:  # The first call may have built the model.
            self._job.models.scan()
        watched = self._job.weights.latest.tensors or self._job.weights.current().tensors
        if not watched:
            return False
        if not accumulates and (
            call.create_graph or watched.keys().isdisjoint(map(id, call.inputs))
        ):
            return False  # It is part of the loss, as in a gradient penalty.
        if not self._is_ours(losses) or steps.is_capturing():
            return False
        steps.follow_this_thread()
        if not self._job.pattern.modes and steps.passes and not steps.passes.called:
            self.close_abandoned()  # With no module, only this marks the next step's start.
        self._learn_modes(losses)
        self._stale.before_backward(accumulates)
        steps.begin_backward(losses, call.gradients)
        return True

    def _is_ours(self, losses: list[torch.Tensor]) -> bool:
        """Another model may train in the same process, even on what the watched one returns."""
        steps, latest = self._steps, self._steps.side_calls.latest
        if any(map(steps.tape.trains, losses)) or latest and any(map(latest.tape.trains, losses)):
            return True
        ours = steps.is_own_thread and steps.state is State.FORWARD
        most = math.inf if ours or not self._job.pattern.modes else _MOST_NODES
        watched = self._job.weights.latest.tensors
        return any(id(leaf) in watched for leaf in private.leaves_behind(losses, most))

    def _learn_modes(self, losses: list[torch.Tensor]) -> None:
        steps, modes = self._steps, self._job.pattern.modes
        for layer, training in steps.passes.called.items() if steps.passes else ():
            modes.setdefault(layer.key, set()).add(training)
        for evaluation in filter(None, (*steps.side_calls.waiting, steps.side_calls.latest)):
            if evaluation.trainable and evaluation.tape.calls_behind(losses) & evaluation.bit:
                modes.setdefault(evaluation.trainable, set()).add(False)  # It trains in eval mode.
                steps.side_calls.has_trained(evaluation)

    def update_in_backward(self, optimizer: Optimizer) -> None:
        if self._steps.state is State.BACKWARD:
            self._steps.safely(self._steps.update_in_backward, parameters_of(optimizer))

    def after_backward(self) -> None:
        self._steps.safely(self._after_backward)

    def _after_backward(self) -> None:
        self._stale.after_backward()
        self._steps.end_backward()
        self._versions, passes = None, self._steps.passes
        for parameter in passes.inventory.parameters if passes else ():
            if passes and parameter.grad is not None:
                self._versions = _Versions(weakref.ref(passes), parameter, _versions_of(parameter))
                break

    def clipping(
        self,
        parameters: Sequence[torch.Tensor],
        threshold: float,
        total: torch.Tensor,
        norms: Norms,
    ) -> None:
        if self._steps.is_following:
            self._steps.safely(self._steps.begin_clipping, parameters, threshold, total, norms)

    def clipped(self) -> None:
        if self._steps.is_following:
            self._steps.safely(self._steps.end_clipping)
        self._steps.resume()

    # The update

    def watches(self, optimizer: Optimizer) -> bool:
        steps, inner = self._steps, innermost(optimizer)
        if (
            self.finder
            and self.finder.is_new(inner)
            and steps.is_active
            and not steps.is_capturing()
        ):
            steps.safely(self.finder.stepping, inner)
        return steps.watches(optimizer)

    def before_update(self, optimizer: Optimizer, skipped: Skipped) -> None:
        self._steps.before_update(optimizer, skipped)

    def after_update(self, optimizer: Optimizer) -> None:
        steps, self._versions = self._steps, None
        try:
            if not steps.is_withholding and steps.safely(self._stale.updated, innermost(optimizer)):
                self._job.sites.lint(lints.GRADIENTS_NOT_CLEARED)
        finally:
            steps.after_update()

    # Steps that come to no update

    def close_abandoned(self, *, at_end: bool = False) -> None:
        """A loop may pass over a bad loss, catch an exception, or update its weights by hand."""
        passes = self._steps.passes
        if passes is None or passes.may_be_evaluation:
            return
        loss, by_hand = passes.waiting_loss, not self._job.optimizers.all
        if loss and (loss.familiar or at_end) and not loss.is_finite():
            passes.end_without_backward(loss)
            self._steps.abandon(by_hand=False)
        elif self._steps.state is State.FAULTED:
            passes.end_in_error()
            self._steps.abandon(by_hand=False)
        elif (
            passes.micro_batches
            and (at_end or self._has_moved_on(passes))
            and (by_hand or passes.shows_non_finite())
        ):
            self._steps.abandon(by_hand=by_hand)

    def finish(self, error: BaseException | None) -> None:
        """The Monitor is closing, because of that error if there is one."""
        steps, unrelated = self._steps, NumericsError | torch.OutOfMemoryError
        if isinstance(error, Exception) and not isinstance(error, unrelated):
            steps.forward_raised()
        if steps.state is State.FAULTED:
            self.close_abandoned(at_end=True)
        steps.side_calls.settle()
        self.close_abandoned(at_end=True)

    def _has_moved_on(self, passes: Passes) -> bool:
        """Whether their gradients have been cleared or applied, with no optimizer."""
        then = self._versions
        return bool(
            then and then.passes() is passes and then.versions != _versions_of(then.parameter)
        )


def _versions_of(parameter: torch.Tensor) -> tuple[int, int]:
    gradient = parameter.grad
    return private.version(parameter), -1 if gradient is None else private.version(gradient)
