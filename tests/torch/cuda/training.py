"""Models, data and a loop as they are on a GPU, and a twin to compare each run with."""

import contextlib
import os

import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, Dataset

from tb_nan_plugin.torch import Monitor
from tests.torch.training import assert_same, run_in, state_of

DEVICE = os.environ.get("TEST_DEVICE", "cuda")
STEPS, ROWS, LENGTH, WIDTH = 8, 8, 32, 64
STEP, ROW = 5, 3  # of the example that is planted


class Sequences(Dataset):
    """Its transform is a module, as torchvision's are. One example holds `planted`."""

    def __init__(self, planted=torch.nan, steps=STEPS):
        generator = torch.Generator().manual_seed(1)
        self.x = torch.randn(steps * ROWS, LENGTH, WIDTH, generator=generator)
        self.y = torch.randint(10, (steps * ROWS,), generator=generator)
        self.transform = nn.Identity()
        if planted is not None:
            self.x[STEP * ROWS + ROW, 1, 2] = planted

    def __len__(self):
        return len(self.x)

    def __getitem__(self, index):
        return self.transform(self.x[index]), self.y[index]


def loader(planted=torch.nan, steps=STEPS, **options):
    options = {"num_workers": 2, "pin_memory": True} | options
    return DataLoader(Sequences(planted, steps), ROWS, **options)


class Classifier(nn.Module):
    def __init__(self, body):
        super().__init__()
        self.first, self.body, self.head = nn.Linear(WIDTH, WIDTH), body, nn.Linear(WIDTH, 10)

    def forward(self, x):
        return self.head(self.body(self.first(x)).mean(1))


def mlp(dropout=0.1):
    return nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Dropout(dropout))


def train(model, optimizer, data, dtype=None):
    scaler = torch.amp.GradScaler(DEVICE, 2.0**10, enabled=dtype is torch.float16)
    for x, y in data:
        x, y = x.to(DEVICE, non_blocking=True), y.to(DEVICE, non_blocking=True)
        optimizer.zero_grad()
        with torch.autocast(DEVICE, dtype, enabled=dtype is not None):
            loss = F.cross_entropy(model(x), y)
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()


def run(log_dir, body, loop, wrap=lambda model: model, optimizer=None, **options):
    """What the job leaves behind. With no `log_dir` it has no Monitor."""
    torch.manual_seed(0)
    model = Classifier(body()).to(DEVICE)
    called = wrap(model)
    own = torch.optim.AdamW(called.parameters(), 1e-3, **optimizer or {})
    with Monitor(log_dir, called, own, **options) if log_dir else contextlib.nullcontext():
        loop(called, own)
    generator = torch.cuda.get_rng_state() if DEVICE == "cuda" else None
    return [*state_of(model, own), torch.get_rng_state(), generator]


def as_its_twin(log_dir, body, loop, **options):
    """Checks that the Monitor changes nothing, and returns its verdict."""
    assert_same(run(log_dir, body, loop, **options), run(None, body, loop, **options))
    return run_in(log_dir).verdict


def assert_explained(verdict):
    """The replay has run to its end, and so have the trials."""
    found = verdict.failure
    assert found, str(verdict)
    assert (found.step, found.cause, found.rows) == (STEP, "bad_input", [ROW]), str(verdict)
    assert found.trials and found.trials[0].cured, str(verdict)
