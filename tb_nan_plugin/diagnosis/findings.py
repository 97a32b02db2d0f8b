"""What a verdict is made of. The fields are the keys of `tb-numerics check --json`."""

import dataclasses
import posixpath
from dataclasses import dataclass, field
from typing import Any, Literal

from tb_nan_plugin.format.notes import During, Ended

Outcome = Literal["poisoned", "recovered", "ongoing"]
Unit = Literal["step", "epoch"]
Status = Literal["healthy", "warning", "failed"]

MOST_SPIKES = 100  # that are listed for one attempt

# Marks a field that the text, the tab or the exit status needs, and that is no key.
_INTERNAL = {"internal": True}
# The folders that our callback and Keras's own make inside the one that they are given.
_PARTS_OF_A_TRAINING = ("numerics", "train", "validation")


@dataclass(frozen=True)
class Op:
    type: str
    file: str | None
    line: int | None
    source: str | None


@dataclass(frozen=True)
class Producer(Op):
    """An op that had a part in the bad operand. `values` are sentences."""

    values: str


@dataclass(frozen=True)
class Tried:
    """The failing step was run again with one change."""

    change: str
    cured: bool
    # If it did not cure all the same, the loss or a gradient was huge.
    finite: bool = field(default=False, metadata=_INTERNAL)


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
    examples: list[int] | None = None  # for `rows`, the indices into the user's data
    base_examples: list[int] | None = None  # where that is a Subset, into the dataset beneath it
    index: list[int] | None = None  # of the first harmful value in a bad input or target
    trials: list[Tried] = field(default_factory=list)
    producers: list[Producer] = field(default_factory=list)  # the nearest first
    float32_modules: list[str] | None = field(default=None, metadata=_INTERNAL)
    # What `examples` count, if not the arrays that Keras was given.
    source: str | None = field(default=None, metadata=_INTERNAL)
    # The epoch as the trainer's progress bar numbers it.
    shown_epoch: int | None = field(default=None, metadata=_INTERNAL)
    # What `step` counts: an ordinary tag may be logged by the epoch.
    unit: Unit = field(default="step", metadata=_INTERNAL)
    # Earlier updates did the harm, so the weights are spoilt even where they are finite.
    ruined: bool = field(default=False, metadata=_INTERNAL)
    # The step whose update first did that harm, if it is known.
    onset: int | None = field(default=None, metadata=_INTERNAL)
    # The Keras layer or loss to lead with, where the op's line is only the call to fit.
    made_by: str | None = field(default=None, metadata=_INTERNAL)


@dataclass(frozen=True)
class RunWarning:
    kind: str
    step: int
    tensor: str | None
    message: str
    rows: list[int] | None = None
    unit: Unit = field(default="step", metadata=_INTERNAL)
    # It names a fault in the set-up, which the other warnings may be due to.
    leads: bool = field(default=False, metadata=_INTERNAL)
    # It is a symptom that came after the first warning, whose advice stands for both.
    follows: bool = field(default=False, metadata=_INTERNAL)


@dataclass(frozen=True)
class Progress:
    first_loss: float
    last_loss: float
    trend: Literal["fell", "flat", "rose"]  # against the loss's noise


@dataclass(frozen=True)
class RunSpike:
    """An unbroken stretch of steps that leapt beyond the run's own noise."""

    step: int
    last_step: int
    skipped: bool
    rows: list[int] | None = None
    examples: list[int] | None = None
    harm: bool | None = None  # whether the run was worse afterwards, if that is known yet
    reason: str = field(default="", metadata=_INTERNAL)  # what leapt and why, in sentences


