"""Finds the objects that some lines of Python can get hold of, before those lines run.

An attribute counts as reached once its owner is, and any line so far has used its name. That
needs no knowledge of what local variables hold. Each object is looked at as it was when first
reached, so whatever the lines themselves make is never met, and never kept alive.
"""

import contextvars
import datetime
import decimal
import functools
import gc
import itertools
import operator
import re
import sys
import threading
import types
import weakref
from collections import defaultdict
from collections.abc import Iterable, Mapping
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, Protocol

import numpy as np

from tb_nan_plugin.recording.replay.sandbox import states
from tb_nan_plugin.recording.replay.sandbox.bytecode import Names
from tb_nan_plugin.recording.replay.sandbox.packages import Packages, is_users_module, module_of

_Found = tuple[Any, str]  # an object, and what a user would call it

NUMPY_GENERATOR: object = getattr(np.random.rand, "__self__", None)

_PLAIN = {type(None), bool, int, float, complex, str, bytes, range, slice, type(...), object}
_STATELESS = (
    *(np.number, np.bool_, np.character, np.datetime64),
    *(re.Pattern, decimal.Decimal, type(NotImplemented)),
    *(datetime.date, datetime.time, datetime.timedelta, datetime.tzinfo, operator.itemgetter),
    *(CodeType, types.GenericAlias, types.UnionType, types.MethodDescriptorType),
    *(types.WrapperDescriptorType, types.ClassMethodDescriptorType),
)
# They only refer to other objects.
_WRAPPERS: tuple[type, ...] = (
    *(types.MethodType, types.MethodWrapperType, types.MappingProxyType, functools.partial),
    *(property, classmethod, staticmethod, tuple, frozenset),
    *(type({}.keys()), type({}.values()), type({}.items())),
)
_CACHED = type(functools.cache(id))
# Classes written in C that add no state of their own to their subclasses' attributes.
_BARE = {*_PLAIN, types.SimpleNamespace, threading.local, defaultdict, ModuleType, FunctionType}
_BARE |= {*_WRAPPERS, *states.CONTAINERS}
_BETWEEN_THREADS = {"queue", "socket", "multiprocessing", "asyncio", "concurrent", "subprocess"}
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8


class Visitor(Protocol):
    def state(self, thing: object, access: states.Access, path: str) -> Any:
        """Takes an object with contents. Returns them as they were at first."""

    def attributes(self, thing: object, present: dict[str, Any]) -> Mapping[str, Any]:
        """Takes an object's attributes. Returns them as they were at first."""

    def variable(self, namespace: dict[str, Any], name: str) -> object:
        """Takes a global that is about to be used. Returns its first value, or `ABSENT`."""

    def special(self, thing: object, path: str) -> Iterable[str] | None:
        """For an array, a generator or a framework's own object, the attributes that it uses."""

    def opaque(self, thing: object, path: str) -> None:
        """Takes an object whose state, or a function whose effects, cannot be seen."""


