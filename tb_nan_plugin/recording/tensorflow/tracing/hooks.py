"""Puts every hook in place around one step, and takes it away again."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.log.privacy import traits_of_input
from tb_nan_plugin.recording.patches import Hook
from tb_nan_plugin.recording.tensorflow.base import keras_private, tensorflow_private
from tb_nan_plugin.recording.tensorflow.base.cells import cells_of, local_values, written_by
from tb_nan_plugin.recording.tensorflow.base.graph_walk import is_symbolic
from tb_nan_plugin.recording.tensorflow.base.keras_private import KerasStep
from tb_nan_plugin.recording.tensorflow.base.origins import Body, GradientCall
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import Function, patched, tf
from tb_nan_plugin.recording.tensorflow.measure.subjects import is_measurable
from tb_nan_plugin.recording.tensorflow.tracing.hold import Gate, Holds
from tb_nan_plugin.recording.tensorflow.tracing.layers import LayerHooks
from tb_nan_plugin.recording.tensorflow.tracing.measuring import Slots
from tb_nan_plugin.recording.tensorflow.tracing.optimizers import OptimizerHooks
from tb_nan_plugin.recording.tensorflow.tracing.outputs import Outputs
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe
from tb_nan_plugin.recording.tensorflow.tracing.results import Results
from tb_nan_plugin.recording.tensorflow.tracing.tapes import TapeHooks
from tb_nan_plugin.recording.tensorflow.tracing.trace import Trace, active
from tb_nan_plugin.recording.tensorflow.tracing.weights import Weights

_TARGETS = ("y", "ys", "label", "labels", "target", "targets")
_HANDING_ON = ("Add", "AddV2", "Sub")  # Their gradient functions may return what they were given.


Batch = Sequence[tuple[str, object]]  # each leaf of a step's arguments, with its name


class Hooks:
    """All the hooks of one trace. With a `gate`, updates can be held back: see hold.py."""

    def __init__(self, trace: Trace, gate: Gate | None = None) -> None:
        self.trace = trace
        self.weights = Weights(trace)
        self.layers = LayerHooks(trace, self.weights)
        self.outputs = Outputs(trace, self.layers)
        self.results = Results(trace, self.layers, self.outputs)
        self.tapes = TapeHooks(trace, self.layers, self.outputs, self.weights)
        self.holds = Holds(trace, self.weights, gate)
        self.optimizers = OptimizerHooks(trace, self.tapes, self.weights, self.holds)
        self._clones: dict[int, tuple[Function, Function]] = {}
        self._judged_by: list[Probe] | None = None  # if the step is an evaluation

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        trace = self.trace
        with trace.running():
            _installed[trace] = self
            trace.cleanup.callback(_installed.pop, trace)
            for what, targets, hook in _PATCHES + (_GRAPH_PATCHES if trace.graph else ()):
                with trace.guard(what):
                    for owner, name in targets():
                        trace.cleanup.enter_context(patched(owner, name, hook))
            yield

    def before(self, batch: Batch) -> None:
        """The step is about to begin."""
        trace = self.trace
        with trace.guard("the inputs"):
            for name, value in batch:
                for number, part in enumerate(local_values(value)):
                    if is_measurable(part):
                        replica = trace.scope.first_replica + number
                        target = any(w in _TARGETS for w in name.split("/")[0].split("_"))
                        tensor = Tensor(
                            trace.name(name, "input", replica),
                            "input",
                            "target" if target else "value",
                            traits=traits_of_input(tuple(getattr(part, "shape", None) or ())),
                        )
                        trace.add([Probe(tensor, part)], replica)

    def after(self, result: object, keras_step: KerasStep | None) -> bool:
        """The step has returned. Gives whether it trains, and is no evaluation."""
        trace = self.trace
        trains = keras_step == "train" if keras_step else self._trains()
        if trains:
            with trace.guard("the gradients"):
                self.optimizers.record_unapplied()
        else:
            self._judged_by = []
            with trace.guard("the results"):
                only = ["loss"] if keras_step == "test" else None  # The rest are metrics.
                self._judged_by = self.results.record(result, only)
                self._judged_by += self.results.exposed_inputs()
        with trace.guard("the weights"):
            self.weights.record(trace.replica().stage)
        return trains

    def measure(self) -> tuple[tf.Tensor, Slots]:
        """Adds the kernel's ops, once the hooks are gone."""
        with self.trace.guard("anything in this step"):
            return self.trace.measuring.finish(self._judged_by)
        self.trace.probes.clear()
        return tf.zeros([0, stats.FIELDS], tf.float64), {}

    def _trains(self) -> bool:
        """With no optimizer to tell by, a function of summary calls counts as a step."""
        trace = self.trace
        if self.tapes.count or self.optimizers.count:
            return True
        if any(probe.tensor.phase in ("gradient", "clip") for probe in trace.probes):
            return True
        if trace.has_calls and not trace.scope.has_optimizer:
            return True
        if trace.graph is None:
            return False
        trained = cells_of(variable for variable in trace.graph.variables if variable.trainable)
        return bool(trained.keys() & written_by(trace.graph.get_operations(), trace.graph).keys())

    def crossentropy(
        self,
        original: Callable[..., Any],
        output: tf.Tensor,
        from_logits: bool,
        squash: str,
        *rest: Any,
    ) -> Any:
        with self.trace.guard("the logits"):
            self.outputs.crossentropy(output, from_logits, squash)
        return original(output, from_logits, squash, *rest)

    def attention(
        self, original: Callable[..., Any], logits: tf.Tensor, *args: Any, **kwargs: Any
    ) -> Any:
        with self.trace.guard("the attention logits"):
            self.layers.attention(logits)
        return original(logits, *args, **kwargs)

    def function(
        self, original: Callable[..., Any], function: Function, *args: Any, **kwargs: Any
    ) -> Any:
        """A tf.function inside the step is traced as a copy, so that its own traces stay clean."""
        if id(function) not in self._clones:
            copy = function
            with self.trace.guard(
                f"the inside of {getattr(function, '__name__', 'a tf.function')}"
            ):
                copy = tensorflow_private.clone(function, self._as_nested_function)
            self._clones[id(function)] = (function, copy)
        return original(self._clones[id(function)][1], *args, **kwargs)

    def _as_nested_function(self, inner: Callable[..., Any]) -> Callable[..., Any]:
        def nested(*args: Any, **kwargs: Any) -> Any:
            self.trace.measuring.enter_function()
            result = inner(*args, **kwargs)
            with self.trace.guard("the inside of a tf.function"):
                self.trace.measuring.leave_function()
            return result

        return nested


