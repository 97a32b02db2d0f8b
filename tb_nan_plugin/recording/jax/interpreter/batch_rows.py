"""How each of JAX's primitives moves the batch's rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tb_nan_plugin.recording.jax.tracing.ops import Op
from tb_nan_plugin.recording.replay import batch_rows
from tb_nan_plugin.recording.replay.batch_rows import Axes, Labels

# These move the values of their first operands about, so they are run on the labels.
MOVES = "slice dynamic_slice gather concatenate split stack unstack tile shard_map".split()  # noqa: SIM905


def follow(op: Op, given: Sequence[Labels]) -> list[Labels]:
    """For an op that is no move, or whose moved operand has no labels."""
    shapes = [variable.aval.shape for variable in op.eqn.outvars]
    if all(labels is None for labels in given):
        return [None] * len(shapes)
    if op.blocks and len(given) == len(op.blocks[0].jaxpr.invars):
        return op.blocks[0].run(given, follow, lambda _: None)
    known = [(place, labels) for place, labels in enumerate(given) if labels is not None]
    return [batch_rows.finest(_of_operand(op, *one, shape) for one in known) for shape in shapes]


def follow_shards(op: Op, given: Sequence[Labels], counts: Sequence[int]) -> list[Labels]:
    """`counts` are the results' numbers of shards, which lie along the last axis."""
    each = [
        follow(op, [None if own is None else own[..., shard % own.shape[-1]] for own in given])
        for shard in range(max(counts))
    ]
    known = ([own for own in shards if own is not None] for shards in zip(*each, strict=True))
    return [
        np.stack(np.broadcast_arrays(*shards), -1) if len(shards) == count > 1 else None
        for shards, count in zip(known, counts, strict=True)
    ]


def follow_moved(run: Any, given: Sequence[Any], labels: Sequence[Labels]) -> list[Labels]:
    """`labels` are those of the first operands, whose values are moved."""

    def on_numbers(numbers: list[np.ndarray]) -> Any:
        whole = (np.broadcast_to(own, np.shape(x)) for own, x in zip(numbers, given, strict=False))
        return run(*whole, *given[len(numbers) :])

    return batch_rows.moved(on_numbers, labels)


def _of_operand(op: Op, place: int, labels: np.ndarray, shape: Sequence[int]) -> Labels:
    params, before = op.eqn.params, op.eqn.invars[place].aval.shape
    if op.name == "reshape":
        order = params["dimensions"] or range(len(before))
        return batch_rows.reshaped(labels.transpose(order), [before[n] for n in order], shape)
    if op.name == "rev":
        return np.flip(labels, params["dimensions"])
    axes = _axes(op, place, len(before), len(shape))
    return None if axes is None else batch_rows.placed(labels, axes, shape)


def _axes(op: Op, place: int, rank: int, result_rank: int) -> Axes | None:
    name, params = op.name, op.eqn.params
    if name == "transpose":
        return {axis: to for to, axis in enumerate(params["permutation"])}
    if name == "broadcast_in_dim":
        return dict(enumerate(params["broadcast_dimensions"]))
    if name == "dot_general":
        return _product_axes(op, place)
    if name == "conv_general_dilated":
        numbers = params["dimension_numbers"]
        return None if place else {numbers.lhs_spec[0]: numbers.out_spec[0]}
    if name == "gather" and place:  # a lookup, by the batch's indices
        offsets = params["dimension_numbers"].offset_dims
        return dict(enumerate(axis for axis in range(result_rank) if axis not in offsets))
    if name == "squeeze":
        return batch_rows.reduction(rank, params["dimensions"], keeps_axes=False)
    if "axes" in params and name.startswith(("reduce", "arg")):
        return batch_rows.reduction(rank, params["axes"], keeps_axes=False)
    return None if name.startswith("scatter") and place else batch_rows.leading(rank)


def _product_axes(op: Op, place: int) -> Axes:
    summed, shared = op.eqn.params["dimension_numbers"]
    free = [
        [axis for axis in range(atom.aval.ndim) if axis not in (*summed[n], *shared[n])]
        for n, atom in enumerate(op.eqn.invars)
    ]
    first = len(shared[0]) + (len(free[0]) if place else 0)
    axes = {axis: to for to, axis in enumerate(shared[place])}
    return axes | {axis: to for to, axis in enumerate(free[place], first)}
