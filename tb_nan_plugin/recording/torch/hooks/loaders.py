"""Hears DataLoaders hand out batches, and knows which indices went into each."""

import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset, default_collate, default_convert

from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.hooks.patches import Function, Patch

_FETCH_SECONDS = 60


class Sweep:
    """One pass of an iterator over its loader."""

    def __init__(self, iterator: object) -> None:
        dataset, self.collate, self._workers = private.loader_settings(iterator)
        self.key = id(dataset)  # A loop may make a new loader for each epoch.
        self.has_indices = not isinstance(dataset, IterableDataset)
        self.stacks = self.collate in (default_collate, default_convert)  # and so keeps the order
        self._dataset = None if self.stacks else dataset

    @property
    def has_workers(self) -> bool:
        return bool(self._workers)

    @property
    def dataset(self) -> Any:
        return self._dataset

    def fetch(self, indices: Sequence[int], collate: Function) -> Any:
        """Loads these examples once more. A dataset that is meant for workers is opened in one."""
        workers = self._workers and self._workers | {"timeout": _FETCH_SECONDS}
        loader = DataLoader(
            self.dataset,
            batch_sampler=[list(indices)],
            collate_fn=collate,
            generator=torch.Generator(),
            **workers,
        )
        return next(iter(loader))


# It takes the batch's number in its sweep, its indices if they are known, and the batch.
Delivered = Callable[[Sweep, int, object, object], object]


class _Iterator:
    def __init__(self) -> None:
        self.sweep: Sweep | None = None
        self.sent: dict[int | None, object] = {}  # the indices that are under way, by task


class LoaderHooks:
    def __init__(self, delivered: Delivered) -> None:
        self._delivered, self._process = delivered, os.getpid()
        self._iterators: weakref.WeakKeyDictionary[object, _Iterator] = weakref.WeakKeyDictionary()
        self._patches = [
            Patch(*private.NEXT_INDEX, self._next_index),
            Patch(*private.NEXT_BATCH, self._next_batch),
        ]

    def remove(self) -> None:
        while self._patches:
            self._patches.pop().remove()

    def _next_index(self, next_index: Function, iterator: object) -> object:
        indices = next_index(iterator)
        own = self._iterators.setdefault(iterator, _Iterator())
        # A batch sampler may fill the same list again.
        own.sent[private.next_task(iterator)] = indices[:] if type(indices) is list else indices
        return indices

    def _next_batch(self, next_batch: Function, iterator: object) -> object:
        own = self._iterators.setdefault(iterator, _Iterator())
        try:
            batch = next_batch(iterator)
        finally:
            done = [own.sent.pop(t) for t in list(own.sent) if private.is_done(iterator, t)]
        number = private.batches_so_far(iterator) - 1
        if own.sweep is None or number == 0:  # Persistent workers keep their iterator.
            own.sweep = Sweep(iterator)
        if os.getpid() == self._process:
            self._delivered(own.sweep, number, done[0] if len(done) == 1 else None, batch)
        return batch
