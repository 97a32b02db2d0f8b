"""Follows the user's Python line by line, and stops it before it does what cannot be undone.

A trace function sees each line before it runs. `reach.py` finds the objects that the line can get
hold of, and `undo_log.py` saves them. At one that cannot be saved, such as an iterator, a queue or
a file, the line does not run, and `Stopped` unwinds the call.
"""

import contextlib
import contextvars
import functools
import gc
import math
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Iterator
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any, NamedTuple, NoReturn, TypeVar

from tb_nan_plugin.recording.adapter import NotReplayable, Unsafe
from tb_nan_plugin.recording.replay.sandbox import bytecode, states
from tb_nan_plugin.recording.replay.sandbox.muting import muted
from tb_nan_plugin.recording.replay.sandbox.others import Others
from tb_nan_plugin.recording.replay.sandbox.packages import Packages, is_standard, is_users
from tb_nan_plugin.recording.replay.sandbox.reach import Reach
from tb_nan_plugin.recording.replay.sandbox.undo_log import Special, UndoLog
from tb_nan_plugin.recording.replay.source_lines import SourceLine

T = TypeVar("T")
Trace = Callable[[FrameType, str, Any], Any]

_ANY_ATTRIBUTE = {"vars", "__dict__", "__getattribute__", "attrgetter"}
# NumPy's methods that write to a path, or count where that cannot be put back.
_LASTING = {"tofile", "dump", "spawn"}
_ANY_MODULE = {"import_module", "__import__"}
_IMPORT = "_find_and_load_unlocked"
# Debuggers and coverage tools written in C, which `sys.settrace` can put back.
_RESTORABLE_TRACERS = ("CTracer", "ThreadTracer", "SafeCallWrapper")
_OUT_OF_TIME = "the replay was stopped, as the other processes cannot wait any longer"


class Stopped(BaseException):
    """Unwinds the user's code. It is no `Exception`, so that hardly any handler takes it."""


class Framework(NamedTuple):
    """What the sandbox has to know of the framework that the code is written in."""

    packages: Packages
    describe: Callable[[object], Special | None] = lambda thing: None
    unfollowed: tuple[CodeType, ...] = ()  # nothing that these functions call is followed


