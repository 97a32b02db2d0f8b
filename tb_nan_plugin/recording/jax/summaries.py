"""Summary calls on JAX's arrays. Under `monitor.jit` such a call marks its data in the trace."""

import sys
import traceback
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording import host
from tb_nan_plugin.recording.jax.initial_state import on_host
from tb_nan_plugin.recording.jax.tracing import hooks
from tb_nan_plugin.recording.jax.tracing.primitives import Mark, mark_p
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.summaries import routing, writers
from tb_nan_plugin.recording.summaries.calls import Arguments, SummaryCall, unmeasurable

# Those of the open Monitors. A call outside jit joins the last one's latest step.
sessions: list[Any] = []


class _JaxArguments(Arguments):
    def checked(self, label: str, value: Any) -> tuple[Any, str]:
        value = _named_leaves(value).get("", value)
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
    if hooks.is_tracing():
        _mark(call.named(request.name))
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
        return writers.write(writer, request.name, call, _measured(call), request.step)
    if sessions and writer is None:
        tensors, rows = call.named(request.name).tensors, call.with_totals(_measured(call))
        return sessions[-1].add_rows(Layout(tensors, [[n] for n in range(len(tensors))]), rows)
    if sys.modules.get("tensorflow") and routing.side("tensorflow").has_writer(writer):
        return routing.side("tensorflow").record(request)
    if writer is not None:
        return writers.write(writer, request.name, call, _measured(call), request.step)
    complain("A summary call recorded nothing. Make it under a Monitor, or pass writer=.")
    return False


def _is_inside_keras() -> bool:
    """It traces a layer to infer shapes, and in a `predict` that has no callback."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(module.startswith("keras.") for module in modules)


def _mark(call: SummaryCall) -> None:
    for group in call.groups:
        for tensor, value in group.rows:
            axis = group.axis - value.ndim if group.axis >= 0 and value.ndim else group.axis
            mark = Mark(tensor, axis=axis if value.ndim else -1, total=group.total)
            mark_p.bind(jnp.asarray(value), mark=mark)


def _measured(call: SummaryCall) -> np.ndarray:
    with np.errstate(all="ignore"):
        rows = [host.row(on_host(value), extras, axis) for value, extras, axis in call.values()]
    return np.array(rows).reshape(-1, stats.FIELDS)


routing.monitored["jax"] = hooks.is_tracing
