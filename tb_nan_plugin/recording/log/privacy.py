"""Keeps single training records out of the log, on the way from the journal to its blocks.

The minimum, maximum and norm of up to three values are those values, and in a batch of one they
are all about one record. There the log gets the statistics of several steps together, rounded.
docs/format.md says what it still reveals.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tb_nan_plugin.diagnosis.evidence.leaps import EXPLOSION, LEAP
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Key, Tensor
from tb_nan_plugin.format.stats import Bools, Floats

TINY = 3  # values: three statistics determine so many
POOLED_STEPS = 8
# In a batch of one, a tensor with more values than this is an image or a long sequence, of which
# its extremes and its norm give no field away.
_RECORD_SIZE = 1024
_MOST_FAILURES = 20  # whose values are written: poisoned weights would let every record through
_ROW_SIZE = "row_size="  # begins a trait
_DIGITS = 2
_WHOLE_BELOW = 1000  # Whole numbers below this are not rounded: labels, pixels and -100.

POOLING = (
    f"Batches had one row, or inputs {TINY} values or fewer, and their statistics would give the "
    f"records away. Small inputs and activations are pooled over {POOLED_STEPS} steps and rounded, "
    "except at a failure or a leap. With capture_dir, each step's own are kept."
)


class Steps(NamedTuple):
    """Several steps that have the same rows."""

    tensors: tuple[Tensor, ...]
    numbers: list[int]
    values: Floats  # [field, row, step]


def traits_of_input(shape: Sequence[int | None]) -> tuple[Any, ...]:
    """A row's statistics do not show the length of its batch, so a framework's side marks it.

    Where a graph leaves that length open, the size of a batch row lets each step's be worked out.
    """
    if len(shape) < 2:
        return ()
    if shape[0] is not None:
        return ("one_row",) if shape[0] == 1 else ()
    known = [length for length in shape[1:] if length is not None]
    return (f"{_ROW_SIZE}{math.prod(known)}",) if len(known) == len(shape) - 1 else ()


@dataclass
class _Pool:
    """One row's latest withheld statistics."""

    waiting: list[Floats] = field(default_factory=list)
    norm: float = 0.0  # as last written
    peak: float = 0.0  # the largest magnitude among those that wait, or that leapt meanwhile
    last_peak: float | None = None  # likewise, of the steps that were last written

    def leaps(self, row: Floats) -> bool:
        """Whether it is far beyond the latest steps. Of few steps, some are by chance."""
        size = float(np.nan_to_num(stats.magnitude(row)))
        usual = max(self.peak, self.last_peak or 0)
        self.peak = max(self.peak, size)
        return size / (EXPLOSION if self.last_peak is None else LEAP) > usual > 0

    def add(self, row: Floats) -> Floats | None:
        """Once enough steps have come, returns their `min`, `max`, `norm` and `gap`."""
        self.waiting.append(row.copy())
        if len(self.waiting) < POOLED_STEPS:
            return None
        pooled = stats.merge(np.array(self.waiting).T)[:, 0]
        pooled[stats.NORM] /= math.sqrt(POOLED_STEPS)  # to that of a usual step
        pooled[stats.MIN :] = [_rounded(value) for value in pooled[stats.MIN :].tolist()]
        self.waiting, self.norm = [], float(pooled[stats.NORM])
        self.peak, self.last_peak = 0.0, self.peak
        return pooled[stats.MIN :]


