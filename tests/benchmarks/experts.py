"""What rows that change in every step cost: python -m tests.benchmarks.experts

A model calls 6 of its 32 experts in each step, either always the same ones or a random choice. Each
runs in a process of its own, with detail="full".
"""

import argparse
import multiprocessing
import pathlib
import random
import resource
import tempfile
import time

import torch
from torch import nn

from tb_nan_plugin import load
from tb_nan_plugin.torch import Monitor


class Experts(nn.Module):
    def __init__(self, varied):
        super().__init__()
        self.experts = nn.ModuleList(
            nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 8)) for _ in range(32)
        )
        self.choice, self.varied = random.Random(0), varied

    def forward(self, x):
        chosen = sorted(self.choice.sample(range(32), 6)) if self.varied else range(6)
        return sum(self.experts[number](x) for number in chosen)


def train(folder, varied, steps):
    torch.manual_seed(0)
    model = Experts(varied)
    optimizer = torch.optim.SGD(model.parameters(), 0.001)
    with Monitor(folder, model, optimizer, detail="full"):
        for x in torch.randn(steps, 16, 8):
            optimizer.zero_grad()
            nn.functional.mse_loss(model(x), x).backward()
            optimizer.step()


def size_of(folder):
    return sum(path.stat().st_size for path in pathlib.Path(folder).rglob("*tfevents*"))


def measure(varied, steps):
    with tempfile.TemporaryDirectory() as folder:
        train(f"{folder}/warm-up", varied, 3)
        memory, began = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
        train(folder := f"{folder}/run", varied, steps)
        seconds = time.perf_counter() - began
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory
        began = time.perf_counter()
        assert load(folder)["numerics"].verdict.last_step == steps - 1
        return seconds, time.perf_counter() - began, memory / 1024, size_of(folder) / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000)
    steps = parser.parse_args().steps
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        fixed, varied = (pool.apply(measure, (varied, steps)) for varied in (False, True))
    names = ("Training and closing, s", "Reading, s", "Memory added, MiB", "Log, MiB")
    print("| | Fixed | Varied | Ratio |\n| --- | --- | --- | --- |")
    for name, one, other in zip(names, fixed, varied, strict=True):
        print(f"| {name} | {one:.2f} | {other:.2f} | {other / one:.2f} |")


if __name__ == "__main__":
    main()
