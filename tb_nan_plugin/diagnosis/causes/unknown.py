"""No rule applies: say what to record next."""

from tb_nan_plugin.diagnosis.causes.base import Cause, subject
from tb_nan_plugin.diagnosis.evidence.origin import Origin
from tb_nan_plugin.diagnosis.evidence.step import Step
from tb_nan_plugin.diagnosis.text import wording
from tb_nan_plugin.format.notes import Place

RECORD_IT = (
    'start the training with "tb-numerics run train.py", or put a TensorFlow loop or a JAX step '
    "under a Monitor"
)


def unknown(step: Step, origin: Origin) -> Cause:
    row = origin.row
    start = step.start
    if step.origin_op:
        fix = f"Look at the inputs of {step.origin_op.type}. {_step_through(step)}"
    elif start and step.replay:
        fix = _step_through(step)
    elif start:
        fix = "Leave replay=True, and the next such failure has its op and line named."
    elif row.tensor.plain:
        fix = f"To learn the layer, the op and the cause, {RECORD_IT}."
    else:
        fix = (
            "Record what leads up to it, with summary.logits, summary.probabilities, "
            f"summary.gradients and summary.tensor. To record every layer, {RECORD_IT}."
        )
    message = f"{row.called} went {wording.kinds(row.values)}. What was recorded does not show why."
    if step.origin_op:
        message = f"{step.origin_op.type} in {subject(origin)} made it from finite values."
        message = f"{row.called} went {wording.kinds(row.values)}: {message}"
    evidence = [
        f"{odd.tensor} is non-finite in batch row {wording.listing(map(str, odd.rows))}."
        for place in step.timeline.notes_of(Place)
        for odd in place.odd
        if place.step == step.number and odd.kind == "non_finite"
    ]
    return Cause("unknown", message, evidence, fix, trial="remedy", is_guess=True)


def _step_through(step: Step) -> str:
    if step.start and step.start.captures:
        return "Load the batch and the state that were captured, and step through the origin."
    return "Set capture_dir to save the batch and the state, and step through the origin."
