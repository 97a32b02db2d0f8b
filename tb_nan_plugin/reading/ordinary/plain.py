"""Ordinary scalars and histograms, as TensorFlow, Keras, PyTorch and tensorboardX write them."""

import dataclasses
import math
import struct

import numpy as np
from tensorboard.compat.proto import types_pb2
from tensorboard.compat.proto.summary_pb2 import HistogramProto
from tensorboard.compat.proto.tensor_pb2 import TensorProto

from tb_nan_plugin.diagnosis.evidence.ordinary import SERIES
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import FormatError, Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.reading.ordinary import tags

_UNPACK = {
    types_pb2.DT_FLOAT: ("<f4", "float_val"),
    types_pb2.DT_DOUBLE: ("<f8", "double_val"),
    types_pb2.DT_INT32: ("<i4", "int_val"),
    types_pb2.DT_INT64: ("<i8", "int64_val"),
}
_FLOAT = struct.Struct("<f")


def describe_scalar(tag: str, folder: str) -> Tensor:
    """`folder` is the last part of the run's path.

    PyTorch's `add_scalars("metrics", {"loss": 1})` writes the tag `metrics` to `metrics_loss`.
    """
    tensor = tags.describe(tag, histogram=False)
    prefix = tag.replace("/", "_") + "_"
    if not folder.startswith(prefix):
        return tensor
    key = folder.removeprefix(prefix)
    # A tag that says what it holds is believed: `loss_weight_3` may be an experiment's name.
    if (tensor.phase, tensor.role) == (None, "value"):
        tensor = tags.describe(f"{tag}/{key}", histogram=False)
    return dataclasses.replace(tensor, name=tag, traits=(*tensor.traits, SERIES + key))


def scalar(tensor: TensorProto) -> float:
    content = tensor.tensor_content
    if len(content) == 4 and tensor.dtype == types_pb2.DT_FLOAT:
        value: float = _FLOAT.unpack(content)[0]
        return value
    values = numbers(tensor)
    if len(values) != 1:
        raise FormatError(f"a scalar with {len(values)} values")
    return float(values[0])


def numbers(tensor: TensorProto) -> Floats:
    """A TensorProto's stored values. Its shape is not trusted, as it could ask for any memory."""
    if tensor.dtype in (types_pb2.DT_HALF, types_pb2.DT_BFLOAT16):
        bits = _stored(tensor, "<u2", "half_val")
        half = tensor.dtype == types_pb2.DT_HALF
        values = bits.view("<f2") if half else (bits.astype("<u4") << 16).view("<f4")
    elif tensor.dtype in _UNPACK:
        values = _stored(tensor, *_UNPACK[tensor.dtype])
    else:
        raise FormatError("a summary that does not hold numbers")
    with np.errstate(invalid="ignore"):
        return values.astype(np.float64)


def _stored(tensor: TensorProto, dtype: str, field: str) -> np.ndarray:
    content = tensor.tensor_content
    if len(content) % np.dtype(dtype).itemsize:
        raise FormatError("a tensor that is cut off")
    return (
        np.frombuffer(content, dtype) if content else np.array(getattr(tensor, field)).astype(dtype)
    )


def legacy_histogram(histogram: HistogramProto) -> Floats:
    row = _histogram(histogram.num, histogram.min, histogram.max)
    if math.isnan(histogram.sum) and row[stats.SIZE] and not stats.non_finite(row):
        row[stats.NAN] = stats.some(True, row[stats.SIZE])
    if math.isfinite(histogram.sum_squares) and histogram.sum_squares >= 0:
        row[stats.NORM] = math.sqrt(histogram.sum_squares)
    return row


def bucket_histogram(tensor: TensorProto) -> Floats:
    """From TF2's rows of (left edge, right edge, count). The norm comes from bucket centres."""
    values = numbers(tensor)
    if len(values) % 3:
        raise FormatError("a histogram whose rows do not have three values")
    left, right, counts = values.reshape(-1, 3).T
    if not len(counts):
        return _histogram(0, 0, 0)
    with np.errstate(all="ignore"):
        # Non-finite data shows only in the outer edges. It leaves the buckets empty.
        row = _histogram(counts.sum(), left[0], right[-1])
        if not row[stats.SIZE] and not np.isfinite([left[0], right[-1]]).all():
            row = _histogram(2, left[0], right[-1])
            row[stats.SIZE] = 1  # It has no size to tell.
        norm = np.sqrt((counts * ((left + right) / 2) ** 2).sum())
    row[stats.NORM] = norm if np.isfinite(norm) else 0.0
    return row


def _histogram(size: float, low: float, high: float) -> Floats:
    """A histogram shows that there are non-finite values, and not how many."""
    row = stats.blank()
    row[stats.SIZE], row[stats.NORM] = (size if 0 <= size < math.inf else 0), 0.0
    if row[stats.SIZE]:
        seen = (
            math.isnan(low) or math.isnan(high),
            math.inf in (low, high),
            -math.inf in (low, high),
        )
        row[stats.NON_FINITE] = stats.some(seen, row[stats.SIZE])
        row[stats.MIN], row[stats.MAX] = (v if math.isfinite(v) else math.nan for v in (low, high))
    return row
