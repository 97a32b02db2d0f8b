"""A finished trace: how to read the vector that its step returns."""

from functools import cached_property
from typing import Any

import numpy as np

from tb_nan_plugin.diagnosis.failing import HOPELESS_SCALE, Judge
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.tracing.probe import Layout, Probe
from tb_nan_plugin.recording.tracing.trace import Trace


class Plan:
    def __init__(self, trace: Trace, slots: dict[Probe, int]) -> None:
        self.trace = trace
        light = trace.scope.light
        self.layout = Layout([p for p in trace.probes if p.shown and (p.light or not light)], slots)
        self.program: Any = None  # how to run the step again, if that is wanted

    @cached_property
    def judge(self) -> Judge:
        return Judge(list(self.layout.tensors))

    def skips(self, measured: Floats) -> bool:
        return bool(self.judge.skipped(self._judged(measured)).any())

    def fails(self, measured: Floats) -> bool:
        """Whether the step with the measurements `[slot, field]` fails."""
        if not np.count_nonzero(measured[:, stats.NON_FINITE]):
            return False
        values = self._judged(measured)
        hopeless = self.judge.skipped(values) & (self.judge.scale(values) <= HOPELESS_SCALE)
        return bool(self.judge.failing(values).any() or hopeless.any())

    def _judged(self, measured: Floats) -> Floats:
        return self.layout.expand(measured[None])[:, self.judge.columns]
