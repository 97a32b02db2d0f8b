"""The processes of a distributed job, and how they agree on each step."""

import itertools
import math
import time

import torch
from torch import distributed

from tb_nan_plugin.recording.adapter import Flags
from tb_nan_plugin.recording.faults import MeantForUser
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.replay.deadline import replay_deadline
from tb_nan_plugin.recording.torch.hooks import private

# After a backward pass that exchanged gradients, every rank is known to have made its Monitor.
_SECONDS_IN_STEP, _SECONDS_APART = 10, 300
_POLL_SECONDS = 0.05

_monitors = itertools.count()  # of this process, that vote


class RanksDisagree(MeantForUser, RuntimeError):
    """They could only wait for each other for ever."""


class Cluster:
    """Implements `adapter.Workers`."""

    def __init__(self, options: Options) -> None:
        joined = distributed.is_available() and distributed.is_initialized()
        self.worker = distributed.get_rank() if joined else 0
        self.workers = distributed.get_world_size() if joined else 1
        self.devices: list[torch.device] = []  # this rank's accelerators
        self.votes = 0  # so far
        self.in_step = False  # whether the model keeps the ranks in step
        self.uneven = False  # whether some ranks may have left the loop, under `Join`
        self._settings = f'on_failure="{options.on_failure}", on_spike="{options.on_spike}"'
        self._folder: str | None = None  # in the store, until all ranks have been met
        if self.workers > 1 and options.votes and "fake" not in str(distributed.get_backend()):
            self._folder = f"tb_nan_plugin/{next(_monitors)}"
            private.store().set(f"{self._folder}/{self.worker}", self._settings)
            private.store().add(f"{self._folder}/{self._settings}", 1)

    def agree(self, flags: Flags) -> Flags:
        self.votes += 1
        if self.workers == 1 or self.uneven:
            return flags
        if self._folder:
            self._meet(self._folder)
            self._folder = None
        votes = torch.tensor(flags, dtype=torch.int64, device=self._device())
        distributed.all_reduce(votes, distributed.ReduceOp.MAX)
        *raised, step = votes.tolist()
        return Flags(*map(bool, raised), step)  # type: ignore[call-arg]

    def deadline(self) -> float:
        """By `time.monotonic`, when a replay that begins now has to end, as the others wait."""
        if self.workers == 1 or not distributed.is_initialized():
            return math.inf
        return replay_deadline(private.collective_timeout())

    def _device(self) -> torch.device:
        """Parameters may be offloaded to where the backend cannot reach."""
        kinds = private.collective_devices()
        if "cpu" in kinds or not kinds:
            return torch.device("cpu")
        return next((one for one in self.devices if one.type in kinds), torch.device(kinds[0]))

    def _meet(self, folder: str) -> None:
        store = private.store()
        deadline = time.monotonic() + (_SECONDS_IN_STEP if self.in_step else _SECONDS_APART)
        while store.add(f"{folder}/{self._settings}", 0) < self.workers:
            if time.monotonic() > deadline:
                keys = {rank: f"{folder}/{rank}" for rank in range(self.workers)}
                absent = [
                    str(rank)
                    for rank, key in keys.items()
                    if not store.check([key]) or store.get(key).decode() != self._settings
                ]
                raise RanksDisagree(
                    f"Rank {', '.join(absent[:8])} has no Monitor with {self._settings}, as rank "
                    f"{self.worker} has. With these options the ranks agree on each step, so make "
                    'the same Monitor on every rank, or leave both options at "warn".'
                )
            time.sleep(_POLL_SECONDS)
