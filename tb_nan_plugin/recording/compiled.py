"""Statistics under XLA, for every type but float64.

XLA fuses a cast to float64 into the reduction, and there no square overflows or underflows. What
costs here is compiling: each distinct op becomes a kernel, and a stack of many inputs a slow one.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

from tb_nan_plugin.recording import exact
from tb_nan_plugin.recording.tensorflow_private import reduce_together, tf


def sums_of_squares(tensors: Sequence[Any]) -> Any:
    return tf.stack([tf.reduce_sum(tf.square(tf.cast(values, tf.float64))) for values in tensors])


def statistics(tensors: Sequence[Any]) -> Any:
    """`[tensor, field]` with the fields of `exact`, for any values."""
    rows = tf.stack([_one_pass(t.dtype)(tf.reshape(t, [-1])) for t in tensors])
    squares, low, high, *counts = tf.unstack(rows, len(exact.FIELDS), axis=1)
    return exact.finish(tf.sqrt(squares), low, high, counts)


def unless_trusted(trusted: Any, quick: Any, tensors: Sequence[Any]) -> Any:
    return tf.cond(tf.reduce_all(trusted), lambda: quick, lambda: statistics(tensors))


@functools.cache
def _one_pass(dtype: Any) -> Any:
    """One reduction with six results is one kernel, and needs no temporary memory."""

    def combine(*both: Any) -> Any:
        squares, low, high, *counts = zip(both[:6], both[6:], strict=True)
        return tf.add(*squares), tf.minimum(*low), tf.maximum(*high), *(a + b for a, b in counts)

    def reduce(values: Any) -> Any:
        values = tf.cast(values, tf.float64)
        starts = (0, math.inf, -math.inf)
        kept, *ends = (exact.finite_or(values, start) for start in starts)
        counts = [tf.cast(mask, tf.float64) for mask in exact.kinds(values)]
        results = reduce_together(
            [tf.square(kept), *ends, *counts],
            [tf.constant(start, tf.float64) for start in (*starts, 0, 0, 0)],
            exact.traced(combine, *[tf.float64] * 12, shape=()),
        )
        return tf.stack(results)

    # Left as a call, it is translated to XLA once for each size, and not for each tensor.
    return exact.traced(reduce, dtype, shape=[None], experimental_attributes={"_noinline": True})
