"""Tells the user and the log what the recorder sees, each thing once."""

import dataclasses
import os
import threading
from collections import Counter, deque
from typing import Literal

from tb_nan_plugin.diagnosis.diagnose import diagnose
from tb_nan_plugin.diagnosis.evidence.failing import first_failure, judge_of, undone_failures
from tb_nan_plugin.diagnosis.findings import RunRollback, RunWarning
from tb_nan_plugin.diagnosis.outcome import LONG_FAILURE
from tb_nan_plugin.diagnosis.text.phrases import taken_back, warning_text
from tb_nan_plugin.diagnosis.text.report import printable, report
from tb_nan_plugin.diagnosis.verdict import Verdict
from tb_nan_plugin.diagnosis.warnings import find_warnings, ranked
from tb_nan_plugin.format.notes import Hazard, Remark, Rollback
from tb_nan_plugin.format.timeline import FOREVER, Timeline
from tb_nan_plugin.recording.faults import Faults
from tb_nan_plugin.recording.log.journal import Journal
from tb_nan_plugin.recording.log.privacy import Privacy
from tb_nan_plugin.recording.messages import complain, say
from tb_nan_plugin.recording.policy.options import OnEvent

_MOST_SKIPS_TOLD = 10
_REMINDER_GROWTH = 4  # Each reminder of a long failure comes when it is this many times as long.


