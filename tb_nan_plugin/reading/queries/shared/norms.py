"""The joint norm of some tensors in every single step of a range, as percentiles need it."""

import weakref
from functools import lru_cache

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Key
from tb_nan_plugin.format.stats import Floats, Ints
from tb_nan_plugin.format.track import Part, Track
from tb_nan_plugin.reading.queries.shared.scan import View, page_cost
from tb_nan_plugin.reading.run_log import RunLog

Norms = dict[int, tuple[Ints, Floats]]  # Steps and their norms, by attempt
_Page = tuple[int, Ints, Floats]  # How many of its parts were read, their steps and their norms


class TooSlow(Exception):
    """A view that is not thorough would take too long."""


@lru_cache(maxsize=12)
def _decoded(
    log: weakref.ref[RunLog], keys: tuple[Key, ...]
) -> weakref.WeakKeyDictionary[Track, dict[int, _Page]]:
    """The norms last asked about are kept, at 16 bytes a step."""
    return weakref.WeakKeyDictionary()


def joint_norms(log: RunLog, keys: tuple[Key, ...], view: View) -> Norms:
    """A norm is Inf where a value was non-finite. Attempts that lack a tensor are left out."""
    memory = _decoded(weakref.ref(log), keys)
    with log.lock:
        sources = [
            (restart, track, own, track.overlapping(view.first, view.last).tolist())
            for restart, timeline in view.attempts(log.timelines).items()
            if None not in (columns := [timeline.column(key) for key in keys])
            for track, own, _ in timeline.touching([column or 0 for column in columns])
        ]
        missing = [
            (track, own, page, list(track.pages[page]))
            for _, track, own, pages in sources
            for known in [memory.setdefault(track, {})]
            for page in pages
            if page not in known or known[page][0] != len(track.pages[page])
        ]
        cost = sum(page_cost(track, page, len(own)) for track, own, page, _ in missing)
    if cost > view.budget and not view.thorough:
        raise TooSlow
    for track, own, page, parts in missing:
        memory[track][page] = _read(parts, own)

    found: dict[int, list[tuple[Ints, Floats]]] = {}
    for restart, track, _, pages in sources:
        for _, steps, norms in (memory[track][page] for page in pages):
            keep = (steps >= view.first) & (steps <= view.last)
            found.setdefault(restart, []).append((steps[keep], norms[keep]))
    return {restart: _join(pieces) for restart, pieces in found.items()}


def _read(parts: list[Part], own: Ints) -> _Page:
    steps, norms = [np.empty(0, np.int64)], [np.empty(0)]
    for opened in filter(None, (part.open() for part in parts)):
        values = opened.read(own)
        each = np.where(stats.non_finite(values), np.inf, values[stats.NORM])
        known = ~np.isnan(each).all(axis=0)
        steps.append(opened.steps[known])
        norms.append(np.hypot.reduce(np.where(np.isnan(each), 0, each), axis=0)[known])
    return len(parts), np.concatenate(steps), np.concatenate(norms)


def _join(pieces: list[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
    """Repeats of a step merge."""
    steps, norms = map(np.concatenate, zip(*pieces, strict=True))
    if (steps[1:] > steps[:-1]).all():
        return steps, norms
    order = np.argsort(steps, kind="stable")
    starts = stats.run_starts(steps[order])
    return steps[order][starts], np.hypot.reduceat(norms[order], starts)
