"""Checks that a `collate_fn` put each example into the row of the batch that has its number.

It compares what the function was given with what it returned, and never calls it.
"""

import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from tb_nan_plugin.recording.torch.hooks import nests

# An example's parts. None stands for one that cannot be compared, such as a text.
Example = list[np.ndarray | None]

_MOST_PARTS = 64  # of an example: beyond that it is taken as one part that cannot be compared
_COMPARABLE = {
    *(torch.float64, torch.float32, torch.float16, torch.bfloat16),
    *(torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8, torch.bool),
}


class Collation(NamedTuple):
    """`stacked` are the tensors whose rows are the examples. With none, the order is not known."""

    stacked: list[torch.Tensor]
    non_finite: list[int]  # where the order is not known, the examples that hold NaN or Inf


def taken_apart(examples: Sequence[object]) -> list[Example]:
    """Call it before the `collate_fn`, which may empty or sort what it is given."""
    return [list(_parts(example)) for example in examples]


def check(examples: list[Example], batch: object) -> Collation:
    """A mask may be added, or a name left out. With both, one may have been made of the other."""
    tensors = [tensor for _, tensor in nests.tensors(batch)]
    parts = list(zip(*examples, strict=False)) if len(set(map(len, examples))) == 1 else []
    stacked, found = [], set[int]()
    for tensor in tensors:
        rows = _as_array(tensor)
        if sources := {n for n, part in enumerate(parts) if _is_stack_of(rows, part)}:
            stacked.append(tensor)
            found |= sources
    is_explained = len(stacked) == len(tensors) and not nests.others(batch)
    if stacked and (is_explained or len(found) == len(parts)):
        return Collation(stacked, [])
    return Collation([], [n for n, example in enumerate(examples) if _is_non_finite(example)])


def _parts(example: object) -> Iterator[np.ndarray | None]:
    if isinstance(example, Mapping) and len(example) <= _MOST_PARTS:
        for part in example.values():
            yield from _parts(part)
    elif type(example) is list and example and set(map(type, example)) in ({int}, {float}):
        yield _as_array(np.array(example))
    elif isinstance(example, tuple | list) and len(example) <= _MOST_PARTS:
        for part in example:
            yield from _parts(part)
    elif example is not None:
        yield _as_array(example)


def _as_array(part: object) -> np.ndarray | None:
    """It shares the memory where it can, and waits for no device."""
    if isinstance(part, torch.Tensor):
        is_dense = part.is_cpu and part.layout is torch.strided and not part.is_nested
        is_plain = type(part).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
        if not is_dense or not is_plain or part.dtype not in _COMPARABLE:
            return None
        return (part.float() if part.dtype is torch.bfloat16 else part).numpy(force=True)
    if isinstance(part, np.ndarray | np.generic | numbers.Real):
        array = np.asarray(part)
        return array if array.dtype.kind in "fiub" else None
    return None


def _is_stack_of(rows: np.ndarray | None, parts: Sequence[np.ndarray | None]) -> bool:
    if rows is None or rows.shape[:1] != (len(parts),):
        return False
    return all(_holds(rows[n, ...], part) for n, part in enumerate(parts))


def _holds(row: np.ndarray, part: np.ndarray | None) -> bool:
    """Whether the row is that part, but for its type and for padding or a cut at either end."""
    if part is None:
        return False
    part = part.reshape(row.shape) if part.size == row.size and part.ndim != row.ndim else part
    if part.ndim != row.ndim:
        return False
    if row.dtype.kind == "f" and part.dtype != row.dtype:
        with np.errstate(over="ignore"):
            part = part.astype(row.dtype)
    if part.shape == row.shape:
        return _equal(row, part)
    common = np.minimum(row.shape, part.shape).tolist()
    first = tuple(slice(length) for length in common)
    last = tuple(slice(-length, None) for length in common)
    return all(common) and (_equal(row[first], part[first]) or _equal(row[last], part[last]))


def _equal(a: np.ndarray, b: np.ndarray) -> bool:
    same = a == b
    return bool(same.all() or (same | ((a != a) & (b != b))).all())


def _is_non_finite(example: Example) -> bool:
    floats = (part for part in example if part is not None and part.dtype.kind == "f")
    return not all(np.isfinite(part).all() for part in floats)
