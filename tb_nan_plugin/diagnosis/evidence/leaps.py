"""What moved first: the tensors that left their own recent range in the lead-up to a step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tb_nan_plugin.diagnosis.evidence.expected import LOOK_BACK, recent_failures
from tb_nan_plugin.diagnosis.evidence.failing import Judge, judge_of
from tb_nan_plugin.diagnosis.evidence.growth import (
    GROWN,
    USUAL_STEPS,
    sample_of,
    steady_growth,
    usual_size,
)
from tb_nan_plugin.diagnosis.text.wording import number, title
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Phase, Role, Tensor
from tb_nan_plugin.format.stats import Bools, Floats, Ints
from tb_nan_plugin.format.timeline import Timeline

LEAP = 10  # times the usual size, which the noise from batch to batch seldom reaches
EXPLOSION = 1000  # times the usual loss or gradient norm
_FEWEST_RECORDS = 3
_ABOUT = 3  # times: two factors of growth that are so near are taken for one
_STILL_HIGH = 2  # times the usual size: trouble lasts until the run is back below it


@dataclass(frozen=True)
class Leap:
    """A tensor left its range. The size of a gradient or a weight is its norm, and that of
    anything else is its largest finite value.

    For `steady` growth, `step` is where it began, and `after` is the size that it has come to.
    """

    tensor: Tensor
    column: int
    step: int
    before: float  # its usual size
    after: float
    steady: bool = False
    peak: float = 0.0  # the highest that it went on to, where that is known

    @property
    def factor(self) -> float:
        return self.after / self.before

    def __str__(self) -> str:
        sizes = f"from about {number(self.before)} to {number(self.after)}"
        if self.steady:
            whole = f"{number(self.factor)} times from step {self.step} on"
            return f"{title(self.tensor)} grew steadily, {whole}, {sizes}"
        further = f", and on to {number(self.peak)}" if self.peak > LEAP * self.after else ""
        return f"{title(self.tensor)} went {sizes} at step {self.step}{further}"


@dataclass(frozen=True)
class LeadUp:
    """`sizes[tensor, step]` in execution order, up to some step. NaN is a size not known."""

    timeline: Timeline
    tensors: list[Tensor]
    columns: list[int]
    steps: Ints
    sizes: Floats
    values: Floats  # `[field, tensor, step]`

    def places(self, phase: Phase, role: Role) -> Ints:
        return np.flatnonzero([(t.phase, t.role) == (phase, role) for t in self.tensors])

    def usual(self, position: int, places: Ints | slice = slice(None)) -> Floats:
        """Each tensor's size in its last records before the step at `position`."""
        sizes = self.sizes[places, :position]
        later = np.cumsum(~np.isnan(sizes[:, ::-1]), axis=1)[:, ::-1]
        return usual_size(np.where(later <= USUAL_STEPS, sizes, np.nan))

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


def lead_up(
    timeline: Timeline, step: int, judge: Judge, columns: list[int] | None = None
) -> LeadUp:
    """`step`, and the recent steps before it that did not fail."""
    columns = timeline.select(_can_move_first) if columns is None else columns
    frame = timeline.tail(columns, LOOK_BACK + 1, step)
    frame = frame.take(~np.isin(frame.steps, recent_failures(timeline, judge, step)))
    if step not in frame.steps:
        frame = frame.take(slice(0))
    tensors = [timeline.tensors[column] for column in columns]
    sizes = _sizes(tensors, frame.values)
    _count_trained_weights_only(tensors, sizes, any(t.has("statistic") for t in timeline.tensors))
    return LeadUp(timeline, tensors, columns, frame.steps, sizes, frame.values)


def leaps_in(lead: LeadUp) -> list[Leap]:
    if len(lead.steps) < 2:
        return []
    onset = lead.onset
    usual = lead.usual(onset)
    # One or two samples of a layer do not show how much it varies from batch to batch.
    few = np.sum(~np.isnan(lead.sizes[:, :onset]), axis=1) < min(_FEWEST_RECORDS, onset)
    out = _exceeds(lead.sizes, np.where(few, LEAP * usual, usual), LEAP) & _matters(lead, usual)
    within = ~out & ~np.isnan(lead.sizes)
    found = {}
    for place in np.flatnonzero(out[:, onset:].any(axis=1)):
        first = onset + int(np.argmax(out[place, onset:]))
        # It may have been out before the trouble began. Sampled rows have gaps on the way back.
        since = int(np.flatnonzero(within[place, :first]).max(initial=-1)) + 1
        first = since + int(np.argmax(out[place, since:]))
        step, after = int(lead.steps[first]), float(lead.sizes[place, first])
        column, peak = lead.columns[place], float(np.nanmax(lead.sizes[place, first:]))
        tensor, before = lead.tensors[place], float(usual[place])
        found[column] = Leap(tensor, column, step, before, after, peak=peak)
    for growth in growths_in(lead):
        if growth.column not in found or growth.step < found[growth.column].step:
            found[growth.column] = growth
    leaps = [found[column] for column in lead.columns if column in found]
    weight = _weight_behind(leaps)
    if weight:
        leaps = _not_before(lead.timeline, leaps, weight.step)
    return sorted(leaps, key=lambda leap: (leap.step, leap is not weight))


