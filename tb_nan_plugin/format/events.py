"""Our records as TensorBoard events, and events as the records of a file."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass

import google_crc32c
import numpy as np
from tensorboard.compat.proto import event_pb2, summary_pb2, types_pb2

from tb_nan_plugin.format import documents
from tb_nan_plugin.format.notes import NOTE_TYPES, Note
from tb_nan_plugin.format.schema import (
    FORMAT_VERSION,
    PLUGIN_NAME,
    FormatError,
    NewerFormatError,
    Tensor,
)
from tb_nan_plugin.format.stats import Ints

CALL, SCHEMA, BLOCK, PAGE = "call", "schema", "block", "page"


@dataclass(frozen=True)
class Schema:
    """The tensors of a summary call, or of the blocks in this file that name `id`."""

    tensors: tuple[Tensor, ...]
    id: int = 0
    worker: int = 0
    recording: str = ""  # the same in all the files that one recorder writes


def metadata(kind: str, body: bytes = b"") -> summary_pb2.SummaryMetadata:
    """Only the rare kinds have a data class. It makes TensorBoard keep a few in memory."""
    result = summary_pb2.SummaryMetadata()
    result.plugin_data.plugin_name = PLUGIN_NAME
    result.plugin_data.content = b"%d %s\n%s" % (FORMAT_VERSION, kind.encode(), body)
    if kind in (CALL, SCHEMA, "start"):
        result.data_class = summary_pb2.DATA_CLASS_TENSOR
    return result


def parse_content(content: bytes) -> tuple[str, bytes]:
    """The kind and body that `metadata` wrote."""
    head, _, body = content.partition(b"\n")
    version, _, kind = head.partition(b" ")
    if not version.isdigit() or len(version) > 9:
        raise FormatError("a record with no format version")
    if int(version) > FORMAT_VERSION:
        raise NewerFormatError(int(version))
    return kind.decode(errors="replace"), body


def call_metadata(tensors: tuple[Tensor, ...]) -> summary_pb2.SummaryMetadata:
    return metadata(CALL, documents.dump(Schema(tensors)))


def file_header(wall_time: float) -> bytes:
    event = event_pb2.Event(wall_time=wall_time, file_version="brain.Event:2")
    return frame(event.SerializeToString())


def record(kind: str, payload: bytes, step: int, wall_time: float) -> bytes:
    event = event_pb2.Event(wall_time=wall_time, step=step)
    value = event.summary.value.add(tag=f"{PLUGIN_NAME}/{kind}", metadata=metadata(kind))
    value.tensor.dtype = types_pb2.DT_STRING
    value.tensor.string_val.append(payload)
    return frame(event.SerializeToString())


# A block's event around its payload. V stands for a varint: the step, and then nested lengths.
_VARINT = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
_BLOCK_HEAD = re.compile(
    rb"\x09.{8}(?:\x10V)?\x2aV\x0aV\x0a\x0enumerics/block\x42V\x08\x07\x42V(.{12})".replace(
        b"V", _VARINT
    ),
    re.DOTALL,
)
_BLOCK_TAIL = summary_pb2.Summary.Value(metadata=metadata(BLOCK)).SerializeToString()


def block_shapes(events: Sequence[bytes]) -> Ints:
    """`[event]`: the schema, tensors and steps of each block that is just as `record` writes it.

    They are 0 for any other event. A slow run has a million blocks, too many for protobuf.
    """
    heads = [event.endswith(_BLOCK_TAIL) and _BLOCK_HEAD.match(event) for event in events]
    shapes = b"".join([head[1] if head else bytes(12) for head in heads])
    return np.frombuffer(shapes, "<u4").reshape(-1, 3).astype(np.int64)


def block_payload(event: bytes, position: int = 0) -> bytes | memoryview:
    """The block in an event's value at `position`. If it is as `record` writes it, uncopied."""
    if event.endswith(_BLOCK_TAIL) and (head := _BLOCK_HEAD.match(event)):
        return memoryview(event)[head.start(1) : -len(_BLOCK_TAIL)]
    return bytes(event_pb2.Event.FromString(event).summary.value[position].tensor.string_val[0])


def wall_time_of(block_event: bytes) -> float:
    """Of an event that `block_shapes` knows."""
    return float(struct.unpack_from("<d", block_event, 1)[0])


def note_record(note: Note, wall_time: float) -> bytes:
    kind = next(kind for kind, cls in NOTE_TYPES.items() if isinstance(note, cls))
    return record(kind, documents.dump(note), note.step, wall_time)


def checksum(data: bytes) -> int:
    """TFRecord's masked CRC-32C."""
    return int(_mask(google_crc32c.value(data)))


def checksums(records: Sequence[bytes]) -> np.ndarray:
    crcs = np.fromiter(map(google_crc32c.value, records), np.int64, len(records))
    return np.asarray(_mask(crcs))


def _mask(crc: int | np.ndarray) -> int | np.ndarray:
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def frame(data: bytes) -> bytes:
    length = struct.pack("<Q", len(data))
    return b"".join(
        [length, struct.pack("<I", checksum(length)), data, struct.pack("<I", checksum(data))]
    )
