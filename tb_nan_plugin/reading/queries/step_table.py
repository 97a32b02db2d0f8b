"""Every tensor of one step beside its last record, and the way to the next failing step."""

import numpy as np

from tb_nan_plugin.diagnosis.evidence.failing import suspects
from tb_nan_plugin.diagnosis.evidence.origin import find_origin
from tb_nan_plugin.diagnosis.evidence.step import Row, Step
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import During
from tb_nan_plugin.format.schema import Key
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.format.timeline import FOREVER, Timeline
from tb_nan_plugin.reading.queries.shared.judged import Judged, judged
from tb_nan_plugin.reading.queries.shared.samples import nearest_with_layers
from tb_nan_plugin.reading.queries.shared.scan import seek
from tb_nan_plugin.reading.queries.shared.wire import Json, describe, numbers, tensor_id
from tb_nan_plugin.reading.run_log import RunLog

Span = tuple[int, int]


class NoStepsError(LookupError):
    """The run has no step to show."""


def step_table(
    log: RunLog, step: int, restart: int | None = None, during: During = "training"
) -> Json:
    """The recorded step nearest to `step`. Values come in the order of `stats.NAMES`.

    Of the attempts that cover it, `restart` is preferred, then a failing one, then the latest.
    With `during`, it is the bad batch of the evaluation that followed the step in that attempt.
    """
    with log.lock:
        attempts = judged(log)
        spans = {n: span for n, one in enumerate(attempts) if (span := one.timeline.span)}
        evaluation = any(
            (step, during) in one.evaluations for n, one in enumerate(attempts) if n == restart
        )
        if restart is None or not evaluation:
            restart, step = _nearest(attempts, spans, step, restart)
        attempt, timeline = attempts[restart], attempts[restart].timeline
        examined = attempt.step(step, during)
        if not examined.rows:
            raise NoStepsError("its files have changed since they were read, so reload")
        rows = [row for row in examined.rows if row.tensor.role != "update"]
        last = step if evaluation else step - 1
        before, before_steps = _last_records(timeline, [row.tensor.key for row in rows], last)
        status = _status(attempt, examined, rows, before)
        origin = _origin(attempt, examined, during) if status in ("failed", "undone") else None
        back, forward = seek(timeline, last, -1), seek(timeline, step + 1, 1)
        covering = [n for n, (low, high) in spans.items() if low <= step <= high]
        return {
            "step": step,
            "restart": restart,
            "restarts": [restart] if evaluation else covering,
            "during": during if evaluation else "training",
            "status": status,
            "back": _across(spans, step, -1) if back is None else back,
            "forward": _across(spans, step, 1) if forward is None else forward,
            "layers_at": None if evaluation else nearest_with_layers(timeline, step),
            "ids": [tensor_id(row.tensor.key) for row in rows],
            "states": [_state(row, origin, status) for row in rows],
            "values": numbers([row.values for row in rows]),
            "before": numbers(before.T),
            "before_steps": before_steps,
            "tensors": [describe(row.tensor) for row in rows] if evaluation else None,
        }


def next_failure(
    log: RunLog, step: int, *, backwards: bool = False, restart: int | None = None
) -> Json:
    """The nearest failing step or evaluation after `step`, or before it, best in `restart`.

    Its `step` is None if there is none. `failure` is its place among the verdict's, if it has one.
    """
    first, last = (-FOREVER, step - 1) if backwards else (step + 1, FOREVER)
    with log.lock:
        # These include a loss scaler's collapse, at a step that is by itself only a skip.
        found: list[tuple[int, int, int | None]] = [
            (failure.step, failure.restart, place)
            for place, failure in enumerate(log.verdict.failures)
            if first <= failure.step <= last
        ]
        for number, attempt in enumerate(judged(log)):
            if not attempt.found:
                continue
            start = max(first, attempt.found.step)
            for steps, _, failing, _ in suspects(
                attempt.timeline, attempt.judge, start, last, backwards=backwards
            ):
                if len(failed := steps[failing.any(axis=0)]):
                    found.append((int(failed[-1 if backwards else 0]), number, None))
                    break
    nearest = min(found, key=lambda one: (one[1] != restart, abs(one[0] - step)), default=None)
    return dict(zip(("step", "restart", "failure"), nearest or (None, None, None), strict=True))


