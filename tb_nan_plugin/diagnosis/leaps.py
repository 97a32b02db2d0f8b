"""What moved first: the tensors that left their own recent range in the lead-up to a step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tb_nan_plugin.diagnosis.expected import LOOK_BACK, recent_failures
from tb_nan_plugin.diagnosis.failing import Judge, judge_of
from tb_nan_plugin.diagnosis.wording import number, title
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Phase, Role, Tensor
from tb_nan_plugin.format.stats import Bools, Floats, Ints
from tb_nan_plugin.format.timeline import Timeline

LEAP = 10  # times the usual size, which the noise from batch to batch seldom reaches
_STILL_HIGH = 2  # times the usual size: trouble lasts until the run is back below it
_RECENT = 50  # steps, from which the usual size is taken
_USUAL = 0.75  # the quantile: above most of the noise, and unmoved by a few earlier leaps


@dataclass(frozen=True)
class Leap:
    """A tensor left its range. The size of a gradient or a weight is its norm, and that of
    anything else is its largest finite value."""

    tensor: Tensor
    column: int
    step: int
    before: float  # its usual size
    after: float

    @property
    def factor(self) -> float:
        return self.after / self.before

    def __str__(self) -> str:
        sizes = f"from about {number(self.before)} to {number(self.after)}"
        return f"{title(self.tensor)} went {sizes} at step {self.step}"


@dataclass(frozen=True)
class LeadUp:
    """`sizes[tensor, step]` in execution order, up to some step. NaN is a size not known."""

    tensors: list[Tensor]
    columns: list[int]
    steps: Ints
    sizes: Floats
    values: Floats  # `[field, tensor, step]`

    def places(self, phase: Phase, role: Role) -> Ints:
        return np.flatnonzero([(t.phase, t.role) == (phase, role) for t in self.tensors])

    def usual(self, position: int, places: Ints | slice = slice(None)) -> Floats:
        """Each tensor's size in the steps before the one at `position`."""
        return usual_size(self.sizes[places, max(position - _RECENT, 0) : position])

    @cached_property
    def onset(self) -> int:
        """The position from which a loss, the gradients or the weights stay high to the end."""
        vital = np.flatnonzero([t.phase == "loss" or t.role == "total" for t in self.tensors])
        places = vital if len(vital) else np.arange(len(self.tensors))
        sizes, last = self.sizes[places], len(self.steps) - 1
        silent = np.asarray(np.isnan(sizes).all(axis=0))
        for position in range(1, last):
            usual = self.usual(position, places)
            if _exceeds(sizes[:, position, None], usual, LEAP).any():
                high = _exceeds(sizes[:, position:], usual, _STILL_HIGH).any(axis=0)
                if (high | silent[position:]).all():
                    return position
        return last


def what_moved_first(timeline: Timeline, step: int, judge: Judge | None = None) -> list[Leap]:
    """The tensors that left their range, in the order of step and execution.

    Only trouble that lasts until `step` counts, and not a leap that the run has recovered from.
    """
    return leaps_in(lead_up(timeline, step, judge or judge_of(timeline)))


def lead_up(timeline: Timeline, step: int, judge: Judge) -> LeadUp:
    """`step`, and the recent steps before it that did not fail."""
    columns = timeline.select(_can_move_first)
    frame = timeline.tail(columns, LOOK_BACK + 1, step)
    frame = frame.take(~np.isin(frame.steps, recent_failures(timeline, judge, step)))
    if step not in frame.steps:
        frame = frame.take(slice(0))
    tensors = [timeline.tensors[column] for column in columns]
    by_norm = np.array([t.phase in ("gradient", "clip", "weight") for t in tensors], bool)[:, None]
    sizes = np.where(by_norm, frame.values[stats.NORM], stats.magnitude(frame.values))
    sizes[by_norm & stats.non_finite(frame.values)] = np.nan
    _count_trained_weights_only(tensors, sizes)
    return LeadUp(tensors, columns, frame.steps, sizes, frame.values)


def leaps_in(lead: LeadUp) -> list[Leap]:
    if len(lead.steps) < 2:
        return []
    onset = lead.onset
    usual = lead.usual(onset)
    out = _exceeds(lead.sizes, usual, LEAP) & _matters(lead, usual)
    found = []
    for place in np.flatnonzero(out[:, onset:].any(axis=1)):
        first = onset + int(np.argmax(out[place, onset:]))
        while 0 < first <= onset and out[place, first - 1]:
            first -= 1
        step, after = int(lead.steps[first]), float(lead.sizes[place, first])
        found.append(
            Leap(lead.tensors[place], lead.columns[place], step, float(usual[place]), after)
        )
    return sorted(found, key=lambda leap: leap.step)


def usual_size(sizes: Floats) -> Floats:
    """`[tensor]`, from `sizes[tensor, step]`. NumPy's nanquantile would loop over the tensors."""
    if not sizes.shape[1]:
        return np.full(len(sizes), np.nan)
    known = (~np.isnan(sizes)).sum(axis=1)
    rank = (np.maximum(known - 1, 0) * _USUAL).astype(int)
    return np.take_along_axis(np.sort(sizes, axis=1), rank[:, None], axis=1)[:, 0]


def _exceeds(sizes: Floats, usual: Floats, factor: float) -> Bools:
    return (sizes / factor > usual[:, None]) & (usual[:, None] > 0)


def _matters(lead: LeadUp, usual: Floats) -> Bools:
    """A bias grows tenfold from near 0 in any run. One variable counts once it outgrows all."""
    matters = np.ones(lead.sizes.shape, bool)
    for phase in ("gradient", "clip", "weight"):
        total = np.fmax.reduce(usual[lead.places(phase, "total")], initial=0.0)
        variables = lead.places(phase, "variable")
        matters[variables] = lead.sizes[variables] > total
    return matters


def _can_move_first(tensor: Tensor) -> bool:
    """A moving statistic only follows its layer's input, and a loss scale is meant to grow."""
    if tensor.role in ("loss_scale", "threshold", "update", "accuracy") or not tensor.phase:
        return False
    return not {"statistic", "mask", "optimizer_state"} & set(tensor.traits)


def _count_trained_weights_only(tensors: list[Tensor], sizes: Floats) -> None:
    """The recorded total of the weights holds moving statistics too."""
    weights = [(place, t) for place, t in enumerate(tensors) if t.phase == "weight"]
    for place, total in ((place, t) for place, t in weights if t.role == "total"):
        members = [
            member
            for member, t in weights
            if t.role == "variable" and t.stage == total.stage and "untrained" not in t.traits
        ]
        if members:
            with np.errstate(over="ignore"):
                norms = np.hypot.reduce(sizes[members], axis=0)
            sizes[place] = np.where(np.isnan(norms), sizes[place], norms)
