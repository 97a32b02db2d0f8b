"""Describes the op at which a value first went non-finite, from a close look at its operands."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tb_nan_plugin.format.notes import OriginOp
from tb_nan_plugin.recording.replay.taints import Event
from tb_nan_plugin.recording.replay.values import Kinds

Position = tuple[int, ...]


@dataclass(frozen=True)
class Look:
    """One op's values. `special` gives what `OpKind` asks for, of an op that is not pointwise."""

    operands: Sequence[np.ndarray]  # its tensors and its numbers, in order
    result: np.ndarray
    special: Callable[[Position], Sequence[float]] = lambda position: ()
    empty: bool = False  # It has nothing to count, though its operands have elements.
    forward_operands: Sequence[np.ndarray] = ()  # for an op of the backward pass
    incoming: np.ndarray | None = None  # the gradient that its forward op's result got
    # Where the arrays only stand in for large tensors, these two cannot be found from them.
    position: Position | None = None  # of the first non-finite value in the result
    magnitude: float | None = None  # the largest finite value among the operands


def describe(event: Event, look: Look) -> OriginOp:
    node = event.node
    assert node
    named, result = node.forward or node, look.result
    position = look.position or _first_bad(event, look)
    own = look.forward_operands if node.forward else look.operands
    operands = (_at(own, position, result.shape) if named.pointwise else []) or look.special(
        position
    )
    # The branch that was not picked gets a gradient of 0, and 0 times Inf is NaN.
    no_gradient = look.incoming is not None and _at([look.incoming], position, result.shape) == [0]
    floats = [array for array in look.operands if array.dtype.kind not in "biu"]
    return OriginOp(
        type=named.type,
        result=_kind(float(result[position])),
        dtype=node.dtype,
        operands=tuple(repr(float(operand)) for operand in operands),
        magnitude=max(map(largest_finite, floats), default=0.0)
        if look.magnitude is None
        else look.magnitude,
        file=named.line.shown_file,
        line=named.line.number,
        source=named.line.source,
        library=named.line.library,
        through_fit=named.line.through_fit,
        layer=named.layer,
        backward=node.type if node.forward else None,
        unselected=event.unselected or (no_gradient and named.feeds_select),
        masked=event.masked,
        empty=look.empty or any(not array.size for array in floats),
        shapes=tuple(array.shape for array in own if array.ndim),
    )


def largest_of_row(logits: np.ndarray, axis: int, position: Position) -> list[float]:
    """The operands of an `OpKind.SOFTMAX`."""
    return _at([logits.max(axis, keepdims=True)], position, logits.shape)


def frames_needed(label: np.ndarray) -> int:
    """CTC needs a frame for each symbol, and a blank one between two that are equal."""
    return len(label) + int(np.count_nonzero(label[1:] == label[:-1]))


def _first_bad(event: Event, look: Look) -> Position:
    result = look.result
    bad = np.isnan(result) if event.kinds == Kinds.NAN else ~np.isfinite(result)
    return tuple(map(int, np.unravel_index(int(np.argmax(bad)), result.shape)))


def _at(arrays: Sequence[np.ndarray], position: Position, shape: tuple[int, ...]) -> list[float]:
    """Empty if they do not have that shape."""
    try:
        return [float(np.broadcast_to(array, shape)[position]) for array in arrays]
    except ValueError:
        return []


def largest_finite(array: np.ndarray) -> float:
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))


def _kind(value: float) -> Literal["nan", "posinf", "neginf"]:
    return "nan" if math.isnan(value) else "posinf" if value > 0 else "neginf"
