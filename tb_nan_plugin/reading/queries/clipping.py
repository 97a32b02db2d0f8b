"""What clipping did to one global gradient norm, from every step in a range."""

import weakref
from functools import lru_cache

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Key, Tensor
from tb_nan_plugin.format.stats import Floats, Ints
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.format.track import Part, Track
from tb_nan_plugin.reading.queries.shared.scan import View, page_cost
from tb_nan_plugin.reading.queries.shared.wire import Json, numbers, tensor_id
from tb_nan_plugin.reading.run_log import RunLog

PERCENTILES = (50, 90, 99, 100)
_ROUNDING = 1e-5  # two float32 norms of the same gradients can differ by this share
_LOW_PRECISION = 0.02  # and by this share, where gradients are clipped in bfloat16
_MOST_VARIABLES = 5

# How many of the page's parts were read, their steps, and `norms[column, step]`.
_Page = tuple[int, Ints, Floats]
_Pages = dict[int, _Page]
# Steps and their norms, by attempt and by side: 0 before clipping, and 1 after.
_Norms = dict[tuple[int, int], tuple[Ints, Floats]]


@lru_cache(maxsize=4)
def _decoded(
    log: weakref.ref[RunLog], key: Key, part: bool
) -> weakref.WeakKeyDictionary[Track, _Pages]:
    """Percentiles need every step, so the norms last asked about are kept: 24 bytes a step."""
    return weakref.WeakKeyDictionary()


def clipping(log: RunLog, key: Key, view: View) -> Json:
    """`key` is the norm before clipping. A quick view that would take long is only `coarse`.

    The percentiles are `of` the "whole" norm, or of the "part" that the threshold acts on. They
    are of an "other" norm than it does if that part is not known.
    """
    whole, part = _norms(log, key, view, part=False), _norms(log, key, view, part=True)
    if whole is None or part is None:
        return {"coarse": True, "steps": None}
    with log.lock:
        return {"coarse": False, **_statistics(whole, part, list(log.timelines), key)}


def _norms(log: RunLog, key: Key, view: View, *, part: bool) -> _Norms | None:
    """Those of `_columns`, or the joint one of the clipped `part`. None if that takes too long."""
    memory = _decoded(weakref.ref(log), key, part)
    with log.lock:
        sources = [
            (restart, track, own, sides, track.overlapping(view.first, view.last).tolist())
            for restart, timeline in view.attempts(log.timelines).items()
            for track, own, sides in timeline.touching((_part if part else _columns)(timeline, key))
        ]
        missing = [
            (track, own, page, list(track.pages[page]))
            for _, track, own, _, pages in sources
            for known in [memory.setdefault(track, {})]
            for page in pages
            if page not in known or known[page][0] != len(track.pages[page])
        ]
        cost = sum(page_cost(track, page, len(own)) for track, own, page, _ in missing)
    if cost > view.budget and not view.thorough:
        return None
    for track, own, page, parts in missing:
        count, steps, norms = _read(parts, own)
        memory[track][page] = count, steps, np.hypot.reduce(norms, keepdims=True) if part else norms

    found: dict[tuple[int, int], list[tuple[Ints, Floats]]] = {}
    for restart, track, _, sides, pages in sources:
        if read := [memory[track][page] for page in pages]:
            steps = np.concatenate([page[1] for page in read])
            norms = np.concatenate([page[2] for page in read], axis=1)
            for side, row in zip([0] if part else sides.tolist(), norms, strict=True):
                keep = (steps >= view.first) & (steps <= view.last) & ~np.isnan(row)
                kept = (steps, row) if keep.all() else (steps[keep], row[keep])
                found.setdefault((restart, side), []).append(kept)
    return {place: _join(pieces) for place, pieces in found.items()}


def _limits(timeline: Timeline, key: Key) -> list[Tensor]:
    """The thresholds on a norm of several gradients of this group."""
    total = next((tensor for tensor in timeline.tensors if tensor.key == key), None)
    family = total and ("threshold", total.group, total.replica)
    found = (t for t in timeline.tensors if (t.role, t.group, t.replica) == family)
    return [tensor for tensor in found if tensor.has("global_clipnorm")]


def _part(timeline: Timeline, key: Key) -> list[int]:
    """The gradients that a threshold acts on, if it names them and all have rows."""
    names = [name for limit in _limits(timeline, key) for name in limit.inputs or ()]
    columns = [timeline.column((name, "gradient", key[2], False)) for name in names]
    known = [column for column in columns if column is not None]
    return known if len(known) == len(columns) else []


def _acts_on_another_norm(timeline: Timeline, key: Key, step: int) -> bool:
    """Clipping by the whole norm leaves that norm or the threshold, whichever is lower."""
    limits, columns = _limits(timeline, key), _columns(timeline, key)
    if any(limit.inputs for limit in limits):
        return True
    if len(limits) != 1 or len(columns) != 2:
        return False
    values = timeline.at(step)
    before, after = values[stats.NORM, columns]
    expected = np.minimum(before, values[stats.MAX, timeline.column(limits[0].key)])
    return bool(abs(after - expected) > _LOW_PRECISION * expected)


def _columns(timeline: Timeline, key: Key) -> list[int]:
    """The norm before clipping and, if it was recorded, the one after."""
    before = timeline.column(key)
    after = timeline.column(clipped_twin(timeline, key))
    if before is None:
        return []
    return [before] if after is None or after == before else [before, after]


