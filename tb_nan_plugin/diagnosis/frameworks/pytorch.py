"""PyTorch's ops, and advice in its words."""

from tb_nan_plugin.diagnosis.frameworks.base import Advice, Domain, Framework, OpFacts, OpKind, each

_OPS = {
    **each("mm bmm addmm baddbmm mv addmv dot convolution", OpFacts(OpKind.ARITHMETIC)),
    **each("add sub rsub mul addcmul lerp sum prod cumsum cumprod", OpFacts(OpKind.ARITHMETIC)),
    **each("_embedding_bag mkldnn_rnn_layer _cudnn_rnn", OpFacts(OpKind.ARITHMETIC)),
    **each("_scaled_dot_product_* linalg_vector_norm _cdist_forward", OpFacts(OpKind.ARITHMETIC)),
    **each("_to_copy copy", OpFacts(OpKind.CAST)),
    **each("div floor_divide remainder fmod", OpFacts(OpKind.DIVISION, argument=1)),
    "addcdiv": OpFacts(OpKind.DIVISION, argument=2),
    "reciprocal": OpFacts(OpKind.DIVISION),
    "rsqrt": OpFacts(OpKind.DIVISION, Domain.POSITIVE),
    **each("exp exp2 expm1 sinh cosh", OpFacts(OpKind.EXPONENTIAL)),
    **each("log log2 log10", OpFacts(OpKind.LOG, Domain.POSITIVE)),
    "log1p": OpFacts(OpKind.LOG, Domain.ABOVE_MINUS_ONE),
    "xlogy": OpFacts(OpKind.LOG, Domain.POSITIVE, argument=1),
    "sqrt": OpFacts(OpKind.ROOT, Domain.POSITIVE),
    "pow": OpFacts(OpKind.POWER, Domain.POSITIVE),
    **each("lgamma digamma", OpFacts(OpKind.OTHER, Domain.POSITIVE)),
    **each("acos asin atanh erfinv", OpFacts(OpKind.OTHER, Domain.WITHIN_ONE)),
    **each("logit special_ndtri", OpFacts(OpKind.OTHER, Domain.PROBABILITY)),
    "acosh": OpFacts(OpKind.OTHER, Domain.ABOVE_ONE),
    **each("atan2 angle hypot", OpFacts(OpKind.NORM)),
    # The stock losses take their mean within one op.
    **each("mean nanmean nll_loss_forward nll_loss2d_forward", OpFacts(OpKind.MEAN)),
    **each("mse_loss smooth_l1_loss huber_loss binary_cross_entropy*", OpFacts(OpKind.MEAN)),
    "nll_loss": OpFacts(OpKind.CLASS_LOSS),
    **each("std var std_mean var_mean", OpFacts(OpKind.SPREAD)),
    **each("max min amax amin logsumexp", OpFacts(OpKind.EXTREME)),
    **each("_softmax _log_softmax", OpFacts(OpKind.SOFTMAX)),
    **each("_ctc_loss _cudnn_ctc_loss", OpFacts(OpKind.ALIGNMENT)),
    "linalg_cholesky_ex": OpFacts(OpKind.CHOLESKY),
    **each("native_*_norm *_batch_norm* _fused_rms_norm", OpFacts(OpKind.NORMALIZATION)),
}

_ADVICE = Advice(
    select="torch.where",
    zero_non_finite="torch.nan_to_num({x}, 0.0, 0.0, 0.0)",
    keep_inside={
        Domain.POSITIVE: "x.clamp(min=1e-7)",
        Domain.ABOVE_MINUS_ONE: "x.clamp(min=-1 + 1e-6)",
        Domain.ABOVE_ONE: "x.clamp(min=1 + 1e-6)",
        Domain.WITHIN_ONE: "x.clamp(-1 + 1e-6, 1 - 1e-6)",
        Domain.PROBABILITY: "x.clamp(1e-6, 1 - 1e-6)",
    },
    floored_log="torch.log(x.clamp(min=1e-7))",
    padded_root="torch.sqrt({x} + 1e-12)",
    safe_division="{a} / torch.where({b} == 0, 1, {b})",
    safe_mean="x.sum() / max(x.numel(), 1)",
    bounded_exp="torch.exp(x.clamp(max=20.0))",
    stable_exponentials="torch.softmax, F.softplus or torch.logsumexp",
    padded_diagonal="a + 1e-5 * torch.eye(n)",
    softmax_loss="F.cross_entropy(logits, y), or F.log_softmax(logits, -1) in place of "
    "log(softmax(logits))",
    sigmoid_loss="F.binary_cross_entropy_with_logits(logits, y)",
    stable_softmax="F.log_softmax or F.cross_entropy on the logits",
    stable_sigmoid="F.logsigmoid or F.binary_cross_entropy_with_logits on the logits",
    ignore_label="ignore_index",
    clip_by_norm="torch.nn.utils.clip_grad_norm_(parameters, 1.0)",
    clip_by_value="torch.nn.utils.clip_grad_value_(parameters, 1.0)",
    decay="betas[0]",
    end_in_logits="End the model with no activation and use F.cross_entropy, or end it in a "
    "softmax.",
    float16_forward="Scale the inputs and targets down, or run that layer in float32 under "
    "torch.autocast(device, enabled=False), or use bfloat16.",
    float16_backward="Use torch.amp.GradScaler, which skips such steps, or lower a fixed loss "
    "scale, or use bfloat16.",
    float16_weights="Keep the weights in float32, with torch.autocast in place of model.half(), "
    "or raise eps to 1e-4.",
    impossible_alignment="Drop those examples, or give the model more frames: less pooling or "
    "stride along time. zero_infinity=True makes the loss ignore them.",
    changed_outside="Look at the code between steps that writes to parameters: callbacks, "
    "load_state_dict, an average of weights, or anything under torch.no_grad().",
    line_search='a line search, with line_search_fn="strong_wolfe"',
)

PYTORCH = Framework("PyTorch", {f"aten::{name}": facts for name, facts in _OPS.items()}, _ADVICE)
