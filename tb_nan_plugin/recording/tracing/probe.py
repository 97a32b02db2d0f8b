"""A probe is a value that the step computes anyway, and the row that it is recorded in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Key, Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.subjects import Want


@dataclass(eq=False)
class Probe:
    tensor: Tensor
    value: Any = None  # None for a total, and for a row that is absent from this step
    want: Want = "extremes"
    axis: int = -1
    members: list["Probe"] = field(default_factory=list)  # of a total
    scale: "Probe | None" = None  # the loss scale to divide by
    light: bool = False  # whether detail="light" records it
    shown: bool = True  # False if the user excluded its layer: it still counts in its total
    graph: Any = None
    taped: bool = False


class Layout:
    """Turns measurements `[step, slot, field]` into rows. Probes with one key share a row."""

    def __init__(self, probes: Sequence[Probe], slots: dict[Probe, int]) -> None:
        rows: dict[Key, list[Probe]] = {}
        for probe in probes:
            rows.setdefault(probe.tensor.key, []).append(probe)
        self.tensors = tuple(same[0].tensor for same in rows.values())
        self.sources = [
            [source for probe in same for source in probe.members or [probe] if source in slots]
            for same in rows.values()
        ]
        # The slot after the last is blank, and serves the rows that have no source.
        self._count = max(slots.values(), default=-1) + 1
        picks = [[slots[source] for source in found] or [self._count] for found in self.sources]
        self._first = np.array([pick[0] for pick in picks], np.int64)
        self._merged = np.array([row for row, pick in enumerate(picks) if len(pick) > 1], np.int64)
        self._picks = np.array([slot for row in self._merged for slot in picks[row]], np.int64)
        self._starts = np.cumsum([0, *(len(picks[row]) for row in self._merged)])[:-1]
        scaled = {slots[p]: slots[p.scale] for p in slots if p.scale and p.scale in slots}
        self._scaled, self._scales = list(scaled), list(scaled.values())

    def expand(self, measured: Floats) -> Floats:
        """`values[field, row, step]`."""
        values = np.concatenate(
            [measured[:, : self._count].transpose(2, 1, 0), stats.blank(1, len(measured))], axis=1
        )
        if self._scaled:
            scales = values[stats.MAX, self._scales]
            values[stats.MIN :, self._scaled] /= np.where(scales > 0, scales, 1.0)
        rows = values[:, self._first]
        if len(self._merged):
            rows[:, self._merged] = stats.merge(values[:, self._picks], self._starts, axis=1)
        return rows
