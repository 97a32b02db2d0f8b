"""Signs of trouble in a run that has not failed yet. One that cries wolf is a defect."""

from collections.abc import Sequence
from dataclasses import replace

from tb_nan_plugin.diagnosis.causes.targets import target_warning
from tb_nan_plugin.diagnosis.evidence.ordinary import Curve, named
from tb_nan_plugin.diagnosis.findings import RunWarning
from tb_nan_plugin.diagnosis.warnings import curves, dead, gradients, headroom, overflows
from tb_nan_plugin.diagnosis.warnings.history import History
from tb_nan_plugin.diagnosis.warnings.spikes import Spikes
from tb_nan_plugin.format.notes import Hazard
from tb_nan_plugin.format.timeline import Timeline

_OTHER_UNITS = "samples|tokens|examples|flops|time"  # that a tag may count in place of steps
_RULES = (
    headroom.softmax_headroom,
    headroom.float16_headroom,
    overflows.hidden_overflow,
    headroom.attention_logits,
    headroom.growing_layer,
    dead.dead_run,
    gradients.gradient_explosion,
    gradients.gradient_vanishing,
    gradients.starved_layer,
    gradients.clipping_hid_inf,
    gradients.clipping_zeroed,
    curves.collapse,
    curves.loss_divergence,
    curves.hidden_nan,
)


def find_warnings(
    timeline: Timeline, last: int, siblings: Sequence[Curve] = ()
) -> list[RunWarning]:
    """Warnings up to step `last`, which is before any failure that was not undone.

    `siblings` are the curves of the same training's other folders.
    """
    history = History(timeline, last, siblings)
    return warnings_in(history, Spikes(history))


def warnings_in(history: History, spikes: Spikes) -> list[RunWarning]:
    timeline, last = history.timeline, history.last
    hazards = [RunWarning(h.kind, h.step, h.tensor, h.message) for h in timeline.notes_of(Hazard)]
    found = list(filter(None, [spikes.warning, *(rule(history) for rule in _RULES)]))
    found.sort(key=lambda warning: warning.step)  # Two rules may give the same kind.
    targets = target_warning(timeline, last)
    if targets and targets.step not in history.undone:
        found = [targets, *(w for w in found if not _follows_from(targets, w))]
    epochs = {t.name for t in timeline.tensors if t.by_epoch and not named(t, _OTHER_UNITS)}
    return hazards + [replace(w, unit="epoch") if w.tensor in epochs else w for w in found]


def _follows_from(targets: RunWarning, warning: RunWarning) -> bool:
    """A loss with no floor drives the gradients up. Advice on those would hide the root."""
    follows = warning.kind in ("spike", "gradient_explosion") and warning.step > targets.step
    return follows or warning.kind == "loss_divergence" and warning.step >= targets.step
