"""A verdict's notes: expected values, restarts, and what was not recorded."""

from collections.abc import Iterator, Sequence

import numpy as np

from tb_nan_plugin.diagnosis import wording
from tb_nan_plugin.diagnosis.causes.unknown import ADD_CALLBACK
from tb_nan_plugin.diagnosis.failing import Judge, suspects
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Remark, Rescue, Start
from tb_nan_plugin.format.timeline import Timeline

_MOST_TENSORS = 5


def of_timeline(timeline: Timeline, judge: Judge, last: int) -> Iterator[str]:
    """`last` is the last step before any failure."""
    columns = timeline.select(lambda t: t.plain or t.phase not in ("gradient", "clip"))
    outline = timeline.outline(columns, last)
    places = np.flatnonzero(stats.non_finite(outline))
    for place in places[:_MOST_TENSORS]:
        name, kinds = timeline.tensors[columns[place]].name, wording.kinds(outline[:, place])
        yield f"{name} holds {kinds} in steps that did not fail, so it is taken as expected."
    if len(places) > _MOST_TENSORS:
        yield f"So do {len(places) - _MOST_TENSORS} more tensors."
    if any(tensor.role in ("update", "loss_scale") for tensor in timeline.tensors):
        skips = sum(int(skipped.sum()) for *_, skipped in suspects(timeline, judge, last=last))
        if skips:
            yield f"Updates skipped for a non-finite gradient, which is expected: {skips}."
    yield from (note.message for note in timeline.notes_of(Remark))
    for rescue in timeline.notes_of(Rescue)[:_MOST_TENSORS]:
        yield f"Step {rescue.step} was undone: model and optimizer are as they were before it."


def of_run(timelines: Sequence[Timeline]) -> Iterator[str]:
    restarts = [str(span[0]) for timeline in timelines[1:] if (span := timeline.span)]
    if restarts:
        times = "once" if len(restarts) == 1 else f"{len(restarts)} times"
        yield f"The run restarted {times}, from step {wording.listing(restarts, 5)}."
    tensors = [tensor for timeline in timelines for tensor in timeline.tensors]
    if tensors and all(tensor.plain for tensor in tensors):
        yield (
            "This log has only ordinary scalars and histograms. It cannot show the layer, the op "
            f"or the batch row, nor any step between those logged. Next time, {ADD_CALLBACK}."
        )
        return
    if any(start.detail == "light" for line in timelines for start in line.notes_of(Start)):
        yield 'With detail="light", single layers are recorded only by the replay of a failure.'
    phases = {tensor.phase for tensor in tensors}
    wanted = (("loss", "the loss"), ("gradient", "gradients"), ("weight", "weights"))
    missing = [words for phase, words in wanted if phase not in phases]
    if tensors and len(missing) == len(wanted):
        yield "No loss, gradient or weight was recorded, so any non-finite value counts."
    elif tensors and missing:
        yield f"Not recorded: {', '.join(missing)}."
