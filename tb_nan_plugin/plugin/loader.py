"""Reads the logs in a background thread, when the tab asks, and lists the runs so far."""

import itertools
import logging
import threading
import time

from tb_nan_plugin.diagnosis.strict import is_strict
from tb_nan_plugin.plugin.trainings import RunSummary, listing_of, trainings_of
from tb_nan_plugin.reading.index import Index
from tb_nan_plugin.reading.queries.shared.wire import Json
from tb_nan_plugin.reading.run_log import RunLog

_LIST_EVERY_SECONDS = 0.5


class Loader:
    """Nothing is read until it is asked for, so a tab that is never opened costs nothing."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._runs: dict[str, RunSummary] = {}
        self._trainings: dict[str, list[RunSummary]] = {}
        # A run that vanishes and comes back counts its own revisions from 0 again.
        self._stamps = itertools.count(int(time.time() * 1000))
        self._changed = threading.Condition()
        self._busy = self._again = self._begun = False
        self._progress = (0, 0)
        self._next_listing = 0.0
        self._error: str | None = None

    def reload(self) -> None:
        """Starts reading what is new. If a reading is under way, another follows it."""
        with self._changed:
            self._again = self._begun = True
            if not self._busy:
                self._busy, self._progress = True, (0, 0)
                threading.Thread(target=self._work, name="numerics-loader", daemon=True).start()

    def listing(self, patience: float = 0) -> Json:
        """The runs so far, after waiting up to `patience` seconds for the reading to end."""
        with self._changed:
            self._changed.wait_for(lambda: not self._busy, patience)
            done, total = self._progress
            return {
                "loading": {"done": done, "total": total} if self._busy else None,
                "error": self._error,
                **listing_of(self._trainings),
            }

    @property
    def has_runs(self) -> bool:
        return bool(self._runs)

    def run(self, name: str) -> RunLog | None:
        """Waits for a run that may not be read yet. A page can be older than this process."""
        with self._changed:
            if not self._begun:
                self.reload()
            self._changed.wait_for(lambda: name in self._runs or not self._busy)
            return self._runs[name].log if name in self._runs else None

    def siblings(self, log: RunLog) -> list[RunLog]:
        """The other runs of the same training, by name."""
        runs = self._trainings.get(log.verdict.training, [])
        return sorted((run.log for run in runs if run.log is not log), key=lambda one: one.name)

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._again:
                    self._busy = False
                    self._changed.notify_all()
                    return
                self._again = False
            try:
                self._index.reload(self._advance)
                self._list()
                self._error = None
            except Exception as error:  # The tab shows it, and the next reload tries again.
                self._report(error)

    def _report(self, error: Exception) -> None:
        message = f"The logs could not be read: {error}"
        if message != self._error:
            logging.getLogger(__name__).exception("Numerics could not read the logs")
        self._error = message
        if is_strict() and not isinstance(error, OSError):
            with self._changed:  # The thread ends, so no request may wait for it.
                self._busy = False
                self._changed.notify_all()
            raise error

    def _advance(self, done: int, total: int) -> None:
        self._progress = (done, total)
        if time.monotonic() >= self._next_listing:
            self._list()

    def _list(self) -> None:
        runs = {name: self._listed(name, log) for name, log in self._index.runs.items()}
        with self._changed:
            self._runs, self._trainings = runs, trainings_of(runs.values())
            self._changed.notify_all()
        self._next_listing = time.monotonic() + _LIST_EVERY_SECONDS

    def _listed(self, name: str, log: RunLog) -> RunSummary:
        known = self._runs.get(name)
        if known and known.log is log and known.revision == log.revision:
            return known
        return RunSummary.of(log, next(self._stamps))
