"""Ordinary logs whose tags mean something only together: a scaler's skips, and sibling folders."""

import numpy as np
import pytest

from tb_nan_plugin import load
from tests import logs

NAN, INF = np.nan, np.inf
FALLING = np.linspace(1.3, 0.4, 40).tolist()


def verdict_of(folder, curves):
    logs.write_scalars(folder, curves, first=1)
    return load(folder)["."].verdict


def as_the_trainer(loss, norms=None):
    """The tags of the Hugging Face Trainer, which counts steps from 1."""
    curves = {"train/loss": loss, "train/epoch": np.linspace(0, 1, len(loss)).tolist()}
    return curves | ({"train/grad_norm": norms} if norms else {})


def norms(skips=(), dead_from=41):
    steps = range(1, 41)
    return [NAN if step >= dead_from else INF if step in skips else 2.0 for step in steps]


@pytest.mark.parametrize("skips", [[11, 24], [1, 2, 3, 4], [40], [1, 39, 40]])
def test_a_step_that_the_trainers_scaler_skips_is_only_noted(tmp_path, skips):
    verdict = verdict_of(tmp_path, as_the_trainer(FALLING, norms(skips)))
    assert verdict.status == "healthy"
    assert f"({len(skips)}, from step {skips[0]})" in verdict.notes[0]


@pytest.mark.parametrize(("skips", "dead"), [([], 25), ([1, 2, 3], 25), ([9], 40), ([], 1)])
def test_a_trainer_that_logs_a_loss_of_0_has_failed(tmp_path, skips, dead):
    loss = FALLING[: dead - 1] + [0.0] * (41 - dead)
    verdict = verdict_of(tmp_path, as_the_trainer(loss, norms(skips, dead)))
    assert (verdict.failure.step, verdict.failure.outcome) == (dead, "ongoing")


def test_a_trainer_that_skips_for_good_has_failed(tmp_path):
    assert verdict_of(tmp_path, as_the_trainer(FALLING, norms([3], 15))).failure.step == 15


def test_with_no_gradient_norm_a_sudden_loss_of_0_is_a_warning(tmp_path):
    verdict = verdict_of(tmp_path, as_the_trainer(FALLING[:24] + [0.0] * 16))
    assert [(warning.kind, warning.step) for warning in verdict.warnings] == [("dead_run", 25)]


def test_a_loss_that_the_trainer_rounds_to_0_is_healthy(tmp_path):
    loss = np.geomspace(1, 1e-8, 40).round(4).tolist()
    assert verdict_of(tmp_path, as_the_trainer(loss, norms([35]))).status == "healthy"


def test_any_writers_gradient_may_be_skipped_if_the_loss_outlives_it(tmp_path):
    assert verdict_of(tmp_path, {"loss": FALLING, "grad_norm": norms([7])}).status == "healthy"


def test_earlier_skips_do_not_excuse_the_gradient_that_poisons_the_loss(tmp_path):
    curves = {"loss": FALLING[:20] + [NAN] * 20, "grad_norm": norms([1, 7], 20)}
    failure = verdict_of(tmp_path, curves).failure
    assert (failure.step, failure.tensor) == (20, "grad_norm")


def statuses_of_add_scalars(folder, series):
    from tensorboardX import SummaryWriter

    # PyTorch's own writer puts the series in `<tag>_<key>`, and writes only the tag there.
    for key, values in series.items():
        with SummaryWriter(str(folder / f"metrics_{key}")) as writer:
            for step, value in enumerate(values):
                writer.add_scalar("metrics", value, step)
    return {name.removeprefix("metrics_"): run.verdict.status for name, run in load(folder).items()}


def test_a_metric_in_a_folder_of_its_own_is_judged_by_the_loss_beside_it(tmp_path):
    series = {"loss": [3, 2, 1], "best_loss": [INF, 3, 2], "precision": [NAN, 0.5, 0.6]}
    assert statuses_of_add_scalars(tmp_path, series) == dict.fromkeys(series, "healthy")


def test_a_loss_in_a_folder_of_its_own_still_fails(tmp_path):
    series = {"loss": [3, 2, 1], "val_loss": [3, NAN, NAN]}
    assert statuses_of_add_scalars(tmp_path, series) == {"loss": "healthy", "val_loss": "failed"}


def test_with_no_loss_in_any_folder_any_series_can_fail(tmp_path):
    series = {"elbo": [3, NAN, NAN], "rate": [1, 1, 1]}
    assert statuses_of_add_scalars(tmp_path, series) == {"elbo": "failed", "rate": "healthy"}


def test_a_warning_about_a_tag_that_counts_epochs_says_so(tmp_path):
    logs.write_scalars(tmp_path, {"epoch_accuracy": [0.8, 0.9, 0.95, 0.1, 0.1, 0.1]})
    verdict = load(tmp_path)["."].verdict
    assert verdict.warnings[0].step == 3
    assert "Epoch 4: epoch_accuracy fell" in str(verdict)
