"""`tb_nan_plugin.load`: runs as verdicts and NumPy series."""

import os
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.diagnosis.verdict import Verdict
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Bools, Floats, Ints
from tb_nan_plugin.reading.index import read_all
from tb_nan_plugin.reading.run_log import RunLog


@dataclass(frozen=True)
class Series:
    """One tensor, with one entry for each step that recorded it. NaN means "no such value"."""

    step: Ints
    restart: Ints
    size: Ints
    nan: Ints
    posinf: Ints
    neginf: Ints
    zeros: Ints
    ones: Ints
    zero_rows: Ints
    min: Floats
    max: Floats
    norm: Floats
    gap: Floats
    exact: Bools  # Otherwise `nan`, `posinf` and `neginf` are lower bounds.


class Run:
    def __init__(self, log: RunLog) -> None:
        self._log = log

    def __repr__(self) -> str:
        return f"<Run {self._log.name!r}: {self.verdict.status}>"

    @property
    def verdict(self) -> Verdict:
        return self._log.verdict

    @property
    def tensors(self) -> list[tuple[str, str | None, int]]:
        """Every (name, phase, replica), in execution order."""
        tensors = (line.tensors[c] for line in self._log.timelines for c in line.select())
        return list(dict.fromkeys((t.name, t.phase, t.replica) for t in tensors))

    def series(self, name: str, phase: str | None = None, replica: int = 0) -> Series:
        """Every step of a tensor. Without `phase`, the earliest phase that has this name."""
        matches = [
            tensor
            for timeline in self._log.timelines
            for tensor in timeline.tensors
            if (tensor.name, tensor.replica) == (name, replica) and phase in (None, tensor.phase)
        ]
        if not matches:
            raise KeyError(
                f"Run {self._log.name!r} has no tensor {name!r} with phase={phase!r} and "
                f"replica={replica}. `run.tensors` lists what it has."
            )
        key = min(matches, key=lambda tensor: (tensor.plain, tensor.rank)).key
        steps, restarts, values = [], [], []
        for restart, timeline in enumerate(self._log.timelines):
            if (column := timeline.column(key)) is not None:
                frame = timeline.window([column])
                frame = frame.take(stats.recorded(frame.values)[0])
                steps.append(frame.steps)
                restarts.append(np.full(len(frame.steps), restart))
                values.append(frame.values[:, 0])
        joined = np.concatenate(values, axis=-1)
        return Series(
            np.concatenate(steps),
            np.concatenate(restarts),
            *joined[stats.COUNTS].astype(np.int64),
            *joined[stats.MIN :],
            stats.is_exact(joined),  # type: ignore[call-arg]
        )


def load(log_dir: str | os.PathLike[str]) -> dict[str, Run]:
    """Reads a log folder, or one event file, and returns its runs by name."""
    return {name: Run(log) for name, log in read_all(log_dir).runs.items()}
