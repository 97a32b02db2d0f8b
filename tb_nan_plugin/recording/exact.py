"""The slow way to a tensor's statistics, which is right for any values."""

import functools
import math
from typing import Any

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.subjects import Subject, widen
from tb_nan_plugin.recording.tensorflow_private import tf

_RESCALE = 2.0**600  # brings any float64 into the range where its square is one too


def exact(subject: Subject, needed: Any) -> Any:
    """`[field]`, without the size and the counts of zeros and ones. Anything, unless `needed`."""
    if tf.executing_eagerly():
        row = _statistics(subject.values, needed)
    else:
        row = _traced(subject.values.dtype)(tf.reshape(subject.values, [-1]), needed)
    if subject.want != "gap":
        return row
    return tf.concat([row[: stats.GAP], [finite_gap(subject.rows, subject.axis)]], 0)


def finite_gap(rows: Any, axis: int) -> Any:
    """The widest gap between two finite values of one row."""
    low, high = _finite_extremes(rows, tf.math.is_finite(rows), axis)
    gap = tf.reduce_max(high - low)
    return tf.where(gap >= 0, gap, _double(math.nan))


@functools.cache
def _traced(dtype: Any) -> Any:
    """One trace serves every tensor of a type; a trace for each would dwarf the model's own."""
    signature = [tf.TensorSpec([None], dtype), tf.TensorSpec([], tf.bool)]
    with tf.init_scope():
        return tf.function(_statistics, signature, autograph=False).get_concrete_function()


def _statistics(values: Any, needed: Any) -> Any:
    def work() -> Any:
        wide = widen(values)
        finite = tf.math.is_finite(wide)
        low, high = _finite_extremes(wide, finite, None)
        kept = tf.cast(tf.where(finite, wide, tf.zeros([], wide.dtype)), tf.float64)
        if wide.dtype == tf.float64:
            largest = tf.maximum(-low, high)
            scale = tf.where(largest < 1e-120, _double(_RESCALE), _double(1))
            scale = tf.where(largest > 1e120, _double(1 / _RESCALE), scale)
            norm = tf.sqrt(2 * tf.nn.l2_loss(kept * scale)) / scale
        else:
            norm = tf.sqrt(2 * tf.nn.l2_loss(kept))
        masks = (tf.math.is_nan(wide), tf.equal(wide, math.inf), tf.equal(wide, -math.inf))
        counts = [tf.reduce_sum(tf.cast(mask, tf.float64)) for mask in masks]
        zero, none = _double(0), _double(math.nan)
        low, high = (tf.where(low <= high, end, none) for end in (low, high))
        return tf.stack([zero, *counts, zero, zero, zero, low, high, norm, none])

    return tf.cond(needed, work, lambda: tf.zeros(stats.FIELDS, tf.float64))


def _finite_extremes(values: Any, finite: Any, axis: int | None) -> tuple[Any, Any]:
    infinity = tf.constant(math.inf, values.dtype)
    low = tf.reduce_min(tf.where(finite, values, infinity), axis)
    high = tf.reduce_max(tf.where(finite, values, -infinity), axis)
    return tf.cast(low, tf.float64), tf.cast(high, tf.float64)


def _double(value: float) -> Any:
    return tf.constant(value, tf.float64)
