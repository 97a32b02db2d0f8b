"""Each attempt has its own status, cause and ending, and the text leads with the latest."""

import json

import pytest

from tb_nan_plugin import load
from tb_nan_plugin.diagnosis.text.report import lead
from tb_nan_plugin.format import events, stats
from tb_nan_plugin.format.notes import End, Hazard, Start
from tb_nan_plugin.format.schema import Tensor
from tests import logs
from tests.reading.trainings import (
    BAD_X,
    BAD_Y,
    GRADIENTS,
    TENSORS,
    poisoned,
    text_of,
    train,
    verdict_of,
)


def statuses(command, folder):
    """The exit status for a failure, with --latest, for one that stands, and for a warning."""
    flags = [[], ["--latest"], ["--fail-on", "unrecovered"], ["--fail-on", "warning"]]
    return [command("check", folder, *some)[0] for some in flags]


def test_a_mended_script_reads_healthy_and_keeps_its_earlier_failures(tmp_path, command):
    poisoned(tmp_path, range(20), at=7)
    poisoned(tmp_path, range(20), at=3, rows=BAD_Y)
    train(tmp_path, range(30))
    verdict, text = verdict_of(tmp_path), text_of(tmp_path)
    assert (verdict.status, verdict.failure.step) == ("failed", 7)
    assert [(f.restart, f.cause) for f in verdict.failures] == [(0, "bad_input"), (1, "bad_target")]
    assert [(a.status, a.last_step) for a in verdict.attempts] == [
        ("failed", 19),
        ("failed", 19),
        ("healthy", 29),
    ]
    assert text.startswith(".: recovered (latest of 3 attempts, steps 0 to 29)")
    assert "Attempt 2 (steps 0 to 19): failed at step 3 [bad_target]" in text
    assert "poisoned" not in text and "Fix" not in text
    assert statuses(command, tmp_path) == [1, 0, 0, 1]
    assert "--latest" in command("check", tmp_path)[2]


def test_a_new_fault_is_the_one_that_is_explained(tmp_path, command):
    poisoned(tmp_path, range(20), at=7)
    poisoned(tmp_path, range(20), at=9, rows=BAD_Y)
    assert text_of(tmp_path).startswith(".: FAILED at step 9 (latest of 2 attempts")
    (run,) = json.loads(command("check", tmp_path, "--json", "--latest")[1])["runs"]
    assert (run["failure"]["cause"], run["failure"]["restart"]) == ("bad_target", 1)
    assert (len(run["attempts"]), len(run["failures"])) == (2, 1)
    assert statuses(command, tmp_path) == [1, 1, 1, 1]


@pytest.mark.parametrize(("ended", "outcome"), [("finished", "recovered"), (None, "ongoing")])
def test_a_failure_is_over_once_a_restart_has_finished(tmp_path, ended, outcome):
    train(tmp_path, range(64), [(BAD_X, [63])], ended=None)
    train(tmp_path, range(50, 200), ended=ended)
    verdict = verdict_of(tmp_path)
    assert (verdict.failure.outcome, verdict.stands) == (outcome, False)
    assert [attempt.ended for attempt in verdict.attempts] == [None, ended]
    assert (
        lead(verdict).removeprefix("Finished at step 199. ")
        == "An earlier attempt failed at step 63."
    )


def test_a_job_that_resumes_just_where_it_crashed_is_a_new_attempt(tmp_path):
    train(tmp_path, range(10), ended=End(9, "error", "OSError"))
    train(tmp_path, range(10, 20))
    assert [attempt.ended for attempt in verdict_of(tmp_path).attempts] == ["error", "finished"]
    assert "interrupted by OSError at step 9" in text_of(tmp_path)


@pytest.mark.parametrize(("second", "attempts"), [(range(10, 20), 1), (range(10), 2)])
def test_fine_tuning_is_no_restart(tmp_path, second, attempts):
    train(tmp_path, range(10))
    train(tmp_path, second, continues=True)
    verdict = verdict_of(tmp_path)
    assert (verdict.status, verdict.notes, len(verdict.attempts)) == ("healthy", [], attempts)


@pytest.mark.parametrize(("bad_weights", "attempts"), [((), 2), (("kernel",), 1)])
def test_training_on_after_a_failure_is_a_restart_if_the_weights_were_reloaded(
    tmp_path, bad_weights, attempts
):
    poisoned(tmp_path, range(10), at=5, ended=End(9, "finished", poisoned=True))
    train(tmp_path, range(10, 20), continues=True, bad_weights=bad_weights)
    assert len(verdict_of(tmp_path).attempts) == attempts


