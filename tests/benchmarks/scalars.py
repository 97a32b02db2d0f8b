"""`check` on ordinary scalars, beside TensorBoard's own reader: python -m tests.benchmarks.scalars

Run it on an idle machine. Every figure is a ratio within this run. Imports are not timed.
"""

import argparse
import contextlib
import io
import json
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing import event_accumulator

from tb_nan_plugin import cli

TAGS = ("train/loss", "train/accuracy", "train/grad_norm", "lr", "tokens_per_second")


def curves(steps):
    """A noisy healthy run, but for one NaN loss near the end."""
    random, progress = np.random.default_rng(0), np.linspace(0, 1, steps)
    noise = random.normal(1, 0.05, (len(TAGS), steps))
    values = noise * [0.1 + 2 * np.exp(-5 * progress), 0.8 * progress**0.2, *np.ones((3, steps))]
    values[0, planted(steps)] = np.nan
    return values


def planted(steps):
    return steps * 99 // 100


def write_as_pytorch(folder, values):
    from tensorboardX import SummaryWriter

    with SummaryWriter(str(folder), max_queue=10_000) as writer:
        for step, row in enumerate(values.T.tolist()):
            for tag, value in zip(TAGS, row, strict=True):
                writer.add_scalar(tag, value, step)


def write_as_tf2(folder, values):
    import tensorflow as tf

    @tf.function
    def write(rows):
        with writer.as_default():
            for step in tf.range(tf.shape(rows, tf.int64)[0]):
                for place, tag in enumerate(TAGS):
                    tf.summary.scalar(tag, rows[step, place], step)

    writer = tf.summary.create_file_writer(str(folder), max_queue=10_000)
    write(tf.constant(values.T, tf.float32))
    writer.close()


def check(folder, steps):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        cli.main(["check", str(folder), "--json"])
    assert json.loads(output.getvalue())["runs"][0]["failure"]["step"] == planted(steps)


def accumulate(folder, steps):
    unsampled = event_accumulator.STORE_EVERYTHING_SIZE_GUIDANCE
    loaded = event_accumulator.EventAccumulator(str(folder), unsampled).Reload()
    tags = loaded.Tags()
    points = loaded.Scalars if tags["scalars"] else loaded.Tensors
    assert [len(points(tag)) for tag in tags["scalars"] + tags["tensors"]] == [steps] * len(TAGS)


def seconds(contender, *args):
    start = time.perf_counter()
    contender(*args)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=500_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    steps = options.points // len(TAGS)

    import tensorflow  # noqa: F401  With it, EventAccumulator reads records in C++: its best case.

    print("| Written by | Points | check, s | EventAccumulator, s | Times faster (range) |")
    print("| --- | --- | --- | --- | --- |")
    for label, write in (("tensorboardX", write_as_pytorch), ("tf.summary", write_as_tf2)):
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), curves(steps))
            rounds = [
                [seconds(contender, folder, steps) for contender in (check, accumulate)]
                for _ in range(options.rounds)
            ]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        ratios = [slow / fast for fast, slow in rounds]
        print(
            f"| {label} | {steps * len(TAGS):,} | {ours:.2f} | {theirs:.2f} | "
            f"{statistics.median(ratios):.1f} ({min(ratios):.1f}-{max(ratios):.1f}) |",
            flush=True,
        )


if __name__ == "__main__":
    main()
