"""What the weights show before the first step: which are masks, and whether training goes on."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Trait
from tb_nan_plugin.format.stats import Floats

# As the frameworks' own normalisation layers name their state.
_MOMENT = re.compile(r"(^|[/_])(mean|var|variance)$")
_RUNNING = re.compile(r"(^|/)(running|moving)_[^/]*$")


def is_mask(*, trained: bool, neginf: object, posinf: object) -> bool:
    """Whether a weight that starts with those infinities holds them on purpose.

    A trained bias of -Inf rules a class out. An untrained one may also be a running minimum.
    """
    return bool(neginf or (posinf and not trained))


def weight_traits(name: str, *, trained: bool, mask: bool) -> tuple[Trait, ...]:
    if trained:
        return ("mask",) if mask else ()
    if _MOMENT.search(name) or (_RUNNING.search(name) and not mask):
        return ("untrained", "statistic")
    return ("untrained", "mask") if mask else ("untrained",)


def traits_from(name: str, first: Floats, *, trained: bool) -> tuple[Trait, ...]:
    """Of a weight whose statistics before the first step are `first`."""
    mask = is_mask(trained=trained, neginf=first[stats.NEGINF], posinf=first[stats.POSINF])
    return weight_traits(name, trained=trained, mask=mask)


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
