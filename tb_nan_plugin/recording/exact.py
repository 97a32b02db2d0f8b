"""The slow way to statistics, which is right for any values.

It seldom runs, so what counts is how little it adds to tracing and compiling. A branch traced or
compiled for each tensor would take several times as long as the model's own step.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.tensorflow_private import in_xla, tf

# The columns of the results here. The first three are those that the quick way gives too.
FIELDS = (stats.NORM, stats.MIN, stats.MAX, stats.NAN, stats.POSINF, stats.NEGINF)

_ROW = 512


def unless_trusted(trusted: Any, quick: Any, tensors: Sequence[Any]) -> Any:
    """`quick[tensor, field]`, with exact rows for the tensors that are not `trusted`.

    The tensors are all float32 or all float64.
    """
    if tf.executing_eagerly():
        if trusted.numpy().all():
            return quick
        rows = zip(trusted, quick, tensors, strict=True)
        return tf.stack([row if ok else _statistics(values) for ok, row, values in rows])
    if in_xla():

        def all_at_once() -> Any:
            return tf.where(trusted[:, None], quick, _together(tensors))

        return tf.cond(tf.reduce_all(trusted), lambda: quick, all_at_once)
    branches = _branches(tensors[0].dtype, len(tensors))
    return _branch(tf.reduce_all(trusted), [quick, trusted, *tensors], *branches)


def finite_gap(rows: Any, axis: int) -> Any:
    """The widest gap between two finite values of one row."""
    low, high = _finite_extremes(rows, axis)
    gap = tf.reduce_max(high - low)
    return tf.where(gap >= 0, gap, _double(math.nan))


def norm_scale(largest: Any, dtype: Any) -> Any:
    """A divisor after which no square overflows, and none that matters underflows."""
    # XLA multiplies by the reciprocal, which must not be flushed to 0.
    return tf.where(largest > 0, tf.minimum(largest, float(dtype.max) / 16), _double(1))


def _branch(condition: Any, inputs: list[Any], then: Any, otherwise: Any) -> Any:
    """Unlike tf.cond this traces nothing, and leaves no idle ops for each step to walk through."""
    (result,) = tf.raw_ops.StatelessIf(
        cond=condition, input=inputs, Tout=[tf.float64], then_branch=then, else_branch=otherwise
    )
    result.set_shape(inputs[0].shape)
    return result


def _traced(function: Callable[..., Any], *dtypes: Any) -> Any:
    with tf.init_scope():
        signature = [tf.TensorSpec(None, dtype) for dtype in dtypes]
        return tf.function(function, signature, autograph=False).get_concrete_function()


@functools.cache
def _single_branches(dtype: Any) -> tuple[Any, Any]:
    def keep(row: Any, values: Any) -> Any:
        return row

    def measure(row: Any, values: Any) -> Any:
        return _statistics(values)

    return _traced(keep, tf.float64, dtype), _traced(measure, tf.float64, dtype)


@functools.cache
def _branches(dtype: Any, count: int) -> tuple[Any, Any]:
    def keep(quick: Any, trusted: Any, *tensors: Any) -> Any:
        return quick

    def each(quick: Any, trusted: Any, *tensors: Any) -> Any:
        rows = zip(tf.unstack(trusted, count), tf.unstack(quick, count), tensors, strict=True)
        return tf.stack([_branch(ok, [row, t], *_single_branches(dtype)) for ok, row, t in rows])

    dtypes = (tf.float64, tf.bool, *[dtype] * count)
    return _traced(keep, *dtypes), _traced(each, *dtypes)


def _statistics(values: Any) -> Any:
    return _finish(*_reduce(tf.reshape(values, [-1]), None))


def _together(tensors: Sequence[Any]) -> Any:
    """Joins the tensors into rows of one matrix, padded with NaN, so that XLA compiles one pass."""
    sizes = [tf.size(values) for values in tensors]
    spare = [-size % _ROW for size in sizes]
    padded = [
        tf.pad(tf.reshape(values, [-1]), [[0, extra]], constant_values=math.nan)
        for values, extra in zip(tensors, spare, strict=True)
    ]
    matrix = tf.reshape(tf.concat(padded, 0), [-1, _ROW])
    norm, low, high, counts = _reduce(matrix, 1)
    lengths = (tf.stack(sizes) + tf.stack(spare)) // _ROW
    ends, row = tf.cumsum(lengths)[:, None], tf.range(tf.shape(matrix)[0])
    owns = (row < ends) & (row >= ends - lengths[:, None])
    norms = tf.where(owns, norm, _double(0))
    scale = norm_scale(tf.reduce_max(norms, 1), tf.float64)
    norm = scale * tf.norm(norms / scale[:, None], axis=1)
    low = tf.reduce_min(tf.where(owns, low, _double(math.inf)), 1)
    high = tf.reduce_max(tf.where(owns, high, _double(-math.inf)), 1)
    padding = tf.cast(tf.stack(spare), tf.float64)[:, None] * tf.constant([1, 0, 0], tf.float64)
    return _finish(norm, low, high, tf.cast(owns, tf.float64) @ counts - padding)


def _reduce(values: Any, axis: int | None) -> tuple[Any, Any, Any, Any]:
    """The finite norm, min and max, and the counts `[..., kind]`: of each row, or of everything."""
    low, high = _finite_extremes(values, axis)
    scale = norm_scale(tf.maximum(-low, high), values.dtype)
    kept = tf.where(tf.math.is_finite(values), values, tf.zeros([], values.dtype))
    scaled = kept / tf.cast(scale, values.dtype)[..., None]
    norm = scale * tf.sqrt(tf.cast(tf.reduce_sum(scaled * scaled, axis), tf.float64))
    masks = (tf.math.is_nan(values), tf.equal(values, math.inf), tf.equal(values, -math.inf))
    counter = tf.int64 if axis is None else tf.int32
    counts = tf.stack([tf.reduce_sum(tf.cast(mask, counter), axis) for mask in masks], -1)
    return norm, low, high, tf.cast(counts, tf.float64)


def _finish(norm: Any, low: Any, high: Any, counts: Any) -> Any:
    low, high = (tf.where(low <= high, end, _double(math.nan)) for end in (low, high))
    return tf.concat([tf.stack([norm, low, high], -1), counts], -1)


def _finite_extremes(values: Any, axis: int | None) -> tuple[Any, Any]:
    finite, infinity = tf.math.is_finite(values), tf.constant(math.inf, values.dtype)
    low = tf.reduce_min(tf.where(finite, values, infinity), axis)
    high = tf.reduce_max(tf.where(finite, values, -infinity), axis)
    return tf.cast(low, tf.float64), tf.cast(high, tf.float64)


def _double(value: float) -> Any:
    return tf.constant(value, tf.float64)
