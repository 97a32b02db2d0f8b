"""Signs of trouble in a run that has not failed yet. One that cries wolf is a defect."""

from collections.abc import Sequence
from dataclasses import replace

from tb_nan_plugin.diagnosis.causes.targets import target_warning
from tb_nan_plugin.diagnosis.evidence.noise import LASTING
from tb_nan_plugin.diagnosis.evidence.ordinary import Curve, named
from tb_nan_plugin.diagnosis.findings import Failure, RunWarning
from tb_nan_plugin.diagnosis.warnings import (
    curves,
    dead,
    gradients,
    headroom,
    overflows,
    stalls,
    updates,
)
from tb_nan_plugin.diagnosis.warnings.history import History
from tb_nan_plugin.diagnosis.warnings.spikes import Spikes
from tb_nan_plugin.format.notes import Hazard
from tb_nan_plugin.format.timeline import FOREVER, Timeline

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
    dead.never_a_gradient,
    stalls.no_progress,
    updates.negative_rate,
    updates.lost_updates,
    updates.weights_blew_up,
)
# Each of these leaves a run in a state that sets off the others, and the further symptoms.
_RUINS = ("spike", "loss_divergence", "gradient_explosion", "dead_run", "collapse")
_SYMPTOMS = (
    *_RUINS,
    *("gradient_vanishing", "no_progress", "clipping_zeroed"),
    *("softmax_headroom", "float16_headroom", "attention_logits"),
)
_OF_THE_LOG = ("incomplete", "unreadable")
_PASSED = "This was printed during training, and the later steps no longer show it."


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
    notes = timeline.notes_of(Hazard)
    hazards = [RunWarning(h.kind, h.step, h.tensor, h.message) for h in notes if not h.printed]
    found = list(filter(None, [spikes.warning, *(rule(history) for rule in _RULES)]))
    found.sort(
        key=lambda warning: (not warning.leads, warning.step)
    )  # Two rules may give the same kind.
    targets = target_warning(timeline, last)
    if targets and targets.step not in history.undone:
        found = [targets, *(w for w in found if not _follows_from(targets, w))]
    else:
        kinds = {warning.kind for warning in found}
        printed = (h for h in notes if h.printed and h.kind not in kinds and h.step <= last)
        found += [RunWarning(h.kind, h.step, h.tensor, f"{h.message} {_PASSED}") for h in printed]
    epochs = {t.name for t in timeline.tensors if t.by_epoch and not named(t, _OTHER_UNITS)}
    return hazards + [replace(w, unit="epoch") if w.tensor in epochs else w for w in found]


def lasting_harm(timeline: Timeline, since: float) -> tuple[int, str] | None:
    """Harm to the weights that began from step `since` on: its first step, and words for it."""
    history = History(timeline, FOREVER)
    if (step := Spikes(history).first_harmful(since)) is not None:
        return step, f"the spike at step {step} left harm"
    if (step := _diverged_from(history, since)) is not None:
        return step, f"the loss diverged from step {step} on"
    return None


def _diverged_from(history: History, since: float) -> int | None:
    """One vast loss is enough for the warning, but may be only its batch's."""
    found, span = curves.loss_divergence(history), history.timeline.span
    return found.step if found and span and since <= found.step <= span[1] - LASTING else None


def spoilt(failures: Sequence[Failure], timeline: Timeline, since: float) -> tuple[str, int] | None:
    """What is wrong with the weights as they are now, and the last step that was sound."""
    own = [one for one in failures if one.during == "training" and one.step >= since]
    if own and (own[-1].outcome == "poisoned" or own[-1].ruined):
        onset = own[-1].step if own[-1].onset is None else own[-1].onset
        return "non-finite" if own[-1].outcome == "poisoned" else "ruined", onset - 1
    step = _diverged_from(History(timeline, FOREVER), since)
    return None if step is None else ("ruined by a loss that diverged", step - 1)


def ranked(warnings: list[RunWarning]) -> list[RunWarning]:
    """Faults of the set-up first, and then by step. Symptoms after a cause are marked as such."""

    def rank(warning: RunWarning) -> tuple[bool, bool, int]:
        is_fault = warning.leads or warning.kind not in (*_SYMPTOMS, *_OF_THE_LOG)
        return not is_fault, warning.kind not in _RUINS, warning.step

    ordered = sorted(warnings, key=rank)
    cause = next((one for one in ordered if one.leads or one.kind in _RUINS), None)
    return [
        replace(one, follows=True)
        if cause and one is not cause and one.kind in _SYMPTOMS and one.step >= cause.step
        else one
        for one in ordered
    ]


def _follows_from(targets: RunWarning, warning: RunWarning) -> bool:
    """A loss with no floor drives the gradients up. Advice on those would hide the root."""
    follows = warning.kind in ("spike", "gradient_explosion") and warning.step > targets.step
    return follows or warning.kind == "loss_divergence" and warning.step >= targets.step
