"""What autograd's graph shows about the softmaxes and sigmoids on the way to a loss."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import torch
from torch.autograd.graph import Node

_SAME_VALUES = {
    *("View", "UnsafeView", "ReshapeAlias", "Squeeze", "Unsqueeze", "Expand", "Alias", "Clone"),
    *("Transpose", "T", "Permute", "ToCopy"),
}
_PICKS = {*_SAME_VALUES, "Gather", "Index", "IndexSelect", "Select", "Slice", "Unbind", "Split"}
_PASSES_ZERO = {*_PICKS, "Neg", "Rsub"}  # The last two make 1 - p.
_LOGS = {"Log", "Log2", "Log10", "Log1P", "Xlogy"}
_FLOORS = {"Clamp", "ClampMin", "Maximum", "Where", "Softmax", "LogSoftmax", "Sigmoid"}
_LAYERS = {"Mm", "Addmm", "Bmm", "Baddbmm", "Convolution"}


def kind(node: Node | None) -> str:
    """`Log` for `LogBackward0`."""
    return re.sub(r"Backward\d*$", "", node.name()) if node else ""


def producer(tensor: torch.Tensor) -> str:
    """The kind of op that computed these values, before any change of shape or type."""
    node = tensor.grad_fn
    while node and kind(node) in _SAME_VALUES:
        node = node.next_functions[0][0]
    return kind(node)


def is_linear(tensor: torch.Tensor) -> bool:
    """Whether it ends in the adding of a bias."""
    node = tensor.grad_fn
    terms = [kind(term) for term, _ in node.next_functions] if node and kind(node) == "Add" else []
    return kind(node) == "Addmm" or any(term.endswith("AccumulateGrad") for term in terms)


def is_rescaled(loss: torch.Tensor) -> bool:
    """Whether its last op divides or multiplies it by something that has no gradient."""
    node = loss.grad_fn
    return bool(
        node
        and kind(node) in ("Div", "Mul")
        and sum(part is not None for part, _ in node.next_functions) == 1
    )


class LossGraph:
    def __init__(self, losses: Iterable[torch.Tensor]) -> None:
        self._roots = {loss.grad_fn for loss in losses if loss.grad_fn}
        self._users: dict[Node, list[Node]] = defaultdict(list)
        pending = list(self._roots)
        while pending:
            user = pending.pop()
            for node, _ in user.next_functions:
                if node is not None:
                    if node not in self._users:
                        pending.append(node)
                    self._users[node].append(user)

    def feeds_loss(self, node: Node) -> bool:
        """Whether its result reaches the loss with no further layer, as a gate's does not."""
        return any(
            user in self._roots for user in self._after(node, lambda n: kind(n) not in _LAYERS)
        )

    def feeds_product(self, node: Node) -> bool:
        """Whether its result, after any dropout, weighs other activations, as in attention."""
        onward = self._after(node, lambda n: kind(n) in (*_SAME_VALUES, "Mul", "NativeDropout"))
        return any(kind(user) == "Bmm" for user in onward)

    def bare_log(self, node: Node) -> Node | None:
        """A log that takes its probabilities as they are."""
        onward = self._after(node, lambda n: kind(n) in _PASSES_ZERO)
        return next((user for user in onward if kind(user) in _LOGS), None)

    def may_take_log(self, node: Node) -> bool:
        """Whether its result reaches a log in any way that has no floor."""
        return any(kind(user) in _LOGS for user in self._after(node, _is_no_floor))

    def _after(self, node: Node, passes: Callable[[Node], bool]) -> Iterator[Node]:
        """The users of its result, and those behind the ones that `passes`."""
        seen, pending = {node}, [node]
        while pending:
            for user in self._users.get(pending.pop(), ()):
                if user not in seen:
                    seen.add(user)
                    yield user
                    if passes(user):
                        pending.append(user)


def _is_no_floor(node: Node) -> bool:
    adds_constant = kind(node) == "Add" and any(part is None for part, _ in node.next_functions)
    return not adds_constant and kind(node) not in _FLOORS
