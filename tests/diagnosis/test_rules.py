"""Each cause that one step shows: a record that has its evidence, and one that just lacks it."""

import pytest

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import OptimizerFacts, Replay, Start
from tb_nan_plugin.format.schema import Tensor
from tests.diagnosis.steps import ADAM, INF, LAST, NAN, Run, layer, variable

CLIPPED = {
    "hidden_clip": variable("hidden/kernel", "clip"),
    "head_clip": variable("head/kernel", "clip"),
    "clipped": Tensor("gradients", "clip", "total", group="gradients"),
}


def forward(*origin_op, **more):
    return Run().harm("hidden").replayed(*origin_op, **more)


def in_loss(run=None, value=NAN):
    return (run or Run()).harm("loss", value)


def backward(run=None):
    return (run or Run()).set(hidden_gradient=[NAN], gradients=[NAN])


def in_update(run):
    return run.set(hidden_weight=[NAN], weights=[NAN])


def slope(*origin_op, **more):
    return backward().replayed(*origin_op, backward="Mul", **more)


def adam(epsilon):
    return Run(Start(0, optimizers=(OptimizerFacts("gradients", "adam", epsilon),)))


def logits(gap):
    run = Run(head=layer("head", "hidden", role="logits", traits=("exposed",)))
    return in_loss(run, INF).field("head", stats.GAP, gap)


def probabilities(zero_rows_at):
    run = Run(head=layer("head", "hidden", role="probabilities"))
    return in_loss(run).field("head", stats.ZERO_ROWS, 1, zero_rows_at)


def softmax_of(value):
    run = Run(head=layer("head", "hidden", traits=("softmax",)))
    return run.set(slice(None), hidden=[value]).harm("head")


def half(size):
    run = Run(hidden=layer("hidden", "scale", dtype="float16"))
    return run.harm("hidden", INF).set(hidden=[INF, size])


def statistic(*traits):
    run = Run(variance=variable("hidden/moving_variance", "weight", traits=traits))
    return run.set(variance=[INF], weights=[INF])


def clipping(norm):
    return Run(**CLIPPED).set(gradients=norm, **dict.fromkeys(CLIPPED, NAN))


def rewritten(bad_since):
    run = in_update(Run().harm("hidden")).note(Replay(LAST, bad_weights=("hidden/kernel",)))
    return run.set(slice(bad_since, None), hidden_weight=[NAN], weights=[NAN])


