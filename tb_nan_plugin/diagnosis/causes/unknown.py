"""No rule applies: say what to record next."""

from tb_nan_plugin.diagnosis import wording
from tb_nan_plugin.diagnosis.causes.base import Cause
from tb_nan_plugin.diagnosis.origin import Origin
from tb_nan_plugin.diagnosis.step import Step

ADD_CALLBACK = (
    'add callbacks=[tb_nan_plugin.NumericsCallback("logs/run")] to model.fit, or run the training '
    "step under tb_nan_plugin.Monitor"
)


def unknown(step: Step, origin: Origin) -> Cause:
    row = origin.row
    if step.birth:
        fix = (
            f"Look at the inputs of {step.birth.type}. Set capture_dir to save the batch and the "
            "state, and step through it."
        )
    elif step.start:
        fix = (
            "Record the values inside the origin with tb_nan_plugin.summary.tensor, and leave "
            "replay=True to have the op named."
        )
    elif row.tensor.plain:
        fix = f"To learn the layer, the op and the cause in a TensorFlow run, {ADD_CALLBACK}."
    else:
        fix = (
            "Record what leads up to it, with summary.logits, summary.probabilities, "
            f"summary.gradients and summary.tensor. To record every layer, {ADD_CALLBACK}."
        )
    message = f"{row.name} went {wording.kinds(row.values)}. What was recorded does not show why."
    return Cause("unknown", message, [], fix)
