"""`tb_nan_plugin.torch.Monitor`: one line records every layer of an unchanged training loop."""

import atexit
import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import TracebackType
from typing import TYPE_CHECKING, Any, TypeAlias

import torch
from torch import nn
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.optim import Optimizer

import tb_nan_plugin.recording.torch.summaries  # noqa: F401  It must be there before a compiler is.
from tb_nan_plugin.recording.policy import launched
from tb_nan_plugin.recording.policy.options import (
    Keywords,
    Options,
    Path,
    check_options,
    takes_options,
)
from tb_nan_plugin.recording.torch.detect.backward import Backward
from tb_nan_plugin.recording.torch.detect.calls import Calls
from tb_nan_plugin.recording.torch.detect.finder import Finder
from tb_nan_plugin.recording.torch.detect.machine import Machine
from tb_nan_plugin.recording.torch.detect.summaries import Summaries
from tb_nan_plugin.recording.torch.hooks import private, summaries
from tb_nan_plugin.recording.torch.hooks.calls import CallHooks
from tb_nan_plugin.recording.torch.hooks.loaders import LoaderHooks
from tb_nan_plugin.recording.torch.hooks.patches import shielded_hook
from tb_nan_plugin.recording.torch.hooks.updates import UpdateHooks
from tb_nan_plugin.recording.torch.measure.models import Models, is_keras, named_models
from tb_nan_plugin.recording.torch.step.job import Job

if TYPE_CHECKING:
    from typing_extensions import Unpack

Part: TypeAlias = nn.Module | torch.Tensor


_open_watches: list["Watch"] = []
_inherited: list["Watch"] = []  # from a parent process: to free their tensors would touch a device


@takes_options
class Monitor:
    """Records each attempted update of `model`, to `<log_dir>/numerics`, until it is closed.

    Under "raise", the error comes from `optimizer.step()`.

    Args:
        log_dir: The run's folder.
        model: A module, parameters, a list of these, or a dict of modules by name. If it is left
            out, the models that train are found.
        optimizer: An optimizer, or a list of them. Others that update `model` are found too.
    """

    def __init__(
        self,
        log_dir: Path,
        model: Part | Iterable[Part] | Mapping[str, nn.Module] | None = None,
        optimizer: Optimizer | Iterable[Optimizer] | None = None,
        **options: "Unpack[Keywords]",
    ) -> None:
        checked = check_options(log_dir, options)
        launched.announce(checked)
        self._watch = Watch(checked, model, optimizer)

    @property
    def should_stop(self) -> bool:
        """True once a step has failed under "stop" or "raise"."""
        return self._watch.job.should_stop

    def close(self) -> None:
        """Writes what is left, and takes every hook and patch away."""
        self._watch.close()

    def __enter__(self) -> "Monitor":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._watch.close(error)


class Watch:
    """The hooks and the machine behind them.

    It is closed once, at the latest when the process ends.
    """

    def __init__(
        self, options: Options, model: object, optimizer: object, *, quiet: bool = False
    ) -> None:
        """Unless `quiet`, it complains at its close if it has seen no step."""
        self._quiet = quiet
        models = Models({}, (), options) if model is None else _models(model, options)
        optimizers = _listed("optimizer", optimizer, Optimizer, "a torch.optim.Optimizer")
        self.job = Job(options, models, optimizers)
        self.machine = Machine(self.job)
        self.calls = Calls(self.machine)
        if model is None:
            self.machine.finder = Finder(self.job, self.machine.restart)
        else:
            self.job.open()
        self._removers: list[Callable[[], None]] = []
        self.machine.safely(self._open)
        self.is_open = True
        atexit.register(self.close_after_crash)
        _open_watches.append(self)

    @staticmethod
    def open_ones() -> list["Watch"]:
        return [watch for watch in _open_watches if watch.machine.is_following]

    def _open(self) -> None:
        private.require_names()
        on_fault = self.machine.on_fault
        hooks = self.machine.hooks = CallHooks(self.calls, on_fault)
        self._removers.append(hooks.remove)
        self._removers.append(
            UpdateHooks(Backward(self.machine), self.machine, hooks, on_fault).remove
        )
        summaries.listeners.append(listener := Summaries(self.machine, self.calls))
        self._removers.append(lambda: summaries.listeners.remove(listener))
        loaders = LoaderHooks(self.machine.delivered, self.machine.safely, on_fault)
        self._removers.append(loaders.remove)
        if self.machine.finder:
            release = shielded_hook(on_fault, lambda *_: self.machine.release())
            self._removers.append(register_module_parameter_registration_hook(release).remove)
        self.machine.resume()

    def close(self, error: BaseException | None = None) -> None:
        if self.is_open:
            with self._leaving():
                try:
                    self.machine.close(error, quietly=self._quiet)
                except Exception as fault:
                    self.machine.on_fault(fault)

    def disown(self) -> None:
        """In a forked child. The log and the devices are the parent's."""
        with self._leaving():
            self.machine.disown()

    @contextlib.contextmanager
    def _leaving(self) -> Iterator[None]:
        self.is_open = False
        _open_watches.remove(self)
        atexit.unregister(self.close_after_crash)
        try:
            yield
        finally:
            while self._removers:
                self._removers.pop()()

    def close_after_crash(self) -> None:
        """Python keeps an exception that nothing caught."""
        self.close(getattr(sys, "last_value", None))


def _after_fork() -> None:
    for watch in [*_open_watches]:
        _inherited.append(watch)
        watch.disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _models(model: object, options: Options) -> Models:
    if isinstance(model, Models):
        return model
    wanted = "a torch.nn.Module or parameters"
    parts = model.values() if isinstance(model, Mapping) else model
    found = _listed("model", parts, Part, wanted)
    if not found:
        raise ValueError(f"Monitor: model must be {wanted}, or a list of them, not {model!r:.80}.")
    modules = [part for part in found if isinstance(part, nn.Module)]
    if any(map(is_keras, modules)):
        raise TypeError(
            "Monitor: a Keras model is recorded in its fit, on any backend. Pass "
            "callbacks=[tb_nan_plugin.NumericsCallback(log_dir)] to that."
        )
    named = named_models(modules)
    if isinstance(model, Mapping):
        named = {str(name): part for name, part in model.items() if isinstance(part, nn.Module)}
    return Models(named, [part for part in found if isinstance(part, torch.Tensor)], options)


def _listed(name: str, things: object, kind: Any, wanted: str) -> list[Any]:
    several = isinstance(things, Iterable) and not isinstance(things, kind | str)
    found = list(things) if several and isinstance(things, Iterable) else [things]
    for thing in found:
        if thing is not None and not isinstance(thing, kind):
            raise TypeError(
                f"Monitor: {name} must be {wanted}, or a list of them, not {thing!r:.80}."
            )
    return [thing for thing in found if thing is not None]
