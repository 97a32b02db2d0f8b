"""Causes that build up over steps: the updates blew the run up, or an outlier did."""

from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.diagnosis.causes.base import Cause, clips, from_update
from tb_nan_plugin.diagnosis.causes.outliers import Outlier, evidence_of, find_outlier, rows_of
from tb_nan_plugin.diagnosis.causes.overflow import overflow_evidence, overflowed
from tb_nan_plugin.diagnosis.causes.updates import THROWN, grown_outside, uses_lbfgs, weight_norms
from tb_nan_plugin.diagnosis.evidence.growth import GROWN, usual_size
from tb_nan_plugin.diagnosis.evidence.leaps import EXPLOSION, LEAP
from tb_nan_plugin.diagnosis.evidence.noise import LEVEL_STEPS, OPENING_VALUES
from tb_nan_plugin.diagnosis.evidence.origin import Origin
from tb_nan_plugin.diagnosis.evidence.step import Row, Step
from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.text.wording import number, title
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Hazard
from tb_nan_plugin.format.stats import Floats, Ints

_NEAR_THE_END = 1e30  # of float32's range, where there is room only for one more leap
_WEIGHTS_MOVED = 2  # times: with less, it is not the weights that carried the loss away
_UNSCALED = 100  # the size of data that the usual learning rates are not made for


@dataclass(frozen=True)
class Growth:
    """How far a curve has come from its usual level."""

    name: str
    usual: float
    last: float  # negative for a loss that ran downwards
    step: int
    since: int  # the last step at the usual level

    @property
    def factor(self) -> float:
        return abs(self.last / self.usual)

    def __str__(self) -> str:
        if self.last < 0:
            return f"{self.name} fell to {number(self.last)} by step {self.step}."
        usual, last = number(self.usual), number(self.last)
        return f"{self.name} grew from {usual} to {last} by step {self.step}."


def outlier(step: Step, origin: Origin) -> Cause | None:
    """One extreme value overflowed at once, or its update threw the weights out."""
    found = find_outlier(step)
    if found is None or grown_outside(step):
        return None
    if found.step < step.number:
        growth = blow_up(step, origin)
        if not growth:
            return None
        effect = (
            f"Its update at step {found.step} threw the weights out, and the values overflowed."
        )
    else:
        growth, effect = [], "It overflowed."
        # These have rules of their own, whose advice also holds for data that is rightly so large.
        narrow = _in_float16(step, origin)
        if narrow or step.op.kind is OpKind.EXPONENTIAL or origin.row.phase == "weight":
            return None
        if overflow_evidence(step, origin) is None:
            return None
    return Cause(
        "outlier",
        f"An extreme value in {title(found.tensor)} set the failure off. {effect}",
        [*evidence_of(step, found), *map(str, growth)],
        _against_outlier(step, found),
        rows=rows_of(step, found),
        onset=found.step if found.step < step.number else None,
        trial="rows",
        outlier=True,
    )


def _against_outlier(step: Step, found: Outlier) -> str:
    tensor = found.tensor
    if tensor.phase == "input":
        fix = (
            f"Rescale, clip or drop the outlier in {tensor.name} before the model gets it. Look "
            "for a stand-in for 'missing', a wrong unit or a typing error."
        )
    elif tensor.phase == "loss":
        fix = (
            f"Look at the batch of step {found.step}: drop the outlier in it, or bound what a "
            "layer or the loss makes of it, as by dividing by almost 0."
        )
        if step.start and step.start.detail == "light":
            fix += ' With detail="full" the input or the layer is named.'
    elif any(t.layer == tensor.layer and t.has("untrained") for t in step.timeline.tensors):
        fix = (
            f"Layer {tensor.layer} made it from an ordinary input. If it normalises, a feature "
            "that was constant has a variance of 0: take the statistics from all the data, or "
            "leave that feature unscaled."
        )
    else:
        fix = (
            f"Layer {tensor.layer or tensor.name} made it from an ordinary input. Look there for a "
            "division by almost 0, such as a constant feature's variance, or for an exponential, "
            "and bound it."
        )
    return f"{fix} Smaller updates would only hide it." if found.step < step.number else fix


def divergence(step: Step, origin: Origin) -> Cause | None:
    """The updates before the failing step blew the run up."""
    growth = blow_up(step, origin)
    if uses_lbfgs(step) and (growth or _thrown_within_the_step(step, origin)):
        return Cause(
            "divergence",
            "LBFGS took too long a step, and the values grew until they overflowed.",
            [str(one) for one in growth] or ["The loss was finite before this step's iterations."],
            f"Give LBFGS {step.advice.line_search}. If it has one, lower its learning rate.",
            onset=onset_of(step, growth) if growth else None,
            ruins=True,
        )
    if not growth or grown_outside(step):
        return None
    evidence = [str(one) for one in growth]
    if any(one.last < 0 for one in growth):
        return Cause(
            "divergence",
            "The loss has no floor: the updates drove it towards -Inf until values overflowed.",
            evidence,
            "Check the sign of each term of the loss and the range of its targets, and bound any "
            "term that is maximised. Smaller updates would only delay this.",
            onset=onset_of(step, growth),
            ruins=True,
        )
    rates = [number(row[stats.MAX]) for row in step.find(role="learning_rate") if row.finite]
    if step.start and step.start.detail == "light":
        evidence.append('With detail="light", an outlier in the first batches would not be seen.')
    if rates:
        evidence.append(f"The learning rate is {rates[0]}.")
    return Cause(
        "divergence",
        "Training diverged: the updates overshot and the values grew until they overflowed.",
        evidence,
        _against_divergence(step),
        onset=onset_of(step, growth),
        ruins=True,
    )


