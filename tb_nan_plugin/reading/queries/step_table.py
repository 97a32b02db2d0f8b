"""Every tensor of one step beside the step before, and the way to the next failing step."""

import dataclasses

import numpy as np

from tb_nan_plugin.diagnosis.diagnose import resumed_from
from tb_nan_plugin.diagnosis.failing import Found, suspects
from tb_nan_plugin.diagnosis.origin import find_origin
from tb_nan_plugin.diagnosis.step import Row, Step
from tb_nan_plugin.diagnosis.verdict import Failure
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.format.timeline import FOREVER, Timeline
from tb_nan_plugin.reading.queries.judged import Judged, judged
from tb_nan_plugin.reading.queries.scan import parts_from
from tb_nan_plugin.reading.queries.wire import Json, numbers, tensor_id
from tb_nan_plugin.reading.run_log import RunLog


class NoStepsError(LookupError):
    """The run has no step to show."""


def step_table(log: RunLog, step: int, restart: int | None = None) -> Json:
    """The recorded step nearest to `step`. Values come in the order of `stats.NAMES`.

    Of the attempts that cover it, `restart` is preferred, then the failing one, then the latest.
    """
    with log.lock:
        attempts = judged(log)
        spans = [attempt.timeline.span or (0, 0) for attempt in attempts]
        failure = log.verdict.failure
        chosen = min(
            range(len(attempts)),
            key=lambda n: (
                max(spans[n][0] - step, step - spans[n][1], 0),
                n != restart,
                not failure or n != failure.restart,
                -n,
            ),
            default=None,
        )
        if chosen is None:
            raise NoStepsError("it has no steps that can be read")
        attempt, timeline = attempts[chosen], attempts[chosen].timeline
        near = [s for s in (_seek(timeline, step, -1), _seek(timeline, step, 1)) if s is not None]
        number = min(near, key=lambda other: abs(other - step))
        previous, following = _seek(timeline, number - 1, -1), _seek(timeline, number + 1, 1)
        before = stats.blank(len(timeline.tensors)) if previous is None else timeline.at(previous)
        healthy = [other.timeline for other in attempts[:chosen] if not other.found]
        known = failure if failure and (failure.restart, failure.step) == (chosen, number) else None
        status, rows, origin = _examine(attempt, number, before, healthy, known)
        if not rows:
            raise NoStepsError("its files have changed since they were read, so reload")
        rows = [row for row in rows if row.tensor.role != "update"]
        columns = [row.column for row in rows]
        return {
            "step": number,
            "restart": chosen,
            "restarts": [n for n, (low, high) in enumerate(spans) if low <= number <= high],
            "status": status,
            "previous": previous,
            "back": _across(spans, number, -1) if previous is None else previous,
            "forward": _across(spans, number, 1) if following is None else following,
            "ids": [tensor_id(row.tensor.key) for row in rows],
            "states": [_state(row, origin, status) for row in rows],
            "values": numbers([row.values for row in rows]),
            "before": numbers(before[:, columns].T),
        }


def next_failure(log: RunLog, step: int, *, backwards: bool = False) -> Json:
    """The nearest failing step after `step`, or before it. Its `step` is None if there is none."""
    first, last = (-FOREVER, step - 1) if backwards else (step + 1, FOREVER)
    found = []
    with log.lock:
        for restart, attempt in enumerate(judged(log)):
            if not attempt.found:
                continue
            # A loss scaler that never recovers fails at a step that is, by itself, only a skip.
            found += [(attempt.found.step, restart)] * (first <= attempt.found.step <= last)
            start = max(first, attempt.found.step)
            for steps, _, failing, _ in suspects(
                attempt.timeline, attempt.judge, start, last, backwards=backwards
            ):
                if len(failed := steps[failing.any(axis=0)]):
                    found.append((int(failed[-1 if backwards else 0]), restart))
                    break
    nearest = (max if backwards else min)(found) if found else (None, None)
    return {"step": nearest[0], "restart": nearest[1]}


def _examine(
    attempt: Judged, number: int, before: Floats, healthy: list[Timeline], known: Failure | None
) -> tuple[str, list[Row], Row | None]:
    timeline, first = attempt.timeline, attempt.found
    found = first if first and first.step == number else Found(number)
    step = Step(timeline, attempt.judge, found, resumed_from(timeline, healthy))
    if not step.rows or (not step.failing and found.collapse is None):
        return "skipped" if step.skipped else "healthy", step.rows, None
    if first and first.step < number:
        step.rows = _unexcused(step, first.step)
        weights = timeline.select(lambda tensor: tensor.phase == "weight")
        if stats.non_finite(before[:, weights]).any():
            return "poisoned", step.rows, None  # The harm was born in an earlier step.
    name = known and (known.tensor, known.phase, known.replica)
    named = (row for row in step.rows if row.tensor.key[:3] == name and not row.finite)
    return "failed", step.rows, next(named, None) or find_origin(step).row


def _unexcused(step: Step, first_failure: int) -> list[Row]:
    """Only steps that did not fail can show a value to be expected."""
    doubted = [
        row.column
        for row in step.rows
        if row.expected
        and row.phase not in ("gradient", "clip")
        and "mask" not in row.tensor.traits
    ]
    seen = step.timeline.outline(doubted, first_failure - 1)[stats.NON_FINITE] > 0
    known = dict(zip(doubted, seen.T, strict=True))
    return [
        dataclasses.replace(row, expected=False)
        if row.column in known and (row.values[stats.NON_FINITE] > 0)[~known[row.column]].any()
        else row
        for row in step.rows
    ]


def _state(row: Row, origin: Row | None, status: str) -> str:
    if row is origin:
        return "origin"
    if row.finite:
        return "finite"
    return "expected" if row.expected or status in ("healthy", "skipped") else "victim"


def _seek(timeline: Timeline, step: int, direction: int) -> int | None:
    """The nearest recorded step from `step` on, going up (1) or down (-1)."""
    found: list[int] = []
    for track in timeline.tracks:
        ends = np.array(track.firsts + track.lasts, np.int64)
        candidates = [ends]
        for page in track.overlapping(step, step):
            parts = track.pages[page]
            # The answer is in the first part that reaches `step`, or in the one before it.
            start = max(len(parts) - len(parts_from(parts, step)) - 1, 0)
            opened = filter(None, (part.open() for part in parts[start : start + 4]))
            candidates += [part.steps for part in opened]
        steps = np.concatenate(candidates)
        steps = steps[steps >= step] if direction > 0 else steps[steps <= step]
        if len(steps):
            found.append(int(steps.min() if direction > 0 else steps.max()))
            if found[-1] == step:
                break
    return (min if direction > 0 else max)(found, default=None)


def _across(spans: list[tuple[int, int]], step: int, direction: int) -> int | None:
    """Where to go from the end of an attempt: into the nearest one that reaches further."""
    if direction > 0:
        return min((max(low, step + 1) for low, high in spans if high > step), default=None)
    return max((min(high, step - 1) for low, high in spans if low < step), default=None)
