"""What the trials of a replay do to the advice, and what the producer of a bad operand adds."""

from collections.abc import Iterator, Sequence

from tb_nan_plugin.diagnosis.causes.base import Cause
from tb_nan_plugin.diagnosis.text.wording import number
from tb_nan_plugin.format.notes import Lead, Replay, Trial, TrialKind

_UNTRIED = "This advice is untried."
_AT_THE_OP = """
    unselected_branch log_of_zero mask_arithmetic masked_softmax_row infinite_slope division_by_zero
    empty_reduction outside_domain repeated_values exp_overflow overflow exploding_gradient
    non_finite_gradient clipping_spread loss_scale_collapse unknown
"""
_IN_THE_BATCH = "bad_input bad_target label_out_of_range impossible_alignment outlier"
# The trial that a cause's own advice amounts to. The other causes lie in the state or the set-up.
_ADVISED: dict[str, TrialKind] = {
    **dict.fromkeys(_AT_THE_OP.split(), "remedy"),
    **dict.fromkeys(_IN_THE_BATCH.split(), "rows"),
    "float16_overflow": "wider",
}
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


def telling(replay: Replay | None, cause: Cause) -> Sequence[Trial]:
    """Where earlier steps or the data did the harm, a change that cures this step is no fix."""
    here = cause.name in _ADVISED and cause.onset is None and not cause.in_the_data
    return replay.trials if replay and here else ()


def fix(replay: Replay | None, cause: Cause) -> str:
    """It leads with the change that cured, and never advises one that failed."""
    trials, advice = telling(replay, cause), cause.fix
    if not replay or not trials:
        return advice if cause.name == "unknown" else f"{advice} {_UNTRIED}"
    step = "this step" if replay.like is None else f"step {replay.like}"
    # With evidence of saturation, the advice is a stable loss, and not a floor.
    advised = "maker" if cause.name == "log_of_zero" and cause.evidence else _ADVISED[cause.name]
    failed = any(trial.kind == advised and not trial.cured for trial in trials)
    cures = [trial for trial in trials if trial.cured]
    other = f" {cause.other_way} is another way, but is untried." if cause.other_way else ""
    if not cures:
        rest = f"{advice} {_UNTRIED}"
        if failed:
            rest = _IN_PLACE_OF.get(advised, f"This must be mended all the same: {advice}") + other
        return f"No change that was tried on {step} cured it. {rest}"
    cured = f"{cures[0].change} This was tried on {step}, and cured it."
    if advised == cures[0].kind == "rows":
        return f"{cured} {advice}"
    if failed or cures[0].kind in (advised, "maker"):
        return cured + other
    return f"{cured} Nearer to the cause, but untried: {advice}"


def evidence(replay: Replay) -> Iterator[str]:
    if (producer := replay.lead) and producer.kind in _LEADS:
        numbers = {"low": number(producer.low), "high": number(producer.high)}
        yield _LEADS[producer.kind].format(op=_op(producer), **numbers)


def _op(producer: Lead) -> str:
    line = f" at {producer.file}:{producer.line}" if producer.file else ""
    return (
        f"{producer.type}{line} ({producer.source})"
        if producer.source
        else f"{producer.type}{line}"
    )
