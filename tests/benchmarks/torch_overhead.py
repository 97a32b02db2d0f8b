"""What recording PyTorch costs, beside its peers: python -m tests.benchmarks.torch_overhead

Run it on an idle machine. Every figure is a ratio within this run. `--share 0.5` halves the time.
"""

import argparse
import contextlib
import os
import random
import tempfile
import time

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from tb_nan_plugin import load
from tb_nan_plugin.torch import Monitor

# Rounds, and the steps that each contender takes in a round. A Monitor patches PyTorch for the
# whole process, so it is open only for its own turn. Turns are short, as a machine's speed drifts.
PLAN = {"mlp": (15, 200), "cnn": (15, 3), "transformer": (25, 5)}
CONTENDERS = ["plain", "plain again", "full", "light", "detect_anomaly", "DebugUnderflowOverflow"]
WARM_UP = 2
PARTS = 5  # the spread is that of the ratio over this many stretches of the run


def mlp():
    """A small network whose step is so short that fixed costs dominate."""
    sizes = (784, 256, 256, 256)
    hidden = (layer for size in sizes for layer in (nn.Linear(size, 256), nn.ReLU()))
    return (
        nn.Sequential(*hidden, nn.Linear(256, 10)),
        torch.rand(128, 784),
        torch.randint(10, (128,)),
    )


def cnn():
    """An image classifier with large activations and one very large Linear weight."""
    layers = []
    for given, squeeze, filters, size in [(3, 8, 32, 5), (32, 16, 64, 3), (64, 32, 128, 3)]:
        layers += [nn.Conv2d(given, squeeze, 1), nn.ReLU()]
        layers += [nn.Conv2d(squeeze, filters, size), nn.ReLU(), nn.MaxPool2d(2)]
    layers += [nn.Flatten(), nn.Linear(128 * 26 * 26, 256), nn.ReLU(), nn.Linear(256, 9)]
    return nn.Sequential(*layers), torch.rand(10, 3, 224, 224), torch.randint(9, (10,))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.LayerNorm(256), nn.LayerNorm(256)
        self.attention = nn.MultiheadAttention(256, 4, batch_first=True)
        self.up, self.down = nn.Linear(256, 1024), nn.Linear(1024, 256)

    def forward(self, h):
        normed, future = self.first(h), torch.ones(128, 128, dtype=torch.bool).triu(1)
        h = h + self.attention(normed, normed, normed, need_weights=False, attn_mask=future)[0]
        return h + self.down(F.gelu(self.up(self.second(h))))


def transformer():
    """A four-block language model: many mid-sized tensors."""
    blocks = (Block() for _ in range(4))
    model = nn.Sequential(nn.Embedding(2000, 256), *blocks, nn.Linear(256, 2000))
    return model, *torch.randint(2000, (2, 8, 128))


WORKLOADS = {"mlp": mlp, "cnn": cnn, "transformer": transformer}


class Contender:
    def __init__(self, name, workload, folder):
        torch.manual_seed(0)
        self.name, self.folder, self.times = name, folder, []
        self.model, self.x, self.y = WORKLOADS[workload]()
        # At this rate it never learns its one batch by heart, which would bring denormals.
        self.optimizer = torch.optim.Adam(self.model.parameters(), 1e-6)
        if name == "DebugUnderflowOverflow":
            from transformers.debug_utils import DebugUnderflowOverflow

            DebugUnderflowOverflow(self.model)

    def step(self):
        self.optimizer.zero_grad()
        F.cross_entropy(self.model(self.x).flatten(0, -2), self.y.flatten()).backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()

    def watching(self):
        if self.name in ("full", "light"):
            return Monitor(
                f"{self.folder}/{self.name}", self.model, self.optimizer, detail=self.name
            )
        if self.name == "detect_anomaly":
            return torch.autograd.set_detect_anomaly(True)
        return contextlib.nullcontext()

    def turn(self, steps):
        """Encoding and writing the timed steps count. The closing verdict comes once a run."""
        with self.watching() as watcher:
            for _ in range(WARM_UP):
                self.step()
            began = time.perf_counter()
            for _ in range(steps):
                self.step()
            if isinstance(watcher, Monitor):
                watcher._watch.ledger.recorder._journal.flush()
            self.times.append((time.perf_counter() - began) / steps)


def step_times(workload, names, share):
    rounds, steps = PLAN[workload]
    rounds, order = max(round(rounds * share), PARTS), random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        contenders = [Contender(name, workload, folder) for name in names]
        for _ in range(rounds):
            for contender in order.sample(contenders, len(contenders)):
                contender.turn(steps)
        for run in load(folder).values():
            assert run.verdict.last_step == rounds * (WARM_UP + steps) - 1, "a step is missing"
    return np.array([contender.times for contender in contenders])


def ratio(own, plain):
    stretches = zip(np.array_split(own, PARTS), np.array_split(plain, PARTS), strict=True)
    spread = [ours.sum() / theirs.sum() for ours, theirs in stretches]
    return f"{own.sum() / plain.sum():.2f} ({min(spread):.2f}-{max(spread):.2f})"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=PLAN, default=list(PLAN))
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--share", type=float, default=1, help="of the usual number of rounds")
    arguments = parser.parse_args()
    os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
    names = CONTENDERS[:4] if arguments.no_peers else CONTENDERS
    row("Step time", "plain, ms", *names[1:])
    row(*["---"] * (len(names) + 1))
    for workload in arguments.models:
        plain, *others = step_times(workload, names, arguments.share)
        row(workload, f"{plain.mean() * 1000:.1f}", *(ratio(own, plain) for own in others))


if __name__ == "__main__":
    main()
