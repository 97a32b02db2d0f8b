"""Plays the body of a `shard_map`, each op on all shards at once.

There, a value has one more axis, the last, along which its shards lie. One that is the same on all
has a single shard. So values broadcast as they did, and an op's axes keep their numbers.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import PartitionSpec

from tb_nan_plugin.recording.jax.interpreter.units import Unit
from tb_nan_plugin.recording.jax.tracing import ops, private
from tb_nan_plugin.recording.jax.tracing.ops import Op


def around(op: Op) -> Op | None:
    return next((outer for outer in op.enclosing if outer.name == "shard_map"), None)


def on_shards(unit: Unit, op: Op, mapping: Op) -> Unit:
    """`unit` is that of `op`, which is inside `mapping`."""

    def run(*shards: Any) -> list[Any]:
        return [x[..., None] for x in unit.run(*(x[..., 0] for x in shards))]

    specs = (
        [_spec(mapping, atom.aval) for atom in some] for some in (op.eqn.invars, op.eqn.outvars)
    )
    mapped, params = _mapped(mapping, run, *specs), mapping.eqn.params
    count = math.prod(params["mesh"].shape[axis] for axis in private.manual_axes(mapping.eqn))

    def on_all(*given: Any) -> Any:
        """Without `check_vma`, nothing is known to be the same on all shards."""
        return mapped(*(jnp.broadcast_to(x, (*x.shape[:-1], count)) for x in given))

    return replace(unit, run=mapped if params["check_vma"] else on_all, has_shards=True)


def entering(mapping: Op, place: int) -> Unit:
    inner = _spec(mapping, mapping.blocks[0].jaxpr.invars[place].aval)
    outer = mapping.eqn.params["in_specs"][place]
    return _move(mapping, _mapped(mapping, lambda x: [x[..., None]], [outer], [inner]))


def leaving(mapping: Op, place: int) -> Unit:
    inner = _spec(mapping, mapping.blocks[0].jaxpr.outvars[place].aval)
    outer = mapping.eqn.params["out_specs"][place]
    return _move(mapping, _mapped(mapping, lambda x: [x[..., 0]], [inner], [outer]))


def _move(mapping: Op, run: Callable[..., Any]) -> Unit:
    return Unit("shard_map", ops.line_of(mapping.calls), mapping.layer, run)


def _spec(mapping: Op, aval: Any) -> PartitionSpec:
    axes = private.manual_axes(mapping.eqn)
    if mapping.eqn.params["check_vma"]:
        axes = tuple(axis for axis in axes if axis in private.varying_axes(aval))
    return PartitionSpec(*[None] * aval.ndim, axes or None)


def _mapped(
    mapping: Op, run: Callable[..., Any], given: Sequence[Any], results: Sequence[Any]
) -> Any:
    params, axes = mapping.eqn.params, frozenset(private.manual_axes(mapping.eqn))
    options = {"mesh": params["mesh"], "axis_names": axes, "check_vma": params["check_vma"]}
    return jax.jit(jax.shard_map(run, in_specs=tuple(given), out_specs=list(results), **options))
