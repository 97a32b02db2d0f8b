"""The rule for spikes, in the verdict and in the gate, on seeded curves."""

import math

import numpy as np
import pytest

from tb_nan_plugin.diagnosis.diagnose import diagnose
from tb_nan_plugin.diagnosis.findings import MOST_SPIKES
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import OddValues, Place, Rescue, Spike, Start
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.track import Frame
from tb_nan_plugin.recording.layout import Sizes
from tb_nan_plugin.recording.policy.spikes import SpikeGate, rows_that_carry
from tests.diagnosis.histories import LOSS, TOTAL, changed, noisy, timeline_of, warning_of

X, Y = Tensor("x", "input"), Tensor("y", "input", "target")
RATE, WEIGHTS = Tensor("rate", "weight", "learning_rate"), Tensor("weights", "weight", "total")
LEARNING = noisy(0.01 + 5 * 0.9 ** np.arange(600))
ENTROPY = 2.3 + 2.7 * 0.95 ** np.arange(600) + np.random.default_rng(0).normal(0, 0.08, 600)
SET_BACK = ENTROPY + np.append(np.zeros(300), 4 * 0.95 ** np.arange(300))


def verdict_of(*args, **kwargs):
    return diagnose([timeline_of(*args, **kwargs)])


def steps_of(*args, **kwargs):
    return [spike.step for spike in verdict_of(*args, **kwargs).spikes]


def through(gate, losses):
    """The steps that spiked, were skipped and raised the alarm."""
    found = {"spiked": [], "skipped": [], "alarmed": []}
    for step, loss in enumerate(np.asarray(losses).tolist()):
        sizes = Sizes(loss, math.nan)
        spiked = gate.spikes("", sizes)
        assert spiked == (loss > gate.limits("").loss)
        skipped = spiked and gate.may_skip("")
        _, alarmed = gate.add("", sizes, spiked=spiked)
        for key, holds in zip(found, (spiked, skipped, alarmed), strict=True):
            found[key] += [step] if holds else []
    return found


def gated(losses, key="spiked"):
    return through(SpikeGate(skips=True), losses)[key]


@pytest.mark.parametrize("step", [5, 30, 255, 256, 280, 599])
def test_a_vast_leap_is_found_wherever_it_lies_and_is_a_warning(step):
    loss = changed(LEARNING, step, 1e6)
    assert steps_of({LOSS: loss}) == gated(loss) == [step]
    assert warning_of("spike", {LOSS: loss}).step == step


@pytest.mark.parametrize("scale", [1, 1 / 16, 500])
def test_a_cross_entropy_that_triples_is_listed_with_a_note_and_no_warning(scale):
    loss = scale * changed(ENTROPY, [250, 252, 300], 7)
    verdict = verdict_of({LOSS: loss})
    assert [spike.step for spike in verdict.spikes] == gated(loss) == [250, 252, 300]
    assert verdict.status == "healthy" and "Steps 250, 252, 300 spiked." in verdict.notes[0]
    assert "its batch did it" in verdict.spikes[0].reason
    keys = {"step": 250, "last_step": 250, "skipped": False, "rows": None, "examples": None}
    assert verdict.to_dict()["spikes"][0] == keys | {"harm": False}


def test_spikes_that_come_in_every_page_are_all_found_and_the_list_is_capped():
    steps = list(range(300, 14_000, 130))
    loss = changed(changed(noisy(0.1, 14_000), steps, 5), steps[-1], 1e5)
    verdict = verdict_of({LOSS: loss})
    assert gated(loss) == steps
    assert [spike.step for spike in verdict.spikes] == steps[:MOST_SPIKES]
    assert f"There are {len(steps)} spikes" in " ".join(verdict.notes)


def test_a_long_calm_run_is_judged_from_few_of_its_pages(monkeypatch):
    timeline, opened = timeline_of({LOSS: changed(noisy(2, 256_000), 200_001, 90)}), set()
    monkeypatch.setattr(Frame, "open", lambda page: opened.add(page.steps[0]) or page)
    assert [spike.step for spike in diagnose([timeline]).spikes] == [200_001]
    assert len(opened) < 300  # of 1000


def test_a_leap_is_judged_against_the_recent_steps_and_not_the_first():
    loss = changed(noisy(0.01 + 1e5 * 0.9 ** np.arange(600)), 400, 30)
    assert warning_of("spike", {LOSS: loss}).step == 400


def test_a_gradient_can_leap_under_a_calm_loss():
    found = warning_of("spike", {LOSS: LEARNING, TOTAL: changed(noisy(1), 300, 500)})
    assert (found.step, found.tensor) == (300, "gradients")


