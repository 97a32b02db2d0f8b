"""What an optimizer is, and what it holds."""

import functools
import gc
import inspect
from collections import defaultdict

import torch
from torch.optim import Optimizer

_ONLY_SETS_UP = ("__init__", "__repr__", "__str__")


class StandIn(Optimizer):
    """Describes another library's optimizer, whose driver asks before each update is made."""

    name: str
    is_stock: bool  # It is that library's own, and unchanged.
    # It keeps gradients, float32 copies of the weights and its state where we cannot write.
    is_opaque = False

    def __init__(self) -> None:
        """`Optimizer.__init__` would hook `step`, which only a replay calls."""
        self.param_groups, self.state = [], defaultdict(dict)


def name_of(optimizer: Optimizer) -> str:
    return optimizer.name if isinstance(optimizer, StandIn) else type(optimizer).__name__


def innermost(optimizer: Optimizer) -> Optimizer:
    """Lightning, Accelerate and DeepSpeed hand out wrappers."""
    inner = getattr(optimizer, "optimizer", None)
    return innermost(inner) if inner is not None and is_optimizer(inner) else optimizer


def is_optimizer(thing: object) -> bool:
    """DeepSpeed's are of a class of their own."""
    return isinstance(thing, Optimizer) or (is_deepspeed(thing) and hasattr(thing, "param_groups"))


def is_deepspeed(thing: object) -> bool:
    return any(kind.__module__.startswith("deepspeed.") for kind in type(thing).__mro__)


def is_opaque(optimizer: Optimizer) -> bool:
    return isinstance(optimizer, StandIn) and optimizer.is_opaque


def all_optimizers() -> list[Optimizer]:
    """It takes some tens of milliseconds. `isinstance` would wake lazy proxies."""
    found = (one for one in gc.get_objects() if issubclass(type(one), Optimizer))
    return [one for one in found if "param_groups" in vars(one)]


def parameters_of(optimizer: Optimizer) -> list[torch.Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def epsilon_of(optimizer: Optimizer) -> float | None:
    found = [g["eps"] for g in optimizer.param_groups if isinstance(g.get("eps"), int | float)]
    return min(found, default=None)


def stock_name(optimizer: Optimizer) -> str | None:
    """The class of PyTorch's own that it behaves as. A subclass that overrides nothing does."""
    if isinstance(optimizer, StandIn):
        return optimizer.name if optimizer.is_stock else None
    kind: type = type(optimizer)
    return _stock_name(kind)


@functools.cache
def _stock_name(kind: type) -> str | None:
    stock = next(one for one in kind.__mro__ if one.__module__.startswith("torch.optim."))
    for name, member in inspect.getmembers(stock, inspect.isfunction):
        # Each class gets a `step` of its own, which wraps the inherited one with the hooks.
        if name not in _ONLY_SETS_UP and inspect.unwrap(getattr(kind, name)) is not inspect.unwrap(
            member
        ):
            return None
    return None if stock is Optimizer else stock.__name__
