"""What a failing step costs as the model grows: python -m tests.benchmarks.replay

Each measurement has a process of its own, whose address space is capped. The model is a chain of
tiny layers, or a head with large logits. Its third step has a NaN, and is replayed with trials.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time

import torch
from torch import nn
from torch.nn import functional as F

from tb_nan_plugin import load
from tb_nan_plugin.torch import Monitor

MOST_BYTES = 12 << 30


class Chain(nn.ModuleList):
    def forward(self, x):
        for layer in self:
            x = x + 1e-5 * layer(x)
        return x


def peak_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(layers, rows, classes):
    """The seconds of a healthy step and of the failing one, and the peak memory after each."""
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    torch.manual_seed(0)
    model = nn.Sequential(Chain(nn.Linear(2, 2) for _ in range(layers)), nn.Linear(2, classes))
    optimizer, found = torch.optim.SGD(model.parameters(), 1e-4), []
    with tempfile.TemporaryDirectory() as folder:
        with Monitor(folder, model, optimizer, on_failure="skip"):
            for step in range(3):
                x, labels = torch.randn(rows, 2), torch.randint(classes, (rows,))
                x[1, 1] = torch.nan if step == 2 else 0
                began = time.perf_counter()
                optimizer.zero_grad()
                F.cross_entropy(model(x), labels).backward()
                optimizer.step()
                found.append((time.perf_counter() - began, peak_mib()))
        failure = load(folder)["numerics"].verdict.failure
    assert failure.rows == [1] and failure.trials
    return found[1:]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, nargs="*", default=[100, 1000, 10_000])
    models = {f"{count:,} layers": (count, 4, 2) for count in parser.parse_args().layers}
    models["500 MiB of logits"] = (1, 4096, 32_000)
    print("| Model | Healthy step, s | Failing step | Peak, healthy, MiB | Peak, failing |")
    print("| --- | --- | --- | --- | --- |")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, sizes in models.items():
            (seconds, peak), (slow, high) = pool.apply(measure, sizes)
            times = f"{seconds:.2f} | {slow / seconds:.0f}"
            print(f"| {name} | {times} | {peak:.0f} | {high / peak:.2f} |")


if __name__ == "__main__":
    main()
