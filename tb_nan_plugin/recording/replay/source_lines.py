"""The line of the user's code behind an op."""

import dis
import functools
import linecache
import os
import re
import sys
import sysconfig
from collections.abc import Callable, Iterable
from typing import NamedTuple

# A file, a line, the function's name, and the instruction within it, which may always be 0.
Frame = tuple[str, int, str, int]

_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")
_KERAS = ("keras", "tf_keras")
_KERAS_LOOPS = ("fit", "evaluate", "predict", "train_on_batch", "test_on_batch", "predict_on_batch")
# These hold thin wrappers around single ops, which are the user's own ops by another name.
_KERAS_WRAPPERS = re.compile(r"[/\\](ops|backend)[/\\]|traceback_utils")
_KERAS_COMPOSITES = re.compile(r"crossentropy|normaliz|attention|ctc|moments")


def file_that_raised(error: BaseException) -> str | None:
    """The file of the `raise` statement that began it. None if a call into C or an op did."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None:
        return None
    code = last.tb_frame.f_code
    return code.co_filename if dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS" else None


class SourceLine(NamedTuple):
    file: str | None = None
    number: int | None = None
    library: str | None = None  # the innermost function of the framework's that says something
    through_fit: bool = False  # the line only starts Keras's own loop
    offset: int = 0  # tells apart the calls of one line

    @property
    def shown_file(self) -> str | None:
        inside = self.file and self.file.startswith(os.getcwd() + os.sep)
        return os.path.relpath(self.file) if self.file and inside else self.file

    @property
    def source(self) -> str | None:
        return linecache.getline(self.file or "", self.number or 0).strip() or None

    def __str__(self) -> str:
        return f" at {self.shown_file}:{self.number}" if self.file else ""


class LineFinder:
    """`packages` are the framework's. Keras, this package and Python's own files are left out too.

    `says_something` takes a file of the framework's and a function's name. Most only hand a call
    on.
    """

    def __init__(
        self, packages: Iterable[str], says_something: Callable[[str, str], bool] = lambda *_: False
    ) -> None:
        self._packages = (*packages, *_KERAS, "tb_nan_plugin")
        self._says_something = says_something
        self._owner = functools.cache(self._find_owner)
        self.role = functools.cache(self._role)

    def nearest(self, frames: Iterable[Frame]) -> SourceLine:
        """`frames` begin with the innermost."""
        library, through_fit = None, False
        for file, number, name, offset in frames:
            if (role := self.role(file, name)) is None:
                return SourceLine(file, number, library, through_fit, offset)
            library, through_fit = library or role[0], through_fit or role[1]
        return SourceLine(library=library)

    def _role(self, file: str, name: str) -> tuple[str | None, bool] | None:
        """What that function gives as `library` and `through_fit`. None if it is the user's."""
        owner = self._owner(file)
        if owner is None:
            return None
        if owner in _KERAS:
            telling = bool(not _KERAS_WRAPPERS.search(file) or _KERAS_COMPOSITES.search(name))
        else:
            telling = self._says_something(file, name)
        library = f"{name} ({os.path.basename(file)})" if telling and name[:1] != "<" else None
        return library, owner in _KERAS and name in _KERAS_LOOPS

    def _find_owner(self, file: str) -> str | None:
        for name in self._packages:
            folders = getattr(sys.modules.get(name), "__path__", ())
            if any(file.startswith(folder + os.sep) for folder in folders):
                return name
        standard = file.startswith(sysconfig.get_path("stdlib")) and not _INSTALLED.search(file)
        generated = file.startswith("<frozen") or "__autograph_generated" in file
        return "python" if standard or generated else None
