"""Finds the first step and tensor at which two runs part, and says what differs there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tb_nan_plugin.diagnosis.text.wording import capital, kinds, number, title
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Start
from tb_nan_plugin.format.schema import SETTINGS, Phase, Tensor
from tb_nan_plugin.format.stats import Floats, Ints
from tb_nan_plugin.format.timeline import FOREVER, Timeline
from tb_nan_plugin.reading.run_log import RunLog

TOLERANCE = 1e-5
_LOSS_APART = 0.01
_DRIFT = 0.1  # of the first difference: an earlier one so large shows that it has only grown

Kind = Literal["data", "initial_weights", "setting", "layer", "update", "unknown"]


class NothingInCommon(Exception):
    pass


@dataclass(frozen=True)
class Difference:
    step: int
    tensor: str
    phase: Phase | None
    replica: int
    relative: float
    kind: Kind
    message: str


@dataclass(frozen=True)
class Comparison:
    """The fields are the keys of `compare --json`."""

    first_step: int  # of those that both runs have
    last_step: int
    first_difference: Difference | None
    loss_apart_from: int | None
    notes: list[str]

    @property
    def sentences(self) -> list[str]:
        if (found := self.first_difference) is None:
            return [f"The runs agree in steps {self.first_step} to {self.last_step}."]
        apart = self.loss_apart_from
        losses = "stay within 1%" if apart is None else f"are over 1% apart from step {apart}"
        return [f"The runs part at step {found.step}.", found.message, f"Their losses {losses}."]


def relative_difference(one: Floats, other: Floats) -> Floats:
    """From 0 to 2, and NaN where either was not recorded.

    Extremes count against the tensor's largest value, as one that is near 0 is mostly rounding.
    """
    peak = np.fmax(stats.magnitude(one), stats.magnitude(other))
    scales = {stats.NORM: np.fmax(one[stats.NORM], other[stats.NORM])}
    scales |= dict.fromkeys((stats.MIN, stats.MAX), peak)
    with np.errstate(all="ignore"):
        parts = [np.abs(one[field] - other[field]) / scale for field, scale in scales.items()]
    has_other_kinds = ((one[stats.NON_FINITE] > 0) != (other[stats.NON_FINITE] > 0)).any(axis=0)
    is_unlike = has_other_kinds | (one[stats.SIZE] != other[stats.SIZE])
    # A count that was not exact comes with a norm that is only a stand-in.
    are_exact = stats.is_exact(one) & stats.is_exact(other)
    found = np.fmax(np.where(are_exact, np.fmax.reduce(parts), 0), is_unlike)
    return np.where(stats.recorded(one) & stats.recorded(other), found, np.nan)


def latest_of(log: RunLog) -> Timeline:
    """The last attempt that has steps."""
    if (found := next((line for line in reversed(log.timelines) if line.span), None)) is None:
        raise NothingInCommon(f"The run {log.name} has no steps.")
    return found


def compare(one: Timeline, other: Timeline, tolerance: float = TOLERANCE) -> Comparison:
    """It reads a few hundred steps at a time, and past the first difference only the losses."""
    shared = [t for t in one.tensors if other.column(t.key) is not None]
    # A setting is in force before the rest of its phase is computed.
    shared.sort(key=lambda t: (t.rank[:2], t.role not in SETTINGS, t.role == "total", t.rank))
    if not shared:
        raise NothingInCommon("The runs have no tensor in common. Are they of the same model?")
    assert one.span and other.span
    first, found, drift = None, None, 0.0
    for steps, ours, theirs in together(one, other, shared):
        relative = relative_difference(ours, theirs)
        if first is None and len(compared := steps[~np.isnan(relative).all(axis=0)]):
            first = int(compared[0])
        hits = np.argwhere((relative > tolerance).T)
        drift = np.nanmax(relative[:, : hits[0][0] if len(hits) else None], initial=drift)
        if len(hits):
            at, row = hits[0]
            step, size = int(steps[at]), float(relative[row, at])
            pair = _Pair(shared, ours[..., at], theirs[..., at], relative[:, at])
            has_other_start = step == first and _begin_apart(one, other, step, pair, tolerance)
            kind, why = _kind(pair, row, has_other_start, bool(drift > _DRIFT * size))
            tensor, message = shared[row], f"{_values(pair, row)} {why}"
            found = Difference(step, tensor.name, tensor.phase, tensor.replica, size, kind, message)
            break
    if first is None:
        spans = (f"{span[0]} to {span[1]}" for span in (one.span, other.span))
        raise NothingInCommon(
            f"The runs have no step in common in which both recorded the same tensor. Their steps "
            f"are {' and '.join(spans)}."
        )
    losses = [tensor for tensor in shared if tensor.phase == "loss"]
    apart = _loss_apart_from(one, other, losses, first)
    notes = [
        f"{count:,} rows are only in the {which} run, and were not compared."
        for which, line in (("first", one), ("second", other))
        if (count := len(line.tensors) - len(shared))
    ]
    if not losses:
        notes.append("No loss is in both runs.")
    return Comparison(first, min(one.span[1], other.span[1]), found, apart, notes)


def together(
    one: Timeline,
    other: Timeline,
    tensors: list[Tensor],
    first: int = -FOREVER,
    last: int = FOREVER,
) -> Iterator[tuple[Ints, Floats, Floats]]:
    """The steps that both have, with each one's `values[field, tensor, step]`."""
    ours, theirs = ([line.column(t.key) or 0 for t in tensors] for line in (one, other))
    low, high = other.span or (0, -1)
    for frame in one.frames(ours, max(low, first), min(high, last)):
        # An ordinary tag may have far more steps between two of the first run's.
        for twin in other.frames(theirs, int(frame.steps[0]), int(frame.steps[-1])):
            steps, own, its = np.intersect1d(frame.steps, twin.steps, True, return_indices=True)
            if len(steps):
                yield steps, frame.values[..., own], twin.values[..., its]


