"""Decodes many scalar events at once, which is several times faster than parsing each.

The events of one tag are the same bytes, but for the time, the step and four bytes of value. Once
protobuf has parsed one of them, the rest are told by those unchanging bytes: their stencil.
"""

import struct
from collections.abc import Iterator

import numpy as np
from google.protobuf.message import DecodeError
from tensorboard.compat.proto import event_pb2

from tb_nan_plugin.format.schema import FormatError
from tb_nan_plugin.reading.attempts import Tag
from tb_nan_plugin.reading.ordinary import plain
from tb_nan_plugin.reading.records import Records

_TIME_FIELD, _STEP_FIELD = 0x09, 0x10
_STEP_AT, _LONGEST_STEP = 10, 8
_SHORTEST, _LONGEST = 24, 512
# A simple_value is an event's last four bytes. A tensor's are followed by this metadata.
_METADATA = np.frombuffer(b"\x4a\x0b\x0a\x09\x0a\x07scalars", np.uint8)
_MOST_STENCILS = 1 << 16

Split = tuple[bytes, float, int, float]  # the stencil, and if it is known the time, step and value


class KnownScalars:
    def __init__(self) -> None:
        self.tags: dict[bytes, Tag | None] = {b"": None}

    def split(self, records: Records) -> Iterator[Split]:
        """One entry for each record. The stencil is empty where it cannot be a scalar's."""
        lengths = records.ends - records.starts
        short = (lengths >= _SHORTEST) & (lengths <= _LONGEST)
        if not short.any():
            return iter([(b"", 0.0, 0, 0.0)] * len(lengths))
        data = np.frombuffer(records.chunk, np.uint8)
        starts = np.where(short, records.starts, 0)
        ends = np.where(short, records.ends, _SHORTEST)
        fits = short & (data[starts] == _TIME_FIELD) & (data[starts + _STEP_AT - 1] == _STEP_FIELD)

        steps, rest, more = np.zeros(len(starts), np.int64), starts + _STEP_AT, fits
        for shift in range(0, 7 * _LONGEST_STEP, 7):
            if more.any():
                byte = data[rest] * more
                steps |= (byte & 0x7F).astype(np.int64) << shift
                rest, more = rest + more, byte >= 0x80
        tails = _cut(data, ends - len(_METADATA), len(_METADATA))
        value_at = ends - 4 - len(_METADATA) * (tails == _METADATA).all(axis=1)
        fits = fits & ~more & (value_at >= rest)

        blanked = data.copy()
        blanked[value_at[fits, None] + np.arange(4)] = 0
        text = blanked.tobytes()
        spans = zip(rest.tolist(), np.where(fits, ends, 0).tolist(), strict=True)
        return zip(
            [text[start:end] for start, end in spans],
            _cut(data, starts + 1, 8).view("<f8").ravel().tolist(),
            steps.tolist(),
            _cut(data, value_at, 4).view("<f4").ravel().tolist(),
            strict=True,
        )

    def learn(self, stencil: bytes, tag: Tag) -> None:
        """Takes the stencil of an event that held a scalar of `tag`, if it is safe to."""
        if stencil not in self.tags and len(self.tags) < _MOST_STENCILS:
            safe = all(_gives_back(stencil, probe) for probe in (1.5, -3.25))
            self.tags[stencil] = tag if safe else None


def _cut(data: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    rows: np.ndarray = np.lib.stride_tricks.sliding_window_view(data, length)[starts]
    return rows


def _gives_back(stencil: bytes, probe: float) -> bool:
    """Whether protobuf finds the time, the step and the value where `split` takes them from."""
    at = len(stencil) - 4 - len(_METADATA) * stencil.endswith(_METADATA.tobytes())
    head = event_pb2.Event(wall_time=1, step=1).SerializeToString()
    packed = struct.pack("<f", probe)
    try:
        event = event_pb2.Event.FromString(head + stencil[:at] + packed + stencil[at + 4 :])
        values = event.summary.value
        if (event.wall_time, event.step, len(values)) != (1, 1, 1):
            return False
        return bool(values[0].simple_value == probe or plain.scalar(values[0].tensor) == probe)
    except (DecodeError, FormatError):
        return False
