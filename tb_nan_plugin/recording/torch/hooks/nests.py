"""Finds the tensors in what modules take and return."""

import copy
import dataclasses
from collections.abc import Callable, Iterable, MutableMapping
from types import UnionType
from typing import Any

import torch

_LEAVES = (type(None), int, float, str, torch.Size)
_LONG = 32  # A longer list that begins with a number is taken for plain data, and not searched.


def tensors(nest: object, path: str = "") -> list[tuple[str, torch.Tensor]]:
    """Each with its path, such as `:logits` or `:0:1`."""
    if isinstance(nest, torch.Tensor):
        return [(path, nest)]
    if type(nest) is tuple and len(nest) == 1 and isinstance(nest[0], torch.Tensor):
        return [(f"{path}:0", nest[0])]
    return [found for key, part in _parts(nest) for found in tensors(part, f"{path}:{key}")]


def among(values: Iterable[object]) -> list[torch.Tensor]:
    """The tensors in a call's arguments, which are seldom nested."""
    found = []
    for value in values:
        if isinstance(value, torch.Tensor):
            found.append(value)
        elif not isinstance(value, _LEAVES):
            found += [tensor for _, tensor in tensors(value)]
    return found


def others(nest: object, path: str = "") -> list[tuple[str, object]]:
    """The leaves that are objects of some other class, and may hold tensors in their own way."""
    if isinstance(nest, (torch.Tensor, *_LEAVES)):
        return []
    if parts := list(_parts(nest)):
        return [found for key, part in parts for found in others(part, f"{path}:{key}")]
    return [(path, nest)] if hasattr(nest, "__dict__") or isinstance(nest, list | dict) else []


def rebuilt(nest: Any, kind: type | UnionType, replace: Callable[[Any], object]) -> Any:
    """A copy in which each leaf of that `kind` is replaced."""
    if isinstance(nest, kind):
        return replace(nest)
    if isinstance(nest, _LEAVES):
        return nest
    parts = {key: rebuilt(part, kind, replace) for key, part in _parts(nest)}
    if not parts:
        return nest
    if isinstance(nest, tuple | list):
        values = parts.values()
        return type(nest)(*values) if hasattr(nest, "_fields") else type(nest)(values)
    twin = copy.copy(nest)
    for key, part in parts.items():
        if isinstance(twin, MutableMapping):
            twin[key] = part
        else:
            object.__setattr__(twin, key, part)
    return twin


def _parts(nest: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(nest, _LEAVES):
        return ()
    if isinstance(nest, (tuple, list)):
        if len(nest) > _LONG and type(nest[0]) in (int, float, str):
            return ()
        return zip(getattr(nest, "_fields", range(len(nest))), nest, strict=True)
    if isinstance(nest, MutableMapping):
        return nest.items()
    if isinstance(nest, torch.distributions.Distribution):
        return vars(nest).items()
    if dataclasses.is_dataclass(type(nest)) and not isinstance(nest, torch.nn.Module):
        return [(f.name, getattr(nest, f.name, None)) for f in dataclasses.fields(nest)]
    return ()
