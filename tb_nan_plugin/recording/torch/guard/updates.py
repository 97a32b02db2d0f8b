"""Keeps an optimizer's update from being made, or keeps what is needed to undo it."""

import enum
from collections.abc import Iterable, Sequence

import torch
from torch.optim import Optimizer

from tb_nan_plugin.recording.policy import updates
from tb_nan_plugin.recording.torch.guard.copies import Copies, fits, plain_parts
from tb_nan_plugin.recording.torch.hooks import nests, private
from tb_nan_plugin.recording.torch.hooks.contents import Contents
from tb_nan_plugin.recording.torch.hooks.optimizers import (
    StandIn,
    epsilon_of,
    is_opaque,
    parameters_of,
    stock_name,
)
from tb_nan_plugin.recording.torch.measure import kernel

# The update needs room too, for its temporaries, and the first time for its state.
_WITH_ROOM_TO_WORK, _FIRST_TIME = 2, 5
_LENT = ("grad_scale", "found_inf")  # A GradScaler sets these around a step, and deletes them.


class Risk(enum.IntEnum):
    """Whether an update may fail though its gradients are finite."""

    NONE = 0
    STANDING = 1  # in every step, as the optimizer is not proven safe
    ACUTE = 2  # in this one


class Place(enum.Enum):
    DEVICE = enum.auto()
    HOST = enum.auto()


def is_proven(optimizer: Optimizer, dtypes: Iterable[torch.dtype]) -> bool:
    stock, groups = stock_name(optimizer), optimizer.param_groups
    dtypes = [torch.float32] if is_opaque(optimizer) else dtypes
    decays = (d for g in groups for d in (*g.get("betas", ()), g.get("alpha", 0), g.get("rho", 0)))
    return stock is not None and updates.is_proven(
        stock.removeprefix("Sparse"),
        dtypes=[str(dtype).removeprefix("torch.") for dtype in dtypes],
        epsilon=epsilon_of(optimizer),
        decays=[decay for decay in decays if not isinstance(decay, torch.Tensor)],
        centered=any(group.get("centered") for group in groups),
    )


def passes_over(optimizer: Optimizer) -> bool:
    """Whether it is known to leave a parameter with no gradient alone, and its state too."""
    return isinstance(optimizer, StandIn) or stock_name(optimizer) not in (None, "LBFGS")


def state_of(optimizer: Optimizer) -> list[torch.Tensor]:
    return [tensor for own in optimizer.state.values() for _, tensor in nests.tensors(own)]


def out_of_sight(optimizers: Sequence[Optimizer]) -> str | None:
    """The class of a weight or a state that cannot be copied, as its values are hidden."""
    if any(map(is_opaque, optimizers)):
        return "partitioned optimizer"
    tensors = (t for one in optimizers for t in (*parameters_of(one), *state_of(one)))
    hidden = (t for t in tensors if private.is_wrapper(t) and not private.inner_tensors(t))
    return next((type(private.local(tensor)).__name__ for tensor in hidden), None)


def place_for_copy(optimizers: Sequence[Optimizer], risk: Risk) -> Place | None:
    """The way to the host is too slow to take in every step."""
    state = [tensor for optimizer in optimizers for tensor in state_of(optimizer)]
    tensors = [*(p for optimizer in optimizers for p in parameters_of(optimizer)), *state]
    if fits(tensors, _WITH_ROOM_TO_WORK if state else _FIRST_TIME):
        return Place.DEVICE
    return Place.HOST if risk is Risk.ACUTE and fits(tensors, on_host=True) else None


class Snapshot:
    """All that these optimizers' updates may change."""

    def __init__(self, optimizers: Sequence[Optimizer], place: Place) -> None:
        roots = [("", vars(optimizer)) for optimizer in optimizers]
        self._optimizers = optimizers
        self._contents = Contents(roots, sure=3, enters_wrappers=True)
        found = {id(t): t for t in plain_parts(t for _, t in self._contents.tensors)}.values()
        tensors = [t for t in found if kernel.is_measurable(t) and not t.is_inference()]
        self._copies = Copies(tensors, on_host=place is Place.HOST)

    def by_id(self) -> dict[int, torch.Tensor]:
        return self._copies.by_id()

    def restore(self) -> None:
        self._copies.restore()
        lent = [{k: v for k, v in vars(o).items() if k in _LENT} for o in self._optimizers]
        self._contents.restore()
        for optimizer, own in zip(self._optimizers, lent, strict=True):
            for name in _LENT:
                vars(optimizer).pop(name, None)
            vars(optimizer).update(own)


class Withheld:
    """Gradients that an optimizer does not get. The loop gets them back, as zeros."""

    def __init__(self, optimizer: Optimizer, *, as_zeros: bool) -> None:
        """With `as_zeros` the update runs, and has to be undone. Not all optimizers take None."""
        parameters = [] if is_opaque(optimizer) else parameters_of(optimizer)
        self._pairs = [(p, p.grad) for p in parameters if p.grad is not None]
        for parameter, gradient in self._pairs:
            parameter.grad = gradient.detach().zero_() if as_zeros else None

    def release(self) -> None:
        while self._pairs:
            parameter, gradient = self._pairs.pop()
            parameter.grad = gradient.detach().zero_()
