"""Gets a non-finite loss or output into the log, though the loop may never come back to us."""

import math
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.adapter import Rows
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.torch.hooks import devices, private
from tb_nan_plugin.recording.torch.measure.meter import Meter
from tb_nan_plugin.recording.torch.measure.table import Entry, Layouts, Owner, Probe, RowTable
from tb_nan_plugin.recording.torch.step.job import Job

_SECONDS = 0.25  # between looks
_MOST_WATCHED = 64


class Moment(NamedTuple):
    step: int
    during: During
    position: Position
    owner: Owner


class _Watched(NamedTuple):
    values: np.ndarray  # on their way from the device
    probe: Probe
    moment: Moment


class Watchdog:
    """On the host it looks at once. From a device, a thread looks at what has arrived."""

    def __init__(self, job: Job, begin: Callable[[], None]) -> None:
        self._job, self._begin = job, begin
        self._watched: list[_Watched] = []
        self._seen: Moment | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def watch(
        self, values: torch.Tensor, probe: Probe, moment: Moment, table: RowTable | None
    ) -> None:
        """`table` has the rows that led up to the values."""
        private.unobserved(self._watch, private.local(values), probe, moment, table)

    def provisional_failure(self, table: RowTable, moment: Moment) -> None:
        if self._seen != moment:
            self._begin()
            with self._lock:
                self._report(self._job.layouts, table, moment)

    def clear(self) -> None:
        """The loop has come back, and the batch is about to be judged in full."""
        with self._lock:
            self._watched, self._seen = [], None

    def close(self) -> None:
        self.clear()
        self._closed.set()

    def _watch(
        self, values: torch.Tensor, probe: Probe, moment: Moment, table: RowTable | None
    ) -> None:
        if values.is_cpu:
            value = (values.detach().sum() if values.ndim else values).item()
            if not math.isfinite(value):
                self.provisional_failure(_table_with(probe, value, table), moment)
            return
        if not devices.is_eager(values.device):
            return
        if not self._job.recorder.begun and not self._job.optimizers.all:
            return  # The log must not begin before the optimizer is found.
        self._begin()  # The thread must not touch the model.
        arriving = devices.download_soon(values.detach().float())
        self._watched = [*self._watched[-_MOST_WATCHED:], _Watched(arriving, probe, moment)]
        if self._thread is None:
            self._thread = threading.Thread(target=self._look, name="numerics", daemon=True)
            self._thread.start()

    def _look(self) -> None:
        while not self._closed.wait(_SECONDS):
            with self._lock, self._job.recorder.faults.contained("A kill may hide a failing step"):
                for values, probe, moment in self._watched:
                    # A norm may overflow by itself, and an output's -Inf is a mask.
                    bad = np.isnan(values) if probe.phase == "weight" else ~np.isfinite(values)
                    if bad.any() and self._seen is None:
                        table = _table_with(probe, float(values[bad][0]), None)
                        self._report(Layouts(), table, moment)  # The job's are the loop's thread's.

    def _report(self, layouts: Layouts, table: RowTable, moment: Moment) -> None:
        self._seen, layout = moment, layouts.of(table, moment.owner)
        rows = Rows(layout.tensors, layout.rows(table.meter.known()))
        self._job.recorder.provisional_failure(moment.step, moment.during, rows, moment.position)


def _table_with(probe: Probe, value: float, table: RowTable | None) -> RowTable:
    result = RowTable(table.meter if table else Meter())
    result.entries = [*(table.entries if table else ()), Entry(probe, result.meter.number(value))]
    return result
