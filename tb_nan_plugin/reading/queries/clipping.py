"""What clipping did to all gradients, or to a group of them, from every step in a range."""

from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Key, Tensor
from tb_nan_plugin.format.stats import Floats, Ints
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.reading.queries.shared.norms import Norms, TooSlow, joint_norms
from tb_nan_plugin.reading.queries.shared.scan import Grid, View
from tb_nan_plugin.reading.queries.shared.wire import Json, numbers, tensor_id
from tb_nan_plugin.reading.run_log import RunLog

PERCENTILES = (50, 90, 99, 100)
_ROUNDING = 1e-5  # two float32 norms of the same gradients can differ by this share
_LOW_PRECISION = 0.02  # and by this share, where gradients are clipped in bfloat16
_MOST_VARIABLES = 5


@dataclass(frozen=True)
class _Group:
    """The rows of the gradients that are clipped together."""

    before: tuple[Key, ...]
    after: tuple[Key, ...]
    variables: tuple[Key, ...]
    thresholds: tuple[Tensor, ...]
    limit: Key | None = None  # its own threshold, if it is one call's group
    is_shared: bool = False  # another call clips some of them too


def clipping(log: RunLog, key: Key, view: View) -> Json:
    """`key` is the norm of all gradients before clipping, or the threshold of one call's group.

    A group comes with `series` for its chart. A quick view that would take long is only `coarse`.
    """
    with log.lock:
        timelines, grid = list(log.timelines), Grid(log, view)
        owners = [t for t in view.attempts(timelines).values() if t.column(key) is not None]
        group = _group(owners[-1], key) if owners else _Group((), (), (), ())
    try:
        before, after, limit = (
            joint_norms(log, keys, view)
            for keys in (group.before, group.after, (group.limit,) if group.limit else ())
        )
    except TooSlow:
        return {"coarse": True, "steps": None}
    lines = {"before": before, "after": after, "threshold": limit} if group.limit else {}
    with log.lock:
        return {
            "coarse": False,
            **_counts(group, before, after, limit),
            **_thresholds(group, before, timelines),
            **_spread(group, before, timelines),
            "series": [
                {"id": name, "restart": restart, **_binned(grid, *pair)}
                for name, norms in lines.items()
                for restart, pair in norms.items()
                if len(pair[0])
            ],
        }


def clipped_twin(timeline: Timeline, key: Key) -> Key:
    """Ordinary tags have different names before and after, so only a lone pair is matched."""
    name, _, replica, plain = key
    if plain:
        totals = [t for t in timeline.tensors if t.plain and t.role == "total"]
        if sorted(str(t.phase) for t in totals) == ["clip", "gradient"]:
            return next(t.key for t in totals if t.phase == "clip")
    return name, "clip", replica, plain


def _group(timeline: Timeline, key: Key) -> _Group:
    asked = timeline.tensors[timeline.column(key) or 0]
    family = [t for t in timeline.tensors if (t.group, t.replica) == (asked.group, asked.replica)]
    thresholds = tuple(t for t in family if t.role == "threshold")
    gradients = [t for t in family if t.phase == "gradient" and not t.plain]
    variables = tuple(t.key for t in gradients if t.role == "variable" and not asked.plain)
    if asked.role != "threshold":
        twin = clipped_twin(timeline, key)
        return _Group((key,), () if twin == key else (twin,), variables, thresholds)
    before, own = tuple(t.key for t in gradients if t.role == "total")[:1], set(asked.inputs or ())
    if asked.inputs:
        before = variables = tuple((n, "gradient", asked.replica, False) for n in asked.inputs)
    others = (t.inputs for t in thresholds if t is not asked)
    is_shared = any(not (own and names and own.isdisjoint(names)) for names in others)
    after = tuple(clipped_twin(timeline, one) for one in before)
    return _Group(before, after, variables, (asked,), key, is_shared)


def _at(norms: Norms, restart: int, steps: Ints) -> Floats:
    """NaN where there is none."""
    known, values = norms.get(restart, (steps[:0], np.empty(0)))
    _, ours, theirs = np.intersect1d(steps, known, assume_unique=True, return_indices=True)
    found = np.full(len(steps), np.nan)
    found[ours] = values[theirs]
    return found