_installed: dict[Trace, Hooks] = {}


class _Original:
    """The patched function, which notes how far a hook got with calling it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.called = False
        self.results: list[Any] = []

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self.called = True
        self.results.append(self._function(*args, **kwargs))
        return self.results[-1]


def _through(what: str, find: Callable[[Hooks], Hook]) -> Hook:
    """A hook that serves whichever step its thread is tracing, and stands aside elsewhere.

    After a fault in it, the original is called exactly once. Only a graph that is left half built
    lets the fault through, to `StepFunction`, which then traces the step without us.
    """

    def hook(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        trace, call = active(), _Original(original)
        if trace is not None:
            try:
                if trace.accepts_here():
                    return find(_installed[trace])(call, *args, **kwargs)
            except Exception as error:
                if call.called and (trace.graph is not None or not call.results):
                    raise
                trace.fault(what, error)
        return call.results[-1] if call.results else original(*args, **kwargs)

    return hook


def _update(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Gradients and variables may come in iterators, which only one reader could use."""

    def listed(argument: object) -> object:
        return list(argument) if isinstance(argument, Iterator) else argument

    hook = _through("the gradients", lambda h: h.optimizers.apply)
    return hook(original, *map(listed, args), **{k: listed(v) for k, v in kwargs.items()})


def _gradient_function(original: Callable[..., Any], registry: object, name: str) -> Any:
    """Notes the ops that each gradient function makes, so that they lead back to a source line."""
    function, trace = original(registry, name), active()
    if function is None or trace is None or registry is not tensorflow_private.GRADIENT_REGISTRY:
        return function

    def noting(op: tf.Operation, *gradients: tf.Tensor) -> Any:
        call = None
        with trace.guard("the lines of the backward pass"):
            call = GradientCall(op, gradients, _last_op_beside(op))
        if call is None:
            return function(op, *gradients)
        with trace.origins.marking(call):
            results = function(op, *gradients)
            if op.type in _HANDING_ON:  # A trial must tell the operands' gradients apart.
                results = [tf.identity(g) if g is gradients[0] else g for g in results]
        call.outgoing = results if isinstance(results, list | tuple) else [results]
        trace.origins.gradient_calls.append(call)
        return results

    return noting


def _last_op_beside(op: tf.Operation) -> int:
    """In the graph of its inputs. A tape's stand-in for an op has no graph of its own."""
    graphs = (tensor.graph for tensor in op.inputs or () if is_symbolic(tensor))
    return max(map(tensorflow_private.last_op_id, graphs), default=0)


def _function_from_graph(
    original: Callable[..., Any], name: str, graph: tf.Graph, *args: Any, **kwargs: Any
) -> Any:
    if trace := active():
        with trace.guard("the inside of a branch, a loop or a tf.function"):
            trace.origins.bodies[name] = Body.of(graph)
    return original(name, graph, *args, **kwargs)


_Patch = tuple[str, Callable[[], Iterable[keras_private.Target]], Hook]


def _patch(
    what: str, targets: Callable[[], Iterable[keras_private.Target]], find: Callable[[Hooks], Hook]
) -> _Patch:
    return what, targets, _through(what, find)


_PATCHES: tuple[_Patch, ...] = (
    _patch("layers", keras_private.layer_calls, lambda h: h.layers.call),
    _patch("logits", keras_private.crossentropy_inputs, lambda h: h.crossentropy),
    _patch("attention logits", keras_private.attention_masking, lambda h: h.attention),
    _patch("losses", keras_private.loss_calls, lambda h: h.results.loss),
    _patch("the loss scale", keras_private.loss_scalings, lambda h: h.tapes.scale_loss),
    _patch("the loss", lambda: [(tf.GradientTape, "gradient")], lambda h: h.tapes.gradient),
    ("clipping", keras_private.optimizer_updates, _update),
)
_GRAPH_PATCHES: tuple[_Patch, ...] = (
    _patch("nested functions", lambda: [(Function, "__call__")], lambda h: h.function),
    _patch("layers", lambda: tensorflow_private.TAPE_ENTRIES, lambda h: h.layers.tape_entry),
    ("source lines", lambda: [tensorflow_private.REGISTRY_LOOKUP], _gradient_function),
    ("source lines", lambda: [tensorflow_private.FUNCTION_FROM_GRAPH], _function_from_graph),
)
