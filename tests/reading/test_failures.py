"""Every separate failure is listed, with its place in the data and a true outcome."""

import dataclasses

import numpy as np
import pytest

from tb_nan_plugin.diagnosis import attempt, explain
from tb_nan_plugin.diagnosis.causes.base import Cause
from tb_nan_plugin.diagnosis.diagnose import diagnose
from tb_nan_plugin.format import block, events, files, stats
from tb_nan_plugin.format.notes import End, OddValues, OriginOp, Place, Replay, Rescue
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.reading.index import read_all
from tests import logs
from tests.reading.trainings import (
    BAD_X,
    BAD_Y,
    POISON,
    TENSORS,
    poisoned,
    text_of,
    train,
    verdict_of,
)


def skipping(folder, steps, bad, **options):
    """The rows of a step that is undone may show weights that were then put back."""
    nans, notes = [([*BAD_X, *POISON], bad)], [Rescue(step) for step in bad]
    return train(folder, steps, nans, notes, on_failure="skip", **options)


@pytest.mark.parametrize("per_block", [3, None])
def test_each_stretch_of_failing_steps_is_one_failure(tmp_path, per_block):
    skipping(tmp_path, range(900), [4, *range(250, 600), 601, 899], per_block=per_block)
    verdict = verdict_of(tmp_path)
    assert [failure.step for failure in verdict.failures] == [4, 250, 601, 899]
    assert {(f.cause, f.outcome) for f in verdict.failures} == {("bad_input", "recovered")}
    assert not verdict.stands
    assert [note[:21] for note in verdict.notes] == ["353 steps were undone"]


def test_the_list_of_failures_has_a_limit_and_the_outcome_has_none(tmp_path):
    bad = range(0, 600, 2)
    nans = [(BAD_X, bad), (POISON, range(700, 710))]
    train(tmp_path, range(710), nans, [Rescue(step) for step in bad])
    verdict = verdict_of(tmp_path)
    assert [failure.step for failure in verdict.failures] == list(range(0, 100, 2))
    assert (verdict.failure.outcome, verdict.stands) == ("poisoned", True)
    assert any("more failures than the first 50" in note for note in verdict.notes)


def test_a_later_failure_has_its_own_cause_and_outcome(tmp_path):
    train(tmp_path, range(20), [(BAD_X, [4]), (BAD_Y, [9]), (POISON, range(9, 20))], [Rescue(4)])
    verdict = verdict_of(tmp_path)
    found = [(failure.cause, failure.outcome) for failure in verdict.failures]
    assert found == [("bad_input", "recovered"), ("bad_target", "poisoned")]
    assert (verdict.failure.step, verdict.failure.outcome) == (4, "poisoned")
    assert text_of(tmp_path).startswith(".: FAILED at step 9")  # It is the one that stands.
    assert "Also Failed at step 4" in text_of(tmp_path)


def test_a_tag_that_is_logged_now_and_then_fails_in_one_stretch(tmp_path):
    path = logs.new_file(tmp_path)
    for step in range(100):
        logs.append(path, logs.scalar_record("loss", step, 1.0))
        if step % 10 == 9:
            logs.append(path, logs.scalar_record("val_loss", step, np.nan if step > 30 else 1.0))
    (failure,) = verdict_of(tmp_path).failures
    assert (failure.step, failure.during) == (39, "validation")


def test_a_poisoned_run_is_not_read_to_its_end(tmp_path, monkeypatch):
    poisoned(tmp_path, range(100 * 256), at=5)
    log, lengths, read = read_all(tmp_path).runs["."], [], files.read
    monkeypatch.setattr(files, "read", lambda *where: lengths.append(where[2]) or read(*where))
    assert len(log.verdict.failures) == 1
    assert len(lengths) < 10  # of 100 blocks


@pytest.mark.parametrize(
    ("rescue", "outcome", "words"),
    [
        (Rescue(9), "recovered", "as they were before it"),
        (Rescue(9, lost_from=6), "recovered", "steps 6 to 8 were lost"),
        (Rescue(9, standing=("critic",)), "recovered", "update of critic ran first, and stands"),
        (Rescue(9, poisoned=True), "poisoned", "only a checkpoint can mend them"),
    ],
)
def test_the_outcome_is_what_a_rescue_left(tmp_path, rescue, outcome, words):
    poisoned(tmp_path, range(10), at=9, notes=[rescue], ended=End(9, "stopped", "step 9 failed"))
    assert verdict_of(tmp_path).failure.outcome == outcome
    assert words in text_of(tmp_path) and "because step 9 failed" in text_of(tmp_path)


@pytest.mark.parametrize(
    ("undone", "found"), [([3, 7], ["recovered", "recovered"]), ([], ["ongoing"])]
)
def test_an_optimizer_that_overflows_poisons_no_weight(tmp_path, undone, found):
    """Its row is recorded only in the steps where it overflows."""
    tensors = [*TENSORS, Tensor("gradients:optimizer_state", "weight", traits=("optimizer_state",))]
    values = logs.steady(tensors, 10)
    values[stats.POSINF, -1] = 1
    path = train(tmp_path, range(10), notes=map(Rescue, undone))
    logs.append(path, logs.schema_record(tensors, id=1))
    logs.append(
        path, events.record(events.BLOCK, block.encode(1, np.array([3, 7]), values[..., :2]), 3, 1)
    )
    assert [failure.outcome for failure in verdict_of(tmp_path).failures] == found


def test_skips_that_stopped_training_still_stand(tmp_path):
    skipping(tmp_path, range(60), range(10, 60), ended="stopped")
    verdict = verdict_of(tmp_path)
    assert (verdict.failure.outcome, verdict.stands) == ("ongoing", True)


