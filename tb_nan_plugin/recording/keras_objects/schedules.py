"""Learns the rate of a schedule that the user wrote, which must run no more often than it would."""

from collections.abc import Callable
from typing import Any

from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.keras_private import Optimizer


def has_users_schedule(optimizer: Optimizer) -> bool:
    rates = map(keras_private.rate_or_schedule, keras_private.parts(optimizer))
    return any(callable(rate) and not keras_private.is_stock(rate) for rate in rates)


class RatesAhead:
    """Asks a Keras 3 optimizer for its rate just before it asks itself, and then gives it that."""

    def __init__(self) -> None:
        self._waiting: list[Any] = []

    def take(self, optimizer: Optimizer) -> Any:
        _, name = keras_private.rate_computation(optimizer)
        self._waiting.append(rate := getattr(type(optimizer), name)(optimizer))
        return rate

    def hook(self, compute: Callable[[], Any]) -> Any:
        """For `keras_private.rate_computation`."""
        return self._waiting.pop(0) if self._waiting else compute()
