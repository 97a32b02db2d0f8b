"""Warnings that values are nearing what their type can hold."""

import numpy as np

from tb_nan_plugin.diagnosis.limits import limits, saturation
from tb_nan_plugin.diagnosis.verdict import RunWarning
from tb_nan_plugin.diagnosis.wording import number
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.timeline import Test, Timeline

_NEAR_UNDERFLOW = 0.8  # of the gap at which log(softmax) or its slope gives out
_NEAR_FLOAT16 = 0.5 * limits("float16").largest
_RUNAWAY_ATTENTION = 1000.0


def softmax_headroom(timeline: Timeline, last: int) -> RunWarning | None:
    found = []
    for column in timeline.select(lambda t: t.role == "logits" and "stable" not in t.traits):
        tensor = timeline.tensors[column]
        limit, sigmoid = limits(tensor.dtype), "sigmoid" in tensor.traits
        near = _NEAR_UNDERFLOW * (1 if sigmoid else limit.slope_gap / limit.underflow_gap)
        hit = timeline.first_where([column], _saturated(tensor, near), last=last)
        if not hit or ("exposed" not in tensor.traits and _survived(timeline, column, last)):
            continue
        step, _, values = hit
        if sigmoid:
            state = (
                f"The logits in {tensor.name} reach {number(float(stats.magnitude(values)))}. In "
                f"{tensor.dtype} a sigmoid is exactly 1 from {number(limit.saturating_logit)}"
            )
        else:
            state = (
                f"The logit gap in {tensor.name} is {number(values[stats.GAP])}. In {tensor.dtype} "
                f"log(softmax) gives out at {number(limit.slope_gap)}"
            )
        advice = ". Compute the loss from the logits"
        advice += "." if "exposed" in tensor.traits else ", if it does not do so already."
        found.append(RunWarning("softmax_headroom", step, tensor.name, state + advice))
    return min(found, key=lambda warning: warning.step, default=None)


def _saturated(tensor: Tensor, share: float) -> Test:
    return lambda values, _: saturation(tensor, values) >= share


def _survived(timeline: Timeline, column: int, last: int) -> bool:
    """A step that was well past the limit and did not fail shows the loss to be stable."""
    tensor = timeline.tensors[column]
    if not timeline.select(lambda t: t.phase in ("loss", "gradient", "weight")):
        # Nothing would show a failure. Only a gap that was there from the start, a mask, is safe.
        return bool(saturation(tensor, timeline.head([column], 1).values) > 1.02)
    return bool(saturation(tensor, timeline.outline([column], last)) > 1.02)


def float16_headroom(timeline: Timeline, last: int) -> RunWarning | None:
    columns = timeline.select(lambda t: t.dtype == "float16" and t.phase in ("activation", "loss"))
    found = []
    for column in np.array(columns)[
        stats.magnitude(timeline.outline(columns, last)) >= _NEAR_FLOAT16
    ]:
        hit = timeline.first_where([column], lambda v, _: v[stats.MAX] >= _NEAR_FLOAT16, last=last)
        low = timeline.first_where([column], lambda v, _: v[stats.MIN] <= -_NEAR_FLOAT16, last=last)
        if low and (not hit or low[0] < hit[0]):
            # A mask is a large negative number too, but it does not drift there.
            before = timeline.tail([column], 1, low[0] - 1).values[stats.MIN]
            hit = low if (before <= -_NEAR_FLOAT16 / 4).any() else hit
        if hit:
            name = timeline.tensors[column].name
            message = (
                f"{name} reaches {number(float(stats.magnitude(hit[2])))}, and float16 ends at "
                '65504. Scale the data down, or give the layer dtype="float32".'
            )
            found.append(RunWarning("float16_headroom", hit[0], name, message))
    return min(found, key=lambda warning: warning.step, default=None)


def attention_logits(timeline: Timeline, last: int) -> RunWarning | None:
    columns = timeline.select(lambda tensor: tensor.role == "attention")
    hit = timeline.first_where(
        columns, lambda v, _: stats.magnitude(v) >= _RUNAWAY_ATTENTION, last=last
    )
    if not hit:
        return None
    step, column, values = hit
    name = timeline.tensors[column].name
    message = (
        f"The attention logits in {name} reach {number(float(stats.magnitude(values)))}, so each "
        "query sees one key and passes no gradient. Normalise queries and keys, or lower the "
        "learning rate."
    )
    return RunWarning("attention_logits", step, name, message)
