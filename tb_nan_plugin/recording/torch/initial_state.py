"""Looks at models and optimizers before the first recorded step."""

import math
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch.optim import Optimizer

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Hazard, OptimizerFacts, Start
from tb_nan_plugin.recording.torch import kernel, nests
from tb_nan_plugin.recording.torch.gradients import GROUP
from tb_nan_plugin.recording.torch.meter import Counting, Meter
from tb_nan_plugin.recording.torch.models import Models
from tb_nan_plugin.recording.torch.optimizers import epsilon_of, parameters_of, prefix_of


@dataclass
class _Past:
    """How an optimizer was left by the last Monitor of this process."""

    next_step: int
    first_norm: float | None
    last_norm: float | None


_past: weakref.WeakKeyDictionary[Optimizer, _Past] = weakref.WeakKeyDictionary()


class InitialState:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._norm, self._bad_weights = self._weights()

    def start(self, optimizers: Sequence[Optimizer], workers: int) -> tuple[Start, list[Hazard]]:
        pasts = [_past[optimizer] for optimizer in optimizers if optimizer in _past]
        count = max(map(_steps_taken, optimizers), default=0)
        weights = self._models.weights()
        state = {
            f"{weights[id(parameter)].name}{path}" if id(parameter) in weights else path: tensor
            for optimizer in optimizers
            for parameter, own in optimizer.state.items()
            for path, tensor in nests.tensors(own)
        }
        start = Start(
            step=max([count, *(past.next_step for past in pasts)]),
            weight_norm=self._norm,
            bad_weights=self._bad_weights,
            bad_optimizer_state=measure_all(state.items())[1],
            optimizer_steps=count,
            optimizers=tuple(
                OptimizerFacts(prefix_of(number) + GROUP, type(one).__name__, epsilon_of(one))
                for number, one in enumerate(optimizers)
            ),
            workers=workers,
            framework="pytorch",
            continues=any(past.last_norm == self._norm for past in pasts),
        )
        messages = filter(None, map(self._leftover, optimizers))
        return start, [Hazard(start.step, "leftover_optimizer_state", None, m) for m in messages]

    def close(self, optimizers: Sequence[Optimizer], next_step: int) -> bool:
        """Returns whether a weight has become non-finite."""
        norm, bad = self._weights()
        for optimizer in optimizers:
            past = _past.get(optimizer)
            first = past.first_norm if past and past.last_norm == self._norm else self._norm
            _past[optimizer] = _Past(next_step, first, norm)
        masks = {
            w.name for w in self._models.weights().values() if "mask" in self._models.traits(w)
        }
        return not masks.issuperset(bad)

    def _leftover(self, optimizer: Optimizer) -> str | None:
        name, past = type(optimizer).__name__, _past.get(optimizer)
        own = {id(p) for model in self._models.roots.values() for p in model.parameters()}
        if past and own and own.isdisjoint(map(id, parameters_of(optimizer))):
            return (
                f"The optimizer {name} still holds the parameters of an earlier model or fold, so "
                "this one does not train. Create a new one for each."
            )
        if past and optimizer.state and self._norm == past.first_norm != past.last_norm:
            return (
                f"The optimizer {name} still holds the state of {past.next_step} steps on an "
                "earlier model or fold. Create a new one for each."
            )
        return None

    def _weights(self) -> tuple[float | None, tuple[str, ...]]:
        """An untrained mask is non-finite by design."""
        weights = self._models.weights().values()
        wanted = [w for w in weights if self._models.traits(w) != ("untrained", "mask")]
        return measure_all((weight.name, weight.tensor) for weight in wanted)


def measure_all(named: Iterable[tuple[str, torch.Tensor]]) -> tuple[float | None, tuple[str, ...]]:
    """The norm of the finite tensors together, and the names of the others."""
    tensors = {name: tensor for name, tensor in named if kernel.is_measurable(tensor)}
    meter = Meter()
    slots = meter.norms(list(tensors.values()), Counting.AFTERWARDS)
    measured = meter.read()[slots].T
    bad = stats.non_finite(measured)
    names = tuple(name for name, is_bad in zip(tensors, bad, strict=True) if is_bad)
    return math.hypot(*measured[stats.NORM, ~bad]) or None, names


def _steps_taken(optimizer: Optimizer) -> int:
    """Plain SGD keeps no count."""
    counts = (own["step"] for own in optimizer.state.values() if "step" in own)
    return int(max(map(float, counts), default=0))
