"""Finds the spikes in a log's numbers, by the gate's rule, on the pages that may hold one."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tb_nan_plugin.diagnosis.evidence.expected import LOOK_BACK
from tb_nan_plugin.diagnosis.evidence.noise import (
    GRADIENT_MARGIN,
    HISTORY,
    LASTING,
    POWER,
    Noise,
    Watch,
    least_rise,
    rises,
    unit_of,
)
from tb_nan_plugin.diagnosis.warnings.history import History
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.block import MAX_STEPS
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Bools, Floats, Ints
from tb_nan_plugin.format.track import Frame


def is_watched(tensor: Tensor) -> bool:
    """An ordinary tag is left out: its log does not show what changed, or the steps between."""
    vital = tensor.phase == "loss" or (tensor.phase, tensor.role) == ("gradient", "total")
    return vital and not tensor.plain


def sizes_of(tensors: list[Tensor], values: Floats) -> Floats:
    """`[tensor, step]`: what a spike is judged by, or NaN. A loss has a sign."""
    signed = np.array([tensor.phase == "loss" for tensor in tensors], bool)[:, None]
    sizes = np.where(signed, values[stats.MAX], values[stats.NORM])
    return np.where(stats.non_finite(values), np.nan, sizes)


def spiking_steps(history: History) -> set[int]:
    """Each stage of a step, such as a GAN's two, is watched by itself."""
    watched, tensors = history.select(is_watched), history.tensors
    return {
        step
        for stage in {tensors[column].stage for column in watched}
        for step in _Search(history, [c for c in watched if tensors[c].stage == stage]).steps()
    }


class _Search:
    def __init__(self, history: History, columns: list[int]) -> None:
        self._history, self._columns = history, columns
        self._tensors = [history.tensors[column] for column in columns]
        head = history.head(columns, HISTORY)
        self._spacing = int(np.diff(head.steps).max(initial=1))

    def steps(self) -> Iterator[int]:
        done = None
        for page in self._history.frames(self._columns, where=self._stands_out):
            first, last = int(page.steps[0]), int(page.steps[-1])
            if done is not None and last <= done:
                continue
            before = self._between(first - HISTORY * self._spacing, first - 1)
            if not self._may_spike(before, page):
                continue
            watch = self._fresh_watch()
            self._run(watch, before)
            # A page that is like the one before it has spikes if that one has.
            while found := self._run(watch, page):
                yield from found
                done = last
                page = self._between(last + 1, last + MAX_STEPS * self._spacing)
                last += MAX_STEPS * self._spacing

    def _stands_out(self, outlines: Floats, places: Ints) -> Bools:
        """Spares the reading of pages whose peak is like those of both the pages before them."""
        signed = np.array([self._tensors[place].phase == "loss" for place in places])[:, None]
        peaks = np.where(signed, outlines[stats.MAX], outlines[stats.NORM])
        widths = peaks - np.where(signed, outlines[stats.MIN], outlines[stats.NORM_LOW])
        alike = np.zeros(peaks.shape, bool)
        # A spike passes the earlier peak by about the width of the noise, and a norm's doubles it.
        margin = np.fmin(np.fmin(widths[:, 1:-1], widths[:, :-2]), widths[:, 2:]) / (POWER + 1)
        earlier = np.fmin(peaks[:, 1:-1], peaks[:, :-2])
        margin = np.where(signed, margin, np.fmax(margin, np.fmin(earlier, peaks[:, 2:])))
        alike[:, 2:] = np.abs(peaks[:, 2:] - earlier) <= margin
        return ~alike

    def _may_spike(self, before: Frame, page: Frame) -> bool:
        """The rule in bulk, with room to spare, as if no step so far had been a spike."""
        for earlier, own, column in zip(
            self._sizes(before), self._sizes(page), self._columns, strict=True
        ):
            unit = unit_of(self._history.opening(column))
            earlier, own = earlier[np.isfinite(earlier)], own[np.isfinite(own)]
            if not len(own):
                continue
            logs = np.concatenate([np.zeros(HISTORY), rises(np.concatenate([earlier, own]), unit)])
            spreads = sliding_window_view(logs[:-LASTING], LOOK_BACK)[-len(own) :].max(axis=1)
            if (logs[-len(own) :] > (POWER - 1) * np.maximum(spreads, least_rise(LOOK_BACK))).any():
                return True
        return False

    def _fresh_watch(self) -> Watch:
        margins = (1 if tensor.phase == "loss" else GRADIENT_MARGIN for tensor in self._tensors)
        return Watch(list(map(Noise, margins, map(self._history.opening, self._columns))))

    def _run(self, watch: Watch, frame: Frame) -> list[int]:
        found = []
        for step, values in zip(frame.steps.tolist(), self._sizes(frame).T.tolist(), strict=True):
            if spiked := watch.passes(values):
                found.append(step)
            watch.add(values, spiked)
        return found

    def _between(self, first: int, last: int) -> Frame:
        return self._history.window(self._columns, first, last)

    def _sizes(self, frame: Frame) -> Floats:
        return sizes_of(self._tensors, frame.values)
