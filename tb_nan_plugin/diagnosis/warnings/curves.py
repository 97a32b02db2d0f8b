"""Warnings from the shape of ordinary scalar curves."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.diagnosis.verdict import RunWarning
from tb_nan_plugin.diagnosis.wording import number
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Bools, Floats, Ints
from tb_nan_plugin.format.timeline import FOREVER, Timeline

_STAY = 3  # points that a curve must stay bad for
_NEAR = 25  # the most points that set a curve's level at one place
_STANDARD_ERRORS = 6
_COIN = 0.56  # no higher than guessing between two classes

# Curves that the rest of the training works against, so that getting worse is their purpose.
_OPPOSED = "d|g|disc|discriminator|gen|generator|gan|adv|adversarial|real|fake|domain|forget"
_OPPOSED_ACCURACY = _OPPOSED + "|attack|asr"
_OPPOSED_LOSS = _OPPOSED + (
    "|kld?|reg|regularization|penalty|decay|aux|commit|commitment|vq|codebook|consistency"
    "|unsup|actor|critic|policy|pg|value|vf|qf?|td|dqn|alpha|ent|(?<!cross )entropy"
)


@dataclass(frozen=True)
class _Fall:
    first: int  # the position of the first bad point
    high: float
    low: float
    sudden: bool
    frozen: bool  # it has had exactly one value since


def collapse(timeline: Timeline, last: int) -> RunWarning | None:
    """An accuracy fell from high to chance and stayed there."""
    found = []
    for tensor, steps, values in _curves(timeline, last, lambda t: t.role == "accuracy"):
        if _named(tensor, _OPPOSED_ACCURACY) or values.min() < 0 or values.max() > 100:
            continue
        if "epoch" in tensor.traits and last != FOREVER:
            continue  # Its steps do not tell whether it fell before the failure or because of it.
        scale = 100 if values.max() > 1.001 else 1
        if fall := _fall_to_chance(values / scale):
            message = (
                f"{tensor.name} fell from {number(fall.high * scale)} to "
                f"{number(fall.low * scale)} and stayed there. That is how weights that went NaN "
                "look, even when no NaN is logged."
            )
            step = int(steps[fall.first])
            found.append((tensor, RunWarning("collapse", step, tensor.name, message)))
    return _earliest(found)


def _fall_to_chance(shares: Floats) -> _Fall | None:
    if (fall := _lasting_fall(shares, _end_points(shares))) and _to_chance(fall, shares):
        return fall
    # A fall in the last few points of a long curve counts only if it is nearly total.
    fall = _lasting_fall(shares, _STAY)
    return fall if fall and fall.low <= 0.25 * fall.high and fall.high >= 0.6 else None


def _to_chance(fall: _Fall, shares: Floats) -> bool:
    """The log does not say how many classes there are, but a run starts at chance or above."""
    drop = fall.high - fall.low
    if fall.low <= 0.4 * fall.high:
        return drop >= (0.05 if fall.low <= 0.1 * fall.high else 0.2)
    opening = float(np.mean(shares[: max(_end_points(shares) // 3, 1)]))
    if fall.low <= _COIN:
        # Two or three classes. A slow slide by so little is overfitting, and chance does not drift.
        level = _drift(shares[(fall.first + len(shares)) // 2 :]) <= drop / 8
        return fall.sudden and level and drop >= 0.15 and fall.low <= opening + 0.15
    # Always answering the commonest of unbalanced classes scores well, and exactly the same.
    return fall.sudden and fall.frozen and drop >= 0.1 and fall.low <= opening + 0.02


def loss_divergence(timeline: Timeline, last: int) -> RunWarning | None:
    """A loss ends far from where it began, or lost its progress at a stroke and for good."""
    found = []
    for tensor, steps, values in _curves(timeline, last, lambda t: t.phase == "loss" and t.plain):
        opposed = _named(tensor, _OPPOSED_LOSS)
        result = _runaway(values, opposed)
        if not result and not opposed and (result := _relapse(values)) and collapse(timeline, last):
            result = None  # One event needs one warning.
        if result:
            first, what = result
            step, message = int(steps[first]), f"{tensor.name} {what}"
            found.append((tensor, RunWarning("loss_divergence", step, tensor.name, message)))
    return _earliest(found)


_SLOW_DOWN = "Lower the learning rate, or clip the gradients."


def _runaway(values: Floats, opposed: bool) -> tuple[int, str] | None:
    count, stay = (_end_points(values), _STAY) if len(values) >= 10 else (1, 2)
    opening = max(float(np.median(values[:count])), float(np.median(values[: min(count, _STAY)])))
    size, lowest = abs(opening), float(np.partition(values, count - 1)[count - 1])
    # Overfitting takes a validation loss to several times its start. A loss that never fell may
    # be one that starts near 0 by design.
    if opposed:
        limit = max(1e6 * size, 1e6)
    elif lowest < opening - 0.3 * size:
        size = max(size, -lowest)
        limit = min(max(10 * size, 10), 1000 * size)
    else:
        limit = max(30 * size, 100)
    closing, very_end = values[-max(count, stay) :].min(), values[-stay:].min()
    if size and (closing >= limit or very_end >= 10 * limit or values[-1] >= max(1e6 * size, 1e9)):
        first = int(np.flatnonzero(values <= 2 * size)[-1]) + 1
        change = f"rose to {number(values[-1])}, from {number(opening)} at the start."
        return first, f"{change} {_SLOW_DOWN}"
    if opening and not opposed and values[-stay:].max() <= -1e4 * max(abs(opening), 1):
        first = int(np.flatnonzero(values >= -10 * abs(opening))[-1]) + 1
        return first, (
            f"fell to {number(values[-1])}, from {number(opening)} at the start, and so has no "
            "floor. Check its sign, and that the targets are in the range that it expects."
        )
    return None


def _relapse(values: Floats) -> tuple[int, str] | None:
    if values.min() < 0 or values.max() == 0:
        return None
    opening = float(np.median(values[: max(_end_points(values) // 3, 1)]))
    # In logarithms, since the noise of a loss grows with it.
    floor = 0.05 * opening or values.max()
    fall = _lasting_fall(-np.log(values + floor), _end_points(values))
    if not fall or not fall.sudden:
        return None
    before, after = (max(float(np.exp(-level)) - floor, 0) for level in (fall.high, fall.low))
    if before > 0.7 * opening or after < max(1.8 * before, (before + opening) / 2):
        return None
    change = f"jumped from {number(before)} to {number(after)} and did not come down again."
    return fall.first, f"{change} {_SLOW_DOWN}"


def _lasting_fall(values: Floats, closing: int) -> _Fall | None:
    """A fall that stands out from the noise, and outlasts any that the curve came back from.

    The last `closing` points give a first idea of the level that it fell to.
    """
    width = _end_points(values) if len(values) >= 20 else 1
    smooth = np.convolve(values, np.full(width, 1 / width), "valid")
    peak = int(np.argmax(smooth))
    high, low = float(smooth[peak]), float(np.median(values[-closing:]))
    if low >= high:
        return None
    for _ in range(2):
        # The split with the most high points before it and the most low points after it.
        split = peak + 1 + int(np.argmax(np.cumsum(values[peak:] - (high + low) / 2)))
        after = values[split:]
        if len(after) < _STAY - 1:
            return None
        first = _start_of_slide(values, split, high - low)
        before = values[max(first - _NEAR, first // 2) : first]
        high, low = float(before.mean()), float(after[len(after) // 2 :].mean())
    drop, frozen = high - low, bool((after[len(after) > _STAY :] == after[-1]).all())
    if drop <= 0 or (len(after) < _STAY and not frozen):
        return None

    near = after[:_NEAR]
    # A point or two say nothing of their own noise.
    noise_before = _noise(before) if len(before) > _STAY else max(_noise(before), _noise(near[1:]))
    error = np.hypot(noise_before / len(before) ** 0.5, _noise(near) / len(near) ** 0.5)
    learnt = int(np.argmax(smooth >= high - drop / 4)) + width // 2
    dips = _longest_run(values[learnt:first] < low + drop / 2)
    third = max(len(after) // 3, 1)
    lowest_third = min(after[:third].mean(), after[third : 2 * third].mean())
    regained = after[-third:].mean() - lowest_third - 3 * _noise(near) / third**0.5
    came_back = regained > drop / 8 or np.mean(after > high - drop / 4) > 0.1 + _noise(near) / drop
    if drop < _STANDARD_ERRORS * error or len(after) <= 2 * dips or came_back:
        return None
    # The part of the whole change that took place close to the split.
    close = after[: max(min(len(values) // 10, 4 * _NEAR), _STAY)]
    top = float(np.quantile(smooth[min(learnt, peak) : max(first, peak + 1)], 0.75))
    sudden = high - close[len(close) // 2 :].mean() >= 0.75 * (max(top, high) - low)
    gradual = split - first > max(len(values) // 10, 2)
    return _Fall(first, high, low, bool(sudden and not gradual), frozen)


def _start_of_slide(values: Floats, split: int, drop: float) -> int:
    """A mean over an epoch, or over the epoch so far, takes more than one point to fall."""
    rises = np.flatnonzero(np.diff(values[: split + 1]) >= 0)
    top = int(rises[-1]) + 1 if len(rises) else 0
    noise = _noise(values[max(top - _NEAR, top // 2) : top + 1])
    slide = -np.diff(values[top : split + 1])
    margin = max(5 * noise, drop / 10 if len(slide) < 8 else float(np.median(slide)) / 2)
    bad = np.flatnonzero(values[top:split] < values[top] - margin)
    return top + int(bad[0]) if len(bad) else split


def _noise(values: Floats) -> float:
    """The standard deviation about a slow trend."""
    return float(np.sqrt(np.mean(np.diff(values) ** 2) / 2)) if len(values) > 1 else 0.0


def _drift(values: Floats) -> float:
    """The standard deviation of the slow trend, as far as noise cannot account for it."""
    noise = _noise(values) ** 2 * (1 + 3 / len(values) ** 0.5)
    return float(max(values.var() - noise, 0) ** 0.5)


def _longest_run(flags: Bools) -> int:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return int((edges[1::2] - edges[::2]).max(initial=0))


def _end_points(values: Floats) -> int:
    """How many points at one end of a curve give its level there."""
    return min(max(_STAY, len(values) // 50), _NEAR)


def _curves(
    timeline: Timeline, last: int, wanted: Callable[[Tensor], bool]
) -> Iterator[tuple[Tensor, Ints, Floats]]:
    for column in timeline.select(wanted):
        frame = timeline.window([column], last=last)
        values = frame.values[stats.MAX, 0]
        finite = np.isfinite(values)
        if finite.sum() >= _STAY:
            yield timeline.tensors[column], frame.steps[finite], values[finite].clip(-1e150, 1e150)


def _named(tensor: Tensor, words: str) -> bool:
    spaced = re.sub("[^a-z]+", " ", re.sub("(?<=[a-z])(?=[A-Z])", " ", tensor.name).lower())
    return bool(re.search(rf"\b({words})\b", spaced))


def _earliest(found: list[tuple[Tensor, RunWarning]]) -> RunWarning | None:
    """A tag that counts epochs speaks only if no other does."""
    found.sort(key=lambda pair: ("epoch" in pair[0].traits, pair[1].step))
    return found[0][1] if found else None
