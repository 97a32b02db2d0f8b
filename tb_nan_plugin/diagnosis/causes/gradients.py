"""Causes in the backward pass, in clipping and in loss scaling."""

import math

from tb_nan_plugin.diagnosis.causes.base import Cause
from tb_nan_plugin.diagnosis.causes.outliers import evidence_of, find_outlier, rows_of
from tb_nan_plugin.diagnosis.evidence.limits import limits
from tb_nan_plugin.diagnosis.evidence.origin import Origin
from tb_nan_plugin.diagnosis.evidence.step import Step
from tb_nan_plugin.diagnosis.text.wording import listing, number
from tb_nan_plugin.format import stats


def loss_scale_collapse(step: Step, origin: Origin) -> Cause | None:
    last = step.found.collapse
    if last is None:
        return None
    scale = step.judge.scale(step.timeline.window(step.judge.columns, step.number, last).values)
    return Cause(
        "loss_scale_collapse",
        "The loss scale collapsed: the gradients are non-finite at every scale, so nothing trains.",
        [
            f"Every step from {step.number} to {last} was skipped, while the scale fell from "
            f"{number(scale[0])} to {number(scale[-1])}."
        ],
        "A lower scale cures only overflow. Look at the origin for an op with an infinite slope "
        "or a non-finite value, or train in float32 to see the failure at once.",
        trial="remedy",
    )


def clipping_overflow(step: Step, origin: Origin) -> Cause | None:
    """Finite gradients went into clipping, and the sum of their squares overflowed."""
    before = step.find("gradient", "total")
    if origin.row.phase != "clip" or not before:
        return None
    norm = max(row[stats.NORM] for row in before)
    dtypes = {row.tensor.dtype for row in step.find("clip")}
    dtype = min(dtypes, key=lambda dtype: limits(dtype).largest)
    limit = math.sqrt(limits(dtype).largest)
    if norm < limit:
        return None
    outlier = find_outlier(step)
    return Cause(
        "clipping_overflow",
        "Clipping made the NaN: the gradients were finite, but their norm overflowed.",
        [
            f"The norm before clipping is {number(norm)}. Clipping squares it, which overflows "
            f"{dtype} from {number(limit)}.",
            *evidence_of(step, outlier),
        ],
        "Remove what makes the gradient so large, usually an outlier or unscaled data. "
        f"Clipping by value ({step.advice.clip_by_value}) squares nothing and survives it.",
        rows=rows_of(step, outlier),
    )


def changed_gradients(step: Step, origin: Origin) -> Cause | None:
    """Finite gradients went into the loop's own clipping, which no replay runs."""
    before = step.find("gradient", "total")
    if origin.row.phase != "clip" or step.origin_op or not before:
        return None
    if not all(row.finite for row in before):
        return None
    spoilt = {row.name for row in step.find("clip") if not row.finite}
    zeros = [r.called for r in step.find("gradient") if r.name in spoilt and not r[stats.NORM]]
    evidence = [f"Their norm was {number(max(row[stats.NORM] for row in before))} until then."]
    fix = "Look at the code between the backward pass and the update."
    if zeros:
        evidence.append(f"These were exactly 0: {listing(zeros)}.")
        fix = "If that code divides a gradient by its norm, add 1e-12 to the norm, as 0/0 is NaN."
    return Cause(
        "changed_gradients",
        "The gradients were finite, until the code that clips or rescales them had run.",
        evidence,
        fix,
        rows=[],
        is_guess=not zeros,
    )


def spread(step: Step) -> list[str]:
    """Evidence that clipping carried a NaN from some variables to others."""
    before = {row.name for row in step.find("gradient", "variable") if not row.finite}
    after = {row.name for row in step.find("clip", "variable") if not row.finite}
    if not before or len(after) <= len(before):
        return []
    return [f"Clipping by the global norm spread it from {len(before)} to {len(after)} gradients."]


def non_finite_gradient(step: Step, origin: Origin) -> Cause | None:
    if origin.row.phase != "gradient" or origin.row.tensor.plain:
        return None
    advice = (
        "Look there for an op whose slope is infinite at a value it gets (sqrt, a norm or a power "
        f"at 0, acos at 1), or for a {step.advice.select} whose other branch is non-finite. Keep "
        f"its input away from that value, as in {step.advice.padded_root.format(x='x')}."
    )
    where = f"in layer {origin.layer}" if origin.layer else f"at {origin.row.called}"
    if spread(step):
        return Cause(
            "clipping_spread",
            f"A gradient went non-finite {where}, and clipping spread it to other variables.",
            [],
            f"Clipping cannot repair a non-finite gradient: mend its origin. {advice}",
            trial="remedy",
        )
    if not step.find("loss"):
        return None
    return Cause(
        "non_finite_gradient",
        f"The forward pass is finite, but the gradient goes non-finite {where}.",
        [f"The loss is finite, at {number(step.find('loss')[0][stats.MAX])}."],
        advice,
        trial="remedy",
    )
