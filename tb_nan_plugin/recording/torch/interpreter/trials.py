"""Runs the failing batch again with one change, for a trial."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch

from tb_nan_plugin.recording.adapter import NotReplayable, Replayed
from tb_nan_plugin.recording.replay import batch_rows
from tb_nan_plugin.recording.replay.changes import (
    Adjust,
    Attempt,
    Change,
    How,
    Outcome,
    ReplaceRows,
    Suspect,
    Widen,
)
from tb_nan_plugin.recording.replay.fixes.rounding import Samples, sample
from tb_nan_plugin.recording.replay.nodes import Node
from tb_nan_plugin.recording.torch.guard import float32
from tb_nan_plugin.recording.torch.guard.copies import as_array
from tb_nan_plugin.recording.torch.hooks import devices, nests, private
from tb_nan_plugin.recording.torch.hooks.calls import changes_in_place, name_of
from tb_nan_plugin.recording.torch.hooks.patches import Function
from tb_nan_plugin.recording.torch.interpreter.inspection import Findings, within_memory
from tb_nan_plugin.recording.torch.interpreter.player import Played, Player, TapedBatch, Unchanged
from tb_nan_plugin.recording.torch.interpreter.tracker import Follows, Site
from tb_nan_plugin.recording.torch.measure.models import Layer
from tb_nan_plugin.recording.torch.measure.table import Probe

_PRODUCTS = ("matmul", "__matmul__", "mm", "bmm")


def with_suspect(
    found: Findings, taped: TapedBatch, as_before: Callable[[], AbstractContextManager[None]]
) -> Replayed:
    """`as_before` gives the model the state that the batch began with."""

    @contextlib.contextmanager
    def trying() -> Iterator[Attempt]:
        with as_before():
            yield functools.partial(attempt, taped, found.micro_batch)

    names = found.module_names
    suspect = Suspect(found.blamed.event, trying, list(names), names.__getitem__)
    return dataclasses.replace(found.replayed, suspect=suspect)


def attempt(taped: TapedBatch, micro_batch: int, change: Change) -> Outcome | None:
    with contextlib.suppress(NotReplayable):
        return _attempt(taped, micro_batch, change)
    return None


@within_memory
def _attempt(taped: TapedBatch, micro_batch: int, change: Change) -> Outcome | None:
    applied = _applied(change)
    player = Player(taped, measures=False, change=applied)
    with player.playing():
        played, trail = player.play(micro_batch, Follows.NON_FINITE), player.tracker.trail
    if not applied.is_made:
        return None
    failing = [*played.in_losses, *played.in_gradients]
    failing += [
        taint for taint in played.in_outputs if taint.is_bad and (taped.evaluates or not failing)
    ]
    finite = _is_finite(played, taped)
    return trail.observer.outcome(failing, finite, played.loss, played.gradient_norm)


@within_memory
def layer_samples(taped: TapedBatch, in_float32: bool) -> Samples:
    """Of the first micro-batch, up to a random op that draws other numbers in another type."""
    layers = taped.models.layers.values()
    roots = set(map(id, taped.models.roots.values()))
    chosen = tuple(layer.title for layer in layers if layer.is_foreign or layer.key in roots)
    change = _Widened(Widen(chosen, loss=True)) if in_float32 else None
    player, samples = Player(taped, measures=True, change=change, differentiates=False), {}

    def keep(probe: Probe, tensor: torch.Tensor) -> None:
        is_output = probe.phase == "activation" and probe.name.partition(":")[0] == probe.layer
        if is_output and tensor.layout is torch.strided and not player.draws.depend_on_type:
            samples[probe.name] = private.unobserved(lambda: as_array(sample(tensor)))

    with player.playing():
        player.rows.table.observer = keep
        player.play(0, Follows.NOTHING)
    return samples


def _is_finite(played: Played, taped: TapedBatch) -> bool:
    in_outputs = any(taint.is_bad for taint in played.in_outputs) and math.isnan(played.loss)
    bad = played.error or played.in_losses or played.in_gradients or in_outputs
    return not bad and not (taped.evaluates and any(taint.is_bad for taint in played.in_outputs))


def _applied(change: Change) -> Unchanged:
    if isinstance(change, Adjust):
        return _Adjusted(change)
    return _Widened(change) if isinstance(change, Widen) else _RowsReplaced(change)


class _Adjusted(Unchanged):
    def __init__(self, change: Adjust) -> None:
        self._change, self._site = change, _site_of(change.node)

    def function(self, site: Site, layer: str | None) -> Function | None:
        wanted, change = self._site, self._change
        if wanted is None or site[:2] != wanted[:2]:
            return None
        if change.operand is None:
            return functools.partial(self._on_result, site.function)
        place = wanted.places[change.operand] if change.operand < len(wanted.places) else None
        if place is None or changes_in_place(site.function) and place == 0:
            return None
        if change.how is How.NORMALIZE and name_of(site.function) not in _PRODUCTS:
            return None
        return functools.partial(self._on_operand, site.function, place)

    def _on_result(self, function: Function, *args: Any, **kwargs: Any) -> Any:
        self.is_made = True
        result = function(*args, **kwargs)
        changed = _adjusted(result, self._change)
        return result.copy_(changed) if changes_in_place(function) else changed

    def _on_operand(self, function: Function, place: int, *args: Any, **kwargs: Any) -> Any:
        self.is_made, given = True, list(args)
        if self._change.how is How.NORMALIZE:
            given[:2] = (
                torch.nn.functional.normalize(one, dim=-1 - n) for n, one in enumerate(args[:2])
            )
        else:
            given[place] = _adjusted(given[place], self._change)
        return function(*given, **kwargs)


def _site_of(node: Node) -> Site | None:
    """Inside PyTorch's own composites, the user has no line to edit."""
    site = node.site
    return site if isinstance(site, Site) and not site.line.library else None


