"""Causes that a replay shows: the origin op, and its operands."""

import math
import re

from tb_nan_plugin.diagnosis.causes.base import Cause, at_the_op, from_update, subject
from tb_nan_plugin.diagnosis.evidence.limits import is_far_outside, limits
from tb_nan_plugin.diagnosis.evidence.origin import Origin
from tb_nan_plugin.diagnosis.evidence.step import Step
from tb_nan_plugin.diagnosis.frameworks.base import Domain, Framework, OpKind
from tb_nan_plugin.diagnosis.frameworks.tensorflow import TENSORFLOW
from tb_nan_plugin.diagnosis.text.wording import number
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import OriginOp

_AT_THE_EDGE = 1e-20  # A slope of 1 / x**2 overflows float32 from here.
_MOST_SHAPES = 3
# The `operands` of these are not their values.
_COUNTING = (OpKind.MEAN, OpKind.CLASS_LOSS, OpKind.LOOKUP, OpKind.ALIGNMENT, OpKind.SPREAD)
_INSTALLED = re.compile(r"(?:site|dist)-packages[/\\](\w+)")
_MATRICES = {
    OpKind.CHOLESKY: "that is not positive definite",
    OpKind.INVERSE: "that is singular, or all but",
    OpKind.DETERMINANT: "whose determinant is not above 0",
}
_RESULTS = {"nan": "NaN", "posinf": "+Inf", "neginf": "-Inf"}


def describe(origin_op: OriginOp, framework: Framework = TENSORFLOW) -> str:
    """The replay's finding, as one line of evidence."""
    operands = ", ".join(number(float(operand)) for operand in origin_op.operands)
    plain = not operands or framework.op(origin_op.type).kind in _COUNTING
    call = origin_op.type if plain else f"{origin_op.type}({operands})"
    call = f"the gradient of {call}" if origin_op.backward else call
    inside = f", inside {framework.library}'s {origin_op.library}" if origin_op.library else ""
    result = f"{_RESULTS[origin_op.result]} in {origin_op.dtype}"
    text = f"Replayed op by op, {call} gives {result}{inside}."
    if not origin_op.shapes:
        return text
    shapes = " and ".join(str(list(shape)) for shape in origin_op.shapes[:_MOST_SHAPES])
    subject = "operands have the shapes" if len(origin_op.shapes) > 1 else "operand has the shape"
    largest = (
        f", with values up to {number(origin_op.magnitude)}"
        if plain and origin_op.magnitude
        else ""
    )
    return f"{text} Its {subject} {shapes}{largest}."


def unselected_branch(step: Step, origin: Origin) -> Cause | None:
    origin_op = step.origin_op
    if (
        not origin_op
        or not origin_op.unselected
        or origin.row.forward
        or origin.row.phase == "loss"
    ):
        return None
    select = step.advice.select
    return Cause(
        "unselected_branch",
        f"{origin_op.type} goes non-finite in the branch that {select} did not pick. The output is "
        "fine, but the gradient passes through both branches.",
        [],
        "Make that branch's input safe too, as in "
        f"{select}(ok, f({select}(ok, x, safe_value)), other).",
        trial="remedy",
    )


def mask_arithmetic(step: Step, origin: Origin) -> Cause | None:
    origin_op = step.origin_op
    if not origin_op or not origin_op.masked:
        return None
    if step.op.kind is OpKind.EXTREME and not origin_op.backward:
        return Cause(
            "mask_arithmetic",
            f"{origin_op.type} in {subject(origin)} got a row that is masked completely.",
            [],
            "Drop the examples with nothing to pick from, or replace the result there: "
            f"{step.advice.zero_non_finite.format(x='result')}.",
            trial="remedy",
        )
    return Cause(
        "mask_arithmetic",
        f"A mask or a missing value reached {origin_op.type} in {subject(origin)}, unprotected.",
        [],
        f"Replace masked values with {step.advice.select} before any arithmetic: 0 * Inf and "
        "Inf - Inf are NaN. Check too for rows that are masked completely, and for targets that "
        "are masked.",
        trial="remedy",
    )


