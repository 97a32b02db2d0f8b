"""Warnings about gradient norms, and about what clipping did."""

import re

import numpy as np

from tb_nan_plugin.diagnosis.evidence.leaps import EXPLOSION, LEAP
from tb_nan_plugin.diagnosis.findings import RunWarning
from tb_nan_plugin.diagnosis.text.wording import number
from tb_nan_plugin.diagnosis.warnings.history import History, finite_values, norm_above
from tb_nan_plugin.diagnosis.warnings.spike_reasons import planned_batch
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.timeline import Test

OPENING_STEPS = 20  # they set a run's usual level; the training process keeps them in memory
_REFERENCE_STEPS = 5  # the first of them that are finite: a loss scaler skips some
_LARGE = 100.0  # a norm below this has not exploded
_VANISHED = 1e-7  # times another norm: in float32 it is lost when added to that one
NO_PROGRESS = 0.95  # times the opening loss


def gradient_explosion(history: History) -> RunWarning | None:
    """The global norm is large, and many times that of the first steps."""
    totals = _totals(history)
    for column in totals[history.outline(totals)[stats.NORM] > _LARGE].tolist():
        usual, first = _usual(history, column)
        exploded = norm_above(max(EXPLOSION * usual, _LARGE))
        hit = history.first_where([column], exploded, first)
        while hit and planned_batch(history, hit[0]):  # A rare class may have a large weight.
            hit = history.first_where([column], norm_above(LEAP * hit[2][stats.NORM]), hit[0])
        if hit and usual > 0 and not _sharpening(history, hit[0]):
            tensor = history.tensors[column]
            message = (
                f"The norm of {tensor.name} is {number(hit[2][stats.NORM])}, against "
                f"{number(usual)} at the start. If it came at a stroke, look for an outlier in "
                "that batch. If it built up, lower the learning rate, or clip."
            )
            return RunWarning("gradient_explosion", hit[0], tensor.name, message)
    return None


def gradient_vanishing(history: History) -> RunWarning | None:
    """A converged run has no gradient either, so this takes a loss that has not fallen."""
    losses, totals = history.select(lambda tensor: tensor.phase == "loss"), _totals(history)
    if len(losses) != 1:
        return None
    opening = finite_values(history.head(losses, _REFERENCE_STEPS), stats.MAX)
    closing = finite_values(history.tail(losses, OPENING_STEPS), stats.MAX)
    if not len(opening) or not len(closing):
        return None
    if not np.median(closing) >= NO_PROGRESS * np.median(opening) > 0:
        return None
    outline = history.outline(totals)
    for column in totals[outline[stats.NORM_LOW] <= _VANISHED * outline[stats.NORM]].tolist():
        usual, first = _usual(history, column)
        # Only a gradient that is still gone at the end counts.
        end = finite_values(history.tail([column], OPENING_STEPS), stats.NORM)
        if len(end) < OPENING_STEPS or not end.max() <= _VANISHED * usual:
            continue
        if hit := history.first_where(
            [column], _norm_within(_VANISHED * usual), first if usual else 0
        ):
            tensor = history.tensors[column]
            message = (
                f"The norm of {tensor.name} is {number(hit[2][stats.NORM])}, against "
                f"{number(usual)} at the start, and the loss has not fallen. Look for saturated "
                "or dead units, and lower the learning rate."
            )
            return RunWarning("gradient_vanishing", hit[0], tensor.name, message)
    return None


def starved_layer(history: History) -> RunWarning | None:
    """Through the opening steps, next to nothing of the gradient reaches the first layer."""
    columns = history.select(
        lambda t: t.phase == "gradient" and t.role == "variable" and not t.plain
    )
    head = history.head(columns, OPENING_STEPS)
    if len(head.steps) < OPENING_STEPS:
        return None
    layers = [_layer_of(history.tensors[column]) for column in columns]
    own = np.array(layers) == layers[0]
    norms = np.nan_to_num(head.values[stats.NORM])
    peak, others = norms[own].max(), norms.max()
    # Behind a layer that starts at 0, as in an adapter, the gradient is 0 at first and then grows.
    if not norms[own, 0].any() or peak >= _VANISHED * others:
        return None
    name = history.tensors[columns[0]].name
    message = (
        f"The norm of {name} stays below {number(peak)}, while other layers get "
        f"{number(others)}. Use ReLU, normalisation or skip connections."
    )
    return RunWarning("gradient_vanishing", int(head.steps[-1]), name, message)


