"""While a step is traced, marks its layers' outputs and sets its gradients apart."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend import core

from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.jax.tracing import private, refs
from tb_nan_plugin.recording.jax.tracing.libraries import Library, RunLayer
from tb_nan_plugin.recording.jax.tracing.primitives import Mark, grad_p, is_float, mark_p
from tb_nan_plugin.recording.policy.options import Options

LAYER_SCOPE = "layer:"

# A part of jit's cache key, so that a function that was traced before is traced again with marks.
# Its value is the thread's own.
_HOOKED = jax.make_user_context(None)
_ONE_AT_A_TIME = threading.RLock()  # The patches are the whole process's.


def _unlock_in_child() -> None:
    """The thread that held the lock is not there."""
    global _ONE_AT_A_TIME
    _ONE_AT_A_TIME = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_in_child)


def is_tracing() -> bool:
    return _HOOKED.value is True


def is_unrecorded() -> bool:
    """Whether a monitored function is being traced without hooks, as after its Monitor's close."""
    return _HOOKED.value is False


def tracing(*, hooked: bool) -> Any:
    """Enter it inside the traced function, around `installed`."""
    return _HOOKED(hooked)


def installed(libraries: Sequence[Library]) -> AbstractContextManager[None]:
    hooks = _Hooks()
    return patched(libraries, hooks.layer, None if private.missing_names() else hooks.gradient)


@contextlib.contextmanager
def patched(
    libraries: Sequence[Library], layer: RunLayer, gradient: Callable[..., Any] | None
) -> Iterator[None]:
    """Sends layers and gradients through these, in every thread."""
    with _ONE_AT_A_TIME, contextlib.ExitStack() as stack:
        if gradient:
            stack.enter_context(private.gradients_through(gradient))
        for library in libraries:
            stack.enter_context(library(layer))
        yield


def names_in(path: Sequence[Any]) -> tuple[str, ...]:
    """The keys of a pytree's path. The box of a variable adds none."""
    keys = (jax.tree_util.keystr((key,), simple=True) for key in path)
    boxes = (key == jax.tree_util.GetAttrKey("value") for key in path)
    return tuple(key for key, is_box in zip(keys, boxes, strict=True) if not is_box)


def shows(options: Options, layer: str | None) -> bool:
    """Whether that layer has rows of its own. `exclude` does not apply outside any layer."""
    if layer:
        return options.shows(layer)
    return not options.include or any(pattern.search("") for pattern in options.include)


def marked(value: Any, mark: Mark) -> Any:
    """Gives it a row, if this thread is tracing a step. Use the result in its place."""
    return mark_p.bind(jnp.asarray(value), mark=mark) if is_tracing() else value


def _mapped(function: Callable[[Any], Any], nest: Any) -> Any:
    """On the float tracers in plain containers. A pytree's flattening would reorder a dict."""
    if type(nest) is dict:
        return {key: _mapped(function, part) for key, part in nest.items()}
    if type(nest) in (list, tuple) or hasattr(type(nest), "_make"):
        return getattr(type(nest), "_make", type(nest))([_mapped(function, part) for part in nest])
    return function(nest) if isinstance(nest, jax.core.Tracer) and is_float(nest) else nest


def _tensors_in(nest: object) -> list[Any]:
    found: list[Any] = []
    _mapped(found.append, nest)
    return found


def floats_in(nest: object) -> list[Any]:
    return [x for x in jax.tree.leaves(nest) if isinstance(x, jax.Array) and is_float(x)]


def _is_value(leaf: Any) -> bool:
    return is_float(leaf) and not isinstance(leaf, jax.Ref)


class _Hooks:
    def __init__(self) -> None:
        self._differentiating = False
        self._running: list[str] = []
        self._made: dict[int, tuple[object, tuple[str, ...]]] = {}  # the rows of each output

    def layer(self, path: str, inputs: object, call: Callable[[], Any]) -> Any:
        if not path or not is_tracing() or path in self._running[-1:]:
            return call()
        self._running.append(path)
        try:
            with jax.named_scope(LAYER_SCOPE + path.replace("/", "|")):
                output = call()
        finally:
            self._running.pop()
        handed = tuple(name for x in _tensors_in(inputs) for name in self._rows_of(x))
        group = self._running[-1] if self._running else None
        count = len(_tensors_in(output))
        names = (f"{path}/{place}" if count > 1 else path for place in range(count))

        def with_row(x: Any) -> Any:
            row = Tensor(
                next(names), "activation", "value", x.dtype.name, path, group, inputs=handed
            )
            result = mark_p.bind(x, mark=Mark(row, is_layer=True))
            self._made[id(result)] = (result, (*self._rows_of(x), row.name))
            return result

        return _mapped(with_row, output) if count else output

    def _rows_of(self, value: object) -> tuple[str, ...]:
        return self._made.get(id(value), (None, ()))[1]

    def gradient(self, vjp: Callable[..., Any], fun: Any, *primals: Any, **options: Any) -> Any:
        """Stands in for the `vjp` within `grad`. A gradient inside a loss is a part of that."""
        named, tree = jax.tree.flatten_with_path(primals)
        leaves = [leaf for _, leaf in named]
        if self._differentiating or not is_tracing() or not all(map(_is_value, leaves)):
            return vjp(*primals, **options)
        trees = []

        def flat(*values: Any) -> list[Any]:
            results, structure = jax.tree.flatten(fun(*tree.unflatten(values)))
            trees.append((structure, [None if isinstance(x, jax.Array) else x for x in results]))
            return [x for x in results if isinstance(x, jax.Array)]

        self._differentiating = True
        try:
            closed = jax.make_jaxpr(flat)(*leaves)
        finally:
            self._differentiating = False
        structure, others = trees[0]

        def output_of(results: Sequence[Any]) -> Any:
            given = iter(results)
            return structure.unflatten([next(given) if x is None else x for x in others])

        if refs.are_used(closed) and refs.reach_custom_gradient(closed.jaxpr):
            again = core.jaxpr_as_fun(closed)
            return jax.vjp(lambda *x: output_of(again(*jax.tree.leaves(x))), *primals, **options)
        paths = tuple("/".join(names_in(path[1:])) for path, _ in named)
        results, gradients = _bind_gradient(closed, leaves, paths)
        loss, *further = output_of(results) if options.get("has_aux") else (output_of(results),)
        return loss, lambda one: tree.unflatten(gradients), *further


def _bind_gradient(
    closed: Any, primals: Sequence[Any], paths: tuple[str, ...]
) -> tuple[list[Any], list[Any]]:
    """The loss function's results, and the gradients. Its Refs are read and written outside."""
    count, pure = len(closed.jaxpr.outvars), refs.made_pure(closed, primals)
    if pure.closed is not closed:
        values, loss = [ref[...] for ref in pure.closed_over], core.jaxpr_as_fun(pure.closed)
        closed = jax.make_jaxpr(lambda *given: loss(*given, *values))(*primals)
    # What the loss closes over becomes its first inputs.
    opened = closed.jaxpr.replace(
        constvars=[],
        invars=[*closed.jaxpr.constvars, *closed.jaxpr.invars],
        debug_info=closed.jaxpr.debug_info.with_unknown_names(),
    )
    jaxpr = core.ClosedJaxpr(opened, ())
    results = grad_p.bind(*closed.consts, *primals, jaxpr=jaxpr, paths=paths, batched=False)
    for place, value in zip(pure.written, results[count:], strict=False):
        pure.closed_over[place - len(primals)][...] = value
    return results[:count], results[count + len(pure.written) :]
