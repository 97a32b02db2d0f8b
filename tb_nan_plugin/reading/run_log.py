"""One run: its event files, read as far as they go, and its verdict."""

import dataclasses
import math
import posixpath
import re
import threading
from collections.abc import Callable
from typing import NamedTuple

from tb_nan_plugin.diagnosis.diagnose import Relatives, diagnose
from tb_nan_plugin.diagnosis.evidence.ordinary import Curve, curves_of
from tb_nan_plugin.diagnosis.findings import Damage, training_of
from tb_nan_plugin.diagnosis.strict import raise_if_strict
from tb_nan_plugin.diagnosis.verdict import Verdict
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.reading.event_file import EventFile, Shared
from tb_nan_plugin.reading.ordinary.tables import TableFile, is_table

_OUR_FILE = re.compile(r"\.numerics(\.\d+)?$")
# Our file is named for when its recording began. The first record may be written much later.
_BEGAN = re.compile(r"events\.out\.tfevents\.(\d{1,12}\.\d{6})\.")
_WRITER = re.compile(r"tfevents\.\d+\.(?:\d{6}\.)?(.+\.\d+)\.\d+(\.v2|\.numerics(\.\d+)?)?$")


class Stint(NamedTuple):
    """The wall times between which one attempt of a run was being written."""

    attempt: int
    began: float
    ended: float
    trains: bool
    writer: str | None = None  # its host and its process, if the file's name has them


class RunLog:
    """Hold `lock` while looking into `timelines`, if another thread may be reading."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.training = training_of(name)
        self.lock = threading.RLock()
        self.revision = 0  # grows whenever the content changes
        self.timelines: list[Timeline] = []
        self.damage: list[Damage] = []  # what cannot be read
        self.unlisted: Damage | None = None
        self.relatives = Relatives()
        self._curves: list[Curve] | None = None
        self._shared = Shared()
        self._files: dict[str, EventFile | TableFile] = {}
        self._crash: Damage | None = None
        self._verdict: tuple[int, Verdict] | None = None

    @property
    def unused(self) -> bool:
        """Whether another program's writer made its files, and never wrote to them."""
        files = list(self._files.values())
        return not self.damage and all(
            f.bare and not _OUR_FILE.search(f.records.name) for f in files
        )

    @property
    def is_record(self) -> bool:
        """Whether it is the folder that a Monitor or a callback makes."""
        return posixpath.basename(self.name) == "numerics"

    @property
    def is_hparams(self) -> bool:
        """Whether `add_hparams` made the folder, for the final metrics of its parent."""
        spans = (timeline.span for timeline in self.timelines)
        has_hparams = any(plugin == "hparams" for plugin, _ in self._shared.metadata.values())
        return has_hparams and all(first == last for first, last in filter(None, spans))

    @property
    def paths(self) -> list[str]:
        return list(self._files)

    @property
    def too_new(self) -> bool:
        return any(file.too_new for file in self._files.values())

    @property
    def verdict(self) -> Verdict:
        with self.lock:
            if self._verdict is None or self._verdict[0] != self.revision:
                try:
                    verdict = diagnose(self.timelines, self.damage, relatives=self.relatives)
                except Exception as error:  # One bad run must not hide the others.
                    verdict = diagnose([], [*self.damage, _crash(error)])
                verdict = dataclasses.replace(verdict, run=self.name, training=self.training)
                self._verdict = (self.revision, verdict)
            return self._verdict[1]

    def curves(self) -> list[Curve]:
        """What its latest attempt has to show to its siblings."""
        with self.lock:
            if self._curves is None:
                self._curves = curves_of(self.timelines[-1]) if self.timelines else []
            return self._curves

    def stints(self) -> list[Stint]:
        """One for each attempt of ours, and one for each file of another writer."""
        with self.lock:
            attempts = {timeline: number for number, timeline in enumerate(self.timelines)}
            found: dict[object, Stint] = {}
            for file in self._files.values():
                line = file.timeline
                if line is None or line not in attempts or not math.isfinite(file.ended):
                    continue
                began = min(file.began, file.ended)
                if self.is_record and (named := _BEGAN.match(file.records.name)):
                    began = min(began, float(named[1]))
                trains = line.span is not None if self.is_record else file.shows_training
                writer = _WRITER.search(file.records.name)
                key = line if self.is_record else file
                known = found.get(
                    key, Stint(attempts[line], began, file.ended, trains, writer and writer[1])
                )
                found[key] = known._replace(
                    began=min(known.began, began), ended=max(known.ended, file.ended)
                )
            return list(found.values())

    def set_training(self, training: str) -> None:
        with self.lock:
            self.revision += training != self.training
            self.training = training

    def set_relatives(self, relatives: Relatives) -> None:
        with self.lock:
            self.revision += relatives != self.relatives
            self.relatives = relatives

    def look(self, paths: list[str], problem: str | None = None) -> int:
        """Takes the run's current files, and returns how many bytes are waiting.

        `problem` is why its folder cannot be listed, so that there may be more files.
        """
        with self.lock:
            self.unlisted = Damage("", 0, 0, problem) if problem else None
            if not all(p in paths and file.records.look() for p, file in self._files.items()):
                self._shared, self._files = Shared(), {}
                self._crash = None
                self._publish(changed=True)
            for path in paths:
                if path not in self._files:
                    self._files[path] = (
                        TableFile(path, self._shared.attempts)
                        if is_table(path)
                        else EventFile(path, self._shared)
                    )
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
        damage = [one for file in self._files.values() for one in file.records.damage]
        damage += filter(None, [self._crash, self.unlisted])
        if changed or damage != self.damage:
            self._shared.attempts.seal()
            self.timelines, self.damage = self._timelines_with_files(), damage
            self._curves = None
            self.revision += 1

    def _timelines_with_files(self) -> list[Timeline]:
        timelines, files = self._shared.attempts.timelines, list(self._files.values())
        # Other writers often leave a bare file beside a full one. Ours begins one only to fill it.
        ours = bool(files) and _OUR_FILE.search(files[-1].records.name)
        bare = files[-1:] if ours else files
        if bare and all(file.bare for file in bare) and not self._crash:
            timelines.append(Timeline())
        if self.unlisted and not timelines:
            timelines.append(Timeline())
        if not timelines:
            return timelines
        names: dict[Timeline, list[str]] = {timeline: [] for timeline in timelines}
        owner = timelines[0]  # A file that says nothing counts with the one before it.
        for file in files:
            owner = file.timeline if file.timeline in names else owner
            names[timelines[-1] if file is files[-1] and file.bare else owner].append(
                file.records.name
            )
        for timeline in timelines:
            timeline.files = names[timeline]
        return timelines


def _crash(error: Exception) -> Damage:
    raise_if_strict(error)
    return Damage("", 0, 0, f"the run could not be examined: {error!r:.200}")
