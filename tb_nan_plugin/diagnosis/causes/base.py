"""What a rule returns."""

from collections.abc import Callable
from dataclasses import dataclass

from tb_nan_plugin.diagnosis.evidence.origin import Origin
from tb_nan_plugin.diagnosis.evidence.step import Row, Step
from tb_nan_plugin.format.notes import TrialKind


@dataclass(frozen=True)
class Cause:
    """Why a step failed, the numbers that show it, what to change, and the trial of that."""

    name: str
    message: str
    evidence: list[str]
    fix: str
    rows: list[int] | None = None  # of the failing batch, in place of the replay's; [] for none
    onset: int | None = None  # the step whose update first did harm, if it is an earlier one
    other_way: str = ""  # the part of `fix` that no trial stands for, as the subject of a sentence
    # The trial that `fix` amounts to. With None the cause lies in the data, the state or the
    # set-up, where a change that cures this one step is no fix.
    trial: TrialKind | None = None
    ruins: bool = False  # Earlier updates did the damage, even if `onset` is not known.
    outlier: bool = False  # One extreme value set it off, and the evidence says what moved first.
    is_guess: bool = False  # `fix` is only what to look at next.


Rule = Callable[[Step, Origin], Cause | None]


def from_update(row: Row) -> bool:
    """Whether it is a weight that an optimizer changes."""
    return row.phase == "weight" and not row.tensor.has("untrained")


def clips(step: Step, kind: str | None = None) -> bool:
    """Whether the run clips its gradients at all, or by the `kind` of threshold."""
    tensors = [tensor for tensor in step.timeline.tensors if tensor.phase == "clip"]
    return any(kind is None or kind in tensor.traits for tensor in tensors)


def at_the_op(step: Step, remedy: str) -> str:
    """Advice to edit the failing op, which the user cannot do inside a library's function."""
    if not step.origin_op or not (function := step.origin_op.library):
        return remedy
    return (
        f"Change what {function} gets, as the op is inside {step.framework.library}. Or write that "
        f"function out, and {remedy[0].lower()}{remedy[1:]}"
    )


def subject(origin: Origin) -> str:
    """The origin, as the subject or object of a sentence."""
    if origin.layer:
        return f"layer {origin.layer}"
    return "the loss" if origin.in_loss or origin.row.phase == "loss" else origin.row.called
