"""Turns the vector that a compiled step returns into the statistics of its rows."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Key, Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.jax.measure import kernel
from tb_nan_plugin.recording.jax.measure.rewriter import Reading
from tb_nan_plugin.recording.jax.step.plan import Plan
from tb_nan_plugin.recording.layout import Layout

# The fields that are statistics as they are, or nearly, take the places of those.
_COLUMNS = {
    **{name: place for place, name in enumerate(stats.NAMES)},
    "low": stats.MIN,
    "high": stats.MAX,
    "squares": stats.NORM,
    "large": stats.FIELDS,
    "times": stats.FIELDS + 1,
}
_LARGE, _TIMES = _COLUMNS["large"], _COLUMNS["times"]


class Measured(NamedTuple):
    layout: Layout
    values: Floats  # `[slot, field]`
    held: bool  # The guard gave the state back as it was.
    rough: tuple[Tensor, ...]  # Their sums were not finite, and their values were not counted.
    updates: int  # that the optimizer had counted before the step, or -1


class Table:
    """Unless `variables`, weights and their gradients are only in the totals."""

    def __init__(self, plan: Plan, readings: Sequence[Reading], *, variables: bool) -> None:
        self._rows = [reading.probe.tensor for reading in readings]
        self._blank = np.zeros((len(readings) + 1, _TIMES + 1))  # The last slot is the update's.
        self._blank[:, stats.MIN : stats.FIELDS], self._blank[:, _TIMES] = np.nan, 1
        self._blank[:-1, stats.SIZE] = [reading.size for reading in readings]
        self._places = np.array(
            [
                n * (_TIMES + 1) + _COLUMNS[name]
                for n, r in enumerate(readings)
                for name in r.fields
            ],
            np.int64,
        )
        self._counted = np.array([*("nan" in reading.fields for reading in readings), True])
        self._shrink = [
            kernel.SHRINK.get(row.dtype, kernel.SHRINK["float32"]) for row in self._rows
        ]
        self._slots = [n for n, row in enumerate(self._rows) if row.has("optimizer_state")]
        ours = {
            (r.probe.tensor.name, r.probe.tensor.phase): n
            for n, r in enumerate(readings)
            if r.probe.total
        }
        self._twins = [
            (ours[name, "gradient"], slot)
            for (name, phase), slot in ours.items()
            if phase == "clip" and (name, "gradient") in ours
        ]
        self._scaled = [n for n, r in enumerate(readings) if r.probe.scaled and r.probe.total]
        self._usual = self._layout(plan, readings, variables, self._slots)
        self._overflowed = self._layout(plan, readings, variables, ()) if self._slots else None

    def _layout(
        self, plan: Plan, readings: Sequence[Reading], variables: bool, without: Collection[int]
    ) -> Layout:
        tensors: dict[Key, Tensor] = {}
        slots: dict[Key, list[int]] = defaultdict(list)

        def add(row: Tensor, slot: int) -> None:
            row = plan.placed(row)
            tensors.setdefault(row.key, row)
            slots[row.key].append(slot)

        scales, scale = {}, 0
        for slot, (probe, row) in enumerate((r.probe, r.probe.tensor) for r in readings):
            is_total_only = row.role == "variable" and not (variables and plan.shows(row.layer))
            if slot not in without and not (is_total_only and probe.total):
                add(row, slot)
            if probe.total:
                add(probe.total, slot)
            if row.role == "loss_scale":
                scale = slot
                update = Tensor(f"{row.group}:update", "weight", "update", group=row.group)
                add(update, len(readings))
            elif probe.scaled:
                scales[slot] = scale
        return Layout(list(tensors.values()), list(slots.values()), scales)

    def read(self, vector: np.ndarray) -> Measured:
        """The vector ends with the optimizer's count, and with whether the step was held."""
        raw = self._blank.copy()
        raw.flat[self._places] = vector[:-2]
        values = raw[:, : stats.FIELDS]
        values[:, stats.SIZE] *= raw[:, _TIMES]
        values[:, stats.MIN] *= -1
        values[:, stats.NORM] = np.sqrt(values[:, stats.NORM])
        rough = [] if np.isfinite(vector).all() else self._settle(raw)
        values[raw[:, _TIMES] == 0, stats.MIN :] = np.nan
        if self._scaled or not raw[:, _TIMES].all():
            self._conditional(values)
        layout = self._usual
        # Where anything else fails, the optimizer's state is only its victim.
        if self._overflowed and values[self._slots, stats.NON_FINITE].any():
            layout = layout if layout.fails(values) else self._overflowed
        uncounted = tuple(self._rows[slot] for slot in rough)
        return Measured(layout, values, bool(vector[-1]), uncounted, int(vector[-2]))

    def _settle(self, raw: Floats) -> list[int]:
        """Returns the rough slots. Each gets `SOME` for each kind that it shows."""
        rough = []
        for slot in np.flatnonzero(~np.isfinite(raw[:-1, stats.NORM])).tolist():
            row = raw[slot]
            low, high, norm = row[stats.MIN : stats.GAP]
            if self._counted[slot]:
                row[stats.NORM] = np.sqrt(row[_LARGE]) / self._shrink[slot]
                continue
            unbounded = np.isinf(norm) and np.isnan(high)
            seen = np.isnan(norm), high == np.inf or unbounded, low == -np.inf
            row[stats.NON_FINITE] = stats.some(seen, row[stats.SIZE])
            row[stats.NORM] = max((abs(end) for end in (low, high) if np.isfinite(end)), default=0)
            if row[stats.SIZE] > 1 or row[stats.NON_FINITE].any():
                rough.append(slot)
        ends = raw[:, stats.MIN : stats.FIELDS]
        ends[np.isinf(ends)] = np.nan
        return rough

    def _conditional(self, values: Floats) -> None:
        bad = stats.non_finite(values.T)
        if self._scaled and not bad[self._scaled].any():
            values[-1] = stats.of_scalars(np.ones(1))[:, 0]
        # Under apply_if_finite a bad gradient is never clipped, and must count all the same.
        for gradient, clipped in self._twins if not self._scaled else ():
            if bad[gradient] and np.isnan(values[clipped, stats.NORM]):
                values[clipped] = values[gradient]
