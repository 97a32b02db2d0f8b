"""What the parts of the loop share for as long as a Monitor is open."""

import os
import weakref
from collections.abc import Callable, Iterable, Sequence

import torch
from torch.optim import Optimizer

from tb_nan_plugin.diagnosis.verdict import Verdict
from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.names import unused
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.recorder import Recorder
from tb_nan_plugin.recording.torch.data.examples import Deliveries
from tb_nan_plugin.recording.torch.guard.cluster import Cluster
from tb_nan_plugin.recording.torch.guard.forward_state import ForwardState
from tb_nan_plugin.recording.torch.hooks.optimizers import all_optimizers, innermost, parameters_of
from tb_nan_plugin.recording.torch.measure.layers import GradOutputs
from tb_nan_plugin.recording.torch.measure.losses import LossSites
from tb_nan_plugin.recording.torch.measure.models import Models
from tb_nan_plugin.recording.torch.measure.table import Layouts
from tb_nan_plugin.recording.torch.measure.weights import Weights
from tb_nan_plugin.recording.torch.step.pattern import LoopPattern

_MOST_NAMED = 3  # modules, in an optimizer's name
_MOST_FRUITLESS_REPLAYS = 3  # after exceptions that had nothing to do with numbers


class Optimizers:
    """Each has a number, which a new optimizer over the same parameters takes over."""

    def __init__(self, weights: Weights, given: Iterable[Optimizer]) -> None:
        self._given = [innermost(optimizer) for optimizer in given]  # Those found may be freed.
        self._numbered = dict(enumerate(map(weakref.ref, self._given)))
        self._weights = weights
        self._names: dict[int, str] = {}

    @property
    def all(self) -> dict[int, Optimizer]:
        return {n: one for n, own in self._numbered.items() if (one := own()) is not None}

    def clear(self) -> None:
        """Forgets those that were found."""
        self._numbered = dict(enumerate(map(weakref.ref, self._given)))
        self._names = {}

    def replace(self, inner: Optimizer, stand_in: Optimizer) -> None:
        """`inner` has only copies of the parameters, and is stepped by an engine."""
        self._given = [stand_in if one is inner else one for one in self._given]
        for number, one in self.all.items():
            self._numbered[number] = weakref.ref(stand_in if one is inner else one)
        self.number_of(stand_in)

    def search(self) -> list[Optimizer]:
        """Before any has stepped, those of the process that hold a watched parameter."""
        watched = self._weights.current().tensors.keys()
        return [
            one for one in all_optimizers() if not watched.isdisjoint(map(id, parameters_of(one)))
        ]

    def name_of(self, number: int) -> str:
        """By what it trains, such as `critic.optimizer`."""
        if number not in self._names:
            optimizer, weights = self.all.get(number), self._weights.latest.names
            trained = [
                weights[key]
                for key in map(id, parameters_of(optimizer) if optimizer else ())
                if key in weights
            ]
            name = ".".join(filter(None, [_common_module(trained), "optimizer"]))
            self._names[number] = unused(name, lambda one: one in self._names.values())
        return self._names[number]

    def prefix_of(self, number: int) -> str:
        """What the names of its rows begin with."""
        return f"{self.name_of(number)}/" if number else ""

    def knows(self, optimizer: Optimizer) -> bool:
        return any(known is optimizer for known in self.all.values())

    def number_of(self, optimizer: Optimizer) -> int | None:
        """None if it updates nothing that is watched."""
        known = self.all
        for known_as, one in known.items():
            if one is optimizer:
                return known_as
        own = set(map(id, parameters_of(optimizer)))
        overlapping = (
            n for n, one in known.items() if not own.isdisjoint(map(id, parameters_of(one)))
        )
        if (number := next(overlapping, None)) is None:
            if own.isdisjoint(self._weights.current().tensors):
                return None
            # One whose model is gone, as after a fold, leaves its number to the next.
            taken = {n for n, one in known.items() if self._is_in_use(one)}
            number = min(set(range(len(known) + 1)) - taken)
        self._numbered[number] = weakref.ref(optimizer)
        return number

    def _is_in_use(self, optimizer: Optimizer) -> bool:
        watched = self._weights.latest.tensors.keys()
        return optimizer in self._given or not watched.isdisjoint(map(id, parameters_of(optimizer)))


def _common_module(weights: Sequence[str]) -> str:
    """The innermost that holds them all, or else the outermost ones."""
    modules = [name.split("/")[:-1] or [name] for name in weights]
    common = os.path.commonprefix(modules) if modules else []
    return ".".join(common) or "+".join([*dict.fromkeys(path[0] for path in modules)][:_MOST_NAMED])


class Job:
    """`position`, `during`, `batch` and `start` are what a trainer has told the `Session`."""

    recorder: Recorder
    cluster: Cluster

    def __init__(self, options: Options, models: Models, optimizers: Sequence[Optimizer]) -> None:
        self.options = self._given = options
        self.models = models
        self.weights = Weights(models)
        self.optimizers = Optimizers(self.weights, optimizers)
        self.grad_outputs = GradOutputs()
        self.forward_state = ForwardState(models)
        self.deliveries = Deliveries()
        self.position = Position()
        self.during: During | None = None  # of an evaluation, if a trainer says
        self.batch: dict[str, torch.Tensor] = {}  # by the names of its rows, while it runs
        self.has_graphs = False  # whether a CUDA graph was captured, which holds addresses
        self.is_released = False  # It holds no model alive, until the next step begins.
        self.catch_up: Callable[[], object] = lambda: None  # for each recorder
        self.reset()

    def reset(self) -> None:
        """For a new attempt."""
        self.has_recorder, self.options = False, self._given
        self.pattern, self.sites, self.layouts = LoopPattern(), LossSites(), Layouts()
        self.start: dict[str, object] = {"epochs_from": 0}  # fields of `Start` that a trainer knows
        self.remarks: set[str] = set()  # They are written once the log has begun.
        self.spare_replays = _MOST_FRUITLESS_REPLAYS

    def open(self) -> None:
        """Once there is something to watch. By then the process has joined its group."""
        if not self.has_recorder:
            self.cluster = Cluster(self.options)
            self.recorder, self.has_recorder = Recorder(self.options, self.cluster), True
            self.recorder.catch_up = self.catch_up

    def verdict(self) -> Verdict:
        return self.recorder.verdict() if self.has_recorder else Verdict.of([])

    @property
    def should_stop(self) -> bool:
        return self.has_recorder and self.recorder.should_stop

    @property
    def accelerators(self) -> list[torch.device]:
        return self.weights.latest.accelerators

    def keep_forward_state(self) -> None:
        if not self.forward_state.is_taken and self.recorder.needs_state:
            self.forward_state.take(self.weights.latest, guards=self.options.guards)
