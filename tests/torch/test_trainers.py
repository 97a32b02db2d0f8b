"""The callbacks, in the real Lightning and the real Hugging Face Trainer."""

import os

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")

import lightning
import pytest
import torch
import transformers
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader

from tb_nan_plugin import NumericsError
from tb_nan_plugin.recording.torch import callback
from tb_nan_plugin.recording.torch.step.steps import Steps
from tb_nan_plugin.torch import lightning as for_lightning
from tb_nan_plugin.torch import transformers as for_transformers
from tests.torch.failures import spoiled
from tests.torch.training import adam, batches, names, net, run_in

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Regressor(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = net()

    def training_step(self, batch, batch_idx):
        loss = F.mse_loss(self.net(batch[0]), batch[1])
        self.log("loss", loss)
        return loss

    validation_step = training_step

    def predict_step(self, batch, batch_idx):
        return self.net(batch[0])

    def configure_optimizers(self):
        return adam(self)


def loader(data):
    return DataLoader(data, batch_size=None)


def lightning_trainer(tmp_path, on_failure="warn", **options):
    return lightning.Trainer(
        callbacks=[for_lightning.NumericsCallback(tmp_path, on_failure=on_failure)],
        accelerator="cpu",
        max_epochs=2,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        **options,
    )


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
def test_lightning_stops_with_good_weights_and_names_the_batch(precision, tmp_path):
    model, call = Regressor(), nn.Module.__call__
    options = {"accumulate_grad_batches": 2, "gradient_clip_val": 0.5, "precision": precision}
    lightning_trainer(tmp_path, "stop", **options).fit(model, loader(batches(8, bad=(4, 5))))
    run = run_in(tmp_path)
    found = run.verdict.failure
    assert (found.step, found.epoch, found.batch, found.cause, found.rows) == (
        2,
        0,
        4,
        "bad_input",
        [5],
    )
    assert (run.verdict.last_step, run.verdict.attempts[0].ended) == (2, "stopped")
    assert run.series("gradients:global_clipnorm").max[0] == 0.5
    assert "net/hidden" in names(run, "activation")
    assert model.net.head.weight.isfinite().all() and nn.Module.__call__ is call


def test_lightning_raises_and_leaves_nothing_behind(tmp_path):
    call = nn.Module.__call__
    with pytest.raises(NumericsError):
        lightning_trainer(tmp_path, "raise").fit(Regressor(), loader(batches(bad=(1, 1))))
    assert nn.Module.__call__ is call


@pytest.mark.parametrize(
    ("owner", "name"),
    [(callback, "Session"), (for_lightning, "Position"), (Steps, "end_evaluation")],
)
def test_a_fault_of_ours_does_not_end_lightning_s_fit(tmp_path, monkeypatch, lenient, owner, name):
    monkeypatch.setattr(owner, name, lambda *_, **__: 1 / 0)
    trainer = lightning_trainer(tmp_path)
    with pytest.warns(RuntimeWarning, match="a fault in tb_nan_plugin"):
        trainer.fit(Regressor(), loader(batches(2)), loader(batches(1)))
    assert trainer.global_step == 4 and len(list(tmp_path.glob("numerics/fault_*"))) == 1


def test_lightning_s_validation_is_watched(tmp_path):
    trainer = lightning_trainer(tmp_path)
    trainer.fit(Regressor(), loader(batches()), loader(spoiled(y=torch.nan)))
    found = run_in(tmp_path).verdict.failure
    assert (found.during, found.step, found.batch) == ("validation", 5, 3)
    assert (found.cause, found.rows) == ("bad_target", [5])


def test_lightning_s_prediction_is_watched(tmp_path):
    lightning_trainer(tmp_path).predict(Regressor(), loader(spoiled(x=torch.nan)))
    found = run_in(tmp_path).verdict.failure
    assert (found.during, found.batch, found.cause) == ("prediction", 3, "bad_input")


class InOrder(transformers.Trainer):
    def _get_train_sampler(self, *_):
        return torch.utils.data.SequentialSampler(self.train_dataset)


def language_trainer(tmp_path, examples, on_failure="warn", **options):
    config = transformers.GPT2Config(
        vocab_size=50, n_positions=8, n_embd=16, n_layer=2, n_head=2, bos_token_id=0, eos_token_id=0
    )
    arguments = transformers.TrainingArguments(
        tmp_path / "output",
        per_device_train_batch_size=4,
        num_train_epochs=1,
        report_to=[],
        save_strategy="no",
        disable_tqdm=True,
        use_cpu=True,
        **options,
    )
    callback = for_transformers.NumericsCallback(tmp_path / "logs", on_failure=on_failure)
    model = transformers.GPT2LMHeadModel(config)
    return InOrder(model, arguments, None, examples, examples[:4], callbacks=[callback])


def sentences(unlabelled=()):
    tokens = torch.randint(1, 50, (24, 8))
    labels = tokens.clone()
    labels[list(unlabelled)] = -100
    return [{"input_ids": x, "labels": y} for x, y in zip(tokens, labels, strict=True)]


def test_a_healthy_transformer_has_its_layers_logits_and_clipping(tmp_path):
    options = {"gradient_accumulation_steps": 2, "gradient_checkpointing": True}
    language_trainer(tmp_path, sentences(), eval_strategy="epoch", **options).train()
    run = run_in(tmp_path / "logs")
    assert (run.verdict.status, run.verdict.last_step) == ("healthy", 2)
    assert run.series("transformer/h/1/mlp", "gradient").size.tolist() == [2 * 4 * 8 * 16] * 3
    assert (run.series("lm_head").gap > 0).all()
    assert max(run.series("gradients", "clip").norm) <= 1.0001
    assert run.series("gradients:global_clipnorm").max.tolist() == [1] * 3


@pytest.mark.parametrize("on_failure", ["skip", "stop"])
def test_a_batch_with_no_labels_is_explained_and_held_back(on_failure, tmp_path):
    trainer = language_trainer(tmp_path, sentences(unlabelled=range(8, 12)), on_failure)
    trainer.train()
    verdict = run_in(tmp_path / "logs").verdict
    assert (verdict.failure.step, verdict.failure.phase) == (2, "loss")
    assert verdict.failure.cause == "division_by_zero" and "truncation" in verdict.failure.fix
    assert (verdict.failure.examples, verdict.failure.trials) == ([8, 9, 10, 11], [])
    assert verdict.last_step == (5 if on_failure == "skip" else 2)
    assert all(parameter.isfinite().all() for parameter in trainer.model.parameters())


def test_the_failing_micro_batch_is_named_among_the_trainer_s_batches(tmp_path):
    def spoil(module, args, kwargs, output):
        return output / (args[0][:, :1, None] != 0)

    examples = sentences()
    examples[14]["input_ids"][0] = 0
    trainer = language_trainer(tmp_path, examples, "skip", gradient_accumulation_steps=2)
    trainer.model.transformer.wte.register_forward_hook(spoil, with_kwargs=True)
    trainer.train()
    found = run_in(tmp_path / "logs").verdict.failure
    assert (found.step, found.epoch, found.batch, found.rows) == (1, 0, 3, [2])


def test_the_trainer_s_patches_go_when_training_ends_in_an_error(tmp_path):
    call, examples = nn.Module.__call__, sentences()
    examples[9]["input_ids"] = torch.full((8,), 99)
    trainer = language_trainer(tmp_path, examples)
    with pytest.raises(IndexError):
        trainer.train()
    trainer.model(examples[0]["input_ids"][None])
    assert nn.Module.__call__ is call
    assert run_in(tmp_path / "logs").verdict.attempts[0].ended == "error"
