"""The histories that trainers keep without TensorBoard, read as ordinary scalars."""

import csv
import io
import json
import math
import os
import re
from collections.abc import Iterator

from tb_nan_plugin.diagnosis.findings import Damage
from tb_nan_plugin.format import files
from tb_nan_plugin.format.schema import FormatError
from tb_nan_plugin.format.timeline import FOREVER, Timeline
from tb_nan_plugin.reading.attempts import Attempts, Tag, Writer
from tb_nan_plugin.reading.ordinary import tags

TRAINER_STATE, METRICS = "trainer_state.json", "metrics.csv"
MOST_BYTES, MOST_TAGS = 64 << 20, 10_000

Point = tuple[int, str, float]  # a step, a tag and a value


def is_table(path: str) -> bool:
    return path.endswith((".csv", ".json")) and "tfevents" not in os.path.basename(path)


class WholeFile:
    """As a `RecordFile`, for one that is written anew and not appended to."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.name = os.fsencode(os.path.basename(path)).decode(errors="backslashreplace")
        self.offset = self.size = 0
        self.damage: list[Damage] = []
        self.pending = True
        self._state: files.FileState | None = None

    def look(self) -> bool:
        """False if it has changed since it was read."""
        try:
            state = files.state(self.path)
        except OSError:
            return self.pending
        known, self._state, self.size = self._state, state, state.size
        return self.pending or state == known


class TableFile:
    """As an `EventFile`. It has no wall times."""

    too_new = bare = shows_training = False
    began, ended = math.inf, -math.inf

    def __init__(self, path: str, attempts: Attempts) -> None:
        self.records = WholeFile(path)
        self._attempts, self._writer = attempts, Writer()

    @property
    def timeline(self) -> Timeline | None:
        return self._writer.attempt.timeline if self._writer.attempt else None

    def read_some(self) -> None:
        """Reads all of it, or else none."""
        file = self.records
        file.pending, file.offset = False, file.size
        try:
            points = sorted(_points(file.path, file.size), key=lambda point: point[0])
            names = dict.fromkeys(name for _, name, _ in points)
            if len(names) > MOST_TAGS:
                raise FormatError(f"it has more than {MOST_TAGS:,} metrics")
        except (OSError, FormatError) as error:
            file.damage = [Damage(file.name, 0, file.size, str(error))]
            return
        known = {name: Tag(name, (tags.describe(name, histogram=False),)) for name in names}
        for step, name, value in points:
            self._attempts.add_point(self._writer, known[name], step, value)


def _points(path: str, size: int) -> Iterator[Point]:
    if size > MOST_BYTES:
        raise FormatError(f"it is larger than {MOST_BYTES >> 20} MB. Log to TensorBoard instead")
    text = files.read(path, 0, size).decode("utf-8-sig", errors="replace")
    if path.endswith(".json"):
        return _trainer_state(text)
    # Many programs write a file of this name, and those without steps are not ours to judge.
    folder = os.path.basename(os.path.dirname(os.path.abspath(path)))
    is_lightnings = folder.startswith("version_") or re.search(r"(?i)\bstep\b", text[:1000])
    return _metrics(text) if is_lightnings else iter(())


def _trainer_state(text: str) -> Iterator[Point]:
    """The tags are those that the Trainer gives TensorBoard."""
    try:
        state = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FormatError(
            f"it is not JSON in UTF-8 ({error}). Use the Trainer's own file"
        ) from None
    history = state.get("log_history") if isinstance(state, dict) else None
    if not isinstance(history, list):
        raise FormatError("it has no log_history. Use the Trainer's own file")
    for number, entry in enumerate(history):
        where = f"entry {number} of log_history"
        if not isinstance(entry, dict) or "step" not in entry:
            raise FormatError(f"{where} has no step. Use the Trainer's own file")
        step = _step(entry["step"], where)
        for key, value in entry.items():
            kind, _, rest = key.partition("_")
            tag = f"{kind}/{rest}" if kind in ("eval", "test") and rest else f"train/{key}"
            # A user's metric may be any text, and a tool may have quoted NaN to make strict JSON.
            if key != "step" and isinstance(value, int | float | str):
                try:
                    yield step, tag, float(value)
                except (ValueError, OverflowError):
                    continue


def _metrics(text: str) -> Iterator[Point]:
    rows = csv.reader(io.StringIO(text, newline=""), strict=True)
    try:
        header = [name.strip() for name in next((row for row in rows if any(row)), [])]
        names = [name.lower() for name in header]
        if header and "step" not in names:
            raise FormatError(
                f"its first line, {','.join(header)!r:.60}, has no column named step. Save it as "
                "CSV in UTF-8, with commas between the values and the header on top"
            )
        for row in (row for row in rows if any(cell.strip() for cell in row)):
            where, place = f"line {rows.line_num}", names.index("step")
            if any(row[len(header) :]) or len(row) <= place:
                raise FormatError(f"{where} does not have the header's columns. Mend that line")
            step = _step(row[place], where)
            for name, cell in zip(header, row, strict=False):
                if name and name != header[place] and cell.strip():
                    yield step, name, _number(cell, where)
    except csv.Error as error:
        raise FormatError(f"line {rows.line_num} is not CSV: {error}. Mend that line") from None


def _number(value: object, where: str) -> float:
    try:
        return float(str(value))
    except ValueError:
        raise FormatError(
            f"{where} has {value!r:.40}, which is no number. Write numbers as 1234.5, nan or inf"
        ) from None


def _step(value: object, where: str) -> int:
    step = _number(value, where)
    if not step.is_integer() or not 0 <= step < FOREVER:
        raise FormatError(f"{where} has the step {value!r:.40}. A step is a whole number from 0 on")
    return int(step)
