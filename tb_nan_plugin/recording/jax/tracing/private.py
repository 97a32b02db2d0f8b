"""All that is used of JAX beyond its public and `jax.extend` names."""

import contextlib
import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from types import CodeType
from typing import Any

import jax
import numpy as np
from jax.extend import core, linear_util, source_info_util

_API = "jax._src.api"
_SOURCES = "jax._src.source_info_util"
_DISCHARGE = "jax._src.state.discharge"
_ARRAY = object()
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


class _Backward:
    """A `custom_vjp`'s backward function, whose Python runs once.

    JAX calls it at each differentiation, and gives its ops the line of the forward call.
    """

    def __init__(self, function: Any) -> None:
        self._function = function
        self._traces: dict[object, tuple[Any, Any]] = {}

    def __call__(self, *given: Any) -> Any:
        key = tuple(jax.typeof(x) if _is_array(x) else type(x) for x in given)
        if key not in self._traces:
            self._traces[key] = self._trace(given)
        closed, form = self._traces[key]
        results = iter(core.jaxpr_as_fun(closed)(*filter(_is_array, given)))
        return jax.tree.map(lambda x: next(results) if x is _ARRAY else x, form)

    def _trace(self, given: Sequence[Any]) -> tuple[Any, Any]:
        """Returns the jaxpr, and the function's result with `_ARRAY` for each array in it.

        What is no array, such as a symbolic zero, stays outside the trace.
        """
        forms, state = [], sys.modules[_SOURCES]._source_info_context

        def flat(*arrays: Any) -> list[Any]:
            rest = iter(arrays)
            found = self._function.call_wrapped(*(next(rest) if _is_array(x) else x for x in given))
            forms.append(jax.tree.map(lambda x: _ARRAY if _is_array(x) else x, found))
            return list(filter(_is_array, jax.tree.leaves(found)))

        outer, state.context = state.context, source_info_util.new_source_info()
        try:
            closed = jax.make_jaxpr(flat)(*filter(_is_array, given))
        finally:
            state.context = outer
        return closed, forms[0]


def freeze_backward(eqn: Any) -> None:
    """Has the Python of a `custom_vjp`'s backward function run once, for all variants of a step."""
    function = eqn.params["bwd"]
    if not isinstance(function.f, _Backward) or function.transforms:
        frozen = _Backward(function)
        eqn.params["bwd"] = linear_util.wrap_init(frozen, debug_info=function.debug_info)


def _is_array(value: object) -> bool:
    return isinstance(value, jax.Array | jax.Ref | np.ndarray | np.generic | int | float)


def discharged(closed: Any) -> Any:
    """It takes values for its Refs, and returns their last values after its own results."""
    discharge = importlib.import_module(_DISCHARGE).discharge_state
    if "consts" not in inspect.signature(discharge).parameters:
        return discharge(closed)
    return core.ClosedJaxpr(*discharge(closed.jaxpr, closed.consts))


def is_of_own_ref(effect: object) -> bool:
    """A trace that makes a Ref declares this effect."""
    return type(effect).__name__ == "InternalMutableArrayEffect"


def concrete(value: Any) -> Any:
    """The array behind a tracer of an uncompiled `grad`. None if there is none, as under jit."""
    return value.to_concrete_value() if isinstance(value, jax.core.Tracer) else value


def is_named_axis(effect: object) -> bool:
    """A collective declares this effect, and changes nothing."""
    return type(effect).__name__ == "NamedAxisEffect"