class Reach:
    def __init__(self, visitor: Visitor, packages: Packages) -> None:
        self.functions: dict[int, dict[int, FunctionType]] = defaultdict(dict)  # by id of the code
        self._visitor, self._packages = visitor, packages
        self._caches: dict[int, list[tuple[Any, int]]] = defaultdict(list)  # see `has_missed`
        self._classes: dict[int, type] = {}  # whose attributes have been entered
        self._seen: dict[int, object] = {}
        self._attributes: dict[int, Mapping[str, Any]] = {}  # of those that were seen
        self._used: set[object] = set()  # attributes' names, and (code's id, name) for a closure's
        self._unused: dict[object, list[_Found]] = defaultdict(list)  # by such a name
        self._started: set[int] = set()  # the ids of code that has begun to run
        self._pending: list[_Found] = []
        self._is_transparent = functools.cache(functools.partial(_is_transparent, packages))

    def has(self, thing: object) -> bool:
        return id(thing) in self._seen

    def has_missed(self, code: CodeType) -> bool:
        """Whether a `functools` cache of that code has had a miss since it was reached."""
        return any(own.cache_info().misses > first for own, first in self._caches.get(id(code), ()))

    def add(self, thing: object, path: str) -> None:
        self._pending.append((thing, path))
        self._walk()

    def start(self, code: CodeType) -> None:
        """A function with that code is called. Its closure and its defaults come into reach."""
        self._started.add(id(code))
        for function in [*self.functions.get(id(code), {}).values()]:
            self._open(function)
        self._walk()

    def line(self, names: Names, code: CodeType, namespace: dict[str, Any]) -> None:
        """That line is about to run, with `namespace` as its globals."""
        for name in names.written_globals:
            self._visitor.variable(namespace, name)
        for chain in names.chains:
            self._follow(chain, namespace)
        package = namespace.get("__package__")
        for name in names.imports:
            for module in (name, name.partition(".")[0], f"{package}.{name}".rstrip(".")):
                self._pending.append((sys.modules.get(module), module))
        closure = ((id(code), name) for name in names.variables if name in code.co_freevars)
        self.use([*names.attributes, *closure])

    def use(self, names: Iterable[object]) -> None:
        for name in names:
            self._used.add(name)
            self._pending += self._unused.pop(name, ())
        self._walk()

    def use_all(self, thing: object) -> None:
        """Any attribute of it may be used, as through `vars`."""
        self._pend_all(thing)
        self._walk()

    def index(self, function: object) -> None:
        """Notes the Python functions behind a callable, until one of them is called."""
        while type(function) is FunctionType:
            known = self.functions[id(function.__code__)]
            if id(function) in known:
                return
            known[id(function)] = function
            if id(function.__code__) in self._started:
                self._open(function)
            function = function.__dict__.get("__wrapped__")

    def _follow(self, chain: list[str], namespace: dict[str, Any]) -> None:
        """Through modules it goes exactly, so that `os.environ` does not reach all of `os`."""
        found = self._visitor.variable(namespace, chain[0])
        if found is states.ABSENT:
            found = vars(sys.modules["builtins"]).get(chain[0])
        used = 1
        while used < len(chain) and issubclass(type(found), ModuleType):
            found = self._visitor.variable(vars(found), chain[used])
            used += 1
        if found is not states.ABSENT:
            self._pending.append((found, ".".join(chain[:used])))

    def _walk(self) -> None:
        while self._pending:
            thing, path = self._pending.pop()
            if type(thing) not in _PLAIN and id(thing) not in self._seen:
                self._seen[id(thing)] = thing
                self._enter(thing, type(thing), path)

    def _enter(self, thing: Any, kind: type, path: str) -> None:
        is_enum = "__entries" in states.own_dict(kind)  # pybind11's
        if is_enum or issubclass(kind, _STATELESS + self._packages.stateless):
            return
        if (names := self._visitor.special(thing, path)) is not None:
            self._enter_attributes(thing, names)
        elif module_of(kind).startswith("tb_nan_plugin."):
            return
        elif thing is sys.modules:
            self._hold(filter(is_users_module, [*sys.modules.values()]), "sys.modules")
        elif issubclass(kind, type):
            if _has_finalizer(thing):  # What a replay made of it would be finalized afterwards.
                self._refuse(thing, path)
            else:
                self._enter_class(thing, path)
        elif kind is _CACHED:
            code = getattr(thing.__wrapped__, "__code__", None)
            self._caches[id(code)].append((thing, thing.cache_info().misses))
            self._pending += [(one, path) for one in _cached_results(thing)]
        elif kind is CellType:
            self._pending += [(x, path) for x in self._visitor.state(thing, states.CELL, path)]
        elif kind is FunctionType:
            self.index(thing)
            if not self._packages.is_trusted(str(thing.__globals__.get("__name__"))):
                self._enter_attributes(thing)
        elif (held := _held_by(thing, kind)) is not None:
            self._pending += [(one, path) for one in held]
        elif issubclass(kind, types.BuiltinFunctionType):
            self._enter_builtin(thing, path)
        else:
            self._enter_instance(thing, kind, path)

    def _enter_builtin(self, function: Any, path: str) -> None:
        owner, module = function.__self__, module_of(function)
        if not module and owner is not None and not isinstance(owner, ModuleType):
            self._pending.append((owner, path))
        elif not self._packages.is_harmless(module, function.__name__):
            self._refuse(function, path)

    def _enter_class(self, kind: type, path: str) -> None:
        module = module_of(kind)
        if _is_native(kind):
            if not self._packages.is_harmless(module, kind.__name__):
                self._refuse(kind, path)
        elif not self._packages.is_trusted(module) and id(kind) not in self._classes:
            self._classes[id(kind)] = kind
            self._enter_attributes(kind)
            for base in itertools.filterfalse(_is_native, kind.__mro__):
                self._enter_class(base, path)
            for member in states.own_dict(kind).values():
                parts = gc.get_referents(member) if type(member) in _WRAPPERS else [member]
                for part in parts:
                    self.index(part)

    def _enter_instance(self, thing: Any, kind: type, path: str) -> None:
        packages, module = self._packages, module_of(kind)
        if not self._is_transparent(kind):
            # A function of Cython's says where it is from.
            if not (callable(thing) and packages.is_harmless(module_of(thing) or "?", "")):
                self._refuse(thing, path)
            return
        if base := next((base for base in states.CONTAINERS if issubclass(kind, base)), None):
            self._hold(self._visitor.state(thing, states.CONTAINERS[base], path), path)
        if issubclass(kind, defaultdict):
            self._pending.append((thing.default_factory, path))
        if issubclass(kind, _WRAPPERS):
            own = states.own_dict(thing)
            self._hold([one for one in gc.get_referents(thing) if one is not own], path)
        if kind not in states.CONTAINERS and kind is not tuple:
            self._enter_attributes(thing)
        if packages.is_trusted(module) and not issubclass(kind, ModuleType):
            self._pend_all(thing)  # Its own methods are not followed.

    def _refuse(self, thing: object, path: str) -> None:
        del self._seen[id(thing)]  # A `finally` block may come to it by another name.
        self._visitor.opaque(thing, path)

    def _enter_attributes(self, thing: object, used: Iterable[str] = ()) -> None:
        kind, title = type(thing), _title(thing)
        present = states.read_attributes(thing)
        attributes = self._attributes[id(thing)] = self._visitor.attributes(thing, present)
        self._pending += [(attributes.get(name), f"{title}.{name}") for name in used]
        for name, value in attributes.items():
            if type(value) not in _PLAIN and not str(name).startswith("__") and name not in used:
                self._when_used(name, (value, f"{title}.{name}"))
        if not _is_native(kind):
            self._enter_class(kind, title)

    def _open(self, function: FunctionType) -> None:
        code = function.__code__
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            self._when_used((id(code), name), (cell, name))
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        self._pending += [(one, f"a default argument of {function.__name__}") for one in defaults]

    def _pend_all(self, thing: object) -> None:
        for name, value in self._attributes.pop(id(thing), {}).items():
            if not str(name).startswith("__"):
                self._pending.append((value, f"{_title(thing)}.{name}"))

    def _when_used(self, name: object, found: _Found) -> None:
        (self._pending if name in self._used else self._unused[name]).append(found)

    def _hold(self, items: Iterable[object], path: str) -> None:
        inner = path if path.endswith("[...]") else f"{path}[...]"
        self._pending += [(item, inner) for item in items if type(item) not in _PLAIN]


