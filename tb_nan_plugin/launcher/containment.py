"""Keeps a fault in the launcher from reaching the script."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tb_nan_plugin.recording.faults import Faults

# As `Faults.contained`: it takes what the user loses by a fault in the block.
Contained = Callable[[str], AbstractContextManager[None]]


@contextlib.contextmanager
def contained(folder: str, consequence: str) -> Iterator[None]:
    """Hands a fault in the block to `Faults`, which saves its traceback in `folder`."""
    try:
        yield
    except Exception as error:
        _faults(folder).report(error, consequence)


@functools.cache
def _faults(folder: str) -> "Faults":
    """It needs NumPy, which must not be imported before the script imports it."""
    from tb_nan_plugin.recording.faults import Faults

    return Faults(folder)
