"""Warnings from the shape of curves, each judged with the training's other curves."""

from typing import NamedTuple

import numpy as np

from tb_nan_plugin.diagnosis.evidence.expected import LOOK_BACK
from tb_nan_plugin.diagnosis.evidence.leaps import what_moved_first
from tb_nan_plugin.diagnosis.evidence.ordinary import Curve, from_trainer, is_reward, named
from tb_nan_plugin.diagnosis.findings import RunWarning
from tb_nan_plugin.diagnosis.text.wording import capital, number, title
from tb_nan_plugin.diagnosis.warnings.falls import (
    STAY,
    Fall,
    lasting_fall,
    level_points,
    noise,
    opening_level,
)
from tb_nan_plugin.diagnosis.warnings.history import History, typical_size
from tb_nan_plugin.diagnosis.warnings.spike_reasons import rate_rose
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.format.timeline import FOREVER

# Curves that the rest of the training works against, so that getting worse is their purpose.
_OPPOSED = "d|g|disc|discriminator|gen|generator|gan|adv|adversarial|real|fake|domain|forget"
_OPPOSED_ACCURACY = _OPPOSED + "|attack|asr"
_OPPOSED_LOSS = _OPPOSED + (
    "|kld?|reg|regularization|penalty|decay|aux|commit|commitment|vq|codebook|consistency"
    "|unsup|actor|critic|policy|pg|value|vf|qf?|td|dqn|alpha|ent|(?<!cross )entropy"
)

_PERCENT = 100
_ROUNDING = 1.001  # a share may pass 1 by rounding
_LOST = 0.4  # of its best: no overfitting takes an accuracy this low
_COIN = 0.56  # no higher than guessing between two classes
_GOOD = 0.75  # from here, the last few points are enough to show a loss of most of it
_WOBBLE = 0.15  # by which an accuracy on two classes may wander
_POINTS = 0.1  # of accuracy: a smaller change does not count

# Overfitting takes a validation loss to several times its start, but not to this many.
_RUNAWAY = 10
_LARGE = 10.0  # and a loss below this is no runaway, however small its start
_LARGE_IF_IT_NEVER_FELL = 100.0  # as it may start near 0 by design
_EXPLOSION = 1e6  # no purpose takes a loss this far, even for one point
_NO_FLOOR = 1e4  # times its start, below 0: a likelihood does not get there
_PROGRESS = 0.7  # of its start: a loss has fallen once it is below this
_RELAPSE = 1.8  # times its level before
_TINY = 0.05  # of its start: changes below this are nothing beside the progress made
_NOT_ROUNDED = 0.01  # a loss does not get from here to 0.0000 between two points
_LEVEL, _GROWN_TARGETS = 10, 3  # steps that give the targets' size at one end, and a factor
_CREEP, _VAST = 1.5, 1e3  # times the highest loss so far, in one step; times its start, in all
_MOST_COMPANY = 10  # other curves of each sort that one is judged with


class _Company(NamedTuple):
    """The curves of the run and of its siblings."""

    losses: list[Curve]
    accuracies: list[Curve]
    rewards: list[Curve]


def collapse(history: History) -> RunWarning | None:
    """An accuracy falls to chance and stays there, unless the other curves show no harm."""
    company, found = _company(history, history.curves), []
    for curve in history.curves:
        if not _is_accuracy(curve) or (curve.tensor.by_epoch and history.last != FOREVER):
            continue  # Epochs do not tell whether it fell before the failure or because of it.
        scale = _PERCENT if curve.values.max() > _ROUNDING else 1
        fall = lasting_fall(shares := curve.values / scale)
        if fall and _to_chance(fall, shares) and not _unharmed(company, curve, fall, shares):
            change = (
                f"fell from {number(fall.high * scale)} to {number(fall.low * scale)} and stayed "
                "there. That is how weights that went NaN look, even when no NaN is logged."
            )
            found.append((curve, fall.first, change))
    return RunWarning("collapse", *_earliest(found)) if found else None


def loss_divergence(history: History) -> RunWarning | None:
    """A loss runs away, has no floor or relapses, unless a reward or an accuracy gains by it."""
    found = _diverged(history, history.curves)
    # A long record is read whole only if a sample of it has diverged.
    if not found and _diverged(history, history.recorded_curves(whole=False)):
        found = _diverged(history, history.recorded_curves(whole=True))
    return RunWarning("loss_divergence", *_earliest(found)) if found else None


def may_have_diverged(opening: float, best: float, level: float) -> bool:
    """Whether a loss's level is one at which `loss_divergence` can hold. It is quick."""
    return level > max(_RELAPSE * abs(best), opening / 2) or level < -_NO_FLOOR


