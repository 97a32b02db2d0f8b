"""Where a run is non-finite: counts over all tensors, failing steps and skipped updates."""

import numpy as np

from tb_nan_plugin.diagnosis.failing import suspects
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import SETTINGS, Tensor
from tb_nan_plugin.format.stats import Bools
from tb_nan_plugin.reading.queries.judged import Judged, judged
from tb_nan_plugin.reading.queries.scan import Extents, Grid, Piece, Scan, View
from tb_nan_plugin.reading.queries.wire import Json, numbers, tensors_of
from tb_nan_plugin.reading.run_log import RunLog


def trouble(log: RunLog, view: View) -> Json:
    """Only bins that have something are listed. Counts are sums over a bin's steps."""
    with log.lock:
        tensors = tensors_of(log.timelines)
        scan = Scan(log, [tensor.key for tensor in tensors], view, only_non_finite=True)
        attempts, grid = judged(log), scan.grid
        failing, skipped = Extents(grid.count), Extents(grid.count)
        # A skip can be told from a failure only step by step.
        exact = any(a.may_skip for a in attempts) and scan.cost() <= view.budget / 2
        if exact:
            for attempt in attempts:
                _judge_steps(attempt, grid, failing, skipped)
        rules = [] if exact else [_Rule(attempt, tensors) for attempt in attempts]

    counter = _Counter(tensors, grid.count)
    for piece in scan:
        counter.add(piece)
        if rules:
            fails, skips = rules[piece.restart].apply(piece)
            _mark(failing, piece, fails)
            _mark(skipped, piece, skips)
    return {
        "coarse": scan.coarse,
        "counts": counter.result(),
        "failing": _spans(failing),
        "skipped": _spans(skipped),
    }


class _Counter:
    """Sums counts by bin. A total repeats its variables, where they are recorded beside it."""

    def __init__(self, tensors: list[Tensor], bins: int) -> None:
        self._sides = np.array(
            [0 if t.plain else {"variable": 1, "total": 2}.get(t.role, 0) for t in tensors], int
        )
        self._sums = np.zeros((3, 3, bins))  # [side, kind, bin]
        self.extents = Extents(bins)

    def add(self, piece: Piece) -> None:
        counts, sides = piece.values[stats.NON_FINITE], self._sides[piece.places]
        some = np.stack([counts[:, sides == side].sum(axis=1) for side in range(3)])
        sums = np.add.reduceat(some, piece.starts, axis=-1)
        self._sums[..., piece.bins] += sums
        _mark(self.extents, piece, np.asarray(sums.any(axis=(0, 1))))

    def result(self) -> Json:
        others, variables, totals = self._sums[..., self.extents.filled]
        nan, posinf, neginf = numbers(others + np.maximum(variables, totals))
        return {**_spans(self.extents), "nan": nan, "posinf": posinf, "neginf": neginf}


def _judge_steps(attempt: Judged, grid: Grid, failing: Extents, skipped: Extents) -> None:
    for steps, _, fails, skips in suspects(attempt.timeline, attempt.judge, grid.first, grid.last):
        failed = fails.any(axis=0)
        for extents, found in ((failing, steps[failed]), (skipped, steps[skips & ~failed])):
            np.minimum.at(extents.firsts, grid.bins(found, found), found)
            np.maximum.at(extents.lasts, grid.bins(found, found), found)


class _Rule:
    """Judges whole bins. It is exact, but for skips that come after a failure."""

    def __init__(self, attempt: Judged, tensors: list[Tensor]) -> None:
        decisive = {attempt.timeline.tensors[column].key for column in attempt.judge.decisive}
        self._decisive = np.array([tensor.key in decisive for tensor in tensors], bool)
        self._masks = np.array(["mask" in tensor.traits for tensor in tensors], bool)
        self._skippable = attempt.may_skip & np.array(
            [t.phase in ("gradient", "clip") and t.role not in SETTINGS for t in tensors], bool
        )
        self._failure = attempt.found.step if attempt.may_skip and attempt.found else None
        self._may_skip = attempt.may_skip

    def apply(self, piece: Piece) -> tuple[Bools, Bools]:
        bad = stats.non_finite(piece.values)
        masks = self._masks[piece.places]
        bad[masks] = piece.values[stats.NAN, masks] > 0

        def in_bins(wanted: Bools) -> Bools:
            return np.logical_or.reduceat(bad[wanted[piece.places]].any(axis=0), piece.starts)

        fails = in_bins(self._decisive)
        if self._may_skip:
            fails &= self._failure is not None and piece.lasts >= self._failure
        return fails, in_bins(self._skippable) & ~fails


def _mark(extents: Extents, piece: Piece, wanted: Bools) -> None:
    extents.include(piece.bins[wanted], piece.firsts[wanted], piece.lasts[wanted])


def _spans(extents: Extents) -> Json:
    filled = extents.filled
    return {"first": extents.firsts[filled].tolist(), "last": extents.lasts[filled].tolist()}
