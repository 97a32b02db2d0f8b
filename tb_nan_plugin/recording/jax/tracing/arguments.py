"""Splits a call's arguments into arrays and the rest, as jit, nnx.jit and filter_jit do."""

import inspect
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from tb_nan_plugin.recording.jax.tracing import hooks, libraries

_ARRAYS = (jax.Array, np.ndarray, np.generic)
_NUMBERS = (bool, int, float, complex)
_TRACED = object()  # stands for a leaf that is no part of the cache key


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False)
class Static:
    """Takes any object through jit, as a part of the result's structure."""

    value: Any


class Leaf(NamedTuple):
    """An array among the arguments."""

    argument: int  # counts the keywords too
    path: tuple[str, ...]  # It begins with the argument's name.
    on_host: bool = False
    in_module: bool = False
    in_place: bool = False  # It is an NNX variable, which the call writes to.
    is_ref: bool = False


class Choice(NamedTuple):
    """Some of a function's arguments, as `static_argnums` and `static_argnames` name them."""

    numbers: frozenset[int] = frozenset()
    names: frozenset[str] = frozenset()

    @staticmethod
    def of(numbers: int | Iterable[int] | None, names: str | Iterable[str] | None) -> "Choice":
        numbers = [numbers] if isinstance(numbers, int) else numbers or ()
        return Choice(
            frozenset(numbers), frozenset([names] if isinstance(names, str) else names or ())
        )

    def among(self, call: "Call", parameters: Sequence[str]) -> set[int]:
        named = self.names | {name for n, name in enumerate(parameters) if n in self.numbers}
        numbers = {number if number >= 0 else number + call.count for number in self.numbers}
        return {
            place
            for place, name in enumerate(call.names(parameters))
            if name in named or (place < call.count and place in numbers)
        }


class Call(NamedTuple):
    count: int  # type: ignore[assignment]  # of the positional arguments
    keywords: tuple[str, ...]

    def names(self, parameters: Sequence[str]) -> list[str]:
        further = (f"argument_{number}" for number in range(len(parameters), self.count))
        return [*parameters[: self.count], *further, *self.keywords]


