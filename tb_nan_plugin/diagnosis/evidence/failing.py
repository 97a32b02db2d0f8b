"""Which steps fail."""

import bisect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.diagnosis.evidence.ordinary import Curve, excused_before
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Rescue, Spike, Start
from tb_nan_plugin.format.schema import SETTINGS, Tensor
from tb_nan_plugin.format.stats import Bools, Floats, Ints
from tb_nan_plugin.format.timeline import FOREVER, Timeline
from tb_nan_plugin.format.track import Frame

# A scaler halves its scale at each skip, and only very large gradients need it below 1. It has
# failed if the log ends in a run of skips down there, or if it ever gets to float16's whole range.
HOPELESS_SCALE = 2.0**-16
HOPELESS_SKIPS = 8

Steps = Ints | int | None


def any_non_finite(values: Floats, _: Ints) -> Bools:
    return stats.non_finite(values)


@dataclass(frozen=True)
class Found:
    step: int
    collapse: int | None = None  # the step at which a loss scaler was seen to be beyond hope
    by_epoch: bool = False  # only ordinary tags that count epochs show it


class Judge:
    """The one definition of a failing step.

    It takes `values[field, column, step]` for its `columns` of `tensors`. Two things change in the
    history of a log, and count where the methods are told their `steps`. `excused` gives, for some
    ordinary tags, the step before which a non-finite value fails nothing. `absent` gives, for an
    update, the spans of steps whose optimizer did not have it, as after a recompile.
    """

    def __init__(
        self,
        tensors: list[Tensor],
        excused: Mapping[int, int] | None = None,
        absent: Mapping[int, Sequence[tuple[int, int]]] | None = None,
    ) -> None:
        self.excused, self._absent = excused or {}, absent or {}
        clipped = {(t.name, t.replica) for t in tensors if t.phase == "clip" and _is_data(t)}
        decisive = [column for column, tensor in enumerate(tensors) if _decides(tensor, clipped)]
        # With no loss, gradient or weight, nothing can show a non-finite value harmless.
        self.blind = not decisive
        if self.blind:
            decisive = [c for c, tensor in enumerate(tensors) if tensor.role != "update"]
        self.decisive = [column for column in decisive if self.excused.get(column) != FOREVER]
        # A skipped step has no clipped gradients, so the unclipped ones are needed to tell it.
        context = [c for c, t in enumerate(tensors) if t.role in ("update", "loss_scale")]
        if context:
            context += [c for c, t in enumerate(tensors) if t.phase == "gradient" and _is_data(t)]
        # An update that we held back was never clipped, so there the unclipped gradients decide.
        clipping = {t.group for t in tensors if t.role == "threshold"}
        by_optimizer = {(t.name, t.replica) for t in tensors if t.group in clipping} & clipped
        context += [c for c, t in enumerate(tensors) if _has_clipped_twin(t, by_optimizer)]
        self.columns = list(dict.fromkeys(self.decisive + context))
        self._tensors = [tensors[column] for column in self.columns]
        self._judged_from = np.array(
            [self.excused.get(c, -FOREVER) for c in self.columns], np.int64
        )
        self._masks = self._places(lambda t: t.has("mask"))
        self._scores = self._places(lambda t: t.has("scores"))  # among them, -Inf is a mask
        self._gradients = self._places(lambda t: t.phase in ("gradient", "clip") and _is_data(t))
        self._unclipped = self._places(lambda t: _has_clipped_twin(t, by_optimizer))
        clips = {(t.name, t.replica): p for p, t in enumerate(self._tensors) if t.phase == "clip"}
        self._twins = [
            clips[self._tensors[p].name, self._tensors[p].replica] for p in self._unclipped
        ]
        self._updates = self._places(lambda t: t.role == "update")
        self._scales = self._places(lambda t: t.role == "loss_scale")
        # Which updates speak for each gradient: its own group's, or for a user's call, any.
        groups = {(t.group, t.replica) for t in tensors if t.role == "learning_rate"}
        self._gates = np.zeros((len(self.columns), len(self._updates)))
        for number, place in enumerate(self._updates):
            update = self._tensors[place]
            for gradient in self._gradients:
                own = self._tensors[gradient]
                self._gates[gradient, number] = own.replica == update.replica and (
                    own.group == update.group or (own.group, own.replica) not in groups
                )

    def _places(self, wanted: Callable[[Tensor], bool]) -> list[int]:
        return [place for place, tensor in enumerate(self._tensors) if wanted(tensor)]

    def failing(self, values: Floats, steps: Steps = None) -> Bools:
        """`[column, step]`: the tensors that make each step fail."""
        bad = stats.non_finite(values)
        bad[self._masks] = values[stats.NAN, self._masks] > 0
        bad[self._scores] = values[stats.NAN : stats.NEGINF, self._scores].any(axis=0)
        never_clipped = bad[self._unclipped] & ~stats.recorded(values)[self._twins]
        bad[len(self.decisive) :] = False
        bad[self._unclipped] = never_clipped
        if self.excused and steps is not None:
            bad &= steps >= self._judged_from[:, None]
        return bad & ~self._held_back(values, steps)

    def fails(self, values: Floats, steps: Steps = None) -> Bools:
        """`[step]`: where a tensor fails, or a loss scaler skips at a scale beyond hope."""
        hopeless = self.skipped(values, steps) & (self.scale(values) <= HOPELESS_SCALE)
        return np.asarray(self.failing(values, steps).any(axis=0) | hopeless)

    def skipped(self, values: Floats, steps: Steps = None) -> Bools:
        """`[step]`: where a non-finite gradient was not applied."""
        return np.asarray((stats.non_finite(values) & self._held_back(values, steps)).any(axis=0))

    def scale(self, values: Floats) -> Floats:
        """`[step]`: the lowest loss scale."""
        result: Floats = np.fmin.reduce(values[stats.MIN, self._scales], axis=0, initial=np.inf)
        return result

    def _held_back(self, values: Floats, steps: Steps) -> Bools:
        missed = ~stats.recorded(values)[self._updates]
        if self._absent and steps is not None:
            for row, place in zip(missed, self._updates, strict=True):
                for first, last in self._absent[self.columns[place]]:
                    row &= (steps < first) | (steps > last)
        held: Bools = self._gates @ missed > 0
        if any(self._tensors[place].plain for place in self._scales):
            # An ordinary log shows a skip only as a scale that falls, just before or just after.
            scale = self.scale(values)
            known = np.flatnonzero(np.isfinite(scale))
            falls = np.flatnonzero(np.diff(scale[known]) < 0)
            for fall in falls:
                held[self._gradients, known[fall] : known[fall + 1] + 1] = True
        return held


