"""Tells a step's state from its data. State is what comes back as a result, to be passed again."""

import enum
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tb_nan_plugin.recording.jax.tracing.arguments import Leaf
from tb_nan_plugin.recording.jax.tracing.flow import UPDATED, Flow, is_optimizers_own
from tb_nan_plugin.recording.jax.tracing.ops import Block
from tb_nan_plugin.recording.jax.tracing.primitives import is_float, is_key
from tb_nan_plugin.recording.names import distinct

Path = tuple[str, ...]
Pairs = frozenset[tuple[int, int]]  # each of an input that is state, and its result

_DEEPEST = 4  # keys, to the part of an argument or a result that may be state
_FAR = 100  # ops, for a result that is not seen to be a version of the argument
_COLLECTIONS = ("params", "batch_stats")
_MODEL = re.compile(r"param|weights|model|state|variables|frozen|teacher|ema\b")
_WEIGHT = re.compile(r"kernel|bias|embedding")
_OPTIMIZER = re.compile(r"(^|[/_])(opt|optim|optimizer|tx)($|[/_])")
_COUNT = re.compile(r"(^|/)(step|iterations?)$|opt.*/count$")
# optax.apply_if_finite counts the steps that it rejects, and must go on doing so.
_FAILURE_COUNTS = ("notfinite_count", "last_finite", "total_notfinite")


class Kind(enum.Enum):
    DATA = enum.auto()
    DATA_SET = enum.auto()  # from which a loop over steps picks its batches
    TRAINED = enum.auto()
    UNTRAINED = enum.auto()  # a frozen weight, or a moving statistic
    SLOT = enum.auto()  # It follows the gradients and is no weight: a moment, or an average.
    OTHER = enum.auto()  # a key, a count or a metric


@dataclass(frozen=True)
class Input:
    name: str
    kind: Kind
    aval: Any
    result: int | None = None  # the place of its next version among the results
    held: bool = False  # A step that is skipped gives it back as it was.

    @property
    def counts_steps(self) -> bool:
        is_state = self.kind is Kind.OTHER and self.held and bool(_COUNT.search(self.name))
        return is_state and not self.aval.shape and self.aval.dtype.kind in "iuf"

    @property
    def counts_updates(self) -> bool:
        """Whether it is the optimizer's own count."""
        return self.counts_steps and bool(_OPTIMIZER.search(self.name))


class Guess(NamedTuple):
    certain: Pairs
    likely: Pairs  # Only the next call can show whether these are state.


def guess(
    block: Block,
    flow: Flow,
    leaves: Sequence[Leaf],
    results: Sequence[Path],
    declared: Collection[int] | None,
    written: Pairs,
) -> Guess:
    """Matches the parts that have the same paths and shapes, the largest and the nearest first.

    `declared` are the arguments that are known to be the state, and `written` the Refs.
    """
    avals, made = [v.aval for v in block.jaxpr.invars], [v.aval for v in block.jaxpr.outvars]
    like = defaultdict(list)
    for _, shape, places in _parts(results, made):
        like[shape].append(places)
    primals = {fact.nearest for grad in flow.losses for fact in flow.primals(grad)}

    def is_version(given: int, result: int) -> bool:
        """An optimizer's update has the weight's shape, and with weight decay is made from it."""
        fact = flow.results[result]
        if given in primals and fact.producer and is_optimizers_own(fact.producer):
            return False
        return flow.is_version(fact, given) if fact.sources & UPDATED else given in fact.near

    candidates = []
    for path, shape, inputs in _parts([leaf.path for leaf in leaves], avals):
        first = leaves[inputs[0]]
        is_known = first.in_place or (declared is not None and first.argument in declared)
        for places in like[shape] if path and (is_known or declared is None) else ():
            pairs = tuple(zip(inputs, places, strict=True))
            hops = sum(flow.results[y].near.get(x, _FAR) for x, y in pairs) / len(pairs)
            if is_known or (hops < _FAR and any(is_version(*pair) for pair in pairs)):
                candidates.append((-len(pairs), hops, len(path), path, pairs, is_known))
    certain, likely = set(written), set[tuple[int, int]]()
    inputs_taken, results_taken = {x for x, _ in written}, {y for _, y in written}
    for *_, path, pairs, is_known in sorted(candidates):
        ins, outs = zip(*pairs, strict=True)
        if not inputs_taken.isdisjoint(ins) or not results_taken.isdisjoint(outs):
            continue
        inputs_taken.update(ins)
        results_taken.update(outs)
        changes = any(flow.results[y].near.get(x) != 0 for x, y in pairs)
        if is_known or any(flow.results[y].sources & UPDATED for y in outs):
            certain.update(pairs)
        elif changes and leaves[ins[0]].path != path and not any(leaves[x].on_host for x in ins):
            likely.update(pairs)
    return Guess(frozenset(certain), frozenset(likely))