def _counts(group: _Group, before: Norms, after: Norms, limit: Norms) -> Json:
    """A step was clipped if its norm fell. Where that cannot show it, the threshold does."""
    counts = dict.fromkeys(("steps", "non_finite", "compared", "clipped"), 0)
    for restart, (steps, pre) in before.items():
        post = _at(after, restart, steps)
        if group.limit and (group.is_shared or restart not in after):
            post = np.minimum(pre, _at(limit, restart, steps))
        counts["steps"] += len(steps)
        counts["non_finite"] += int(np.isinf(pre).sum())
        counts["compared"] += int(np.isfinite(post).sum())
        counts["clipped"] += int((post < pre * (1 - _ROUNDING)).sum())
    return {**counts}


def _thresholds(group: _Group, before: Norms, timelines: list[Timeline]) -> Json:
    filled = [(timelines[restart], steps) for restart, (steps, _) in before.items() if len(steps)]
    if not filled:
        return {"thresholds": [], "earlier_thresholds": []}
    (timeline, steps), (first_timeline, first_steps) = filled[-1], filled[0]
    start = int(first_steps[0])
    return {
        "thresholds": _in_force(timeline, group, int(steps[0]), int(steps[-1])),
        "earlier_thresholds": _in_force(first_timeline, group, start, start),
    }


def _in_force(timeline: Timeline, group: _Group, first: int, last: int) -> list[Json]:
    """Those of the last step from `first` to `last` that has any. A skipped step has none."""
    keys = {tensor.key for tensor in group.thresholds}
    columns = timeline.select(lambda tensor: tensor.key in keys)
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


def _spread(group: _Group, before: Norms, timelines: list[Timeline]) -> Json:
    """The percentiles, and the largest variables in the steps of the median and of the highest."""
    norms = np.concatenate([np.empty(0), *(pre for _, pre in before.values())])
    if not len(finite := norms[np.isfinite(norms)]):
        return {"percentiles": [], "examples": [], "variables": [], "of_another_norm": False}
    examples, shares = [], []
    # The median may lie between two steps, and only a real one can be looked into.
    for level in np.percentile(finite, (50, 100), method="lower"):
        restart = next(restart for restart, (_, pre) in before.items() if (pre == level).any())
        steps, pre = before[restart]
        step = int(steps[np.argmax(pre == level)])
        examples.append({"step": step, "restart": restart})
        shares.append(_shares(timelines[restart], group, step, level))
    keys = dict.fromkeys(key for found in shares for key in found)
    ranked = sorted(keys, key=lambda k: -max(found.get(k, 0) for found in shares))
    levels = np.percentile(finite, PERCENTILES).tolist()
    return {
        "percentiles": [list(pair) for pair in zip(PERCENTILES, levels, strict=True)],
        "examples": examples,
        "variables": [
            {"id": tensor_id(k), "shares": numbers([found.get(k, np.nan) for found in shares])}
            for k in ranked[:_MOST_VARIABLES]
        ],
        "of_another_norm": _acts_on_another_norm(timelines[restart], group, step),
    }


def _acts_on_another_norm(timeline: Timeline, group: _Group, step: int) -> bool:
    """Clipping by the whole norm leaves that norm or the threshold, whichever is lower."""
    limits = [tensor for tensor in group.thresholds if tensor.has("global_clipnorm")]
    if group.limit or any(limit.inputs for limit in limits):
        return not group.limit
    keys = [*group.before, *group.after, *(limit.key for limit in limits)]
    columns = [column for key in keys if (column := timeline.column(key)) is not None]
    if len(limits) != 1 or len(columns) != 3:
        return False
    before, after, limit = timeline.at(step)[stats.NORM, columns]
    expected = np.minimum(before, limit)
    return bool(abs(after - expected) > _LOW_PRECISION * expected)


def _shares(timeline: Timeline, group: _Group, step: int, norm: float) -> dict[Key, float]:
    """Each variable's share of the squared norm. They add up to 1."""
    keys = set(group.variables)
    if not (columns := timeline.select(lambda tensor: tensor.key in keys)) or not norm:
        return {}
    norms = timeline.window(columns, step, step).values[stats.NORM].ravel()
    return {
        timeline.tensors[column].key: (own / norm) ** 2
        for column, own in zip(columns, norms.tolist(), strict=False)
        if own <= norm * 2  # also leaves out what was not recorded
    }


def _binned(grid: Grid, steps: Ints, norms: Floats) -> Json:
    starts = stats.run_starts(grid.bins(steps, steps))
    finite = np.where(np.isinf(norms), np.nan, norms)
    return {
        "first": steps[starts].tolist(),
        "last": np.maximum.reduceat(steps, starts).tolist(),
        "low": numbers(np.fmin.reduceat(finite, starts)),
        "high": numbers(np.fmax.reduceat(finite, starts)),
        "non_finite": np.logical_or.reduceat(np.isinf(norms), starts).tolist(),
    }
