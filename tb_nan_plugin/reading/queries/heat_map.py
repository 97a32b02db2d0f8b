"""Every tensor over a range of steps, as two compact grids."""

import base64
import dataclasses

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Key
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.reading.queries.shared.judged import judged
from tb_nan_plugin.reading.queries.shared.scan import Extents, Scan, View
from tb_nan_plugin.reading.queries.shared.wire import Json, tensor_id, tensors_of
from tb_nan_plugin.reading.run_log import RunLog

MOST_CELLS = 600_000
# A level is 100 * log10(norm), which fits every float64 into 16 bits, or one of these.
NOT_RECORDED, ZERO = -32768, -32767


def heat_map(log: RunLog, view: View) -> Json:
    """`levels` and `kinds` are base64, row by row, of int16 and of the bits NaN, +Inf and -Inf.

    `expected` has each row's harmless bits. Unless the view names an attempt, all are laid over
    each other.
    """
    with log.lock:
        attempts = view.attempts(judged(log)).values()
        tensors = tensors_of([attempt.timeline for attempt in attempts])
        keys = [tensor.key for tensor in tensors if tensor.role != "update"]
        scan = Scan(log, keys, within_cells(view, len(keys)))
        expected = {key: bits for one in attempts for key, bits in one.expected.items()}
    norms = np.full((len(keys), scan.grid.count), np.nan)
    kinds = np.zeros(norms.shape, np.uint8)
    extents = Extents(scan.grid.count)
    for piece in scan:
        cells = (piece.places[:, None], piece.bins)
        highest = np.fmax.reduceat(piece.values[stats.NORM], piece.starts, axis=-1)
        norms[cells] = np.fmax(norms[cells], highest)
        for bit, counts in enumerate(piece.values[stats.NON_FINITE]):
            if counts.any():
                found = np.logical_or.reduceat(counts > 0, piece.starts, axis=-1)
                kinds[cells] |= found.astype(np.uint8) << bit
        extents.include(piece.bins, piece.firsts, piece.lasts)
    harmless = np.array([expected.get(key, 0) for key in keys], np.uint8)
    return {
        **grids(keys, norms, extents),
        "coarse": scan.coarse,
        "kinds": _base64(kinds[:, extents.filled]),
        "expected": _base64(harmless),
    }


def within_cells(view: View, rows: int) -> View:
    """With fewer bins, if so many rows would make too large a heat map."""
    return dataclasses.replace(view, width=min(view.width, max(MOST_CELLS // max(rows, 1), 1)))


def grids(keys: list[Key], sizes: Floats, extents: Extents) -> Json:
    """A heat map of `sizes[tensor, bin]`, in which nothing is non-finite."""
    filled = extents.filled
    with np.errstate(divide="ignore", invalid="ignore"):
        levels = np.clip(np.round(100 * np.log10(sizes[:, filled])), ZERO, -ZERO)
    return {
        "ids": [tensor_id(key) for key in keys],
        "first": extents.firsts[filled].tolist(),
        "last": extents.lasts[filled].tolist(),
        "levels": _base64(np.nan_to_num(levels, nan=NOT_RECORDED).astype("<i2")),
        "kinds": "",
        "expected": "",
    }


def _base64(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()
