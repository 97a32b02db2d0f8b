"""Patches that last only while a step is traced."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import unconverted

Hook = Callable[..., Any]  # takes the original, then the original's arguments

_lock = threading.Lock()
_users: dict[tuple[int, str], tuple[int, Any]] = {}
_ABSENT = object()


@contextlib.contextmanager
def patched(owner: Any, name: str, hook: Hook) -> Iterator[None]:
    """Threads that trace at the same time share one patch, so `hook` must suit them all."""
    key = (id(owner), name)
    with _lock:
        users, saved = _users.get(key) or (0, _install(owner, name, hook))
        _users[key] = (users + 1, saved)
    try:
        yield
    finally:
        with _lock:
            users, saved = _users.pop(key)
            if users > 1:
                _users[key] = (users - 1, saved)
            else:
                _put(owner, name, saved)


def _install(owner: Any, name: str, hook: Hook) -> Any:
    original, saved = getattr(owner, name), vars(owner).get(name, _ABSENT)

    @functools.wraps(original)
    def replacement(*args: Any, **kwargs: Any) -> Any:
        return hook(original, *args, **kwargs)

    _put(owner, name, unconverted(replacement))
    return saved


def _put(owner: Any, name: str, value: Any) -> None:
    """An instance is changed through its dictionary, out of sight of Keras's tracking."""
    if isinstance(owner, type):
        delattr(owner, name) if value is _ABSENT else setattr(owner, name, value)
    elif value is _ABSENT:
        del vars(owner)[name]
    else:
        vars(owner)[name] = value
