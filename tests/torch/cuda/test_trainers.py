"""Lightning and Hugging Face's Trainer in mixed precision, with workers."""

import lightning
import pytest
import torch
import transformers
from torch.nn import functional as F

from tb_nan_plugin.torch import lightning as for_lightning
from tb_nan_plugin.torch import transformers as for_transformers
from tests.torch.cuda.training import (
    DEVICE,
    ROW,
    ROWS,
    STEP,
    STEPS,
    WIDTH,
    Classifier,
    Sequences,
    assert_explained,
    loader,
    mlp,
)
from tests.torch.training import run_in


class Module(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = Classifier(mlp())

    def training_step(self, batch):
        return F.cross_entropy(self.net(batch[0]), batch[1])

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


@pytest.mark.parametrize("precision", ["16-mixed", "bf16-mixed"])
def test_lightning_skips_a_bad_example(tmp_path, precision):
    lightning.Trainer(
        callbacks=[for_lightning.NumericsCallback(tmp_path, on_failure="skip")],
        accelerator=DEVICE,
        precision=precision,
        gradient_clip_val=1.0,
        max_epochs=1,
        logger=False,
        enable_checkpointing=False,
    ).fit(model := Module(), loader())
    assert_explained(run_in(tmp_path).verdict)
    assert all(parameter.isfinite().all() for parameter in model.parameters())


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_the_trainer_skips_a_bad_example(tmp_path, precision):
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 2}
    config = transformers.BertConfig(num_attention_heads=2, num_labels=10, **sizes)
    model = transformers.BertForSequenceClassification(config)
    data = [{"inputs_embeds": x, "labels": y} for x, y in Sequences()]
    arguments = transformers.TrainingArguments(
        tmp_path / "output",
        per_device_train_batch_size=ROWS,
        num_train_epochs=1,
        dataloader_num_workers=2,
        gradient_checkpointing=True,
        report_to="none",
        save_strategy="no",
        **{precision: True},
    )
    callbacks = [for_transformers.NumericsCallback(tmp_path, on_failure="skip")]
    transformers.Trainer(model, arguments, train_dataset=data, callbacks=callbacks).train()
    verdict = run_in(tmp_path).verdict
    found = verdict.failure
    assert (found.cause, len(found.rows), verdict.last_step) == ("bad_input", 1, STEPS - 1)
    assert found.trials and found.trials[0].cured, str(verdict)
    assert found.examples == [STEP * ROWS + ROW] or str(STEP * ROWS + ROW) in str(verdict)
    assert all(parameter.isfinite().all() for parameter in model.parameters())
