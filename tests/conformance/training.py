"""One small training, as data."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tb_nan_plugin import load

BATCH, STEP, ROW = 8, 3, 5


def squared_error(ops, output, y):
    return ops.mean((output - y) ** 2)


@dataclass
class Setup:
    """The layers are `hidden`, `middle` and `head`. The first and the last only have a kernel."""

    middle: Callable = lambda ops, h: h
    loss: Callable = squared_error
    hidden: np.ndarray = field(default_factory=lambda: np.eye(4, dtype="float32"))
    head: np.ndarray = field(default_factory=lambda: np.eye(4, dtype="float32"))
    rate: float = 1e-12  # So `middle` gets the features themselves, in every step.
    adam: bool = False  # with clipping to a global norm of 1, in place of plain SGD


def batches(x=None, y=None, steps=STEP + 1):
    """Four features and four targets from 0.1 to 0.9. ROW of STEP has these instead."""
    arrays = np.random.default_rng(1).uniform(0.1, 0.9, (2, steps, BATCH, 4)).astype("float32")
    for array, value in zip(arrays, (x, y), strict=True):
        if value is not None:
            array[STEP, ROW] = value
    return list(zip(*arrays, strict=True))


def recorded(training, log_dir, data, **options):
    with training.monitor(log_dir, **options):
        for batch in data:
            training.step(*batch)
    return load(log_dir)["numerics"]
