"""Tells an evaluation from a training step, and finds the values by which it is judged."""

from collections.abc import Callable, Collection
from dataclasses import replace

from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.tensorflow.base.cells import local_values
from tb_nan_plugin.recording.tensorflow.base.loss_graph import may_hide_nan
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.tracing import calls
from tb_nan_plugin.recording.tensorflow.tracing.layers import LayerHooks
from tb_nan_plugin.recording.tensorflow.tracing.outputs import Outputs
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe
from tb_nan_plugin.recording.tensorflow.tracing.trace import Trace


class Results:
    def __init__(self, trace: Trace, layers: LayerHooks, outputs: Outputs) -> None:
        self._trace, self._layers, self._outputs = trace, layers, outputs
        self._losses: list[tuple[tf.Tensor, int]] = []  # each with its replica

    def loss(
        self, original: Callable[..., tf.Tensor], *args: object, **kwargs: object
    ) -> tf.Tensor:
        """A Keras loss is called. With no tape, nothing else shows that its value is a loss."""
        loss = original(*args, **kwargs)
        self._losses.append((loss, self._trace.replica().number))
        return loss

    def record(self, returned: object, only: Collection[str] | None) -> list[Probe]:
        """The losses and what is returned, or else the model's outputs.

        Of a returned dictionary, `only` has the keys that count.
        """
        outputs, first = list(self._layers.outputs), self._trace.scope.first_replica
        found = [("loss", loss, replica) for loss, replica in self._losses]
        found += [
            (f"result{path}", part, first + number)
            for path, value in calls.leaves(returned)
            if only is None or path[1:] in only
            for number, part in enumerate(local_values(value))
        ]
        # A generator, so that a loss which is returned too gets one row.
        new = (entry for entry in found if self._is_new_result(entry[1]))
        return [self._add(*entry) for entry in new] or [
            self._add("result", output, first) for output in outputs if self._is_new_result(output)
        ]

    def exposed_inputs(self) -> list[Probe]:
        """Inputs whose NaN would give a result that is finite and wrong. They decide too."""
        inputs = (probe for probe in self._trace.probes if probe.tensor.phase == "input")
        here = (p for p in inputs if p.graph is self._trace.graph and _is_float(p.value))
        found = [probe for probe in here if may_hide_nan(probe.value)]
        for probe in found:
            probe.tensor = replace(probe.tensor, traits=(*probe.tensor.traits, "result"))
            probe.light = True
        return found

    def _add(self, name: str, value: tf.Tensor, replica: int) -> Probe:
        trace = self._trace
        if name == "loss" or value.shape.rank == 0:
            with trace.guard("the logits"):
                self._outputs.loss(value)
            tensor = Tensor(trace.name(name, "loss", replica), "loss", traits=("result",))
        else:
            has_classes = (value.shape.rank or 0) > 1 and value.shape[-1] != 1
            tensor = Tensor(
                trace.name(name, "activation", replica),
                "activation",
                inputs=tuple(row.tensor.name for row in self._layers.rows_of(value)[-1:]) or None,
                traits=("result", "scores") if has_classes else ("result",),
            )
        probe = Probe(tensor, value, light=True)
        trace.add([probe], replica)
        return probe

    def _is_new_result(self, value: object) -> bool:
        trace = self._trace
        return (
            _is_float(value)
            and (trace.graph is None or getattr(value, "graph", None) is trace.graph)
            and not trace.probes_of(value, lambda tensor: tensor.has("result"))
        )


def _is_float(value: object) -> bool:
    return isinstance(value, tf.Tensor) and bool(value.dtype.is_floating)