def _held_by(thing: Any, kind: type) -> list[object] | None:
    """What an object hands out that refers to it by other means than attributes or items."""
    if kind is types.MethodType:
        # The methods of NumPy's generators are Cython's, and belong to no module.
        return [thing.__self__, *[thing.__func__] * (type(thing.__func__) is FunctionType)]
    if _is_native(kind) and module_of(thing) == np.random.RandomState.__module__:
        return [getattr(thing, "__self__", None) or NUMPY_GENERATOR]  # as `np.random.seed` has none
    if issubclass(kind, weakref.ref):
        return [weakref.ref.__call__(thing)]
    if states.is_proxy(kind):
        return [thing.__wrapped__]
    if kind is contextvars.ContextVar:
        return [thing.get(None)]
    if kind is functools.cached_property:
        return [thing.func]
    return None


def _cached_results(cached: Any) -> list[object]:
    """The cache itself is left out: its table must stay in step with a list that is kept in C."""
    function, parts = cached.__wrapped__, gc.get_referents(cached)
    place = next(place for place, part in enumerate(parts) if part is function)
    beside = parts[max(place - 1, 0) : place + 2]
    table = next(part for part in reversed(beside) if type(part) is dict)
    results = table.values() if cached.cache_info().maxsize is None else parts[:place]
    return [function, *(one for one in results if one is not table and not isinstance(one, type))]


def _is_transparent(packages: Packages, kind: type) -> bool:
    """Whether all the state of its instances is in their attributes and items, or is trusted."""
    if packages.reaches_outside(module_of(kind)):
        return False
    for base in kind.__mro__:
        module, members = module_of(base), states.own_dict(base)
        if "__next__" in members or module.partition(".")[0] in _BETWEEN_THREADS:
            return False
        is_record = issubclass(base, BaseException | tuple) or _is_field(members)
        if _is_native(base) and not (base in _BARE or is_record or packages.is_trusted(module)):
            return False
    return True


def _has_finalizer(kind: type) -> bool:
    return any("__del__" in states.own_dict(base) and not _is_native(base) for base in kind.__mro__)


def _is_field(members: Mapping[str, Any]) -> bool:
    """Whether they are those of a descriptor, such as a named tuple's field."""
    return "__get__" in members and "__call__" not in members


def _is_native(kind: type) -> bool:
    """Whether the class is written in C."""
    if not kind.__flags__ & _HEAP_TYPE or kind.__flags__ & _IMMUTABLE_TYPE:
        return True
    return isinstance(states.own_dict(kind).get("__new__"), types.BuiltinFunctionType)


def _title(thing: Any) -> str:
    kind = type(thing)
    is_named = issubclass(kind, type) or kind in (ModuleType, FunctionType)
    return str((thing if is_named else kind).__name__)
