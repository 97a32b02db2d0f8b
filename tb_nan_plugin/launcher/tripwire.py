"""Waits for the first sign that PyTorch is about to train."""

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tb_nan_plugin.launcher.containment import Contained

_UNRECORDED = "This training is not recorded"


class Tripwire:
    """Calls `tripped` when an optimizer is made or cleared, or a model runs with gradients.

    A Monitor cannot be opened earlier, as its imports read PyTorch's settings. The hooks are gone
    by the time of the call, until `arm` is called again. `in_keras` says whether a fit is running.
    """

    def __init__(
        self,
        torch: ModuleType,
        tripped: Callable[[], None],
        in_keras: Callable[[], bool],
        contained: Contained,
    ) -> None:
        self._torch, self._tripped, self._in_keras = torch, tripped, in_keras
        self._contained = contained
        self._removers: list[Callable[[], None]] = []

    def arm(self) -> None:
        if not self._removers:
            self._trip_after("__init__")
            self._trip_after("zero_grad")  # A child may train with its parent's optimizer.
            register = self._torch.nn.modules.module.register_module_forward_pre_hook
            self._removers.append(register(self._before_forward).remove)

    def disarm(self) -> None:
        while self._removers:
            self._removers.pop()()

    def _trip_after(self, name: str) -> None:
        owner = self._torch.optim.Optimizer
        method = getattr(owner, name)

        @functools.wraps(method)
        def call_and_trip(*args: Any, **kwargs: Any) -> Any:
            result = method(*args, **kwargs)
            if not self._is_traced():
                with self._contained(_UNRECORDED):
                    self._trip()
            return result

        def remove() -> None:
            if getattr(owner, name) is call_and_trip:  # Otherwise another patch lies on it.
                setattr(owner, name, method)

        setattr(owner, name, call_and_trip)
        self._removers.append(remove)

    def _before_forward(self, module: Any, _: object) -> None:
        if self._is_traced() or not self._torch.is_grad_enabled():
            return
        with self._contained(_UNRECORDED):
            is_keras = isinstance(module, getattr(sys.modules.get("keras"), "Layer", ()))
            if not is_keras and any(p.requires_grad for p in module.parameters()):
                self._trip()

    def _is_traced(self) -> bool:
        return bool(self._torch.compiler.is_compiling() or self._torch.jit.is_tracing())

    def _trip(self) -> None:
        if self._removers and not self._in_keras():
            self.disarm()
            self._tripped()
