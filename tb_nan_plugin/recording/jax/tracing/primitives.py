"""The two primitives that tracing puts into a step. Both behave as if they were not there."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend import core
from jax.interpreters import ad, batching, mlir

from tb_nan_plugin.format.schema import Tensor


class Mark(NamedTuple):
    """A tensor that is to have a row: a layer's output, or the data of a summary call."""

    tensor: Tensor
    is_layer: bool = False
    axis: int = -1  # of the classes, from the end, where vmap does not move it
    total: Tensor | None = None


mark_p = core.Primitive("numerics_mark")
mark_p.def_impl(lambda x, mark: x)
mark_p.def_abstract_eval(lambda x, mark: x)
mlir.register_lowering(mark_p, lambda context, x, mark: [x])
ad.primitive_jvps[mark_p] = lambda xs, tangents, mark: (mark_p.bind(*xs, mark=mark), tangents[0])
ad.primitive_transposes[mark_p] = lambda cotangent, x, mark: [cotangent]


def _batched_mark(xs: Sequence[Any], dims: Sequence[int], mark: Mark) -> tuple[Any, int]:
    return mark_p.bind(jnp.moveaxis(xs[0], dims[0], 0), mark=mark), 0


batching.primitive_batchers[mark_p] = _batched_mark

# A gradient that is yet to be taken, so that a replay can take it op by op, and of a changed loss.
# `jaxpr` gives the loss and then any further results. Its last inputs are differentiated, one for
# each of `paths`, and their gradients follow the results.
grad_p = core.Primitive("numerics_grad")
grad_p.multiple_results = True


def _differentiate(*operands: Any, jaxpr: Any, paths: tuple[str, ...], batched: bool) -> list[Any]:
    first = len(operands) - len(paths)

    def loss(primals: Sequence[Any]) -> tuple[Any, Any]:
        results = core.jaxpr_as_fun(jaxpr)(*operands[:first], *primals)
        return results[0], results

    gradients, results = jax.grad(loss, has_aux=True)(operands[first:])
    return [*results, *gradients]


def _grad_types(*avals: Any, jaxpr: Any, paths: tuple[str, ...], batched: bool) -> Any:
    gradients = (aval.update(weak_type=False) for aval in avals[len(avals) - len(paths) :])
    return [*jaxpr.out_avals, *gradients], jaxpr.effects


def _grad_jvp(primals: Sequence[Any], tangents: Sequence[Any], **params: Any) -> Any:
    given = tuple(map(ad.instantiate_zeros, tangents))
    return jax.jvp(functools.partial(_differentiate, **params), tuple(primals), given)


def _batched_grad(
    axis: Any, operands: Sequence[Any], dims: Sequence[Any], *, jaxpr: Any, paths: Any, batched: Any
) -> Any:
    """Each example gets a copy of the weights, and so the sum's gradient is every example's own."""
    first = len(operands) - len(paths)
    axes = [dim if dim is None and place < first else 0 for place, dim in enumerate(dims)]
    given = [
        x if to is None else batching.bdim_at_front(x, dim, axis.size)
        for x, dim, to in zip(operands, dims, axes, strict=True)
    ]

    def summed(*values: Any) -> list[Any]:
        each = jax.vmap(core.jaxpr_as_fun(jaxpr), tuple(axes), axis_name=axis.name)(*values)
        return [each[0].sum(), *each]

    results = grad_p.bind(*given, jaxpr=jax.make_jaxpr(summed)(*given), paths=paths, batched=True)
    return results[1:], [0] * (len(results) - 1)


grad_p.def_impl(_differentiate)
grad_p.def_effectful_abstract_eval(_grad_types)
mlir.register_lowering(grad_p, mlir.lower_fun(_differentiate))
ad.primitive_jvps[grad_p] = _grad_jvp
batching.fancy_primitive_batchers[grad_p] = _batched_grad


def is_float(value: Any) -> bool:
    """Of an array or its type. Complex numbers count."""
    return hasattr(value, "dtype") and bool(jnp.issubdtype(value.dtype, jnp.inexact))


def is_key(value: Any) -> bool:
    """A random key, of the new kind or the old."""
    is_old = value.dtype == jnp.uint32 and value.shape[-1:] == (2,)
    return bool(jnp.issubdtype(value.dtype, jax.dtypes.prng_key) or is_old)
