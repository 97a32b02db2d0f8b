"""Rolls back by putting a snapshot's arrays among a step's results, before its caller has them."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tb_nan_plugin.recording.adapter import Restore
from tb_nan_plugin.recording.jax.measure.arrays import value_of

_GOES_ON = re.compile(r"^metrics/|learning_rate|hyperparams|(^|/)step$")


class Returned:
    """The state that the call which is being recorded is about to return, by name."""

    def __init__(self) -> None:
        self.state: Mapping[str, Any] = {}
        self.restored: dict[str, Any] = {}  # to be returned in its place

    def keep(self, require: Callable[[int], None]) -> Restore:
        arrays = {name: value_of(x) for name, x in self.state.items() if not _GOES_ON.search(name)}
        arrays = {
            name: jnp.asarray(x)
            for name, x in arrays.items()
            if not jax.dtypes.issubdtype(x.dtype, jax.dtypes.extended)
        }
        require(sum(part.nbytes for x in arrays.values() for part in _parts(x).values()))
        makers = {name: _kept(x) for name, x in arrays.items()}
        return lambda: self.restored.update((name, make()) for name, make in makers.items())

    def take_restored(self) -> dict[str, Any]:
        restored, self.restored, self.state = self.restored, {}, {}
        return restored


def _parts(array: jax.Array) -> dict[str, jax.Array]:
    """This process's, each once."""
    return {repr(shard.index): shard.data for shard in array.addressable_shards}


def _kept(array: jax.Array) -> Callable[[], jax.Array]:
    """Returns what makes one like it, so that the step is not compiled again."""
    parts = {index: np.array(part) for index, part in _parts(array).items()}
    shape, sharding, first = array.shape, array.sharding, next(iter(parts.values()))
    if array.committed:
        return lambda: jax.make_array_from_callback(
            shape, sharding, lambda at: parts[repr(at)].copy()
        )
    if jax.typeof(array).weak_type:
        return lambda: jnp.full(shape, first.item()) if first.size == 1 else jnp.array(first)
    return lambda: jnp.array(first)
