"""Causes that a replay shows: the op at which the harm is born, and its operands."""

import math

from tb_nan_plugin.diagnosis.causes.base import Cause, from_update, subject
from tb_nan_plugin.diagnosis.origin import Origin
from tb_nan_plugin.diagnosis.step import Step
from tb_nan_plugin.diagnosis.wording import number
from tb_nan_plugin.format.notes import Birth

_DIVISIONS = (
    "RealDiv",
    "Div",
    "FloorDiv",
    "FloorMod",
    "Mod",
    "Xdivy",
    "Reciprocal",
    "Inv",
    "Rsqrt",
)
_MEANS = ("Mean", "Max", "Min")
_ABOVE_ZERO = "tf.maximum(x, 1e-7)"
_INSIDE_ONE = "tf.clip_by_value(x, -1 + 1e-6, 1 - 1e-6)"
# For each op: the open interval in which it and its slope are finite, and how to stay there.
_DOMAINS = {
    **dict.fromkeys(("Sqrt", "Rsqrt", "Log", "Pow", "Xlogy"), (0.0, math.inf, _ABOVE_ZERO)),
    **dict.fromkeys(("Lgamma", "Digamma"), (0.0, math.inf, _ABOVE_ZERO)),
    **dict.fromkeys(("Acos", "Asin", "Atanh", "Erfinv"), (-1.0, 1.0, _INSIDE_ONE)),
    "Log1p": (-1.0, math.inf, "tf.maximum(x, -1 + 1e-6)"),
    "Acosh": (1.0, math.inf, "tf.maximum(x, 1 + 1e-6)"),
    "Ndtri": (0.0, 1.0, "tf.clip_by_value(x, 1e-6, 1 - 1e-6)"),
}
_NORMS = ("EuclideanNorm", "Atan2", "Angle", "ComplexAbs")
_RESULTS = {"nan": "NaN", "posinf": "+Inf", "neginf": "-Inf"}


def describe(birth: Birth) -> str:
    """The replay's finding, as one line of evidence."""
    operands = ", ".join(number(float(operand)) for operand in birth.operands)
    plain = not operands or birth.type.startswith("SparseSoftmax")
    call = birth.type if plain else f"{birth.type}({operands})"
    call = f"the gradient of {call}" if birth.backward else call
    inside = f", inside Keras's {birth.library}" if birth.library else ""
    return f"Replayed op by op, {call} gives {_RESULTS[birth.result]} in {birth.dtype}{inside}."


def unselected_branch(step: Step, origin: Origin) -> Cause | None:
    birth = step.birth
    if not birth or not birth.unselected or any(row.harmed for row in step.find("loss")):
        return None
    return Cause(
        "unselected_branch",
        f"{birth.type} goes non-finite in the branch that tf.where did not pick. The output is "
        "fine, but the gradient passes through both branches.",
        [],
        "Make that branch's input safe too, as in "
        "tf.where(ok, f(tf.where(ok, x, safe_value)), other).",
    )


def mask_arithmetic(step: Step, origin: Origin) -> Cause | None:
    birth = step.birth
    if not birth or not birth.masked:
        return None
    if birth.type in ("Max", "Min") and not birth.backward:
        return Cause(
            "mask_arithmetic",
            f"{birth.type} in {subject(origin)} got a row that is masked completely.",
            [],
            "Drop the examples with nothing to pick from, or replace the result there: "
            "tf.where(tf.math.is_finite(result), result, 0.0).",
        )
    return Cause(
        "mask_arithmetic",
        f"A mask or a missing value reached {birth.type} in {subject(origin)}, unprotected.",
        [],
        "Replace masked values with tf.where before any arithmetic: 0 * Inf and Inf - Inf are "
        "NaN. Check too for rows that are masked completely, and for targets that are masked.",
    )


def infinite_slope(step: Step, origin: Origin) -> Cause | None:
    birth = step.birth
    if not birth or not birth.backward or not birth.operands:
        return None
    value = _argument(birth)
    low, high, remedy = _DOMAINS.get(birth.type, (0.0, 0.0, "x + 1e-7"))
    singular = birth.type in _DOMAINS or birth.type in _NORMS
    if not singular or min(abs(value - low), abs(value - high)) > 1e-20:
        return None
    return Cause(
        "infinite_slope",
        f"The slope of {birth.type} at {number(value)} is infinite, so the gradient is non-finite "
        "under a finite loss.",
        [],
        f"Keep its input x away from {number(value)}: use {remedy}."
        + (" For a norm or a distance: tf.sqrt(sum_of_squares + 1e-12)." * (birth.type == "Sqrt")),
    )


def division_by_zero(step: Step, origin: Origin) -> Cause | None:
    birth = step.birth
    if birth and birth.empty and birth.type in _MEANS:
        return Cause(
            "empty_reduction",
            f"{birth.type} in {subject(origin)} was taken over no values at all.",
            [],
            "A mask selected nothing in this batch. For a mean, use "
            "tf.math.divide_no_nan(tf.reduce_sum(x), count).",
        )
    if not birth or birth.type not in _DIVISIONS or not birth.operands:
        return None
    if float(birth.operands[-1]) != 0:
        return None
    numerator = number(float(birth.operands[0])) if len(birth.operands) > 1 else "1"
    return Cause(
        "division_by_zero",
        f"A division in {subject(origin)} computed {numerator}/0.",
        [],
        _against_division_by_zero(birth, origin),
    )


def _against_division_by_zero(birth: Birth, origin: Origin) -> str:
    if not birth.library:
        return (
            "Use tf.math.divide_no_nan(a, b), or keep the divisor away from 0 with b + 1e-7 "
            "(1e-4 in float16)."
        )
    if from_update(origin.row):
        return (
            "The division is in Keras's update. Check the optimizer's settings: a decay such as "
            "beta_1 must be below 1, and epsilon above 0."
        )
    return (
        "The division is Keras's own, so change what it gets. Drop examples that are all padding "
        "or all zero, and give the layer or loss a larger epsilon if it has one."
    )


def outside_domain(step: Step, origin: Origin) -> Cause | None:
    birth = step.birth
    if birth and birth.type == "Cholesky" and not birth.backward:
        return Cause(
            "outside_domain",
            f"Cholesky in {subject(origin)} got a matrix that is not positive definite.",
            [],
            "Add to its diagonal, as in a + 1e-5 * tf.eye(n), or compute it in float64.",
        )
    if not birth or birth.type not in _DOMAINS or not birth.operands:
        return None
    low, high, remedy = _DOMAINS[birth.type]
    value = _argument(birth)
    if low < value < high or (birth.type == "Pow" and value < 0 and birth.result != "nan"):
        return None
    return Cause(
        "outside_domain",
        f"{birth.type} in {subject(origin)} got {value:.8g}, where it is not defined.",
        [],
        f"Keep its input x in range: use {remedy}. If the value is far out, mend what makes it.",
    )


def _argument(birth: Birth) -> float:
    return float(birth.operands[-1 if birth.type == "Xlogy" else 0])
