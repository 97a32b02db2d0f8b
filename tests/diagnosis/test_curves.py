"""The collapse and loss_divergence warnings, on seeded curves of many kinds."""

import numpy as np
import pytest

from tb_nan_plugin.diagnosis.evidence.ordinary import curves_of
from tb_nan_plugin.diagnosis.warnings import curves as rules
from tb_nan_plugin.diagnosis.warnings import find_warnings
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.timeline import FOREVER, Timeline
from tb_nan_plugin.format.track import Frame
from tb_nan_plugin.reading.ordinary.tags import describe

SEEDS = range(20)


def timeline_of(curves):
    """`curves` maps tags to their values at steps 0, 1, ..."""
    timeline = Timeline()
    for tag, values in curves.items():
        frame = Frame(np.arange(len(values)), stats.of_scalars(np.array([values], float)))
        timeline.track([describe(tag, histogram=False)]).append(frame, frame)
    return timeline


def warnings(curves, siblings=None):
    found = find_warnings(timeline_of(curves), FOREVER, curves_of(timeline_of(siblings or {})))
    return [(warning.kind, warning.step) for warning in found]


def for_seeds(tag, make):
    return [warnings({tag: make(np.random.default_rng(seed))}) for seed in SEEDS]


def learning(start, end, points, speed=8):
    return end + (start - end) * np.exp(-speed * np.arange(points) / points)


def measured(random, truth, examples):
    return random.binomial(examples, np.clip(truth, 0, 1)) / examples


def jitter(random, truth, spread):
    return truth * random.lognormal(0, spread, len(truth))


def wander(random, points, spread, memory=0.9):
    """Noise that stays on one side for a while."""
    kernel = memory ** np.arange(100)
    noise = np.convolve(random.normal(0, 1, points + 99), kernel, "valid")
    return spread * noise / np.linalg.norm(kernel)


def so_far_in_epoch(values, batches):
    """What Keras logs for each batch."""
    return (values.reshape(-1, batches).cumsum(axis=1) / np.arange(1, batches + 1)).ravel()


def then(*parts):
    return np.concatenate(parts)


@pytest.mark.parametrize("scale", [1, 100], ids=["fraction", "percent"])
@pytest.mark.parametrize(
    ("chance", "high", "examples", "before", "after"),
    [
        (0.1, 1.0, 50, 320, 180),
        (0.1, 0.99, 32, 5000, 5),
        (0.1, 0.98, 10_000, 6, 4),
        (0.1, 0.9, 128, 30, 3000),
        (1 / 26, 0.95, 16, 400, 100),
        (0.5, 0.97, 128, 500, 200),
        (0.5, 0.75, 2000, 12, 8),
        (1 / 3, 0.8, 256, 200, 50),
        (0.001, 0.7, 256, 1000, 300),
        (0.001, 0.35, 256, 1000, 300),
        (0.001, 0.15, 50_000, 8, 3),
    ],
)
def test_a_collapse_is_named_at_its_first_bad_point(scale, chance, high, examples, before, after):
    truth = then(learning(chance, high, before), np.full(after, chance))
    found = for_seeds("accuracy", lambda random: scale * measured(random, truth, examples))
    assert found == [[("collapse", before)]] * len(SEEDS)


def test_a_collapse_in_tiny_batches_is_placed_within_a_few_steps():
    truth = then(learning(0.5, 0.98, 600), np.full(300, 0.5))
    found = for_seeds("acc", lambda random: measured(random, truth, 8))
    assert [(kind, abs(step - 600) <= 5) for ((kind, step),) in found] == [("collapse", True)] * 20


