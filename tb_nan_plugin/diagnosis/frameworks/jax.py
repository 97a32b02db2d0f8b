"""JAX's primitives, the functions that a replay takes as one op, and advice in JAX's words."""

from tb_nan_plugin.diagnosis.frameworks.base import Advice, Domain, Framework, OpFacts, OpKind, each

_OPS = {
    **each("dot_general ragged_dot* conv_general_dilated", OpFacts(OpKind.PRODUCT)),
    **each("add add_any sub mul neg abs square integer_pow", OpFacts(OpKind.ARITHMETIC)),
    **each("reduce_sum reduce_prod reduce_window_sum cumsum cumprod", OpFacts(OpKind.SUM)),
    **each("scatter-add scatter-mul psum* fft", OpFacts(OpKind.SUM)),
    **each("broadcast_in_dim reshape transpose squeeze rev pad copy", OpFacts(OpKind.MOVE)),
    **each("slice dynamic_slice concatenate split stack unstack gather", OpFacts(OpKind.MOVE)),
    **each("shard_map pvary all_gather* sharding_constraint reshard", OpFacts(OpKind.MOVE)),
    **each("convert_element_type reduce_precision", OpFacts(OpKind.CAST)),
    **each("div rem", OpFacts(OpKind.DIVISION, argument=1)),
    "reciprocal": OpFacts(OpKind.DIVISION),
    "rsqrt": OpFacts(OpKind.DIVISION, Domain.POSITIVE),
    **each("exp exp2 expm1 sinh cosh expm i0 i1", OpFacts(OpKind.EXPONENTIAL)),
    "log": OpFacts(OpKind.LOG, Domain.POSITIVE),
    "log1p": OpFacts(OpKind.LOG, Domain.ABOVE_MINUS_ONE),
    "xlogy": OpFacts(OpKind.LOG, Domain.POSITIVE, argument=1),
    "xlog1py": OpFacts(OpKind.LOG, Domain.ABOVE_MINUS_ONE, argument=1),
    **each("sqrt cbrt", OpFacts(OpKind.ROOT, Domain.POSITIVE)),
    "pow": OpFacts(OpKind.POWER, Domain.POSITIVE),
    **each("lgamma digamma igamma igammac xlogx", OpFacts(OpKind.OTHER, Domain.POSITIVE)),
    "polygamma": OpFacts(OpKind.OTHER, Domain.POSITIVE, argument=1),
    **each("acos asin atanh erf_inv", OpFacts(OpKind.OTHER, Domain.WITHIN_ONE)),
    **each("logit ndtri", OpFacts(OpKind.OTHER, Domain.PROBABILITY)),
    "regularized_incomplete_beta": OpFacts(OpKind.OTHER, Domain.PROBABILITY, argument=2),
    **each("acosh zeta", OpFacts(OpKind.OTHER, Domain.ABOVE_ONE)),
    **each("norm atan2 hypot", OpFacts(OpKind.NORM)),
    **each("reduce_max reduce_min logsumexp cumlogsumexp logaddexp*", OpFacts(OpKind.EXTREME)),
    **each("softmax log_softmax", OpFacts(OpKind.SOFTMAX)),
    "take_along_axis": OpFacts(OpKind.CLASS_LOSS),
    "take": OpFacts(OpKind.LOOKUP),
    "nan_to_num": OpFacts(OpKind.REPLACEMENT),
    "logistic": OpFacts(OpKind.SIGMOID),
    "svd": OpFacts(OpKind.DECOMPOSITION, singular=True),
    **each("eigh eig", OpFacts(OpKind.DECOMPOSITION)),
    "cholesky": OpFacts(OpKind.CHOLESKY),
    **each("inv pinv solve *_solve solve_triangular lstsq qr lu", OpFacts(OpKind.INVERSE)),
    **each("slogdet det", OpFacts(OpKind.DETERMINANT)),
}

_ADVICE = Advice(
    select="jnp.where",
    zero_non_finite="jnp.where(jnp.isfinite({x}), {x}, 0.0)",
    keep_inside={
        Domain.POSITIVE: "jnp.maximum(x, 1e-7)",
        Domain.ABOVE_MINUS_ONE: "jnp.maximum(x, -1 + 1e-6)",
        Domain.ABOVE_ONE: "jnp.maximum(x, 1 + 1e-6)",
        Domain.WITHIN_ONE: "jnp.clip(x, -1 + 1e-6, 1 - 1e-6)",
        Domain.PROBABILITY: "jnp.clip(x, 1e-6, 1 - 1e-6)",
    },
    floored_log="jnp.log(jnp.maximum(x, 1e-7))",
    padded_root="jnp.sqrt({x} + 1e-12)",
    safe_division="{a} / jnp.where({b} == 0, 1, {b})",
    safe_mean="(x * mask).sum() / jnp.maximum(mask.sum(), 1)",
    bounded_exp="jnp.exp(jnp.minimum(x, 20.0))",
    stable_exponentials="jax.nn.softmax, jax.nn.softplus or jax.nn.logsumexp",
    padded_diagonal="a + 1e-5 * jnp.eye(n)",
    uneven_diagonal="a + jnp.diag(jnp.linspace(1e-3, 2e-3, n))",
    normalized="x * jax.lax.rsqrt((x * x).sum(-1, keepdims=True) + 1e-12)",
    at_least="jnp.maximum(x, {low})",
    keep_in_float32="",
    softmax_loss="optax.softmax_cross_entropy(logits, y), or jax.nn.log_softmax(logits) in place "
    "of log(softmax(logits))",
    sigmoid_loss="optax.sigmoid_binary_cross_entropy(logits, y)",
    stable_softmax="jax.nn.log_softmax or optax.softmax_cross_entropy on the logits",
    stable_sigmoid="jax.nn.log_sigmoid or optax.sigmoid_binary_cross_entropy on the logits",
    ignore_label="class 0, and give its loss a weight of 0",
    clip_by_norm="optax.clip_by_global_norm(1.0) first in the optimizer's chain",
    clip_by_value="optax.clip(1.0)",
    decay="b1",
    end_in_logits="End the model with no activation and compute the loss from the logits, or end "
    "it in a {squash}.",
    float16_forward="Give that layer dtype=jnp.float32, or use bfloat16.",
    float16_backward="Use a loss scaler that skips such steps, such as Flax's DynamicScale, or "
    "lower a fixed loss scale, or use bfloat16.",
    float16_weights="Keep the weights and the optimizer's state in float32, and cast them for the "
    "forward pass, or raise epsilon to 1e-4.",
    impossible_alignment="Drop those examples, or give the model more frames: less pooling or "
    "stride along time.",
    changed_outside="Look at the code between steps that replaces a part of the state: a restored "
    "checkpoint, an average of weights, or a function that is not monitored.",
    line_search="a line search, as optax.lbfgs has by default",
)

JAX = Framework("JAX", _OPS, _ADVICE)
