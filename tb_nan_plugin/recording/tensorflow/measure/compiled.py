"""Statistics under XLA on a CPU, for every type but float64.

XLA fuses a cast to float64 into the reduction, and there no square overflows or underflows. What
costs here is compiling: each reduction with several results takes tens of milliseconds.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import reduce_together, tf
from tb_nan_plugin.recording.tensorflow.measure import exact, reuse


def sum_of_squares(values: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    return tf.reduce_sum(tf.square(tf.cast(values, dtype)))


def statistics(tensors: Sequence[tf.Tensor]) -> tf.Tensor:
    """`[tensor, field]` with the fields of `exact`. Tensors of one size share a reduction."""
    groups = defaultdict(list)
    for place, values in enumerate(tensors):
        # A tensor that is empty, or of unknown size, gets a group of its own.
        groups[values.dtype, values.shape.num_elements() or -place].append(place)
    stacks = (tf.stack([tf.reshape(tensors[p], [-1]) for p in group]) for group in groups.values())
    rows = tf.concat([_one_pass(stack.dtype)(stack) for stack in stacks], 0)
    rows = tf.gather(rows, np.argsort(np.concatenate(list(groups.values()))))
    squares, low, high, *counts = tf.unstack(rows, len(exact.FIELDS), axis=1)
    return exact.finish(tf.sqrt(squares), low, high, counts)


def unless_trusted(trusted: tf.Tensor, quick: tf.Tensor, tensors: Sequence[tf.Tensor]) -> tf.Tensor:
    """`quick[tensor, field]`, or an exact table if any of the tensors is not `trusted`."""

    def in_float64() -> tf.Tensor:
        """Enough for tensors that are only huge, tiny or all zero, as an idle expert's gradient."""
        here = list(map(_multiplied_here, tensors))
        squares = tf.stack([sum_of_squares(values, tf.float64) for values in here])
        enough = tf.math.is_finite(squares) & (tf.stack(list(map(tf.size, here))) > 0)
        mended = tf.concat([tf.sqrt(squares)[:, None], quick[:, 1:]], 1)
        return tf.cond(tf.reduce_all(enough), lambda: mended, lambda: statistics(here))

    return tf.cond(tf.reduce_all(trusted), lambda: quick, in_float64)


def _multiplied_here(values: tf.Tensor) -> tf.Tensor:
    """A branch's inputs are written out at each step. A clipped gradient need not be."""
    base, factor = reuse.factors(values)
    return base if factor is None else base * factor


@functools.cache
def _one_pass(dtype: tf.DType) -> exact.Traced:
    """One reduction with six results is one kernel. It reduces each row of a matrix."""

    def combine(*both: tf.Tensor) -> tuple[tf.Tensor, ...]:
        squares, low, high, *counts = zip(both[:6], both[6:], strict=True)
        return tf.add(*squares), tf.minimum(*low), tf.maximum(*high), *(a + b for a, b in counts)

    def reduce(values: tf.Tensor) -> tf.Tensor:
        values = tf.cast(values, tf.float64)
        starts = (0, math.inf, -math.inf)
        kept, *ends = (exact.finite_or(values, start) for start in starts)
        counts = [tf.cast(mask, tf.float64) for mask in exact.kinds(values)]
        results = reduce_together(
            [tf.square(kept), *ends, *counts],
            [tf.constant(start, tf.float64) for start in (*starts, 0, 0, 0)],
            exact.traced(combine, *[tf.float64] * 12, shape=()),
        )
        return tf.stack(results, 1)

    return exact.traced(reduce, dtype, shape=[None, None])