class Sandbox:
    """Call `run` within `open`. What the runs changed is put back when that block ends."""

    def __init__(self, framework: Framework, deadline: float = math.inf) -> None:
        self.others = Others(framework.packages)
        self._refusals: list[str] = []
        self.log = UndoLog(self.others, framework.describe, self._refusals.append)
        self._packages, self._deadline = framework.packages, deadline
        # A finalizer runs only once, so it must be neither stopped nor taken back.
        own = (unfollowed.__code__, weakref.finalize.__call__.__code__)
        self._unfollowed = {*map(id, (*own, *framework.unfollowed))}
        self._unfollowed |= self.others.handlers
        self._reach = Reach(self.log, framework.packages)
        self._context, self._thread = contextvars.copy_context(), threading.get_ident()
        self._codes: dict[int, CodeType] = {}  # that have begun to run
        self._nested: set[int] = set()  # the ids of the code that is defined in those
        self._checked: set[tuple[int, int]] = set()  # lines, with the id of their code
        self._barred: set[str] = set()  # the names on the lines that were stopped
        self._reason: str | None = None  # for the first stop
        self._fault: Exception | None = None  # of ours, in the midst of a run
        self._raised: int | None = None  # the id of the last exception to come out of a run
        self._paused, self._is_running = 0, False

    @contextlib.contextmanager
    def open(self) -> Iterator["Sandbox"]:
        """Raises `Unsafe` if a run was stopped, even if the user's code caught that.

        An exception of the user's code that ends the block becomes a `NotReplayable`.
        """
        tracer = sys.gettrace()
        is_python = isinstance(tracer, FunctionType | MethodType)
        if tracer and not is_python and type(tracer).__name__ not in _RESTORABLE_TRACERS:
            raise Unsafe(f"a replay would displace the tracer {type(tracer).__name__}")
        try:
            yield self
        except (Stopped, Exception) as error:
            if self._reason is None and id(error) == self._raised:
                problem = f"{type(error).__name__} ({error!s:.200})"
                raise NotReplayable(f"run again, the step raised {problem}") from error
            if self._reason is None:
                raise
        finally:
            self.log.undo()
            del self._reach, self.log  # They hold the user's objects.
        try:
            if self._fault:
                raise self._fault
        finally:
            self._fault = None
        if self._reason:
            raise Unsafe(self._reason)

    def add(self, thing: object, path: str) -> None:
        """Takes an object that will be handed to the code, such as the model."""
        self._reach.add(thing, path)
        self.check()

    def run(self, function: Callable[[], T]) -> T:
        self.check()
        if self._is_running:  # An unfollowed function hands back to the user's code.
            paused, self._paused = self._paused, 0
            try:
                return function()
            finally:
                self._paused = paused
        tracer, self._is_running, self._paused = sys.gettrace(), True, 0
        with muted(self._is_muted):
            try:
                gc.callbacks[:] = [self._before_collection, *gc.callbacks, self._after_collection]
                sys.settrace(self._on_call)
                return self._context.run(function)
            except Exception as error:
                self._raised = id(error)
                raise
            finally:
                self._is_running = False
                sys.settrace(tracer)
                gc.callbacks.remove(self._before_collection)
                gc.callbacks.remove(self._after_collection)

    def check(self) -> None:
        """Stops the run if something was refused, or if its time is up."""
        if self._refusals:
            self.stop(f"the replay stopped before code that can reach {self._refusals[0]}")
        if self._is_late():
            self.stop(_OUT_OF_TIME)

    def stop(self, reason: str) -> NoReturn:
        self._reason = self._reason or reason
        self._refusals.clear()
        raise Stopped

    def fail(self, error: Exception) -> NoReturn:
        """For a fault of ours within a run. The user's code must not catch it and run on."""
        self._fault = self._fault or error
        self.stop("the replay has a fault")

    def _is_late(self) -> bool:
        """After a stop, the `finally` blocks may take their time."""
        return self._reason is None and time.monotonic() > self._deadline

    def _is_muted(self) -> bool:
        if not self._is_running or threading.get_ident() != self._thread:
            return False
        codes = (id(frame.f_code) for frame, _ in traceback.walk_stack(sys._getframe()))
        return self.others.handlers.isdisjoint(codes)

    # The trace functions

    def _on_call(self, frame: FrameType, event: str, _: object) -> Trace | None:
        if self._paused:
            return None
        code, module = frame.f_code, str(frame.f_globals.get("__name__"))
        if id(code) in self._unfollowed or code.co_name == _IMPORT:
            return self._pause(frame)
        if self._packages.reaches_outside(module):
            self._refusals.append(f"{module}.{code.co_name}, whose effects cannot be put back")
        elif self._packages.is_trusted(module):
            return None
        elif is_standard(code.co_filename) and not _is_followed(frame.f_back, self):
            return None  # Trusted code has called it.
        self._vet(self._start, frame)
        return self._on_line

    def _on_line(self, frame: FrameType, event: str, _: object) -> Trace | None:
        is_new = event == "line" and (id(frame.f_code), frame.f_lineno) not in self._checked
        if not self._paused and (is_new or (event == "line" and self._is_late())):
            self._vet(self._check_line, frame)
        return self._on_line

    def _vet(self, look: Callable[[FrameType], None], frame: FrameType) -> None:
        try:
            try:
                look(frame)
            except Exception as error:
                self.fail(error)
            if self._refusals:
                self._refusals[0] += _place(frame)
            self.check()
        except Stopped:
            frame.f_trace = _Rearming(frame, self._on_call, self._on_line)
            raise

    def _pause(self, frame: FrameType) -> Trace:
        """Until that frame returns."""
        keep = self.log.sparing() if frame.f_code.co_name == _IMPORT else None

        def on_event(frame: FrameType, event: str, _: object) -> Trace:
            if event == "return":
                if keep:
                    keep()
                self._paused -= 1
            return on_event

        frame.f_trace_lines, self._paused = False, self._paused + 1
        return on_event

    def _before_collection(self, phase: str, _: object) -> None:
        """The finalizers of other garbage, and others' callbacks, are no part of the replay."""
        if phase == "start" and threading.get_ident() == self._thread:
            self._paused += 1

    def _after_collection(self, phase: str, _: object) -> None:
        if phase == "stop" and threading.get_ident() == self._thread:
            self._paused -= 1

    def _start(self, frame: FrameType) -> None:
        code, reach = frame.f_code, self._reach
        # The framework may call what we did not know it held, such as a global hook.
        is_unknown = id(code) not in reach.functions
        if reach.has_missed(code):
            self._refusals.append(f"the cache of {code.co_name}, which cannot be put back")
        if id(code) not in self._codes:
            self._codes[id(code)] = code
            self._nested.update(map(id, bytecode.nested(code)))
            has_closure = bool({*code.co_freevars} - {"__class__"}) and id(code) not in self._nested
            for function in gc.get_referrers(code) if is_unknown and has_closure else ():
                reach.index(function)
            reach.start(code)
        if is_unknown and code.co_argcount and (first := code.co_varnames[0]) in ("self", "cls"):
            reach.add(frame.f_locals.get(first), first)

    def _check_line(self, frame: FrameType) -> None:
        names = bytecode.names_by_line(frame.f_code).get(frame.f_lineno) or bytecode.Names()
        used = {*names.attributes, *(chain[0] for chain in names.chains)}
        named = used | names.variables.intersection(frame.f_code.co_freevars)
        assigned = names.written | names.written_globals
        self.log.written |= assigned
        self._reach.line(names, frame.f_code, frame.f_globals)
        if not used.isdisjoint(_ANY_MODULE) and is_users(frame.f_code.co_filename):
            self._reach.add(sys.modules, "sys.modules")
        for name in assigned & self.others.written:
            self._refusals.append(f"{name}, which another thread or a signal handler assigns too")
        for name in (_LASTING & names.attributes) | (self._barred & named):
            self._refusals.append(f"{name}, whose effects cannot be put back")
        if "getattr" in used and "getattr" not in frame.f_globals:
            self.log.add(functools.partial(frame.f_globals.pop, "getattr", None))
            frame.f_globals["getattr"] = self._getattr
        if any_attribute := not used.isdisjoint(_ANY_ATTRIBUTE):
            self._use_all(frame, names)
        if self._refusals:
            self._barred |= named
        elif not any_attribute:  # Which object's they are changes from one run to the next.
            self._checked.add((id(frame.f_code), frame.f_lineno))

    def _getattr(self, thing: object, name: str, *default: object) -> Any:
        """Stands in for the builtin, whose name the line's code does not show."""
        if self._is_running and not self._paused and threading.get_ident() == self._thread:
            self._paused += 1
            try:
                self._reach.use([name])
            finally:
                self._paused -= 1
            self.check()
        return getattr(thing, name, *default)

    def _use_all(self, frame: FrameType, names: bytecode.Names) -> None:
        variables = frame.f_locals
        owners = [variables.get(name) for name in names.variables]
        owners += [frame.f_globals.get(chain[0]) for chain in names.chains]
        owners += [states.own_dict(one).get(name) for one in owners for name in names.attributes]
        for owner in owners:
            self._reach.use_all(owner)


