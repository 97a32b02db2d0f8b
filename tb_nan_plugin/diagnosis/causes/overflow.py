"""Causes in which finite values grow past what their type can hold."""

import math
from dataclasses import replace

from tb_nan_plugin.diagnosis.causes.base import Cause, at_the_op, subject
from tb_nan_plugin.diagnosis.causes.outliers import evidence_of, find_outlier, rows_of
from tb_nan_plugin.diagnosis.causes.updates import grown_outside
from tb_nan_plugin.diagnosis.evidence.limits import limits
from tb_nan_plugin.diagnosis.evidence.origin import Origin
from tb_nan_plugin.diagnosis.evidence.step import Step
from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.text.wording import listing, number
from tb_nan_plugin.format import stats

_UNSCALED = 100  # as pixels are
_ARITHMETIC = (
    OpKind.ARITHMETIC,
    OpKind.PRODUCT,
    OpKind.SUM,
    OpKind.CAST,
    OpKind.DIVISION,
    OpKind.POWER,
    OpKind.MEAN,
    OpKind.SPREAD,
)


def overflowed(step: Step) -> bool:
    """Whether the replay shows finite operands giving a result too large for its type."""
    origin_op = step.origin_op
    if not origin_op or origin_op.masked or not math.isfinite(origin_op.magnitude):
        return False
    arithmetic = step.op.kind in _ARITHMETIC
    huge = origin_op.magnitude >= math.sqrt(limits(origin_op.dtype).largest) / 100
    if huge and step.op.kind is OpKind.NORMALIZATION:
        return True
    if huge or step.op.kind is OpKind.EXPONENTIAL:
        return origin_op.result != "nan" or arithmetic
    return origin_op.result != "nan" and arithmetic


def _near_the_top(step: Step, origin: Origin) -> list[str]:
    """Without a replay: evidence that the origin, or what it was fed, was already very large."""
    row = origin.row
    largest = limits(row.tensor.dtype).largest
    near = largest / 4 if row.tensor.dtype == "float16" else math.sqrt(largest) / 100
    fed = [r for r in step.rows if r.forward and r.name in (row.tensor.inputs or ())]
    if row.phase == "loss":
        fed = [r for r in step.rows if r.forward and r.tensor.role == "target"]
        fed += step.find("activation")[-1:]
        near = math.sqrt(largest) / 2
    last = step.history(row, 1)
    before = stats.magnitude(last.values)
    evidence = [
        f"The finite values of {r.called} reach {number(r.magnitude)}."
        for r in (row, *fed)
        if r.magnitude >= near
    ]
    if len(before) and before[0] >= near:
        evidence.append(f"{row.called} reached {number(before[0])} in step {last.steps[0]}.")
    return evidence


def overflow_evidence(step: Step, origin: Origin) -> list[str] | None:
    """None unless it began with an overflow. A replay proves that with no further line."""
    if origin.row.tensor.plain:
        return None
    if step.origin_op:
        return _near_the_top(step, origin) if overflowed(step) else None
    if origin.row.phase not in ("activation", "loss"):
        return None
    return _near_the_top(step, origin) or None


def float16_overflow(step: Step, origin: Origin) -> Cause | None:
    dtype = step.origin_op.dtype if step.origin_op else origin.row.tensor.dtype
    evidence = overflow_evidence(step, origin) if dtype == "float16" else None
    if evidence is None:
        return None
    fix = _scale_the_data(step) + step.advice.float16_forward
    fix += " Loss scaling cannot help the forward pass."
    if origin.row.phase == "gradient":
        scales = any(tensor.role == "loss_scale" for tensor in step.timeline.tensors)
        fix = "Lower the loss scale, or use bfloat16." if scales else step.advice.float16_backward
    elif step.origin_op and step.op.kind is OpKind.CAST and step.origin_op.result == "neginf":
        fix = f"If that value is a mask, use -3e4, which float16 holds. If not: {fix}"
    elif origin.row.phase == "loss" and not origin.layer:
        fix = "Cast the model's output and the targets to float32 before the loss."
    what = "The gradient in " if origin.row.phase == "gradient" else "A value in "
    message = f"{what}{subject(origin)} passed 65504, the largest float16."
    other_way = "bfloat16, which has float32's range,"
    return _with_trigger(
        step, Cause("float16_overflow", message, evidence, fix, other_way=other_way, trial="wider")
    )


def overflow(step: Step, origin: Origin) -> Cause | None:
    evidence, origin_op = overflow_evidence(step, origin), step.origin_op
    if evidence is None:
        return None
    dtype = origin_op.dtype if origin_op else origin.row.tensor.dtype
    largest = limits(dtype).largest
    if origin_op and step.op.kind is OpKind.EXPONENTIAL:
        cause = Cause(
            "exp_overflow",
            f"{origin_op.type} in {subject(origin)} overflowed: {dtype} holds it only up to an "
            f"input of {number(math.log(largest))}.",
            evidence,
            at_the_op(
                step,
                f"Bound the input, as in {step.advice.bounded_exp}, or use a stable form: "
                f"{step.advice.stable_exponentials}.",
            ),
            other_way=f"A stable form, such as {step.advice.stable_exponentials},",
            trial="remedy",
        )
    elif origin.row.phase == "gradient":
        cause = Cause(
            "exploding_gradient",
            f"The gradient overflowed {dtype} on its way back through {subject(origin)}.",
            evidence,
            "Clipping comes too late for this. Use smaller initial weights, normalisation or, in "
            "a recurrent layer, tanh, gates or shorter sequences.",
            trial="remedy",
        )
    else:
        cause = Cause(
            "overflow",
            f"A value in {subject(origin)} grew past the largest {dtype}, {number(largest)}.",
            evidence,
            f"{_scale_the_data(step)}Bound or normalise the values that lead up to it.",
            trial="remedy",
        )
    return _with_trigger(step, cause)


def _scale_the_data(step: Step) -> str:
    """Token ids and class numbers cannot be scaled."""
    inputs = step.data
    large = [r.name for r in inputs if "float" in r.tensor.dtype and r.magnitude >= _UNSCALED]
    if large:
        return f"Scale {listing(large)} down to about 1. "
    return "" if inputs else "Scale the inputs and targets to about 1. "


def _with_trigger(step: Step, cause: Cause) -> Cause:
    """Adds what drove the value so far, where the record shows it."""
    if grown := grown_outside(step):
        return replace(cause, evidence=[*cause.evidence, grown], fix=step.advice.changed_outside)
    outlier = find_outlier(step)
    if outlier is None or outlier.step != step.number:
        return cause
    first = "Rescale or drop the outlier in the batch. " if outlier.tensor.phase == "input" else ""
    evidence = [*cause.evidence, *evidence_of(step, outlier)]
    return replace(
        cause, evidence=evidence, fix=first + cause.fix, rows=rows_of(step, outlier) or None
    )