def _adjusted(x: torch.Tensor, change: Adjust) -> torch.Tensor:
    return x.double() if change.how is How.FLOAT64 else change.applied(x, torch.where, x.new_tensor)


class _Widened(Unchanged):
    def __init__(self, change: Widen) -> None:
        self._change, self._dtype = change, getattr(torch, change.dtype)
        self.is_made = True

    @contextlib.contextmanager
    def applied(self, layers: list[Layer]) -> Iterator[None]:
        chosen = [layer for layer in layers if layer.title in self._change.layers]
        models, modules = (
            [one.module for one in own if not one.is_foreign] for own in (layers, chosen)
        )
        with contextlib.ExitStack() as stack:
            stack.enter_context(float32.widened(models, modules, self._dtype))
            for layer in chosen:
                if layer.is_foreign:
                    stack.enter_context(layer.widened(self._dtype))
            yield

    def function(self, site: Site, layer: str | None) -> Function | None:
        wanted = self._change.loss and layer is None and not changes_in_place(site.function)
        return functools.partial(self._wide, site.function) if wanted else None

    def _wide(self, function: Function, *args: Any, **kwargs: Any) -> Any:
        def cast(tensor: torch.Tensor) -> torch.Tensor:
            return tensor.to(self._dtype) if tensor.is_floating_point() else tensor

        args, kwargs = nests.rebuilt((args, kwargs), torch.Tensor, cast)
        kinds = {tensor.device for _, tensor in nests.tensors(args)}
        with devices.under(tuple((kind, None) for kind, _ in devices.autocast(kinds))):
            return function(*args, **kwargs)


class _RowsReplaced(Unchanged):
    def __init__(self, change: ReplaceRows) -> None:
        self._rows, self._order = change.rows, list[int]()

    def data(self, tensor: torch.Tensor, size: int | None) -> torch.Tensor:
        order = batch_rows.with_donor(np.arange(size or 0), self._rows)
        if order is not None and tensor.shape[:1] == (size,) and not tensor.is_sparse:
            self.is_made, self._order = True, order.tolist()
            for row in self._rows:
                tensor[row] = tensor[self._order[row]]
        return tensor

    def function(self, site: Site, layer: str | None) -> Function | None:
        """A CTC loss may get its lengths as lists."""
        is_ctc = name_of(site.function) == "ctc_loss"
        return functools.partial(self._with_lists, site.function) if is_ctc else None

    def _with_lists(self, function: Function, *args: Any, **kwargs: Any) -> Any:
        def replaced(one: Any) -> Any:
            has_rows = isinstance(one, list | tuple) and len(one) == len(self._order)
            return [one[row] for row in self._order] if has_rows else one

        return function(*map(replaced, args), **kwargs)
