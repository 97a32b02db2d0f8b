"""The list of trainings: sibling runs are one, and the best informed of them speaks for it."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from tb_nan_plugin.diagnosis.report import when
from tb_nan_plugin.reading.queries.standing import State, leading_attempt, run_state
from tb_nan_plugin.reading.queries.wire import Json
from tb_nan_plugin.reading.run_log import RunLog


@dataclass(frozen=True)
class RunSummary:
    """What the list needs of one revision of a run."""

    log: RunLog
    revision: int
    stamp: int
    training: str
    state: State
    step: int | None
    about: str  # what happened at that step
    failed: bool
    informed: bool  # this package recorded it
    updated: float

    @classmethod
    def of(cls, log: RunLog, stamp: int) -> "RunSummary":
        verdict, timelines = log.verdict, log.timelines
        step, about = None, ""
        if verdict.attempts:
            attempt = verdict.attempts[leading_attempt(verdict)]
            failures = [one.failure for one in verdict.attempts if one.failure]
            if failure := attempt.failure or next(reversed(failures), None):
                step, about = failure.step, f"Failed {when(failure)}"
            elif attempt.warnings and attempt.first_step is not None:
                step, about = attempt.warnings[0].step, "Its first warning"
        informed = any(line.notes or not all(t.plain for t in line.tensors) for line in timelines)
        updated = max((line.ended for line in timelines if math.isfinite(line.ended)), default=0.0)
        return cls(
            log=log,
            revision=log.revision,
            stamp=stamp,
            training=verdict.training,
            state=run_state(verdict),
            step=step,
            about=about,
            failed=verdict.failure is not None,
            informed=informed,
            updated=updated,
        )

    @property
    def authority(self) -> tuple[bool, ...]:
        """Our own record says the most, unless it missed a failure that a sibling shows."""
        failing = self.state == "failing"
        trains = not self.log.name.endswith("validation")
        return self.informed and self.failed, failing, self.informed, self.failed, trains


def trainings_of(runs: Iterable[RunSummary]) -> dict[str, list[RunSummary]]:
    """By name. The run that speaks for a training comes first."""
    found = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.authority, reverse=True):
        found[run.training].append(run)
    return dict(found)


def listing_of(trainings: dict[str, list[RunSummary]]) -> Json:
    return {
        "runs": [
            {"name": run.log.name, "stamp": max(sibling.stamp for sibling in runs)}
            for runs in trainings.values()
            for run in runs
        ],
        "trainings": [
            {
                "name": name,
                "runs": [run.log.name for run in runs],
                "state": runs[0].state,
                "step": runs[0].step,
                "about": runs[0].about,
                "updated": max(run.updated for run in runs),
            }
            for name, runs in trainings.items()
        ],
    }
