"""A verdict's notes: expected values, restarts, and what was not recorded."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from tb_nan_plugin.diagnosis.causes.unknown import RECORD_IT
from tb_nan_plugin.diagnosis.coverage import is_next_trial
from tb_nan_plugin.diagnosis.evidence.failing import (
    Judge,
    skipped_spikes,
    suspects,
    undone_failures,
)
from tb_nan_plugin.diagnosis.evidence.ordinary import skip_notes
from tb_nan_plugin.diagnosis.findings import MOST_SPIKES, Failure, RunSpike, RunWarning
from tb_nan_plugin.diagnosis.text import wording
from tb_nan_plugin.diagnosis.warnings.spike_reasons import KEEP_OPTIMIZER_STATE
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import OptimizerReset, Remark, Replay, Rescue, Rollback, Start
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.timeline import FOREVER, Timeline

_MOST_TOLD = 5


def of_expected(
    timeline: Timeline, judge: Judge, failure: int | None, origins: set[str]
) -> Iterator[str]:
    """The non-finite values that did no harm, before the first failing step if there is one.

    Those of the `origins` of failures may have been harmless by luck.
    """
    last = FOREVER if failure is None else failure - 1
    columns = timeline.select(lambda t: not t.plain and t.phase not in ("gradient", "clip"))
    harmless = _non_finite(timeline, columns, last) + _harmless_tags(timeline, judge, failure)
    for tensor, kinds in harmless[:_MOST_TOLD]:
        taken = " too" if tensor.name in origins else ", so it is taken as expected"
        yield f"{wording.called(tensor)} holds {kinds} in steps that did not fail{taken}."
    if len(harmless) > _MOST_TOLD:
        yield f"So do {len(harmless) - _MOST_TOLD} more tensors."
    yield from skip_notes(timeline, judge.excused)


def of_skips(timeline: Timeline, judge: Judge, last: int) -> Iterator[str]:
    """The updates that a loss scaler left out up to that step, but for those that failed."""
    if any(tensor.role in ("update", "loss_scale") for tensor in timeline.tensors):
        found = suspects(timeline, judge, last=last)
        skips = sum(int((skipped & ~failing.any(axis=0)).sum()) for *_, failing, skipped in found)
        if skips:
            yield f"Updates skipped for a non-finite gradient, which is expected: {skips}."


def _harmless_tags(
    timeline: Timeline, judge: Judge, failure: int | None
) -> list[tuple[Tensor, str]]:
    """Ordinary tags keep steps of their own, so a failure's NaN may seem to come before it."""
    tensors = timeline.tensors
    skipping = {c for c in judge.excused if tensors[c].phase in ("gradient", "clip")}
    columns = [c for c in timeline.select(lambda tensor: tensor.plain) if c not in skipping]
    if failure is None:
        return _non_finite(timeline, columns, FOREVER)
    decisive = set(judge.decisive)
    columns = [c for c in columns if c not in decisive and not tensors[c].by_epoch]
    just_before = timeline.tail(columns, 1, failure - 1).steps
    return _non_finite(timeline, columns, int(just_before[0]) - 1) if len(just_before) else []


def _non_finite(timeline: Timeline, columns: list[int], last: int) -> list[tuple[Tensor, str]]:
    outline = timeline.outline(columns, last)
    return [
        (timeline.tensors[columns[place]], wording.kinds(outline[:, place]))
        for place in np.flatnonzero(stats.non_finite(outline))
    ]


def of_replay(timeline: Timeline, failure: Failure) -> Iterator[str]:
    """Why the failing step has no replay to show."""
    replays = [note for note in timeline.notes_of(Replay) if note.step == failure.step]
    if replays and all(replay.problem for replay in replays):
        # The other workers' own batches are sound, so they cannot reproduce the failure anyway.
        own = next((one for one in replays if one.worker == failure.worker), replays[0])
        yield f"No op{'' if failure.rows else ' or batch row'} is named: {own.problem}."


def of_recorder(timeline: Timeline, since: int) -> Iterator[str]:
    """What the recorder had to say, and what it undid from step `since` on."""
    yield from (note.message for note in timeline.notes_of(Remark))
    resets = [str(note.step) for note in timeline.notes_of(OptimizerReset)]
    if resets:
        steps = wording.listing(resets, _MOST_TOLD)
        yield f"The optimizer lost its state before step {steps}. {KEEP_OPTIMIZER_STATE}"
    rescues = {step: note for step, note in undone_failures(timeline).items() if step >= since}
    for back in timeline.notes_of(Rollback):
        rescues = {s: note for s, note in rescues.items() if not back.to_step <= s <= back.step}
    exact = [step for step, note in rescues.items() if note == Rescue(step)]
    others = [note for step, note in rescues.items() if note != Rescue(step)]
    if len(exact) > 1:
        steps = wording.listing(map(str, exact), _MOST_TOLD)
        yield f"{len(exact):,} steps were undone, and left no trace in the model: {steps}."
    elif exact:
        yield _undone(rescues[exact[0]])
    yield from map(_undone, others[:_MOST_TOLD])
    if rest := [str(note.step) for note in others[_MOST_TOLD:]]:
        yield f"{len(rest):,} more were undone in part, or at a loss: {wording.listing(rest)}."
    spikes = skipped_spikes(timeline)
    inexact = [n for n in timeline.notes_of(Rescue) if n.step in spikes and n != Rescue(n.step)]
    yield from (_undone(note, "spiked and was skipped") for note in inexact[:_MOST_TOLD])


