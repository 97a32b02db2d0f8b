"""While a step is traced, marks its layers' outputs and sets its gradients apart."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
from jax.extend import core

from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.jax.tracing import private
from tb_nan_plugin.recording.jax.tracing.libraries import Library
from tb_nan_plugin.recording.jax.tracing.primitives import Mark, grad_p, is_float, mark_p

LAYER_SCOPE = "layer:"

# A part of jit's cache key, so that a function that was traced before is traced again with marks.
# Its value is the thread's own.
_HOOKED = jax.make_user_context(None)
_ONE_AT_A_TIME = threading.RLock()  # The patches are the whole process's.


def is_tracing() -> bool:
    return _HOOKED.value is True


def is_unrecorded() -> bool:
    """Whether a monitored function is being traced without hooks, as after its Monitor's close."""
    return _HOOKED.value is False


def tracing(*, hooked: bool) -> Any:
    """Enter it around the tracing, and `installed` inside the traced function."""
    return _HOOKED(hooked)


@contextlib.contextmanager
def installed(libraries: Sequence[Library]) -> Iterator[None]:
    hooks = _Hooks()
    with _ONE_AT_A_TIME, contextlib.ExitStack() as stack:
        if not private.missing_names():
            stack.enter_context(private.gradients_through(hooks.gradient))
        for library in libraries:
            stack.enter_context(library(hooks.layer))
        yield


def names_in(path: Sequence[Any]) -> tuple[str, ...]:
    """The keys of a pytree's path. The box of a variable adds none."""
    keys = (jax.tree_util.keystr((key,), simple=True) for key in path)
    boxes = (key == jax.tree_util.GetAttrKey("value") for key in path)
    return tuple(key for key, is_box in zip(keys, boxes, strict=True) if not is_box)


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

        def marked(x: Any) -> Any:
            row = Tensor(
                next(names), "activation", "value", x.dtype.name, path, group, inputs=handed
            )
            result = mark_p.bind(x, mark=Mark(row, is_layer=True))
            self._made[id(result)] = (result, (*self._rows_of(x), row.name))
            return result

        return _mapped(marked, output) if count else output

    def _rows_of(self, value: object) -> tuple[str, ...]:
        return self._made.get(id(value), (None, ()))[1]

    def gradient(self, vjp: Callable[..., Any], fun: Any, *primals: Any, **options: Any) -> Any:
        """Stands in for the `vjp` within `grad`. A gradient inside a loss is a part of that."""
        named, tree = jax.tree.flatten_with_path(primals)
        leaves = [leaf for _, leaf in named]
        if self._differentiating or not is_tracing() or not all(map(is_float, leaves)):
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
        # What the loss closes over becomes its first inputs.
        opened = closed.jaxpr.replace(
            constvars=[],
            invars=[*closed.jaxpr.constvars, *closed.jaxpr.invars],
            debug_info=closed.jaxpr.debug_info.with_unknown_names(),
        )
        paths = tuple("/".join(names_in(path[1:])) for path, _ in named)
        jaxpr = core.ClosedJaxpr(opened, ())
        results = iter(
            grad_p.bind(*closed.consts, *leaves, jaxpr=jaxpr, paths=paths, batched=False)
        )
        structure, others = trees[0]
        output = structure.unflatten([next(results) if x is None else x for x in others])
        gradients = tree.unflatten(list(results))
        loss, *further = output if options.get("has_aux") else (output,)
        return loss, lambda one: gradients, *further
