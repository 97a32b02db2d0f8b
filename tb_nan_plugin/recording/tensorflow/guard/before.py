"""The state before a step, as far as it is still there."""

import time
from collections.abc import Container, Iterable, Sequence

import numpy as np

from tb_nan_plugin.recording.tensorflow.base.cells import Cell, Cells, Content

# What is kept through a step is held twice on its device. More than this is left to a snapshot.
MOST_KEPT_BYTES = 2 << 30
_PATIENCE = 100  # A snapshot is due once training has taken this many times as long as one does.


class Before:
    """The old values of some variables. A variable that the step left alone needs none."""

    def __init__(self, kept: Iterable[tuple[Cell, Content]] = ()) -> None:
        self._kept = {id(cell.handle): (cell, content) for cell, content in kept}
        self.changed: Sequence[Cells] | None = ()  # by the step, beside those that are kept

    @property
    def whole(self) -> bool:
        return _covers(self._kept, self.changed)

    def keep(self, cells: Iterable[Cell], *, on_host: bool = False) -> None:
        """For variables that the step has not changed yet."""
        for cell in cells:
            if id(cell.handle) not in self._kept:
                self._kept[id(cell.handle)] = cell, cell.copy_to_host() if on_host else cell.read()

    def content(self, cell: Cell) -> Content | None:
        """None if it is lost."""
        if id(cell.handle) in self._kept:
            return self._kept[id(cell.handle)][1]
        lost = self.changed is None or any(id(cell.handle) in cells for cells in self.changed)
        return None if lost else cell.read()

    def put_back(self) -> None:
        for cell, content in self._kept.values():
            cell.write(content)


class Snapshot:
    """A copy on the host, renewed from time to time, of what can be neither held back nor kept."""

    def __init__(self) -> None:
        self.step: int | None = None  # it is the state before this one
        self._cells = Cells()
        self._copies: list[tuple[Cell, np.ndarray]] = []
        self._due = 0.0

    def renew_if_due(self, cells: Cells, step: int) -> None:
        if not cells.keys() <= self._cells.keys():
            self._cells, self._due = self._cells | cells, 0.0
        if (began := time.monotonic()) >= self._due:
            self.step, self._copies = None, []  # Two at once might not fit.
            self._copies = [(cell, cell.copy_to_host()) for cell in self._cells.values()]
            self.step, self._due = step, began + _PATIENCE * (time.monotonic() - began)

    def put_back(self, changed: Sequence[Cells] | None) -> bool:
        """Returns False, and does nothing, if it lacks some of the variables."""
        if self.step is None or not _covers(self._cells, changed):
            return False
        for cell, copy in self._copies:
            cell.write(copy)
        return True


def _covers(known: Container[int], changed: Sequence[Cells] | None) -> bool:
    """`changed` is None if it is not known what the step changes."""
    return changed is not None and all(key in known for cells in changed for key in cells)
