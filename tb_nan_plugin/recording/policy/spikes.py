"""Judges each step against the run's own noise, in the training process."""

import math
from collections import defaultdict

import numpy as np

from tb_nan_plugin.diagnosis.evidence.expected import LOOK_BACK
from tb_nan_plugin.diagnosis.evidence.noise import GRADIENT_MARGIN, LASTING, Noise, Watch
from tb_nan_plugin.diagnosis.warnings.curves import may_have_diverged
from tb_nan_plugin.diagnosis.warnings.spike_reasons import AFTERMATH
from tb_nan_plugin.format.notes import Spike
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.layout import Sizes

MOST_SKIPS_IN_A_ROW = LASTING
NO_LIMITS = Sizes(math.inf, math.inf)
_CARRIED = 0.8  # of the loss's rise: the rows that are named carry at least this much


class _Alarm:
    """Picks the steps after which a `spike` or a `loss_divergence` warning may have appeared."""

    def __init__(self) -> None:
        self.climbs = False  # whether the latest step took the loss's level to a new height
        self._step = 0
        self._due: set[int] = set()
        self._best = math.inf
        self._height = 0.0  # of the level at the last such step
        self._troubled = -LOOK_BACK  # the last step in which the level was far from its best
        self._next = self._pause = 0

    def rings(self, loss: Noise, in_a_row: int) -> bool:
        step = self._step = self._step + 1
        if in_a_row == 1:  # The next step shows whose doing it is, and the aftermath its harm.
            self._due |= {step, step + 1, step + AFTERMATH}
        due = step in self._due
        self._due.discard(step)
        self._best, self.climbs = min(self._best, loss.level), False
        if not may_have_diverged(loss.opening, self._best, loss.level):
            return due
        # It rings whenever the level doubles, and in between at ever longer pauses.
        self.climbs = abs(loss.level) > 2 * self._height or step - self._troubled > LOOK_BACK
        self._troubled = step
        if self.climbs:
            self._height, self._pause = abs(loss.level), 2
        elif step < self._next:
            return due
        self._pause = min(2 * self._pause, LOOK_BACK)
        self._next = step + self._pause
        return True


def _new_watch() -> Watch:
    return Watch([Noise(), Noise(GRADIENT_MARGIN)])


class SpikeGate:
    """`name` tells apart the functions or optimizers that share a step."""

    def __init__(self, skips: bool) -> None:
        self._skips = skips
        self._watches: dict[str, Watch] = defaultdict(_new_watch)
        self._alarms: dict[str, _Alarm] = defaultdict(_Alarm)
        self.is_unsettled = (
            False  # whether the latest step spiked, or took the loss to a new height
        )

    def may_skip(self, name: str) -> bool:
        return self._skips and self._watches[name].in_a_row < MOST_SKIPS_IN_A_ROW

    def limits(self, name: str) -> Sizes:
        """A next step that passes either is a spike. A guard inside a graph compares with these."""
        return Sizes(*self._watches[name].limits)

    def usual(self, name: str) -> Sizes:
        """The level of the latest steps that were no spikes."""
        return Sizes(*(noise.level for noise in self._watches[name].series))

    def levels(self) -> dict[str, float]:
        """Of the losses."""
        return {name: watch.series[0].level for name, watch in self._watches.items()}

    def go_back_to(self, earlier: "SpikeGate") -> None:
        self._watches.update(earlier._watches)
        self._alarms, self.is_unsettled = earlier._alarms, False

    def loss(self, name: str) -> Noise:
        return self._watches[name].series[0]

    def spikes(self, name: str, sizes: Sizes) -> bool:
        return self._watches[name].passes(sizes)

    def add(self, name: str, sizes: Sizes, *, spiked: bool) -> tuple[bool, bool]:
        """Takes each step that did not fail. `spiked` is agreed by all workers.

        Returns `sample_layers` and `check_warnings`, as in `Decision`.
        """
        watch, alarm = self._watches[name], self._alarms[name]
        watch.add(sizes, spiked)
        rings = alarm.rings(watch.series[0], watch.in_a_row)
        self.is_unsettled = spiked or alarm.climbs
        return self.is_unsettled, rings


def rows_that_carry(spike: Spike, row_losses: Floats) -> tuple[int, ...] | None:
    """`row_losses` is each batch row's share of the loss, in any unit.

    None if the loss did not rise, or if most of the rows have a part in that.
    """
    total, loss, usual = float(row_losses.sum()), spike.loss, spike.usual_loss
    if (
        loss is None
        or usual is None
        or loss <= usual
        or not loss
        or not 0 < total / loss < math.inf
    ):
        return None
    excess = row_losses * (loss / total) - usual / len(row_losses)
    order = np.argsort(-excess, kind="stable")
    count = int(np.argmax(np.cumsum(excess[order]) >= _CARRIED * (loss - usual))) + 1
    # Rows that are about as bad as the last of those are as guilty.
    rows = np.flatnonzero(excess >= excess[order[count - 1]] / 2)
    return tuple(rows.tolist()) if 2 * len(rows) <= max(len(row_losses), 2) else None
