"""Follows each batch row's share of a sum, from where the rows are added up to the loss.

A loss that is no weighted sum over rows, or whose rows cannot be followed, has no shares.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tb_nan_plugin.diagnosis.frameworks.base import OpFacts, OpKind
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.replay.batch_rows import shared_axes
from tb_nan_plugin.recording.replay.values import Values

_MOST_TERMS = 1 << 16  # A larger tensor, such as a weight's gradient, is no term of a loss.
_SUMS = (OpKind.SUM, OpKind.MEAN)
# Each multiplies the total of one operand by a factor. A root, as of a mean square, is as good.
_SCALINGS = (*_SUMS, OpKind.ARITHMETIC, OpKind.DIVISION, OpKind.ROOT, OpKind.CAST, OpKind.MOVE)


class Term(NamedTuple):
    """A tensor of floats. If it has no rows any more, it may have `shares` of its sum."""

    values: Values
    shares: Floats | None = None

    def by_row(self) -> Floats | None:
        if (labels := self.values.labels) is None:
            return self.shares
        sums = self.values.sums(shared_axes(labels))
        return np.bincount(labels.ravel() + 1, sums.ravel())[1:].astype(np.float64)

    def total(self) -> float:
        return float(self.values.sums(None).item())


def shares_of(facts: OpFacts, operands: Sequence[Term], result: Values) -> Floats | None:
    """For the result of an op with those `facts`."""
    if result.labels is not None or result.size > _MOST_TERMS or facts.kind not in _SCALINGS:
        return None
    known = {n: shares for n, one in enumerate(operands) if (shares := one.by_row()) is not None}
    if facts.signs and known:  # A term without shares is the same for all rows.
        last = len(facts.signs) - 1
        return added([facts.signs[min(n, last)] * shares for n, shares in known.items()])
    place = next(iter(known)) if facts.kind is OpKind.ARITHMETIC and len(known) == 1 else 0
    factors = (one for n, one in enumerate(operands) if n != place)
    if place not in known or any(one.values.size > 1 for one in factors):
        return None
    if facts.kind is OpKind.ARITHMETIC and len(known) > 1:
        return None
    total = operands[place].total()
    return known[place] * (Term(result).total() / total if total else 0.0)


def added(shares: Sequence[Floats]) -> Floats:
    """The shares of a replica end with its own rows."""
    rows = max(map(len, shares))
    total: Floats = np.sum([np.pad(own, (0, rows - len(own))) for own in shares], axis=0)
    return total
