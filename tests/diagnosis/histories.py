"""Builds the record of a finite run from its curves, for the tests of warnings."""

import numpy as np

from tb_nan_plugin.diagnosis.warnings import find_warnings
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.block import MAX_STEPS
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.timeline import FOREVER, Timeline
from tb_nan_plugin.format.track import Frame

LOSS = Tensor("loss", "loss")
TOTAL = Tensor("gradients", "gradient", "total")


def timeline_of(rows, notes=(), kept=slice(None)):
    """`rows` maps each tensor to its value in each step, or to a tuple of several such values."""
    each = [stats.of_scalars(np.atleast_2d(np.array(row, float)).T) for row in rows.values()]
    values = np.stack([stats.merge(row)[..., 0] for row in each], axis=1)
    whole = Frame(np.arange(values.shape[-1]), values).take(kept)
    timeline = Timeline()
    track = timeline.track(rows)
    for start in range(0, len(whole.steps), MAX_STEPS):
        page = whole.take(slice(start, start + MAX_STEPS))
        track.append(page, page)
    timeline.notes += notes
    timeline.files = ["events"]  # as if it had been read from a log
    return timeline


def warning_of(kind, *args, **kwargs):
    found = find_warnings(timeline_of(*args, **kwargs), FOREVER)
    return next((warning for warning in found if warning.kind == kind), None)


def noisy(level, steps=600, seed=0):
    """A batch's mean squared error."""
    return level * np.random.default_rng(seed).chisquare(32, steps) / 32


def changed(values, at, to):
    values = np.array(values, float)
    values[at] = to
    return values
