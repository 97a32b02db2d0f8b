"""Encodes and writes steps, off the training thread."""

import atexit
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator

import numpy as np

from tb_nan_plugin.format import block, stats
from tb_nan_plugin.format.events import Schema
from tb_nan_plugin.format.files import is_remote
from tb_nan_plugin.format.notes import Note, Remark
from tb_nan_plugin.format.pages import PageWriter
from tb_nan_plugin.format.schema import Key, Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.recording.faults import Faults
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.log.backlog import Pending
from tb_nan_plugin.recording.log.log_writer import LogWriter
from tb_nan_plugin.recording.log.privacy import POOLING, Privacy, Steps
from tb_nan_plugin.recording.log.recent import Recent
from tb_nan_plugin.recording.log.row_groups import Group, RowGroups

FLUSH_SECONDS = 3.0
HURRY_SECONDS = 0.25  # between hurried flushes, so that many skipped steps share one
# Each few uploads begin a new object. They come after a tenth of the recording's age, so that a
# short run is seen at once and a long one makes few objects. The limit is TensorFlow's own pace.
UPLOAD_AGE_SHARE = 0.1
MAX_UPLOAD_SECONDS = 120.0
_EXIT_SECONDS = 10.0  # how long the exit waits for the background thread

_Step = tuple[int, Layout, Floats]


