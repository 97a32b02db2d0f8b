"""Examines one attempt: its failures, its warnings, its notes and its ending."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tb_nan_plugin.diagnosis import coverage, remarks
from tb_nan_plugin.diagnosis.evaluations import FailingEvaluation, failing_evaluations
from tb_nan_plugin.diagnosis.evidence.failing import Judge, first_failure, judge_of, undone_failures
from tb_nan_plugin.diagnosis.evidence.ordinary import Curve
from tb_nan_plugin.diagnosis.evidence.step import Step
from tb_nan_plugin.diagnosis.explain import explain
from tb_nan_plugin.diagnosis.findings import (
    Attempt,
    Damage,
    Failure,
    Outcome,
    RunRollback,
    RunSpike,
    RunWarning,
    status_of,
)
from tb_nan_plugin.diagnosis.outcome import Stretch, neighbours, outcome, skips, stretches
from tb_nan_plugin.diagnosis.progress import progress
from tb_nan_plugin.diagnosis.strict import raise_if_strict
from tb_nan_plugin.diagnosis.warnings import ranked, warnings_in
from tb_nan_plugin.diagnosis.warnings.history import History, rollbacks_in
from tb_nan_plugin.diagnosis.warnings.spikes import Spikes
from tb_nan_plugin.format.timeline import FOREVER, Timeline

# Each is explained in full, and that takes time. Training and evaluation have this many each.
MOST_FAILURES = 50


@dataclass
class Examination:
    """`siblings`, `better`, `finished` and `since` are those of `diagnose`."""

    timeline: Timeline
    restart: int
    earlier: Sequence[Timeline]  # the attempt that this one resumes, if that was free of failures
    following: Timeline | None
    siblings: Sequence[Curve]
    better: str | None
    damage: list[Damage]
    finished: bool
    since: int

    def attempt(self) -> Attempt:
        training = list(self._training_failures())
        evaluations = [self._explain_evaluation(one) for one in self._evaluations[:MOST_FAILURES]]
        stands = any(one.outcome != "recovered" for one in self._evaluations)
        failure = next(iter(evaluations), None)
        if training:
            left = outcome(self.timeline, self._judge, self._stretches[0].found)
            failure = dataclasses.replace(training[0], outcome=left)
            ruined = training[-1].ruined and self._stretches[-1].over_at is None
            stands = stands or ruined or left != "recovered"
        first, last = self.timeline.span or (None, None)
        ending = coverage.ending(self.timeline)
        warnings, spikes, more_spikes, said = self._finite_trouble()
        ended_in_failure = stands or any(one.step == last for one in training)
        if not ended_in_failure and (crash := coverage.crashed(ending)):
            warnings.insert(0, crash)
        return Attempt(
            first_step=first,
            last_step=last,
            status=status_of(failure, warnings),
            failure=failure,
            ended=ending.end.ended if ending.end else None,
            failures=sorted(training + evaluations, key=lambda failure: failure.step),
            warnings=warnings,
            spikes=spikes,
            more_spikes=more_spikes,
            rollbacks=[
                RunRollback(n.step, n.to_step, n.reason) for n in rollbacks_in(self.timeline)
            ],
            progress=progress(self._history),
            gaps=self.damage,
            notes=[*said, *self._notes(training + evaluations)],
            reason=ending.end.reason if ending.end else None,
            unclosed=ending.unclosed,
            step_failed=bool(training),
            stands=stands,
            skips=skips(self.timeline, self._judge) if training and self.finished else 0,
        )

    @cached_property
    def _judge(self) -> Judge:
        return judge_of(self.timeline, self.siblings)

    @cached_property
    def _stretches(self) -> list[Stretch]:
        """One more than are explained, if there are more."""
        found = stretches(self.timeline, self._judge, finished=self.finished, since=self.since)
        return list(itertools.islice(found, MOST_FAILURES + 1 if self.finished else 1))

    @cached_property
    def _evaluations(self) -> list[FailingEvaluation]:
        # An evaluation bears the number of the step before it.
        found = [e for e in failing_evaluations(self.timeline) if e.note.step >= self.since - 1]
        if self.finished:
            return found
        return [] if self._stretches else found[-1:]

    def _training_failures(self) -> Iterator[Failure]:
        """One for each stretch, and another wherever the cause changes among undone steps."""
        spare = MOST_FAILURES - len(self._stretches) if self.finished else 0
        for stretch in self._stretches[:MOST_FAILURES]:
            yield (failure := self._explain_stretch(stretch))
            for rest in itertools.islice(neighbours(self.timeline, stretch), max(spare, 0)):
                spare -= 1
                if (other := self._explain_stretch(rest)).cause != failure.cause:
                    yield (failure := other)

    def _explain_stretch(self, stretch: Stretch) -> Failure:
        step = Step(self.timeline, self._judge, stretch.found, self.earlier)
        left: Outcome = "recovered"
        if stretch.over_at is None:
            left = outcome(self.timeline, self._judge, stretch.found)
        failure = explain(step, left, self.restart)
        if self.better and failure.cause == "unknown" and not step.start:
            return dataclasses.replace(failure, fix=remarks.see_run(self.better))
        return failure

    def _explain_evaluation(self, evaluation: FailingEvaluation) -> Failure:
        note = evaluation.note
        failure = explain(evaluation.step(), evaluation.outcome, self.restart)
        evidence, span = failure.evidence, self.timeline.span
        alone = not self._stretches and note.during != "training"
        if span and alone and self.since <= span[0] <= note.step:
            evidence = [*evidence, f"Training itself was finite: only {note.during} failed."]
        return dataclasses.replace(failure, during=note.during, evidence=evidence)

    def _finite_trouble(self) -> tuple[list[RunWarning], list[RunSpike], list[RunSpike], list[str]]:
        """The warnings, the spikes that are listed, the others, and the notes on those."""
        warnings: dict[str, RunWarning] = {}
        listed, more, notes = list[RunSpike](), list[RunSpike](), list[str]()
        if missing := coverage.incomplete(self.timeline, self.damage, self.following):
            warnings[missing.kind] = missing
        try:
            spikes = Spikes(self._history)
            for warning in warnings_in(self._history, spikes):
                warnings.setdefault(warning.kind, warning)
            listed = spikes.listed()
            more = spikes.unlisted(listed)
            notes += remarks.of_spikes(listed, more, warnings.get("spike"))
        except Exception as error:  # A fault in one rule must not cost the failures.
            raise_if_strict(error)
            message = f"The search for warnings broke off ({error!r:.200}). Please report this."
            warnings.setdefault("incomplete", RunWarning("incomplete", 0, None, message))
        return ranked(list(warnings.values())), listed, more, notes

    @cached_property
    def _history(self) -> History:
        return History(self.timeline, self._last_to_warn_of(), self.siblings)

    def _last_to_warn_of(self) -> int:
        """After a failure the numbers mean nothing, unless it was undone and training went on."""
        if not self._stretches:
            return FOREVER
        first, undone = self._stretches[0], undone_failures(self.timeline)
        rollbacks = [note.step for note in rollbacks_in(self.timeline)]
        is_taken_back = any(step >= first.found.step for step in rollbacks)
        if not is_taken_back and (first.over_at is None or first.found.step not in undone):
            return first.found.step - 1
        later = first_failure(self.timeline, self._judge, since=max([*undone, *rollbacks]) + 1)
        return later.step - 1 if later else FOREVER

    def _notes(self, failures: list[Failure]) -> list[str]:
        try:
            return list(self._remarks(failures))
        except Exception as error:
            raise_if_strict(error)
            return [f"The notes could not be gathered ({error!r:.200}). Please report this."]

    def _remarks(self, failures: list[Failure]) -> Iterator[str]:
        timeline = self.timeline
        # What the training process has told of already is no more expected than what it tells now.
        first = self._stretches[0].found if self._stretches else None
        if self.since > -FOREVER:
            first = first_failure(timeline, self._judge, finished=False) or first
        if self._stretches:
            yield from remarks.of_replay(timeline, failures[0])
        origins = {failure.tensor for failure in failures}
        yield from remarks.of_expected(
            timeline, self._judge, first.step if first else None, origins
        )
        lasting = next((one.found for one in self._stretches if one.over_at is None), None)
        end = lasting if self.finished else first
        yield from remarks.of_skips(timeline, self._judge, end.step - 1 if end else FOREVER)
        yield from remarks.of_recorder(timeline, self.since)
        if max(len(self._stretches), len(self._evaluations)) > MOST_FAILURES:
            yield f"There are more failures than the first {MOST_FAILURES}, which are listed."
        if self.damage and timeline.span:
            yield "Part of the log cannot be read, so a failure there would not be seen."
        if self.following is None and coverage.ending(timeline).unclosed:
            yield "The log has no closing record: the run is still going, or was killed."
