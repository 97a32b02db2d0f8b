"""Tells apart the trainings of one process, and the data that they evaluate."""

import hashlib
import os
import secrets
import threading
import traceback
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from tb_nan_plugin.recording.log.notebook import running_shell

launch = secrets.token_hex(8)  # `tb-numerics run` gives all its processes the same.
left_failing: set[str] = set()  # the folders whose last training here ended in a failure

_open: list[tuple[set[object], "weakref.WeakMethod[Callable[[], None]]"]] = []
_data: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()


def call_site() -> str:
    """The same for each Monitor that a loop makes, as Optuna's or Hydra's does."""
    return _digest([(frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(None)])


def sweep(site: str) -> str:
    """A notebook's cell that is run again is a rerun, and so is an elastic restart."""
    shell = running_shell()
    again = getattr(shell, "execution_count", 0), os.environ.get("TORCHELASTIC_RESTART_COUNT")
    return _digest((launch, site, again))


def take_over(folder: str, models: Iterable[object], close: Callable[[], None]) -> None:
    """Closes this thread's open Monitors of that folder or those models. `close` is the new one's.

    A notebook's cell that is run again never closes the Monitor that it made before.
    """
    owner = os.getpid(), threading.get_ident()
    claims: set[object] = {(owner, thing) for thing in (folder, *map(id, models))}
    for entry in list(_open):
        older = entry[1]()
        if older is None or claims & entry[0]:
            _open.remove(entry)
        if older and claims & entry[0]:
            older()
    _open.append((claims, weakref.WeakMethod(close)))


def name_of_data(data: object) -> str:
    """The same while it lives. A loop that builds its data anew gets the name that it left."""
    number = next((number for number, known in _data.items() if known is data), None)
    if number is None:
        number = min(set(range(len(_data) + 1)) - set(_data))
        try:
            _data[number] = data
        except TypeError:  # A list cannot be told again.
            return ""
    return f"data {number}"


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
