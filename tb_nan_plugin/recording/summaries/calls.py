"""The arguments of a summary call, checked and turned into named rows."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import PHASES, Phase, Role, Tensor, Trait
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.names import distinct

# What is measured beyond the counts and the norm. Each includes the extremes, but for "norm".
Extras = Literal["norm", "extremes", "gap", "zeros"]
_Path = tuple[object, ...]  # the keys and places that lead to a leaf of a nest

_EXTRAS: dict[str, Extras] = {"logits": "gap", "probabilities": "zeros"}
# An eager call describes the same rows at every step, which would cost more than measuring them.
_KNOWN_ROWS = 1 << 15
_row = functools.lru_cache(_KNOWN_ROWS)(Tensor)


@dataclass(frozen=True)
class Group:
    """Rows of one phase. Their names are suffixes of the call's own name."""

    rows: list[tuple[Tensor, Any]]
    total: Tensor | None = None
    axis: int = -1


@dataclass(frozen=True)
class SummaryCall:
    """What one call records: its groups' rows in order, and then their totals."""

    label: str  # such as summary.tensor("x")
    groups: list[Group]

    def named(self, name: str) -> "SummaryCall":
        groups = [
            Group(
                [(_named(t, name), v) for t, v in g.rows], g.total and _named(g.total, name), g.axis
            )
            for g in self.groups
        ]
        return SummaryCall(self.label, groups)

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        rows = [tensor for group in self.groups for tensor, _ in group.rows]
        return (*rows, *(group.total for group in self.groups if group.total))

    def values(self) -> list[tuple[Any, Extras, int]]:
        """Of each row that is no total, with what to measure and the axis of its classes."""
        return [(v, extras_of(t), group.axis) for group in self.groups for t, v in group.rows]

    def totals(self) -> Iterator[slice]:
        """The rows of each group that has a total."""
        start = 0
        for group in self.groups:
            if group.total:
                yield slice(start, start + len(group.rows))
            start += len(group.rows)

    def with_totals(self, rows: Floats) -> Floats:
        """`[tensor, field]`, from the statistics of `values`."""
        totals = [
            stats.merge(rows[members].T)[:, 0] if members.stop > members.start else empty_total()
            for members in self.totals()
        ]
        return np.vstack([rows, *totals])


@functools.lru_cache(_KNOWN_ROWS)
def _named(tensor: Tensor, name: str) -> Tensor:
    return replace(tensor, name=name + tensor.name, group=None if tensor.group is None else name)


def empty_total() -> Floats:
    total = stats.blank()
    total[stats.NORM] = 0
    return total


def extras_of(tensor: Tensor) -> Extras:
    is_binary = tensor.role == "logits" and tensor.has("sigmoid")
    return "extremes" if is_binary else _EXTRAS.get(tensor.role, "extremes")


