"""The ordinary curves of a run's siblings, such as Keras's own, on that run's axis of steps."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.format.notes import Epoch
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.reading.queries.series import series
from tb_nan_plugin.reading.queries.shared.scan import View
from tb_nan_plugin.reading.queries.shared.wire import Json, describe, tensor_id, tensors_of
from tb_nan_plugin.reading.run_log import RunLog

_MOST_CURVES = 16  # of one sibling
# Keras logs each validation result twice: as epoch_<name>, and under this tag.
_BY_ITERATIONS = re.compile(r"evaluation_(.+)_vs_iterations")

_Times = list[tuple[float, float]]  # of each attempt's first and last record


@dataclass(frozen=True)
class _Ruler:
    """The steps at which some epochs of one attempt ended. Those between are evenly spaced."""

    restart: int
    epochs: list[int]
    steps: list[int]

    def epochs_in(self, view: View) -> tuple[int, int] | None:
        if view.first > self.steps[-1] or view.last < self.steps[0]:
            return None
        first, last = np.interp([view.first, view.last], self.steps, self.epochs).round(6)
        return math.ceil(first), math.floor(last)

    def steps_of(self, epochs: list[int]) -> list[int]:
        return [round(step) for step in np.interp(epochs, self.epochs, self.steps).tolist()]


def siblings(log: RunLog, others: Sequence[RunLog], view: View) -> Json:
    """Losses and accuracies. A series' `restart` is the attempt of `log` that it belongs to."""
    with log.lock:
        times = [(timeline.began, timeline.ended) for timeline in log.timelines]
        own = [tensor for tensor in tensors_of(log.timelines) if _is_curve(tensor)]
        axis_is_epochs = bool(own) and all(tensor.plain and tensor.by_epoch for tensor in own)
        # An epoch has at least two steps, or else the two axes are the same.
        last = log.verdict.last_step or 0
        most_epochs = last + 2 if axis_is_epochs else (last + 1) // 2
        rulers = [r for n, line in enumerate(log.timelines) for r in _noted_rulers(n, line)]
    for one in [] if rulers else [log, *others]:
        with one.lock:
            rulers += _keras_rulers(one.timelines, times)

    curves, unplaced, surplus, coarse = [], [], list[str](), False
    for other in others:
        with other.lock:
            tensors = _curves_of(other.timelines)
            surplus += [other.name] if len(tensors) > _MOST_CURVES else []
            del tensors[_MOST_CURVES:]
            owners = _owners(other.timelines, times)
            apart = _apart(log, other)
            if len(apart) == len(other.timelines):
                continue
            # On an axis of epochs, it is the curves that count steps that are out of place.
            foreign = [
                tensor
                for tensor in tensors
                if _counts_epochs(tensor, other.timelines, most_epochs) != axis_is_epochs
            ]
        reply = series(other, [t.key for t in tensors if t not in foreign], view)
        own_starts = (one for one in reply["series"] if one["restart"] not in apart)
        found = [{**one, "restart": owners[one["restart"]]} for one in own_starts]
        paired = [] if axis_is_epochs else _paired(owners, rulers, apart)
        found += _by_epoch(other, foreign, paired, view)
        coarse |= reply["coarse"]
        for tensor in tensors:
            entry = {"run": other.name, "tensor": describe(tensor)}
            if tensor in foreign and not paired:
                unplaced.append(entry)
            else:
                own_series = [one for one in found if one["id"] == tensor_id(tensor.key)]
                curves.append({**entry, "series": own_series})
    return {"coarse": coarse, "curves": curves, "unplaced": unplaced, "surplus": surplus}


def _is_curve(tensor: Tensor) -> bool:
    return tensor.phase == "loss" or tensor.role == "accuracy"


def _curves_of(timelines: Sequence[Timeline]) -> list[Tensor]:
    tensors = [tensor for tensor in tensors_of(timelines) if tensor.plain and _is_curve(tensor)]
    names = {tensor.name for tensor in tensors}
    twins = {name for name in names if _epoch_tag(name) in names}
    return [tensor for tensor in tensors if tensor.name not in twins]


