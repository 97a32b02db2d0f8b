"""A few values from each row of a batch, by which the row is known again in a model's input."""

import enum
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import torch

_COLUMNS = 16  # from the start of a row, and as many again from all over it
_FEWEST_ROWS = 5  # that can show a change of scale
_TOLERANCE = 2**-7  # A batch may be cast to bfloat16.
_SUM_ROUNDINGS = 16  # of the type's epsilon, which a sum in that type may be off by
_SUMMED = (torch.float64, torch.float32, torch.float16, torch.bfloat16)


class Fingerprint(NamedTuple):
    width: int  # of a whole row
    values: Any  # `[row, column]`, as a tensor until it is needed
    sums: Any  # `[row]` likewise, for floats of which `values` has only some
    span: Any = None  # each row's lowest and highest, for the int64 on the host that may be indices


class Likeness(enum.IntEnum):
    NONE = 0
    EDITED = 1  # A part of the rows was replaced, perhaps from other rows, as CutMix does.
    RESCALED = 2
    EQUAL = 3


class Match(NamedTuple):
    likeness: Likeness
    rows: np.ndarray | None = None  # for each row of the input, the batch's row that it is


def of_batch(tensors: Iterable[torch.Tensor], rows: int | None) -> list[Fingerprint]:
    """Of the tensors that have so many rows."""
    found = []
    for tensor in tensors:
        plain = tensor.layout is torch.strided and not tensor.is_nested and not tensor.is_complex()
        if plain and tensor.ndim and tensor.numel() and rows in (None, len(tensor)):
            flat = tensor.detach().reshape(len(tensor), -1)
            values = torch.cat(_parts(flat), 1)
            is_summed = flat.dtype in _SUMMED and flat.size(1) > 2 * _COLUMNS
            span = flat.aminmax(dim=1) if flat.is_cpu and flat.dtype is torch.int64 else None
            sums = flat.sum(1) if is_summed else None
            found.append(Fingerprint(flat.size(1), values, sums, span))
    return found


def match(array: np.ndarray, known: Fingerprint) -> Match:
    """Whether `array` is that tensor, its leading columns, or some of its rows."""
    flat = array.reshape(len(array), -1)
    theirs = _on_host(known.values)
    if flat.shape[1] == known.width:
        ours = np.concatenate(_parts(flat), 1).astype(float)
    elif 1 < flat.shape[1] < known.width:
        ours = flat[:, :_COLUMNS].astype(float)
        theirs = theirs[:, : ours.shape[1]]
    else:
        return Match(Likeness.NONE)
    if _are_alike(theirs):
        return Match(Likeness.NONE)
    in_order = np.arange(len(ours)) if len(ours) == len(theirs) else None
    # Exactly at first: rows may differ by less than the tolerance, and have been shuffled.
    for tolerance in (0, _TOLERANCE) if array.dtype.kind == "f" else (0,):
        stays = in_order is not None and _close(ours, theirs, tolerance).all()
        rows = in_order if stays else _moved(ours, theirs, tolerance, array.dtype.kind == "f")
        if rows is not None:
            is_edited = _is_edited(flat, known, rows, tolerance)
            return Match(Likeness.EDITED if is_edited else Likeness.EQUAL, rows)
    if in_order is not None and _is_rescaled(ours, theirs):
        is_edited = not non_finite_rows(known) >= non_finite_in(flat) and known.sums is not None
        return Match(Likeness.EDITED if is_edited else Likeness.RESCALED, in_order)
    return Match(Likeness.NONE)


def tells_rows_apart(known: Fingerprint) -> bool:
    return not _are_alike(_on_host(known.values))


def non_finite_rows(known: Fingerprint) -> set[int]:
    sums = set() if known.sums is None else non_finite_in(_on_host(known.sums))
    return non_finite_in(_on_host(known.values)) | sums


def non_finite_in(array: np.ndarray) -> set[int]:
    """The rows that hold NaN or Inf."""
    return set(np.flatnonzero(~np.isfinite(array.reshape(len(array), -1)).all(1)).tolist())


def _on_host(values: torch.Tensor) -> np.ndarray:
    return values.cpu().double().numpy()


def _are_alike(rows: np.ndarray) -> bool:
    """Rows that are all alike, as a mask's may be, say nothing."""
    return len(rows) > 1 and bool(_close(rows, rows[:1], 0).all())


def _is_edited(flat: np.ndarray, known: Fingerprint, rows: np.ndarray, tolerance: float) -> bool:
    """Whether the values between those that were compared have changed."""
    if known.sums is None or flat.shape[1] != known.width:
        return False
    theirs = _on_host(known.sums)[rows]
    with np.errstate(all="ignore"):
        ours, sizes = flat.sum(1, dtype=float), np.abs(flat).sum(1, dtype=float)
        rounding = max(tolerance, _SUM_ROUNDINGS * torch.finfo(known.sums.dtype).eps)
        finite = np.isfinite(ours)
        differ = np.abs(ours - theirs)[finite] > rounding * sizes[finite]
    return bool(differ.any() or (finite != np.isfinite(theirs)).any())


def _parts(flat: Any) -> list[Any]:
    width = flat.shape[1]
    if width <= 2 * _COLUMNS:
        return [flat]
    return [flat[:, :_COLUMNS], flat[:, :: width // _COLUMNS | 1]]  # An odd stride cuts across.


def _close(a: np.ndarray, b: np.ndarray, tolerance: float) -> np.ndarray:
    return np.isclose(a, b, rtol=tolerance, atol=0, equal_nan=True)


def _moved(
    ours: np.ndarray, theirs: np.ndarray, tolerance: float, is_float: bool
) -> np.ndarray | None:
    """Each of our rows must be exactly one of theirs. A single number may be so by chance."""
    rows = []
    for row in ours if ours.shape[1] > 1 or is_float else ():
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
