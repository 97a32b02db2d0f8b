"""Causes that come in with the batch."""

from tb_nan_plugin.diagnosis import wording
from tb_nan_plugin.diagnosis.causes.base import Cause
from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.origin import Origin
from tb_nan_plugin.diagnosis.step import Step
from tb_nan_plugin.format import stats

_OUTLIER = 1000  # times the previous batch's largest value


def bad_data(step: Step, origin: Origin) -> Cause | None:
    """An input or a target was non-finite before the step touched it."""
    row = origin.row
    if row.phase != "input" or step.birth:
        return None
    kinds = wording.kinds(row.values)
    if row.tensor.role == "target":
        return Cause(
            "bad_target",
            f"The target {row.name} holds {kinds}.",
            [],
            "Drop or repair those examples. If the value means 'missing', replace it before any "
            f"arithmetic, y = {step.advice.zero_non_finite.format(x='y')}, and give those entries "
            "a weight of 0. Masking the loss afterwards is too late: 0 * NaN is NaN.",
        )
    return Cause(
        "bad_input",
        f"The input {row.name} holds {kinds}.",
        [],
        "Drop or repair those examples, and look for a division or a log in the preprocessing. "
        f"To fill the holes: x = {step.advice.zero_non_finite.format(x='x')}.",
    )


def label_out_of_range(step: Step, origin: Origin) -> Cause | None:
    """The CPU's kernel raises an error for this. A GPU's and XLA's give NaN."""
    birth = step.birth
    if not birth or step.op.kind is not OpKind.CLASS_LOSS or not birth.operands:
        return None
    label, classes = (int(float(operand)) for operand in birth.operands)
    if 0 <= label < classes:
        return None
    return Cause(
        "label_out_of_range",
        f"A label is {label}, but the logits have the classes 0 to {classes - 1}.",
        [],
        "Number the classes from 0, and give the last layer a unit for each. If the label means "
        f"'none', pass it to the loss as {step.advice.ignore_label}.",
    )


def outliers(step: Step, earlier: int = 0) -> list[str]:
    """Evidence of a finite value far out of range, in this batch or in `earlier` ones before it."""
    evidence = []
    for row in step.find("input"):
        history = step.history(row, earlier + 1)
        sizes = [*stats.magnitude(history.values).tolist(), row.magnitude]
        batches = [*(f"the batch of step {number}" for number in history.steps), "this batch"]
        evidence += [
            f"The input {row.name} reaches {wording.number(size)} in {batch}, against "
            f"{wording.number(usual)} in the one before."
            for usual, size, batch in zip(sizes, sizes[1:], batches[1:], strict=False)
            if "float" in row.tensor.dtype and size > _OUTLIER * usual > 0
        ][:1]
    return evidence