@dataclass(frozen=True)
class RunRollback:
    """The updates of the steps from `to_step` to `step` were taken back."""

    step: int
    to_step: int
    reason: str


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
class Attempt:
    """What happened between two restarts."""

    first_step: int | None
    last_step: int | None
    status: Status
    failure: Failure | None
    ended: Ended | None
    failures: list[Failure] = field(default_factory=list, metadata=_INTERNAL)
    warnings: list[RunWarning] = field(default_factory=list, metadata=_INTERNAL)
    spikes: list[RunSpike] = field(default_factory=list, metadata=_INTERNAL)
    # Those that are not listed, and so have only their steps and whether they were skipped.
    more_spikes: list[RunSpike] = field(default_factory=list, metadata=_INTERNAL)
    rollbacks: list[RunRollback] = field(default_factory=list, metadata=_INTERNAL)
    progress: Progress | None = field(default=None, metadata=_INTERNAL)
    gaps: list[Damage] = field(default_factory=list, metadata=_INTERNAL)
    notes: list[str] = field(default_factory=list, metadata=_INTERNAL)
    # Why we stopped it, or the type of the exception that did.
    reason: str | None = field(default=None, metadata=_INTERNAL)
    # Its closing record is missing: it is still going, or was killed.
    unclosed: bool = field(default=False, metadata=_INTERNAL)
    # A recorded step failed, and not only an evaluation between steps.
    step_failed: bool = field(default=False, metadata=_INTERNAL)
    # Counts restarts. Attempts that ran side by side share a round, and so do trials.
    round: int = field(default=0, metadata=_INTERNAL)
    # It is one of several new models that one sweep has trained.
    is_trial: bool = field(default=False, metadata=_INTERNAL)
    # One of its failures was not got over, by itself or by a later attempt.
    stands: bool = field(default=False, metadata=_INTERNAL)
    # The failing steps that were left out of training, if all of them were, and at no loss.
    skips: int = field(default=0, metadata=_INTERNAL)

    @property
    def foremost(self) -> Failure | None:
        """The failure to lead with: the first, unless another kind outlasts it."""
        first, steps = self.failure, [one for one in self.failures if one.during == "training"]
        lasting = [one for one in steps if one.outcome != "recovered" or one.ruined]
        lasting += [one for one in self.failures if one.outcome != "recovered"]
        if not first or not lasting or lasting[0] is (steps or self.failures)[0]:
            return first
        recurs = (lasting[0].during, lasting[0].cause) == (first.during, first.cause)
        return first if recurs and first.outcome != "recovered" else lasting[0]


@dataclass(frozen=True)
class Findings:
    """All that is known of one run."""

    run: str
    status: Status
    first_step: int | None
    last_step: int | None
    failure: Failure | None = None
    warnings: list[RunWarning] = field(default_factory=list)
    gaps: list[Damage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # expected values, and what was not recorded
    training: str = ""  # by default, what the run's name says
    attempts: list[Attempt] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    spikes: list[RunSpike] = field(default_factory=list)
    float32_modules: list[str] | None = None
    progress: Progress | None = None  # of the latest attempt that has a loss
    rollbacks: list[RunRollback] = field(default_factory=list)

    def __post_init__(self) -> None:
        object.__setattr__(self, "training", self.training or training_of(self.run))

    @property
    def latest(self) -> list[Attempt]:
        """The last attempt, with those of its sweep and any that ran side by side with it."""
        return [attempt for attempt in self.attempts if attempt.round == self.attempts[-1].round]

    @property
    def stands(self) -> bool:
        """Whether a failure still stands."""
        return any(attempt.stands for attempt in self.attempts)


def training_of(run: str) -> str:
    """The name that a run shares with its siblings: `a` for `a/numerics` and `a/train`."""
    parent, name = posixpath.split(run)
    return (parent or ".") if name in _PARTS_OF_A_TRAINING else run


def epoch_of_tag(tag: str, step: int) -> int | None:
    """For an ordinary tag that is named for epochs: the one at `step`, as its trainer showed it."""
    if tag.endswith("_epoch"):  # Lightning logs it once an epoch, but at the number of the step.
        return None
    return step + 1 if tag.startswith("epoch_") else step  # Keras logs from 0, and shows from 1.


def status_of(failure: Failure | None, warnings: list[RunWarning]) -> Status:
    return "failed" if failure else "warning" if warnings else "healthy"


def public(value: object) -> Any:
    """Findings, or any part of them, as JSON's lists and dicts."""
    if isinstance(value, list):
        return [public(item) for item in value]
    if dataclasses.is_dataclass(value):
        keys = (key.name for key in dataclasses.fields(value) if key.metadata != _INTERNAL)
        return {key: public(getattr(value, key)) for key in keys}
    return value
