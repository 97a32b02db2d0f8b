"""Which updates are proven to stay finite, so that a guard needs no copy of the state."""

from collections.abc import Iterable

# Up to these, no square of a gradient, no sum of such squares and no update overflows float32.
SAFE_GRADIENT = 1e17
SAFE_LEARNING_RATE = 1e12
_SMALLEST_EPSILON = 1e-20  # A safe gradient that is divided by this still fits float32.

# Each divides by nothing, or by epsilon plus the root of a sum that cannot be negative. Centered
# RMSprop is not among them: its variance is a difference, which rounding makes negative.
_PROVEN = {
    *("sgd", "lion", "adam", "adamw", "adamax", "nadam", "radam"),
    *("adagrad", "adadelta", "rmsprop"),
}
_WIDE_RANGE = {"bfloat16", "float32", "float64", "complex64", "complex128"}


def is_proven(
    algorithm: str,
    *,
    dtypes: Iterable[str],
    epsilon: float | None = None,
    decays: Iterable[float] = (),
    centered: bool = False,
) -> bool:
    """Whether a gradient and a learning rate that are `in_range` always give a finite update.

    `algorithm` is the name of a framework's own optimizer, `dtypes` are those of its weights and
    its state, and `decays` are its betas as the framework rounds them.
    """
    return (
        algorithm.lower() in _PROVEN
        and not centered
        and (epsilon is None or epsilon >= _SMALLEST_EPSILON)
        and all(0 <= decay < 1 for decay in decays)
        and _WIDE_RANGE.issuperset(dtypes)
    )


def in_range(gradient_norm: float, learning_rate: float) -> bool:
    """False for NaN too."""
    return gradient_norm <= SAFE_GRADIENT and abs(learning_rate) <= SAFE_LEARNING_RATE
