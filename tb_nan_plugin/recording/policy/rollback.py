"""When snapshots of model and optimizer are taken, trusted and used."""

import contextlib
import copy
import math
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tb_nan_plugin.diagnosis.evidence.expected import LOOK_BACK
from tb_nan_plugin.diagnosis.findings import Failure
from tb_nan_plugin.diagnosis.warnings import lasting_harm
from tb_nan_plugin.format.notes import Rollback
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.recording.adapter import Flags, Keep, NoSnapshot, Restore
from tb_nan_plugin.recording.policy.spikes import SpikeGate

MOST_IN_A_ROW = 3  # rollbacks, with no sound stretch between them
_PATIENCE = 100  # A snapshot is due once training has taken this many times as long as one did.
_PROBATION = 32  # steps. A spike's harm is known after 20.
_RISE = 0.2  # of its size. While the loss is so much higher, a snapshot is not trusted,
_LONG_PROBATION = 2 * LOOK_BACK  # unless so many steps bring no warning.
_STUCK = 10  # failing steps in a row, with inputs that are finite
_ELSEWHERE = "another rank saw harm"


class _Snapshot(NamedTuple):
    step: int  # the first whose update it lacks
    restore: Restore
    gate: SpikeGate  # as it was then


class Harm(NamedTuple):
    onset: int
    reason: str


class Rollbacks:
    """It holds one snapshot that is trusted, and at times a later one that is on probation.

    Everything that differs between ranks goes through `flags`, so all do the same at each step.
    `problem` takes a sentence for the user.
    """

    def __init__(self, gate: SpikeGate, problem: Callable[[str], None]) -> None:
        self.harm: Harm | None = None  # that is waiting for a rollback
        self.in_a_row = 0
        self.latest: Rollback | None = None
        self._gate, self._problem = gate, problem
        self._trusted: _Snapshot | None = None
        self._on_probation: _Snapshot | None = None
        self._due, self._is_off = 0.0, False

    @property
    def has_snapshot(self) -> bool:
        return self._trusted is not None

    @property
    def judged_until(self) -> float:
        """Trouble in the first step after a rollback met sound weights, and so is the data's."""
        return self.latest.step + 1 if self.latest else -math.inf

    def flags(self, flags: Flags, step: int) -> Flags:
        return flags._replace(
            harmed=self.harm is not None,
            unready=not self._is_ready(step),
            cannot_roll_back=self._is_off,
        )

    def follow(self, step: int, agreed: Flags, keep: Keep) -> None:
        """Takes each step after which the whole state is at rest, and which was not in trouble."""
        if self.latest and step - self.latest.step > LOOK_BACK and not self.harm:
            self.in_a_row = 0
        if agreed.cannot_roll_back:
            if not self._is_off:
                self._problem("Training cannot be rolled back: another rank has no snapshot.")
            self.forget()
        elif agreed.unready:
            return
        elif self._on_probation:
            self._trusted, self._on_probation, self.in_a_row = self._on_probation, None, 0
        elif self._trusted:
            self._on_probation = self._take(step + 1, keep, 1)
        else:
            self._trusted = self._take(step + 1, keep, 2)

    def look_for_harm(self, timeline: Callable[[], Timeline]) -> None:
        """After a spike or a rise of the loss."""
        if self.has_snapshot and not self.harm:
            found = lasting_harm(timeline(), self.judged_until + 1)
            self.harm = found and Harm(*found)

    def look_for_ruin(self, failing: range, explain: Callable[[int], Failure | None]) -> None:
        """After steps that all failed and were skipped. `explain` takes the first of them."""
        step = failing[-1]
        if step < self.judged_until or not self.has_snapshot:
            return
        first = failing.start if step > self.judged_until else step
        if step - first + 1 in (1, _STUCK) and (found := explain(first)):
            is_stuck = step > first and found.phase != "input"
            if is_stuck or found.ruined or found.outcome == "poisoned":
                onset = first if found.onset is None else min(found.onset + 1, first)
                self.harm = Harm(onset, f"step {first} failed on weights that were already ruined")

    def renew_if_due(self, step: int, keep: Keep) -> None:
        """Before that step, where only a failure goes back. One snapshot does, unproven."""
        if time.monotonic() >= self._due and not self._is_off:
            self._trusted = None
            self._trusted = self._take(step, keep, 1)

    def go_back(self, step: int) -> Rollback | None:
        """None if there is no snapshot."""
        harm, self.harm = self.harm or Harm(step, _ELSEWHERE), None
        if self._trusted is None:
            return None
        self._on_probation, self.in_a_row = None, self.in_a_row + 1
        self._trusted.restore()
        self._gate.go_back_to(copy.deepcopy(self._trusted.gate))
        self.latest = Rollback(step, self._trusted.step, *harm)
        return self.latest

    def forget(self) -> None:
        self._trusted, self._on_probation, self._is_off = None, None, True

    def _is_ready(self, step: int) -> bool:
        if self._gate.is_unsettled:
            return False
        if self._on_probation is None or self._trusted is None:
            return time.monotonic() >= self._due
        age, before = step - self._on_probation.step, self._trusted.gate.levels()
        now = self._gate.levels()
        has_risen = any(now[key] > level + _RISE * abs(level) for key, level in before.items())
        return age >= (_LONG_PROBATION if has_risen else _PROBATION)

    def _take(self, step: int, keep: Keep, count: int) -> _Snapshot | None:
        """There must be room for `count` of them."""

        def require(size: int) -> None:
            if count * size > (room := _free_memory()):
                raise NoSnapshot(
                    f"its snapshots need {count * size / 2**30:.1f} GiB of the host's memory, and "
                    f"{room / 2**30:.1f} GiB are free"
                )

        began = time.monotonic()
        try:
            return _Snapshot(step, keep(require), copy.deepcopy(self._gate))
        except (NoSnapshot, MemoryError) as error:
            reason = str(error) if isinstance(error, NoSnapshot) else "the host has no room"
            what = (
                "No later snapshot is taken" if self._trusted else "Training cannot be rolled back"
            )
            self._problem(f"{what}: {reason}.")
            self._is_off, began = self._trusted is None, -math.inf
            return None
        finally:
            now = time.monotonic()
            self._due = now + _PATIENCE * (now - began)


def _free_memory() -> float:
    """This process's share of it, with the file cache. Only Linux says."""
    with contextlib.suppress(OSError):
        if found := re.search(r"MemAvailable: +(\d+)", Path("/proc/meminfo").read_text()):
            return int(found[1]) * 1024 / int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return math.inf
