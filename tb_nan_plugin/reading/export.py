"""Runs as CSV."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from tb_nan_plugin.diagnosis.text.report import printable
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.timeline import FOREVER
from tb_nan_plugin.format.track import Frame
from tb_nan_plugin.reading.run_log import RunLog

_FIELDS = ("size", "nan", "posinf", "neginf", "min", "max", "norm", "gap")
_FIELDS_OF_PROBABILITIES = ("zeros", "ones", "zero_rows")
COLUMNS = (
    "run",
    "step",
    "replica",
    "phase",
    "tensor",
    *_FIELDS,
    *_FIELDS_OF_PROBABILITIES,
    "restart",
    "exact",
)


def csv_pieces(
    logs: Iterable[RunLog],
    wanted: Callable[[Tensor], object] = lambda _: True,
    first: int = -FOREVER,
    last: int = FOREVER,
    *,
    terminal: bool = False,
) -> Iterator[str]:
    """The text of the CSV file, a few hundred steps at a time.

    A file gets names as they are. For a `terminal`, what would steer it is spelled out.
    """
    yield _text([COLUMNS])
    for log in logs:
        for restart, timeline in enumerate(log.timelines):
            with log.lock:
                columns = timeline.select(wanted)
                tensors = [timeline.tensors[column] for column in columns]
            run, names = _as_text(log.name, terminal), [_as_text(t.name, terminal) for t in tensors]
            frames = timeline.frames(columns, first, last)
            while True:
                with log.lock:
                    frame = next(frames, None)
                if frame is None:
                    break
                yield _text(_rows(run, restart, tensors, names, frame))


def _rows(
    run: str, restart: int, tensors: list[Tensor], names: list[str], frame: Frame
) -> Iterator[list[object]]:
    order = [stats.NAMES.index(name) for name in _FIELDS + _FIELDS_OF_PROBABILITIES]
    positions, places = np.nonzero(stats.recorded(frame.values).T)
    for step, place, values in zip(
        frame.steps[positions].tolist(),
        places.tolist(),
        frame.values[order][:, places, positions].T.tolist(),
        strict=True,
    ):
        tensor = tensors[place]
        counts = [f"{count:.0f}" for count in values[:4]]
        measures = ["" if value != value else value for value in values[4:8]]
        extra = [f"{count:.0f}" if tensor.role == "probabilities" else "" for count in values[8:]]
        yield [
            run,
            step,
            tensor.replica,
            tensor.phase,
            names[place],
            *counts,
            *measures,
            *extra,
            restart,
            int(not any(count % 1 for count in values[1:4])),
        ]


def _as_text(name: str, terminal: bool) -> str:
    """Keeps a spreadsheet from taking a name for a formula."""
    name = printable(name) if terminal else name
    return f"'{name}" if name.lstrip(" ").startswith(tuple("=+-@\t\r\n")) else name


def _text(rows: Iterable[Iterable[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(rows)
    return buffer.getvalue()
