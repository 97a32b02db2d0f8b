"""The state before a step, as far as it is still there."""

import time
from collections.abc import Iterable, Sequence

from tb_nan_plugin.recording.keras_objects.attributes import Attributes
from tb_nan_plugin.recording.recorder import Recorder
from tb_nan_plugin.recording.tensorflow.base.cells import Cell, Cells, Content, on_the_host

_PATIENCE = 100  # A snapshot is due once training has taken this many times as long as one does.


class Before:
    """The old values of some variables. A variable that the step left alone needs none."""

    def __init__(self, kept: Iterable[tuple[Cell, Content]] = ()) -> None:
        self._kept = {id(cell.handle): (cell, content) for cell, content in kept}
        self.changed: Sequence[Cells] | None = ()  # by the step, or None if that is not known
        self.attributes: Attributes | None = None  # of an eager step that may be undone

    @property
    def whole(self) -> bool:
        return self.changed is not None and all(c.keys() <= self._kept.keys() for c in self.changed)

    def keep(self, cells: Cells, *, on_host: bool = False) -> None:
        """For variables that the step has not changed yet."""
        for key in cells.keys() - self._kept.keys():
            content = cells[key].read()
            self._kept[key] = cells[key], on_the_host(content) if on_host else content

    def but(self, others: Iterable[tuple[Cell, Content]]) -> "Before":
        """The same, with other values for some variables."""
        changed = Before([*self._kept.values(), *others])
        changed.changed = self.changed
        return changed

    def content(self, cell: Cell) -> Content | None:
        """None if it is lost."""
        if id(cell.handle) in self._kept:
            return self._kept[id(cell.handle)][1]
        lost = self.changed is None or any(id(cell.handle) in cells for cells in self.changed)
        return None if lost else cell.read()

    def put_back(self) -> bool:
        """Returns False, and does nothing, if some of the state is lost."""
        if whole := self.whole:
            for cell, content in self._kept.values():
                cell.write(content)
            if self.attributes:
                self.attributes.put_back()
        return whole


class Snapshot:
    """The state before `step`, on the host, of what can be neither held back nor copied."""

    def __init__(self) -> None:
        self.step, self.before = 0, Before()
        self._cells, self._due = Cells(), 0.0

    def renew_if_due(self, cells: Cells, recorder: Recorder) -> None:
        if not cells.keys() <= self._cells.keys():
            self._cells, self._due = Cells.union([self._cells, cells]), 0.0
            recorder.problem(
                "Model and optimizer are too large to copy in each step, and some failures of this "
                "update cannot be foreseen. Those go back to a snapshot, and cost the steps since."
            )
        if (began := time.monotonic()) >= self._due:
            self.step, self.before = recorder.next_step, Before()  # Two at once might not fit.
            try:
                self.before.keep(self._cells, on_host=True)
            except MemoryError:
                self.before = Before()
                recorder.problem("The host has no room for a snapshot of model and optimizer.")
            self._due = began + _PATIENCE * (time.monotonic() - began)
