"""How a run stands now, and which of its attempts speaks for it."""

from typing import Literal

from tb_nan_plugin.diagnosis.findings import Attempt, Findings, RunWarning

State = Literal["failing", "incomplete", "recovered", "warning", "healthy"]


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
    return _state(attempt.stands, verdict.failure is not None, attempt.warnings)


def attempt_state(verdict: Findings, attempt: Attempt) -> State:
    """An attempt that had to be started again did not recover by itself."""
    failed = attempt.failure is not None
    given_up = failed and attempt.round < verdict.attempts[leading_attempt(verdict)].round
    return _state(attempt.stands or given_up, failed, attempt.warnings)


def _state(failing: bool, failed: bool, warnings: list[RunWarning]) -> State:
    if failing:
        return "failing"
    if any(warning.kind in ("incomplete", "unreadable") for warning in warnings):
        return "incomplete"
    return "recovered" if failed else "warning" if warnings else "healthy"
