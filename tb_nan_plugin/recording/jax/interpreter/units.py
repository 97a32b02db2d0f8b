"""What a replay takes as one op: a primitive, or a function that its user knows as one."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend import core

from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.frameworks.jax import JAX
from tb_nan_plugin.recording.jax.interpreter import batch_rows
from tb_nan_plugin.recording.jax.tracing import effects, ops, private
from tb_nan_plugin.recording.jax.tracing.ops import Block, Op
from tb_nan_plugin.recording.jax.tracing.primitives import is_float
from tb_nan_plugin.recording.replay.source_lines import SourceLine

# Jitted functions of JAX's, whose primitives would say less than their own names do.
_WHOLE = """
    norm cholesky inv pinv solve solve_triangular cho_solve lstsq qr lu slogdet det svd eigh eig
    expm hypot take_along_axis take nan_to_num log_softmax logaddexp logaddexp2 xlogy xlog1py
""".split()  # noqa: SIM905
_POINTWISE = """
    add add_any sub mul div rem neg abs sign square integer_pow reciprocal pow sqrt rsqrt cbrt exp
    exp2 expm1 log log1p logistic tanh sin cos tan sinh cosh asin acos atan atan2 asinh acosh atanh
    erf erfc erf_inv lgamma digamma polygamma igamma igammac zeta regularized_incomplete_beta max
    min clamp select_n floor ceil round convert_element_type reduce_precision copy stop_gradient
    real imag complex conj sharding_constraint reshard hypot nan_to_num logaddexp logaddexp2 xlogy
    xlog1py
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Unit:
    type: str
    line: SourceLine
    layer: str | None
    run: Callable[..., Sequence[Any]]
    pointwise: bool = False
    op: Op | None = None  # None for one that the replay itself puts in
    has_shards: bool = False  # see shards.py


def whole_functions(block: Block) -> Block:
    """With the ops of each softmax or logsumexp gathered into one, as if it had been jitted."""

    def call_of(op: Op) -> object:
        place = ops.softmax_call(op)
        return None if place is None else (op.calls[place][0], *op.calls[place + 1 :])

    uses = Counter(atom for op in block.ops for atom in ops.variables(op.eqn.invars))
    uses.update(ops.variables(block.jaxpr.outvars))
    found: list[Op] = []
    for call, members in itertools.groupby(block.ops, call_of):
        group = list(members)
        found += [_gathered(block, group, uses)] if call and len(group) > 1 else group
    return Block(block.jaxpr, block.consts, found)


def _gathered(block: Block, group: list[Op], uses: Counter[Any]) -> Op:
    """`uses` counts those of each variable in the whole block."""
    made = [variable for op in group for variable in op.eqn.outvars]
    inside = Counter(atom for op in group for atom in ops.variables(op.eqn.invars))
    read = [variable for variable in inside if variable not in made]
    given = sorted(read, key=lambda variable: (not is_float(variable.aval), -variable.aval.size))
    results = [variable for variable in made if uses[variable] > inside[variable]]
    jaxpr = block.jaxpr.replace(
        constvars=[],
        invars=given,
        outvars=results,
        eqns=[op.eqn for op in group],
        debug_info=block.jaxpr.debug_info.with_unknown_names(),
    )
    first = group[0]
    params = {"name": first.calls[ops.softmax_call(first) or 0][0].co_name}
    eqn = first.eqn.replace(
        primitive=core.primitives.closed_call_p, invars=given, outvars=results, params=params
    )
    return Op(eqn, first.outer, first.layer, [Block(jaxpr, (), group)])


def unit_of(op: Op) -> Unit | None:
    """None for an op whose blocks are to be played."""
    name, calls, within = op.name, op.calls, ops.softmax_call(op)
    if op.blocks:
        if name in ops.CUSTOM and _is_jaxs_own(op):
            name = private.function_name(op.blocks[0].jaxpr).lstrip("_")
        elif name in ops.CALLS and _is_jaxs_own(op):
            name = op.eqn.params.get("name", "").lstrip("_")
            if name not in _WHOLE and within is None:
                return None
        else:
            return None
        calls = calls if within is None else calls[within + 1 :]
    elif name == "integer_pow" and op.eqn.params["y"] < 0:
        name = "reciprocal"
    shapes = {atom.aval.shape for atom in (*op.eqn.invars, *op.eqn.outvars)} - {()}
    pointwise = name in _POINTWISE or (op.name in ops.CUSTOM and len(shapes) <= 1)
    pointwise = pointwise and JAX.op(name).kind is not OpKind.INVERSE

    def run(*given: Any) -> list[Any]:
        return evaluate(op, given)

    quiet = effects.silenced(run) if op.eqn.effects else run
    return Unit(name, ops.line_of(calls), op.layer, quiet, pointwise, op)


def _is_jaxs_own(op: Op) -> bool:
    if op.name == ops.CLOSED_CALL:
        return "name" in op.eqn.params
    source = op.blocks[0].jaxpr.debug_info.func_filename or ""
    return source.startswith(jax.__path__[0])


def evaluate(op: Op, given: Sequence[Any]) -> list[Any]:
    """A trial may hand it wider floats than it was traced for. It then computes in those."""
    declared = [atom.aval.dtype for atom in op.eqn.invars]
    wider = [
        x.dtype for x, own in zip(given, declared, strict=True) if is_float(x) and x.dtype != own
    ]
    if op.name == ops.CLOSED_CALL or wider and (op.name in ops.CALLS or ops.is_custom_softmax(op)):
        return op.blocks[0].run(given, evaluate)
    if not wider or op.name in batch_rows.MOVES and len(wider) == sum(map(is_float, given)):
        return private.bind(op.eqn, given)
    if op.blocks or op.name not in _POINTWISE and not _takes_any_float(op):
        own = [
            jnp.asarray(x, dtype) if is_float(x) else x
            for x, dtype in zip(given, declared, strict=True)
        ]
        return private.bind(op.eqn, own)
    dtype = jnp.result_type(*wider)
    if op.name == "convert_element_type" and is_float(op.eqn.outvars[0].aval):
        return list(given)
    changes = (
        {"preferred_element_type": dtype} if op.eqn.params.get("preferred_element_type") else {}
    )
    wide = [
        jnp.asarray(x, dtype) if is_float(atom.aval) else x
        for x, atom in zip(given, op.eqn.invars, strict=True)
    ]
    return private.bind(op.eqn, wide, **changes)


def _takes_any_float(op: Op) -> bool:
    """Others hold a jaxpr, or a constant of their type."""
    return (
        not any(True for _ in core.jaxprs_in_params(op.eqn.params))
        and op.name != "bitcast_convert_type"
    )
