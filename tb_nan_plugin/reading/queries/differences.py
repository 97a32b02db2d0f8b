"""Two runs against each other: where they part, and how far apart each tensor is."""

import contextlib
from collections.abc import Iterator

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.block import MAX_STEPS
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.reading import compare
from tb_nan_plugin.reading.queries.heat_map import grids, within_cells
from tb_nan_plugin.reading.queries.shared.scan import Extents, Grid, View
from tb_nan_plugin.reading.queries.shared.wire import Json, tensor_id, tensors_of
from tb_nan_plugin.reading.run_log import RunLog

_MOST_COMPARED = 3_000_000  # tensors x steps, for one heat map


def parting(log: RunLog, other: RunLog, restart: int | None) -> Json:
    """What `tb-numerics compare` says of that attempt and the other run's latest."""
    try:
        with _attempts(log, other, restart) as (ours, theirs):
            found = compare.compare(ours, theirs)
            rows = {(t.name, t.phase, t.replica): t.key for t in ours.tensors}
    except compare.NothingInCommon as error:
        return {"sentences": [str(error)], "notes": [], "step": None, "tensor": None}
    first = found.first_difference
    return {
        "sentences": found.sentences,
        "notes": found.notes,
        "step": first and first.step,
        "tensor": first and tensor_id(rows[first.tensor, first.phase, first.replica]),
    }


def differences(log: RunLog, other: RunLog, view: View) -> Json:
    """A heat map of each bin's highest relative difference.

    It is `partial` where the view has too many steps, and stretches of them stand for the rest.
    """
    with contextlib.suppress(compare.NothingInCommon), _attempts(log, other, view.restart) as pair:
        own = (t for t in tensors_of([pair[0]]) if t.role != "update")
        shared = [t for t in own if pair[1].column(t.key) is not None]
        grid = Grid(log, within_cells(view, len(shared)))
        highest, extents = np.full((len(shared), grid.count), np.nan), Extents(grid.count)
        stride = MAX_STEPS * (1 + (grid.last - grid.first) * len(shared) // _MOST_COMPARED)
        for first in range(grid.first, grid.last + 1, stride) if shared else ():
            last = min(first + MAX_STEPS - 1, grid.last)
            for steps, ours, theirs in compare.together(*pair, shared, first, last):
                starts = stats.run_starts(bins := grid.bins(steps, steps))
                found = np.fmax.reduceat(compare.relative_difference(ours, theirs), starts, axis=1)
                highest[:, bins[starts]] = np.fmax(highest[:, bins[starts]], found)
                extents.include(bins[starts], steps[starts], np.maximum.reduceat(steps, starts))
        keys = [tensor.key for tensor in shared]
        return {**grids(keys, highest, extents), "partial": stride > MAX_STEPS}
    return grids([], np.empty((0, 0)), Extents(0))


@contextlib.contextmanager
def _attempts(
    log: RunLog, other: RunLog, restart: int | None
) -> Iterator[tuple[Timeline, Timeline]]:
    one, two = sorted((log, other), key=id)  # Two requests must take the locks in one order.
    with one.lock, two.lock:
        asked = [line for n, line in enumerate(log.timelines) if n == restart and line.span]
        yield asked[0] if asked else compare.latest_of(log), compare.latest_of(other)