def test_weights_that_a_callback_put_back_are_not_poisoned(tmp_path):
    poisoned(tmp_path, range(10), at=5, ended=End(9, "finished", poisoned=False))
    assert verdict_of(tmp_path).failure.outcome == "recovered"


def test_after_a_divergence_the_weights_that_were_kept_are_ruined(tmp_path, monkeypatch):
    cause = Cause("divergence", "It grew.", [], "Lower the rate.", onset=3)
    monkeypatch.setattr(explain, "find_cause", lambda *_: cause)
    train(tmp_path, range(10), [(BAD_X, [9])], [Rescue(9)], ended="stopped")
    verdict = verdict_of(tmp_path)
    assert "already ruined" in verdict.failure.fix and "before step 3" in verdict.failure.fix
    assert (verdict.failure.outcome, verdict.stands) == ("recovered", True)


@pytest.mark.parametrize(
    ("replay", "rows", "examples", "index"),
    [([], [1, 8], [40, 100], [1, 0]), ([Replay(6, rows=(8,))], [8], [100], [8, 2])],
    ids=["no replay", "the replay finds one row harmless"],
)
def test_the_example_and_its_column_are_named(tmp_path, replay, rows, examples, index):
    odd = OddValues("x", "non_finite", (1, 8), ((1, 0), (8, 2)))
    place = Place(6, epoch=1, batch=2, odd=(odd,), examples=((1, 40), (8, 100)))
    poisoned(tmp_path, range(10), at=6, notes=[place, *replay])
    failure = verdict_of(tmp_path).failure
    assert (failure.rows, failure.examples, failure.index) == (rows, examples, index)
    assert (failure.epoch, failure.batch) == (1, 2)
    assert "epoch 2, batch 2 (from 0), example" in text_of(tmp_path)


@pytest.mark.parametrize("captures", [False, True])
def test_a_streamed_batch_is_to_be_had_with_capture_dir(tmp_path, captures):
    notes = [Place(6, streamed=True), Replay(6, rows=(8,))]
    poisoned(tmp_path, range(10), at=6, notes=notes, captures=captures)
    assert ("capture_dir" in verdict_of(tmp_path).failure.fix) is not captures


def test_where_the_line_is_only_the_call_to_fit_the_loss_leads(tmp_path):
    origin_op = OriginOp(
        "Log", "nan", "float32", ("-1.0",), 1, "a.py", 3, "model.fit(x, y)", "poisson"
    )
    replay = Replay(6, origin_op=dataclasses.replace(origin_op, through_fit=True), like=2)
    poisoned(tmp_path, range(10), at=6, rows=[], notes=[replay])
    text = text_of(tmp_path)
    assert "Log in the loss, inside poisson, run from a.py:3" in text and "model.fit(x" not in text
    assert "not replayed itself: it fails as step 2 did" in text


def test_a_failure_in_a_tag_by_epoch_says_so_and_is_never_expected(tmp_path):
    logs.write_scalars(tmp_path, {"epoch_loss": [2, 1, np.nan], "epoch_mae": [2, 1, np.nan]})
    assert text_of(tmp_path).startswith(".: FAILED in epoch 3")
    logs.write_scalars(tmp_path, {"batch_loss": [1] * 25 + [np.nan] * 5})
    assert text_of(tmp_path).startswith(".: FAILED at step 25")
    assert "expected" not in text_of(tmp_path)


@pytest.mark.parametrize(
    ("tag", "said"),
    [("Loss/epoch", "in epoch 2"), ("loss_epoch", "at step 2"), ("loss vs tokens", "at step 2")],
)
def test_only_a_tag_that_counts_epochs_is_said_to(tmp_path, tag, said):
    logs.write_scalars(tmp_path, {tag: [2, 1, np.nan]})
    assert text_of(tmp_path).startswith(f".: FAILED {said}")


@pytest.mark.parametrize("rule", ["find_origin", "find_cause"])
def test_a_rule_that_crashes_costs_only_the_cause(tmp_path, monkeypatch, lenient, rule):
    monkeypatch.setattr(explain, rule, lambda *_: 1 / 0)
    poisoned(tmp_path, range(10), at=6)
    failure = verdict_of(tmp_path).failure
    assert (failure.step, failure.cause, failure.outcome) == (6, "unknown", "poisoned")
    assert "ZeroDivisionError" in failure.evidence[0]


@pytest.mark.parametrize(
    ("module", "rule"),
    [(explain, "find_cause"), (attempt, "warnings_in"), (attempt.remarks, "of_recorder")],
)
def test_a_rule_that_crashes_is_not_hidden_from_the_tests(tmp_path, monkeypatch, module, rule):
    monkeypatch.setattr(module, rule, lambda *_: 1 / 0)
    poisoned(tmp_path, range(10), at=6)
    with pytest.raises(ZeroDivisionError):
        verdict_of(tmp_path)


@pytest.mark.usefixtures("lenient")
def test_a_warning_that_crashes_leaves_the_failure_and_no_claim_of_health(tmp_path, monkeypatch):
    monkeypatch.setattr(attempt, "warnings_in", lambda *_: 1 / 0)
    poisoned(tmp_path, range(10), at=6)
    train(tmp_path, range(10))
    assert [one.status for one in verdict_of(tmp_path).attempts] == ["failed", "warning"]


def test_the_training_process_hears_only_of_its_latest_failure(tmp_path):
    train(tmp_path, range(20), [(BAD_X, [4]), (BAD_Y, [19])], [Rescue(4), Rescue(19)])
    verdict = diagnose(read_all(tmp_path).runs["."].timelines, finished=False, since=5)
    assert [(failure.step, failure.cause) for failure in verdict.failures] == [(19, "bad_target")]
    assert [note[:18] for note in verdict.notes] == ["Step 19 was undone"]
