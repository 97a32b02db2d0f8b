"""The line of the user's code behind a call."""

import os
import sys
from types import CodeType, FrameType

from tb_nan_plugin.recording.replay.source_lines import LineFinder, SourceLine

_REPLAY = os.path.join(os.path.dirname(os.path.dirname(__file__)), "interpreter")
_REPLAY_ENTRIES = ("play", "origin_in_update")
_TELLING = tuple(
    os.sep + os.path.join("torch", *part)
    for part in (
        *(["nn", "functional"], ["distributions"], ["optim"]),
        *(["nn", "utils", name] for name in ("parametrizations", "spectral_norm", "weight_norm")),
    )
)
_finder = LineFinder(["torch"], lambda file, name: any(part in file for part in _TELLING))
_MOST_LINES = 4096
_Key = tuple[int, int, str | None, bool]
_lines: dict[_Key, tuple[SourceLine, CodeType]] = {}  # The code is kept, so its id is not reused.


def nearest_line() -> SourceLine:
    """Frames that called a replay do not count."""
    frame: FrameType | None = sys._getframe(1)
    library, through_fit = None, False
    while frame:
        code = frame.f_code
        if (role := _finder.role(code.co_filename, code.co_name)) is None:
            key = id(code), frame.f_lasti, library, through_fit
            return (_lines.get(key) or _learn(key, frame))[0]
        if code.co_name in _REPLAY_ENTRIES and code.co_filename.startswith(_REPLAY):
            break
        library, through_fit, frame = library or role[0], through_fit or role[1], frame.f_back
    return SourceLine(library=library)


def _learn(key: _Key, frame: FrameType) -> tuple[SourceLine, CodeType]:
    """Python finds a line's number by a search through its function."""
    if len(_lines) >= _MOST_LINES:
        _lines.clear()
    code, (_, offset, library, through_fit) = frame.f_code, key
    found = SourceLine(code.co_filename, frame.f_lineno, library, through_fit, offset), code
    return _lines.setdefault(key, found)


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
