"""Statistics of eager tensors in the host's memory. A NumPy call costs a tenth of an eager op."""

import math
from collections.abc import Sequence

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.tensorflow.kernel.exact import TRUSTED_SQUARE
from tb_nan_plugin.recording.tensorflow.kernel.subjects import Subject

# A chunk stays in the cache for its three passes, and its float32 sum keeps six digits.
_CHUNK = 1 << 16
_BLANK = stats.blank().tolist()


def measure(subjects: Sequence[Subject]) -> Floats:
    """`[subject, field]`."""
    with np.errstate(all="ignore"):
        return np.array([_row(one) for one in subjects], np.float64).reshape(-1, stats.FIELDS)


def _row(one: Subject) -> list[float]:
    values = np.asarray(one.values).reshape(-1)
    if values.size <= _CHUNK:
        row = _of_chunk(values)
    else:
        chunks = [_of_chunk(values[at : at + _CHUNK]) for at in range(0, values.size, _CHUNK)]
        row = stats.merge(np.array(chunks).T)[:, 0].tolist()
    if one.size is not None:
        row[stats.SIZE] = int(one.size)
    if one.extras == "norm":
        row[stats.MIN] = row[stats.MAX] = math.nan
    elif one.extras == "gap":
        row[stats.GAP] = _gap(np.asarray(one.rows), one.axis)
    elif one.extras == "zeros" and values.size:
        masks = _is_zero(values), values == 1, _is_zero(np.asarray(one.rows)).all(one.axis)
        row[stats.ZEROS : stats.MIN] = map(np.count_nonzero, masks)
    return row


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