def test_the_latest_attempt_does_not_inherit_warnings_or_damage(tmp_path, command):
    old = train(tmp_path, range(10), notes=[Hazard(0, "unguarded_log", None, "Mind the log.")])
    logs.append(old, b"\xff" * 40)
    train(tmp_path, range(10))
    verdict = verdict_of(tmp_path)
    assert {warning.kind for warning in verdict.warnings} == {"unguarded_log", "incomplete"}
    assert (verdict.of_latest().warnings, verdict.of_latest().gaps) == ([], [])
    assert statuses(command, tmp_path) == [0, 0, 0, 1]
    assert command("check", tmp_path, "--latest", "--fail-on", "warning")[0] == 0


def test_writers_side_by_side_are_all_the_latest(tmp_path, command):
    for losses in ([1, 1, float("nan")], [1, 1, 1]):
        points = (
            logs.scalar_record("loss", s, v, wall_time=10.0 * s) for s, v in enumerate(losses)
        )
        logs.append(logs.new_file(tmp_path), b"".join(points))
    assert text_of(tmp_path).startswith(".: FAILED at step 2 (steps 0 to 2)")
    assert statuses(command, tmp_path) == [1, 1, 1, 1]


def test_a_closing_record_that_comes_late_does_not_make_a_rerun_its_rival(tmp_path):
    for path in (poisoned(tmp_path, range(9), at=5), train(tmp_path, range(9))):
        logs.append(path, events.note_record(End(8, "error"), wall_time=60.0))
    assert verdict_of(tmp_path).of_latest().status == "healthy"


def test_the_files_of_one_recording_are_one_attempt_whatever_their_steps(tmp_path):
    start = Start(0, closes=True, weight_norm=float("nan"))
    for first, closing in ((0, []), (9, [End(18, "finished")])):
        path = logs.new_file(tmp_path)
        logs.append(path, logs.schema_record(TENSORS, first, recording="one"))
        logs.append(path, b"".join(logs.block_records(logs.steady(TENSORS, 10), first)))
        logs.append(path, logs.note_records(start, *closing))
    (attempt,) = verdict_of(tmp_path).attempts
    assert (attempt.status, attempt.last_step, attempt.ended) == ("healthy", 18, "finished")


@pytest.mark.parametrize(("closing", "ended"), [([End(9, "finished")], "finished"), ([], None)])
def test_an_attempt_has_ended_when_all_its_workers_have(tmp_path, closing, ended):
    for worker, notes in enumerate([closing, [End(9, "finished")]]):
        notes = [Start(0, closes=True, workers=2), *notes]
        logs.write_blocks(tmp_path, TENSORS, logs.steady(TENSORS, 10), 0, notes, worker)
    assert [attempt.ended for attempt in verdict_of(tmp_path).attempts] == [ended]


def test_sibling_runs_share_the_name_of_their_training(tmp_path):
    for name in ("a/numerics", "a/train", "a/validation", "a/other", "numerics"):
        logs.write_scalars(tmp_path / name, {"loss": [1]})
    trainings = [run.verdict.training for run in load(tmp_path).values()]
    assert trainings == ["a", "a/other", "a", "a", "."]


def test_an_ordinary_run_points_to_ours_beside_it(tmp_path):
    poisoned(tmp_path / "a" / "numerics", range(5), at=2)
    for name in ("a/train", "b/train"):
        logs.write_scalars(tmp_path / name, {"loss": [1, 1, float("nan")]})
    verdicts = {name: run.verdict for name, run in load(tmp_path).items()}
    assert "a/numerics" in verdicts["a/train"].failure.fix
    assert ["Next time" in " ".join(verdicts[n].notes) for n in ("a/train", "b/train")] == [
        False,
        True,
    ]


def test_a_filter_on_runs_changes_no_verdict(tmp_path, command):
    """The series of PyTorch's `add_scalars` are judged together."""
    logs.write_scalars(tmp_path / "metrics_loss", {"metrics": [2, 1]})
    logs.write_scalars(tmp_path / "metrics_best_loss", {"metrics": [float("inf"), 2]})
    status, text, _ = command("check", tmp_path, "--run", "best")
    assert status == 0 and "metrics_loss" not in text


def test_a_stage_without_a_loss_scaler_has_no_skips(tmp_path):
    scaled = [*TENSORS, Tensor("update", "clip", "update")]
    values = logs.steady(scaled, 10)
    values[stats.NAN, GRADIENTS, 2], values[stats.NORM, -1, 2] = 1, float("nan")
    logs.write_blocks(tmp_path, scaled, values, notes=[Start(0)])
    train(tmp_path, range(10, 20), [([GRADIENTS], [15])], continues=True)
    assert [failure.step for failure in verdict_of(tmp_path).failures] == [15]
