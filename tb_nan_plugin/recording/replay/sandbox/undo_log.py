"""Saves each object that a replay can reach, puts it back afterwards, or refuses it."""

import functools
import logging
import random
import types
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tb_nan_plugin.recording.replay.sandbox import states
from tb_nan_plugin.recording.replay.sandbox.others import Others
from tb_nan_plugin.recording.replay.sandbox.packages import is_users_module
from tb_nan_plugin.recording.replay.sandbox.states import ABSENT, Access

_ARRAY_BYTES = 64 << 20  # of copies. Further arrays are made read-only instead.


class Special(NamedTuple):
    """Describes an object of a framework's."""

    access: Access | None = None  # to its state beyond its attributes
    uses: tuple[str, ...] = ()  # the attributes that the framework's own code reads and changes
    is_generator: bool = False


@dataclass(slots=True)
class _Saved:
    thing: Any
    access: Access
    state: Any

    def is_changed(self) -> bool:
        return not self.access.is_same(self.access.read(self.thing), self.state)

    def restore(self) -> None:
        if self.is_changed():
            self.access.write(self.thing, self.state)


class UndoLog:
    """Implements `reach.Visitor`. `refuse` takes a phrase that names an object and the reason."""

    def __init__(
        self,
        others: Others,
        describe: Callable[[object], Special | None],
        refuse: Callable[[str], None],
    ) -> None:
        self.written: set[str] = set()  # the names that the replay's lines assign
        self._others, self._describe, self._refuse = others, describe, refuse
        self._saved: dict[object, _Saved] = {}
        self._undoings: list[Callable[[], object]] = []
        self._wanted: dict[int, Any] = {}  # by the id of a generator, the state to begin in
        self._array_bytes = 0
        self._attributes = Access(
            states.read_attributes, self._write_attributes, states.same_attributes
        )

    def add(self, undo: Callable[[], object]) -> None:
        self._undoings.append(undo)

    def undo(self) -> None:
        """The latest first, since a tensor and an array may have the same memory."""
        errors = []
        while self._undoings:
            try:
                self._undoings.pop()()
            except BaseException as error:  # Even after Ctrl-C, the rest is put back.
                errors.append(error)
        self._saved = {}
        if errors:
            raise errors[0]

    def sparing(self) -> Callable[[], None]:
        """What changes until the result is called is there to stay, as an import's work is."""
        untouched = [saved for saved in self._saved.values() if not saved.is_changed()]

        def keep() -> None:
            for saved in filter(_Saved.is_changed, untouched):
                saved.state = saved.access.read(saved.thing)

        return keep

    def keep(self, container: object, path: str) -> None:
        """Saves a container that the caller is about to change, without reaching its items."""
        if access := _access_in(states.CONTAINERS, type(container)):
            self.state(container, access, path)

    def wind(self, generator: object, state: object) -> None:
        """Gives it that state, but not before the replay can reach it."""
        if saved := self._saved.get(id(generator)):
            saved.access.write(generator, state)
        else:
            self._wanted[id(generator)] = state

    def state(self, thing: object, access: Access, path: str) -> Any:
        who = self._others.shared.get(id(thing))
        if who and access is not states.CELL:
            self._refuse(f"{path}, which {who} may change at the same time")
            return ()
        if who and path in self._others.written:
            return access.read(thing)  # It is theirs to assign, and a replay may not.
        return self._save(id(thing), thing, access)

    def attributes(self, thing: object, present: dict[str, Any]) -> Mapping[str, Any]:
        if saved := self._saved.get(id(states.own_dict(thing))):  # It was saved as a dict.
            return present | dict(zip(saved.state[::2], saved.state[1::2], strict=True))
        self._saved["attributes", id(thing)] = saved = _Saved(thing, self._attributes, present)
        self.add(saved.restore)
        return present

    def variable(self, namespace: dict[str, Any], name: str) -> object:
        key = ("global", id(namespace), name)
        if key not in self._saved:
            write = functools.partial(self._write_global, name)
            self._save(key, namespace, Access(lambda own: [own.get(name, ABSENT)], write))
        return self._saved[key].state[0]

    def special(self, thing: Any, path: str) -> Iterable[str] | None:
        kind = type(thing)
        if special := self._describe(thing):
            if special.access and special.is_generator:
                self._generator(thing, special.access, path)
            elif special.access:
                self._save(id(thing), thing, special.access)
            return special.uses
        if issubclass(kind, np.ndarray):
            self._array(thing, path)
        elif issubclass(kind, np.void):  # It is a view of a record in an array.
            self.opaque(thing, path)
        elif issubclass(kind, logging.Logger):
            self._save(id(thing), thing, states.LOGGER)
        elif issubclass(kind, np.random.Generator):
            self._generator(thing.bit_generator, states.GENERATORS[np.random.BitGenerator], path)
        elif access := _access_in(states.GENERATORS, kind):
            if not issubclass(kind, random.SystemRandom):
                self._generator(thing, access, path)
        elif access := _access_in(states.BUFFERS, kind):
            self.state(thing, access, path)
        else:
            return None
        return ()

    def opaque(self, thing: object, path: str) -> None:
        if isinstance(thing, type | types.BuiltinFunctionType):
            self._refuse(f"{path}, whose effects cannot be put back")
        else:
            self._refuse(f"{path} ({type(thing).__name__}), whose state cannot be put back")

    def _save(self, key: object, thing: object, access: Access) -> Any:
        if key not in self._saved:
            self._saved[key] = _Saved(thing, access, access.read(thing))
            self.add(self._saved[key].restore)
        return self._saved[key].state

    def _generator(self, generator: object, access: Access, path: str) -> None:
        if thread := self._others.thread:
            self._refuse(f"{path}, a generator that the thread {thread} may draw from too")
            return
        self._save(id(generator), generator, access)
        if id(generator) in self._wanted:
            access.write(generator, self._wanted.pop(id(generator)))

    def _array(self, values: np.ndarray, path: str) -> None:
        if values.dtype.hasobject or (isinstance(values, np.memmap) and values.flags.writeable):
            self.opaque(values, path)
        elif not values.flags.writeable:
            return
        elif self._array_bytes + values.nbytes <= _ARRAY_BYTES:
            self._array_bytes += values.nbytes
            self.state(values, states.ARRAY, path)
        elif values.flags.owndata and not self._others.thread:
            self.state(values, states.WRITABILITY, path)
            values.setflags(write=False)
        else:
            self._refuse(f"{path}, an array that is too large to copy")

    def _write_global(self, name: str, namespace: dict[str, Any], state: list[object]) -> None:
        if name in self.written:
            states.write_entry(namespace, name, state[0])

    def _write_attributes(self, thing: object, before: dict[str, Any]) -> None:
        now = states.read_attributes(thing)
        # Much else changes a library's module, and an import its package.
        is_library = isinstance(thing, types.ModuleType) and not is_users_module(thing)
        for name in {**before, **now}:
            old, new = before.get(name, ABSENT), now.get(name, ABSENT)
            by_others = is_library or name in self._others.written
            if old is not new and (name in self.written or not by_others):
                states.write_attribute(thing, name, old)


def _access_in(table: Mapping[type, Access], kind: type) -> Access | None:
    return next((access for base, access in table.items() if issubclass(kind, base)), None)
