"""Looks at models and optimizers before the first recorded step."""

import weakref
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer

from tb_nan_plugin.diagnosis.frameworks import lints
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Hazard, OptimizerFacts, Start
from tb_nan_plugin.recording.initial_state import Past, WeightNorms
from tb_nan_plugin.recording.torch.hooks import nests, private
from tb_nan_plugin.recording.torch.hooks.optimizers import (
    StandIn,
    epsilon_of,
    name_of,
    parameters_of,
    stock_name,
)
from tb_nan_plugin.recording.torch.measure import kernel
from tb_nan_plugin.recording.torch.measure.models import Models
from tb_nan_plugin.recording.torch.measure.weights import Weights, measure_exactly

_past: weakref.WeakKeyDictionary[Optimizer, Past] = weakref.WeakKeyDictionary()
_in_folder: dict[str, weakref.WeakSet[nn.Module]] = {}


class InitialState:
    def __init__(self, weights: Weights, models: Models, folder: str) -> None:
        self._weights, self._models, self._folder = weights, models, folder
        self._norms = self._look()

    def was_trained_here(self) -> bool:
        """Whether these models are the last that this process recorded into this folder."""
        last = _in_folder.get(self._folder, ())
        return any(model in last for model in self._models.roots.values())

    def start(
        self, optimizers: Mapping[str, Optimizer], workers: int
    ) -> tuple[Start, list[Hazard]]:
        """`optimizers` are by the name of their gradients."""
        pasts = [_past[optimizer] for optimizer in optimizers.values() if optimizer in _past]
        count = max(map(_steps_taken, optimizers.values()), default=0)
        inventory = self._weights.current()
        weights = inventory.measured
        state = {
            f"{weights[id(parameter)].name}{path}" if id(parameter) in weights else path: tensor
            for optimizer in optimizers.values()
            for parameter, own in optimizer.state.items()
            for path, tensor in nests.tensors(own)
        }
        start = Start(
            step=max([count, *(past.next_step for past in pasts)]),
            weight_norm=self._norms.total,
            bad_weights=(*self._norms.bad, *(w.name for w in inventory.packed.values())),
            bad_optimizer_state=measure_all(state.items()).bad,
            optimizer_steps=count,
            optimizers=tuple(
                OptimizerFacts(group, name_of(one), epsilon_of(one), self._is_stock(one))
                for group, one in optimizers.items()
            ),
            workers=workers,
            framework="pytorch",
            counted=bool(pasts) or any(map(_keeps_count, optimizers.values())),
            continues=any(past.last_norm == self._norms.total for past in pasts),
        )
        found = filter(None, map(self._leftover, optimizers.values()))
        return start, [Hazard(start.step, *lint) for lint in found]

    def close(self, optimizers: Sequence[Optimizer], next_step: int) -> bool | None:
        """Returns whether a weight has become non-finite, or None if the models are gone."""
        norms, _in_folder[self._folder] = self._look(), weakref.WeakSet(self._models.roots.values())
        for optimizer in optimizers:
            _past[optimizer] = Past.after(_past.get(optimizer), self._norms, norms, next_step)
        weights = self._weights.latest.measured.values()
        if not weights:
            return None
        return not {weight.name for weight in weights if "mask" in weight.traits}.issuperset(
            norms.bad
        )

    def _is_stock(self, optimizer: Optimizer) -> bool:
        """One that holds copies of the weights, as master weights are, has a type of its own."""
        holds_weights = self._weights.latest.in_modules.issuperset(
            map(id, parameters_of(optimizer))
        )
        return holds_weights and not isinstance(optimizer, StandIn) and bool(stock_name(optimizer))

    def _leftover(self, optimizer: Optimizer) -> lints.Lint | None:
        name, past = name_of(optimizer), _past.get(optimizer)
        own = self._weights.latest.in_modules
        if past and own and own.isdisjoint(map(id, parameters_of(optimizer))):
            return lints.leftover_parameters(name)
        if past and optimizer.state and past.was_reset(self._norms):
            return lints.leftover_optimizer_state(name, past.next_step)
        return None

    def _look(self) -> WeightNorms:
        """An untrained mask is non-finite by design."""
        inventory = self._weights.current()
        return measure_all(
            (weight.name, inventory.tensors[key])
            for key, weight in inventory.measured.items()
            if weight.traits != ("untrained", "mask")
        )


def measure_all(named: Iterable[tuple[str, torch.Tensor]]) -> WeightNorms:
    tensors = {
        name: tensor
        for name, tensor in named
        if kernel.is_measurable(tensor) or private.is_wrapper(tensor)
        if tensor.dtype in kernel.REDUCED or tensor.is_complex()
    }
    measured = measure_exactly(list(tensors.values())).T
    norms = np.where(stats.non_finite(measured), np.nan, measured[stats.NORM]).tolist()
    return WeightNorms.of(dict(zip(tensors, norms, strict=True)))


def _keeps_count(optimizer: Optimizer) -> bool:
    if optimizer.state:
        return any("step" in own for own in optimizer.state.values())
    return not isinstance(optimizer, torch.optim.SGD)


def _steps_taken(optimizer: Optimizer) -> int:
    """Plain SGD keeps no count."""
    counts = (own["step"] for own in optimizer.state.values() if "step" in own)
    return int(max(map(float, counts), default=0))
