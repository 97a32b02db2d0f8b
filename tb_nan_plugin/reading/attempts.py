"""Sorts a run's records into timelines, so that a restart never erases what came before it."""

from dataclasses import dataclass, field, replace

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
        self.paces = first.phase is not None and "epoch" not in first.traits
        self.attempt: Attempt | None = None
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
class Attempt:
    timeline: Timeline = field(default_factory=Timeline)
    cursors: dict[object, _Cursor] = field(default_factory=dict)
    sessions: list["Writer"] = field(default_factory=list)
    pace: int = 0  # the highest step so far of a loss, a gradient or a weight

    def mark_epochs(self) -> None:
        """An ordinary tag whose steps lag far behind those of the others counts epochs."""
        tensors = self.timeline.tensors
        for cursor in self.cursors.values():
            tensor = cursor.tensor
            if tensor.plain and "epoch" not in tensor.traits:
                lags = cursor.pace > _LAG * (cursor.step + 1)
                marked = replace(tensor, traits=(*tensor.traits, "epoch")) if lags else tensor
                tensors[cursor.column] = marked


@dataclass(eq=False)
class Writer:
    """Where one file's records go. The last three fields are for a file of blocks."""

    attempt: Attempt | None = None
    worker: int = 0
    first_step: int = 0
    last_step: int = 0


class Attempts:
    def __init__(self) -> None:
        self._attempts: list[Attempt] = []
        self._unsealed: set[Collector] = set()

    @property
    def timelines(self) -> list[Timeline]:
        return [attempt.timeline for attempt in self._attempts if attempt.timeline.span]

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

    def open_session(self, writer: Writer, worker: int, step: int) -> Timeline:
        """Places a file of blocks beside its fellow workers, or after what it carries on."""
        writer.worker, writer.first_step, writer.last_step = worker, step, step
        for attempt in self._attempts:
            fellows = {s.worker for s in attempt.sessions if s.first_step == step}
            if fellows and worker not in fellows:
                break
        else:
            attempt = self._latest()
            if any(session.last_step >= step for session in attempt.sessions):
                attempt = self._begin()
        attempt.sessions.append(writer)
        writer.attempt = attempt
        return attempt.timeline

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

    def _latest(self) -> Attempt:
        return self._attempts[-1] if self._attempts else self._begin()

    def _begin(self) -> Attempt:
        self._attempts.append(Attempt())
        return self._attempts[-1]