def test_a_loss_that_is_small_throughout_can_leap():
    assert steps_of({LOSS: changed(LEARNING, 300, 1e6) * 1e-9}) == [300]


@pytest.mark.parametrize(
    "loss",
    [
        changed(np.random.default_rng(0).normal(0, 1e-8, 600), 40, 0.1),
        changed(noisy(1e-8), 40, 0.1),
        changed(noisy(1e-14 + 0.5 ** np.arange(600)), 400, 1e-6),
        changed(LEARNING, 400, 0.4),
    ],
    ids=["zero by design", "a tiny penalty", "rounding noise", "a hard example"],
)
def test_a_loss_near_zero_that_stays_small_is_no_spike(loss):
    assert steps_of({LOSS: loss}) == gated(loss) == []


TAILS = {
    "Student's t": lambda random, shape: random.standard_t(2, shape) ** 2,
    "log-normal": lambda random, shape: random.lognormal(0, 3, shape),
    "Pareto": lambda random, shape: random.pareto(1, shape),
}


@pytest.mark.parametrize("kind", TAILS)
def test_heavy_tails_get_no_warning_and_seldom_lose_a_step(kind):
    runs = [TAILS[kind](np.random.default_rng(seed), (1000, 32)).mean(1) for seed in range(20)]
    assert [warning_of("spike", {LOSS: loss}) for loss in runs] == [None] * 20
    assert sum(len(gated(loss)) for loss in runs) <= 20


def test_an_outlier_in_the_data_makes_a_lesser_leap_a_warning():
    loss = changed(noisy(1), [250, 300], [4, 400])
    assert warning_of("spike", {LOSS: loss, X: noisy(1)}) is None
    assert warning_of("spike", {LOSS: loss, X: changed(noisy(1), 300, 255)}).step == 300


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ({RATE: changed(np.full(600, 0.005), 299, 0.3)}, "the learning rate went from 0.005"),
        ({WEIGHTS: 90 + np.arange(600) / 100 + (np.arange(600) >= 299)}, "the weights' norm went"),
        ({TOTAL: changed(noisy(1), 299, 5)}, "It built up"),
        (
            {Tensor("scores", "activation", "attention"): 1.07 ** np.arange(-220, 380).clip(0)},
            "scores grew steadily",
        ),
    ],
)
def test_a_spike_that_lasts_is_a_warning_if_the_weights_did_it(rows, words):
    found = warning_of("spike", {LOSS: SET_BACK} | rows)
    assert found.step == 300 and words in found.message


@pytest.mark.parametrize(("traits", "warns"), [((), True), (("untrained",), False)])
def test_weights_that_are_replaced_are_to_blame_unless_they_are_a_target_network(traits, warns):
    trained, replaced = 9 + np.arange(600) / 1000, changed(np.full(600, 9), slice(300, None), 12)
    rows = {
        Tensor("a", "weight", "variable"): trained,
        Tensor("b", "weight", "variable", traits=traits): replaced,
        WEIGHTS: np.hypot(trained, replaced),
    }
    assert bool(warning_of("spike", {LOSS: SET_BACK} | rows)) == warns


def test_a_bad_batch_is_a_warning_once_its_harm_shows():
    loss = changed(ENTROPY + 0.8 * (np.arange(600) > 300), 300, 9)
    assert warning_of("spike", {LOSS: loss[:320]}) is None
    assert "next 20 steps the loss was about 3.1" in warning_of("spike", {LOSS: loss[:321]}).message
    assert 320 in gated(loss, "alarmed")


@pytest.mark.parametrize("loss", [SET_BACK, np.tile(LEARNING[:300], 2)])
def test_a_new_task_is_no_warning_and_loses_five_steps(loss):
    verdict = verdict_of({LOSS: loss})
    assert verdict.status == "healthy" and "may have changed" in verdict.spikes[0].reason
    assert gated(loss, "skipped") == [300, 301, 302, 303, 304]


@pytest.mark.parametrize(("height", "warns"), [(1, False), (1000, True)])
def test_a_warm_restart_is_a_warning_only_if_it_wrecks_the_run(height, warns):
    rate = 1 + np.cos(np.pi * (np.arange(600) % 299) / 299)
    loss = ENTROPY + height * (SET_BACK - ENTROPY)
    assert bool(warning_of("spike", {LOSS: loss, RATE: rate})) == warns


def test_the_last_example_of_an_epoch_is_no_warning():
    timeline = timeline_of({LOSS: changed(LEARNING, 200, 8), X: [np.ones(600)] * 8})
    assert diagnose([timeline]).status == "warning"
    (first_page,) = timeline.tracks[0].pages[0]
    first_page.values[stats.SIZE, timeline.column(X.key), 200] = 1
    assert diagnose([timeline]).status == "healthy"


