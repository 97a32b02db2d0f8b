"""Whatever a user hands us, as dense values for the kernel to measure."""

from dataclasses import dataclass
from typing import TypeAlias

from tb_nan_plugin.recording.summaries.calls import Extras as Extras
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import in_xla, tf
from tb_nan_plugin.recording.tensorflow.measure import devices

Measurable: TypeAlias = tf.Tensor | tf.IndexedSlices | tf.RaggedTensor | tf.SparseTensor

_COPIED_ELEMENTS = 1 << 16  # Up to here, copying a variable costs about as much as one more op.


@dataclass(frozen=True, eq=False)
class Subject:
    values: tf.Tensor
    extras: Extras = "extremes"
    size: tf.Tensor | None = None  # if `values` leaves zeros out
    rows: tf.Tensor | None = None  # `values` with rows along `axis`; ragged rows are padded
    axis: int = -1


def is_measurable(value: object) -> bool:
    return isinstance(value, Measurable) and is_real(value.dtype)


def is_real(dtype: tf.DType) -> bool:
    return bool(dtype.is_floating or dtype.is_integer or dtype.is_bool)


def read(variable: tf.Variable) -> tf.Tensor:
    """A variable's value, uncast and uncopied.

    After a sparse update or lookup, TensorFlow copies all of an embedding table for each read.
    Switched off as its checkpoints do, it copies only if a later update finds the value in use.
    """
    ready = []
    if (variable.shape.num_elements() or 0) > _COPIED_ELEMENTS and not in_xla():
        ready.append(tf.raw_ops.DisableCopyOnRead(resource=variable.handle))
    with tf.control_dependencies(ready):
        return tf.raw_ops.ReadVariableOp(resource=variable.handle, dtype=variable.dtype)


def subject(value: Measurable, extras: Extras = "extremes", axis: int = -1) -> Subject:
    """Sparse values count as the dense tensor that they stand for."""
    by_row = extras in ("gap", "zeros")
    if not by_row and isinstance(value, tf.Tensor):
        return Subject(value, extras)
    if isinstance(value, tf.RaggedTensor):
        value = value.with_flat_values(widen(value.flat_values))
        padding = float("nan") if extras == "gap" else 0.0
        rows = value.to_tensor(padding) if by_row else None
        if extras == "zeros":  # A row that is nothing but padding is no row of zeros.
            real = tf.reduce_any(tf.ones_like(value, tf.bool).to_tensor(False), axis, keepdims=True)
            rows = tf.where(real, rows, tf.ones_like(rows))
        return Subject(value.flat_values, extras, rows=rows, axis=axis)
    if isinstance(value, tf.SparseTensor):
        if not by_row:
            return _with_zeros(value.values, value.dense_shape, extras)
        value = tf.sparse.to_dense(tf.sparse.reorder(value))
    if isinstance(value, tf.IndexedSlices):
        if not by_row and not (in_xla() and extras == "extremes"):
            return _with_zeros(_summed_slices(value, extras), value.dense_shape, extras)
        value = tf.convert_to_tensor(value)
    if not by_row:
        return Subject(value, extras)
    value = widen(value)
    if value.shape.rank is None:
        return Subject(value, extras, rows=tf.expand_dims(value, 0), axis=axis + (axis >= 0))
    return Subject(value, extras, rows=value if value.shape.rank else value[None], axis=axis)


def widen(values: tf.Tensor) -> tf.Tensor:
    """To float32 where that holds every value, and otherwise to float64."""
    narrow = values.dtype.size <= 2 or values.dtype == tf.float32
    return tf.cast(values, tf.float32 if narrow else tf.float64)


def _summed_slices(slices: tf.IndexedSlices, extras: Extras) -> tf.Tensor:
    """Slices with the same index add up, so the norm of `.values` alone would be wrong."""
    if in_xla() or (extras == "norm" and devices.is_accelerator(slices.values.device)):
        # The shape of tf.unique would have to come from the device. Here the spare rows are zero.
        # No tf.searchsorted either: XLA would compare each index with every other.
        order = tf.argsort(slices.indices)
        indices = tf.gather(slices.indices, order)
        ends_a_run = tf.not_equal(indices, tf.concat([indices[1:], indices[:1]], 0))
        places = tf.cumsum(tf.cast(ends_a_run, tf.int64), exclusive=True)
        return tf.math.unsorted_segment_sum(tf.gather(slices.values, order), places, tf.size(order))
    indices, places = tf.unique(slices.indices)
    return tf.math.unsorted_segment_sum(slices.values, places, tf.size(indices))


def _with_zeros(values: tf.Tensor, dense_shape: tf.Tensor | None, extras: Extras) -> Subject:
    if dense_shape is None:
        return Subject(values, extras)
    size = tf.reduce_prod(tf.cast(dense_shape, tf.int64))
    if extras == "extremes":
        zero = tf.zeros([tf.minimum(size - tf.size(values, tf.int64), 1)], values.dtype)
        values = tf.concat([tf.reshape(values, [-1]), zero], 0)
    return Subject(values, extras, size)
