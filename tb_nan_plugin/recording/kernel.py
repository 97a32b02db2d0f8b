"""Exact statistics at the price of a few plain reductions.

A finite sum of squares proves that a tensor has no NaN and no Inf. Only when it is not finite, or
so small that squares may have underflowed, does a branch take the slow way with masks.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.exact import exact, finite_gap
from tb_nan_plugin.recording.subjects import Subject, widen
from tb_nan_plugin.recording.tensorflow_private import keep_functional, off_tape, tf

# Small tensors share a branch, since each branch has a fixed cost. The limit keeps a branch from
# holding on to much memory while it waits for its last tensor.
_SHARED_ELEMENTS = 1 << 20
_UNKNOWN_DIMENSION = 64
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

    def vector(self, values: Any, cells: Sequence[tuple[int, int]]) -> None:
        self._vectors.append(tf.cast(values, tf.float64))
        for row, field in cells:
            self._places[row, field] = self._length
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
            table.vector(*_measure_batch(batch))
        return table.gather()


def merge(rows: Any) -> Any:
    """`[..., field]` of the tensors behind `rows[tensor, ..., field]`, joined into one."""
    missing = tf.math.is_nan(rows)
    infinity = tf.constant(math.inf, tf.float64)
    lowest = tf.reduce_min(tf.where(missing, infinity, rows), 0)
    highest = tf.reduce_max(tf.where(missing, -infinity, rows), 0)
    known = tf.where(missing, tf.zeros_like(rows), rows)
    top = tf.maximum(highest[..., stats.NORM], 0)
    scaled = tf.math.divide_no_nan(known[..., stats.NORM], top)
    norm = tf.where(tf.math.is_inf(top), top, top * tf.sqrt(tf.reduce_sum(scaled * scaled, 0)))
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


def _batches(subjects: Sequence[Subject]) -> list[dict[int, Subject]]:
    batches: list[dict[int, Subject]] = []
    filling: dict[tuple[Any, str], tuple[dict[int, Subject], int]] = {}
    for row, one in enumerate(subjects):
        wide = one.values.dtype.size > 2 and one.values.dtype != tf.float32
        key = (wide, one.values.device)
        batch, elements = filling.get(key, ({}, 0))
        if not batch or elements + _elements(one.values) > _SHARED_ELEMENTS:
            batch, elements = {}, 0
            batches.append(batch)
        batch[row] = one
        filling[key] = (batch, elements + _elements(one.values))
    return batches


def _measure_batch(batch: dict[int, Subject]) -> tuple[Any, list[tuple[int, int]]]:
    """The results of some subjects of one width, as a vector, and the cell of each entry."""
    with tf.device(next(iter(batch.values())).values.device or None):
        wide = {row: widen(one.values) for row, one in batch.items()}
        dtype = next(iter(wide.values())).dtype
        quick = {(row, stats.NORM): tf.nn.l2_loss(values) for row, values in wide.items()}
        for row, one in batch.items():
            if one.want == "gap" and one.rows is one.values:
                low, high = tf.reduce_min(one.rows, one.axis), tf.reduce_max(one.rows, one.axis)
                quick[row, stats.MIN], quick[row, stats.MAX] = (
                    tf.reduce_min(low),
                    tf.reduce_max(high),
                )
                quick[row, stats.GAP] = tf.reduce_max(high - low)
            elif one.want != "norm":
                quick[row, stats.MIN] = tf.reduce_min(wide[row])
                quick[row, stats.MAX] = tf.reduce_max(wide[row])
                if one.want == "gap":
                    quick[row, stats.GAP] = tf.cast(finite_gap(one.rows, one.axis), dtype)
        cells = [
            *quick,
            *((row, f) for row in batch for f in (stats.NAN, stats.POSINF, stats.NEGINF)),
        ]
        halves = tf.stack([quick[row, stats.NORM] for row in batch])
        floors = [max(_elements(values), 1) * _TRUSTED_SQUARE[dtype] for values in wide.values()]
        trusted = tf.math.is_finite(halves) & (halves > tf.constant(floors, dtype))
        rest = list(quick.values())[len(batch) :]
        norms = tf.sqrt(2 * tf.cast(halves, tf.float64))
        others = [tf.cast(tf.stack(rest), tf.float64)] if rest else []
        fast = tf.concat([norms, *others, tf.zeros(3 * len(batch), tf.float64)], 0)

        def slow() -> Any:
            found = {}
            doubts = tf.unstack(~trusted)
            for doubt, (row, one) in zip(doubts, batch.items(), strict=True):
                found[row] = exact(one, doubt)
            place = {row: number for number, row in enumerate(batch)}
            table = tf.concat(list(found.values()), 0)
            values = tf.gather(table, [place[row] * stats.FIELDS + field for row, field in cells])
            return tf.where(tf.gather(trusted, [place[row] for row, _ in cells]), fast, values)

        result = tf.cond(tf.reduce_all(trusted), lambda: fast, slow)
    if not tf.executing_eagerly() and result.op.inputs:
        keep_functional(result.op.inputs[0].op)
    return result, cells
