"""Follows the batch's rows through ops.

A value's `Labels` have its rank, and broadcast to its shape. They give each element's row, or -1.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from tb_nan_plugin.recording.jax.tracing.ops import Op
from tb_nan_plugin.recording.replay.taints import BatchRows

Labels: TypeAlias = np.ndarray | None

_MOST_ROWS = 2**24  # that a float32 can count
_AS_NUMPY = {
    "transpose": lambda x, params: x.transpose(params["permutation"]),
    "squeeze": lambda x, params: x.squeeze(params["dimensions"]),
    "rev": lambda x, params: np.flip(x, params["dimensions"]),
}
# These move the values of their first operands about, so they are run on the labels.
MOVES: tuple[str, ...] = (
    "slice",
    "dynamic_slice",
    "gather",
    "concatenate",
    "split",
    "stack",
    "unstack",
    "tile",
)
MOVES += ("shard_map",)


def first_axis(shape: Sequence[int]) -> np.ndarray:
    return np.arange(shape[0], dtype=np.int32).reshape(-1, *[1] * (len(shape) - 1))


def rows_of(labels: Labels, marked: np.ndarray) -> BatchRows:
    if labels is None:
        return None
    same = tuple(axis for axis, size in enumerate(labels.shape) if size == 1)
    return frozenset(labels[marked.any(same, keepdims=True)].tolist()) - {-1} or None


def compressed(labels: np.ndarray) -> Labels:
    for axis in range(labels.ndim) if labels.size else ():
        if (labels == (first := labels.take([0], axis))).all():
            labels = first
    return labels if (labels >= 0).any() else None


def follow(op: Op, given: Sequence[Labels]) -> list[Labels]:
    """For an op that is no move, or whose moved operand has no labels."""
    results = [variable.aval for variable in op.eqn.outvars]
    if all(labels is None for labels in given):
        return [None] * len(results)
    if op.blocks and len(given) == len(op.blocks[0].jaxpr.invars):
        return op.blocks[0].run(given, follow, lambda _: None)
    found = (_of_operand(op, n, labels) for n, labels in enumerate(given) if labels is not None)
    known = [labels for labels in found if labels is not None]
    return [
        next(filter(_is_known, (_fitted(one, r.shape) for one in known)), None) for r in results
    ]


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


def _is_known(labels: Labels) -> bool:
    return labels is not None


def _of_operand(op: Op, place: int, labels: np.ndarray) -> Labels:
    name, params, shape = op.name, op.eqn.params, op.eqn.invars[place].aval.shape
    result = op.eqn.outvars[0].aval.shape
    if name in _AS_NUMPY:
        return np.asarray(_AS_NUMPY[name](labels, params))
    if name == "reshape":
        whole = np.broadcast_to(labels, shape).transpose(params["dimensions"] or range(len(shape)))
        return compressed(whole.reshape(result))
    if name == "broadcast_in_dim":
        return _placed(labels, dict(enumerate(params["broadcast_dimensions"])), len(result))
    if name == "dot_general":
        return _placed(labels, _product_axes(op, place), len(result))
    if name == "conv_general_dilated":
        numbers = params["dimension_numbers"]
        return (
            None
            if place
            else _placed(labels, {numbers.lhs_spec[0]: numbers.out_spec[0]}, len(result))
        )
    if name == "gather" and place:  # a lookup, by the batch's indices
        axes = [n for n in range(len(result)) if n not in params["dimension_numbers"].offset_dims]
        return _placed(labels, dict(enumerate(axes)), len(result))
    if "axes" in params and name.startswith(("reduce", "arg")):
        kept = [axis for axis in range(len(shape)) if axis not in params["axes"]]
        return _placed(labels, {axis: to for to, axis in enumerate(kept)}, len(result))
    if name.startswith("scatter") and place:
        return None
    return labels


def _product_axes(op: Op, place: int) -> dict[int, int]:
    summed, shared = op.eqn.params["dimension_numbers"]
    free = [
        [axis for axis in range(atom.aval.ndim) if axis not in (*summed[n], *shared[n])]
        for n, atom in enumerate(op.eqn.invars)
    ]
    first = len(shared[0]) + (len(free[0]) if place else 0)
    axes = {axis: to for to, axis in enumerate(shared[place])}
    return axes | {axis: to for to, axis in enumerate(free[place], first)}


def _placed(labels: np.ndarray, axes: dict[int, int], rank: int) -> Labels:
    """`axes` says where each axis goes. Rows that differ along any other are no longer apart."""
    differing = [axis for axis, size in enumerate(labels.shape) if size > 1]
    if not set(differing) <= axes.keys():
        return None
    shape = [1] * rank
    for axis in differing:
        shape[axes[axis]] = labels.shape[axis]
    order = sorted(range(labels.ndim), key=lambda axis: axes.get(axis, -1))
    return labels.transpose(order).reshape(shape)


def _fitted(labels: np.ndarray, shape: Sequence[int]) -> Labels:
    """An op of another kind is taken to leave the leading axes alone."""
    axes = {n: n for n, size in enumerate(labels.shape[: len(shape)]) if size == shape[n]}
    return _placed(labels, axes, len(shape))


def moved(run: Any, given: Sequence[Any], labels: Sequence[Labels], count: int) -> list[Labels]:
    """Runs a move on the labels of its first `count` operands, as floats that count from 1."""
    numbers = [
        np.broadcast_to(np.float32(0) if own is None else own.astype(np.float32) + 1, np.shape(x))
        for x, own in zip(given[:count], labels, strict=False)
    ]
    results = (np.nan_to_num(np.asarray(x)) for x in run(*numbers, *given[count:]))
    return [compressed(x.clip(0, _MOST_ROWS).astype(np.int32) - 1) for x in results]
