"""Hears backward passes, clipping, loss scaling and optimizers."""

import functools
import sys
import threading
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any, NamedTuple, Protocol

import torch
from torch.amp.grad_scaler import GradScaler
from torch.optim import Optimizer
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.hooks.calls import Args, CallHooks, Kwargs
from tb_nan_plugin.recording.torch.hooks.lines import is_running
from tb_nan_plugin.recording.torch.hooks.patches import (
    Function,
    OnFault,
    Patch,
    shielded,
    shielded_hook,
)

Norms = dict[int, torch.Tensor]  # by the id of the gradient
Skipped = bool | torch.Tensor | None  # a loss scaler's decision, or None if there is no scaler


class Scaler(Protocol):
    """What scales a loss."""

    def scale(self) -> torch.Tensor | float | None: ...

    def has_unscaled(self, optimizer: object = None) -> bool:
        """That optimizer's gradients, or else anyone's."""

    def keep_scale(self, *, again: bool) -> None:
        """The step is held back, and must leave the scale as it was."""

    def scaling_state(self) -> list[torch.Tensor]:
        """What it keeps outside the optimizer."""


class _GradScaler(NamedTuple):
    scaler: GradScaler

    def scale(self) -> torch.Tensor | None:
        return private.loss_scale(self.scaler)

    def has_unscaled(self, optimizer: object = None) -> bool:
        return private.has_unscaled(self.scaler, optimizer)

    def keep_scale(self, *, again: bool) -> None:
        private.keep_scale(self.scaler, again=again)

    def scaling_state(self) -> list[torch.Tensor]:
        return private.scaler_state(self.scaler)


class UpdateEvents(Protocol):
    def before_backward(self, call: private.EngineCall, accumulates: bool) -> bool:
        """Whether it is a step's own. If so, `after_backward` follows."""

    def after_backward(self) -> None: ...

    def clipping(
        self,
        parameters: Sequence[torch.Tensor],
        threshold: float,
        total: torch.Tensor,
        norms: Norms,
    ) -> None:
        """By the norm `total`, which is about to happen. `norms` are those that it computed."""

    def clipped(self) -> None: ...

    def update_in_backward(self, optimizer: Optimizer) -> None: ...

    def scaled(self, loss: object, scaled: object, scaler: Scaler) -> None: ...

    def resume(self) -> None:
        """The loop goes on, after a call during which no function was heard."""

    def watches(self, optimizer: Optimizer) -> bool: ...

    def before_update(self, optimizer: Optimizer, skipped: Skipped) -> None: ...

    def after_update(self, optimizer: Optimizer) -> None: ...

    def aside(self, function: Callable[[], Any]) -> Any:
        """Runs code that is no part of the step."""


class _Stepping:
    """A call of `optimizer.step`."""

    def __init__(self, frame: FrameType | None, watched: bool) -> None:
        self.frame, self.watched = frame, watched
        self.announced = False


class _InThread(threading.local):
    """Another thread may train another model at the same time."""

    scaling: Optimizer | None = None  # which a scaler may be about to step
    stepping: _Stepping | None = None
    norms: Norms | None = None


