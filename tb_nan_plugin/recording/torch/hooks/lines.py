"""The line of the user's code behind a call."""

import os
import sys
from types import FrameType

from tb_nan_plugin.recording.replay.source_lines import LineFinder, SourceLine

_REPLAY = os.path.join(os.path.dirname(os.path.dirname(__file__)), "interpreter")
_REPLAY_ENTRIES = ("play", "birth_in_update")
_TELLING = tuple(
    os.sep + os.path.join("torch", *part)
    for part in (["nn", "functional"], ["distributions"], ["optim"])
)
_finder = LineFinder(["torch"], lambda file, name: any(part in file for part in _TELLING))


def nearest_line() -> SourceLine:
    """Frames that called a replay do not count."""
    frame: FrameType | None = sys._getframe(1)
    library, through_fit, role_of = None, False, _finder.role
    while frame:
        file, name = frame.f_code.co_filename, frame.f_code.co_name
        if (role := role_of(file, name)) is None:
            return SourceLine(file, frame.f_lineno, library, through_fit, frame.f_lasti)
        if name in _REPLAY_ENTRIES and file.startswith(_REPLAY):
            break
        library, through_fit, frame = library or role[0], through_fit or role[1], frame.f_back
    return SourceLine(library=library)


def call_path() -> tuple[int, ...]:
    """It is the same whenever the same instructions have led to this call."""
    frame: FrameType | None = sys._getframe(1)
    path = []
    while frame:
        path.append(frame.f_lasti)
        frame = frame.f_back
    return tuple(path)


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
