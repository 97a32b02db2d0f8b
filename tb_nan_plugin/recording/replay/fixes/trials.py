"""Tries fixes on the failing batch, one change at a time, until one cures it."""

import dataclasses
import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tb_nan_plugin.diagnosis.evidence.limits import is_far_outside
from tb_nan_plugin.diagnosis.frameworks.base import Advice, Domain, OpKind
from tb_nan_plugin.diagnosis.text.wording import listing
from tb_nan_plugin.format.notes import OriginOp, Replay, Trial, TrialKind
from tb_nan_plugin.recording.layout import Sizes
from tb_nan_plugin.recording.replay.changes import (
    Adjust,
    Attempt,
    Change,
    How,
    Outcome,
    ReplaceRows,
    Suspect,
    Widen,
)
from tb_nan_plugin.recording.replay.fixes import precision
from tb_nan_plugin.recording.replay.fixes.leads import Found, find_lead
from tb_nan_plugin.recording.replay.nodes import Node

_MOST_TRIALS = 5
_MOST_WIDENINGS = 5  # runs, in the search for layers to keep in float32
_REMEMBERED_STEPS = 50
_USUAL = 30  # times the upper quartile of those: a hidden NaN leaves far more
_HUGE = 1e6  # where no healthy step has shown what is usual
_BOUNDS = {
    Domain.POSITIVE: (1e-7, math.inf),
    Domain.ABOVE_MINUS_ONE: (-1 + 1e-6, math.inf),
    Domain.ABOVE_ONE: (1 + 1e-6, math.inf),
    Domain.WITHIN_ONE: (-1 + 1e-6, 1 - 1e-6),
    Domain.PROBABILITY: (1e-6, 1 - 1e-6),
}
_MASK = -3e4  # which float16 holds, with room for a score


class UsualSizes:
    """Of the latest healthy steps."""

    def __init__(self) -> None:
        self._sizes: deque[Sizes] = deque(maxlen=_REMEMBERED_STEPS)

    def add(self, sizes: Sizes) -> None:
        self._sizes.append(sizes)

    def cures(self, outcome: Outcome) -> bool:
        return outcome.finite and all(
            not abs(size) > self._limit(place) for place, size in enumerate(outcome[1:3])
        )

    def _limit(self, place: int) -> float:
        known = [abs(sizes[place]) for sizes in self._sizes if math.isfinite(sizes[place])]
        # A loss that has fallen to almost 0 says little of what a harder batch may have.
        return _USUAL * max(float(np.quantile(known, 0.75)), 1.0) if known else _HUGE


class _Candidate(NamedTuple):
    kind: TrialKind
    change: Change
    sentence: str


def try_fixes(
    replay: Replay,
    suspect: Suspect,
    usual: UsualSizes,
    advice: Advice,
    most_widenings: int = _MOST_WIDENINGS,
) -> Replay:
    """Returns the replay with its trials, and with the producer of the bad operand."""
    origin_op, node, trials = replay.origin_op, suspect.event.node, list[Trial]()
    lead = find_lead(suspect.event, origin_op) if origin_op and node else None
    modules = None

    def try_each(candidates: Iterable[_Candidate]) -> None:
        for kind, change, sentence in candidates:
            if len(trials) >= _MOST_TRIALS or any(trial.cured for trial in trials):
                return
            if outcome := attempt(change):
                # A value that no select picks leaves nothing huge behind.
                unused = kind == "remedy" and origin_op and origin_op.unselected
                cured = outcome.finite if unused else usual.cures(outcome)
                # It only stands in for a stable form, which holds where float64 does not.
                if cured or not (lead and lead.kind == "saturated" and kind == "maker"):
                    trials.append(Trial(kind, sentence, cured, outcome.finite))

    with suspect.trying() as attempt:
        if origin_op and node and not suspect.event.hider:
            try_each(_at_root(node.forward or node, origin_op, lead, advice))
        if origin_op and origin_op.dtype == "float16":
            trial, modules = _try_float32(suspect, attempt, usual, advice, most_widenings)
            trials += [trial] if trial else []
        if replay.rows and not replay.bad_weights and not suspect.event.hider:
            rows = f"row{'s' if len(replay.rows) > 1 else ''} {listing(map(str, replay.rows), 8)}"
            sentence = f"Leave out or repair batch {rows}."
            try_each([_Candidate("rows", ReplaceRows(replay.rows), sentence)])
    note = lead.as_note() if lead else None
    return dataclasses.replace(replay, trials=tuple(trials), lead=note, float32_modules=modules)


