"""Summary calls, for TensorFlow 2 and PyTorch.

Inside a step that a Monitor or a callback records, they join that record. Elsewhere:

- With TensorFlow they behave like `tf.summary.scalar`: they use the default writer and the default
  step, obey `tf.summary.record_if` and name scopes, and return a boolean tensor.
- With PyTorch, pass a step, and as `writer=` a `SummaryWriter` of PyTorch's or of tensorboardX's.

The result says whether they recorded.
"""

from collections.abc import Callable, Iterator
from typing import Any, SupportsInt, TypeVar

from tb_nan_plugin.recording.summaries import routing as _routing

__all__ = ["gradients", "logits", "probabilities", "tensor"]

_F = TypeVar("_F", bound=Callable[..., Any])


def _unconverted(function: _F) -> _F:
    """Keeps TensorFlow's AutoGraph out of it."""
    vars(function)["autograph_info__"] = None
    return function


@_unconverted
def tensor(
    name: str,
    data: object,
    step: SupportsInt | None = None,
    *,
    phase: str = "activation",
    writer: object = None,
) -> Any:
    """Records the size, the NaN and Inf counts, and the finite min, max and norm of `data`.

    A nest gives a row `<name>/<key>` for each leaf and a row `<name>` for all of them. `phase` is
    "input", "activation", "loss", "gradient", "clip" or "weight".
    """
    request = (name, lambda arguments: arguments.tensor(name, data, phase), step, writer)
    return _routing.route(request, data, (phase, -1))


@_unconverted
def logits(
    name: str,
    data: object,
    step: SupportsInt | None = None,
    *,
    axis: int = -1,
    writer: object = None,
) -> Any:
    """Records what `tensor` does, and the widest gap between finite values along `axis`."""
    request = (name, lambda arguments: arguments.by_row("logits", name, data, axis), step, writer)
    return _routing.route(request, data, ("logits", axis))


@_unconverted
def probabilities(
    name: str,
    data: object,
    step: SupportsInt | None = None,
    *,
    axis: int = -1,
    writer: object = None,
) -> Any:
    """Records what `tensor` does, and counts exact zeros, exact ones and all-zero rows."""
    request = (name, lambda given: given.by_row("probabilities", name, data, axis), step, writer)
    return _routing.route(request, data, ("probabilities", axis))


@_unconverted
def gradients(
    name: str,
    pre_clip: object,
    post_clip: object = None,
    step: SupportsInt | None = None,
    *,
    variables: object = None,
    writer: object = None,
) -> Any:
    """Records each gradient as `<name>/<variable>`, and all of them as `<name>`.

    `pre_clip` and `post_clip` hold gradients, None, or (gradient, variable) pairs, in the same
    order. `variables` names the rows where there are no pairs: it holds variables, names, or what
    PyTorch's `named_parameters()` gives.
    """
    before = list(pre_clip) if isinstance(pre_clip, Iterator) else pre_clip
    request = (
        name,
        lambda given: given.gradients(name, before, post_clip, variables),
        step,
        writer,
    )
    return _routing.route(request, before, None)
