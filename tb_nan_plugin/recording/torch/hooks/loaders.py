"""Hears DataLoaders hand out batches, and knows which indices went into each.

It only listens: no dataset, sampler or `collate_fn` is called on our account.
"""

import functools
import inspect
import os
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils import data

from tb_nan_plugin.recording.torch.hooks import collation, private
from tb_nan_plugin.recording.torch.hooks.patches import Function, OnFault, Patch


class Sweep:
    """One pass of an iterator over its loader."""

    def __init__(self, iterator: object) -> None:
        dataset, collate, takes_list = private.loader_settings(iterator)
        self.key = id(dataset)  # A loop may make a new loader for each epoch.
        self.dataset = weakref.ref(dataset) if type(dataset).__weakrefoffset__ else lambda: None
        self.has_indices = not isinstance(dataset, data.IterableDataset)
        # Whether the dataset, and then the `collate_fn`, are known to keep the sampler's order.
        self.loads_in_order = _lists_in_order(dataset) if takes_list else _slices_in_order(dataset)
        self.stacks = collate is data.default_collate or collate is data.default_convert
        self.can_be_checked = self.has_indices and self.loads_in_order and takes_list


def beneath(dataset: Any, index: int) -> int | None:
    """Where an example of a `Subset` is in the dataset under all such. None for any other."""
    if (
        not isinstance(dataset, data.Subset)
        or type(dataset).__getitem__ is not data.Subset.__getitem__
    ):
        return None
    inner = int(private.unobserved(lambda: dataset.indices[index]))
    deeper = beneath(dataset.dataset, inner)
    return inner if deeper is None else deeper


def _lists_in_order(dataset: Any) -> bool:
    """Whether each index is loaded by itself. A `__getitems__` may sort them, or leave some out."""
    method = inspect.getattr_static(dataset, "__getitems__", None)
    if method is data.Subset.__getitems__:
        return _lists_in_order(dataset.dataset)
    if method is data.StackDataset.__getitems__:
        parts = dataset.datasets
        return all(map(_lists_in_order, parts.values() if isinstance(parts, dict) else parts))
    # A wrapper may forward the method, and asking it would run the user's code.
    return method is None and not hasattr(type(dataset), "__getattr__")


def _slices_in_order(dataset: Any) -> bool:
    """For a loader with `batch_size=None`, which hands the dataset a whole batch's indices."""
    method = getattr(type(dataset), "__getitem__", None)
    if method is data.Subset.__getitem__:
        return _slices_in_order(dataset.dataset)
    return method is data.TensorDataset.__getitem__ or type(dataset) in (torch.Tensor, np.ndarray)


class LoadedBatch(NamedTuple):
    sweep: Sweep
    number: int  # in its sweep
    indices: list[Any] | None  # as the sampler gave them
    contents: object
    collated: list[collation.Example] | None  # if the user's `collate_fn` was seen to take them


class _Iterator:
    def __init__(self) -> None:
        self.sweep: Sweep | None = None
        self.sent: dict[int | None, list[Any] | None] = {}  # indices under way, by task
        self.collated: list[collation.Example] | None = None
        self.collate: Function | None = None  # the loader's own, while ours stands in for it


class LoaderHooks:
    """`safely(function, *args)` runs our code, and gives None after a fault."""

    def __init__(
        self,
        delivered: Callable[[LoadedBatch], object],
        safely: Callable[..., Any],
        on_fault: OnFault,
    ) -> None:
        self._delivered, self._safely, self._process = delivered, safely, os.getpid()
        self._iterators: weakref.WeakKeyDictionary[object, _Iterator] = weakref.WeakKeyDictionary()
        self._patches = [
            Patch(*private.NEXT_INDEX, self._next_index, on_fault),
            Patch(*private.NEXT_BATCH, self._next_batch, on_fault),
        ]

    def remove(self) -> None:
        while self._patches:
            self._patches.pop().remove()

    def _next_index(self, next_index: Function, iterator: object) -> object:
        indices = next_index(iterator)
        if os.getpid() == self._process:
            self._safely(self._note_indices, iterator, indices)
        return indices

    def _note_indices(self, iterator: object, indices: object) -> None:
        """It takes a copy: a sampler may fill the same list again, and a dataset may sort it."""
        if isinstance(indices, torch.Tensor | np.ndarray):
            indices = private.unobserved(indices.tolist)
        own = self._iterators.setdefault(iterator, _Iterator())
        copy = list(indices) if isinstance(indices, list | tuple | range) else None
        own.sent[private.next_task(iterator)] = copy

    def _next_batch(self, next_batch: Function, iterator: object) -> object:
        own = self._safely(self._listen, iterator) if os.getpid() == self._process else None
        if own is None:
            return next_batch(iterator)
        try:
            batch = next_batch(iterator)
        finally:
            collated, own.collated = own.collated, None
            if own.collate:
                private.fetcher(iterator).collate_fn, own.collate = own.collate, None
            indices = self._safely(_take_indices, iterator, own)
        if (number := self._safely(private.batches_so_far, iterator)) is not None:
            self._delivered(LoadedBatch(own.sweep, number - 1, indices, batch, collated))
        return batch

    def _listen(self, iterator: object) -> _Iterator:
        """Where the user's `collate_fn` runs in this process, sees what it is given."""
        own = self._iterators.setdefault(iterator, _Iterator())
        # Persistent workers keep their iterator.
        if own.sweep is None or not private.batches_so_far(iterator):
            own.sweep = Sweep(iterator)
        fetcher = private.fetcher(iterator)
        if fetcher is not None and own.sweep.can_be_checked and not own.sweep.stacks:
            own.collate = fetcher.collate_fn
            fetcher.collate_fn = functools.partial(self._collate, own, fetcher.collate_fn)
        return own

    def _collate(self, own: _Iterator, collate: Function, examples: list[object]) -> object:
        own.collated = self._safely(private.unobserved, collation.taken_apart, examples)
        return collate(examples)


def _take_indices(iterator: object, own: _Iterator) -> list[Any] | None:
    """Those of the batch that has just been handed out, if they are known."""
    done = [own.sent.pop(task) for task in list(own.sent) if private.is_done(iterator, task)]
    return done[0] if len(done) == 1 else None
