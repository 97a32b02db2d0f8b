"""How a run stands now, which of its attempts speaks for it, and its outcome in a phrase."""

from typing import Literal

from tb_nan_plugin.diagnosis.findings import Attempt, Failure, Findings
from tb_nan_plugin.diagnosis.text.phrases import ending, when

State = Literal["failing", "incomplete", "recovered", "interrupted", "warning", "healthy"]


def leading_attempt(verdict: Findings) -> int:
    """The last whose failure stands, or else the latest that is more than a clean evaluation."""

    def weight(restart: int) -> tuple[bool, bool, int]:
        attempt = verdict.attempts[restart]
        return attempt.stands, attempt.last_step is not None or attempt.status != "healthy", restart

    return max(range(len(verdict.attempts)), key=weight, default=0)


def run_state(verdict: Findings) -> State:
    if not verdict.attempts:
        return "incomplete"
    attempt = verdict.attempts[leading_attempt(verdict)]
    return _state(attempt.stands, verdict.failure is not None, attempt)


def attempt_state(verdict: Findings, attempt: Attempt) -> State:
    """An attempt that had to be started again did not recover by itself."""
    failed = attempt.failure is not None
    given_up = failed and attempt.round < verdict.attempts[leading_attempt(verdict)].round
    return _state(attempt.stands or given_up, failed, attempt)


def _state(failing: bool, failed: bool, attempt: Attempt) -> State:
    if failing:
        return "failing"
    if any(warning.kind in ("incomplete", "unreadable") for warning in attempt.warnings):
        return "incomplete"
    if failed:
        return "recovered"
    if attempt.ended == "error":
        return "interrupted"
    return "warning" if attempt.warnings else "healthy"


def headline(attempt: Attempt, state: State, opened: Failure | None, *, leads: bool) -> str:
    """What follows a run's name. It begins with a colon if it is a sentence of its own."""
    so_far = " so far" if attempt.unclosed and leads else ""
    if opened:
        return _of_failure(attempt, state, opened, so_far) if leads else f" failed {when(opened)}"
    if attempt.last_step is None and attempt.gaps:
        return " cannot be read"
    if state == "incomplete":
        return " has an incomplete record"
    if attempt.ended == "error":
        return f" was {ending(attempt)}; no step failed"
    if state == "recovered":
        return f" has recovered{so_far}"
    spikes = sum(spike.skipped for spike in attempt.spikes)
    skipped = f"; {_counted(spikes, 'spike', 'spikes')} skipped" if spikes else ""
    return (
        f" has {_warnings(attempt)}{skipped}"
        if attempt.warnings
        else f" is healthy{so_far}{skipped}"
    )


def _of_failure(attempt: Attempt, state: State, opened: Failure, so_far: str) -> str:
    skipped = f": {_counted(attempt.skips, 'bad batch', 'bad batches')} skipped"
    trains = [one for one in attempt.failures if one.during == "training"]
    harmless = attempt.skips and all(
        one.outcome == "recovered" and not one.ruined for one in trains
    )
    if state == "recovered" and harmless:
        if attempt.ended in ("error", "stopped"):
            return f"{skipped}; then {ending(attempt)}"
        if attempt.warnings:
            return f"{skipped}; it has {_warnings(attempt)}"
        return f"{skipped}; the model is sound{so_far}"
    if opened.during != "training" and state == "failing" and opened.outcome == "ongoing":
        failed = f"{opened.during} failed{when(opened).removeprefix(f'in {opened.during}')}"
        if harmless:
            return f"{skipped}; {failed}"
        if not attempt.step_failed and attempt.last_step is not None:
            return f": training was {'finite' if attempt.warnings else 'fine'}; {failed}"
    if state == "recovered" == opened.outcome and attempt.ended in ("error", "stopped"):
        return f" failed {when(opened)}, and ended with finite weights"
    return f" failed {when(opened)}" + (
        f", and has recovered{so_far}" if state == "recovered" else ""
    )


def _warnings(attempt: Attempt) -> str:
    return "a warning" if len(attempt.warnings) == 1 else f"{len(attempt.warnings)} warnings"


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"
