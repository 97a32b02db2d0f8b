"""The arguments of a summary call, checked and turned into named rows."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sized
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import PHASES, Phase, Role, Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.names import distinct
from tb_nan_plugin.recording.tensorflow import kernel
from tb_nan_plugin.recording.tensorflow.base import loss_graph
from tb_nan_plugin.recording.tensorflow.base.keras_private import is_variable, storage
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import off_tape, tf
from tb_nan_plugin.recording.tensorflow.kernel.subjects import (
    Extras,
    Measurable,
    Subject,
    is_measurable,
    is_real,
    subject,
)

_EXTRAS: dict[str, Extras] = {"logits": "gap", "probabilities": "zeros"}
# An eager call describes the same rows at every step, which would cost more than measuring them.
_KNOWN_ROWS = 1 << 15
_row = functools.lru_cache(_KNOWN_ROWS)(Tensor)

Value: TypeAlias = Measurable | tf.Variable | np.ndarray | np.generic
_Path = tuple[object, ...]  # the keys and places that lead to a leaf of a nest


@dataclass(frozen=True)
class Group:
    """Rows of one phase. Their names are suffixes of the call's own name."""

    rows: list[tuple[Tensor, Value]]
    total: Tensor | None = None
    axis: int = -1


@dataclass(frozen=True)
class SummaryCall:
    """What one call records: its groups' rows in order, and then their totals."""

    label: str  # such as summary.tensor("x")
    groups: list[Group]

    def named(self, name: str) -> "SummaryCall":
        def rename(tensor: Tensor) -> Tensor:
            return _named(tensor, name)

        groups = [
            Group([(rename(t), v) for t, v in g.rows], g.total and rename(g.total), g.axis)
            for g in self.groups
        ]
        return SummaryCall(self.label, groups)

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        rows = [tensor for group in self.groups for tensor, _ in group.rows]
        return (*rows, *(group.total for group in self.groups if group.total))

    def measure(self) -> tf.Tensor:
        """`[tensor, field]` in a graph."""
        with off_tape():
            rows = kernel.measure(self._subjects())
            totals = [
                kernel.merge(rows[members]) if members.stop > members.start else _nothing()
                for members in self._totals()
            ]
            return tf.concat([rows, tf.stack(totals)], 0) if totals else rows

    def measure_now(self) -> Floats:
        """`[tensor, field]` in eager code."""
        with off_tape():
            rows = kernel.measure_now(self._subjects())
        totals = [
            stats.merge(rows[members].T)[:, 0] if members.stop > members.start else _nothing()
            for members in self._totals()
        ]
        return np.vstack([rows, *totals])

    def _subjects(self) -> list[Subject]:
        return [
            subject(as_tensor(value), extras_of(tensor), group.axis)
            for group in self.groups
            for tensor, value in group.rows
        ]

    def _totals(self) -> Iterator[slice]:
        """The rows of each group that has a total."""
        start = 0
        for group in self.groups:
            if group.total:
                yield slice(start, start + len(group.rows))
            start += len(group.rows)


@functools.lru_cache(_KNOWN_ROWS)
def _named(tensor: Tensor, name: str) -> Tensor:
    return replace(tensor, name=name + tensor.name, group=None if tensor.group is None else name)


def _nothing() -> Floats:
    """The total of no tensors."""
    total = stats.blank()
    total[stats.NORM] = 0
    return total


def extras_of(tensor: Tensor) -> Extras:
    return (
        "extremes"
        if "sigmoid" in tensor.traits and tensor.role == "logits"
        else _EXTRAS.get(tensor.role, "extremes")
    )


def as_tensor(value: Value) -> Measurable:
    return value if is_measurable(value) else tf.convert_to_tensor(storage(value))


def tensor(name: str, data: object, phase: str) -> SummaryCall:
    label = _label("tensor", name)
    if phase not in PHASES:
        raise ValueError(f"{label}: there is no phase {phase!r}. Use one of {', '.join(PHASES)}.")
    return SummaryCall(label, [_group(label, data, phase, "value")])


def by_row(role: Role, name: str, data: object, axis: int) -> SummaryCall:
    label = _label(role, name)
    group = _group(label, data, "activation", role)
    rows = []
    for tensor, value in group.rows:
        rank = tf.TensorShape(value.shape).rank if not isinstance(value, tf.IndexedSlices) else None
        if not isinstance(axis, int | np.integer) or (
            rank is not None and not -max(rank, 1) <= axis < max(rank, 1)
        ):
            raise ValueError(
                f"{label}: axis={axis!r} does not fit data of shape {value.shape}. Give the axis "
                "along which the classes lie."
            )
        traits = loss_graph.traits_of(value) if role == "logits" else ()
        if rank and value.shape[axis] == 1:  # A single class has a sigmoid, not a softmax.
            traits = ("sigmoid", *traits)
        rows.append((replace(tensor, traits=traits), value))
    return SummaryCall(label, [Group(rows, group.total, int(axis))])


