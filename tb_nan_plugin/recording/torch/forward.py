"""Hears modules being called, and the functions that the loop applies to what they return."""

import sys
import threading
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from tb_nan_plugin.recording.torch import nests, private
from tb_nan_plugin.recording.torch.losses import NOTICED, STOCK_LOSSES, Function
from tb_nan_plugin.recording.torch.models import Layer, Models
from tb_nan_plugin.recording.torch.passes import Depth, Pass
from tb_nan_plugin.recording.torch.patches import Patch
from tb_nan_plugin.recording.torch.source_lines import Line, nearest_line

T = TypeVar("T")

# In eval mode these take a fused path, with other rounding, unless a function mode is on.
_FUSING = (nn.MultiheadAttention, nn.TransformerEncoderLayer, nn.TransformerEncoder)
# Their results are taken as given: they read Python's data, or the state that a step leaves.
_UNTAPED = {torch.tensor, torch.as_tensor, torch.autograd.backward, torch.Tensor.backward}
_FACTS = ("shape", "dtype", "device", "ndim", "grad", "grad_fn", "requires_grad", "is_leaf")
_UNTAPED |= {getattr(torch.Tensor, name).__get__ for name in _FACTS}


class Director(Protocol):
    """Says where what is heard belongs: the session, or a replay."""

    def pass_for(self, layer: Layer | None) -> Pass | None:
        """For an outermost call. `layer` is None for a custom Function."""

    def passes(self) -> list[Pass]:
        """Those that a function outside the models may belong to, the likelier first."""

    def compiled(self, layer: Layer | None) -> None:
        """Code is about to run that cannot be heard: a compiled layer, or a compiled function."""

    def safely(self, function: Callable[..., T], *args: Any) -> T | None:
        """Runs our own code, so that a fault in it does not end training."""


