"""What forward passes write: buffers, parameters, and the tensors in modules' attributes.

Only what has been seen to change is copied in each step. A guard adds small tensors, which may be
written only now and then, and the attributes.
"""

import contextlib
import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from tb_nan_plugin.recording.torch.guard.attributes import Attributes
from tb_nan_plugin.recording.torch.guard.copies import Copies
from tb_nan_plugin.recording.torch.guard.outer_state import OuterState, Variable, variables_of
from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.measure import kernel
from tb_nan_plugin.recording.torch.measure.models import Models
from tb_nan_plugin.recording.torch.measure.weights import Inventory

# A guard's budgets, each as a share of the parameters' bytes and at least so many bytes.
_COPIED = (0.01, 2**18)  # of tensors that have not been seen to change
_KEPT_ALIVE = (0.05, 2**26)  # of the old values of attributes

_Table = tuple[int, dict[str, Any], dict[str, Any]]  # a module's id, its buffers, and those before
_Named = tuple[str, torch.Tensor]
_Reference = Callable[[], torch.Tensor | None]


class ForwardState:
    """Holds the state from before the latest `take`, in copies that it uses again and again."""

    # Of the step
    lost: list[str]  # the names of what has changed since, and cannot be put back
    _tables: list[_Table]
    _attributes: Attributes | None
    _outer: OuterState | None
    _arrays: list[tuple[np.ndarray, np.ndarray]]  # each with its copy
    _uncopied: list[tuple[str, _Reference, int]]  # each with its version
    _by_memory: dict[int, list[tuple[str, _Reference]]] | None
    # Of the model
    _inventory: Inventory | None
    _copied: list[torch.Tensor]
    _frozen: list[_Named]  # the others that no optimizer changes
    _trained: list[_Named]
    _owners: list[tuple[int, dict[str, Any]]]
    _variables: list[Variable]
    _copies: list[Copies]  # the first of all, and then of those found since

    def __init__(self, models: Models) -> None:
        self._models = models
        self._written: set[str] = set()  # the names of the tensors that forward passes write to
        self.has_state = False  # whether a call in train mode may leave something to put back
        self.forget()

    def take(self, inventory: Inventory, *, guards: bool) -> None:
        self.drop()
        if inventory is not self._inventory:
            self._choose(inventory, guards)
        self._tables = [(key, table, dict(table)) for key, table in self._owners]
        copied, frozen = self._take_attributes(inventory) if guards else ([], [])
        tensors = [*self._copied, *copied]
        self._uncopied = [
            (name, weakref.ref(tensor), private.version(tensor))
            for name, tensor in (*self._frozen, *frozen)
        ]
        if len(self._copies) == 1 and self._copies[0].fit(tensors):
            self._copies[0].renew()
        elif tensors or self._copies:
            self._copies = []  # The old ones go first.
            with torch.inference_mode(False):
                self._copies = [Copies(tensors)]
        self.is_taken = True
        self.has_state = bool(self._written or guards and (tensors or frozen or self._arrays))

    def drop(self) -> None:
        """What was taken is out of date."""
        self.is_taken, self.lost, self._attributes, self._by_memory = False, [], None, None
        self._tables, self._arrays, self._uncopied, self._outer = [], [], [], None

    def forget(self) -> None:
        """Lets go of every tensor."""
        self.drop()
        self._inventory, self._owners, self._copies = None, [], []
        self._copied, self._frozen, self._trained, self._variables = [], [], [], []

    def before_write(self, tensor: torch.Tensor) -> None:
        """A forward pass is about to write there. If that is state, it is copied from now on."""
        if not self.is_taken or not _is_plain(tensor):
            return
        if self._by_memory is None:
            self._by_memory = {}
            for name, state in (*((n, own()) for n, own, _ in self._uncopied), *self._trained):
                if state is not None:
                    sharing = self._by_memory.setdefault(private.memory_id(state), [])
                    sharing.append((name, weakref.ref(state)))
        for name, reference in self._by_memory.pop(private.storage_id(tensor), ()):
            if (state := reference()) is not None:
                with torch.inference_mode(False):
                    self._copies.append(Copies([state]))
                self._learn(name)

    def note_writes(self) -> list[str]:
        """The forward passes are over. Finds what they changed where nothing was listening.

        Returns the names of the attributes that cannot be put back in any step.
        """
        for name, reference, version in self._uncopied:
            tensor = reference()
            if tensor is not None and private.version(tensor) != version:
                self.lost += [] if name in self._written else [name]
                self._learn(name)
        too_large = self._attributes.lost() if self._attributes else []
        self.lost = [*dict.fromkeys([*self.lost, *too_large])]
        return too_large

    def restore(self) -> None:
        if self.is_taken:
            for copies in self._copies:
                copies.restore()
            self._restore_objects()

    def by_id(self) -> dict[int, torch.Tensor]:
        """The old values, by the id of the tensor that stands in their place now."""
        saved: dict[int, Any] = {}
        for copies in self._copies:
            saved |= copies.by_id()
        for _, table, before in self._tables:
            for name, old in before.items():
                if old is not None and (new := table.get(name)) is not old:
                    saved[id(new)] = saved.get(id(old), old)
        return saved if self.is_taken else {}

    @contextlib.contextmanager
    def visited(self) -> Iterator[None]:
        """The model has its old state meanwhile."""
        with contextlib.ExitStack() as stack:
            for copies in self._copies if self.is_taken else ():
                stack.enter_context(copies.visited())
            stack.enter_context(self._restore_objects())
            yield

    def _restore_objects(self) -> contextlib.ExitStack:
        """Returns what takes this back."""
        stack, replaced = contextlib.ExitStack(), set()
        for key, table, before in self._tables:
            if any(table.get(name) is not tensor for name, tensor in before.items()):
                replaced.add(key)
                stack.callback(table.update, dict(table))
                table.update(before)
        for array, copy in self._arrays:
            if array.shape == copy.shape:
                stack.callback(np.copyto, array, array.copy())
                np.copyto(array, copy)
        if self._attributes:
            stack.callback(self._attributes.restore(replaced))
        if self._outer:
            stack.callback(self._outer.restore())
        return stack

    def _learn(self, name: str) -> None:
        self._written.add(name)
        self._inventory = None  # It chooses again at the next `take`.

    def _choose(self, inventory: Inventory, guards: bool) -> None:
        layers = self._models.layers
        # A sharded model's parameters are gathered and freed as it runs, and are not its own.
        own = not inventory.is_sharded
        own = own and not any(private.is_sharding(layer.module) for layer in layers.values())
        tensors = [*inventory.all_buffers, *(inventory.parameters if own else ())]
        named = [(inventory.names[id(t)], t) for t in tensors if _has_values(t)]
        # Normalisations write to their statistics without counting that as a change.
        self._written.update(
            weight.name for weight in inventory.measured.values() if "statistic" in weight.traits
        )
        self._trained = [(n, t) for n, t in named if t.requires_grad and n not in self._written]
        others = [(n, t) for n, t in named if not t.requires_grad or n in self._written]
        self._copied, self._frozen = self._split(others, _room(inventory, _COPIED) * guards)
        modules = (layer.module for layer in layers.values() if not layer.is_foreign)
        self._variables = variables_of(modules) if guards else []
        tables = ((key, private.own_buffers(layer.module)) for key, layer in layers.items())
        self._inventory, self._owners = inventory, [pair for pair in tables if pair[1]]

    def _take_attributes(self, inventory: Inventory) -> tuple[list[torch.Tensor], list[_Named]]:
        """Returns their tensors, as `_split` does."""
        alive = _room(inventory, _KEPT_ALIVE)
        self._attributes = Attributes(self._models.layers.values(), alive)
        self._outer = OuterState(self._variables, alive)
        tensors, room = [], _room(inventory, _COPIED)
        for name, one in (*self._attributes.numbers(), *self._outer.numbers()):
            if isinstance(one, torch.Tensor):
                is_state = _has_values(one) and id(one) not in inventory.tensors
                tensors += [(name, one)] if is_state and not one.is_inference() else []
            elif one.flags.writeable and one.dtype.kind == "f" and one.nbytes <= room:
                self._arrays.append((one, one.copy()))
        return self._split(tensors, room)

    def _split(
        self, named: Iterable[_Named], room: float
    ) -> tuple[list[torch.Tensor], list[_Named]]:
        """Those to copy, with the smallest of the rest that fit in `room`, and the others."""
        copied, rest = [], []
        for name, tensor in named:
            copied.append(tensor) if name in self._written else rest.append((name, tensor))
        rest.sort(key=lambda pair: _bytes(pair[1]))
        totals = itertools.accumulate(_bytes(tensor) for _, tensor in rest)
        count = sum(total < room for total in totals)
        return [*copied, *(tensor for _, tensor in rest[:count])], rest[count:]


def _room(inventory: Inventory, budget: tuple[float, int]) -> float:
    return max(budget[0] * inventory.bytes, budget[1])


def _bytes(tensor: torch.Tensor) -> int:
    return private.local(tensor).numel() * tensor.element_size()


def _is_plain(tensor: torch.Tensor) -> bool:
    return type(tensor) in kernel.PLAIN and tensor.layout is torch.strided and not tensor.is_meta


def _has_values(tensor: torch.Tensor) -> bool:
    return not nn.parameter.is_lazy(tensor) and kernel.is_measurable(tensor)
