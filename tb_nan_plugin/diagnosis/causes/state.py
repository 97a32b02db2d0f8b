"""Causes that lie in the model's or the optimizer's own state."""

import math

from tb_nan_plugin.diagnosis.causes.base import Cause, clips, from_update, subject
from tb_nan_plugin.diagnosis.causes.outliers import evidence_of, find_outlier, rows_of
from tb_nan_plugin.diagnosis.evidence.limits import limits
from tb_nan_plugin.diagnosis.evidence.origin import Origin
from tb_nan_plugin.diagnosis.evidence.step import Row, Step
from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.text import wording
from tb_nan_plugin.diagnosis.text.wording import listing, number
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Start


def changed_outside(step: Step, origin: Origin) -> Cause | None:
    """A weight was finite after one step, and non-finite before the next."""
    names = _weights_to_blame(step, origin)
    if not names:
        return None
    name = origin.row.name if origin.row.phase == "weight" else names[0]
    before = step.left_finite(name)
    if before is None or (step.start and name in step.start.bad_weights):
        return None
    return Cause(
        "changed_outside",
        f"Something outside the training step made {name} non-finite. It was finite after step "
        f"{before}.",
        [f"Non-finite before this batch was read: {listing(names)}."],
        f"{_other_ranks(step)}{step.advice.changed_outside} Check that what it writes is finite.",
        rows=[],
    )


def _other_ranks(step: Step) -> str:
    seen = {start.worker for start in step.timeline.notes_of(Start)}
    if not step.start or len(seen) >= step.start.workers:
        return ""
    return (
        "If the ranks average their weights, another may have failed first: run tb-numerics check "
        "on the logs of all of them. "
    )


def spoilt_average(step: Step, origin: Origin) -> Cause | None:
    """A weight that nothing trains is the first to go, and the replayed step does not write it."""
    row = origin.row
    if row.phase != "weight" or from_update(row) or step.origin_op or not step.replay:
        return None
    if step.left_finite(row.name) is None or any(
        from_update(r) and not r.finite for r in step.find("weight", "variable")
    ):
        return None
    return Cause(
        "changed_outside",
        f"No optimizer updates {row.name}, so the code that writes it made it non-finite.",
        ["The loss, the gradients and the trained weights are finite."],
        "If it is an average of the weights, check its decay, and that it takes in no weights that "
        "are non-finite. Then copy it afresh from the trained ones.",
        rows=[],
    )


def bad_initial_weights(step: Step, origin: Origin) -> Cause | None:
    start, row = step.start, origin.row
    fix = (
        "Start from an earlier checkpoint or build the model anew. If it is new, check its "
        "initializers, and the data that those weights were loaded or adapted from."
    )
    if start and row.phase == "weight" and row.name in start.bad_weights:
        if row.tensor.has("mask"):
            if step.number != start.step:
                return None
            fix = f"If -Inf rules a class out on purpose, use -1e4 in its place. If not: {fix}"
        return Cause(
            "bad_initial_weights",
            "The weights were non-finite before training began.",
            [f"Non-finite before step {start.step}: {listing(start.bad_weights)}."],
            fix,
            rows=[],
        )
    names = _weights_to_blame(step, origin)
    if names and not step.find("gradient"):
        evidence = [f"Non-finite before this batch was read: {listing(names)}."]
        return Cause("bad_initial_weights", "The weights are non-finite.", evidence, fix, rows=[])
    return None


def _weights_to_blame(step: Step, origin: Origin) -> list[str]:
    """Those that were non-finite before the step began, if that is why it failed."""
    row = origin.row
    if step.find("weight"):
        return step.bad_weights if row.phase == "weight" and row.name in step.bad_weights else []
    # An evaluation that was not replayed has no rows for them.
    return [] if row.phase == "input" else step.bad_weights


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


def unwritten_memory(step: Step, origin: Origin) -> Cause | None:
    """A cache is read whole, and has been written only in part."""
    if step.op.kind is not OpKind.ALLOCATION:
        return None
    return Cause(
        "unwritten_memory",
        f"A tensor that {subject(origin)} reads was non-finite already, in a part that this call "
        "does not write.",
        [],
        "If torch.empty made it, use torch.zeros: fresh memory may hold NaN, and a mask does not "
        "hide that. Otherwise an earlier call has left the value there, so clear it between calls.",
        rows=[],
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
    if step.origin_op and step.op.kind not in (OpKind.DIVISION, OpKind.UPDATE):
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
    outlier = find_outlier(step)
    fix = "Scale the inputs and targets, and drop outliers."
    if not clips(step, "clipvalue"):
        fix += f" Clipping the gradients by value ({step.advice.clip_by_value}) also prevents it."
    return Cause(
        "optimizer_overflow",
        "A huge but finite gradient overflowed when the optimizer squared it.",
        [
            f"The gradient norm reached {number(largest)}, and squares overflow "
            f"{row.tensor.dtype} from {number(_root_of_largest(row))}.",
            *evidence_of(step, outlier),
        ],
        fix,
        rows=rows_of(step, outlier),
    )


def normalization_statistics(step: Step, origin: Origin) -> Cause | None:
    row = origin.row
    if row.phase != "weight" or not row.tensor.has("statistic"):
        return None
    fed = {
        name for r in step.rows if r.tensor.layer == origin.layer for name in r.tensor.inputs or ()
    }
    evidence = [
        f"The layer's input, from {r.called}, is finite, and reaches {number(r.magnitude)}."
        for r in step.rows
        if r.forward and r.name in fed and r.finite and r.magnitude
    ]
    outlier = find_outlier(step)
    return Cause(
        "normalization_statistics",
        f"The moving statistic {row.name} is non-finite. Training can look fine, but inference "
        "uses it.",
        evidence_of(step, outlier) or evidence[:1],
        "Find the extreme value or the empty batch that reached this layer, and remove or clip it "
        "before the model. Then restore the layer's statistics from an earlier checkpoint.",
        rows=rows_of(step, outlier) or None,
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