def _is_data(tensor: Tensor) -> bool:
    return tensor.role not in SETTINGS and tensor.role != "backflow"


def _has_clipped_twin(tensor: Tensor, clipped: set[tuple[str, int]]) -> bool:
    ours = tensor.phase == "gradient" and _is_data(tensor) and not tensor.plain
    return ours and (tensor.name, tensor.replica) in clipped


def _decides(tensor: Tensor, clipped: set[tuple[str, int]]) -> bool:
    if not _is_data(tensor):
        return False
    if tensor.has("result"):
        return True
    if tensor.phase == "gradient":
        # Clipping has the last word on what is applied.
        return (tensor.name, tensor.replica) not in clipped
    return tensor.phase in ("loss", "clip", "weight")


def judge_of(timeline: Timeline, siblings: Sequence[Curve] = ()) -> Judge:
    """`siblings` are the curves in the other folders of the same training."""
    return Judge(timeline.tensors, excused_before(timeline, siblings), _absent_updates(timeline))


def _absent_updates(timeline: Timeline) -> dict[int, list[tuple[int, int]]]:
    """Each stage of a training begins with a `Start`, and may have an optimizer of its own."""
    starts = sorted({note.step for note in timeline.notes_of(Start)})
    if len(starts) < 2:
        return {}
    absent = {}
    for column in timeline.select(lambda tensor: tensor.role == "update"):
        lacks = np.ones(len(starts), bool)
        for track, *_ in timeline.touching([column]):
            first, last = (bisect.bisect(starts, s) for s in (min(track.firsts), max(track.lasts)))
            lacks[max(first - 1, 0) : last] = False
        edges = np.array([*starts, FOREVER])[np.diff(lacks, prepend=False, append=False)].tolist()
        absent[column] = [(a, b - 1) for a, b in zip(edges[::2], edges[1::2], strict=True)]
    return absent


