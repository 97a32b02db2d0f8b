"""The causes that only the steps before a failure can tell apart."""

import pytest

from tb_nan_plugin.diagnosis.causes.targets import target_warning
from tb_nan_plugin.format.notes import Hazard, OddValues, OptimizerFacts, Place, Start
from tb_nan_plugin.format.schema import Tensor
from tests.diagnosis.steps import INF, LAST, Run, layer, variable

WEIGHTS = ("hidden_weight", "head_weight", "weights")
BINARY = Tensor("y", "input", "target", traits=("crossentropy", "binary"))


def overflowing(run):
    return run.harm("loss", INF).replayed("Square", 1e20, result="posinf", rows=tuple(range(8)))


def blown_up(run, first=27, sign=1):
    """From step `first` on, the loss and the gradients leap, and the weights follow."""
    for step in range(first, LAST):
        size = 1e6 * 2.0 ** (step - first)
        run.set(step, loss=sign * size, gradients=size, **dict.fromkeys(WEIGHTS, size / 100))
    return overflowing(run.set(**dict.fromkeys(WEIGHTS, INF)))


def overshooting(run, sign=1):
    """From step 20 on, each update overshoots further than the last."""
    for step in range(20, LAST):
        size = 2.0 ** (step - 19)
        run.set(step, loss=sign * size**2, gradients=100 * size, **dict.fromkeys(WEIGHTS, size))
    return overflowing(run.set(**dict.fromkeys(WEIGHTS, INF)))


def extreme(step, row):
    odd = OddValues("x", "extreme", (row,), ((row, 0),))
    return Place(step, odd=(odd,), examples=((row, 100 + row),))


def test_updates_that_overshoot_are_a_divergence_from_the_last_ordinary_step():
    cause = overshooting(Run()).cause()
    assert (cause.name, cause.onset) == ("divergence", 19)
    assert cause.evidence[0].startswith("What moved first: the norm of gradients went from about 8")
    assert cause.fix.startswith("Lower the learning rate") and "global_clipnorm" in cause.fix


def test_the_advice_against_divergence_fits_the_run():
    assert "scale inputs" in overshooting(Run().set(slice(None), x=5e3)).cause().fix[:80]
    assert "stays near 0.01" in overshooting(Run().set(slice(18, None), rate=5)).cause().fix
    clipped = Run(clipped=Tensor("gradients", "clip", "total")).set(slice(20, None), clipped=None)
    assert "Clip" not in overshooting(clipped.set(slice(20), clipped=1e6)).cause().fix


def test_a_float16_overflow_is_a_divergence_only_after_a_runaway():
    def overflow(run):
        return run.harm("head", INF).replayed("MatMul", 6e4, result="posinf", dtype="float16")

    assert overflow(Run()).cause().name == "float16_overflow"
    cause = overflow(Run().set(slice(20, None), loss=8)).cause()
    assert cause.name == "divergence" and "bfloat16" not in cause.fix
    grown_data = Run().set(slice(20, None), loss=8, x=[50])
    assert overflow(grown_data).cause().name == "float16_overflow"


def test_lbfgs_blows_up_beyond_its_learning_rate_and_needs_a_line_search():
    start = Start(0, optimizers=(OptimizerFacts("gradients", "LBFGS"),), framework="pytorch")
    at_once = Run(start).set(**dict.fromkeys(WEIGHTS, INF))
    slowly = overshooting(Run(start).set(slice(None), rate=1e-6))
    slowly.notes.pop()
    for run in (slowly.replayed("aten::pow", 1e20, result="posinf"), at_once):
        assert run.cause().name == "divergence" and "strong_wolfe" in run.cause().fix
    assert Run(start).harm("x").cause().name == "bad_input"


def test_a_growing_moving_statistic_is_no_divergence():
    run = Run(
        variance=variable("norm/moving_variance", "weight", traits=("untrained", "statistic"))
    )
    run.set(slice(25, None), variance=1e6, weights=1e6)
    assert overflowing(run).cause().name == "overflow"


def test_weights_that_outgrow_what_the_updates_can_do_are_no_divergence():
    cause = overshooting(Run().set(slice(None), rate=1e-6)).cause()
    assert cause.name == "overflow"
    assert "something else changes them" in cause.evidence[-1] and "callbacks" in cause.fix


def test_a_loss_that_ran_downwards_is_not_said_to_grow():
    cause = overshooting(Run(), sign=-1).cause()
    assert "The loss fell to -1.05e+06 by step 29." in cause.evidence
    assert "no floor" in cause.message and "learning rate" not in cause.fix


def test_an_outlier_that_overflows_at_once_names_its_own_row_only():
    cause = overflowing(Run().set(x=[1e20]).note(extreme(LAST, 3))).cause()
    assert (cause.name, cause.rows, cause.onset) == ("outlier", [3], None)


def test_an_outlier_at_an_earlier_step_is_named_with_that_step_and_its_row():
    cause = blown_up(Run().set(27, x=[999]).note(extreme(27, 3))).cause()
    assert (cause.name, cause.rows, cause.onset) == ("outlier", [], 27)
    assert cause.evidence[:2] == [
        "The input x reaches 999 in the batch of step 27, against 1 in other batches.",
        "The extreme input is in row 3 of the batch of step 27 (example 103).",
    ]
    assert "learning rate" not in cause.fix


