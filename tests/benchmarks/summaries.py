"""What eager summary calls cost: python -m tests.benchmarks.summaries

Run it on an idle machine. The calls take turns, and each has a writer of its own.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import tensorflow as tf

from tb_nan_plugin import summary

VARIABLES, PARTS = 300, 5


def compare(ours, theirs, steps):
    """Our time against theirs as a cell, our milliseconds, and our log's bytes for each step."""
    with tempfile.TemporaryDirectory() as folder:
        writers = [tf.summary.create_file_writer(f"{folder}/{name}") for name in ("ours", "theirs")]
        times = np.zeros((steps + 1, 2))
        for step in range(steps + 1):
            for place, (call, writer) in enumerate(zip((ours, theirs), writers, strict=True)):
                with writer.as_default():
                    began = time.perf_counter()
                    call(step)
                    times[step, place] = time.perf_counter() - began
        for writer in writers:
            writer.close()
        size = sum(path.stat().st_size for path in Path(folder, "ours").iterdir())
    ratios = [np.divide(*part.sum(axis=0)) for part in np.array_split(times[1:], PARTS)]
    cell = f"{np.divide(*times[1:].sum(axis=0)):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"
    return cell, 1000 * times[1:, 0].mean(), size / (steps + 1)


def small_tensor(steps):
    values, scalar = tf.random.normal((32, 10)), tf.constant(1.0)
    return compare(
        lambda step: summary.tensor("values", values, step),
        lambda step: tf.summary.scalar("scalar", scalar, step),
        steps,
    )


def gradients(steps, width):
    """Kernels and biases, before and after clipping."""
    variables = [
        tf.Variable(tf.zeros(shape), name=f"block_{layer // 6}/dense_{layer}/{name}")
        for layer in range(VARIABLES // 2)
        for name, shape in (("kernel", (width, width)), ("bias", (width,)))
    ]
    before = [tf.random.normal(variable.shape) for variable in variables]
    after, _ = tf.clip_by_global_norm(before, 1.0)

    def two_norms(step):
        tf.summary.scalar("before", tf.linalg.global_norm(before), step)
        tf.summary.scalar("after", tf.linalg.global_norm(after), step)

    cell, milliseconds, size = compare(
        lambda step: summary.gradients("gradients", before, after, step, variables=variables),
        two_norms,
        steps,
    )
    return cell, milliseconds, size / (2 * VARIABLES)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50)
    steps = parser.parse_args().steps
    print("| Eager call | Against | Ratio (range) | Ours, ms | Log bytes per tensor and step |")
    print("| --- " * 5 + "|")
    row = "| {} | {} | {} | {:.2f} | {:.1f} |".format
    print(row("`tensor` on 320 values", "`tf.summary.scalar`", *small_tensor(40 * steps)))
    for width in (32, 512):
        label = f"`gradients` on {VARIABLES} variables, up to {width} x {width}"
        print(row(label, "two `global_norm` scalars", *gradients(steps, width)))


if __name__ == "__main__":
    main()
