"""What the tab needs to know of a run before it draws: its attempts, and one of them in full."""

from tb_nan_plugin.diagnosis import report
from tb_nan_plugin.diagnosis.findings import Attempt, Failure, Findings, public
from tb_nan_plugin.format.notes import Start
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.reading.queries.clipping import clipped_twin
from tb_nan_plugin.reading.queries.headroom import headroom
from tb_nan_plugin.reading.queries.judged import Judged, judged
from tb_nan_plugin.reading.queries.standing import attempt_state, leading_attempt, run_state
from tb_nan_plugin.reading.queries.wire import Json, describe, tensor_id, tensors_of
from tb_nan_plugin.reading.run_log import RunLog


def overview(log: RunLog, restart: int | None = None, failure: int | None = None) -> Json:
    """Opens an attempt, and one of the verdict's `failures`. What does not exist is not heeded."""
    with log.lock:
        verdict = log.verdict
        chosen = dict(enumerate(verdict.failures)).get(-1 if failure is None else failure)
        leading = leading_attempt(verdict)
        if restart is None or restart not in range(len(verdict.attempts)):
            restart = chosen.restart if chosen else leading
        if verdict.attempts:
            attempt, source = verdict.attempts[restart], judged(log)[restart]
        else:  # Nothing can be read.
            attempt = Attempt(None, None, verdict.status, None, None, warnings=verdict.warnings)
            source = Judged(Timeline(), attempt, (), ())
        shown = chosen if chosen and chosen.restart == restart else attempt.failure
        owned = {note for one in verdict.attempts for note in one.notes}
        starts = source.timeline.notes_of(Start)
        return {
            "lead": _lead(verdict),
            "attempts": [_attempt(verdict, one) for one in verdict.attempts],
            "failures": [_brief(one) for one in verdict.failures],
            "gaps": public(attempt.gaps if verdict.attempts else verdict.gaps),
            "open": {
                "restart": restart,
                "leads": restart == leading,
                "state": run_state(verdict)
                if restart == leading
                else attempt_state(verdict, attempt),
                "unclosed": attempt.unclosed,
                "failure": _failure(shown) if shown else None,
                "place": _place(verdict, shown) if shown else None,
                "harmed": _harmed(source, shown) if shown else [],
                "warnings": [{**public(w), "at": report.since_when(w)} for w in attempt.warnings],
                "spikes": [spike.step for spike in attempt.spikes],
                "spike_list": [{**public(s), "reason": s.reason} for s in attempt.spikes],
                "notes": attempt.notes + [note for note in verdict.notes if note not in owned],
            },
            "framework": starts[0].framework if starts else "tensorflow",
            "tensors": _tensors(source.timeline),
            "headroom": [] if shown else headroom(source.timeline),
        }


def _lead(verdict: Findings) -> str:
    """The report's sentences, after one on how far the latest attempt got if they do not say."""
    lead, latest = report.lead(verdict), verdict.attempts[-1:]
    if lead and latest[0].ended is None and latest[0].last_step is not None:
        return f"Reached step {latest[0].last_step}. {lead}"
    return lead


def _attempt(verdict: Findings, attempt: Attempt) -> Json:
    if attempt.failure:
        summary = f"failed {report.when(attempt.failure)}"
    else:
        summary = {"error": "ended by an error", None: "did not fail"}.get(
            attempt.ended, str(attempt.ended)
        )
    span = None if attempt.first_step is None else [attempt.first_step, attempt.last_step]
    return {"span": span, "state": attempt_state(verdict, attempt), "summary": summary}


def _brief(failure: Failure) -> Json:
    return {
        "step": failure.step,
        "restart": failure.restart,
        "during": failure.during,
        "when": report.when(failure),
        "message": failure.message,
    }


def _failure(failure: Failure) -> Json:
    epoch = failure.shown_epoch if failure.unit == "step" else None
    return {
        **public(failure),
        **_brief(failure),
        "epoch": epoch,
        "made_by": failure.made_by,
        "ruined": failure.ruined,
    }


def _place(verdict: Findings, failure: Failure) -> int | None:
    """An attempt's own failure differs from its entry in `failures` by the outcome."""
    places = {(f.restart, f.step, f.during): n for n, f in enumerate(verdict.failures)}
    return places.get((failure.restart, failure.step, failure.during))


def _harmed(attempt: Judged, failure: Failure) -> list[str]:
    step = attempt.step(failure.step, failure.during)
    return [tensor_id(row.tensor.key) for row in step.rows if row.harmed]


def _tensors(timeline: Timeline) -> list[Json]:
    twins = {
        tensor.key: tensor_id(twin)
        for tensor in timeline.tensors
        if (tensor.phase, tensor.role) == ("gradient", "total")
        and timeline.column(twin := clipped_twin(timeline, tensor.key)) is not None
    }
    return [
        {**describe(tensor), "clipped": twins.get(tensor.key)} for tensor in tensors_of([timeline])
    ]
