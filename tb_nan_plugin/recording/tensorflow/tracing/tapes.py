"""Records the loss, and the gradient that reaches each layer, from the step's own tape."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.keras_private import (
    Gradient,
    Optimizer,
    Variable,
    storage,
)
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import current_graph, tf
from tb_nan_plugin.recording.tensorflow.tracing.layers import LayerHooks
from tb_nan_plugin.recording.tensorflow.tracing.outputs import Outputs
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe
from tb_nan_plugin.recording.tensorflow.tracing.trace import Trace
from tb_nan_plugin.recording.tensorflow.tracing.weights import Weights


@dataclass(frozen=True)
class Taped:
    """A variable's gradient as the tape gave it."""

    variable: Variable
    gradient: Gradient
    scale: Probe | None
    graph: tf.Graph | None


class TapeHooks:
    def __init__(
        self, trace: Trace, layers: LayerHooks, outputs: Outputs, weights: Weights
    ) -> None:
        self._trace, self._layers, self._outputs, self._weights = trace, layers, outputs, weights
        # By replica and variable, until an optimizer takes them.
        self.unapplied: dict[int, dict[int, list[Taped]]] = defaultdict(lambda: defaultdict(list))
        self.count = 0  # of the gradients taken of variables
        self._scaled: dict[int, tuple[tf.Tensor, tf.Tensor, Probe]] = {}
        self._scales: dict[tuple[int, int], Probe] = {}

    def scale_loss(
        self, original: Callable[..., Any], optimizer: Optimizer, loss: tf.Tensor
    ) -> tf.Tensor:
        scaled = original(optimizer, loss)
        if scaled is not loss and tf.is_tensor(scaled):
            with self._trace.guard("the loss scale"):
                if scale := self.scale_of(optimizer):
                    self._scaled[id(scaled)] = (scaled, loss, scale)
        return scaled

    def scale_of(self, optimizer: Optimizer) -> Probe | None:
        key = (self._trace.replica().number, id(optimizer))
        if key not in self._scales and (scale := keras_private.loss_scale(optimizer)) is not None:
            tensor = Tensor(self._trace.name("loss_scale", "gradient"), "gradient", "loss_scale")
            self._scales[key] = Probe(
                tensor, tf.cast(tf.identity(storage(scale)), tf.float32), light=True
            )
            self._trace.add([self._scales[key]])
        return self._scales.get(key)

    def gradient(
        self,
        original: Callable[..., Any],
        tape: tf.GradientTape,
        target: Any,
        sources: Any,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        flat = tf.nest.flatten(sources)
        variables = [source for source in flat if keras_private.is_variable(source)]
        thread = threading.get_ident()
        # A gradient with respect to inputs, as in a gradient penalty, is part of the forward pass.
        if not variables or target is None or thread in self._layers.in_backward_pass:
            return original(tape, target, sources, *args, **kwargs)
        self.count += 1
        forward: list[Probe] = []
        scale = None
        with self._trace.guard("the loss"):
            scale = self._record_loss(target)
            if self._trace.wants_layers:
                forward = self._downstream_of(variables)
        self._layers.in_backward_pass.add(thread)
        try:
            # The backward pass computes these anyway. As extra sources, they change nothing in it.
            extended = [sources, [probe.value for probe in forward]]
            gradients, grad_outputs = original(tape, target, extended, *args, **kwargs)
        finally:
            self._layers.in_backward_pass.discard(thread)
        with self._trace.guard("the gradients of the layers' outputs"):
            self._trace.add(
                [
                    Probe(
                        replace(p.tensor, phase="gradient", role="backflow", traits=()),
                        g,
                        "norm",
                        scale=scale,
                        shown=p.shown,
                    )
                    for p, g in zip(forward, grad_outputs, strict=True)
                    if g is not None
                ]
            )
            waiting = self.unapplied[self._trace.replica().number]
            for source, gradient in zip(flat, tf.nest.flatten(gradients), strict=True):
                if gradient is not None and keras_private.is_variable(source):
                    waiting[id(storage(source))].append(
                        Taped(source, gradient, scale, current_graph())
                    )
        return gradients

    def _record_loss(self, target: object) -> Probe | None:
        scale = None
        for loss in tf.nest.flatten(target):
            _, loss, scale = self._scaled.get(id(loss), (None, loss, None))
            loss = loss if isinstance(loss, tf.Tensor) else tf.convert_to_tensor(loss)
            with self._trace.guard("the logits"):
                self._outputs.loss(loss)
            if not self._trace.probes_of(loss, lambda tensor: tensor.phase == "loss"):
                self._trace.add(
                    [Probe(Tensor(self._trace.name("loss", "loss"), "loss"), loss, light=True)]
                )
        return scale

    def _downstream_of(self, variables: list[Variable]) -> list[Probe]:
        """The taped activations from the first layer that is trained on, last first."""
        paths = {self._weights.of(variable).layer for variable in variables}
        state = self._trace.replica()
        probes = sorted(state.probes, key=lambda probe: probe.tensor.rank)
        probes = [
            p
            for p in probes
            if p.taped and p.graph is current_graph() and p.tensor.phase == "activation"
        ]
        owners = {
            path.rsplit("/", n)[0]
            for path in filter(None, paths)
            for n in range(path.count("/") + 1)
        }
        start = next((i for i, p in enumerate(probes) if p.tensor.layer in owners), 0)
        return probes[0 if None in paths else start :][::-1]
