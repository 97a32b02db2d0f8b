"""Overflows that left the result finite, and the layers that are near one."""

from collections.abc import Iterator, Sequence

import numpy as np

from tb_nan_plugin.diagnosis import tried
from tb_nan_plugin.diagnosis.causes.base import Cause
from tb_nan_plugin.diagnosis.causes.operations import describe
from tb_nan_plugin.diagnosis.evidence.limits import limits
from tb_nan_plugin.diagnosis.findings import RunWarning
from tb_nan_plugin.diagnosis.frameworks.base import Framework
from tb_nan_plugin.diagnosis.text.wording import called, capital, number
from tb_nan_plugin.diagnosis.warnings.history import History
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Replay
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Floats

_LISTED = 3


def hidden_overflow(history: History) -> RunWarning | None:
    """A layer gives +Inf beside huge values, where a mask would stand beside ordinary ones."""
    columns = history.select(lambda t: t.dtype == "float16" and t.phase == "activation")
    huge = limits("float16").largest / 4
    hit = history.first_where(columns, lambda v, _: (v[stats.POSINF] > 0) & (v[stats.MAX] > huge))
    if not hit or not history.select(lambda tensor: tensor.phase == "loss"):
        return None
    tensor = history.tensors[hit[1]]
    message = (
        f"{capital(called(tensor))} overflows float16, and a clamp or the like makes it finite "
        f"again, so the loss is finite but may be far off. {history.advice.float16_forward}"
    )
    return RunWarning("hidden_overflow", hit[0], tensor.name, message)


def hidden(replay: Replay, hider: str, framework: Framework) -> str:
    """The message of a `hidden_overflow` that a replay has found. `hider` is an op and its line."""
    origin_op = replay.origin_op
    assert origin_op
    layer = f" in layer {origin_op.layer}" if origin_op.layer else ""
    line = f" at {origin_op.file}:{origin_op.line} ({origin_op.source})" if origin_op.file else ""
    general = (
        framework.advice.float16_forward if origin_op.dtype == "float16" else "Bound that value."
    )
    advice = tried.fix(replay, Cause("float16_overflow", "", [], general, trial="wider"))
    return (
        f"A value overflowed{layer}{line}, and {hider} made it finite again, so the result may be "
        f"far off. {describe(origin_op, framework)} {advice}"
    )


def nearest_to_float16(tensors: Sequence[Tensor], values: Floats) -> Iterator[str]:
    """A note on one call's rows. A container has the output of its last layer, and is left out."""
    largest = limits("float16").largest
    peaks: dict[float, str] = {}
    for tensor, row in zip(tensors, values.T, strict=True):
        is_output = tensor.phase == "activation" and ":input" not in tensor.name and tensor.layer
        peak = np.inf if row[stats.POSINF] else np.fmax(row[stats.MAX], -row[stats.MIN])
        is_mask = row[stats.MIN] <= -0.99 * limits(tensor.dtype).largest and row[stats.MAX] <= 0
        if is_output and peak > 0 and not row[stats.NAN] and not is_mask:
            peaks.setdefault(float(peak), tensor.name)
    listed = [
        f"{peaks[peak]} ({number(peak)}, {peak / largest:.0%})"
        if peak < np.inf
        else f"{peaks[peak]} (past it)"
        for peak in sorted(peaks, reverse=True)[:_LISTED]
    ]
    if listed:
        yield f"Nearest to float16's limit of {number(largest)}: {', '.join(listed)}."
