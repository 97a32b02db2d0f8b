"""Causes around softmax, sigmoid and cross-entropy."""

import math

from tb_nan_plugin.diagnosis.causes.base import Cause, at_the_op, subject
from tb_nan_plugin.diagnosis.evidence.limits import limits, saturation
from tb_nan_plugin.diagnosis.evidence.origin import Origin
from tb_nan_plugin.diagnosis.evidence.step import Row, Step
from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.text.wording import number
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import OriginOp
from tb_nan_plugin.format.schema import Role

_ON_LOGITS = (
    "Compute the loss from the logits: {}. A floor on the probabilities also stops the NaN, but "
    "it zeroes the gradient of the examples that are most wrong."
)


def zero_row(step: Step, origin: Origin) -> Cause | None:
    """A row of zeros was taken for probabilities, and the loss divided it by its sum."""
    if origin.row.phase != "loss" or not origin.row[stats.NAN]:
        return None
    if step.origin_op and step.op.kind is not OpKind.DIVISION:
        return None
    for row in _beside(step, origin, "probabilities"):
        harmless_before = step.history(row).values[stats.ZERO_ROWS].any()
        if row[stats.ZERO_ROWS] and not row.tensor.has("sigmoid") and not harmless_before:
            count = int(row[stats.ZERO_ROWS])
            rows = "rows" if count > 1 else "row"
            return Cause(
                "zero_row",
                f"A row of {row.called} is all zero, and the loss divided it by its sum: 0/0.",
                [
                    f"{row.called} has {count} all-zero {rows}, which no softmax "
                    f"gives. Its values are finite, from {number(row[stats.MIN])} to "
                    f"{number(row[stats.MAX])}."
                ],
                step.advice.end_in_logits.format(squash="softmax"),
            )
    return None


def masked_softmax_row(step: Step, origin: Origin) -> Cause | None:
    row, origin_op = origin.row, step.origin_op
    if origin_op:
        if (
            step.op.kind is not OpKind.SOFTMAX
            or step.argument != -math.inf
            or origin_op.result != "nan"
        ):
            return None
        evidence = f"{origin_op.type} got a row in which every value is -Inf."
    else:
        squashes = row.tensor.has("softmax") or row.tensor.role == "probabilities"
        before = step.rows[: step.rows.index(row)]
        fed = [r for r in before if r.name in (row.tensor.inputs or ())] or before[-1:]
        masks = [r for r in fed if r.only_neginf]
        if not (squashes and row[stats.NAN] and masks):
            return None
        evidence = (
            f"{masks[0].called} holds -Inf and no NaN, and {row.called}, its softmax, holds NaN."
        )
    return Cause(
        "masked_softmax_row",
        f"A softmax in {subject(origin)} got a row that is masked completely.",
        [evidence],
        "Drop empty sequences, or mask with a large finite number (-1e9, or -3e4 in float16) in "
        "place of -inf.",
        trial="remedy",
    )


def log_of_zero(step: Step, origin: Origin) -> Cause | None:
    """A value rounded to 0, and its log was taken."""
    origin_op = step.origin_op
    if origin_op and not _is_log_of_zero(step, origin_op):
        return None
    backward = origin.row.phase == "gradient" and not origin.layer
    evidence, sigmoid = [], False
    if origin.row.phase == "loss" or backward or origin_op:
        for row in _beside(step, origin, "logits"):
            if _saturated(step, origin, row, backward):
                evidence.append(_describe_logits(row, backward))
                sigmoid |= row.tensor.has("sigmoid")
        for row in _beside(step, origin, "probabilities"):
            if (origin_op or not backward) and (line := _exact_ends(step, origin, row)):
                evidence.append(line)
                sigmoid |= row.tensor.has("sigmoid") or not row[stats.ZEROS]
    if not evidence and not origin_op:
        return None
    where = subject(origin) if origin.layer or origin.row.forward else "the loss"
    message = f"{where[0].upper()}{where[1:]} took log(0)."
    if backward and (not origin_op or origin_op.backward):
        message = "The loss took the log of a value so near 0 that its slope overflowed."
    fix = (
        f"Keep the log's input above 0, as in {step.advice.floored_log}. If it is a sum of "
        f"exponentials, as in a mixture, use a stable form: {step.advice.stable_exponentials}."
    )
    if not evidence and not (step.lead and step.lead.kind == "saturated"):
        return Cause("log_of_zero", message, evidence, at_the_op(step, fix), trial="remedy")
    sigmoid |= bool(step.lead and step.framework.op(step.lead.type).kind is OpKind.SIGMOID)
    fix = _ON_LOGITS.format(step.advice.sigmoid_loss if sigmoid else step.advice.softmax_loss)
    return Cause("log_of_zero", message, evidence, fix, trial="maker")


def _beside(step: Step, origin: Origin, role: Role) -> list[Row]:
    replica = origin.row.tensor.replica
    return [r for r in step.rows if r.tensor.role == role and r.tensor.replica == replica]


def _is_log_of_zero(step: Step, origin_op: OriginOp) -> bool:
    if step.op.kind is not OpKind.LOG or not step.op.domain or step.argument is None:
        return False
    if origin_op.backward:
        return origin_op.result != "nan" or not origin_op.masked
    return step.argument == step.op.domain.value[0]


def _is_suspect(step: Step, origin: Origin, row: Row, seen_in_healthy_steps: bool) -> bool:
    """Saturation that healthy steps had too explains only a loss of log(the true class) = Inf."""
    if row.tensor.has("stable"):
        return False
    if step.origin_op or row.tensor.has("exposed") or not seen_in_healthy_steps:
        return True
    return origin.row.phase == "loss" and not origin.row[stats.NAN] and row.magnitude < 1e6


def _saturated(step: Step, origin: Origin, row: Row, backward: bool) -> bool:
    limit = limits(row.tensor.dtype)
    # The sum of a row's exponentials also divides, so 0 comes a little before the gap alone says.
    needed = 0.97 * (limit.slope_gap / limit.underflow_gap if backward else 1)
    if not saturation(row.tensor, row.values) >= needed:
        return False
    before = saturation(row.tensor, step.history(row).values)
    return _is_suspect(step, origin, row, bool((before > 1.02).any()))


def _describe_logits(row: Row, backward: bool) -> str:
    dtype, limit = row.tensor.dtype, limits(row.tensor.dtype)
    if row.tensor.has("sigmoid"):
        return (
            f"The logits in {row.called} run from {number(row[stats.MIN])} to "
            f"{number(row[stats.MAX])}. In {dtype} a sigmoid is exactly 1 from "
            f"{number(limit.saturating_logit)}, and exactly 0 from -{number(limit.underflow_gap)}."
        )
    effect = f"a probability is exactly 0 from a gap of {number(limit.underflow_gap)}"
    if backward:
        effect = (
            f"the slope of a probability's log overflows from a gap of {number(limit.slope_gap)}"
        )
    return (
        f"The widest gap in a row of {row.called} is {number(row[stats.GAP])}. In {dtype} {effect}."
    )


def _exact_ends(step: Step, origin: Origin, row: Row) -> str | None:
    before = step.history(row).values
    # Softmax rounds to 1 long before it rounds to 0, and only a binary loss takes log(1 - p).
    ends = {stats.ZEROS: "0"}
    if row.tensor.has("sigmoid"):
        ends[stats.ONES] = "1"
    for field, word in ends.items():
        if row[field] and _is_suspect(step, origin, row, bool(before[field].any())):
            return f"{row.called} is exactly {word} in {row[field]:,.0f} of its values."
    return None
