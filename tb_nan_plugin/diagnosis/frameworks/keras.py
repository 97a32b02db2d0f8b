"""Advice for Keras on a backend other than TensorFlow, in `keras.ops`, which works on each."""

import dataclasses

from tb_nan_plugin.diagnosis.frameworks.base import Domain, Framework
from tb_nan_plugin.diagnosis.frameworks.tensorflow import TENSORFLOW

# What TensorFlow's advice says of layers, losses and optimizers is Keras's already.
ADVICE = dataclasses.replace(
    TENSORFLOW.advice,
    select="keras.ops.where",
    zero_non_finite="keras.ops.where(keras.ops.isfinite({x}), {x}, 0.0)",
    keep_inside={
        Domain.POSITIVE: "keras.ops.maximum(x, 1e-7)",
        Domain.ABOVE_MINUS_ONE: "keras.ops.maximum(x, -1 + 1e-6)",
        Domain.ABOVE_ONE: "keras.ops.maximum(x, 1 + 1e-6)",
        Domain.WITHIN_ONE: "keras.ops.clip(x, -1 + 1e-6, 1 - 1e-6)",
        Domain.PROBABILITY: "keras.ops.clip(x, 1e-6, 1 - 1e-6)",
    },
    floored_log="keras.ops.log(keras.ops.maximum(x, 1e-7))",
    padded_root="keras.ops.sqrt({x} + 1e-12)",
    safe_division="{a} / keras.ops.where({b} == 0, 1.0, {b})",
    safe_mean="keras.ops.sum(x) / keras.ops.maximum(count, 1)",
    bounded_exp="keras.ops.exp(keras.ops.minimum(x, 20.0))",
    stable_exponentials="keras.ops.softmax, keras.ops.softplus or keras.ops.logsumexp",
    padded_diagonal="a + 1e-5 * keras.ops.eye(n)",
    uneven_diagonal="a + keras.ops.diag(keras.ops.linspace(1e-3, 2e-3, n))",
    normalized="keras.ops.normalize",
    at_least="keras.ops.maximum(x, {low})",
    softmax_loss="keras.ops.categorical_crossentropy(y, logits, from_logits=True), or "
    "keras.ops.log_softmax(logits) in place of log(softmax(logits))",
    sigmoid_loss="keras.ops.binary_crossentropy(y, logits, from_logits=True)",
    stable_softmax="keras.ops.log_softmax on the logits, or a loss with from_logits=True",
    stable_sigmoid="keras.ops.log_sigmoid on the logits, or a loss with from_logits=True",
)


def under_keras(backend: Framework) -> Framework:
    """The ops are still the backend's, and a function around one may be of either."""
    return dataclasses.replace(backend, library="the framework", advice=ADVICE)
