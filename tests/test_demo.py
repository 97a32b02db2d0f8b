"""The demo, from its command to the tab. Its failures come by themselves."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from tb_nan_plugin import load

DEMO = Path(__file__).parents[1] / "demo"


def python(*arguments):
    result = subprocess.run(
        [sys.executable, *arguments],
        env={**os.environ, "PYTHONPATH": str(DEMO), "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    (folder / "terminal").write_text(python(DEMO / "train_all.py", folder).stderr)
    return folder


@pytest.fixture(scope="module")
def runs(logs):
    return load(logs)


def test_the_silent_collapse_is_blamed_on_the_log_in_the_loss(runs):
    run = runs["digits/numerics"]
    failure, loss = run.verdict.failure, run.series("loss")
    assert failure.step == loss.step[(loss.nan + loss.posinf) > 0][0]
    assert (failure.cause, failure.outcome) == ("log_of_zero", "poisoned")
    assert failure.op.file.endswith("digits.py") and "tf.math.log" in failure.op.source
    assert failure.rows
    assert "log_softmax" in failure.fix


def test_the_silent_collapse_is_warned_of_100_steps_ahead(runs, logs):
    verdict = runs["digits/numerics"].verdict
    steps = {warning.kind: warning.step for warning in verdict.warnings}
    assert steps["unguarded_log"] == 0 <= verdict.failure.step - 100
    # How fast the gap grows from there depends on the CPU, as the failing step does.
    gap = runs["digits/numerics"].series("head", "activation").gap
    assert steps["softmax_headroom"] == np.argmax(gap >= 0.8 * 87.336) < verdict.failure.step
    terminal = (logs / "terminal").read_text()
    assert terminal.count("[softmax_headroom]") == 1
    assert terminal.index("[softmax_headroom]") < terminal.index("FAILED")


def test_its_fixed_twin_stays_healthy_past_the_same_gap(runs):
    run = runs["digits_fixed/numerics"]
    assert run.verdict.status == "healthy"
    assert np.max(run.series("head", "activation").gap) > 88


def test_the_finite_suspect_is_a_row_of_zeros_and_the_advised_fix_works(runs, tmp_path):
    failure = runs["relu_output"].verdict.failure
    assert failure.cause == "zero_row" and "from_logits=True" in failure.fix
    python("-c", "import sys, relu_output; relu_output.train(sys.argv[1], fixed=True)", tmp_path)
    verdict = load(tmp_path)["."].verdict
    assert verdict.status == "healthy"
    assert verdict.last_step > failure.step


def test_the_clipping_run_is_healthy_and_clips_some_steps(runs):
    run = runs["clipping"]
    before, after = (run.series("gradients", phase).norm for phase in ("gradient", "clip"))
    assert run.verdict.status == "healthy"
    assert before.min() < 0.6 < before.max()
    assert after == pytest.approx(np.minimum(before, 0.6), rel=1e-4)


def test_the_fit_diverges_and_stops(runs):
    verdict = runs["keras_fit/numerics"].verdict
    assert (verdict.failure.cause, verdict.failure.step) == ("divergence", verdict.last_step)


def test_the_fit_with_corrupt_rows_names_them_and_learns_as_well_as_without(runs, tmp_path):
    verdict = runs["corrupt_rows/numerics"].verdict
    named = {example for failure in verdict.failures for example in failure.examples}
    assert (named, verdict.attempts[0].ended) == ({97, 640, 1203}, "finished")
    # One seed alone moves the accuracy by three points.
    program = (
        "import sys, corrupt_rows\n"
        "for corrupt in (True, False):\n"
        "    print('mean', sum(corrupt_rows.train(sys.argv[1], corrupt, s) for s in range(4)) * 25)"
    )
    output = python("-c", program, tmp_path).stdout
    skipping, clean = map(float, re.findall(r"^mean (.+)", output, re.MULTILINE))
    assert skipping >= max(88, clean - 3)


def test_the_spike_of_a_mistyped_target_is_named_and_skipped_in_each_epoch(runs):
    verdict = runs["mistyped_target/numerics"].verdict
    assert [(spike.skipped, spike.examples) for spike in verdict.spikes] == [(True, [1111])] * 5
    assert verdict.failure is None


def test_the_tab_shows_the_step_and_the_cause(runs, logs, tensorboard, new_tab):
    failure = runs["digits/numerics"].verdict.failure
    tab = new_tab(tensorboard(logs, tensorflow=True)).open(run="digits/numerics")
    verdict = tab.panel("Verdict")
    expect(verdict.get_by_role("heading").first).to_have_text(
        re.compile(rf"failed at step ({failure.step}|{failure.step:,})$")
    )
    expect(verdict).to_contain_text("The loss took log(0).")
    expect(verdict).to_contain_text(f"digits.py:{failure.op.line}")


def test_the_bad_update_is_rolled_back_and_the_run_learns_on(runs):
    run = runs["bad_update/numerics"]
    (back,) = run.verdict.rollbacks
    assert back.to_step <= 300 < back.step and np.median(run.series("loss").max[-20:]) < 0.2
