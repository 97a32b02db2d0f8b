"""Keeps the tensors and arrays that a step carries over in its layers' plain attributes."""

import collections
import math
import types
from collections.abc import Callable, Iterable, MutableMapping, MutableSequence
from typing import Any

import numpy as np

from tb_nan_plugin.recording.keras_objects import keras_private

_MOST_ITEMS = 1 << 12  # A longer list or dictionary is data, and is not looked into.
_MOST_ARRAY_BYTES = 1 << 20  # A larger array is not copied in each step.
_ABSENT = object()
_LIBRARIES = ("keras.", "tf_keras.", "tensorflow.", "torch.", "tb_nan_plugin.")
_LEAVES = (type(None), bool, int, float, str, type, types.ModuleType, types.FunctionType)


class Attributes:
    """The attributes of some layers or modules, and of what those hold, as they are now.

    Keras's own layers keep their state in variables, and are passed over. Counters and flags are
    not put back: the step did run. `tensor` is the backend's class.
    """

    def __init__(self, tensor: type, as_array: Callable[[Any], np.ndarray] = np.asarray) -> None:
        self._tensor, self._as_array = tensor, as_array
        self._seen: dict[int, object] = {}
        self._tables: list[tuple[MutableMapping[Any, Any], dict[Any, Any], bool]] = []
        self._lists: list[tuple[MutableSequence[Any], list[Any], bool]] = []
        self._arrays: list[tuple[np.ndarray, np.ndarray]] = []

    def keep(self, owners: Iterable[object]) -> None:
        pending = [(owner, True) for owner in owners]
        while pending:
            thing, built = pending.pop()
            if isinstance(thing, (*_LEAVES, self._tensor)) or id(thing) in self._seen:
                continue
            self._seen[id(thing)] = thing
            if keras_private.is_layer(thing):
                built = bool(getattr(thing, "built", True))
            pending += ((part, built) for part in self._keep_one(thing, built))

    def put_back(self) -> None:
        for table, old, built in self._tables:
            for key, value in list(table.items()):
                before = old.get(key, _ABSENT)
                if value is before or not self._is_state(value, settled=built and key in old):
                    continue
                if before is _ABSENT:
                    del table[key]
                else:
                    table[key] = before
        for items, earlier, built in self._lists:
            kept = set(map(id, earlier))
            new = [item for item in items if id(item) not in kept]
            if self._is_state(new, settled=built):
                items.clear()
                items.extend(earlier)
        for array, values in self._arrays:
            if array.shape == values.shape and array.flags.writeable:
                np.copyto(array, values)

    def _keep_one(self, thing: Any, built: bool) -> Iterable[object]:
        """Returns what it holds."""
        if isinstance(thing, np.ndarray):
            if thing.dtype.kind == "f" and thing.nbytes <= _MOST_ARRAY_BYTES and built:
                self._arrays.append((thing, thing.copy()))
            return ()
        if isinstance(thing, dict | list | tuple | collections.deque):
            if len(thing) > _MOST_ITEMS:
                return ()
            if isinstance(thing, dict):
                self._tables.append((thing, old := dict(thing), built))
                return old.values()
            if not isinstance(thing, tuple):
                self._lists.append((thing, list(thing), built))
            return thing
        if type(thing).__module__.startswith(_LIBRARIES):
            return keras_private.sublayers(thing) if keras_private.is_layer(thing) else ()
        if not isinstance(table := getattr(thing, "__dict__", None), dict):
            return ()
        self._tables.append((table, old := dict(table), built))
        return old.values()

    def _is_state(self, value: object, *, settled: bool) -> bool:
        """Whether a new value is to be taken back.

        One that a layer made while it was built, or for an attribute that it did not have, may be
        a constant that it will not make again. That is not `settled`, and stays if it has no NaN.
        """
        parts = list(value.values()) if isinstance(value, dict) else value
        if isinstance(parts, list | tuple | collections.deque):
            return any(self._is_state(part, settled=settled) for part in parts)
        if isinstance(value, float):
            return math.isnan(value) or (settled and math.isinf(value))
        is_tensor = isinstance(value, self._tensor)
        if not is_tensor and not isinstance(value, np.ndarray | np.floating):
            return False
        if settled:
            return True
        array = self._as_array(value) if is_tensor else np.asarray(value)
        return bool(np.any(array != array))
