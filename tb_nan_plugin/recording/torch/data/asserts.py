"""What can be said of a step in which a kernel failed an assertion, and so killed the device.

No tensor on the device can be read any more. The DataLoader's batch was on the host, and the sizes
of the model's tables are known, so those are all that is looked at.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from torch import nn

from tb_nan_plugin.format.notes import BadBatch, OriginOp, Place, Replay
from tb_nan_plugin.recording.adapter import Rows
from tb_nan_plugin.recording.examiner import bad_batch
from tb_nan_plugin.recording.torch.data import fingerprints
from tb_nan_plugin.recording.torch.data.examples import Deliveries
from tb_nan_plugin.recording.torch.data.fingerprints import Fingerprint
from tb_nan_plugin.recording.torch.measure.meter import Meter
from tb_nan_plugin.recording.torch.measure.table import Entry, Layouts, Owner, Probe, RowTable

_NO_REPLAY = "a device-side assertion has left the device unusable"
_IGNORED = -100  # as a label, by default


class _Finding(NamedTuple):
    rows: tuple[int, ...]
    origin_op: OriginOp | None = None  # None if the rows are non-finite


def is_device_assert(error: BaseException | None) -> bool:
    """PyTorch has no class for it. cuBLAS may be the first to notice, and is then the context."""
    while error is not None and "device-side assert" not in str(error):
        error = error.__context__
    return isinstance(error, RuntimeError)


def failing_batch(
    step: int, deliveries: Deliveries, modules: Iterable[nn.Module], owner: Owner
) -> BadBatch:
    limits, table = _limits(list(modules)), RowTable(Meter())
    replay, place = Replay(step, _NO_REPLAY, worker=owner.worker), Place(step)
    findings = (
        (own, number, found)
        for own, earlier in deliveries.under_way()
        for number, part in enumerate(own.fingerprints)
        if (found := _finding(part, [one.fingerprints[number:][:1] for one in earlier], limits))
    )
    for delivery, number, found in findings:
        replay = Replay(step, origin_op=found.origin_op, rows=found.rows, worker=owner.worker)
        place = deliveries.place_of(delivery, step, found.rows)
        if found.origin_op is None:
            probe = Probe(f"batch[{number}]", "input")
            table.entries.append(Entry(probe, table.meter.number(np.nan)))
        break
    loss = Probe("loss", "loss", traits=("asserted", "result"))
    table.entries.append(Entry(loss, table.meter.number(np.nan)))
    layout = Layouts().of(table, owner)
    return bad_batch(Rows(layout.tensors, layout.rows(table.meter.known())), replay, place)


def _limits(modules: list[nn.Module]) -> dict[int, str]:
    """The sizes that an index has to stay below, each with the op that would refuse it."""
    heads = [m.out_features for m in modules if isinstance(m, nn.Linear)][-1:]
    tables = [m.num_embeddings for m in modules if isinstance(m, nn.Embedding | nn.EmbeddingBag)]
    return {n: "aten::nll_loss" for n in heads if n > 1} | dict.fromkeys(tables, "aten::embedding")


def _finding(
    part: Fingerprint, earlier: list[list[Fingerprint]], limits: dict[int, str]
) -> _Finding | None:
    """What it holds that the same part of the `earlier` batches did not."""
    before = [one for same in earlier for one in same]
    if rows := fingerprints.non_finite_rows(part):
        is_new = not any(map(fingerprints.non_finite_rows, before))
        return _Finding(tuple(sorted(rows))) if is_new else None
    spans = [one.span for one in before if one.span is not None]
    highest = max((int(high.max()) for _, high in spans), default=None)
    kept = [size for size in limits if highest is None or size > highest]
    if part.span is None or not kept:
        return None
    size = max(kept) if highest is None else min(kept)
    floor = min([0, *(int(low.min()) for low, _ in spans)])
    low, high = (one.numpy() for one in part.span)
    values = np.where(high >= size, high, low)
    wrong = np.flatnonzero((high >= size) | ((low < floor) & (low != _IGNORED)))
    if not len(wrong):
        return None
    operands = (str(values[wrong[0]]), str(size))
    return _Finding(tuple(wrong.tolist()), OriginOp(limits[size], "nan", "int64", operands))
