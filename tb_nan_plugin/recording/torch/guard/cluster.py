"""The processes of a distributed job, and how they agree on each step."""

import contextlib
import itertools
import math
import time

import torch
from torch import distributed

from tb_nan_plugin.recording.adapter import Flags
from tb_nan_plugin.recording.examiner import MOST_REPLAYS
from tb_nan_plugin.recording.faults import MeantForUser
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.replay.deadline import replay_deadline
from tb_nan_plugin.recording.torch.hooks import private

# After a backward pass that exchanged gradients, every rank is known to have made its Monitor.
_SECONDS_IN_STEP, _SECONDS_APART = 10, 300
_SECONDS_IN_REPLAY = 60  # that one rank may be behind another
_POLL_SECONDS = 0.05
_MISSED = 7  # replays that a meeting in vain counts for, as it holds the job up

_monitors = itertools.count()  # of this process, that vote
_recordings = itertools.count()  # of this process, in a job


class RanksDisagree(MeantForUser, RuntimeError):
    """They could only wait for each other for ever."""


class Meeting:
    """Lets the ranks replay a step together. It goes through the store, and runs no collective.

    A rank enters a collective only once all have come to the same one. So one that stops, for any
    reason, leaves the others nothing to wait for, and the training's own collectives still match.
    Use it as a context manager, whose end tells them.
    """

    def __init__(self, cluster: "Cluster", key: str) -> None:
        self._cluster, self._key, self._met = cluster, key, 0
        self._is_over = False

    def __enter__(self) -> "Meeting":
        return self

    def __exit__(self, *error: object) -> None:
        if self._cluster.workers > 1 and not self._is_over:
            with contextlib.suppress(RuntimeError):  # The store has gone with its rank.
                private.store().compare_set(f"{self._key}/{self._met}/go", "", "no")

    def gather(self) -> str | None:
        """Waits for all ranks to agree to a replay. Returns why there will be none."""
        cluster = self._cluster
        if cluster.spare_meetings <= 0:
            return "the ranks have replayed enough steps together, or tried to"
        if self.meet("replay", _SECONDS_IN_STEP):
            cluster.spare_meetings -= 1
            return None
        cluster.spare_meetings -= _MISSED
        return "a sharded model is replayed by all ranks together, and one did not take part"

    def meet(self, purpose: str, seconds: float | None = None) -> bool:
        """Whether all ranks have come for that purpose. All get the same answer."""
        if self._cluster.workers > 1 and not self._is_over:
            key, self._met, self._is_over = f"{self._key}/{self._met}", self._met + 1, True
            with contextlib.suppress(RuntimeError):
                self._is_over = not self._all_come(key, purpose, seconds or _SECONDS_IN_REPLAY)
        return not self._is_over

    def _all_come(self, key: str, purpose: str, seconds: float) -> bool:
        store, began = private.store(), time.monotonic()
        deadline = min(began + seconds, self._cluster.deadline())
        agrees = store.compare_set(f"{key}/purpose", "", purpose).decode() == purpose
        is_last = agrees and store.add(f"{key}/count", 1) == self._cluster.workers
        while agrees and not is_last and not store.check([f"{key}/go"]):
            if time.monotonic() > deadline:
                break
            time.sleep(min((time.monotonic() - began) / 4, _POLL_SECONDS))
        return bool(store.compare_set(f"{key}/go", "", "yes" if is_last else "no") == b"yes")


class Cluster:
    """Implements `adapter.Workers`."""

    def __init__(self, options: Options) -> None:
        joined = distributed.is_available() and distributed.is_initialized()
        self.worker = distributed.get_rank() if joined else 0
        self.workers = distributed.get_world_size() if joined else 1
        self.devices: list[torch.device] = []  # this rank's accelerators
        self.votes = 0  # so far
        self.spare_meetings = MOST_REPLAYS
        self._is_fake = joined and "fake" in str(distributed.get_backend())
        self._recording = next(_recordings) if joined else 0
        self.in_step = False  # whether the model keeps the ranks in step
        self.uneven = False  # whether some ranks may have left the loop, under `Join`
        self._settings = f'on_failure="{options.on_failure}", on_spike="{options.on_spike}"'
        self._folder: str | None = None  # in the store, until all ranks have been met
        if self.workers > 1 and options.votes and not self._is_fake:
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

    def meeting(self, step: int) -> Meeting | None:
        """For a replay of that step. None if the other ranks are only imagined."""
        return (
            None
            if self._is_fake
            else Meeting(self, f"tb_nan_plugin/replay/{self._recording}/{step}")
        )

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
