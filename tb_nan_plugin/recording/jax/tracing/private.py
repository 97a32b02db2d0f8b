"""All that is used of JAX beyond its public and `jax.extend` names."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable, Iterator, Sequence
from types import CodeType
from typing import Any

import jax
from jax.extend import linear_util, source_info_util

_API = "jax._src.api"
_SOURCES = "jax._src.source_info_util"
_GRAD = "value_and_grad_f"  # the function of that module that calls `vjp` for a gradient


def missing_names() -> list[str]:
    """Without them, no loss and no gradient can be found. So a gradient is traced, to see."""
    taken = []

    def take(vjp: Callable[..., Any], fun: object, *args: Any, **options: Any) -> Any:
        taken.append(vjp)
        return vjp(*args, **options)

    with contextlib.suppress(ImportError, KeyError), gradients_through(take):
        jax.eval_shape(jax.grad(lambda x: x), 0.0)
    return [] if taken else [f"{_API}.vjp behind grad"]


@contextlib.contextmanager
def gradients_through(take: Callable[..., Any]) -> Iterator[None]:
    """Every `grad`, Flax's and Equinox's too, calls `take(vjp, fun, *primals, has_aux=...)`.

    That `vjp` is JAX's own, and has been given `fun`.
    """
    api = vars(importlib.import_module(_API))
    name = "_vjp" if "_vjp" in api else "vjp"  # The first is that of JAX 0.10.0.
    real = api[name]

    def vjp(fun: Any, *args: Any, **kwargs: Any) -> Any:
        if sys._getframe(1).f_code.co_name != _GRAD:
            return real(fun, *args, **kwargs)
        plain = getattr(fun, "call_wrapped", fun)
        return take(functools.partial(real, fun), plain, *args, **kwargs)

    api[name] = vjp
    try:
        yield
    finally:
        api[name] = real


def bind(eqn: Any, operands: Sequence[Any], **changes: Any) -> list[Any]:
    """Evaluates an equation, with those parameters changed."""
    primitive, source = eqn.primitive, eqn.source_info
    names = source_info_util.current_name_stack() + source.name_stack
    params = primitive.get_bind_params({**eqn.params, **changes})
    functions, params = params if isinstance(params, tuple) else ((), params)
    with source_info_util.user_context(source.traceback, name_stack=names), eqn.ctx.manager:
        results = primitive.bind(*functions, *operands, **params)
    return list(results) if primitive.multiple_results else [results]


def calls(eqn: Any) -> list[tuple[CodeType, int]]:
    """The code that made an equation, innermost first, each with the offset of its instruction."""
    traceback = eqn.source_info.traceback
    return list(zip(*traceback.raw_frames(), strict=True)) if traceback else []


def scopes(eqn: Any) -> list[str]:
    """Its named scopes and transformations, outermost first."""
    return [entry.name for entry in eqn.source_info.name_stack.stack]


def function_name(jaxpr: Any) -> str:
    return str(jaxpr.debug_info.func_name)


def varying_axes(aval: Any) -> frozenset[str]:
    """The axes of a `shard_map` along which a value differs."""
    return frozenset(aval.mat.varying if hasattr(aval, "mat") else aval.vma)


def scan_counts(scan: Any) -> tuple[int, int]:
    """Of an equation: how many of its operands are constants, and how many the carry."""
    if "ft_in" not in scan.params:  # as in JAX 0.10
        return scan.params["num_consts"], scan.params["num_carry"]
    constants, carry, _ = scan.params["ft_in"].unpack()
    return len(constants), len(carry)


def manual_axes(shard_map: Any) -> tuple[str, ...]:
    """Of an equation, in the mesh's order."""
    params = shard_map.params
    manual = params.get("newly_manual_axes", params.get("manual_axes"))
    return tuple(name for name in params["mesh"].axis_names if name in manual)


def with_own_lines(eqn: Any) -> dict[str, Any]:
    """Changes for `bind`. JAX gives a `custom_vjp`'s backward ops the line of its call."""
    if "bwd" not in eqn.params:
        return {}
    backward, state = eqn.params["bwd"], sys.modules[_SOURCES]._source_info_context

    def traced(*args: Any) -> Any:
        outer, state.context = state.context, source_info_util.new_source_info()
        try:
            return backward.call_wrapped(*args)
        finally:
            state.context = outer

    return {"bwd": linear_util.wrap_init(traced, debug_info=backward.debug_info)}


def is_named_axis(effect: object) -> bool:
    """A collective declares this effect, and changes nothing."""
    return type(effect).__name__ == "NamedAxisEffect"
