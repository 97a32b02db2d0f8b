"""The seam between the recorder and a framework.

A framework's side drives: it runs a batch, and hands the recorder an object that answers questions
about it. Only NumPy arrays and `format` records cross.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from tb_nan_plugin.format.notes import Replay, Rescue
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.replay.changes import Suspect
from tb_nan_plugin.recording.replay.fixes.rounding import Samples
from tb_nan_plugin.recording.replay.nodes import Node

Arrays = Mapping[str, np.ndarray]


class NotReplayable(Exception):
    """Its text completes the sentence "No op or batch row is named: ..."."""


class Unsafe(NotReplayable):
    """The replay was not run to its end, so that it could not harm the job."""


class NoSnapshot(Exception):
    """Its text completes the sentence "Training cannot be rolled back: ..."."""


Restore = Callable[[], None]
# Copies model and optimizer to the host. It first tells its argument how many bytes that will take.
Keep = Callable[[Callable[[int], None]], Restore]


@dataclass(frozen=True)
class Rows:
    """`values[field, tensor]` of one step."""

    tensors: tuple[Tensor, ...]
    values: Floats


@dataclass(frozen=True)
class Replayed:
    """What a replay found. `rows` are those that the batch did not record when it first ran."""

    replay: Replay
    rows: Rows | None = None
    suspect: Suspect | None = None  # with which fixes can be tried


@dataclass(frozen=True)
class ReplayedSpike:
    """`row_losses` is each batch row's share of the loss. `rows` are as in `Replayed`."""

    row_losses: Floats | None = None
    rows: Rows | None = None


class HiddenOverflow(NamedTuple):
    """A value overflowed in a step that stayed finite, as `hider` made it finite again."""

    replay: Replay
    hider: Node


class Flags(NamedTuple):
    """What one worker knows of a step. The workers all-reduce these, each to its maximum."""

    fails: bool = False
    spikes: bool = False
    stops: bool = False
    raises: bool = False  # in stopping
    risky: bool = False  # The update itself may fail.
    no_memory_for_snapshot: bool = False
    harmed: bool = False  # It wants a rollback.
    unready: bool = False  # to take the next snapshot, or to trust the last one
    cannot_roll_back: bool = False
    step: int = 0  # A worker that passed over a batch by itself is ahead in its count.


class Workers(Protocol):
    """The processes that train together."""

    @property
    def worker(self) -> int:
        """This one's number."""

    @property
    def workers(self) -> int: ...

    def agree(self, flags: Flags) -> Flags:
        """If `Options.votes`, all ask at each step."""


class RanBatch(Protocol):
    """A batch that has just run. The recorder asks about it only while it is being recorded."""

    @property
    def layout(self) -> Layout: ...

    @property
    def measured(self) -> Floats:
        """`[slot, field]`."""

    @property
    def no_replay(self) -> str | None:
        """Why `replay` cannot work, if that is known beforehand. It is then not called."""

    def inputs(self) -> Arrays:
        """The batch, by the names of its rows, in types that NumPy saves without pickle."""

    def replay(self, step: int) -> Replayed:
        """Runs it again op by op and leaves no trace, or raises `NotReplayable`."""


class RanStep(RanBatch, Protocol):
    """A training step that has just run."""

    def undo(self, step: int) -> Rescue | None:
        """Leaves model and optimizer as they were before it. None if they cannot be put back."""

    def replay_spike(self, step: int, *, layers: bool) -> ReplayedSpike:
        """As `replay`, for a step that is finite. With `layers`, their rows are wanted."""

    def hidden_overflow(self) -> HiddenOverflow | None:
        """As `replay`, for a healthy step. New weights may stand in, if they give the same loss."""

    def layer_samples(self, in_float32: bool) -> Samples:
        """As `replay`, for the forward pass. New weights may stand in."""

    def bad_weights(self) -> tuple[str, ...]:
        """The rows of the weights that were non-finite before it began, as far as is known."""

    def state(self) -> Arrays:
        """Model and optimizer as they were before it, for a capture. Empty if that is lost."""
