"""Rows for the parameters' gradients, before and after clipping."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.torch import kernel, private
from tb_nan_plugin.recording.torch.meter import Counting
from tb_nan_plugin.recording.torch.models import Weight
from tb_nan_plugin.recording.torch.sheet import Probe, Sheet

GROUP = "gradients"
_UNCHANGED = 1e-3  # Unscaling and another order of summing move a norm by less than this share.
_CLIP_EPSILON = 1e-6  # what clip_grad_norm_ adds to the norm


class _Reading(NamedTuple):
    slot: int
    scale: int | None  # the slot of the loss scale that is still in it


class Gradients:
    """Follows one update's gradients. Readings are kept by the id of the parameter."""

    def __init__(self, sheet: Sheet) -> None:
        self.threshold: tuple[str, float] | None = None  # its trait and its value
        self._sheet, self._meter = sheet, sheet.meter
        self._after_backward: dict[int, _Reading] = {}
        self._before_clipping: dict[int, _Reading] = {}
        self._after_clipping: dict[int, tuple[_Reading, int]] = {}  # and the gradient's version
        self._applied: dict[int, _Reading] = {}

    def after_backward(self, parameters: Iterable[torch.Tensor], scale: int | None) -> None:
        """For a loop that clips by hand, which shows only in a change."""
        self._after_backward = self._measure(parameters, scale, Counting.NEVER)

    def before_clipping(
        self, parameters: Sequence[torch.Tensor], scale: int | None, kind: str, threshold: float
    ) -> None:
        fresh = [p for p in parameters if id(p) not in self._before_clipping]
        self._before_clipping |= self._measure(fresh, scale, Counting.NEVER)
        self.threshold = (kind, float(threshold))

    def after_norm_clipping(
        self, parameters: Sequence[torch.Tensor], threshold: float, norm: torch.Tensor
    ) -> None:
        """All were multiplied by one factor. Where that is free to read, it saves a pass."""
        if not kernel.is_on_host(norm) or private.is_sharded(norm) or norm.dtype.itemsize < 4:
            return
        if not math.isfinite(total := norm.item()):
            return
        factor = min(threshold / (total + _CLIP_EPSILON), 1.0)
        for parameter in parameters:
            before, again = self._before_clipping.get(id(parameter)), self._after_clipping
            if before and parameter.grad is not None and not again.pop(id(parameter), None):
                row = list(self._meter.rows[before.slot])
                row[stats.NORM] *= factor
                after = _Reading(self._meter.add(row), before.scale)
                again[id(parameter)] = (after, private.version(parameter.grad))

    def before_update(
        self, parameters: Sequence[torch.Tensor], scale: int | None, *, certain: bool
    ) -> None:
        """Unless `certain`, a change through `.data` after clip_grad_norm_ goes unseen here."""
        self._applied = {}
        for parameter in () if certain else parameters:
            reading, version = self._after_clipping.get(id(parameter), (None, None))
            if (
                reading
                and parameter.grad is not None
                and private.version(parameter.grad) == version
            ):
                self._applied[id(parameter)] = reading
        rest = [p for p in parameters if id(p) not in self._applied]
        self._applied |= self._measure(rest, scale, Counting.AFTERWARDS)

    def as_after_backward(self) -> None:
        """For a step that never came to an optimizer."""
        self._applied = self._before_clipping or self._after_backward

    def earliest_slots(self) -> list[int]:
        return [one.slot for one in (self._before_clipping or self._after_backward).values()]

    def take_over(self, earlier: "Gradients") -> None:
        """Clipping before another optimizer's update may have covered these gradients too."""
        self.threshold = self.threshold or earlier.threshold
        for key, (slot, scale) in earlier._before_clipping.items():
            if scale is None and key not in self._before_clipping:
                self._before_clipping[key] = _Reading(
                    self._meter.add(earlier._meter.rows[slot]), None
                )

    def add_rows(self, weights: Iterable[Weight], full: bool) -> None:
        """Call it once the meter is read."""
        earlier = self._after_backward | self._before_clipping
        found = [
            (weight, earlier.get(id(weight.tensor), applied), applied)
            for weight in weights
            if (applied := self._applied.get(id(weight.tensor)))
        ]
        clipped = any(id(weight.tensor) in self._before_clipping for weight, _, _ in found)
        if clipped and self.threshold:
            kind, value = self.threshold
            probe = Probe(f"{GROUP}:{kind}", "clip", "threshold", group=GROUP, traits=(kind,))
            self._sheet.add(probe, self._meter.number(value))
        clipped = clipped or any(self._differ(before, after) for _, before, after in found)
        for weight, before, after in found:
            layer = weight.layer
            name, title = f"{GROUP}/{weight.name}", layer.title if layer else None
            shown = full and (layer is None or layer.shown)
            rest = (weight.tensor.dtype, title, GROUP, None, (), shown)
            first = before if clipped else after
            self._sheet.add(
                Probe(name, "gradient", "variable", *rest), first.slot, scale=first.scale
            )
            if clipped:
                self._sheet.add(
                    Probe(name, "clip", "variable", *rest), after.slot, scale=after.scale
                )

    def largest_norm(self) -> float:
        """Of those that are applied."""
        return max(map(self._norm, self._applied.values()), default=0.0)

    def _measure(
        self, parameters: Iterable[torch.Tensor], scale: int | None, counting: Counting
    ) -> dict[int, _Reading]:
        found = {id(p): grad for p in parameters if (grad := p.grad) is not None}
        slots = self._meter.norms(list(found.values()), counting)
        return {key: _Reading(slot, scale) for key, slot in zip(found, slots, strict=True)}

    def _norm(self, reading: _Reading) -> float:
        rows = self._meter.rows
        scale = 1.0 if reading.scale is None else rows[reading.scale][stats.MAX]
        return rows[reading.slot][stats.NORM] / (scale if scale > 0 else 1.0)

    def _differ(self, before: _Reading, after: _Reading) -> bool:
        bad = [any(self._meter.rows[one.slot][stats.NON_FINITE]) for one in (before, after)]
        if any(bad):
            return not all(bad)
        return not math.isclose(self._norm(before), self._norm(after), rel_tol=_UNCHANGED)
