"""The watched modules: their paths, parameters and buffers."""

import functools
import inspect
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import nn

from tb_nan_plugin.recording.names import unused
from tb_nan_plugin.recording.options import Options
from tb_nan_plugin.recording.torch import kernel, private


@dataclass(eq=False)
class Layer:
    module: nn.Module
    path: str  # empty for the one model that is being recorded
    model: nn.Module
    shown: bool

    @functools.cached_property
    def title(self) -> str:
        return self.path or type(self.module).__name__

    @functools.cached_property
    def arguments(self) -> list[str]:
        """The names of `forward`'s positional parameters. The stock modules' `input` is `x`."""
        try:
            parameters = inspect.signature(self.module.forward).parameters.values()
        except ValueError:  # A scripted module has no signature.
            return []
        names = (p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD)
        return ["x" if name == "input" else name for name in names]

    @functools.cached_property
    def has_parameters(self) -> bool:
        return next(self.module.parameters(), None) is not None


class Weight(NamedTuple):
    tensor: torch.Tensor
    name: str
    layer: Layer | None
    is_buffer: bool = False


def unwrapped(module: nn.Module) -> nn.Module:
    """The model inside `torch.compile` and DistributedDataParallel."""
    module = private.uncompiled(module)
    if isinstance(module, nn.parallel.DistributedDataParallel):
        return unwrapped(module.module)
    return module


class Models:
    """`loose` are parameters that belong to no module."""

    def __init__(
        self, models: Mapping[str, nn.Module], loose: Iterable[torch.Tensor], options: Options
    ) -> None:
        self.roots = {name: unwrapped(model) for name, model in models.items()}
        self.layers: dict[int, Layer] = {}
        self._loose = {id(tensor): tensor for tensor in loose}
        self._options = options
        self._masks: dict[str, bool] = {}
        self.scan()

    def scan(self) -> None:
        """Takes in the modules that have been added since."""
        before, self.layers = self.layers, {}
        for name, model in self.roots.items():
            alone = len(self.roots) == 1 and next(model.children(), None) is not None
            self._scan(model, "" if alone else name, model, before)

    def _scan(
        self, module: nn.Module, path: str, model: nn.Module, known: dict[int, Layer]
    ) -> None:
        module = unwrapped(module)
        if id(module) not in self.layers:
            layer = known.get(id(module)) or Layer(module, path, model, self._shows(path))
            self.layers[id(module)] = layer
            for name, child in module.named_children():
                self._scan(child, f"{path}/{name}" if path else name, model, known)

    def _shows(self, path: str) -> bool:
        include, exclude = self._options.include, self._options.exclude
        wanted = not include or any(pattern.search(path) for pattern in include)
        return not path or (wanted and not any(pattern.search(path) for pattern in exclude))

    def layer_of(self, module: nn.Module) -> Layer | None:
        layer = self.layers.get(id(module))
        if layer is None and private.uncompiled(module) is not module:
            return self.layers.get(id(unwrapped(module)))
        return layer

    def adopt(self, parameters: Iterable[torch.Tensor]) -> None:
        """Takes in an optimizer's parameters, such as a loss's learned temperature."""
        self.scan()
        known = self.weights()
        self._loose.update((id(p), p) for p in parameters if id(p) not in known)

    def weights(self) -> dict[int, Weight]:
        """By the tensor's id. They are looked up anew, since `to` and pruning replace them."""
        found: dict[int, Weight] = {}
        for layer in self.layers.values():
            owned = (private.own_parameters(layer.module), private.own_buffers(layer.module))
            for tensors, is_buffer in zip(owned, (False, True), strict=True):
                for key, tensor in tensors.items():
                    if tensor is not None and id(tensor) not in found and _is_weight(tensor):
                        name = f"{layer.path}/{key}" if layer.path else key
                        found[id(tensor)] = Weight(tensor, name, layer, is_buffer)
        for number, tensor in enumerate(self._loose.values()):
            found.setdefault(id(tensor), Weight(tensor, f"parameter_{number}", None))
        return found

    def traits(self, weight: Weight) -> tuple[str, ...]:
        if weight.name not in self._masks:
            self._masks[weight.name] = _is_mask(weight)
        mask = ("mask",) if self._masks[weight.name] else ()
        if weight.is_buffer and weight.name.rpartition("/")[2].startswith("running_") and not mask:
            return ("untrained", "statistic")
        return mask if weight.tensor.requires_grad else ("untrained", *mask)


def named_models(models: Iterable[nn.Module]) -> dict[str, nn.Module]:
    named: dict[str, nn.Module] = {}
    for model in models:
        named[unused(type(unwrapped(model)).__name__, named.__contains__)] = model
    return named


def _is_weight(tensor: torch.Tensor) -> bool:
    return (tensor.is_floating_point() or tensor.is_complex()) and kernel.is_measurable(tensor)


def _is_mask(weight: Weight) -> bool:
    """It holds Inf from the start: a mask, a forbidden transition or a running minimum."""
    values = kernel.values_of(weight.tensor)
    if weight.tensor.requires_grad:
        return bool((values == -math.inf).any())
    return bool(values.isinf().any()) and not weight.name.endswith(("running_var", "running_mean"))
