"""The one step that makes a bin of a chart stand out."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Key
from tb_nan_plugin.reading.queries.series import series
from tb_nan_plugin.reading.queries.shared.judged import Judged, judged
from tb_nan_plugin.reading.queries.shared.scan import View
from tb_nan_plugin.reading.queries.shared.wire import Json
from tb_nan_plugin.reading.run_log import RunLog

# Each names a field, and whether its highest (1) or its lowest value (-1) is meant.
_SOUGHT = {
    "min": (stats.MIN, -1),
    "max": (stats.MAX, 1),
    "norm": (stats.NORM, 1),
    "norm_low": (stats.NORM, -1),
    "gap": (stats.GAP, 1),
}
EXTREMES = ("non_finite", *_SOUGHT)


def pinpoint(log: RunLog, keys: Sequence[Key], view: View, extreme: str) -> Json:
    """The first step in view at which the first tensor has its `extreme`, and all series there."""
    with log.lock:
        found = [
            best
            for attempt in view.attempts(judged(log)).values()
            for best in _best_steps(attempt, keys[0], view, extreme)
        ]
    step = max(found, key=lambda best: best[0])[1] if found else view.first
    single = dataclasses.replace(view, first=step, last=step, restart=None)
    return {"step": step, "series": series(log, keys, single)["series"]}


def _best_steps(attempt: Judged, key: Key, view: View, extreme: str) -> list[tuple[float, int]]:
    """For each stretch of the view, the highest score and the first step that has it."""
    column, found = attempt.timeline.column(key), []
    if column is None:
        return []
    for frame in attempt.timeline.frames([column], view.first, view.last):
        values = frame.values[:, 0]
        if extreme == "non_finite":
            bits = np.array([1, 2, 4]) @ (values[stats.NON_FINITE] > 0)
            # A mask's -Inf is in every step, and must not hide the one NaN.
            unexpected = bits & ~attempt.expected.get(key, 0)
            scores = np.select([unexpected > 0, bits > 0], [2.0, 1.0], default=0.0)
        else:
            field, sign = _SOUGHT[extreme]
            scores = np.nan_to_num(sign * values[field], nan=-np.inf)
        found.append((float(scores.max()), int(frame.steps[scores.argmax()])))
    return found
