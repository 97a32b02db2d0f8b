"""The tensors that left their usual range on the way to a step, each with its recent sizes."""

from tb_nan_plugin.diagnosis.evidence.leaps import Leap, lead_up, leaps_in
from tb_nan_plugin.diagnosis.warnings.history import History
from tb_nan_plugin.diagnosis.warnings.spike_reasons import rate_rose
from tb_nan_plugin.reading.queries.shared.judged import Judged, judged
from tb_nan_plugin.reading.queries.shared.wire import Json, numbers, tensor_id
from tb_nan_plugin.reading.run_log import RunLog

_MOST_MOVERS = 50


def moved_first(log: RunLog, step: int, restart: int) -> Json:
    """The ranking is that of the verdict's evidence. `judged` is false with too little to go by."""
    with log.lock:
        attempts = judged(log)
        if restart not in range(len(attempts)):
            return {"step": step, "judged": False, "count": 0, "movers": []}
        attempt = attempts[restart]
        lead = lead_up(attempt.timeline, step, attempt.judge)
        leaps = leaps_in(lead)
        if (rate := _rate_before_spike(attempt, step)) and rate.column in lead.columns:
            leaps = [rate, *(leap for leap in leaps if leap.column != rate.column)]
            leaps.sort(key=lambda leap: leap.step)
    movers = [
        {
            "id": tensor_id(leap.tensor.key),
            "step": leap.step,
            "usual": float(leap.before),
            "size": float(max(leap.after, leap.peak)),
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


def _rate_before_spike(attempt: Judged, step: int) -> Leap | None:
    """It counts even if it was brief or less than tenfold, as in the spike's own reason."""
    spikes = [*attempt.findings.spikes, *attempt.findings.more_spikes]
    spike = next((one for one in spikes if one.step <= step <= one.last_step), None)
    reason = spike and rate_rose(History(attempt.timeline, step, with_skipped=True), spike.step)
    return reason.rate if reason else None
