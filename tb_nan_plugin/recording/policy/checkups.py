"""Looks for overflows inside the layers of a healthy step, whose rows cannot show them."""

import contextlib
import math

from tb_nan_plugin.diagnosis.evidence.limits import limits
from tb_nan_plugin.diagnosis.frameworks.base import Framework
from tb_nan_plugin.diagnosis.warnings import overflows
from tb_nan_plugin.format.notes import Hazard
from tb_nan_plugin.recording.adapter import NotReplayable, RanStep

_MOST = 3  # replays in a run
_AGAIN = 4  # times the peak at the last one


class Checkups:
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
