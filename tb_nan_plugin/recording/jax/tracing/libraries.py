"""What is known of each library of layers. A library is looked at only if it is imported."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

_MOST_CALLERS = 4  # frames between a module's method and the call of its child


class RunLayer(Protocol):
    def __call__(self, path: str, inputs: object, call: Callable[[], Any]) -> Any:
        """Returns what `call` does, in which each float array is another object, with a row.

        The model itself has the path "", and its outputs are left alone.
        """


# While it is entered, it sends each call of a layer through the `RunLayer`.
Library = Callable[[RunLayer], AbstractContextManager[object]]


def imported() -> list[Library]:
    known: dict[str, Library] = {"flax.linen": _linen, "flax.nnx": _nnx, "equinox": _equinox}
    return [library for name, library in known.items() if name in sys.modules]


def module_types(library: str) -> tuple[type, ...]:
    """Of "flax.nnx" or "equinox", whose modules hold their weights."""
    return (sys.modules[library].Module,) if library in sys.modules else ()


def _linen(run: RunLayer) -> AbstractContextManager[object]:
    def intercept(method: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
        call, module = functools.partial(method, *args, **kwargs), context.module
        if context.method_name != "__call__" or module.scope is None:
            return call()
        return run("/".join(module.path), (args, kwargs), call)

    manager: AbstractContextManager[object] = sys.modules["flax.linen"].intercept_methods(intercept)
    return manager


def _nnx(run: RunLayer) -> AbstractContextManager[object]:
    return _wrapped_calls(
        run, sys.modules["flax.nnx"].Module, lambda home: "transforms" not in home
    )


def _equinox(run: RunLayer) -> AbstractContextManager[object]:
    def is_layer(home: str) -> bool:
        """Its transformations are modules too."""
        return not home.startswith("equinox.") or home.startswith("equinox.nn")

    return _wrapped_calls(run, sys.modules["equinox"].Module, is_layer)


@contextlib.contextmanager
def _wrapped_calls(run: RunLayer, base: type, is_layer: Callable[[str], bool]) -> Iterator[None]:
    """These modules have no names, so each is called what its parent calls it."""
    running: list[tuple[object, str]] = []
    parts_of: dict[int, _Parts] = {}
    thread = threading.get_ident()

    def name_in(parent: object, module: object) -> str:
        if parent is None:
            is_model = any(isinstance(part, base) for _, part in _parts(module, 2))
            return "" if is_model else type(module).__name__
        if id(parent) not in parts_of or not parts_of[id(parent)].has(module):
            parts_of[id(parent)] = _Parts(parent)
        return parts_of[id(parent)].name_of(module)

    def wrapped(method: Any) -> Callable[..., Any]:
        def call(module: object, /, *args: Any, **kwargs: Any) -> Any:
            bound = functools.partial(method.__get__(module, type(module)), *args, **kwargs)
            if threading.get_ident() != thread:
                return bound()
            if running and running[-1][0] is module:  # by super()
                return bound()
            parent, above = running[-1] if running else (_caller(base, module), "")
            path = f"{above}/{name_in(parent, module)}".lstrip("/")
            running.append((module, path))
            try:
                return run(path, (args, kwargs), bound)
            finally:
                running.pop()

        return functools.update_wrapper(call, method, updated=())

    with contextlib.ExitStack() as stack:
        for kind in _subclasses(base):
            if (method := vars(kind).get("__call__")) and is_layer(kind.__module__):
                type.__setattr__(kind, "__call__", wrapped(method))
                stack.callback(type.__setattr__, kind, "__call__", method)
        yield


def _subclasses(kind: type) -> set[type]:
    return {kind}.union(*map(_subclasses, type.__subclasses__(kind)))


def _caller(base: type, module: object) -> object:
    """The model, if a method other than its `__call__` is running."""
    frame = sys._getframe(2)
    for _ in range(_MOST_CALLERS):
        owner = frame.f_locals.get("self")
        if isinstance(owner, base) and owner is not module:
            return owner
        frame = frame.f_back or frame
    return None


class _Parts:
    """What a module calls the objects that it holds."""

    def __init__(self, parent: object) -> None:
        # They are kept, so that no other object gets one of their ids.
        self._kept = parent, sorted(_parts(parent, 3), key=lambda pair: pair[0].count("/"))
        self._names = {id(part): name for name, part in reversed(self._kept[1])}

    def has(self, module: object) -> bool:
        return id(module) in self._names

    def name_of(self, module: object) -> str:
        if self.has(module):
            return self._names[id(module)]
        # A transformation, such as nnx.scan, calls a copy.
        names = [name for name, part in self._kept[1] if type(part) is type(module)]
        is_only = len(names) == 1 or (names and names[0].count("/") < names[1].count("/"))
        return names[0] if is_only else type(module).__name__


def _parts(holder: Any, depth: int) -> Iterator[tuple[str, object]]:
    if isinstance(holder, Mapping):
        items = list(holder.items())
    elif isinstance(holder, Sequence) and not isinstance(holder, str | bytes | range):
        items = list(enumerate(holder))
    else:
        items = [] if hasattr(holder, "shape") else list(getattr(holder, "__dict__", {}).items())
    for key, part in items:
        yield str(key), part
        for below, inner in _parts(part, depth - 1) if depth > 1 else ():
            yield f"{key}/{below}", inner