def parameters_of(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return []
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def nnx_objects(values: Sequence[Any]) -> dict[int, Any]:
    """The arguments that NNX changes in place, by their places."""
    if (nnx := sys.modules.get("flax.nnx")) is None:
        return {}
    kinds = (nnx.Pytree, nnx.Variable)

    def is_object(value: Any) -> bool:
        parts = (
            value.values() if type(value) is dict else value if type(value) in (list, tuple) else ()
        )
        return isinstance(value, kinds) or any(isinstance(part, nnx.Pytree) for part in parts)

    return {place: value for place, value in enumerate(values) if is_object(value)}


def split(objects: Mapping[int, Any]) -> tuple[Any, dict[int, Any]]:
    """Their graph, and the variables of each. One that several share belongs to the first."""
    graph, state = sys.modules["flax.nnx"].split(dict(objects))
    return graph, {place: state[place] for place in objects if place in state}


def write_back(objects: Mapping[int, Any], states: Mapping[int, Any]) -> None:
    sys.modules["flax.nnx"].update(dict(objects), dict(states))


class Form:
    """All that calls have in common which share a trace, but for the shapes of their arrays.

    `values` are the arguments, with None for the `fixed` ones and variables for NNX's objects.
    With `fixed_numbers`, Python's numbers are not traced, as under `filter_jit`.
    """

    def __init__(
        self,
        call: Call,
        names: Sequence[str],
        values: Sequence[Any],
        fixed: Mapping[int, Any],
        graph: Any,
        objects: Collection[int],
        fixed_numbers: bool,
    ) -> None:
        self.call, self.fixed, self._graph, self._objects = call, fixed, graph, set(objects)
        self.leaves: list[Leaf] = []
        self.traced: list[int] = []  # the places of those among all the leaves
        self.untraced: list[int] = []
        self._all: list[Any] = []
        self._tree, modules = jax.tree.structure(values), libraries.module_types("equinox")
        parts = jax.tree.flatten_with_path(values, lambda part: isinstance(part, modules))[0]
        self.has_numbers = False  # among what is traced
        self.filters = any(isinstance(part, modules) for _, part in parts)
        for above, part in parts:
            in_module, place = isinstance(part, modules), above[0].idx
            for below, value in jax.tree.leaves_with_path(part):
                is_fixed = in_module or fixed_numbers or (self.filters and isinstance(value, bool))
                is_ref, is_number = isinstance(value, jax.Ref), isinstance(value, _NUMBERS)
                if is_ref or isinstance(value, _ARRAYS) or (is_number and not is_fixed):
                    path = (names[place], *hooks.names_in((*above[1:], *below)))
                    on_host, in_place = isinstance(value, np.ndarray), place in objects
                    leaf = Leaf(place, path, on_host, in_module or in_place, in_place, is_ref)
                    self.leaves.append(leaf)
                    self.has_numbers |= is_number and not isinstance(value, _ARRAYS)
                    self.traced.append(len(self._all))
                    self._all.append(_TRACED)
                else:
                    self.untraced.append(len(self._all))
                    self._all.append(value)

    @property
    def may_fix_numbers(self) -> bool:
        """Whether it traces numbers that `filter_jit` would have left alone."""
        return self.filters and self.has_numbers

    def shardings(self, given: Any, values: Sequence[Any]) -> list[Any]:
        """One for each array, from `in_shardings`, which is a prefix of the traced arguments."""
        places = [place for place in range(self.call.count) if place not in self.fixed]
        given = given if type(given) in (list, tuple) else [given] * len(places)
        if len(given) != len(places):
            raise ValueError(
                f"in_shardings has {len(given)} entries, for {len(places)} arguments that are not "
                "static. Give one for each, or one for all."
            )
        found: list[Any] = []

        def add(sharding: Any, part: Any) -> None:
            if hasattr(sharding, "map_prefix"):  # nnx.StateSharding
                for path, variable in part.flat_state():
                    add(sharding.map_prefix(path, variable), variable)
            else:
                found.extend([sharding] * len(jax.tree.leaves(part)))

        prefixes = dict(zip(places, given, strict=True))
        for place, value in enumerate(values):
            jax.tree.map(add, prefixes.get(place), value, is_leaf=lambda part: part is None)
        return [found[place] for place in self.traced]

    def sharded_as_given(self, variables: Any, shardings: Sequence[Any]) -> Any:
        """NNX's variables keep their `in_shardings`, as under nnx.jit."""
        paths = ((str(leaf.argument), *leaf.path[1:]) for leaf in self.leaves)
        wanted = dict(zip(paths, shardings, strict=True))

        def sharded(path: Sequence[Any], array: Any) -> Any:
            sharding = wanted.get(hooks.names_in(path))
            return array if sharding is None else jax.lax.with_sharding_constraint(array, sharding)

        return jax.tree.map_with_path(sharded, variables)

    def apply(self, function: Callable[..., Any], arrays: Sequence[Any]) -> tuple[Any, Any, bool]:
        """The result, NNX's variables after the call, and whether the result needs `unwrapped`."""
        given = iter(arrays)
        values = self._tree.unflatten([next(given) if x is _TRACED else x for x in self._all])
        objects = {}
        if self._objects:
            nnx = sys.modules["flax.nnx"]
            state = nnx.State({n: values[n] for n in self._objects if values[n] is not None})
            objects = nnx.merge(self._graph, state)
        values = [objects.get(n, self.fixed.get(n, value)) for n, value in enumerate(values)]
        keywords = dict(zip(self.call.keywords, values[self.call.count :], strict=True))
        result = function(*values[: self.call.count], **keywords)
        places = {id(value): _Argument(place) for place, value in objects.items()}
        leaves, tree = jax.tree.flatten(result, lambda part: id(part) in places)
        traced = _ARRAYS if self.filters else (*_ARRAYS, *_NUMBERS)
        wrapped = [x if isinstance(x, traced) else Static(places.get(id(x), x)) for x in leaves]
        is_wrapped = any(isinstance(leaf, Static) for leaf in wrapped)
        return tree.unflatten(wrapped), _without_refs(objects) if objects else {}, is_wrapped


def _without_refs(objects: Mapping[int, Any]) -> dict[int, Any]:
    """Their variables. One that is a Ref has changed in place, and cannot be returned."""

    def has_no_ref(path: object, variable: Any) -> bool:
        return not any(isinstance(leaf, jax.Ref) for leaf in jax.tree.leaves(variable))

    keep = sys.modules["flax.nnx"].filter_state
    return {place: keep(state, has_no_ref) for place, state in split(objects)[1].items()}


class _Argument(NamedTuple):
    """An NNX object that the function was given, and has returned."""

    place: int


def unwrapped(result: Any, objects: Mapping[int, Any]) -> Any:
    def value(leaf: Any) -> Any:
        if not isinstance(leaf, Static):
            return leaf
        return objects[leaf.value.place] if isinstance(leaf.value, _Argument) else leaf.value

    return jax.tree.map(value, result, is_leaf=lambda part: isinstance(part, Static))
