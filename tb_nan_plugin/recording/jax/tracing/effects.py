"""Takes prints and callbacks out of a step that is run a second time."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
from jax.extend import core

from tb_nan_plugin.recording.adapter import NotReplayable
from tb_nan_plugin.recording.jax.tracing import private

ASKS_HOST = "the step takes a value from a callback, whose Python must not run twice"


def is_only_effect(eqn: Any) -> bool:
    """As a print is: nothing depends on it, so a rerun can leave it out."""
    return _has_own_effect(eqn) and not eqn.outvars


def asks_host(eqn: Any) -> bool:
    """Whether its results come from the user's Python, or from anything else outside the step."""
    return eqn.primitive.name == "pure_callback" or (_has_own_effect(eqn) and bool(eqn.outvars))


def equations(jaxpr: Any) -> Iterator[Any]:
    """Those inside others too."""
    for eqn in jaxpr.eqns:
        yield eqn
        for inner in core.jaxprs_in_params(eqn.params):
            yield from equations(inner)


def are_in(jaxpr: Any) -> bool:
    return any(is_only_effect(eqn) or asks_host(eqn) for eqn in equations(jaxpr))


def silenced(function: Callable[..., Any]) -> Callable[..., Any]:
    """Without its effects. Raises `NotReplayable` if it cannot do without one.

    It goes by a trace of `function`, and so sees those in derivatives that were written by hand.
    """

    def run(*args: Any) -> Any:
        closed, results = jax.make_jaxpr(function, return_shape=True)(*args)
        if any(map(asks_host, equations(closed.jaxpr))):
            raise NotReplayable(ASKS_HOST)
        found = core.jaxpr_as_fun(_without(closed))(*jax.tree.leaves(args))
        return jax.tree.structure(results).unflatten(found)

    return run


def _has_own_effect(eqn: Any) -> bool:
    has_body = any(True for _ in core.jaxprs_in_params(eqn.params))
    return not has_body and not all(map(private.is_named_axis, eqn.effects))


def _without(part: Any) -> Any:
    """Of a jaxpr, or of any parameter of an equation."""
    if isinstance(part, core.ClosedJaxpr) and part.jaxpr is not part:  # One class, from JAX 0.11.
        jaxpr = _without(part.jaxpr)
        return part if jaxpr is part.jaxpr else core.ClosedJaxpr(jaxpr, part.consts)
    if isinstance(part, tuple) and any(isinstance(one, core.ClosedJaxpr) for one in part):
        return getattr(type(part), "_make", tuple)(map(_without, part))
    if not isinstance(part, core.Jaxpr) or not are_in(part):
        return part
    eqns = [
        eqn.replace(
            params={key: _without(value) for key, value in eqn.params.items()},
            effects=set(filter(private.is_named_axis, eqn.effects)),
        )
        for eqn in part.eqns
        if not is_only_effect(eqn)
    ]
    return part.replace(eqns=eqns, effects=set(filter(private.is_named_axis, part.effects)))
