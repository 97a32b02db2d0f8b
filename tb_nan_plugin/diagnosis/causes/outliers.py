"""Finds the one extreme value, in the data or made by a layer, that set a failure off."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.diagnosis.causes.updates import THROWN, weight_norms
from tb_nan_plugin.diagnosis.evidence.growth import usual_size
from tb_nan_plugin.diagnosis.evidence.leaps import LEAP
from tb_nan_plugin.diagnosis.evidence.noise import OPENING_VALUES
from tb_nan_plugin.diagnosis.evidence.step import Step
from tb_nan_plugin.diagnosis.text.wording import capital, listing, number, title
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Place
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Floats

# Times the usual size. Data does not depend on the weights, so a modest leap is its own. A layer
# or a loss can leap far on a small update, as a recurrent one does.
_DATA_LEAP, _LAYER_LEAP, _LOSS_LEAP = 30, 1e3, 1e4
_AMPLIFIED = 1e4  # times its input, by a layer that nothing has trained
_SENTINEL = 500  # the least size of a stand-in for "missing", such as -999
_ABSURD = 1e15  # no measurement is this large
_OPENING = OPENING_VALUES  # steps: trouble that begins this early has no calm to be compared with
_RISING = 4  # steps in a row
_CALM_WEIGHTS = 0.02  # the change of their norm in the update before a leap
_CALM_GRADIENT = 3  # times its usual norm, in that update
_CONCENTRATED = 1.5  # times the usual share of a tensor's norm that its largest value has


@dataclass(frozen=True)
class Outlier:
    """The tensor that held the extreme value, and the step at which it did."""

    tensor: Tensor
    step: int
    size: float
    against: str  # what it is large against, as the end of a sentence


def find_outlier(step: Step) -> Outlier | None:
    """It must come where the trouble begins. One that the run shrugged off explains nothing."""
    lead = step.lead_up
    if not len(lead.steps):
        return None
    if lead.onset > _OPENING and not _thrown_at_once(step):
        return next(_in_data(step, lead.onset), None) or _made(step)
    positions = [*range(min(lead.onset, _OPENING + 1)), lead.onset]
    found = (one for position in positions for one in _in_data(step, position))
    return next(found, None) or next(_amplified(step), None) or _made(step)


def evidence_of(step: Step, outlier: Outlier | None) -> list[str]:
    if outlier is None:
        return []
    batch = "this batch" if outlier.step == step.number else f"the batch of step {outlier.step}"
    what = capital(title(outlier.tensor))
    size = f"{what} reaches {number(outlier.size)} in {batch}, {outlier.against}."
    rows = _extreme_rows(step, outlier)
    if not rows:
        return [size]
    places = [place for place in step.timeline.notes_of(Place) if place.step == outlier.step]
    examples = [pair[-1] for place in places for pair in place.examples if pair[0] in rows]
    where = f"row {listing(map(str, rows))} of {batch}"
    if examples:
        where += f" (example {listing(map(str, examples))})"
    return [size, f"The extreme input is in {where}."]


def rows_of(step: Step, outlier: Outlier | None) -> list[int] | None:
    """The failing batch's rows that hold it, and not those that a normalisation spread it to."""
    if outlier is None:
        return None
    if outlier.step != step.number:
        return []
    replayed = list(step.replay.rows or ()) if step.replay else []
    if extreme := _extreme_rows(step, outlier):
        return [row for row in extreme if row in replayed] or extreme
    # Each row that holds such a value adds about its square to that of the norm.
    norm = _statistics(step, outlier.tensor, step.number)[stats.NORM]
    return replayed if len(replayed) ** 0.5 <= 2 * norm / outlier.size else []


def _extreme_rows(step: Step, outlier: Outlier) -> list[int]:
    tensor = outlier.tensor
    return step.extreme_rows(outlier.step, tensor.name if tensor.phase == "input" else None)


def _thrown_at_once(step: Step) -> bool:
    """Whether the very first update multiplied the weights, which leaves no step calm."""
    steps, norms = weight_norms(step)
    return len(steps) > 1 and bool(steps[0] == steps[1] and norms[1] >= THROWN * norms[0])


def _in_data(step: Step, position: int) -> Iterator[Outlier]:
    lead, at = step.lead_up, int(step.lead_up.steps[position])
    # In the opening, the batches after it show what is usual as well as those before.
    early = position <= _OPENING
    usual = usual_size(np.delete(lead.sizes, position, 1)) if early else lead.usual(position)
    for place, tensor in enumerate(lead.tensors):
        size = float(lead.sizes[place, position])
        if tensor.phase != "input" or tensor.plain or tensor in step.carried:
            continue
        if _built_up(lead.sizes[place, : position + 1]):
            continue
        if size / _DATA_LEAP > usual[place] > 0:
            yield Outlier(tensor, at, size, f"against {number(usual[place])} in other batches")
        elif (early or np.isnan(usual[place])) and _stands_alone(step, tensor, at, size):
            yield Outlier(tensor, at, size, "far beyond its other values")


