"""What the tab needs to know of a run before it draws: its attempts, and one of them in full."""

from tb_nan_plugin.diagnosis.evidence.limits import limits
from tb_nan_plugin.diagnosis.findings import (
    Attempt,
    Failure,
    Findings,
    RunSpike,
    epoch_of_tag,
    public,
)
from tb_nan_plugin.diagnosis.frameworks import framework_of
from tb_nan_plugin.diagnosis.text import phrases, report, wording
from tb_nan_plugin.diagnosis.text.standing import (
    attempt_state,
    headline,
    leading_attempt,
    run_state,
)
from tb_nan_plugin.format.notes import Start
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.reading.queries.clipping import clipped_twin
from tb_nan_plugin.reading.queries.headroom import headroom
from tb_nan_plugin.reading.queries.shared.judged import Judged, judged
from tb_nan_plugin.reading.queries.shared.samples import is_sampled
from tb_nan_plugin.reading.queries.shared.wire import Json, describe, tensor_id, tensors_of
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
            attempt = Attempt(
                None, None, verdict.status, None, None, warnings=verdict.warnings, gaps=verdict.gaps
            )
            source = Judged(Timeline(), attempt, (), ())
        shown = chosen if chosen and chosen.restart == restart else attempt.foremost
        owned = {note for one in verdict.attempts for note in one.notes}
        starts = source.timeline.notes_of(Start)
        notes = attempt.notes + [note for note in verdict.notes if note not in owned]
        leads = restart == leading
        state = run_state(verdict) if leads else attempt_state(verdict, attempt)
        which = "" if leads else f", attempt {restart + 1} of {len(verdict.attempts)},"
        heading = headline(attempt, state, shown, leads=leads)
        return {
            "markdown": report.markdown(verdict.of_latest(), shown),
            "lead": _lead(verdict),
            "attempts": [_attempt(verdict, one) for one in verdict.attempts],
            "failures": [_brief(one) for one in verdict.failures],
            "gaps": [str(damage) for damage in attempt.gaps],
            "open": {
                "restart": restart,
                "leads": leads,
                "state": state,
                "headline": which + "".join(heading),
                "failure": _failure(shown, source.timeline) if shown else None,
                "place": _place(verdict, shown) if shown else None,
                "harmed": _harmed(source, shown) if shown else [],
                "warnings": _warnings(attempt, shown),
                "spike_list": [_spike(spike) for spike in attempt.spikes],
                "more_spikes": [[s.step, s.last_step, s.skipped] for s in attempt.more_spikes],
                "rollbacks": [
                    {**public(one), "text": phrases.taken_back(one)} for one in attempt.rollbacks
                ],
                "progress": phrases.course(attempt.progress, shown) if attempt.progress else None,
                "notes": list(phrases.after_the_fix(shown, notes)),
            },
            "framework": starts[0].framework if starts else "tensorflow",
            "sampled": is_sampled(source.timeline),
            "first_epoch": _first_epoch(source.timeline),
            "tensors": _tensors(source.timeline),
            "largest": {
                dtype: limits(dtype).largest
                for dtype in {tensor.dtype for tensor in source.timeline.tensors}
                if dtype.endswith(("float16", "float32", "float64"))
            },
            "headroom": [] if shown else headroom(source.timeline),
        }


def _lead(verdict: Findings) -> str:
    """The report's sentences, after one on how far the latest attempt got if they do not say."""
    lead, latest = report.lead(verdict), verdict.attempts[-1:]
    if lead and latest[0].ended is None and latest[0].last_step is not None:
        return f"Reached step {latest[0].last_step}. {lead}"
    return lead


def _attempt(verdict: Findings, attempt: Attempt) -> Json:
    if attempt.foremost:
        summary = f"failed {phrases.when(attempt.foremost)}"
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
        "when": phrases.when(failure),
        "cause": failure.cause,
        "message": failure.message,
    }


def _failure(failure: Failure, timeline: Timeline) -> Json:
    call = framework_of(timeline).advice.keep_in_float32
    modules = failure.float32_modules
    return {
        **public(failure),
        **_brief(failure),
        "whereabouts": phrases.whereabouts(failure),
        "data": phrases.in_the_data(failure),
        "outcome_text": wording.capital(phrases.outcome(failure)),
        "made_by": failure.made_by,
        "trials": [{**public(trial), "result": phrases.result(trial)} for trial in failure.trials],
        "float32_call": call.format(names=modules) if call and modules else None,
    }


def _warnings(attempt: Attempt, shown: Failure | None) -> list[Json]:
    texts = phrases.after_the_fix(shown, map(phrases.warning_text, attempt.warnings))
    return [
        {**public(warning), "at": phrases.since_when(warning), "message": text}
        for warning, text in zip(attempt.warnings, texts, strict=True)
    ]


def _spike(spike: RunSpike) -> Json:
    named = (("batch row", spike.rows), ("example", spike.examples))
    data = [phrases.numbered(noun, numbers) for noun, numbers in named if numbers]
    return {**public(spike), "reason": spike.reason, "data": data}


def _first_epoch(timeline: Timeline) -> int | None:
    """If all of its steps count epochs: the number that the trainer showed for step 0."""
    firsts = {epoch_of_tag(t.name, 0) if t.by_epoch else None for t in timeline.tensors}
    return firsts.pop() if len(firsts) == 1 else None


def _place(verdict: Findings, failure: Failure) -> int | None:
    """An attempt's own failure differs from its entry in `failures` by the outcome."""
    places = {(f.restart, f.step, f.during): n for n, f in enumerate(verdict.failures)}
    return places.get((failure.restart, failure.step, failure.during))


def _harmed(attempt: Judged, failure: Failure) -> list[str]:
    step = attempt.step(failure.step, failure.during)
    return [tensor_id(row.tensor.key) for row in step.rows if row.unexpected]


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
