"""What the parts of the loop share for as long as a Monitor is open."""

import weakref
from collections.abc import Iterable, Sequence

import torch
from torch.optim import Optimizer

from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.recorder import Recorder
from tb_nan_plugin.recording.torch.guard.cluster import Cluster
from tb_nan_plugin.recording.torch.guard.forward_state import ForwardState
from tb_nan_plugin.recording.torch.hooks.optimizers import innermost, parameters_of
from tb_nan_plugin.recording.torch.measure.layers import GradOutputs
from tb_nan_plugin.recording.torch.measure.losses import LossSites
from tb_nan_plugin.recording.torch.measure.models import Models
from tb_nan_plugin.recording.torch.measure.table import Layouts
from tb_nan_plugin.recording.torch.measure.weights import Weights
from tb_nan_plugin.recording.torch.step.examples import Deliveries
from tb_nan_plugin.recording.torch.step.pattern import LoopPattern

_MOST_FRUITLESS_REPLAYS = 3  # after exceptions that had nothing to do with numbers


class Optimizers:
    """Each has a number, which a new optimizer over the same parameters takes over."""

    def __init__(self, weights: Weights, given: Iterable[Optimizer]) -> None:
        self._given = [innermost(optimizer) for optimizer in given]  # Those found may be freed.
        self._numbered = weakref.WeakValueDictionary(enumerate(self._given))
        self._weights = weights

    @property
    def all(self) -> dict[int, Optimizer]:
        return dict(self._numbered)

    def knows(self, optimizer: Optimizer) -> bool:
        return any(known is optimizer for known in self._numbered.values())

    def number_of(self, optimizer: Optimizer) -> int | None:
        """None if it updates nothing that is watched."""
        known = self.all
        number = next((n for n, one in known.items() if one is optimizer), None)
        if number is not None:
            return number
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
        self._numbered[number] = optimizer
        return number

    def _is_in_use(self, optimizer: Optimizer) -> bool:
        watched = self._weights.latest.tensors.keys()
        return optimizer in self._given or not watched.isdisjoint(map(id, parameters_of(optimizer)))


def prefix_of(number: int) -> str:
    """What the names of an optimizer's rows begin with."""
    return f"optimizer_{number + 1}/" if number else ""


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

    @property
    def should_stop(self) -> bool:
        return self.has_recorder and self.recorder.should_stop

    @property
    def accelerators(self) -> list[torch.device]:
        return self.weights.latest.accelerators

    def keep_forward_state(self) -> None:
        if not self.forward_state.is_taken and self.recorder.needs_state:
            self.forward_state.take(self.weights.latest, guards=self.options.guards)
