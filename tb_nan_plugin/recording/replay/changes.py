"""The changes that a trial can make. A framework applies them, and decides nothing."""

import enum
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tb_nan_plugin.recording.replay.nodes import Node
from tb_nan_plugin.recording.replay.taints import Event


class How(enum.Enum):
    """What is done to a tensor `x`."""

    BOUND = enum.auto()  # clip(x, low, high)
    SHIFT = enum.auto()  # x + low
    ZERO_TO_ONE = enum.auto()  # where(x == 0, 1, x)
    ZERO_NON_FINITE = enum.auto()  # where(isfinite(x), x, 0)
    PAD_DIAGONAL = enum.auto()  # adds to the diagonal of its last two axes, from low up to high
    NORMALIZE = enum.auto()  # both factors of a matrix product, along the axis that it sums over
    FLOAT64 = enum.auto()  # and what is computed from it is, as far as types are promoted


@dataclass(frozen=True)
class Adjust:
    """As an edit of the source would, it changes every call from the site of `node`.

    The gradient is that of the changed computation.
    """

    node: Node
    operand: int | None  # in the order of `Node.producers`, or None for the result
    how: How
    low: float = -math.inf
    high: float = math.inf

    def applied(self, x: Any, where: Callable[..., Any], like: Callable[[np.ndarray], Any]) -> Any:
        """For all but NORMALIZE and FLOAT64, which depend on the op.

        `where` is the framework's, and `like` makes a tensor of the type of `x`.
        """
        if self.how is How.BOUND:
            x = where(x < self.low, self.low, x) if math.isfinite(self.low) else x
            return where(x > self.high, self.high, x) if math.isfinite(self.high) else x
        if self.how is How.SHIFT:
            return x + self.low
        if self.how is How.ZERO_TO_ONE:
            return where(x == 0, 1.0, x)
        if self.how is How.ZERO_NON_FINITE:
            return where(abs(x) < math.inf, x, 0.0)
        rows, columns = x.shape[-2:]
        return x + like(np.eye(rows, columns) * np.linspace(self.low, self.high, columns))


@dataclass(frozen=True)
class Widen:
    """These layers compute in `dtype`. With `loss`, so does all that is outside any layer."""

    layers: tuple[str, ...]
    dtype: str = "float32"
    loss: bool = False

    def covers(self, layer: str | None) -> bool:
        return is_within(layer, self.layers) if layer else self.loss


def is_within(layer: str | None, outer: Iterable[str]) -> bool:
    """Whether it is one of those layers, or inside one."""
    return any(f"{layer}/".startswith(f"{one}/") for one in outer)


@dataclass(frozen=True)
class ReplaceRows:
    """In every tensor of the batch, these rows become copies of one that is not among them."""

    rows: tuple[int, ...]


Change = Adjust | Widen | ReplaceRows


class Outcome(NamedTuple):
    """Of the failing batch, run with a change. A size is NaN where the batch has none."""

    finite: bool
    loss: float = math.nan
    gradient_norm: float = math.nan
    overflow: Node | None = None  # under `Widen`, the first op that still overflows
    peaks: Mapping[str, float] = {}  # by layer, the largest value that its own ops made


# Gives None for a change that cannot be made. It leaves no trace.
Attempt = Callable[[Change], Outcome | None]


@dataclass(frozen=True)
class Suspect:
    """What a replay has blamed, with the means to run its batch again."""

    event: Event
    trying: Callable[[], AbstractContextManager[Attempt]]
    layers: Sequence[str] = ()  # all of them, if single ones can be kept in float32
    module_name: Callable[[str], str | None] = lambda layer: None  # the framework's, of a layer
