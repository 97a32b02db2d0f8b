"""Warnings that values are nearing what their type can hold."""

import math

import numpy as np

from tb_nan_plugin.diagnosis.evidence.failing import judge_of
from tb_nan_plugin.diagnosis.evidence.growth import GROWN
from tb_nan_plugin.diagnosis.evidence.leaps import Leap, growths_in, lead_up
from tb_nan_plugin.diagnosis.evidence.limits import limits, saturation
from tb_nan_plugin.diagnosis.findings import RunWarning
from tb_nan_plugin.diagnosis.text.wording import called, capital, number
from tb_nan_plugin.diagnosis.warnings.history import History
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.format.timeline import FOREVER, Test

_NEAR_UNDERFLOW = 0.8  # of the gap at which log(softmax) or its slope gives out
_WELL_PAST = 1.02  # of that gap: beyond what rounding leaves in doubt
_NEAR_FLOAT16 = 0.5 * limits("float16").largest  # one doubling from the end
_LARGE = 1000.0  # healthy attention logits stay in the tens, and so do most layers' outputs
_MOST_LOOKS = 50  # for growth, since each reads the steps before it


def softmax_headroom(history: History) -> RunWarning | None:
    """Logits near the point where a probability rounds off, under a loss that may take its log."""
    found = []
    for column in history.select(lambda t: t.role == "logits" and not t.has("stable")):
        tensor = history.tensors[column]
        limit, sigmoid = limits(tensor.dtype), tensor.has("sigmoid")
        near = _NEAR_UNDERFLOW * (1 if sigmoid else limit.slope_gap / limit.underflow_gap)
        hit = history.first_where([column], _saturated(tensor, near))
        if not hit or (not tensor.has("exposed") and _survived(history, column)):
            continue
        step, _, values = hit
        if sigmoid:
            state = (
                f"The logits in {called(tensor)} reach {number(float(stats.magnitude(values)))}. "
                f"In {tensor.dtype} a sigmoid is exactly 1 from {number(limit.saturating_logit)}"
            )
        else:
            state = (
                f"The logit gap in {called(tensor)} is {number(values[stats.GAP])}. "
                f"In {tensor.dtype} log(softmax) gives out at {number(limit.slope_gap)}"
            )
        advice = ". Compute the loss from the logits"
        advice += "." if tensor.has("exposed") else ", if it does not do so already."
        found.append(RunWarning("softmax_headroom", step, tensor.name, state + advice))
    return min(found, key=lambda warning: warning.step, default=None)


def _saturated(tensor: Tensor, share: float) -> Test:
    return lambda values, _: saturation(tensor, values) >= share


def _survived(history: History, column: int) -> bool:
    """A step that was well past the limit and did not fail shows the loss to be stable."""
    tensor = history.tensors[column]
    if not history.select(lambda t: t.phase in ("loss", "gradient", "weight")):
        # Nothing would show a failure. Only a gap that was there from the start, a mask, is safe.
        return bool(saturation(tensor, history.head([column], 1).values) >= _WELL_PAST)
    return history.first_where([column], _saturated(tensor, _WELL_PAST)) is not None


def float16_headroom(history: History) -> RunWarning | None:
    """A float16 value drifts to half of what the type can hold."""
    columns = history.select(lambda t: t.dtype == "float16" and t.phase in ("activation", "loss"))
    found = []
    for column in np.array(columns)[stats.magnitude(history.outline(columns)) >= _NEAR_FLOAT16]:
        hit = history.first_where([column], lambda v, _: v[stats.MAX] >= _NEAR_FLOAT16)
        low = history.first_where([column], lambda v, _: v[stats.MIN] <= -_NEAR_FLOAT16)
        if low and (not hit or low[0] < hit[0]):
            # A mask is a large negative number too, but it does not drift there.
            before = history.tail([column], 1, low[0] - 1).values[stats.MIN]
            hit = low if (before <= -_NEAR_FLOAT16 / 4).any() else hit
        if hit:
            tensor = history.tensors[column]
            message = (
                f"{called(tensor)} reaches {number(float(stats.magnitude(hit[2])))}, and "
                f"float16 ends at 65504. {history.advice.float16_forward}"
            )
            found.append(RunWarning("float16_headroom", hit[0], tensor.name, message))
    return min(found, key=lambda warning: warning.step, default=None)


def growing_layer(history: History) -> RunWarning | None:
    """A layer's output grows at a steady rate, and is large already. Its type's end is next."""
    columns = history.select(
        lambda t: t.phase == "activation" and t.role != "attention" and not t.plain
    )
    outline = history.outline(columns)
    grew = (stats.magnitude(outline) >= _LARGE) & (
        outline[stats.NORM] / GROWN >= outline[stats.NORM_LOW]
    )
    columns = np.array(columns, np.int64)[grew].tolist()
    bars, step = np.full(len(columns), _LARGE), -FOREVER
    # Each is looked at when it gets large, and again whenever it has doubled.
    for _ in range(_MOST_LOOKS):
        hit = history.first_where(columns, _reaches(bars), step)
        if not hit:
            break
        step = hit[0]
        sizes = stats.magnitude(history.timeline.window(columns, step, step).values)[:, 0]
        large = np.array(columns)[sizes >= bars].tolist()
        lead = lead_up(history.timeline, step, judge_of(history.timeline), large)
        if growth := min(growths_in(lead), key=lambda leap: leap.step, default=None):
            return _grows(history, step, growth)
        bars = np.fmax(bars, 2 * sizes)
    return None


def _reaches(bars: Floats) -> Test:
    return lambda values, places: stats.magnitude(values) >= bars[places, None]


def _grows(history: History, step: int, growth: Leap) -> RunWarning:
    tensor, largest = growth.tensor, limits(growth.tensor.dtype).largest
    left = (step - growth.step + 1) * math.log(largest / growth.after) / math.log(growth.factor)
    message = (
        f"{capital(str(growth))}. At its mean rate it overflows {tensor.dtype} within "
        f"{number(round(left))} steps. Look for what drives it up, and lower the learning rate, "
        "add weight decay or normalise it."
    )
    if tensor.dtype == "float16":
        return RunWarning("float16_headroom", step, tensor.name, message)
    return RunWarning("gradient_explosion", step, tensor.name, message)


def attention_logits(history: History) -> RunWarning | None:
    """Attention logits grow until their softmax is a hard choice."""
    columns = history.select(lambda tensor: tensor.role == "attention")
    hit = history.first_where(columns, lambda v, _: stats.magnitude(v) >= _LARGE)
    if not hit:
        return None
    step, column, values = hit
    tensor = history.tensors[column]
    message = (
        f"The attention logits in {called(tensor)} reach {number(float(stats.magnitude(values)))}, "
        "so each query sees one key and passes no gradient. Normalise queries and keys, or lower "
        "the learning rate."
    )
    return RunWarning("attention_logits", step, tensor.name, message)