def infinite_slope(step: Step, origin: Origin) -> Cause | None:
    origin_op, op, value = step.origin_op, step.op, step.argument
    if not origin_op or not origin_op.backward or value is None:
        return None
    if not op.domain and op.kind is not OpKind.NORM:
        return None
    edges = op.domain.value if op.domain else (0.0,)
    if not any(abs(value - edge) <= _at_the_edge(step, origin_op) for edge in edges):
        return None
    value = min(edges, key=lambda edge: abs(value - edge))
    remedy = step.advice.keep_inside[op.domain] if op.domain else "x + 1e-7"
    fix = f"Keep its input x away from {number(value)}: use {remedy}."
    if op.kind in (OpKind.ROOT, OpKind.NORM):
        fix += f" For a norm or a distance: {step.advice.padded_root.format(x='sum_of_squares')}."
    return Cause(
        "infinite_slope",
        f"The slope of {origin_op.type} at {number(value)} is infinite, so the gradient is "
        "non-finite under a finite loss.",
        [],
        at_the_op(step, fix),
        trial="remedy",
    )


def _at_the_edge(step: Step, origin_op: OriginOp) -> float:
    """The slope of a length or an angle divides by a square, which underflows sooner."""
    is_squared = step.op.kind is OpKind.NORM
    return math.sqrt(limits(origin_op.dtype).smallest) if is_squared else _AT_THE_EDGE


def no_labels(step: Step, origin: Origin) -> Cause | None:
    """A mean over the labels that count, of which there are none."""
    origin_op, targets = step.origin_op, step.find("input", "target")
    divides = step.op.kind is OpKind.DIVISION and step.argument == 0
    if not origin_op or not (origin_op.empty or divides):
        return None
    labels = [row for row in targets if "int" in row.tensor.dtype and row[stats.MIN] < 0]
    ignored = [row for row in labels if row[stats.MIN] == row[stats.MAX]]
    # With accumulation a row joins several batches, so only the loss's own count tells.
    if origin_op.empty and step.op.of_labels and (step.argument is not None or labels):
        ignored = ignored or labels or targets
    elif not ignored:
        return None
    label = (
        step.argument if step.op.of_labels and step.argument is not None else ignored[0][stats.MIN]
    )
    where = f" in {ignored[0].called}" if ignored else ""
    return Cause(
        "division_by_zero" if divides else "empty_reduction",
        f"Every label{where} is {label:.0f}, which the loss ignores, so its mean is 0/0.",
        [],
        f"Drop the examples whose labels are all {label:.0f}. The usual reason is truncation: a "
        "long prompt leaves no room for the answer, so raise the maximum length.",
    )


def division_by_zero(step: Step, origin: Origin) -> Cause | None:
    origin_op = step.origin_op
    if origin_op and step.op.kind is OpKind.NORMALIZATION and _is_plain_nan(origin_op):
        return Cause(
            "division_by_zero",
            f"{origin_op.type} in {subject(origin)} divided by a spread or a length of 0.",
            [],
            "Give it an epsilon that its type can hold, such as 1e-5, or keep what it normalises "
            "from being constant or all 0.",
            trial="remedy",
        )
    if origin_op and origin_op.empty and step.op.kind in (OpKind.MEAN, OpKind.EXTREME):
        return Cause(
            "empty_reduction",
            f"{origin_op.type} in {subject(origin)} was taken over no values at all.",
            [],
            f"A mask selected nothing in this batch. For a mean, use {step.advice.safe_mean}.",
            trial="remedy",
        )
    if origin_op and step.op.kind is OpKind.SPREAD and step.argument == 0:
        return Cause(
            "division_by_zero",
            f"{origin_op.type} in {subject(origin)} got fewer than two values, and divides by "
            "n - 1.",
            [],
            "Leave out a last batch of one example, or pass correction=0.",
            trial="remedy",
        )
    if not origin_op or step.op.kind is not OpKind.DIVISION or step.argument != 0:
        return None
    numerator = number(float(origin_op.operands[0])) if step.op.argument else "1"
    return Cause(
        "division_by_zero",
        f"A division in {subject(origin)} computed {numerator}/0.",
        [],
        _against_division_by_zero(step, origin_op, origin),
        trial="remedy",
    )


def _is_plain_nan(origin_op: OriginOp) -> bool:
    """Whether its operands were too small for an overflow."""
    return (
        origin_op.magnitude < math.sqrt(limits(origin_op.dtype).largest) / 100
        and not origin_op.empty
    )


