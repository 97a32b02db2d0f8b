"""Whole trainings with a known answer. The answers are model-labelled.

TRUTH has the first failing step, its phase and its layer. BLAME has the batch row and a piece of
the guilty line. VERDICT has further keys of the failure, or of the warning that it names.
"""

import importlib
import pkgutil
from pathlib import Path

import pytest

from tests import cases
from tests.tensorflow.training import fit

CASES = {
    module.name: importlib.import_module(f"tests.cases.{module.name}")
    for module in pkgutil.iter_modules(cases.__path__)
}
FAILING = [name for name, case in CASES.items() if case.TRUTH["step"] is not None]
# What the recorded numbers alone show, where it is less than the whole truth.
WITHOUT_REPLAY = {
    "all_masked_batch": {"cause": "unknown"},
    "callback_refits_weights": {"cause": "unknown", "phase": "activation"},
    "one_pass_variance": {"cause": "unknown"},
    "sparsity_regularizer": {"cause": "unknown", "layer": None},
    "sqrt_distance_at_zero": {"cause": "non_finite_gradient"},
    "validation_only_nan_target": {"cause": "unknown", "phase": "loss"},
    "vae_exp_overflow": {"cause": "unknown"},
    "where_gradient_trap": {"cause": "non_finite_gradient"},
}


def train(case, log_dir, **options):
    return fit(*case.build(), log_dir, fit_options=case.FIT, **options).verdict


def assert_has(finding, wanted):
    for key, value in wanted.items():
        if key == "mentions":
            assert value in str(finding)
        elif key == "fix_lacks":
            assert value not in finding.fix
        elif key == "cured":
            assert finding.trials[0].cured
        elif key == "layer" and value:
            assert value in finding.layer.split("/"), finding
        else:
            assert getattr(finding, key) == value, finding


def truth_of(case):
    return {key: case.TRUTH[key] for key in ("step", "phase", "layer")}


@pytest.mark.parametrize("name", FAILING)
def test_the_failure_is_right_and_the_same_in_less_detail(name, tmp_path):
    case = CASES[name]
    failure, blame = train(case, tmp_path / "full").failure, getattr(case, "BLAME", {})
    assert_has(failure, truth_of(case) | case.VERDICT)
    if "row" in blame:
        assert failure.rows == [blame["row"]]
    if "source" in blame:
        assert Path(failure.op.file).stem == name
        assert blame["source"] in failure.op.source

    # Both leave the layers to the replay, so they take turns.
    detail = ("light", "sampled")[FAILING.index(name) % 2]
    lean = train(case, tmp_path / detail, detail=detail).failure
    for field in ("step", "phase", "tensor", "layer", "outcome", "cause", "op", "rows"):
        assert getattr(lean, field) == getattr(failure, field), field


@pytest.mark.parametrize("name", FAILING)
def test_without_a_replay_the_numbers_give_what_they_can(name, tmp_path):
    case = CASES[name]
    wanted = truth_of(case) | {"cause": case.VERDICT["cause"], "op": None}
    assert_has(train(case, tmp_path, replay=False).failure, wanted | WITHOUT_REPLAY.get(name, {}))


@pytest.mark.parametrize("name", sorted(set(CASES) - set(FAILING)))
def test_a_run_that_stays_finite_is_healthy_or_has_its_warning(name, tmp_path):
    case = CASES[name]
    verdict, wanted = train(case, tmp_path), dict(getattr(case, "VERDICT", {}))
    kind = wanted.pop("warning", None)
    assert verdict.status == ("warning" if kind else "healthy"), str(verdict)
    warnings = {warning.kind: warning for warning in verdict.warnings}
    assert_has(warnings[kind] if kind else verdict.notes, wanted)