def clipped_twin(timeline: Timeline, key: Key) -> Key:
    """Ordinary tags have different names before and after, so only a lone pair is matched."""
    name, _, replica, plain = key
    if plain:
        totals = [t for t in timeline.tensors if t.plain and t.role == "total"]
        if sorted(str(t.phase) for t in totals) == ["clip", "gradient"]:
            return next(t.key for t in totals if t.phase == "clip")
    return name, "clip", replica, plain


def _read(parts: list[Part], own: Ints) -> _Page:
    """A norm is Inf where the gradient was non-finite, and NaN where it was not recorded."""
    steps, norms = [np.empty(0, np.int64)], [np.empty((len(own), 0))]
    for opened in filter(None, (part.open() for part in parts)):
        values = opened.read(own)
        steps.append(opened.steps)
        norms.append(np.where(stats.non_finite(values), np.inf, values[stats.NORM]))
    return len(parts), np.concatenate(steps), np.concatenate(norms, axis=1)


def _join(pieces: list[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
    steps, norms = pieces[0] if len(pieces) == 1 else map(np.concatenate, zip(*pieces, strict=True))
    if (steps[1:] > steps[:-1]).all():
        return steps, norms
    order = np.argsort(steps, kind="stable")
    starts = stats.run_starts(steps[order])
    return steps[order][starts], np.hypot.reduceat(
        norms[order], starts
    )  # as repeats of a step merge


def _statistics(joined: _Norms, part: _Norms, timelines: list[Timeline], key: Key) -> Json:
    before = {restart: pair for (restart, side), pair in joined.items() if side == 0}
    compared = clipped = 0
    for restart, (steps, pre) in before.items():
        later, post = joined.get((restart, 1), (steps[:0], pre[:0]))
        if not np.array_equal(steps, later):
            _, ours, theirs = np.intersect1d(steps, later, assume_unique=True, return_indices=True)
            pre, post = pre[ours], post[theirs]
        compared += int(np.isfinite(post).sum())
        clipped += int((post < pre * (1 - _ROUNDING)).sum())
    norms = np.concatenate([np.empty(0), *(pre for _, pre in before.values())])
    finite = norms[np.isfinite(norms)]
    result: Json = {
        "steps": len(norms),
        "non_finite": len(norms) - len(finite),
        "compared": compared,
        "clipped": clipped,
        "of": "whole",
        "percentiles": [],
        "examples": [],
        "variables": [],
        "thresholds": [],
        "earlier_thresholds": [],
    }
    filled = [(timelines[restart], steps) for restart, (steps, _) in before.items() if len(steps)]
    if filled:
        (timeline, steps), (first_timeline, first_steps) = filled[-1], filled[0]
        result["thresholds"] = _thresholds(timeline, key, int(steps[0]), int(steps[-1]))
        start = int(first_steps[0])
        result["earlier_thresholds"] = _thresholds(first_timeline, key, start, start)
    if not len(finite):
        return result
    acted_on = np.concatenate([np.empty(0), *(own[np.isfinite(own)] for _, own in part.values())])
    levels = np.percentile(acted_on if len(acted_on) else finite, PERCENTILES)
    result["percentiles"] = [list(pair) for pair in zip(PERCENTILES, levels.tolist(), strict=True)]
    shares = []
    # The median may lie between two steps, and only a real one can be looked into.
    for level in np.percentile(finite, (50, 100), method="lower"):
        restart = next(restart for restart, (_, pre) in before.items() if (pre == level).any())
        steps, pre = before[restart]
        step = int(steps[np.argmax(pre == level)])
        result["examples"].append({"step": step, "restart": restart})
        shares.append(_shares(timelines[restart], key, step, level))
    if len(acted_on):
        result["of"] = "part"
    elif _acts_on_another_norm(timelines[restart], key, step):  # in the step of the highest norm
        result["of"] = "other"
    keys = dict.fromkeys(key for found in shares for key in found)
    ranked = sorted(keys, key=lambda k: -max(found.get(k, 0) for found in shares))
    result["variables"] = [
        {"id": tensor_id(k), "shares": numbers([found.get(k, np.nan) for found in shares])}
        for k in ranked[:_MOST_VARIABLES]
    ]
    return result


def _thresholds(timeline: Timeline, key: Key, first: int, last: int) -> list[Json]:
    """Those of the last step from `first` to `last` that has any. A skipped step has none."""
    total = next(tensor for tensor in timeline.tensors if tensor.key == key)
    family = ("threshold", total.group, total.replica)
    columns = timeline.select(lambda t: (t.role, t.group, t.replica) == family)
    for frame in timeline.frames(
        columns, first, last, where=lambda values, _: stats.recorded(values), backwards=True
    ):
        for position in np.flatnonzero(stats.recorded(frame.values).any(axis=0))[-1:]:
            values = frame.values[stats.MAX, :, position].tolist()
            return [
                {"id": tensor_id(timeline.tensors[column].key), "value": value}
                for column, value in zip(columns, values, strict=True)
                if np.isfinite(value)
            ]
    return []


def _shares(timeline: Timeline, key: Key, step: int, norm: float) -> dict[Key, float]:
    """Each variable's share of the squared norm. They add up to 1."""
    total = next(tensor for tensor in timeline.tensors if tensor.key == key)
    family = ("gradient", "variable", total.group, total.replica, False)
    columns = timeline.select(lambda t: (t.phase, t.role, t.group, t.replica, t.plain) == family)
    if total.plain or not columns or not norm:
        return {}
    norms = timeline.window(columns, step, step).values[stats.NORM].ravel()
    return {
        timeline.tensors[column].key: (own / norm) ** 2
        for column, own in zip(columns, norms.tolist(), strict=False)
        if own <= norm * 2  # also leaves out what was not recorded
    }
