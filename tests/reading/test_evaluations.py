"""A failing evaluation is explained as a training step is."""

import dataclasses
import zlib

import pytest

from tb_nan_plugin.format import documents, events
from tb_nan_plugin.format.notes import Evaluation, OddValues
from tests import logs
from tests.reading.trainings import (
    X,
    bad_evaluation,
    evaluate,
    poisoned,
    text_of,
    train,
    verdict_of,
)


def test_a_bad_validation_target_is_named_beside_finite_training(tmp_path):
    odd = (OddValues("y", "non_finite", (5,), ((5, 0),)),)
    bad = bad_evaluation(9, epoch=0, batch=2, odd=odd, examples=((5, 37),))
    train(tmp_path, range(20), notes=[bad])
    verdict = verdict_of(tmp_path)
    failure = verdict.failure
    assert (failure.during, failure.step, failure.cause) == ("validation", 9, "bad_target")
    assert (failure.rows, failure.examples, failure.index, failure.batch) == ([5], [37], [5, 0], 2)
    assert (failure.outcome, verdict.stands) == ("ongoing", True)
    assert text_of(tmp_path).startswith(".: training was fine; validation FAILED after step 9")
    assert "Training itself was finite" in text_of(tmp_path)


@pytest.mark.parametrize(("clean", "stands"), [("validation", False), ("prediction", True)])
def test_a_clean_pass_of_the_same_kind_ends_the_failure(tmp_path, clean, stands):
    train(tmp_path, range(20), notes=[bad_evaluation(9), Evaluation(19, clean)])
    assert verdict_of(tmp_path).stands is stands


def test_failing_evaluations_are_one_failure_until_one_is_clean(tmp_path):
    notes = [bad_evaluation(4), bad_evaluation(9), Evaluation(14, "validation"), bad_evaluation(19)]
    train(tmp_path, range(20), notes=notes)
    found = [(failure.step, failure.outcome) for failure in verdict_of(tmp_path).failures]
    assert found == [(4, "recovered"), (19, "ongoing")]


def test_a_failing_training_step_comes_before_any_evaluation(tmp_path):
    train(tmp_path, range(20), notes=[bad_evaluation(4)])
    poisoned(tmp_path, range(20), at=15, notes=[bad_evaluation(9)])
    verdict = verdict_of(tmp_path)
    assert (verdict.failure.step, verdict.failure.during) == (15, "training")
    assert [failure.step for failure in verdict.failures] == [4, 9, 15]
    assert not any("itself was finite" in line for line in verdict.failures[1].evidence)


@pytest.mark.parametrize("during", ["validation", "prediction"])
def test_a_log_may_hold_nothing_but_an_evaluation(tmp_path, command, during):
    evaluate(tmp_path, Evaluation(0, during))
    assert (verdict_of(tmp_path).status, command("check", tmp_path)[0]) == ("healthy", 0)
    evaluate(tmp_path, bad_evaluation(0, during, row=X))
    verdict = verdict_of(tmp_path)
    assert (verdict.failure.during, verdict.failure.cause) == (during, "bad_input")
    assert (verdict.first_step, len(verdict.attempts)) == (None, 2)
    assert "Training itself" not in text_of(tmp_path)


def test_evaluations_of_the_same_model_belong_to_its_training(tmp_path):
    evaluate(tmp_path, Evaluation(0, "validation"))
    train(tmp_path, range(10), ended="stopped", continues=True)
    evaluate(tmp_path, bad_evaluation(9, "prediction"), continues=True)
    (attempt,) = verdict_of(tmp_path).attempts
    assert (attempt.ended, attempt.failure.during) == ("stopped", "prediction")


def test_evaluating_another_model_mends_no_training(tmp_path):
    poisoned(tmp_path, range(10), at=5)
    evaluate(tmp_path, Evaluation(0, "validation"))
    assert verdict_of(tmp_path).stands


def test_a_batch_whose_rows_do_not_match_its_tensors_is_damage(tmp_path):
    note = bad_evaluation(9)
    with pytest.raises(ValueError, match="a row of statistics"):
        dataclasses.replace(note.bad, values=note.bad.values[1:])
    text = zlib.decompress(documents.dump(note)).replace(b'"values":[[', b'"values":[[0,')
    logs.append(train(tmp_path, range(10)), events.record("evaluation", zlib.compress(text), 9, 1))
    assert "a malformed Evaluation record" in verdict_of(tmp_path).gaps[0].reason