def of_spikes(
    listed: list[RunSpike], more: list[RunSpike], warning: RunWarning | None
) -> Iterator[str]:
    """The spikes that got no warning. There were `more` than are `listed`."""
    others = [spike for spike in listed if not warning or spike.step != warning.step]
    for skipped in (True, False):
        if some := [spike for spike in others if spike.skipped == skipped]:
            steps = wording.listing(
                (
                    f"{s.step} to {s.last_step}" if s.last_step > s.step else str(s.step)
                    for s in some
                ),
                _MOST_TOLD,
            )
            one = some[0].step == some[-1].last_step
            fate = f", and {'was' if one else 'were'} skipped" if skipped else ""
            first = "" if len(some) == 1 else f" At step {some[0].step}:"
            yield f"{'Step' if one else 'Steps'} {steps} spiked{fate}.{first} {some[0].reason}"
    if more:
        count, skips = len(listed) + len(more), sum(spike.skipped for spike in listed + more)
        fate = f" In all, {skips:,} were skipped." if skips else ""
        yield f"There are {count:,} spikes, of which the first {MOST_SPIKES} are listed.{fate}"


def _undone(rescue: Rescue, fate: str = "was undone") -> str:
    text = f"Step {rescue.step} {fate}"
    if rescue.lost_from is not None and rescue.lost_from < rescue.step:
        first, last = rescue.lost_from, rescue.step - 1
        lost = f"step {first} was" if first == last else f"steps {first} to {last} were"
        text += f", and {lost} lost with it: the state is the one before step {first}."
    elif rescue.standing:
        text += f", but the update of {' and '.join(rescue.standing)} ran first, and stands."
    elif rescue.left:
        text += f", except for {wording.listing(rescue.left)}, which could not be put back."
    else:
        text += ": model and optimizer are as they were before it."
    if rescue.poisoned:
        text += " The weights were non-finite by then, so only a checkpoint can mend them."
    return text


def of_run(timelines: Sequence[Timeline], better: str | None) -> Iterator[str]:
    """The restarts, and what no attempt recorded. `better` has the latest in detail."""
    yield from _restarts([timeline for timeline in timelines if timeline.span])
    tensors = [tensor for timeline in timelines for tensor in timeline.tensors]
    if tensors and all(tensor.plain for tensor in tensors):
        advice = see_run(better) if better else f"Next time, {RECORD_IT}."
        yield (
            "This log has only ordinary scalars and histograms. It cannot show the layer, the op "
            f"or the batch row, nor any step between those logged. {advice}"
        )
        return
    details = {start.detail for line in timelines for start in line.notes_of(Start)}
    if "light" in details:
        yield 'With detail="light", single layers are recorded only by the replay of a failure.'
    if "sampled" in details:
        yield 'Single layers are recorded only in some steps. detail="full" has them in every step.'
    phases = {tensor.phase for tensor in tensors}
    wanted = (("loss", "the loss"), ("gradient", "gradients"), ("weight", "weights"))
    missing = [words for phase, words in wanted if phase not in phases]
    if tensors and len(missing) == len(wanted):
        yield "No loss, gradient or weight was recorded, so any non-finite value counts."
    elif tensors and missing:
        yield f"Not recorded: {', '.join(missing)}."


def _restarts(trained: Sequence[Timeline]) -> Iterator[str]:
    pairs = itertools.pairwise(trained)
    again = [
        one for before, one in pairs if not _is_next_stage(one) and not is_next_trial(before, one)
    ]
    if not again:
        return
    times = "once" if len(again) == 1 else f"{len(again)} times"
    if all(start.counted for timeline in again for start in timeline.notes_of(Start)[:1]):
        steps = (str(timeline.span[0]) for timeline in again if timeline.span)
        yield f"The run restarted {times}, from step {wording.listing(steps, _MOST_TOLD)}."
    else:
        yield (
            f"The run restarted {times}. Its optimizer keeps no count of steps, so they count from "
            "0 in each attempt, even if that resumed from a checkpoint."
        )


def see_run(better: str) -> str:
    return f"See the run {better}, where this training is recorded in detail."


def _is_next_stage(timeline: Timeline) -> bool:
    """Whether the same process trains the same model on, as in fine-tuning."""
    return any(start.continues for start in timeline.notes_of(Start)[:1])
