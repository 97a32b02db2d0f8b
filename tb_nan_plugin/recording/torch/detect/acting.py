"""Finds the calls that need only a look at their result, such as those by which an agent acts.

The first calls along a path through the user's code are followed in full. If they train nothing
and no loss comes of them, later ones run unheard. One whose result is bad is followed after all.
"""

import math
from dataclasses import dataclass

import torch

from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.torch.hooks import devices, nests
from tb_nan_plugin.recording.torch.hooks.lines import call_path
from tb_nan_plugin.recording.torch.measure.models import Layer
from tb_nan_plugin.recording.torch.step.passes import State
from tb_nan_plugin.recording.torch.step.pattern import CallSite
from tb_nan_plugin.recording.torch.step.steps import Steps

_FOLLOWED = 2  # of each `_EVERY` calls, the first so many
_EVERY = 512
_MOST_PATHS = 1024  # A recursive search has a path for each depth.


@dataclass
class Routine:
    """The calls of one module along one path."""

    calls: int = 0
    has_loss: bool = False
    site: CallSite | None = None  # These two are known once a call has been followed.
    during: During = "prediction"


class Acting:
    def __init__(self, steps: Steps) -> None:
        self._steps, self._job = steps, steps.job
        self._routines: dict[object, Routine] = {}
        self._learned_under: object = None

    def routine(self, layer: Layer) -> Routine | None:
        """Of a call with no gradients that is about to be made. None if it must be followed."""
        steps, job = self._steps, self._job
        is_evaluation = job.during or job.batch or job.deliveries.last
        if is_evaluation or steps.state is not State.IDLE or steps.passes:
            return None
        # A loss that is written by hand is known only once training has shown it.
        knowledge = id(job.pattern), len(job.pattern.loss_recipes)
        if knowledge != self._learned_under or len(self._routines) > _MOST_PATHS:
            self._routines, self._learned_under = {}, knowledge
        key = layer, layer.module.training, call_path()
        if (routine := self._routines.get(key)) is None:
            routine = self._routines[key] = Routine()
        routine.calls += 1
        return routine

    def may_run_unheard(self, routine: Routine, *, training: bool) -> bool:
        if routine.has_loss or routine.site is None or 0 < routine.calls % _EVERY <= _FOLLOWED:
            return False
        steps, job = self._steps, self._job
        if training and job.forward_state.has_state or steps.side_calls.shares_tape(routine.site):
            return False
        accelerators = job.accelerators
        return not accelerators or (all(map(devices.is_eager, accelerators)) and steps.is_following)


def is_plainly_finite(result: object) -> bool:
    """It waits for the device, as the loop is about to. A -Inf is a masked class."""
    tensors, peak = [result] if isinstance(result, torch.Tensor) else nests.among([result]), None
    for one in tensors:
        if type(one) is not torch.Tensor or one.layout is not torch.strided:
            return False
        if one.is_nested or one.is_meta or one.dtype.itemsize == 1 and one.is_floating_point():
            return False
        if one.is_floating_point() and one.numel():
            if peak is not None and peak.device != one.device:
                return False
            peak = one.max() if peak is None else peak + one.max()
    return bool(tensors) and (peak is None or peak.item() < math.inf)
