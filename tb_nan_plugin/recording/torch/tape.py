"""Notes how a loss came about, so that a replay can compute it again.

A watched module's call is one entry, and so is each function of PyTorch's that the loop applies
between that call and `backward`. The tape holds the tensors that came from elsewhere, such as the
batch. For those that its entries made it holds only numbers, so it keeps no activation alive.
"""

import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

from tb_nan_plugin.recording.torch import nests, private
from tb_nan_plugin.recording.torch.source_lines import Line

# In a set of calls, this bit stands for differentiable code that the tape did not see.
UNSEEN = 1
# Past these the loop is not training: it runs the model with no `backward` and no `no_grad`.
_MOST_ENTRIES = 100_000
_MOST_BYTES = 4 * 2**30
_LARGEST_COPY = 2**20  # values, of a running total that is about to be changed in place
_LOSS_STAGES = 4  # scalars from the loss as the user checks it to the one that is differentiated

_ACCELERATOR = torch.accelerator.current_accelerator()
_DEVICE_TYPES = ("cpu", _ACCELERATOR.type) if _ACCELERATOR else ("cpu",)

Autocast = tuple[tuple[str, torch.dtype | None], ...]


class Ref(int):
    """Stands for a tensor that an earlier entry made."""


class Lineage(NamedTuple):
    """`recipes` tell the same computation again in another batch."""

    tensor: "weakref.ref[torch.Tensor]"
    number: int
    calls: int  # a bit for each call that it comes from
    recipes: tuple[int, ...]  # its own last, after those of the scalars that it only rescales


@dataclass
class Call:
    """What a module or a custom Function depends on beyond its arguments."""

    random_state: list[torch.Tensor]
    training: bool
    repeats: dict[str, int]  # the sheet's, so that a replay names its rows alike


@dataclass
class Taped:
    function: Callable[..., Any]
    arguments: tuple[tuple[Any, ...], dict[str, Any]]
    line: Line
    grad_enabled: bool
    autocast: Autocast
    calls: int = 0
    call: Call | None = None
    parents: list[Lineage] = field(default_factory=list)  # those that come from a call
    outputs: list[int] = field(default_factory=list)


class Tape:
    def __init__(self) -> None:
        self.entries: list[Taped] = []
        self.overflowed = False
        self._origins: dict[int, Lineage] = {}
        self._numbers = self._calls = 0
        self._held: set[int] = set()
        self._bytes = 0

    def origin(self, tensor: torch.Tensor) -> Lineage | None:
        origin = self._origins.get(id(tensor))
        return origin if origin and origin.tensor() is tensor else None

    def is_derived(self, tensor: torch.Tensor) -> bool:
        """Whether it comes from a model's output."""
        origin = self.origin(tensor)
        return origin is not None and origin.calls > UNSEEN

    def calls_behind(self, tensors: Iterable[torch.Tensor]) -> int:
        calls = 0
        for tensor in tensors:
            if origin := self.origin(tensor):
                calls |= origin.calls
            elif tensor.grad_fn is not None:
                calls |= UNSEEN
        return calls

    def begin(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        line: Line,
        call: Call | None = None,
    ) -> Taped:
        """Call it before the function runs, and `end` after."""
        entry = Taped(function, (args, kwargs), line, torch.is_grad_enabled(), _autocast())
        changed = id(args[0]) if args and call is None and changes_in_place(function) else None

        def noted(tensor: torch.Tensor) -> object:
            entry.calls |= self.calls_behind([tensor])
            if origin := self.origin(tensor):
                if origin.calls > UNSEEN:
                    entry.parents.append(origin)
                return Ref(origin.number)
            if (
                id(tensor) == changed
                and not tensor.requires_grad
                and tensor.numel() <= _LARGEST_COPY
            ):
                tensor = tensor.clone()
            return self._hold(tensor)

        entry.arguments = (
            tuple(nests.rebuilt(one, torch.Tensor, noted) for one in args),
            {key: nests.rebuilt(one, torch.Tensor, noted) for key, one in kwargs.items()},
        )
        if call:
            self._calls += 1
            entry.calls, entry.call = entry.calls | 1 << self._calls, call
        return entry

    def end(self, entry: Taped, outputs: list[torch.Tensor]) -> None:
        if self.overflowed or not outputs:
            return
        parents = entry.parents
        made_by = None if entry.call else (_name(entry.function), *(p.recipes[-1] for p in parents))
        rescaled = parents[0].recipes if len(parents) == 1 and not entry.call else ()
        for place, tensor in enumerate(outputs):
            self._numbers += 1
            entry.outputs.append(self._numbers)
            recipes: tuple[int, ...] = (hash((made_by, place, tensor.ndim == 0)),)
            if tensor.ndim == 0:
                recipes = (*rescaled, *recipes)[-_LOSS_STAGES:]
            if not isinstance(tensor, torch.nn.Parameter):
                calls = entry.calls if tensor.requires_grad else entry.calls & ~UNSEEN
                origin = Lineage(weakref.ref(tensor), self._numbers, calls, recipes)
                self._origins[id(tensor)] = origin
        if changes_in_place(entry.function):
            self._spread(outputs[0], entry.calls)
        self.entries.append(entry)
        if len(self.entries) > _MOST_ENTRIES or self._bytes > _MOST_BYTES:
            self.entries, self._origins, self.overflowed = [], {}, True

    def _hold(self, tensor: torch.Tensor) -> torch.Tensor:
        if id(tensor) not in self._held and not isinstance(tensor, torch.nn.Parameter):
            self._held.add(id(tensor))
            self._bytes += 0 if tensor.is_nested else tensor.numel() * tensor.element_size()
        # With its graph, it would keep that graph's activations alive.
        return tensor if tensor.grad_fn is None else tensor.detach().requires_grad_()

    def _spread(self, changed: torch.Tensor, calls: int) -> None:
        """What is written to a view is written to the tensor that it views."""
        base = private.viewed(changed)
        if base is not None and (origin := self.origin(base)):
            self._origins[id(base)] = origin._replace(calls=origin.calls | calls)


def _name(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", "")


def changes_in_place(function: Callable[..., Any]) -> bool:
    name = _name(function)
    if name.endswith("__"):
        return name in ("__setitem__", "__iadd__", "__isub__", "__imul__", "__idiv__", "__ipow__")
    return name.endswith("_")


def outputs_of(
    function: Callable[..., Any], args: tuple[Any, ...], result: object
) -> list[torch.Tensor]:
    made = args[0] if _name(function) == "__setitem__" else result
    return [tensor for _, tensor in nests.tensors(made)]


def _autocast() -> Autocast:
    return tuple(
        (kind, torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else None)
        for kind in _DEVICE_TYPES
    )
