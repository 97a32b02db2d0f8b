"""How close a run that did not fail has come to each limit."""

from collections.abc import Iterator

import numpy as np

from tb_nan_plugin.diagnosis.evidence.limits import limits, saturation
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import SETTINGS, Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.reading.queries.shared.wire import Json, tensor_id

# What models subtract in place of infinity: a type's limit, half of it, or a power of ten.
_LIMITS = np.array([limits(dtype).largest for dtype in ("float16", "float32", "float64")])
_MASKS = np.concatenate([_LIMITS, _LIMITS / 2, 10.0 ** np.arange(4, 39)])
_BLUR = 0.01  # bfloat16 rounds a mask, and scores are added to it
_DWARFS = 100  # times


def headroom(timeline: Timeline) -> list[Json]:
    """For each kind of limit, the tensor that came closest to it."""
    closest: dict[str, tuple[tuple[bool, float], Json]] = {}
    columns = timeline.select(lambda t: not t.plain and t.role not in SETTINGS)
    for column, values in zip(columns, timeline.outline(columns).T, strict=True):
        tensor = timeline.tensors[column]
        for kind, value, limit in _distances(tensor, values):
            stable = kind in ("gap", "logit") and tensor.has("stable")
            rank = (not stable, value / limit)
            if np.isfinite(value) and (kind not in closest or rank > closest[kind][0]):
                about = {"id": tensor_id(tensor.key), "dtype": tensor.dtype, "stable": stable}
                closest[kind] = rank, {"kind": kind, "value": value, "limit": limit, **about}
    return [entry for _, (_, entry) in sorted(closest.items())]


def _is_masked(values: Floats) -> bool:
    """Whether the lowest value is an additive mask's: a constant that dwarfs the highest."""
    depth = -values[stats.MIN]
    near = np.abs(depth / _MASKS - 1) < _BLUR
    return bool(near.any() and depth > _DWARFS * values[stats.MAX])


def _distances(tensor: Tensor, values: Floats) -> Iterator[tuple[str, float, float]]:
    limit = limits(tensor.dtype)
    if _is_masked(values):
        values = values.copy()
        values[[stats.MIN, stats.GAP]] = 0, np.nan
    if tensor.role == "logits" and tensor.has("sigmoid"):
        if saturation(tensor, values) > values[stats.MAX] / limit.saturating_logit:
            yield "logit", -float(values[stats.MIN]), limit.underflow_gap
        else:
            yield "logit", float(values[stats.MAX]), limit.saturating_logit
    elif tensor.role == "logits":
        yield "gap", float(values[stats.GAP]), limit.slope_gap
    if "float" in tensor.dtype and not tensor.has("mask"):
        yield "value", float(stats.magnitude(values)), limit.largest
    if (tensor.phase, tensor.role) == ("gradient", "total"):
        # Clipping by norm squares it, in float32 at least.
        squared_in = limits("float64" if tensor.dtype == "float64" else "float32")
        yield "norm", float(values[stats.NORM]), squared_in.largest**0.5
