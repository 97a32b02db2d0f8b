"""Gets one recording's records into event files, through full disks and deleted files."""

import dataclasses
import itertools
import os
import secrets
import socket
import threading
import time
from collections import deque
from collections.abc import Callable

from tb_nan_plugin.format import documents, events
from tb_nan_plugin.format.events import Schema
from tb_nan_plugin.format.notes import Hazard, Note, Start, Unrecorded
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.log.backlog import Backlog, Pending
from tb_nan_plugin.recording.log.log_file import LogFile
from tb_nan_plugin.recording.messages import complain, say

_serial = itertools.count()


class LogWriter:
    """Any thread may `put` without waiting. Each file can be read without the others.

    `on_loss` is told of each stretch of steps that will never be on disk.
    """

    def __init__(self, folder: str, worker: int, on_loss: Callable[[Unrecorded], None]) -> None:
        self._folder, self._worker, self._on_loss = folder, worker, on_loss
        # Files sort by name into the order in which their recordings began.
        seconds, fraction = divmod(time.time_ns() // 1000, 10**6)
        name = f"events.out.tfevents.{seconds}.{fraction:06}.{socket.gethostname()}"
        self._stem = os.path.join(folder, f"{name}.{os.getpid()}.{next(_serial)}.numerics")
        self._recording = secrets.token_hex(8)  # not from `random`, which the user may seed
        self._schema_ids = itertools.count()
        self._preamble: list[Pending] = []  # the notes that every file repeats
        self._incoming: deque[Pending] = deque()
        self._backlog = Backlog()
        self._lock = threading.Lock()
        self._files = 1
        self._file = LogFile.at(self._stem)
        self._file_schemas: set[int] = set()
        self._file_steps: list[int] = []  # the first and the last
        self._error: OSError | None = None  # the latest, even if writing works again

    @property
    def waiting(self) -> bool:
        return bool(self._incoming or self._backlog.entries)

    def new_schema(self, tensors: tuple[Tensor, ...]) -> Schema:
        return Schema(tensors, next(self._schema_ids), self._worker, self._recording)

    def put(self, entry: Pending) -> None:
        self._incoming.append(entry)

    def put_note(self, note: Note) -> None:
        if isinstance(note, Start):
            note = dataclasses.replace(note, worker=self._worker, recording=self._recording)
        entry = Pending(events.note_record(note, time.time()), note.step, note.step)
        self.put(entry)
        if isinstance(note, Start | Hazard):
            self._preamble.append(entry)

    def write(self, *, sync: bool = False) -> None:
        """What cannot be written waits for the next call."""
        with self._lock:
            while self._incoming:
                self._backlog.add(self._incoming.popleft())
            if not self._backlog.entries:
                return
            if self._file.is_gone():
                self._file.spent = True
                if self._file_steps:
                    first, last = self._file_steps
                    self._add_loss(Unrecorded(first, last, "the log file was deleted"))
            while error := self._try(sync):
                if not self._file.spent:
                    self._wait_out(error)
                    return

    def report_unwritten(self) -> None:
        """Says what is lost if the process ends now."""
        with self._lock:
            steps = [entry.first for entry in self._backlog.entries]
            steps += [first for first, _ in self._backlog.dropped]
        if steps:
            say(f"The log in {self._folder} is incomplete from step {min(steps)} on.")

    def _add_loss(self, loss: Unrecorded) -> None:
        resumed = self._backlog.entries[0].first
        self._backlog.add(Pending(events.note_record(loss, time.time()), resumed, resumed))
        self._on_loss(loss)

    def _try(self, sync: bool) -> OSError | None:
        if self._file.spent:
            self._files += 1
            self._file = LogFile.at(f"{self._stem}.{self._files}")
            self._file_schemas, self._file_steps = set(), []
        entries = self._backlog.entries
        reason = f"the log could not be written: {self._error}"
        losses = [Unrecorded(first, last, reason) for first, last in self._backlog.dropped]
        records, schemas = self._records(entries)
        records += [events.note_record(loss, time.time()) for loss in losses]
        try:
            self._file.append(b"".join(records), sync=sync)
        except OSError as error:
            return error
        self._file_schemas |= schemas
        steps = [step for entry in entries if entry.schema for step in (entry.first, entry.last)]
        if steps := steps + self._file_steps:
            self._file_steps = [min(steps), max(steps)]
        self._backlog.clear()
        for loss in losses:
            self._on_loss(loss)
            say(f"Writing works again. Steps {loss.step} to {loss.last} are not in the log.")
        return None

    def _records(self, entries: list[Pending]) -> tuple[list[bytes], set[int]]:
        """What the current file needs to hold the entries, and the schemas that it gains."""
        now, needed = time.time(), dict[int, tuple[Schema, int]]()
        for entry in entries:
            if entry.schema and entry.schema.id not in self._file_schemas:
                needed.setdefault(entry.schema.id, (entry.schema, entry.first))
        records = []
        if not self._file.size:
            records.append(events.file_header(now))
            entries = list(dict.fromkeys(self._preamble + entries))
        for schema, step in needed.values():
            records.append(events.record(events.SCHEMA, documents.dump(schema), step, now))
        return records + [entry.data for entry in entries], set(needed)

    def _wait_out(self, error: OSError) -> None:
        if self._error is None:
            complain(
                f"Cannot write to {self._folder} ({error}). Steps are no longer recorded on disk "
                "until that is mended, and the latest wait in memory. Training goes on, and a "
                "failure is still reported here."
            )
        self._error = error
        self._backlog.trim()
