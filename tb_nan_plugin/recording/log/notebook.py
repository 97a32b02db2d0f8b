"""Lets a recording finish its say within a notebook's cell."""

import contextlib
import sys
from collections.abc import Callable
from typing import Any

_EVENT = "post_execute"


def running_shell() -> Any:
    """IPython's, or None outside it."""
    return getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()


def after_each_cell(function: Callable[[], None]) -> Callable[[], None] | None:
    """Returns what ends that, or None outside IPython."""
    shell = running_shell()
    if shell is None:
        return None
    shell.events.register(_EVENT, function)

    def remove() -> None:
        with contextlib.suppress(ValueError):
            shell.events.unregister(_EVENT, function)

    return remove
