"""Rewrites a trace that uses Refs as one that takes their values and returns the new ones."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
from jax.extend import core

from tb_nan_plugin.recording.jax.tracing import private


class Pure(NamedTuple):
    """`closed` takes the values of the old inputs, and then those of the Refs `closed_over`.

    It returns the old results, and then the new values of the inputs that are `written`.
    """

    closed: Any
    closed_over: Sequence[Any] = ()
    written: Sequence[int] = ()


def are_used(closed: Any) -> bool:
    given = (*closed.jaxpr.constvars, *closed.jaxpr.invars)
    return any(map(_is_ref, given)) or any(map(private.is_of_own_ref, closed.effects))


def reach_custom_gradient(jaxpr: Any) -> bool:
    """Whether a `custom_vjp` is handed one, to which its backward function may write."""
    return any(
        ("bwd" in eqn.params and any(map(_is_ref, eqn.invars)))
        or any(map(reach_custom_gradient, core.jaxprs_in_params(eqn.params)))
        for eqn in jaxpr.eqns
    )


def made_pure(closed: Any, arguments: Sequence[Any]) -> Pure:
    """`arguments` are those that `closed` was traced on. None of the user's Python runs."""
    if not are_used(closed):
        return Pure(closed)
    places = [n for n, variable in enumerate(closed.jaxpr.constvars) if _is_ref(variable)]
    closed_over, count = [closed.consts[place] for place in places], len(arguments)

    def opened(*given: Any) -> Any:
        refs = dict(zip(places, given[count:], strict=True))
        consts = [refs.get(place, const) for place, const in enumerate(closed.consts)]
        return jax.core.eval_jaxpr(closed.jaxpr, consts, *given[:count])

    stateful = jax.make_jaxpr(opened)(*arguments, *closed_over)
    pure, own = private.discharged(stateful), len(closed.jaxpr.outvars)
    inputs, results = pure.jaxpr.invars, pure.jaxpr.outvars
    of_refs = (n for n, variable in enumerate(stateful.jaxpr.invars) if _is_ref(variable))
    pairs = zip(of_refs, results[own:], strict=True)
    written = {place: result for place, result in pairs if result is not inputs[place]}
    jaxpr = pure.jaxpr.replace(
        outvars=[*results[:own], *written.values()],
        debug_info=pure.jaxpr.debug_info.with_unknown_names(),
    )
    return Pure(core.ClosedJaxpr(jaxpr, pure.consts), closed_over, list(written))


def _is_ref(variable: Any) -> bool:
    return isinstance(variable.aval, jax.ref.AbstractRef)
