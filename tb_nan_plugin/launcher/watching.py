"""Runs in the script's process: opens a Monitor when something is about to train."""

import atexit
import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from tb_nan_plugin.launcher.imports import after_import
from tb_nan_plugin.launcher.launch import Orders
from tb_nan_plugin.recording import options


def begin() -> None:
    if orders := Orders.given():
        _Watching(orders)


class _Watching:
    def __init__(self, orders: Orders) -> None:
        self._orders, self._folder = orders, os.path.join(orders.logdir, orders.name)
        self._own_folders: list[str] = []  # of the Monitors and callbacks that the script makes
        self._is_opening = self._is_fitting = False
        self._close_torch: Callable[[], None] | None = None
        options.listeners.append(self._on_monitor)
        keras = self._patch_keras
        after_import({"torch": self._wait_for_torch, "keras": keras, "tf_keras": keras})
        atexit.register(self._end)  # It is the first, and so runs last.

    @contextlib.contextmanager
    def _opening(self) -> Iterator[None]:
        from tb_nan_plugin.recording.messages import complain
        from tb_nan_plugin.recording.stopping import Stopping

        self._is_opening = Stopping.ends_script = True
        try:
            yield
        except Exception as error:
            complain(f"This training cannot be recorded ({error!r:.300}). It goes on.")
        finally:
            self._is_opening = False

    def _on_monitor(self, made: options.Options) -> None:
        """The script's own takes over."""
        from tb_nan_plugin.recording.stopping import Stopping

        if not self._is_opening:
            self._own_folders.append(made.folder)
            if self._close_torch:
                self._close_torch()
            Stopping.ends_script = False

    def _wait_for_torch(self, torch: ModuleType) -> None:
        """Our imports read PyTorch's settings, so they wait for an optimizer or a forward pass."""
        optimizer, make = torch.optim.Optimizer, torch.optim.Optimizer.__init__

        def open_once() -> None:
            hook.remove()
            if optimizer.__init__ is made:
                optimizer.__init__ = make
            if not self._close_torch and not self._own_folders:
                self._open_torch()

        @functools.wraps(make)
        def made(*args: Any, **kwargs: Any) -> None:
            make(*args, **kwargs)
            open_once()

        def before_forward(module: Any, _: object) -> None:
            if torch.compiler.is_compiling() or torch.jit.is_tracing():
                return
            if self._is_fitting or isinstance(
                module, getattr(sys.modules.get("keras"), "Layer", ())
            ):
                return
            if torch.is_grad_enabled() and any(p.requires_grad for p in module.parameters()):
                open_once()

        optimizer.__init__ = made
        hook = torch.nn.modules.module.register_module_forward_pre_hook(before_forward)

    def _open_torch(self) -> None:
        self._close_torch = lambda: None
        with self._opening():
            from tb_nan_plugin.recording.torch.monitor import Watch

            chosen: Any = self._orders.options
            watch = Watch(options.check_options(self._folder, **chosen), None, None, quiet=True)
            self._close_torch = watch.close

    def _patch_keras(self, keras: ModuleType) -> None:
        import inspect

        fit = keras.Model.fit

        @functools.wraps(fit)
        def recorded_fit(*args: Any, **kwargs: Any) -> Any:
            call = inspect.signature(fit).bind(*args, **kwargs)
            given = call.arguments.get("callbacks") or []
            if not self._own_folders and not isinstance(given, keras.callbacks.CallbackList):
                with self._opening():
                    from tb_nan_plugin import NumericsCallback

                    chosen: Any = self._orders.options
                    others = given if isinstance(given, list | tuple) else [given]
                    call.arguments["callbacks"] = [
                        NumericsCallback(self._folder, **chosen),
                        *others,
                    ]
            with self._fitting(keras):
                return fit(*call.args, **call.kwargs)

        keras.Model.fit = recorded_fit

    @contextlib.contextmanager
    def _fitting(self, keras: ModuleType) -> Iterator[None]:
        """On the torch backend, the Monitor for PyTorch would hear the same steps."""
        close = self._close_torch if keras.backend.backend() == "torch" else None
        was_fitting, self._is_fitting = self._is_fitting, True
        if close and not was_fitting:
            close()
        try:
            yield
        finally:
            self._is_fitting = was_fitting
            if close and not was_fitting and not self._own_folders:
                self._open_torch()

    def _end(self) -> None:
        if os.getpid() == self._orders.process and os.environ.get("RANK", "0") == "0":
            from tb_nan_plugin.launcher.closing import closing_words

            with contextlib.suppress(OSError, ValueError):
                sys.stdout.flush()
                print(closing_words(self._orders, self._own_folders), file=sys.stderr, flush=True)
