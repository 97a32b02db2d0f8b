"""A value in a replay. One that is large and cheap to make again is not kept for the backward pass.

A compiled step fuses such values away, so to keep them all would take several times its memory.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.jax.measure.arrays import on_host
from tb_nan_plugin.recording.replay.batch_rows import Labels
from tb_nan_plugin.recording.replay.nodes import Node
from tb_nan_plugin.recording.replay.row_losses import Term
from tb_nan_plugin.recording.replay.taints import Taint
from tb_nan_plugin.recording.replay.values import ArrayValues, larger_parts

LARGE = 1 << 18  # elements. Below it, an op takes longer to start than to run.
_MOST_OPS = 16  # that are run again for one value, which bounds the time that this adds


class Recipe(NamedTuple):
    run: Callable[..., Sequence[Any]]
    operands: Sequence["Value"]
    cost: int  # in ops


@dataclass(eq=False)
class Value:
    held: Any  # None in a copy that is `shelved`
    taint: Taint | None = None
    producer: Node | None = None
    source: str | None = None  # as in `Node.sources`
    labels: Labels = None
    shares: Floats | None = None  # of its sum, by batch row
    tracked: bool = False  # It depends on what is being differentiated.
    is_constant: bool = False
    recipe: Recipe | None = None
    key: object = field(default_factory=object, init=False)  # which a shelved copy shares

    @property
    def array(self) -> Any:
        if self.held is not None or self.recipe is None:
            return self.held
        return self.recipe.run(*(operand.array for operand in self.recipe.operands))[0]

    def shelved(self) -> "Value":
        """The same value, without its array if that can be made again."""
        if self.recipe is None or self.held is None:
            return self
        light = copy.copy(self)
        light.held = None
        return light

    def numbers(self) -> np.ndarray:
        """On the host."""
        array = on_host(self.array)
        array = array.astype(np.float32) if array.dtype == np.float16 else array
        return larger_parts(array, np.where) if array.dtype.kind == "c" else array

    def values(self) -> ArrayValues:
        return ArrayValues(self.numbers(), self.labels)

    def term(self) -> Term:
        return Term(self.values(), self.shares)


def recipe_of(run: Callable[..., Sequence[Any]], operands: Sequence[Value]) -> Recipe | None:
    """For an op with one result. None if it would take too long."""
    cost = 1 + sum(operand.recipe.cost for operand in operands if operand.recipe)
    return (
        Recipe(run, [operand.shelved() for operand in operands], cost)
        if cost <= _MOST_OPS
        else None
    )
