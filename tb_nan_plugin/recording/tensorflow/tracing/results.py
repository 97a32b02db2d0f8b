"""Tells an evaluation from a training step, and finds the values by which it is judged."""

import dataclasses
from collections.abc import Callable, Collection

from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.tensorflow import calls
from tb_nan_plugin.recording.tensorflow.cells import local_values
from tb_nan_plugin.recording.tensorflow.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.tracing.layers import LayerHooks
from tb_nan_plugin.recording.tensorflow.tracing.outputs import Outputs
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe
from tb_nan_plugin.recording.tensorflow.tracing.trace import Trace


class Results:
    def __init__(self, trace: Trace, layers: LayerHooks, outputs: Outputs) -> None:
        self._trace, self._layers, self._outputs = trace, layers, outputs
        self._losses: list[tf.Tensor] = []

    def loss(
        self, original: Callable[..., tf.Tensor], *args: object, **kwargs: object
    ) -> tf.Tensor:
        """A Keras loss is called. With no tape, nothing else shows that its value is a loss."""
        self._losses.append(loss := original(*args, **kwargs))
        return loss

    def record(self, returned: object, only: Collection[str] | None) -> list[Probe]:
        """The losses and what is returned, or else the model's outputs.

        Of a returned dictionary, `only` has the keys that count.
        """
        outputs = list(self._layers.outputs)
        found = [("loss", loss) for loss in self._losses]
        for path, value in calls.leaves(returned):
            if only is None or path[1:] in only:
                found.append((f"result{path}" if only is None else path[1:], value))
        probes = [probe for name, value in found for probe in self._add(name, value)]
        return probes or [probe for value in outputs for probe in self._add("result", value)]

    def _add(self, name: str, value: tf.Tensor) -> list[Probe]:
        trace, probes = self._trace, []
        for number, part in enumerate(local_values(value)):
            if not self._is_new_result(part):
                continue
            is_loss = name == "loss" or part.shape.rank == 0
            if is_loss:
                with trace.guard("the logits"):
                    self._outputs.loss(part)
            scores = not is_loss and (part.shape.rank or 0) > 1 and part.shape[-1] != 1
            replica = trace.scope.first_replica + number
            tensor = Tensor(name, "loss" if is_loss else "activation")
            if not is_loss and (rows := self._layers.rows_of(part)):
                tensor = dataclasses.replace(tensor, inputs=(rows[-1].tensor.name,))
            tensor = dataclasses.replace(
                tensor,
                name=trace.name(name, tensor.phase or "loss", replica),
                traits=("result", "scores") if scores else ("result",),
            )
            probes.append(Probe(tensor, part, light=True))
            trace.add(probes[-1:], replica)
        return probes

    def _is_new_result(self, value: object) -> bool:
        trace = self._trace
        return (
            isinstance(value, tf.Tensor)
            and value.dtype.is_floating
            and (trace.graph is None or getattr(value, "graph", None) is trace.graph)
            and not trace.probes_of(value, lambda tensor: "result" in tensor.traits)
        )
