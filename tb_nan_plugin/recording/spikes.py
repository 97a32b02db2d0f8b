"""Judges each step against the run's own noise, in the training process."""

import math
from collections import defaultdict

from tb_nan_plugin.diagnosis.warnings.spikes import LeapWatch
from tb_nan_plugin.format.notes import Spike
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.layout import Sizes

MOST_SKIPS_IN_A_ROW = 5  # A leap that lasts longer is no bad batch.
NO_LIMITS = Sizes(math.inf, math.inf)


class SpikeGate:
    """`name` tells apart the functions or optimizers that share a step."""

    def __init__(self, skips: bool) -> None:
        self._skips = skips
        self._watches: dict[str, LeapWatch] = defaultdict(LeapWatch)
        self._skipped_in_a_row: dict[str, int] = defaultdict(int)
        self.stirred = False  # whether the latest step makes the next ones worth sampling
        self.alarmed = False  # whether it may have brought a `spike` or `loss_divergence` warning

    def may_skip(self, name: str) -> bool:
        return self._skips and self._skipped_in_a_row[name] < MOST_SKIPS_IN_A_ROW

    def limits(self, name: str) -> Sizes:
        """A next step that passes either is a spike. A guard inside a graph compares with these."""
        return NO_LIMITS

    def usual(self, name: str) -> Sizes:
        """The level of the steps so far."""
        return Sizes(math.nan, math.nan)

    def spikes(self, name: str, sizes: Sizes) -> bool:
        return self._watches[name].leaps(*sizes)

    def add(self, name: str, sizes: Sizes, *, spiked: bool, skipped: bool) -> None:
        """Takes each step that did not fail. `spiked` and `skipped` are agreed by all workers."""
        self._skipped_in_a_row[name] = self._skipped_in_a_row[name] + spiked if spiked else 0
        self.stirred = self.alarmed = spiked


def rows_that_carry(spike: Spike, row_losses: Floats) -> tuple[int, ...] | None:
    """`row_losses` is each batch row's share of the loss, in any unit."""
    return None
