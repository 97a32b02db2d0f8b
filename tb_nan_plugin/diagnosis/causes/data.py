"""Causes that come in with the batch."""

from tb_nan_plugin.diagnosis import wording
from tb_nan_plugin.diagnosis.causes.base import Cause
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
            "arithmetic, y = tf.where(tf.math.is_finite(y), y, 0.0), and give those entries a "
            "weight of 0. Masking the loss afterwards is too late: 0 * NaN is NaN.",
        )
    return Cause(
        "bad_input",
        f"The input {row.name} holds {kinds}.",
        [],
        "Drop or repair those examples, and look for a division or a log in the preprocessing. "
        "To fill the holes: x = tf.where(tf.math.is_finite(x), x, 0.0).",
    )


def outliers(step: Step) -> list[str]:
    """Evidence that the batch holds a finite value far outside the usual range."""
    evidence = []
    for row in step.find("input"):
        usual = stats.magnitude(step.history(row, 1).values)
        if "float" in row.tensor.dtype and len(usual) and row.magnitude > _OUTLIER * usual[0] > 0:
            evidence.append(
                f"The input {row.name} reaches {wording.number(row.magnitude)} in this batch, "
                f"against {wording.number(usual[0])} in the one before."
            )
    return evidence
