"""Finds the end of a child process's work, where `atexit` does not.

A forked child leaves by `os._exit`. A Pool kills its workers with SIGTERM once it has their
results, so there the work ends with each task, before its result is sent.
"""

import functools
import os
import sys
import threading
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any, NoReturn

from tb_nan_plugin.launcher.containment import Contained
from tb_nan_plugin.launcher.imports import Actions
from tb_nan_plugin.recording.policy.launched import ScriptStopped

_UNCLOSED = "A child process's last steps may not be recorded"
_RECORDING = "tb_nan_plugin.recording."


class Children:
    """`finished` takes the exception that ended the work. `loads_data` is called in a worker of a
    DataLoader, as that begins.
    """

    def __init__(
        self,
        finished: Callable[[BaseException | None], None],
        loads_data: Callable[[], None],
        contained: Contained,
    ) -> None:
        self._finished, self._loads_data, self._contained = finished, loads_data, contained
        self._exit_is_patched = False

    @property
    def actions(self) -> Actions:
        """For `after_import`. `multiprocess` is a copy of the standard library's package."""
        return {
            "multiprocessing.process": self._patch_process,
            "multiprocessing.pool": self._patch_pool,
            "multiprocess.process": self._patch_process,
            "multiprocess.pool": self._patch_pool,
            "concurrent.futures.process": self._patch_executor,
        }

    def patch_exit(self) -> None:
        """Call it in a forked child that has begun to record."""
        if self._exit_is_patched:
            return
        self._exit_is_patched, leave = True, os._exit

        @functools.wraps(leave)
        def finish_and_leave(status: int) -> NoReturn:
            try:
                # A watchdog or a signal handler ends the process in the middle of a step.
                if _is_main_thread() and not _is_recording(sys._getframe()):
                    self._finish(sys.exc_info()[1])
            finally:
                leave(status)

        os._exit = finish_and_leave

    def _finish(self, error: BaseException | None) -> None:
        with self._contained(_UNCLOSED):
            is_exit = isinstance(error, SystemExit) and not isinstance(error, ScriptStopped)
            self._finished(None if is_exit else error)

    def _work(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        try:
            result = function(*args, **kwargs)
        except BaseException as error:
            self._finish(error)
            raise
        self._finish(None)
        return result

    def _patch_process(self, module: ModuleType) -> None:
        bootstrap = module.BaseProcess._bootstrap

        @functools.wraps(bootstrap)
        def bootstrap_child(process: Any, *args: Any, **kwargs: Any) -> Any:
            with self._contained(_UNCLOSED):
                home = getattr(vars(process).get("_target"), "__module__", None)
                if str(home).startswith("torch.utils.data."):
                    self._loads_data()
                else:
                    vars(process)["run"] = functools.partial(self._work, process.run)
            return bootstrap(process, *args, **kwargs)

        module.BaseProcess._bootstrap = bootstrap_child

    def _patch_pool(self, module: ModuleType) -> None:
        def wrap(task: Any) -> Any:
            if task is None:
                return None
            job, number, function, args, kwargs = task
            return job, number, functools.partial(self._pool_task, function), args, kwargs

        self._patch_worker(module, "worker", wrap)

    def _patch_executor(self, module: ModuleType) -> None:
        def wrap(task: Any) -> Any:
            if task is not None:
                task.fn = functools.partial(self._work, task.fn)
            return task

        self._patch_worker(module, "_process_worker", wrap)

    def _patch_worker(self, module: ModuleType, name: str, wrap: Callable[[Any], Any]) -> None:
        """The function of that name is a worker's loop, and first takes the queue of its tasks."""
        worker = getattr(module, name)

        def wrap_safely(task: Any) -> Any:
            with self._contained(_UNCLOSED):
                return wrap(task)
            return task

        @functools.wraps(worker)
        def work_through(tasks: Any, *args: Any, **kwargs: Any) -> Any:
            return worker(_Tasks(tasks, wrap_safely), *args, **kwargs)

        setattr(module, name, work_through)

    def _pool_task(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """A Pool waits for ever for a task that ends in `SystemExit`, so ours becomes an error."""
        try:
            if _is_main_thread():
                return self._work(function, *args, **kwargs)
            return function(*args, **kwargs)  # A ThreadPool's tasks share one recording.
        except ScriptStopped:
            message = "tb-numerics run stopped this training. The verdict above says why."
            raise FloatingPointError(message) from None


class _Tasks:
    """A worker's queue, which hands out each task as `wrap` returns it."""

    def __init__(self, queue: Any, wrap: Callable[[Any], Any]) -> None:
        self._queue, self._wrap = queue, wrap

    def get(self, *args: Any, **kwargs: Any) -> Any:
        return self._wrap(self._queue.get(*args, **kwargs))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._queue, name)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _is_recording(frame: FrameType | None) -> bool:
    """Whether the recorder's own code is among the callers, and so may hold a lock."""
    while frame and not str(frame.f_globals.get("__name__")).startswith(_RECORDING):
        frame = frame.f_back
    return frame is not None
