"""Finds a small set of layers that keep a float16 model finite, if they compute in float32."""

import dataclasses
import re
from collections import Counter
from collections.abc import Sequence

from tb_nan_plugin.diagnosis.evidence.limits import limits
from tb_nan_plugin.recording.replay.changes import Attempt, Outcome, Widen, is_within
from tb_nan_plugin.recording.replay.nodes import Node

# Once a sublayer has overflowed in this many blocks, it is taken to do so in all that follow.
_REPEATS = 3


def float32_layers(
    first: Node, layers: Sequence[str], attempt: Attempt, most_runs: int
) -> tuple[Widen, Outcome] | None:
    """`first` is the op that overflows. Each run widens where the last one overflowed.

    Returns the last change that could be made, whether or not it was enough.
    """
    chosen: list[str] = []
    loss, node, last = False, first, None
    for _ in range(most_runs):
        layer = _next_layer(node, chosen, layers)
        if layer is None and (loss or node.layer):
            break
        loss = loss or layer is None
        chosen = _with(chosen, layer, layers) if layer else chosen
        change = Widen(tuple(chosen), loss=loss)
        outcome = attempt(change)
        if outcome is None:  # Its result meets an op that takes only one type: widen that too.
            if not layer or not (parent := _parent(layer, layers)):
                break
            node = Node(node.type, node.facts, node.line, parent, False)
            continue
        last = (change, outcome)
        if outcome.overflow is None:
            break
        node = outcome.overflow
    return _pruned(*last, attempt) if last else None


def _pruned(change: Widen, outcome: Outcome, attempt: Attempt) -> tuple[Widen, Outcome]:
    """Tries it without the layers whose values would have fitted with room to spare."""
    room = limits("float16").largest / 2
    large = [layer for layer, peak in outcome.peaks.items() if peak > room]
    kept = tuple(one for one in change.layers if any(is_within(layer, [one]) for layer in large))
    if outcome.overflow is None and kept and len(kept) < len(change.layers):
        fewer = dataclasses.replace(change, layers=kept)
        if (again := attempt(fewer)) and again.finite and again.overflow is None:
            return fewer, again
    return change, outcome


def _next_layer(node: Node, chosen: Sequence[str], layers: Sequence[str]) -> str | None:
    """A sum such as a residual is in float32 as soon as one of its terms is."""
    terms = [producer for producer in node.producers if producer and producer.layer != node.layer]
    terms.sort(key=lambda producer: -max(-producer.low, producer.high))
    inner = [
        producer.layer
        for producer in terms
        if node.pointwise and _is_sublayer(producer.layer, node.layer, layers)
    ]
    candidates = [*inner[:1], node.layer]
    while inner_layer := candidates[-1]:
        candidates.append(_parent(inner_layer, layers))
    return next((one for one in candidates if one in layers and not is_within(one, chosen)), None)


def _with(chosen: Sequence[str], layer: str, layers: Sequence[str]) -> list[str]:
    alike = Counter(map(_sublayer, [*chosen, layer]))[_sublayer(layer)] >= _REPEATS
    later = [one for one in layers[layers.index(layer) :] if _sublayer(one) == _sublayer(layer)]
    wanted = {*chosen, layer, *(later if alike else ())}
    return [one for one in layers if one in wanted and not is_within(one, wanted - {one})]


def _sublayer(layer: str) -> str:
    """The same in every block."""
    return re.sub(r"(?<![^/])\d+(?![^/])", "*", layer, count=1)


def _parent(layer: str, layers: Sequence[str]) -> str | None:
    while "/" in layer:
        layer = layer.rpartition("/")[0]
        if layer in layers:
            return layer
    return None


def _is_sublayer(layer: str | None, outer: str | None, layers: Sequence[str]) -> bool:
    """The model itself is not among the `layers`."""
    return layer in layers and (outer not in layers or str(layer).startswith(f"{outer}/"))
