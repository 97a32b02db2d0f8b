"""How close a run that did not fail has come to each limit."""

from collections.abc import Iterator

import numpy as np

from tb_nan_plugin.diagnosis.evidence.limits import limits, saturation
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import SETTINGS, Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.reading.queries.shared.wire import Json, tensor_id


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


def _distances(tensor: Tensor, values: Floats) -> Iterator[tuple[str, float, float]]:
    limit = limits(tensor.dtype)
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
