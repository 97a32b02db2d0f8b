"""A few values from each row of a batch, by which the row is known again in a model's input."""

import enum
import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from tb_nan_plugin.recording.torch.hooks import nests
from tb_nan_plugin.recording.torch.hooks.patches import Function

_COLUMNS = 16  # from the start of a row, and as many again from all over it
_FEWEST_ROWS = 5  # that can show a change of scale
_TOLERANCE = 2**-7  # A batch may be cast to bfloat16.


class Fingerprint(NamedTuple):
    width: int  # of a whole row
    values: Any  # `[row, column]`, as a tensor until it is needed


class Likeness(enum.IntEnum):
    NONE = 0
    RESCALED = 1
    EQUAL = 2


class Match(NamedTuple):
    likeness: Likeness
    rows: np.ndarray | None = None  # for each row of the input, the batch's row that it is


def of_batch(batch: object, rows: int | None) -> list[Fingerprint]:
    """Of the tensors that have so many rows."""
    found = []
    for _, tensor in nests.tensors(batch):
        plain = tensor.layout is torch.strided and not tensor.is_nested and not tensor.is_complex()
        if plain and tensor.ndim and tensor.numel() and rows in (None, len(tensor)):
            flat = tensor.detach().reshape(len(tensor), -1)
            found.append(Fingerprint(flat.size(1), torch.cat(_parts(flat), 1)))
    return found


def match(array: np.ndarray, known: Fingerprint) -> Match:
    """Whether `array` is that tensor, its leading columns, or some of its rows."""
    flat = array.reshape(len(array), -1)
    theirs = known.values.cpu().double().numpy()
    if flat.shape[1] == known.width:
        ours = np.concatenate(_parts(flat), 1).astype(float)
    elif 1 < flat.shape[1] < known.width:
        ours = flat[:, :_COLUMNS].astype(float)
        theirs = theirs[:, : ours.shape[1]]
    else:
        return Match(Likeness.NONE)
    tolerance = _TOLERANCE if array.dtype.kind == "f" else 0
    # Rows that are all alike, as a mask's may be, say nothing.
    if len(theirs) > 1 and _close(theirs, theirs[:1], 0).all():
        return Match(Likeness.NONE)
    in_order = np.arange(len(ours)) if len(ours) == len(theirs) else None
    if in_order is not None and _close(ours, theirs, tolerance).all():
        return Match(Likeness.EQUAL, in_order)
    if (rows := _moved(ours, theirs, tolerance)) is not None:
        return Match(Likeness.EQUAL, rows)
    if in_order is not None and _is_rescaled(ours, theirs):
        return Match(Likeness.RESCALED, in_order)
    return Match(Likeness.NONE)


def non_finite_rows(known: Fingerprint) -> set[int]:
    return set(np.flatnonzero(~np.isfinite(known.values.cpu().double().numpy()).all(1)).tolist())


class OrderCheck:
    """A `collate_fn` that says whether `collate` leaves the examples in their order."""

    def __init__(self, collate: Function) -> None:
        self._collate = collate

    def __call__(self, examples: Sequence[object]) -> bool:
        count = len(examples)
        order = random.Random(0).sample(range(count), count) if count > 3 else [*range(count)][::-1]
        first, second = (
            of_batch(self._collate([_copied(examples[n]) for n in numbers]), count)
            for numbers in (range(count), order)
        )
        # It may mask values at random, so the rows need only be nearest to their own.
        alike = np.zeros((count, count))
        for one, other in zip(first, second, strict=True):
            a, b = (fingerprint.values.cpu().double().numpy() for fingerprint in (one, other))
            alike += np.array([_close(a, row[None], 0).mean(1) for row in b])
        own = alike[np.arange(count), order]
        return bool((own >= alike.max(1)).all() and (count == 1 or (own > alike.min(1)).any()))


def _copied(example: object) -> object:
    """A collator may change what it is given."""
    return nests.rebuilt(example, torch.Tensor, torch.Tensor.clone)


def _parts(flat: Any) -> list[Any]:
    width = flat.shape[1]
    if width <= 2 * _COLUMNS:
        return [flat]
    return [flat[:, :_COLUMNS], flat[:, :: width // _COLUMNS | 1]]  # An odd stride cuts across.


def _close(a: np.ndarray, b: np.ndarray, tolerance: float) -> np.ndarray:
    return np.isclose(a, b, rtol=tolerance, atol=0, equal_nan=True)


def _moved(ours: np.ndarray, theirs: np.ndarray, tolerance: float) -> np.ndarray | None:
    """Each of our rows must be exactly one of theirs. A single number may be so by chance."""
    rows = []
    for row in ours if ours.shape[1] > 1 or tolerance else ():
        (same,) = np.nonzero(_close(row[None], theirs, tolerance if len(row) > 3 else 0).all(1))
        if len(same) != 1:
            return None
        rows.append(same[0])
    return np.array(rows) if rows else None


def _is_rescaled(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether each column rises with theirs, as after a normalisation."""
    finite = np.isfinite(ours).all(1) & np.isfinite(theirs).all(1)
    a, b = ours[finite], theirs[finite]
    varies = np.ptp(b, axis=0) > 0 if len(b) >= _FEWEST_ROWS else np.zeros(0, bool)
    if not varies.any() or (~finite).sum() > (~np.isfinite(theirs).all(1)).sum() + 1:
        return False
    order = np.argsort(b[:, varies], axis=0, kind="stable")
    rises = np.diff(np.take_along_axis(a[:, varies], order, 0), axis=0)
    return bool((rises >= 0).all() and (rises > 0).any(0).all())
