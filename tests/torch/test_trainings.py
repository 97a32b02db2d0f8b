"""Which training a step belongs to: sweeps, resumes, evaluations after a fit, and acting."""

import copy
import gc

import pytest
import torch
from torch import nn
from torch.distributed.fsdp.sharded_grad_scaler import ShardedGradScaler
from torch.nn import functional as F
from torch.utils.data import DataLoader, Subset, TensorDataset
from torch.utils.tensorboard import SummaryWriter

from tb_nan_plugin import load
from tb_nan_plugin.cli import main
from tb_nan_plugin.diagnosis.text.wording import number
from tb_nan_plugin.torch import Monitor
from tests.torch.test_trainers import Regressor, lightning_trainer, loader
from tests.torch.training import adam, batches, names, net, recorded, run_in, train

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def by_one_monitor(folder, data):
    with Monitor(folder):
        for own in data:
            model = net()
            train(model, adam(model), own)
            del model
            gc.collect()


def by_lightning(folder, data):
    for own in data:
        lightning_trainer(folder).fit(Regressor(), loader(own))


@pytest.mark.parametrize("sweep", [by_one_monitor, by_lightning])
def test_a_trial_that_failed_stands_after_a_later_one(tmp_path, sweep):
    sweep(tmp_path, [batches(), batches(bad=(3, 5)), batches()])
    verdict = run_in(tmp_path).verdict
    assert len(verdict.attempts) == 3
    assert (verdict.failure.restart, verdict.failure.outcome) == (1, "poisoned")
    assert main(["check", str(tmp_path), "--fail-on", "unrecovered"]) == 1


@pytest.mark.parametrize(("last", "status"), [(None, 0), ((2, 5), 1)])
def test_latest_judges_a_sweep_by_its_last_trial(tmp_path, capsys, last, status):
    by_one_monitor(tmp_path, [batches(bad=(3, 5)), batches(bad=last)])
    for level in ("failure", "unrecovered"):
        capsys.readouterr()
        assert main(["check", str(tmp_path), "--latest", "--fail-on", level]) == status
        heading = capsys.readouterr().out.splitlines()[0]
        assert ("FAILED at step 2" in heading) == ("FAILED" in heading) == bool(status)


def test_the_progress_that_is_printed_is_that_of_the_trial_that_is_explained(tmp_path):
    def trial(bad, scale):
        return [(x, y * scale) for x, y in batches(50, bad=(bad, 5))]

    by_one_monitor(tmp_path, [trial(40, 1), trial(45, 100)])
    verdict = run_in(tmp_path).verdict
    first, second = (f"from {number(a.progress.first_loss)} " for a in verdict.attempts)
    (line,) = (line for line in str(verdict).splitlines() if "Progress" in line)
    assert "step 45" in str(verdict).splitlines()[0] and second in line and first not in line


def test_a_cell_that_is_run_again_closes_the_old_monitor(tmp_path):
    model = net()
    optimizer = adam(model)
    for _ in range(2):
        monitor = Monitor(tmp_path, model, optimizer)
        train(model, optimizer, batches())
    monitor.close()
    assert run_in(tmp_path).series("loss").step.tolist() == list(range(12))


def test_a_resumed_run_that_evaluates_first_has_its_true_steps(tmp_path):
    model = net()
    train(model, first := adam(model), batches())
    with Monitor(tmp_path):
        resumed = copy.deepcopy(model)
        optimizer = adam(resumed)
        optimizer.load_state_dict(first.state_dict())
        with torch.no_grad():
            resumed.eval()(batches()[0][0])
        train(resumed.train(), optimizer, DataLoader(batches(bad=(3, 5)), None))
    found = run_in(tmp_path).verdict.failure
    assert (found.step, found.epoch) == (9, None)


def test_an_optimizer_that_keeps_no_count_is_said_to(tmp_path):
    model = net()
    train(model, optimizer := torch.optim.SGD(model.parameters(), 0.01, 0.9), batches())
    notes = recorded(tmp_path, model, optimizer, batches()).verdict.notes
    assert any("keeps no count" in note for note in notes)


