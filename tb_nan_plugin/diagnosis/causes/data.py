"""Non-finite values that come in with the batch."""

from tb_nan_plugin.diagnosis.causes.base import Cause
from tb_nan_plugin.diagnosis.evidence.origin import Origin
from tb_nan_plugin.diagnosis.evidence.step import Step
from tb_nan_plugin.diagnosis.text import wording

_WEIGHTS = "sample_weight"  # as Keras names that part of a batch


def bad_data(step: Step, origin: Origin) -> Cause | None:
    """An input or a target was non-finite before the step touched it."""
    row = origin.row
    if row.phase != "input" or step.origin_op:
        return None
    kinds = wording.kinds(row.values)
    target = row.tensor.role == "target"
    variable = row.name if row.name.isidentifier() else "y" if target else "x"
    repair = f"{variable} = {step.advice.zero_non_finite.format(x=variable)}"
    if row.name.split("/")[0] == _WEIGHTS:
        return Cause(
            "bad_input",
            f"The examples' weights, {row.name}, hold {kinds}.",
            [],
            "Look at how they are computed: 1 / count is infinite for a class that never occurs. "
            f"To leave those examples out: {repair}.",
            trial="rows",
        )
    message = f"{wording.capital(wording.title(row.tensor))} holds {kinds}."
    if target:
        fix = (
            "Drop or repair those examples. If the value means 'missing', replace it before any "
            f"arithmetic, {repair}, and give those entries a weight of 0. Masking the loss "
            "afterwards is too late: 0 * NaN is NaN."
        )
        if row.only_neginf:
            fix = f"If it is the log of a 0, use {step.advice.floored_log}. If not: {fix}"
        return Cause("bad_target", message, [], fix, trial="rows")
    return Cause(
        "bad_input",
        message,
        [],
        "Drop or repair those examples, and look for a division or a log in the preprocessing. "
        f"To fill the holes: {repair}.",
        trial="rows",
    )
