"""What a Monitor promises, whatever the framework."""

import contextlib

import numpy as np
import pytest

from tb_nan_plugin import NumericsError, load
from tests.conformance.frameworks import BATCH, HEAD, HIDDEN, PyTorch, TensorFlow


@pytest.fixture(params=[TensorFlow, PyTorch])
def framework(request):
    return request.param


def batches(x=None, y=None):
    """Six batches. Row 5 of step 3 has these features, or this target."""
    features = np.random.default_rng(1).normal(size=(6, BATCH, 4)).astype("float32")
    targets = features.sum(-1, keepdims=True)
    for array, value in ((features, x), (targets, y)):
        if value is not None:
            array[3, 5] = value
    return list(zip(features, targets, strict=True))


def train(training, log_dir, data, **options):
    with training.monitor(log_dir, **options):
        for batch in data:
            training.step(*batch)
    return load(log_dir)["numerics"]


def test_the_rows_have_the_same_names_and_numbers(framework, tmp_path):
    x, y = batches()[0]
    middle = np.tanh(x @ HIDDEN)
    error = middle @ HEAD - y
    at_head = 2 * error / BATCH
    at_hidden = at_head @ HEAD.T * (1 - middle**2)
    total = np.hypot(np.linalg.norm(middle.T @ at_head), np.linalg.norm(x.T @ at_hidden))
    run = train(framework(), tmp_path, batches())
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


@pytest.mark.parametrize("detail", ["full", "light"])
def test_an_infinite_slope_has_its_layer_op_line_and_row(framework, detail, tmp_path):
    found = train(framework(lengths=True), tmp_path, batches(x=0), detail=detail).verdict.failure
    assert (found.step, found.phase, found.layer) == (3, "gradient", "middle")
    assert (found.cause, found.rows, found.outcome) == ("infinite_slope", [5], "poisoned")
    assert found.op.type == framework.sqrt and "sqrt(" in found.op.source


def test_a_bad_target_gets_advice_in_the_framework_s_words(framework, tmp_path):
    found = train(framework(), tmp_path, batches(y=np.nan)).verdict.failure
    assert (found.cause, found.rows, found.index) == ("bad_target", [5], [5, 0])
    assert framework.select in found.fix


@pytest.mark.parametrize("on_failure", ["skip", "stop", "raise"])
def test_a_guard_leaves_the_state_as_it_was_and_captures_the_batch(framework, on_failure, tmp_path):
    training, data = framework(), batches(x=np.nan)
    raised = pytest.raises(NumericsError) if on_failure == "raise" else contextlib.nullcontext()
    with training.monitor(tmp_path, on_failure=on_failure, capture_dir=tmp_path) as monitor:
        for batch in data[:3]:
            training.step(*batch)
        before = training.state()
        with raised:
            training.step(*data[3])
    np.testing.assert_equal(training.state(), before)
    assert monitor.should_stop == (on_failure != "skip")
    np.testing.assert_equal(np.load(tmp_path / "step_3.npz", allow_pickle=False)["x"], data[3][0])
    found = load(tmp_path)["numerics"].verdict.failure
    assert (found.step, found.cause, found.outcome) == (3, "bad_input", "recovered")


def test_an_evaluation_is_reported_and_is_no_step(framework, tmp_path):
    training = framework()
    with training.monitor(tmp_path, on_failure="raise"):
        for batch, held_out in zip(batches(), batches(y=np.nan), strict=True):
            training.step(*batch)
            training.evaluate(*held_out)
    verdict = load(tmp_path)["numerics"].verdict
    found = verdict.failure
    assert (found.during, found.step, found.cause, found.rows) == (
        "validation",
        3,
        "bad_target",
        [5],
    )
    assert verdict.last_step == 5


def test_a_wrong_option_is_refused_alike(framework, tmp_path):
    with pytest.raises(ValueError, match="on_failure='halt'"):
        framework().monitor(tmp_path, on_failure="halt")