# For each cause: a record that shows it, one that does not, and words of the answer.
RULES = [
    ("bad_input", Run().harm("x"), Run().harm("x").replayed("Log", -1), "x holds NaN"),
    ("bad_target", Run().harm("y", INF), Run().harm("x"), "y holds +Inf"),
    (
        "label_out_of_range",
        in_loss().replayed("SparseSoftmaxCrossEntropyWithLogits", 3, 3),
        in_loss().replayed("SparseSoftmaxCrossEntropyWithLogits", 2, 3),
        "classes 0 to 2",
    ),
    (
        "impossible_alignment",
        in_loss(value=INF).replayed("CTCLoss", 6, 5, result="posinf", rows=(3, 7)),
        in_loss(value=INF).replayed("CTCLoss", 5, 5, result="posinf"),
        "row 3, 7",
    ),
    (
        "bad_initial_weights",
        in_update(Run(Start(LAST, bad_weights=("hidden/kernel",))).harm("hidden")),
        in_update(Run(Start(LAST)).harm("hidden")),
        "hidden/kernel",
    ),
    ("changed_outside", rewritten(LAST), rewritten(LAST - 1), "finite after step 29"),
    (
        "changed_outside",  # With no replay: the update was held back, so it wrote nothing.
        in_update(Run().harm("hidden")),
        in_update(Run().harm("hidden")).set(head_weight=NAN),
        "callbacks",
    ),
    (
        "bad_optimizer_state",
        in_update(Run(Start(LAST, bad_optimizer_state=("adam/m",)))),
        in_loss(Run(Start(LAST, bad_optimizer_state=("adam/m",)))),
        "adam/m",
    ),
    ("bad_learning_rate", in_update(Run()).set(rate=NAN), in_update(Run()), "rate is NaN"),
    ("epsilon_underflow", in_update(adam(0.0)), in_update(adam(1e-7)), "1e-7 or more"),
    (
        "optimizer_overflow",
        in_update(Run()).set(gradients=1e20),
        in_update(adam(None)).set(gradients=1e20),
        "8e+20",
    ),
    (
        "normalization_statistics",
        statistic("untrained", "statistic"),
        statistic("untrained"),
        "hidden/moving_variance",
    ),
    ("clipping_overflow", clipping(1e19), clipping(1e18), "8e+19"),
    (
        "clipping_spread",
        backward(clipping(1)),
        backward(clipping(1)).set(head_clip=1),
        "in layer hidden",
    ),
    ("non_finite_gradient", backward(), backward(Run(loss=None)), "in layer hidden"),
    ("zero_row", probabilities(LAST), probabilities([5, LAST]), "1 all-zero row,"),
    ("masked_softmax_row", softmax_of(-INF), softmax_of(-1e9), "hidden holds -Inf"),
    ("masked_softmax_row", forward("Softmax", -INF), forward("Softmax", 3), "every value is -Inf"),
    ("log_of_zero", logits(90), logits(60), "gap in a row of head is 90"),
    ("log_of_zero", forward("Log1p", -1), forward("Log1p", -2), "took log(0)"),
    ("log_of_zero", forward("Xlogy", 1, 0), forward("Xlogy", 0, -1), "took log(0)"),
    ("outside_domain", forward("Acos", 1.5), forward("Acos", 0.5), "got 1.5"),
    ("outside_domain", forward("Cholesky"), forward("MatMul"), "positive definite"),
    ("division_by_zero", forward("RealDiv", 2, 0), forward("RealDiv", 0, 2), "2/0"),
    ("division_by_zero", forward("Rsqrt", 0), forward("Rsqrt", -1), "1/0"),
    ("empty_reduction", forward("Mean", empty=True), forward("Mean"), "no values"),
    ("mask_arithmetic", forward("Mul", 0, INF, masked=True), forward("Mul", 0, 1), "0 * Inf"),
    ("mask_arithmetic", forward("Max", masked=True), forward("Max"), "masked completely"),
    (
        "unselected_branch",
        slope("Exp", 100, unselected=True),
        forward("Exp", 100, unselected=True),
        "both branches",
    ),
    ("infinite_slope", slope("Sqrt", 0), slope("Sqrt", 0.1), "Sqrt at 0"),
    ("infinite_slope", slope("Asin", -1), forward("Asin", -1), "Asin at -1"),
    ("infinite_slope", slope("EuclideanNorm", 0), slope("EuclideanNorm", 2), "sum_of_squares"),
    ("infinite_slope", slope("ComplexAbs", 0), slope("ComplexAbs", 2), "ComplexAbs at 0"),
    (
        "exp_overflow",
        forward("Exp", 100, result="posinf"),
        forward("Tan", 100, result="posinf"),
        "input of 88.7",
    ),
    ("float16_overflow", half(6e4), half(100), "reach 60,000"),
    ("overflow", forward("Mul", result="posinf"), forward("Mul"), "largest float32"),
    (
        "exploding_gradient",
        slope("MatMul", result="posinf"),
        forward("MatMul", result="posinf"),
        "on its way back",
    ),
    ("unknown", forward("Tan", 1), forward("Log", 0), "inputs of Tan"),
]


@pytest.mark.parametrize(("name", "shown", "lacking", "words"), RULES, ids=[r[0] for r in RULES])
def test_a_cause_is_claimed_with_its_evidence_and_not_without(name, shown, lacking, words):
    cause = shown.cause()
    assert cause.name == name
    assert words in " ".join([cause.message, *cause.evidence, cause.fix])
    assert lacking.cause().name != name


