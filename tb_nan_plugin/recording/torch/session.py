"""Sets the hooks for one Monitor or callback, joins them to its steps, and removes them."""

import atexit
import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import nn
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.optim import Optimizer

import tb_nan_plugin.recording.torch.summaries  # noqa: F401  It must be there before a compiler is.
from tb_nan_plugin.diagnosis.frameworks.base import Advice
from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.policy import trainings
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.torch.detect.calls import Calls
from tb_nan_plugin.recording.torch.detect.deepspeed import DeepSpeedHooks
from tb_nan_plugin.recording.torch.detect.finder import Finder
from tb_nan_plugin.recording.torch.detect.loop import Loop
from tb_nan_plugin.recording.torch.detect.saves import hear_saves
from tb_nan_plugin.recording.torch.detect.summaries import Summaries
from tb_nan_plugin.recording.torch.hooks import private, summaries
from tb_nan_plugin.recording.torch.hooks.calls import CallHooks
from tb_nan_plugin.recording.torch.hooks.loaders import LoaderHooks
from tb_nan_plugin.recording.torch.hooks.patches import shielded_hook
from tb_nan_plugin.recording.torch.hooks.updates import UpdateHooks
from tb_nan_plugin.recording.torch.measure.models import Models
from tb_nan_plugin.recording.torch.step.job import Job
from tb_nan_plugin.recording.torch.step.passes import State
from tb_nan_plugin.recording.torch.step.steps import Steps

_open_sessions: list["Session"] = []
_inherited: list[
    "Session"
] = []  # from a parent process: to free their tensors would touch a device


class Session:
    """It is closed once, at the latest when the process ends.

    A trainer tells it what the hooks cannot see, and may make the calls of `steps` itself.

    Args:
        models: With None, those that train are found.
        quiet: Otherwise it complains at its close if it has seen no step.
        on_raise: Is called before a `NumericsError` leaves for the user's code.
        on_call: Is called before each call of a model.
    """

    def __init__(
        self,
        options: Options,
        models: Models | None,
        optimizers: Sequence[Optimizer] = (),
        *,
        quiet: bool = False,
        on_raise: Callable[[NumericsError], None] | None = None,
        on_call: Callable[[], None] | None = None,
    ) -> None:
        self._quiet, self._is_open = quiet, True
        trainings.take_over(options.folder, models.roots.values() if models else (), self.close)
        self.job = Job(options, models or Models({}, (), options), optimizers)
        self.steps = Steps(self.job, on_raise)
        self.job.catch_up = self._catch_up
        self._loop = Loop(self.steps, None if models else Finder(self.job, self.steps.restart))
        self._calls = Calls(self.steps, self._loop, on_call)
        if models:
            self.job.open()
        self._removers: list[Callable[[], None]] = []
        self.steps.safely(self._set_hooks)
        atexit.register(self.close_after_crash)
        _open_sessions.append(self)

    @staticmethod
    def open_ones() -> list["Session"]:
        return [session for session in _open_sessions if session.steps.is_following]

    def _set_hooks(self) -> None:
        private.require_names()
        steps, loop, on_fault = self.steps, self._loop, self.steps.on_fault
        hooks, listener = CallHooks(self._calls, on_fault), Summaries(steps, self._calls)
        self._removers.append(hooks.remove)
        engines = DeepSpeedHooks(steps)
        self._removers.append(engines.remove)
        steps.open(hooks, listener.begin_step, lambda _: engines.install())
        self._removers.append(UpdateHooks(loop, hooks, on_fault).remove)
        summaries.listeners.append(listener)
        self._removers.append(lambda: summaries.listeners.remove(listener))
        self._removers.append(LoaderHooks(loop.delivered, steps.safely, on_fault).remove)
        self._removers.append(hear_saves(steps).remove)
        if loop.finder:
            building = shielded_hook(on_fault, lambda *_: loop.building_module())
            self._removers.append(register_module_parameter_registration_hook(building).remove)
        steps.resume()

    def _catch_up(self) -> None:
        steps = self.steps
        if steps.state is State.IDLE and steps.is_following and not self._calls.inside:
            steps.quietly(steps.flush)

    # What a trainer knows

    def trains(self, model: nn.Module) -> None:
        """For a session that finds its models: a training of this one begins."""
        if self._loop.finder and self.steps.is_active:
            self.steps.quietly(self._loop.finder.announced, model)

    def starts_with(self, advice: Advice | None = None, **fields: object) -> None:
        """Gives fields of the log's `Start`, and the words for warnings. Call it before a step."""
        self.job.start |= fields
        self.job.sites.advice = advice or self.job.sites.advice

    def move_to(self, position: Position, during: During | None = None) -> None:
        """`during` is what any evaluation from here on is."""
        self.job.position, self.job.during = position, during

    @contextlib.contextmanager
    def batch(self, named: Mapping[str, object]) -> Iterator[None]:
        """Around a step or an evaluation. It gives the batch's tensors their names."""
        self.job.batch = {name: one for name, one in named.items() if isinstance(one, torch.Tensor)}
        try:
            yield
        finally:
            self.job.batch = {}

    def trains_in_eval_mode(self) -> None:
        for layer in self.job.models.layers:
            self.job.pattern.modes.setdefault(layer, set()).add(False)

    def probabilities(self, output: torch.Tensor, axis: int, *, binary: bool) -> None:
        """A cross-entropy takes them."""
        if self.steps.is_following and (passes := self.steps.passes):
            add = functools.partial(passes.rows.losses.add_probabilities, binary=binary)
            self.steps.quietly(add, output, axis)

    def evaluation_loss(self, loss: Any) -> None:
        if isinstance(loss, torch.Tensor) and self.steps.is_following:
            self.steps.quietly(self._calls.evaluation_loss, loss)

    def end_evaluation_batch(self) -> None:
        self.steps.quietly(self.steps.side_calls.settle)

    def end_step_that_raised(self) -> None:
        if self.steps.state is State.FAULTED:
            self.steps.quietly(self._loop.close_abandoned)

    # The end

    def close(self, error: BaseException | None = None) -> None:
        if self._is_open:
            with self._leaving():
                try:
                    self.steps.close(error, lambda: self._loop.finish(error), quietly=self._quiet)
                except Exception as fault:
                    self.steps.on_fault(fault)

    def close_after_crash(self) -> None:
        """Python keeps an exception that nothing caught."""
        self.close(getattr(sys, "last_value", None))

    def disown(self) -> None:
        """In a forked child. The log and the devices are the parent's."""
        with self._leaving():
            self.steps.disown()

    @contextlib.contextmanager
    def _leaving(self) -> Iterator[None]:
        self._is_open = False
        _open_sessions.remove(self)
        atexit.unregister(self.close_after_crash)
        try:
            yield
        finally:
            while self._removers:
                self._removers.pop()()


def _after_fork() -> None:
    for session in [*_open_sessions]:
        _inherited.append(session)
        session.disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