def repeated_values(step: Step, origin: Origin) -> Cause | None:
    origin_op = step.origin_op
    if not origin_op or step.op.kind is not OpKind.DECOMPOSITION or not origin_op.backward:
        return None
    values = "singular values" if step.op.singular else "eigenvalues"
    return Cause(
        "repeated_values",
        f"{origin_op.type} in {subject(origin)} got a matrix with equal {values}, and its gradient "
        "divides by the gap between them.",
        [f"A matrix that is 0, of low rank, or a multiple of the identity has equal {values}."],
        f"Pull them apart, as in {step.advice.uneven_diagonal}, or use only the {values}, whose "
        "own gradient has no such gap.",
        trial="remedy",
    )


def _against_division_by_zero(step: Step, origin_op: OriginOp, origin: Origin) -> str:
    library = _library(step, origin_op)
    if not library:
        return (
            f"Use {step.advice.safe_division.format(a='a', b='b')}, or keep the divisor away from "
            "0 with b + 1e-7 (1e-4 in float16)."
        )
    if from_update(origin.row):
        return (
            f"The division is in {library}'s update. Check the optimizer's settings: a decay such "
            f"as {step.advice.decay} must be below 1, and epsilon above 0."
        )
    return (
        f"The division is inside {library}, so change what it gets. Drop examples that are all "
        "padding or all zero, or that have no label, and give the layer or loss a larger epsilon "
        "if it has one."
    )


def _library(step: Step, origin_op: OriginOp) -> str | None:
    """Whose code the op is in, if it is not the user's to edit."""
    if origin_op.library:
        return step.framework.library
    installed = _INSTALLED.search(origin_op.file or "")
    return installed[1] if installed and not origin_op.through_fit else None


def outside_domain(step: Step, origin: Origin) -> Cause | None:
    origin_op, op, value = step.origin_op, step.op, step.argument
    if (
        origin_op
        and op.kind in _MATRICES
        and (op.kind is OpKind.CHOLESKY or _is_plain_nan(origin_op))
    ):
        return Cause(
            "outside_domain",
            f"{origin_op.type} in {subject(origin)} got a matrix {_MATRICES[op.kind]}.",
            [],
            f"Add to its diagonal, as in {step.advice.padded_diagonal}, or compute it in float64.",
            trial="remedy",
        )
    if not origin_op or not op.domain or value is None:
        return None
    low, high = op.domain.value
    if low < value < high and op.kind is OpKind.OTHER and len(origin_op.operands) > 1:
        got = " and ".join(number(float(operand)) for operand in origin_op.operands)
        message = f"{origin_op.type} in {subject(origin)} got {got}, where it is not defined."
        fix = (
            f"Keep its parameters in range too, as with {step.advice.keep_inside[Domain.POSITIVE]}."
        )
        return Cause("outside_domain", message, [], fix, trial="remedy")
    if low < value < high or (op.kind is OpKind.POWER and value < 0 and origin_op.result != "nan"):
        return None
    fix = f"Keep its input x in range: use {step.advice.keep_inside[op.domain]}."
    is_rounding = step.lead and step.lead.kind == "rounding"
    is_far = not is_rounding and is_far_outside(value, op.domain.value, origin_op.dtype)
    if is_rounding:
        fix = "Centre the values before they are squared, or clip the difference at 0."
    elif library := _library(step, origin_op):
        fix = (
            f"The op is inside {library}, so change what it gets. Check which range that layer or "
            "loss expects: an output that must be positive needs a softplus, and a probability is "
            "neither a logit nor a log."
        )
    elif is_far:
        fix = _against_far_value(op.domain)
    where = "far outside its domain" if is_far else "where it is not defined"
    message = f"{origin_op.type} in {subject(origin)} got {value:.8g}, {where}."
    return Cause("outside_domain", message, [], fix, trial=None if is_far else "remedy")


def _against_far_value(domain: Domain) -> str:
    squash = (
        "a softplus, which is positive" if math.isinf(domain.value[1]) else "a tanh or a sigmoid"
    )
    return (
        "Mend the line that makes that value. Look for a scale or a term in the wrong place, and "
        f"pass a layer's raw output through {squash}. If it may lie there by its nature, as a "
        "correlation may, shift and scale it into range. It is no rounding error, so a clamp would "
        "only hide the bug."
    )
