"""What recording PyTorch costs, beside its peers: python -m tests.benchmarks.torch_overhead

Run it on an idle machine. Every figure is a ratio within this run. `--share 0.5` halves the time,
`--device cuda` measures a GPU, with models of full size, and `--counts` counts on the simulated
device instead.
"""

import argparse
import contextlib
import multiprocessing
import os
import random
import tempfile
import time

import numpy as np
import torch

from tb_nan_plugin import load
from tb_nan_plugin.torch import Monitor
from tests.benchmarks.floor import Floor
from tests.benchmarks.torch_workloads import WORKLOADS
from tests.benchmarks.writer import background_work

# Rounds, and the steps that each contender takes in a round. Each has a process of its own, as a
# Monitor patches PyTorch. Turns are short, as a machine's speed drifts.
PLAN = {"mlp": (150, 10), "cnn": (50, 1), "transformer": (100, 1), "host_bound": (200, 4)}
PLAN["acting"] = (100, 5)
GPU_PLAN = {"mlp": (20, 25), "host_bound": (10, 10), "acting": (10, 10)}
GPU_PLAN |= dict.fromkeys(("gpt2", "llama", "resnet50"), (10, 10))
DETAILS = ["full", "sampled", "light"]
FLOORS = ["full, floor", "sampled, floor"]
CONTENDERS = ["plain", "plain again", *DETAILS, *FLOORS, "detect_anomaly", "DebugUnderflowOverflow"]
WARM_UP = 3
PARTS = 5  # the spread is that of the ratio over this many stretches of the run


def contend(name, workload, device, folder, contenders, turns):
    """Takes a number of steps from the pipe, and sends back the time of one, until it gets 0.

    Then it sends the peak of its memory on the GPU.
    """
    torch.manual_seed(0)
    training = WORKLOADS[workload](device)
    model, optimizer = training.model, training.optimizer
    watching = contextlib.nullcontext()
    if name in DETAILS:
        watching = Monitor(f"{folder}/{name}", model, optimizer, detail=name)
    elif name in FLOORS:
        watching = Floor(layers=name == FLOORS[0]).installed()
    elif name == "detect_anomaly":
        watching = torch.autograd.set_detect_anomaly(True)
    elif name == "DebugUnderflowOverflow":
        from transformers.debug_utils import DebugUnderflowOverflow

        DebugUnderflowOverflow(model)
    with background_work(contenders) as writing, watching:
        while steps := turns.recv():
            began = time.perf_counter()
            for _ in range(steps):
                training.step()
            torch.get_device_module(device).synchronize()
            turns.send((time.perf_counter() - began + writing.pop(name, 0)) / steps)
    turns.send(torch.cuda.max_memory_allocated())


def plan_for(device):
    return PLAN if device == "cpu" else GPU_PLAN


def step_times(workload, names, device, share):
    rounds, steps = plan_for(device)[workload]
    rounds, order = max(round(rounds * share), PARTS), random.Random(0)
    context, times = multiprocessing.get_context("spawn"), {name: [] for name in names}
    with tempfile.TemporaryDirectory() as folder:
        pipes, processes = {}, []
        for name in names:
            pipes[name], theirs = context.Pipe()
            arguments = (name, workload, device, folder, len(names), theirs)
            processes.append(context.Process(target=contend, args=arguments))
            processes[-1].start()
            theirs.close()  # Or a contender that dies would be waited for.
        for count in [WARM_UP, *[steps] * rounds]:
            for name in order.sample(names, len(names)):
                pipes[name].send(count)
                times[name].append(pipes[name].recv())
        for pipe in pipes.values():
            pipe.send(0)
        peaks = [pipe.recv() for pipe in pipes.values()]
        for process in processes:
            process.join()
        for run in load(folder).values():
            assert run.verdict.last_step == WARM_UP + rounds * steps - 1, "a step is missing"
    return np.array([own[1:] for own in times.values()]), peaks


def counts():
    """Means over 50 steps, one of which has the rows of layers."""
    from tests.torch.accelerator.models import build, cost

    row("Model", "Launches", "Added", "In the other 49", "Waits added", "Bytes read", "Peak memory")
    row(*["---"] * 7)
    for name, layers in (("gpt2", 12), ("llama", 32), ("resnet", 16)):
        training = build(name, layers=layers, width=64, length=128, words=4096)
        plain = [cost(*training, 1) for _ in range(2)][-1]
        with tempfile.TemporaryDirectory() as folder, Monitor(folder, *training[:2]):
            steps = [cost(*training, 1) for _ in range(53)]
        launches = [one.launches - plain.launches for one in steps[3:]]
        waits = (
            np.mean([one.reads + one.uploads for one in steps[3:]]) - plain.reads - plain.uploads
        )
        read = np.mean([one.bytes_read for one in steps[3:]]) / plain.bytes_read
        peak = max(one.peak_bytes for one in steps) / plain.peak_bytes
        added = f"{np.mean(launches):.0f}", f"{np.median(launches):.0f}", f"{waits:.2f}"
        row(f"{name}, {layers} blocks", f"{plain.launches:,}", *added, f"{read:.2f}", f"{peak:.2f}")


def ratio(own, plain):
    stretches = zip(np.array_split(own, PARTS), np.array_split(plain, PARTS), strict=True)
    spread = [ours.sum() / theirs.sum() for ours, theirs in stretches]
    return f"{own.sum() / plain.sum():.2f} ({min(spread):.2f}-{max(spread):.2f})"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=WORKLOADS)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS[1:], default=CONTENDERS[1:])
    parser.add_argument("--share", type=float, default=1, help="of the usual number of rounds")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--counts", action="store_true")
    arguments = parser.parse_args()
    os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
    if arguments.counts:
        counts()
        return
    names = ["plain", *arguments.only]
    row("Step time", "plain, ms", *names[1:])
    row(*["---"] * (len(names) + 1))
    for workload in arguments.models or plan_for(arguments.device):
        (plain, *others), (peak, *peaks) = step_times(
            workload, names, arguments.device, arguments.share
        )
        row(workload, f"{plain.mean() * 1000:.1f}", *(ratio(own, plain) for own in others))
        if peak:
            row("its peak memory", f"{peak / 2**20:,.0f} MiB", *(f"{p / peak:.2f}" for p in peaks))


if __name__ == "__main__":
    main()
