"""Follows gradients from a function that returns them to the monitored one that applies them.

The first cannot hold an update back. So a step of its own counts as skipped only if the second is
known, and that one is then held at its next call.
"""

import weakref
from collections import Counter, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax

from tb_nan_plugin.recording.jax.step.plan import Plan
from tb_nan_plugin.recording.jax.tracing.arguments import Leaf

_MOST_REJECTED = 16  # calls that wait for their update


@dataclass(eq=False)
class Handed:
    """One call that returned gradients. It keeps no array alive."""

    name: str
    shapes: Counter[tuple[int, ...]]  # of the weights
    weights: list[weakref.ref[Any]]
    gradients: list[weakref.ref[Any]]
    returned: list[weakref.ref[Any]]  # the weights as it gave them back, which NNX goes on with
    held_by: set[str] = field(default_factory=set)


@dataclass
class _Source:
    """A function that returns gradients."""

    latest: Handed
    is_applied: bool = False  # by a monitored function, to all of its weights
    shares_weights: bool = False  # That one gets the same arrays, and no cast or copy of them.
    calls: int = 0  # since the last update
    most_calls: int = 0  # of one update, as micro-batches are
    was_rejected: bool = False  # one of those since the last update

    @property
    def is_overdue(self) -> bool:
        """Whether an update has always come by now."""
        return 0 < self.most_calls <= self.calls

    def has_same_weights(self, one: Handed, other: Handed) -> bool:
        return not self.shares_weights or _ids(one.weights) == _ids(other.weights)


class Handoffs:
    def __init__(self) -> None:
        self._sources: dict[str, _Source] = {}
        self._rejected: deque[Handed] = deque(maxlen=_MOST_REJECTED)

    def __bool__(self) -> bool:
        return bool(self._sources)

    def is_applied(self, name: str) -> bool:
        return name in self._sources and self._sources[name].is_applied

    def unapplied(self) -> list[str]:
        return [name for name, source in self._sources.items() if not source.is_applied]

    def has_new_weights(self, handed: Handed) -> bool:
        """Whether an update has come between that call and the one before it."""
        source = self._sources.get(handed.name)
        before = _ids([*source.latest.weights, *source.latest.returned]) if source else set()
        return bool(source and handed.weights) and before.isdisjoint(_ids(handed.weights))

    def add(self, handed: Handed) -> None:
        source = self._sources.setdefault(handed.name, _Source(handed))
        for earlier in [one for one in self._rejected if one.name == handed.name]:
            if earlier.held_by:
                self._rejected.remove(earlier)
            elif source.is_overdue and source.has_same_weights(earlier, handed):
                self._rejected.remove(earlier)  # The loop has left that update out by itself.
        if source.is_overdue and source.was_rejected:
            source.calls, source.was_rejected = 0, False
        source.latest, source.calls = handed, source.calls + 1

    def reject(self, handed: Handed) -> None:
        """The update that would take these gradients is to be held."""
        self._rejected.append(handed)
        self._sources[handed.name].was_rejected = True

    def forget_rejected(self) -> None:
        """An exception has left the loop, so their update will not come."""
        self._rejected.clear()

    def link(self, plan: Plan, arrays: Sequence[Any]) -> None:
        """Call it before a function that only updates is run on these arrays."""
        held = _held_ids(plan, arrays)
        for source in self._sources.values():
            if source.calls and self._applies(source.latest, plan, held):
                weights = _ids(source.latest.weights)
                source.shares_weights |= bool(weights & held)
                source.is_applied |= weights <= held if weights & held else True
                if not self._rejected:
                    source.most_calls = max(source.most_calls, source.calls)
                source.calls, source.was_rejected = 0, False

    def holds(self, name: str, plan: Plan, arrays: Sequence[Any]) -> bool:
        """Whether that function is about to apply gradients that were rejected."""
        held = _held_ids(plan, arrays) if self._rejected else set()
        found = [
            one
            for one in self._rejected
            if name not in one.held_by and self._applies(one, plan, held)
        ]
        for one in found:
            one.held_by.add(name)
        return bool(found)

    def gradients_among(
        self, leaves: Sequence[Leaf], arrays: Sequence[Any], declared: Collection[int] | None
    ) -> frozenset[int]:
        """The places of the arrays that are gradients of weights which the call is given too.

        A sum of gradients is another array, and is known only if the state is `declared`.
        """
        given = [(leaf.argument, id(array)) for leaf, array in zip(leaves, arrays, strict=True)]
        found = set[int]()
        for source in self._sources.values():
            weights, gradients = _ids(source.latest.weights), _ids(source.latest.gradients)
            if with_weights := {argument for argument, array in given if array in weights}:
                found |= {argument for argument, array in given if array in gradients}
                if declared and with_weights <= set(declared):
                    found |= {argument for argument, _ in given if argument not in declared}
        return frozenset(place for place, leaf in enumerate(leaves) if leaf.argument in found)

    def _applies(self, handed: Handed, plan: Plan, held: set[int]) -> bool:
        weights = _ids(handed.weights)
        if weights & held:
            return True
        is_for_others = weights and self._sources[handed.name].shares_weights
        shapes = Counter(one.aval.shape for one in plan.arguments if one.held)
        return not is_for_others and handed.shapes <= shapes


def handed_by(name: str, plan: Plan, arrays: Sequence[Any], results: Sequence[Any]) -> Handed:
    """`results` are the call's, flattened."""
    weights = (arrays[place] for place in plan.outlet.weights)
    returned = (plan.arguments[place].result for place in plan.outlet.weights)
    return Handed(
        name,
        Counter(plan.outlet.shapes),
        [weakref.ref(x) for x in weights if isinstance(x, jax.Array | jax.Ref)],
        [weakref.ref(results[place]) for place in plan.outlet.results if place < len(results)],
        [weakref.ref(results[n]) for n in returned if n is not None and n < len(results)],
    )


def _ids(references: Sequence[weakref.ref[Any]]) -> set[int]:
    return {id(array) for reference in references if (array := reference()) is not None}


def _held_ids(plan: Plan, arrays: Sequence[Any]) -> set[int]:
    return {id(array) for one, array in zip(plan.arguments, arrays, strict=False) if one.held}
