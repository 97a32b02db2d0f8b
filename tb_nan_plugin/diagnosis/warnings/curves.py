"""Warnings from the shape of ordinary scalar curves."""

import numpy as np

from tb_nan_plugin.diagnosis.verdict import RunWarning
from tb_nan_plugin.diagnosis.wording import number
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats, Ints
from tb_nan_plugin.format.timeline import Timeline

_STAY = 3  # points that a curve must stay bad for
_CHANCE = 0.56  # no higher than guessing between two classes
_FALL = 0.25
_STANDARD_ERRORS = 6
_RECENT = 50  # points before a fall that set the level it fell from


def _curve(timeline: Timeline, column: int, last: int) -> tuple[Ints, Floats]:
    frame = timeline.window([column], last=last)
    values = frame.values[stats.MAX, 0]
    return frame.steps[np.isfinite(values)], values[np.isfinite(values)]


def _level(values: Floats) -> int:
    """How many points at one end of a curve give its level there."""
    return min(max(_STAY, len(values) // 50), _RECENT)


def collapse(timeline: Timeline, last: int) -> RunWarning | None:
    """An accuracy fell from high to chance and stayed there."""
    found = []
    for column in timeline.select(lambda tensor: tensor.role == "accuracy"):
        steps, values = _curve(timeline, column, last)
        if len(values) <= _STAY or values.min() < 0 or values.max() > 100:
            continue
        shares = values / 100 if values.max() > 1.5 else values
        end = float(np.mean(shares[-_level(shares) :]))
        peak = int(np.argmax(shares))
        if end > _CHANCE or shares[peak] - end < _FALL:
            continue
        # The split with the most high points before it and the most low points after it.
        score = np.cumsum(shares[peak:] - (shares[peak] + end) / 2)
        split = peak + 1 + int(np.argmax(score))
        before, after = shares[max(split - _RECENT, 0) : split], shares[split:]
        before = before[len(before) // 2 :]
        if len(after) < _STAY or np.median(before) < _CHANCE or np.median(after) > _CHANCE:
            continue
        fall = np.median(before) - np.median(after)
        noise = np.median(np.abs(np.diff(shares[max(split - _RECENT, 0) : split + _RECENT])))
        error = noise * np.sqrt(1 / len(before) + 1 / len(after))
        came_back = np.mean(after > np.median(before) - fall / 4) > 0.1
        if fall >= _FALL and fall >= _STANDARD_ERRORS * error and not came_back:
            name, scale = timeline.tensors[column].name, values.max() / shares.max()
            message = (
                f"{name} fell from {number(np.median(before) * scale)} to "
                f"{number(np.median(after) * scale)} and stayed there. That is how weights that "
                "went NaN look, even when no NaN is logged."
            )
            found.append(RunWarning("collapse", int(steps[split]), name, message))
    return min(found, key=lambda warning: warning.step, default=None)


def loss_divergence(timeline: Timeline, last: int) -> RunWarning | None:
    """A loss ends far above where it began."""
    found = []
    for column in timeline.select(lambda tensor: tensor.phase == "loss" and tensor.plain):
        steps, values = _curve(timeline, column, last)
        count = _level(values)
        if len(values) < 2 * count + 1:
            continue
        opening, closing = float(np.median(values[:count])), float(np.min(values[-count:]))
        # Penalty terms and adversarial losses start low and rise by design, but never fell first.
        fell = np.sort(values)[count] < 0.7 * opening
        if opening > 0 and closing >= max(opening * (10 if fell else 1000), 10):
            split = int(np.flatnonzero(values <= 2 * opening)[-1]) + 1
            name = timeline.tensors[column].name
            message = (
                f"{name} rose to {number(values[-1])}, from {number(opening)} at the start. "
                "Lower the learning rate, or clip the gradients."
            )
            found.append(RunWarning("loss_divergence", int(steps[split]), name, message))
    return min(found, key=lambda warning: warning.step, default=None)
