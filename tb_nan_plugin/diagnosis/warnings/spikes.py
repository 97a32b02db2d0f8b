"""The warning for a loss or a gradient that leaps far beyond its recent spread."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.diagnosis.findings import RunWarning
from tb_nan_plugin.diagnosis.leaps import Leap, what_moved_first
from tb_nan_plugin.diagnosis.ordinary import is_reward
from tb_nan_plugin.diagnosis.warnings.course import Course, finite_values
from tb_nan_plugin.diagnosis.warnings.leap_watch import (
    CERTAIN,
    HISTORY,
    LIKELY,
    OPENING_VALUES,
    LeapWatch,
    Watched,
)
from tb_nan_plugin.diagnosis.wording import capital, listing, number, title
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Place
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Bools, Floats, Ints
from tb_nan_plugin.format.timeline import FOREVER, Timeline

__all__ = ["HISTORY", "LeapWatch", "spike", "spike_steps"]

_PAST_THE_START = 10  # times the opening value: a new task or a new target network stays below it
_FAR_PAST_THE_START = 100  # and a warm restart, or a batch of a few examples, below this
_CLASS_WEIGHT = 1e4  # and the weight that is given to a rare class, below this
_FALLS_BACK = 5  # times smaller in the next step: the batch did it, and not a lasting change
_LATELY = 10  # steps, in which the cause of a leap is looked for
_RESTART = 2  # times its lowest value lately: a learning rate has risen
_BUILDS_UP = 2  # times larger in each of two steps, or for the weights lately
_SMALL_BATCH = 0.5  # of the usual size
_NEW_HIGH = 2  # times the peak of an earlier page
_HOLE = 20  # times the usual distance between recorded steps


@dataclass(frozen=True)
class _Spike:
    step: int
    column: int
    tensor: Tensor
    opening: float
    level: float
    value: float
    power: float  # of the recent spread


def spike(course: Course) -> RunWarning | None:
    """The first leap that nothing in the plan of the training explains."""
    firsts = (next(_spikes(course, column), None) for column in _watched(course))
    found = min(filter(None, firsts), key=lambda one: one.step, default=None)
    return _describe(course, found) if found else None


def spike_steps(timeline: Timeline, last: int = FOREVER) -> list[int]:
    """The steps of all the spikes. A verdict tells only of the first."""
    course = Course(timeline, last)
    return sorted({one.step for column in _watched(course) for one in _spikes(course, column)})


def _watched(course: Course) -> list[int]:
    """An ordinary tag is left out: its log does not show what changed, or the steps between."""

    def vital(t: Tensor) -> bool:
        return not t.plain and (t.phase == "loss" or (t.phase, t.role) == ("gradient", "total"))

    return course.select(vital)


def _spikes(course: Course, column: int) -> Iterator[_Spike]:
    return (leap for leap in _leaps(course, column) if _is_spike(course, leap))


def _leaps(course: Course, column: int) -> Iterator[_Spike]:
    """Puts the pages that may hold a leap through the test that the training thread ran."""
    tensor = course.tensors[column]
    opening = finite_values(course.head([column], HISTORY), _field(tensor))[:OPENING_VALUES]
    for page in course.frames([column], where=_reaches_a_new_high):
        series = Watched() if tensor.phase == "loss" else Watched.of_gradient()
        for value in opening.tolist():
            series.add(value)
        before = course.tail([column], HISTORY, page.steps[0] - 1)
        steps = np.concatenate([before.steps, page.steps])
        rows = np.concatenate([before.values, page.values], axis=-1)[:, 0]
        values = np.where(stats.non_finite(rows), np.nan, rows[_field(tensor)])
        lowest, peak = np.fmin.reduce(np.abs(values)), np.fmax.reduce(values[len(before.steps) :])
        if not series.could_leap(float(lowest), float(peak)):
            continue
        positions = np.flatnonzero(np.isfinite(values))
        if len(before.steps) < HISTORY:  # They begin with the opening, which is in already.
            positions = positions[len(opening) :]
        for position, value in zip(positions.tolist(), values[positions].tolist(), strict=True):
            power = series.add(value)
            if (
                power >= LIKELY
                and position >= len(before.steps)
                and _unbroken(steps[: position + 1])
            ):
                step = int(steps[position])
                yield _Spike(step, column, tensor, series.opening, series.level, value, power)


def _field(tensor: Tensor) -> int:
    """A loss has a sign."""
    return stats.MAX if tensor.phase == "loss" else stats.NORM


def _reaches_a_new_high(outlines: Floats, _: Ints) -> Bools:
    """Spares the reading of pages whose peak is like those of both the pages before them."""
    peaks = np.nan_to_num(outlines[stats.NORM])
    padded = np.concatenate([np.zeros((len(peaks), 2)), peaks], axis=1)
    earlier = np.minimum(padded[:, :-2], padded[:, 1:-1])
    # Where the series is still coming down, an old peak says nothing about the recent steps.
    return np.asarray((peaks / _NEW_HIGH > earlier) | (peaks < padded[:, :-2] / _NEW_HIGH))


def _unbroken(steps: Ints) -> bool:
    """The training process forgets old steps, and what it lacks may have been just as high."""
    distances = np.diff(steps[-HISTORY:])
    return bool(distances.max() <= _HOLE * np.median(distances))


def _input_leapt(course: Course, step: int) -> bool:
    """Whether an input or a target is certain to be an outlier, and no tail of its own data."""
    frame = course.tail(course.select(lambda t: t.phase == "input"), HISTORY, step)
    for sizes in stats.magnitude(frame.values).tolist() if step in frame.steps else []:
        series = Watched()
        if [series.add(size) for size in sizes][-1] >= CERTAIN:
            return True
    return False


def _is_spike(course: Course, leap: _Spike) -> bool:
    """Whether a leap is more than the tails of the data, or a change of task, rate or batch."""
    step = leap.step
    if leap.power < CERTAIN and not _input_leapt(course, step):
        return False
    if _first_reward(course, step):
        return False
    if _rare_class(course, step):
        return leap.value >= _CLASS_WEIGHT * leap.opening
    if _rate_rose(course, step) or _small_batch(course, step):
        return leap.value >= _FAR_PAST_THE_START * leap.opening
    following = finite_values(course.head([leap.column], 1, step + 1), _field(leap.tensor))
    falls_back = bool((following <= leap.value / _FALLS_BACK).any())
    return falls_back or leap.value >= _PAST_THE_START * leap.opening


def _first_reward(course: Course, step: int) -> bool:
    for column in course.select(lambda t: is_reward(t) and not t.plain):
        peaks = finite_values(course.tail([column], HISTORY, step), stats.MAX)
        if len(peaks) > 1 and np.ptp(peaks[:-1]) == 0 and peaks[-1] != peaks[0]:
            return True
    return False


def _rare_class(course: Course, step: int) -> bool:
    """Most batches have only labels of 0, and this one has a 1."""
    for column in course.select(lambda tensor: tensor.role == "target"):
        peaks = finite_values(course.tail([column], HISTORY, step), stats.MAX)
        if len(peaks) and peaks[-1] == 1 and np.median(peaks) == 0:
            return True
    return False


def _rate_rose(course: Course, step: int) -> bool:
    for column in course.select(lambda tensor: tensor.role == "learning_rate"):
        rates = finite_values(course.tail([column], _LATELY + 1, step), stats.MAX)
        if len(rates) and rates[-1] > _RESTART * rates.min():
            return True
    return False


def _small_batch(course: Course, step: int) -> bool:
    """The rest of an epoch may be a single example."""
    for column in course.select(lambda t: t.phase in ("input", "activation") and not t.plain)[:1]:
        sizes = course.tail([column], _LATELY, step).values[stats.SIZE, 0]
        return bool(len(sizes) and sizes[-1] < _SMALL_BATCH * np.median(sizes))
    return False


def _describe(course: Course, found: _Spike) -> RunWarning:
    leaps = what_moved_first(course.timeline, found.step)
    first = leaps[0] if leaps and leaps[0].tensor != found.tensor else None
    sentences = [
        f"{capital(title(found.tensor))} leapt from about {number(found.level)} to "
        f"{number(found.value)}."
    ]
    if first:
        sentences.append(f"What moved first: {first}.")
    rows, carriers = _rows(course, found.step, leaps)
    sentences += [*carriers, _advice(course, found.step, first, rows)]
    return RunWarning("spike", found.step, found.tensor.name, " ".join(sentences), rows or None)


def _rows(course: Course, step: int, leaps: list[Leap]) -> tuple[list[int], list[str]]:
    """The batch rows that carry the spike, and sentences about them.

    An input that stayed within its recent range has such rows in other batches too.
    """
    calm = {t.name for t in course.tensors if t.phase == "input" and not t.plain}
    calm -= {leap.tensor.name for leap in leaps}
    for place in course.timeline.notes_of(Place):
        odd = [o for o in place.odd if o.kind == "extreme" and o.tensor not in calm]
        if place.step == step and odd:
            rows = sorted({row for one in odd for row in one.rows})
            which = "batch row" if len(rows) == 1 else "batch rows"
            sentence = f"The extreme values of {listing(o.tensor for o in odd)} are in {which} "
            sentence += listing(map(str, rows))
            if examples := [str(pair[1]) for pair in place.examples if pair[0] in rows]:
                sentence += f", at index {listing(examples)} of your data"
            return rows, [sentence + "."]
    return [], []


def _advice(course: Course, step: int, first: Leap | None, rows: list[int]) -> str:
    if rows or (first and first.tensor.phase == "input"):
        return "Repair or drop those examples."
    if _rate_rose(course, step):
        return "The learning rate had just risen: mend its schedule, or lower its peak."
    clips = any(tensor.phase == "clip" for tensor in course.tensors)
    clip = "" if clips else f" Clipping limits the harm: {course.advice.clip_by_norm}."
    if first and first.tensor.phase == "weight":
        return f"Lower the learning rate, unless something else changed that weight.{clip}"
    if _built_up(course, step):
        return f"It built up over several steps, so lower the learning rate.{clip}"
    if first and first.tensor.phase == "activation":
        return "Look in that layer for a division by almost 0, or an exponential, and bound it."
    return f"Look at that batch for a wrong label, or a value at which the loss is steep.{clip}"


def _built_up(course: Course, step: int) -> bool:
    """Whether the loss or the weights were growing before this step's batch came."""
    for column in course.select(lambda t: t.phase == "loss" and not t.plain):
        lately = finite_values(course.tail([column], 3, step - 1), stats.NORM)
        if len(lately) == 3 and (lately[1:] / _BUILDS_UP > lately[:-1]).all():
            return True
    for column in course.select(lambda t: (t.phase, t.role) == ("weight", "total")):
        lately = finite_values(course.tail([column], _LATELY, step - 1), stats.NORM)
        if len(lately) and lately[-1] / _BUILDS_UP > lately[0] > 0:
            return True
    return False
