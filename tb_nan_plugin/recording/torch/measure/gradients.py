"""Rows for the parameters' gradients, before and after clipping."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch

from tb_nan_plugin.diagnosis.text.wording import part_of_model
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Trait
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.measure.meter import Meter
from tb_nan_plugin.recording.torch.measure.table import GROUP, Probe, RowTable, Variables, probe_of
from tb_nan_plugin.recording.torch.measure.weights import Inventory

Slots = dict[int, int]  # by the id of the parameter

_UNCHANGED = 1e-3  # Unscaling and another order of summing move a norm by less than this share.
_CLIP_EPSILON = 1e-6  # what clip_grad_norm_ adds to the norm


class Threshold(NamedTuple):
    kind: Literal["global_clipnorm", "clipnorm", "clipvalue"]
    value: float


class Gradients:
    """Follows the gradients from the end of a backward pass to the updates that apply them."""

    def __init__(self, meter: Meter, shards: Mapping[int, torch.Tensor] | None = None) -> None:
        """`shards` are this rank's gradients by the ids of the parameters, if these have none."""
        self.shards = shards
        # Each call that clipped, even if it changed nothing, with the ids of its parameters.
        self.clippings: dict[tuple[Threshold, frozenset[int]], None] = {}
        self._meter = meter
        self._first: Slots = {}  # before anything changed them
        self._latest: Slots = {}  # as they are now, where that is known
        self._versions: dict[int, tuple[int, int]] = {}  # of the latest, with the tensors' ids

    @property
    def first_slots(self) -> list[int]:
        return list(self._first.values())

    def slot_of(self, parameter: torch.Tensor) -> int | None:
        return self._first.get(id(parameter))

    def measure(
        self,
        parameters: Sequence[torch.Tensor],
        scale: int | None,
        known: Mapping[int, torch.Tensor] | None = None,
    ) -> Slots:
        """Measures those that have changed since, and returns the slots of all that have one."""
        if not (gradients := self._gradients_of(parameters)):
            return {}
        versions = _versions(gradients)
        if not versions.items() <= self._versions.items():
            stale = gradients
            if self._versions:
                stale = {k: g for k, g in stale.items() if self._versions.get(k) != versions[k]}
            slots = self._meter.norms(list(stale.values()), known)
            self._meter.scaled(slots, scale)
            fresh = dict(zip(stale, slots, strict=True))
            self._first, self._latest = fresh | self._first, self._latest | fresh
            self._versions |= versions
        return dict(zip(gradients, map(self._latest.__getitem__, gradients), strict=True))

    def _gradients_of(self, parameters: Sequence[torch.Tensor]) -> dict[int, torch.Tensor]:
        if self.shards is not None:
            return {id(p): self.shards[id(p)] for p in parameters if id(p) in self.shards}
        return {id(p): gradient for p in parameters if (gradient := p.grad) is not None}

    def before_change(
        self, parameters: Callable[[], Sequence[torch.Tensor]], scale: int | None
    ) -> None:
        """Something is about to write to them, which may leave their versions alone."""
        if not self._first:
            self.measure(parameters(), scale)
        self.forget_latest()

    def release(self) -> None:
        """An engine's update needs the memory of the shards."""
        self.shards = self.shards and {}

    def forget_latest(self) -> None:
        if self._versions:
            self._versions = {}
            self._meter.release_norms(self._latest.values())

    def clipped_by_call(self, parameters: Sequence[torch.Tensor], threshold: Threshold) -> None:
        self.clippings[threshold, frozenset(map(id, parameters))] = None

    def multiplied(self, slots: Slots, parameters: Sequence[torch.Tensor], factor: float) -> None:
        """All were multiplied by one factor, which saves a pass over them."""
        self._latest |= zip(slots, self._meter.multiples(list(slots.values()), factor), strict=True)
        self._versions |= _versions(self._gradients_of(parameters))

    def add_rows(
        self, table: RowTable, applied: Slots, inventory: Inventory, measured: Callable[[], Floats]
    ) -> None:
        """`applied` is what `measure` gave for one optimizer's parameters."""
        keys = list(filter(inventory.measured.__contains__, applied))
        if not keys:
            return
        weights = tuple(map(inventory.measured.__getitem__, keys))
        before, after = (tuple(map(slots.__getitem__, keys)) for slots in (self._first, applied))
        called = _thresholds(self.clippings, keys, inventory)
        for probe, value in called:
            table.add(probe, self._meter.number(value))
        if called or (before != after and _differ(measured(), before, after)):
            table.variables += [
                Variables("gradient", weights, before),
                Variables("clip", weights, after),
            ]
        else:
            table.variables.append(Variables("gradient", weights, after))

    def as_first_measured(self) -> Slots:
        """For a step that never came to an optimizer."""
        return dict(self._first)


def threshold_probe(kind: Trait, name: str = GROUP, inputs: tuple[str, ...] | None = None) -> Probe:
    """`inputs` are the gradients that it acts on, unless it acts on all."""
    return Probe(f"{name}:{kind}", "clip", "threshold", group=GROUP, inputs=inputs, traits=(kind,))


def _thresholds(
    calls: Iterable[tuple[Threshold, frozenset[int]]], keys: list[int], inventory: Inventory
) -> list[tuple[Probe, float]]:
    """A row for each part of `keys` that is clipped by its norm, and one for each other kind."""
    parts: dict[frozenset[int], float] = {}
    others: dict[Trait, float] = {}
    for (kind, value), ids in calls:
        if ids.isdisjoint(keys):
            continue
        if kind == "global_clipnorm":
            parts[ids] = value
        else:
            others[kind] = value
    if len(parts) > 1 and set(map(len, parts)) == {1} and len(set(parts.values())) == 1:
        others["clipnorm"], parts = parts.popitem()[1], {}
    rows = []
    for trait, value in others.items():
        rows.append((threshold_probe(trait), value))
    taken: dict[str, int] = {}
    for ids, value in parts.items():
        name, inputs = GROUP, None
        if not ids.issuperset(keys):
            own = (inventory.measured[key] for key in keys if key in ids)
            inputs = tuple(probe_of(weight, "gradient").name for weight in own)
            if len(parts) > 1:
                name += "/" + part_of_model(inputs, f"{GROUP}/")
        taken[name] = taken.get(name, 0) + 1
        if taken[name] > 1:
            name += f"#{taken[name]}"
        rows.append((threshold_probe("global_clipnorm", name, inputs), value))
    return rows


def _versions(gradients: dict[int, torch.Tensor]) -> dict[int, tuple[int, int]]:
    tensors = list(gradients.values())
    marks = zip(map(id, tensors), private.versions(tensors), strict=True)
    return dict(zip(gradients, marks, strict=True))


def clip_factor(threshold: float, total: float, dtype: torch.dtype) -> float | None:
    """What `clip_grad_norm_` multiplies by. None where the products cannot be worked out."""
    if not math.isfinite(total) or dtype is torch.float16:
        return None
    factor = min(threshold / (total + _CLIP_EPSILON), 1.0)
    return torch.tensor(factor, dtype=dtype, device="cpu").item() if dtype.itemsize < 4 else factor


def _differ(measured: Floats, before: Sequence[int], after: Sequence[int]) -> bool:
    one, other = measured[list(before)].T, measured[list(after)].T
    bad, still_bad = stats.non_finite(one), stats.non_finite(other)
    moved = ~np.isclose(one[stats.NORM], other[stats.NORM], _UNCHANGED, 0)
    return bool(np.where(bad | still_bad, bad != still_bad, moved).any())
