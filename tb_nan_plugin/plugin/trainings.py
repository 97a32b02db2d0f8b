"""The list of trainings: sibling runs are one, and the best informed of them speaks for it."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from tb_nan_plugin.diagnosis.text.phrases import ending, epoch_of, when
from tb_nan_plugin.diagnosis.text.standing import State, leading_attempt, run_state
from tb_nan_plugin.diagnosis.text.wording import capital
from tb_nan_plugin.reading.queries.shared.wire import Json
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
    epoch: int | None  # in its place, where the log counts epochs
    about: str  # what happened at that step
    failed: bool
    informed: bool  # this package recorded it
    latest: bool  # no other run has a later start of its training
    updated: float

    @classmethod
    def of(cls, log: RunLog, stamp: int) -> "RunSummary":
        verdict, timelines = log.verdict, log.timelines
        step, epoch, about = None, None, ""
        if verdict.attempts:
            attempt = verdict.attempts[leading_attempt(verdict)]
            failures = [one.foremost for one in verdict.attempts if one.foremost]
            earlier = failures[-1] if failures and attempt.ended != "error" else None
            if failure := attempt.foremost or earlier:
                step, about = failure.step, f"Failed {when(failure)}"
                epoch = failure.shown_epoch if failure.unit == "epoch" else None
            elif attempt.ended == "error":
                step, about = attempt.last_step, capital(ending(attempt))
            elif attempt.warnings and attempt.first_step is not None:
                step, about = attempt.warnings[0].step, "Its first warning"
                epoch = epoch_of(attempt.warnings[0])
        informed = any(line.notes or not all(t.plain for t in line.tensors) for line in timelines)
        updated = max((line.ended for line in timelines if math.isfinite(line.ended)), default=0.0)
        return cls(
            log=log,
            revision=log.revision,
            stamp=stamp,
            training=verdict.training,
            state=run_state(verdict),
            step=step,
            epoch=epoch,
            about=about,
            failed=verdict.failure is not None,
            informed=informed,
            latest=log.relatives.successor is None,
            updated=updated,
        )

    @property
    def authority(self) -> tuple[bool, ...]:
        """Of the latest start, our own record says the most, unless it missed a failure."""
        failing = self.state == "failing"
        trains = not self.log.name.endswith("validation")
        knows = self.informed and self.failed
        return self.latest, knows, failing, self.informed, self.failed, trains


def trainings_of(runs: Iterable[RunSummary]) -> dict[str, list[RunSummary]]:
    """By name. The run that speaks for a training comes first."""
    found = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.authority, reverse=True):
        found[run.training].append(run)
    return dict(found)


def _standing(runs: list[RunSummary]) -> Json:
    """A training has recovered too if only another run has the attempt that failed."""
    lead = runs[0]
    failed = next((run for run in runs if run.failed and not run.latest), None)
    state = lead.state
    if failed and state in ("healthy", "warning"):
        state, lead = "recovered", failed
    return {"state": state, "step": lead.step, "epoch": lead.epoch, "about": lead.about}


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
                **_standing(runs),
                "updated": max(run.updated for run in runs),
            }
            for name, runs in trainings.items()
        ],
    }
