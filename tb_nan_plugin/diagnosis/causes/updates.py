"""How the trained weights moved before a step, and whether the updates can have moved them so."""

import numpy as np

from tb_nan_plugin.diagnosis.evidence.step import Step
from tb_nan_plugin.diagnosis.text.wording import number
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats, Ints

# An update is about the learning rate times the gradient (SGD), times 1 for each weight (Adam), or
# times the weights (LAMB). Momentum makes it up to this many times longer.
_MOMENTUM = 20
THROWN = 3  # times: no sound update multiplies the weights' norm by as much


def weight_norms(step: Step) -> tuple[Ints, Floats]:
    """The steps before this one, and the norm that each left. The initial norm comes first."""
    lead, start = step.lead_up, step.start
    has_statistics = any(tensor.has("statistic") for tensor in step.timeline.tensors)
    apart = ~np.isnan(lead.sizes[lead.places("weight", "variable"), :-1]).all(axis=0)
    norms = np.hypot.reduce(lead.sizes[lead.places("weight", "total"), :-1], axis=0, initial=0)
    known = (norms > 0) & (apart | (not has_statistics))
    steps, norms = lead.steps[:-1][known], norms[known]
    if start and start.weight_norm and len(steps) and steps[0] == start.step:
        return np.insert(steps, 0, start.step), np.insert(norms, 0, start.weight_norm)
    return steps, norms


def uses_lbfgs(step: Step) -> bool:
    return bool(step.start and any(facts.name == "LBFGS" for facts in step.start.optimizers))


def grown_outside(step: Step) -> str | None:
    """Evidence that the weights grew by more than the optimizer's updates can account for."""
    lead = step.lead_up
    totals, rates = lead.places("weight", "total"), lead.places("weight", "learning_rate")
    steps, norms = weight_norms(step)
    # The learning rate sets no bound on how far LBFGS goes.
    if not len(rates) or not len(totals) or len(steps) < 1 or uses_lbfgs(step):
        return None
    if step.held_back:  # Then the failing step's own weights are those that it began with.
        steps = np.append(steps, step.number)
        norms = np.append(norms, np.hypot.reduce(lead.sizes[totals, -1]))
    applied = lead.places("clip", "total")
    applied = applied if len(applied) else lead.places("gradient", "total")
    gradient = np.fmax.accumulate(np.fmax.reduce(lead.sizes[applied], axis=0, initial=0))
    count = lead.values[stats.SIZE, totals].sum(axis=0)
    rate = np.fmax.reduce(lead.sizes[rates], axis=0)
    at = np.searchsorted(lead.steps, steps[1:])
    before, after = norms[:-1], norms[1:]
    with np.errstate(over="ignore", invalid="ignore"):
        length = np.fmax(np.fmax(gradient[at], np.sqrt(count[at])), before)
        reach = _MOMENTUM * rate[at] * length * np.maximum(np.diff(steps), 1)
        # The initial norm counts moving statistics, and cannot be compared so finely.
        beyond = (after > before + reach) & (np.diff(steps) > 0)
        if not np.prod(after[beyond] / (before + reach)[beyond]) >= THROWN:
            return None
    first = int(np.argmax(beyond))
    return (
        f"The weights' norm went from {number(before[first])} to {number(after[first])} by step "
        f"{steps[first + 1]}, which updates at a learning rate of {number(rate[at][first])} "
        "cannot do: something else changes them."
    )