class Journal:
    """The log of one recording. `add`, `note` and `hurry` never wait for the disk.

    A background thread writes every few seconds, and calls `watch` after it has written steps.
    It ends when training pauses, so that a fit that raised leaves no thread behind.

    In a forked child it takes nothing and writes nothing. Nor does it touch a lock there, since a
    thread of the parent may have held that at the fork.

    All rows pass through `privacy`, if there is one.
    """

    def __init__(
        self,
        folder: str,
        worker: int,
        watch: Callable[[], object],
        faults: Faults,
        privacy: Privacy | None = None,
    ) -> None:
        self.latest_step = 0
        self._watch, self._faults, self._privacy = watch, faults, privacy
        self._recent = Recent()
        self._log = LogWriter(folder, worker, self._remember)
        self._steps: deque[_Step] = deque()
        self._notes: deque[Note] = deque()
        self._groups = RowGroups()
        self._schemas: dict[Group, tuple[Schema, PageWriter]] = {}
        self._lock = threading.RLock()  # for encoding, and never held while writing
        self._thread: threading.Thread | None = None
        self._thread_lock = threading.Lock()
        self._wake = threading.Event()
        self._hurried = threading.Event()
        self._closed = threading.Event()  # until something more comes in
        self._remote = is_remote(folder)
        self._began = self._written = time.monotonic()
        self._process = os.getpid()

    @property
    def is_inherited(self) -> bool:
        """Whether this is a forked child's copy of its parent's journal."""
        return os.getpid() != self._process

    def add(
        self, step: int, layout: Layout, measured: Floats, without: Collection[Key] = ()
    ) -> None:
        """The rows in `without` are left blank, for another call to fill in."""
        if self.is_inherited:
            return
        if without:
            rows = layout.rows(measured)
            blank = [row for row, tensor in enumerate(layout.tensors) if tensor.key in without]
            rows[:, blank] = stats.blank(len(blank))
            layout, measured = Layout(layout.tensors, [[row] for row in range(len(rows.T))]), rows.T
        self._steps.append((step, layout, measured))
        self.latest_step = step
        self._keep_writing()
        if len(self._steps) == block.capacity(len(layout.tensors)):
            self._wake.set()

    def note(self, note: Note) -> None:
        if self.is_inherited:
            return
        self._remember(note)
        self._notes.append(note)
        self.latest_step = max(self.latest_step, note.step)
        self._keep_writing()

    def add_detail(self, step: int, tensors: tuple[Tensor, ...], values: Floats) -> None:
        """Further rows, as `values[field, row]`, of a step that was added already."""
        if self.is_inherited:
            return
        with self._lock:
            self._encode_steps(len(self._steps))
            self._encode_groups([Steps(tensors, [step], values[..., None].copy())])
        self._keep_writing()

    def hurry(self) -> None:
        """Has the background thread write at once. It is cheap enough for every step."""
        if self.is_inherited:
            return
        if not self._hurried.is_set():
            self._hurried.set()
            self._wake.set()
        self._keep_writing()

    def flush_soon(self) -> None:
        """At once on a local disk, where a kill would otherwise lose what waits."""
        if self._remote:
            self.hurry()
        else:
            self.flush()

    def flush(self, *, sync: bool = False, whole_blocks: bool = False) -> None:
        """Writes on the caller's thread. With `sync`, the disk itself has it afterwards."""
        if self.is_inherited:
            return
        with self._lock:
            notes = len(self._notes)  # counted first, so that no note overtakes its step
            self._encode_steps(self._in_whole_blocks() if whole_blocks else len(self._steps))
            self._encode_notes(notes)
        self._write(sync)

    def timeline(self) -> Timeline:
        """The notes and the flushed steps, as far as a verdict needs them: see `Recent`."""
        if self.is_inherited:
            return Timeline()
        with self._lock:
            return self._recent.timeline()

    def close(self) -> None:
        if self.is_inherited:
            return
        self.flush()
        if not self._closed.is_set():
            self._log.report_unwritten()
        self._closed.set()
        with self._thread_lock:
            if self._thread:
                self._wake.set()
            else:
                self._release_exit()

    def _remember(self, note: Note) -> None:
        with self._lock:
            self._recent.note(note)

    def _in_whole_blocks(self) -> int:
        count = len(self._steps)
        if not count or self._notes:
            return count
        return count - count % block.capacity(len(self._steps[0][1].tensors))

    def _encode_steps(self, count: int) -> None:
        if count:
            self._recent.make_room()
        self._encode_groups(list(_by_layout([self._steps.popleft() for _ in range(count)])))

    def _encode_groups(self, parts: list[Steps]) -> None:
        if self._privacy and (step := self._privacy.protect(parts)) is not None:
            self._remember(remark := Remark(step, POOLING))
            self._notes.append(remark)
        for tensors, _, _ in parts:
            self._groups.refine(tensors)
        found: dict[Group, tuple[list[int], list[Floats]]] = {}
        for tensors, steps, values in parts:
            for group, rows in self._groups.split(tensors).items():
                all_steps, all_values = found.setdefault(group, ([], []))
                all_steps += steps
                all_values.append(values.take(rows, axis=1))
        for group, (steps, pieces) in found.items():
            order = np.argsort(steps, kind="stable")
            self._encode(group, sorted(steps), np.concatenate(pieces, axis=-1).take(order, axis=-1))

    def _encode_notes(self, count: int) -> None:
        for _ in range(count):
            self._log.put_note(self._notes.popleft())

    def _encode(self, group: Group, steps: list[int], values: Floats) -> None:
        tensors = group.tensors
        if (known := self._schemas.get(group)) is None:
            schema = self._log.new_schema(tensors)
            known = self._schemas[group] = (schema, PageWriter(schema.id))
        (schema, pages), room = known, block.capacity(len(tensors))
        for start in range(0, len(steps), room):
            some = steps[start : start + room]
            data = block.encode(schema.id, np.array(some), values[..., start : start + room])
            lasting = self._recent.add(tensors, block.Block(data))
            records = pages.records(data, time.time())
            self._log.put(Pending(records, some[0], some[-1], schema, routine=not lasting))

    def _write(self, sync: bool = False) -> None:
        self._log.write(sync=sync)
        self._written = time.monotonic()

    def _keep_writing(self) -> None:
        if self._closed.is_set():
            self._closed.clear()
        if self._thread:
            return
        with self._thread_lock:
            if self._thread or self._start_thread():
                return
        self.flush()

    def _start_thread(self) -> bool:
        if not threading.current_thread().is_alive():  # The main thread runs its exit hooks.
            return False
        atexit.unregister(self._at_exit)
        atexit.register(self._at_exit)
        self._thread = threading.Thread(target=self._work, name="numerics", daemon=True)
        try:
            self._thread.start()
        except RuntimeError:  # The system has no thread to spare.
            self._thread = None
        return self._thread is not None

    def _release_exit(self) -> None:
        """The exit hook keeps the journal alive, and through `watch` the model."""
        if not (self._steps or self._notes or self._log.waiting):
            atexit.unregister(self._at_exit)

    def _at_exit(self) -> None:
        if not self.is_inherited:
            thread = self._thread
            self.close()
            if thread:
                thread.join(_EXIT_SECONDS)

    def _work(self) -> None:
        while True:
            woken = self._wake.wait(FLUSH_SECONDS)
            self._wake.clear()
            if self._retires():
                return
            hurried = self._hurried.is_set()
            self._hurried.clear()
            with self._faults.contained("Some steps were not recorded"):
                self._take_turn(hurried, whole_blocks=woken and not hurried)
            if hurried:
                self._closed.wait(FLUSH_SECONDS if self._remote else HURRY_SECONDS)

    def _take_turn(self, hurried: bool, *, whole_blocks: bool) -> None:
        has_steps = bool(self._steps)
        if hurried or self._write_is_due():
            self.flush(whole_blocks=whole_blocks)
        else:
            with self._lock:
                self._encode_steps(self._in_whole_blocks() if whole_blocks else len(self._steps))
        if has_steps:
            self._watch()

    def _write_is_due(self) -> bool:
        now = time.monotonic()
        pause = min(UPLOAD_AGE_SHARE * (now - self._began), MAX_UPLOAD_SECONDS)
        return not self._remote or now - self._written >= pause

    def _retires(self) -> bool:
        """Whether the thread ends now. Whatever comes in after this starts another."""
        with self._thread_lock:
            thread, self._thread = self._thread, None
            retrying = self._log.waiting and not self._closed.is_set()
            if self._steps or retrying or self._notes:
                self._thread = thread
                return False
            self._release_exit()
            self._hurried.clear()
            return True


def _by_layout(taken: list[_Step]) -> Iterator[Steps]:
    by_layout: dict[Layout, list[tuple[int, Floats]]] = {}
    for step, layout, measured in taken:
        by_layout.setdefault(layout, []).append((step, measured))
    for layout, entries in by_layout.items():
        steps, values = zip(*entries, strict=True)
        yield Steps(layout.tensors, list(steps), layout.expand(np.array(values)))
