"""Lets a recording finish its say within a notebook's cell."""

import contextlib
import sys
from collections.abc import Callable

_EVENT = "post_execute"


def after_each_cell(function: Callable[[], None]) -> Callable[[], None] | None:
    """Returns what ends that, or None outside IPython."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return None
    shell.events.register(_EVENT, function)

    def remove() -> None:
        with contextlib.suppress(ValueError):
            shell.events.unregister(_EVENT, function)

    return remove
