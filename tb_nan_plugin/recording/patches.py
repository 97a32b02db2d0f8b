"""Replaces a framework's attributes for the length of a block.

PyTorch's Monitor keeps its patches for longer, and past the compiler: see its `hooks/patches.py`.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

Hook = Callable[..., Any]  # takes the original, and then the original's arguments

_ABSENT = object()
_lock = threading.Lock()
_shared: dict[tuple[int, str], tuple[int, contextlib.ExitStack]] = {}  # each with its users


@contextlib.contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    """An instance is changed through its dictionary, out of sight of Keras's tracking."""
    before = vars(owner).get(name, _ABSENT)
    _put(owner, name, value)
    try:
        yield
    finally:
        _put(owner, name, before)


def hooked(owner: object, name: str, hook: Hook) -> AbstractContextManager[None]:
    """Sends the calls of an instance's method, or of a module's function, to `hook`."""
    return replaced(owner, name, functools.partial(in_this_process(hook), getattr(owner, name)))


@contextlib.contextmanager
def shared(owner: object, name: str, wrap: Callable[[Any], object]) -> Iterator[None]:
    """Replaces it with `wrap(original)`, once for all the threads that are in such a block."""
    key = (id(owner), name)
    with _lock:
        users, stack = _shared.get(key) or (0, contextlib.ExitStack())
        if not users:
            stack.enter_context(replaced(owner, name, wrap(getattr(owner, name))))
        _shared[key] = (users + 1, stack)
    try:
        yield
    finally:
        with _lock:
            users, _ = _shared.pop(key)
            if users > 1:
                _shared[key] = (users - 1, stack)
            else:
                stack.close()


def in_this_process(hook: Hook) -> Hook:
    """A child that is forked during a step inherits the hook, and calls the original."""
    process = os.getpid()

    def call(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if os.getpid() == process:
            return hook(original, *args, **kwargs)
        return original(*args, **kwargs)

    return call


def _put(owner: object, name: str, value: object) -> None:
    if isinstance(owner, type):
        delattr(owner, name) if value is _ABSENT else setattr(owner, name, value)
    elif value is _ABSENT:
        del vars(owner)[name]
    else:
        vars(owner)[name] = value
