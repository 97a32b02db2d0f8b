"""The tensors that left their usual range on the way to a step, each with its recent sizes."""

from tb_nan_plugin.diagnosis.evidence.leaps import lead_up, leaps_in
from tb_nan_plugin.reading.queries.shared.judged import judged
from tb_nan_plugin.reading.queries.shared.wire import Json, numbers, tensor_id
from tb_nan_plugin.reading.run_log import RunLog

_MOST_MOVERS = 50


def moved_first(log: RunLog, step: int, restart: int) -> Json:
    """The ranking is that of the verdict's evidence. `judged` is false with too little to go by."""
    with log.lock:
        attempts = judged(log)
        if restart not in range(len(attempts)):
            return {"step": step, "judged": False, "count": 0, "movers": []}
        lead = lead_up(attempts[restart].timeline, step, attempts[restart].judge)
    leaps = leaps_in(lead)
    movers = [
        {
            "id": tensor_id(leap.tensor.key),
            "step": leap.step,
            "usual": leap.before,
            "size": max(leap.after, leap.peak),
            "steady": leap.steady,
            "sizes": numbers(lead.sizes[lead.columns.index(leap.column)]),
        }
        for leap in leaps[:_MOST_MOVERS]
    ]
    return {
        "step": step,
        "judged": len(lead.steps) > 1,
        "count": len(leaps),
        "steps": lead.steps.tolist(),
        "movers": movers,
    }
