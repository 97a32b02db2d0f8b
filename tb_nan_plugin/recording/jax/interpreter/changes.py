"""Makes the change that a trial asks for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.frameworks.jax import JAX
from tb_nan_plugin.recording.jax.interpreter.player import batch_size
from tb_nan_plugin.recording.jax.interpreter.tape import Tape, site_of
from tb_nan_plugin.recording.jax.interpreter.units import Unit
from tb_nan_plugin.recording.jax.interpreter.values import Value
from tb_nan_plugin.recording.jax.measure.arrays import on_host
from tb_nan_plugin.recording.jax.step.plan import Plan
from tb_nan_plugin.recording.jax.tracing import ops
from tb_nan_plugin.recording.jax.tracing.primitives import is_float
from tb_nan_plugin.recording.jax.tracing.state import Kind
from tb_nan_plugin.recording.replay import batch_rows
from tb_nan_plugin.recording.replay.changes import Adjust, How, Widen


class Adjusted:
    """An `Apply`."""

    def __init__(self, change: Adjust) -> None:
        self._change, self.is_made = change, False

    def __call__(self, tape: Tape, unit: Unit, operands: Sequence[Value]) -> list[Value]:
        change, given = self._change, list(operands)
        if change.node.site is None or site_of(unit) != change.node.site:
            return tape.apply(unit, given)
        if change.how is How.NORMALIZE:
            if unit.op is None or unit.type != "dot_general":
                return tape.apply(unit, given)
            summed = unit.op.eqn.params["dimension_numbers"][0]
            given = [
                _through(tape, unit, v, _normalized, axes)
                for v, axes in zip(given, summed, strict=True)
            ]
        elif change.operand is not None:
            given[change.operand] = _through(tape, unit, given[change.operand], _adjusted, change)
        self.is_made, results = True, tape.apply(unit, given)
        if change.operand is None:
            results[0] = _through(tape, unit, results[0], _adjusted, change)
        return results


class Widened:
    """An `Apply`. A product elsewhere casts its factors back, as a layer with a dtype does."""

    is_made = True

    def __init__(self, change: Widen) -> None:
        self._change = change

    def __call__(self, tape: Tape, unit: Unit, operands: Sequence[Value]) -> list[Value]:
        if unit.op is None:
            return tape.apply(unit, operands)
        dtypes = [atom.aval.dtype for atom in unit.op.eqn.invars]
        if self._covers(unit):
            wide = jnp.dtype(self._change.dtype)
            if unit.type == "convert_element_type" and is_float(unit.op.eqn.outvars[0].aval):
                return [_through(tape, unit, operands[0], _cast, wide)]
            dtypes = [
                jnp.promote_types(dtype, wide) if is_float(v.array) else dtype
                for v, dtype in zip(operands, dtypes, strict=True)
            ]
        elif JAX.op(unit.type).kind is not OpKind.PRODUCT:
            return tape.apply(unit, operands)
        given = [
            _through(tape, unit, value, _cast, dtype)
            if is_float(value.array) and value.array.dtype != dtype
            else value
            for value, dtype in zip(operands, dtypes, strict=True)
        ]
        return tape.apply(unit, given)

    def _covers(self, unit: Unit) -> bool:
        around = unit.op.enclosing if unit.op else ()
        is_in_loss = any(op.name == ops.GRAD for op in around)
        return self._change.covers(unit.layer) and (unit.layer is not None or is_in_loss)


def with_rows_replaced(
    plan: Plan, operands: Sequence[Any], rows: Sequence[int]
) -> list[Any] | None:
    size = batch_size(plan) or 0
    order = batch_rows.with_donor(np.arange(size), rows)
    if order is None:
        return None

    def replaced(x: Any) -> Any:
        if jax.dtypes.issubdtype(x.dtype, jax.dtypes.extended):  # a key for each row
            return x
        new = on_host(x)[order].astype(x.dtype)
        return jax.device_put(new, x.sharding) if getattr(x, "committed", False) else new

    return [
        replaced(x) if one.kind is Kind.DATA and one.aval.shape[:1] == (size,) else x
        for one, x in zip(plan.inputs, operands, strict=True)
    ]


def _through(tape: Tape, at: Unit, value: Value, function: Any, argument: Any) -> Value:
    name = "convert_element_type" if function is _cast else "change"
    unit = replace(at, type=name, run=lambda x: [function(x, argument)], pointwise=True, op=None)
    return tape.apply(unit, [value])[0]


def _cast(x: Any, dtype: Any) -> Any:
    return jnp.asarray(x, dtype)


def _normalized(x: Any, axes: Sequence[int]) -> Any:
    return x * lax.rsqrt((x * x).sum(tuple(axes), keepdims=True) + 1e-12)


def _adjusted(x: Any, change: Adjust) -> Any:
    if change.how is How.FLOAT64:
        return jnp.asarray(x, jnp.float64)
    return change.applied(x, jnp.where, lambda array: jnp.asarray(array, x.dtype))
