"""Names variables after their layers, and records them once the step has updated them."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.initial_state import is_mask, weight_traits
from tb_nan_plugin.recording.names import unused
from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.cells import local_values
from tb_nan_plugin.recording.tensorflow.base.keras_private import Layer, Variable, storage
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.measure.subjects import read
from tb_nan_plugin.recording.tensorflow.tracing import calls
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe
from tb_nan_plugin.recording.tensorflow.tracing.trace import Trace


@dataclass
class Weight:
    variable: Variable
    name: str
    layer: str | None
    group: str | None = None  # of the gradients that update it
    stage: int | None = None


class Weights:
    """Every variable that the step's layers own or its optimizers update."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._layers: set[int] = set()
        self._names: set[str] = set()
        self.known: dict[int, Weight] = {}

    def path_of(self, layer: Layer, parent: str | None) -> str:
        models = self._trace.scope.models
        if (
            parent is None
            and len(models) == 1
            and layer is models[0]
            and keras_private.sublayers(layer)
        ):
            return ""
        return f"{parent}/{layer.name}" if parent else str(layer.name)

    def note_layer(self, layer: Layer, path: str) -> None:
        """Inner layers return first, so a variable is named after the path it was called by."""
        if id(layer) not in self._layers:
            self._layers.add(id(layer))
            for variable in keras_private.own_weights(layer):
                name = calls.variable_name(variable).rpartition("/")[2]
                self._add(variable, f"{path}/{name}" if path else name, path or layer.name)
            for sublayer in keras_private.sublayers(layer):
                self.note_layer(sublayer, self.path_of(sublayer, path))

    def of(self, variable: Variable) -> Weight:
        if id(storage(variable)) not in self.known:
            self._note_models()
        return self._add(variable, calls.variable_name(variable), None)

    def by_name(self) -> dict[str, Variable]:
        """Every weight but the untrained masks, which are non-finite by design."""
        self._note_models()
        found = (w for w in self.known.values() if self._traits(w) != ("untrained", "mask"))
        return {self._trace.scope.prefix + weight.name: weight.variable for weight in found}

    def record(self, stage: int) -> None:
        """Each stage's total holds the weights that were last changed in it."""
        self._note_models()
        trace, stages = self._trace, defaultdict(list)
        for weight in self.known.values():
            if tf.as_dtype(weight.variable.dtype).is_floating:
                stages[stage if weight.stage is None else weight.stage].append(weight)
        for number, weights in sorted(stages.items()):
            probes = [self._probe(weight) for weight in weights]
            members = [probe for probe in probes if not probe.tensor.has("mask")]
            total = Tensor(trace.name("weights", "weight"), "weight", "total")
            trace.add([*probes, Probe(total, members=members, light=True)], stage=number)

    def _traits(self, weight: Weight) -> tuple[str, ...]:
        trained = weight.group is not None or weight.variable.trainable
        return weight_traits(weight.name, trained=trained, mask=self._is_mask(weight.variable))

    def _probe(self, weight: Weight) -> Probe:
        traits = self._traits(weight)
        name = self._trace.name(weight.name, "weight")
        tensor = Tensor(
            name, "weight", "variable", layer=weight.layer, group=weight.group, traits=traits
        )
        # A trainable mask is in no total, so it needs its own row to be watched.
        light = "mask" in traits and "untrained" not in traits
        return Probe(tensor, read(local_values(storage(weight.variable))[0]), "norm", light=light)

    def _is_mask(self, variable: Variable) -> bool:
        masks, key = self._trace.scope.masks, id(storage(variable))
        if not storage(variable).dtype.is_floating:
            return False
        if key not in masks:
            try:
                with tf.init_scope():
                    value = local_values(storage(variable))[0]
                    low, high = float(tf.reduce_min(value)), float(tf.reduce_max(value))
            except (tf.errors.OpError, NotImplementedError):
                return False  # It was made in this trace, and has no value yet.
            masks[key] = is_mask(
                trained=variable.trainable, neginf=low == -math.inf, posinf=high == math.inf
            )
        return masks[key]

    def _note_models(self) -> None:
        for model in self._trace.scope.models:
            if keras_private.is_layer(model):
                self.note_layer(model, self.path_of(model, None))
            else:
                for variable in variables_of([model]):
                    self._add(variable, calls.variable_name(variable), None)

    def _add(self, variable: Variable, name: str, layer: str | None) -> Weight:
        key = id(storage(variable))
        if key not in self.known:
            name = unused(name, self._names.__contains__)
            self._names.add(name)
            self.known[key] = Weight(variable, name, layer)
            if layer:
                self._trace.origins.owners.update(
                    {id(c.handle): layer for c in local_values(storage(variable))}
                )
        return self.known[key]


def variables_of(models: Iterable[Layer | tf.Module | Variable]) -> list[Variable]:
    """`models` are Keras layers, tf.Modules or variables."""
    found = (v for m in models for v in ([m] if keras_private.is_variable(m) else m.variables))
    return [variable for variable in found if storage(variable) is not None]
