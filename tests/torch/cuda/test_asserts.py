"""A kernel's assertion kills the CUDA context, so each of these runs in a process of its own."""

import subprocess
import sys

import pytest

from tests.torch.cuda.training import STEP
from tests.torch.training import run_in

SCRIPT = """
import sys, torch
from torch import nn
from tb_nan_plugin.torch import Monitor
from tests.torch.cuda.training import *

model = Classifier(mlp()).to(DEVICE)
optimizer = torch.optim.Adam(model.parameters())
with Monitor(sys.argv[1], model, optimizer):
    for step, (x, y) in enumerate(loader({planted})):
        output, y = model(x.to(DEVICE)), y.to(DEVICE)
        loss = {loss}
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()
"""
CASES = {
    "nan": ("torch.nan", "nn.BCELoss()(output.sigmoid(), torch.ones_like(output))"),
    "label": ("None", "nn.CrossEntropyLoss()(output, y + 10 * (step == STEP))"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_step_that_asserted_is_the_failure(tmp_path, name):
    planted, loss = CASES[name]
    command = [sys.executable, "-c", SCRIPT.format(planted=planted, loss=loss), tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode and "device-side assert" in done.stderr, done.stderr
    verdict = run_in(tmp_path).verdict
    assert verdict.failure and verdict.failure.step == STEP, f"{verdict}\n{done.stderr[-5000:]}"
