"""Records what layers are handed and what they return."""

import dataclasses
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tb_nan_plugin.format.schema import Phase, Tensor
from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.graph_walk import RESHAPES, is_symbolic, source
from tb_nan_plugin.recording.tensorflow.base.keras_private import Layer
from tb_nan_plugin.recording.tensorflow.base.origins import InLayer
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import is_taped, tf
from tb_nan_plugin.recording.tensorflow.measure.subjects import is_measurable
from tb_nan_plugin.recording.tensorflow.tracing import calls
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe
from tb_nan_plugin.recording.tensorflow.tracing.trace import Trace
from tb_nan_plugin.recording.tensorflow.tracing.weights import Weights


@dataclass(frozen=True)
class _Running:
    layer: Layer
    path: str  # empty for the one model that is being recorded
    quiet: bool  # inside a recurrent layer, which would be probed once for each time step

    @property
    def title(self) -> str:
        return self.path or str(self.layer.name)


class LayerHooks:
    """Stands in for `Layer.__call__` while a step is traced."""

    def __init__(self, trace: Trace, weights: Weights) -> None:
        self._trace, self._weights = trace, weights
        self._stacks: dict[int, list[_Running]] = {}
        self.outputs: list[tf.Tensor] = []  # of the outermost layers
        self.in_backward_pass: set[int] = set()  # threads
        self.outermost_only = False  # whether inner layers get no rows

    @property
    def _stack(self) -> list[_Running]:
        return self._stacks.setdefault(threading.get_ident(), [])

    def call(self, original: Callable[..., Any], layer: Layer, *args: Any, **kwargs: Any) -> Any:
        stack, trace = self._stack, self._trace
        parent = stack[-1] if stack else None
        if threading.get_ident() in self.in_backward_pass or (parent and parent.layer is layer):
            return original(layer, *args, **kwargs)
        if trace.before_layer:
            trace.before_layer(layer)
        quiet = parent is not None and (
            self.outermost_only or parent.quiet or keras_private.is_recurrent(parent.layer)
        )
        running = _Running(
            layer, self._weights.path_of(layer, parent.path if parent else None), quiet
        )
        if running.path and not any(_is_stock_layer(outer.layer) for outer in stack):
            trace.origins.layers[running.path] = None
        inputs: tuple[str, ...] = ()
        if not running.quiet:
            with trace.guard(f"the input of layer {running.title}"):
                inputs = self._record_inputs(parent, running, (args, kwargs))
        stack.append(running)
        try:
            with trace.origins.marking(InLayer(running.title)):
                output = original(layer, *args, **kwargs)
        finally:
            stack.pop()
        with trace.guard(f"the output of layer {running.title}"):
            self._weights.note_layer(layer, running.path)
            if not running.quiet:
                self._record_output(parent, running, output, inputs)
        return output

    def tape_entry(
        self,
        original: Callable[..., Any],
        op_type: str,
        output_tensors: object,
        input_tensors: object,
        backward_function: Callable[..., Any],
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """A custom gradient or a tf.function has no forward op to find its layer by."""
        mark = InLayer(self._stack[-1].title) if self._stack else None

        def backward(*gradients: Any) -> Any:
            with self._trace.origins.marking(mark):
                return backward_function(*gradients)

        function = backward if mark and callable(backward_function) else backward_function
        return original(op_type, output_tensors, input_tensors, function, *args, **kwargs)

    def attention(self, logits: tf.Tensor) -> None:
        running = self._stack[-1] if self._stack else None
        if running and not running.quiet:
            name = self._trace.name(f"{running.title}:logits", "activation")
            tensor = Tensor(
                name, "activation", "attention", layer=running.title, group=running.title
            )
            self._trace.add([Probe(tensor, logits)])

    def rows_of(self, value: tf.Tensor) -> list[Probe]:
        """The forward rows that hold `value`, perhaps before a cast or a reshape."""
        while True:
            found = self._trace.probes_of(value, lambda t: t.phase in ("input", "activation"))
            if found or not is_symbolic(value) or value.op.type not in (*RESHAPES, "Cast"):
                return found
            value = value.op.inputs[0]

    def _record_inputs(
        self, parent: _Running | None, running: _Running, nest: object
    ) -> tuple[str, ...]:
        """An input that no layer returned was made by the code around this one. It gets a row."""
        names = []
        for value in filter(_is_float, tf.nest.flatten(nest)):
            if parent and keras_private.is_attention_softmax(parent.layer, running.layer):
                self.attention(value)
            if not self.rows_of(value) and not (parent and _is_stock_layer(parent.layer)):
                started = any(p.tensor.phase == "activation" for p in self._trace.replica().probes)
                phase: Phase = "activation" if parent or started else "input"
                name = self._trace.name(f"{running.title}:input", phase)
                producer = parent.title if parent else None
                tensor = Tensor(name, phase, layer=producer, group=producer)
                shown = self._trace.scope.shows(running.path or None)
                self._trace.add([Probe(tensor, value, shown=shown, taped=_is_taped(value))])
            names += [probe.tensor.name for probe in self.rows_of(value)]
        return tuple(names)

    def _record_output(
        self, parent: _Running | None, running: _Running, output: object, inputs: tuple[str, ...]
    ) -> None:
        trace = self._trace
        found = [(path, value) for path, value in calls.leaves(output) if _is_float(value)]
        for path, value in found:
            if running.path or not trace.probes_of(value):
                name = running.title + (path.replace("/", ":") if len(found) > 1 else "")
                logits = keras_private.fused_logits(value)
                softmax = type(running.layer).__name__ == "Softmax" or (
                    logits is not None and not _is_sigmoid(value, running.layer)
                )
                tensor = Tensor(
                    trace.name(name, "activation"),
                    "activation",
                    layer=running.title,
                    group=parent.title if parent else None,
                    inputs=inputs,
                    traits=("softmax",) if softmax else (),
                )
                trace.add([Probe(tensor, value, taped=_is_taped(value))])
            if parent is None:
                for probe in self.rows_of(value):
                    probe.tensor = dataclasses.replace(
                        probe.tensor, traits=(*probe.tensor.traits, "output")
                    )
                self.outputs.append(value)


def _is_stock_layer(layer: Layer) -> bool:
    return keras_private.is_stock(layer) and not keras_private.is_model(layer)


def _is_sigmoid(output: tf.Tensor, layer: Layer) -> bool:
    if is_symbolic(output):
        return bool(source(output, RESHAPES).op.type == "Sigmoid")
    return getattr(getattr(layer, "activation", None), "__name__", "") == "sigmoid"


def _is_float(value: tf.Tensor) -> bool:
    return is_measurable(value) and bool(value.dtype.is_floating)


def _is_taped(value: tf.Tensor) -> bool:
    return isinstance(value, tf.Tensor) and is_taped(value)
