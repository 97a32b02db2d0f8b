"""The records of one event file: incremental, checksummed, and able to pass damage."""

import bisect
import os
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tb_nan_plugin.diagnosis.findings import Damage
from tb_nan_plugin.format import files
from tb_nan_plugin.format.events import checksum, checksums
from tb_nan_plugin.format.stats import Ints

MAX_RECORD_BYTES = 64 << 20
CHUNK_BYTES = 1 << 20  # stays in the processor's cache while it is checked and cut up
HEADER, FOOTER = 12, 4

_CHUNKS_IN_A_REQUEST = 4  # to a remote file, where each costs a round trip
_FINGERPRINT = 64
_MOST_RECORDS_AT_ONCE = 1 << 15
_HEADER = struct.Struct("<QI")
_FOOTER = struct.Struct("<I")
# Reads start over from this size after damage, so that each of many small holes costs little.
_SMALL_CHUNK_BYTES = 4 << 10
_MOST_FALSE_LENGTHS = 8  # long records that fail their checksum, each within the one before


class Records(NamedTuple):
    """Good records, which lie from `starts` to `ends` in a `chunk` that begins at `base`."""

    base: int = 0
    chunk: bytes = b""
    starts: Ints = np.empty(0, np.int64)
    ends: Ints = np.empty(0, np.int64)
    contents: Sequence[bytes] = ()


