"""A jaxpr as a tree of ops. Unlike an equation, an op belongs to one place in the step."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, NamedTuple, TypeVar

from jax.extend import core

from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.jax.tracing import private
from tb_nan_plugin.recording.jax.tracing.hooks import LAYER_SCOPE
from tb_nan_plugin.recording.jax.tracing.primitives import grad_p, mark_p
from tb_nan_plugin.recording.replay.source_lines import Frame, LineFinder, SourceLine

T = TypeVar("T")

GRAD, MARK = grad_p.name, mark_p.name
CLOSED_CALL = core.primitives.closed_call_p.name  # which differs between versions of JAX
CALLS = ("jit", "pjit", CLOSED_CALL)
CUSTOM = ("custom_jvp_call", "custom_vjp_call")
REMAT = "remat2"
_BODIES = {
    **dict.fromkeys(("jit", "pjit", REMAT, "scan", "shard_map", GRAD), ("jaxpr",)),
    **dict.fromkeys((CLOSED_CALL, *CUSTOM), ("call_jaxpr",)),
    "while": ("cond_jaxpr", "body_jaxpr"),
}
_LIBRARIES = ("flax", "optax", "equinox", "chex", "jaxtyping")
# Most of JAX's functions are one primitive by another name. These are more.
_COMPOSITE_FILES = re.compile(r"_src[/\\](nn|scipy|image|ops|random|numpy[/\\]linalg)")
_COMPOSITE_NAMES = ("std", "var", "corrcoef", "cov", "average", "nanmean")
_TELLING_FILES = re.compile(
    r"optax[/\\](?!tree_utils)|(flax[/\\]nnx|equinox)[/\\]nn[/\\]"
    r"|linen[/\\](attention|normalization|linear|recurrent|activation|pooling)"
)


def _says_something(file: str, name: str) -> bool:
    return bool(_COMPOSITE_FILES.search(file) or _TELLING_FILES.search(file)) or (
        name in _COMPOSITE_NAMES
    )


_LINES = LineFinder(("jax", "jaxlib", *_LIBRARIES), _says_something)


class Probe(NamedTuple):
    """One of an op's operands or results has a row."""

    tensor: Tensor
    place: int = 0
    of_result: bool = False
    axis: int = -1  # of the classes
    of_layers: bool = False  # It is left out of the steps that are not sampled.
    flows_back: bool = False  # The gradient that reaches it has a row too.
    scaled: bool = False  # by the loss scale
    total: Tensor | None = None


@dataclass(eq=False)
class Op:
    eqn: Any
    outer: "Op | None"
    layer: str | None
    blocks: "list[Block]" = field(default_factory=list)
    probes: list[Probe] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.eqn.primitive.name)

    @functools.cached_property
    def calls(self) -> list[tuple[CodeType, int]]:
        """Innermost first. A jitted function's traceback ends with that function."""
        return private.calls(self.eqn) + (self.outer.calls if self.outer else [])

    @property
    def enclosing(self) -> "list[Op]":
        """Outermost first."""
        return [*self.outer.enclosing, self.outer] if self.outer else []

    def inside(self) -> "Iterator[Op]":
        for block in self.blocks:
            yield from block.walk()


@dataclass(eq=False)
class Block:
    jaxpr: Any
    consts: Sequence[Any]
    ops: list[Op]
    outer: Op | None = None

    def walk(self) -> Iterator[Op]:
        for op in self.ops:
            yield op
            yield from op.inside()

    @functools.cached_property
    def _last_uses(self) -> dict[Op, list[Any]]:
        last = {v: op for op in self.ops for v in variables((*op.eqn.invars, *op.eqn.outvars))}
        returned, found = set(variables(self.jaxpr.outvars)), dict[Op, list[Any]]()
        for variable, op in last.items():
            if variable not in returned:
                found.setdefault(op, []).append(variable)
        return found

    def run(
        self,
        operands: Sequence[T],
        apply: Callable[[Op, list[T]], Sequence[T]],
        constant: Callable[[Any], T] = lambda value: value,
    ) -> list[T]:
        """Interprets it: `apply` gives an op's results. A value is dropped after its last use."""
        jaxpr = self.jaxpr
        values = dict(zip(jaxpr.invars, operands, strict=True))
        values.update(zip(jaxpr.constvars, map(constant, self.consts), strict=True))

        def read(atom: Any) -> T:
            return constant(atom.val) if isinstance(atom, core.Literal) else values[atom]

        for op in self.ops:
            given = [read(atom) for atom in op.eqn.invars]
            values.update(zip(op.eqn.outvars, apply(op, given), strict=True))
            for variable in self._last_uses.get(op, ()):
                del values[variable]
        return [read(atom) for atom in jaxpr.outvars]


def variables(atoms: Sequence[Any]) -> Iterator[Any]:
    return (atom for atom in atoms if not isinstance(atom, core.Literal))


def block_of(closed: Any, outer: Op | None = None) -> Block:
    is_closed = isinstance(closed, core.ClosedJaxpr)
    jaxpr, ops = closed.jaxpr if is_closed else closed, []
    for eqn in jaxpr.eqns:
        layers = [name for name in private.scopes(eqn) if name.startswith(LAYER_SCOPE)]
        layer = layers[-1].removeprefix(LAYER_SCOPE).replace("|", "/") if layers else None
        op = Op(eqn, outer, layer or (outer.layer if outer else None))
        bodies = [eqn.params[key] for key in _BODIES.get(op.name, ())]
        op.blocks = [block_of(body, op) for body in eqn.params.get("branches", bodies)]
        ops.append(op)
    return Block(jaxpr, closed.consts if is_closed else (), ops, outer)


def line_of(calls: Sequence[tuple[CodeType, int]]) -> SourceLine:
    return _LINES.nearest(_frame(*call) for call in calls)


@functools.lru_cache(4096)
def _frame(code: CodeType, offset: int) -> Frame:
    lines = (line for start, end, line in code.co_lines() if start <= offset < end)
    name = code.co_name[1:] if code.co_name in ("_std", "_var") else code.co_name
    return code.co_filename, next(lines, None) or code.co_firstlineno, name, offset


def scan_parts(op: Op, operands: Sequence[T]) -> tuple[list[T], list[T], list[T]]:
    """The constants, the carry, and what is scanned over."""
    first, carried = private.scan_counts(op.eqn)
    last = first + carried
    return list(operands[:first]), list(operands[first:last]), list(operands[last:])


def while_parts(op: Op, operands: Sequence[T]) -> tuple[list[T], list[T], list[T]]:
    """The constants of the condition and of the body, and the carry."""
    first = op.eqn.params["cond_nconsts"]
    last = first + op.eqn.params["body_nconsts"]
    return list(operands[:first]), list(operands[first:last]), list(operands[last:])


def softmax_call(op: Op) -> int | None:
    """If it is a part of JAX's softmax, log_softmax or logsumexp: that call's place in `calls`."""
    places = (place for place, (code, _) in enumerate(op.calls) if _is_softmax(code))
    return max(places, default=None)


def is_custom_softmax(op: Op) -> bool:
    """Whether it is a softmax with a derivative of its own, as it is by default from JAX 0.12."""
    return op.name in CUSTOM and softmax_call(op) is not None


@functools.lru_cache(4096)
def _is_softmax(code: CodeType) -> bool:
    named = code.co_name in ("softmax", "log_softmax", "logsumexp")
    return named and bool(_COMPOSITE_FILES.search(code.co_filename))
