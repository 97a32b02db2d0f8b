"""Which steps have rows for the layers, where not all do."""

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Start
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.timeline import FOREVER, Timeline

_WITNESSES = 16  # Layers are sampled together, so the first few speak for all.


def is_sampled(timeline: Timeline) -> bool:
    return any(start.detail != "full" for start in timeline.notes_of(Start))


def nearest_with_layers(timeline: Timeline, step: int) -> int | None:
    """None if `step` has layer rows itself, or no step has."""
    if not is_sampled(timeline):
        return None
    columns, found = timeline.select(_is_of_a_layer)[:_WITNESSES], list[int]()
    for first, last in ((-FOREVER, step), (step, FOREVER)):
        backwards = last == step
        frames = timeline.frames(
            columns, first, last, where=lambda v, _: stats.recorded(v), backwards=backwards
        )
        for frame in frames:
            if len(steps := frame.steps[np.any(stats.recorded(frame.values), axis=0)]):
                found.append(int(steps[-1 if backwards else 0]))
                break
    nearest = min(found, key=lambda other: abs(other - step), default=step)
    return None if nearest == step else nearest


def _is_of_a_layer(tensor: Tensor) -> bool:
    inner = bool(tensor.layer) and not tensor.has("output")
    return inner and (tensor.phase, tensor.role) == ("activation", "value")
