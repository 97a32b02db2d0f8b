"""Summary ops for TensorFlow 1 graphs: the four of `tb_nan_plugin.summary`, without `step`.

Each returns a serialized `Summary`, which `tf.compat.v1.summary.merge_all()` picks up.
"""

from tb_nan_plugin.recording.tensorflow import summaries as _summaries
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf as _tf
from tb_nan_plugin.recording.tensorflow.tracing.calls import ARGUMENTS as _ARGUMENTS

__all__ = ["gradients", "logits", "probabilities", "tensor"]


def tensor(name: str, data: object, *, phase: str = "activation") -> _tf.Tensor:
    """See `tb_nan_plugin.summary.tensor`."""
    return _summaries.v1_op(name, _ARGUMENTS.tensor(name, data, phase))


def logits(name: str, data: object, *, axis: int = -1) -> _tf.Tensor:
    """See `tb_nan_plugin.summary.logits`."""
    return _summaries.v1_op(name, _ARGUMENTS.by_row("logits", name, data, axis))


def probabilities(name: str, data: object, *, axis: int = -1) -> _tf.Tensor:
    """See `tb_nan_plugin.summary.probabilities`."""
    return _summaries.v1_op(name, _ARGUMENTS.by_row("probabilities", name, data, axis))


def gradients(
    name: str, pre_clip: object, post_clip: object = None, *, variables: object = None
) -> _tf.Tensor:
    """See `tb_nan_plugin.summary.gradients`."""
    return _summaries.v1_op(name, _ARGUMENTS.gradients(name, pre_clip, post_clip, variables))