def _diverged(history: History, curves: list[Curve]) -> list[tuple[Curve, int, str]]:
    company = _company(history, curves)
    # A loss that bootstraps goes back to its start in a healthy run. One event needs one warning.
    relapses_count = not company.rewards and not collapse(history)
    # Recorded losses have no telling names, but those of several updates work against each other.
    rivals = len({curve.tensor.stage for curve in curves if curve.tensor.phase == "loss"}) > 1
    bootstraps = _targets_grew(history)
    found = []
    for curve in curves:
        values, opposed = curve.values, rivals or named(curve.tensor, _OPPOSED_LOSS)
        if curve.tensor.phase != "loss" or len(values) < STAY:
            continue
        by = "" if curve.tensor.by_epoch else f" by step {curve.steps[-1]}"
        ends = f"from {number(opening_level(values))} at the start to {number(values[-1])}{by}"
        if (first := _runaway(values, opposed or bootstraps)) is not None:
            if history.live and _only_creeps(values):
                continue
            change = f"rose {ends}. {_against_it(history, curve, first)}"
        elif not opposed and (first := _without_floor(values)) is not None:
            change = (
                f"fell {ends}, and so has no floor. Check its sign, and that the targets are in "
                "the range that it expects."
            )
        elif relapses_count and not opposed and (relapse := _relapse(values)):
            if history.live and not _has_lasted(history, curve, relapse[0]):
                continue
            first, before, after = relapse
            change = f"jumped from {number(before)} to {number(after)} and did not come down again."
            change += f" {_against_it(history, curve, first)}"
        else:
            continue
        goals = company.rewards + company.accuracies
        if not any(_trend(goal, curve, first) > 0 for goal in goals):
            found.append((curve, first, change))
    return found


def _targets_grew(history: History) -> bool:
    """A TD loss grows with its targets, which the model itself makes."""
    for column in history.select(lambda t: t.role == "target" and "float" in t.dtype):
        opening, lately = (
            take([column], _LEVEL).values[:, 0] for take in (history.head, history.tail)
        )
        if typical_size(lately) > _GROWN_TARGETS * typical_size(opening) > 0:
            return True
    return False


def _only_creeps(values: Floats) -> bool:
    """A loss whose own weights are trained to rise climbs smoothly, and comes down later."""
    peaks = np.maximum.accumulate(np.abs(values))
    is_smooth = (peaks[1:] <= _CREEP * peaks[:-1]).all()
    return bool(is_smooth and values.max() < _VAST * abs(opening_level(values)))


def _has_lasted(history: History, curve: Curve, first: int) -> bool:
    """The training process gives a new task time to be learnt, and cannot judge thinned steps."""
    return len(curve.steps) - first > LOOK_BACK // 2 and not history.has_holes(
        curve.steps[first - 1 :]
    )


def _against_it(history: History, curve: Curve, first: int) -> str:
    """The advice, after what a recorded run shows to have moved first."""
    clips = any(tensor.phase == "clip" and not tensor.plain for tensor in history.tensors)
    advice = f"Lower the learning rate{'' if clips else ', or clip the gradients'}."
    if curve.tensor.plain:
        return advice
    step = int(curve.steps[first])
    if rate := rate_rose(history, step):
        return f"{rate.sentence} {rate.advice}"
    leap = next(iter(what_moved_first(history.timeline, step)), None)
    if leap is None or leap.tensor.phase == "loss":
        return advice
    advice = "Repair or scale the data." if leap.tensor.phase == "input" else advice
    return f"What moved first: {leap}. {advice}"


def hidden_nan(history: History) -> RunWarning | None:
    """The Hugging Face Trainer's loss drops to exactly 0 at a stroke, and stays there."""
    found = []
    for curve in history.curves if from_trainer(history.timeline) else []:
        first = int(np.flatnonzero(curve.values).max(initial=-1)) + 1
        at_a_stroke = (curve.values[:first][-STAY:] > _NOT_ROUNDED).all()
        if curve.tensor.name == "train/loss" and at_a_stroke and len(curve.values) - first >= STAY:
            change = (
                "is exactly 0 from here on, which is how the Hugging Face Trainer logs a NaN. Set "
                "logging_nan_inf_filter=False to see it, and check that not every label is masked."
            )
            found.append((curve, first, change))
    return RunWarning("dead_run", *_earliest(found)) if found else None


def _is_accuracy(curve: Curve) -> bool:
    tensor, values = curve.tensor, curve.values
    if tensor.role != "accuracy" or len(values) < STAY or named(tensor, _OPPOSED_ACCURACY):
        return False
    return bool(values.min() >= 0 and values.max() <= _PERCENT)


