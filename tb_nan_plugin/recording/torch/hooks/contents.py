"""What arbitrary Python objects hold, so that it can be put back in place."""

import enum
import random
import types
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import nn

from tb_nan_plugin.recording.torch.hooks import private

Convert = Callable[[Any], object]
Container = dict[Any, Any] | list[Any] | deque[Any]

_GENERATORS = (torch.Generator, np.random.Generator, np.random.RandomState, random.Random)
_OPAQUE = (type, types.ModuleType, types.FunctionType, types.MethodType, enum.Enum, nn.Module)
_PLAIN = (type(None), bool, int, float, str, bytes, torch.Size, torch.dtype, torch.device)
_DEEPEST = 5
_LONGEST = 100_000  # A longer container is a data set, and no state of a model.


class Contents:
    """The entries of each dict, list and object that can be reached from `roots`, as they are now.

    Tensors are not copied, and modules are not entered. What lies deeper than `sure` levels is
    kept only if it leads to a tensor: a logger or a queue is not ours to turn back. `convert`
    replaces each entry that is a tensor or a tuple in what is kept.
    """

    def __init__(
        self,
        roots: Iterable[tuple[str, object]],
        *,
        sure: int = _DEEPEST,
        convert: Convert = lambda value: value,
        enters_wrappers: bool = False,
    ) -> None:
        self.tensors: list[tuple[str, torch.Tensor]] = []
        self._kept: list[tuple[Container, Any]] = []
        self._generators: list[tuple[Any, Any]] = []
        self._sure, self._convert, self._enters_wrappers = sure, convert, enters_wrappers
        self._seen: dict[int, bool] = {}
        for path, root in roots:
            self._walk(root, path, 0)
        del self._convert, self._seen

    def containers(self) -> list[tuple[str, object]]:
        """As roots for another look at the same objects."""
        return [("", container) for container, _ in self._kept]

    def generators(self) -> list[object]:
        return [generator for generator, _ in self._generators]

    def restore(self, convert: Convert = lambda value: value) -> None:
        for container, before in self._kept:
            if isinstance(container, dict):
                wanted = {key: convert(value) for key, value in before.items()}
                for key in container.keys() - wanted.keys():
                    del container[key]
                for key, value in wanted.items():
                    if key not in container or container[key] is not value:
                        container[key] = value
            elif list(map(id, container)) != list(map(id, values := list(map(convert, before)))):
                container.clear()
                container.extend(values)
        for generator, state in self._generators:
            _set_state(generator, state)

    def _walk(self, value: object, path: str, depth: int) -> bool:
        """Returns whether it leads to a tensor."""
        if isinstance(value, _PLAIN):
            return False
        if id(value) not in self._seen:
            self._seen[id(value)] = False
            self._seen[id(value)] = self._enter(value, path, depth)
        return self._seen[id(value)]

    def _enter(self, value: Any, path: str, depth: int) -> bool:
        if isinstance(value, torch.Tensor):
            self.tensors.append((path, value))
            if self._enters_wrappers and private.is_wrapper(value):  # An op may replace its parts.
                self._walk(vars(private.local(value)), path, 0)
            return True
        if isinstance(value, _GENERATORS) and not isinstance(value, random.SystemRandom):
            self._generators.append((value, _state(value)))
            return False
        if depth > _DEEPEST or isinstance(value, _OPAQUE):
            return False
        if not isinstance(value, dict | list | tuple | deque):
            attributes = getattr(value, "__dict__", None)
            return isinstance(attributes, dict) and self._walk(attributes, path, depth)
        if len(value) > _LONGEST:
            return False
        items = list(value.items() if isinstance(value, dict) else enumerate(value))
        found = [self._walk(item, _joined(path, key), depth + 1) for key, item in items]
        if not isinstance(value, tuple) and (any(found) or depth <= self._sure):
            kept = {
                key: self._convert(item) if isinstance(item, torch.Tensor | tuple) else item
                for key, item in items
            }
            self._kept.append((value, kept if isinstance(value, dict) else list(kept.values())))
        return any(found)


def _joined(path: str, key: object) -> str:
    is_hidden = not isinstance(key, str | int) or str(key).startswith("_")
    return path if is_hidden else f"{path}:{key}"


def _state(generator: Any) -> object:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        generator.set_state(state)
