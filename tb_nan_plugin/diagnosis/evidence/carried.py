"""Tells a state that the loop feeds back, as that of an RNN, from the data."""

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.timeline import Timeline

_STEPS, _FEWEST = 8, 2  # that are compared, and that must agree


def carried_inputs(timeline: Timeline) -> set[Tensor]:
    """The inputs that are an output of the step before, going by their norms."""
    inputs = timeline.select(lambda t: t.phase == "input" and not t.plain and "float" in t.dtype)
    outputs = timeline.select(lambda t: t.phase == "activation" and t.has("output"))
    if not inputs or not outputs:
        return set()
    norms = timeline.head(inputs + outputs, _STEPS).values[stats.NORM]
    given, made = norms[: len(inputs), None, 1:], norms[None, len(inputs) :, :-1]
    changes = given != norms[: len(inputs), None, :-1]  # A constant may equal another by design.
    matches = (np.isclose(given, made, rtol=1e-5, atol=0) & changes).sum(axis=2).max(axis=1)
    return {timeline.tensors[c] for c, n in zip(inputs, matches, strict=True) if n >= _FEWEST}
