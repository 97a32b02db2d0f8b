"""The one function that gives a verdict, in the training process, the command and the tab."""

from collections.abc import Sequence

from tb_nan_plugin.diagnosis import remarks, wording
from tb_nan_plugin.diagnosis.causes import find_cause, gradients, operations
from tb_nan_plugin.diagnosis.failing import first_failure, judge_of, outcome
from tb_nan_plugin.diagnosis.origin import Origin, find_origin
from tb_nan_plugin.diagnosis.step import Row, Step
from tb_nan_plugin.diagnosis.verdict import Damage, Failure, Op, RunWarning, Status, Verdict
from tb_nan_plugin.diagnosis.warnings import find_warnings
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.timeline import FOREVER, Timeline

# Writers that overlap in time for this long ran side by side: neither is a restart of the other.
_SIDE_BY_SIDE_SECONDS = 1.0


def diagnose(
    timelines: Sequence[Timeline],
    gaps: Sequence[Damage] = (),
    *,
    finished: bool = True,
    since: int = -FOREVER,
) -> Verdict:
    """`timelines` are a run's attempts in order. The caller fills in the run's name.

    The training process passes `since` to hear of its latest failure, and not of those before.
    """
    first: Step | None = None
    warnings: dict[str, RunWarning] = {}
    notes: list[str] = []
    healthy: list[Timeline] = []
    spans = [span for timeline in timelines if (span := timeline.span)]
    for timeline in timelines:
        judge = judge_of(timeline)
        found = first_failure(timeline, judge, finished=finished, since=since)
        last = found.step - 1 if found else FOREVER
        for warning in find_warnings(timeline, last):
            warnings.setdefault(warning.kind, warning)
        notes += remarks.of_timeline(timeline, judge, last)
        if not found:
            healthy.append(timeline)
        elif first is None or (
            _side_by_side(first.timeline, timeline) and found.step < first.number
        ):
            first = Step(timeline, judge, found, resumed_from(timeline, healthy))
    notes += remarks.of_run(timelines)

    failure = _explain(first, list(timelines).index(first.timeline)) if first else None
    if first and first.replay and first.replay.problem:
        notes.insert(0, f"No op or batch row is named: {first.replay.problem}.")
    if gaps and spans:
        notes.append("Part of the log cannot be read, so a failure there would not be seen.")
    if gaps and not spans:
        warnings["unreadable"] = RunWarning(
            "unreadable", 0, None, f"Nothing can be read: {gaps[0].reason}."
        )
    status: Status = "failed" if failure else "warning" if warnings else "healthy"
    return Verdict(
        run="",
        status=status,
        first_step=min((span[0] for span in spans), default=None),
        last_step=max((span[1] for span in spans), default=None),
        failure=failure,
        warnings=sorted(warnings.values(), key=lambda warning: warning.step),
        gaps=list(gaps),
        notes=list(dict.fromkeys(notes)),
    )


def resumed_from(timeline: Timeline, healthy: Sequence[Timeline]) -> Sequence[Timeline]:
    """A restart from step 0 is another model, and learns nothing from those before it."""
    span = timeline.span
    return healthy[-1:] if span and span[0] > 0 else []


def _side_by_side(one: Timeline, other: Timeline) -> bool:
    return min(one.ended, other.ended) - max(one.began, other.began) > _SIDE_BY_SIDE_SECONDS


def _explain(step: Step, restart: int) -> Failure:
    origin = find_origin(step)
    cause = find_cause(step, origin)
    tensor, birth, replay = origin.row.tensor, step.birth, step.replay
    evidence = [_state(origin.row), *cause.evidence]
    evidence += [operations.describe(birth)] if birth else []
    return Failure(
        step=step.number,
        phase=tensor.phase,
        tensor=tensor.name,
        layer=origin.layer,
        replica=tensor.replica,
        outcome=outcome(step.timeline, step.judge, step.found),
        cause=cause.name,
        message=cause.message,
        evidence=evidence
        + gradients.spread(step) * (tensor.phase == "gradient")
        + _context(step, origin),
        fix=cause.fix,
        op=Op(birth.type, birth.file, birth.line, birth.source) if birth else None,
        rows=list(replay.rows) if replay and replay.rows else None,
        worker=tensor.worker,
        restart=restart,
    )


def _state(row: Row) -> str:
    name = f"The gradient that reaches {row.name}" if row.tensor.role == "backflow" else row.name
    name += " after clipping" * (row.phase == "clip")
    if row[stats.SIZE] == 1 or row.tensor.plain:
        return f"{name} is {wording.kinds(row.values)}."
    return f"{name} holds {wording.counts(row.values)} among {row[stats.SIZE]:,.0f} values."


def _context(step: Step, origin: Origin) -> list[str]:
    lines = []
    if origin.rivals:
        lines.append(f"It was handed on by one of these layers: {', '.join(origin.rivals)}.")
    tensor = origin.row.tensor
    workers = step.start.workers if step.start else 1
    if len({row.tensor.replica for row in step.rows}) > 1 and tensor.phase != "weight":
        on = f"worker {tensor.worker}, " if workers > 1 else ""
        lines.append(f"It starts on {on}replica {tensor.replica}.")
    if len({row.tensor.worker for row in step.rows}) < workers:
        lines.append(
            "Not every worker's record is here, and the all-reduce may have brought the harm from "
            "another. Run tb-numerics check on the folder that all of them write to."
        )
    return lines
