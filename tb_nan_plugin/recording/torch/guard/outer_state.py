"""The state that a forward pass keeps outside its modules: in globals, closures and classes.

The loop may use those too, so they are put back only where a step has made them non-finite.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from tb_nan_plugin.recording.replay.sandbox import bytecode, states
from tb_nan_plugin.recording.replay.sandbox.packages import is_users
from tb_nan_plugin.recording.torch.guard.attributes import Attribute, Numbers, write_holders
from tb_nan_plugin.recording.torch.measure import kernel

_CODE = (FunctionType, MethodType, ModuleType, type, nn.Module)


class Variable(NamedTuple):
    name: str
    read: Callable[[], object]
    write: Callable[[object], object]


class OuterState:
    """The `variables` as they are now, but for those with more than `room` bytes of numbers."""

    def __init__(self, variables: Iterable[Variable], room: float) -> None:
        found = ((one, Attribute(one.read())) for one in variables)
        self._kept = [(one, before) for one, before in found if before.size <= room]

    def numbers(self) -> Iterator[tuple[str, Numbers]]:
        return ((one.name, part) for one, before in self._kept for part in before.numbers)

    def restore(self) -> Callable[[], None]:
        """Returns what takes this back."""
        spoilt = []
        for variable, before in self._kept:
            now = Attribute(variable.read())
            # A list that has grown may be emptied by the loop, which must find what it expects.
            has_grown = now.value is before.value and now.lengths != before.lengths
            if not before.is_as_in(now.value) and not has_grown and _is_non_finite(now):
                spoilt.append((variable, before, now))
        for variable, before, _ in spoilt:
            _put(variable, before)

        def take_back() -> None:
            for variable, _, now in spoilt:
                _put(variable, now)

        return take_back


def variables_of(modules: Iterable[nn.Module]) -> list[Variable]:
    """Those that the user's own code in these modules can name, and in the functions it names."""
    found: dict[object, Variable] = {}
    pending: list[object] = []
    classes = dict[type, None]()
    for module in modules:
        pending += [value for value in vars(module).values() if type(value) is FunctionType]
        classes.update(dict.fromkeys(type(module).__mro__))
    for kind in classes:
        members = vars(kind)
        if own := [member for member in members.values() if _is_users_function(member)]:
            pending += own
            names = (name for name, x in members.items() if name[:2] != "__" and not callable(x))
            found |= {(kind, name): _of_class(kind, name) for name in names}
    seen = set[int]()
    while pending:
        function = pending.pop()
        if isinstance(function, FunctionType) and _is_users_function(function):
            for key, variable in () if id(function) in seen else _named_by(function):
                found[key] = variable
                pending.append(variable.read())
            seen.add(id(function))
    return [one for one in found.values() if not issubclass(type(one.read()), _CODE)]


def _named_by(function: FunctionType) -> Iterator[tuple[object, Variable]]:
    code, namespace = function.__code__, function.__globals__
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        read = functools.partial(_content_of, cell)
        yield id(cell), Variable(name, read, functools.partial(setattr, cell, "cell_contents"))
    for name in _globals_in(code) & namespace.keys():
        read = functools.partial(namespace.get, name)
        yield (
            (id(namespace), name),
            Variable(name, read, functools.partial(namespace.__setitem__, name)),
        )


def _globals_in(code: CodeType) -> set[str]:
    lines = bytecode.names_by_line(code).values()
    own = {name for line in lines for name in (*line.written_globals, *(c[0] for c in line.chains))}
    return own.union(*map(_globals_in, bytecode.nested(code)))


def _of_class(kind: type, name: str) -> Variable:
    read = functools.partial(vars(kind).get, name)
    return Variable(f"{kind.__name__}.{name}", read, functools.partial(setattr, kind, name))


def _content_of(cell: object) -> object:
    return next(iter(states.CELL.read(cell)), None)


def _is_users_function(thing: object) -> bool:
    return type(thing) is FunctionType and is_users(thing.__code__.co_filename)


def _is_non_finite(attribute: Attribute) -> bool:
    def is_finite(one: Numbers) -> bool:
        if isinstance(one, torch.Tensor):
            return not kernel.is_measurable(one) or bool(kernel.values_of(one).isfinite().all())
        return one.dtype.kind != "f" or bool(np.isfinite(one).all())

    return attribute.has_bad_float or not all(map(is_finite, attribute.numbers))


def _put(variable: Variable, attribute: Attribute) -> None:
    variable.write(attribute.value)
    write_holders(attribute.holders)
