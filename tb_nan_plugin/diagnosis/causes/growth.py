"""Causes in which finite values grow past what their type can hold."""

import math
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.diagnosis.causes.base import Cause, subject
from tb_nan_plugin.diagnosis.causes.data import outliers
from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.limits import limits
from tb_nan_plugin.diagnosis.origin import Origin
from tb_nan_plugin.diagnosis.step import Row, Step
from tb_nan_plugin.diagnosis.wording import number
from tb_nan_plugin.format import stats

_EXPLOSION = 1000  # times the usual loss or gradient norm
_WEIGHT_GROWTH = 100  # times the lowest weight norm
_WEIGHT_JUMP = 3  # times, in the last update
_OUTLIER_REACH = 10  # steps from an outlier to the overflow that it sets off
_ARITHMETIC = (OpKind.ARITHMETIC, OpKind.CAST, OpKind.DIVISION, OpKind.POWER, OpKind.MEAN)


@dataclass(frozen=True)
class _Growth:
    name: str
    usual: float
    last: float
    step: int

    @property
    def factor(self) -> float:
        return self.last / self.usual

    def __str__(self) -> str:
        usual, last = number(self.usual), number(self.last)
        return f"{self.name} grew from {usual} to {last} by step {self.step}."


def divergence(step: Step, origin: Origin) -> Cause | None:
    """The updates before the failing step blew the run up."""
    if step.birth and not _overflowed(step):
        return None
    loss = _largest(step, "The loss", step.find("loss"))
    gradient = _largest(step, "The gradient norm", step.find("gradient", "total"))
    weights = _weight_growth(step)
    exploded = [g for g in (loss, gradient) if g and g.factor >= _EXPLOSION]
    # A gradient also soars near an infinite slope, and then nothing else grows with it.
    if exploded == [gradient] and loss and loss.factor < 10 and not weights:
        return None
    if not weights and (not exploded or origin.row.phase == "weight"):
        return None
    evidence = [str(growth) for growth in (*exploded, weights) if growth]
    rates = [number(row[stats.MAX]) for row in step.find(role="learning_rate") if row.finite]
    evidence += [f"The learning rate is {rates[0]}."] if rates else []
    message = "Training diverged: the updates overshot and the values grew until they overflowed."
    fix = "Lower the learning rate tenfold, and scale inputs and targets to about 1."
    if trigger := outliers(step, _OUTLIER_REACH):
        message = "Training diverged after a batch with an outlier, until the values overflowed."
        fix = "Rescale or drop the outlier, and scale inputs and targets to about 1."
    if not step.find("clip"):
        fix += f" Clip the gradients too, with {step.advice.clip_by_norm}."
    return Cause("divergence", message, trigger + evidence, fix)


def _largest(step: Step, name: str, rows: list[Row]) -> _Growth | None:
    """The largest growth among `rows`, against the usual level before the failing step."""
    found = []
    for row in rows:
        history = step.history(row)
        history = history.take(~stats.non_finite(history.values))
        norms = history.values[stats.NORM]
        if len(norms) >= 2:
            # Against the start of the window too: a run that converged and spiked has not grown.
            usual = max(float(np.quantile(norms, 0.1, method="lower")), float(norms[0]))
            peak = len(norms) - 1 - int(np.argmax(norms[::-1][:3]))
            if usual > 0:
                label = name if len(rows) == 1 else f"{name} {row.name}"
                found.append(_Growth(label, usual, float(norms[peak]), int(history.steps[peak])))
    return max(found, key=lambda growth: growth.factor, default=None)


def _weight_growth(step: Step) -> _Growth | None:
    for row in step.find("weight", "total"):
        history = step.history(row)
        norms = history.values[stats.NORM].tolist()
        if step.start and step.start.weight_norm and norms and history.steps[0] == step.start.step:
            norms.insert(0, step.start.weight_norm)
        if len(norms) >= 2 and min(norms) > 0:
            growth = _Growth("The weights' norm", min(norms), norms[-1], int(history.steps[-1]))
            if growth.factor >= _WEIGHT_GROWTH or norms[-1] >= _WEIGHT_JUMP * norms[-2]:
                return growth
    return None