def test_a_test_after_a_failed_fit_is_its_victim(tmp_path):
    model, trainer = Regressor(), lightning_trainer(tmp_path)
    trainer.fit(model, loader(batches(bad=(3, 5))))
    trainer.validate(model, loader(batches()), verbose=False)
    verdict = run_in(tmp_path).verdict
    assert (len(verdict.attempts), [f.cause for f in verdict.failures]) == (1, ["bad_input"])


def test_stop_is_not_put_off_by_min_epochs(tmp_path):
    trainer = lightning_trainer(tmp_path, "stop", min_epochs=2)
    trainer.fit(Regressor(), loader(batches(bad=(3, 5))))
    assert (run_in(tmp_path).verdict.last_step, trainer.min_epochs) == (3, 2)


def test_the_folders_of_add_scalars_and_add_hparams_are_the_training_s(tmp_path):
    model = net()
    optimizer = adam(model)
    with SummaryWriter(tmp_path) as writer, Monitor(tmp_path, model, optimizer):
        for step, batch in enumerate(batches()):
            train(model, optimizer, [batch])
            writer.add_scalars("loss", {"train": 1.0, "val": 2.0}, step)
        writer.add_hparams({"rate": 0.01}, {"score": 1.0})
    runs = load(tmp_path).values()
    assert len(runs) > 3 and {run.verdict.training for run in runs} == {"."}


def test_an_example_of_a_subset_has_its_index_beneath_too(tmp_path):
    x = torch.randn(64, 4)
    x[41, 1] = torch.nan
    data, model = DataLoader(Subset(TensorDataset(x, x[:, :1]), range(30, 62)), 8), net()
    found = recorded(tmp_path, model, adam(model), data).verdict.failure
    assert (found.examples, found.base_examples) == ([11], [41])


def test_acting_is_prediction_and_a_delayed_actor_is_replayed(tmp_path):
    actor, critic = net(outputs=4), net()
    optimizers = [adam(critic), adam(actor)]
    with Monitor(tmp_path, {"actor": actor, "critic": critic}, optimizers, on_failure="skip"):
        for step, (x, y) in enumerate(batches(24)):
            with torch.no_grad():
                actor(x[:1] * (torch.nan if step == 22 else 1))
            train(critic, optimizers[0], [(x, y)])
            if step % 2:
                action = actor(x) + torch.randn_like(x)
                optimizers[1].zero_grad()
                (critic(action).mean() + (action.abs() - 9 * (step == 15)).log().mean()).backward()
                optimizers[1].step()
    run = run_in(tmp_path)
    update, acting = run.verdict.failures
    assert (update.step, update.op.type, acting.during) == (15, "aten::log", "prediction")
    assert names(run, "loss") == ["loss", "actor.optimizer/loss"]


def test_a_sharded_grad_scaler_s_skips_are_healthy(tmp_path):
    torch.distributed.init_process_group(
        "gloo", store=torch.distributed.HashStore(), rank=0, world_size=1
    )
    try:
        model, scaler = net(), ShardedGradScaler("cpu", init_scale=2.0**18)
        optimizer = adam(model)
        with Monitor(tmp_path, model, optimizer):
            for x, y in batches(12):
                optimizer.zero_grad()
                with torch.autocast("cpu", torch.float16):
                    loss = F.mse_loss(model(x), y)
                scaler.scale(loss).backward()
                scaler.step(optimizer)
                scaler.update()
    finally:
        torch.distributed.destroy_process_group()
    run = run_in(tmp_path)
    assert run.verdict.status == "healthy" and scaler.get_scale() < 2**18
    assert run.series("loss").max[-1] == pytest.approx(loss.item())


def test_a_tensor_that_was_measured_can_still_be_resized(tmp_path):
    """Old GANs keep one tensor for all batches, and FSDP frees its parameters so."""
    model, (x, y) = nn.Sequential(nn.Linear(4, 1)), batches(bad=(0, 1))[0]
    x = x.clone()
    recorded(tmp_path, model, adam(model), [(x, y)], capture_dir=tmp_path / "captures")
    assert all(one.untyped_storage().resizable() for one in (x, *model.parameters()))
