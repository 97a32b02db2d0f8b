"""Runs the empty page's snippets as they stand, each among the names that it uses.

The arguments are the page's log folder, and a JSON object of its snippets by title.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")

import jax
import keras
import lightning
import numpy as np
import torch
import transformers

import tb_nan_plugin


def in_tensorflow(snippet):
    x, y = np.ones((4, 2), "float32"), np.zeros(4, "int32")
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(3)])
    loss_fn = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile("sgd", loss_fn)
    names = {"model": model, "optimizer": model.optimizer, "loss_fn": loss_fn}
    exec(snippet, {**names, "x": x, "y": y, "data": [(x, y)]})


class Net(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(2, 3)

    def forward(self, x):
        return {"loss": self.layer(x).square().mean()}

    def training_step(self, x):
        return self(x)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def in_a_torch_loop(snippet):
    model = Net()
    optimizer = model.configure_optimizers()

    def train():
        model(torch.ones(4, 2))["loss"].backward()
        optimizer.step()

    exec(snippet, {"model": model, "optimizer": optimizer, "train": train})


def with_lightning(snippet):
    names = {}
    exec(snippet, names)
    names["trainer"].fit_loop.max_epochs = 1
    names["trainer"].fit(Net(), torch.utils.data.DataLoader(torch.ones(4, 2), batch_size=4))


def with_the_trainer(snippet):
    arguments = transformers.TrainingArguments("output", max_steps=1, report_to=[], use_cpu=True)
    trainer = transformers.Trainer(Net(), arguments, train_dataset=[{"x": torch.ones(2)}] * 4)
    exec(snippet, {"trainer": trainer})
    trainer.train()


def with_jax(snippet):
    def train_step(weights, x):
        loss, gradient = jax.value_and_grad(lambda w: ((x @ w) ** 2).mean())(weights)
        return weights - 0.1 * gradient, loss

    state, data = jax.numpy.ones((2, 3)), [jax.numpy.ones((4, 2))]
    exec(snippet, {"train_step": train_step, "state": state, "data": data})


SCRIPT = """
import torch

model = torch.nn.Linear(2, 3)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model(torch.ones(4, 2)).square().mean().backward()
optimizer.step()
"""


def with_no_edit(snippet):
    Path("train.py").write_text(SCRIPT)
    command, *arguments = shlex.split(snippet)
    assert command == "tb-numerics"
    subprocess.run([sys.executable, "-m", "tb_nan_plugin", *arguments], check=True)


WAYS = {
    "With no edit, for PyTorch or Keras": with_no_edit,
    "In a PyTorch loop": in_a_torch_loop,
    "With Lightning": with_lightning,
    "With the Hugging Face Trainer": with_the_trainer,
    "With JAX": with_jax,
    "With Keras": in_tensorflow,
    "In a TensorFlow loop": in_tensorflow,
    "For single tensors, like tf.summary.scalar": in_tensorflow,
}

if __name__ == "__main__":
    logdir, snippets = sys.argv[1], json.loads(sys.argv[2])
    assert list(snippets) == list(WAYS)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # The trainers write checkpoints where they are run.
        for title, snippet in snippets.items():
            shutil.rmtree(logdir, ignore_errors=True)
            WAYS[title](snippet)
            (run,) = tb_nan_plugin.load(logdir).values()
            assert len(run.series("loss").step) == 1, title
