"""The arguments of a summary call, checked and turned into named rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import PHASES, Phase, Role, Tensor
from tb_nan_plugin.recording.names import distinct as distinct
from tb_nan_plugin.recording.names import unused as unused
from tb_nan_plugin.recording.tensorflow import kernel
from tb_nan_plugin.recording.tensorflow.keras_private import is_variable, storage
from tb_nan_plugin.recording.tensorflow.kernel.subjects import (
    Extras,
    is_measurable,
    is_real,
    subject,
)
from tb_nan_plugin.recording.tensorflow.tensorflow_private import off_tape, tf
from tb_nan_plugin.recording.tensorflow.tracing import loss_graph

_EXTRAS: dict[str, Extras] = {"logits": "gap", "probabilities": "zeros"}


@dataclass(frozen=True)
class Group:
    """Rows of one phase. Their names are suffixes of the call's own name."""

    rows: list[tuple[Tensor, Any]]
    total: Tensor | None = None
    axis: int = -1


@dataclass(frozen=True)
class SummaryCall:
    label: str  # such as summary.tensor("x")
    groups: list[Group]

    def named(self, name: str) -> "SummaryCall":
        def rename(tensor: Tensor) -> Tensor:
            group = None if tensor.group is None else name
            return replace(tensor, name=name + tensor.name, group=group)

        groups = [
            Group([(rename(t), v) for t, v in g.rows], g.total and rename(g.total), g.axis)
            for g in self.groups
        ]
        return SummaryCall(self.label, groups)

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        rows = [tensor for group in self.groups for tensor, _ in group.rows]
        return (*rows, *(group.total for group in self.groups if group.total))

    def measure(self) -> Any:
        """`[tensor, field]`."""
        with off_tape():
            subjects = [
                subject(as_tensor(value), extras_of(tensor), group.axis)
                for group in self.groups
                for tensor, value in group.rows
            ]
            rows = kernel.measure(subjects)
            nothing = stats.blank()
            nothing[stats.NORM] = 0
            totals, start = [], 0
            for group in self.groups:
                members, start = rows[start : start + len(group.rows)], start + len(group.rows)
                if group.total:
                    totals.append(kernel.merge(members) if group.rows else tf.constant(nothing))
            return tf.concat([rows, tf.stack(totals)], 0) if totals else rows


def extras_of(tensor: Tensor) -> Extras:
    return (
        "extremes"
        if "sigmoid" in tensor.traits and tensor.role == "logits"
        else _EXTRAS.get(tensor.role, "extremes")
    )


def as_tensor(value: Any) -> Any:
    return value if is_measurable(value) else tf.convert_to_tensor(storage(value))


def tensor(name: str, data: Any, phase: str) -> SummaryCall:
    label = _label("tensor", name)
    if phase not in PHASES:
        raise ValueError(f"{label}: there is no phase {phase!r}. Use one of {', '.join(PHASES)}.")
    return SummaryCall(label, [_group(label, data, phase, "value")])


def by_row(role: Role, name: str, data: Any, axis: int) -> SummaryCall:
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


def gradients(name: str, pre_clip: Any, post_clip: Any, variables: Any) -> SummaryCall:
    label = _label("gradients", name)
    before = _gradient_list(pre_clip)
    lists: dict[Phase, list[tuple[Any, Any]]] = {"gradient": before}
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
                rows.append((Tensor(f"/{suffix}", phase, "variable", dtype, layer, ""), value))
        dtype = rows[0][0].dtype if rows else "float32"
        groups.append(Group(rows, Tensor("", phase, "total", dtype, group="")))
    return SummaryCall(label, groups)


def variable_name(variable: Any) -> str:
    if not is_variable(variable):
        return str(variable)
    return str(getattr(variable, "path", None) or variable.name.removesuffix(":0"))


def leaves(nest: Any) -> Iterator[tuple[str, Any]]:
    """Each leaf that is not None, with its path, such as "/image" or "/0"."""
    if isinstance(nest, Mapping) or hasattr(nest, "_fields"):
        items = nest.items() if isinstance(nest, Mapping) else nest._asdict().items()
    elif isinstance(nest, list | tuple):
        items = ((variable_name(v) if is_variable(v) else i, v) for i, v in enumerate(nest))
    else:
        if nest is not None:
            yield "", nest
        return
    for key, item in items:
        if _is_numbers(item):
            yield f"/{key}", item
        else:
            yield from ((f"/{key}{path}", leaf) for path, leaf in leaves(item))


def _is_numbers(data: Any) -> bool:
    """A list of Python numbers is one tensor, not a nest."""
    if not isinstance(data, list | tuple) or hasattr(data, "_fields"):
        return False
    return all(isinstance(item, int | float | np.generic) or _is_numbers(item) for item in data)


def _label(function: str, name: Any) -> str:
    if not isinstance(name, str) or not name:
        raise TypeError(f"summary.{function}: the first argument must be a name, not {name!r:.60}.")
    return f'summary.{function}("{name}")'


def _group(label: str, data: Any, phase: Phase, role: Role) -> Group:
    if data is None:
        raise TypeError(f"{label}: the data is None. Pass a tensor, an array or a nest of them.")
    found = [("", data)] if _is_numbers(data) else list(leaves(data))
    rows = []
    for path, (_, leaf) in zip(distinct(path for path, _ in found), found, strict=True):
        value, dtype = _checked(label, leaf)
        rows.append((Tensor(path, phase, role, dtype), value))
    single = len(rows) == 1 and not rows[0][0].name
    return Group(rows, None if single else Tensor("", phase, "total"))


def _checked(label: str, value: Any) -> tuple[Any, str]:
    """The value, with no op made yet, and the name of its type."""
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


def _gradient_list(gradients: Any) -> list[tuple[Any, Any]]:
    """(gradient, its variable or its place) for each entry."""

    def is_pair(entry: Any) -> bool:
        return (
            isinstance(entry, tuple | list)
            and len(entry) == 2
            and is_variable(entry[1])
            and not is_variable(entry[0])
        )

    def walk(entry: Any, path: str) -> Iterator[tuple[Any, Any]]:
        if is_pair(entry):
            yield entry[0], entry[1]
        elif isinstance(entry, Mapping):
            for key in sorted(entry):  # the order of tf.nest
                yield from walk(entry[key], f"{path}/{key}")
        elif isinstance(entry, list | tuple | Iterator):
            for place, item in enumerate(entry):
                yield from walk(item, f"{path}/{place}")
        else:
            yield entry, path[1:] or "0"

    return list(walk(gradients, ""))


def _require_same_length(label: str, before: list[Any], name: str, other: list[Any]) -> None:
    if len(before) != len(other):
        raise ValueError(
            f"{label}: pre_clip has {len(before)} tensors but {name} has {len(other)}.\n"
            "Pass both in the same order, with None where a variable has no gradient."
        )
