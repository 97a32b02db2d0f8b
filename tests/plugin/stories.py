"""Small logs with known numbers, in the shape that Monitor writes."""

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Birth, Replay, Start
from tb_nan_plugin.format.schema import Tensor
from tests import logs

GROUP = {"group": "gradients"}
TENSORS = [
    Tensor("x", "input"),
    Tensor("mask", "activation", order=0),
    Tensor("hidden", "activation", layer="hidden", order=1),
    Tensor("head:logits", "activation", "logits", layer="head", order=2, traits=("exposed",)),
    Tensor("loss", "loss"),
    Tensor("gradients/hidden/kernel", "gradient", "variable", layer="hidden", **GROUP),
    Tensor("gradients/head/kernel", "gradient", "variable", layer="head", order=1, **GROUP),
    Tensor("gradients", "gradient", "total", order=2, **GROUP),
    Tensor("gradients", "clip", "total", **GROUP),
    Tensor("gradients:global_clipnorm", "clip", "threshold", traits=("global_clipnorm",), **GROUP),
    Tensor("hidden/kernel", "weight", "variable", layer="hidden"),
]
X, MASK, HIDDEN, LOGITS, LOSS, G_HIDDEN, G_HEAD, TOTAL, CLIPPED, THRESHOLD, WEIGHT = range(11)
FAILURE = 720
MARKUP, FORMULA = "<i>é & <b>", "=1+1"  # names that must stay text


def set_scalar(values, column, numbers):
    values[:, column] = stats.of_scalars(np.broadcast_to(numbers, values.shape[-1]).astype(float))


def spoil(values, columns, steps):
    """Makes every value of those tensors NaN."""
    for column in columns:
        values[stats.NAN, column, steps] = values[stats.SIZE, column, steps]
        values[stats.NEGINF, column, steps] = values[stats.NORM, column, steps] = 0
        for field in (stats.MIN, stats.MAX, stats.GAP):
            values[field, column, steps] = np.nan


def training(steps=800):
    """The gradient norm goes 1, 2, 3, 4, 1, ... and is clipped to 3. A mask holds -Inf."""
    values = logs.steady(TENSORS, steps)
    step = np.arange(steps)
    norm = 1.0 + step % 4
    set_scalar(values, LOSS, 100 / (step + 50))
    set_scalar(values, THRESHOLD, 3)
    values[stats.NEGINF, MASK] = 4
    values[stats.GAP, LOGITS] = 20
    values[stats.NORM, [G_HIDDEN, G_HEAD, TOTAL]] = 0.6 * norm, 0.8 * norm, norm
    values[stats.NORM, CLIPPED] = np.minimum(norm, 3)
    return values


def healthy(folder, steps=800):
    return logs.write_blocks(folder, TENSORS, training(steps), notes=[Start(0)])


def collapse():
    """The logit gap grows until the loss takes log(0), and then the weights are poisoned."""
    values = training()
    gap = np.arange(800) * 87.4 / FAILURE
    values[[stats.GAP, stats.MAX, stats.MIN], LOGITS] = gap, 0.4 * gap, -0.6 * gap
    spoil(values, [LOSS, G_HIDDEN, G_HEAD, TOTAL, CLIPPED, WEIGHT], slice(FAILURE, None))
    spoil(values, [HIDDEN, LOGITS], slice(FAILURE + 1, None))
    return values


def failing(folder):
    source = "loss = -tf.reduce_sum(y * tf.math.log(p))"
    birth = Birth("Log", "neginf", "float32", ("0.0",), file="train.py", line=41, source=source)
    notes = [Start(0), Replay(FAILURE, birth=birth, rows=(17,))]
    return logs.write_blocks(folder, TENSORS, collapse(), notes=notes)


def loss_scaled(folder, steps=800, skips=(100, 500), failure=None):
    """At each of `skips` the gradient overflows, and no update is made."""
    tensors = [
        Tensor("loss", "loss"),
        Tensor("gradients", "gradient", "total", **GROUP),
        Tensor("gradients:loss_scale", "gradient", "loss_scale", **GROUP),
        Tensor("gradients:update", "weight", "update", **GROUP),
    ]
    values = logs.steady(tensors, steps)
    set_scalar(values, 0, 1)
    set_scalar(values, 2, 1024)
    values[stats.POSINF, 1, list(skips)] = 1
    values[:, 3, list(skips)] = stats.blank(len(skips))
    if failure is not None:
        spoil(values, [0], failure)
    return logs.write_blocks(folder, tensors, values)
