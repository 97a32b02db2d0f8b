"""Notices a loop that never clears its gradients, so that each update repeats the earlier ones."""

import weakref
from dataclasses import dataclass

import torch
from torch.optim import Optimizer

from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.hooks.optimizers import parameters_of


@dataclass
class _Applied:
    """One gradient that an update has used."""

    parameter: torch.Tensor
    gradient: "weakref.ref[torch.Tensor]"
    version: int
    added_to: bool = False

    def current(self) -> torch.Tensor | None:
        return self.parameter.grad if self.parameter.grad is self.gradient() else None

    def is_left(self) -> bool:
        """Clearing through `.data` changes no version, so the values get a look too."""
        gradient = self.current()
        if gradient is None or private.version(gradient) != self.version:
            return False
        return bool(private.unobserved(lambda: private.local(gradient).any().item()))


class StaleGradients:
    """Follows one gradient of each optimizer from its first update to its second."""

    def __init__(self) -> None:
        self._applied: dict[int, _Applied | None] = {}  # by optimizer; None once it is settled

    def before_backward(self, accumulates: bool) -> None:
        for key, applied in self._applied.items():
            if applied and not (accumulates and applied.is_left()):
                self._applied[key] = None

    def after_backward(self) -> None:
        for applied in filter(None, self._applied.values()):
            gradient = applied.current()
            if gradient is not None and private.version(gradient) != applied.version:
                applied.version, applied.added_to = private.version(gradient), True

    def updated(self, optimizer: Optimizer) -> bool:
        """Whether this update has applied the previous one's gradient again."""
        if id(optimizer) in self._applied:
            applied, self._applied[id(optimizer)] = self._applied[id(optimizer)], None
            return applied is not None and applied.added_to and applied.current() is not None
        for parameter in parameters_of(optimizer):
            if (gradient := parameter.grad) is not None and not gradient.is_sparse:
                version = private.version(gradient)
                self._applied[id(optimizer)] = _Applied(parameter, weakref.ref(gradient), version)
                return False
        self._applied[id(optimizer)] = None
        return False
