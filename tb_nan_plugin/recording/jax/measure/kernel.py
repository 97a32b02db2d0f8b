"""The statistics of one tensor, as scalars in the graph.

A healthy step only sums squares and takes extremes. A sum shows any NaN or Inf, which on a CPU a
maximum may drop. Counting costs several times as much, so it waits until a sum has shown one.
"""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax import lax

from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.summaries.calls import Extras, extras_of

Fields = dict[str, Any]

# Those of a tensor's parts add up. "large" is "squares" of the values times `SHRINK`, and "times"
# is how often a tensor was computed, where a branch decides that.
SUMMED = ("squares", "large", "times", "nan", "posinf", "neginf", "zeros", "ones", "zero_rows")
MAXED = ("high", "low", "gap")  # "low" is the minimum, negated.
SHRINK = {"float32": 2.0**-80, "float64": 2.0**-600}
_MASKED = -1e4  # A row whose highest attention logit is this low is masked completely.


def extras(tensor: Tensor) -> Extras:
    return "norm" if tensor.role in ("variable", "backflow") else extras_of(tensor)


def names(tensor: Tensor, counted: bool) -> list[str]:
    """The fields that `measure` gives."""
    wanted = {"norm": [], "gap": ["gap"], "zeros": ["zeros", "ones", "zero_rows"]}
    extremes = [] if extras(tensor) == "norm" else ["high", "low"]
    counts = ["large", "nan", "posinf", "neginf"] if counted else []
    return ["squares", *extremes, *wanted.get(extras(tensor), []), *counts]


def measure(value: Any, tensor: Tensor, axis: int, counted: bool) -> Fields:
    given = lax.stop_gradient(jnp.asarray(value))
    given = jnp.abs(given) if jnp.iscomplexobj(given) or tensor.role == "learning_rate" else given
    x = given.astype(jnp.float64 if given.dtype == jnp.float64 else jnp.float32)
    if tensor.role == "attention":
        x = jnp.where(x <= _MASKED, 0, x)
    finite, highs, lows, fields = x, x, x, {}
    if counted:
        known = jnp.isfinite(x)
        finite, highs, lows = (jnp.where(known, x, other) for other in (0, -jnp.inf, jnp.inf))
        fields = _counts(nan=jnp.isnan(x), posinf=x == jnp.inf, neginf=x == -jnp.inf)
        fields["large"] = jnp.sum(
            jnp.square(lax.optimization_barrier(finite * SHRINK[x.dtype.name]))
        )
    fields["squares"] = jnp.sum(jnp.square(finite))
    if extras(tensor) == "gap":
        highs = jnp.atleast_1d(highs).max(axis, initial=-jnp.inf)
        lows = jnp.atleast_1d(lows).min(axis, initial=jnp.inf)
        fields["gap"] = jnp.max(highs - lows, initial=-jnp.inf)
    if extras(tensor) != "norm":
        fields |= {"high": highs.max(initial=-jnp.inf), "low": -lows.min(initial=jnp.inf)}
    if extras(tensor) == "zeros":
        zeros = jnp.abs(jnp.atleast_1d(x)) < float(jnp.finfo(x.dtype).tiny)
        fields |= _counts(zeros=zeros, ones=x == 1, zero_rows=zeros.all(axis))
    return {name: fields[name] for name in names(tensor, counted)}


def _counts(**marks: Any) -> Fields:
    return {name: jnp.sum(marked, dtype=jnp.int32) for name, marked in marks.items()}


def witnesses(fields: Fields, harmless: Sequence[str] = ()) -> list[Any]:
    """Scalars that are all below Inf if the tensor is finite, but for those `harmless` kinds."""
    if "nan" in fields:
        kinds = (fields[kind] for kind in ("nan", "posinf", "neginf") if kind not in harmless)
        return [jnp.where(sum(kinds) > 0, jnp.inf, 0)]
    if "high" in fields:  # These tell an Inf from squares that overflow.
        return [jnp.minimum(fields["squares"], 0), fields["high"], fields["low"]]
    return [fields["squares"]]


def packed(scalars: Sequence[Any]) -> Any:
    """One vector, which leaves a loop or the device at the price of one scalar."""
    dtype = jnp.result_type(jnp.float32, *scalars)
    return jnp.stack([jnp.asarray(x, dtype) for x in scalars]) if scalars else jnp.zeros(0, dtype)
