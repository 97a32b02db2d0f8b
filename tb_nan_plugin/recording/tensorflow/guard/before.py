"""The state before a step, as far as it is still there."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from tb_nan_plugin.recording.adapter import Restore
from tb_nan_plugin.recording.keras_objects.attributes import Attributes
from tb_nan_plugin.recording.tensorflow.base.cells import Cell, Cells, Content, on_the_host
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import view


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


def keep(cells: Cells, require: Callable[[int], None]) -> Restore:
    """A snapshot. It is a copy even on a CPU, so that its cost shows now and can be timed."""
    require(cells.size)
    kept = [(cell, np.array(view(cell.read()))) for cell in cells.values()]

    def restore() -> None:
        for cell, content in kept:
            cell.write(content)

    return restore