def gradients(name: str, pre_clip: object, post_clip: object, variables: object) -> SummaryCall:
    label = _label("gradients", name)
    before = _gradient_list(pre_clip)
    lists: dict[Phase, list[tuple[object, object]]] = {"gradient": before}
    owners = [owner for _, owner in before]
    if post_clip is not None:
        lists["clip"] = _gradient_list(post_clip)
        _require_same_length(label, before, "post_clip", lists["clip"])
    if variables is not None:
        owners = tf.nest.flatten(list(variables) if isinstance(variables, Iterator) else variables)
        _require_same_length(label, before, "variables", owners)
    names = distinct(map(variable_name, owners))
    groups = []
    for phase, pairs in lists.items():
        rows = []
        for suffix, (gradient, _) in zip(names, pairs, strict=True):
            if gradient is not None:
                value, dtype = _checked(label, gradient)
                layer = suffix.rpartition("/")[0] or None
                rows.append((_row(f"/{suffix}", phase, "variable", dtype, layer, ""), value))
        dtype = rows[0][0].dtype if rows else "float32"
        groups.append(Group(rows, Tensor("", phase, "total", dtype, group="")))
    return SummaryCall(label, groups)


def variable_name(variable: tf.Variable | str) -> str:
    """A variable's path or name. Anything else stands for itself."""
    if isinstance(variable, str) or not is_variable(variable):
        return str(variable)
    return str(getattr(variable, "path", None) or variable.name.removesuffix(":0"))


def leaves(nest: object) -> Iterator[tuple[str, Value]]:
    """Each leaf that is not None, with its path, such as "/image" or "/0"."""

    def is_leaf(item: object) -> bool:
        return isinstance(item, Iterator) or (item is not nest and _is_numbers(item))

    for path, leaf in _walk(nest, is_leaf):
        if path and isinstance(path[-1], int) and is_variable(leaf):
            path = (*path[:-1], variable_name(leaf))
        if leaf is not None:
            yield "".join(f"/{key}" for key in path), leaf


def _walk(
    nest: object, is_leaf: Callable[[object], bool], *, sort_keys: bool = False
) -> Iterator[tuple[_Path, Value]]:
    """Each leaf, None too. With `sort_keys` they come in the order of tf.nest."""
    if isinstance(nest, tf.Tensor) or is_leaf(nest):
        yield (), nest
        return
    if isinstance(nest, Mapping):
        items = [(key, nest[key]) for key in (sorted(nest) if sort_keys else nest)]
    elif isinstance(nest, list | tuple | Iterator):
        names = getattr(nest, "_fields", None)
        items = list(zip(names, nest, strict=True) if names else enumerate(nest))
    else:
        yield (), nest
        return
    for key, item in items:
        for path, leaf in _walk(item, is_leaf, sort_keys=sort_keys):
            yield (key, *path), leaf


def _is_numbers(data: object) -> bool:
    """A list of Python numbers is one tensor, not a nest."""
    if not isinstance(data, list | tuple) or hasattr(data, "_fields"):
        return False
    return all(isinstance(item, int | float | np.generic) or _is_numbers(item) for item in data)


def _label(function: str, name: object) -> str:
    if not isinstance(name, str) or not name:
        raise TypeError(f"summary.{function}: the first argument must be a name, not {name!r:.60}.")
    return f'summary.{function}("{name}")'


def _group(label: str, data: object, phase: Phase, role: Role) -> Group:
    if data is None:
        raise TypeError(f"{label}: the data is None. Pass a tensor, an array or a nest of them.")
    found = [("", data)] if _is_numbers(data) else list(leaves(data))
    rows = []
    for path, (_, leaf) in zip(distinct(path for path, _ in found), found, strict=True):
        value, dtype = _checked(label, leaf)
        rows.append((_row(path, phase, role, dtype), value))
    single = len(rows) == 1 and not rows[0][0].name
    return Group(rows, None if single else Tensor("", phase, "total"))


def _checked(label: str, value: Value) -> tuple[Value, str]:
    """The value, with no op made yet, and the name of its type."""
    if is_measurable(value):
        return value, value.dtype.name
    if not (
        tf.is_tensor(value) or is_variable(value) or isinstance(value, np.ndarray | np.generic)
    ):
        try:
            array = np.asarray(value)
        except ValueError as error:
            raise ValueError(
                f"{label}: the data is no array ({error}). Use tf.ragged.constant."
            ) from None
        if array.dtype.kind == "f":
            return array, "float32"  # as TensorFlow takes Python floats, but none overflows here
        value = array
    try:
        dtype = tf.as_dtype(value.dtype)
    except TypeError:
        dtype = tf.string
    if not is_real(dtype):
        advice = (
            "Pass tf.abs of it." if dtype.is_complex else "Pass numbers, and leave the rest out."
        )
        raise TypeError(f"{label}: cannot measure data of type {dtype.name}. {advice}")
    return value, dtype.name


def _gradient_list(gradients: object) -> list[tuple[object, object]]:
    """(gradient, its variable or its place) for each entry."""
    return [
        (leaf[0], leaf[1])
        if isinstance(leaf, tuple | list)  # Any other list was walked into.
        else (leaf, "/".join(map(str, path)) or "0")
        for path, leaf in _walk(gradients, _is_pair, sort_keys=True)
    ]


def _is_pair(entry: object) -> bool:
    return (
        isinstance(entry, tuple | list)
        and len(entry) == 2
        and is_variable(entry[1])
        and not is_variable(entry[0])
    )


def _require_same_length(label: str, before: Sized, name: str, other: Sized) -> None:
    if len(before) != len(other):
        raise ValueError(
            f"{label}: pre_clip has {len(before)} tensors but {name} has {len(other)}.\n"
            "Pass both in the same order, with None where a variable has no gradient."
        )
