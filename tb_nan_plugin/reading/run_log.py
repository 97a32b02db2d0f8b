"""One run: its event files, read as far as they go, and its verdict."""

import dataclasses
import threading
from collections.abc import Callable

from tb_nan_plugin.diagnosis.diagnose import diagnose
from tb_nan_plugin.diagnosis.verdict import Damage, Verdict
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.reading.attempts import Attempts
from tb_nan_plugin.reading.event_file import EventFile, Metadata


class RunLog:
    """Hold `lock` while looking into `timelines`, if another thread may be reading."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.lock = threading.RLock()
        self.revision = 0  # grows whenever the content changes
        self.timelines: list[Timeline] = []
        self._attempts = Attempts()
        self._files: dict[str, EventFile] = {}
        self._metadata: Metadata = {}
        self._crash: Damage | None = None
        self._gaps: list[Damage] = []
        self._verdict: tuple[int, Verdict] | None = None

    @property
    def gaps(self) -> list[Damage]:
        return self._gaps

    @property
    def too_new(self) -> bool:
        return any(file.too_new for file in self._files.values())

    @property
    def verdict(self) -> Verdict:
        with self.lock:
            if self._verdict is None or self._verdict[0] != self.revision:
                try:
                    verdict = diagnose(self.timelines, self.gaps)
                except Exception as error:  # One bad run must not hide the others.
                    verdict = diagnose([], [*self.gaps, _crash(error)])
                self._verdict = (self.revision, dataclasses.replace(verdict, run=self.name))
            return self._verdict[1]

    def look(self, paths: list[str]) -> int:
        """Takes the run's current files, and returns how many bytes are waiting."""
        with self.lock:
            if not all(p in paths and file.records.look() for p, file in self._files.items()):
                self._attempts, self._files, self._metadata = Attempts(), {}, {}
                self._crash = None
                self._publish(changed=True)
            for path in paths:
                if path not in self._files:
                    self._files[path] = EventFile(path, self._attempts, self._metadata)
                    self._files[path].records.look()
            waiting = (file.records for file in self._files.values() if file.records.pending)
            return sum(records.size - records.offset for records in waiting)

    def read(self, advance: Callable[[int], None]) -> None:
        """Reads what is waiting, a piece at a time, so that queries can come in between."""
        changed = False
        for file in self._files.values():
            while file.records.pending and not self._crash:
                with self.lock:
                    before = file.records.offset
                    try:
                        file.read_some()
                    except Exception as error:
                        self._crash = _crash(error)
                changed = True
                advance(file.records.offset - before)
        with self.lock:
            self._publish(changed)

    def _publish(self, changed: bool) -> None:
        gaps = [gap for file in self._files.values() for gap in file.records.gaps]
        gaps += [self._crash] if self._crash else []
        if changed or gaps != self._gaps:
            self._attempts.seal()
            self.timelines, self._gaps = self._attempts.timelines, gaps
            self.revision += 1


def _crash(error: Exception) -> Damage:
    return Damage("", 0, 0, f"the run could not be examined: {error!r:.200}")