@pytest.mark.parametrize(
    ("values", "step"),
    [
        ([0.91, 0.96, 0.98, 0.61, 0.098, 0.098, 0.098], 3),
        ([0.95, 0.96, 0.97, 0.94, 0.1, 0.1, 0.1], 4),
        ([0.93, 0.1135, 0.1135, 0.1135], 1),
        ([0.8, 0.9, 0.95, 0.098, 0.098], 3),
        ([0.82, 0.9, 0.94, 0.96, 0.97, 0.97, 0.8, 0.8, 0.8, 0.8], 6),
        ([0.2, 0.6, 0.8, 0.9, 0.93, 0.0, 0.0, 0.0], 5),
    ],
    ids=["in mid-epoch", "after a wobble", "at once", "at the end", "unbalanced", "to zero"],
)
def test_a_collapse_shows_in_a_few_epochs(values, step):
    assert warnings({"val_acc": values}) == [("collapse", step)]


def test_a_running_mean_collapses_soon_after_it_starts_to_slide():
    truth = then(learning(0.1, 0.99, 1100), np.full(900, 0.1))
    found = for_seeds("batch_accuracy", lambda r: so_far_in_epoch(measured(r, truth, 32), 200))
    assert [(kind, 1100 <= step <= 1115) for ((kind, step),) in found] == [("collapse", True)] * 20


def test_steps_are_preferred_to_epochs():
    curves = {"epoch_accuracy": [0.9] * 3 + [0.1] * 3, "batch_accuracy": [0.9] * 30 + [0.1] * 30}
    assert warnings(curves) == [("collapse", 30)]


def test_a_loss_that_returns_to_its_start_with_a_collapse_adds_no_warning():
    curves = {
        "accuracy": then(learning(0.1, 0.99, 50), [0.1] * 30),
        "loss": then(learning(2.3, 0.05, 50), [2.3] * 30),
    }
    assert warnings(curves) == [("collapse", 50)]


HEALTHY_ACCURACY = {
    "batches of 1": lambda r: measured(r, learning(0.1, 0.9, 1000), 1),
    "batches of 2": lambda r: measured(r, learning(0.5, 0.8, 60), 2),
    "batches of 8": lambda r: measured(r, learning(0.5, 0.7, 300), 8),
    "never learns": lambda r: measured(r, np.full(200, 0.5), 16),
    "never learns 10 classes": lambda r: measured(r, np.full(40, 0.1), 8),
    "1000 classes, early on": lambda r: 100 * measured(r, learning(0.001, 0.01, 500), 256),
    "a tiny validation set": lambda r: measured(r, learning(0.5, 0.8, 15), 20),
    "unsteady validation": lambda r: learning(0.3, 0.85, 30) - r.exponential(0.06, 30).clip(0, 0.3),
    "overfits": lambda r: measured(r, then(learning(0.5, 0.8, 5), np.linspace(0.8, 0.55, 25)), 999),
    "overfits for long": lambda r: measured(
        r, then(learning(0.5, 0.75, 100), np.linspace(0.75, 0.52, 900)), 256
    ),
    "learning-rate drops": lambda r: measured(
        r, then(learning(0.1, 0.6, 30), learning(0.7, 0.8, 30), learning(0.85, 0.9, 30)), 500
    ),
    "warm restarts": lambda r: measured(r, np.tile(learning(0.5, 0.92, 40), 4)[:-36], 1000),
    "a dip that mends": lambda r: measured(
        r, then(learning(0.1, 0.95, 100), [0.1] * 20, learning(0.1, 0.95, 60)), 100
    ),
    "a harder task": lambda r: measured(
        r, then(learning(0.1, 0.95, 200), learning(0.2, 0.55, 100, speed=2)), 128
    ),
    "harder augmentation": lambda r: measured(r, then(learning(0.1, 0.85, 200), [0.52] * 99), 128),
    "drifts": lambda r: (learning(0.3, 0.6, 500) + wander(r, 500, 0.08)).clip(0, 1),
    "running means": lambda r: so_far_in_epoch(measured(r, learning(0.5, 0.7, 600), 4), 100)[:-97],
    "one bad last point": lambda r: then(measured(r, learning(0.1, 0.95, 50), 500), [0.1]),
}


