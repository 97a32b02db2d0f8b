"""Measures the gradient that reaches a tensor, by handing it out as the gradient of a sink.

JAX adds up a sink's gradients over loops and branches, and all of its fields are sums.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
from jax import lax
from jax.extend import core
from jax.interpreters import ad, mlir

from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.jax.measure import kernel
from tb_nan_plugin.recording.jax.tracing import private

tap_p = core.Primitive("numerics_tap")  # of a tensor and a sink: the tensor
tap_p.def_impl(lambda x, sink, **_: x)
tap_p.def_abstract_eval(lambda x, sink, **_: x)
mlir.register_lowering(tap_p, lambda context, x, sink, **_: [x])


def row_of(forward: Tensor) -> Tensor:
    return replace(forward, phase="gradient", role="backflow", order=-forward.order, traits=())


def names(row: Tensor, counted: bool) -> list[str]:
    return [*kernel.names(row, counted), "times"]


def varying(value: Any, axes: frozenset[str]) -> Any:
    """Inside `shard_map`, says that it may differ along these axes."""
    missing = tuple(sorted(axes - private.varying_axes(jax.typeof(value)), key=str))
    return lax.pcast(value, missing, to="varying") if missing else value


def _jvp(primals: Sequence[Any], tangents: Sequence[Any], **params: Any) -> tuple[Any, Any]:
    """What depends on no weight must not be differentiated for the sink's sake."""
    if any(type(tangent) is ad.Zero for tangent in tangents):
        return primals[0], tangents[0]
    return primals[0], tap_p.bind(*tangents, **params)


def _transpose(cotangent: Any, x: Any, sink: Any, *, row: Tensor, counted: bool) -> list[Any]:
    if type(cotangent) is ad.Zero or not ad.is_undefined_primal(sink):
        return [cotangent, None]
    fields = kernel.packed([*kernel.measure(cotangent, row, -1, counted).values(), 1.0])
    return [cotangent, varying(fields.astype(sink.aval.dtype), private.varying_axes(sink.aval))]


ad.primitive_jvps[tap_p] = _jvp
ad.primitive_transposes[tap_p] = _transpose