class UpdateHooks:
    def __init__(self, events: UpdateEvents, calls: CallHooks, on_fault: OnFault) -> None:
        self._on_fault = on_fault
        self._events, self._calls = events, calls
        self._now = _InThread()
        handlers: list[tuple[Any, str, Function]] = [
            (torch.Tensor, "backward", self._tensor_backward),
            (*private.ENGINE, self._engine),
            (*private.TOTAL_NORM, self._total_norm),
            (*private.CLIP_BY_NORM, self._clip_by_norm),
            (torch.nn.utils, "clip_grads_with_norm_", self._clip_by_norm),  # Accelerate calls it.
            (GradScaler, "__init__", self._new_scaler),
        ]
        before, after = (
            torch.compiler.disable(shielded_hook(on_fault, hook))
            for hook in (self._before_step, self._after_step)
        )
        self._removers: list[Callable[[], None]] = [
            *(Patch(*handler, on_fault, between_graphs=True).remove for handler in handlers),
            register_optimizer_step_pre_hook(before).remove,
            register_optimizer_step_post_hook(after).remove,
        ]
        self._scalers: set[type] = set()
        self._hear_scalers(GradScaler)

    def _hear_scalers(self, kind: type) -> None:
        """A subclass, such as FSDP's, may have methods of its own."""
        for name, handler in (("scale", self._scale), ("step", self._scaler_step)):
            if name in vars(kind) and kind not in self._scalers:
                patch = Patch(kind, name, handler, self._on_fault, between_graphs=True)
                self._removers.append(patch.remove)
        self._scalers.add(kind)
        subclass: type
        for subclass in kind.__subclasses__():
            self._hear_scalers(subclass)

    def _new_scaler(self, construct: Function, *args: Any, **kwargs: Any) -> None:
        construct(*args, **kwargs)
        self._hear_scalers(GradScaler)

    def remove(self) -> None:
        while self._removers:
            self._removers.pop()()

    def _tensor_backward(self, backward: Function, *args: Any, **kwargs: Any) -> None:
        """A mode cannot be turned off from within a call that it has taken."""
        self._calls.listen(False)
        backward(*args, **kwargs)
        if not private.in_backward():
            self._events.resume()

    def _engine(self, run: Function, *args: Any, **kwargs: Any) -> Any:
        fields, accumulates = private.EngineCall._fields, bool(kwargs.get("accumulate_grad"))
        if len(args) < len(fields) or not self._events.before_backward(
            private.EngineCall(*args[: len(fields)]), accumulates
        ):
            return run(*args, **kwargs)
        try:
            return run(*args, **kwargs)
        finally:
            self._events.after_backward()

    def _total_norm(self, total_norm: Function, gradients: Any, *rest: Any, **kwargs: Any) -> Any:
        was_listening = self._calls.listen(False)
        self._now.norms = {}
        private.swap_foreach_norm(self._foreach_norm)
        try:
            return total_norm(gradients, *rest, **kwargs)
        finally:
            private.swap_foreach_norm(private.FOREACH_NORM)
            self._calls.listen(was_listening)

    def _foreach_norm(self, tensors: Any, *rest: Any, **kwargs: Any) -> Any:
        """Keeps the norms that `clip_grad_norm_` computes, which saves a pass over them."""
        result = private.FOREACH_NORM(tensors, *rest, **kwargs)
        if self._now.norms is not None and rest == (2,):
            self._now.norms.update(zip(map(id, tensors), result, strict=True))
        return result

    def _clip_by_norm(
        self,
        clip: Function,
        parameters: Any,
        max_norm: float,
        total_norm: torch.Tensor,
        foreach: bool | None = None,
    ) -> None:
        parameters = [parameters] if isinstance(parameters, torch.Tensor) else list(parameters)
        try:
            self._calls.listen(False)
            norms, self._now.norms = self._now.norms or {}, None
            self._events.clipping(parameters, float(max_norm), total_norm, norms)
        finally:  # If they came from a generator, only this list has them now.
            clip(parameters, max_norm, total_norm, foreach)
        self._events.clipped()

    def _scale(self, scale: Function, scaler: GradScaler, outputs: Any) -> Any:
        scaled = scale(scaler, outputs)
        if scaler.is_enabled():
            self._events.scaled(outputs, scaled, _GradScaler(scaler))
        return scaled

    def _scaler_step(
        self, step: Function, scaler: GradScaler, optimizer: Optimizer, *args: Any, **kwargs: Any
    ) -> Any:
        if not scaler.is_enabled() or self._now.scaling is optimizer:
            return step(scaler, optimizer, *args, **kwargs)
        self._calls.listen(False)
        self._now.scaling = optimizer
        try:
            result = step(scaler, optimizer, *args, **kwargs)
            # Unless the optimizer is fused, a skip never reaches it.
            if self._now.scaling is not None and self._events.watches(optimizer):
                self._events.before_update(optimizer, True)
                self._events.after_update(optimizer)
            return result
        except NumericsError:
            private.forget_step(scaler, optimizer)
            raise
        finally:
            self._now.scaling = None

    def _before_step(
        self, optimizer: Optimizer, args: Args, kwargs: Kwargs
    ) -> tuple[Args, Kwargs] | None:
        outer, events = self._now.stepping, self._events
        if outer and outer.frame and is_running(outer.frame) and outer.watched:
            return None  # A subclass or a wrapper hands the step on.
        self._calls.listen(False)
        if private.in_backward():
            self._events.update_in_backward(optimizer)
            return None
        stepping = self._now.stepping = _Stepping(_step_frame(), events.watches(optimizer))
        if not stepping.watched:
            return None
        skipped = None if self._now.scaling is None else getattr(optimizer, "found_inf", False)
        self._now.scaling = None

        def announce() -> None:
            events.before_update(optimizer, skipped)
            stepping.announced = True

        closure = args[1] if len(args) > 1 else kwargs.get("closure")
        if not callable(closure):
            announce()
            return None

        def run_closure(closure: Function, /, *args: Any, **kwargs: Any) -> Any:
            if stepping.announced:  # LBFGS is searching, at weights that are not the step's.
                return events.aside(lambda: closure(*args, **kwargs))
            events.resume()
            loss = closure(*args, **kwargs)
            announce()
            return loss

        heard_closure = functools.partial(shielded, self._on_fault, run_closure, closure)
        if len(args) > 1:
            return (args[0], heard_closure, *args[2:]), kwargs
        return args, kwargs | {"closure": heard_closure}

    def _after_step(self, optimizer: Optimizer, args: Args, kwargs: Kwargs) -> None:
        stepping = self._now.stepping
        if stepping and stepping.frame is _step_frame():
            self._now.stepping = None
            if stepping.announced:
                self._events.after_update(optimizer)
            else:
                self._events.resume()


def _step_frame() -> FrameType | None:
    """PyTorch's wrapper around `step`, which calls the hooks."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__") != Optimizer.__module__:
        frame = frame.f_back
    return frame
