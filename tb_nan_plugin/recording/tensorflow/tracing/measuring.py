"""Adds the kernel's ops for a step's probes, and brings the results out of nested graphs."""

import contextlib
from collections.abc import Iterator, Sequence

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.tensorflow import measure as kernel
from tb_nan_plugin.recording.tensorflow.base.graph_walk import (
    RESHAPES,
    components,
    is_symbolic,
    source,
)
from tb_nan_plugin.recording.tensorflow.base.origins import OURS, OpOrigins
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import (
    current_graph,
    off_tape,
    scratch_variable,
    tf,
)
from tb_nan_plugin.recording.tensorflow.measure.subjects import Subject, subject
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe

Slots = dict[Probe, int]  # each probe's row in a table of measurements


class Sampling:
    """Tells a step whether to measure its layers, so that one trace serves both kinds of step.

    It does so by a variable's shape. The host knows that without waiting for the device, and XLA
    compiles the step once for each shape, with no branch left in it.
    """

    def __init__(self) -> None:
        self._variable, self.taken = scratch_variable([0.0, 0.0], [None]), True

    def set(self, *, taken: bool) -> None:
        if taken != self.taken:
            self._variable.assign([0.0] * (1 + taken))
            self.taken = taken

    def is_taken(self) -> tf.Tensor:
        return tf.reshape(tf.raw_ops.VariableShape(input=self._variable.handle), []) > 1


class Measuring:
    """In a function, probes wait for its end, when more is known about them.

    A branch or a loop cannot wait, and nothing leaves it but through a variable.
    """

    def __init__(
        self, root: tf.Graph | None, origins: OpOrigins, sampling: Sampling | None, *, light: bool
    ) -> None:
        self._sampling = sampling
        self.busy = False
        self.scratch: list[tuple[tf.Variable, Slots]] = []
        self._parts: list[tuple[tf.Tensor, Slots]] = []  # measured before the end
        self._root, self._origins, self._light = root, origins, light
        self._waiting: dict[tf.Graph | None, list[Probe]] = {root: []}
        self._wanted: set[Probe] = set()

    def waits_in(self, graph: tf.Graph | None) -> bool:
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

    def leave_branch(self) -> tuple[tf.Tensor, Slots]:
        """For a branch of ours, which returns the measurements to `add_part`."""
        with self.our_ops():
            return self._measure(self._waiting.pop(current_graph()))

    def add_part(self, measured: tf.Tensor, slots: Slots) -> None:
        self._parts.append((measured, slots))

    def can_measure_now(self, probe: Probe) -> bool:
        waits = probe.value is not None and probe.graph is self._root and self._is_measured(probe)
        return waits and not any(probe in slots for _, slots in self._parts)

    def measure_now(self, probes: list[Probe]) -> tf.Tensor:
        """`[probe, field]`, for the step itself to act on. They are not measured again."""
        measured, slots = self._measure(probes)
        self.add_part(measured, slots)
        self._waiting[self._root] = [p for p in self._waiting[self._root] if p not in slots]
        return tf.gather(measured, tf.constant([slots[probe] for probe in probes], tf.int32))

    def finish(self, only: list[Probe] | None = None) -> tuple[tf.Tensor, Slots]:
        """The measurements `[slot, field]` of all probes, or `only` of some."""
        with self.our_ops():
            waiting = self._waiting.pop(self._root)
            if only is not None:
                return self._measure(only)
            self.add_part(*self._measure(waiting))
            for variable, own in self.scratch:
                self.add_part(variable.read_value(), own)
                variable.assign(stats.blank(variable.shape[0]).T)
            slots, offset = {}, 0
            for measured, own in self._parts:
                slots.update({probe: offset + slot for probe, slot in own.items()})
                offset += measured.shape[0]
            return tf.concat([measured for measured, _ in self._parts], 0), slots

    def _through_scratch(self, probes: list[Probe]) -> None:
        if not any(map(self._is_measured, probes)):
            return
        with self.our_ops():
            measured, slots = self._measure(probes)
            variable = scratch_variable(stats.blank(measured.shape[0]).T)
            variable.assign(kernel.merge(tf.stack([variable.read_value(), measured])))
            self.scratch.append((variable, slots))

    def _is_measured(self, probe: Probe) -> bool:
        return probe in self._wanted or (probe.shown and (probe.light or not self._light))

    def _measure(self, probes: list[Probe]) -> tuple[tf.Tensor, Slots]:
        probes = list(filter(self._is_measured, probes))
        if not self._sampling or not any(probe.of_layer for probe in probes):
            subjects, slots = _subjects(probes)
            return kernel.measure(subjects), slots
        subjects, slots = _subjects([probe for probe in probes if not probe.of_layer])
        layers, places = _subjects([probe for probe in probes if probe.of_layer])
        slots |= {probe: len(subjects) + place for probe, place in places.items()}
        sampled = kernel.measure_if(self._sampling.is_taken(), layers)
        return tf.concat([kernel.measure(subjects), sampled], 0), slots

    @contextlib.contextmanager
    def our_ops(self) -> Iterator[None]:
        self.busy = True
        try:
            with off_tape(), self._origins.marking(OURS), tf.name_scope("numerics"):
                yield
        finally:
            self.busy = False


def _subjects(probes: list[Probe]) -> tuple[list[Subject], Slots]:
    """A value that is probed twice, or only reshaped in between, is reduced once."""
    slots: Slots = {}
    known: dict[tuple[int, str, Probe | None], int] = {}
    subjects: list[Subject] = []
    for probe in probes:
        value = probe.value if probe.extras in ("gap", "zeros") else source(probe.value, RESHAPES)
        key = (id(value), f"{probe.extras}{probe.axis}", probe.scale)
        if key not in known:
            known[key] = len(subjects)
            subjects.append(subject(value, probe.extras, probe.axis))
        slots[probe] = known[key]
    return subjects, slots
