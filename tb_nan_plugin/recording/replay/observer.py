"""The replay engine. An interpreter runs a step op by op, and tells an `Observer` of each.

The observer follows the non-finite values, picks the one to blame, and sums up a trial.
"""

import dataclasses
import math
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from tb_nan_plugin.format.notes import OriginOp, Replay, RowName
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.replay import producers, row_losses, taints
from tb_nan_plugin.recording.replay.changes import Outcome
from tb_nan_plugin.recording.replay.fixes import rounding
from tb_nan_plugin.recording.replay.nodes import Node
from tb_nan_plugin.recording.replay.producers import Kept, OpValues
from tb_nan_plugin.recording.replay.row_losses import Term
from tb_nan_plugin.recording.replay.taints import Event, Parent, Taint
from tb_nan_plugin.recording.replay.values import Values, peak_of

_MOST_KEPT_BYTES = 16 << 20  # of the latest ops' values
_MOST_KEPT_ORIGINS = 8


class Observer:
    """Of one run of one batch. It holds no tensor but those that it is asked to `keep`."""

    def __init__(self) -> None:
        self.origins: list[Taint] = []  # of the values that are no masks, even if they did not last
        self.samples: dict[str, np.ndarray] | None = None  # Set it to have `layer` fill it.
        self._peaks: dict[str, float] = {}  # by layer
        self._latest: OrderedDict[Node, OpValues] = OrderedDict()
        self._bytes = 0
        self._kept: dict[Event, Kept] = {}  # of the ops that led to each origin
        self._harmless: set[RowName] = set()
        self._losses: dict[str, list[tuple[float, Floats | None]]] = defaultdict(list)

    def op(
        self,
        node: Node,
        result: Values,
        parents: Sequence[Parent],
        *,
        on_purpose: bool = False,
        usual: bool = False,
    ) -> Taint | None:
        """Takes each result of an op that holds floats, and returns its taint.

        `parents` are the operands that have one. See `taints.taint_of` for the flags.
        """
        if math.isnan(node.low):
            node.low, node.high = result.extremes
        if node.layer and not result.kinds:
            self._peaks[node.layer] = max(self._peaks.get(node.layer, 0.0), peak_of(result))
        taint = taints.taint_of(node, result, parents, on_purpose=on_purpose, usual=usual)
        if taint and taint.is_bad and taint.event.node is node:
            self.origins.append(taint)
            if self._latest and len(self._kept) < _MOST_KEPT_ORIGINS:
                nodes = (one for one in producers.wanted(node) if one in self._latest)
                self._kept[taint.event] = {one: self._latest[one] for one in nodes}
        return taint

    def keep(self, node: Node, values: OpValues) -> None:
        """Takes the values of a forward op that are on the host anyway, for `replay`."""
        if values.is_small and node not in self._latest:
            self._latest[node] = values
            self._bytes += _bytes(values)
            while self._bytes > _MOST_KEPT_BYTES:
                self._bytes -= _bytes(self._latest.popitem(last=False)[1])

    def recorded(self, name: RowName, taint: Taint) -> Taint:
        """Takes a non-finite tensor that the log has a row for. Returns its taint from here on."""
        if not taint.is_bad:
            self._harmless.add(name)
        return taint.through(name)

    def layer(self, row: Tensor, values: Callable[[], np.ndarray]) -> None:
        """Takes a tensor that the log has a row for, and keeps a sample of a layer's output."""
        is_output = row.phase == "activation" and row.name == row.layer
        if self.samples is not None and is_output and row.name not in self.samples:
            self.samples[row.name] = rounding.sample(values()).copy()

    def loss(self, name: str, loss: Term) -> None:
        """Takes each value of a loss, in a replay that follows the rows' shares."""
        self._losses[name].append((loss.values.extremes[1], loss.by_row()))

    def row_losses(self) -> Floats | None:
        """Each batch row's share of the highest loss, over all its replicas and micro-batches."""
        highest = max(self._losses.values(), key=lambda own: max(x for x, _ in own), default=[])
        shares = [own for _, own in highest if own is not None]
        return row_losses.added(shares) if shares else None

    def hidden_overflows(self) -> list[Taint]:
        return [taint for taint in self.origins if taint.event.hider]

    def replay(
        self, step: int, blamed: Taint, origin_op: OriginOp | None, kept: Kept | None = None
    ) -> Replay:
        """The note for the log. An interpreter that does not `keep` values gives those `kept`."""
        node, kept = blamed.event.node, kept or self._kept.get(blamed.event, self._latest)
        # What an op has spoiled is no bad data, even if it then serves as an input or a target.
        carriers = (name for name in blamed.carriers if not origin_op or name.phase != "input")
        return Replay(
            step,
            origin_op=origin_op,
            rows=tuple(sorted(blamed.rows)) if blamed.rows else None,
            carriers=_in_order(carriers),
            harmless=_in_order(self._harmless),
            producers=producers.follow_back(node, origin_op, kept) if node and origin_op else (),
        )

    def outcome(self, failing: Sequence[Taint], finite: bool, loss: float, norm: float) -> Outcome:
        """Of a trial. `failing` are the taints of the tensors that make it fail."""
        events = (taint.event for taint in (*self.hidden_overflows(), *failing))
        nodes = ((one.source or one).node for one in sorted(events, key=lambda one: one.order))
        narrow = (node.forward or node for node in nodes if node and node.dtype == "float16")
        return Outcome(finite, loss, norm, next(narrow, None), self._peaks)


def to_blame(failing: Sequence[Taint]) -> Taint | None:
    """Of the tensors in the first phase that fails: the earliest value, and a mask only last."""
    if not failing:
        return None
    first = min(failing, key=lambda taint: (not taint.is_bad, taint.event.order))
    # The last tensor that still has the batch's rows knows best which of them are at fault.
    known = (taint.rows for taint in failing if taint.event is first.event and taint.rows)
    carriers = taints.Carriers(*(taint.carriers for taint in failing))
    return dataclasses.replace(first, rows=min(known, key=len, default=None), carriers=carriers)


def _bytes(values: OpValues) -> int:
    return sum(array.nbytes for array in (*values.operands, values.result))


def _in_order(names: Iterable[RowName]) -> tuple[RowName, ...]:
    return tuple(sorted(set(names), key=lambda name: (name.name, name.phase or "", name.replica)))
