"""Summary calls for TensorFlow 2.

They behave like `tf.summary.scalar`: they use the default writer and the default step, obey
`tf.summary.record_if` and name scopes, and return a boolean tensor that says whether they wrote.
Inside a step that `Monitor` or `NumericsCallback` records, they join that record instead.
"""

from typing import SupportsInt

from tb_nan_plugin.recording.tensorflow import summaries as _summaries
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf as _tf
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import unconverted as _unconverted
from tb_nan_plugin.recording.tensorflow.tracing import calls as _calls

__all__ = ["gradients", "logits", "probabilities", "tensor"]


@_unconverted
def tensor(
    name: str, data: object, step: SupportsInt | None = None, *, phase: str = "activation"
) -> _tf.Tensor:
    """Records the size, the NaN and Inf counts, and the finite min, max and norm of `data`.

    A nest gives a row `<name>/<key>` for each leaf and a row `<name>` for all of them. `phase` is
    "input", "activation", "loss", "gradient", "clip" or "weight".
    """
    return _summaries.write(name, _calls.tensor(name, data, phase), step)


@_unconverted
def logits(
    name: str, data: object, step: SupportsInt | None = None, *, axis: int = -1
) -> _tf.Tensor:
    """Records what `tensor` does, and the widest gap between finite values along `axis`."""
    return _summaries.write(name, _calls.by_row("logits", name, data, axis), step)


@_unconverted
def probabilities(
    name: str, data: object, step: SupportsInt | None = None, *, axis: int = -1
) -> _tf.Tensor:
    """Records what `tensor` does, and counts exact zeros, exact ones and all-zero rows."""
    return _summaries.write(name, _calls.by_row("probabilities", name, data, axis), step)


@_unconverted
def gradients(
    name: str,
    pre_clip: object,
    post_clip: object = None,
    step: SupportsInt | None = None,
    *,
    variables: object = None,
) -> _tf.Tensor:
    """Records each gradient as `<name>/<variable>`, and all of them as `<name>`.

    `pre_clip` and `post_clip` hold gradients, None, or (gradient, variable) pairs, in the same
    order. `variables` names the rows where there are no pairs.
    """
    return _summaries.write(name, _calls.gradients(name, pre_clip, post_clip, variables), step)
