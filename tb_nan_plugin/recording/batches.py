"""Finds the odd values in a batch, and the user's own examples behind its rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from tb_nan_plugin.format.notes import OddValues, Place
from tb_nan_plugin.recording.adapter import Arrays
from tb_nan_plugin.recording.replay.batch_rows import batch_size

# A row is extreme if its largest value is this many times that of the batch's typical row.
_EXTREME = 10
_MOST_ROWS = 256  # of one input, in one note
_TELLING_COLUMNS = 32  # compared one by one, before whole examples are


@dataclass
class Position:
    """Where training or an evaluation is in its data. The framework's side keeps it current."""

    epoch: int | None = None
    batch: int | None = None
    arrays: Callable[[], Arrays] = dict  # gives all the data, by the names of the batch's rows
    first_example: int = 0  # of `arrays`, among those that the user gave
    batch_size: int | None = None  # if the batches come in the order of `arrays`
    streamed: bool = False
    data: str = ""  # of an evaluation, as in `Evaluation`
    _arrays: Arrays | None = field(default=None, init=False)

    def place(
        self, step: int, inputs: Arrays, odd: tuple[OddValues, ...], rows: Iterable[int] = ()
    ) -> Place:
        """Names the examples behind `rows`, and behind those of `odd`."""
        wanted = list(dict.fromkeys([*rows, *(row for one in odd for row in one.rows)]))
        place = Place(step, self.epoch, self.batch, odd, streamed=self.streamed)
        return self._with_examples(place, inputs, sorted(wanted[:_MOST_ROWS]))

    def _with_examples(self, place: Place, inputs: Arrays, rows: list[int]) -> Place:
        return replace(place, examples=tuple(self._examples(inputs, rows)))

    def _examples(self, inputs: Arrays, rows: list[int]) -> Iterator[tuple[int, int]]:
        """Shuffling is hidden in Keras's pipeline, so an example is recognised by its values."""
        if rows and self._arrays is None:
            self._arrays = self.arrays()
        pairs = [
            (data, inputs[name])
            for name, data in (self._arrays or {}).items()
            if name in inputs and inputs[name].dtype.kind in "fiub" and inputs[name].ndim
            if data[:1].size == inputs[name][:1].size
        ]
        taken: set[int] = set()
        for row in rows if pairs else ():
            candidates = np.arange(len(pairs[0][0]))
            if self.batch_size and self.batch is not None:
                expected = candidates[self.batch * self.batch_size + row :][:1]
                if len(_matching(pairs, row, expected)):
                    candidates = expected
            # Equal examples are equally guilty, but each is named once.
            found = next((i for i in _matching(pairs, row, candidates) if i not in taken), None)
            if found is not None:
                taken.add(found)
                yield row, self.first_example + int(found)


def _matching(
    pairs: list[tuple[np.ndarray, np.ndarray]], row: int, candidates: np.ndarray
) -> np.ndarray:
    """The candidates at which each array holds what its batch holds in `row`."""

    def equal(given: np.ndarray, seen: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            given = given.astype(seen.dtype)
        return np.asarray((given == seen) | ((given != given) & (seen != seen)))

    for data, batch in pairs:
        seen = batch[row].reshape(data.shape[1:])
        # The largest values tell the most: blank margins and padding are alike in all examples.
        for column in np.argsort(np.abs(seen.astype(float)), axis=None)[::-1][:_TELLING_COLUMNS]:
            if len(candidates) > 1:
                place = np.unravel_index(column, seen.shape)
                candidates = candidates[equal(data[(candidates, *place)], seen[place])]
    for data, batch in pairs:
        same = equal(data[candidates], batch[row].reshape(data.shape[1:]))
        candidates = candidates[same.all(axis=tuple(range(1, same.ndim)))]
    return candidates


def unlabelled_rows(inputs: Arrays) -> tuple[int, ...] | None:
    """All the rows, if every label is the same negative one, which a loss is set to ignore."""
    for array in inputs.values():
        if array.dtype.kind == "i" and array.ndim and array.size and array.min() == array.max() < 0:
            return tuple(range(min(len(array), _MOST_ROWS)))
    return None


def odd_values(inputs: Arrays) -> tuple[OddValues, ...]:
    """For each input that has the batch's rows, those that are non-finite or extreme."""
    numbers = {n: a for n, a in inputs.items() if a.dtype.kind in "fiu" and a.ndim and a.size}
    size = batch_size(array.shape for array in numbers.values())
    return tuple(
        odd for name, array in numbers.items() if len(array) == size for odd in _odd_in(name, array)
    )


def _odd_in(name: str, array: np.ndarray) -> Iterator[OddValues]:
    flat = array.reshape(len(array), -1)
    with np.errstate(invalid="ignore"):
        peaks = np.maximum(flat.max(axis=1).astype(float), -flat.min(axis=1).astype(float))
    finite = np.isfinite(peaks)

    def indices(rows: np.ndarray, columns: np.ndarray) -> tuple[tuple[int, ...], ...]:
        found = np.unravel_index(rows * flat.shape[1] + columns, array.shape)
        return tuple(map(tuple, np.transpose(found).tolist()))

    if len(rows := np.flatnonzero(~finite)[:_MOST_ROWS]):
        columns = np.isfinite(flat[rows]).argmin(axis=1)
        yield OddValues(name, "non_finite", tuple(rows.tolist()), indices(rows, columns))
    sizes = np.sort(peaks[finite & (peaks > 0)])
    if len(sizes) > 1:
        # Not the median: of sizes that scatter around 0, some are always far above that.
        typical = sizes[(len(sizes) - 1) * 3 // 4]
        if len(rows := np.flatnonzero(finite & (peaks > _EXTREME * typical))[:_MOST_ROWS]):
            columns = np.abs(flat[rows].astype(float)).argmax(axis=1)
            yield OddValues(name, "extreme", tuple(rows.tolist()), indices(rows, columns))
