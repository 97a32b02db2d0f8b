"""The parameters and buffers of the watched models."""

import itertools
import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Trait
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.initial_state import traits_from
from tb_nan_plugin.recording.torch.hooks import devices, private
from tb_nan_plugin.recording.torch.measure import kernel
from tb_nan_plugin.recording.torch.measure.meter import Meter
from tb_nan_plugin.recording.torch.measure.models import Layer, Models

_VALUES = operator.methodcaller("values")
_FACTS = operator.attrgetter("dtype", "requires_grad", "is_cpu")


@dataclass(frozen=True, eq=False)
class Weight:
    """Describes a parameter or a buffer. It stays the same when the tensor is replaced."""

    name: str
    dtype: torch.dtype
    layer: str | None
    shown: bool
    is_buffer: bool
    traits: tuple[Trait, ...]
    # It is untrained, and held NaN from the start. Quantised weights are packed into floats so.
    packed: bool = False


class Found(NamedTuple):
    tensor: torch.Tensor
    name: str
    layer: Layer | None
    is_buffer: bool = False


class Inventory:
    """The tensors as they are now. `to`, pruning and a `forward` that assigns replace them."""

    def __init__(self, found: Sequence[Found], weights: Sequence[Weight | None]) -> None:
        pairs = [(one.tensor, weight) for one, weight in zip(found, weights, strict=True) if weight]
        self.tensors = {id(one.tensor): one.tensor for one in found}
        self.names = {id(one.tensor): one.name for one in found}
        self.packed = {id(tensor): weight for tensor, weight in pairs if weight.packed}
        self.measured = {id(tensor): weight for tensor, weight in pairs if not weight.packed}
        self.all_buffers = [one.tensor for one in found if one.is_buffer]
        self.buffers = [tensor for tensor in self.all_buffers if id(tensor) in self.measured]
        self.parameters = [t for t, weight in pairs if not weight.is_buffer and not weight.packed]
        self.in_modules = {id(one.tensor) for one in found if one.layer}
        self.accelerators = devices.accelerators({one.tensor.device for one in found})
        self.bytes = sum(private.local(p).numel() * p.element_size() for p in self.parameters)
        self.is_sharded = any(private.is_sharded(one.tensor) for one in found)

    def unread(self) -> list[str]:
        """The names of the trained weights whose values are out of reach."""
        wrappers = filter(private.is_wrapper, self.parameters)
        return [self.names[id(one)] for one in wrappers if kernel.inside(one) is None]

    def describe(self, tensors: Iterable[torch.Tensor]) -> tuple[Weight, ...]:
        return tuple(map(self.measured.__getitem__, map(id, tensors)))


