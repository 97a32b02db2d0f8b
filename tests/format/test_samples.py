"""The committed log of each format version, from write_sample.py, must stay readable."""

import re
from pathlib import Path

import numpy as np
import pytest

from tb_nan_plugin import load
from tb_nan_plugin.format.schema import FORMAT_VERSION

HERE = Path(__file__).parent


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def runs(request):
    return load(HERE / f"version_{request.param}")


def test_the_callbacks_blocks_and_notes_are_read(runs):
    run = runs["callback/numerics"]
    verdict, failure = run.verdict, run.verdict.failure
    assert (verdict.first_step, verdict.last_step, verdict.gaps) == (0, 71, [])
    assert (failure.step, failure.cause, failure.outcome) == (70, "log_of_zero", "poisoned")
    assert (failure.op.type, failure.rows) == ("Log", [2])
    assert failure.op.file == "tests/format/write_sample.py"
    assert "unguarded_log" in [warning.kind for warning in verdict.warnings]
    assert run.series("head").gap[[0, 69, 70]] == pytest.approx([1, 1, 200], rel=1e-3)
    assert run.series("loss").max[0] == pytest.approx(np.log(1 + np.exp(-1)))


def test_short_blocks_and_their_page_are_read(runs):
    run = runs["slow/numerics"]
    assert (run.series("x").max.tolist(), run.verdict.gaps) == (list(range(350)), [])
    assert b"1 page\n" in next((HERE / "version_1" / "slow").rglob("*.sample")).read_bytes()


def test_summary_calls_are_read(runs):
    run = runs["calls"]
    assert (run.verdict.failure, run.verdict.gaps) == (None, [])
    assert run.series("gradients").norm == pytest.approx([4, 3.4, 2.8, 2.24, 1.792])
    assert run.series("gradients", "clip").norm == pytest.approx([3, 3, 2.8, 2.24, 1.792])
    logits, output = run.series("logits"), run.series("output")
    assert (logits.neginf[0], logits.gap[0]) == (1, 7)
    assert (output.zeros[0], output.ones[0], output.zero_rows[0]) == (3, 1, 1)


def test_a_sessions_summaries_are_read(runs):
    x = runs["session"].series("x")
    assert (x.norm.tolist(), x.posinf.tolist()) == ([5, 10, 1], [0, 0, 1])


def test_a_log_without_the_later_notes_is_complete_and_says_no_ending(runs):
    for name in ("callback/numerics", "slow/numerics"):
        (attempt,) = runs[name].verdict.attempts
        assert attempt.ended is None and not attempt.unclosed
        assert "incomplete" not in [warning.kind for warning in attempt.warnings]


def test_endings_places_and_evaluations_are_read():
    verdict = load(HERE / "version_1_extended")["attempts/numerics"].verdict
    assert [(a.last_step, a.ended) for a in verdict.attempts] == [(1, "stopped"), (5, "finished")]
    assert [(f.step, f.during, f.epoch, f.examples, f.index) for f in verdict.failures] == [
        (1, "training", 0, [6], [2, 1]),
        (1, "training", 0, [6], [2, 1]),
        (2, "validation", 0, [1], [1, 0]),
        (4, "training", 1, [6], [2, 1]),
    ]
    assert verdict.warnings == verdict.gaps == []


def test_a_packed_call_is_read():
    folder = HERE / "version_1_extended" / "packed"
    run = load(folder)["."]
    assert (run.series("many/t07").max[0], run.series("many/t19").posinf[0]) == (7, 1)
    assert b"1 packed\n" in next(folder.iterdir()).read_bytes()


def test_spikes_trials_and_sampled_rows_are_read():
    run = load(HERE / "version_1_tried")["spike/numerics"]
    (spike,), failure = run.verdict.spikes, run.verdict.failure
    assert (spike.step, spike.skipped, spike.rows, spike.examples) == (70, True, [1], [281])
    assert (failure.step, failure.cause, failure.examples) == (75, "division_by_zero", [302])
    assert failure.trials[0].cured and "sqrt" in failure.fix
    assert run.series("0", "activation").step[-3:].tolist() == [50, 70, 75]


def test_a_loss_that_was_sighted_just_before_a_kill_is_read():
    failure = load(HERE / "version_1_tried")["killed/numerics"].verdict.failure
    assert (failure.step, failure.during) == (2, "training")


def test_pooled_rows_and_a_file_with_no_schema_are_read():
    runs = load(HERE / "version_1_pooled" / "single")
    x = runs["fit/numerics"].series("x")
    assert (x.step[np.isfinite(x.max)].tolist(), x.min[7], x.max[7], x.nan[10]) == ([7], 0, 7, 1)
    failure = runs["evaluate/numerics"].verdict.failure
    assert (failure.during, failure.examples) == ("validation", [10])
    (path,) = (HERE / "version_1_pooled" / "single" / "evaluate").rglob("*.sample")
    assert b"1 schema\n" not in path.read_bytes()


def test_the_reader_in_the_formats_manual_agrees_with_ours():
    manual = (HERE.parent.parent / "docs" / "format.md").read_text()
    names = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    (path,) = (HERE / "version_1" / "callback" / "numerics").iterdir()
    run, count = load(path)["."], 0
    for step, tensor, values in names["rows"](path):
        series = run.series(tensor["name"], tensor["phase"])
        ours = [getattr(series, field)[series.step == step][0] for field in values]
        np.testing.assert_array_equal(list(values.values()), ours)
        count += 1
    assert count == sum(len(run.series(*tensor).step) for tensor in run.tensors) > 700