def unfollowed(function: Callable[..., T], *args: Any) -> T:
    """Calls code of our own from within a run."""
    return function(*args)


class _Rearming:
    """Turns tracing on again, for the `finally` blocks that a stop runs.

    When a trace function raises, Python turns tracing off and then drops the frame's `f_trace`.
    """

    def __init__(self, frame: FrameType, on_call: Trace, on_line: Trace) -> None:
        self._frame, self._on_call, self._on_line = frame, on_call, on_line

    def __call__(self, *_: object) -> None:
        """It is dropped before any event."""

    def __del__(self) -> None:
        sys.settrace(self._on_call)
        self._frame.f_trace = self._on_line


def _is_followed(frame: FrameType | None, sandbox: Sandbox) -> bool:
    return frame is not None and getattr(frame.f_trace, "__self__", None) is sandbox


def _place(frame: FrameType) -> str:
    """The nearest line of the user's own, with the library's function that it calls."""
    own: FrameType | None = frame
    called = ""
    while own and own.f_code is not Sandbox.run.__code__:
        if own.f_trace and is_users(own.f_code.co_filename):
            return f"{called},{SourceLine(own.f_code.co_filename, own.f_lineno)}"
        if own.f_trace:
            called = f", through {own.f_globals.get('__name__')}'s {own.f_code.co_name}"
        own = own.f_back
    return f",{SourceLine(frame.f_code.co_filename, frame.f_lineno)}"
