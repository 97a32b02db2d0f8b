"""A tensor in a replay, with its taint, its producer and the batch's rows in it."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.replay.batch_rows import Labels
from tb_nan_plugin.recording.replay.nodes import Node
from tb_nan_plugin.recording.replay.row_losses import Term
from tb_nan_plugin.recording.replay.taints import Parent
from tb_nan_plugin.recording.replay.values import ArrayValues, larger_parts
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import EagerTensor, tf, view

T = TypeVar("T")
_WIDENED = 1 << 22  # elements, above which memory counts for more than speed


@dataclass(eq=False, slots=True)
class Value:
    tensor: tf.Tensor  # or the exception that kept it from being computed
    tainted: Parent | None = None  # of a list or a variable, by what was put into it
    labels: Labels = None
    shares: Floats | None = None  # of its sum, by batch row
    producer: Node | None = None  # None for data, weights and constants
    source: str | None = None  # as in `Node.sources`
    is_copy: bool = False  # whether it is the handle of a variable that the replay may write

    def looked_at(self) -> ArrayValues:
        """It does not refer back to this Value, which is thus freed after its last use."""
        return ArrayValues(numbers(self.tensor), self.labels)

    def term(self) -> Term:
        return Term(self.looked_at(), self.shares)


Values = dict[Hashable, Value]  # by tensor reference


class ForwardRuns(Generic[T]):
    """Keeps something of each run of a forward op, for the backward ops of that same run."""

    def __init__(self) -> None:
        self._kept: dict[tf.Operation, list[T]] = defaultdict(list)
        self._turns = Counter[tf.Operation]()

    def add(self, forward: tf.Operation, kept: T) -> None:
        self._kept[forward].append(kept)

    def take(self, forward: tf.Operation, backward: tf.Operation) -> T | None:
        """Call it once each time `backward` runs. It goes through a loop from the end."""
        self._turns[backward] += 1
        runs = self._kept.get(forward)
        return runs[-self._turns[backward] % len(runs)] if runs else None


def needed(tensor: tf.Tensor | Exception) -> tf.Tensor:
    if isinstance(tensor, Exception):
        raise tensor
    return tensor


def is_inexact(tensor: object) -> bool:
    """Whether it can hold NaN and Inf."""
    return isinstance(tensor, EagerTensor) and (tensor.dtype.is_floating or tensor.dtype.is_complex)


def numbers(tensor: tf.Tensor) -> np.ndarray:
    """On the host, and in 32 bits if it is small: NumPy is slow in 16."""
    array = np.asarray(view(tensor))
    if tensor.dtype.is_complex:
        return larger_parts(array, np.where)
    return array.astype(np.float32) if array.itemsize < 4 and array.size <= _WIDENED else array