def _at_root(
    node: Node, origin_op: OriginOp, lead: Found | None, advice: Advice
) -> Iterator[_Candidate]:
    if lead:
        yield from _at_lead(lead, _where(lead.node, node), advice)
    if not lead or lead.kind != "saturated":  # A floor zeroes the gradient of the worst examples.
        yield from _at_op(
            node, origin_op, advice, is_rounding=bool(lead and lead.kind == "rounding")
        )
    if lead and lead.kind == "rounding" and origin_op.dtype != "float16":
        layers = tuple(filter(None, [node.layer]))
        sentence = f"Compute {f'layer {node.layer}' if layers else 'the loss'} in float64."
        yield _Candidate("wider", Widen(layers, "float64", not layers), sentence)


def _at_lead(lead: Found, where: str, advice: Advice) -> Iterator[_Candidate]:
    node = lead.node
    if lead.kind == "zero_root":
        change = Adjust(node, 0, How.SHIFT, 1e-7 if node.dtype == "float16" else 1e-12)
        sentence = f"Add {change.low:g} under the root{where}{_as_in_a_norm(node, advice)}."
    elif lead.kind == "unnormalized":
        change = Adjust(node, 0, How.NORMALIZE)
        sentence = f"Normalise both factors of the product{where}, with {advice.normalized}."
    elif lead.kind == "rounding":
        change = Adjust(node, None, How.BOUND, 0)
        code = advice.at_least.format(low=0.0)
        sentence = f"Clip the difference{where} at 0, with {code}, or centre the values first."
    elif lead.kind == "narrow_mask":
        change = Adjust(node, None, How.BOUND, _MASK)
        sentence = f"Mask with -3e4, which float16 holds{where and f',{where}'}."
    else:
        change = Adjust(node, 0, How.FLOAT64)
        sentence = f"Compute {node.type} in float64."
    yield _Candidate("maker", change, sentence)


