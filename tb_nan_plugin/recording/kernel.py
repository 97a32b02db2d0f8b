"""Exact statistics at the price of a few plain reductions.

A finite sum of squares proves that a tensor has no NaN and no Inf. Only when it is not finite, or
so small that squares may have underflowed, does a branch take the slow way with masks.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording import exact
from tb_nan_plugin.recording.subjects import Subject, widen
from tb_nan_plugin.recording.tensorflow_private import in_xla, keep_functional, off_tape, tf

# Small tensors share a branch, since each branch has a fixed cost. The limit keeps a branch from
# holding on to much memory while it waits for its last tensor.
_SHARED_ELEMENTS = 1 << 21
_SHARED_ELEMENTS_UNDER_XLA = 1 << 24  # where a branch also takes long to compile
_UNKNOWN_DIMENSION = 64
_MASKING = ("Select", "SelectV2", "AddV2", "Sub", "Cast", "Fill", "Mul", "Identity", "Reshape")
# Above this mean square, squares that were flushed to 0 cannot show in the sum.
_TRUSTED_SQUARE = {tf.float32: 1e-31, tf.float64: 1e-292}


class _Table:
    """Collects vectors of results, and gathers them into `[subject, field]` with one op."""

    def __init__(self, count: int) -> None:
        self._constants = [0.0, math.nan]
        self._vectors: list[Any] = []
        self._length = 0
        self._places = np.full((count, stats.FIELDS), -1)
        self._places[:, stats.MIN :] = -2

    def constant(self, row: int, field: int, value: float) -> None:
        self._constants.append(value)
        self._places[row, field] = -len(self._constants)

    def vector(self, values: Any, cells: Sequence[tuple[int, int] | None]) -> None:
        self._vectors.append(tf.cast(values, tf.float64))
        for cell in cells:
            if cell:
                self._places[cell] = self._length
            self._length += 1

    def gather(self) -> Any:
        constants = tf.constant(self._constants[::-1], tf.float64)
        places = self._places % (self._length + len(self._constants))
        return tf.gather(tf.concat([*self._vectors, constants], 0), places.astype(np.int32))


def measure(subjects: Sequence[Subject]) -> Any:
    """A float64 tensor `[subject, field]`."""
    table, counts = _Table(len(subjects)), {}
    with off_tape():
        for row, one in enumerate(subjects):
            size = one.values.shape.num_elements() if one.size is None else one.size
            if isinstance(size, int):
                table.constant(row, stats.SIZE, size)
            else:
                counts[row, stats.SIZE] = tf.size(one.values, tf.int64) if size is None else size
            if one.want == "zeros":
                counts[row, stats.ZEROS] = _count(tf.equal(one.values, 0))
                counts[row, stats.ONES] = _count(tf.equal(one.values, 1))
                some = tf.minimum(tf.size(one.values, tf.int64), 1)
                zero_rows = tf.reduce_all(tf.equal(one.rows, 0), one.axis)
                counts[row, stats.ZERO_ROWS] = some * _count(zero_rows)
        if counts:
            table.vector(tf.stack(list(counts.values())), list(counts))
        for batch in _batches(subjects):
            with tf.device(next(iter(batch.values())).values.device or None):
                _measure_batch(batch, table)
        return table.gather()


def merge(rows: Any) -> Any:
    """`[..., field]` of the tensors behind `rows[tensor, ..., field]`, joined into one."""
    missing = tf.math.is_nan(rows)
    infinity = tf.constant(math.inf, tf.float64)
    lowest = tf.reduce_min(tf.where(missing, infinity, rows), 0)
    highest = tf.reduce_max(tf.where(missing, -infinity, rows), 0)
    known = tf.where(missing, tf.zeros_like(rows), rows)
    scale = exact.norm_scale(highest[..., stats.NORM], tf.float64)
    norm = scale * tf.sqrt(tf.reduce_sum(tf.square(known[..., stats.NORM] / scale), 0))
    measures = tf.stack(
        [lowest[..., stats.MIN], highest[..., stats.MAX], norm, highest[..., stats.GAP]], -1
    )
    absent = tf.reduce_all(missing, 0)[..., stats.MIN :]
    measures = tf.where(absent, tf.constant(math.nan, tf.float64), measures)
    return tf.concat([tf.reduce_sum(known, 0)[..., stats.COUNTS], measures], -1)


def _count(mask: Any) -> Any:
    return tf.reduce_sum(tf.cast(mask, tf.int64))


def _elements(values: Any) -> int:
    if values.shape.rank is None:
        return _SHARED_ELEMENTS
    return math.prod(_UNKNOWN_DIMENSION if n is None else n for n in values.shape)


def _may_be_masked(values: Any, hops: int = 3) -> bool:
    """Whether it is the step's own input, or comes straight from an infinite constant."""
    op = values.op
    if op.type == "Const":
        return op.outputs[0].dtype.is_floating and bool(np.isinf(tf.get_static_value(values)).any())
    if op.type == "Placeholder":
        return hops == 3
    return hops > 0 and op.type in _MASKING and any(_may_be_masked(t, hops - 1) for t in op.inputs)