class Weights:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._known: dict[tuple[str, torch.dtype, bool], Weight] = {}
        self._constant: dict[int, tuple[int, Floats]] = {}  # a mask's version and its statistics
        self._layers: object = None
        self._tables: list[dict[str, Any]] = []
        self._signature: list[object] = []
        self.latest = Inventory((), ())

    def current(self) -> Inventory:
        """It is quick while nothing has changed."""
        models = self._models
        if self._layers is not models.layers:
            self._layers, self._signature = models.layers, []
            self._tables = [table for _, table, _ in _tables(models.layers.values())]
        values = itertools.chain.from_iterable(map(_VALUES, self._tables))
        tensors = [one for one in (*values, *models.loose.values()) if one is not None]
        signature = [*map(id, tensors), *map(_FACTS, tensors)]
        if signature != self._signature or not signature:
            self._signature, found = signature, find(models.layers.values(), models.loose.values())
            self.latest = Inventory(found, self._describe(found))
            if any(map(torch.nn.parameter.is_lazy, self.latest.tensors.values())):
                self._signature = []
            self._constant = {k: v for k, v in self._constant.items() if k in self.latest.measured}
        return self.latest

    def forget(self) -> None:
        """Lets go of every tensor, until `current` is asked for again."""
        self._layers, self._tables, self._signature = None, [], []
        self._constant, self.latest = {}, Inventory((), ())

    def adopt(self, parameters: Iterable[torch.Tensor]) -> Inventory:
        """Takes in an optimizer's parameters, such as a loss's learned temperature."""
        self._models.scan()
        known = self.current().tensors
        self._models.loose.update((id(p), p) for p in parameters if id(p) not in known)
        return self.current()

    def measure(self, meter: Meter, tensors: Sequence[torch.Tensor]) -> tuple[int, ...]:
        """A mask that has not changed is not counted again."""
        if not tensors:
            return ()
        rows = {
            key: row
            for key, (version, row) in self._constant.items()
            if private.version(self.latest.tensors[key]) == version
        }
        if not rows:
            return tuple(meter.norms(tensors))
        slots = iter(meter.norms([tensor for tensor in tensors if id(tensor) not in rows]))
        return tuple(meter.add(rows[id(t)]) if id(t) in rows else next(slots) for t in tensors)

    def _describe(self, found: Sequence[Found]) -> list[Weight | None]:
        def key(one: Found) -> tuple[str, torch.dtype, bool]:
            return one.name, one.tensor.dtype, one.tensor.requires_grad

        new = [one for one in found if is_weight(one.tensor) and key(one) not in self._known]
        for one, row in zip(new, measure_exactly([one.tensor for one in new]), strict=True):
            weight = self._known[key(one)] = _weight(one, row)
            overflows = row[stats.NORM] > math.sqrt(torch.finfo(torch.float32).max)
            if "untrained" in weight.traits and ("mask" in weight.traits or overflows):
                self._constant[id(one.tensor)] = (private.version(one.tensor), row)
        return [self._known[key(one)] if is_weight(one.tensor) else None for one in found]


def find(layers: Iterable[Layer], loose: Iterable[torch.Tensor] = ()) -> list[Found]:
    """Under FSDP2 it gives the shards, even while a module has its parameters gathered."""
    found, layers = dict[int, Found](), list(layers)
    _, groups = private.fsdp_groups(layer.module for layer in layers)
    shards = {id(gathered): shard for gathered, shard in private.gathered_parameters(groups)}
    for layer, table, is_buffer in _tables(layers):
        for key, tensor in table.items():
            if (tensor := shards.get(id(tensor), tensor)) is not None:
                name = f"{layer.path}/{key}" if layer.path else key
                found.setdefault(id(tensor), Found(tensor, name, layer, is_buffer))
    for number, tensor in enumerate(loose):
        found.setdefault(id(tensor), Found(tensor, f"parameter_{number}", None))
    return list(found.values())


def is_weight(tensor: torch.Tensor) -> bool:
    """A frozen float8 weight is left out: it takes a copy four times its size to measure."""
    numbers = tensor.is_floating_point() or tensor.is_complex()
    wide = tensor.dtype.itemsize > 1 or tensor.requires_grad
    is_trained_wrapper = tensor.requires_grad and private.is_wrapper(tensor)
    return numbers and wide and (kernel.is_measurable(tensor) or is_trained_wrapper)


def measure_exactly(tensors: Sequence[torch.Tensor]) -> Floats:
    """`[tensor, field]`. It waits for the device."""
    meter = Meter()
    meter.norms(tensors)
    meter.read()
    meter.count()
    return meter.read()


def _tables(layers: Iterable[Layer]) -> Iterator[tuple[Layer, dict[str, Any], bool]]:
    for layer in layers:
        parameters, buffers = layer.tables()
        yield layer, parameters, False
        yield layer, buffers, True


def _weight(found: Found, first: Floats) -> Weight:
    tensor, layer = found.tensor, found.layer
    traits = traits_from(found.name, first, trained=tensor.requires_grad)
    packed = bool(first[stats.NAN]) and "untrained" in traits and "statistic" not in traits
    title, shown = (layer.title, layer.shown) if layer else (None, True)
    traits = ("untrained",) if packed else traits
    return Weight(found.name, tensor.dtype, title, shown, found.is_buffer, traits, packed)
