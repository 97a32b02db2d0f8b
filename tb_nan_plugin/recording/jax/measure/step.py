"""A step as it is compiled: the user's ops, their statistics, and the guard."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax

from tb_nan_plugin.recording.jax.measure import kernel
from tb_nan_plugin.recording.jax.measure.rewriter import Depth, Reading, Rewriter
from tb_nan_plugin.recording.jax.measure.table import Table
from tb_nan_plugin.recording.jax.step.plan import Plan
from tb_nan_plugin.recording.jax.tracing import ops, private
from tb_nan_plugin.recording.jax.tracing.ops import Op
from tb_nan_plugin.recording.jax.tracing.state import Kind
from tb_nan_plugin.recording.policy.spikes import MOST_SKIPS_IN_A_ROW


class Limits(NamedTuple):
    """When the guard holds a step. They reach the graph as one array."""

    failures: Any  # above 0 if a step that fails is held
    loss: Any
    gradient_norm: Any
    always: Any = 0.0


class Ran(NamedTuple):
    results: list[Any]
    vector: Any  # what `table` reads. A loop over steps has one for each.
    table: Table
    fails: Any = False
    spikes: Any = False


def run(plan: Plan, depth: Depth, operands: Sequence[Any], limits: Limits | None) -> Ran:
    """The whole function. With no `limits` it has no guard."""
    if plan.loop is None:
        return step(plan, depth, operands, limits)
    found = []

    def apply(op: Op, given: list[Any]) -> list[Any]:
        if op is not plan.loop:
            return private.bind(op.eqn, given)
        found.append(_loop(plan, depth, given, limits))
        return found[0].results

    results = plan.whole.run(operands, apply)
    return found[0]._replace(results=results)


def step(plan: Plan, depth: Depth, operands: Sequence[Any], limits: Limits | None) -> Ran:
    rewriter, light = Rewriter(depth), plan.options.detail == "light" and not depth.again
    for probe in plan.data() if depth.again or (plan.trains and not light) else ():
        if operands[probe.place].dtype != bool:
            rewriter.measure(probe, operands[probe.place])
    if plan.trains or depth.again:
        results = rewriter.run(plan.block, operands)
    else:
        results = plan.block.run(operands, lambda op, given: private.bind(op.eqn, given))
    weights = [probe for _, probe in plan.weights() if probe.of_result or depth.again]
    slots = plan.slots() if depth.again and plan.options.rescue else ()
    for probe in (*weights, *slots, *plan.settings(), *plan.results()):
        rewriter.measure(probe, (results if probe.of_result else operands)[probe.place])
    readings, fails, spikes, held = rewriter.readings, False, False, False
    if limits is not None:
        fails, spikes = _fails(readings), _spikes(readings, limits)
        held = jnp.where(fails, limits.failures > 0, spikes) | (limits.always > 0)
        results = _guarded(plan, held, operands, results)
    fields = (x for reading in readings for x in reading.fields.values())
    vector = kernel.packed([*fields, _updates_so_far(plan, operands), held])
    return Ran(results, vector, Table(plan, readings, variables=not light), fails, spikes)


def _updates_so_far(plan: Plan, operands: Sequence[Any]) -> Any:
    """By the optimizer's own count, before this step. -1 if it has no count or no state to lose."""
    counts = [x for one, x in zip(plan.inputs, operands, strict=True) if one.counts_updates]
    has_state = any(one.kind is Kind.SLOT for one in plan.inputs)
    return functools.reduce(jnp.minimum, counts) if counts and has_state else -1


def _guarded(plan: Plan, held: Any, operands: Sequence[Any], results: list[Any]) -> list[Any]:
    """A select needs no branch and no copy, so a donated buffer is still updated in place."""
    results = list(results)
    for one, old in zip(plan.inputs, operands, strict=True):
        if one.held and one.result is not None and results[one.result] is not old:
            new = jnp.asarray(results[one.result])
            old = old if old.dtype == new.dtype else old.astype(new.dtype)
            results[one.result] = lax.select(held, old, new)
    for place in plan.outlet.results if plan.outlet.takes_zeros else ():
        results[place] = lax.select(held, jnp.zeros_like(results[place]), results[place])
    return results


def _fails(readings: Sequence[Reading]) -> Any:
    """As `Judge` would decide. A loss scaler sees to its own gradients."""
    clipped = {r.probe.tensor.name: r for r in readings if r.probe.tensor.phase == "clip"}
    scales, witnesses = any(reading.probe.scaled for reading in readings), []
    for reading in readings:
        row = reading.probe.tensor
        own = kernel.witnesses(reading.fields, ("posinf", "neginf") if row.has("mask") else ())
        if row.role not in ("value", "variable") or row.phase in ("input", "activation"):
            continue
        if row.phase in ("gradient", "clip") and scales:
            continue
        if row.phase == "gradient" and row.name in clipped:
            times = clipped[row.name].fields.get("times")
            own = [] if times is None else [jnp.where(times > 0, 0, one) for one in own]
        witnesses += own
    return ~jnp.all(kernel.packed(witnesses) < jnp.inf)


def _spikes(readings: Sequence[Reading], limits: Limits) -> Any:
    """As `Layout.sizes` would find them."""
    losses, squares, scale = [], [], 1.0
    for reading in readings:
        row, fields = reading.probe.tensor, reading.fields
        if row.phase == "loss":
            losses.append(fields["high"])
        elif row.role == "loss_scale":
            scale = fields["high"]
        elif row.phase == "gradient" and reading.probe.total:
            squares.append(
                fields["squares"] / scale / scale if reading.probe.scaled else fields["squares"]
            )
    norm = jnp.sqrt(kernel.packed(squares).sum())
    leapt = jnp.isfinite(norm) & (norm > limits.gradient_norm)
    return jnp.any(kernel.packed(losses) > limits.loss) | leapt


def _loop(plan: Plan, depth: Depth, given: list[Any], limits: Limits | None) -> Ran:
    """The host has no say between these steps, so the loop itself counts the spikes and stops."""
    assert plan.loop
    constants, first, scanned = ops.scan_parts(plan.loop, given)
    tables, stops = [], plan.options.on_failure in ("stop", "raise")

    def body(state: Any, parts: list[Any]) -> tuple[Any, Any]:
        carry, in_a_row, stopped = state
        own, lasts = limits, in_a_row >= MOST_SKIPS_IN_A_ROW
        if limits is not None:
            loss, norm = (jnp.where(lasts, jnp.inf, limit) for limit in limits[1:3])
            own = Limits(limits.failures, loss, norm, stopped)
        ran = step(plan, depth, [*constants, *carry, *parts], own)
        tables.append(ran.table)
        in_a_row = jnp.where(lasts, in_a_row, (in_a_row + 1) * ran.spikes)
        state = (ran.results[: len(carry)], in_a_row, stopped | (ran.fails & stops))
        return state, (ran.results[len(carry) :], ran.vector)

    options = {key: plan.loop.eqn.params[key] for key in ("length", "unroll")}
    start = (first, jnp.int32(0), jnp.bool_(False))
    (last, _, _), (stacked, vectors) = lax.scan(body, start, scanned, **options)
    return Ran([*last, *stacked], vectors, tables[-1])
