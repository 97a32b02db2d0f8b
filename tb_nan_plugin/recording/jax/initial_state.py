"""Looks at the weights and the optimizer's state before a function first runs."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import jax

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Start
from tb_nan_plugin.recording.initial_state import is_mask
from tb_nan_plugin.recording.jax.measure.arrays import on_host, statistics
from tb_nan_plugin.recording.jax.tracing.state import Input, Kind
from tb_nan_plugin.recording.policy.updates import SAFE_GRADIENT


class Found(NamedTuple):
    start: Start
    masks: set[str]  # the names of those that hold Inf on purpose
    huge: frozenset[tuple[str, str | None]]  # the rows whose squares may overflow


def look(inputs: Sequence[Input], arrays: Sequence[Any]) -> Found:
    norms, bad, bad_slots, masks, huge, counts = [], [], [], set(), set(), [0]
    for one, array in zip(inputs, arrays, strict=True):
        if one.counts_steps:
            counts.append(int(on_host(array)))
        if one.kind in (Kind.DATA, Kind.OTHER):
            continue
        row = statistics(array, collective=True)  # All processes must compile the same step.
        is_bad = bool(stats.non_finite(row))
        if one.kind is Kind.SLOT:
            if is_bad:
                bad_slots.append(one.name)
            continue
        if is_mask(
            trained=one.kind is Kind.TRAINED, neginf=row[stats.NEGINF], posinf=row[stats.POSINF]
        ):
            masks.add(one.name)
        huge |= {(one.name, "weight")} if row[stats.NORM] > SAFE_GRADIENT else set()
        if is_bad and (one.kind is Kind.TRAINED or row[stats.NAN]):
            bad.append(one.name)
        elif not is_bad:
            norms.append(row[stats.NORM])
    start = Start(
        step=max(counts),
        weight_norm=math.hypot(*norms) or None,
        bad_weights=tuple(bad),
        bad_optimizer_state=tuple(bad_slots),
        optimizer_steps=max(counts),
        workers=jax.process_count(),
        framework="jax",
    )
    return Found(start, masks, frozenset(huge))


def bad_among(weights: Mapping[str, Any], masks: Collection[str]) -> tuple[str, ...]:
    """The names of those that are not finite. The `masks` may hold Inf."""
    rows = ((name, statistics(x)) for name, x in weights.items())
    return tuple(n for n, row in rows if (row[stats.NAN] if n in masks else stats.non_finite(row)))
