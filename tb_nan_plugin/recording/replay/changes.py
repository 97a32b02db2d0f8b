"""The changes that a trial can make. A framework applies them, and decides nothing."""

import enum
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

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
    operand: int | None  # in the order of `Node.makers`, or None for the result
    how: How
    low: float = -math.inf
    high: float = math.inf


@dataclass(frozen=True)
class Widen:
    """These layers compute in `dtype`. With `loss`, so does all that is outside any layer."""

    layers: tuple[str, ...]
    dtype: str = "float32"
    loss: bool = False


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
