"""Some tensors over a range of steps, reduced to the width of a chart."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Key
from tb_nan_plugin.reading.queries.shared.scan import Extents, Piece, Scan, View
from tb_nan_plugin.reading.queries.shared.wire import Json, numbers, tensor_id
from tb_nan_plugin.reading.run_log import RunLog

_SENT = {
    "nan": stats.NAN,
    "posinf": stats.POSINF,
    "neginf": stats.NEGINF,
    "min": stats.MIN,
    "max": stats.MAX,
    "norm": stats.NORM,
    "norm_low": stats.NORM_LOW,
    "gap": stats.GAP,
}


def series(log: RunLog, keys: Sequence[Key], view: View) -> Json:
    """One entry for each tensor in each attempt. A bin has its steps' sums and extremes."""
    keys = list(dict.fromkeys(keys))
    with log.lock:
        scan = Scan(log, keys, view)
    found = []
    for restart, pieces in itertools.groupby(scan, lambda piece: piece.restart):
        found += [{"restart": restart, **one} for one in _reduce(pieces, keys, scan.grid.count)]
    return {"coarse": scan.coarse, "series": found}


def _reduce(pieces: Iterable[Piece], keys: list[Key], bins: int) -> Iterable[Json]:
    total = stats.blank(len(keys), bins, fields=stats.FIELDS + 1)
    extents = Extents(len(keys), bins)
    for piece in pieces:
        rows = piece.places[:, None]
        values = stats.outline(piece.values, piece.starts)
        both = np.stack([total[:, rows, piece.bins], values], axis=-1)
        total[:, rows, piece.bins] = stats.outline(both)[..., 0]
        places, positions = np.nonzero(stats.recorded(values))
        cells = (piece.places[places], piece.bins[positions])
        extents.include(cells, piece.firsts[positions], piece.lasts[positions])
    for place, (key, filled) in enumerate(zip(keys, extents.filled, strict=True)):
        if filled.any():
            yield {
                "id": tensor_id(key),
                "first": extents.firsts[place, filled].tolist(),
                "last": extents.lasts[place, filled].tolist(),
                **{name: numbers(total[field, place, filled]) for name, field in _SENT.items()},
            }
