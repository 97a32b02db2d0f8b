"""TensorFlow's ops, and advice in the words of TensorFlow and Keras."""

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

_POINTWISE = {
    **each("Add AddV2 AddN", ADDITION),
    "Sub": SUBTRACTION,
    **each("Mul MulNoNan Neg Abs Sign", OpFacts(OpKind.ARITHMETIC)),
    **each("Square SquaredDifference Complex Real Imag Conj", OpFacts(OpKind.ARITHMETIC)),
    **each("SigmoidGrad TanhGrad SqrtGrad RsqrtGrad ReciprocalGrad", OpFacts(OpKind.ARITHMETIC)),
    "Cast": OpFacts(OpKind.CAST),
    **each("RealDiv Div DivNoNan Xdivy FloorDiv TruncateDiv", OpFacts(OpKind.DIVISION, argument=1)),
    **each("Mod FloorMod TruncateMod", OpFacts(OpKind.DIVISION, argument=1)),
    **each("Reciprocal Inv", OpFacts(OpKind.DIVISION)),
    "Rsqrt": OpFacts(OpKind.DIVISION, Domain.POSITIVE),
    **each("Exp Expm1 Sinh Cosh BesselI0 BesselI1", OpFacts(OpKind.EXPONENTIAL)),
    "Log": OpFacts(OpKind.LOG, Domain.POSITIVE),
    "Log1p": OpFacts(OpKind.LOG, Domain.ABOVE_MINUS_ONE),
    "Xlogy": OpFacts(OpKind.LOG, Domain.POSITIVE, argument=1),
    "Xlog1py": OpFacts(OpKind.LOG, Domain.ABOVE_MINUS_ONE, argument=1),
    "Sqrt": OpFacts(OpKind.ROOT, Domain.POSITIVE),
    "Pow": OpFacts(OpKind.POWER, Domain.POSITIVE),
    **each("Lgamma Digamma Expint Spence", OpFacts(OpKind.OTHER, Domain.POSITIVE)),
    **each("BesselY0 BesselY1", OpFacts(OpKind.OTHER, Domain.POSITIVE)),
    **each("BesselK0 BesselK0e BesselK1 BesselK1e", OpFacts(OpKind.OTHER, Domain.POSITIVE)),
    **each("Polygamma Igamma Igammac", OpFacts(OpKind.OTHER, Domain.POSITIVE, argument=1)),
    **each("Acos Asin Atanh Erfinv", OpFacts(OpKind.OTHER, Domain.WITHIN_ONE)),
    **each("Acosh Zeta", OpFacts(OpKind.OTHER, Domain.ABOVE_ONE)),
    "Ndtri": OpFacts(OpKind.OTHER, Domain.PROBABILITY),
    "Betainc": OpFacts(OpKind.OTHER, Domain.PROBABILITY, argument=2),
    **each("ComplexAbs Atan2 Angle", OpFacts(OpKind.NORM)),
    "Sigmoid": OpFacts(OpKind.SIGMOID),
    **each("Select SelectV2 Maximum Minimum ClipByValue Tanh Tan", OpFacts(OpKind.OTHER)),
    **each("Relu Relu6 LeakyRelu Elu Selu Softplus Softsign ReluGrad", OpFacts(OpKind.OTHER)),
}
POINTWISE = frozenset(_POINTWISE)

