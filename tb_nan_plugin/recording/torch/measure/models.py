"""The watched modules, by their paths."""

import contextlib
import functools
import inspect
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch
from torch import nn

from tb_nan_plugin.recording.names import unused
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.torch.hooks import private


class Layer:
    """It does not keep its module alive, so that a model which was only found can be freed.

    A subclass describes the modules of a library that keeps its layers and weights in its own way.
    """

    is_foreign = False  # PyTorch's names for its parts mean nothing to the user.

    def __init__(self, module: nn.Module, path: str, shown: bool, watched: bool = True) -> None:
        self._module = weakref.ref(module)
        self.key = id(module)
        self.path = path  # empty for the one model that is being recorded
        self.title = path or type(module).__name__
        self.shown, self.watched = shown, watched
        self.is_loss = private.is_loss(module)
        # A scripted module's class has a `forward` that only an instance can be asked for.
        self.is_container = inspect.getattr_static(module, "forward") is nn.Module.forward
        self.is_softmax = isinstance(module, nn.Softmax)
        self.is_attention = isinstance(module, nn.MultiheadAttention)

    @property
    def module(self) -> nn.Module:
        module = self._module()
        assert module is not None
        return module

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
        return has_parameters(self.module)

    @staticmethod
    def children_of(module: nn.Module) -> Iterable[tuple[str, nn.Module]]:
        return module.named_children()

    def tables(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Its own parameters and its own buffers. They are current after a `refresh`."""
        return private.own_parameters(self.module), private.own_buffers(self.module)

    def refresh(self) -> None:
        """PyTorch keeps its own tables current."""

    def side_outputs(self) -> list[tuple[str, torch.Tensor]]:
        """What its latest call made for the loss and did not return, each with a path."""
        return []

    def widened(self, dtype: torch.dtype) -> contextlib.AbstractContextManager[None]:
        """Makes a foreign layer compute in that type meanwhile."""
        raise NotImplementedError


KindOf = Callable[[nn.Module], type[Layer]]


def has_parameters(module: nn.Module) -> bool:
    return next(module.parameters(), None) is not None


def is_keras(module: nn.Module) -> bool:
    return any(kind.__module__.startswith("keras.") for kind in type(module).__mro__)


def unwrapped(module: nn.Module) -> nn.Module:
    """The model inside `torch.compile`, DistributedDataParallel and DeepSpeed's engine."""
    module = private.uncompiled(module)
    is_engine = hasattr(type(module), "zero_optimization_stage")
    if is_engine or isinstance(module, nn.parallel.DistributedDataParallel):
        return unwrapped(module.get_submodule("module"))
    return module


class Models:
    """`loose` are parameters that belong to no module."""

    def __init__(
        self,
        models: Mapping[str, nn.Module],
        loose: Iterable[torch.Tensor],
        options: Options,
        kind_of: KindOf = lambda module: Layer,
    ) -> None:
        self._kind_of = kind_of
        self._given = [unwrapped(model) for model in models.values()]
        self._roots = weakref.WeakValueDictionary(zip(models, self._given, strict=True))
        self._bare = next(iter(models)) if len(models) == 1 else None  # whose paths have no prefix
        self._options = options
        self.layers: dict[int, Layer] = {}
        self.loose = {id(tensor): tensor for tensor in loose}
        self.scan()

    @property
    def roots(self) -> dict[str, nn.Module]:
        return dict(self._roots)

    def add(self, model: nn.Module) -> None:
        """Watches a model that was found, for as long as it lives."""
        inside = set(map(id, model.modules()))
        for name, root in self.roots.items():
            if id(root) in inside:
                del self._roots[name]
        name = unused(type(model).__name__, self._roots.__contains__)
        self._bare = self._bare if self._roots else name
        self._roots[name] = model
        self.scan()

    def clear(self) -> None:
        self._roots.clear()
        self.layers, self.loose = {}, {}

    def scan(self) -> None:
        """Takes in the modules that have been added since, and drops those that are gone."""
        before, layers = self.layers, dict[int, Layer]()
        for name, model in self.roots.items():
            bare = name == self._bare and bool(dict(self._kind_of(model).children_of(model)))
            for module, path in self._walk(model, "" if bare else name, set(layers)):
                layer = before.get(id(module))
                if layer is None or layer.path != path:
                    layer = self._kind_of(module)(module, path, self._shows(path))
                    weakref.finalize(module, _forget, weakref.ref(self), layer.key).atexit = False
                layer.refresh()
                layers[id(module)] = layer
        if layers != before:
            self.layers = layers

    def layers_of_unmonitored(self, model: nn.Module, taken: Iterable[str]) -> dict[int, Layer]:
        """For a replay, which names the layers of a teacher though it is not watched."""
        name = unused(type(unwrapped(model)).__name__, {*taken, *self._roots}.__contains__)
        found = self._walk(model, name, set(self.layers))
        return {id(one): self._kind_of(one)(one, path, True, False) for one, path in found}

    def layer_of(self, module: nn.Module) -> Layer | None:
        layer = self.layers.get(id(module))
        if layer is None and private.uncompiled(module) is not module:
            return self.layers.get(id(unwrapped(module)))
        return layer

    def _shows(self, path: str) -> bool:
        return not path or self._options.shows(path)

    def _walk(self, module: nn.Module, path: str, seen: set[int]) -> list[tuple[nn.Module, str]]:
        module = unwrapped(module)
        if id(module) in seen:
            return []
        seen.add(id(module))
        found = [(module, path)]
        for name, child in self._kind_of(module).children_of(module):
            found += self._walk(child, f"{path}/{name}" if path else name, seen)
        return found


def _forget(reference: "weakref.ref[Models]", key: int) -> None:
    """It may run at any time, so the table that others may be reading is left as it is."""
    if (models := reference()) and key in models.layers:
        models.layers = {own: layer for own, layer in models.layers.items() if own != key}


def named_models(models: Iterable[nn.Module]) -> dict[str, nn.Module]:
    named: dict[str, nn.Module] = {}
    for model in models:
        named[unused(type(unwrapped(model)).__name__, named.__contains__)] = model
    return named
