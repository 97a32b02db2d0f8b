"""The records of one event file: incremental, checksummed, and able to pass damage."""

import os
import re
import struct
from collections.abc import Iterator

from tb_nan_plugin.diagnosis.verdict import Gap
from tb_nan_plugin.format.events import checksum
from tb_nan_plugin.reading import files

MAX_RECORD_BYTES = 64 << 20
CHUNK_BYTES = 4 << 20
HEADER, FOOTER = 12, 4

_FINGERPRINT = 64
_HEADER = struct.Struct("<QI")
_FOOTER = struct.Struct("<I")
# A length that is not 0 and fits in four of its eight bytes.
_MAYBE_HEADER = re.compile(rb"(?=(?!\0{4}).{4}\0{4}.{4})", re.DOTALL)


class RecordFile:
    def __init__(self, path: str) -> None:
        self.path = path
        self.name = os.fsencode(os.path.basename(path)).decode(errors="backslashreplace")
        self.offset = 0  # everything before it has been read or given up
        self.size = 0
        self._state = files.FileState(0)
        self._gaps: list[Gap] = []
        self._trouble: Gap | None = None  # may pass: a cut-off tail, an unreadable file
        self._marks: dict[int, bytes] = {}
        self._lengths: dict[bytes, int] = {}
        self._lost = False  # looking for the next record, after damage
        self._stalled = False

    @property
    def gaps(self) -> list[Gap]:
        return [*self._gaps, self._trouble] if self._trouble else self._gaps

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

    def read_some(self) -> Iterator[tuple[int, bytes]]:
        """The good records in the next few megabytes, each with its offset."""
        base = self.offset
        try:
            chunk = files.read(self.path, base, min(CHUNK_BYTES, self.size - base))
            if len(chunk) < min(CHUNK_BYTES, self.size - base):
                raise OSError("it shrank while it was read")
            if self._lost:
                self._search(chunk)
            else:
                yield from self._parse(chunk)
            if self.offset > base:
                end = min(self.offset - base, len(chunk))
                start = max(end - _FINGERPRINT, 0)
                head = self._marks.get(0) or chunk[: min(end, _FINGERPRINT)]
                self._marks = {base + start: chunk[start:end], 0: head}
        except OSError as error:
            self._unreadable(error)

    def give_up(self, offset: int, length: int, reason: str) -> None:
        """Reports a stretch as lost, joining it to the one before where they continue."""
        if self._gaps:
            last = self._gaps[-1]
            if last.reason == reason and offset <= last.offset + last.length:
                offset, length = last.offset, offset + length - last.offset
                self._gaps.pop()
        self._gaps.append(Gap(self.name, offset, length, reason))

    def fetch(self, offset: int, length: int) -> bytes | None:
        """A record that was read before, or None if it has changed since."""
        try:
            data = files.read(self.path, offset + HEADER, length + FOOTER)
        except OSError:
            return None
        record = data[:length]
        return record if data[length:] == _FOOTER.pack(checksum(record)) else None

    def _parse(self, chunk: bytes) -> Iterator[tuple[int, bytes]]:
        base, position, lengths, available = self.offset, 0, self._lengths, len(chunk)
        footer = _FOOTER.unpack_from
        while position + HEADER <= available:
            start = position + HEADER
            length = lengths.get(chunk[position:start]) or self._length(chunk[position:start])
            if length is None or (end := start + length) + FOOTER > available:
                break
            record = chunk[start:end]
            if checksum(record) != footer(chunk, end)[0]:
                break
            yield base + position, record
            position = end + FOOTER
        self.offset = base + position
        if position == 0:
            yield from self._difficult(chunk)

    def _difficult(self, chunk: bytes) -> Iterator[tuple[int, bytes]]:
        """Deals with a first record that is long, cut off or damaged."""
        offset, left = self.offset, self.size - self.offset
        length = self._length(chunk[:HEADER]) if left >= HEADER else 0
        if length is None:
            self._lose("a damaged record header")
        elif length > MAX_RECORD_BYTES:
            self._lose(f"a record of {length} bytes, past the limit of {MAX_RECORD_BYTES}")
        elif HEADER + length + FOOTER > left:
            if self._next_record(chunk, 1) is None:
                self._stalled = True
                self._trouble = Gap(self.name, offset, left, "the last record is cut off")
            else:
                self._lose("a record with a false length")
        elif (record := self.fetch(offset, length)) is None:
            self._lose("a record that fails its checksum")
        else:
            self.offset += HEADER + length + FOOTER
            yield offset, record

    def _lose(self, reason: str) -> None:
        self.give_up(self.offset, 1, reason)
        self.offset += 1
        self._lost = True

    def _search(self, chunk: bytes) -> None:
        found = self._next_record(chunk, 0, whole=False)
        # A header may straddle the end of the chunk, or be only half written.
        skipped = max(len(chunk) - HEADER + 1, 0) if found is None else found
        at_end = found is None and self.offset + len(chunk) == self.size
        self.give_up(self.offset, len(chunk) if at_end else skipped, self._gaps[-1].reason)
        self.offset += skipped
        self._lost, self._stalled = found is None, at_end

    def _next_record(self, chunk: bytes, start: int, *, whole: bool = True) -> int | None:
        for match in _MAYBE_HEADER.finditer(chunk, start):
            position = match.start()
            length = self._length(chunk[position : position + HEADER])
            if length is None:
                continue
            if not whole or self.offset + position + HEADER + length + FOOTER <= self.size:
                return position
        return None

    def _length(self, header: bytes) -> int | None:
        length, expected = _HEADER.unpack(header)
        if checksum(header[:8]) != expected:
            return None
        if len(self._lengths) < 1024:
            self._lengths[header] = length
        return int(length)

    def _unreadable(self, error: OSError) -> None:
        reason = f"the file cannot be read: {error.strerror or error}"
        self._trouble = Gap(self.name, self.offset, max(self.size - self.offset, 0), reason)
        self._state, self._stalled = files.FileState(-1), True
