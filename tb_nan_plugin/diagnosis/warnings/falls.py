"""Finds where a curve fell for good. What such a fall means is for the rules to say."""

from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.format.stats import Floats

STAY = 3  # points that a curve must stay bad for
_NEAR = 25  # the most points that set a level: more would make any wobble stand out
_LEVEL_SHARE, _SUDDEN_SHARE = 1 / 50, 1 / 20  # of a curve: what sets a level, and a short while
_CLEAR = 6  # standard errors by which a fall stands out
_OUTLYING = 4  # standard deviations by which one point does
_MOST = 0.75  # of a fall
_MENDING = 1 / 8  # of a fall, won back since


@dataclass(frozen=True)
class Fall:
    first: int  # the position of the first bad point
    high: float
    low: float
    sudden: bool  # most of it took a short while
    brief: bool  # too few points have followed it to set a level
    frozen: bool  # the curve has had exactly one value since


def level_points(values: Floats) -> int:
    """How many points give a curve's level at one place."""
    return int(np.clip(len(values) * _LEVEL_SHARE, STAY, _NEAR))


def opening_level(values: Floats) -> float:
    """A short curve has learnt much by its second point, so there the first stands alone."""
    return float(np.median(values[: STAY if len(values) > _NEAR else 1]))


def noise(values: Floats) -> float:
    """The standard deviation about a slow trend."""
    return float(np.sqrt(np.mean(np.diff(values) ** 2) / 2)) if len(values) > 1 else 0.0


def lasting_fall(values: Floats) -> Fall | None:
    """A fall that stands out from the noise, outlasts every earlier dip, and is not mending."""
    width = level_points(values) if len(values) > _NEAR else 1
    smooth = np.convolve(values, np.full(width, 1 / width), "valid")
    peak = int(np.argmax(smooth))
    if peak >= len(values) - 1:
        return None
    split = peak + _best_split(values[peak:])
    after = values[split:]
    low = float(after[len(after) // 2 :].mean())
    learnt = int(np.argmax(smooth >= min(low + _MOST * (smooth[peak] - low), smooth[peak])))
    plateau = values[learnt:split]
    high = float(np.median(plateau))
    # A mean over an epoch, or over the epoch so far, takes more than one point to fall.
    usual = high - _OUTLYING * noise(plateau[: len(plateau) // 2 + 1])
    first = learnt + int(np.flatnonzero(plateau >= usual)[-1]) + 1

    frozen = bool(np.ptp(after[-STAY:]) == np.ptp(after[len(after) // 2 :]) == 0)
    before, drop = values[learnt:first], high - low
    # In a short curve each point is an epoch, and two that are the same are no accident.
    stays = len(after) >= (STAY - 1 if frozen and width == 1 else STAY) and len(before) >= min(
        width, STAY
    )
    if not (stays and _stands_out(before, after, drop) and _lasts(before, after, low, drop)):
        return None
    moment = max(int(len(values) * _SUDDEN_SHARE), STAY)
    at_once = np.median(before[-moment:]) - np.median(values[first:][: 2 * moment]) >= _MOST * drop
    return Fall(first, high, low, bool(at_once), len(after) < width, frozen)


def _best_split(values: Floats) -> int:
    """The position at which a step down fits best, by least squares."""
    counts = np.arange(1, len(values))
    excess = np.cumsum(values - values.mean())[:-1]
    return 1 + int(np.argmax(excess / np.sqrt(counts * (len(values) - counts))))


def _stands_out(before: Floats, after: Floats, drop: float) -> bool:
    settled = after[max(len(after) // 4, 1) :]
    # A point or two say nothing of their own noise, so the noisier side speaks for both.
    spread = max(noise(before[-_NEAR:]), float(settled.std()))
    # Noise that stays on one side for a while, as in a running mean, makes each point count less.
    worth = min(noise(settled) / settled.std(), 1) ** 2 if settled.std() else 1.0
    counts = np.clip([worth * len(before), worth * len(after)], 1, _NEAR)
    return bool(drop > _CLEAR * spread * np.sqrt((1 / counts).sum()))


def _lasts(before: Floats, after: Floats, low: float, drop: float) -> bool:
    edges = np.flatnonzero(np.diff(before < low + drop / 2, prepend=False, append=False))
    longest_dip = (edges[1::2] - edges[::2]).max(initial=0)
    thirds = np.array_split(after, min(3, len(after)))
    regained = thirds[-1].mean() - min(third.mean() for third in thirds)
    by_chance = _OUTLYING * noise(after[1:][-_NEAR:]) / np.sqrt(len(thirds[-1]))
    return bool(len(after) > 2 * longest_dip and regained <= _MENDING * drop + by_chance)
