"""Hears modules being called, and the functions that are applied to tensors."""

import contextlib
import functools
import re
import threading
from collections.abc import Container, Iterator
from typing import Any, NamedTuple, Protocol

import torch
from torch import nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.hooks.patches import Function, OnFault, Passage, Patch

Args = tuple[Any, ...]
Kwargs = dict[str, Any]

# In eval mode these take a fused path, with other rounding, unless a function mode is on.
FUSING = (nn.MultiheadAttention, nn.TransformerEncoderLayer, nn.TransformerEncoder)

GET_DATA: Function = torch.Tensor.data.__get__  # type: ignore[attr-defined]
SET_DATA: Function = torch.Tensor.data.__set__  # type: ignore[attr-defined]
SET_GRADIENT: Function = torch.Tensor.grad.__set__  # type: ignore[union-attr]
_COLLECTIVES = "torch.distributed.distributed_c10d"
_FACTS = "shape dtype device ndim grad grad_fn requires_grad is_leaf is_sparse layout"
# These only tell about a tensor, and are passed on at once.
_ASKING = {getattr(torch.Tensor, name).__get__ for name in _FACTS.split()}
_ASKING |= {torch.Tensor.size, torch.Tensor.dim, torch.Tensor.numel, torch.Tensor.item}
_DRAWING = re.compile(
    "rand|dropout|bernoulli|nomial|poisson|gumbel|gamma$|dirichlet|rrelu|"
    "(normal|uniform|exponential|cauchy|geometric)_?$"
)
_IN_PLACE_OPERATORS = {
    f"__{name}__"
    for name in ["setitem", "iadd", "isub", "imul", "idiv", "itruediv", "ipow", "iand", "ior"]
}


class CallEvents(Protocol):
    """Each makes the call itself, and returns its result."""

    def module(self, call: Function, module: nn.Module, /, *args: Any, **kwargs: Any) -> Any: ...

    def function(self, call: Function, function: Function, args: Args, kwargs: Kwargs) -> Any: ...

    def custom_function(self, apply: Function, kind: type, /, *args: Any, **kwargs: Any) -> Any: ...

    def compiled_code(self) -> None:
        """Is about to run. It cannot be heard."""


class _Listener(TorchFunctionMode):
    def __init__(self, events: CallEvents, on_fault: OnFault | None) -> None:
        self._events, self._on_fault = events, on_fault

    def __torch_function__(
        self, func: Function, types: object, args: Args = (), kwargs: Kwargs | None = None
    ) -> Any:
        if func in _ASKING:
            return func(*args, **kwargs) if kwargs else func(*args)
        kwargs = kwargs or {}
        if self._on_fault is None:
            return self._events.function(func, func, args, kwargs)
        passage = Passage(func)  # as in `shielded`, which would unpack the arguments twice more
        try:
            try:
                return self._events.function(passage.call, func, args, kwargs)
            except Exception as error:
                if error is passage.error:
                    raise
                self._on_fault(error)
            return passage.complete(args, kwargs)
        finally:
            passage.error = None


class CallHooks:
    def __init__(self, events: CallEvents, on_fault: OnFault | None = None) -> None:
        self._events = events
        self._mode = _Listener(events, on_fault)
        self._modules = Patch(nn.Module, "__call__", events.module, on_fault)
        self._patches = [
            self._modules,
            Patch(*private.FUNCTION_APPLY, events.custom_function, on_fault),
            Patch(*private.COMPILED_ENTRY, self._compiled_entry, on_fault),
        ]

    def remove(self) -> None:
        self.listen(False)
        while self._patches:
            self._patches.pop().remove()

    def listen(self, on: bool) -> bool:
        """Turns the hearing of functions on or off for this thread, and returns how it was."""
        before = private.has_mode(self._mode)
        if on != before and (self._patches or not on):
            private.set_mode(self._mode, on)
        return before

    def run(
        self,
        functions: bool,
        modules: Container[int] | None,
        call: Function,
        /,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """Makes the call under those settings of `listen` and `hear_only`, and puts them back."""
        listening, heard = self.listen(functions), self.hear_only(modules)
        try:
            return call(*args, **kwargs)
        finally:
            self.listen(listening)
            self.hear_only(heard)

    def hear_only(self, modules: Container[int] | None) -> Container[int] | None:
        """The calls of modules with other ids cost next to nothing. Returns how it was."""
        route = self._modules.route
        before, route.only = route.only, modules
        return before

    @contextlib.contextmanager
    def inside_attention(self) -> Iterator[None]:
        """A mode takes `nn.MultiheadAttention` for one function, so its parts are swapped."""
        names = ("scaled_dot_product_attention", "softmax")
        originals = {name: getattr(functional, name) for name in names}
        thread = threading.get_ident()

        def heard(original: Function) -> Function:
            def call(*args: Any, **kwargs: Any) -> Any:
                if threading.get_ident() != thread:
                    return original(*args, **kwargs)
                return self._mode.__torch_function__(original, (), args, kwargs)

            return call

        vars(functional).update({name: heard(original) for name, original in originals.items()})
        try:
            yield
        finally:
            vars(functional).update(originals)

    def _compiled_entry(self, choose_callback: Function, callback: object) -> object:
        """The compiler never meets our mode, so it makes the graphs that it would make anyway."""
        if callback is not None:
            self.listen(False)
            self._events.compiled_code()
        return choose_callback(callback)


def can_be_heard(module: nn.Module) -> bool:
    """Whether it computes the same while its functions are heard."""
    return not private.is_compiled(module) and (module.training or not isinstance(module, FUSING))


def name_of(function: Function) -> str:
    return getattr(function, "__name__", "")


class Effects(NamedTuple):
    """What a function does beside giving its result."""

    name: str
    in_place: bool  # It writes to its first argument.
    draws: bool  # It takes random numbers.


@functools.cache
def effects_of(name: str) -> Effects:
    in_place = name in _IN_PLACE_OPERATORS if name.endswith("__") else name.endswith("_")
    return Effects(name, in_place, _DRAWING.search(name) is not None)


def changes_in_place(function: Function) -> bool:
    return effects_of(name_of(function)).in_place


def touched_by(function: Function, args: Args, kwargs: Kwargs) -> list[torch.Tensor]:
    """Those that it changes, replaces as a gradient, or lays open to a change that nothing sees."""
    if function == SET_GRADIENT:
        return [] if args[0].grad is None else [args[0].grad]
    if function == GET_DATA or getattr(function, "__module__", None) == _COLLECTIVES:
        return [one for one in args if isinstance(one, torch.Tensor)]
    return [] if function is private.UNSCALE else written_by(function, args, kwargs)


def written_by(function: Function, args: Args, kwargs: Kwargs) -> list[torch.Tensor]:
    """The tensors that a call is about to change."""
    if changes_in_place(function) or function == SET_DATA or kwargs.get("inplace"):
        target = args[0] if args else None
    elif kwargs.get("max_norm") is not None and len(args) > 1:  # An embedding renormalises.
        target = args[1]
    elif function in (functional.batch_norm, torch.batch_norm, functional.instance_norm):
        statistics = args[3:5] if function is torch.batch_norm else args[1:3]
        target = [*statistics, kwargs.get("running_mean"), kwargs.get("running_var")]
        target = None if kwargs.get("training") is False else target
    else:
        target = kwargs.get("out")
    targets = target if isinstance(target, list | tuple) else [target]
    return [tensor for tensor in targets if isinstance(tensor, torch.Tensor)]
