"""What a failing step costs as the model grows: python -m tests.benchmarks.replay

Each measurement has a process of its own, whose address space is capped. The model is a chain of
tiny layers, or a head with large logits. Its third step has a NaN, and is replayed with trials.
With `--gpu`, the models are of full size, and the failure is an infinite slope in the loss.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import torch
from torch import nn
from torch.nn import functional as F

from tb_nan_plugin import load
from tb_nan_plugin.torch import Monitor
from tests.benchmarks.torch_workloads import WORKLOADS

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


def measure_on_gpu(workload):
    """As `measure`. The peak is that of PyTorch's allocator."""
    training, found = WORKLOADS[workload]("cuda"), []
    model, optimizer = training.model, training.optimizer
    with tempfile.TemporaryDirectory() as folder:
        with Monitor(folder, model, optimizer, on_failure="skip"):
            for step in range(6):
                began = time.perf_counter()
                optimizer.zero_grad()
                loss = training.loss()
                (loss + (loss - loss.detach() + (step < 5)).sqrt()).backward()
                optimizer.step()
                torch.cuda.synchronize()
                peak = torch.cuda.max_memory_allocated() / 2**20
                found.append((time.perf_counter() - began, peak))
        verdict = load(folder)["numerics"].verdict
    assert verdict.failure.cause == "infinite_slope" and verdict.failure.trials, str(verdict)
    return found[-2:]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, nargs="*", default=[100, 1000, 10_000])
    parser.add_argument("--gpu", action="store_true")
    arguments = parser.parse_args()
    models = {f"{count:,} layers": (measure, count, 4, 2) for count in arguments.layers}
    models["500 MiB of logits"] = (measure, 1, 4096, 32_000)
    if arguments.gpu:
        models = {name: (measure_on_gpu, name) for name in ("gpt2", "llama", "resnet50")}
    print("| Model | Healthy step, s | Failing step | Peak, healthy, MiB | Peak, failing |")
    print("| --- | --- | --- | --- | --- |")
    for name, call in models.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            (seconds, peak), (slow, high) = process.submit(*call).result()
        times = f"{seconds:.2f} | {slow / seconds:.0f}"
        print(f"| {name} | {times} | {peak:.0f} | {high / peak:.2f} |", flush=True)


if __name__ == "__main__":
    main()
