"""The slow way to statistics, which is right for any values.

It seldom runs, so what counts is how little it adds to tracing. A branch traced for each tensor
would take several times as long as the model's own step.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.tensorflow.tensorflow_private import in_xla, tf

# The columns of the results here. The first three are those that the quick way gives too.
FIELDS = (stats.NORM, stats.MIN, stats.MAX, stats.NAN, stats.POSINF, stats.NEGINF)


def unless_trusted(trusted: Any, quick: Any, tensors: Sequence[Any]) -> Any:
    """`quick[tensor, field]`, with exact rows for the tensors that are not `trusted`.

    The tensors are all float32 or all float64.
    """
    if tf.executing_eagerly():
        if trusted.numpy().all():
            return quick
        rows = zip(trusted, quick, tensors, strict=True)
        return tf.stack([row if ok else _statistics(values) for ok, row, values in rows])
    branches = _branches(tensors[0].dtype, len(tensors), in_xla())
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


def traced(function: Callable[..., Any], *dtypes: Any, shape: Any = None) -> Any:
    with tf.init_scope():
        signature = [tf.TensorSpec(shape, dtype) for dtype in dtypes]
        return tf.function(function, signature, autograph=False).get_concrete_function()


@functools.cache
def _single_branches(dtype: Any) -> tuple[Any, Any]:
    def keep(row: Any, values: Any) -> Any:
        return row

    def measure(row: Any, values: Any) -> Any:
        return _statistics(values)

    return traced(keep, tf.float64, dtype), traced(measure, tf.float64, dtype)


@functools.cache
def _branches(dtype: Any, count: int, xla: bool) -> tuple[Any, Any]:
    def keep(quick: Any, trusted: Any, *tensors: Any) -> Any:
        return quick

    def each(quick: Any, trusted: Any, *tensors: Any) -> Any:
        if xla:
            return tf.stack([_statistics(values) for values in tensors])
        rows = zip(tf.unstack(trusted, count), tf.unstack(quick, count), tensors, strict=True)
        return tf.stack([_branch(ok, [row, t], *_single_branches(dtype)) for ok, row, t in rows])

    dtypes = (tf.float64, tf.bool, *[dtype] * count)
    return traced(keep, *dtypes), traced(each, *dtypes)


def _statistics(values: Any) -> Any:
    values = tf.reshape(values, [-1])
    low, high = _finite_extremes(values, None)
    scale = norm_scale(tf.maximum(-low, high), values.dtype)
    scaled = finite_or(values, 0) / tf.cast(scale, values.dtype)
    norm = scale * tf.sqrt(tf.cast(tf.reduce_sum(scaled * scaled), tf.float64))
    counts = [tf.reduce_sum(tf.cast(mask, tf.int64)) for mask in kinds(values)]
    return finish(norm, low, high, counts)


def finish(norm: Any, low: Any, high: Any, counts: list[Any]) -> Any:
    low, high = (tf.where(low <= high, end, _double(math.nan)) for end in (low, high))
    return tf.stack([norm, low, high, *(tf.cast(count, tf.float64) for count in counts)], -1)


def kinds(values: Any) -> list[Any]:
    return [tf.math.is_nan(values), tf.equal(values, math.inf), tf.equal(values, -math.inf)]


def finite_or(values: Any, filler: float) -> Any:
    """`filler` in place of each non-finite value."""
    return tf.where(tf.math.is_finite(values), values, tf.constant(filler, values.dtype))


def _finite_extremes(values: Any, axis: int | None) -> tuple[Any, Any]:
    low = tf.reduce_min(finite_or(values, math.inf), axis)
    high = tf.reduce_max(finite_or(values, -math.inf), axis)
    return tf.cast(low, tf.float64), tf.cast(high, tf.float64)


def _double(value: float) -> Any:
    return tf.constant(value, tf.float64)
