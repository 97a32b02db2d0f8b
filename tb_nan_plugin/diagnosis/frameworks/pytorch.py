"""PyTorch's ops, and advice in its words."""

from tb_nan_plugin.diagnosis.frameworks.base import (
    ADDITION,
    JOINING,
    SUBTRACTION,
    Advice,
    Domain,
    Framework,
    OpFacts,
    OpKind,
    each,
)

OLD_MEMORY = "unwritten memory"  # stands for the op, where a value was in a tensor all along

_OPS = {
    **each("mm bmm addmm baddbmm mv addmv dot convolution", OpFacts(OpKind.PRODUCT)),
    "add": ADDITION,
    "sub": SUBTRACTION,
    "rsub": OpFacts(OpKind.ARITHMETIC, signs=(-1, 1)),
    **each("cat stack", JOINING),
    **each("mul neg abs addcmul lerp", OpFacts(OpKind.ARITHMETIC)),
    **each("sum prod cumsum cumprod index_add scatter_add", OpFacts(OpKind.SUM)),
    **each("_embedding_bag mkldnn_rnn_layer _cudnn_rnn", OpFacts(OpKind.PRODUCT)),
    **each("_scaled_dot_product_* flex_attention _cdist_forward", OpFacts(OpKind.PRODUCT)),
    **each("linalg_vector_norm _fft_* trace", OpFacts(OpKind.SUM)),
    **each("index index_select gather clone masked_select", OpFacts(OpKind.MOVE)),
    **each("_to_copy", OpFacts(OpKind.CAST)),
    **each("copy", OpFacts(OpKind.CAST, argument=1)),  # It writes that over its first operand.
    **each("div floor_divide remainder fmod", OpFacts(OpKind.DIVISION, argument=1)),
    "addcdiv": OpFacts(OpKind.DIVISION, argument=2),
    "reciprocal": OpFacts(OpKind.DIVISION),
    "rsqrt": OpFacts(OpKind.DIVISION, Domain.POSITIVE),
    **each("exp exp2 expm1 sinh cosh linalg_matrix_exp", OpFacts(OpKind.EXPONENTIAL)),
    **each("i0 special_i1 special_modified_bessel_i? special_erfcx", OpFacts(OpKind.EXPONENTIAL)),
    **each("log log2 log10", OpFacts(OpKind.LOG, Domain.POSITIVE)),
    "log1p": OpFacts(OpKind.LOG, Domain.ABOVE_MINUS_ONE),
    "xlogy": OpFacts(OpKind.LOG, Domain.POSITIVE, argument=1),
    "special_xlog1py": OpFacts(OpKind.LOG, Domain.ABOVE_MINUS_ONE, argument=1),
    "sqrt": OpFacts(OpKind.ROOT, Domain.POSITIVE),
    "pow": OpFacts(OpKind.POWER, Domain.POSITIVE),
    **each("lgamma digamma mvlgamma igamma igammac", OpFacts(OpKind.OTHER, Domain.POSITIVE)),
    **each("special_entr special_bessel_y? *_bessel_k?", OpFacts(OpKind.OTHER, Domain.POSITIVE)),
    "polygamma": OpFacts(OpKind.OTHER, Domain.POSITIVE, argument=1),
    **each("acos asin atanh erfinv", OpFacts(OpKind.OTHER, Domain.WITHIN_ONE)),
    **each("logit special_ndtri", OpFacts(OpKind.OTHER, Domain.PROBABILITY)),
    **each("acosh special_zeta", OpFacts(OpKind.OTHER, Domain.ABOVE_ONE)),
    **each("atan2 angle hypot polar", OpFacts(OpKind.NORM)),
    **each("mean nanmean", OpFacts(OpKind.MEAN)),
    # The stock losses take their mean within one op.
    **each(
        "nll_loss_forward nll_loss2d_forward", OpFacts(OpKind.MEAN, of_labels=True, of_losses=True)
    ),
    **each("mse_loss smooth_l1_loss huber_loss", OpFacts(OpKind.MEAN, of_losses=True)),
    **each("binary_cross_entropy* *margin_loss*", OpFacts(OpKind.MEAN, of_losses=True)),
    "nll_loss": OpFacts(OpKind.CLASS_LOSS),
    "embedding": OpFacts(OpKind.LOOKUP),
    **each("std var std_mean var_mean", OpFacts(OpKind.SPREAD)),
    **each("max min amax amin *median logsumexp logcumsumexp logaddexp*", OpFacts(OpKind.EXTREME)),
    **each("_softmax _log_softmax", OpFacts(OpKind.SOFTMAX)),
    "nan_to_num": OpFacts(OpKind.REPLACEMENT),
    "sigmoid": OpFacts(OpKind.SIGMOID),
    "_linalg_svd": OpFacts(OpKind.DECOMPOSITION, singular=True),
    **each("_linalg_eigh linalg_eig", OpFacts(OpKind.DECOMPOSITION)),
    **each("_ctc_loss _cudnn_ctc_loss", OpFacts(OpKind.ALIGNMENT)),
    **each("linalg_cholesky_ex cholesky", OpFacts(OpKind.CHOLESKY)),
    **each("linalg_inv_ex *_solve _linalg_solve_ex linalg_solve_*", OpFacts(OpKind.INVERSE)),
    **each(
        "cholesky_inverse linalg_pinv linalg_lstsq linalg_qr linalg_lu*", OpFacts(OpKind.INVERSE)
    ),
    **each("_linalg_slogdet _linalg_det logdet", OpFacts(OpKind.DETERMINANT)),
    **each(
        "native_*_norm *_batch_norm* _fused_rms_norm _weight_norm_*", OpFacts(OpKind.NORMALIZATION)
    ),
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
    uneven_diagonal="a + torch.diag(torch.linspace(1e-3, 2e-3, n))",
    normalized="F.normalize",
    at_least="x.clamp(min={low})",
    keep_in_float32="tb_nan_plugin.torch.keep_in_float32(model, {names})",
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
    float16_forward="Keep that layer in float32, with tb_nan_plugin.torch.keep_in_float32, or use "
    "bfloat16.",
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

_NAMED = {f"aten::{name}": facts for name, facts in _OPS.items()}
PYTORCH = Framework("PyTorch", {OLD_MEMORY: OpFacts(OpKind.ALLOCATION), **_NAMED}, _ADVICE)
