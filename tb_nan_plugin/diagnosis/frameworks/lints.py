"""Warnings from how a loss or a loop is written. `where` is such as " at train.py:12", or empty."""

from typing import NamedTuple

from tb_nan_plugin.diagnosis.frameworks.base import Advice


class Lint(NamedTuple):
    kind: str
    tensor: str | None
    message: str


def unguarded_log(advice: Advice, logits: str, where: str, *, sigmoid: bool) -> Lint:
    kind, stable = (
        ("sigmoid", advice.stable_sigmoid) if sigmoid else ("softmax", advice.stable_softmax)
    )
    return Lint(
        "unguarded_log",
        logits,
        f"The loss takes the log of a {kind} with no floor{where}. Once the model is sure of "
        f"itself that is log(0). Use {stable}.",
    )


def double_softmax(logits: str | None, op: str, where: str) -> Lint:
    return Lint(
        "double_softmax",
        logits,
        f"Softmax is applied twice: {op}{where} is handed probabilities, which flattens them and "
        "slows learning. Remove one of the two.",
    )


def not_probabilities(
    advice: Advice, tensor: str | None, takes: str, producer: str, squash: str = "softmax"
) -> Lint:
    """`takes` says what the loss expects, and `producer` what it gets, such as "a ReLU"."""
    fix = advice.end_in_logits.format(squash=squash)
    return Lint("not_probabilities", tensor, f"{takes}, but it comes from {producer}. {fix}")


def leftover_optimizer_state(optimizer: str, steps: int) -> Lint:
    return Lint(
        "leftover_optimizer_state",
        None,
        f"The optimizer {optimizer} still holds the state of {steps} steps on an earlier model or "
        "fold. Create a new one for each.",
    )


def leftover_parameters(optimizer: str) -> Lint:
    return Lint(
        "leftover_optimizer_state",
        None,
        f"The optimizer {optimizer} still holds the parameters of an earlier model or fold, so "
        "this one does not train. Create a new one for each.",
    )


GRADIENTS_NOT_CLEARED = Lint(
    "gradients_not_cleared",
    None,
    "The gradients are not cleared between updates, so each update applies the sum of all earlier "
    "gradients. Call optimizer.zero_grad() after optimizer.step().",
)
