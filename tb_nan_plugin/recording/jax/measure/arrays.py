"""Looks at a concrete array where it lives.

A JAX array keeps the host copy that NumPy once asked it for. So statistics are taken on the device,
and what has to be on the host comes from a copy that is then dropped.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.jax.measure.kernel import SHRINK, total
from tb_nan_plugin.recording.summaries import host
from tb_nan_plugin.recording.summaries.calls import Extras

# Beyond this power of a type's largest number, or its inverse, values are scaled to be squared.
_SAFE_POWER = 0.3


def is_in_host_memory(array: Any) -> bool:
    """Whether NumPy can read it without a copy."""
    if not isinstance(array, jax.Array):
        return True
    device, *others = array.sharding.device_set
    return device.platform == "cpu" and not others


def value_of(array: Any) -> Any:
    """What a Ref holds now. Any other array is returned as it is."""
    return array[...] if isinstance(array, jax.Ref) else array


def on_host(array: Any) -> np.ndarray:
    """In a type that NumPy saves without pickle. Of an array on several machines, a part."""
    array = _local(value_of(array))
    if isinstance(array, jax.Array) and jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key):
        array = jax.random.key_data(array)
    if not is_in_host_memory(array):
        array = jax.device_get(jax.device_put(array, may_alias=False))
    found = np.asarray(array)
    return found.astype(np.float32) if found.dtype.kind == "V" else found


def own_part(array: Any) -> np.ndarray:
    """As `on_host`, in the whole array's shape. What other processes hold is zeros."""
    array = value_of(array)
    if _local(array) is array or array.is_fully_replicated:
        return on_host(array)
    parts = [(shard.index, on_host(shard.data)) for shard in array.addressable_shards]
    whole = np.zeros(array.shape + parts[0][1].shape[array.ndim :], parts[0][1].dtype)
    for index, part in parts:
        whole[index] = part
    return whole


def statistics(
    array: Any, extras: Extras = "norm", axis: int = -1, *, collective: bool = False
) -> Floats:
    """By `stats` field. A complex array is measured by its absolute values.

    Of an array on several machines it takes this one's part, unless the call is `collective`.
    """
    array = value_of(array) if collective else _local(value_of(array))
    if is_in_host_memory(array):
        values = on_host(array)
        values = np.abs(values) if values.dtype.kind == "c" else values
        with np.errstate(all="ignore"):
            return np.array(host.row(values, extras, axis))
    fields, scale = jax.device_get(_fields(array, extras, axis))
    row = stats.blank()
    row[list(fields)] = list(fields.values())
    row[stats.SIZE], row[stats.NORM] = array.size, row[stats.NORM] / float(scale)
    row[np.isinf(row)] = np.nan  # the extremes of no finite value
    return row


def _local(array: Any) -> Any:
    is_spread = isinstance(array, jax.Array) and not array.is_fully_addressable
    return array.addressable_data(0) if is_spread else array


@functools.partial(jax.jit, static_argnums=(1, 2))
def _fields(array: Any, extras: Extras, axis: int) -> tuple[dict[int, Any], Any]:
    """The norm is that of the values times the scale, which comes second."""
    if jax.typeof(array).memory_space is not jax.memory.Space.Device:
        array = jax.device_put(array, jax.memory.Space.Device)
    x = jnp.atleast_1d(jnp.abs(array) if jnp.iscomplexobj(array) else array)
    x = x.astype(jnp.float64 if x.dtype == jnp.float64 else jnp.float32)
    known, limits = jnp.isfinite(x), jnp.finfo(x.dtype)
    highs, lows = jnp.where(known, x, -jnp.inf), jnp.where(known, x, jnp.inf)
    high, low = highs.max(initial=-jnp.inf), lows.min(initial=jnp.inf)
    peak, shrink = jnp.maximum(high, -low), SHRINK[x.dtype.name]
    safe = float(limits.max) ** _SAFE_POWER
    scale = jnp.where(peak > safe, shrink, jnp.where(peak < 1 / safe, 1 / shrink, 1.0))
    marks = {stats.NAN: jnp.isnan(x), stats.POSINF: x == jnp.inf, stats.NEGINF: x == -jnp.inf}
    fields = {stats.NORM: jnp.sqrt(jnp.square(jnp.where(known, x, 0) * scale).sum())}
    if extras != "norm":
        fields |= {stats.MIN: low, stats.MAX: high}
    if extras == "gap":
        gaps = highs.max(axis, initial=-jnp.inf) - lows.min(axis, initial=jnp.inf)
        fields[stats.GAP] = gaps.max(initial=-jnp.inf)
    if extras == "zeros":
        zeros = jnp.abs(x) < float(limits.tiny)
        marks |= {stats.ZEROS: zeros, stats.ONES: x == 1, stats.ZERO_ROWS: zeros.all(axis)}
    return fields | {field: total(marked, x.size) for field, marked in marks.items()}, scale
