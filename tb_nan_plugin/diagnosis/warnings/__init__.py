"""Signs of trouble in a run that has not failed yet. One that cries wolf is a defect."""

from tb_nan_plugin.diagnosis.verdict import RunWarning
from tb_nan_plugin.diagnosis.warnings import curves, gradients, headroom
from tb_nan_plugin.format.notes import Hazard
from tb_nan_plugin.format.timeline import Timeline

_RULES = (
    headroom.softmax_headroom,
    headroom.float16_headroom,
    headroom.attention_logits,
    gradients.gradient_explosion,
    gradients.gradient_vanishing,
    gradients.starved_layer,
    gradients.clipping_hid_inf,
    gradients.clipping_zeroed,
    curves.collapse,
    curves.loss_divergence,
)


def find_warnings(timeline: Timeline, last: int) -> list[RunWarning]:
    """Warnings up to step `last`, which is before any failure."""
    hazards = [RunWarning(h.kind, h.step, h.tensor, h.message) for h in timeline.notes_of(Hazard)]
    return hazards + [warning for rule in _RULES if (warning := rule(timeline, last))]
