"""A recent copy of the variables that training changes, and every batch since."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.tensorflow.replay import variables
from tb_nan_plugin.recording.tensorflow.replay.variables import Cell, State
from tb_nan_plugin.recording.tensorflow.tensorflow_private import EagerTensor, size_in_bytes, tf
from tb_nan_plugin.recording.tensorflow.tracing.plan import Plan

MAX_STATE_BYTES = 2 << 30
MAX_BATCH_BYTES = 256 << 20
_MAX_STEPS = 256
_PATIENCE = 300  # a new copy is due once the steps have taken this many times as long as it did


class TooLarge(Exception):
    pass


@dataclass(eq=False, slots=True)
class Call:
    """One execution of a step function."""

    step: int
    function: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    plan: Plan
    measured: Floats
    settings: Floats
    outside: list[Any]


class History:
    def __init__(self) -> None:
        self.cells: dict[int, Cell] = {}
        self.snapshot: State = {}
        self.calls: list[Call] = []
        self.earlier: list[Call] = []  # each function's last call before the snapshot
        self.complete = True  # False if a call changed a variable that the snapshot lacks
        self._bytes = 0
        self._credit = 0.0  # seconds of training until the next snapshot
        self._began = 0.0

    def expire(self) -> None:
        """Makes the next step start from a new snapshot."""
        self._credit = 0.0

    def track(self, cells: dict[int, Cell]) -> None:
        new = {key: cell for key, cell in cells.items() if key not in self.cells}
        if new:
            self.cells.update(new)
            self.complete = False
            self.expire()
            size = sum(_size(cell.read()) for cell in self.cells.values())
            if size > MAX_STATE_BYTES:
                raise TooLarge(
                    f"model and optimizer take {size >> 20} MiB, "
                    f"and the bound is {MAX_STATE_BYTES >> 20} MiB"
                )

    def before_step(self) -> None:
        if self._credit <= 0:
            began = time.perf_counter()
            self.earlier = list(
                {call.function: call for call in self.earlier + self.calls}.values()
            )
            self.calls, self._bytes, self.complete = [], 0, True
            self.snapshot = variables.read(self.cells, self.snapshot)
            self._credit = _PATIENCE * (time.perf_counter() - began)
        self._began = time.perf_counter()

    def add(self, call: Call, size: int) -> None:
        size += sum(map(_size, call.outside))
        if size > MAX_BATCH_BYTES // 2:
            raise TooLarge(
                f"a batch and its random draws take {size >> 20} MiB, "
                f"and the bound is {MAX_BATCH_BYTES >> 21} MiB"
            )
        self.calls.append(call)
        self._bytes += size
        self._credit -= time.perf_counter() - self._began
        if len(self.calls) >= _MAX_STEPS or self._bytes + 2 * size > MAX_BATCH_BYTES:
            self.expire()


def keep(arguments: Any) -> tuple[Any, int]:
    """Arguments that the caller can no longer change, and their size."""
    if isinstance(arguments, EagerTensor):
        return arguments, _size(arguments)
    if isinstance(arguments, np.ndarray):
        return arguments.copy(), arguments.nbytes
    if type(arguments) in (tuple, list):
        pairs = [keep(item) for item in arguments]
        return type(arguments)(item for item, _ in pairs), sum(size for _, size in pairs)
    if type(arguments) is dict:
        values, size = keep(list(arguments.values()))
        return dict(zip(arguments, values, strict=True)), size
    if tf.nest.is_nested(arguments):
        leaves, size = keep(tf.nest.flatten(arguments))
        return tf.nest.pack_sequence_as(arguments, leaves), size
    if isinstance(arguments, tf.RaggedTensor | tf.SparseTensor | tf.distribute.DistributedValues):
        return arguments, sum(map(_size, tf.nest.flatten(arguments, expand_composites=True)))
    return arguments, 0


def _size(tensor: Any) -> int:
    return size_in_bytes(tensor) if isinstance(tensor, EagerTensor) else 0
