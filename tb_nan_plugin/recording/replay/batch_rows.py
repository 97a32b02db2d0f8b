"""Follows the batch's rows through the ops of a replay, to tie a bad value to its example.

A tensor's `Labels` have its rank and broadcast to its shape. They give each element's row, or -1
for none. Each framework has a table that says which of the functions here fits which op.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

Labels: TypeAlias = np.ndarray | None  # None where the rows cannot be told apart
BatchRows = frozenset[int] | None
Shape = Sequence[int]
Axes = Mapping[int, int]  # for each axis of an operand that is kept, its place in the result

MOST_LABELS = 2**24  # that a float32 can count, and that are worth the memory


def batch_size(shapes: Iterable[Shape]) -> int | None:
    """The commonest length among a batch's tensors. In a tie, that of the largest tensor."""
    lengths = [shape[0] for shape in sorted(shapes, key=math.prod, reverse=True) if len(shape)]
    several = [length for length in lengths if length != 1] or lengths  # A 1 may broadcast.
    return max(several, key=several.count, default=None)


def first_axis(shape: Shape, first_row: int = 0) -> np.ndarray:
    rows = np.arange(first_row, first_row + shape[0], dtype=np.int32)
    return rows.reshape(-1, *[1] * (len(shape) - 1))


def shared_axes(labels: np.ndarray) -> tuple[int, ...]:
    """Those along which the row stays the same."""
    return tuple(axis for axis, size in enumerate(labels.shape) if size == 1)


def rows_of(labels: Labels, marked: np.ndarray) -> BatchRows:
    """The rows that have a marked element."""
    if labels is None:
        return None
    return frozenset(labels[marked.any(shared_axes(labels), keepdims=True)].tolist()) - {-1} or None


def with_donor(rows: np.ndarray, replaced: Collection[int]) -> np.ndarray | None:
    """Indices into `rows` that put one of the others in the place of each that is `replaced`."""
    is_replaced = np.isin(rows, list(replaced))
    if is_replaced.all() or not is_replaced.any():
        return None
    return np.where(is_replaced, np.argmin(is_replaced), np.arange(len(rows)))


# How an op that computes moves the axes of an operand


def pointwise(rank: int, result_rank: int) -> Axes:
    return {axis: axis + result_rank - rank for axis in range(rank)}


def leading(rank: int) -> Axes:
    """The guess for an op that no table has, such as a convolution: the axes stay in place."""
    return {axis: axis for axis in range(rank)}


def reduction(rank: int, reduced: Iterable[int], *, keeps_axes: bool) -> Axes:
    gone = {axis % rank for axis in reduced} if rank else ()
    kept = [axis for axis in range(rank) if axis not in gone]
    return {axis: axis if keeps_axes else place for place, axis in enumerate(kept)}


def matmul(rank: int, result_rank: int, *, is_left: bool, transposed: bool = False) -> Axes:
    free = rank - 2 if is_left != transposed else rank - 1
    stacked = pointwise(rank - 2, result_rank - 2)
    return {**stacked, free: result_rank - 2 if is_left else result_rank - 1}


def placed(labels: np.ndarray, axes: Axes, shape: Shape) -> Labels:
    """The labels of a result of that shape. None if the op joins rows, or `axes` does not fit."""
    sizes = [1] * len(shape)
    for axis, size in enumerate(labels.shape):
        if size != 1:
            place = axes.get(axis, -1)
            if not 0 <= place < len(shape) or shape[place] != size:
                return None
            sizes[place] = size
    return labels.transpose(sorted(range(labels.ndim), key=lambda a: axes.get(a, -1))).reshape(
        sizes
    )


def finest(candidates: Iterable[Labels]) -> Labels:
    """Of the labels that each operand gives a result. In `x[0] - x` the second one counts."""
    return max((labels for labels in candidates if labels is not None), key=np.size, default=None)


# Ops that move values


def reshaped(labels: np.ndarray, before: Shape, after: Shape) -> Labels:
    """The last axes within one row, such as a vocabulary, are not written out."""
    if 0 in before:
        return None
    outer = max((axis + 1 for axis, size in enumerate(labels.shape) if size > 1), default=0)
    within, kept = math.prod(before[outer:]), len(after)
    while kept and within % after[kept - 1] == 0:
        within, kept = within // after[kept - 1], kept - 1
    if math.prod(after[:kept]) > MOST_LABELS:
        return None
    whole = np.broadcast_to(labels.reshape(*labels.shape[:outer], 1), (*before[:outer], within))
    return compressed(whole.reshape((*after[:kept], *[1] * (len(after) - kept))))


def moved(
    run: Callable[[list[np.ndarray]], Iterable[np.ndarray]],
    given: Sequence[Labels],
    *,
    adds: bool = False,
) -> list[Labels]:
    """Runs a gather, a concatenation or the like on the rows' numbers in place of its values.

    `run` broadcasts each array to the shape of its operand. An op that `adds` may put several
    values into one place, and rows that meet there are no longer apart.
    """

    def results(power: int) -> list[np.ndarray]:
        """The numbers count from 1, which leaves 0 for a place that no row reaches."""
        numbers = (np.zeros(()) if labels is None else labels + 1.0 for labels in given)
        powers = [np.where(own > 0, own**power, 0).astype(np.float32) for own in numbers]
        return [np.nan_to_num(np.asarray(result)) for result in run(powers)]

    found = results(1)
    if adds:
        counts = results(0)[0]
        found = [found[0] / np.maximum(counts, 1)]
        if not np.allclose(np.square(found[0]) * counts, results(2)[0]):
            return [None]
    return [compressed(np.rint(own.clip(0, MOST_LABELS)).astype(np.int32) - 1) for own in found]


def compressed(labels: np.ndarray) -> Labels:
    """With a length of 1 on each axis along which only one row is found."""
    for axis in reversed(range(labels.ndim)) if labels.size else ():
        if labels.shape[axis] > 1:
            highest = labels.max(axis, keepdims=True)
            if ((labels == highest) | (labels < 0)).all():
                labels = highest
    return labels if (labels >= 0).any() else None
