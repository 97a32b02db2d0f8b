"""A summary call of many tensors, in 16 bytes for each that is finite.

The payload is int32 words. First come the `FIELDS` of each tensor as float32. Every value that
those do not give follows in three words: its place in `[tensor, field]`, and itself as float64.
"""

import numpy as np
from tensorboard.compat.proto import summary_pb2

from tb_nan_plugin.format import documents, events, stats
from tb_nan_plugin.format.schema import FormatError, Tensor
from tb_nan_plugin.format.stats import Floats

KIND = "packed"
FIELDS = (stats.SIZE, stats.MIN, stats.MAX, stats.NORM)
# With fewer tensors little is saved, so they stay a `call`, which every release reads.
FEWEST_TENSORS = 16

_AMENDMENT = np.dtype([("place", "<i4"), ("value", "<f8")])


def metadata(tensors: tuple[Tensor, ...]) -> summary_pb2.SummaryMetadata:
    result = events.metadata(KIND, documents.dump(events.Schema(tensors)))
    result.data_class = summary_pb2.DATA_CLASS_TENSOR
    return result


def pack(table: Floats) -> np.ndarray:
    """The words for `table[tensor, field]`."""
    with np.errstate(over="ignore"):
        singles = table[:, FIELDS].astype("<f4")
    stored = stats.blank(len(table)).T
    stored[:, FIELDS] = singles
    is_given = (stored == table) | (np.isnan(stored) & np.isnan(table))
    # Only a norm may be rounded, and only where float32 has the range for it.
    norms = stored[:, stats.NORM]
    is_given[:, stats.NORM] |= np.isfinite(norms) & (norms >= np.finfo(np.float32).tiny)
    places = np.flatnonzero(~is_given)
    amendments = np.rec.fromarrays([places, table.ravel()[places]], dtype=_AMENDMENT)
    return np.frombuffer(singles.tobytes() + amendments.tobytes(), "<i4")


def unpack(words: Floats, tensors: int) -> Floats:
    """`[tensor, field]`, flattened as a `call` holds it."""
    with np.errstate(invalid="ignore"):
        data, length = words.astype("<i4").tobytes(), 4 * len(FIELDS) * tensors
        if len(data) < length or (len(data) - length) % _AMENDMENT.itemsize:
            raise FormatError("a summary whose values do not match its tensors")
        values = stats.blank(tensors).T
        values[:, FIELDS] = np.frombuffer(data[:length], "<f4").reshape(tensors, -1)
    flat, amendments = values.ravel(), np.frombuffer(data[length:], _AMENDMENT)
    if ((amendments["place"] < 0) | (amendments["place"] >= len(flat))).any():
        raise FormatError("a summary with a value for a tensor that it does not have")
    flat[amendments["place"]] = amendments["value"]
    return flat
