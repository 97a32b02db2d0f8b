"""The state that modules keep in plain attributes, such as a recurrent state or a running mean."""

import dataclasses
import math
import sys
import types
import weakref
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from tb_nan_plugin.recording.replay.sandbox import states
from tb_nan_plugin.recording.replay.sandbox.packages import is_users_module
from tb_nan_plugin.recording.torch.measure.models import Layer

Numbers = torch.Tensor | np.ndarray
_Holder = tuple[Any, states.Access, Any]  # a container or an object, and what it held

_OF_EVERY_MODULE = frozenset(vars(nn.Module()))
_PLAIN = {type(None), bool, int, float, str, torch.Size, torch.dtype, torch.device}
_NO_STATE = (nn.Module, nn.Parameter, torch.optim.Optimizer, torch.utils.data.Dataset, type)
# Beyond these it is a data set or a history, which takes too long to go through in every step.
_DEEPEST, _LONGEST = 4, 256


def _write_object(thing: object, before: dict[str, Any]) -> None:
    for name in states.read_attributes(thing) | before:
        states.write_attribute(thing, name, before.get(name, states.ABSENT))


_OBJECT = states.Access(states.read_attributes, _write_object, states.same_attributes)


class Attribute:
    """A value, with what the containers in it hold now."""

    def __init__(self, value: object) -> None:
        self.value = value
        self.numbers: list[Numbers] = []
        self.holders: list[_Holder] = []
        self.has_bad_float = False
        self._walk(value, 0)

    @property
    def is_state(self) -> bool:
        return bool(self.numbers) or self.has_bad_float

    @property
    def size(self) -> int:
        return sum(math.prod(one.shape) * one.dtype.itemsize for one in self.numbers)

    @property
    def lengths(self) -> list[int]:
        return [len(held) for _, _, held in self.holders]

    def is_as_in(self, value: object) -> bool:
        same = (access.is_same(access.read(one), held) for one, access, held in self.holders)
        return value is self.value and all(same)

    def _walk(self, value: Any, depth: int) -> None:
        kind = type(value)
        if issubclass(kind, float | np.floating):
            self.has_bad_float |= not math.isfinite(value)
        elif kind in _PLAIN or issubclass(kind, _NO_STATE):
            return
        elif issubclass(kind, Numbers):
            self.numbers += [] if getattr(value, "is_nested", False) else [value]
        elif depth < _DEEPEST:
            for item in self._items(value, kind):
                self._walk(item, depth + 1)

    def _items(self, value: Any, kind: type) -> Iterable[object]:
        if issubclass(kind, tuple | list | dict | deque) and len(value) > _LONGEST:
            return ()
        if issubclass(kind, tuple):
            return tuple.__iter__(value)
        base = next((base for base in states.CONTAINERS if issubclass(kind, base)), None)
        if base is None and not _is_record(kind):
            return ()
        access = states.CONTAINERS[base] if base else _OBJECT
        self.holders.append((value, access, held := access.read(value)))
        return [*(held if base else held.values())]


class _Module(NamedTuple):
    layer: Layer
    kept: dict[str, Attribute]
    unkept: dict[str, list["weakref.ref[Any]"]]  # the numbers in attributes that are too large


class Attributes:
    """As they are now. It keeps tensors alive up to `room` bytes, the smallest first.

    It takes no copies: see `numbers` for what may be changed in place.
    """

    def __init__(self, layers: Iterable[Layer], room: float) -> None:
        self._modules = [_Module(one, _attributes_of(one), {}) for one in filter(_has_own, layers)]
        found = [(own.size, m, name) for m in self._modules for name, own in m.kept.items()]
        for size, module, name in sorted((one for one in found if one[0]), key=lambda one: one[0]):
            if (room := room - size) < 0:
                module.unkept[name] = [*map(weakref.ref, module.kept.pop(name).numbers)]

    def numbers(self) -> Iterator[tuple[str, Numbers]]:
        for layer, kept, unkept in self._modules:
            for name, attribute in kept.items():
                yield from ((_path(layer, name), one) for one in attribute.numbers)
            for name, references in unkept.items():
                alive = (one for reference in references if (one := reference()) is not None)
                yield from ((_path(layer, name), one) for one in alive)

    def lost(self) -> list[str]:
        """Those that were too large to keep, and that have been replaced."""
        return [
            _path(layer, name)
            for layer, _, unkept in self._modules
            for name, references in unkept.items()
            if not states.identical(
                [reference() for reference in references],
                Attribute(vars(layer.module).get(name)).numbers,
            )
        ]

    def restore(self, also: Collection[int]) -> Callable[[], None]:
        """Puts back the modules whose numbers have changed, and those whose ids are in `also`.

        Their counters and flags go back too, since those may describe the numbers, as a cache's
        length does. Returns what takes this back.
        """
        present: list[_Holder] = []
        for layer, kept, unkept in self._modules:
            now = {k: one for k, one in _attributes_of(layer).items() if k not in unkept}
            changed = {
                name: one
                for name, one in now.items()
                if name not in kept or not kept[name].is_as_in(one.value)
            }
            if layer.key not in also and not any(one.is_state for one in changed.values()):
                continue
            present.append((layer.module, _OBJECT, states.read_attributes(layer.module)))
            for name, one in changed.items():
                old = kept.get(name) or Attribute(states.ABSENT)
                # A state that is gone was reset by the loop, and other objects are not a step's.
                if one.is_state or (not old.is_state and type(one.value) in _PLAIN):
                    present += [(x, access, access.read(x)) for x, access, _ in old.holders]
                    states.write_attribute(layer.module, name, old.value)
                    write_holders(old.holders)
        return lambda: write_holders(reversed(present))


def write_holders(holders: Iterable[_Holder]) -> None:
    for holder, access, held in holders:
        if not access.is_same(access.read(holder), held):
            access.write(holder, held)


def _attributes_of(layer: Layer) -> dict[str, Attribute]:
    own = vars(layer.module)
    return {name: Attribute(own[name]) for name in own.keys() - _OF_EVERY_MODULE}


def _has_own(layer: Layer) -> bool:
    """PyTorch's own modules keep their state in buffers, and a foreign layer in its tables."""
    return not layer.is_foreign and not type(layer.module).__module__.startswith("torch.")


def _is_record(kind: type) -> bool:
    """A library's object, such as a trainer, may hold tensors that are no state of the model."""
    if kind is types.SimpleNamespace or dataclasses.is_dataclass(kind):
        return True
    return is_users_module(sys.modules.get(kind.__module__))


def _path(layer: Layer, name: str) -> str:
    return f"{layer.path}/{name}" if layer.path else name