class _Listener(TorchFunctionMode):
    def __init__(self, hooks: "ForwardHooks") -> None:
        self._hooks = hooks

    def __torch_function__(
        self, func: Function, types: object, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        return self._hooks.function(func, args, kwargs or {})


class ForwardHooks:
    """One thread is followed: the one that last began an outermost call."""

    def __init__(self, models: Models, director: Director) -> None:
        self.paused = False
        self._models, self._director = models, director
        self._mode = _Listener(self)
        self._inside: Pass | None = None  # during an outermost call
        self._thread = threading.get_ident()
        self._strangers: set[type] = set()
        self._patches = [
            Patch(nn.Module, "__call__", self._module),
            Patch(*private.FUNCTION_APPLY, self._custom_function),
            Patch(*private.COMPILED_ENTRY, self._compiled_entry),
        ]

    def remove(self) -> None:
        self.paused = True
        self.listen(False)
        for patch in self._patches:
            patch.remove()

    def listen(self, on: bool) -> bool:
        """Turns the hearing of functions on or off, and returns how it was."""
        before, on = private.has_mode(self._mode), on and not self.paused
        if on != before:
            private.set_mode(self._mode, on)
        return before

    def function(
        self,
        function: Function,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        line: Line | None = None,
    ) -> Any:
        """Calls one of PyTorch's functions. A replay says which line first did."""
        safely, inside = self._director.safely, self._inside
        if self.paused or function in _UNTAPED or (inside and function not in NOTICED):
            return function(*args, **kwargs)
        if private.is_transformed() or "generator" in kwargs and kwargs["generator"] is not None:
            return function(*args, **kwargs)
        tensors = [t for _, t in safely(nests.tensors, (*args, *kwargs.values())) or ()]
        owner = inside or next((p for p in self._director.passes() if p.follows(tensors)), None)
        if owner is None:
            return function(*args, **kwargs)
        line = line or nearest_line(sys._getframe())
        entry = None if inside else safely(owner.begin_function, function, args, kwargs, line)
        if inside and function in STOCK_LOSSES:
            safely(owner.losses.add_target, function, args, kwargs)
        result = function(*args, **kwargs)
        if function in NOTICED and (entry is None or entry.calls):
            safely(owner.losses.called, function, args, kwargs, result, line)
        if entry:
            safely(owner.end_function, entry, args, result)
        return result

    def _module(self, call: Function, module: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
        inside = self._inside
        elsewhere = inside and self._thread != threading.get_ident() and not private.in_backward()
        if self.paused or elsewhere or private.is_transformed():
            return call(module, *args, **kwargs)
        layer = self._models.layer_of(module)
        if layer is None:
            return self._stranger(call, module, args, kwargs)
        was_listening = self.listen(False)
        try:
            if private.in_backward():
                return self._recomputation(layer, call, module, args, kwargs)
            if inside:
                return self._layer(inside, layer, call, module, args, kwargs)
            owner = self._director.pass_for(layer)
            if owner is None:
                return call(module, *args, **kwargs)
            was_listening = True
            return self._outermost(
                owner,
                layer,
                layer.module,
                lambda: self._layer(owner, layer, call, module, args, kwargs),
                args,
                kwargs,
            )
        finally:
            self.listen(was_listening)

    def _outermost(
        self,
        owner: Pass,
        layer: Layer | None,
        function: Function,
        run: Callable[[], Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        safely, line = self._director.safely, nearest_line(sys._getframe())
        entry = safely(owner.begin_call, layer, function, args, kwargs, line)
        self._inside, self._thread = owner, threading.get_ident()
        try:
            result = run()
        finally:
            self._inside = None
        if entry:
            safely(owner.end_call, layer, entry, result)
        return result

    def _layer(
        self,
        owner: Pass,
        layer: Layer,
        call: Function,
        module: nn.Module,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        rows, safely = owner.layers, self._director.safely
        if owner.depth is Depth.RESULTS or (rows.stack and rows.stack[-1] is layer):
            return call(module, *args, **kwargs)
        compiled = private.is_compiled(module)
        if compiled:
            self._director.compiled(layer)
        inputs = safely(rows.inputs, layer, args, kwargs) or ()
        rows.stack.append(layer)
        try:
            if owner.hears(layer) and not compiled and not isinstance(module, _FUSING):
                self.listen(True)
            output = call(module, *args, **kwargs)
        finally:
            rows.stack.pop()
            self.listen(False)
        safely(rows.outputs, layer, output, inputs)
        return output

    def _recomputation(
        self,
        layer: Layer,
        call: Function,
        module: nn.Module,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        """A checkpoint runs the layer again, for the backward pass."""
        owner = self._inside or next(iter(self._director.passes()), None)
        if owner is None:
            return call(module, *args, **kwargs)
        owner.layers.stack.append(layer)
        try:
            output = call(module, *args, **kwargs)
        finally:
            owner.layers.stack.pop()
        self._director.safely(owner.layers.recomputed, layer, output)
        return output

    def _stranger(
        self, call: Function, module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        """A module that is not watched, such as a loss: only its functions are heard."""
        if self._inside and type(module) not in self._strangers:
            self._director.safely(self._models.scan)
            if self._models.layer_of(module):  # It was added after the Monitor was made.
                return self._module(call, module, *args, **kwargs)
            self._strangers.add(type(module))
        fused = isinstance(module, _FUSING) and not module.training
        if not fused and not private.is_compiled(module):
            return call(module, *args, **kwargs)
        was_listening = self.listen(False)
        try:
            return call(module, *args, **kwargs)
        finally:
            self.listen(was_listening)

    def _custom_function(self, apply: Function, kind: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Outside the models it is one entry of the tape, since it has a backward of its own."""
        ours = not self.paused and not self._inside and torch.is_grad_enabled()
        compiled = kind.__module__.startswith("torch._")
        if not ours or compiled or private.in_backward() or private.is_transformed():
            return apply(kind, *args, **kwargs)
        self.listen(False)
        try:
            owner = self._director.pass_for(None)
            if owner is None:
                return apply(kind, *args, **kwargs)
            return self._outermost(
                owner, None, kind.apply, lambda: apply(kind, *args, **kwargs), args, kwargs
            )
        finally:
            self.listen(True)

    def _compiled_entry(self, choose_callback: Function, callback: object) -> object:
        """The compiler never meets our mode, so it makes the graphs that it would make anyway."""
        if callback is not None and not self.paused:
            self.listen(False)
            if not self._inside:
                self._director.compiled(None)
        return choose_callback(callback)
