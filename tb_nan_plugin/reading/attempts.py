"""Sorts a run's records into timelines, so that a restart never erases what came before it."""

from dataclasses import dataclass, field, replace

from tb_nan_plugin.format.events import Schema
from tb_nan_plugin.format.notes import End, Hazard, Note, Start
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.reading.parts import Collector

# Threads that share a writer log out of order, and would otherwise restart at every other point.
MOST_ATTEMPTS = 500
_LAG = 2


class Tag:
    """One series of one file. `key` is the same for that series in every file."""

    __slots__ = ("attempt", "collector", "cursor", "key", "paces", "tensors")

    def __init__(self, key: object, tensors: tuple[Tensor, ...]) -> None:
        self.key, self.tensors = key, tensors
        first = tensors[0]
        self.paces = first.phase is not None and not first.by_epoch
        self.attempt: _Joined | None = None
        self.collector: Collector
        self.cursor: _Cursor


@dataclass(slots=True)
class _Cursor:
    step: int
    writer: "Writer"
    tensor: Tensor
    column: int
    pace: int = 0  # the attempt's, when this step was written


@dataclass(eq=False)
class _Joined:
    timeline: Timeline = field(default_factory=Timeline)
    cursors: dict[object, _Cursor] = field(default_factory=dict)
    sessions: list["_Recording"] = field(default_factory=list)
    pace: int = 0  # the highest step so far of a loss, a gradient or a weight

    def mark_epochs(self) -> None:
        """An ordinary tag whose steps lag far behind those of the others counts epochs."""
        tensors = self.timeline.tensors
        for cursor in self.cursors.values():
            tensor = cursor.tensor
            if tensor.plain and not tensor.by_epoch:
                lags = cursor.pace > _LAG * (cursor.step + 1)
                marked = replace(tensor, traits=(*tensor.traits, "epoch")) if lags else tensor
                tensors[cursor.column] = marked


@dataclass(eq=False)
class _Recording:
    """One recorder on one worker, from its first step to its close. It may fill several files."""

    attempt: _Joined
    worker: int
    trains: bool  # or else it only evaluates or predicts
    first_step: int
    last_step: int
    closes: bool = False
    end: End | None = None
    repeated: set[str] = field(default_factory=set)  # the notes with which each file opens


@dataclass(eq=False)
class Writer:
    """Where one file's records go."""

    attempt: _Joined | None = None
    session: _Recording | None = None  # for a file of blocks


def _trains(start: Start | None) -> bool:
    return start is None or start.during == "training"


class Attempts:
    def __init__(self) -> None:
        self._attempts: list[_Joined] = []
        self._unsealed: set[Collector] = set()
        self._recordings: dict[str, _Recording] = {}
        self._workers: set[int] = set()

    @property
    def timelines(self) -> list[Timeline]:
        return [a.timeline for a in self._attempts if a.sessions or a.timeline.span]

    def add_point(self, writer: Writer, tag: Tag, step: int, point: float | Floats) -> None:
        """A tag that goes back, or repeats another file's step, marks a restart."""
        if tag.attempt is None or tag.attempt is not writer.attempt:
            self._bind(writer, tag, step)
        elif (
            step <= tag.cursor.step
            and (step < tag.cursor.step or tag.cursor.writer is not writer)
            and len(self._attempts) < MOST_ATTEMPTS
        ):
            writer.attempt = self._begin()
            self._bind(writer, tag, step)
        attempt, cursor, collector = tag.attempt, tag.cursor, tag.collector
        assert attempt
        if step > attempt.pace and tag.paces:
            attempt.pace = step
        cursor.step, cursor.writer, cursor.pace = step, writer, attempt.pace
        if not collector.steps:
            self._unsealed.add(collector)
        collector.steps.append(step)
        collector.points.append(point)
        if len(collector.steps) >= collector.room:
            collector.seal()

    def open_session(
        self, writer: Writer, schema: Schema, step: int, start: Start | None
    ) -> _Recording:
        """Places a file of blocks beside its fellow workers, or after what it carries on."""
        session = self._recordings.get(schema.recording)
        if session is None:
            trains, carries_on = _trains(start), self._carries_on(schema.worker, step, start)
            attempt = self._fellows(schema.worker, step, trains)
            attempt = attempt or (self._latest() if carries_on else self._begin())
            session = _Recording(attempt, schema.worker, trains, step, step)
            attempt.sessions.append(session)
            if schema.recording:
                self._recordings[schema.recording] = session
        writer.attempt, writer.session = session.attempt, session
        return session

    def add_note(self, session: _Recording, note: Note) -> None:
        if isinstance(note, Start | Hazard):
            if repr(note) in session.repeated:
                return
            session.repeated.add(repr(note))  # A note that holds NaN does not equal itself.
        if isinstance(note, Start):
            session.closes = note.closes
        elif isinstance(note, End):
            session.end = note
        session.attempt.timeline.notes.append(note)

    def _fellows(self, worker: int, step: int, trains: bool) -> _Joined | None:
        """The first attempt in which other workers began at this step, and this one is missing."""
        self._workers.add(worker)
        if len(self._workers) == 1:
            return None
        for attempt in self._attempts:
            there = {
                s.worker for s in attempt.sessions if (s.first_step, s.trains) == (step, trains)
            }
            if there and worker not in there:
                return attempt
        return None

    def _carries_on(self, worker: int, step: int, start: Start | None) -> bool:
        """Whether a recording belongs to the latest attempt."""
        sessions = self._latest().sessions
        trained = [session for session in sessions if session.trains]
        if not _trains(start) or (sessions and not trained):
            return bool(start and start.continues)
        if any(session.last_step >= step for session in trained):
            return False
        before = next((s for s in reversed(trained) if s.worker == worker), None)
        if before is None or not before.closes:
            return True
        if before.end is None or before.end.ended != "finished":
            return False
        # Weights that were non-finite, and are so no longer, have come from a checkpoint.
        return not (before.end.poisoned and start and not start.bad_weights)

    def seal(self) -> None:
        """Makes every point so far visible."""
        while self._unsealed:
            self._unsealed.pop().seal()
        for attempt in self._attempts:
            attempt.mark_epochs()

    def _bind(self, writer: Writer, tag: Tag, step: int) -> None:
        attempt = writer.attempt or self._latest()
        known = attempt.cursors.get(tag.key)
        back = known and (step < known.step or (step == known.step and known.writer is not writer))
        if back and len(self._attempts) < MOST_ATTEMPTS:
            attempt = self._begin()
        writer.attempt = tag.attempt = attempt
        track = attempt.timeline.track(tag.tensors)
        cursor = _Cursor(step, writer, tag.tensors[0], int(track.columns[0]))
        tag.cursor, tag.collector = attempt.cursors.setdefault(tag.key, cursor), Collector(track)

    def _latest(self) -> _Joined:
        return self._attempts[-1] if self._attempts else self._begin()

    def _begin(self) -> _Joined:
        self._attempts.append(_Joined())
        return self._attempts[-1]