def _to_chance(fall: Fall, shares: Floats) -> bool:
    """It loses most of its value, or is suddenly back at its start and no better than a guess."""
    lost = fall.low <= _LOST * fall.high
    if fall.brief:
        return lost and fall.high > _GOOD
    # Always answering the commonest of unbalanced classes scores well, and exactly the same.
    guesses = fall.frozen or fall.low <= min(_COIN, fall.high - _WOBBLE)
    start = opening_level(shares) + noise(shares[fall.first + 1 :])
    back_at_start = fall.sudden and guesses and fall.low <= start + _POINTS
    return fall.high - fall.low >= _POINTS and (lost or back_at_start)


def _unharmed(company: _Company, curve: Curve, fall: Fall, shares: Floats) -> bool:
    """No loss rose, and a loss and another accuracy both gained: it is one class among many.

    For a curve that fell from its first point, such as a rank, either gain is enough.
    """
    losses = {_trend(other, curve, fall.first) for other in company.losses}
    accuracies = {_trend(c, curve, fall.first) for c in company.accuracies if c is not curve}
    gains = (-1 in losses, 1 in accuracies)
    only_fell = fall.high <= shares[0] and fall.first <= level_points(shares)
    return 1 not in losses and (any(gains) if only_fell else all(gains))


def _runaway(values: Floats, opposed: bool) -> int | None:
    """It ends many times higher than it began. Returns where it left its course."""
    opening, count = opening_level(values), min(level_points(values), len(values) // 2 + 1)
    lowest = float(np.partition(values, count - 1)[count - 1])
    size = max(abs(opening), -lowest)
    fell = lowest < opening - (1 - _PROGRESS) * abs(opening)
    limit = max(_RUNAWAY * size, _LARGE if fell else _LARGE_IF_IT_NEVER_FELL)
    explosion = _EXPLOSION * max(size, 1)
    stays_above = values[-count:].min() >= (explosion if opposed else limit)
    if not size or not (stays_above or values[-1] >= _EXPLOSION * limit):
        return None
    return int(np.flatnonzero(values <= 2 * size)[-1]) + 1


def _without_floor(values: Floats) -> int | None:
    """It ends far below 0. Returns where it left its course."""
    size = abs(opening_level(values))
    if not size or values[-STAY:].max() > -_NO_FLOOR * max(size, 1):
        return None
    return int(np.flatnonzero(values >= -_RUNAWAY * size)[-1]) + 1


def _relapse(values: Floats) -> tuple[int, float, float] | None:
    """It loses half its progress at a stroke and for good. Returns where, and both its levels."""
    opening = opening_level(values)
    if values.min() < 0 or not opening:
        return None
    # In logarithms, since the noise of a loss grows with it.
    fall = lasting_fall(-np.log(values + _TINY * opening))
    if not fall or not fall.sudden or fall.brief:
        return None
    # Its usual level on each side: the best stretch before may have been luck.
    before, after = (float(np.median(v[len(v) // 2 :])) for v in np.split(values, [fall.first]))
    lost = after >= max(_RELAPSE * before, (before + opening) / 2)
    return (fall.first, before, after) if lost and before <= _PROGRESS * opening else None


def _company(history: History, own: list[Curve]) -> _Company:
    """Of a tag for each class or task, a few will do. The main tags have the shortest names."""
    every = dict.fromkeys((*own, *history.curves, *history.siblings))
    curves = [curve for curve in every if len(curve.steps) > 1]
    curves.sort(key=lambda curve: len(curve.tensor.name))
    return _Company(
        [curve for curve in curves if curve.tensor.phase == "loss"][:_MOST_COMPANY],
        [curve for curve in curves if _is_accuracy(curve)][:_MOST_COMPANY],
        [curve for curve in curves if is_reward(curve.tensor)][:_MOST_COMPANY],
    )


def _trend(other: Curve, curve: Curve, position: int) -> int:
    """Whether `other` is higher (1) or lower (-1) from a point of `curve` on, or no different (0).

    One may count steps and the other epochs, so they are matched by the share of the way gone.
    """
    share = curve.steps[position] / max(curve.steps[-1], 1)
    split = np.clip(np.searchsorted(other.steps, share * other.steps[-1]), 1, len(other.steps) - 1)
    before, after = other.values[:split], other.values[split:]
    change = after.mean() - before.mean()
    error = np.hypot(noise(before) / np.sqrt(len(before)), noise(after) / np.sqrt(len(after)))
    return int(np.sign(change)) if abs(change) > error and np.ptp(other.values) else 0


def _earliest(found: list[tuple[Curve, int, str]]) -> tuple[int, str, str]:
    """Takes curves, each with a position and what it did there. Steps are preferred to epochs.

    Returns a warning's step, tensor and message.
    """
    curve, position, change = min(found, key=lambda f: (f[0].tensor.by_epoch, f[0].steps[f[1]]))
    tensor = curve.tensor
    subject = tensor.name if tensor.plain else capital(title(tensor))
    return int(curve.steps[position]), tensor.name, f"{subject} {change}"