def test_with_no_rows_for_the_inputs_an_outlier_is_known_by_its_extreme_row():
    def run():
        return blown_up(Run(x=None, y=None, scale=None, hidden=None, head=None)).set(27, loss=1e3)

    assert run().note(extreme(27, 3)).cause().name == "outlier"
    assert run().cause().name == "divergence"


def test_an_outlier_in_the_first_batch_needs_no_steps_before_it():
    assert blown_up(Run(Start(0, weight_norm=8)).set(0, y=[100]), first=0).cause().name == "outlier"


def test_a_sentinel_in_every_batch_is_an_outlier_and_unscaled_data_is_not():
    assert blown_up(Run().set(slice(None), x=[-9999] * 2), first=1).cause().name == "outlier"
    assert blown_up(Run().set(slice(None), x=9999), first=1).cause().name == "divergence"


@pytest.mark.parametrize(("step", "size"), [(10, 1e4), (20, 8), (25, 1e4)])
def test_an_outlier_that_is_old_or_small_or_late_does_not_explain_a_divergence(step, size):
    assert overshooting(Run().set(step, x=[size])).cause().name == "divergence"


def test_an_outlier_does_not_explain_what_is_no_overflow():
    assert Run().set(x=[1e4]).harm("hidden").replayed("Sqrt", -1).cause().name == "outside_domain"
    assert Run().set(x=[1e4]).harm("hidden").cause().name == "unknown"


def test_a_layer_that_leaps_under_calm_weights_is_named_and_not_those_behind_it():
    cause = blown_up(Run().set(27, scale=[1e7], hidden=[1e7], head=[1e7])).cause()
    assert cause.name == "outlier" and cause.fix.startswith("Layer scale made it")


def test_a_layer_that_blows_up_its_input_from_the_first_step_is_named():
    assert "Layer scale" in blown_up(Run().set(slice(None), scale=1e7), first=1).cause().fix
    assert blown_up(Run().set(slice(None), scale=[-1e9]), first=1).cause().name == "divergence"


def test_a_trained_layer_is_an_outlier_only_if_few_values_leapt_and_no_update_moved_it():
    assert blown_up(Run().set(27, hidden=[1e5])).cause().name == "outlier"
    assert blown_up(Run().set(27, hidden=1e5)).cause().name == "divergence"
    moved = Run().set(26, **dict.fromkeys(WEIGHTS, 1.2))
    assert blown_up(moved.set(27, hidden=[1e5])).cause().name == "divergence"


def test_targets_of_255_explain_a_loss_that_ran_down_but_not_one_that_ran_up():
    def run():
        return Run(y=BINARY).set(slice(4, None), y=[0, 255])

    cause = overshooting(run(), sign=-1).cause()
    assert (cause.name, cause.onset) == ("target_out_of_range", 4)
    assert "divide a mask by 255" in cause.fix
    assert overshooting(run()).cause().name == "divergence"


@pytest.mark.parametrize(
    ("traits", "values", "loss", "warns"),
    [
        (("crossentropy", "binary"), [0, 255], 1, True),
        (("crossentropy", "binary"), [-1], 1, True),
        (("crossentropy", "binary"), [-0.01, 1.01], 1, False),
        (("crossentropy", "binary", "weighted"), [-1], 1, False),
        (("crossentropy", "binary", "weighted"), [-1], -1, True),
        (("crossentropy",), [-1], 1, True),
        (("crossentropy",), [0, 255], 1, False),  # Counts leave it a floor.
        (("crossentropy",), [-0.37], -1, False),  # The advantages of a policy gradient.
        ((), [0, 255], -1, False),
    ],
)
def test_targets_get_a_warning_only_if_they_leave_a_cross_entropy_no_floor(
    traits, values, loss, warns
):
    run = Run(y=Tensor("y", "input", "target", traits=traits)).set(slice(2, None), y=values)
    warning = target_warning(run.set(9, loss=loss).timeline(), LAST)
    assert (warning and warning.step) == (2 if warns else None)


def test_in_an_eager_step_the_warning_waits_for_a_loss_below_zero():
    run = Run(head=layer("head", "hidden", role="logits", traits=("crossentropy", "sigmoid")))
    run.set(slice(None), y=[0, 255]).set(9, loss=-3)
    assert target_warning(run.timeline(), 8) is None
    assert target_warning(run.timeline(), 9).step == 0


@pytest.mark.parametrize("factor", [1.5, 3, 20])
def test_an_input_that_grew_step_by_step_is_no_outlier(factor):
    run = Run()
    for step in range(10, LAST + 1):
        run.set(step, x=[factor ** (step - 10)])
    assert overflowing(run).cause().name == "overflow"


def test_an_outlier_is_one_though_the_noise_happened_to_rise_before_it():
    run = Run()
    for step in range(20, LAST):
        run.set(step, x=[1 + step / 100])
    assert overflowing(run.set(x=[1e20])).cause().name == "outlier"


def test_gradients_that_were_never_cleared_are_the_first_thing_to_mend_in_a_divergence():
    hazard = Hazard(1, "gradients_not_cleared", None, "Clear them.")
    assert overshooting(Run().note(hazard)).cause().fix == "Clear them."
