"""What recording PyTorch costs, beside its peers: python -m tests.benchmarks.torch_overhead

Run it on an idle machine. Every figure is a ratio within this run. `--share 0.5` halves the time,
`--device cuda` measures a GPU, and `--counts` counts on the simulated device instead.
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
from torch import nn
from torch.nn import functional as F

from tb_nan_plugin import load
from tb_nan_plugin.torch import Monitor
from tests.benchmarks.writer import background_work

# Rounds, and the steps that each contender takes in a round. Each has a process of its own, as a
# Monitor patches PyTorch. Turns are short, as a machine's speed drifts.
PLAN = {"mlp": (150, 10), "cnn": (50, 1), "transformer": (100, 1), "host_bound": (200, 4)}
DETAILS = ["full", "sampled", "light"]
CONTENDERS = ["plain", "plain again", *DETAILS, "detect_anomaly", "DebugUnderflowOverflow"]
WARM_UP = 3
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
    def __init__(self, width):
        super().__init__()
        self.first, self.second = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention = nn.MultiheadAttention(width, 4, batch_first=True)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, h):
        normed, length = self.first(h), h.size(1)
        future = torch.ones(length, length, dtype=torch.bool, device=h.device).triu(1)
        h = h + self.attention(normed, normed, normed, need_weights=False, attn_mask=future)[0]
        return h + self.down(F.gelu(self.up(self.second(h))))


def transformer(layers=4, width=256, words=2000, shape=(8, 128)):
    """A language model: many mid-sized tensors."""
    blocks = (Block(width) for _ in range(layers))
    model = nn.Sequential(nn.Embedding(words, width), *blocks, nn.Linear(width, words))
    return model, *torch.randint(words, (2, *shape))


def host_bound():
    """Its kernels take no time, so that all of the step is Python, as on a fast GPU."""
    return transformer(layers=12, width=16, words=64, shape=(2, 8))


WORKLOADS = {"mlp": mlp, "cnn": cnn, "transformer": transformer, "host_bound": host_bound}


def contend(name, workload, device, folder, contenders, turns):
    """Takes a number of steps from the pipe, and sends back the time of one, until it gets 0."""
    torch.manual_seed(0)
    model, x, y = (part.to(device) for part in WORKLOADS[workload]())
    # At this rate it never learns its one batch by heart, which would bring denormals.
    optimizer = torch.optim.Adam(model.parameters(), 1e-6)
    watching = contextlib.nullcontext()
    if name in DETAILS:
        watching = Monitor(f"{folder}/{name}", model, optimizer, detail=name)
    elif name == "detect_anomaly":
        watching = torch.autograd.set_detect_anomaly(True)
    elif name == "DebugUnderflowOverflow":
        from transformers.debug_utils import DebugUnderflowOverflow

        DebugUnderflowOverflow(model)
    with background_work(contenders) as writing, watching:
        while steps := turns.recv():
            began = time.perf_counter()
            for _ in range(steps):
                optimizer.zero_grad()
                F.cross_entropy(model(x).flatten(0, -2), y.flatten()).backward()
                nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()
            torch.get_device_module(device).synchronize()
            turns.send((time.perf_counter() - began + writing.pop(name, 0)) / steps)


def step_times(workload, names, device, share):
    rounds, steps = PLAN[workload]
    rounds, order = max(round(rounds * share), PARTS), random.Random(0)
    context, times = multiprocessing.get_context("spawn"), {name: [] for name in names}
    with tempfile.TemporaryDirectory() as folder:
        pipes, processes = {}, []
        for name in names:
            pipes[name], theirs = context.Pipe()
            arguments = (name, workload, device, folder, len(names), theirs)
            processes.append(context.Process(target=contend, args=arguments))
            processes[-1].start()
        for count in [WARM_UP, *[steps] * rounds]:
            for name in order.sample(names, len(names)):
                pipes[name].send(count)
                times[name].append(pipes[name].recv())
        for pipe, process in zip(pipes.values(), processes, strict=True):
            pipe.send(0)
            process.join()
        for run in load(folder).values():
            assert run.verdict.last_step == WARM_UP + rounds * steps - 1, "a step is missing"
    return np.array([own[1:] for own in times.values()])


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
    parser.add_argument("--models", nargs="+", choices=PLAN, default=list(PLAN))
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--share", type=float, default=1, help="of the usual number of rounds")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--counts", action="store_true")
    arguments = parser.parse_args()
    os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
    if arguments.counts:
        counts()
        return
    names = CONTENDERS[:5] if arguments.no_peers else CONTENDERS
    row("Step time", "plain, ms", *names[1:])
    row(*["---"] * (len(names) + 1))
    for workload in arguments.models:
        plain, *others = step_times(workload, names, arguments.device, arguments.share)
        row(workload, f"{plain.mean() * 1000:.1f}", *(ratio(own, plain) for own in others))


if __name__ == "__main__":
    main()