@pytest.mark.parametrize(("tensor", "value"), [(Tensor("reward", "input"), 100), (Y, 1)])
def test_a_first_reward_or_a_rare_class_is_no_warning(tensor, value):
    rows = {LOSS: changed(LEARNING, 300, 300), TOTAL: changed(noisy(1), 300, 5000)}
    assert verdict_of(rows | {tensor: changed(np.zeros(600), 300, value)}).status == "healthy"


def test_a_skipped_spike_leaves_the_gate_as_a_twin_that_never_saw_it():
    bad, gate, twin = [100, 101, 102, 103, 104, 300], SpikeGate(True), SpikeGate(True)
    assert through(gate, changed(ENTROPY[:310], bad, 7))["skipped"] == bad
    through(twin, np.delete(ENTROPY[:310], bad))
    assert (gate.limits(""), gate.usual("")) == (twin.limits(""), twin.usual(""))


def test_spikes_that_become_routine_are_learnt():
    assert len(gated(changed(ENTROPY, slice(200, None, 5), 7), "skipped")) <= 12


def test_each_function_has_limits_of_its_own_and_none_at_first():
    through(gate := SpikeGate(skips=False), ENTROPY)
    assert gate.limits("other") == (math.inf, math.inf) and not gate.may_skip("")
    assert 2.6 < gate.limits("").loss < 4 and gate.limits("").gradient_norm == math.inf


def test_the_alarm_is_silent_in_a_healthy_run_and_prompt_in_a_runaway():
    assert gated(ENTROPY, "alarmed") == gated(LEARNING, "alarmed") == []
    loss = ENTROPY * 1.02 ** np.arange(-200, 400).clip(0, 250)
    alarms = gated(loss, "alarmed")
    warns = (s for s in range(200, 600) if warning_of("loss_divergence", {LOSS: loss[: s + 1]}))
    first = next(warns)
    assert 0 <= min(step for step in alarms if step >= first) - first < 35 and len(alarms) < 40


@pytest.mark.parametrize(
    ("shares", "loss", "rows"),
    [
        ([2, 2, 42, 2], 12, (2,)),
        ([0.5, 0.5, 10.5, 0.5], 12, (2,)),
        ([9, 2, 2, 2, 8, 2, 2, 9], 4.5, (0, 4, 7)),
        ([7, 8, 7, 6], 7, None),
        ([2, 2, 1, 3], 2, None),
        ([0, 0, 0, 0], 12, None),
    ],
)
def test_the_rows_that_carry_a_spike_are_few_or_none(shares, loss, rows):
    assert rows_that_carry(Spike(0, loss=loss, usual_loss=2), np.array(shares, float)) == rows


def test_a_step_that_failed_and_was_undone_is_no_spike_and_hides_none():
    assert steps_of({LOSS: changed(LEARNING, [280, 300], 1e6)}, [Rescue(280)]) == [300]


def test_a_skipped_spike_is_listed_with_its_rows_and_is_no_failure_that_was_undone():
    notes = [Rescue(300), Spike(300, True, rows=(3,)), Place(300, examples=((3, 77),))]
    verdict = verdict_of({LOSS: changed(ENTROPY, 300, 7)}, notes)
    (spike,) = verdict.spikes
    assert (spike.skipped, spike.rows, spike.examples) == (True, [3], [77])
    assert verdict.status == "healthy" and "undone" not in str(verdict)
    assert "Step 300 spiked, and was skipped." in verdict.notes[0]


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
    assert found.step == 302 and "Lower the learning rate" in found.message


def test_a_gradient_that_falls_back_in_a_ruined_model_does_not_blame_its_batch():
    loss = changed(noisy(1), slice(301, None), 1e13)
    verdict = verdict_of({LOSS: loss, TOTAL: changed(noisy(1, seed=1), 300, 1e6)})
    assert verdict.spikes[0].harm and "its batch did it" not in verdict.spikes[0].reason


def test_a_batch_that_never_changes_is_never_the_reason():
    rows = {X: np.ones(600), LOSS: changed(changed(noisy(1), 200, 50), slice(400, None), 50)}
    reasons = [spike.reason for spike in verdict_of(rows).spikes]
    assert len(reasons) == 2 and all("the same batch" in reason for reason in reasons)


def test_the_spike_that_left_harm_leads_and_not_an_earlier_harmless_one():
    verdict = verdict_of({LOSS: changed(changed(SET_BACK, 80, 1e5), 595, 1e3), TOTAL: SET_BACK}, [])
    harms = {spike.step: spike.harm for spike in verdict.spikes}
    assert harms == {80: False, 300: True, 595: None}
