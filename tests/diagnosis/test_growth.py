"""Runaways and steady growth, in the log and in what the training process keeps of it."""

import numpy as np
import pytest

from tb_nan_plugin.diagnosis.evidence.growth import steady_growth
from tb_nan_plugin.diagnosis.evidence.leaps import what_moved_first
from tb_nan_plugin.diagnosis.warnings import find_warnings
from tb_nan_plugin.format import block, stats
from tb_nan_plugin.format.notes import Spike, Start
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.timeline import FOREVER
from tb_nan_plugin.recording.log.recent import Recent
from tests.diagnosis.histories import LOSS, changed, noisy, timeline_of, warning_of

LAYER = Tensor("mlp", "activation", layer="mlp")


def growing(start, rate, steps):
    return noisy(1, steps) ** 0.3 * rate ** np.arange(1 - start, steps + 1 - start).clip(0)


def kept_of(rows, notes=()):
    """What the training process has after these steps."""
    recent, whole = Recent(), timeline_of(rows)
    for note in (Start(0), *notes):
        recent.note(note)
    for frame in whole.frames(range(len(rows))):
        recent.make_room()
        recent.add(tuple(rows), block.Block(block.encode(0, frame.steps, frame.values)))
    return recent.timeline()


@pytest.mark.parametrize(("rate", "steps"), [(1.07, 157), (1.015, 712), (1.001, 10_600)])
@pytest.mark.parametrize("every", [1, 50])
def test_steady_growth_has_its_beginning_and_its_whole_factor(rate, steps, every):
    last = 1000 + steps
    kept = np.union1d(np.arange(0, last, every), [last])
    (leap,) = what_moved_first(timeline_of({LAYER: growing(1001, rate, last + 1)}, kept=kept), last)
    assert leap.step == pytest.approx(1001, abs=steps / 15)
    assert leap.factor == pytest.approx(40_000, rel=0.3)
    assert "the output of mlp grew steadily" in str(leap)


def test_what_a_layer_grew_while_it_learnt_is_no_part_of_a_later_growth():
    learning = np.minimum(np.geomspace(1, 1e30, 600), 12)
    assert steady_growth(np.arange(600), learning * growing(250, 1.015, 600)).step > 230


def test_growth_is_not_hidden_by_the_leap_that_it_ends_in():
    layer = changed(growing(300, 1.07, 420), -1, 1e30)
    rows = {LAYER: layer, LOSS: changed(noisy(1, 420), -1, 1e30)}
    assert what_moved_first(timeline_of(rows), 419)[0].step == pytest.approx(300, abs=5)


@pytest.mark.parametrize(
    "sizes",
    [
        np.arange(1.0, 601),
        changed(np.ones(600), slice(580, None), 1e4),
        np.minimum(growing(100, 1.07, 600), 1e4),
        np.random.default_rng(0).lognormal(0, 3, 600),
    ],
    ids=["a warm-up", "a leap", "long over", "noise"],
)
def test_what_is_no_steady_growth(sizes):
    assert steady_growth(np.arange(600), sizes) is None


@pytest.mark.parametrize(
    ("dtype", "kind"), [("float16", "float16_headroom"), ("bfloat16", "gradient_explosion")]
)
def test_a_growing_layer_is_a_warning_long_before_it_overflows(dtype, kind):
    layer = Tensor("mlp", "activation", layer="mlp", dtype=dtype)
    found = warning_of(kind, {layer: growing(300, 1.07, 463)})
    assert found.step == pytest.approx(402, abs=3) and f"overflows {dtype}" in found.message
    assert warning_of(kind, {layer: 2000 * noisy(1)}) is None


@pytest.mark.parametrize("steps", [600, 30_000])
def test_a_recorded_loss_diverges_where_an_ordinary_one_does(steps):
    loss = noisy(2.3 + 2.7 * 0.9 ** np.arange(steps), steps) * np.geomspace(1e-2, 150, steps).clip(
        1
    )
    plain = warning_of("loss_divergence", {Tensor("loss", "loss", traits=("plain",)): loss})
    assert warning_of("loss_divergence", {LOSS: loss}).step == plain.step


def test_the_losses_of_two_optimizers_may_rise_against_each_other():
    rising, other = noisy(np.geomspace(1, 500, 600)), Tensor("critic", "loss", stage=1)
    assert warning_of("loss_divergence", {LOSS: rising, other: noisy(1)}) is None


def test_the_process_keeps_enough_of_a_long_run_to_see_slow_trouble():
    slow = growing(20_000, 1.002, 24_000)
    timeline = kept_of({LAYER: slow, LOSS: slow})
    assert len(timeline.window([0]).steps) < 1000
    assert {w.kind for w in find_warnings(timeline, FOREVER)} == {
        "loss_divergence",
        "gradient_explosion",
    }
    assert what_moved_first(timeline, 23_999)[0].step == pytest.approx(20_000, abs=400)


def test_the_process_keeps_no_old_failure_and_does_not_judge_a_spike_by_thinned_steps():
    loss = changed(changed(noisy(1, 5000), slice(256, 2000, 2), np.nan), 2048, 1e6)
    timeline = kept_of({LOSS: changed(loss, 3, np.nan)}, [Spike(2048)])
    assert not stats.non_finite(timeline.window([0], 256).values).any()
    assert find_warnings(timeline, FOREVER) == []
