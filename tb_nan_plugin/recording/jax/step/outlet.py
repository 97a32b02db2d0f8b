"""Finds the gradients, or an optimizer's updates, that a step returns for its caller to apply."""

from collections.abc import Sequence
from typing import NamedTuple

from tb_nan_plugin.recording.jax.tracing.flow import UPDATED, Fact, Flow, is_optimizers_own
from tb_nan_plugin.recording.jax.tracing.ops import Block, Op
from tb_nan_plugin.recording.jax.tracing.primitives import is_float
from tb_nan_plugin.recording.jax.tracing.state import Input, Kind


class Outlet(NamedTuple):
    """If it `is_open`, to give the state back does not undo the step."""

    is_open: bool = False
    results: Sequence[int] = ()  # that are known to be gradients or updates
    weights: Sequence[int] = ()  # the inputs that they are for
    shapes: Sequence[tuple[int, ...]] = ()  # of those weights
    takes_zeros: bool = False  # A step that is held returns zeros for these results.


def outlet_of(block: Block, flow: Flow, inputs: Sequence[Input], grads: Sequence[Op]) -> Outlet:
    """`grads` are the calls of `grad` that train."""
    changed = {
        place: flow.results[one.result]
        for place, one in enumerate(inputs)
        if one.result is not None and one.held and flow.results[one.result].near.get(place) != 0
    }
    if grads:
        weights, shapes = _not_updated(flow, inputs, grads, changed)
    else:
        moved = {n: f for n, f in changed.items() if f.sources & UPDATED and inputs[n].aval.shape}
        only_slots = all(
            fact.producer and is_optimizers_own(fact.producer) for fact in moved.values()
        )
        weights, shapes = [], [inputs[place].aval.shape for place in moved] if only_slots else []
    if not shapes:
        return Outlet()
    state, wanted, loose = {one.result for one in inputs}, set(shapes), set(weights)
    updates_others = any(inputs[place].kind is Kind.TRAINED for place in changed)
    results, is_open = [], False
    for place, (fact, atom) in enumerate(zip(flow.results, block.jaxpr.outvars, strict=True)):
        if place in state or not fact.sources & UPDATED or not is_float(atom.aval):
            continue
        is_weight = any(flow.is_version(fact, n) for n in fact.near if n in loose)
        if not is_weight and (atom.aval.shape in wanted or _gradient_shape(fact) in wanted):
            results.append(place)
        # It may hold them in another form, such as one flat vector.
        is_open |= bool(results) or is_weight or bool(atom.aval.shape and not updates_others)
    # The loop's own loss scaler must see an overflow, or it never lowers its scale.
    is_scaled = any(_is_scaled_by_input(flow, inputs, grad) for grad in grads)
    return Outlet(is_open, results, weights, shapes, bool(results) and not is_scaled)


def _not_updated(
    flow: Flow, inputs: Sequence[Input], grads: Sequence[Op], changed: dict[int, Fact]
) -> tuple[list[int], list[tuple[int, ...]]]:
    """The differentiated weights that do not come back changed, and their shapes."""
    owners = dict.fromkeys(fact.nearest for grad in grads for fact in flow.primals(grad))
    known = [
        n for n in owners if n is not None and inputs[n].kind in (Kind.TRAINED, Kind.UNTRAINED)
    ]
    if not known and not any(fact.sources & UPDATED for fact in changed.values()):
        given = (grad.eqn.outvars[-len(grad.eqn.params["paths"]) :] for grad in grads)
        return [], [variable.aval.shape for some in given for variable in some]
    weights = [place for place in known if place not in changed]
    return weights, [inputs[place].aval.shape for place in weights]


def _gradient_shape(fact: Fact) -> tuple[int, ...] | None:
    origin = fact.gradient and fact.gradient.origin
    return origin.op.eqn.outvars[origin.place].aval.shape if origin else None


def _is_scaled_by_input(flow: Flow, inputs: Sequence[Input], grad: Op) -> bool:
    product = flow.losses[grad].producer
    factors = flow.operands[product] if product and product.name == "mul" else []
    owners = (fact.nearest for fact in factors if fact.sources.bit_count() == 1)
    return any(owner is not None and not inputs[owner].aval.shape for owner in owners)
