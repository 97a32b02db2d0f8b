"""Warnings about gradient norms, and about what clipping did."""

import numpy as np

from tb_nan_plugin.diagnosis.verdict import RunWarning
from tb_nan_plugin.diagnosis.wording import number
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Bools, Floats
from tb_nan_plugin.format.timeline import Test, Timeline

OPENING_STEPS = 20  # they set a run's usual level; the training process keeps them in memory
_REFERENCE_STEPS = 5
_EXPLOSION, _LARGE = 1000, 100.0  # times the usual norm, and at least this large
_VANISHED = 1e-7  # times the usual norm
_NO_PROGRESS = 0.95  # times the opening loss


def _norm_above(limit: float) -> Test:
    return lambda values, _: values[stats.NORM] > limit


def _totals(timeline: Timeline) -> list[tuple[int, float, int]]:
    """Each global gradient norm: its column, its usual level, and the first step after that."""
    found = []
    for column in timeline.select(lambda t: t.phase == "gradient" and t.role == "total"):
        head = timeline.head([column], OPENING_STEPS)
        usable = stats.recorded(head.values)[0] & ~stats.non_finite(head.values)[0]
        head = head.take(usable).take(slice(_REFERENCE_STEPS))
        if len(head.steps) == _REFERENCE_STEPS:
            found.append(
                (column, float(np.median(head.values[stats.NORM])), int(head.steps[-1]) + 1)
            )
    return found


def gradient_explosion(timeline: Timeline, last: int) -> RunWarning | None:
    for column, usual, first in _totals(timeline):
        limit = max(_EXPLOSION * usual, _LARGE)
        hit = timeline.first_where([column], _norm_above(limit), first, last)
        if hit and usual > 0:
            name = timeline.tensors[column].name
            message = (
                f"The norm of {name} is {number(hit[2][stats.NORM])}, against {number(usual)} at "
                "the start. Lower the learning rate, look for an outlier in that batch, or clip."
            )
            return RunWarning("gradient_explosion", hit[0], name, message)
    return None


def gradient_vanishing(timeline: Timeline, last: int) -> RunWarning | None:
    """A converged run has no gradient either, so this takes a loss that has not fallen."""
    losses = timeline.select(lambda tensor: tensor.phase == "loss")
    for column, usual, first in _totals(timeline) if len(losses) == 1 else []:
        limit = _VANISHED * usual

        def tiny(values: Floats, _: object = None, limit: float = limit) -> Bools:
            lowest = values[stats.NORM if len(values) == stats.FIELDS else stats.NORM_LOW]
            return lowest <= limit

        # Only a gradient that is still gone at the end counts.
        end = timeline.tail([column], OPENING_STEPS, last)
        if len(end.steps) < OPENING_STEPS or not tiny(end.values).all():
            continue
        opening = timeline.head(losses, _REFERENCE_STEPS).values[stats.MAX]
        closing = timeline.tail(losses, OPENING_STEPS, last).values[stats.MAX]
        if not closing.size or not np.median(closing) >= _NO_PROGRESS * np.median(opening) > 0:
            continue
        if hit := timeline.first_where([column], tiny, first if usual else 0, last):
            name = timeline.tensors[column].name
            message = (
                f"The norm of {name} is {number(hit[2][stats.NORM])}, against {number(usual)} at "
                "the start, and the loss has not fallen. Look for saturated or dead units, and "
                "lower the learning rate."
            )
            return RunWarning("gradient_vanishing", hit[0], name, message)
    return None


def starved_layer(timeline: Timeline, last: int) -> RunWarning | None:
    """Through the opening steps, next to nothing of the gradient reaches the first layer."""
    columns = timeline.select(
        lambda t: t.phase == "gradient" and t.role == "variable" and not t.plain
    )
    kernels = [c for c in columns if timeline.tensors[c].name.endswith("kernel")]
    head = timeline.head(kernels, OPENING_STEPS)
    if len(head.steps) < OPENING_STEPS or head.steps[-1] > last:
        return None
    peaks = np.fmax.reduce(head.values[stats.NORM], axis=1)
    if not 0 < peaks[0] < _VANISHED * np.fmax.reduce(peaks):
        return None
    name = timeline.tensors[kernels[0]].name
    message = (
        f"The norm of {name} stays below {number(peaks[0])}, while other layers get "
        f"{number(np.fmax.reduce(peaks))}. Use ReLU, normalisation or skip connections."
    )
    return RunWarning("gradient_vanishing", int(head.steps[-1]), name, message)


def _pairs(timeline: Timeline) -> tuple[list[int], list[int]]:
    """The columns before and after clipping, with single variables ahead of totals."""
    before, after = [], []
    clipped = timeline.select(lambda t: t.phase == "clip" and t.role in ("variable", "total"))
    for column in sorted(clipped, key=lambda c: timeline.tensors[c].role == "total"):
        name, _, replica, plain = timeline.tensors[column].key
        if (twin := timeline.column((name, "gradient", replica, plain))) is not None:
            before.append(twin)
            after.append(column)
    return before, after


def clipping_hid_inf(timeline: Timeline, last: int) -> RunWarning | None:
    before, after = _pairs(timeline)
    for frame in timeline.frames(before + after, last=last, where=lambda v, _: stats.non_finite(v)):
        pre, post = np.split(frame.values, 2, axis=1)
        hidden = stats.non_finite(pre) & stats.recorded(post) & ~stats.non_finite(post)
        for position, place in np.argwhere(hidden.T)[:1]:
            name = timeline.tensors[before[place]].name
            message = (
                f"{name} was non-finite, and clipping turned it into an ordinary value. The "
                "overflow behind it is still there: look at that step's gradients."
            )
            return RunWarning("clipping_hid_inf", int(frame.steps[position]), name, message)
    return None


def clipping_zeroed(timeline: Timeline, last: int) -> RunWarning | None:
    """Clipping divided by a norm that overflowed. A tiny gradient may underflow harmlessly."""
    before, after = _pairs(timeline)
    for frame in timeline.frames(before + after, last=last, where=_norm_above(_LARGE)):
        pre, post = np.split(frame.values, 2, axis=1)
        zeroed = (pre[stats.NORM] > _LARGE) & (post[stats.NORM] == 0) & ~stats.non_finite(post)
        for position, place in np.argwhere(zeroed.T)[:1]:
            name = timeline.tensors[before[place]].name
            message = (
                f"Clipping turned {name}, of norm {number(pre[stats.NORM, place, position])}, "
                "into 0: its square overflowed. Look for an outlier in that batch."
            )
            return RunWarning("clipping_zeroed", int(frame.steps[position]), name, message)
    return None