def _batches(subjects: Sequence[Subject]) -> list[dict[int, Subject]]:
    room = _SHARED_ELEMENTS_UNDER_XLA if in_xla() else _SHARED_ELEMENTS
    batches: list[dict[int, Subject]] = []
    filling: dict[tuple[bool, str, bool], tuple[dict[int, Subject], int]] = {}
    for row, one in enumerate(subjects):
        wide = one.values.dtype.size > 2 and one.values.dtype != tf.float32
        # Under XLA a whole batch goes the slow way together, so masks are kept among themselves.
        key = (wide, one.values.device, in_xla() and _may_be_masked(one.values))
        batch, elements = filling.get(key, ({}, 0))
        if not batch or elements + _elements(one.values) > room:
            batch, elements = {}, 0
            batches.append(batch)
        batch[row] = one
        filling[key] = (batch, elements + _elements(one.values))
    return batches


def _measure_batch(batch: dict[int, Subject], table: _Table) -> None:
    """`batch` has subjects of one width and one device, by row."""
    wide = [widen(one.values) for one in batch.values()]
    dtype = wide[0].dtype
    if in_xla() and dtype == tf.float32:
        # XLA fuses the cast, and in float64 no square underflows: a sum of 0 is a tensor of zeros.
        halves = tf.stack([tf.nn.l2_loss(tf.cast(values, tf.float64)) for values in wide])
        trusted = tf.math.is_finite(halves) & (tf.stack([tf.size(values) for values in wide]) > 0)
    else:
        halves = tf.stack([tf.nn.l2_loss(values) for values in wide])
        floors = [max(_elements(values), 1) * _TRUSTED_SQUARE[dtype] for values in wide]
        trusted = tf.math.is_finite(halves) & (halves > tf.constant(floors, dtype))
    ends, gaps, zero = [], {}, tf.zeros([], dtype)
    for (row, one), values in zip(batch.items(), wide, strict=True):
        if one.want == "gap" and one.rows is one.values:
            low, high = tf.reduce_min(values, one.axis), tf.reduce_max(values, one.axis)
            gaps[row] = tf.reduce_max(tf.cast(high, tf.float64) - tf.cast(low, tf.float64))
            ends += [tf.reduce_min(low), tf.reduce_max(high)]
        elif one.want == "norm":
            ends += [zero, zero]
        else:
            ends += [tf.reduce_min(values), tf.reduce_max(values)]
    norms = tf.sqrt(2 * tf.cast(halves, tf.float64))
    extremes = tf.reshape(tf.cast(tf.stack(ends), tf.float64), [-1, 2])
    quick = tf.concat([norms[:, None], extremes, tf.zeros([len(wide), 3], tf.float64)], 1)
    result = exact.unless_trusted(trusted, quick, wide)
    cells = [
        None if one.want == "norm" and field in (stats.MIN, stats.MAX) else (row, field)
        for row, one in batch.items()
        for field in exact.FIELDS
    ]
    table.vector(tf.reshape(result, [-1]), cells)
    for place, (row, one) in enumerate(batch.items()):
        if one.want == "gap":
            table.vector(_gap(one, gaps.get(row), trusted[place])[None], [(row, stats.GAP)])


def _gap(one: Subject, quick: Any, trusted: Any) -> Any:
    if quick is None:
        return exact.finite_gap(one.rows, one.axis)
    gap = tf.cond(trusted, lambda: quick, lambda: exact.finite_gap(one.rows, one.axis))
    if not tf.executing_eagerly():
        keep_functional(gap.op.inputs[0].op)
    return gap