_OPS = {
    **_POINTWISE,
    **each("*MatMul* Einsum Conv* Depthwise* Cudnn* *LSTM* GRUBlock*", OpFacts(OpKind.PRODUCT)),
    "BiasAdd": ADDITION,
    **each("BiasAdd* Assign*", OpFacts(OpKind.ARITHMETIC)),
    **each("Sum Prod Cumsum Cumprod L2Loss *FFT* *SegmentSum *SegmentProd", OpFacts(OpKind.SUM)),
    **each("ScatterNd TensorScatterAdd", OpFacts(OpKind.SUM)),
    **each("Reshape Squeeze ExpandDims EnsureShape Transpose BroadcastTo", OpFacts(OpKind.MOVE)),
    **each("Slice StridedSlice StridedSliceGrad Split SplitV Unpack", OpFacts(OpKind.MOVE)),
    **each("Pack ConcatV2", JOINING),
    **each("Tile Fill ReverseV2 ReverseSequence Roll Pad PadV2", OpFacts(OpKind.MOVE)),
    **each("Gather GatherV2 GatherNd TensorScatterUpdate MirrorPad", OpFacts(OpKind.MOVE)),
    **each("DynamicPartition *DynamicStitch MatrixDiag* MatrixSetDiag*", OpFacts(OpKind.MOVE)),
    "EuclideanNorm": OpFacts(OpKind.NORM),
    **each("Mean *SegmentMean AvgPool*", OpFacts(OpKind.MEAN)),
    **each("Max Min CumulativeLogsumexp", OpFacts(OpKind.EXTREME)),
    **each("Softmax LogSoftmax", OpFacts(OpKind.SOFTMAX)),
    "SparseSoftmaxCrossEntropyWithLogits": OpFacts(OpKind.CLASS_LOSS),
    "CTCLoss*": OpFacts(OpKind.ALIGNMENT),
    **each("Cholesky MatrixSquareRoot MatrixLogarithm", OpFacts(OpKind.CHOLESKY)),
    "Svd": OpFacts(OpKind.DECOMPOSITION, singular=True),
    **each("SelfAdjointEig* Eig", OpFacts(OpKind.DECOMPOSITION)),
    **each("MatrixInverse *Solve MatrixSolveLs Lu Qr", OpFacts(OpKind.INVERSE)),
    **each("MatrixDeterminant LogMatrixDeterminant", OpFacts(OpKind.DETERMINANT)),
    **each("FusedBatchNorm* LRN", OpFacts(OpKind.NORMALIZATION)),
    "*Apply*": OpFacts(OpKind.UPDATE),
}

_ADVICE = Advice(
    select="tf.where",
    zero_non_finite="tf.where(tf.math.is_finite({x}), {x}, 0.0)",
    keep_inside={
        Domain.POSITIVE: "tf.maximum(x, 1e-7)",
        Domain.ABOVE_MINUS_ONE: "tf.maximum(x, -1 + 1e-6)",
        Domain.ABOVE_ONE: "tf.maximum(x, 1 + 1e-6)",
        Domain.WITHIN_ONE: "tf.clip_by_value(x, -1 + 1e-6, 1 - 1e-6)",
        Domain.PROBABILITY: "tf.clip_by_value(x, 1e-6, 1 - 1e-6)",
    },
    floored_log="tf.math.log(tf.maximum(x, 1e-7))",
    padded_root="tf.sqrt({x} + 1e-12)",
    safe_division="tf.math.divide_no_nan({a}, {b})",
    safe_mean="tf.math.divide_no_nan(tf.reduce_sum(x), count)",
    bounded_exp="tf.exp(tf.minimum(x, 20.0))",
    stable_exponentials="tf.nn.softmax, tf.nn.softplus or tf.reduce_logsumexp",
    padded_diagonal="a + 1e-5 * tf.eye(n)",
    uneven_diagonal="a + tf.linalg.diag(tf.linspace(1e-3, 2e-3, n))",
    normalized="tf.math.l2_normalize",
    at_least="tf.maximum(x, {low})",
    keep_in_float32='pass dtype="float32" to {names}',
    softmax_loss="tf.nn.softmax_cross_entropy_with_logits(y, logits), or "
    "tf.nn.log_softmax(logits) in place of log(softmax(logits))",
    sigmoid_loss="tf.nn.sigmoid_cross_entropy_with_logits(y, logits)",
    stable_softmax="tf.nn.log_softmax on the logits, or a loss with from_logits=True",
    stable_sigmoid="tf.math.log_sigmoid on the logits, or a loss with from_logits=True",
    ignore_label="ignore_class",
    clip_by_norm="global_clipnorm=1.0 in the optimizer",
    clip_by_value="clipvalue=1.0",
    decay="beta_1",
    end_in_logits="End the model in a layer with no activation and pass from_logits=True to the "
    "loss, or end it in a {squash}.",
    float16_forward='Give that layer dtype="float32", or use mixed_bfloat16.',
    float16_backward="Use keras.optimizers.LossScaleOptimizer, which skips such steps, or lower a "
    "fixed loss scale, or use mixed_bfloat16.",
    float16_weights='Keep the weights in float32, with dtype="mixed_float16" in place of '
    '"float16", or raise epsilon to 1e-4.',
    impossible_alignment="Drop those examples, or give the model more frames: less pooling or "
    "stride along time, or longer inputs.",
    changed_outside="Look at the callbacks, and at the code between steps that calls assign, "
    "set_weights or load_weights.",
)

TENSORFLOW = Framework("the framework", _OPS, _ADVICE)
