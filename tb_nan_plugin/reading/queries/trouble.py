"""Where a run is non-finite: counts over all tensors, failing steps and skipped ones."""

import dataclasses

import numpy as np

from tb_nan_plugin.diagnosis.evidence.failing import suspects
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.block import MAX_STEPS
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Bools, Ints
from tb_nan_plugin.format.timeline import FOREVER
from tb_nan_plugin.reading.queries.shared.judged import Judged, judged
from tb_nan_plugin.reading.queries.shared.scan import Extents, Grid, Piece, Scan, View, seek
from tb_nan_plugin.reading.queries.shared.wire import Json, numbers, tensors_of
from tb_nan_plugin.reading.run_log import RunLog


def trouble(log: RunLog, view: View) -> Json:
    """Only bins that have something are listed. Counts are sums over a bin's steps."""
    with log.lock:
        attempts = view.attempts(judged(log))
        tensors = tensors_of([attempt.timeline for attempt in attempts.values()])
        scan = Scan(log, [tensor.key for tensor in tensors], view, only_non_finite=True)
        grid = scan.grid
        following = [seek(attempt.timeline, grid.first, 1) for attempt in attempts.values()]
        marks, rough = _Marks(grid), []
        for restart, attempt in attempts.items():
            marks.add(marks.undone, np.array(attempt.undone, np.int64))
            keys = [attempt.timeline.tensors[column].key for column in attempt.judge.columns]
            own = Scan(log, keys, dataclasses.replace(view, restart=restart), only_non_finite=True)
            if own.cost() <= view.budget / 2:
                marks.judge_steps(attempt)
            else:
                rough.append((attempt, own, attempt.found.step if attempt.found else FOREVER))

    counter = _Counter(tensors, grid.count)
    for piece in scan:
        counter.add(piece)
    for attempt, own, first_failure in rough:
        for piece in own:
            marks.judge_piece(attempt, piece, first_failure)
    return {
        "coarse": scan.coarse or any(own.coarse for _, own, _ in rough),
        "recorded": any(step is not None and step <= grid.last for step in following),
        "counts": counter.result(),
        "failing": _spans(marks.failing),
        "skipped": _spans(marks.skipped),
        "undone": _spans(marks.undone),
    }


class _Marks:
    """The judge's findings, by bin. No step fails before the first that the verdict names."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.failing, self.skipped, self.undone = (Extents(grid.count) for _ in range(3))

    def add(self, extents: Extents, steps: Ints) -> None:
        steps = steps[(steps >= self._grid.first) & (steps <= self._grid.last)]
        np.minimum.at(extents.firsts, self._grid.bins(steps, steps), steps)
        np.maximum.at(extents.lasts, self._grid.bins(steps, steps), steps)

    def judge_steps(self, attempt: Judged) -> None:
        first_failure, grid = attempt.found.step if attempt.found else FOREVER, self._grid
        for steps, _, fails, skips in suspects(
            attempt.timeline, attempt.judge, grid.first, grid.last
        ):
            failed = fails.any(axis=0) & (steps >= first_failure)
            self.add(self.failing, steps[failed])
            self.add(self.skipped, steps[skips & ~failed])

    def judge_piece(self, attempt: Judged, piece: Piece, first_failure: int) -> None:
        """A page's outline is judged as one step, in which a skip looks like a failure."""
        judge, fails, skips = attempt.judge, [], []
        lasts = np.repeat(piece.lasts, np.diff(piece.starts, append=piece.values.shape[-1]))
        for start in range(0, piece.values.shape[-1], MAX_STEPS):
            some = piece.values[: stats.FIELDS, :, start : start + MAX_STEPS]
            steps = lasts[start : start + MAX_STEPS]
            values = stats.blank(len(judge.columns), some.shape[-1])
            values[:, piece.places] = some
            fails.append(judge.failing(values, steps).any(axis=0))
            skips.append(judge.skipped(values, steps))
        looks_failed, skipped = (
            np.logical_or.reduceat(np.concatenate(found), piece.starts) for found in (fails, skips)
        )
        failed = looks_failed & (piece.lasts >= first_failure)
        _include(self.failing, piece, failed)
        if attempt.may_skip:
            _include(self.skipped, piece, (looks_failed | skipped) & ~failed)


class _Counter:
    """Sums counts by bin. A total repeats its members, so only the larger of the two counts."""

    def __init__(self, tensors: list[Tensor], bins: int) -> None:
        totals = [t for t in tensors if t.role == "total" and not t.plain]
        families = {total.key: family for family, total in enumerate(totals, 1)}
        owners = _owners(tensors, totals)
        # Family 0 has the tensors that belong to no total.
        self._families = np.array([families[o.key] if o else 0 for o in owners], int)
        self._sides = np.array([tensor.key in families for tensor in tensors], int)
        self._sums: dict[int, np.ndarray] = {0: np.zeros((2, 3, bins))}  # [side, kind, bin]
        self._extents = Extents(bins)

    def add(self, piece: Piece) -> None:
        counts = np.add.reduceat(piece.values[stats.NON_FINITE], piece.starts, axis=-1)
        families, sides = self._families[piece.places], self._sides[piece.places]
        for family in np.unique(families[counts.any(axis=(0, 2))]).tolist():
            sums = self._sums.setdefault(family, np.zeros_like(self._sums[0]))
            for side in (0, 1):
                sums[side][:, piece.bins] += counts[:, (families == family) & (sides == side)].sum(
                    1
                )
        _include(self._extents, piece, np.asarray(counts.any(axis=(0, 1))))

    def result(self) -> Json:
        total = np.sum([sums.max(axis=0) for sums in self._sums.values()], axis=0)
        nan, posinf, neginf = numbers(total[:, self._extents.filled])
        return {**_spans(self._extents), "nan": nan, "posinf": posinf, "neginf": neginf}


def _owners(tensors: list[Tensor], totals: list[Tensor]) -> list[Tensor | None]:
    """The total that covers each tensor. A nest's leaves and gradients are named after theirs."""
    by_key = {total.key: total for total in totals}
    # Each stage of a monitored step ends with one total of the weights.
    of_weights = {(t.stage, t.replica): t for t in totals if t.phase == "weight"}

    def owner(tensor: Tensor) -> Tensor | None:
        if tensor.phase == "weight" and tensor.role == "variable" and not tensor.plain:
            return None if tensor.has("mask") else of_weights.get((tensor.stage, tensor.replica))
        name = tensor.name
        while name and (name, *tensor.key[1:]) not in by_key:
            name = name.rpartition("/")[0]
        return by_key.get((name, tensor.phase, tensor.replica, tensor.plain))

    return [owner(tensor) for tensor in tensors]


def _include(extents: Extents, piece: Piece, wanted: Bools) -> None:
    extents.include(piece.bins[wanted], piece.firsts[wanted], piece.lasts[wanted])


def _spans(extents: Extents) -> Json:
    filled = extents.filled
    return {"first": extents.firsts[filled].tolist(), "last": extents.lasts[filled].tolist()}
