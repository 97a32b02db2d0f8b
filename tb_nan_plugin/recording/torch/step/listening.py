"""Decides when the loop's functions are heard. Each one that is costs time, so few are.

Inside a watched model the layers decide, in `measure/forward.py`. Our own code is never heard.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from torch import nn

from tb_nan_plugin.recording.torch.hooks.calls import CallHooks, can_be_heard
from tb_nan_plugin.recording.torch.measure.models import has_parameters
from tb_nan_plugin.recording.torch.step.job import Job
from tb_nan_plugin.recording.torch.step.passes import Passes, State

Call = Callable[[], Any]


class Listening:
    def __init__(self, hooks: CallHooks, job: Job, state: Callable[[], State]) -> None:
        self.hooks, self._job, self._state = hooks, job, state

    def pause(self) -> bool:
        """Until `resume` or `after_call`. Returns whether functions were heard."""
        return self.hooks.listen(False)

    def resume(self, passes: Passes | None, *, expects_optimizer: bool) -> None:
        """Functions are heard wherever they may be part of a loss, or change gradients."""
        pattern, state = self._job.pattern, self._state()
        early = pattern.computes_early is not False
        if state in (State.FORWARD, State.FAULTED):
            wanted = True
        elif state is State.GRADIENTS:
            clipped = passes is not None and bool(passes.gradients.clippings)
            wanted = early or (clipped or not pattern.clips_by_norm) and not pattern.has_engine
        else:
            wanted = state is State.IDLE and (early or expects_optimizer)
        self.hooks.listen(wanted and not pattern.compiles_functions and self._job.has_recorder)

    def after_call(self) -> None:
        """Of a model. A loss may follow, in training or in an evaluation."""
        self.hooks.listen(self._state() not in (State.ASIDE, State.ENDED))

    def paused(self, function: Callable[..., Any], /, *args: Any) -> Any:
        was_listening = self.pause()
        try:
            return function(*args)
        finally:
            self.hooks.listen(was_listening)

    @contextlib.contextmanager
    def off(self) -> Iterator[None]:
        """Modules are not heard either."""
        was_listening, heard = self.pause(), self.hooks.hear_only(())
        try:
            yield
        finally:
            self.hooks.hear_only(heard)
            self.hooks.listen(was_listening)

    def hear_every_module(self) -> None:
        self.hooks.hear_only(None)

    def in_taped(self, module: nn.Module, call: Call, *, trains: bool, watched: bool) -> Any:
        """Calls an outermost module whose layers get no rows.

        One that trains on a model's output may be a loss with weights, and have logits.
        """
        hears = trains and can_be_heard(module)
        modules = None if hears else () if watched else self._job.models.layers
        return self.hooks.run(hears, modules, call)

    def in_part(self, module: nn.Module, call: Call) -> Any:
        """Calls a module that has no rows, inside an outermost one."""
        return call() if can_be_heard(module) else self.paused(call)

    def in_untaped(self, module: nn.Module, call: Call, *, was_listening: bool) -> Any:
        """Calls an outermost module that is on no tape, after a `pause`.

        One with no parameters, such as a loss, is only the functions that it calls.
        """
        if self._job.pattern.wraps.get(id(module)) or not has_parameters(module):
            self.hooks.listen(was_listening)
            return call()
        before, heard = self._state(), self.hooks.hear_only(self._job.models.layers)
        try:
            return call()
        finally:
            self.hooks.hear_only(heard)
            if self._state() is before:
                self.hooks.listen(was_listening)
