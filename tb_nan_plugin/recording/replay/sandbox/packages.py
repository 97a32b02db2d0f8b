"""The code that is known to be harmless. All other Python is followed, and all other C refused."""

import functools
import os
import re
import sys
import sysconfig
from collections.abc import Iterable

from tb_nan_plugin.recording.replay.sandbox.states import own_dict

# These change nothing but what they are handed, so their Python is not followed. What logging
# and warnings would print is muted.
_TRUSTED = """
    tb_nan_plugin numpy ml_dtypes optree tree
    abc contextlib copy copyreg dataclasses enum functools importlib inspect linecache logging re
    traceback types typing typing_extensions warnings weakref _weakrefset
    _frozen_importlib _frozen_importlib_external
"""
# Modules written in C, whose functions and classes do nothing to the outside world.
_HARMLESS = """
    builtins array binascii cmath collections datetime decimal itertools math operator time
    unicodedata zlib _abc _bisect _blake2 _codecs _collections _contextvars _datetime
    _functools _hashlib _heapq _json _md5 _operator _random _sha2 _sha256 _sha512 _sre _stat
    _statistics _string _struct _typing _warnings _weakref scipy.special scipy.linalg scipy.optimize
"""
_HARMLESS_NAMES = """
    sys._getframe sys._getframemodulename sys.exc_info sys.getrecursionlimit sys.getrefcount
    sys.getsizeof sys.gettrace sys.intern sys.is_finalizing gc.collect
    _io.BytesIO _io.StringIO _thread.get_ident _thread._local _thread.allocate_lock _thread.RLock
    os.cpu_count os.fspath os.getcwd os.getpid os.lstat os.stat os.urandom os._path_normpath
"""
_HARMFUL_NAMES = {"builtins.input", "builtins.breakpoint", "builtins.globals"}
# Parts of trusted packages that write files.
_OUTSIDE = "numpy.lib.npyio numpy.lib._npyio_impl numpy.lib.format numpy.lib._format_impl"

_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")
_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep


class Packages:
    """`trusted` are a framework's packages, and `outside` those parts of them that do I/O.

    Instances of the `stateless` classes hold nothing but caches, which are left as they are.
    """

    def __init__(
        self, trusted: Iterable[str], outside: Iterable[str], stateless: Iterable[type] = ()
    ) -> None:
        self.stateless = tuple(stateless)
        self._trusted = {*_TRUSTED.split(), *trusted}
        self._outside = {*_OUTSIDE.split(), *outside}
        self._harmless, self._names = set(_HARMLESS.split()), set(_HARMLESS_NAMES.split())
        self.is_trusted = functools.cache(lambda module: is_within(module, self._trusted))
        self.reaches_outside = functools.cache(lambda module: is_within(module, self._outside))

    def is_harmless(self, module: str, name: str) -> bool:
        """Whether a function or a class that is written in C may be called."""
        full = f"{'os' if module == os.name else module}.{name}"
        if full in _HARMFUL_NAMES or self.reaches_outside(module):
            return False
        return full in self._names or self.is_trusted(module) or is_within(module, self._harmless)


def is_within(module: str, packages: set[str]) -> bool:
    while module and module not in packages:
        module = module.rpartition(".")[0]
    return bool(module)


def module_of(thing: object) -> str:
    """Of a class or a function."""
    module = getattr(thing, "__module__", None)
    return module if isinstance(module, str) else ""


def is_standard(file: str) -> bool:
    in_folder = file.startswith(_STANDARD_LIBRARY) and not _INSTALLED.search(file)
    return in_folder or file.startswith("<frozen ")


def is_users(file: str) -> bool:
    return not is_standard(file) and not _INSTALLED.search(file)


def is_users_module(module: object) -> bool:
    file = own_dict(module).get("__file__")
    return is_users(file) if isinstance(file, str) else module is sys.modules.get("__main__")
