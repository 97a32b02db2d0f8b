"""Statistics of eager tensors in the host's memory. A NumPy call costs a tenth of an eager op."""

from collections.abc import Sequence

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.summaries import host
from tb_nan_plugin.recording.tensorflow.measure.subjects import Subject


def measure(subjects: Sequence[Subject]) -> Floats:
    """`[subject, field]`."""
    with np.errstate(all="ignore"):
        return np.array([_row(one) for one in subjects], np.float64).reshape(-1, stats.FIELDS)


def _row(one: Subject) -> list[float]:
    rows = None if one.rows is None else np.asarray(one.rows)
    row = host.row(np.asarray(one.values), one.extras, one.axis, rows)
    if one.size is not None:
        row[stats.SIZE] = int(one.size)
    return row
