"""The spike rule, and the online test that tells the recorder of it, on seeded curves."""

import numpy as np
import pytest

from tb_nan_plugin.diagnosis.warnings.spikes import LeapWatch, spike_steps
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import OddValues, Place, Rescue, Start
from tb_nan_plugin.format.schema import Tensor
from tests.diagnosis.courses import LOSS, TOTAL, changed, noisy, timeline_of, warning_of

X, Y = Tensor("x", "input"), Tensor("y", "input", "target")
RATE = Tensor("rate", "weight", "learning_rate")
LEARNING = noisy(0.01 + 5 * 0.9 ** np.arange(600))


def steps_of(rows, *args, **kwargs):
    return spike_steps(timeline_of(rows, *args, **kwargs))


def watched(losses):
    watch = LeapWatch()
    return [step for step, loss in enumerate(losses.tolist()) if watch.leaps(loss, np.nan)]


@pytest.mark.parametrize("step", [5, 30, 255, 256, 280, 599])
def test_a_leap_is_found_wherever_it_lies(step):
    loss = changed(LEARNING, step, 1e6)
    assert steps_of({LOSS: loss}) == watched(loss) == [step]


def test_every_spike_of_a_long_run_is_found():
    loss = changed(noisy(0.1, 5000), [700, 1000, 4000], 1e4)
    assert steps_of({LOSS: loss}) == watched(loss) == [700, 1000, 4000]


def test_a_leap_is_judged_against_the_recent_steps_and_not_the_first():
    assert steps_of({LOSS: changed(noisy(0.01 + 1e5 * 0.9 ** np.arange(600)), 400, 30)}) == [400]


def test_a_gradient_can_leap_under_a_calm_loss():
    found = warning_of("spike", {LOSS: LEARNING, TOTAL: changed(noisy(1), 300, 500)})
    assert (found.step, found.tensor) == (300, "gradients")


def test_a_loss_that_is_small_throughout_can_leap():
    assert steps_of({LOSS: changed(LEARNING, 300, 1e6) * 1e-9}) == [300]


TAILS = {
    "Student's t": lambda random, shape: random.standard_t(2, shape) ** 2,
    "log-normal": lambda random, shape: random.lognormal(0, 3, shape),
    "Pareto": lambda random, shape: random.pareto(1, shape),
}


@pytest.mark.parametrize("kind", TAILS)
def test_heavy_tails_are_no_spikes_and_seldom_wake_the_recorder(kind):
    runs = [TAILS[kind](np.random.default_rng(seed), (1000, 32)).mean(1) for seed in range(20)]
    assert [steps_of({LOSS: loss}) for loss in runs] == [[]] * 20
    assert sum(len(watched(loss)) for loss in runs) <= 10


def test_an_outlier_in_the_data_makes_a_lesser_leap_certain():
    loss = changed(noisy(1), [250, 300], [5, 500])
    assert steps_of({LOSS: loss, X: noisy(1)}) == []
    assert steps_of({LOSS: loss, X: changed(noisy(1), 300, 255)}) == watched(loss) == [300]


def test_the_rounding_noise_of_a_solved_task_is_no_spike():
    assert steps_of({LOSS: changed(noisy(1e-14 + 0.5 ** np.arange(600)), 400, 1e-6)}) == []


def test_a_new_task_that_takes_the_loss_back_to_its_start_is_no_spike():
    assert steps_of({LOSS: np.tile(LEARNING, 2)}) == []


@pytest.mark.parametrize(("peak", "expected"), [(200, []), (1e5, [300])])
def test_a_warm_restart_is_a_spike_only_if_it_wrecks_the_run(peak, expected):
    rate = changed(np.full(600, 1e-4), slice(299, None), 0.1)
    assert steps_of({LOSS: changed(LEARNING, 300, peak), RATE: rate}) == expected


def test_the_last_example_of_an_epoch_is_no_spike():
    timeline = timeline_of({LOSS: changed(LEARNING, 200, 8), X: [np.ones(600)] * 8})
    assert spike_steps(timeline) == [200]
    (first_page,) = timeline.tracks[0].pages[0]
    first_page.values[stats.SIZE, timeline.column(X.key), 200] = 1
    assert spike_steps(timeline) == []


def test_the_first_reward_is_no_spike():
    reward = {Tensor("reward", "input"): changed(np.zeros(600), 300, 100)}
    assert steps_of({LOSS: changed(LEARNING, 300, 300)} | reward) == []


@pytest.mark.parametrize(("peak", "expected"), [(300, []), (1e6, [300])])
def test_a_rare_class_may_weigh_much(peak, expected):
    labels = changed(np.zeros(600), 300, 1)
    assert steps_of({LOSS: changed(LEARNING, 300, peak), Y: labels}) == expected


def test_a_step_that_was_undone_is_no_spike_and_hides_none():
    loss = changed(LEARNING, [280, 300], 1e6)
    assert steps_of({LOSS: loss}, [Rescue(280)]) == [300]


def test_a_step_is_not_judged_when_those_before_it_are_forgotten():
    loss = changed(LEARNING, slice(300, None, 50), 100)
    assert steps_of({LOSS: loss}, kept=np.r_[:256, 540:600]) == []


def test_a_spike_names_what_moved_first_and_the_rows_that_carry_it():
    odd = (OddValues("x", "extreme", (1,), ((1, 0),)), OddValues("y", "extreme", (4,), ((4,),)))
    rows = {X: noisy(1), Y: changed(noisy(3), 300, 9999), LOSS: changed(LEARNING, 300, 1e6)}
    found = warning_of("spike", rows, [Place(300, odd=odd, examples=((1, 9601), (4, 9604)))])
    assert found.rows == [4]
    assert "the target y went from" in found.message
    assert "batch row 4, at index 9604" in found.message


def test_the_advice_is_the_frameworks_and_not_an_option_that_is_on():
    rows = {LOSS: changed(LEARNING, 300, 1e6)}
    assert "global_clipnorm" in warning_of("spike", rows).message
    assert "clip_grad_norm_" in warning_of("spike", rows, [Start(0, framework="pytorch")]).message
    clipped = {Tensor("gradients", "clip", "total"): np.ones(600)}
    assert "Clipping" not in warning_of("spike", rows | clipped).message


def test_a_leap_that_builds_up_is_not_blamed_on_its_batch():
    found = warning_of("spike", {LOSS: changed(LEARNING, slice(300, 303), [0.04, 0.2, 1e4])})
    assert found.step == 302
    assert "lower the learning rate" in found.message