def _built_up(sizes: Floats) -> bool:
    """Whether it had been rising for steps, as a state does that the loop feeds back."""
    recent = sizes[-_RISING - 1 :]
    rises = len(recent) > _RISING and (np.diff(recent) > 0).all()
    return bool(rises and recent[-2] > LEAP * usual_size(sizes[None, :-_RISING])[0] > 0)


def _stands_alone(step: Step, tensor: Tensor, at: int, size: float) -> bool:
    """Whether a few copies of one huge value make up all of a tensor's norm."""
    if not size >= _SENTINEL:
        return False
    values, rows = _statistics(step, tensor, at), step.extreme_rows(at, tensor.name)
    if rows and size >= _ABSURD:
        return True
    copies = (values[stats.NORM] / size) ** 2
    few = round(copies) <= (values[stats.SIZE] - values[stats.ZEROS]) / 8
    return bool(few and abs(copies / round(max(copies, 1)) - 1) < 1e-3)


def _amplified(step: Step) -> Iterator[Outlier]:
    """A layer with no trained weights that blows up an ordinary input from the first step on."""
    lead, trained = step.lead_up, _trained_layers(step)
    sizes = {
        tensor.name: lead.sizes[place]
        for place, tensor in enumerate(lead.tensors)
        if _forward(tensor)
    }
    for place, tensor in enumerate(lead.tensors):
        if tensor.phase != "activation" or not tensor.inputs or tensor.layer in trained:
            continue
        # Light detail has layers only in the failing step, where updates may have reached them.
        fixed = not _follows_training(step, tensor)
        position = -1 if fixed and np.isnan(lead.sizes[place, 0]) else 0
        fed = np.max([sizes[name][position] if name in sizes else np.nan for name in tensor.inputs])
        size = float(lead.sizes[place, position])
        # A mask adds a huge negative number on purpose.
        at = int(lead.steps[position])
        if fed < _SENTINEL and _statistics(step, tensor, at)[stats.MAX] >= _AMPLIFIED * max(fed, 1):
            yield Outlier(tensor, at, size, f"though its input reaches only {number(fed)}")


def _made(step: Step) -> Outlier | None:
    """A layer or the loss was the first to leap, and no update before it can have done that."""
    lead = step.lead_up
    if not step.leaps or lead.onset < 2 or not _calm_before(step, lead.onset):
        return None
    first = step.leaps[0]
    tensor = first.tensor
    if first.step != lead.steps[lead.onset] or tensor.plain or first.steady:
        return None
    if tensor.phase == "activation":
        extreme = first.factor >= _LAYER_LEAP and (
            not _follows_training(step, tensor) or _concentrated(step, first.column, first.step)
        )
    else:
        # Light detail has no rows for the inputs, but a step that leaps has its extreme ones noted.
        needed = _DATA_LEAP if step.extreme_rows(first.step) else _LOSS_LEAP
        extreme = tensor.phase == "loss" and first.factor >= needed and first.step < step.number
    against = f"against {number(first.before)} before, and the weights were calm"
    return Outlier(tensor, first.step, first.after, against) if extreme else None


def _calm_before(step: Step, position: int) -> bool:
    lead, gradients = step.lead_up, step.lead_up.places("gradient", "total")
    steep = lead.sizes[gradients, position - 1] > _CALM_GRADIENT * lead.usual(position, gradients)
    steps, norms = weight_norms(step)
    norms = norms[steps < lead.steps[position]]
    moved = len(norms) >= 2 and abs(norms[-1] - norms[-2]) > _CALM_WEIGHTS * norms[-2]
    return bool(len(gradients)) and not steep.any() and not moved


def _concentrated(step: Step, column: int, at: int) -> bool:
    """Weights that have grown enlarge every example, and an outlier only its own."""
    values = step.timeline.tail([column], 20, at).values[:, 0]
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = stats.magnitude(values) / values[stats.NORM]
    return bool(shares[-1] >= min(_CONCENTRATED * np.nanmedian(shares[:-1]), 0.99))


def _follows_training(step: Step, tensor: Tensor) -> bool:
    """Whether it is, or comes after, the output of a layer with trained weights."""
    trained = _trained_layers(step)
    ranks = [t.rank for t in step.lead_up.tensors if _forward(t) and t.layer in trained]
    return not ranks or min(ranks) <= tensor.rank


def _trained_layers(step: Step) -> set[str]:
    """With the layers that they are part of."""
    variables = (t for t in step.timeline.tensors if t.role == "variable")
    paths = {t.layer for t in variables if t.layer and not t.has("untrained")}
    return {path.rsplit("/", cut)[0] for path in paths for cut in range(path.count("/") + 1)}


def _forward(tensor: Tensor) -> bool:
    return tensor.phase in ("input", "activation")


def _statistics(step: Step, tensor: Tensor, at: int) -> Floats:
    lead = step.lead_up
    values: Floats = lead.values[:, lead.tensors.index(tensor), np.searchsorted(lead.steps, at)]
    return values
