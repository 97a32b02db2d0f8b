"""Targets that a loss cannot take."""

from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.diagnosis.causes.base import Cause
from tb_nan_plugin.diagnosis.causes.divergence import blow_up
from tb_nan_plugin.diagnosis.causes.overflow import overflowed
from tb_nan_plugin.diagnosis.evidence.origin import Origin
from tb_nan_plugin.diagnosis.evidence.step import Step
from tb_nan_plugin.diagnosis.findings import RunWarning
from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.text.wording import listing, number
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Bools, Floats, Ints
from tb_nan_plugin.format.timeline import Timeline

# Resizing or standardising a mask can leave values a little outside 0 to 1, which do no harm.
_MASK = 100  # Targets this high may be pixels or percentages, and lower ones are class numbers.
_SLACK = 0.05


@dataclass(frozen=True)
class _OutOfRange:
    name: str
    step: int
    low: float
    high: float
    binary: bool

    def __str__(self) -> str:
        loss = "A binary cross-entropy" if self.binary else "A cross-entropy"
        return (
            f"{loss} gets targets from {number(self.low)} to {number(self.high)} in {self.name}. "
            "Outside 0 to 1 they leave it no floor, so it falls for ever and learns nothing of use."
        )

    @property
    def fix(self) -> str:
        if self.low >= -_SLACK:
            mask = f"divide a mask by {number(self.high)}, or " if self.high >= _MASK else ""
            return (
                f"Bring the targets into 0 to 1: {mask}number two classes 0 and 1. More classes "
                "need a categorical loss, and amounts a regression loss."
            )
        return (
            "Bring the targets into 0 to 1: map -1 and 1 to 0 and 1. If a value means 'missing', "
            "give those entries a weight of 0. Amounts need a regression loss."
        )


def target_warning(timeline: Timeline, last: int) -> RunWarning | None:
    """The warning `target_out_of_range`, for the steps up to `last`."""
    found = _out_of_range(timeline, last)
    if found is None:
        return None
    return RunWarning("target_out_of_range", found.step, found.name, f"{found} {found.fix}")


def target_out_of_range(step: Step, origin: Origin) -> Cause | None:
    """The loss ran down towards -Inf, or the weights grew in chasing it."""
    found = _out_of_range(step.timeline, step.number)
    lows = [low for row in step.find("loss") for low in step.history(row, 3).values[stats.MIN]]
    sank = any(low < 0 for low in lows) or any(row[stats.NEGINF] for row in step.find("loss"))
    if not found or not sank:
        return None
    # A probability that is driven to exactly 0 or 1 ends in a log, and anything else in overflow.
    if step.origin_op and not overflowed(step) and step.op.kind is not OpKind.LOG:
        return None
    growth = blow_up(step, origin)
    if not step.origin_op and not growth and origin.row.phase != "loss":
        return None
    evidence = [f"The first such targets come at step {found.step}.", *map(str, growth)]
    return Cause("target_out_of_range", str(found), evidence, found.fix, rows=[], onset=found.step)


def _out_of_range(timeline: Timeline, last: int) -> _OutOfRange | None:
    tensors = timeline.tensors
    targets = timeline.select(lambda t: t.role == "target")
    taken = [column for column in targets if tensors[column].has("crossentropy")]
    # An eager step shows only that there is a binary cross-entropy, and not what it is given.
    if not taken and len({tensors[column].name for column in targets}) == 1:
        taken = (
            targets if any({"crossentropy", "sigmoid"} <= set(t.traits) for t in tensors) else []
        )
    for column in taken:
        traits = tensors[column].traits
        binary = "binary" in traits or "crossentropy" not in traits
        hit = timeline.first_where([column], _outside if binary else _negative, last=last)
        if hit is None:
            continue
        step, _, values = hit
        low, high = float(values[stats.MIN]), float(values[stats.MAX])
        # A policy gradient hands a categorical loss its advantages, of any size, on purpose.
        if not binary and not low.is_integer():
            continue
        # A mask may take such targets out of the loss. Then it never goes below 0.
        unmasked = "crossentropy" in traits and "weighted" not in traits
        losses = timeline.select(lambda t: t.phase == "loss")
        if unmasked or timeline.first_where(losses, _negative, last=last):
            return _OutOfRange(tensors[column].name, step, low, high, binary)
    return None


def _negative(values: Floats, _: Ints) -> Bools:
    return np.asarray(values[stats.MIN] < -_SLACK)


def _outside(values: Floats, places: Ints) -> Bools:
    return np.asarray(_negative(values, places) | (values[stats.MAX] > 1 + _SLACK))


def label_out_of_range(step: Step, origin: Origin) -> Cause | None:
    """The CPU's kernel raises an error for this. A GPU's and XLA's give NaN."""
    origin_op = step.origin_op
    if (
        not origin_op
        or step.op.kind not in (OpKind.CLASS_LOSS, OpKind.LOOKUP)
        or not origin_op.operands
    ):
        return None
    label, classes = (int(float(operand)) for operand in origin_op.operands)
    if 0 <= label < classes:
        return None
    if step.op.kind is OpKind.LOOKUP:
        return Cause(
            "label_out_of_range",
            f"An index is {label}, but the table has the entries 0 to {classes - 1}.",
            [],
            "Number the ids from 0, and give the table an entry for each, added tokens included.",
            trial="rows",
        )
    return Cause(
        "label_out_of_range",
        f"A label is {label}, but the logits have the classes 0 to {classes - 1}.",
        [],
        "Number the classes from 0, and give the last layer a unit for each. If the label means "
        f"'none', pass it to the loss as {step.advice.ignore_label}.",
        trial="rows",
    )


def device_assert(step: Step, origin: Origin) -> Cause | None:
    if not origin.row.tensor.has("asserted"):
        return None
    return Cause(
        "device_assert",
        "A kernel refused its input. What had reached the host does not show which.",
        [],
        "Look for a label or an id that is out of range, or for NaN or a value outside 0 to 1 in "
        "BCELoss. On the CPU the same step has its op, line and rows named. On the GPU, "
        "CUDA_LAUNCH_BLOCKING=1 makes the traceback point at the call.",
        is_guess=True,
    )


def impossible_alignment(step: Step, origin: Origin) -> Cause | None:
    origin_op = step.origin_op
    if not origin_op or step.op.kind is not OpKind.ALIGNMENT or not origin_op.operands:
        return None
    needed, frames = (int(float(operand)) for operand in origin_op.operands)
    if needed <= frames:
        return None
    evidence = ["A label needs a frame for each symbol, and one more between two equal symbols."]
    if step.replay and step.replay.rows:
        evidence.append(f"No alignment exists in row {listing(map(str, step.replay.rows), 8)}.")
    return Cause(
        "impossible_alignment",
        f"A CTC label needs {needed} frames and has only {frames}, so its loss is infinite.",
        evidence,
        step.advice.impossible_alignment,
        trial="rows",
    )
