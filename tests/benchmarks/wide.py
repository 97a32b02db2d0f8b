"""`check` on many ordinary tags, against a tenth as many: python -m tests.benchmarks.wide

Run it on an idle machine. Imports are not timed.
"""

import argparse
import statistics
import tempfile

import numpy as np

from tests import logs
from tests.benchmarks.scalars import check, planted, seconds

FEW, MANY = 200, 2000


def write(folder, tags, steps):
    """A gradient norm for each layer, and a loss with one NaN near the end."""
    random = np.random.default_rng(0)
    curves = {f"grad_norm/layer_{n}": random.normal(1, 0.05, steps) for n in range(tags)}
    curves["loss"] = np.linspace(2, 0.5, steps)
    curves["loss"][planted(steps)] = np.nan
    logs.write_scalars(folder, curves)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        for tags in (FEW, MANY):
            write(f"{root}/{tags}", tags, options.steps)
        check(f"{root}/{FEW}", options.steps)  # The first call imports what it needs.
        rounds = [
            [seconds(check, f"{root}/{tags}", options.steps) for tags in (FEW, MANY)]
            for _ in range(options.rounds)
        ]
    few, many = map(statistics.median, zip(*rounds, strict=True))
    ratios = [slow / fast for fast, slow in rounds]
    print(f"| Steps | {FEW} `grad_norm` tags, s | {MANY:,} tags, s | Ratio (range) |")
    print("| --- " * 4 + "|")
    print(
        f"| {options.steps} | {few:.2f} | {many:.2f} | "
        f"{statistics.median(ratios):.1f} ({min(ratios):.1f}-{max(ratios):.1f}) |"
    )


if __name__ == "__main__":
    main()
