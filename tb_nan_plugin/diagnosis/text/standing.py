"""How a run stands now, which of its attempts speaks for it, and its outcome in a phrase."""

from typing import Literal, NamedTuple

from tb_nan_plugin.diagnosis.findings import Attempt, Failure, Findings
from tb_nan_plugin.diagnosis.text.phrases import ending, when

State = Literal["failing", "incomplete", "recovered", "interrupted", "warning", "healthy"]


class Headline(NamedTuple):
    """What follows a run's name. The tab joins them with `joint`, and `check` with a colon."""

    joint: Literal[" ", " is ", " has ", " was ", ": "]
    words: str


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
    return _state(attempt.stands, any(one.failure for one in verdict.attempts), attempt)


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
    if attempt.ended == "error" and not attempt.failure:
        return "interrupted"
    if failed:
        return "recovered"
    return "warning" if attempt.warnings else "healthy"


def headline(attempt: Attempt, state: State, opened: Failure | None, *, leads: bool) -> Headline:
    """With `leads`, the attempt speaks for its run, whose `state` that is."""
    if opened and not leads:
        return Headline(" ", f"failed {when(opened)}")
    so_far = " so far" if attempt.unclosed and leads else ""
    joint, words = (
        _of_failure(attempt, state, opened, so_far) if opened else _of_rest(attempt, state, so_far)
    )
    if attempt.rollbacks:
        words += f"; {_counted(len(attempt.rollbacks), 'rollback', 'rollbacks')}"
    return Headline(joint, words)


def _of_rest(attempt: Attempt, state: State, so_far: str) -> Headline:
    if attempt.last_step is None and attempt.gaps:
        return Headline(" ", "cannot be read")
    if state == "incomplete":
        return Headline(" has ", "an incomplete record")
    if attempt.ended == "error":
        return Headline(" was ", f"{ending(attempt)}; no step failed")
    if state == "recovered":
        warned = f", with {_warnings(attempt)}" if attempt.warnings else ""
        return Headline(" has ", f"recovered{so_far}{warned}")
    spikes = sum(spike.skipped for spike in [*attempt.spikes, *attempt.more_spikes])
    skipped = f"; {_counted(spikes, 'spike', 'spikes')} skipped" if spikes else ""
    if attempt.warnings:
        return Headline(" has ", f"{_warnings(attempt)}{skipped}")
    return Headline(" is ", f"healthy{so_far}{skipped}")


def _of_failure(attempt: Attempt, state: State, opened: Failure, so_far: str) -> Headline:
    skipped = f"{_counted(attempt.skips, 'bad batch', 'bad batches')} skipped"
    trains = [one for one in attempt.failures if one.during == "training"]
    harmless = attempt.skips and all(
        one.outcome == "recovered" and not one.ruined for one in trains
    )
    if state == "recovered" and harmless:
        if attempt.ended in ("error", "stopped"):
            return Headline(": ", f"{skipped}; then {ending(attempt)}")
        if attempt.warnings:
            return Headline(": ", f"{skipped}; it has {_warnings(attempt)}")
        return Headline(": ", f"{skipped}; the model is sound{so_far}")
    if opened.during != "training" and state == "failing" and opened.outcome == "ongoing":
        failed = f"{opened.during} failed{when(opened).removeprefix(f'in {opened.during}')}"
        if harmless:
            return Headline(": ", f"{skipped}; {failed}")
        if not attempt.step_failed and attempt.last_step is not None:
            training = "finite" if attempt.warnings else "fine"
            return Headline(": ", f"training was {training}; {failed}")
    words = f"failed {when(opened)}"
    if state == "recovered" == opened.outcome and attempt.ended in ("error", "stopped"):
        words += ", and ended with finite weights"
    elif state == "recovered" and not (attempt.unclosed and opened.step == attempt.last_step):
        words += f", and has recovered{so_far}"
    return Headline(" ", words)


def _warnings(attempt: Attempt) -> str:
    return "a warning" if len(attempt.warnings) == 1 else f"{len(attempt.warnings)} warnings"


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"
