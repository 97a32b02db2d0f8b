"""The optimizers that update the watched models, and the weights that each speaks for."""

import math
from collections.abc import Iterable

import torch
from torch.optim import Optimizer

from tb_nan_plugin.diagnosis.limits import limits
from tb_nan_plugin.recording.torch.models import Models, Weight

# From here on, squaring a gradient or multiplying it by the learning rate may overflow float32.
_HUGE = math.sqrt(limits("float32").largest) / 10


def innermost(optimizer: Optimizer) -> Optimizer:
    """Lightning and Accelerate hand out wrappers."""
    inner = getattr(optimizer, "optimizer", None)
    return innermost(inner) if isinstance(inner, Optimizer) else optimizer


def parameters_of(optimizer: Optimizer) -> list[torch.Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def prefix_of(number: int) -> str:
    """What the names of an optimizer's rows begin with."""
    return f"optimizer_{number + 1}/" if number else ""


def epsilon_of(optimizer: Optimizer) -> float | None:
    found = [g["eps"] for g in optimizer.param_groups if isinstance(g.get("eps"), int | float)]
    return min(found, default=None)


def may_go_wrong(optimizer: Optimizer, largest_norm: float, rate: float) -> bool:
    """Whether finite gradients might not be enough for its update to be finite."""
    stock = type(optimizer).__module__.startswith("torch.optim.")
    if not stock or isinstance(optimizer, torch.optim.LBFGS) or epsilon_of(optimizer) == 0:
        return True
    if not math.isfinite(rate) or max(largest_norm, 1.0) * max(rate, 1.0) > _HUGE:
        return True
    return any(parameter.dtype is torch.float16 for parameter in parameters_of(optimizer))


class Optimizers:
    """Each has a number, which a new optimizer over the same parameters takes over."""

    def __init__(self, models: Models, given: Iterable[Optimizer]) -> None:
        self.all = [innermost(optimizer) for optimizer in given]
        self._models = models

    def number_of(self, optimizer: Optimizer) -> int | None:
        """None if it updates nothing that is watched."""
        for number, known in enumerate(self.all):
            if known is optimizer:
                return number
        own = set(map(id, parameters_of(optimizer)))
        for number, known in enumerate(self.all):
            if not own.isdisjoint(map(id, parameters_of(known))):
                self.all[number] = optimizer
                return number
        if own.isdisjoint(self._models.weights()):
            return None
        self.all.append(optimizer)
        return len(self.all) - 1

    def weights_of(self, number: int) -> list[Weight]:
        """Its own, and the buffers and frozen weights of the models that it is the first for."""
        weights = self._models.weights()
        owners = {
            id(p): n for n, o in reversed(list(enumerate(self.all))) for p in parameters_of(o)
        }
        if not owners.keys() <= weights.keys():
            self._models.adopt(p for optimizer in self.all for p in parameters_of(optimizer))
            weights = self._models.weights()
        if len(self.all) <= 1:
            return list(weights.values())
        firsts: dict[object, int] = {}
        for key, weight in weights.items():
            if key in owners and weight.layer:
                firsts.setdefault(weight.layer.model, owners[key])
        own = set(map(id, parameters_of(self.all[number])))
        return [
            weight
            for key, weight in weights.items()
            if key in own
            or (key not in owners and firsts.get(weight.layer and weight.layer.model, 0) == number)
        ]
