"""Changes one Keras object for a while, out of sight of Keras's tracking."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def shadowed(owner: object, name: str, value: object) -> Iterator[None]:
    attributes = vars(owner)
    before = {name: attributes[name]} if name in attributes else {}
    attributes[name] = value
    try:
        yield
    finally:
        del attributes[name]
        attributes.update(before)


def hooked(
    owner: object, name: str, hook: Callable[..., Any]
) -> contextlib.AbstractContextManager[None]:
    """`hook` takes the original method, and then its arguments."""
    return shadowed(owner, name, functools.partial(in_this_process(hook), getattr(owner, name)))


def in_this_process(hook: Callable[..., Any]) -> Callable[..., Any]:
    """A child that is forked during a step inherits the hook, and calls the original."""
    process = os.getpid()

    def call(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if os.getpid() == process:
            return hook(original, *args, **kwargs)
        return original(*args, **kwargs)

    return call
