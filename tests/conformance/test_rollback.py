"""Getting a run back, and being told, whatever the framework."""

import numpy as np
import pytest

from tb_nan_plugin import load
from tb_nan_plugin.recording.policy import rollback
from tests.conformance.training import STEP, Setup, batches, recorded

BAD = 100


@pytest.fixture(autouse=True)
def snapshots_cost_nothing(monkeypatch):
    monkeypatch.setattr(rollback, "_PATIENCE", 0)


def data(steps, outliers=()):
    x, noise = np.random.default_rng(0).normal(size=(2, steps, 8, 4)).astype("float32")
    y = x + 0.3 * noise
    y[list(outliers), 0] += 3e4
    return list(zip(x, y, strict=True))


def same(one, other):
    return all(np.array_equal(a, b) for a, b in zip(one, other, strict=True))


def test_a_harmful_update_is_taken_back_bit_for_bit(adapter, tmp_path):
    training, states, told = adapter.Training(Setup(rate=0.01)), [], []
    with training.monitor(tmp_path, rollback=True, on_event=told.append) as monitor:
        for batch in data(200, [BAD]):
            loss = training.step(*batch)
            states.append(training.state())
        assert not monitor.should_stop
    verdict = load(tmp_path)["numerics"].verdict
    (back,) = verdict.rollbacks
    assert BAD - 70 < back.to_step <= BAD - 20 < BAD < back.step <= BAD + 25
    assert same(states[back.step], states[back.to_step - 1])
    assert float(loss) < 0.2 and not verdict.stands
    assert f"Steps {back.to_step} to {back.step} were taken back" in str(verdict)
    assert told[-1].rollbacks == verdict.rollbacks


def test_no_checkpoint_is_advised_for_a_failure_that_is_rolled_back(adapter, tmp_path, capfd):
    spoilt = data(140)
    spoilt[BAD][1][0] += 1e15
    verdict = recorded(adapter.Training(Setup(rate=1e-2)), tmp_path, spoilt, rollback=True).verdict
    printed = capfd.readouterr().err
    assert verdict.failure and len(verdict.rollbacks) == 1
    assert printed.count("Cause ") == 1 and "a checkpoint" not in " ".join(printed.split())


def test_a_clean_run_is_as_without_it(adapter, tmp_path):
    pair = [adapter.Training(Setup(rate=0.01, adam=True)) for _ in range(2)]
    run = recorded(pair[0], tmp_path / "with", data(80), rollback=True)
    recorded(pair[1], tmp_path / "without", data(80), on_failure="skip")
    assert run.verdict.rollbacks == [] and same(*(training.state() for training in pair))


def test_it_gives_up_with_the_good_weights(adapter, tmp_path):
    training = adapter.Training(Setup(rate=0.01))
    with training.monitor(tmp_path, rollback=True) as monitor:
        for batch in data(400, range(BAD, 400, 26)):
            training.step(*batch)
            if monitor.should_stop:
                break
    assert float(training.evaluate(*data(1)[0])) < 0.2
    verdict = load(tmp_path)["numerics"].verdict
    assert (len(verdict.rollbacks), verdict.attempts[0].ended) == (3, "stopped")


def test_bad_data_is_skipped_and_costs_no_rollback(adapter, tmp_path):
    spoilt = [
        (x * np.float32(np.nan if 50 <= n < 70 else 1), y) for n, (x, y) in enumerate(data(90))
    ]
    verdict = recorded(adapter.Training(Setup(rate=0.01)), tmp_path, spoilt, rollback=True).verdict
    assert (verdict.failure.outcome, verdict.rollbacks) == ("recovered", [])


def test_a_host_with_no_room_is_said_at_the_start(adapter, tmp_path, monkeypatch):
    monkeypatch.setattr(rollback, "_free_memory", lambda: 10)
    with pytest.warns(RuntimeWarning, match="cannot be rolled back: its snapshots need"):
        recorded(adapter.Training(Setup()), tmp_path, data(1), rollback=True)


def test_the_program_can_ask_and_a_listener_that_raises_ends_nothing(adapter, tmp_path):
    def listener(verdict):
        told.append(verdict.failure.step)
        raise OSError("no network")

    training, told = adapter.Training(Setup()), []
    with training.monitor(tmp_path, on_failure="skip", on_event=listener) as monitor:
        assert monitor.verdict.last_step is None
        with pytest.warns(RuntimeWarning, match="on_event raised OSError"):
            for batch in batches(x=np.nan, steps=6):
                training.step(*batch)
        assert monitor.verdict.last_step == load(tmp_path)["numerics"].verdict.last_step == 5
    assert told == [STEP] == [monitor.verdict.failure.step]
