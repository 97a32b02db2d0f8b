"""What the tab needs to know of a run before it draws: verdict, tensors, attempts, headroom."""

from collections.abc import Iterator, Sequence

import numpy as np

from tb_nan_plugin.diagnosis.limits import limits, saturation
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import SETTINGS, Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.reading.queries.clipping import clipped_twin
from tb_nan_plugin.reading.queries.wire import Json, tensor_id, tensors_of
from tb_nan_plugin.reading.run_log import RunLog


def overview(log: RunLog) -> Json:
    with log.lock:
        verdict = log.verdict
        twins = {
            tensor.key: tensor_id(twin)
            for timeline in log.timelines
            for tensor in timeline.tensors
            if (tensor.phase, tensor.role) == ("gradient", "total")
            and timeline.column(twin := clipped_twin(timeline, tensor.key)) is not None
        }
        return {
            "verdict": verdict.to_dict(),
            "attempts": [timeline.span for timeline in log.timelines],
            "tensors": [
                {**_describe(tensor), "clipped": twins.get(tensor.key)}
                for tensor in tensors_of(log.timelines)
            ],
            "headroom": [] if verdict.failure else headroom(log.timelines),
        }


def _describe(tensor: Tensor) -> Json:
    described = {
        "id": tensor_id(tensor.key),
        "name": tensor.name,
        "phase": tensor.phase,
        "role": tensor.role,
        "dtype": tensor.dtype,
        "group": tensor.group,
        "replica": tensor.replica,
        "traits": tensor.traits,
    }
    if tensor.role != "logits":
        return described
    limit = limits(tensor.dtype)
    edges = {
        "underflow": limit.underflow_gap,
        "slope": limit.slope_gap,
        "saturation": limit.saturating_logit,
    }
    return {**described, "limits": edges}


def headroom(timelines: Sequence[Timeline]) -> list[Json]:
    """For each kind of limit, the tensor that came closest to it."""
    closest: dict[str, tuple[tuple[bool, float], Json]] = {}
    for timeline in timelines:
        columns = timeline.select(lambda t: not t.plain and t.role not in SETTINGS)
        for column, values in zip(columns, timeline.outline(columns).T, strict=True):
            tensor = timeline.tensors[column]
            for kind, value, limit in _distances(tensor, values):
                stable = kind in ("gap", "logit") and "stable" in tensor.traits
                rank = (not stable, value / limit)
                if np.isfinite(value) and (kind not in closest or rank > closest[kind][0]):
                    about = {"id": tensor_id(tensor.key), "dtype": tensor.dtype, "stable": stable}
                    closest[kind] = rank, {"kind": kind, "value": value, "limit": limit, **about}
    return [entry for _, (_, entry) in sorted(closest.items())]


def _distances(tensor: Tensor, values: Floats) -> Iterator[tuple[str, float, float]]:
    limit = limits(tensor.dtype)
    if tensor.role == "logits" and "sigmoid" in tensor.traits:
        if saturation(tensor, values) > values[stats.MAX] / limit.saturating_logit:
            yield "logit", -float(values[stats.MIN]), limit.underflow_gap
        else:
            yield "logit", float(values[stats.MAX]), limit.saturating_logit
    elif tensor.role == "logits":
        yield "gap", float(values[stats.GAP]), limit.slope_gap
    if "float" in tensor.dtype and "mask" not in tensor.traits:
        yield "value", float(stats.magnitude(values)), limit.largest
    if (tensor.phase, tensor.role) == ("gradient", "total"):
        # Clipping by norm squares it, in float32 at least.
        squared_in = limits("float64" if tensor.dtype == "float64" else "float32")
        yield "norm", float(values[stats.NORM]), squared_in.largest**0.5
