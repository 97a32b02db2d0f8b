"""Runs in the script's process and its children: opens a Monitor when something is to train."""

import atexit
import contextlib
import functools
import os
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

from tb_nan_plugin.launcher import trainers
from tb_nan_plugin.launcher.children import Children
from tb_nan_plugin.launcher.containment import contained
from tb_nan_plugin.launcher.imports import after_import
from tb_nan_plugin.launcher.launch import Orders
from tb_nan_plugin.launcher.tripwire import Tripwire
from tb_nan_plugin.recording.policy import launched, trainings
from tb_nan_plugin.recording.policy.options import Options, check_options

if TYPE_CHECKING:
    from tb_nan_plugin.recording.torch.session import Session

_UNRECORDED = "This training is not recorded"
_UNCLOSED = "The last steps may not be recorded"

_watching: list["_Watching"] = []  # this process's


def begin() -> None:
    if orders := Orders.given():
        folder = os.path.join(orders.logdir, orders.name)
        with contained(folder, "Nothing is recorded"):
            trainings.launch = orders.launch
            _watching.append(_Watching(orders, folder))


def _session() -> "Session | None":
    return _watching[0].session if _watching else None


class _Watching:
    def __init__(self, orders: Orders, folder: str) -> None:
        self._orders, self._folder = orders, folder
        self._contained = functools.partial(contained, folder)
        self._options = dict(orders.options)
        if notify := self._options.pop("notify", None):
            from tb_nan_plugin.launcher.notify import Notifier

            self._options["on_event"] = Notifier(*notify)
        self._own_folders: list[str] = []  # of the Monitors and callbacks that the script makes
        self._is_fitting = self._has_fitted = False
        self._is_forked = self._loads_data = False
        self._tripwire: Tripwire | None = None  # once PyTorch is imported
        self.session: Session | None = None
        self._children = Children(self._on_finished, self._on_data_worker, self._contained)
        launched.listeners.append(self._on_monitor)
        keras = self._patch_keras
        frameworks = {"torch": self._wait_for_torch, "keras": keras, "tf_keras": keras}
        informed = trainers.actions(_session, self._contained)
        after_import({**frameworks, **informed, **self._children.actions}, self._contained)
        atexit.register(self._end)  # It is the first, and so runs last.
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._on_fork)

    @property
    def _records(self) -> bool:
        return not self._own_folders and not self._loads_data

    def _before_recording(self) -> None:
        if self._is_forked:
            self._children.patch_exit()

    def _on_monitor(self, made: Options) -> None:
        """The script's own takes over."""
        with self._contained(_UNCLOSED):
            self._own_folders.append(made.folder)
            self._close_torch()

    # Child processes

    def _on_fork(self) -> None:
        """The parent's Monitor is dead here. The child gets one of its own if it trains."""
        with self._contained(_UNRECORDED):
            self._is_forked, self.session = True, None
            self._arm()

    def _on_data_worker(self) -> None:
        self._loads_data = True
        self._close_torch()

    def _on_finished(self, error: BaseException | None) -> None:
        """A Monitor that has recorded nothing stays open, so that other tasks cost nothing."""
        if self.session and self.session.job.has_recorder and self.session.job.recorder.begun:
            try:
                self._close_torch(error)
            finally:
                self._arm()
        if self._has_fitted and self._records:  # Keras tells no callback of an exception.
            from tb_nan_plugin.recording.recorder import close_unfinished

            close_unfinished(error)

    # PyTorch

    def _wait_for_torch(self, torch: ModuleType) -> None:
        self._tripwire = Tripwire(
            torch, self._open_torch, lambda: self._is_fitting, self._contained
        )
        self._arm()

    def _arm(self) -> None:
        if self._tripwire and self._records:
            self._tripwire.arm()

    def _open_torch(self) -> None:
        if sys.modules["torch"].utils.data.get_worker_info():  # of another library's DataLoader
            return
        from tb_nan_plugin.recording.torch.session import Session

        self._before_recording()
        checked = check_options(self._folder, self._options, "launcher")
        self.session = Session(checked, None, quiet=True)

    def _close_torch(self, error: BaseException | None = None) -> None:
        if self._tripwire:
            self._tripwire.disarm()
        session, self.session = self.session, None
        if session:
            session.close(error)

    # Keras

    def _patch_keras(self, keras: ModuleType) -> None:
        fit = keras.Model.fit

        @functools.wraps(fit)
        def recorded_fit(*args: Any, **kwargs: Any) -> Any:
            was_fitting, self._is_fitting, had_session = self._is_fitting, True, False
            try:
                with self._contained(_UNRECORDED):
                    # On the torch backend, the Monitor for PyTorch would hear the same steps.
                    if self.session and keras.backend.backend() == "torch":
                        had_session = True
                        self._close_torch()
                    if self._records:
                        args, kwargs = self._with_callback(keras, fit, args, kwargs)
                return fit(*args, **kwargs)
            finally:
                self._is_fitting = was_fitting
                with self._contained(_UNRECORDED):
                    if had_session and self._records:
                        self._open_torch()

        keras.Model.fit = recorded_fit

    def _with_callback(
        self, keras: ModuleType, fit: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        import inspect

        from tb_nan_plugin.recording.keras.callback import LaunchedCallback

        try:
            call = inspect.signature(fit).bind(*args, **kwargs)
        except TypeError:  # It is for `fit` to refuse them.
            return args, kwargs
        given = call.arguments.get("callbacks") or []
        if isinstance(given, keras.callbacks.CallbackList):
            return args, kwargs
        self._before_recording()
        ours = LaunchedCallback(self._folder, **self._options)
        self._has_fitted = True
        call.arguments["callbacks"] = [
            ours,
            *(given if isinstance(given, list | tuple) else [given]),
        ]
        return call.args, call.kwargs

    def _end(self) -> None:
        if os.getpid() == self._orders.process:
            with self._contained("No verdict is given"):
                from tb_nan_plugin.launcher.closing import closing_words

                has_framework = any(name in sys.modules for name in ("torch", "tensorflow", "jax"))
                has_run = has_framework and not hasattr(sys, "last_value")
                words = closing_words(self._orders, self._own_folders, may_lack_hooks=has_run)
                # The script may have closed either stream, and then nobody is left to tell.
                with contextlib.suppress(OSError, ValueError, AttributeError):
                    sys.stdout.flush()
                with contextlib.suppress(OSError, ValueError):
                    print(words, file=sys.stderr, flush=True)
