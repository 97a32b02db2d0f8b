"""What "healthy" has to earn: progress, and the warnings of a run that stays finite."""

import numpy as np
import pytest

from tb_nan_plugin.diagnosis.diagnose import diagnose
from tb_nan_plugin.format.notes import End, Hazard, OptimizerFacts, Start
from tb_nan_plugin.format.schema import Tensor
from tests.diagnosis.histories import LOSS, TOTAL, changed, noisy, timeline_of, warning_of

STEPS = 600
X, Y = Tensor("x", "input"), Tensor("y", "input", "target")
OUTPUT = Tensor("head", "activation", layer="head", order=2, traits=("output",))
RATE = Tensor("rate", "weight", "learning_rate", group="gradients")


def verdict_of(*args):
    return diagnose([timeline_of(*args)])


def batches(scale=1.0, offset=0.0):
    return tuple(offset + scale * np.random.default_rng(1).normal(size=(8, STEPS)))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("level", "trend"),
    [
        (np.ones(STEPS), "flat"),
        (np.linspace(2, 1, STEPS), "fell"),
        (0.1 + 5 * 0.5 ** np.arange(STEPS), "fell"),
        (np.linspace(1, 2, STEPS), "rose"),
        (changed(np.ones(STEPS), STEPS - 1, 50), "flat"),
    ],
)
def test_the_trend_is_judged_against_the_noise(level, trend, seed):
    assert verdict_of({LOSS: noisy(level, seed=seed)}).progress.trend == trend


def test_progress_is_printed_and_needs_a_few_steps():
    verdict = verdict_of({LOSS: [4, 4, 4, 3, 2, 1, 1, 1]})
    assert verdict.to_dict()["progress"] == {"first_loss": 4, "last_loss": 1, "trend": "fell"}
    assert "Progress  The loss fell from 4 to 1." in str(verdict)
    assert verdict_of({LOSS: [4, 3, 2]}).progress is verdict_of({X: [1] * 9}).progress is None


def test_a_flat_loss_alone_is_healthy():
    rows = {X: batches(), Y: batches(), OUTPUT: batches(), LOSS: noisy(0.01)}
    assert verdict_of(rows).status == "healthy"


@pytest.mark.parametrize(("loss", "warns"), [(4e10, True), (2e5, True), (0.3, False)])
def test_targets_out_of_reach_must_be_what_the_loss_measures(loss, warns):
    rows = {Y: batches(1e3, 2e5), OUTPUT: batches(), LOSS: noisy(loss)}
    warning = warning_of("no_progress", rows)
    assert (warning is not None and warning.tensor == "y") is warns


@pytest.mark.parametrize(("level", "warns"), [(1.4, True), (np.linspace(1.4, 0.2, STEPS), False)])
def test_the_layer_where_examples_stop_differing_is_named(level, warns):
    shrunk = Tensor("rescale", "activation", layer="rescale", inputs=("x",))
    shifted = Tensor("shift", "activation", layer="shift", order=1, inputs=("rescale",))
    rows = {X: batches(), shrunk: batches(1e-4), shifted: batches(1e-4, -2), LOSS: noisy(level)}
    warning = warning_of("no_progress", rows)
    assert bool(warning) is warns
    assert not warns or (warning.tensor == "shift" and "rescale shrinks" in warning.message)


@pytest.mark.parametrize(
    ("dtype", "rate", "is_stock", "warns"),
    [
        ("bfloat16", 1e-5, True, True),
        ("bfloat16", 1e-3, True, False),
        ("bfloat16", np.linspace(0, 1e-5, STEPS), True, False),
        ("bfloat16", np.linspace(1e-3, 0, STEPS), True, False),
        ("bfloat16", 1e-5, False, False),
        ("float32", 1e-5, True, False),
    ],
)
def test_updates_are_lost_below_half_of_a_weights_last_bit(dtype, rate, is_stock, warns):
    rows = {
        LOSS: noisy(1),
        Tensor("w", "gradient", "variable", dtype, group="gradients"): batches(),
        Tensor("w", "weight", "variable", dtype, group="gradients"): batches(0.05),
        RATE: rate * np.ones(STEPS),
    }
    start = Start(0, optimizers=(OptimizerFacts("gradients", "AdamW", 1e-8, is_stock),))
    assert bool(warning_of("lost_updates", rows, [start])) is warns


def test_a_negative_rate_leads_and_its_symptoms_get_no_advice():
    climb = noisy(np.geomspace(1, 1e4, STEPS))
    verdict = verdict_of({LOSS: climb, TOTAL: climb, RATE: np.full(STEPS, -1e-3)})
    first, *symptoms = verdict.warnings
    assert first.kind == "loss_divergence" and "negative, -0.001" in first.message
    assert symptoms and "ower the learning rate" not in " ".join(str(verdict).split())


@pytest.mark.parametrize(("grown", "warns"), [(30, False), (1, True)])
def test_a_loss_may_grow_with_its_targets(grown, warns):
    rows = {Y: np.linspace(1, grown, STEPS), LOSS: noisy(np.geomspace(1, 300, STEPS))}
    assert bool(warning_of("loss_divergence", rows)) is warns


@pytest.mark.parametrize(("level", "warns"), [(1, True), (np.geomspace(1e9, 1, STEPS), False)])
def test_weights_that_blow_up_while_the_loss_does_not_fall(level, warns):
    rows = {LOSS: noisy(level), Tensor("w", "weight", "total"): np.geomspace(1, 1e6, STEPS)}
    assert bool(warning_of("gradient_explosion", rows, [Start(0, weight_norm=1.0)])) is warns


@pytest.mark.parametrize(("first_gradient", "warns"), [(0, True), (1, False)])
def test_a_loss_of_0_that_never_had_a_gradient_is_no_solved_task(first_gradient, warns):
    rows = {LOSS: np.zeros(STEPS), TOTAL: changed(np.zeros(STEPS), 0, first_gradient)}
    assert bool(warning_of("dead_run", rows)) is warns


@pytest.mark.parametrize(
    ("reason", "crashed"),
    [
        ("OutOfMemoryError", True),
        ("SystemExit(1)", True),
        ("SystemExit", False),
        ("KeyboardInterrupt", False),
    ],
)
def test_what_is_a_crash(reason, crashed):
    verdict = verdict_of({LOSS: noisy(1)}, [Start(0), End(STEPS - 1, "error", reason)])
    assert [warning.kind for warning in verdict.warnings] == ["crashed"] * crashed


def test_a_rank_without_a_log_is_missed_once_the_others_have_closed():
    starts = [Start(0, workers=3, worker=worker, closes=True) for worker in (0, 2)]
    assert not verdict_of({LOSS: noisy(1)}, starts).warnings
    (warning,) = verdict_of({LOSS: noisy(1)}, [*starts, End(STEPS - 1, "finished")]).warnings
    assert warning.kind == "incomplete" and "rank 1." in warning.message


def test_a_warning_that_was_printed_stays_in_the_verdict():
    printed = Hazard(40, "dead_run", "loss", "It was dead.", printed=True)
    (warning,) = verdict_of({LOSS: noisy(1)}, [printed]).warnings
    assert (warning.kind, warning.step) == ("dead_run", 40) and "no longer" in warning.message
