"""Small logs with known numbers, in the shape that Monitor writes."""

from dataclasses import replace

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import (
    BadBatch,
    End,
    Epoch,
    Evaluation,
    OddValues,
    OriginOp,
    Place,
    Replay,
    Rescue,
    Spike,
    Start,
    Trial,
)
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
    origin_op = OriginOp(
        "Log", "neginf", "float32", ("0.0",), file="train.py", line=41, source=source
    )
    notes = [Start(0), Replay(FAILURE, origin_op=origin_op, rows=(17,))]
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


def attempt(folder, steps, failure=None, first=0, notes=(), threshold=3):
    """A closed recording. From `failure` on, it is poisoned by a NaN in the input."""
    values = training(steps)
    set_scalar(values, THRESHOLD, threshold)
    if failure is not None:
        spoil(values, [X], failure - first)
        unexpected = [HIDDEN, LOGITS, LOSS, G_HIDDEN, G_HEAD, TOTAL, CLIPPED, WEIGHT]
        spoil(values, unexpected, slice(failure - first, None))
    notes = [Start(first, closes=True), *notes, End(first + steps - 1, "finished")]
    return logs.write_blocks(folder, TENSORS, values, first, notes)


def keras_curves(folder, epochs, length=10, failure=None):
    """What Keras's own TensorBoard callback writes, with `length` steps to an epoch."""
    losses = [100 / ((epoch + 0.5) * length + 50) for epoch in range(epochs)]
    if failure is not None:
        losses[failure // length :] = [np.nan] * (epochs - failure // length)
    logs.write_scalars(folder / "train", {"epoch_loss": losses})
    path = logs.new_file(folder / "validation")
    for epoch, loss in enumerate(losses):
        updates = (epoch + 1) * length
        logs.append(path, logs.scalar_record("evaluation_loss_vs_iterations", updates, 2 * loss))
        logs.append(path, logs.scalar_record("epoch_loss", epoch, 2 * loss))


def keras_fit(folder, failure=None):
    """Ten epochs of ten steps, with Keras's own callback beside ours."""
    notes = [Epoch(9, epoch=0, steps=10)]
    if failure is not None:
        odd = OddValues("x", "non_finite", rows=(8,), indices=((8, 2),))
        place = Place(failure, *divmod(failure, 10), odd=(odd,), examples=((8, 417),))
        notes += [Replay(failure, rows=(8,)), place]
    attempt(folder / "numerics", 100, failure, notes=notes)
    keras_curves(folder, 10, failure=failure)


def bad_evaluation():
    """The validation after step 49 meets a NaN target."""
    tensors = (TENSORS[X], Tensor("y", "input", "target", order=1))
    tensors += (Tensor("loss", "loss", traits=("result",)),)
    values = logs.steady(tensors, 1)
    set_scalar(values, 2, np.nan)
    values[stats.NAN, 1] = 1
    rows = tuple(
        tuple(None if np.isnan(v) else v for v in row) for row in values[..., 0].T.tolist()
    )
    odd = OddValues("y", "non_finite", rows=(3,), indices=((3, 1),))
    place = Place(49, epoch=4, batch=2, odd=(odd,), examples=((3, 67),))
    bad = BadBatch(tensors, rows, Replay(49, rows=(3,)), place)
    return Evaluation(49, "validation", bad)


def bad_validation(folder):
    return attempt(folder, 100, notes=[bad_evaluation()])


def neighbours(folder):
    """Steps 10 and 11 are skipped, for a NaN input and for log(0). Then a validation fails."""
    values = training(100)
    spoil(values, [X, HIDDEN, LOGITS], 10)
    spoil(values, [LOSS, G_HIDDEN, G_HEAD, TOTAL, CLIPPED], [10, 11])
    values[stats.GAP, LOGITS, 11] = 90
    line = {"file": "train.py", "line": 17, "source": "model.fit(x, y)", "through_fit": True}
    origin_op = OriginOp("Log", "neginf", "float32", ("0.0",), **line)
    notes = [Start(0, on_failure="skip"), Replay(10, rows=(2,)), Place(10, examples=((2, 41),))]
    notes += [Rescue(10), Replay(11, origin_op=origin_op), Rescue(11), bad_evaluation()]
    return logs.write_blocks(folder, TENSORS, values, notes=[*notes, End(99, "finished")])


def spiking(folder):
    """The loss spikes at step 200, and at step 300, which is skipped."""
    values = training(400)
    values[[stats.MIN, stats.MAX, stats.NORM], LOSS, 200] = 5000
    values[[stats.MIN, stats.MAX, stats.NORM], LOSS, 300] = 700
    values[stats.NORM, 0] += np.arange(400) % 7 / 100  # Its batches differ.
    notes = [Start(0), Spike(200, rows=(3,)), Place(200, examples=((3, 1234),))]
    notes += [Spike(300, skipped=True, rows=(5,)), Rescue(300), Place(300, examples=((5, 77),))]
    return logs.write_blocks(folder, TENSORS, values, notes=notes)


SUBLAYERS = ("self_attn/o_proj", "mlp/down_proj")
ODD_LAYER = "model/language_model/layers/37/mlp/down_proj"


def deep(folder):
    """80 blocks in float16, sampled in every 20th step. One layer grows, and overflows at 130."""
    names = [f"model/language_model/layers/{n}/{part}" for n in range(80) for part in SUBLAYERS]
    tensors = [
        Tensor(name, "activation", dtype="float16", layer=name, order=n)
        for n, name in enumerate(names)
    ]
    tensors += [TENSORS[LOSS], TENSORS[TOTAL]]
    values, odd = logs.steady(tensors, 131), names.index(ODD_LAYER)
    values[stats.MAX, odd, 100:], values[stats.MAX, odd, 120:] = 11, 40_000
    values[stats.POSINF, odd, 130] = 2
    spoil(values, range(odd + 1, len(tensors)), 130)
    unsampled = [step for step in range(130) if step % 20]
    values[:, : len(names), unsampled] = stats.blank(len(names), len(unsampled))
    module = ODD_LAYER.replace("/", ".")
    call = f"tb_nan_plugin.torch.keep_in_float32(model, ['{module}'])"
    trials = (
        Trial("rows", "Leave out or repair batch row 1.", cured=False),
        Trial("wider", f"Compute layer {ODD_LAYER} in float32: {call}.", cured=True),
    )
    origin_op = OriginOp("aten::mm", "posinf", "float16", ("300.0", "400.0"), 400, layer=ODD_LAYER)
    replay = Replay(130, origin_op=origin_op, trials=trials, float32_modules=(module,))
    notes = [Start(0, detail="sampled", framework="pytorch"), replay]
    return logs.write_blocks(folder, tensors, values, notes=notes)


def partly_clipped(folder, named):
    """Only the hidden kernel, with 0.6 of the norm, is clipped to 1.5. The log may say so."""
    tensors, values = list(TENSORS), training(40)
    if named:
        tensors[THRESHOLD] = replace(TENSORS[THRESHOLD], inputs=(TENSORS[G_HIDDEN].name,))
    set_scalar(values, THRESHOLD, 1.5)
    hidden, head = values[stats.NORM, [G_HIDDEN, G_HEAD]]
    values[stats.NORM, CLIPPED] = np.hypot(np.minimum(hidden, 1.5), head)
    return logs.write_blocks(folder, tensors, values)


def blowing_up(folder):
    """In a Sequential, layer 2 grows tenfold in each step from step 20 on, when the gradient norm,
    otherwise from 0.9 to 2, is 0 for five steps."""
    tensors = [Tensor("2", "activation", "logits", layer="2"), TENSORS[LOSS], TENSORS[TOTAL]]
    values, step = logs.steady(tensors, 40), np.arange(40)
    size = 10.0 ** np.maximum(step - 19, 0)
    values[[stats.MIN, stats.MAX, stats.GAP], 0] = -size, size, 2 * size
    values[stats.NORM, 2] = np.select([step < 10, step < 20, step < 25], [2, 0.9, 0], 2)
    return logs.write_blocks(folder, tensors, values)


def skipping(folder):
    """Step 100 fails for a NaN input and step 300 for log(0). Both are left out."""
    values = training(400)
    spoil(values, [X, HIDDEN, LOGITS], 100)
    spoil(values, [LOSS, G_HIDDEN, G_HEAD, TOTAL, CLIPPED], [100, 300])
    values[stats.GAP, LOGITS, 300] = 90
    origin_op = OriginOp("Log", "neginf", "float32", ("0.0",))
    notes = [
        Start(0, on_failure="skip"),
        Rescue(100),
        Replay(300, origin_op=origin_op),
        Rescue(300),
    ]
    return logs.write_blocks(folder, TENSORS, values, notes=notes)


def leaping(folder):
    """The hidden layer leaps 500-fold at step 95, the loss at 97, and step 100 fails."""
    values = training(101)
    values[stats.MAX, HIDDEN, 95:] = 500
    values[[stats.MIN, stats.MAX, stats.NORM], LOSS, 97:] = 4000
    values[stats.NORM, TOTAL, 95:] = 90
    spoil(values, [LOSS], 100)
    return logs.write_blocks(folder, TENSORS, values)


def heads(folder, **gaps):
    """One tensor of logits for each keyword, with that gap in every step."""
    tensors = [Tensor(name, "activation", "logits", order=n) for n, name in enumerate(gaps)]
    values = logs.steady([*tensors, TENSORS[LOSS]], 20)
    values[stats.GAP, :-1] = np.array(list(gaps.values()))[:, None]
    return logs.write_blocks(folder, [*tensors, TENSORS[LOSS]], values)


def gan(folder):
    """The second optimizer's gradient, of norm 7, turns NaN at step 15."""
    tensors = [Tensor(f"loss_{n}", "loss", order=n) for n in range(10)]
    for stage, group in enumerate(("critic", "generator")):
        tensors.append(Tensor(group, "gradient", "total", group=group, stage=stage))
    values = logs.steady(tensors, 20)
    values[stats.NORM, -1] = 7
    spoil(values, [9, -1], 15)
    return logs.write_blocks(folder, tensors, values)


def now_and_then(folder):
    """The loss is recorded in every step, and the gradient, of norm step + 1, in every tenth."""
    tensors = [TENSORS[LOSS], TENSORS[TOTAL]]
    values = logs.steady(tensors, 100)
    values[:, 1] = stats.blank(100)
    values[:, 1, ::10] = stats.of_scalars(np.arange(1.0, 101, 10))
    return logs.write_blocks(folder, tensors, values)
