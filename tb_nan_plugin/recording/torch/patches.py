"""Wraps PyTorch's own functions for as long as a Monitor is open.

Nothing is put on the user's modules, so they can be saved, copied and scripted meanwhile.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch

from tb_nan_plugin.recording.torch import private

Function = Callable[..., Any]
_INHERITED = object()
_standing: dict[tuple[object, str], list["Patch"]] = {}


class Patch:
    """Sends calls of `owner.name` to `handler(original, *args, **kwargs)`.

    `torch.compile` traces straight through to the original. Between the graphs of a compiled
    function the handler runs only if `between_graphs`, and is not compiled itself.
    """

    def __init__(
        self, owner: Any, name: str, handler: Function, *, between_graphs: bool = False
    ) -> None:
        self._owner, self._name = owner, name
        self._handlers = [handler]  # emptied on removal, since a caller may keep the wrapper
        self._before = vars(owner).get(name, _INHERITED)
        if inspect.isclass(getattr(getattr(owner, name), "__self__", None)):
            self._wrapper: Any = classmethod(_wrap(self._class_method, self._handlers, False))
        else:
            original = getattr(owner, name)
            wrapper = _wrap(original, self._handlers, between_graphs)
            self._wrapper = functools.update_wrapper(wrapper, original)
        setattr(owner, name, self._wrapper)
        _standing.setdefault((owner, name), []).append(self)

    def remove(self) -> None:
        """One that another patch lies on only hands calls on, until that one goes too."""
        self._handlers.clear()
        pile = _standing[self._owner, self._name]
        while pile and not pile[-1]._handlers:
            if vars(self._owner).get(self._name) is not pile[-1]._wrapper:
                break
            before = pile.pop()._before
            if before is _INHERITED:
                delattr(self._owner, self._name)
            else:
                setattr(self._owner, self._name, before)

    def _class_method(self, cls: type, /, *args: Any, **kwargs: Any) -> Any:
        if self._before is _INHERITED:
            return getattr(super(self._owner, cls), self._name)(*args, **kwargs)
        return self._before.__get__(None, cls)(*args, **kwargs)


def _wrap(original: Function, handlers: list[Function], between_graphs: bool) -> Function:
    callback, switch = private.compiler_callback(), private.compiler_switch()

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_dynamo_compiling() or not handlers:
            return original(*args, **kwargs)
        if callback() is None:
            return handlers[0](original, *args, **kwargs)
        if not between_graphs:
            return original(*args, **kwargs)
        before = switch(None)
        try:
            return handlers[0](original, *args, **kwargs)
        finally:
            switch(before)

    for function in (wrapper, Patch._class_method, torch.compiler.is_dynamo_compiling):
        private.never_compile(function.__code__)
    return wrapper
