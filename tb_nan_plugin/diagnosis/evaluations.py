"""Failing evaluations, each as a step that the ordinary rules can examine."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.diagnosis.evidence.failing import Found, Judge
from tb_nan_plugin.diagnosis.evidence.step import Step
from tb_nan_plugin.diagnosis.findings import Outcome
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import BadBatch, During, End, Evaluation, ProvisionalFailure, Start
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.format.track import Frame


@dataclass
class FailingEvaluation:
    """The first of an unbroken run of failing evaluations of one kind."""

    training: Timeline
    start: Start | None
    note: Evaluation
    bad: BadBatch
    outcome: Outcome

    def step(self) -> Step:
        """The bad batch, on a timeline of its own, with the training as what came earlier."""
        number, timeline = self.note.step, Timeline()
        frame = Frame(np.array([number]), np.array(self.bad.values, np.float64).T[..., None])
        timeline.track(self.bad.tensors).append(frame, frame)
        if self.start:
            timeline.notes.append(
                dataclasses.replace(self.start, step=min(self.start.step, number))
            )
        timeline.notes.append(dataclasses.replace(self.bad.replay, step=number))
        timeline.notes.append(dataclasses.replace(self.bad.place, step=number))
        return Step(timeline, Judge(timeline.tensors), Found(number), [self.training])


def failing_evaluations(timeline: Timeline) -> list[FailingEvaluation]:
    """In order. A clean evaluation of the same kind, over the same data, ends a failure."""
    found: list[FailingEvaluation] = []
    standing: dict[tuple[During, str], FailingEvaluation] = {}
    start = None
    for note in timeline.notes:
        if isinstance(note, Start):
            start = note
        if not isinstance(note, Evaluation):
            continue
        key = note.during, note.data
        if note.bad and key not in standing:
            outcome: Outcome = "poisoned" if note.bad.replay.bad_weights else "ongoing"
            standing[key] = FailingEvaluation(timeline, start, note, note.bad, outcome)
            found.append(standing[key])
        elif not note.bad and key in standing and note.step >= standing[key].note.step:
            standing.pop(key).outcome = "recovered"
    if (last := _last_word(timeline)) and all(during != last.during for during, _ in standing):
        note = Evaluation(last.step, last.during, last.bad)
        found.append(FailingEvaluation(timeline, start, note, last.bad, "ongoing"))
    return found


def _last_word(timeline: Timeline) -> ProvisionalFailure | None:
    """One whose batch the log says no more of. The training process knows better."""
    notes = (
        n for n in reversed(timeline.notes) if isinstance(n, ProvisionalFailure | Evaluation | End)
    )
    last, span = next(notes, None), timeline.span
    if not isinstance(last, ProvisionalFailure) or not timeline.files:
        return None
    next_step = last.step if last.during == "training" else last.step + 1
    if span and span[1] == next_step and last.during == "training":
        # Several functions share a step, and the log may have it from an earlier one alone.
        keys = {tensor.key for tensor in last.bad.tensors}
        columns = timeline.select(lambda tensor: tensor.key in keys)
        told = timeline.window(columns, next_step, next_step).values
        return None if stats.recorded(told).any() else last
    return None if span and span[1] >= next_step else last
