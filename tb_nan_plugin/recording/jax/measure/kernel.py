"""The statistics of one tensor, as scalars in the graph.

A healthy step only sums squares and takes extremes. A sum shows any NaN or Inf, which on a CPU a
maximum may drop. Counting costs several times as much, so it waits until a sum has shown one.
"""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.summaries.calls import Extras, extras_of

Fields = dict[str, Any]

# Those of a tensor's parts add up. "large" is "squares" of the values times `SHRINK`, and "times"
# is how often a tensor was computed, where a branch decides that.
SUMMED = ("squares", "large", "times", "nan", "posinf", "neginf", "zeros", "ones", "zero_rows")
MAXED = ("high", "low", "gap")  # "low" is the minimum, negated.
SHRINK = {"float32": 2.0**-80, "float64": 2.0**-600}
_REDUCTIONS = {"high": (lax.max, -np.inf), "low": (lax.min, np.inf)}  # The others are sums.
_FEW = 1 << 14  # elements, which are added up in one run whatever their shape
_LONGEST_PASS = 1 << 20  # elements. A longer sum in float32 would lose too many digits.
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
    given = jnp.abs(given) if jnp.iscomplexobj(given) or tensor.has("magnitude") else given
    x = given.astype(jnp.float64 if given.dtype == jnp.float64 else jnp.float32)
    if tensor.role == "attention":
        x = jnp.where(x <= _MASKED, 0, x)
    # A second run counts in thousands of tensors, and traces this once for each shape.
    fields = (_fields_by_shape if counted else _fields)(x, extras(tensor), axis, counted)
    return {name: fields[name] for name in names(tensor, counted)}


def _fields(x: Any, kind: Extras, axis: int, counted: bool) -> Fields:
    x = jnp.atleast_1d(x)
    finite, highs, lows, terms = x, x, x, {}
    if counted:
        known = jnp.isfinite(x)
        finite, highs, lows = (jnp.where(known, x, other) for other in (0, -jnp.inf, jnp.inf))
        terms = {"nan": jnp.isnan(x), "posinf": x == jnp.inf, "neginf": x == -jnp.inf}
        # The select keeps the compiler from squaring first, which would overflow.
        terms["large"] = jnp.square(jnp.where(known, x * SHRINK[x.dtype.name], 0))
    terms["squares"] = jnp.square(finite)
    if kind != "norm":
        terms |= {"high": highs, "low": lows}
    if kind == "zeros":
        terms |= {"zeros": jnp.abs(x) < float(jnp.finfo(x.dtype).tiny), "ones": x == 1}
    if counted and kind in ("gap", "zeros"):
        terms = _in_one_pass(terms, (axis % x.ndim,))
    elif counted:
        terms = _in_few_passes(terms)
    fields = {}
    if kind == "gap":
        terms["high"] = terms["high"].max(axis, keepdims=True, initial=-jnp.inf)
        terms["low"] = terms["low"].min(axis, keepdims=True, initial=jnp.inf)
        fields["gap"] = jnp.max(terms["high"] - terms["low"], initial=-jnp.inf)
    if kind != "norm":
        fields["high"] = terms.pop("high").max(initial=-jnp.inf)
        fields["low"] = -terms.pop("low").min(initial=jnp.inf)
    if kind == "zeros":
        terms["zero_rows"] = terms["zeros"].sum(axis) == x.shape[axis]
    return fields | {name: total(term, x.size) for name, term in terms.items()}


_fields_by_shape = jax.jit(_fields, static_argnums=(1, 2, 3))


def total(term: Any, size: int) -> Any:
    """Over a tensor of that size, for which a count may be too large for int32."""
    if size < 2**31 or jnp.issubdtype(term.dtype, jnp.floating):
        return _as_number(term).sum()
    return jnp.atleast_1d(term).sum(-1, dtype=jnp.uint32).astype(jnp.float32).sum()


def _as_number(term: Any) -> Any:
    return term.astype(jnp.int32) if term.dtype == bool else term


def _in_few_passes(terms: Fields) -> Fields:
    """Takes away the longest axes one by one, until few values are left, and then those."""
    shape = terms["squares"].shape
    for axis in sorted(range(len(shape)), key=shape.__getitem__, reverse=True):
        if terms["squares"].size < _FEW:
            return _in_one_pass(terms, range(len(shape)))
        terms = _in_one_pass(terms, (axis,))
    return terms


def _in_one_pass(terms: Fields, axes: Sequence[int]) -> Fields:
    """Reduces all along those axes.

    On a CPU, each reduction by itself would copy the tensor, and be several kernels to compile.
    """
    if not 1 < math.prod(terms["squares"].shape[axis] for axis in axes) <= _LONGEST_PASS:
        return terms
    how = [_REDUCTIONS.get(name, (lax.add, 0)) for name in terms]
    given = tuple(map(_as_number, terms.values()))
    starts = tuple(np.array(start, x.dtype) for (_, start), x in zip(how, given, strict=True))

    def joined(some: Sequence[Any], others: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(join(a, b) for (join, _), a, b in zip(how, some, others, strict=True))

    found = lax.reduce(given, starts, joined, axes)
    return {name: jnp.expand_dims(x, axes) for name, x in zip(terms, found, strict=True)}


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
