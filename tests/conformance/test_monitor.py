"""What a Monitor promises, whatever the framework."""

import contextlib
import re

import numpy as np
import pytest

from tb_nan_plugin import NumericsError, load
from tests.conformance.training import ROW, STEP, Setup, batches, recorded, squared_error

_rng = np.random.default_rng(0)
HIDDEN, HEAD = (_rng.normal(size=shape).astype("float32") for shape in ((4, 6), (6, 4)))


@pytest.fixture
def training(adapter):
    setup = Setup(lambda ops, h: ops.tanh(h), hidden=HIDDEN, head=HEAD, rate=0.01, adam=True)
    return adapter.Training(setup)


def test_the_rows_have_the_same_names_and_numbers(training, tmp_path):
    x, y = batches(steps=6)[0]
    middle = np.tanh(x @ HIDDEN)
    error = middle @ HEAD - y
    at_head = 2 * error / error.size
    at_hidden = at_head @ HEAD.T * (1 - middle**2)
    total = np.hypot(np.linalg.norm(middle.T @ at_head), np.linalg.norm(x.T @ at_hidden))
    run = recorded(training, tmp_path, batches(steps=6))
    wanted = {
        ("x", "input"): np.linalg.norm(x),
        ("middle", "activation"): np.linalg.norm(middle),
        ("loss", "loss"): np.mean(error**2),
        ("hidden", "gradient"): np.linalg.norm(at_hidden),
        ("gradients", "gradient"): total,
        ("gradients", "clip"): 1.0,
        ("gradients:global_clipnorm", "clip"): 1.0,
        ("gradients:learning_rate", "weight"): 0.01,
    }
    assert {row: run.series(*row).norm[0] for row in wanted} == pytest.approx(wanted, rel=1e-4)
    assert run.series("weights").step.tolist() == list(range(6))
    assert (run.verdict.status, run.verdict.attempts[0].ended) == ("healthy", "finished")


@pytest.mark.parametrize("on_failure", ["skip", "stop", "raise"])
def test_a_guard_leaves_the_state_as_it_was_and_captures_the_batch(training, on_failure, tmp_path):
    data = batches(x=np.nan)
    raised = pytest.raises(NumericsError) if on_failure == "raise" else contextlib.nullcontext()
    with training.monitor(tmp_path, on_failure=on_failure, capture_dir=tmp_path) as monitor:
        for batch in data[:STEP]:
            training.step(*batch)
        before = training.state()
        with raised:
            training.step(*data[STEP])
    np.testing.assert_equal(training.state(), before)
    assert monitor.should_stop == (on_failure != "skip")
    np.testing.assert_equal(
        np.load(tmp_path / "step_3.npz", allow_pickle=False)["x"], data[STEP][0]
    )
    found = load(tmp_path)["numerics"].verdict.failure
    assert (found.step, found.cause, found.outcome) == (STEP, "bad_input", "recovered")


def test_skip_holds_updates_however_long_they_fail(training, tmp_path, capsys):
    ((x, y),) = batches(steps=1)
    with training.monitor(tmp_path, on_failure="skip", replay=False) as monitor:
        training.step(x, y)
        before = training.state()
        for _ in range(210):
            training.step(x * np.nan, y)
    np.testing.assert_equal(training.state(), before)
    assert not monitor.should_stop
    assert re.findall(r"All (\d+) steps from step 1 on", capsys.readouterr().err) == ["50", "200"]
    verdict = load(tmp_path)["numerics"].verdict
    assert (verdict.last_step, verdict.attempts[0].ended) == (210, "finished")
    assert (verdict.status, verdict.failure.outcome, verdict.stands) == ("failed", "ongoing", True)


def test_an_evaluation_is_reported_and_is_no_step(training, tmp_path):
    with training.monitor(tmp_path, on_failure="raise"):
        for batch, held_out in zip(batches(steps=6), batches(y=np.nan, steps=6), strict=True):
            training.step(*batch)
            training.evaluate(*held_out)
    verdict = load(tmp_path)["numerics"].verdict
    found = verdict.failure
    assert (found.during, found.step, found.cause) == ("validation", STEP, "bad_target")
    assert (found.rows, found.index) == ([ROW], [ROW, 0])
    assert verdict.last_step == 5


LOSSES = {
    "a mean": squared_error,
    "a weighted sum": lambda ops, z, y: 0.5 * squared_error(ops, z, y) + ops.sum(z * z) / 100 + 1,
    "a root": lambda ops, z, y: ops.sqrt(ops.mean(ops.sum(ops.transpose(z - y) ** 2, axis=0))),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_the_row_that_carries_a_spike_is_named(adapter, loss, tmp_path):
    data = batches(steps=60)
    data[55][1][ROW] = 1e3
    verdict = recorded(adapter.Training(Setup(loss=LOSSES[loss])), tmp_path, data).verdict
    assert [(one.kind, one.step, one.rows) for one in verdict.warnings] == [("spike", 55, [ROW])]


def test_a_wrong_option_is_refused_alike(training, tmp_path):
    with pytest.raises(ValueError, match="on_failure='halt'"):
        training.monitor(tmp_path, on_failure="halt")