def test_a_loss_scale_collapses_only_when_it_was_seen_to():
    run = Run(scaler=Tensor("loss_scale", "gradient", "loss_scale"))
    run = backward(run).set(LAST - 1, scaler=4, hidden_gradient=[NAN], gradients=[NAN])
    assert "fell from 4 to 1" in run.cause(LAST - 1, collapse=LAST).evidence[0]
    assert run.cause(LAST - 1).name == "non_finite_gradient"


def test_the_op_names_and_the_advice_are_those_of_the_framework_that_wrote_the_log():
    def cause(framework, op):
        return Run(Start(0, framework=framework)).harm("hidden").replayed(op, 0).cause()

    assert "torch.log" in cause("pytorch", "aten::log").fix
    assert "tf.math.log" in cause("tensorflow", "Log").fix
    assert cause("tensorflow", "aten::log").name == "unknown"


def test_advice_on_bad_data_speaks_of_the_tensor_that_is_bad():
    fix = Run(w=Tensor("sample_weight", "input")).harm("w").cause().fix
    assert "sample_weight = tf.where(tf.math.is_finite(sample_weight)" in fix
    assert "preprocessing" not in fix


def test_an_option_that_is_on_is_not_advised():
    assert "Set capture_dir" in forward("Tan", 1).cause().fix
    assert "capture_dir" not in Run(Start(0, captures=True)).harm("head").replayed().cause().fix
    assert "replay=True" in Run().harm("head").cause().fix
    assert "replay=True" not in Run().harm("head").note(Replay(LAST, "no luck")).cause().fix
    limit = Tensor("gradients/clipvalue", "clip", "threshold", traits=("clipvalue",))
    assert "clipvalue" in in_update(Run()).set(gradients=1e20).cause().fix
    assert "clipvalue" not in in_update(Run(limit=limit)).set(gradients=1e20).cause().fix


def test_a_term_that_a_layer_adds_to_the_loss_names_that_layer():
    assert in_loss().replayed("Log", -1, layer="hidden").origin().layer == "hidden"
    assert in_loss().replayed("Log", -1).origin().layer is None


def test_a_bias_of_minus_infinity_is_blamed_only_if_the_first_step_cannot_be_taken():
    def run(first_step):
        start = Start(first_step, bad_weights=("head/bias",), optimizers=(ADAM,))
        prior = Run(start, prior=variable("head/bias", "weight", traits=("mask",)))
        return in_loss(prior.set(slice(None), prior=[-INF])).set(head_weight=NAN, hidden_weight=NAN)

    assert run(LAST).replayed("Square", -INF, masked=True).cause().name == "bad_initial_weights"
    assert run(LAST).replayed("Sqrt", -1).cause().name == "outside_domain"
    assert run(0).replayed("Mul", 0, -INF, masked=True).cause().name == "mask_arithmetic"


def test_of_several_workers_replays_the_one_where_the_harm_was_born_counts():
    run = Run().harm("hidden").replayed("Mul", carriers=["loss"])
    assert run.replayed("Log", 0, carriers=["hidden"]).cause().name == "log_of_zero"


def test_one_optimizer_holding_back_says_nothing_of_what_another_wrote():
    other = Tensor("head/kernel", "weight", "variable", layer="head", group="critic")
    assert in_update(Run(head_weight=other).harm("hidden")).cause().name != "changed_outside"


@pytest.mark.parametrize("origin_op", [("Log", 0), ("Exp", 100)])
def test_a_remedy_inside_a_library_takes_writing_its_function_out(origin_op):
    where = {"library": "psnr (image.py)", "result": "posinf"}
    fix = in_loss().replayed(*origin_op, **where).cause().fix
    assert fix.startswith("Change what psnr (image.py) gets") and "write that function out" in fix


@pytest.mark.parametrize("origin_op", [("Log", -1e-6), ("RealDiv", 0, 0)])
def test_nobody_is_told_to_edit_a_library(origin_op):
    def fix(**where):
        return in_loss().replayed(*origin_op, **where).cause().fix

    assert "inside the framework, so change what it gets" in fix(library="poisson (losses.py)")
    assert "inside addons, so change" in fix(file="/env/lib/site-packages/addons/losses.py")
    assert "tf." in fix(file="/project/train.py")
