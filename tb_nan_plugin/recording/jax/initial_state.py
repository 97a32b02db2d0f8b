"""Looks at the weights and the optimizer's state before a function first runs."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Start
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording import host
from tb_nan_plugin.recording.jax.tracing.plan import Plan
from tb_nan_plugin.recording.jax.tracing.state import Kind
from tb_nan_plugin.recording.updates import SAFE_GRADIENT

_COUNT = re.compile(r"(^|/)(step|iterations?)$|opt.*/count$")


class Found(NamedTuple):
    start: Start
    masks: set[str]  # the names of those that hold Inf on purpose
    huge: frozenset[tuple[str, str | None]]  # the rows whose squares may overflow


def on_host(array: Any) -> np.ndarray:
    """In a type that NumPy saves without pickle. Of an array on several machines, a part."""
    if isinstance(array, jax.Array):
        if jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key):
            array = jax.random.key_data(array)
        if not array.is_fully_addressable:
            array = array.addressable_data(0)
    found = np.asarray(array)
    return found.astype(np.float32) if found.dtype.kind == "V" else found


def statistics(array: Any) -> Floats:
    values = on_host(array)
    with np.errstate(all="ignore"):
        return np.array(
            host.row(np.abs(values) if values.dtype.kind == "c" else values, "norm", -1)
        )


def look(plan: Plan, arrays: Sequence[Any]) -> Found:
    norms, bad, bad_slots, masks, huge, counts = [], [], [], set(), set(), [0]
    for one, array in zip(plan.arguments, arrays, strict=True):
        if one.kind is Kind.OTHER and one.held and _COUNT.search(one.name):
            counts += [int(array)] if not one.aval.shape and one.aval.dtype.kind in "iuf" else []
        if one.kind in (Kind.DATA, Kind.OTHER):
            continue
        row = statistics(array)
        is_bad = bool(stats.non_finite(row))
        if one.kind is Kind.SLOT:
            bad_slots += [one.name] * is_bad
            continue
        is_mask = row[stats.NEGINF] or (row[stats.POSINF] and one.kind is Kind.UNTRAINED)
        masks |= {one.name} if is_mask else set()
        huge |= {(one.name, "weight")} if row[stats.NORM] > SAFE_GRADIENT else set()
        if is_bad and (one.kind is Kind.TRAINED or row[stats.NAN]):
            bad.append(plan.prefix + one.name)
        elif not is_bad:
            norms.append(row[stats.NORM])
    start = Start(
        step=max(counts),
        weight_norm=math.hypot(*norms) or None,
        bad_weights=tuple(bad),
        bad_optimizer_state=tuple(bad_slots),
        optimizer_steps=max(counts),
        optimizers=tuple(plan.probes.optimizers.values()),
        workers=jax.process_count(),
        framework="jax",
    )
    return Found(start, masks, frozenset(huge))
