"""Whether the loss fell. Every verdict says so, since a finite run may have learnt nothing."""

import math

import numpy as np

from tb_nan_plugin.diagnosis.evidence.ordinary import is_held_out
from tb_nan_plugin.diagnosis.findings import Progress
from tb_nan_plugin.diagnosis.warnings.history import History, finite_values
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats

_FEWEST, _MOST = 3, 100  # values that give the loss's level at one end
_CLEAR = 4  # standard errors
_TRIFLE = 0.005  # of the loss: a smaller change is none, however smooth the curve


def progress(history: History) -> Progress | None:
    """Of the training loss. Medians stand for its ends, so that one batch decides nothing."""
    column = training_loss(history)
    if column is None:
        return None
    head, tail = (take([column], 10 * _MOST) for take in (history.head, history.tail))
    opening, closing = (finite_values(end, stats.MAX).clip(-1e150, 1e150) for end in (head, tail))
    if min(len(opening), len(closing)) < 2 * _FEWEST:
        return None
    closing = closing[-max(len(closing) // 10, _FEWEST) :]
    last = float(np.median(closing))
    # A loss may do all its falling in the first steps, or so slowly that only many steps show it.
    for begin in (opening[:_FEWEST], opening[: len(closing)]):
        first = float(np.median(begin))
        errors = _scatter(opening[: max(len(closing), 10)]), _scatter(closing)
        error = math.hypot(errors[0] / len(begin) ** 0.5, errors[1] / len(closing) ** 0.5)
        apart = begin.min() > 2 * closing.max() > 0 or closing.min() > 2 * begin.max() > 0
        if apart or abs(last - first) > max(_CLEAR * error, _TRIFLE * abs(first)):
            return Progress(first, last, "fell" if last < first else "rose")
    return Progress(first, last, "flat")


def _scatter(values: Floats) -> float:
    """The noise about a trend, which may be steep. A spike or two do not count."""
    changes = np.diff(values)
    return float(np.median(np.abs(changes - np.median(changes)))) / (0.6745 * math.sqrt(2))


def training_loss(history: History) -> int | None:
    def rank(column: int) -> tuple[object, ...]:
        t = history.tensors[column]
        return t.plain, is_held_out(t), t.by_epoch, t.replica, t.stage, len(t.name)

    losses = history.select(lambda t: t.phase == "loss" and not t.has("histogram"))
    return min(losses, key=rank, default=None)
