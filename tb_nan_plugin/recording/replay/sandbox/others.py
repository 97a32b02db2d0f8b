"""The code that may run at the same time as a replay: other threads, and signal handlers.

What it changes must not be put back, and no generator may be wound back under it.
"""

import functools
import signal
import sys
import threading
import traceback
from collections.abc import Iterable, Mapping
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any

from tb_nan_plugin.recording.replay.sandbox import bytecode, states
from tb_nan_plugin.recording.replay.sandbox.packages import (
    Packages,
    is_standard,
    is_users,
    is_within,
)
from tb_nan_plugin.recording.replay.sandbox.reach import Reach

# Their threads draw progress bars, write logs or serve a notebook, and touch nothing of a model's.
_BYSTANDERS = """
    tb_nan_plugin torch.utils.data._utils.pin_memory torch._inductor.compile_worker
    torch.multiprocessing tqdm rich tensorboard tensorboardX wandb mlflow sentry_sdk fsspec
    huggingface_hub urllib3 psutil ipykernel IPython jupyter_client zmq tornado decorator execnet
    debugpy pydevd _pydevd_bundle _pydev_bundle
"""


class Others:
    """Implements `reach.Visitor`, to find what the user's own part of that code can name."""

    def __init__(self, packages: Packages) -> None:
        self.thread: str | None = None  # the name of one that may draw random numbers
        self.shared: dict[int, str] = {}  # by the id of an object, who else can change it
        self.written: set[str] = set()  # the attributes and variables that they assign
        self.handlers: set[int] = set()  # the ids of the signal handlers' code
        self._packages = packages
        names = {thread.ident: thread.name for thread in threading.enumerate()}
        for ident, frame in sys._current_frames().items():
            frames = [one for one, _ in traceback.walk_stack(frame)]
            if ident != threading.get_ident() and not all(map(_stands_by, frames)):
                self.thread = names.get(ident, str(ident))
                self._scan(f"the thread {self.thread}", frames, ())
        for handler in filter(callable, map(signal.getsignal, signal.valid_signals())):
            if function := _function_of(handler):
                self.handlers.add(id(function.__code__))
                self._scan("a signal handler", (), [handler, function])

    def state(self, thing: object, access: states.Access, path: str) -> Any:
        self.shared[id(thing)] = self._who
        return access.read(thing)

    def attributes(self, thing: object, present: dict[str, Any]) -> Mapping[str, Any]:
        return present

    def variable(self, namespace: dict[str, Any], name: str) -> object:
        return namespace.get(name, states.ABSENT)

    def special(self, thing: object, path: str) -> Iterable[str] | None:
        self.shared[id(thing)] = self._who
        return None

    def opaque(self, thing: object, path: str) -> None:
        """A replay stops at those anyway."""

    def _scan(self, who: str, frames: Iterable[FrameType], callables: Iterable[object]) -> None:
        """Takes in the frames, and every function of the user's that they can name."""
        self._who, reach, done = who, Reach(self, self._packages), set[int]()
        pending = [frame for frame in frames if is_users(frame.f_code.co_filename)]
        for one in (*callables, *(x for frame in pending for x in [*frame.f_locals.values()])):
            reach.add(one, "")
        codes = [(frame.f_code, frame.f_globals) for frame in pending]
        while codes := codes or _new_functions(reach, done):
            code, namespace = codes.pop()
            done.add(id(code))
            reach.start(code)
            codes += [
                (inner, namespace) for inner in bytecode.nested(code) if code.co_name[0] != "<"
            ]
            for names in bytecode.names_by_line(code).values():
                self.written |= names.written | names.written_globals
                reach.line(names, code, namespace)


def _new_functions(reach: Reach, done: set[int]) -> list[tuple[CodeType, dict[str, Any]]]:
    """Those that it has reached, and the special methods, which are called by no name."""
    return [
        (function.__code__, function.__globals__)
        for key, functions in reach.functions.items()
        if key not in done
        for function in functions.values()
        if is_users(function.__code__.co_filename)
        if reach.has(function) or function.__name__ in ("__getitem__", "__iter__", "__call__")
    ]


def _stands_by(frame: FrameType) -> bool:
    module, file = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
    made_up = file.startswith("<") and module != "__main__"
    return is_standard(file) or made_up or is_within(module, set(_BYSTANDERS.split()))


def _function_of(handler: Any) -> FunctionType | None:
    while isinstance(handler, functools.partial | MethodType):
        handler = handler.func if isinstance(handler, functools.partial) else handler.__func__
    function = handler if isinstance(handler, FunctionType) else type(handler).__call__
    return function if isinstance(function, FunctionType) else None
