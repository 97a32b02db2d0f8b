"""The warning for a loss that does not fall, where the numbers show why."""

import math
from collections.abc import Iterator

import numpy as np

from tb_nan_plugin.diagnosis.findings import Progress, RunWarning
from tb_nan_plugin.diagnosis.progress import progress, training_loss
from tb_nan_plugin.diagnosis.text.wording import called, number, title
from tb_nan_plugin.diagnosis.warnings.history import History, typical_size
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Floats

_LATELY, _FEWEST = 100, 6  # steps
PATIENCE = 200  # steps without progress
_LITTLE = 0.9  # of the first loss, or of the loss at chance
_OUT_OF_REACH = 30  # times the outputs' size
_ALIKE, _MORE_ALIKE = 1e-3, 50  # a layer's change between batches, and the factor to its input's
_SHRUNK = 50  # times, by one layer


def no_progress(history: History) -> RunWarning | None:
    """A flat loss alone is no warning: a fine-tune near its floor has one."""
    span, column = history.timeline.span, training_loss(history)
    if not span or column is None or history.tensors[column].plain:
        return None
    step = span[0] + PATIENCE - 1
    course = progress(history) if min(span[1], history.last) >= step else None
    if course is None or course.last_loss <= 0:
        return None
    is_stuck = course.last_loss >= _LITTLE * course.first_loss
    found = _targets_out_of_reach(history, course) if is_stuck else None
    if not found and (is_stuck or _is_at_chance(history, course)):
        found = _batches_alike(history)
    if not found:
        return None
    stays = f"The loss stays at about {number(course.last_loss)}."
    return RunWarning("no_progress", step, found[0].name, f"{stays} {found[1]}")


def _is_at_chance(history: History, course: Progress) -> bool:
    targets = history.select(lambda t: t.role == "target" and "int" in t.dtype)
    classes = history.outline(targets[:1])[stats.MAX].max(initial=0) + 1
    return bool(classes > 1 and _LITTLE <= course.last_loss / math.log(classes) <= 1 / _LITTLE)


def _targets_out_of_reach(history: History, course: Progress) -> tuple[Tensor, str] | None:
    """The loss must be just the size of the targets, or the loop may scale one of the two."""
    outputs = history.select(lambda t: t.has("output") and t.phase == "activation")
    reach = np.fmax.reduce(stats.magnitude(history.tail(outputs, _LATELY).values), None, initial=0)
    for column in history.select(lambda t: t.role == "target" and "float" in t.dtype):
        size = typical_size(history.tail([column], _LATELY).values[:, 0])
        is_their_size = any(1 / 3 < course.last_loss / n < 1.5 for n in (size, size**2) if n)
        if is_their_size and size > _OUT_OF_REACH * reach > 0:
            return history.tensors[column], (
                f"The values of {title(history.tensors[column])} are about {number(size)}, and the "
                f"model's output reaches only {number(float(reach))}. Standardise the targets, and "
                "check that the last layer does not squash the output."
            )
    return None


def _batches_alike(history: History) -> tuple[Tensor, str] | None:
    """The first layer whose statistics hardly change between batches, though its input's do."""
    columns = history.select(
        lambda t: t.phase in ("input", "activation") and t.role != "target" and not t.plain
    )
    first = history.timeline.span[0] if history.timeline.span else 0
    frame = history.window(columns, first, first + PATIENCE)
    rows = {history.tensors[c]: frame.values[:, place] for place, c in enumerate(columns)}
    changes = {tensor.name: _change(values) for tensor, values in rows.items()}
    sizes = {tensor.name: typical_size(values) for tensor, values in rows.items()}
    fed_by = dict(_feeding(list(rows)))
    for tensor in rows:
        source = fed_by.get(tensor.name)
        own, fed = changes[tensor.name], changes.get(source or "", 0.0)
        if not source or not 0 < own < min(_ALIKE, fed / _MORE_ALIKE):
            continue
        text = (
            f"Examples stop differing in {called(tensor)}: its statistics change by "
            f"{number(100 * own)}% between batches, and its input's by {number(100 * fed)}%."
        )
        if sizes.get(fed_by.get(source, ""), 0) > _SHRUNK * sizes[source] > 0:
            before = f"from about {number(sizes[fed_by[source]])} to {number(sizes[source])}"
            text += f" Just before it, {source} shrinks the values {before}."
        return tensor, f"{text} Give it inputs of the scale that it expects, rescaled only once."
    return None


def _feeding(tensors: list[Tensor]) -> Iterator[tuple[str, str]]:
    """Each layer that has one input, with that. Where none is recorded, the row before it."""
    for before, tensor in zip(tensors, tensors[1:], strict=False):
        sources = tensor.inputs or (before.name,)
        if tensor.phase == "activation" and len(sources) == 1:
            yield tensor.name, sources[0]


def _change(values: Floats) -> float:
    """By what share of its size a tensor's extremes or its norm move from one batch to the next."""
    known = values[:, stats.recorded(values)]
    if (
        known.shape[1] < _FEWEST
        or not (np.minimum(known[stats.NORM], stats.magnitude(known)) > 0).all()
    ):
        return 0.0
    series = known[[stats.MIN, stats.MAX, stats.NORM]]
    sizes = np.stack([stats.magnitude(known)] * 2 + [known[stats.NORM]])
    return float(np.fmax.reduce(np.median(np.abs(np.diff(series)) / sizes[:, 1:], axis=1)))
