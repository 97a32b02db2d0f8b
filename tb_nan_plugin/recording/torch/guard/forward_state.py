"""What forward passes write: buffers, and the parameters that they have been seen to change."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from tb_nan_plugin.recording.torch.guard.copies import Copies
from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.measure import kernel
from tb_nan_plugin.recording.torch.measure.models import Models
from tb_nan_plugin.recording.torch.measure.weights import Inventory

_LARGE = 2**16  # values: a buffer of bytes that is larger is a mask, or a quantised weight
_FROZEN_SHARE, _FROZEN_BYTES = 0.01, 2**14  # of all parameters, and at least

_Tables = list[tuple[dict[str, Any], dict[str, Any]]]  # each with the entries that it had


class ForwardState:
    """Holds the state from before the latest `take`, in copies that it uses again and again."""

    def __init__(self, models: Models) -> None:
        self.is_taken = False
        self._models = models
        self._written: set[str] = set()  # the names of parameters
        self._inventory: Inventory | None = None
        self._tensors: list[torch.Tensor] = []
        self._owners: list[dict[str, Any]] = []
        self._tables: _Tables = []
        self._copies: list[Copies] = []  # the first of all, and then of those found since
        self._by_memory: dict[int, torch.Tensor] = {}

    def take(self, inventory: Inventory, *, guards: bool) -> None:
        if inventory is not self._inventory:
            self._choose(inventory, guards)
        self._tables = [(table, dict(table)) for table in self._owners]
        if len(self._copies) == 1 and self._copies[0].fit(self._tensors):
            self._copies[0].renew()
        elif self._tensors or self._copies:
            self._copies = []  # The old ones go first.
            with torch.inference_mode(False):
                self._copies = [Copies(self._tensors)]
        self.is_taken = True

    def drop(self) -> None:
        """What was taken is out of date."""
        self.is_taken, self._tables = False, []

    def forget(self) -> None:
        """Lets go of every tensor."""
        self.drop()
        self._inventory, self._tensors, self._owners = None, [], []
        self._copies, self._by_memory = [], {}

    def before_write(self, tensor: torch.Tensor) -> None:
        """A forward pass is about to write there. If it is a parameter, it is kept from now on."""
        inventory = self._inventory
        if not self.is_taken or not inventory or not _is_plain(tensor):
            return
        parameter = self._by_memory.pop(private.storage_id(tensor), None)
        if parameter is not None:
            with torch.inference_mode(False):
                self._copies.append(Copies([parameter]))
            self._tensors = [*self._tensors, parameter]
            self._written.add(inventory.measured[id(parameter)].name)

    def restore(self) -> None:
        if self.is_taken:
            for copies in self._copies:
                copies.restore()
            for table, before in self._tables:
                table.update(before)

    def by_id(self) -> dict[int, torch.Tensor]:
        """The old values, by the id of the tensor that stands in their place now."""
        saved = {key: copy for copies in self._copies for key, copy in copies.by_id().items()}
        for table, before in self._tables:
            saved |= {
                id(table[k]): saved[id(t)]
                for k, t in before.items()
                if k in table and id(t) in saved
            }
        return saved if self.is_taken else {}

    @contextlib.contextmanager
    def visited(self) -> Iterator[None]:
        """The model has its old state meanwhile."""
        with contextlib.ExitStack() as stack:
            for copies in self._copies if self.is_taken else ():
                stack.enter_context(copies.visited())
            for table, before in self._tables:
                stack.callback(table.update, dict(table))
                table.update(before)
            yield

    def _choose(self, inventory: Inventory, guards: bool) -> None:
        modules = [layer.module for layer in self._models.layers.values()]
        # A sharded model's parameters are gathered and freed as it runs, and are not its own.
        own = not inventory.is_sharded and not any(map(private.is_sharding, modules))
        parameters = [p for p in inventory.parameters if own and _is_plain(p)]
        written = [p for p in parameters if inventory.measured[id(p)].name in self._written]
        if guards:
            written += _small_and_frozen(
                [p for p in parameters if all(p is not w for w in written)]
            )
        self._inventory = inventory
        self._tensors = [*filter(_may_change, inventory.all_buffers), *written]
        self._owners = list(filter(None, map(private.own_buffers, modules)))
        self._by_memory = {private.storage_id(p): p for p in parameters}
        for parameter in written:
            self._by_memory.pop(private.storage_id(parameter), None)


def _small_and_frozen(parameters: list[torch.Tensor]) -> list[torch.Tensor]:
    """A frozen parameter may be a codebook that is written only now and then.

    A few cost nothing.
    """
    room = max(_FROZEN_SHARE * sum(parameter.nbytes for parameter in parameters), _FROZEN_BYTES)
    frozen = sorted((p for p in parameters if not p.requires_grad), key=lambda p: p.nbytes)
    totals = itertools.accumulate(parameter.nbytes for parameter in frozen)
    return [parameter for parameter, total in zip(frozen, totals, strict=True) if total <= room]


def _is_plain(tensor: torch.Tensor) -> bool:
    return type(tensor) in kernel.PLAIN and tensor.layout is torch.strided and not tensor.is_meta


def _may_change(buffer: torch.Tensor) -> bool:
    if nn.parameter.is_lazy(buffer) or not kernel.is_measurable(buffer):
        return False
    narrow = buffer.element_size() == 1
    return not narrow or (buffer.numel() <= _LARGE and not buffer.is_floating_point())
