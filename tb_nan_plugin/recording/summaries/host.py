"""Statistics of arrays in the host's memory."""

import math

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.summaries.calls import Extras

# Above this mean square, squares that were flushed to 0 cannot show in the sum.
TRUSTED_SQUARE = {"float32": 1e-31, "float64": 1e-292}
# A chunk stays in the cache for its three passes, and its float32 sum keeps six digits.
_CHUNK = 1 << 16
_BLANK = stats.blank().tolist()


def row(
    array: np.ndarray, extras: Extras, axis: int, rows: np.ndarray | None = None
) -> list[float]:
    """By `stats` field. `axis` is that of the classes, in `rows` if those are given apart.

    Call it under `np.errstate(all="ignore")`.
    """
    values = array.reshape(-1)
    if values.size <= _CHUNK:
        result = _of_chunk(values)
    else:
        chunks = [_of_chunk(values[at : at + _CHUNK]) for at in range(0, values.size, _CHUNK)]
        result = stats.merge(np.array(chunks).T)[:, 0].tolist()
    rows = np.atleast_1d(array) if rows is None else rows
    if extras in ("gap", "zeros") and rows.dtype.kind != "f":
        rows = rows.astype(np.float32)
    if extras == "norm":
        result[stats.MIN] = result[stats.MAX] = math.nan
    elif extras == "gap":
        result[stats.GAP] = _gap(rows, axis)
    elif extras == "zeros" and values.size:
        zeros = _is_zero(rows)
        result[stats.ZEROS : stats.MIN] = map(
            np.count_nonzero, (zeros, values == 1, zeros.all(axis))
        )
    return result


def _of_chunk(values: np.ndarray) -> list[float]:
    row = _BLANK.copy()
    row[stats.SIZE] = values.size
    narrow = values.itemsize <= 2 or values.dtype == np.float32
    dtype = "float32" if narrow else "float64"
    values = values.astype(dtype, copy=False)
    squares = float(values.dot(values))
    if values.size * TRUSTED_SQUARE[dtype] < squares < math.inf:
        row[stats.MIN : stats.GAP] = values.min(), values.max(), math.sqrt(squares)
        return row
    kinds = np.isnan(values), values == math.inf, values == -math.inf
    row[stats.NON_FINITE] = map(np.count_nonzero, kinds)
    finite, row[stats.NORM] = values[np.isfinite(values)], 0.0
    if finite.size:
        low, high = float(finite.min()), float(finite.max())
        scale = max(-low, high) or 1.0
        scaled = finite / scale
        row[stats.MIN : stats.GAP] = low, high, scale * math.sqrt(scaled.dot(scaled))
    return row


def _gap(rows: np.ndarray, axis: int) -> float:
    finite = np.isfinite(rows)
    kept = True if finite.all() else finite  # A reduction under a mask is several times slower.
    low = rows.min(axis, initial=math.inf, where=kept)
    high = rows.max(axis, initial=-math.inf, where=kept)
    widest = float(np.max(np.subtract(high, low, dtype=np.float64), initial=-math.inf))
    return widest if widest >= 0 else math.nan


def _is_zero(values: np.ndarray) -> np.ndarray:
    """As TensorFlow's CPU kernels see it, which take the log of a subnormal value as -Inf."""
    return np.asarray(np.abs(values) < np.finfo(values.dtype).tiny)
