"""Copies of weights and of an optimizer's state, to put back."""

import contextlib
import copy
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import nn

from tb_nan_plugin.recording.torch import nests, private


class Snapshot:
    """With `on_host` the copies take none of an accelerator's memory."""

    def __init__(self, tensors: Iterable[torch.Tensor], *, on_host: bool = False) -> None:
        self._tensors = list(tensors)
        self._copies = [
            _storage(tensor).to("cpu" if on_host else tensor.device, copy=True)
            for tensor in self._tensors
        ]

    def restore(self) -> None:
        for tensor, saved in zip(self._tensors, self._copies, strict=True):
            if _storage(tensor).shape == saved.shape:
                _storage(tensor).copy_(saved)

    def copies(self) -> dict[int, torch.Tensor]:
        """By the id of the original."""
        return dict(zip(map(id, self._tensors), self._copies, strict=True))

    @contextlib.contextmanager
    def visited(self) -> Iterator[None]:
        """The tensors hold their old values meanwhile."""
        present = Snapshot(self._tensors, on_host=True)
        try:
            self.restore()
            yield
        finally:
            present.restore()


class Buffers(Snapshot):
    """What a forward pass may write: in place, or by assigning another tensor."""

    def __init__(self, modules: Iterable[nn.Module]) -> None:
        tables = filter(None, map(private.own_buffers, modules))
        self._tables = [(table, dict(table)) for table in tables]
        found = (tensor for _, table in self._tables for tensor in table.values())
        super().__init__(t for t in found if t is not None and not nn.parameter.is_lazy(t))

    def restore(self) -> None:
        super().restore()
        for table, before in self._tables:
            table.update(before)

    @contextlib.contextmanager
    def visited(self) -> Iterator[None]:
        present = [(table, dict(table)) for table, _ in self._tables]
        try:
            with super().visited():
                yield
        finally:
            for table, after in present:
                table.update(after)


class OptimizerState:
    def __init__(self, optimizer: torch.optim.Optimizer) -> None:
        self._optimizer = optimizer
        self.state = {
            parameter: nests.rebuilt(copy.copy(own), torch.Tensor, torch.clone)
            for parameter, own in optimizer.state.items()
        }

    def restore(self) -> None:
        self._optimizer.state.clear()
        self._optimizer.state.update(self.state)


def as_array(tensor: torch.Tensor) -> np.ndarray:
    """In a type that NumPy has, and saves without pickle."""
    values = private.local(tensor).detach().to_dense().cpu()
    numpys = (torch.float16, torch.float32, torch.float64)
    return (
        values.float() if values.is_floating_point() and values.dtype not in numpys else values
    ).numpy()


def _storage(tensor: torch.Tensor) -> torch.Tensor:
    """Writing through this leaves the version alone, so a graph that holds the tensor is valid."""
    return private.local(tensor).data
