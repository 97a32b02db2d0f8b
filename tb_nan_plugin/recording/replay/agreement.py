"""Whether a replay ran as the step did."""

import math
from collections.abc import Hashable, Mapping
from typing import TypeVar

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.adapter import NotReplayable

K = TypeVar("K", bound=Hashable)

# Compiled and fused ops round differently from single ones, above all in 16 bits.
_TOLERANCE, _NEGLIGIBLE = 0.05, 1e-4


def differs(likely_reasons: str) -> NotReplayable:
    return NotReplayable(f"the replay did not reproduce the failure. {likely_reasons}")


def agrees(recorded: Mapping[K, Floats], replayed: Mapping[K, Floats]) -> bool:
    """Takes the statistics of forward tensors. What is finite in both must be of the same size."""
    pairs = ((recorded[key], replayed[key]) for key in recorded.keys() & replayed.keys())
    return all(
        math.isclose(then[stats.NORM], now[stats.NORM], rel_tol=_TOLERANCE, abs_tol=_NEGLIGIBLE)
        for then, now in pairs
        if all(stats.recorded(row) and not stats.non_finite(row) for row in (then, now))
    )
