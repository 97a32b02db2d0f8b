"""What is kept of each op that a replay runs. It holds no tensor, so it costs no memory."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

from tb_nan_plugin.diagnosis.frameworks.base import OpFacts
from tb_nan_plugin.recording.replay.source_lines import SourceLine

BATCH = "the batch"  # among `Node.sources`. Any other is a weight.

_HOPS_TO_SELECT = 4


@dataclass(eq=False, slots=True)
class Node:
    type: str  # as in the framework's table of ops
    facts: OpFacts
    line: SourceLine
    layer: str | None
    pointwise: bool
    selects: bool = False  # It picks between its operands, as `where` does.
    producers: "tuple[Node | None, ...]" = ()  # in the order of `OriginOp.operands`
    sources: tuple[str | None, ...] = ()  # of those with no producer, such as "the batch"
    constants: tuple[float, ...] = ()  # the operands that are plain numbers
    forward: "Node | None" = None  # for an op of the backward pass
    site: Hashable = None  # how a trial finds this op again, or None if it cannot
    dtype: str = "float32"  # of its result, as are the next two
    low: float = math.nan
    high: float = math.nan
    feeds_select: bool = False

    @property
    def peak(self) -> float:
        return max(-self.low, self.high)

    def mark_selected(self, hops: int = _HOPS_TO_SELECT) -> None:
        """Call it on a select: the pointwise ops that made its operands are in its branches."""
        for producer in self.producers if hops else ():
            if producer and producer.pointwise:
                producer.feeds_select = True
                producer.mark_selected(hops - 1)
