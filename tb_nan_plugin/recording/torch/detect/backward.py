"""The events of the backward pass and of clipping: says whose each is, and has it measured."""

import math
import threading
from collections.abc import Sequence

import torch
from torch.optim import Optimizer

from tb_nan_plugin.recording.torch.detect.machine import Machine, State
from tb_nan_plugin.recording.torch.guard.copies import Copies
from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.hooks.optimizers import parameters_of
from tb_nan_plugin.recording.torch.hooks.updates import Norms
from tb_nan_plugin.recording.torch.step.passes import Fate, Passes

_MOST_NODES = 64  # of a graph that the tape did not see, searched for a watched parameter


class Backward:
    """Implements `BackwardEvents`."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._job = machine, machine.job

    def before_backward(self, call: private.EngineCall, accumulates: bool) -> bool:
        machine = self._machine
        if private.in_backward():
            if accumulates and machine.state is State.BACKWARD and machine.passes:
                machine.passes.micro_batches[-1].reentrant = True
            return False
        if machine.state in (State.ASIDE, State.ENDED):
            return False
        return bool(machine.safely(self._before_backward, call, accumulates))

    def _before_backward(self, call: private.EngineCall, accumulates: bool) -> bool:
        machine = self._machine
        losses = [loss for loss in call.outputs if isinstance(loss, torch.Tensor)]
        if len(losses) < len(call.outputs) or private.is_transformed():
            return False
        if machine.finder and accumulates:
            machine.finder.differentiated(losses)
        if not self._job.weights.latest.tensors:  # The first call may have built the model.
            self._job.models.scan()
        watched = self._job.weights.latest.tensors or self._job.weights.current().tensors
        if not watched:
            return False
        if not accumulates and (
            call.create_graph or watched.keys().isdisjoint(map(id, call.inputs))
        ):
            return False  # It is part of the loss, as in a gradient penalty.
        if not self._is_ours(losses) or machine.is_capturing():
            return False
        machine.thread = threading.get_ident()
        if not self._job.pattern.modes and machine.passes and not machine.passes.called:
            machine.close_abandoned()  # With no module, only this marks the next step's start.
        machine.retire_applied()
        passes, scaled, machine.scaled_loss = machine.open_passes(), machine.scaled_loss, None
        self._learn_modes(passes, losses)
        machine.side_calls.at_backward(machine.tape.calls_behind(losses))
        unscaled = None
        if scaled and (scale := scaled[2].scale()) is not None:
            passes.scaler, passes.scale = scaled[2], passes.meter.number(scale)
            unscaled = scaled[1] if list(map(id, losses)) == [scaled[0]] else None
        machine.stale.before_backward(accumulates)
        self._job.deliveries.trained()
        if passes.waiting_loss is None and len(losses) == 1:
            machine.watch_loss(passes, losses[0] if unscaled is None else unscaled)
        passes.begin_backward(losses, call.gradients, unscaled)
        machine.state = State.BACKWARD
        return True

    def _is_ours(self, losses: list[torch.Tensor]) -> bool:
        """Another model may train in the same process, even on what the watched one returns."""
        machine = self._machine
        if any(map(machine.tape.trains, losses)):
            return True
        latest = machine.side_calls.latest
        if latest and any(map(latest.tape.trains, losses)):
            return True
        ours = machine.thread == threading.get_ident() and machine.state is State.FORWARD
        most = math.inf if ours or not self._job.pattern.modes else _MOST_NODES
        watched = self._job.weights.latest.tensors
        return any(id(leaf) in watched for leaf in private.leaves_behind(losses, most))

    def _learn_modes(self, passes: Passes, losses: list[torch.Tensor]) -> None:
        machine = self._machine
        modes = self._job.pattern.modes
        for layer, training in passes.called.items():
            modes.setdefault(layer.key, set()).add(training)
        for evaluation in (*machine.side_calls.waiting, machine.side_calls.latest):
            tape = evaluation.tape if evaluation else None
            if (
                evaluation
                and tape
                and tape.calls_behind(losses) & evaluation.bit
                and evaluation.trainable
            ):
                modes.setdefault(evaluation.trainable, set()).add(False)  # It trains in eval mode.
                if evaluation is machine.side_calls.latest:
                    machine.side_calls.latest = None

    def update_in_backward(self, optimizer: Optimizer) -> None:
        machine = self._machine
        if machine.state is State.BACKWARD:
            machine.safely(self._update_in_backward, optimizer)

    def _update_in_backward(self, optimizer: Optimizer) -> None:
        machine = self._machine
        assert machine.passes
        own = [p for p in parameters_of(optimizer) if id(p) in machine.passes.inventory.measured]
        if own:
            machine.handover.begin()
            machine.passes.fate = Fate.APPLIED_IN_BACKWARD
            machine.passes.gradients.measure(own, machine.passes.scale)
            machine.passes.gradients.forget_latest()

    def after_backward(self) -> None:
        self._machine.safely(self._after_backward)

    def _after_backward(self) -> None:
        machine = self._machine
        passes, job = machine.passes, self._job
        assert passes
        machine.state = State.GRADIENTS
        passes.end_backward()
        machine.stale.after_backward()
        if passes.fate is Fate.APPLIED_IN_BACKWARD:
            machine.abandon(passes, by_hand=True)
            return
        parameters = passes.inventory.parameters
        by_hand = not job.optimizers.all
        if by_hand or (job.pattern.compiles_functions and not job.pattern.clips_by_norm):
            passes.gradients.before_change(lambda: parameters, passes.scale)
        if by_hand and job.recorder.needs_state and passes.shows_harm():
            passes.weights_before = Copies(parameters, on_host=True)
        machine.note_witness(next((p for p in parameters if p.grad is not None), None))

    def clipping(
        self,
        parameters: Sequence[torch.Tensor],
        threshold: float,
        total: torch.Tensor,
        norms: Norms,
    ) -> None:
        machine = self._machine
        if machine.is_following and (passes := machine.with_gradients):
            machine.safely(
                passes.before_clipping, parameters, threshold, total, norms, machine.handover.read
            )

    def clipped(self) -> None:
        machine = self._machine
        if machine.is_following and (passes := machine.with_gradients):
            machine.safely(passes.after_clipping)
        machine.resume()
