"""Long runs of many tensors, beside TensorBoard's data server: python -m tests.benchmarks.scale

Run it on an idle Linux machine. A million steps take 2.5 GB of temporary disk space. Both readers
find the file in the page cache, and each is timed from its first read to its last.

A block holds the steps between two flushes: 256 if a step takes 10 ms, 30 if it takes 100 ms, and 3
if it takes a second.
"""

import argparse
import multiprocessing
import re
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import tensorboard_data_server

from tb_nan_plugin.format import block, files, stats
from tb_nan_plugin.format.pages import PageWriter
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.reading import queries
from tb_nan_plugin.reading.index import read_all
from tests import logs

SPIKE = 1000.0
_UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6}


def model(count):
    phases = ("activation", "gradient", "weight")
    layers = [
        Tensor(f"layer{n // 3}", phases[n % 3], "variable" if n % 3 else "value", order=n)
        for n in range(count - 2)
    ]
    return [Tensor("loss", "loss"), Tensor("gradients", "gradient", "total"), *layers]


def planted(steps):
    """The steps of the NaN, which is in the loss, and of the spike, which is in the last tensor."""
    return steps * 9 // 10 + 1, steps // 3 + 1


def extend(path, tensors, first, stop, per_block, nan=-1, spike=-1):
    random, writer = np.random.default_rng(first), PageWriter(0)
    for start in range(first, stop, per_block):
        values = logs.steady(tensors, min(per_block, stop - start))
        values[stats.MIN : stats.GAP] *= random.uniform(1, 1.1, values[stats.MIN : stats.GAP].shape)
        steps = start + np.arange(values.shape[-1])
        values[stats.NAN, 0, steps == nan] = 1
        values[stats.NORM, -1, steps == spike] = SPIKE
        logs.append(path, b"".join(logs.block_records(values, start, per_block, writer)))


def rust_seconds(folder):
    """The length of the data server's first load cycle, by its own clock."""
    command = [tensorboard_data_server.server_binary(), f"--logdir={folder}", "--reload=once"]
    command += ["--host=127.0.0.1", "--port=0", "--die-after-stdin", "--verbose"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, encoding="utf-8", **pipes) as server:
        try:
            for line in server.stderr:
                if match := re.search(r"Finished load cycle \(([0-9.]+)(\w+)\)", line):
                    return float(match[1]) * _UNITS[match[2]]
        finally:
            server.kill()
    raise RuntimeError("the data server ended before it had loaded the folder")


def timed(action, *args):
    start = time.perf_counter()
    result = action(*args)
    return time.perf_counter() - start, result


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def zoom(log, tensors, steps):
    """Follows the spike from the whole run down to one step. Returns the slowest query's time."""
    slowest, (first, last) = 0, (0, steps - 1)
    while True:
        view = queries.View(first, last)
        seconds, reply = timed(queries.series, log, [tensors[-1].key], view)
        others = [timed(query, log, view)[0] for query in (queries.heat_map, queries.trouble)]
        slowest = max(slowest, seconds, *others)
        (series,) = reply["series"]
        peak = series["norm"].index(SPIKE)
        if series["first"][peak] == series["last"][peak]:
            return slowest, series["first"][peak]
        reach = (last - first) // 8
        first, last = series["first"][peak] - reach, series["last"][peak] + reach


def ours(path, tensors, steps, per_block):
    """Runs in a process of its own, so that its memory can be told."""
    before = peak_megabytes()
    start = time.perf_counter()
    index = read_all(path.parent)
    failure = index.runs["."].verdict.failure
    seconds = time.perf_counter() - start
    slowest, spike = zoom(index.runs["."], tensors, steps)
    memory = peak_megabytes() - before
    assert (failure.step, spike) == planted(steps)

    size, lengths, read = path.stat().st_size, [], files.read
    extend(path, tensors, steps, steps + 1000, per_block)
    files.read = lambda *args: lengths.append(len(data := read(*args))) or data
    index.reload()
    assert index.runs["."].timelines[0].span == (0, steps + 999)
    reread = sum(lengths) / (path.stat().st_size - size)
    with open(path, "r+b") as file:
        file.truncate(size)
    return seconds, memory, slowest, reread


def measure(steps, per_block, options):
    tensors = model(options.tensors)
    per_block = min(per_block, block.capacity(len(tensors)))
    with tempfile.TemporaryDirectory() as folder:
        path = logs.new_file(Path(folder))
        logs.append(path, logs.schema_record(tensors))
        extend(path, tensors, 0, steps, per_block, *planted(steps))
        rounds = []
        for _ in range(options.rounds):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                ours_ = pool.apply(ours, (path, tensors, steps, per_block))
            rounds.append((rust_seconds(folder), *ours_))
        size = path.stat().st_size
    rust, seconds, memory, slowest, reread = map(statistics.median, zip(*rounds, strict=True))
    ratios = [one[1] / one[0] for one in rounds]
    print(
        f"| {steps:,} x {len(tensors)} | {per_block} | {size / 1e6:,.0f} | "
        f"{rust:.2f} | {seconds:.2f} | "
        f"{statistics.median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f}) | {memory:.0f} | "
        f"{slowest * 1000:.0f} | {reread:.3f} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--tensors", type=int, default=200)
    parser.add_argument(
        "--block", type=int, nargs="+", default=[256, 30, 3], help="steps in a block"
    )
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    print(
        "| Steps x tensors | Steps in a block | Log, MB | Data server, s | First verdict, s | "
        "Ratio (range) | Our memory, MB | Slowest zoom query, ms | "
        "Bytes read on reload, per new byte |"
    )
    print("| --- " * 9 + "|")
    for per_block in options.block:
        for steps in options.steps:
            measure(steps, per_block, options)
    print("\nThe NaN and the spike were found at their exact steps.")


if __name__ == "__main__":
    main()