def _epoch_tag(name: str) -> str | None:
    match = _BY_ITERATIONS.fullmatch(name)
    return f"epoch_{match[1]}" if match else None


def _counts_epochs(tensor: Tensor, timelines: Sequence[Timeline], most_epochs: int) -> bool:
    """Keras's tags say so. Any other does if it counts up by one, and not beyond `most_epochs`."""
    if tensor.name.startswith("epoch_"):
        return True
    timeline, column = next(
        (line, column)
        for line in reversed(timelines)
        if (column := line.column(tensor.key)) is not None
    )
    steps = timeline.tail([column], 2).steps
    return len(steps) > 0 and int(steps[-1] - steps[0]) <= 1 and int(steps[-1]) < most_epochs


def _noted_rulers(restart: int, timeline: Timeline) -> list[_Ruler]:
    """One for each fit. A note holds for every whole epoch up to the next note's."""
    notes, rulers = timeline.notes_of(Epoch), list[_Ruler]()
    ends = [note.step - note.steps for note in notes[1:]] + [(timeline.span or (0, 0))[1]]
    for note, end in zip(notes, ends, strict=False):
        if not rulers or note.epoch <= rulers[-1].epochs[-1] or note.step <= rulers[-1].steps[-1]:
            rulers.append(_Ruler(restart, [], []))
        more = max(end - note.step, 0) // max(note.steps, 1)
        for count in sorted({0, more}):
            rulers[-1].epochs.append(note.epoch + count)
            rulers[-1].steps.append(note.step + count * note.steps)
    return rulers


def _keras_rulers(timelines: Sequence[Timeline], times: _Times) -> Iterator[_Ruler]:
    """For a log with no notes of epochs: Keras's validation run has each result by both units."""
    for timeline, owner in zip(timelines, _owners(timelines, times), strict=True):
        columns = {tensor.name: c for c, tensor in enumerate(timeline.tensors) if tensor.plain}
        for name, column in columns.items():
            if (twin := columns.get(_epoch_tag(name) or "")) is not None:
                epochs, updates = (timeline.window([c]).steps.tolist() for c in (twin, column))
                if count := min(len(epochs), len(updates)):
                    steps = [update - 1 for update in updates[:count]]
                    yield _Ruler(owner, epochs[:count], steps)
                break


def _apart(log: RunLog, other: RunLog) -> set[int]:
    """The attempts of `other` that are starts of the training which `log` has no part in."""
    own = set(log.relatives.starts)
    starts = enumerate(other.relatives.starts if own - {None} else ())
    return {attempt for attempt, start in starts if start is not None and start not in own}


def _owners(timelines: Sequence[Timeline], times: _Times) -> list[int]:
    """For each attempt of a sibling, the one of ours that was nearest in time when it ended."""

    def owner(end: float) -> int:
        away = [max(began - end, end - ended, 0) for began, ended in times]
        return min(reversed(range(len(times))), key=away.__getitem__, default=0)

    return [owner(timeline.ended) for timeline in timelines]


def _paired(owners: list[int], rulers: list[_Ruler], apart: set[int]) -> list[tuple[int, _Ruler]]:
    """Gives each attempt of a sibling its rulers. It lasts for as long as their epochs rise."""
    pairs, waiting = [], list(rulers)
    for restart, owner in reversed(list(enumerate(owners))):
        if restart in apart:
            continue
        while waiting and waiting[-1].restart > owner:
            waiting.pop()
        later = math.inf
        while waiting and waiting[-1].epochs[-1] < later:
            pairs.append((restart, waiting.pop()))
            later = pairs[-1][1].epochs[0]
    return pairs[::-1]


def _by_epoch(
    log: RunLog, tensors: list[Tensor], paired: list[tuple[int, _Ruler]], view: View
) -> Iterator[Json]:
    for restart, ruler in paired:
        if tensors and (epochs := ruler.epochs_in(view)) and epochs[0] <= epochs[1]:
            within = View(*epochs, view.width, thorough=True, restart=restart)
            for one in series(log, [tensor.key for tensor in tensors], within)["series"]:
                placed = {end: ruler.steps_of(one[end]) for end in ("first", "last")}
                yield {**one, **placed, "restart": ruler.restart}