@pytest.mark.parametrize("kind", HEALTHY_ACCURACY)
def test_a_healthy_accuracy_gets_no_warning(kind):
    assert for_seeds("accuracy", HEALTHY_ACCURACY[kind]) == [[]] * len(SEEDS)


@pytest.mark.parametrize("tag", ["top1_error", "acc_loss", "D_acc", "domain_accuracy", "acc_gap"])
def test_a_curve_that_is_meant_to_fall_is_no_collapse(tag):
    assert warnings({tag: [0.9] * 20 + [0.1] * 20}) == []


DIVERGING = {  # the curve, and the steps within which the rise must be placed
    "blows up": (then(learning(2.3, 0.3, 300), 0.3 * 1.2 ** np.arange(100)), 300, 320),
    "blows up as the log ends": (then(learning(2.3, 0.3, 5000), [9, 1e3, 1e5, 1e9]), 5000, 5000),
    "never falls": (2.3 * 1.05 ** np.arange(200), 1, 25),
    "in five epochs": (np.array([2.3, 40, 1e4, 1e9, 1e20]), 1, 1),
    "sticks at the clipped maximum": (then(learning(2.3, 0.2, 20), [14.5] * 10), 20, 20),
    "a language model": (then(learning(10.8, 3, 2000), [7.6] * 500), 2000, 2000),
    "dead units": (then(learning(2.3, 0.3, 400), [9, 30, 5], [2.3] * 200), 400, 400),
    "a small loss": (then(learning(0.05, 0.001, 100), [3.0] * 30), 100, 100),
    "from below zero": (then(learning(1, -3, 100), 2.0 ** np.arange(20)), 100, 104),
    "has no floor": (0.7 - 1.1 ** np.arange(150) + 1, 1, 30),
}


@pytest.mark.parametrize("kind", DIVERGING)
def test_a_diverging_loss_is_named_where_it_leaves_its_history(kind):
    truth, first, last = DIVERGING[kind]
    found = for_seeds("train/loss", lambda random: jitter(random, truth, 0.05))
    placed = [[(kind, first <= step <= last) for kind, step in one] for one in found]
    assert placed == [[("loss_divergence", True)]] * len(SEEDS)


HEALTHY_LOSS = {
    "heavy tails": lambda r: jitter(r, learning(2.3, 0.05, 1000), 1.5),
    "short and noisy": lambda r: jitter(r, learning(1, 0.5, 12), 0.4),
    "flat": lambda r: jitter(r, np.full(300, 0.69), 0.3),
    "exact zeros": lambda r: r.exponential(learning(1, 0.1, 500)) * (r.random(500) < 0.5),
    "overfits": lambda r: jitter(r, then(learning(0.69, 0.3, 5), np.linspace(0.3, 3, 45)), 0.1),
    "overfits early": lambda r: jitter(r, then([0.4, 0.28], np.linspace(0.3, 0.75, 18)), 0.05),
    "overfits and levels off": lambda r: jitter(
        r, then(learning(2.3, 0.8, 20), learning(0.8, 2.5, 180, speed=4)), 0.05
    ),
    "learning-rate drops": lambda r: jitter(r, np.repeat([2, 1, 0.3, 0.1], 100), 0.2),
    "warm restarts": lambda r: jitter(r, np.tile(learning(1.5, 0.2, 50), 4)[:-45], 0.1),
    "spikes that mend": lambda r: jitter(
        r, then(learning(10, 3, 900), learning(50, 3, 30), [3] * 99), 0.03
    ),
    "a last spike": lambda r: then(jitter(r, learning(2, 0.2, 300), 0.1), [500]),
    "a new task": lambda r: jitter(r, then(learning(2.3, 0.1, 200), learning(2.5, 1, 99, 2)), 0.1),
    "a likelihood below zero": lambda r: learning(3, -900, 400) + r.normal(0, 5, 400),
    "about zero": lambda r: r.normal(0, 0.1, 400),
    "grows with the rewards": lambda r: jitter(r, learning(0.01, 20, 500, speed=2), 0.5),
    "drifts": lambda r: learning(2, 0.6, 500) * np.exp(wander(r, 500, 0.25)),
    "running means": lambda r: so_far_in_epoch(jitter(r, learning(2, 0.5, 600), 0.8), 100)[:-97],
}


