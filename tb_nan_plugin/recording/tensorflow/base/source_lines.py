"""The line of the user's code that made an op."""

import linecache
import os
import re
import sys
import sysconfig
from dataclasses import dataclass
from traceback import FrameSummary

from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf

_LIBRARIES = ("tensorflow", "keras", "tf_keras", "tb_nan_plugin", "optree")
_LOOPS = ("fit", "evaluate", "predict", "train_on_batch", "test_on_batch", "predict_on_batch")
_PACKAGES = re.compile(r"[/\\](site|dist)-packages[/\\]")


@dataclass(frozen=True)
class SourceLine:
    file: str | None = None
    line: int | None = None
    source: str | None = None
    library: str | None = None  # the innermost Keras function
    through_fit: bool = False  # the line only starts Keras's own loop

    def __str__(self) -> str:
        return f" at {self.file}:{self.line}" if self.file else ""


def source_line(op: tf.Operation) -> SourceLine:
    """The nearest frame outside TensorFlow and Keras, if there is one."""
    folders = {
        name: os.path.dirname(sys.modules[name].__file__ or "") + os.sep
        for name in _LIBRARIES
        if name in sys.modules
    }
    library, through_fit = None, False
    for frame in reversed(list(op.traceback)):
        file = frame.filename
        owner = next((name for name, folder in folders.items() if file.startswith(folder)), None)
        if owner in ("keras", "tf_keras") and not library and _says_something(frame):
            library = f"{frame.name} ({os.path.basename(file)})"
        through_fit |= owner in ("keras", "tf_keras") and frame.name in _LOOPS
        if owner or "__autograph_generated" in file or file.startswith("<frozen"):
            continue
        if file.startswith(sysconfig.get_path("stdlib")) and not _PACKAGES.search(file):
            continue
        text = linecache.getline(file, frame.lineno).strip() or None
        inside = file.startswith(os.getcwd() + os.sep)
        shown = os.path.relpath(file) if inside else file
        return SourceLine(shown, frame.lineno, text, library, through_fit)
    return SourceLine(library=library)


def _says_something(frame: FrameSummary) -> bool:
    """Keras's wrappers around single ops only repeat the op's name."""
    wrappers = ("numpy.py", "sparse.py", "core.py", "variables.py", "traceback_utils.py")
    return os.path.basename(frame.filename) not in wrappers and not frame.name.startswith("<")
