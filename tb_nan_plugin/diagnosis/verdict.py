"""The verdict that users hold: the findings on a run, as attributes, as a dict and as text."""

import dataclasses
import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tb_nan_plugin.diagnosis.findings import (
    Attempt,
    Failure,
    Findings,
    RunWarning,
    public,
    status_of,
)
from tb_nan_plugin.diagnosis.text.report import report


@dataclass(frozen=True, repr=False)
class Verdict(Findings):
    @classmethod
    def of(cls, attempts: Sequence[Attempt], notes: Sequence[str] = ()) -> "Verdict":
        """Sums up some attempts. `notes` are those that belong to no single one."""
        firsts: dict[str, RunWarning] = {}
        for attempt in attempts:
            for warning in attempt.warnings:
                firsts.setdefault(warning.kind, warning)
        warnings = list(firsts.values())
        failure = _first_failure(attempts)
        steps = [s for a in attempts for s in (a.first_step, a.last_step) if s is not None]
        modules = (one.float32_modules for attempt in attempts for one in attempt.failures)
        failed_trial = (a for a in attempts if a.is_trial and failure and a.failure is failure)
        return cls(
            run="",
            float32_modules=next(filter(None, modules), None),
            progress=next(
                (a.progress for a in (*failed_trial, *attempts[::-1]) if a.progress), None
            ),
            status=status_of(failure, warnings),
            first_step=min(steps, default=None),
            last_step=max(steps, default=None),
            failure=failure,
            warnings=warnings,
            gaps=[damage for attempt in attempts for damage in attempt.gaps],
            notes=list(dict.fromkeys([*(n for a in attempts for n in a.notes), *notes])),
            attempts=list(attempts),
            failures=[failure for attempt in attempts for failure in attempt.failures],
            spikes=[spike for attempt in attempts for spike in attempt.spikes],
            rollbacks=[rollback for attempt in attempts for rollback in attempt.rollbacks],
        )

    def of_latest(self) -> "Verdict":
        """The verdict on the latest attempt alone. `attempts` still lists them all."""
        if len(self.latest) == len(self.attempts):
            return self
        owned = {note for attempt in self.attempts for note in attempt.notes}
        verdict = self.of(self.latest, [note for note in self.notes if note not in owned])
        return dataclasses.replace(
            verdict, run=self.run, training=self.training, attempts=self.attempts
        )

    def of_last_trial(self) -> "Verdict":
        """As `of_latest`, but of a sweep too only the last attempt counts."""
        if not self.attempts or not self.attempts[-1].is_trial:
            return self.of_latest()
        *earlier, last = (dataclasses.replace(one, is_trial=False) for one in self.attempts)
        attempts = [dataclasses.replace(one, stands=False) for one in earlier]
        attempts.append(dataclasses.replace(last, round=last.round + 1))
        return dataclasses.replace(self, attempts=attempts).of_latest()

    def to_dict(self) -> dict[str, Any]:
        document: dict[str, Any] = public(self)
        return document

    def __repr__(self) -> str:
        return report(self.of_latest())

    def _repr_html_(self) -> str:
        """For a notebook."""
        heading, _, rest = html.escape(repr(self)).partition("\n")
        return f'<pre style="white-space: pre-wrap"><b>{heading}</b>\n{rest}</pre>'


def _first_failure(attempts: Sequence[Attempt]) -> Failure | None:
    """The first failing step or, if there is none, the first failing evaluation."""
    failed = [(attempt, attempt.failure) for attempt in attempts if attempt.failure]
    failed = [pair for pair in failed if pair[0].step_failed] or failed
    if not failed:
        return None
    rivals = [failure for attempt, failure in failed if attempt.round == failed[0][0].round]
    return min(rivals, key=lambda failure: failure.step)


class NumericsError(FloatingPointError):
    """A training step failed under `on_failure="raise"`."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict)
        self.verdict = verdict
