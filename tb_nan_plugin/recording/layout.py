"""How the numbers that a framework measures in a step become the rows of the log."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tb_nan_plugin.diagnosis.evidence.failing import Judge
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Key, Tensor
from tb_nan_plugin.format.stats import Floats, Ints


class Sizes(NamedTuple):
    """What a spike is judged by. NaN stands for a value that is absent or not finite."""

    loss: float  # the highest, of several replicas or micro-batches
    gradient_norm: float  # before clipping, and unscaled


def narrow_type(tensors: Sequence[Tensor]) -> str | None:
    """The 16-bit type in which layers compute, if these rows show one."""
    dtypes = (tensor.dtype for tensor in tensors if tensor.phase == "activation")
    return next((dtype for dtype in dtypes if dtype in ("float16", "bfloat16")), None)


class Layout:
    """A step measures `[slot, field]`. Use one Layout for all the steps that have its rows.

    Args:
        tensors: The rows.
        slots: For each row, the slots that are merged into it: one, many for a total, or none
            for a row that is absent.
        scales: For each slot of a scaled gradient, the slot of the loss scale to divide by.
    """

    def __init__(
        self,
        tensors: Sequence[Tensor],
        slots: Sequence[Sequence[int]],
        scales: Mapping[int, int] | None = None,
    ) -> None:
        self.tensors, self._slots = tuple(tensors), slots
        self._scaled, self._scales = list(scales or {}), list((scales or {}).values())
        used = (*(slot for row in slots for slot in row), *self._scaled, *self._scales)
        # The slot after the last is blank, and serves the rows that have none.
        self._count = max(used, default=-1) + 1
        picks = [list(row) or [self._count] for row in slots]
        self._first = np.array([pick[0] for pick in picks], np.int64)
        self._merged = np.array([row for row, pick in enumerate(picks) if len(pick) > 1], np.int64)
        self._picks = np.array([slot for row in self._merged for slot in picks[row]], np.int64)
        self._starts = np.cumsum([0, *(len(picks[row]) for row in self._merged)])[:-1]

    def expand(self, measured: Floats) -> Floats:
        """`values[field, row, step]` of the measurements `[step, slot, field]`."""
        values = np.empty((stats.FIELDS, self._count + 1, len(measured)))
        values[:, :-1], values[:, -1:] = measured[:, : self._count].T, stats.blank(1, 1)
        if self._scaled:
            scales = values[stats.MAX, self._scales]
            values[stats.MIN :, self._scaled] /= np.where(scales > 0, scales, 1.0)
        rows = values.take(self._first, axis=1)
        if len(self._merged):
            picked = values.take(self._picks, axis=1)
            rows[:, self._merged] = stats.merge(picked, self._starts, axis=1)
        return rows

    def rows(self, measured: Floats) -> Floats:
        """`values[field, row]` of one step's measurements."""
        return self.expand(measured[None])[..., 0]

    def non_finite(self, measured: Floats) -> set[Key]:
        """The rows that hold NaN or Inf."""
        bad = np.flatnonzero(stats.non_finite(self.rows(measured)))
        return {self.tensors[row].key for row in bad}

    def sizes(self, measured: Floats) -> Sizes:
        """It is quick."""
        slots, losses = self._sized
        rows = measured.take(slots, axis=0)
        if self._scaled:
            scales = np.append(measured[:, stats.MAX], 1.0)[self._scales_of_sized]
            rows[:, stats.MIN :] /= np.where(scales > 0, scales, 1.0)[:, None]
        highs, norms = rows[:losses, stats.MAX].tolist(), rows[losses:, stats.NORM].tolist()
        if np.count_nonzero(rows[:, stats.NON_FINITE]):
            highs = [] if rows[:losses, stats.NON_FINITE].any() else highs
            norms = [] if rows[losses:, stats.NON_FINITE].any() else norms
        norms = [norm for norm in norms if norm == norm]  # An absent row has NaN.
        return Sizes(
            max((high for high in highs if high == high), default=math.nan),
            math.hypot(*norms) if norms else math.nan,
        )

    @cached_property
    def _scales_of_sized(self) -> Ints:
        """For each slot of `_sized`, that of its loss scale, or -1."""
        scales = dict(zip(self._scaled, self._scales, strict=True))
        return np.array([scales.get(slot, -1) for slot in self._sized[0].tolist()], np.int64)

    @cached_property
    def _sized(self) -> tuple[Ints, int]:
        """The slots of the losses and then of the gradients, and how many are of losses."""
        rows = list(zip(self.tensors, self._slots, strict=True))
        losses = [slot for t, own in rows if t.phase == "loss" for slot in own]
        totals = (own for t, own in rows if (t.phase, t.role) == ("gradient", "total"))
        return np.array([*losses, *(slot for own in totals for slot in own)], np.int64), len(losses)

    def float16_peak(self, measured: Floats) -> float:
        """The largest finite value that a layer gives in float16, or 0. It is quick."""
        if not len(self._in_float16):
            return 0.0
        return float(np.fmax.reduce(stats.magnitude(measured[self._in_float16].T), initial=0))

    @cached_property
    def _in_float16(self) -> Ints:
        rows = zip(self.tensors, self._slots, strict=True)
        own = (slots for t, slots in rows if (t.phase, t.dtype) == ("activation", "float16"))
        return np.array([slot for slots in own for slot in slots], np.int64)

    @cached_property
    def narrow_type(self) -> str | None:
        return narrow_type(self.tensors)

    @cached_property
    def judge(self) -> Judge:
        return Judge(list(self.tensors))

    def fails(self, measured: Floats) -> bool:
        """Whether the step with these measurements fails."""
        if not np.count_nonzero(measured[:, stats.NON_FINITE]):
            return False
        return bool(self.judge.fails(self.expand(measured[None])[:, self.judge.columns])[0])

    def skips(self, measured: Floats) -> bool:
        """Whether a loss scaler left this step's update out."""
        return bool(self.judge.skipped(self.expand(measured[None])[:, self.judge.columns])[0])