def skipped_spikes(timeline: Timeline) -> set[int]:
    return {note.step for note in timeline.notes_of(Spike) if note.skipped}


def undone_failures(timeline: Timeline) -> dict[int, Rescue]:
    """By step. A spike that was skipped has such a note too, and did not fail."""
    spikes = skipped_spikes(timeline)
    return {note.step: note for note in timeline.notes_of(Rescue) if note.step not in spikes}


def suspects(
    timeline: Timeline,
    judge: Judge,
    first: int = -FOREVER,
    last: int = FOREVER,
    *,
    backwards: bool = False,
) -> Iterator[tuple[Ints, Floats, Bools, Bools]]:
    """Steps, their values, and which fail and which were skipped, wherever either may be."""
    plain_scale = any(t.plain and t.role == "loss_scale" for t in timeline.tensors)
    for frame in timeline.frames(
        judge.columns, first, last, where=any_non_finite, backwards=backwards
    ):
        low, high = int(frame.steps[0]), int(frame.steps[-1])
        if plain_scale:  # Its skips are told by their neighbours.
            before = timeline.tail(judge.columns, 2, low).steps[0]
            frame = timeline.window(
                judge.columns, before, timeline.head(judge.columns, 2, high).steps[-1]
            )
        own = (frame.steps >= low) & (frame.steps <= high)
        failing = judge.failing(frame.values, frame.steps)[:, own]
        skipped = judge.skipped(frame.values, frame.steps)[own]
        yield frame.steps[own], frame.values[..., own], failing, skipped


def first_failure(
    timeline: Timeline, judge: Judge, *, finished: bool = True, since: int = -FOREVER
) -> Found | None:
    """Unless `finished`, a scaler that is still falling gets the benefit of the doubt."""
    # Tags that count epochs have steps of another kind, so they speak only if no other does.
    coarse = np.array([timeline.tensors[c].by_epoch for c in judge.columns], bool)
    fallback = None
    for steps, values, failing, skipped in suspects(timeline, judge, since):
        hopeless = skipped & (judge.scale(values) <= HOPELESS_SCALE)
        for position in np.flatnonzero(failing[~coarse].any(axis=0) | hopeless)[:1]:
            step = int(steps[position])
            if failing[:, position].any():
                return Found(step)
            return Found(int(_skips_up_to(timeline, judge, step).steps[0]), step)
        if fallback is None and failing.any():
            fallback = Found(int(steps[failing.any(axis=0)][0]), by_epoch=True)
    if fallback is None and finished and any(t.role == "loss_scale" for t in timeline.tensors):
        skips = _skips_up_to(timeline, judge, FOREVER)
        if len(skips.steps) >= HOPELESS_SKIPS and judge.scale(skips.values)[-1] < 1:
            return Found(int(skips.steps[0]), int(skips.steps[-1]))
    return fallback


def _skips_up_to(timeline: Timeline, judge: Judge, last: int) -> Frame:
    """The unbroken run of skipped steps that ends at `last`."""
    frame = timeline.tail(judge.columns, 200, last)  # float32 halves to 0 in fewer steps
    applied = np.flatnonzero(~judge.skipped(frame.values, frame.steps))
    return frame.take(slice(applied[-1] + 1 if len(applied) else 0, None))
