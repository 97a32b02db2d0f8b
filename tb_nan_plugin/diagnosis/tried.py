"""What the trials of a replay do to the advice. A trial proves little, so it says what was run."""

import dataclasses
from collections.abc import Iterator, Sequence

from tb_nan_plugin.diagnosis.causes.base import Cause
from tb_nan_plugin.diagnosis.text.wording import number
from tb_nan_plugin.format.notes import Replay, Trial

_UNTRIED = "This advice is untried."
_IN_PLACE_OF = {  # advice that was tried, and failed
    "remedy": "Follow the op's input back to the line where it first goes wrong.",
    "wider": f"Use float32 for the whole model. {_UNTRIED}",
}
_LEADS = {
    "zero_root": "That 0 is the root of 0, from {op}.",
    "unnormalized": "The scores from {op} span {low} to {high}, too far for their exponentials.",
    "rounding": "Rounding took that value below 0: {op} subtracts two terms that are nearly equal, "
    "and gives {low}.",
    "narrow_mask": "The mask's constant does not fit float16, and became -Inf in {op}.",
    "saturated": "That probability was rounded away by {op}.",
}


def telling(replay: Replay | None, cause: Cause, extreme_rows: Sequence[int] = ()) -> list[Trial]:
    """The trials that say something about the cause.

    Leaving the failing rows out cures nearly any step, so it counts only where their data is at
    fault: by the cause, or as they are among the batch's `extreme_rows`.
    """
    if not replay or cause.trial is None or cause.onset is not None:
        return []
    data_at_fault = cause.trial == "rows" or set(replay.rows or ()) <= set(extreme_rows)
    return [_as_run(replay, one) for one in replay.trials if one.kind != "rows" or data_at_fault]


def fix(replay: Replay | None, cause: Cause, extreme_rows: Sequence[int] = ()) -> str:
    """It leads with the change that cured, and never advises one that failed."""
    trials, advice = telling(replay, cause, extreme_rows), cause.fix
    if not replay or not trials:
        return advice if cause.is_guess else f"{advice} {_UNTRIED}"
    step = "this step" if replay.like is None else f"step {replay.like}"
    failed = any(trial.kind == cause.trial and not trial.cured for trial in trials)
    cure = next((trial for trial in trials if trial.cured), None)
    other = f" {cause.other_way} is another way, but is untried." if cause.other_way else ""
    if cure is None:
        rest = f"{advice} {_UNTRIED}"
        if failed and cause.trial:
            rest = (
                _IN_PLACE_OF.get(cause.trial, f"{advice} That must be done all the same.") + other
            )
        return f"{rest} No change that was tried on {step} cured it."
    if _only_stands_in(replay, cure):
        return (
            f"{advice} {_UNTRIED} What was tried on {step}, and cured it, is float64 for that op."
        )
    cured = f"{cure.change} This was tried on {step}, and cured it."
    if cause.trial == cure.kind == "rows":
        return f"{cured} {advice}"
    if failed or cure.kind in (cause.trial, "maker"):
        return cured + other
    return f"{cured} The following is nearer to the cause, but untried. {advice}"


def evidence(replay: Replay) -> Iterator[str]:
    if (lead := replay.lead) and lead.kind in _LEADS:
        line = f" at {lead.file}:{lead.line}" if lead.file else ""
        if replay.producers:  # They have the path and the source.
            line = f" in line {lead.line}" if lead.line and lead.file else ""
        elif lead.source:
            line += f" ({lead.source})"
        numbers = {"low": number(lead.low), "high": number(lead.high)}
        yield _LEADS[lead.kind].format(op=lead.type + line, **numbers)


def _only_stands_in(replay: Replay, trial: Trial) -> bool:
    """A loss on logits cannot be put into a step, so its softmax is run in float64."""
    return trial.kind == "maker" and replay.lead is not None and replay.lead.kind == "saturated"


def _as_run(replay: Replay, trial: Trial) -> Trial:
    if replay.lead and _only_stands_in(replay, trial):
        return dataclasses.replace(trial, change=f"Compute {replay.lead.type} in float64.")
    return trial
