"""Describes Keras's layers, which are PyTorch modules only in name."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import keras
import torch
from torch import nn

from tb_nan_plugin.recording.adapter import NotReplayable
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.keras_private import storage
from tb_nan_plugin.recording.names import unused
from tb_nan_plugin.recording.patches import replaced
from tb_nan_plugin.recording.torch.measure.models import Layer


def kind_of(module: nn.Module) -> type[Layer]:
    return KerasLayer if keras_private.is_layer(module) else Layer


class KerasLayer(Layer):
    is_foreign = True

    def __init__(self, module: Any, path: str, shown: bool, watched: bool = True) -> None:
        super().__init__(module, path, shown, watched)
        self.title = path or module.name
        activation = getattr(module, "activation", None)
        self.is_softmax = (
            isinstance(module, keras.layers.Softmax) or activation is keras.activations.softmax
        )
        self._tables: tuple[dict[str, Any], dict[str, Any]] = ({}, {})
        self.refresh()

    @staticmethod
    def children_of(module: Any) -> Iterable[tuple[str, nn.Module]]:
        """A recurrent layer has one row, and its cell none at each time step."""
        if isinstance(module, keras.layers.TorchModuleWrapper):
            return [("module", module.module)]
        layers = [] if keras_private.is_recurrent(module) else keras_private.sublayers(module)
        return [(one.name, one) for one in layers if not isinstance(one, keras.layers.InputLayer)]

    def tables(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return self._tables

    def refresh(self) -> None:
        """Seeds and recurrent states are buffers, so that a replay starts where the step did."""
        parameters, buffers = self._tables
        parameters.clear()
        buffers.clear()
        if not isinstance(self.module, keras.layers.TorchModuleWrapper):
            self._add(self.module, "")
        if not self.path:
            buffers.update(("seed", storage(seed)) for seed in keras_private.global_seeds())

    def _add(self, layer: Any, prefix: str) -> None:
        parameters, buffers = self._tables
        trained, untrained = keras_private.own_weights_apart(layer)
        unlisted = [*keras_private.own_seeds(layer), *keras_private.recurrent_states(layer)]
        for table, variables in ((parameters, trained), (buffers, [*untrained, *unlisted])):
            for variable in variables:
                name = unused(prefix + variable.name, (parameters | buffers).__contains__)
                table[name] = storage(variable)
        if prefix or keras_private.is_recurrent(layer):
            for part in keras_private.sublayers(layer):
                self._add(part, f"{prefix}{part.name}/")

    def side_outputs(self) -> list[tuple[str, torch.Tensor]]:
        losses = keras_private.added_losses(self.module)
        return [(f":added_{number}", loss) for number, loss in enumerate(losses)]

    @contextlib.contextmanager
    def widened(self, dtype: torch.dtype) -> Iterator[None]:
        if dtype is not torch.float32:
            raise NotReplayable("Keras would round the layer's inputs to float32 again")
        with contextlib.ExitStack() as stack:
            for target in keras_private.dtype_policies(self.module):
                stack.enter_context(replaced(*target, keras.DTypePolicy("float32")))
            yield
