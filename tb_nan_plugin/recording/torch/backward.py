"""Hears backward passes, clipping, loss scaling and optimizers, and tells the session."""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch
from torch.amp import GradScaler
from torch.optim import Optimizer
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.recording.torch import private
from tb_nan_plugin.recording.torch.patches import Function, Patch
from tb_nan_plugin.recording.torch.session import Session
from tb_nan_plugin.recording.torch.source_lines import is_running
from tb_nan_plugin.recording.torch.step import TrainingStep

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class _Stepping:
    """A call of `optimizer.step`."""

    def __init__(self, frame: FrameType | None) -> None:
        self.frame = frame
        self.judged = False


class BackwardHooks:
    def __init__(self, session: Session) -> None:
        self._session, self._safely = session, session.safely
        self._scaler: GradScaler | None = None  # the last one that scaled a loss
        self._scaling: Optimizer | None = None  # which that scaler may be about to step
        self._stepping: _Stepping | None = None
        handlers: list[tuple[Any, str, Function]] = [
            (torch.Tensor, "backward", self._tensor_backward),
            (*private.ENGINE, self._engine),
            (*private.CLIP_BY_NORM, self._clip_by_norm),
            (*private.CLIP_GROUPING, self._clip_by_value),
            (GradScaler, "scale", self._scale),
            (GradScaler, "step", self._scaler_step),
        ]
        self._removers: list[Callable[[], None]] = [
            *(Patch(*handler, between_graphs=True).remove for handler in handlers),
            register_optimizer_step_pre_hook(torch.compiler.disable(self._before_step)).remove,
            register_optimizer_step_post_hook(torch.compiler.disable(self._after_step)).remove,
        ]

    def remove(self) -> None:
        while self._removers:
            self._removers.pop()()

    def _tensor_backward(self, backward: Function, *args: Any, **kwargs: Any) -> None:
        """A mode cannot be turned off from within a call that it has taken."""
        self._session.listen(False)
        backward(*args, **kwargs)
        if not private.in_backward():
            self._session.listen_early()

    def _engine(self, run: Function, *args: Any, **kwargs: Any) -> Any:
        call = self._safely(private.EngineCall, *args[: len(private.EngineCall._fields)])
        accumulates = bool(kwargs.get("accumulate_grad"))
        if not call or not self._safely(self._session.before_backward, call, accumulates):
            return run(*args, **kwargs)
        try:
            return run(*args, **kwargs)
        finally:
            self._safely(self._session.after_backward)

    def _clip_by_norm(
        self, clip: Function, parameters: Any, threshold: float, norm: torch.Tensor, *rest: Any
    ) -> None:
        step = self._safely(self._before_clipping, parameters, "global_clipnorm", threshold)
        clip(parameters, threshold, norm, *rest)
        if step:
            self._safely(step.gradients.after_norm_clipping, parameters, float(threshold), norm)

    def _clip_by_value(self, group: Function, *args: Any, **kwargs: Any) -> Any:
        if clipping := self._safely(private.value_clipping, sys._getframe(2)):
            gradients, threshold = set(map(id, clipping[0])), clipping[1]
            parameters = [p for p in self._session.parameters if id(p.grad) in gradients]
            self._safely(self._before_clipping, parameters, "clipvalue", threshold)
        return group(*args, **kwargs)

    def _before_clipping(
        self, parameters: list[torch.Tensor], kind: str, threshold: float
    ) -> TrainingStep:
        step = self._session.open_step()
        scaled = self._scaler is not None and not private.has_unscaled(self._scaler)
        step.gradients.before_clipping(
            parameters, step.passed.scale if scaled else None, kind, threshold
        )
        return step

    def _scale(self, scale: Function, scaler: GradScaler, outputs: Any) -> Any:
        scaled = scale(scaler, outputs)
        if scaler.is_enabled():
            self._scaler = scaler
            self._safely(self._session.scaled, outputs, scaler)
        return scaled

    def _scaler_step(
        self, step: Function, scaler: GradScaler, optimizer: Optimizer, *args: Any, **kwargs: Any
    ) -> Any:
        if not scaler.is_enabled():
            return step(scaler, optimizer, *args, **kwargs)
        self._scaling = optimizer
        try:
            result = step(scaler, optimizer, *args, **kwargs)
            # Unless the optimizer is fused, a skip never reaches it.
            if self._scaling is not None and self._session.watches(optimizer):
                self._session.before_update(optimizer, skipped=True)
                self._session.after_update()
            return result
        except NumericsError:
            private.forget_step(scaler, optimizer)
            raise
        finally:
            self._scaling = None

    def _before_step(
        self, optimizer: Optimizer, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Arguments | None:
        outer = self._stepping
        if outer and outer.frame and is_running(outer.frame):
            return None  # A subclass or a wrapper hands the step on.
        self._stepping = None
        if private.in_backward() or not self._session.watches(optimizer):
            return None
        stepping = self._stepping = _Stepping(_step_frame())
        skipped = None if self._scaling is None else getattr(optimizer, "found_inf", False)
        self._scaling = None

        def judge() -> None:
            stepping.judged = True
            self._session.before_update(optimizer, skipped=skipped)

        closure = args[1] if len(args) > 1 else kwargs.get("closure")
        if not callable(closure):
            judge()
            return None

        def judged_closure(*args: Any, **kwargs: Any) -> Any:
            if stepping.judged:  # LBFGS is searching, at weights that are not the step's.
                with self._session.paused():
                    return closure(*args, **kwargs)
            loss = closure(*args, **kwargs)
            judge()
            return loss

        if len(args) > 1:
            return (args[0], judged_closure, *args[2:]), kwargs
        return args, kwargs | {"closure": judged_closure}

    def _after_step(
        self, optimizer: Optimizer, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        stepping = self._stepping
        if stepping and stepping.frame is _step_frame():
            self._stepping = None
            if stepping.judged:
                self._session.after_update()


def _step_frame() -> FrameType | None:
    """PyTorch's wrapper around `step`, which calls the hooks."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__") != Optimizer.__module__:
        frame = frame.f_back
    return frame