@pytest.mark.parametrize("kind", HEALTHY_LOSS)
def test_a_healthy_loss_gets_no_warning(kind):
    assert for_seeds("loss", HEALTHY_LOSS[kind]) == [[]] * len(SEEDS)


@pytest.mark.parametrize("tag", ["kl_loss", "Loss/G", "losses/value_loss", "losses/td_loss"])
def test_a_loss_that_rises_by_design_gets_a_warning_only_when_it_explodes(tag):
    rising = then([0.1] * 5, learning(0.01, 300, 200))
    assert warnings({tag: rising}) == []
    assert [kind for kind, _ in warnings({tag: then(rising, [1e8] * 9)})] == ["loss_divergence"]


def finding_reward(random):
    loss = jitter(random, then(learning(0.02, 2e-5, 40), learning(1, 300, 160, speed=3)), 0.3)
    return loss, then(np.zeros(40), learning(0, 9, 160, speed=3)) + random.normal(0, 1, 200)


@pytest.mark.parametrize("tag", ["rollout/ep_rew_mean", "charts/episodic_return", "Reward"])
def test_a_loss_that_rises_with_the_reward_is_healthy(tag):
    for seed in SEEDS:
        loss, reward = finding_reward(np.random.default_rng(seed))
        assert warnings({"loss": loss}) == [("loss_divergence", 40)]
        assert warnings({"loss": loss, tag: reward}) == []
        assert warnings({"loss": loss}, siblings={tag: reward[::10]}) == []


def test_a_loss_that_runs_away_as_the_reward_is_lost_is_not():
    loss = then(learning(1, 0.1, 100), np.geomspace(5, 1e5, 100))
    reward = then(learning(0, 200, 100), [9] * 100)
    assert warnings({"loss": loss, "reward": reward}) == [("loss_divergence", 100)]


def test_a_validation_loss_that_grows_while_the_accuracy_gains_is_overconfidence():
    curves = {"val_loss": then(learning(0.7, 0.3, 10), np.linspace(0.3, 15, 90))}
    assert [kind for kind, _ in warnings(curves)] == ["loss_divergence"]
    assert warnings(curves | {"val_acc": learning(0.5, 0.9, 100)}) == []


@pytest.mark.parametrize(
    "other", [{"acc_top1": learning(0.2, 0.95, 300)}, {"loss": learning(4, 0.3, 300)}]
)
def test_a_rank_that_falls_while_the_run_gains_is_no_collapse(other):
    rank = {"acc_mean_pos": 1.5 + 45 / np.arange(1, 301) ** 2}
    assert warnings(rank | other) == warnings(rank, siblings=other) == []


def test_one_class_may_be_lost_but_not_along_with_the_loss():
    curves = {
        "acc/rare_class": then(learning(0.1, 0.8, 50), [0.0] * 50),
        "acc/all": learning(0.1, 0.9, 100),
        "loss": learning(2.3, 0.3, 100),
    }
    assert warnings(curves) == []
    worse = {"val_loss": then(learning(2.3, 0.5, 50), [5.0] * 50)}
    assert warnings(curves, siblings=worse) == [("collapse", 50)]


def test_the_work_for_each_tag_does_not_grow_with_the_number_of_tags(monkeypatch):
    def comparisons(tags):
        calls = []
        monkeypatch.setattr(rules, "_trend", lambda *args: calls.append(args) or 0)
        warnings({f"acc/class_{n}": [0.9] * 9 + [0.0] * 9 for n in range(tags)})
        return len(calls)

    assert 0 < comparisons(200) <= 11 * comparisons(20)