def _loss_apart_from(
    one: Timeline, other: Timeline, losses: list[Tensor], first: int
) -> int | None:
    for steps, ours, theirs in together(one, other, losses, first) if losses else ():
        if len(apart := steps[(relative_difference(ours, theirs) > _LOSS_APART).any(axis=0)]):
            return int(apart[0])
    return None


@dataclass
class _Pair:
    """One step of both runs."""

    tensors: list[Tensor]
    ours: Floats
    theirs: Floats
    relative: Floats

    def compared(self, phase: str, role: str) -> Floats:
        own = self.relative[[(t.phase, t.role) == (phase, role) for t in self.tensors]]
        return np.asarray(own[~np.isnan(own)])


def _begin_apart(one: Timeline, other: Timeline, step: int, pair: _Pair, tolerance: float) -> bool:
    """Whether the weights differ before their first common step. A row has them only after it."""
    starts = (line.notes_of(Start) for line in (one, other))
    norms = [own[0].weight_norm for own in starts if own and own[0].step == step]
    if len(norms) == 2 and norms[0] and norms[1]:
        return abs(norms[0] - norms[1]) > tolerance * max(norms[0], norms[1])
    return bool((pair.compared("weight", "variable") > _LOSS_APART).any())


def _values(pair: _Pair, row: int) -> str:
    ours, theirs, name = pair.ours[:, row], pair.theirs[:, row], title(pair.tensors[row])
    if ours[stats.SIZE] != theirs[stats.SIZE]:
        sizes = ours[stats.SIZE], theirs[stats.SIZE]
        return f"{capital(name)} has {sizes[0]:,.0f} values, against {sizes[1]:,.0f}."
    if stats.non_finite(ours) or stats.non_finite(theirs):
        held = (kinds(x) if stats.non_finite(x) else "finite values" for x in (ours, theirs))
        return f"{capital(name)} holds {', against '.join(held)}."
    if ours[stats.SIZE] == 1 and not np.isnan(ours[stats.MAX]):
        field, subject = stats.MAX, capital(name)
    else:
        words = {stats.NORM: "norm", stats.MAX: "highest value", stats.MIN: "lowest value"}
        gaps = np.nan_to_num(np.abs(ours - theirs) / np.fmax(stats.magnitude(ours), 1e-300))
        gaps[stats.NORM] = abs(1 - theirs[stats.NORM] / max(ours[stats.NORM], 1e-300))
        field = max(words, key=gaps.__getitem__)
        subject = f"The {words[field]} of {name}"
    difference = f"a relative difference of {number(pair.relative[row])}"
    return f"{subject} is {ours[field]:.7g}, against {theirs[field]:.7g}: {difference}."


def _kind(pair: _Pair, row: int, has_other_start: bool, has_drifted: bool) -> tuple[Kind, str]:
    tensor = pair.tensors[row]
    if tensor.role in SETTINGS:
        return "setting", "A setting differs."
    if tensor.phase == "input":
        also = " The initial weights differ too." if has_other_start else ""
        return "data", f"The data differs, or its order.{also}"
    if has_other_start:
        return "initial_weights", "The weights differ from the start."
    if has_drifted:
        return "unknown", (
            "They had been drifting apart below the tolerance, so this may be rounding that has "
            "grown. A lower --tolerance finds where it began."
        )
    if tensor.plain or tensor.phase is None:
        return "unknown", "Ordinary scalars cannot show why."
    if tensor.phase in ("clip", "weight"):
        if not len(pair.compared("gradient", "total")):
            return "unknown", "The gradients of that step are not in both runs."
        if tensor.has("untrained"):
            return "layer", "A layer moves its state otherwise, from equal inputs."
        return "update", "The gradients are equal, so the update differs."
    if not len(pair.compared("input", "value")):
        return "unknown", "The inputs of that step are not in both runs, so the data may differ."
    if not len(pair.compared("activation", "value")) and tensor.phase != "gradient":
        return "layer", (
            "The inputs are equal, so some layer up to there computes otherwise. To learn which, "
            'record both runs with detail="full".'
        )
    way = "backward" if tensor.phase == "gradient" else "forward"
    return "layer", (
        f"All that comes before it is equal, so the {way} pass differs there: in its code, its "
        "precision or its random numbers."
    )