def _at_op(
    node: Node, origin_op: OriginOp, advice: Advice, *, is_rounding: bool
) -> Iterator[_Candidate]:
    kind, domain, place = node.facts.kind, node.facts.domain, node.facts.argument
    op = node.type

    def remedy(operand: int, how: How, sentence: str, *numbers: float) -> _Candidate:
        return _Candidate("remedy", Adjust(node, operand, how, *numbers), sentence)

    def bounded(domain: Domain) -> _Candidate:
        sentence = f"Keep the input x of {op} in range: use {advice.keep_inside[domain]}."
        return remedy(place, How.BOUND, sentence, *_BOUNDS[domain])

    values = [float(operand) for operand in origin_op.operands]
    if kind is OpKind.SOFTMAX and values == [-math.inf]:
        sentence = (
            f"Mask with a finite number, such as -3e4, in place of the -inf that reaches {op}."
        )
        yield remedy(0, How.BOUND, sentence, _MASK)
    elif (
        origin_op.masked
        and (bad := [n for n, v in enumerate(values) if not math.isfinite(v)])
        and node.pointwise
    ):
        code = advice.zero_non_finite.format(x="x")
        yield remedy(
            bad[0], How.ZERO_NON_FINITE, f"Replace the masked values x before {op}: {code}."
        )
    elif (
        kind in (OpKind.ROOT, OpKind.POWER, OpKind.NORM)
        and origin_op.backward
        and values
        and abs(values[0]) <= (1e-19 if kind is OpKind.NORM else 0)  # Its square underflows.
    ):
        epsilon = 1e-7 if origin_op.dtype == "float16" or kind is OpKind.NORM else 1e-12
        sentence = f"Add {epsilon:g} to the input of {op}{_as_in_a_norm(node, advice)}."
        if not (domain and _adds_a_constant(node.producers[0])):
            yield remedy(0, How.SHIFT, sentence, epsilon)
        if domain:  # The slope is still steep there. Below a floor there is none.
            yield bounded(domain)
    elif (
        domain
        and len(values) > place
        and not domain.value[0] + 1e-7 < values[place] < domain.value[1]
        and (is_rounding or not is_far_outside(values[place], domain.value, origin_op.dtype))
        and not (
            kind is OpKind.POWER and values[place] < 0 and origin_op.result != "nan"
        )  # overflow
    ):
        yield bounded(domain)
    elif kind is OpKind.DIVISION and values[place : place + 1] == [0]:
        code = advice.safe_division.format(a="a", b="b")
        yield remedy(place, How.ZERO_TO_ONE, f"Guard the divisor b of {op}: {code}.")
    elif kind is OpKind.EXPONENTIAL and origin_op.dtype != "float16":
        yield remedy(
            0, How.BOUND, f"Bound the input x of {op}, as in {advice.bounded_exp}.", -math.inf, 20
        )
    elif kind in (OpKind.CHOLESKY, OpKind.INVERSE, OpKind.DETERMINANT):
        sentence = f"Add to the diagonal of the matrix a before {op}: {advice.padded_diagonal}."
        yield remedy(0, How.PAD_DIAGONAL, sentence, 1e-5, 1e-5)
    elif kind is OpKind.DECOMPOSITION and origin_op.backward:
        sentence = f"Add an uneven diagonal to the matrix a before {op}: {advice.uneven_diagonal}."
        yield remedy(0, How.PAD_DIAGONAL, sentence, 1e-3, 2e-3)


def _try_float32(
    suspect: Suspect, attempt: Attempt, usual: UsualSizes, advice: Advice, most_runs: int
) -> tuple[Trial | None, tuple[str, ...] | None]:
    node = (suspect.event.source or suspect.event).node or suspect.event.node
    assert node
    found = precision.float32_layers(node.forward or node, suspect.layers, attempt, most_runs)
    if found is None:
        return None, None
    change, outcome = found
    cured = usual.cures(outcome) and outcome.overflow is None
    names = [suspect.module_name(layer) for layer in change.layers]
    modules = tuple(filter(None, names)) if names and all(names) else None
    code = advice.keep_in_float32.format(names=list(modules)) if modules else ""
    several = f"{len(names)} layers" if code else f"the layers {listing(change.layers, 12)}"
    parts = [several] if len(names) > 1 else [f"layer {layer}" for layer in change.layers]
    sentence = f"Compute {' and '.join(parts + ['the loss'] * change.loss)} in float32"
    sentence += f": {code}" if code else ""
    return Trial("wider", f"{sentence}.", cured, outcome.finite), modules if cured else None


def _adds_a_constant(node: Node | None) -> bool:
    """A compiler folds an epsilon into that constant, as in 1 - p + 1e-12, where it rounds away."""
    return bool(node and node.facts.signs and any(node.constants))


def _as_in_a_norm(root: Node, advice: Advice) -> str:
    """A framework's norm or deviation hides its root, so the user has to write it out."""
    producer = root.producers[0] if root.facts.kind is OpKind.ROOT and root.producers else None
    summed = (
        producer and producer.facts.kind in (OpKind.SUM, OpKind.MEAN) and root.dtype != "float16"
    )
    return f", as in {advice.padded_root.format(x='sum_of_squares')}" if summed else ""


def _where(node: Node, origin: Node) -> str:
    """The verdict has the origin op's own line already."""
    if node.line.through_fit or not node.line.file:
        return f" in layer {node.layer}" if node.layer else ""
    source = f" ({node.line.source})" if node.line.source else ""
    return "" if node.line[:2] == origin.line[:2] else f" in line {node.line.number}{source}"
