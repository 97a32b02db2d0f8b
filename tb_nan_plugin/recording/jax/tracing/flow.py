"""Follows values through a step without running it: what each depends on, and is a version of."""

import functools
import operator
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from tb_nan_plugin.recording.jax.tracing import ops, private
from tb_nan_plugin.recording.jax.tracing.ops import Block, Op
from tb_nan_plugin.recording.jax.tracing.primitives import is_float

UPDATED = 1  # among `Fact.sources`: a gradient or an optimizer
GRADIENT = 2

_NEAREST = 8  # inputs that a value is remembered to be a version of
_MOST_PASSES = 4  # over a loop's body
_MOST_HOPS = 12  # from a result back to the input that it may be a version of
# A result with less of an input than this has it only as a term, as weight decay is in an update.
_LEAST_SHARE = 0.25
_MIXING = ("dot_general", "conv_general_dilated", "gather")
_RESIZING = ("all_gather", "reduce_scatter")
_BOUNDING = ("min", "max", "clamp", "select_n")
_LINEAR: tuple[str, ...] = (
    "add",
    "add_any",
    "mul",
    "div",
    "reduce_sum",
    "convert_element_type",
    "reshape",
)
_LINEAR += ("psum", "psum_invariant", "pvary", "sharding_constraint", "reduce_scatter", ops.MARK)
_OPTAX = re.compile(r"[/\\]optax[/\\]")
_KERAS = re.compile(r"[/\\]keras[/\\]")
_APPLYING = re.compile(r"[/\\](optax[/\\]_src[/\\]update\.py|keras[/\\])")
# These change gradients before an optimizer gets them, or only hand them on.
_BEFORE_OPTIMIZER = re.compile(r"_clipping|_constraining|_privacy|_accumulation\.py:(?!trace|ema)")
_AROUND_OPTIMIZER = re.compile(r"_combining|_conditionality|_masking|_inject|base\.py|tree_utils")


class Site(NamedTuple):
    op: Op
    place: int
    of_result: bool = False


@dataclass(frozen=True)
class Gradient:
    """One variable's, on its way from `grad` to the update."""

    origin: Site
    unclipped: Site | None = None  # where clipping began
    clipped: Site | None = None  # and where it has got to
    applied: Site | None = None  # where an optimizer took it


@dataclass(frozen=True)
class Fact:
    sources: int = 0  # those two, and `bit(n)` of each input that it depends on
    near: Mapping[int, int] = field(default_factory=dict)  # by input, the ops since, all in shape
    gradient: Gradient | None = None
    producer: Op | None = None
    number: float | None = None  # of a constant

    @property
    def nearest(self) -> int | None:
        return min(self.near, key=self.near.__getitem__, default=None)


def bit(number: int) -> int:
    return 4 << number


