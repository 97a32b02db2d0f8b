"""A finished trace: how to read the vector that its step returns."""

from typing import Any

from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe, ProbeLayout
from tb_nan_plugin.recording.tensorflow.tracing.trace import Trace


class Plan:
    def __init__(self, trace: Trace, slots: dict[Probe, int]) -> None:
        self.trace = trace
        light = trace.scope.light
        self.layout = ProbeLayout(
            [p for p in trace.probes if p.shown and (p.light or not light)], slots
        )
        self.program: Any = None  # how to run the step again, if that is wanted
