"""Compares the layers of a batch in a 16-bit type with the same layers in float32."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from tb_nan_plugin.diagnosis.text.wording import number
from tb_nan_plugin.format.notes import Hazard

Samples = Mapping[str, np.ndarray]  # by layer, in the order in which they ran
# Runs the forward pass, in float32 if it is given True. It may raise `NotReplayable`.
Sampling = Callable[[bool], Samples]

_SAMPLED = 2048  # values of each layer
# The error that a quarter of the values have. Fewer may be off for a tie that fell the other way,
# as between two experts.
_QUANTILE = 0.75
_FAR = 0.1  # of the values' size. docs/float16.md has what healthy models reach.
_LEAP = 4  # times the error of any layer before: a deep network amplifies errors little by little


def sample(values: Any) -> Any:
    """Some values from all over an array of any framework. An odd stride cuts across its axes."""
    flat = values.reshape(-1)
    return flat[:: len(flat) // _SAMPLED | 1]


def errors(narrow: Samples, wide: Samples) -> Iterable[tuple[str, float]]:
    """For each layer, as a share of the root mean square of its values in float32."""
    for layer, own in narrow.items():
        if layer in wide and own.shape == wide[layer].shape:
            pair = np.stack([own, wide[layer]]).astype(np.float64)
            rounded, right = pair[:, np.isfinite(pair).all(axis=0)]
            if right.any():
                error = np.quantile(np.abs(rounded - right), _QUANTILE)
                yield layer, float(error / np.sqrt(np.mean(right**2)))


def precision_loss(step: int, sampling: Sampling, dtype: str) -> Hazard | None:
    before = 0.0
    for layer, error in errors(sampling(False), sampling(True)):
        if error > max(_FAR, _LEAP * before):
            earlier = f", and no layer before it by over {number(100 * before)}%" if before else ""
            message = (
                f"In {dtype}, layer {layer} is off by {number(100 * error)}% of its result in "
                f"float32{earlier}. That is from one batch, which was run in both types. Keep that "
                "layer and its inputs in float32."
            )
            return Hazard(step, "precision_loss", layer, message)
        before = max(before, error)
    return None
