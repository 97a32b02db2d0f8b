"""The ops that write format/packed.py's payload."""

import functools

import numpy as np

from tb_nan_plugin.format import packed, stats
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.measure import exact


def pack(table: tf.Tensor) -> tf.Tensor:
    """The words for `table[tensor, field]`."""
    return _as_one_op()(table) if tf.executing_eagerly() else _pack(table)


@functools.cache
def _as_one_op() -> exact.Traced:
    return exact.traced(_pack, tf.float64, shape=[None, stats.FIELDS])


def _pack(table: tf.Tensor) -> tf.Tensor:
    fields, narrow = np.arange(stats.FIELDS), tf.cast(table, tf.float32)
    stored = tf.where(np.isin(fields, packed.FIELDS), tf.cast(narrow, tf.float64), stats.blank())
    # Only a norm may be rounded, and only where float32 has the range for it.
    in_range = tf.math.is_finite(narrow) & (narrow >= np.finfo(np.float32).tiny)
    is_given = (
        tf.equal(stored, table)
        | (tf.math.is_nan(stored) & tf.math.is_nan(table))
        | (in_range & (fields == stats.NORM))
    )
    places = tf.cast(tf.where(tf.reshape(~is_given, [-1])), tf.int32)
    values = tf.gather_nd(tf.reshape(table, [-1]), places)
    singles = tf.bitcast(tf.gather(narrow, packed.FIELDS, axis=1), tf.int32)
    amendments = tf.concat([places, tf.bitcast(values, tf.int32)], 1)
    return tf.concat([tf.reshape(singles, [-1]), tf.reshape(amendments, [-1])], 0)
