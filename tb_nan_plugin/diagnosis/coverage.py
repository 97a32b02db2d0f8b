"""What a log leaves unseen: how its attempt ended, and which steps are missing from it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.diagnosis.findings import Damage, RunWarning
from tb_nan_plugin.diagnosis.text import wording
from tb_nan_plugin.format.notes import End, Evaluation, Start, Unrecorded
from tb_nan_plugin.format.timeline import FOREVER, Timeline

Span = tuple[int, int]  # the first and the last step
_MOST_WORKERS = 2**16
# An exception that was not seen may have been Ctrl-C. A failing exit has its status in the name.
_NO_CRASH = (None, "KeyboardInterrupt", "SystemExit")


@dataclass(frozen=True)
class Ending:
    start: Start | None = None
    end: End | None = None
    unclosed: bool = False  # a closing record is due in the log, and is not there


def ending(timeline: Timeline) -> Ending:
    """That of the attempt's last training, or of its last evaluation if it never trained."""
    starts: list[Start] = []
    ends: dict[int, End] = {}
    unclosed: list[int] = []
    for note in timeline.notes:
        if isinstance(note, Start):
            unclosed.append(len(starts))
            starts.append(note)
        elif isinstance(note, End) and unclosed:
            ends[unclosed.pop()] = note
    numbers = [n for n, start in enumerate(starts) if start.during == "training"]
    workers = (numbers or list(range(len(starts))))[::-1]
    if not workers:
        return Ending()
    start = starts[workers[0]]
    workers = [n for n in workers[: start.workers] if starts[n].step == start.step]
    if not all(number in ends for number in workers):
        # The training process looks at its own timeline before the closing record is in it.
        return Ending(start, None, start.closes and bool(timeline.files))
    return Ending(start, min((ends[n] for n in workers), key=lambda end: end.ended == "finished"))


def is_next_trial(before: Timeline, timeline: Timeline) -> bool:
    """Whether one sweep has gone on to a new model. That takes no other's place."""
    sweeps = {start.sweep for start in before.notes_of(Start)} - {""}
    starts = (start for start in timeline.notes_of(Start) if start.during == "training")
    return any(one.sweep in sweeps and not one.step and not one.continues for one in starts)


def crashed(closing: Ending) -> RunWarning | None:
    end = closing.end
    if not end or end.ended != "error" or end.reason in _NO_CRASH:
        return None
    message = f"The run was ended by {end.reason}. Its traceback is in the job's own output."
    return RunWarning("crashed", end.step, None, message)


def incomplete(
    timeline: Timeline, damage: Sequence[Damage], following: Timeline | None = None
) -> RunWarning | None:
    """The warning for an attempt of which something ran unseen. `following` is the next one."""
    span, reasons = timeline.span, list[tuple[int, str]]()
    told = timeline.notes_of(Unrecorded)
    for note in told[:3]:
        steps = (
            f"Steps from {note.step} on" if note.last is None else _steps([(note.step, note.last)])
        )
        reasons.append((note.step, f"{steps} ran unrecorded: {note.reason}."))
    if holes := _missing(timeline, following):
        reasons.append((holes[0][0], f"{_steps(holes)} ran, but the log has no record there."))
    if absent := _absent_workers(timeline):
        whose = f"{'rank' if len(absent) == 1 else 'ranks'} {wording.listing(map(str, absent))}"
        reasons.append((span[0] if span else 0, f"This folder lacks the log of {whose}."))
    if damage:
        step = min(reasons)[0] if reasons else span[1] if span else 0
        reasons.append((step, f"Part of the log cannot be read: {damage[0].reason}."))
    if not span and not reasons and timeline.files and not timeline.notes_of(Evaluation):
        reasons.append((0, "The log was begun, but holds no step."))
    if not reasons:
        return None
    sentences = [text for _, text in reasons] + ["A failure there would not be seen."]
    return RunWarning("incomplete", min(reasons)[0], None, " ".join(sentences))


def _absent_workers(timeline: Timeline) -> list[int]:
    """A worker's first record may come late, so they count once another has closed its log."""
    starts = timeline.notes_of(Start)
    if not timeline.files or not starts or not timeline.notes_of(End):
        return []
    seen = {start.worker for start in starts}
    return [n for n in range(min(starts[0].workers, _MOST_WORKERS)) if n not in seen]


def _steps(spans: Sequence[Span]) -> str:
    listed = wording.listing(str(a) if a == b else f"{a} to {b}" for a, b in spans)
    return f"Step {listed}" if spans[0][0] == spans[-1][1] else f"Steps {listed}"


def _missing(timeline: Timeline, following: Timeline | None) -> list[Span]:
    """The steps that a recorder, which records every step, has neither logged nor accounted for."""
    pages = [
        (first, last, count, parts)
        for track in timeline.tracks
        if track.every_step
        for first, last, count, parts in zip(
            track.firsts, track.lasts, track.counts, track.pages, strict=True
        )
    ]
    if not pages:
        return []
    first, last = min(page[0] for page in pages), max(page[1] for page in pages)
    starts = [start.step for start in timeline.notes_of(Start) if start.during == "training"]
    closing = ending(timeline)
    if closing.end:
        last = max(last, closing.end.step)
    elif closing.unclosed and following and following.span:  # It got as far as the checkpoint.
        last = max(last, following.span[0] - 1)
    seen = [(low, high) for low, high, count, _ in pages if count == high - low + 1]
    seen += [(n.step, FOREVER if n.last is None else n.last) for n in timeline.notes_of(Unrecorded)]
    holes = list(_between(seen, min([first, *starts]), last))
    if not holes:
        return []
    # Only a page that lacks steps, and that no whole page covers, has to be opened.
    lows, highs = np.array(holes).T
    for low, high, count, parts in pages:
        if count != high - low + 1 and np.searchsorted(highs, low) < np.searchsorted(
            lows, high, "right"
        ):
            for opened in filter(None, (part.open() for part in parts)):
                seen += [(step, step) for step in opened.steps.tolist()]
    return list(_between(seen, holes[0][0], holes[-1][1]))


def _between(spans: Iterable[Span], first: int, last: int) -> Iterator[Span]:
    """What the spans leave out of the steps from `first` to `last`."""
    for low, high in sorted(spans):
        if first < low and first <= last:
            yield first, min(low - 1, last)
        first = max(first, high + 1)
    if first <= last:
        yield first, last
