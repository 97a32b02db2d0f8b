"""The numbers kept for a tensor, and how they combine.

Arrays of statistics have the field on axis 0. NaN never stands for a recorded value: it means
"none", and a row whose norm is NaN was not recorded in that step.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

SIZE, NAN, POSINF, NEGINF, ZEROS, ONES, ZERO_ROWS, MIN, MAX, NORM, GAP = range(11)
NAMES = (
    *("size", "nan", "posinf", "neginf", "zeros", "ones", "zero_rows"),
    *("min", "max", "norm", "gap"),
)
FIELDS = len(NAMES)
# An outline covers many steps. Its NORM is the highest, and this extra field is the lowest.
NORM_LOW = FIELDS

COUNTS = slice(SIZE, MIN)
NON_FINITE = slice(NAN, NEGINF + 1)
# The count of values that were seen and not counted. Its fraction outlasts sums, and marks their
# whole part as a lower bound.
SOME = 1 + 2.0**-22


def blank(*shape: int, fields: int = FIELDS) -> Floats:
    """Statistics that say "not recorded"."""
    values = np.zeros((fields, *shape))
    values[MIN:] = np.nan
    return values


def non_finite(values: Floats) -> Bools:
    result: Bools = values[NON_FINITE].sum(axis=0) > 0
    return result


def some(seen: ArrayLike, size: float) -> Floats:
    """The counts for kinds of non-finite value that are `seen` in a tensor, and not counted."""
    return np.asarray(seen, np.float64) * (SOME if size > 1 else 1)


def is_exact(values: Floats) -> Bools:
    """Otherwise a count of non-finite values is a lower bound."""
    return np.asarray((values[NON_FINITE] % 1 == 0).all(axis=0))


def recorded(values: Floats) -> Bools:
    return ~np.isnan(values[NORM])


def magnitude(values: Floats) -> Floats:
    """The largest absolute finite value."""
    return np.fmax(np.abs(values[MIN]), np.abs(values[MAX]))


def merge(values: Floats, starts: Sequence[int] | Ints = (0,), axis: int = -1) -> Floats:
    """The statistics of tensors joined into one, for each run of entries that `starts` begins."""
    result, norms = _reduce(values, starts, axis), np.where(recorded(values), values[NORM], 0.0)
    with np.errstate(over="ignore"):
        norm = np.hypot.reduceat(norms, starts, axis % values.ndim - 1)
    result[NORM] = np.where(recorded(result), norm, np.nan)
    return result


def outline(values: Floats, starts: Sequence[int] | Ints = (0,)) -> Floats:
    """Sums and extremes along the last axis, of steps or of outlines. Nothing is sampled."""
    if len(values) == FIELDS:
        values = np.concatenate([values, values[NORM : NORM + 1]])
    result = _reduce(values, starts, -1)
    result[NORM_LOW] = np.fmin.reduceat(values[NORM_LOW], starts, -1)
    return result


def widen(total: Floats, other: Floats) -> None:
    """Makes the outline `total` cover the outline `other` too."""
    total[COUNTS] += other[COUNTS]
    for fields, pick in ((MIN, np.fmin), (slice(MAX, NORM_LOW), np.fmax), (NORM_LOW, np.fmin)):
        pick(total[fields], other[fields], out=total[fields])


def _reduce(values: Floats, starts: Sequence[int] | Ints, axis: int) -> Floats:
    return np.concatenate(
        [
            np.add.reduceat(values[COUNTS], starts, axis),
            np.fmin.reduceat(values[MIN:MAX], starts, axis),
            np.fmax.reduceat(values[MAX:], starts, axis),
        ]
    )


def run_starts(labels: Ints) -> Ints:
    """Where each run of equal labels begins."""
    return np.flatnonzero(np.concatenate([[True], labels[1:] != labels[:-1]]))


def of_scalars(values: Floats) -> Floats:
    """The statistics of each value on its own."""
    result = blank(*values.shape)
    finite = np.isfinite(values)
    result[SIZE] = 1
    result[NON_FINITE] = np.isnan(values), values == np.inf, values == -np.inf
    result[MIN] = result[MAX] = np.where(finite, values, np.nan)
    result[NORM] = np.where(finite, np.abs(values), 0.0)
    return result