class Arguments:
    """Reads a call's arguments as NumPy's. A framework overrides the methods of the first part."""

    def checked(self, label: str, value: Any) -> tuple[Any, str]:
        """The value, and the name of its type."""
        try:
            array = np.asarray(value)
        except ValueError as error:
            raise ValueError(f"{label}: the data is no array ({error}).") from None
        if array.dtype.kind not in "biufV" or array.dtype.name.startswith("void"):
            raise unmeasurable(label, array.dtype.name, "abs" if array.dtype.kind == "c" else None)
        return array, array.dtype.name

    def shape(self, value: Any) -> Sequence[int | None] | None:
        """None if even its rank is unknown."""
        return tuple(value.shape)

    def logit_traits(self, value: Any) -> tuple[Trait, ...]:
        return ()

    def is_variable(self, value: object) -> bool:
        return False

    def variable_name(self, variable: Any) -> str | None:
        """None for one that has no name."""
        return None

    def parts(self, nest: Any, *, sort_keys: bool) -> list[tuple[object, Any]] | None:
        """A nest's entries by their keys, or None for a leaf."""
        if isinstance(nest, Mapping):
            return [(key, nest[key]) for key in (sorted(nest) if sort_keys else nest)]
        if isinstance(nest, list | tuple | Iterator):
            names = getattr(nest, "_fields", None)
            return list(zip(names, nest, strict=True) if names else enumerate(nest))
        return None

    # The calls

    def tensor(self, name: str, data: object, phase: str) -> SummaryCall:
        label = _label("tensor", name)
        if phase not in PHASES:
            raise ValueError(
                f"{label}: there is no phase {phase!r}. Use one of {', '.join(PHASES)}."
            )
        return SummaryCall(label, [self._group(label, data, phase, "value")])

    def by_row(self, role: Role, name: str, data: object, axis: int) -> SummaryCall:
        label = _label(role, name)
        group, rows = self._group(label, data, "activation", role), []
        for tensor, value in group.rows:
            shape = self.shape(value)
            rank = None if shape is None else max(len(shape), 1)
            if not isinstance(axis, int | np.integer) or (rank and not -rank <= axis < rank):
                raise ValueError(
                    f"{label}: axis={axis!r} does not fit data of shape {value.shape}. Give the "
                    "axis along which the classes lie."
                )
            traits = self.logit_traits(value) if role == "logits" else ()
            if shape and shape[axis] == 1:  # A single class has a sigmoid, not a softmax.
                traits = ("sigmoid", *traits)
            rows.append((replace(tensor, traits=traits), value))
        return SummaryCall(label, [Group(rows, group.total, int(axis))])

    def gradients(
        self, name: str, pre_clip: object, post_clip: object, variables: object
    ) -> SummaryCall:
        label = _label("gradients", name)
        before = self._gradient_list(pre_clip)
        lists: dict[Phase, list[tuple[object, str]]] = {"gradient": before}
        names = [owner for _, owner in before]
        if post_clip is not None:
            lists["clip"] = self._gradient_list(post_clip)
            _require_same_length(label, before, "post_clip", lists["clip"])
        if variables is not None:
            owners = list(self._walk(variables, self._is_named, sort_keys=True))
            _require_same_length(label, before, "variables", owners)
            names = [self._name_of(owner, path) for path, owner in owners]
        groups = []
        for phase, pairs in lists.items():
            rows = []
            for suffix, (gradient, _) in zip(distinct(names), pairs, strict=True):
                if gradient is not None:
                    value, dtype = self.checked(label, gradient)
                    layer = suffix.rpartition("/")[0] or None
                    rows.append((_row(f"/{suffix}", phase, "variable", dtype, layer, ""), value))
            dtype = rows[0][0].dtype if rows else "float32"
            groups.append(Group(rows, Tensor("", phase, "total", dtype, group="")))
        return SummaryCall(label, groups)

    def leaves(self, nest: object) -> Iterator[tuple[str, Any]]:
        """Each leaf that is not None, with its path, such as "/image" or "/0"."""

        def is_leaf(item: object) -> bool:
            return isinstance(item, Iterator) or (item is not nest and _is_numbers(item))

        for path, leaf in self._walk(nest, is_leaf):
            if path and isinstance(path[-1], int) and self.is_variable(leaf):
                path = (*path[:-1], self.variable_name(leaf) or path[-1])
            if leaf is not None:
                yield "".join(f"/{key}" for key in path), leaf

    def _walk(
        self, nest: object, is_leaf: Callable[[object], bool], *, sort_keys: bool = False
    ) -> Iterator[tuple[_Path, Any]]:
        """Each leaf, None too. With `sort_keys` they come in the order of tf.nest and of JAX."""
        parts = None if is_leaf(nest) else self.parts(nest, sort_keys=sort_keys)
        if parts is None:
            yield (), nest
        for key, item in parts or ():
            for path, leaf in self._walk(item, is_leaf, sort_keys=sort_keys):
                yield (key, *path), leaf

    def _group(self, label: str, data: object, phase: Phase, role: Role) -> Group:
        if data is None:
            raise TypeError(
                f"{label}: the data is None. Pass a tensor, an array or a nest of them."
            )
        found = [("", data)] if _is_numbers(data) else list(self.leaves(data))
        rows = []
        for path, (_, leaf) in zip(distinct(path for path, _ in found), found, strict=True):
            value, dtype = self.checked(label, leaf)
            rows.append((_row(path, phase, role, dtype), value))
        single = len(rows) == 1 and not rows[0][0].name
        return Group(rows, None if single else Tensor("", phase, "total"))

    def _gradient_list(self, gradients: object) -> list[tuple[object, str]]:
        """Each gradient, with the name of its variable or else its place."""
        return [
            (leaf[0], self._name_of(leaf[1], path))
            if isinstance(leaf, tuple | list)  # Any other list was walked into.
            else (leaf, _place(path))
            for path, leaf in self._walk(gradients, self._is_pair, sort_keys=True)
        ]

    def _name_of(self, owner: Any, path: _Path) -> str:
        """Anything but a variable stands for itself."""
        if self._is_named(owner):
            return str(owner[0]).replace(".", "/")
        return self.variable_name(owner) or _place(path) if self.is_variable(owner) else str(owner)

    def _is_named(self, entry: object) -> bool:
        """As `named_parameters` gives."""
        is_pair = isinstance(entry, tuple) and len(entry) == 2
        return is_pair and isinstance(entry[0], str) and self.is_variable(entry[1])  # type: ignore[index]

    def _is_pair(self, entry: object) -> bool:
        return (
            isinstance(entry, tuple | list)
            and len(entry) == 2
            and self.is_variable(entry[1])
            and not self.is_variable(entry[0])
        )


def unmeasurable(label: str, dtype: str, absolute: str | None) -> TypeError:
    """`absolute` is the function that makes a complex value real."""
    advice = f"Pass {absolute} of it." if absolute else "Pass numbers, and leave the rest out."
    return TypeError(f"{label}: cannot measure data of type {dtype}. {advice}")


def _place(path: _Path) -> str:
    return "/".join(map(str, path)) or "0"


def _is_numbers(data: object) -> bool:
    """A list of Python numbers is one tensor, not a nest."""
    if not isinstance(data, list | tuple) or hasattr(data, "_fields"):
        return False
    return all(isinstance(item, int | float | np.generic) or _is_numbers(item) for item in data)


def _label(function: str, name: object) -> str:
    if not isinstance(name, str) or not name:
        raise TypeError(f"summary.{function}: the first argument must be a name, not {name!r:.60}.")
    return f'summary.{function}("{name}")'


def _require_same_length(label: str, before: Sized, name: str, other: Sized) -> None:
    if len(before) != len(other):
        raise ValueError(
            f"{label}: pre_clip has {len(before)} tensors but {name} has {len(other)}.\n"
            "Pass both in the same order, with None where a variable has no gradient."
        )
