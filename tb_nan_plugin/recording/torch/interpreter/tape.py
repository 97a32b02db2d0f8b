"""Notes how a loss came about, so that a replay can compute it again.

An outermost module's call is one entry, and so is each function of PyTorch's that the loop applies
between that call and `backward`. The tape holds the tensors that came from elsewhere, such as the
batch. For those that its entries made it holds only numbers, so it keeps no activation alive.
"""

import functools
import operator
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from tb_nan_plugin.recording.replay.source_lines import SourceLine
from tb_nan_plugin.recording.torch.hooks import devices, nests, private
from tb_nan_plugin.recording.torch.hooks.calls import Args, Effects, Kwargs, effects_of, name_of
from tb_nan_plugin.recording.torch.hooks.contents import Contents
from tb_nan_plugin.recording.torch.hooks.patches import Function

# In a set of calls, this bit stands for differentiable code that the tape did not see.
UNSEEN = 1

# Past these the loop is not training: it runs the model with no `backward` and no `no_grad`.
_MOST_ENTRIES = 100_000
_MOST_BYTES = 4 * 2**30
_LARGEST_COPY = 2**20  # values, of a running total that is about to be changed in place
_LARGEST_CACHE = 16 * 2**20  # bytes: a call replaces its cache, so ours would be a second one
_LOSS_STAGES = 4  # scalars from the loss as the user checks it to the one that is differentiated
_PLAIN = (int, float, bool, type(None))
_RECIPE = operator.attrgetter("recipe")


class Ref(int):
    """Stands for a tensor that an earlier entry made."""

    __slots__ = ()


class Held:
    """A tensor that came from elsewhere. It may have been moved from its `device` to the host."""

    __slots__ = ("device", "original", "requires_grad", "tensor")

    def __init__(self, tensor: torch.Tensor) -> None:
        # With its graph, it would keep that graph's activations alive.
        self.tensor = tensor if tensor.grad_fn is None else tensor.detach()
        self.original = weakref.ref(tensor)
        self.device, self.requires_grad = tensor.device, tensor.requires_grad


@dataclass(slots=True)
class Lineage:
    """A `recipe` tells the same computation again in another batch."""

    tensor: "weakref.ref[torch.Tensor]"
    number: Ref
    calls: int  # a bit for each call that it comes from
    trains: bool  # whether its gradient reaches a watched model
    recipe: int
    rescaled: tuple[int, ...]  # the recipes of the scalars that it only rescales
    line: SourceLine
    version: int | None  # if it has no gradient, so that a write which was not heard is noticed

    @property
    def stages(self) -> tuple[int, ...]:
        return (*self.rescaled, self.recipe)[-_LOSS_STAGES:]


@dataclass
class Call:
    """What a module or a custom Function depends on beyond its arguments."""

    random_state: devices.RandomState
    training: bool
    repeats: dict[str, int] | None  # the table's, to name its rows alike; None if it had no rows
    watched: bool
    bit: int = 0
    objects: Contents | None = None  # among its arguments, as they were
    batch: list[str] = field(default_factory=list)  # the arguments that are data


@dataclass(slots=True)
class Taped:
    """A loss may have hundreds, so each makes as few objects as it can."""

    function: Function
    effects: Effects
    line: SourceLine
    grad_enabled: bool
    autocast: devices.Autocast
    call: Call | None
    parents: list[Lineage]  # of the arguments that come from a watched call
    needs: list[int]  # the numbers of its `Ref`s
    args: Args = ()
    kwargs: Kwargs | None = None
    calls: int = 0
    drew_from: dict[torch.device, torch.Tensor] | None = None  # for a random function
    trains: bool = False
    has_data: bool = False  # whether it takes a tensor that is not among its parents
    outputs: range = range(0)
    # The arguments that a loss compares with, and for each the line that made it, or else this one.
    targets: tuple[tuple[int, SourceLine], ...] = ()
    losses: tuple[int, ...] = ()  # the outputs by which an evaluation is judged


@dataclass
class MicroBatch:
    """The stretch of a tape that leads to one call of `backward`, or to none."""

    entries: range
    calls: int
    losses: list[Ref | None] = field(default_factory=list)  # None for one that it did not see made
    gradients: Sequence[torch.Tensor | None] | None = None  # None if there was no `backward`
    kept: dict[int, torch.Tensor] = field(default_factory=dict)  # see `GradOutputs.keep`
    reentrant: bool = False
    raised: bool = False  # An exception ended it.


