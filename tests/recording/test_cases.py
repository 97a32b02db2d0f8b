"""Whole trainings with a known answer. The answers are model-labelled."""

import importlib
import pkgutil
from pathlib import Path

import pytest

from tests import cases
from tests.recording.training import fit

NAMES = [module.name for module in pkgutil.iter_modules(cases.__path__)]
CAUSES = {
    "adam_epsilon_float16": "epsilon_underflow",
    "all_masked_batch": "division_by_zero",
    "attention_row_fully_masked": "masked_softmax_row",
    "batchnorm_variance_overflow": "normalization_statistics",
    "float16_activation_overflow": "float16_overflow",
    "global_norm_overflow": "clipping_overflow",
    "learning_rate_too_high": "divergence",
    "log_zero_crossentropy": "log_of_zero",
    "nan_input_feature": "bad_input",
    "relu_as_probabilities": "zero_row",
    "rnn_exploding_gradient": "divergence",
    "sqrt_distance_at_zero": "infinite_slope",
    "vae_exp_overflow": "exp_overflow",
    "where_gradient_trap": "unselected_branch",
}


def train(name, log_dir, **options):
    case = importlib.import_module(f"tests.cases.{name}")
    return case, fit(*case.build(), log_dir, fit_options=case.FIT, **options).verdict


def assert_when_and_where(case, verdict):
    truth, failure = case.TRUTH, verdict.failure
    if truth["step"] is None:
        assert verdict.status == "healthy", str(verdict)
    else:
        assert (failure.step, failure.phase) == (truth["step"], truth["phase"]), str(verdict)
        assert truth["layer"] in (failure.layer.split("/") if failure.layer else [None])


@pytest.mark.parametrize("name", NAMES)
def test_the_verdict_is_right_and_the_same_at_light_detail(name, tmp_path):
    case, verdict = train(name, tmp_path / "full")
    assert_when_and_where(case, verdict)
    failure, blame = verdict.failure, getattr(case, "BLAME", {})
    assert (failure and failure.cause) == CAUSES.get(name)
    if "row" in blame:
        assert failure.rows == [blame["row"]]
    if "source" in blame:
        assert Path(failure.op.file).stem == name
        assert blame["source"] in failure.op.source

    _, light = train(name, tmp_path / "light", detail="light")
    assert_when_and_where(case, light)
    for field in ("tensor", "layer", "outcome", "cause", "op", "rows") if failure else ():
        assert getattr(light.failure, field) == getattr(failure, field), field


@pytest.mark.parametrize("name", CAUSES)
def test_without_a_replay_the_layer_is_right_and_no_other_cause_is_claimed(name, tmp_path):
    case, verdict = train(name, tmp_path, replay=False)
    assert_when_and_where(case, verdict)
    assert verdict.failure.op is None
    assert verdict.failure.cause in (CAUSES[name], "unknown", "non_finite_gradient", "overflow")