def _weight_behind(leaps: list[Leap]) -> Leap | None:
    """One of the first layer to move, which has grown about as much as that layer's output.

    A weight is recorded last in its step, and so would come after all that it has driven up.
    """
    first = next((leap for leap in leaps if leap.tensor.phase in ("input", "activation")), None)
    if first is None or first.tensor.layer is None:
        return None
    own = (
        leap
        for leap in leaps
        if (leap.tensor.phase, leap.tensor.role) == ("weight", "variable")
        and f"{leap.tensor.layer}/".startswith(f"{first.tensor.layer}/")
        and (leap.steady and first.steady or leap.step <= first.step)
        and first.factor / _ABOUT <= leap.factor <= first.factor * _ABOUT
    )
    return min(own, key=lambda leap: leap.step, default=None)


def _not_before(timeline: Timeline, leaps: list[Leap], step: int) -> list[Leap]:
    """An output that was growing as it learnt is dated from the step when a weight took over."""
    early = [
        one for one in leaps if one.steady and one.step < step and one.tensor.phase != "weight"
    ]
    if not early:
        return leaps
    frame = timeline.tail([one.column for one in early], USUAL_STEPS, step - 1)
    usual = usual_size(_sizes([one.tensor for one in early], frame.values))
    dated = {
        one.column: replace(one, step=step, before=size if size > 0 else one.before)
        for one, size in zip(early, usual.tolist(), strict=True)
    }
    return [dated.get(one.column, one) for one in leaps]


def growths_in(lead: LeadUp) -> Iterator[Leap]:
    """The tensors that have been growing steadily, since the lead-up or since long before."""
    if len(lead.steps) < 2:
        return
    early, late = (usual_size(half) for half in np.array_split(lead.sizes, 2, axis=1))
    # Growth from before the lead-up shows between its halves. Growth within it may be brief.
    leapt = np.fmax.reduce(lead.sizes, axis=1) / LEAP > early
    places = np.flatnonzero((late > early * (1 + 1 / USUAL_STEPS)) | leapt)
    tensors, columns = [lead.tensors[p] for p in places], [lead.columns[p] for p in places]
    steps, sizes = [], []
    for frame in sample_of(lead.timeline, columns, int(lead.steps[0]) - 1):
        steps.append(frame.steps)
        sizes.append(_sizes(tensors, frame.values))
    all_steps, all_sizes = np.hstack([*steps, lead.steps]), np.hstack([*sizes, lead.sizes[places]])
    matters = np.asarray(_matters(lead, np.fmin.reduce(lead.sizes, axis=1)).any(axis=1))
    calm = len(all_steps) - len(lead.steps) + lead.onset
    for place, tensor, column, own in zip(places, tensors, columns, all_sizes, strict=True):
        # It may end in a leap, which would hide it.
        factor = LEAP if tensor.role == "learning_rate" else GROWN  # A rate does not learn.
        found = (steady_growth(all_steps[:end], own[:end], factor) for end in (None, calm))
        if matters[place] and (growth := min(filter(None, found), default=None)):
            yield Leap(tensor, column, growth.step, growth.before, float(own[own > 0][-1]), True)


def _sizes(tensors: Sequence[Tensor], values: Floats) -> Floats:
    by_norm = np.array([t.phase in ("gradient", "clip", "weight") for t in tensors], bool)[:, None]
    sizes = np.where(by_norm, values[stats.NORM], stats.magnitude(values))
    sizes[by_norm & stats.non_finite(values)] = np.nan
    return sizes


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


def _count_trained_weights_only(tensors: list[Tensor], sizes: Floats, statistics: bool) -> None:
    """The recorded total of the weights holds moving statistics too."""
    weights = [(place, t) for place, t in enumerate(tensors) if t.phase == "weight"]
    for place, total in ((place, t) for place, t in weights if t.role == "total"):
        members = [
            member
            for member, t in weights
            if t.role == "variable" and t.stage == total.stage and not t.has("untrained")
        ]
        if members:
            with np.errstate(over="ignore"):
                norms = np.hypot.reduce(sizes[members], axis=0)
            # Where single weights are sampled, totals with and without statistics must not mix.
            sampled = statistics and not np.isnan(norms[:-1]).all()
            sizes[place] = norms if sampled else np.where(np.isnan(norms), sizes[place], norms)