class Privacy:
    """Takes a recording's steps in their order. Counts of NaN and Inf always pass."""

    def __init__(self) -> None:
        self._first_pooled: int | None = None
        self._pools: dict[Key, _Pool] = {}
        self._failures: set[int] = set()
        self._tiny_step: int | None = None  # the latest, as a step's rows may come in parts
        self._limit = 0  # of that step

    def failure_begins(self, step: int) -> None:
        """Lets that step's values through. Call it before they come."""
        if len(self._failures) < _MOST_FAILURES:
            self._failures.add(step)

    def protect(self, parts: list[Steps]) -> int | None:
        """Changes their values in place. Returns the first pool's step, if it is among them."""
        limits = [_limits(part.tensors, part.values) for part in parts]
        any_small = any(_exposed(p.tensors, p.values, 0).any() for p in parts)
        late = any(self._tiny_step in part.numbers for part in parts)
        if not (self._pools or any_small or late or any(steps.any() for steps in limits)):
            return None
        has_pooled = self._first_pooled is not None
        exposed = [
            {limit: _exposed(part.tensors, part.values, limit) for limit in (0, TINY, _RECORD_SIZE)}
            for part in parts
        ]
        order = sorted(
            (step, -int(limits[which][place]), which, place)
            for which, part in enumerate(parts)
            for place, step in enumerate(part.numbers)
        )
        for step, _, which, place in order:
            earlier = self._limit if step == self._tiny_step else 0
            if limit := max(earlier, int(limits[which][place])):
                self._tiny_step, self._limit = step, limit
            if step not in self._failures:
                part, rows = parts[which], exposed[which][limit][:, place]
                self._protect_step(step, part.tensors, part.values[..., place], rows)
        return None if has_pooled else self._first_pooled

    def _protect_step(
        self, step: int, tensors: Sequence[Tensor], values: Floats, exposed: Bools
    ) -> None:
        if not exposed.any():  # An epoch's short last batch is not pooled with the next one's.
            if self._pools and stats.recorded(values).any():
                self._forget(tensors, values)
            return
        for place in np.flatnonzero(exposed).tolist():
            tensor, row = tensors[place], values[:, place]
            pool = self._pools.setdefault(tensor.key, _Pool())
            if pool.leaps(row):
                continue
            pooled = pool.add(row)
            _withhold(row, pool.norm, keeps_size=tensor.phase == "input" or pooled is not None)
            if pooled is not None:
                row[stats.MIN :] = pooled
                self._first_pooled = step if self._first_pooled is None else self._first_pooled

    def _forget(self, tensors: Sequence[Tensor], values: Floats) -> None:
        for place in np.flatnonzero(stats.recorded(values)).tolist():
            self._pools.pop(tensors[place].key, None)


def counts_only(tensors: Sequence[Tensor], values: Floats) -> Floats:
    """One batch's `values[field, row]`, without those that could give its records away."""
    result = values[..., None].copy()
    exposed = _exposed(tensors, result, int(_limits(tensors, result)[0]))
    for place in np.flatnonzero(exposed):
        _withhold(result[:, place, 0], 0.0, keeps_size=True)
    return result[..., 0]


def _limits(tensors: Sequence[Tensor], values: Floats) -> np.ndarray:
    """For each step, the size up to which an activation says too much.

    A batch is one record if its first input has one row, a target has one value, or all inputs are
    like that. Any other input of one value may be a setting, or be shared by the whole batch.
    """
    places = [place for place, tensor in enumerate(tensors) if tensor.phase == "input"]
    inputs, rows = [tensors[place] for place in places], values[:, places]
    sizes = rows[stats.SIZE]
    present = stats.recorded(rows) & (sizes > 0)
    scalar, few = present & (sizes == 1), present & (sizes > 1) & (sizes <= TINY)
    one_row = present & (sizes <= np.array(list(map(_size_of_row, inputs)))[:, None])
    is_target = np.array([tensor.role == "target" for tensor in inputs], bool)[:, None]
    all_single = present.any(axis=0) & ((scalar | one_row) == present).all(axis=0)
    is_record = one_row[:1].any(axis=0) | (scalar & is_target).any(axis=0) | all_single
    return np.where(is_record, _RECORD_SIZE, TINY * few.any(axis=0))


def _size_of_row(tensor: Tensor) -> float:
    """The most values that this input has, if it is known to have one row."""
    sizes = (trait.removeprefix(_ROW_SIZE) for trait in tensor.traits if _ROW_SIZE in trait)
    return math.inf if tensor.has("one_row") else int(next(sizes, 0))


def _exposed(tensors: Sequence[Tensor], values: Floats, limit: int) -> Bools:
    """`[row, step]`: those that say too much. A layer may hand its input on as it is."""
    most = [max(limit, TINY) if t.phase == "input" else limit * _is_of_model(t) for t in tensors]
    sizes = values[stats.SIZE]
    return np.asarray((sizes > 0) & (sizes <= np.array(most)[:, None]) & stats.recorded(values))


def _is_of_model(tensor: Tensor) -> bool:
    """Whether it is an activation that the user has not asked for by a summary call."""
    is_bare = tensor.layer is None and tensor.role == "value" and not tensor.traits
    return tensor.phase == "activation" and (not is_bare or tensor.name.endswith(":input"))


def _withhold(row: Floats, norm: float, *, keeps_size: bool) -> None:
    """Leaves the size and the counts of NaN and Inf, or else a row that was not recorded."""
    if keeps_size or stats.non_finite(row):
        row[stats.ZEROS :] = stats.blank()[stats.ZEROS :]
        row[stats.NORM] = norm
    else:
        row[:] = stats.blank()


def _rounded(value: float) -> float:
    if not math.isfinite(value) or value.is_integer() and abs(value) < _WHOLE_BELOW:
        return value
    rounded = float(f"{value:.{_DIGITS}g}")
    return rounded if math.isfinite(rounded) else value
