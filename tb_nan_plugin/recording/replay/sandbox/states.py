"""How the state of each sort of object is read, compared and written back.

Only the methods of the built-in base classes are called, so none of the user's code runs.
"""

import array
import contextlib
import functools
import operator
import random
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from threading import local
from types import CellType, MemberDescriptorType
from typing import Any, NamedTuple

import numpy as np

ABSENT: Any = type("Absent", (), {})()
_KEPT_CLASSES = 256


def identical(one: Sequence[object], other: Sequence[object]) -> bool:
    return len(one) == len(other) and all(map(operator.is_, one, other))


class Access(NamedTuple):
    read: Callable[[Any], Any]
    write: Callable[[Any, Any], object]
    is_same: Callable[[Any, Any], bool] = identical


def _mapping(base: Any) -> Access:
    """Its state is its keys and values, in turn."""

    def write(mapping: object, state: Sequence[object]) -> None:
        base.clear(mapping)
        for key, value in zip(state[::2], state[1::2], strict=True):
            base.__setitem__(mapping, key, value)

    return Access(lambda mapping: [x for pair in [*base.items(mapping)] for x in pair], write)


def _collection(base: Any, fill: Callable[[Any, Iterable[Any]], object]) -> Access:
    return Access(
        lambda items: [*base.__iter__(items)],
        lambda items, state: (base.clear(items), fill(items, state)),
    )


def _write_bytes(target: Any, state: Any) -> None:
    target[:] = state


def _write_bits(generator: np.random.BitGenerator, state: Any) -> None:
    generator.state = state


def _same_bits(one: np.ndarray, other: np.ndarray) -> bool:
    return one.shape == other.shape and one.tobytes() == other.tobytes()


def _write_array(target: np.ndarray, state: np.ndarray) -> None:
    if target.shape != state.shape:
        target.resize(state.shape, refcheck=False)
    np.copyto(np.asarray(target), state)


def never_same(one: object, other: object) -> bool:
    """For a state that is quicker to write than to compare."""
    return False


def _read_cell(cell: CellType) -> list[object]:
    try:
        return [cell.cell_contents]
    except ValueError:  # The variable has no value yet.
        return []


def _write_cell(cell: CellType, state: list[object]) -> None:
    if state:
        cell.cell_contents = state[0]
    else:
        del cell.cell_contents


# The state of each is a list of what it holds. A subclass comes before its base.
CONTAINERS: dict[type, Access] = {
    OrderedDict: _mapping(OrderedDict),
    dict: _mapping(dict),
    list: _collection(list, list.extend),
    deque: _collection(deque, deque.extend),
    set: _collection(set, set.update),
}
BUFFERS: dict[type, Access] = {
    bytearray: Access(bytes, _write_bytes, operator.eq),
    array.array: Access(lambda values: values[:], _write_bytes, operator.eq),
}
GENERATORS: dict[type, Access] = {
    random.Random: Access(random.Random.getstate, random.Random.setstate, operator.eq),
    np.random.RandomState: Access(
        lambda generator: generator.get_state(legacy=False),
        np.random.RandomState.set_state,
        never_same,
    ),
    np.random.BitGenerator: Access(lambda generator: generator.state, _write_bits, never_same),
}
ARRAY = Access(np.array, _write_array, _same_bits)
WRITABILITY = Access(
    lambda values: values.flags.writeable, lambda values, on: values.setflags(write=on), operator.eq
)
CELL = Access(_read_cell, _write_cell)


def _write_logger(logger: Any, state: list[Any]) -> None:
    level, logger.disabled, logger.propagate, *logger.handlers = state
    logger.setLevel(level)


LOGGER = Access(lambda one: [one.level, one.disabled, one.propagate, *one.handlers], _write_logger)


def is_proxy(kind: type) -> bool:
    """Whether it is wrapt's, in which TensorFlow keeps a layer's dictionaries and tuples."""
    return any(base.__name__ == "ObjectProxy" for base in kind.__mro__)


def own_dict(thing: object) -> Mapping[str, Any]:
    """Its `__dict__`, past any `__getattribute__` of the user's."""
    kind = type(thing)
    base: Any = type if issubclass(kind, type) else local if issubclass(kind, local) else object
    try:
        found: Mapping[str, Any] = base.__getattribute__(thing, "__dict__")
    except AttributeError:
        return {}
    return found


@functools.lru_cache(_KEPT_CLASSES)
def _slots_of(kind: type) -> dict[str, MemberDescriptorType]:
    own = (own_dict(base) for base in reversed(kind.__mro__))
    return {
        name: slot
        for members in own
        if "__slots__" in members
        for name, slot in members.items()
        if type(slot) is MemberDescriptorType
    }


def read_attributes(thing: object) -> dict[str, Any]:
    found, kind = dict(own_dict(thing)), type(thing)
    for name, slot in _slots_of(kind).items():  # type: ignore[arg-type]
        with contextlib.suppress(AttributeError):  # It is empty.
            found[name] = slot.__get__(thing)
    return found


def same_attributes(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return one.keys() == other.keys() and all(one[name] is other[name] for name in one)


def write_attribute(thing: Any, name: str, value: object) -> None:
    """`ABSENT` deletes it."""
    if issubclass(type(thing), type):
        type.__delattr__(thing, name) if value is ABSENT else type.__setattr__(thing, name, value)
    elif slot := _slots_of(type(thing)).get(name):  # type: ignore[arg-type]
        slot.__delete__(thing) if value is ABSENT else slot.__set__(thing, value)
    else:
        write_entry(own_dict(thing), name, value)


def write_entry(namespace: Any, name: str, value: object) -> None:
    if value is ABSENT:
        dict.pop(namespace, name, None)
    else:
        dict.__setitem__(namespace, name, value)
