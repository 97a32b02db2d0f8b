"""Causes that lie in the model's or the optimizer's own state."""

import math

from tb_nan_plugin.diagnosis import wording
from tb_nan_plugin.diagnosis.causes.base import Cause, from_update
from tb_nan_plugin.diagnosis.causes.data import outliers
from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.limits import limits
from tb_nan_plugin.diagnosis.origin import Origin
from tb_nan_plugin.diagnosis.step import Row, Step
from tb_nan_plugin.diagnosis.wording import listing, number
from tb_nan_plugin.format import stats


def bad_initial_weights(step: Step, origin: Origin) -> Cause | None:
    if not step.start or origin.row.name not in step.start.bad_weights:
        return None
    if origin.row.phase != "weight":
        return None
    return Cause(
        "bad_initial_weights",
        "The weights were non-finite before training began.",
        [f"Non-finite before step {step.start.step}: {listing(step.start.bad_weights)}."],
        "Start from an earlier checkpoint or build the model anew. If it is new, check its "
        "initializers, and the data that those weights were loaded or adapted from.",
    )


def bad_optimizer_state(step: Step, origin: Origin) -> Cause | None:
    start = step.start
    if not start or not start.bad_optimizer_state or origin.row.phase != "weight":
        return None
    if not from_update(origin.row):
        return None
    return Cause(
        "bad_optimizer_state",
        "The optimizer's state was non-finite before training began, left over from an earlier "
        "run or fold.",
        [
            f"Non-finite before step {start.step}: {listing(start.bad_optimizer_state)}.",
            f"The optimizer had already taken {start.optimizer_steps} steps.",
        ],
        "Create a new optimizer for each model or fold. Resetting the weights does not reset "
        "the optimizer's moments.",
    )


def bad_learning_rate(step: Step, origin: Origin) -> Cause | None:
    rates = [row for row in step.find(role="learning_rate") if not row.finite]
    if origin.row.phase != "weight" or not rates:
        return None
    return Cause(
        "bad_learning_rate",
        f"The learning rate is {wording.kinds(rates[0].values)}.",
        [f"{rates[0].name} is non-finite at this step, and the gradients are finite."],
        "Check the schedule at this step, for a division by 0 or a root of a negative number.",
    )


def epsilon_underflow(step: Step, origin: Origin) -> Cause | None:
    """An adaptive optimizer divided by a second moment of 0, with nothing to keep it from 0."""
    row = origin.row
    if not step.start or not from_update(row) or _largest_gradient(step) > _root_of_largest(row):
        return None
    if step.birth and step.op.kind not in (OpKind.DIVISION, OpKind.UPDATE):
        return None
    for optimizer in step.start.optimizers:
        own = len(step.start.optimizers) == 1 or optimizer.group == row.tensor.group
        if (
            own
            and optimizer.epsilon is not None
            and optimizer.epsilon <= limits(row.tensor.dtype).smallest
        ):
            half = row.tensor.dtype == "float16"
            return Cause(
                "epsilon_underflow",
                f"{optimizer.name}'s epsilon is 0 in {row.tensor.dtype}, so it divided by 0.",
                [
                    f"Epsilon is {number(optimizer.epsilon)}; {row.name} is {row.tensor.dtype}.",
                    "The loss and every gradient are finite.",
                ],
                step.advice.float16_weights if half else "Set epsilon to 1e-7 or more.",
            )
    return None


def optimizer_overflow(step: Step, origin: Origin) -> Cause | None:
    """A finite gradient's square overflowed a second moment, in this step or the one before."""
    row, largest = origin.row, _largest_gradient(step)
    adaptive = step.start and any(facts.epsilon is not None for facts in step.start.optimizers)
    if not adaptive or not from_update(row) or largest <= _root_of_largest(row):
        return None
    return Cause(
        "optimizer_overflow",
        "A huge but finite gradient overflowed when the optimizer squared it.",
        [
            f"The gradient norm reached {number(largest)}, and squares overflow "
            f"{row.tensor.dtype} from {number(_root_of_largest(row))}.",
            *outliers(step, 1),
        ],
        "Scale the inputs and targets, drop outliers, and clip the gradients by value "
        f"({step.advice.clip_by_value}).",
    )


def normalization_statistics(step: Step, origin: Origin) -> Cause | None:
    row = origin.row
    if row.phase != "weight" or "statistic" not in row.tensor.traits:
        return None
    fed = {
        name for r in step.rows if r.tensor.layer == origin.layer for name in r.tensor.inputs or ()
    }
    evidence = [
        f"The layer's input {r.name} is finite, and reaches {number(r.magnitude)}."
        for r in step.rows
        if r.forward and r.name in fed and r.finite and r.magnitude
    ]
    return Cause(
        "normalization_statistics",
        f"The moving statistic {row.name} is non-finite. Training can look fine, but inference "
        "uses it.",
        evidence[:1] + outliers(step),
        "Find the extreme value or the empty batch that reached this layer, and remove or clip it "
        "before the model. Then restore the layer's statistics from an earlier checkpoint.",
    )


def _root_of_largest(row: Row) -> float:
    return math.sqrt(limits(row.tensor.dtype).largest)


def _largest_gradient(step: Step) -> float:
    """The largest applied gradient norm, in this step and the one before."""
    totals = step.find("clip", "total") or step.find("gradient", "total")
    norms = [
        norm
        for row in totals
        for norm in (row[stats.NORM], *step.history(row, 1).values[stats.NORM])
    ]
    return float(max(norms, default=0.0))
