"""A finished trace: how to read what its step returns, and which variables the step changes."""

import numpy as np

from tb_nan_plugin.diagnosis.evidence.failing import Judge
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.tensorflow.base.cells import Cells, cells_of, written_by
from tb_nan_plugin.recording.tensorflow.base.keras_private import is_foreseeable
from tb_nan_plugin.recording.tensorflow.step.program import Program
from tb_nan_plugin.recording.tensorflow.tracing.hooks import Hooks
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe, ProbeLayout


class Plan:
    """`slots` has the place of each measured probe. An eager step has no `program`."""

    def __init__(
        self, hooks: Hooks, slots: dict[Probe, int], program: Program | None, *, trains: bool
    ) -> None:
        trace = hooks.trace
        self.scope, self.slots, self.program, self.trains = trace.scope, slots, program, trains
        self.faults, self.hazards = trace.faults, trace.hazards
        self.optimizers, self.holds = hooks.optimizers.seen, hooks.holds.made
        self.weights = hooks.weights.by_name()
        shown = [p for p in trace.probes if p.shown and (p.light or not self.scope.light)]
        self._layout = ProbeLayout(shown if trains else list(slots), slots)
        sampled = {p for p in shown if p.of_layer and p in slots and self.scope.sampling and trains}
        self._sampled_slots = np.array([slots[probe] for probe in sampled], np.int64)
        self._without_layers = sampled and ProbeLayout(
            [p for p in shown if p not in sampled], slots
        )
        weights = (p for p in slots if p.tensor.phase == "weight" and p.tensor.role == "variable")
        self.weight_slots = np.array([slots[probe] for probe in weights], np.int64)
        # What the step writes outside its held updates, and in each of them.
        self.loose, self.updated = Cells(), list[Cells]()
        self.foreseeable = False  # whether any failure is sure to hold the last update back
        if program:
            branches = [hold.branch for hold in self.holds]
            ops = program.ops(program.graph)
            self.loose = program.variables_of([op for op in ops if op not in branches])
            self.updated = [program.variables_of([branch]) for branch in branches]
            self.foreseeable = bool(self.holds) and self._is_foreseeable(hooks, program)

    def layout_of(self, measured: Floats) -> ProbeLayout:
        if self._without_layers and not measured[self._sampled_slots, stats.SIZE].any():
            return self._without_layers
        return self._layout

    def _is_foreseeable(self, hooks: Hooks, program: Program) -> bool:
        probes, last = hooks.trace.probes, self.holds[-1]
        deciding = {probes[column] for column in Judge([p.tensor for p in probes]).decisive}
        unchecked = deciding & self.slots.keys() - hooks.holds.checked
        ops = program.ops(program.graph)
        written_later = written_by(ops[ops.index(last.branch) + 1 :], program.graph)
        # There the gradients that may spike come to be only inside the branch.
        late = any(hold.update.clips_other_gradients for hold in self.holds)
        return (
            not (late and self.scope.options.on_spike == "skip")
            and all(is_foreseeable(h.update.optimizer, h.update.variables) for h in self.holds)
            and hooks.optimizers.count == len(self.holds)
            and all(p.tensor.phase == "weight" for p in unchecked)
            and not written_later.keys() & cells_of(self.weights.values()).keys()
        )
