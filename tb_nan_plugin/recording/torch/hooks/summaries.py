"""Summary calls, as events."""

from collections.abc import Sequence
from typing import Any, Protocol

import torch

from tb_nan_plugin.recording.summaries.calls import Arguments, Group, SummaryCall, unmeasurable


class SummaryEvents(Protocol):
    def hears_summaries(self) -> bool: ...

    def summary(self, call: SummaryCall) -> None:
        """Its rows have their full names."""


# The open Monitors. A replay puts itself last, and then it alone hears.
listeners: list[SummaryEvents] = []


class TorchArguments(Arguments):
    def checked(self, label: str, value: Any) -> tuple[Any, str]:
        if not isinstance(value, torch.Tensor):
            array, dtype = super().checked(label, value)
            return torch.tensor(array, device="cpu"), dtype
        dtype = str(value.dtype).removeprefix("torch.")
        if value.is_complex():
            raise unmeasurable(label, dtype, "torch.abs")
        return value, dtype

    def is_variable(self, value: object) -> bool:
        return isinstance(value, torch.nn.Parameter)


def listener() -> SummaryEvents | None:
    return next((one for one in reversed(listeners) if one.hears_summaries()), None)


def without_values(call: SummaryCall) -> SummaryCall:
    return _with_values(call, [None] * len(call.values()))


def summarise(call: SummaryCall, *values: torch.Tensor) -> None:
    """What a tape has for a call outside the models."""
    if heard := listener():
        heard.summary(_with_values(call, values))


def _with_values(call: SummaryCall, values: Sequence[object]) -> SummaryCall:
    rest = iter(values)
    groups = [Group([(t, next(rest)) for t, _ in g.rows], g.total, g.axis) for g in call.groups]
    return SummaryCall(call.label, groups)
