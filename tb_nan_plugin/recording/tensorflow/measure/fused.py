"""Statistics on an accelerator, where each branch would wait for the host.

There is no branch, and no float64 pass over narrower values. XLA fuses all the reductions of a
tensor into one pass, so a step that is not compiled calls them as a small compiled function.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import in_xla, tf
from tb_nan_plugin.recording.tensorflow.measure import devices, exact
from tb_nan_plugin.recording.tensorflow.measure.subjects import widen

# Squares are summed as they are, shrunk by this factor, and grown by it. For any finite values,
# one of the three sums neither overflows nor loses a square that matters.
_RESCALE = {"float32": 2.0**90, "float64": 2.0**600}
_STACKED_ELEMENTS = 1 << 14  # Up to here, launching a kernel costs more than copying a tensor.


def statistics(tensors: Sequence[tf.Tensor], device: str) -> tf.Tensor:
    """`[tensor, field]` with the fields of `exact`. Small tensors of one size share a kernel."""
    groups = defaultdict(list)
    for place, values in enumerate(tensors):
        size = values.shape.num_elements()
        groups[values.dtype, size if size and size <= _STACKED_ELEMENTS else -place].append(place)
    compiles = not in_xla() and devices.can_compile(device)
    rows = [_of_group([tensors[place] for place in group], compiles) for group in groups.values()]
    return tf.gather(tf.concat(rows, 0), np.argsort(np.concatenate(list(groups.values()))))


def gap(rows: tf.Tensor, axis: int) -> tf.Tensor:
    """The widest gap between two finite values of one row."""
    low = tf.reduce_min(exact.finite_or(rows, math.inf), axis)
    high = tf.reduce_max(exact.finite_or(rows, -math.inf), axis)
    whole = tf.cast(tf.reduce_max(high - low), tf.float64)
    half = tf.cast(tf.reduce_max(high / 2 - low / 2), tf.float64)  # which cannot overflow
    widest = tf.where(whole < math.inf, whole, 2 * half)
    return tf.where(widest >= 0, widest, tf.constant(math.nan, tf.float64))


def _of_group(tensors: list[tf.Tensor], compiles: bool) -> tf.Tensor:
    matrix = tf.stack([tf.reshape(values, [-1]) for values in tensors])
    shape_is_fixed = not tf.executing_eagerly() and tensors[0].shape.is_fully_defined()
    if not compiles or shape_is_fixed:
        return _reduction(matrix.dtype, compiles)(matrix)
    if not matrix.dtype.is_floating:
        return _reduction(matrix.dtype, False)(matrix)
    # XLA compiles each shape anew. Padded to a power of two with NaN, there are only a few.
    size = tf.shape(matrix, tf.int64)[1]
    powers = tf.constant([2**exponent for exponent in range(10, 48)], tf.int64)
    padding = tf.reduce_min(tf.where(powers >= size, powers, powers[-1])) - size
    nan = tf.constant(math.nan, matrix.dtype)
    padded = tf.pad(matrix, [[0, 0], [0, padding]], constant_values=nan)
    is_nan_count = tf.constant([field == stats.NAN for field in exact.FIELDS], tf.float64)
    return _reduction(matrix.dtype, True)(padded) - tf.cast(padding, tf.float64) * is_nan_count


@functools.cache
def _reduction(dtype: tf.DType, compiled: bool) -> exact.Traced:
    return exact.traced(_reduce, dtype, shape=[None, None], compiled=compiled)


def _reduce(matrix: tf.Tensor) -> tf.Tensor:
    """The statistics of each row."""
    if matrix.dtype.is_floating or matrix.dtype == tf.uint64:
        values = widen(matrix)
        lows, highs = exact.finite_or(values, math.inf), exact.finite_or(values, -math.inf)
    else:
        values = tf.cast(matrix, tf.float32)
        lows = highs = tf.cast(matrix, tf.int64)
    low, high = tf.reduce_min(lows, 1), tf.reduce_max(highs, 1)
    counts = [tf.reduce_sum(tf.cast(mask, tf.int64), 1) for mask in exact.kinds(values)]
    return exact.finish(_norm(values), tf.cast(low, tf.float64), tf.cast(high, tf.float64), counts)


def _norm(values: tf.Tensor) -> tf.Tensor:
    finite, factor = tf.math.is_finite(values), _RESCALE[values.dtype.name]

    def root(scaled: tf.Tensor) -> tf.Tensor:
        # Masked after scaling, or a compiler could take the factor out of the square.
        kept = tf.where(finite, scaled, tf.zeros([], values.dtype))
        return tf.sqrt(tf.cast(tf.reduce_sum(tf.square(kept), 1), tf.float64))

    plain, shrunk, grown = root(values), root(values * (1 / factor)), root(values * factor)
    unless_tiny = tf.where(plain < math.inf, plain, shrunk * factor)
    return tf.where(grown < math.inf, grown * (1 / factor), unless_tiny)
