"""Whatever a user hands us, as dense values for the kernel to measure."""

from dataclasses import dataclass
from typing import Any, Literal

from tb_nan_plugin.recording.tensorflow.tensorflow_private import in_xla, tf

Extras = Literal["norm", "extremes", "gap", "zeros"]  # each also gives size, counts and norm


@dataclass(frozen=True, eq=False)
class Subject:
    values: Any
    extras: Extras = "extremes"
    size: Any = None  # if `values` leaves zeros out
    rows: Any = None  # `values` with rows along `axis`; ragged rows are padded
    axis: int = -1


def is_measurable(value: Any) -> bool:
    kinds = tf.Tensor | tf.IndexedSlices | tf.RaggedTensor | tf.SparseTensor
    return isinstance(value, kinds) and is_real(value.dtype)


def is_real(dtype: Any) -> bool:
    return bool(dtype.is_floating or dtype.is_integer or dtype.is_bool)


def subject(value: Any, extras: Extras = "extremes", axis: int = -1) -> Subject:
    """Sparse values count as the dense tensor that they stand for."""
    by_row = extras in ("gap", "zeros")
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
            return _with_zeros(_summed_slices(value), value.dense_shape, extras)
        value = tf.convert_to_tensor(value)
    if not by_row:
        return Subject(value, extras)
    value = widen(value)
    if value.shape.rank is None:
        return Subject(value, extras, rows=tf.expand_dims(value, 0), axis=axis + (axis >= 0))
    return Subject(value, extras, rows=value if value.shape.rank else value[None], axis=axis)


def widen(values: Any) -> Any:
    """To float32 where that holds every value, and otherwise to float64."""
    narrow = values.dtype.size <= 2 or values.dtype == tf.float32
    return tf.cast(values, tf.float32 if narrow else tf.float64)


def _summed_slices(slices: Any) -> Any:
    """Slices with the same index add up, so the norm of `.values` alone would be wrong."""
    if in_xla():  # tf.unique has a dynamic shape. Here the spare rows are zero.
        indices = tf.sort(slices.indices)
        places = tf.searchsorted(indices, slices.indices)
        return tf.math.unsorted_segment_sum(slices.values, places, tf.size(indices))
    indices, places = tf.unique(slices.indices)
    return tf.math.unsorted_segment_sum(slices.values, places, tf.size(indices))


def _with_zeros(values: Any, dense_shape: Any, extras: Extras) -> Subject:
    if dense_shape is None:
        return Subject(values, extras)
    size = tf.reduce_prod(tf.cast(dense_shape, tf.int64))
    if extras == "extremes":
        zero = tf.zeros([tf.minimum(size - tf.size(values, tf.int64), 1)], values.dtype)
        values = tf.concat([tf.reshape(values, [-1]), zero], 0)
    return Subject(values, extras, size)
