"""Summary calls on JAX's arrays. Under `monitor.jit` such a call marks its data in the trace."""

import contextlib
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.jax.measure.arrays import statistics, value_of
from tb_nan_plugin.recording.jax.tracing import hooks
from tb_nan_plugin.recording.jax.tracing.primitives import Mark
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.summaries import routing, writers
from tb_nan_plugin.recording.summaries.calls import Arguments, SummaryCall, unmeasurable

# Those of the open Monitors. A call outside jit joins the last one's latest step.
sessions: list[Any] = []
_uncompiled = threading.local()

Marker = Callable[[Any, Mark], Any]  # It returns what is to stand for the value.


@contextlib.contextmanager
def sent_to(marker: Marker) -> Iterator[None]:
    """For a step that runs uncompiled in this thread: `marker` gets the data of its calls."""
    outer, _uncompiled.marker = getattr(_uncompiled, "marker", None), marker
    try:
        yield
    finally:
        _uncompiled.marker = outer


def _marker() -> Marker | None:
    """That of the step which this thread is in."""
    return hooks.marked if hooks.is_tracing() else getattr(_uncompiled, "marker", None)


class _JaxArguments(Arguments):
    def checked(self, label: str, value: Any) -> tuple[Any, str]:
        value = value_of(_named_leaves(value).get("", value))
        if not isinstance(value, jax.Array):
            return super().checked(label, value)
        if jnp.iscomplexobj(value) or jnp.issubdtype(value.dtype, jax.dtypes.extended):
            raise unmeasurable(
                label, str(value.dtype), "jnp.abs" if jnp.iscomplexobj(value) else None
            )
        return value, value.dtype.name

    def parts(self, nest: Any, *, sort_keys: bool) -> list[tuple[object, Any]] | None:
        """Any pytree is a nest."""
        found = super().parts(nest, sort_keys=sort_keys)
        if found is not None or nest is None or _is_box(nest):
            return found
        return list(_named_leaves(nest).items())


def _named_leaves(tree: Any) -> dict[object, Any]:
    return {"/".join(hooks.names_in(path)): x for path, x in jax.tree.leaves_with_path(tree)}


def _is_box(value: Any) -> bool:
    """A leaf, or a variable of Flax's that holds one."""
    return list(_named_leaves(value)) == [""]


def record(request: routing.Request) -> Any:
    call, writer = request.describe(_JaxArguments()), request.writer
    if marker := _marker():
        _mark(call.named(request.name), marker)
        return True
    if any(isinstance(value, jax.core.Tracer) for value, _, _ in call.values()):
        if hooks.is_unrecorded() or _is_inside_keras():
            return False
        raise TypeError(
            f"{call.label} was called inside jax.jit or another transformation, where it has no "
            "values. Compile the step with monitor.jit, from tb_nan_plugin.jax.Monitor, or return "
            "the array and make the call outside."
        )
    if writers.is_writer(writer):
        return writers.write(writer, request.name, call, _measured(call), request.step, "jax")
    if sessions and writer is None:
        return _join_step(sessions[-1], call, request.name)
    if sys.modules.get("tensorflow") and routing.side("tensorflow").has_writer(writer):
        return routing.side("tensorflow").record(request)
    if writer is not None:
        return writers.write(writer, request.name, call, _measured(call), request.step, "jax")
    complain("A summary call recorded nothing. Make it under a Monitor, or pass writer=.")
    return False


def _join_step(session: Any, call: SummaryCall, name: str) -> bool:
    with session.faults.contained("A summary call was not recorded"):
        if session.is_open:
            tensors, rows = call.named(name).tensors, call.with_totals(_measured(call))
            return bool(session.add_rows(Layout(tensors, [[n] for n in range(len(tensors))]), rows))
    return False


def _is_inside_keras() -> bool:
    """It traces a layer to infer shapes, and in a `predict` that has no callback."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(module.startswith("keras.") for module in modules)


def _mark(call: SummaryCall, marker: Marker) -> None:
    for group in call.groups:
        for tensor, value in group.rows:
            axis = group.axis - value.ndim if group.axis >= 0 and value.ndim else group.axis
            mark = Mark(tensor, axis=axis if value.ndim else -1, total=group.total)
            marker(value, mark)


def _measured(call: SummaryCall) -> np.ndarray:
    rows = [statistics(value, extras, axis) for value, extras, axis in call.values()]
    return np.array(rows).reshape(-1, stats.FIELDS)


routing.monitored["jax"] = lambda: _marker() is not None
