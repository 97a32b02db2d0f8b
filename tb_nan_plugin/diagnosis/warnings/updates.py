"""Warnings of updates that go the wrong way, round away, or blow the weights up."""

import math

from tb_nan_plugin.diagnosis.evidence.limits import limits
from tb_nan_plugin.diagnosis.findings import RunWarning
from tb_nan_plugin.diagnosis.progress import progress
from tb_nan_plugin.diagnosis.text.wording import called, number
from tb_nan_plugin.diagnosis.warnings.history import (
    History,
    norm_above,
    typical_size,
)
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import OptimizerFacts, Start
from tb_nan_plugin.format.schema import Tensor

_SETTLED = 20  # steps, in which the learning rate has not risen
_MOMENTUM = 10  # the most by which it lengthens an update
_BLOWN_UP = 1e3  # times the first norm of all the weights


def negative_rate(history: History) -> RunWarning | None:
    """The learning rate is below 0, and the loss has risen."""
    hit = history.first_where(_rates(history), lambda values, _: values[stats.MAX] < 0)
    course = hit and progress(history)
    if not hit or not course or course.trend != "rose":
        return None
    message = (
        f"The learning rate is negative, {number(hit[2][stats.MAX])}, so each update climbs the "
        f"loss, which rose from {number(course.first_loss)} to {number(course.last_loss)}. Mend "
        "the sign of the rate or of its schedule: the optimizer subtracts the update itself."
    )
    return RunWarning("loss_divergence", hit[0], history.tensors[hit[1]].name, message, leads=True)


def _rates(history: History, group: str | None = None) -> list[int]:
    return history.select(
        lambda t: t.role == "learning_rate" and not t.plain and group in (None, t.group)
    )


def lost_updates(history: History) -> RunWarning | None:
    """Most weights are so large beside an update that it is below half of their last bit."""
    starts = history.timeline.notes_of(Start)
    for optimizer in (one for start in starts[:1] for one in start.optimizers if one.is_stock):
        if found := _lost_by(history, optimizer):
            return found
    return None


def _lost_by(history: History, optimizer: OptimizerFacts) -> RunWarning | None:
    tensors, rates = history.tensors, _rates(history, optimizer.group)[:1]
    updated = {
        t.name.removeprefix(f"{optimizer.group}/"): c
        for c, t in enumerate(tensors)
        if (t.phase, t.role, t.group) == ("gradient", "variable", optimizer.group)
    }
    columns = history.select(
        lambda t: (t.phase, t.role) == ("weight", "variable") and t.name in updated
    )
    narrow = [c for c in columns if limits(tensors[c].dtype).precision <= 11]
    if not narrow or not rates or (optimizer.epsilon is None and optimizer.name != "SGD"):
        return None
    lately = history.tail(rates, _SETTLED)
    rate = history.outline(rates)[stats.NORM, 0]  # Its peak: a schedule may end near 0 by design.
    if (
        len(lately.steps) < _SETTLED
        or not lately.values[stats.NORM, 0, 0] >= lately.values[stats.NORM, 0, -1]
    ):
        return None
    weights = history.head(columns, _SETTLED)
    lost = count = 0.0
    for place, column in enumerate(columns):
        tensor, values = tensors[column], weights.values[:, place]
        size, update = (
            typical_size(values),
            rate,
        )  # An adaptive update is about as long as the rate.
        if optimizer.epsilon is None:
            gradient = history.head([updated[tensor.name]], _SETTLED).values[:, 0]
            update *= _MOMENTUM * typical_size(gradient)
        count += values[stats.SIZE].max()
        if (
            column in narrow and size and update
        ):  # The weights are taken to be normally distributed.
            least = update * 2.0 ** (limits(tensor.dtype).precision + 1)
            lost += values[stats.SIZE].max() * math.erfc(least / (size * math.sqrt(2)))
    if not lost > count / 2:
        return None
    dtype = tensors[narrow[0]].dtype
    message = (
        f"The weights are {dtype}, and at a learning rate of {number(rate)} the updates of about "
        f"{lost / count:.0%} of them round away. Keep the weights in float32, and only compute in "
        f"{dtype}, as mixed precision does."
    )
    step = int(weights.steps[0])
    return RunWarning("lost_updates", step, tensors[narrow[0]].name, message, leads=True)


def weights_blew_up(history: History) -> RunWarning | None:
    """It needs no layer's rows, so it sees the steps between those that are sampled."""
    columns = history.select(
        lambda t: (t.phase, t.role) == ("weight", "variable") and not t.plain and _is_trained(t)
    ) or history.select(lambda t: (t.phase, t.role) == ("weight", "total") and not t.plain)
    outline = history.outline(columns)
    start = next(iter(history.timeline.notes_of(Start)), None)
    opening = start and start.weight_norm
    if not opening or not (outline[stats.NORM] > _BLOWN_UP * opening).any():
        return None
    hit = history.first_where(columns, norm_above(_BLOWN_UP * opening))
    course = progress(history)
    if not hit or typical_size(hit[2][:, None]) < 1:
        return None
    if not course or course.trend == "fell" and course.last_loss < course.first_loss / 10:
        return None  # Unscaled targets need large weights.
    tensor = history.tensors[hit[1]]
    message = (
        f"The norm of {called(tensor)} has reached {number(hit[2][stats.NORM])}, and that of all "
        f"the weights began at {number(opening)}. Lower the learning rate, or add weight decay."
    )
    return RunWarning("gradient_explosion", hit[0], tensor.name, message)


def _is_trained(tensor: Tensor) -> bool:
    return not (tensor.has("untrained") or tensor.has("statistic") or tensor.has("mask"))