def _parts(paths: Sequence[Path], avals: Sequence[Any]) -> Iterator[tuple[Path, object, list[int]]]:
    members = defaultdict(list)
    for place, path in enumerate(paths):
        for depth in range(min(len(path), _DEEPEST) + 1):
            members[path[:depth]].append(place)
    for above, places in members.items():
        shape = tuple((paths[n][len(above) :], avals[n].shape, is_float(avals[n])) for n in places)
        yield above, shape, places


def inputs_of(
    block: Block,
    flow: Flow,
    leaves: Sequence[Leaf],
    pairs: Mapping[int, int],
    name_of: Callable[[Path], str | None],
) -> list[Input]:
    """`pairs` gives the result of each input that is state."""
    avals = [variable.aval for variable in block.jaxpr.invars]
    primals = {fact.nearest for grad in flow.losses for fact in flow.primals(grad)}
    # A gradient may be taken of the data too, as in adversarial training.
    trained = {n for n in primals if n in pairs} or primals
    models = {leaves[n].argument for n in trained if n is not None and len(leaves[n].path) > 1}
    models |= {leaf.argument for leaf in leaves if _is_weight(leaf)}
    models -= {leaves[n].argument for n in pairs if not leaves[n].in_module}
    updates = any(flow.results[place].sources & UPDATED for place in pairs.values())
    only_updates = updates and not flow.losses

    def kind(place: int, leaf: Leaf, aval: Any) -> Kind:
        is_state, text = place in pairs, "/".join(leaf.path)
        if place in trained:
            return Kind.TRAINED
        if not is_state and leaf.argument not in models:
            return Kind.DATA if aval.shape and not is_key(aval) else Kind.OTHER
        if not is_float(aval) or not aval.shape or "metric" in (name_of(leaf.path) or text):
            return Kind.OTHER
        if _OPTIMIZER.search(text):
            return Kind.SLOT
        if is_state and flow.results[pairs[place]].sources & UPDATED:
            return Kind.SLOT if flow.losses else Kind.TRAINED
        # What a function that only updates reads beside the state is most likely the gradients.
        return Kind.OTHER if only_updates and not is_state else Kind.UNTRAINED

    kinds = [kind(*parts) for parts in zip(range(len(leaves)), leaves, avals, strict=True)]
    draws_batch = Kind.DATA not in kinds

    def is_held(place: int, leaf: Leaf, aval: Any) -> bool:
        if place not in pairs or leaf.path[-1] in _FAILURE_COUNTS or (draws_batch and is_key(aval)):
            return False
        if leaf.is_ref and not is_float(aval):  # a key or a count
            return not draws_batch and len(leaf.path) > 1
        # An update that is left out must still clear the sum of the micro-batches' gradients.
        return not (only_updates and not flow.results[pairs[place]].sources)

    names = _names(leaves, kinds, name_of)
    return [
        Input(names[n], kinds[n], aval, pairs.get(n), is_held(n, leaf, aval))
        for n, (leaf, aval) in enumerate(zip(leaves, avals, strict=True))
    ]


def _is_weight(leaf: Leaf) -> bool:
    """For the arguments that a step only reads, as an evaluation does."""
    named = _MODEL.search(leaf.path[0]) or _WEIGHT.fullmatch(leaf.path[-1])
    return leaf.in_module or bool(named and len(leaf.path) > 1)


def weight_name(keys: Sequence[str]) -> str:
    return "/".join(key for key in keys if key not in _COLLECTIONS)


def _names(
    leaves: Sequence[Leaf], kinds: Sequence[Kind], name_of: Callable[[Path], str | None]
) -> list[str]:
    """A weight is named as its layer is, unless two models would then share a name."""
    weights = [n for n, kind in enumerate(kinds) if kind in (Kind.TRAINED, Kind.UNTRAINED)]
    short = {n: weight_name(leaves[n].path[1:]) or leaves[n].path[-1] for n in weights}
    short = {
        n: name if re.search("[A-Za-z]", name) else f"{leaves[n].path[0]}/{name}"
        for n, name in short.items()
    }
    if len(set(short.values())) < len(short):
        short = {n: weight_name(leaves[n].path) for n in weights}
    return distinct(
        name_of(leaf.path) or short.get(n) or "/".join(leaf.path) for n, leaf in enumerate(leaves)
    )