def _nearest(
    attempts: list[Judged], spans: dict[int, Span], step: int, restart: int | None
) -> tuple[int, int]:
    """The attempt to show, and its recorded step that is nearest to `step`."""

    def distance(n: int) -> tuple[int, bool, bool, int]:
        low, high = spans[n]
        return max(low - step, step - high, 0), n != restart, not attempts[n].found, -n

    if not spans:
        raise NoStepsError("it has no steps that can be read")
    chosen = min(spans, key=distance)
    near = (seek(attempts[chosen].timeline, step, direction) for direction in (-1, 1))
    return chosen, min((s for s in near if s is not None), key=lambda other: abs(other - step))


def _last_records(
    timeline: Timeline, keys: list[Key], last: int
) -> tuple[Floats, list[int | None]]:
    """Each tensor's last record up to step `last`, as `values[field, tensor]`, and its step."""
    values = stats.blank(len(keys))
    steps: list[int | None] = [None] * len(keys)
    missing = {p: c for p, key in enumerate(keys) if (c := timeline.column(key)) is not None}
    # Most are in the step before, and then no more than that step is read.
    previous = seek(timeline, last, -1)
    first = last if previous is None else previous
    while missing:
        frames = timeline.frames(
            list(missing.values()),
            first,
            last,
            where=lambda v, _: stats.recorded(v),
            backwards=True,
        )
        frame = next(frames, None)
        if frame is None and first == -FOREVER:
            break
        if frame is not None:
            for own, place in enumerate(list(missing)):
                for position in np.flatnonzero(stats.recorded(frame.values[:, own]))[-1:]:
                    values[:, place] = frame.values[:, own, position]
                    steps[place] = int(frame.steps[position])
                    del missing[place]
            last = int(frame.steps[0]) - 1
        first = -FOREVER
    return values, steps


def _status(attempt: Judged, step: Step, rows: list[Row], before: Floats) -> str:
    if step.timeline is not attempt.timeline:
        return "failed"  # an evaluation's bad batch
    first = attempt.found
    if not first or step.number < first.step or (not step.failing and step.found.collapse is None):
        return "skipped" if step.skipped else "healthy"
    if step.number in attempt.undone:
        return "undone"
    harmed_weights = [row.phase == "weight" and row.unexpected for row in rows]
    # Weights that were non-finite already became so in an earlier step, unless that was undone.
    inherited = first.step < step.number and step.number - 1 not in attempt.undone
    return (
        "poisoned" if inherited and stats.non_finite(before[:, harmed_weights]).any() else "failed"
    )


def _origin(attempt: Judged, step: Step, during: During) -> Row:
    """The row that the verdict names, if it speaks of this step."""
    names = {
        (failure.tensor, failure.phase, failure.replica)
        for failure in attempt.findings.failures
        if (failure.step, failure.during) == (step.number, during)
    }
    named = (row for row in step.rows if row.tensor.key[:3] in names and not row.finite)
    return next(named, None) or find_origin(step).row


def _state(row: Row, origin: Row | None, status: str) -> str:
    if row is origin:
        return "origin"
    if row.finite:
        return "finite"
    return "expected" if row.expected or status in ("healthy", "skipped") else "victim"


def _across(spans: dict[int, Span], step: int, direction: int) -> int | None:
    """Where to go from the end of an attempt: into the nearest one that reaches further."""
    ends = spans.values()
    if direction > 0:
        return min((max(low, step + 1) for low, high in ends if high > step), default=None)
    return max((min(high, step - 1) for low, high in ends if low < step), default=None)
