"""One training is one row: our record, and the folders that real trainers' loggers make."""

import json
import os

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")

import lightning
import pytest
import torch
import transformers
from torch.utils.data import DataLoader

from tb_nan_plugin import load
from tb_nan_plugin.plugin.loader import Loader
from tb_nan_plugin.reading.index import Index
from tb_nan_plugin.reading.trainings import training_among
from tb_nan_plugin.torch import lightning as for_lightning
from tb_nan_plugin.torch import transformers as for_transformers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DATED = "Mar05_12-30-01_host"


class Net(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(2, 1)

    def forward(self, x):
        return {"loss": self.layer(x).square().mean()}

    def training_step(self, batch):
        self.log("loss", loss := self(**batch)["loss"])
        return loss

    def test_step(self, batch):
        self.log("test_loss", self(**batch)["loss"])

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)


def examples(fails):
    return [{"x": torch.full((2,), torch.nan if fails and n == 20 else 1.0)} for n in range(48)]


def with_lightning(job, fails, recorded, action="fit"):
    trainer = lightning.Trainer(
        default_root_dir=job,
        callbacks=[for_lightning.NumericsCallback(job)] if recorded else [],
        accelerator="cpu",
        max_epochs=1,
        log_every_n_steps=1,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    getattr(trainer, action)(Net(), DataLoader(examples(fails), 8))


def with_the_trainer(job, fails, recorded):
    quiet = {"save_strategy": "no", "disable_tqdm": True, "use_cpu": True}
    arguments = transformers.TrainingArguments(
        job, max_steps=6, logging_steps=1, report_to=["tensorboard"], **quiet
    )
    callbacks = [for_transformers.NumericsCallback(job)] if recorded else []
    before = set(job.glob("runs/*"))
    transformers.Trainer(Net(), arguments, None, examples(fails), callbacks=callbacks).train()
    # Its folder is named by the second, and these trainings take less.
    (folder,) = set(job.glob("runs/*")) - before
    folder.rename(f"{folder}{len(before)}")


either = pytest.mark.parametrize("train", [with_lightning, with_the_trainer])


def row_of(logdir):
    loader = Loader(Index({str(logdir): None}))
    loader.reload()
    (training,) = loader.listing(patience=60)["trainings"]
    return training["name"], training["state"], training["runs"][0]


@either
def test_a_restart_that_went_well_is_the_latest_attempt_of_one_training(tmp_path, command, train):
    train(tmp_path / "job", fails=True, recorded=True)
    status, text, _ = command("check", tmp_path, "--latest")
    assert status == 1 and "See the run job/numerics" in text and "NumericsCallback" not in text

    train(tmp_path / "job", fails=False, recorded=True)
    assert [run.verdict.training for run in load(tmp_path).values()] == ["job"] * 3
    assert row_of(tmp_path) == ("job", "recovered", "job/numerics")
    status, text, _ = command("check", tmp_path, "--latest", "--json")
    assert (status, [run["status"] for run in json.loads(text)["runs"]]) == (0, ["healthy"] * 2)
    assert command("check", tmp_path, "--fail-on", "unrecovered")[0] == 0
    status, _, errors = command("check", tmp_path)
    assert status == 1 and "--latest" in errors


@either
@pytest.mark.parametrize("fails", [True, False])
def test_a_later_run_without_our_callback_stands_on_its_own(tmp_path, command, train, fails):
    train(tmp_path / "job", fails=not fails, recorded=True)
    train(tmp_path / "job", fails=fails, recorded=False)
    later = max(load(tmp_path).keys() - {"job/numerics"})
    assert row_of(tmp_path) == ("job", "failing" if fails else "recovered", later)
    for options in ([], ["--run", later]):
        status, text, _ = command("check", tmp_path, "--latest", *options)
        assert status == fails
        assert "tb-numerics" in text and "See the run" not in text


def test_a_later_evaluation_mends_no_training(tmp_path, command):
    with_lightning(tmp_path, fails=True, recorded=True)
    with_lightning(tmp_path, fails=False, recorded=False, action="test")
    assert command("check", tmp_path, "--latest")[0] == 1
    assert row_of(tmp_path) == (".", "failing", "numerics")


@pytest.mark.parametrize(
    ("run", "record", "training"),
    [
        ("a/lightning_logs/version_12", "a/numerics", "a"),
        ("lightning_logs/version_0", "numerics", "."),
        ("a/lightning_logs/version_0", "a/lightning_logs/numerics", "a/lightning_logs"),
        ("a/version_0", "a/version_0/numerics", "a/version_0"),
        (f"a/runs/{DATED}", "a/numerics", "a"),
        ("a/runs/baseline", "a/numerics", "a/runs/baseline"),
        ("a/sweep/version_0", "a/numerics", "a/sweep/version_0"),
        # These may be the experiments of a sweep, of which a later one mends none.
        ("a/lightning_logs/version_0", "b/numerics", "a/lightning_logs/version_0"),
        (f"runs/{DATED}", "b/numerics", f"runs/{DATED}"),
    ],
)
def test_a_loggers_folder_belongs_to_the_record_that_it_lies_with(run, record, training):
    assert training_among(run, {run, record}) == training
