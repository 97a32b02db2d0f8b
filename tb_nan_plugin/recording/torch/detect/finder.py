"""For a Monitor that was given no model: decides what is watched, as it begins to train."""

import gc
import weakref
from collections.abc import Callable, Iterable, Sequence

import torch
from torch import nn
from torch.optim import Optimizer

from tb_nan_plugin.recording.torch.detect.census import Census
from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.hooks.optimizers import parameters_of
from tb_nan_plugin.recording.torch.measure.models import is_keras, unwrapped
from tb_nan_plugin.recording.torch.step.job import Job

_MOST_FRUITLESS = 20  # censuses in a row: a loop may copy its model in every step
_MOST_NODES = 10_000


class Finder:
    """`restart` begins a new attempt, for the next model of a sweep."""

    def __init__(self, job: Job, restart: Callable[[], None]) -> None:
        self._job, self._restart = job, restart
        self._seen: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()
        self._fruitless = 0

    def is_new(self, thing: object) -> bool:
        return id(thing) not in self._seen

    def called(self, module: nn.Module) -> None:
        """A teacher has no optimizer. Nor has a model that is updated by hand, but it is alone."""
        if not any(parameter.requires_grad for parameter in module.parameters()):
            self._seen[id(module)] = module
        elif census := self._census(module):
            for root in census.outermost([module]):
                self._seen.update((id(part), part) for part in root.modules())
                trains = not census.optimized.isdisjoint(map(id, root.parameters()))
                if self._is_export(root):
                    continue
                if trains or (torch.is_grad_enabled() and root.training and self._is_first):
                    self._watch([root], ())

    def announced(self, model: nn.Module) -> None:
        """A trainer is about to train it, and nothing else."""
        if id(unwrapped(model)) not in self._job.models.layers:
            self._begin_anew()
            self._watch([model], ())

    def stepping(self, optimizer: Optimizer) -> None:
        self._seen[id(optimizer)] = optimizer
        self._adopt(parameters_of(optimizer))

    def differentiated(self, losses: Sequence[torch.Tensor]) -> None:
        """The first backward pass, of a loss that no module was heard to compute."""
        if self._is_first and self._fruitless < _MOST_FRUITLESS:
            leaves = private.leaves_behind(losses, _MOST_NODES)
            self._adopt(list(leaves), only_optimized=True)

    @property
    def _is_first(self) -> bool:
        return not self._job.models.roots and not self._job.models.loose

    def _is_export(self, root: nn.Module) -> bool:
        """Scripting or tracing a watched model makes other modules with the same parameters."""
        job = self._job
        is_other = job.models.layers.keys().isdisjoint(map(id, root.modules()))
        shared = job.weights.current().in_modules.issuperset(map(id, root.parameters()))
        return is_other and shared

    def _census(self, cause: object) -> Census | None:
        self._seen[id(cause)] = cause
        self._fruitless += 1
        return Census.take() if self._fruitless <= _MOST_FRUITLESS else None

    def _adopt(self, parameters: Sequence[torch.Tensor], *, only_optimized: bool = False) -> None:
        """Under ZeRO an optimizer has copies of a watched model's, which are taken in later."""
        if not self._job.weights.current().tensors.keys().isdisjoint(map(id, parameters)):
            return
        census, self._fruitless = Census.take(), self._fruitless + 1
        roots = census.outermost(census.owners(set(map(id, parameters))))
        loose = [p for p in parameters if id(p) in census.optimized or not only_optimized]
        if roots or loose:
            self._watch(roots, () if roots else loose)

    def _begin_anew(self) -> None:
        """An earlier model is found again, if it trains on."""
        job = self._job
        if job.has_recorder and job.recorder.begun:
            self._restart()
        for key in (*job.models.layers, *map(id, job.optimizers.all.values())):
            self._seen.pop(key, None)
        job.models.clear()
        job.optimizers.clear()

    def _watch(self, roots: Iterable[nn.Module], loose: Iterable[torch.Tensor]) -> None:
        job = self._job
        roots = [unwrapped(root) for root in roots]
        roots = [root for root in roots if id(root) not in job.models.layers]
        if any(map(is_keras, roots)):
            return
        if roots and job.has_recorder and job.recorder.begun and job.is_released:
            gc.collect()
            kinds = set(map(type, job.models.roots.values()))
            # It was built after the others had trained. A sweep may keep those, as its best so far.
            if not kinds or kinds & set(map(type, roots)):
                self._begin_anew()
        for root in roots:
            job.models.add(root)
        job.models.loose.update((id(parameter), parameter) for parameter in loose)
        job.weights.current()
        job.open()
        self._fruitless = 0