class Tape:
    def __init__(self, accelerators: Sequence[torch.device]) -> None:
        self.entries: list[Taped] = []
        self.lost: str | None = None  # why it cannot be replayed
        self.accelerators = accelerators
        self.call_count = 0
        self.watched = 0  # the bits of the calls of watched models
        self._origins: dict[int, Lineage] = {}
        self._numbers = 0
        self.device_bytes = 0  # of what it holds there
        self._held: dict[int, Held] = {}
        self._on_device: list[Held] = []
        self._bytes = 0

    def origin(self, tensor: torch.Tensor) -> Lineage | None:
        origin = self._origins.get(id(tensor))
        if origin is None or origin.tensor() is not tensor:
            return None
        is_current = origin.version is None or origin.version == private.version(tensor)
        return origin if is_current else None

    def held(self, tensor: torch.Tensor) -> Held | None:
        held = self._held.get(id(tensor))
        return held if held and held.original() is tensor else None

    def is_derived(self, tensor: torch.Tensor) -> bool:
        """Whether it comes from a watched model's output."""
        origin = self.origin(tensor)
        return origin is not None and bool(origin.calls & self.watched)

    def is_output(self, tensor: torch.Tensor) -> bool:
        """Whether a watched model has returned it."""
        origin = self.origin(tensor)
        calls = (entry for entry in reversed(self.entries) if entry.call and entry.call.watched)
        return origin is not None and any(origin.number in entry.outputs for entry in calls)

    def trains(self, tensor: torch.Tensor) -> bool:
        origin = self.origin(tensor)
        return origin is not None and origin.trains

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
        function: Function,
        args: Args,
        kwargs: Kwargs,
        line: SourceLine,
        call: Call | None = None,
    ) -> Taped:
        """Call it before the function runs, and `end` after, even if that raises."""
        effects = effects_of("" if call else name_of(function))
        autocast = devices.autocast(self.accelerators)
        entry = Taped(function, effects, line, torch.is_grad_enabled(), autocast, call, [], [])
        if effects.draws:
            entry.drew_from = devices.generator_states(self.accelerators)
        changed = args[0] if effects.in_place and args else None
        given = []
        for one in args:
            if isinstance(one, torch.Tensor):
                given.append(self._take(entry, changed, one))
            else:
                given.append(one if type(one) in _PLAIN else self._convert(entry, changed, one))
        entry.args = tuple(given)
        if kwargs:
            entry.kwargs = {key: self._convert(entry, changed, one) for key, one in kwargs.items()}
        if call:
            self._begin_call(entry, call, nests.others((args, kwargs)))
        return entry

    def end(self, entry: Taped, outputs: Sequence[torch.Tensor], *, keep: bool = False) -> None:
        """Unless told to `keep` it, an entry with no outputs is dropped."""
        if entry.call and entry.call.watched:
            self.watched |= entry.call.bit
            entry.trains |= entry.grad_enabled
        if not outputs and not keep:
            return
        parents, first = entry.parents, self._numbers + 1
        made_by = None if entry.call else (entry.effects.name, *map(_RECIPE, parents))
        self._numbers += len(outputs)
        entry.outputs = range(first, self._numbers + 1)
        for place, tensor in enumerate(outputs):
            if isinstance(tensor, torch.nn.Parameter):
                continue
            is_scalar = tensor.ndim == 0
            rescaled = parents[0].stages if is_scalar and len(parents) == 1 and made_by else ()
            differentiable = tensor.requires_grad
            self._origins[id(tensor)] = Lineage(
                weakref.ref(tensor),
                Ref(first + place),
                entry.calls if differentiable else entry.calls & ~UNSEEN,
                differentiable and entry.trains,
                hash((made_by, place, is_scalar)),
                rescaled,
                entry.line,
                None if differentiable else private.version(tensor),
            )
        if outputs and entry.effects.in_place:
            self._spread(outputs[0], entry)
        if not self.lost:
            self.entries.append(entry)
        if len(self.entries) > _MOST_ENTRIES or self._bytes > _MOST_BYTES:
            self._lose("too many forward passes led up to this step to keep them all")
            self._origins, self._bytes = {}, 0

    def offload(self) -> dict[int, torch.Tensor]:
        """Moves what it holds to the host, with no wait.

        Returns the copies, by the originals' ids.
        """
        moved = {}
        for held in self._on_device:
            moved[id(held.tensor)] = held.tensor.to("cpu", non_blocking=True)
        for held in self._on_device:
            held.tensor = moved[id(held.tensor)]
        self._on_device, self.device_bytes = [], 0
        return moved

    def needed(self, batch: MicroBatch) -> list[Taped]:
        """The entries that a replay of it has to run."""
        own = self.entries[batch.entries.start : batch.entries.stop]
        earlier = self.entries[: batch.entries.start]
        calls = batch.calls | UNSEEN
        # Code that was not seen may have used any of them.
        chosen = [e for e in own if batch.calls & UNSEEN or not e.calls & ~calls]
        wanted = {*filter(None, batch.losses), *(n for entry in chosen for n in entry.needs)}
        before = []
        for entry in reversed(earlier):
            writes = entry.effects.in_place and entry.calls and not entry.calls & ~calls
            if writes or not wanted.isdisjoint(entry.outputs):
                before.append(entry)
                wanted.update(entry.needs)
        return [*reversed(before), *chosen]

    def _begin_call(self, entry: Taped, call: Call, objects: list[tuple[str, object]]) -> None:
        self.call_count += 1
        call.bit = 1 << self.call_count
        entry.calls |= call.bit
        if objects:
            before = self._bytes
            call.objects = Contents(objects, convert=functools.partial(self._convert, entry, None))
            if not entry.grad_enabled and self._bytes - before > _LARGEST_CACHE:
                call.objects = None
                self._lose("the call changes a cache that is too large to keep a second one")
            elif call.objects:
                call.objects.tensors = []

    def _convert(self, entry: Taped, changed: object, nest: object) -> Any:
        return nests.rebuilt(nest, torch.Tensor, functools.partial(self._take, entry, changed))

    def _take(self, entry: Taped, changed: object, tensor: torch.Tensor) -> object:
        """Returns what stands for an argument. `changed` is the one that is about to be written."""
        origin = self.origin(tensor)
        if origin and origin.calls & self.watched:
            entry.parents.append(origin)
        else:
            entry.has_data = True
        if origin:
            entry.calls |= origin.calls
            entry.trains |= origin.trains
            entry.needs.append(origin.number)
            return origin.number
        if tensor.grad_fn is not None:
            entry.calls |= UNSEEN
        if tensor is changed and not tensor.requires_grad and tensor.numel() <= _LARGEST_COPY:
            tensor = tensor.clone()
        return self._hold(tensor)

    def _lose(self, reason: str) -> None:
        self.entries, self.lost, self._held, self._on_device = [], reason, {}, []

    def _hold(self, tensor: torch.Tensor) -> Held | torch.Tensor:
        if isinstance(tensor, torch.nn.Parameter):
            return tensor
        if (held := self.held(tensor)) is None:
            held = self._held[id(tensor)] = Held(tensor)
            size = 0 if tensor.is_nested else tensor.numel() * tensor.element_size()
            self._bytes += size
            plain = type(tensor) is torch.Tensor and tensor.layout is torch.strided
            if (
                plain
                and size
                and not tensor.is_cpu
                and not tensor.is_meta
                and not held.requires_grad
            ):
                self.device_bytes += size
                self._on_device.append(held)
        return held

    def _spread(self, changed: torch.Tensor, entry: Taped) -> None:
        """What is written to a view is written to the tensor that it views."""
        base = private.viewed(changed)
        if base is not None and (origin := self._origins.get(id(base))):
            calls, trains = origin.calls | entry.calls, origin.trains or entry.trains
            self._origins[id(base)] = replace(origin, calls=calls, trains=trains, version=None)


def outputs_of(function: Function, args: Args, result: object) -> list[tuple[str, torch.Tensor]]:
    """Each with its path. A model may return an object of its own, as in PyTorch Geometric."""
    made = args[0] if name_of(function) == "__setitem__" else result
    found = nests.tensors(made)
    if not found and isinstance(function, torch.nn.Module):
        return Contents(nests.others(made), sure=-1).tensors
    return found


def tensors_in(named: Iterable[tuple[str, object]]) -> list[tuple[str, torch.Tensor]]:
    """Those of a call's arguments, whatever objects hold them."""
    found = []
    for name, value in named:
        found += nests.tensors(value, name)
        if others := nests.others(value, name):
            found += Contents(others, sure=-1).tensors
    return found
