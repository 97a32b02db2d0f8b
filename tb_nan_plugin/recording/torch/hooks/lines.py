"""The line of the user's code behind a call."""

import os
import sys
from collections.abc import Iterator
from types import FrameType

from tb_nan_plugin.recording.replay.source_lines import Frame, LineFinder, SourceLine

_REPLAY = os.path.join(os.path.dirname(os.path.dirname(__file__)), "interpreter")
_REPLAY_ENTRIES = ("play", "birth_in_update")
_TELLING = tuple(
    os.sep + os.path.join("torch", *part)
    for part in (["nn", "functional"], ["distributions"], ["optim"])
)
_finder = LineFinder(["torch"], lambda file, name: any(part in file for part in _TELLING))


def nearest_line() -> SourceLine:
    """Frames that called a replay do not count."""
    return _finder.nearest(_frames(sys._getframe(1)))


def _frames(frame: FrameType | None) -> Iterator[Frame]:
    while frame:
        code = frame.f_code
        if code.co_name in _REPLAY_ENTRIES and code.co_filename.startswith(_REPLAY):
            return
        yield code.co_filename, frame.f_lineno, code.co_name, frame.f_lasti
        frame = frame.f_back


def is_running(wanted: FrameType) -> bool:
    """Whether this thread is still inside that call."""
    frame: FrameType | None = sys._getframe()
    while frame and frame is not wanted:
        frame = frame.f_back
    return frame is not None


def is_inside(*functions: str) -> bool:
    """Whether this thread is inside a function of one of these names."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name not in functions:
        frame = frame.f_back
    return frame is not None
