"""What a log keeps of tiny batches. tests/conformance has the same for every framework."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from tb_nan_plugin.torch import Monitor
from tests.torch.training import adam, names, run_in, train


class Tabular(nn.Linear):
    def forward(self, age, salary):
        return super().forward(torch.stack([age / 100, salary / 1e5], -1))[:, 0]


def people(count=48):
    rng = np.random.default_rng(0)
    columns = (
        rng.uniform(20, 70, count),
        rng.uniform(2e4, 2e5, count),
        rng.integers(2, size=count),
    )
    return torch.tensor(np.array(columns), dtype=torch.float32)


def fit(log_dir, table, batch=1, loss=F.binary_cross_entropy_with_logits, **options):
    torch.manual_seed(0)
    model = Tabular(2, 1)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    with Monitor(log_dir, model, optimizer, **options):
        for age, salary, ill in table.split(batch, 1):
            optimizer.zero_grad()
            loss(model(age, salary), ill).backward()
            optimizer.step()
    return run_in(log_dir)


def known(run, table):
    """The people of whom the log has the salary."""
    series = run.series("salary")
    written = np.concatenate([series.min, series.max, series.norm])
    found = np.isclose(table[1].numpy()[:, None], written, rtol=1e-6).any(axis=1)
    return np.flatnonzero(found).tolist()


@pytest.mark.parametrize("batch", [1, 2, 3])
@pytest.mark.parametrize("detail", ["full", "sampled"])
def test_no_record_can_be_read_back(tmp_path, batch, detail):
    run = fit(tmp_path, table := people(), batch, detail=detail)
    labels = run.series("target")
    assert known(run, table) == [] and run.verdict.status == "healthy"
    assert set(labels.step[np.isfinite(labels.max)] % 8) <= {7}
    assert (labels.size == batch).all()


@pytest.mark.parametrize(("shape", "is_kept"), [((1, 10), False), ((2,), False), ((2, 10), True)])
def test_a_layer_that_hands_the_batch_on_gives_no_more_away(tmp_path, shape, is_kept):
    x, model = torch.rand(shape), nn.Sequential(nn.Identity(), nn.Linear(shape[-1], 5))
    with Monitor(tmp_path, model):
        train(model, adam(model), [(x, None)], lambda model, x, _: model(x).sum())
    run = run_in(tmp_path)
    written = [*run.series(names(run, "input")[0]).max, *run.series("0", "activation").max]
    assert written.count(x.max().item()) == 2 * is_kept


def test_the_verdict_says_once_that_steps_were_pooled(tmp_path):
    assert sum("pooled" in note for note in fit(tmp_path, people()).verdict.notes) == 1


def test_a_short_last_batch_is_withheld_and_the_full_ones_are_exact(tmp_path):
    run = fit(tmp_path, table := people(17), 8)
    highest = table[1, :16].view(2, 8).amax(1).tolist()
    np.testing.assert_equal(run.series("salary").max, [*highest, np.nan])
    assert 16 not in known(run, table)


def test_with_capture_dir_each_step_has_its_own_statistics(tmp_path):
    run = fit(tmp_path, table := people(), capture_dir=tmp_path / "captures")
    assert run.series("salary").max.tolist() == table[1].tolist()


@pytest.mark.parametrize("on_failure", ["warn", "skip"])
def test_steps_that_go_on_failing_do_not_let_their_records_through(tmp_path, on_failure):
    table = people()
    table[0, 20:] = torch.nan
    run = fit(tmp_path, table, on_failure=on_failure)
    assert known(run, table) == [20]
    assert (run.verdict.failure.tensor, run.verdict.failure.cause) == ("age", "bad_input")
    assert run.series("age").nan.sum() == 28


def test_an_outlier_is_still_blamed_for_its_spike(tmp_path):
    table = people()
    table[1, 42] = 99_999_999
    run = fit(tmp_path, table, loss=F.mse_loss, on_spike="skip")
    (spike,) = (spike for spike in run.verdict.spikes if spike.step == 42)
    assert "What moved first" in spike.reason and "salary" in spike.reason
    assert known(run, table) == [42]


def test_a_spike_s_replay_gives_no_ordinary_value_away(tmp_path):
    table = people()
    table[2, 42] = 1e4
    run = fit(tmp_path, table, loss=F.mse_loss, on_spike="skip", detail="light")
    assert 42 in [spike.step for spike in run.verdict.spikes]
    assert run.series("salary").step.tolist() == [42] and known(run, table) == []


def test_targets_out_of_range_are_still_warned_of(tmp_path):
    table = people()
    table[2] *= 255
    (warning,) = (w for w in fit(tmp_path, table).verdict.warnings if "target" in w.kind)
    assert "from 0 to 255" in warning.message