class Flow:
    """`operands` has the facts of each op's operands, and `results` those of the block's.

    `gradients` are the inputs that another function has returned as such.
    """

    def __init__(self, block: Block, gradients: Collection[int] = ()) -> None:
        self.operands: dict[Op, list[Fact]] = {}
        self.losses: dict[Op, Fact] = {}  # by `grad`
        self.gradients: dict[Site, Gradient] = {}  # by origin, those that got as far as an update
        given = [
            Fact(bit(n) | UPDATED) if n in gradients else Fact(bit(n), {n: 0})
            for n in range(len(block.jaxpr.invars))
        ]
        self.results = self._run(block, given)

    def primals(self, grad: Op) -> list[Fact]:
        operands = self.operands[grad]
        return operands[len(operands) - len(grad.eqn.params["paths"]) :]

    def is_version(self, fact: Fact, number: int) -> bool:
        """Whether the value may be that input, a little changed."""
        return self._share(fact, number, _MOST_HOPS, {}) >= _LEAST_SHARE

    def _share(self, fact: Fact, number: int, hops: int, known: dict[Op, float]) -> float:
        """The factor with which the input is in the value. One that is no constant counts as 1."""
        op = fact.producer
        if number not in fact.near or op is None or not hops:
            return float(number in fact.near)
        if op not in known:
            given = self.operands[op]
            shares = [self._share(one, number, hops - 1, known) for one in given]
            factors = [abs(one.number) for one in given if one.number is not None]
            known[op] = sum(shares) if op.name in ("add", "sub", "add_any") else max(shares)
            known[op] *= factors[0] if op.name == "mul" and factors else 1
        return known[op]

    def _run(self, block: Block, given: Sequence[Fact]) -> list[Fact]:
        return block.run(given, self._apply, _constant)

    def _apply(self, op: Op, given: list[Fact]) -> Sequence[Fact]:
        self.operands[op] = given
        if op.name == "cond":
            branches = zip(*(self._run(block, given[1:]) for block in op.blocks), strict=True)
            return [_joined([*facts, Fact(given[0].sources)]) for facts in branches]
        if op.name == "scan":
            return self._loop(op.blocks[0], *ops.scan_parts(op, given))
        if op.name == "while":
            return self._loop(op.blocks[1], *ops.while_parts(op, given)[1:], [])
        if not op.blocks:
            return self._primitive(op, given)
        results = self._run(op.blocks[0], given)
        if op.name == ops.GRAD:
            if not is_update(op):  # A line search takes gradients of its own.
                self.losses[op] = results[0]
            sources = results[0].sources | UPDATED | GRADIENT
            places = range(len(results), len(op.eqn.outvars))
            results += [Fact(sources, gradient=Gradient(Site(op, n, True))) for n in places]
        return results

    def _loop(
        self, body: Block, constants: list[Fact], carry: list[Fact], scanned: list[Fact]
    ) -> list[Fact]:
        for _ in range(_MOST_PASSES):
            results = self._run(body, [*constants, *carry, *scanned])
            joined = [_joined(pair) for pair in zip(results, carry, strict=False)]
            settled = [fact.sources for fact in joined] == [fact.sources for fact in carry]
            carry = joined
            if settled:
                break
        return [*carry, *results[len(carry) :]]

    def _primitive(self, op: Op, given: list[Fact]) -> list[Fact]:
        sources = functools.reduce(_union, (fact.sources for fact in given), 0)
        in_loss = any(outer.name == ops.GRAD for outer in op.enclosing)
        updates = not in_loss and is_update(op)
        if updates or (not in_loss and "transpose" in private.scopes(op.eqn)):
            sources = _union(sources, UPDATED)
        gradient = self._gradient(op, given, updates)
        number = (
            given[0].number if op.name in ("convert_element_type", "broadcast_in_dim") else None
        )
        return [
            Fact(
                sources,
                _near(op, given, out.aval),
                gradient if is_float(out.aval) else None,
                op,
                number,
            )
            for out in op.eqn.outvars
        ]

    def _gradient(self, op: Op, given: list[Fact], updates: bool) -> Gradient | None:
        places = [place for place, fact in enumerate(given) if fact.gradient]
        if not places:
            return None
        place = max(places, key=lambda n: bool(given[n].gradient.clipped))  # type: ignore[union-attr]
        gradient, size = given[place].gradient, op.eqn.invars[place].aval.size
        assert gradient
        others = [n for n in range(len(given)) if n not in places]
        meets_state = op.name in ("add", "sub") and any(given[n].near for n in others)
        if updates or meets_state:
            applied = Site(op, place) if updates else None
            self.gradients.setdefault(gradient.origin, replace(gradient, applied=applied))
            return None
        scales = op.name in ("mul", "div")
        if (scales and not others) or not op.eqn.outvars:
            return None
        by_own_size = scales and any(
            given[n].sources & UPDATED and (op.eqn.invars[n].aval.size < size or size == 1)
            for n in others
        )
        if by_own_size or op.name in _BOUNDING:
            unclipped = gradient.unclipped or Site(op, place)
            return replace(gradient, unclipped=unclipped, clipped=Site(op, 0, True))
        return gradient if op.name in _LINEAR else None


def is_update(op: Op) -> bool:
    """Whether it is a part of optax's or Keras's update, beyond clipping."""
    return next((found for code, _ in op.calls if (found := _updates(code)) is not None), False)


def is_optimizers_own(op: Op) -> bool:
    """Whether it makes optax's state or its updates, and does not apply those to weights."""
    return is_update(op) and not any(_APPLYING.search(code.co_filename) for code, _ in op.calls)


def qualified_name(code: CodeType) -> str:
    return getattr(code, "co_qualname", code.co_name)


@functools.lru_cache(4096)
def _updates(code: CodeType) -> bool | None:
    file, name = code.co_filename, qualified_name(code)
    if _KERAS.search(file):
        return name.endswith(".update_step") or None
    if not _OPTAX.search(file) or "update" not in name or _AROUND_OPTIMIZER.search(file):
        return None
    return not _BEFORE_OPTIMIZER.search(f"{file}:{name}")


def _union(one: int, other: int) -> int:
    """Each has a bit for every input, so one that serves is shared and not made again."""
    both = one | other
    return one if both == one else other if both == other else both


def _constant(value: Any) -> Fact:
    is_number = isinstance(value, int | float | np.ndarray | np.generic) and np.size(value) == 1
    return Fact(number=float(np.asarray(value).real.item())) if is_number else Fact()


def _near(op: Op, given: Sequence[Fact], result: Any) -> dict[int, int]:
    near: dict[int, int] = {}
    for fact, atom in zip(given, op.eqn.invars, strict=True) if op.name not in _MIXING else ():
        if fact.near and (atom.aval.size == getattr(result, "size", None) or op.name in _RESIZING):
            for number, hops in fact.near.items():
                near[number] = min(hops + 1, near.get(number, hops + 1))
    return dict(sorted(near.items(), key=operator.itemgetter(1))[:_NEAREST])


def _joined(facts: Sequence[Fact]) -> Fact:
    """Of a value that may be any of them."""
    pairs = sorted((pair for f in facts for pair in f.near.items()), key=lambda pair: -pair[1])
    sources = functools.reduce(operator.or_, (fact.sources for fact in facts))
    return Fact(sources, dict(pairs), next(filter(None, (f.gradient for f in facts)), None))
