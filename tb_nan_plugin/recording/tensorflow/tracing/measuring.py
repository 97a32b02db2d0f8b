"""Adds the kernel's ops for a step's probes, and brings the results out of nested graphs."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.tensorflow import kernel
from tb_nan_plugin.recording.tensorflow.graph_walk import RESHAPES, components, is_symbolic, source
from tb_nan_plugin.recording.tensorflow.kernel.subjects import Subject, subject
from tb_nan_plugin.recording.tensorflow.tensorflow_private import (
    current_graph,
    off_tape,
    scratch_variable,
    tf,
)
from tb_nan_plugin.recording.tensorflow.tracing.origins import OURS, OpOrigins
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe


class Measuring:
    """In a function, probes wait for its end, when more is known about them.

    A branch or a loop cannot wait, and nothing leaves it but through a variable.
    """

    def __init__(self, root: Any, origins: OpOrigins, *, light: bool) -> None:
        self.busy = False
        self.scratch: list[tuple[Any, dict[Probe, int]]] = []
        self._root, self._origins, self._light = root, origins, light
        self._waiting: dict[Any, list[Probe]] = {root: []}
        self._wanted: set[Probe] = set()

    def waits_in(self, graph: Any) -> bool:
        return graph in self._waiting

    def is_waiting(self, probe: Probe) -> bool:
        return self.waits_in(probe.graph)

    def take(self, probes: Sequence[Probe]) -> None:
        self._wanted.update(member for probe in probes if probe.light for member in probe.members)
        now: list[Probe] = []
        for probe in (probe for probe in probes if probe.value is not None):
            part = components(probe.value)[0]
            probe.graph = part.graph if is_symbolic(part) else current_graph()
            self._waiting.get(probe.graph, now).append(probe)
        self._through_scratch(now)

    def enter_function(self) -> None:
        self._waiting[current_graph()] = []

    def leave_function(self) -> None:
        self._through_scratch(self._waiting.pop(current_graph()))

    def finish(self) -> tuple[Any, dict[Probe, int]]:
        """The measurements `[slot, field]`, and each probe's slot."""
        with self._our_ops():
            measured, slots = self._measure(self._waiting.pop(self._root))
            parts = [measured]
            for variable, own in self.scratch:
                offset = sum(part.shape[0] for part in parts)
                slots.update({probe: offset + slot for probe, slot in own.items()})
                parts.append(variable.read_value())
                variable.assign(stats.blank(variable.shape[0]).T)
            return tf.concat(parts, 0), slots

    def _through_scratch(self, probes: list[Probe]) -> None:
        if not any(map(self._is_measured, probes)):
            return
        with self._our_ops():
            measured, slots = self._measure(probes)
            variable = scratch_variable(stats.blank(measured.shape[0]).T)
            variable.assign(kernel.merge(tf.stack([variable.read_value(), measured])))
            self.scratch.append((variable, slots))

    def _is_measured(self, probe: Probe) -> bool:
        return probe in self._wanted or (probe.shown and (probe.light or not self._light))

    def _measure(self, probes: list[Probe]) -> tuple[Any, dict[Probe, int]]:
        """A value that is probed twice, or only reshaped in between, is reduced once."""
        slots: dict[Probe, int] = {}
        known: dict[tuple[int, str, Probe | None], int] = {}
        subjects: list[Subject] = []
        for probe in filter(self._is_measured, probes):
            value = (
                probe.value if probe.extras in ("gap", "zeros") else source(probe.value, RESHAPES)
            )
            key = (id(value), f"{probe.extras}{probe.axis}", probe.scale)
            if key not in known:
                known[key] = len(subjects)
                subjects.append(subject(value, probe.extras, probe.axis))
            slots[probe] = known[key]
        return kernel.measure(subjects), slots

    @contextlib.contextmanager
    def _our_ops(self) -> Iterator[None]:
        self.busy = True
        try:
            with off_tape(), self._origins.marking(OURS), tf.name_scope("numerics"):
                yield
        finally:
            self.busy = False