def _thrown_within_the_step(step: Step, origin: Origin) -> bool:
    """LBFGS moves the weights many times in a step, on data that gave finite values before."""
    ran_before = step.start and step.start.step < step.number
    overflow = overflow_evidence(step, origin) is not None
    return from_update(origin.row) or bool(ran_before and overflow)


def _in_float16(step: Step, origin: Origin) -> bool:
    return "float16" in (origin.row.tensor.dtype, step.origin_op and step.origin_op.dtype)


def _against_divergence(step: Step) -> str:
    for hazard in step.timeline.notes_of(Hazard):
        if hazard.kind == "gradients_not_cleared":
            return hazard.message
    fix = "Lower the learning rate tenfold, or more if it still diverges."
    data = [row for row in step.data if "float" in row.tensor.dtype]
    largest = max(data, key=lambda row: row.magnitude, default=None)
    if step.leaps and step.leaps[0].tensor.role == "learning_rate":
        usual = number(step.leaps[0].before)
        fix = f"Mend the schedule, so that the learning rate stays near {usual}."
    elif largest and largest.magnitude >= _UNSCALED:
        fix = (
            f"The data is unscaled ({largest.name} reaches {number(largest.magnitude)}): scale "
            "inputs and targets to about 1. If it still diverges, lower the learning rate."
        )
    elif not largest or largest.magnitude > 10:
        fix = "Lower the learning rate tenfold, and scale inputs and targets to about 1."
    return fix if clips(step) else f"{fix} Clip the gradients too, with {step.advice.clip_by_norm}."


def blow_up(step: Step, origin: Origin) -> list[Growth]:
    """What grew on the way to an overflow. Nothing, if the steps before do not explain it."""
    if step.origin_op and not overflowed(step):
        return []
    loss = _largest(step, "The loss", step.find("loss"))
    gradient = _largest(step, "The gradient norm", step.find("gradient", "total"))
    exploded = [one for one in (loss, gradient) if one and _has_exploded(one)]
    steps, norms = weight_norms(step)
    # float16 ends long before anything has grown a thousandfold.
    if _in_float16(step, origin) and (runaway := _ran_away(step)):
        return [runaway]
    if len(norms) >= 2 and norms.min() > 0:
        weights = _growth("The weights' norm", steps, norms, float(norms.min()), len(norms) - 1)
        if weights.factor >= GROWN or norms[-1] >= THROWN * norms[-2]:
            return [*exploded, weights]
        if weights.factor < _WEIGHTS_MOVED:
            return []
    # A gradient also soars near an infinite slope, and then nothing else grows with it.
    if exploded == [gradient] and loss and loss.factor < LEAP:
        return []
    return [] if origin.row.phase == "weight" else exploded


def _ran_away(step: Step) -> Growth | None:
    """The loss had come to stay at several times its start, and the data had not grown.

    After the learning rate moved, several times its recent level is enough.
    """
    first, lead = step.leaps[0].tensor if step.leaps else None, step.lead_up
    data = lead.sizes[[tensor.phase == "input" for tensor in lead.tensors], :-1]
    early, late = usual_size(data[:, :LEVEL_STEPS]), usual_size(data[:, -LEVEL_STEPS:])
    if (late > THROWN * early).any():
        return None
    for row in step.find("loss"):
        history = step.history(row)
        history = history.take(~stats.non_finite(history.values))
        losses = history.values[stats.MAX]
        if not len(losses):
            continue
        usual = float(np.quantile(np.abs(losses), 0.1, method="lower"))
        start = float(
            np.median(step.timeline.head([row.column], OPENING_VALUES).values[stats.NORM])
        )
        # A loss that starts at 0, up to rounding, may do anything below 1.
        base = usual if first and first.role == "learning_rate" else max(start, usual, 1 / THROWN)
        if usual and np.median(losses[-OPENING_VALUES:]) >= THROWN * base:
            return _growth("The loss", history.steps, losses, usual, len(losses) - 1)
    return None


def onset_of(step: Step, growth: list[Growth]) -> int | None:
    """The last step before the trouble. None if it began before the steps that were looked at."""
    lead, span = step.lead_up, step.timeline.span
    onset = growth[0].since
    if step.leaps:
        onset = min(onset, step.leaps[0].step)
    return onset if onset > lead.steps[0] or (span and span[0] >= lead.steps[0]) else None


def _has_exploded(growth: Growth) -> bool:
    return growth.factor >= (LEAP if abs(growth.last) >= _NEAR_THE_END else EXPLOSION)


def _largest(step: Step, name: str, rows: list[Row]) -> Growth | None:
    """The largest growth among `rows`, against the usual level before the failing step."""
    found = []
    for row in rows:
        history = step.history(row)
        history = history.take(~stats.non_finite(history.values))
        norms = history.values[stats.NORM]
        if len(norms) < 2:
            continue
        # Against the start of the window too: a run that converged and spiked has not grown.
        usual = max(float(np.quantile(norms, 0.1, method="lower")), float(norms[0]))
        peak = len(norms) - 1 - int(np.argmax(norms[::-1][:3]))
        if row.phase == "loss":
            norms = np.where(history.values[stats.MAX] < 0, -norms, norms)
        if usual > 0:
            label = name if len(rows) == 1 else f"{name} {row.called}"
            found.append(_growth(label, history.steps, norms, usual, peak))
    return max(found, key=lambda growth: growth.factor, default=None)


def _growth(name: str, steps: Ints, sizes: Floats, usual: float, peak: int) -> Growth:
    low = np.flatnonzero(np.abs(sizes[: peak + 1]) <= _WEIGHTS_MOVED * usual)
    return Growth(name, usual, float(sizes[peak]), int(steps[peak]), int(steps[low[-1]]))
