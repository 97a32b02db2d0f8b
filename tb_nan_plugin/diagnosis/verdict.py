"""The verdict and its parts. Their fields are the keys of `tb-numerics check --json`."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, Literal

from tb_nan_plugin.format.notes import During

Outcome = Literal["poisoned", "recovered", "ongoing"]
Status = Literal["healthy", "warning", "failed"]


@dataclass(frozen=True)
class Op:
    type: str
    file: str | None
    line: int | None
    source: str | None


@dataclass(frozen=True)
class Failure:
    step: int
    phase: str | None
    tensor: str
    layer: str | None
    replica: int
    outcome: Outcome
    cause: str
    message: str
    evidence: list[str]
    fix: str
    op: Op | None = None
    rows: list[int] | None = None
    worker: int = 0
    restart: int = 0  # how many restarts came before it
    during: During = "training"
    epoch: int | None = None
    batch: int | None = None
    examples: list[int] | None = None  # for `rows`, the indices into the user's arrays
    index: list[int] | None = None  # of the first harmful value in a bad input or target


@dataclass(frozen=True)
class RunWarning:
    kind: str
    step: int
    tensor: str | None
    message: str
    rows: list[int] | None = None


@dataclass(frozen=True)
class Damage:
    file: str
    offset: int
    length: int
    reason: str

    def __str__(self) -> str:
        where = f"{self.file}, {self.length} bytes from byte {self.offset}: " if self.file else ""
        return where + self.reason


@dataclass(frozen=True)
class Verdict:
    run: str
    status: Status
    first_step: int | None
    last_step: int | None
    failure: Failure | None = None
    warnings: list[RunWarning] = field(default_factory=list)
    gaps: list[Damage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # expected values, and what was not recorded

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def __str__(self) -> str:
        from tb_nan_plugin.diagnosis.report import report

        return report(self)


class NumericsError(FloatingPointError):
    """A training step failed under `on_failure="raise"`."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict)
        self.verdict = verdict