class Reporter:
    """`on_event` is called only on the thread that trains."""

    def __init__(
        self, folder: str, worker: int, privacy: Privacy | None, on_event: OnEvent | None = None
    ) -> None:
        self.faults = Faults(folder, self._note_fault)
        self.journal = Journal(folder, worker, self._find_warnings, self.faults, privacy)
        self.holds_back = False  # what another thread would print, as that may reach the wrong cell
        self.has_news = False  # for `catch_up`
        self._on_event, self._unsaid = on_event, deque[str]()
        self._folder = folder
        self._said: set[str] = set()
        self._lock = threading.Lock()  # The journal's thread says warnings too.
        self._is_closed = False
        self._skips: Counter[str] = Counter()
        self._reminded = range(0)  # the failing steps of the last reminder

    def problem(self, step: int, message: str) -> None:
        """Something about the recording itself."""
        if self._is_new(message):
            self.journal.note(Remark(step, message))
            complain(f"{message} Training goes on.")

    def remark(self, step: int, message: str) -> None:
        """Something for the verdict's notes."""
        if self._is_new(message):
            self.journal.note(Remark(step, message))

    def hazard(self, hazard: Hazard) -> None:
        if self._is_new(hazard.kind):
            self.journal.note(hazard)
            say(printable(f"Warning: {hazard.message} [{hazard.kind}]"))
            self.has_news = True

    def verdict(self, since: int = -FOREVER, *, finished: bool = False) -> Verdict:
        """The verdict that the log gives on the steps from `since` on."""
        verdict = diagnose([self.journal.timeline()], finished=finished, since=since)
        inside = self._folder.startswith(os.getcwd() + os.sep)
        run = os.path.relpath(self._folder) if inside else self._folder
        return dataclasses.replace(verdict, run=run)

    def say_verdict(self, verdict: Verdict) -> None:
        """Once for each cause in each place."""
        failure = verdict.failure
        if failure is None:
            if self._is_new("another worker"):
                say("A step failed on another worker. Run tb-numerics check for the verdict.")
        elif self._is_new(f"{failure.during} {failure.cause} {failure.tensor}"):
            say(report(dataclasses.replace(verdict, warnings=[])))
            self.event(verdict)

    def catch_up(self) -> None:
        """Passes on the warnings that have been found since the last call."""
        if self.has_news:
            self.has_news = False
            self._say_unsaid()
            self.event()

    def event(self, verdict: Verdict | None = None) -> None:
        """By default, with the verdict on all the steps so far."""
        if self._on_event is None or self.journal.is_inherited:
            return
        if verdict is None:
            self.journal.flush()
            verdict = self.verdict(finished=True)
        try:
            self._on_event(verdict)
        except Exception as error:
            complain(f"on_event raised {error!r:.300}. Training goes on.")

    def rolled_back(self, rollback: Rollback) -> None:
        self.journal.flush_soon()
        say(taken_back(RunRollback(rollback.step, rollback.to_step, rollback.reason)))
        self.has_news = True

    def spoilt_checkpoint(self, fault: str, last_sound: int) -> None:
        if self._is_new(f"checkpoint {last_sound}"):
            sound = (
                f"The last sound step was {last_sound}" if last_sound >= 0 else "No step was sound"
            )
            message = (
                f"A model is being saved whose weights are {fault}. {sound}: keep any checkpoint "
                "from before then, and do not let this one take its place."
            )
            self.journal.note(Remark(self.journal.latest_step, message))
            say(f"THIS CHECKPOINT IS SPOILT. {message}")

    def say_warnings(self) -> list[RunWarning]:
        """Returns them all, those that were said before too."""
        warnings = self._find_warnings()
        self._say_unsaid()
        return warnings

    def _say_unsaid(self) -> None:
        while self._unsaid:
            say(self._unsaid.popleft())

    def _find_warnings(self) -> list[RunWarning]:
        timeline = self.journal.timeline()
        warnings = ranked(find_warnings(timeline, _last_step_to_warn_of(timeline)))
        for warning in warnings:
            if self._is_new(warning.kind):
                text = f"Warning at step {warning.step}: {warning_text(warning)} [{warning.kind}]"
                (self._unsaid.append if self.holds_back else say)(printable(text))
                if not self._is_closed:  # The verdict keeps it, whatever the later steps show.
                    self.journal.note(
                        Hazard(warning.step, warning.kind, warning.tensor, warning.message, True)
                    )
                self.has_news = True
        return warnings

    def skipped(self, step: int, because_it: Literal["failed", "spiked"]) -> None:
        self._skips[because_it] += 1
        text = f"Step {step} {'spiked, and ' if because_it == 'spiked' else ''}was skipped."
        if self._skips[because_it] < _MOST_SKIPS_TOLD:
            say(text)
        elif self._skips[because_it] == _MOST_SKIPS_TOLD:
            say(f"{text} Further skips are recorded, and counted at the end.")

    def keeps_failing(self, steps: range, *, held: bool) -> None:
        """Says at growing intervals that all these steps have failed, under "skip"."""
        before = len(self._reminded) if self._reminded.start == steps.start else 0
        if len(steps) >= max(LONG_FAILURE, _REMINDER_GROWTH * before):
            self._reminded = steps
            updates = "are still held back, and nothing is learned" if held else "cannot be undone"
            say(
                f"All {len(steps):,} steps from step {steps.start} on have failed, so the data or "
                f"the weights are broken. Their updates {updates}. To end such a run, use "
                'on_failure="stop".'
            )

    def close(self) -> None:
        self._is_closed = True
        self.journal.close()
        self.say_warnings()
        self.catch_up()
        for because_it, count in self._skips.items():
            say(f"Steps that {because_it} and were skipped: {count}.")

    def _note_fault(self, message: str) -> None:
        self.journal.note(Remark(self.journal.latest_step, message))

    def _is_new(self, key: str) -> bool:
        if self.journal.is_inherited:  # The parent tells of its own run, and may hold the lock.
            return False
        with self._lock:
            new = key not in self._said
            self._said.add(key)
        return new


def _last_step_to_warn_of(timeline: Timeline) -> int:
    """After a failure that stands, the numbers mean nothing."""
    undone = max([-1, *undone_failures(timeline), *(n.step for n in timeline.notes_of(Rollback))])
    found = first_failure(timeline, judge_of(timeline), finished=False, since=undone + 1)
    return found.step - 1 if found else FOREVER
