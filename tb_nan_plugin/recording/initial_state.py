"""Tells from the weights' norm whether a training goes on from an earlier one of this process."""

import math
from collections.abc import Mapping
from typing import NamedTuple


class WeightNorms(NamedTuple):
    total: float | None  # of the finite tensors
    bad: tuple[str, ...]  # the names of the others

    @classmethod
    def of(cls, norms: Mapping[str, float]) -> "WeightNorms":
        """NaN stands for a tensor that holds any non-finite value."""
        finite = (norm for norm in norms.values() if not math.isnan(norm))
        bad = tuple(name for name, norm in norms.items() if math.isnan(norm))
        return cls(math.hypot(*finite) or None, bad)


class Past(NamedTuple):
    """How the last Monitor left a training."""

    next_step: int
    first_norm: float | None  # before any training
    last_norm: float | None

    @classmethod
    def after(
        cls, earlier: "Past | None", began: WeightNorms, ended: WeightNorms, next_step: int
    ) -> "Past":
        goes_on = earlier and earlier.last_norm == began.total
        return cls(
            next_step, earlier.first_norm if earlier and goes_on else began.total, ended.total
        )

    def was_reset(self, now: WeightNorms) -> bool:
        """Whether the weights are back where they began, as for the next fold."""
        return now.total is not None and now.total == self.first_norm != self.last_norm
