"""Splits rows into groups that come and go together, each of which gets a schema.

A mixture of experts has other rows in every step. With a schema for each set of rows, the log
would hold a schema for each step. With one for each expert, it holds what fixed experts would.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tb_nan_plugin.format.schema import Key, Tensor


@dataclass(frozen=True, eq=False)
class Group:
    tensors: tuple[Tensor, ...]


class RowGroups:
    """Groups are only ever split, so there are fewer than twice as many as rows, in all."""

    def __init__(self) -> None:
        self._groups: dict[Key, Group] = {}

    def refine(self, tensors: Sequence[Tensor]) -> None:
        """Makes these rows a union of groups. A row keeps the description that it first had."""
        present: dict[Group | None, dict[Key, Tensor]] = defaultdict(dict)
        for tensor in tensors:
            key = tensor.key
            present[self._groups.get(key)][key] = tensor
        for group, members in present.items():
            if group is None:
                self._add(tuple(members.values()))
            elif len(members) < len(group.tensors):
                self._add(tuple(t for t in group.tensors if t.key in members))
                self._add(tuple(t for t in group.tensors if t.key not in members))

    def split(self, tensors: Sequence[Tensor]) -> dict[Group, list[int]]:
        """For rows that were given to `refine`: their groups, and where each one's rows are."""
        places = {tensor.key: place for place, tensor in enumerate(tensors)}
        groups = dict.fromkeys(map(self._groups.__getitem__, places))
        return {group: [places[tensor.key] for tensor in group.tensors] for group in groups}

    def _add(self, tensors: tuple[Tensor, ...]) -> None:
        self._groups.update(dict.fromkeys((tensor.key for tensor in tensors), Group(tensors)))
