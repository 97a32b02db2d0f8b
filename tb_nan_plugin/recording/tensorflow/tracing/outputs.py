"""Tells which tensors are logits and which are used as probabilities, and spots hazards."""

import dataclasses

from tb_nan_plugin.diagnosis.frameworks import lints
from tb_nan_plugin.diagnosis.frameworks.tensorflow import TENSORFLOW
from tb_nan_plugin.format.schema import Role, Tensor
from tb_nan_plugin.recording.tensorflow.base import keras_private, loss_graph
from tb_nan_plugin.recording.tensorflow.base.graph_walk import (
    RESHAPES,
    ancestors,
    components,
    is_symbolic,
    source,
)
from tb_nan_plugin.recording.tensorflow.base.targets import traits_of_target
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.tracing import calls
from tb_nan_plugin.recording.tensorflow.tracing.layers import LayerHooks
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe
from tb_nan_plugin.recording.tensorflow.tracing.trace import Trace

_ADVICE = TENSORFLOW.advice


class Outputs:
    """Gives rows their roles and traits as the loss reveals them."""

    def __init__(self, trace: Trace, layers: LayerHooks) -> None:
        self._trace, self._layers = trace, layers

    def crossentropy(self, output: tf.Tensor, from_logits: bool, function: str) -> None:
        """A stock cross-entropy is about to take `output`. It never takes the log of 0."""
        kind = ("crossentropy", "sigmoid") if function == "Sigmoid" else ("crossentropy",)
        logits = self._logits_behind(output)
        if logits is not None:
            self._fused(output, logits, (*kind, "stable"))
        elif from_logits:
            self._mark(output, "logits", (*kind, "stable"))
        else:
            name = self._mark(output, "probabilities", kind)
            if producer := loss_graph.not_a_probability(output):
                takes = f"The loss takes {name} for probabilities"
                self._lint(
                    lints.not_probabilities(_ADVICE, name, takes, producer, function.lower())
                )

    def loss(self, loss: tf.Tensor) -> None:
        """The forward pass is complete, and `loss` is about to be differentiated."""
        outputs, self._layers.outputs = self._layers.outputs, []
        mine = self._trace.replica().number
        for output in outputs:
            rows = self._layers.rows_of(output)
            if rows and rows[0].tensor.replica != mine:
                self._layers.outputs.append(output)
            elif rows and (logits := self._logits_behind(output)) is not None:
                softmax = any(row.tensor.has("softmax") for row in rows)
                sigmoid = not softmax and _is_sigmoid(output)
                self._fused(output, logits, ("sigmoid",) if sigmoid else ())
        ops = ancestors(components(loss))
        for found in loss_graph.probability_ops(ops):
            self._note_use(found)
        for probe in self._trace.replica().probes:
            if probe.tensor.role == "target" and is_symbolic(probe.value):
                self._note_target(probe, traits_of_target(probe.value, ops))

    def _note_target(self, probe: Probe, traits: tuple[str, ...]) -> None:
        if traits and not probe.tensor.has("crossentropy"):
            probe.tensor = dataclasses.replace(probe.tensor, traits=(*probe.tensor.traits, *traits))
            probe.light |= self._trace.measuring.is_waiting(probe)

    def _note_use(self, found: loss_graph.ProbabilityOp) -> None:
        trace = self._trace
        known = trace.probes_of(found.logits, lambda tensor: tensor.role == "logits")
        name = None
        if found.log or known or not trace.origins.layer(found.op):
            name = self._mark(found.logits, "logits", found.traits, like=found.op.outputs[0])
        if name and found.log:
            where, sigmoid = str(trace.origins.line(found.log)), found.op.type == "Sigmoid"
            self._lint(lints.unguarded_log(_ADVICE, name, where, sigmoid=sigmoid))
        if found.repeats:
            self._lint(lints.double_softmax(name, found.op.type, str(trace.origins.line(found.op))))

    def _lint(self, lint: lints.Lint) -> None:
        self._trace.hazards.setdefault(lint.kind, (lint.tensor, lint.message))

    def _logits_behind(self, output: tf.Tensor) -> tf.Tensor | None:
        logits = keras_private.fused_logits(output)
        if logits is None and is_symbolic(output) and output.op.type in ("Softmax", "Sigmoid"):
            return output.op.inputs[0]
        return logits

    def _fused(self, output: tf.Tensor, logits: tf.Tensor, traits: tuple[str, ...]) -> None:
        self._mark(logits, "logits", traits, like=output)
        self._mark(output, "probabilities", ("sigmoid",) if "sigmoid" in traits else ())

    def _mark(
        self, value: tf.Tensor, role: Role, traits: tuple[str, ...], like: tf.Tensor | None = None
    ) -> str:
        """Gives a row this role, or adds one. `like` is the probabilities of logits."""
        trace = self._trace
        # The type in which a softmax runs matters only where its log is taken.
        same = source(value, RESHAPES if "exposed" in traits else (*RESHAPES, "Cast"))
        rows = [
            probe
            for candidate in ([value] if same is value else [value, same])
            for probe in trace.probes_of(candidate, lambda tensor: tensor.phase == "activation")
            if isinstance(probe.value, tf.Tensor) and probe.value.shape[-1:] == value.shape[-1:]
        ]
        for probe in rows:
            tensor = probe.tensor
            if tensor.role == role or (
                tensor.role == "value" and trace.measuring.is_waiting(probe)
            ):
                merged = dict.fromkeys((*tensor.traits, *traits))
                if "exposed" in merged:
                    merged.pop("stable", None)
                probe.tensor = dataclasses.replace(tensor, role=role, traits=tuple(merged))
                if tensor.role != role:
                    probe.extras, probe.light = calls.extras_of(probe.tensor), role == "logits"
                return tensor.name
        owner = next(iter(self._layers.rows_of(like) or self._layers.rows_of(value)), None)
        name = trace.name(
            f"{owner.tensor.name.removeprefix(trace.scope.prefix)}:{role}" if owner else role,
            "activation",
        )
        layer, inputs = (owner.tensor.layer, owner.tensor.inputs) if owner else (None, None)
        tensor = Tensor(
            name, "activation", role, layer=layer, inputs=inputs, traits=(*traits, "output")
        )
        probe = Probe(
            tensor,
            value,
            calls.extras_of(tensor),
            light=role == "logits",
            taped=bool(owner and owner.taped),
        )
        trace.add([probe])
        if owner and self._layers.rows_of(like):
            # Logits come just before the probabilities that were recorded first.
            probe.tensor = dataclasses.replace(
                probe.tensor, stage=owner.tensor.stage, order=owner.tensor.order - 1
            )
        return name


def _is_sigmoid(output: tf.Tensor) -> bool:
    return not is_symbolic(output) or bool(output.op.type == "Sigmoid")
