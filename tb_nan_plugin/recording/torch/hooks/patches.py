"""Wraps PyTorch's own functions for as long as a Monitor is open.

Nothing is put on the user's modules, so they can be saved, copied and scripted meanwhile.
docs/development.md lists each patch, with the reason why no public hook will do.
"""

import functools
import inspect
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

import torch

from tb_nan_plugin.recording.torch.hooks import private

Function = Callable[..., Any]
OnFault = Callable[[Exception], None]

_INHERITED, _NOT_CALLED = object(), object()
_standing: dict[tuple[object, str], list["Patch"]] = {}


class Passage:
    """The user's own call, which remembers how it went."""

    __slots__ = ("error", "function", "result")

    def __init__(self, function: Function) -> None:
        self.function, self.result = function, _NOT_CALLED
        self.error: Exception | None = None

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            self.result = self.function(*args, **kwargs)
        except Exception as error:
            self.error = error
            raise
        return self.result

    def complete(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """After a fault of its handler, gives the call's own result or exception."""
        if self.error is not None:
            raise self.error
        return self.function(*args, **kwargs) if self.result is _NOT_CALLED else self.result


def shielded(
    on_fault: OnFault, handler: Function, original: Function, /, *args: Any, **kwargs: Any
) -> Any:
    """Returns `handler(original, *args, **kwargs)`, where the handler calls the original.

    An exception of the handler's own goes to `on_fault`. The original has then run exactly once
    all the same, and the caller gets its result or its exception.
    """
    passage = Passage(original)
    try:
        try:
            return handler(passage.call, *args, **kwargs)
        except Exception as error:
            if error is passage.error:
                raise
            on_fault(error)
        return passage.complete(args, kwargs)
    finally:
        passage.error = None  # Its traceback holds this frame, and the model's activations.


def shielded_hook(on_fault: OnFault, hook: Function) -> Function:
    """For one that PyTorch calls beside its own work. After a fault it returns None."""

    def call(*args: Any) -> Any:
        return shielded(on_fault, lambda _: hook(*args), lambda: None)

    return call


class Route:
    """Where a patch sends calls. With `only`, just those on the objects with these ids."""

    __slots__ = ("handler", "only")

    def __init__(self, handler: Function) -> None:
        self.handler: Function | None = handler  # None once removed: a caller may keep the wrapper
        self.only: Container[int] | None = None


class Patch:
    """Sends calls of `owner.name` to `handler(original, *args, **kwargs)`.

    `torch.compile` traces straight through to the original. Between the graphs of a compiled
    function the handler runs only if `between_graphs`, and is not compiled itself. See `shielded`
    for `on_fault`. Only a replay, which the user's training does not wait on, may do without.
    """

    def __init__(
        self,
        owner: Any,
        name: str,
        handler: Function,
        on_fault: OnFault | None = None,
        *,
        between_graphs: bool = False,
    ) -> None:
        self._owner, self._name = owner, name
        self.route = Route(functools.partial(shielded, on_fault, handler) if on_fault else handler)
        self._before = vars(owner).get(name, _INHERITED)
        if inspect.isclass(getattr(getattr(owner, name), "__self__", None)):
            self._wrapper: Any = classmethod(_wrap(self._class_method, self.route, False))
        else:
            original = getattr(owner, name)
            wrapper = _wrap(original, self.route, between_graphs)
            self._wrapper = functools.update_wrapper(wrapper, original)
        setattr(owner, name, self._wrapper)
        _standing.setdefault((owner, name), []).append(self)

    def remove(self) -> None:
        """One that another patch lies on only hands calls on, until that one goes too."""
        self.route.handler = None
        pile = _standing[self._owner, self._name]
        while pile and not pile[-1].route.handler:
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


def _wrap(original: Function, route: Route, between_graphs: bool) -> Function:
    is_compiling, switch = torch.compiler.is_dynamo_compiling, private.compiler_switch()

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return original(*args, **kwargs)
        handler, only = route.handler, route.only
        if handler is None or (only is not None and id(args[0]) not in only):
            return original(*args, **kwargs)
        compiler = switch(None)
        if compiler is None:
            return handler(original, *args, **kwargs)
        if not between_graphs:
            switch(compiler)
            return original(*args, **kwargs)
        try:
            return handler(original, *args, **kwargs)
        finally:
            switch(compiler)

    for function in (wrapper, Patch._class_method, is_compiling):
        private.never_compile(function.__code__)
    return wrapper
