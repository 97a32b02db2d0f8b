"""The slow way to statistics, which is right for any values.

It seldom runs, so what counts is how little it adds to tracing. A branch traced for each tensor
would take several times as long as the model's own step.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import in_xla, tf

# The columns of the results here. The first three are those that the quick way gives too.
FIELDS = (stats.NORM, stats.MIN, stats.MAX, stats.NAN, stats.POSINF, stats.NEGINF)

# Masks take several times a tensor's memory, so a failing step masks so many values at a time.
_CHUNK = 1 << 20

Traced: TypeAlias = tf.types.experimental.ConcreteFunction


def unless_trusted(trusted: tf.Tensor, quick: tf.Tensor, tensors: Sequence[tf.Tensor]) -> tf.Tensor:
    """`quick[tensor, field]`, with exact rows for the tensors that are not `trusted`.

    The tensors are all float32 or all float64.
    """
    branches = _branches(tensors[0].dtype, len(tensors), in_xla())
    return _branch(tf.reduce_all(trusted), [quick, trusted, *tensors], *branches)


def finite_gap(rows: tf.Tensor, axis: int) -> tf.Tensor:
    """The widest gap between two finite values of one row."""
    low, high = _finite_extremes(rows, axis)
    gap = tf.reduce_max(high - low)
    return tf.where(gap >= 0, gap, _double(math.nan))


def finite_gap_in_chunks(rows: tf.Tensor, axis: int) -> tf.Tensor:
    """The same in little memory, where the classes are on the last axis."""
    if in_xla() or axis not in (-1, (rows.shape.rank or 0) - 1):
        return finite_gap(rows, axis)
    return tf.reshape(_chunked_gap(rows.dtype)(rows), [])


def norm_scale(largest: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """A divisor after which no square overflows, and none that matters underflows."""
    # XLA multiplies by the reciprocal, which must not be flushed to 0.
    return tf.where(largest > 0, tf.minimum(largest, float(dtype.max) / 16), _double(1))


def _branch(
    condition: tf.Tensor, inputs: list[tf.Tensor], then: Traced, otherwise: Traced
) -> tf.Tensor:
    """Unlike tf.cond this traces nothing, and leaves no idle ops for each step to walk through."""
    (result,) = tf.raw_ops.StatelessIf(
        cond=condition, input=inputs, Tout=[tf.float64], then_branch=then, else_branch=otherwise
    )
    result.set_shape(inputs[0].shape)
    return result


def traced(
    function: Callable[..., tf.Tensor],
    *dtypes: tf.DType,
    shape: Sequence[int | None] | None = None,
    compiled: bool = False,
) -> Traced:
    with tf.init_scope():
        signature = [tf.TensorSpec(shape, dtype) for dtype in dtypes]
        wrapped = tf.function(function, signature, autograph=False, jit_compile=compiled or None)
        return wrapped.get_concrete_function()


@functools.cache
def _single_branches(dtype: tf.DType) -> tuple[Traced, Traced]:
    def keep(row: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        return row

    def measure(row: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        return _in_chunks(_statistics, _joined, tf.reshape(values, [-1]), _CHUNK)

    return traced(keep, tf.float64, dtype), traced(measure, tf.float64, dtype)


@functools.cache
def _branches(dtype: tf.DType, count: int, xla: bool) -> tuple[Traced, Traced]:
    def keep(quick: tf.Tensor, trusted: tf.Tensor, *tensors: tf.Tensor) -> tf.Tensor:
        return quick

    def each(quick: tf.Tensor, trusted: tf.Tensor, *tensors: tf.Tensor) -> tf.Tensor:
        if xla:
            return tf.stack([_statistics(values) for values in tensors])
        rows = zip(tf.unstack(trusted, count), tf.unstack(quick, count), tensors, strict=True)
        return tf.stack([_branch(ok, [row, t], *_single_branches(dtype)) for ok, row, t in rows])

    dtypes = (tf.float64, tf.bool, *[dtype] * count)
    return traced(keep, *dtypes), traced(each, *dtypes)


@functools.cache
def _chunked_gap(dtype: tf.DType) -> Traced:
    def wider(one: tf.Tensor, other: tf.Tensor) -> tf.Tensor:
        return tf.where(tf.math.is_nan(one) | (other > one), other, one)

    def gap(rows: tf.Tensor) -> tf.Tensor:
        shape = tf.shape(rows, tf.int64)
        matrix = tf.reshape(rows, [tf.reduce_prod(shape[:-1]), shape[-1]])
        count = _CHUNK // (shape[-1] + 1) + 1
        return _in_chunks(lambda some: finite_gap(some, -1), wider, matrix, count)

    return traced(gap, dtype)


def _in_chunks(
    measure: Callable[[tf.Tensor], tf.Tensor],
    join: Callable[[tf.Tensor, tf.Tensor], tf.Tensor],
    values: tf.Tensor,
    count: int | tf.Tensor,
) -> tf.Tensor:
    """Measures `count` entries of the first axis at a time."""
    count, length = tf.cast(count, tf.int64), tf.shape(values, tf.int64)[0]
    return tf.while_loop(
        lambda at, _: at < length,
        lambda at, so_far: (at + count, join(so_far, measure(values[at : at + count]))),
        (count, measure(values[:count])),
        parallel_iterations=1,
    )[1]


def _joined(one: tf.Tensor, other: tf.Tensor) -> tf.Tensor:
    norms, lows, highs, *counts = tf.unstack(tf.stack([one, other], 1), len(FIELDS))
    scale = norm_scale(tf.reduce_max(norms), tf.float64)
    norm = scale * tf.sqrt(tf.reduce_sum(tf.square(norms / scale)))
    low, high = _finite_extremes(tf.concat([lows, highs], 0), None)
    return finish(norm, low, high, list(map(tf.reduce_sum, counts)))


def _statistics(values: tf.Tensor) -> tf.Tensor:
    values = tf.reshape(values, [-1])
    low, high = _finite_extremes(values, None)
    scale = norm_scale(tf.maximum(-low, high), values.dtype)
    scaled = finite_or(values, 0) / tf.cast(scale, values.dtype)
    norm = scale * tf.sqrt(tf.cast(tf.reduce_sum(scaled * scaled), tf.float64))
    counts = [tf.reduce_sum(tf.cast(mask, tf.int64)) for mask in kinds(values)]
    return finish(norm, low, high, counts)


def finish(norm: tf.Tensor, low: tf.Tensor, high: tf.Tensor, counts: list[tf.Tensor]) -> tf.Tensor:
    low, high = (tf.where(low <= high, end, _double(math.nan)) for end in (low, high))
    return tf.stack([norm, low, high, *(tf.cast(count, tf.float64) for count in counts)], -1)


def kinds(values: tf.Tensor) -> list[tf.Tensor]:
    return [tf.math.is_nan(values), tf.equal(values, math.inf), tf.equal(values, -math.inf)]


def finite_or(values: tf.Tensor, filler: float) -> tf.Tensor:
    """`filler` in place of each non-finite value."""
    return tf.where(tf.math.is_finite(values), values, tf.constant(filler, values.dtype))


def _finite_extremes(values: tf.Tensor, axis: int | None) -> tuple[tf.Tensor, tf.Tensor]:
    low = tf.reduce_min(finite_or(values, math.inf), axis)
    high = tf.reduce_max(finite_or(values, -math.inf), axis)
    return tf.cast(low, tf.float64), tf.cast(high, tf.float64)


def _double(value: float) -> tf.Tensor:
    return tf.constant(value, tf.float64)
