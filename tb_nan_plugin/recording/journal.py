"""Encodes and writes steps, off the training thread."""

import atexit
import threading
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from tb_nan_plugin.format import block, documents, events
from tb_nan_plugin.format.notes import Note
from tb_nan_plugin.format.pages import PageWriter
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.log_file import LogFile
from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.recent import Recent

FLUSH_SECONDS = 3.0


class Journal:
    """`watch` is called after each write of the background thread."""

    def __init__(self, folder: str, worker: int, watch: Callable[[], None]) -> None:
        self._file, self._worker, self._watch = LogFile(folder), worker, watch
        self._recent = Recent()
        self._steps: deque[tuple[int, Layout, Floats]] = deque()
        self._notes: deque[Note] = deque()
        self._schemas: dict[tuple[Tensor, ...], PageWriter] = {}
        self._lock = threading.RLock()
        self._wake = threading.Event()
        self._running = False

    def add(self, step: int, layout: Layout, measured: Floats) -> None:
        self._steps.append((step, layout, measured))
        if not self._running:
            self._running = True
            atexit.register(self.flush)
            threading.Thread(target=self._work, name="numerics", daemon=True).start()
        elif len(self._steps) == block.capacity(len(layout.tensors)):
            self._wake.set()

    def note(self, note: Note) -> None:
        with self._lock:
            self._recent.notes.append(note)
            self._notes.append(note)

    def add_detail(self, step: int, tensors: tuple[Tensor, ...], values: Floats) -> None:
        """Further rows of a step that is written already."""
        with self._lock:
            self._file.append(self._records(tensors, [step], values[..., None]), step)

    def flush(self, *, sync: bool = False, whole_blocks: bool = False) -> None:
        with self._lock:
            count = len(self._steps)
            if whole_blocks and count:
                count -= count % block.capacity(len(self._steps[0][1].tensors))
            taken = [self._steps.popleft() for _ in range(count)]
            # An eager step has a new layout each time, but mostly the same tensors.
            groups: dict[tuple[Tensor, ...], list[tuple[int, Floats]]] = {}
            by_layout: dict[Layout, list[tuple[int, Floats]]] = {}
            for step, layout, measured in taken:
                by_layout.setdefault(layout, []).append((step, measured))
            for layout, entries in by_layout.items():
                values = layout.expand(np.array([measured for _, measured in entries]))
                group = groups.setdefault(layout.tensors, [])
                group += zip((step for step, _ in entries), np.moveaxis(values, -1, 0), strict=True)
            records = []
            for tensors, entries in groups.items():
                entries.sort(key=lambda entry: entry[0])
                values = np.stack([values for _, values in entries], axis=-1)
                records.append(self._records(tensors, [step for step, _ in entries], values))
            first = taken[0][0] if taken else self._notes[0].step if self._notes else 0
            while self._notes and self._schemas:  # A file's notes follow its first schema.
                records.append(events.note_record(self._notes.popleft(), time.time()))
            self._file.append(b"".join(records), first, sync=sync)

    def timeline(self) -> Timeline:
        with self._lock:
            return self._recent.timeline()

    def forget(self) -> None:
        """Lets the next verdict start afresh, after a failing step was undone."""
        with self._lock:
            self._recent = Recent()

    def close(self) -> None:
        self.flush()
        self._wake.set()

    def _records(self, tensors: tuple[Tensor, ...], steps: list[int], values: Floats) -> bytes:
        if not tensors:
            return b""
        records, now = [], time.time()
        if tensors not in self._schemas:
            self._schemas[tensors] = PageWriter(len(self._schemas))
            schema = events.Schema(tensors, self._schemas[tensors].schema, self._worker)
            records.append(events.record(events.SCHEMA, documents.dump(schema), steps[0], now))
        writer, room = self._schemas[tensors], block.capacity(len(tensors))
        for start in range(0, len(steps), room):
            some = slice(start, start + room)
            data = block.encode(writer.schema, np.array(steps[some]), values[..., some])
            self._recent.add(tensors, block.Block(data))
            records.append(writer.records(data, now))
        return b"".join(records)

    def _work(self) -> None:
        """Ends once training has paused, so that a fit that raised leaves no thread behind."""
        while True:
            full = self._wake.wait(FLUSH_SECONDS)
            self._wake.clear()
            if not self._steps:
                break
            try:
                self.flush(whole_blocks=full)
                self._watch()
            except Exception as error:
                complain(f"Some steps were not recorded ({error!r:.300}). Training goes on.")
        atexit.unregister(self.flush)
        self._running = False
        self.flush()  # A step may have come in just now.
