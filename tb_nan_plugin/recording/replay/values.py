"""What the replay engine asks about a tensor, and the answers for one that is on the host."""

import enum
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np

from tb_nan_plugin.recording.replay import batch_rows
from tb_nan_plugin.recording.replay.batch_rows import BatchRows, Labels

V = TypeVar("V", bound="Values")
T = TypeVar("T")


class Kinds(enum.Flag):
    NONE = 0
    NAN = enum.auto()
    POSINF = enum.auto()
    NEGINF = enum.auto()
    ALL = NAN | POSINF | NEGINF


class Values(Protocol):
    """A tensor in a replay. A framework that computes on the host can use `ArrayValues`."""

    labels: Labels
    size: int

    @property
    def extremes(self) -> tuple[float, float]:
        """The lowest and the highest value, or NaN."""

    @property
    def kinds(self) -> Kinds:
        """Beside NaN, the infinities may be left out."""

    def rows(self, kinds: Kinds) -> BatchRows:
        """The batch rows that hold NaN if `kinds` is only that, and else any non-finite value."""

    def sums(self, axes: tuple[int, ...] | None) -> np.ndarray:
        """Along those axes, which are kept with a length of 1. None stands for all of them."""

    def overlaps(self: V, operand: V) -> bool:
        """Whether it is non-finite in a place where that operand of a pointwise op is."""

    def is_fresh(self: V, operands: Sequence[V]) -> bool:
        """Whether it has NaN, or else Inf, in a place where those operands are all finite."""


class ArrayValues:
    def __init__(self, array: np.ndarray, labels: Labels = None) -> None:
        self.array, self.labels, self.size = array, labels, array.size

    @cached_property
    def extremes(self) -> tuple[float, float]:
        with np.errstate(invalid="ignore"):
            return (float(self.array.min()), float(self.array.max())) if self.size else (0.0, 0.0)

    @cached_property
    def kinds(self) -> Kinds:
        kinds = kinds_between(*self.extremes)
        if kinds == Kinds.NAN:  # A routine NaN is no excuse for an Inf beside it.
            others = (float(end.reduce(self.array, None)) for end in (np.fmin, np.fmax))
            kinds |= kinds_between(*others)
        return kinds

    def rows(self, kinds: Kinds) -> BatchRows:
        marked = np.isnan(self.array) if kinds == Kinds.NAN else ~np.isfinite(self.array)
        return batch_rows.rows_of(self.labels, marked)

    def sums(self, axes: tuple[int, ...] | None) -> np.ndarray:
        return np.asarray(self.array.sum(axes, np.float64, keepdims=True))

    def overlaps(self, operand: "ArrayValues") -> bool:
        return bool((~np.isfinite(self.array) & ~np.isfinite(operand.array)).any())

    def is_fresh(self, operands: Sequence["ArrayValues"]) -> bool:
        fresh = np.isnan(self.array) if Kinds.NAN in self.kinds else np.isinf(self.array)
        for operand in operands:
            fresh = fresh & np.isfinite(operand.array)
        return bool(fresh.any())


def peak_of(values: Values) -> float:
    """The largest absolute value, if all are finite."""
    return max(map(abs, values.extremes))


def kinds_between(low: float, high: float) -> Kinds:
    """From extremes that hand NaN on."""
    if math.isnan(low) or math.isnan(high):
        return Kinds.NAN
    kinds = Kinds.POSINF if high == math.inf else Kinds.NONE
    return kinds | Kinds.NEGINF if low == -math.inf else kinds


def larger_parts(values: T, where: Callable[..., Any]) -> T:
    """A replay shows a complex value by its larger part, or by the one that is NaN.

    `where` is that of the library which `values` belong to.
    """
    real, imaginary = values.real, values.imag  # type: ignore[attr-defined]
    parts: T = where((real != real) | (abs(real) >= abs(imaginary)), real, imaginary)
    return parts