class RecordFile:
    def __init__(self, path: str) -> None:
        self.path = path
        self.name = os.fsencode(os.path.basename(path)).decode(errors="backslashreplace")
        self.offset = 0  # everything before it has been read or given up
        self.size = 0
        self._state = files.FileState(0)
        self._damage: list[Damage] = []
        self._trouble: Damage | None = None  # may pass: a cut-off tail, an unreadable file
        self._marks: dict[int, bytes] = {}
        self._lengths: dict[bytes, int] = {}
        self._lost = False  # looking for the next record, after damage
        self._stalled = False
        self._full_chunk = CHUNK_BYTES * (_CHUNKS_IN_A_REQUEST if files.is_remote(path) else 1)
        self._chunk_bytes = self._full_chunk
        self._false_end, self._false_lengths = 0, 0

    @property
    def damage(self) -> list[Damage]:
        return [*self._damage, self._trouble] if self._trouble else self._damage

    @property
    def pending(self) -> bool:
        return self.offset < self.size and not self._stalled

    def look(self) -> bool:
        """Notes the file's size. False if what was read before is no longer there."""
        try:
            state = files.state(self.path)
            if state != self._state:
                if any(files.read(self.path, o, len(m)) != m for o, m in self._marks.items()):
                    return False
                if state.size < self.offset:
                    return False
                self._state, self.size, self._stalled = state, state.size, False
                self._trouble = None
        except OSError as error:
            self._unreadable(error)
        return True

    def read_some(self) -> Records:
        """The good records in the next megabyte."""
        base, records = self.offset, Records()
        wanted = min(self._chunk_bytes, self.size - base)
        self._chunk_bytes = min(2 * self._chunk_bytes, self._full_chunk)
        try:
            chunk = files.read(self.path, base, wanted)
            if len(chunk) < wanted:
                raise OSError("it shrank while it was read")
            if self._lost:
                self._search(chunk)
            else:
                records = self._parse(chunk)
            if self.offset > base:
                end = min(self.offset - base, len(chunk))
                start = max(end - _FINGERPRINT, 0)
                head = self._marks.get(0) or chunk[: min(end, _FINGERPRINT)]
                self._marks = {base + start: chunk[start:end], 0: head}
        except OSError as error:
            self._unreadable(error)
        return records

    def give_up(self, offset: int, length: int, reason: str) -> None:
        """Reports a stretch as lost, joining it to the one before where they continue."""
        place = bisect.bisect_right(self._damage, offset, key=lambda one: one.offset)
        last = self._damage[place - 1] if place else None
        if last and last.reason == reason and offset <= last.offset + last.length:
            length = max(last.length, offset + length - last.offset)
            self._damage[place - 1] = Damage(self.name, last.offset, length, reason)
        else:
            self._damage.insert(place, Damage(self.name, offset, length, reason))

    def fetch(self, offset: int, length: int) -> bytes:
        """A record that was read before. If it is gone, reports damage and raises `OSError`."""
        try:
            record = self._read_record(offset, length)
        except OSError as error:
            self._unreadable(error)
            raise
        if record is None:
            self.give_up(offset, HEADER + length + FOOTER, "it changed after it was read")
            raise OSError(f"{self.path} has changed")
        return record

    def _parse(self, chunk: bytes) -> Records:
        # This loop runs once for every record, so it does as little as it can.
        position, known, available = 0, self._lengths.get, len(chunk)
        edges, contents = [0], list[bytes]()
        for _ in range(_MOST_RECORDS_AT_ONCE):
            start = position + HEADER
            length = known(chunk[position:start])
            if length is None:
                length = self._length(chunk[position:start]) if start <= available else None
                if length is None:
                    break
            position = start + length + FOOTER
            if position > available:
                break
            edges.append(position)
            contents.append(chunk[start : start + length])
        bounds = np.array(edges)
        footers = np.frombuffer(chunk, np.uint8)[bounds[1:, None] + np.arange(-FOOTER, 0)]
        bad = np.flatnonzero(footers.view("<u4").ravel() != checksums(contents))
        good = int(bad[0]) if len(bad) else len(contents)
        if not good:
            return self._difficult(chunk)
        base, bounds = self.offset, bounds[: good + 1]
        self.offset += edges[good]
        return Records(base, chunk, bounds[:-1] + HEADER, bounds[1:] - FOOTER, contents[:good])

    def _difficult(self, chunk: bytes) -> Records:
        """Deals with a first record that is long, cut off or damaged."""
        offset, left = self.offset, self.size - self.offset
        length = self._length(chunk[:HEADER]) if left >= HEADER else 0
        if length is None:
            self._lose("a damaged record header")
        elif length > MAX_RECORD_BYTES:
            self._lose(f"a record of {length} bytes, past the limit of {MAX_RECORD_BYTES}")
        elif HEADER + length + FOOTER > left:
            if not self._records_follow(offset + 1):
                self._stalled = True
                self._trouble = Damage(self.name, offset, left, "the last record is cut off")
            else:
                self._lose("a record with a false length")
        elif (record := self._try(offset, length)) is None:
            self._lose("a record that fails its checksum")
        else:
            self.offset += HEADER + length + FOOTER
            return Records(offset + HEADER, record, np.array([0]), np.array([length]), [record])
        return Records()

    def _try(self, offset: int, length: int) -> bytes | None:
        """A row of false headers must not have us read the same megabytes for each of them."""
        if offset >= self._false_end:
            self._false_lengths = 0
        elif self._false_lengths >= _MOST_FALSE_LENGTHS and length > _SMALL_CHUNK_BYTES:
            return None
        record = self._read_record(offset, length)
        if record is None:
            self._false_end = max(self._false_end, offset + length)
            self._false_lengths += 1
        return record

    def _read_record(self, offset: int, length: int) -> bytes | None:
        data = files.read(self.path, offset + HEADER, length + FOOTER)
        record = data[:length]
        return record if data[length:] == _FOOTER.pack(checksum(record)) else None

    def _lose(self, reason: str) -> None:
        self.give_up(self.offset, 1, reason)
        self.offset += 1
        self._lost, self._chunk_bytes = True, _SMALL_CHUNK_BYTES

    def _search(self, chunk: bytes) -> None:
        found = next((position for position, _ in self._headers(chunk)), None)
        # A header may straddle the end of the chunk, or be only half written.
        skipped = max(len(chunk) - HEADER + 1, 0) if found is None else found
        at_end = found is None and self.offset + len(chunk) == self.size
        self.give_up(self.offset, len(chunk) if at_end else skipped, self._damage[-1].reason)
        self.offset += skipped
        self._lost, self._stalled = found is None, at_end

    def _records_follow(self, start: int) -> bool:
        """Tells a false length, which has whole records after it, from a tail that is cut off."""
        wanted = _SMALL_CHUNK_BYTES
        while start + HEADER <= self.size:
            chunk = files.read(self.path, start, min(wanted, self.size - start))
            room = self.size - start - HEADER - FOOTER
            if any(position + length <= room for position, length in self._headers(chunk)):
                return True
            start, wanted = start + wanted - HEADER + 1, min(2 * wanted, CHUNK_BYTES)
        return False

    def _headers(self, chunk: bytes) -> Iterator[tuple[int, int]]:
        """The position and the length of each header that passes its checksum."""
        zero = np.frombuffer(chunk, np.uint8) == 0
        four = zero[:-3] & zero[1:-2] & zero[2:-1] & zero[3:]
        # A length is not 0, and fits in the first four of its eight bytes.
        for position in map(int, np.flatnonzero(~four[:-8] & four[4:-4])):
            if (length := self._length(chunk[position : position + HEADER])) is not None:
                yield position, length

    def _length(self, header: bytes) -> int | None:
        length, expected = _HEADER.unpack(header)
        if checksum(header[:8]) != expected:
            return None
        if len(self._lengths) < 1024:
            self._lengths[header] = length
        return int(length)

    def _unreadable(self, error: OSError) -> None:
        reason = f"the file cannot be read: {error.strerror or error}"
        self._trouble = Damage(self.name, self.offset, max(self.size - self.offset, 0), reason)
        self._state, self._stalled = files.FileState(-1), True
