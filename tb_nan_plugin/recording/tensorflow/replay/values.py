"""A tensor in a replay, with what is known of its harm and of the batch's rows in it."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.format.notes import Birth
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe


@dataclass(frozen=True)
class BatchAxis:
    """Where the rows of the batch lie in a tensor."""

    axis: int
    size: int
    offset: int = 0  # the rows of earlier replicas

    def rows(self, bad: np.ndarray) -> frozenset[int]:
        """A reshape may have folded further axes into this one, behind the rows."""
        by_row = np.moveaxis(bad, self.axis, 0).reshape(self.size, -1).any(axis=1)
        return frozenset((self.offset + np.flatnonzero(by_row)).tolist())


@dataclass(eq=False)
class Event:
    """The birth of a non-finite value, or its arrival."""

    order: int
    birth: Birth | None  # None if it came in with the batch or a variable


@dataclass(frozen=True)
class Taint:
    """What is known of the non-finite values in one tensor."""

    event: Event
    kinds: int
    harmless: bool = False  # a healthy step had it too, or it is a constant that is only passed on
    constant: bool = False
    carriers: frozenset[Probe] = frozenset()  # the recorded tensors that it came through
    rows: frozenset[int] | None = None


@dataclass(eq=False, slots=True)
class Value:
    tensor: tf.Tensor  # or the exception that kept it from being computed
    taint: Taint | None = None
    batch: BatchAxis | None = None  # where the batch's rows lie in it

    def rows(self, bad: np.ndarray) -> frozenset[int] | None:
        """The batch rows of the elements that `bad` marks, if it has any."""
        return self.batch.rows(bad) if self.batch else None


Values = dict[Hashable, Value]  # by tensor reference