def _layer_of(variable: Tensor) -> str:
    """A summary call knows only a variable's name, whose last part is the variable's own."""
    return variable.layer or re.sub(r"[/.][^/.]*$", "", variable.name)


def _totals(history: History) -> stats.Ints:
    """The columns of the global gradient norms."""
    return np.array(history.select(lambda t: t.phase == "gradient" and t.role == "total"), np.int64)


def _usual(history: History, column: int) -> tuple[float, int]:
    """A norm's opening level, which is NaN until enough steps have run, and the step after them."""
    head = history.head([column], OPENING_STEPS)
    usable = stats.recorded(head.values)[0] & ~stats.non_finite(head.values)[0]
    head = head.take(usable).take(slice(_REFERENCE_STEPS))
    if len(head.steps) < _REFERENCE_STEPS:
        return np.nan, 0
    return float(np.median(head.values[stats.NORM])), int(head.steps[-1]) + 1


def _sharpening(history: History, step: int) -> bool:
    """A likelihood that has fallen below 0 gets steeper as it gets better."""
    losses = history.select(lambda tensor: tensor.phase == "loss")[:1]
    if not losses:
        return False
    opening = finite_values(history.head(losses, 1), stats.MAX)
    lately = finite_values(history.tail(losses, OPENING_STEPS, step), stats.MAX)
    return bool(len(lately) and np.median(lately) < opening.min(initial=0))


def _norm_within(limit: float) -> Test:
    return lambda v, _: v[stats.NORM if len(v) == stats.FIELDS else stats.NORM_LOW] <= limit


def _pairs(history: History) -> tuple[list[int], list[int]]:
    """The columns before and after clipping, with single variables ahead of totals."""
    before, after = [], []
    clipped = history.select(lambda t: t.phase == "clip" and t.role in ("variable", "total"))
    for column in sorted(clipped, key=lambda c: history.tensors[c].role == "total"):
        name, _, replica, plain = history.tensors[column].key
        if (twin := history.timeline.column((name, "gradient", replica, plain))) is not None:
            before.append(twin)
            after.append(column)
    return before, after


def clipping_hid_inf(history: History) -> RunWarning | None:
    """A gradient is non-finite before clipping, and finite after it."""
    before, after = _pairs(history)
    for frame in history.frames(before + after, where=lambda v, _: stats.non_finite(v)):
        pre, post = np.split(frame.values, 2, axis=1)
        hidden = stats.non_finite(pre) & stats.recorded(post) & ~stats.non_finite(post)
        for position, place in np.argwhere(hidden.T)[:1]:
            name = history.tensors[before[place]].name
            message = (
                f"{name} was non-finite, and clipping turned it into an ordinary value. The "
                "overflow behind it is still there: look at that step's gradients."
            )
            return RunWarning("clipping_hid_inf", int(frame.steps[position]), name, message)
    return None


def clipping_zeroed(history: History) -> RunWarning | None:
    """Clipping divided by a norm that overflowed. A tiny gradient may underflow harmlessly."""
    before, after = _pairs(history)
    for frame in history.frames(before + after, where=norm_above(_LARGE)):
        pre, post = np.split(frame.values, 2, axis=1)
        zeroed = (pre[stats.NORM] > _LARGE) & (post[stats.NORM] == 0) & ~stats.non_finite(post)
        for position, place in np.argwhere(zeroed.T)[:1]:
            name = history.tensors[before[place]].name
            message = (
                f"Clipping turned {name}, of norm {number(pre[stats.NORM, place, position])}, "
                "into 0: its square overflowed. Look for an outlier in that batch."
            )
            return RunWarning("clipping_zeroed", int(frame.steps[position]), name, message)
    return None
