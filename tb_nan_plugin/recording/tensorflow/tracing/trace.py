"""The record of one traced step: its probes, and which code made which op."""

import contextlib
import dataclasses
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from tb_nan_plugin.format.schema import Key, Phase, Tensor
from tb_nan_plugin.recording.names import unused
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.tensorflow.base import tensorflow_private
from tb_nan_plugin.recording.tensorflow.base.graph_walk import components, is_symbolic
from tb_nan_plugin.recording.tensorflow.base.keras_private import Layer, Model
from tb_nan_plugin.recording.tensorflow.base.origins import OpOrigins
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import current_graph, tf
from tb_nan_plugin.recording.tensorflow.tracing import calls
from tb_nan_plugin.recording.tensorflow.tracing.measuring import Measuring, Sampling
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe

_thread = threading.local()
_running: list["Trace"] = []


def active() -> "Trace | None":
    """The step that this thread is tracing, or that started this thread to trace a replica."""
    trace: Trace | None = getattr(_thread, "trace", None)
    if trace is None and _running and tf.distribute.has_strategy():
        graphs = list(tensorflow_private.outer_graphs(current_graph())) or [None]
        trace = next((t for t in reversed(_running) if t.graph in graphs), None)
    return trace if trace and not trace.busy and trace.is_of_this_process else None


@dataclass(frozen=True)
class Scope:
    """What a Monitor wants recorded."""

    models: Sequence[Model]
    options: Options
    has_optimizer: bool
    holds: bool  # whether updates are put under a branch
    sampling: Sampling | None  # under detail="sampled"
    worker: int
    workers: int
    first_replica: int
    prefix: str = ""  # sets the rows of a second function apart
    first_stage: int = 0
    masks: dict[int, bool] = field(default_factory=dict)  # by weight; see weights.py

    @property
    def light(self) -> bool:
        return self.options.detail == "light"

    def shows(self, layer: str | None) -> bool:
        return layer is None or self.options.shows(layer)


@dataclass
class Replica:
    number: int
    stage: int
    updated: bool = False  # since the last forward tensor
    probes: list[Probe] = field(default_factory=list)


class Trace:
    """Collects the probes that the hooks make during one step, and gives each its place."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.graph = current_graph()
        self.probes: list[Probe] = []
        self.origins = OpOrigins()
        self.measuring = Measuring(self.graph, self.origins, scope.sampling, light=scope.light)
        self.hazards: dict[str, tuple[str | None, str]] = {}
        self.faults: dict[str, Exception] = {}  # by consequence, for the session to report
        self.before_layer: Callable[[Layer], None] | None = None
        self.cleanup = contextlib.ExitStack()
        self._process = os.getpid()
        self._replicas: dict[int, Replica] = {}
        self._keys: dict[Key, Probe] = {}
        self._call_names: dict[Key, str] = {}
        self._by_value: dict[int, list[Probe]] = defaultdict(list)

    @property
    def busy(self) -> bool:
        """While our own ops are made, the hooks stand aside."""
        return self.measuring.busy

    @property
    def is_of_this_process(self) -> bool:
        """A child that is forked during a step inherits the patches, which stand aside there."""
        return self._process == os.getpid()

    @property
    def wants_layers(self) -> bool:
        """A graph has them in any case, for a replay. An eager step would only keep them alive."""
        sampling = self.scope.sampling
        return self.graph is not None or (sampling.taken if sampling else not self.scope.light)

    @property
    def has_calls(self) -> bool:
        return bool(self._call_names)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        outer, _thread.trace = getattr(_thread, "trace", None), self
        _running.append(self)
        try:
            with self.cleanup:
                yield
        finally:
            _thread.trace = outer
            _running.remove(self)

    @contextlib.contextmanager
    def guard(self, what: str) -> Iterator[None]:
        """A fault of ours costs part of the record, never the training step."""
        try:
            yield
        except Exception as error:
            self.fault(what, error)

    def fault(self, what: str, error: Exception) -> None:
        self.faults.setdefault(f"Not recorded: {what}", error)

    def release(self) -> None:
        """Lets go of an eager step's tensors, which its plan would otherwise keep alive."""
        for probe in self.probes:
            probe.value = None
        self._by_value.clear()

    def accepts_here(self) -> bool:
        """False in graphs that are not part of the step, such as those Keras infers shapes in."""
        graph = current_graph()
        if self.graph is None or graph is None:
            return graph is self.graph
        for outer in tensorflow_private.outer_graphs(graph):
            if self.measuring.waits_in(outer):
                return True
            if not tensorflow_private.is_branch_or_loop(outer):
                break
        return False

    def replica(self, number: int | None = None) -> Replica:
        """By default the one whose code is running. Numbers count through all the workers."""
        if number is None:
            number = self.scope.first_replica + (tensorflow_private.replica_id() or 0)
        return self._replicas.setdefault(number, Replica(number, self.scope.first_stage))

    def name(self, name: str, phase: Phase, replica: int | None = None) -> str:
        """A name that no row of this phase has yet."""
        number = self.replica(replica).number
        return unused(self.scope.prefix + name, lambda n: (n, phase, number, False) in self._keys)

    def add(
        self, probes: Sequence[Probe], replica: int | None = None, stage: int | None = None
    ) -> None:
        """Takes probes that are measured together."""
        state = self.replica(replica)
        for probe in probes:
            if probe.tensor.phase == "activation" and state.updated:
                state.stage, state.updated = state.stage + 1, False
            probe.tensor = dataclasses.replace(
                probe.tensor,
                dtype=probe.tensor.dtype if probe.value is None else probe.value.dtype.name,
                replica=state.number,
                worker=self.scope.worker,
                stage=state.stage if stage is None else stage,
                order=2 * len(state.probes) + 1,  # leaves room for logits that are found later
            )
            probe.shown &= self.scope.shows(probe.tensor.layer) or probe.tensor.phase == "input"
            self.probes.append(probe)
            state.probes.append(probe)
            self._keys.setdefault(probe.tensor.key, probe)
            if probe.value is not None:
                self._by_value[id(probe.value)].append(probe)
        self.measuring.take(probes)

    def probes_of(
        self, value: object, wanted: Callable[[Tensor], object] = lambda _: True
    ) -> list[Probe]:
        return [probe for probe in self._by_value.get(id(value), []) if wanted(probe.tensor)]

    def add_call(self, call: calls.SummaryCall) -> None:
        """A summary call inside the step. Calls with one name merge; our own rows stay apart."""
        for group in call.groups:
            probes = []
            for tensor, value in group.rows:
                value = calls.as_tensor(value)
                if self.graph is not None and not all(_is_here(part) for part in components(value)):
                    value = tf.nest.map_structure(tf.identity, value, expand_composites=True)
                tensor = self._renamed(tensor)
                probes.append(Probe(tensor, value, calls.extras_of(tensor), group.axis, light=True))
            if group.total:
                probes.append(Probe(self._renamed(group.total), members=list(probes), light=True))
            self.add(probes)

    def _renamed(self, tensor: Tensor) -> Tensor:
        key = (tensor.name, tensor.phase, self.replica().number, False)
        if key not in self._call_names:
            self._call_names[key] = self.name(tensor.name, tensor.phase or "activation")
        return dataclasses.replace(tensor, name=self._call_names[key])


def _is_here(tensor: tf.Tensor) -> bool:
    return is_symbolic(tensor) and tensor.graph is current_graph()
