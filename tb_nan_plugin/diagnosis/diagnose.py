"""The one function that gives a verdict, in the training process, the command and the tab."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from tb_nan_plugin.diagnosis import remarks
from tb_nan_plugin.diagnosis.attempt import Examination
from tb_nan_plugin.diagnosis.coverage import is_next_trial
from tb_nan_plugin.diagnosis.evidence.ordinary import Curve
from tb_nan_plugin.diagnosis.findings import Attempt, Damage, Failure, RunWarning
from tb_nan_plugin.diagnosis.verdict import Verdict
from tb_nan_plugin.format.timeline import FOREVER, Timeline

# Writers that overlap in time for this long ran side by side: neither is a restart of the other.
_SIDE_BY_SIDE_SECONDS = 1.0


@dataclass(frozen=True)
class Relatives:
    """What the other runs of a training have to do with one of them."""

    curves: tuple[Curve, ...] = ()  # of the folders that the same program wrote
    starts: tuple[int | None, ...] = ()  # for each attempt, which start of the training it is
    record: str | None = None  # the run that our callback wrote, if this is another
    recorded: frozenset[int] = frozenset()  # the starts that our callback saw
    successor: str | None = None  # the run with a later start than any of this one

    def better(self, attempt: int) -> str | None:
        """The run that has this attempt in detail. With no times to go by, it is taken to."""
        start = self.starts[attempt] if attempt < len(self.starts) else None
        return self.record if start is None or start in self.recorded else None


_ALONE = Relatives()


def diagnose(
    timelines: Sequence[Timeline],
    damage: Sequence[Damage] = (),
    *,
    relatives: Relatives = _ALONE,
    finished: bool = True,
    since: int = -FOREVER,
) -> Verdict:
    """`timelines` are a run's attempts in order. The caller fills in the run's name.

    `damage` is what cannot be read.

    The training process passes `finished=False` to hear of one failure only: the first failing
    step from `since` on or, if there is none, the evaluation that has just failed.
    """
    if not timelines:
        return _unreadable(Verdict.of([]), damage)
    attempts: list[Attempt] = []
    healthy: list[Timeline] = []
    rounds = _rounds(timelines)
    for number, share in enumerate(_shared_out(damage, timelines)):
        timeline = timelines[number]
        examination = Examination(
            timeline,
            restart=number,
            earlier=resumed_from(timeline, healthy),
            following=timelines[number + 1] if number + 1 < len(timelines) else None,
            siblings=relatives.curves,
            better=relatives.better(number),
            damage=share,
            finished=finished,
            since=since,
        )
        is_trial = any(
            is_next_trial(*pair) for pair in pairwise(timelines[max(number - 1, 0) : number + 2])
        )
        attempt = examination.attempt()
        attempts.append(dataclasses.replace(attempt, round=rounds[number], is_trial=is_trial))
        if timeline.span and not attempts[-1].step_failed:
            healthy.append(timeline)
    attempts, better = _in_hindsight(attempts), relatives.better(len(timelines) - 1)
    notes = list(remarks.of_run(timelines, better))
    if relatives.record and not better:
        notes.append(f"The run {relatives.record} is the record of another attempt, not this one.")
    if relatives.successor:
        attempts = [dataclasses.replace(attempt, stands=False) for attempt in attempts]
        notes.append(f"A later attempt has taken its place. See the run {relatives.successor}.")
    verdict = Verdict.of(attempts, notes)
    if not any(line.span or line.notes for line in timelines):
        return _unreadable(verdict, damage)
    return verdict


def resumed_from(timeline: Timeline, healthy: Sequence[Timeline]) -> Sequence[Timeline]:
    """A restart from step 0 is another model, and learns nothing from those before it."""
    span = timeline.span
    return healthy[-1:] if span and span[0] > 0 else []


def _unreadable(empty: Verdict, damage: Sequence[Damage]) -> Verdict:
    if not damage:
        return empty
    warning = RunWarning("unreadable", 0, None, f"Nothing can be read: {damage[0].reason}.")
    warnings = [warning, *empty.warnings]
    return dataclasses.replace(empty, status="warning", warnings=warnings, gaps=list(damage))


def _shared_out(damage: Sequence[Damage], timelines: Sequence[Timeline]) -> list[list[Damage]]:
    """Each attempt's own damage. What belongs to no file counts against the last."""
    owners = {file: number for number, line in enumerate(timelines) for file in line.files}
    shares: list[list[Damage]] = [[] for _ in timelines]
    for one in damage:
        shares[owners.get(one.file, -1)].append(one)
    return shares


def _rounds(timelines: Sequence[Timeline]) -> list[int]:
    """For each attempt, how many restarts came before it. Parallel writers and trials are none."""
    rounds, first = [0], timelines[0]
    for before, timeline in pairwise(timelines):
        overlap = min(first.ended, timeline.ended) - max(first.began, timeline.began)
        if overlap > _SIDE_BY_SIDE_SECONDS or is_next_trial(before, timeline):
            rounds.append(rounds[-1])
        else:
            rounds.append(rounds[-1] + 1)
            first = timeline
    return rounds


def _in_hindsight(attempts: list[Attempt]) -> list[Attempt]:
    """A later attempt takes the place of those before it. Only one that trains mends training."""
    last = attempts[-1]
    trained = next((a for a in reversed(attempts) if a.last_step is not None), last)
    mended = trained.ended == "finished" and not trained.stands
    result = []
    for attempt in attempts:
        if attempt.round < (trained if attempt.step_failed else last).round:
            attempt = dataclasses.replace(attempt, stands=False)
            if mended and attempt.round < trained.round:
                attempt = dataclasses.replace(
                    attempt,
                    failure=attempt.failure and _over(attempt.failure),
                    failures=[_over(failure) for failure in attempt.failures],
                )
        result.append(attempt)
    return result


def _over(failure: Failure) -> Failure:
    """A failure is not ongoing once the job was started again and has finished."""
    over = failure.outcome == "ongoing" and failure.during == "training"
    return dataclasses.replace(failure, outcome="recovered") if over else failure
