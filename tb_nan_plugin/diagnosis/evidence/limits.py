"""Where each floating-point type gives out."""

import math
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Floats


@dataclass(frozen=True)
class Limits:
    largest: float
    smallest: float  # kernels flush what lies below it to 0; float16 keeps its subnormals
    precision: int  # bits

    @property
    def underflow_gap(self) -> float:
        """The logit gap at which a softmax probability becomes exactly 0."""
        return -math.log(self.smallest)

    @property
    def slope_gap(self) -> float:
        """The gap at which a probability p is 0, or 1/p, the slope of its log, overflows."""
        return min(self.underflow_gap, math.log(self.largest))

    @property
    def saturating_logit(self) -> float:
        """The logit at which a sigmoid rounds to exactly 1."""
        return self.precision * math.log(2)


_ROUNDING, _LAST_BITS = 1e-3, 16  # the most that a value near 1 is off, after a long sum
_LIMITS = {
    "float16": Limits(65504.0, 2.0**-25, 11),
    "bfloat16": Limits(3.3895e38, 2.0**-126, 8),
    "float32": Limits(3.4028e38, 2.0**-126, 24),
    "float64": Limits(1.7976e308, 2.0**-1022, 53),
}


def limits(dtype: str) -> Limits:
    return _LIMITS.get(dtype, _LIMITS["float32"])


def is_far_outside(value: float, domain: tuple[float, float], dtype: str) -> bool:
    """Whether it lies further outside than rounding takes a value. A clamp would hide a bug."""
    rounding = max(_ROUNDING, _LAST_BITS * 2.0 ** -limits(dtype).precision)
    return not domain[0] - rounding <= value <= domain[1] + rounding


def saturation(tensor: Tensor, values: Floats) -> Floats:
    """How far logits have gone towards a probability of exactly 0 or 1. The limit is 1."""
    limit = limits(tensor.dtype)
    if tensor.has("sigmoid"):
        return np.fmax(
            values[stats.MAX] / limit.saturating_logit, -values[stats.MIN] / limit.underflow_gap
        )
    return values[stats.GAP] / limit.underflow_gap
