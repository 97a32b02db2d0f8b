"""The line of the user's code behind a call."""

import functools
import linecache
import os
import sys
import traceback
from types import FrameType
from typing import NamedTuple

import torch

_TORCH = os.path.dirname(torch.__file__) + os.sep
_OURS = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
_REPLAY = os.path.join(os.path.dirname(__file__), "replay", "player.py")
# Elsewhere, PyTorch's frames only hand a call on.
_TELLING = tuple(os.path.join(_TORCH, *part) for part in (["nn", "functional"], ["distributions"]))


class Line(NamedTuple):
    file: str | None = None
    number: int | None = None
    library: str | None = None  # the innermost function of PyTorch's that says something

    @property
    def shown_file(self) -> str | None:
        inside = self.file and self.file.startswith(os.getcwd() + os.sep)
        return os.path.relpath(self.file) if self.file and inside else self.file

    @property
    def source(self) -> str | None:
        return linecache.getline(self.file or "", self.number or 0).strip() or None

    def __str__(self) -> str:
        return f" at {self.shown_file}:{self.number}" if self.file else ""


def nearest_line(frame: FrameType | None) -> Line:
    """The first frame outside PyTorch and this package. Those that called a replay do not count."""
    library = None
    while frame and (file := frame.f_code.co_filename) != _REPLAY:
        if _is_users(file):
            return Line(file, frame.f_lineno, library)
        if not library and file.startswith(_TELLING):
            library = f"{frame.f_code.co_name} ({os.path.basename(file)})"
        frame = frame.f_back
    return Line(library=library)


@functools.cache
def _is_users(file: str) -> bool:
    return not file.startswith((_TORCH, _OURS, "<frozen"))


def is_running(frame: FrameType) -> bool:
    """Whether this thread is still inside that call."""
    return any(caller is frame for caller, _ in traceback.walk_stack(sys._getframe()))
