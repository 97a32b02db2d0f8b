"""Replays a few finite steps of a 16-bit run, for faults inside layers that rows cannot show."""

import contextlib
import math

from tb_nan_plugin.diagnosis.evidence.limits import limits
from tb_nan_plugin.diagnosis.evidence.noise import Noise
from tb_nan_plugin.diagnosis.frameworks.base import Framework
from tb_nan_plugin.diagnosis.warnings import overflows, stalls
from tb_nan_plugin.format.notes import Hazard
from tb_nan_plugin.recording.adapter import NotReplayable, RanStep
from tb_nan_plugin.recording.replay.fixes.rounding import precision_loss

_MOST = 3  # replays in a run
_AGAIN = 4  # times the peak at the last one
_LITTLE = 0.75  # of the highest of the first losses


class OverflowCheck:
    """A step is replayed only once a layer gives a value whose square float16 cannot hold."""

    def __init__(self) -> None:
        self._left, self._peak = _MOST, math.sqrt(limits("float16").largest)

    def is_due(self, ran: RanStep) -> bool:
        return self._left > 0 and ran.layout.float16_peak(ran.measured) > self._peak

    def run(self, step: int, ran: RanStep, framework: Framework) -> Hazard | None:
        self._left -= 1
        with contextlib.suppress(NotReplayable):
            found = ran.hidden_overflow()
            self._peak = _AGAIN * ran.layout.float16_peak(ran.measured)
            if found and found.replay.origin_op:
                self._left, hider = 0, f"{found.hider.type}{found.hider.line}"
                message = overflows.hidden(found.replay, hider, framework)
                return Hazard(step, "hidden_overflow", found.replay.origin_op.layer, message)
        return None


class PrecisionCheck:
    """One comparison with float32: at the first spike, or if the loss does not begin to fall."""

    def __init__(self) -> None:
        self._dtype: str | None = None
        self._steps, self._is_done = 0, False

    def is_due(self, ran: RanStep, loss: Noise, *, spikes: bool) -> bool:
        """Call it for each step that does not fail."""
        self._dtype, self._steps = self._dtype or ran.layout.narrow_type, self._steps + 1
        if self._dtype is None or self._is_done:
            return False
        is_stuck = self._steps == stalls.PATIENCE and loss.level >= _LITTLE * loss.opening
        return spikes or is_stuck

    def run(self, step: int, ran: RanStep, framework: Framework) -> Hazard | None:
        self._is_done = True
        with contextlib.suppress(NotReplayable):
            return precision_loss(step, ran.layer_samples, str(self._dtype))
        return None