def _overflowed(step: Step) -> bool:
    """Whether the replay shows finite operands giving a result too large for its type."""
    birth = step.birth
    if not birth or birth.masked or not math.isfinite(birth.magnitude):
        return False
    arithmetic = step.op.kind in _ARITHMETIC
    huge = birth.magnitude >= math.sqrt(limits(birth.dtype).largest) / 100
    if huge or step.op.kind is OpKind.EXPONENTIAL:
        return birth.result != "nan" or arithmetic
    return birth.result != "nan" and arithmetic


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
    before = stats.magnitude(step.history(row, 1).values)
    evidence = [
        f"The finite values of {r.name} reach {number(r.magnitude)}."
        for r in (row, *fed)
        if r.magnitude >= near
    ]
    if len(before) and before[0] >= near:
        evidence.append(f"{row.name} reached {number(before[0])} in the step before.")
    return evidence


def _overflow_evidence(step: Step, origin: Origin) -> list[str] | None:
    if origin.row.tensor.plain:
        return None
    if step.birth:
        return _near_the_top(step, origin) + outliers(step) if _overflowed(step) else None
    if origin.row.phase not in ("activation", "loss"):
        return None
    infinite = origin.row[stats.POSINF] or origin.row[stats.NEGINF]
    return _near_the_top(step, origin) + (outliers(step) if infinite else []) or None


def float16_overflow(step: Step, origin: Origin) -> Cause | None:
    dtype = step.birth.dtype if step.birth else origin.row.tensor.dtype
    evidence = _overflow_evidence(step, origin) if dtype == "float16" else None
    if evidence is None:
        return None
    fix = f"{step.advice.float16_forward} Loss scaling cannot help the forward pass."
    if origin.row.phase == "gradient":
        fix = step.advice.float16_backward
    elif step.birth and step.op.kind is OpKind.CAST and step.birth.result == "neginf":
        fix = f"If that value is a mask, use -3e4, which float16 holds. If not: {fix}"
    what = "The gradient in " if origin.row.phase == "gradient" else "A value in "
    return Cause(
        "float16_overflow",
        f"{what}{subject(origin)} passed 65504, the largest float16.",
        evidence,
        fix,
    )


def overflow(step: Step, origin: Origin) -> Cause | None:
    evidence, birth = _overflow_evidence(step, origin), step.birth
    if evidence is None:
        return None
    dtype = birth.dtype if birth else origin.row.tensor.dtype
    first = "Rescale or drop the outlier in the batch. " if outliers(step) else ""
    if birth and step.op.kind is OpKind.EXPONENTIAL:
        limit = math.log(limits(dtype).largest)
        return Cause(
            "exp_overflow",
            f"{birth.type} in {subject(origin)} overflowed: {dtype} holds it only up to an input "
            f"of {number(limit)}.",
            evidence,
            f"{first}Bound the input, as in {step.advice.bounded_exp}, or use a stable form: "
            f"{step.advice.stable_exponentials}.",
        )
    if origin.row.phase == "gradient":
        return Cause(
            "exploding_gradient",
            f"The gradient overflowed {dtype} on its way back through {subject(origin)}.",
            evidence,
            f"{first}Clipping comes too late for this. Use smaller initial weights, normalisation "
            "or, in a recurrent layer, tanh, gates or shorter sequences.",
        )
    return Cause(
        "overflow",
        f"A value in {subject(origin)} grew past the largest {dtype}, "
        f"{number(limits(dtype).largest)}.",
        evidence,
        f"{first}Scale inputs and targets to about 1, and bound or normalise the values that "
        "lead up to it.",
    )
