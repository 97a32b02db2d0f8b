"""Puts one failing step into words: its origin, its cause, and its place in the data."""

from collections.abc import Iterator

from tb_nan_plugin.diagnosis import tried
from tb_nan_plugin.diagnosis.causes import find_cause, gradients, operations
from tb_nan_plugin.diagnosis.causes.base import Cause, subject
from tb_nan_plugin.diagnosis.evidence.ordinary import is_held_out, named
from tb_nan_plugin.diagnosis.evidence.origin import Origin, find_origin
from tb_nan_plugin.diagnosis.evidence.step import Row, Step
from tb_nan_plugin.diagnosis.findings import (
    Failure,
    Op,
    Outcome,
    Producer,
    Tried,
    Unit,
    epoch_of_tag,
)
from tb_nan_plugin.diagnosis.strict import raise_if_strict
from tb_nan_plugin.diagnosis.text import wording
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import During, Place, Rescue, Rollback
from tb_nan_plugin.format.schema import Tensor, Trait

_ENDINGS: dict[Trait, str] = {
    "raised": "It made the call raise an exception.",
    "asserted": "The step ended in a device-side assertion, after which no value can be read.",
}


def explain(step: Step, outcome: Outcome, restart: int) -> Failure:
    """A fault in a rule costs the cause, and not the failure."""
    try:
        return _explained(step, outcome, restart)
    except Exception as error:
        raise_if_strict(error)
        tensors = [step.timeline.tensors[column] for column in step.failing]
        tensor = min(tensors, key=lambda t: t.rank, default=Tensor("gradients", "gradient"))
        return Failure(
            step=step.number,
            phase=tensor.phase,
            tensor=tensor.name,
            layer=tensor.layer,
            replica=tensor.replica,
            outcome=outcome,
            cause="unknown",
            message=f"{wording.called(tensor)} is not finite. The search for the cause broke off.",
            evidence=[f"A rule raised {error!r:.200}. Please report this."],
            fix=f"Look at the numbers with tb-numerics export --steps {step.number}.",
            worker=tensor.worker,
            restart=restart,
        )


def _explained(step: Step, outcome: Outcome, restart: int) -> Failure:
    origin = find_origin(step)
    cause = find_cause(step, origin)
    tensor, origin_op = origin.row.tensor, step.origin_op
    place = _place(step, tensor)
    worker, replica = tensor.worker, tensor.replica
    if step.is_shared:  # Each has only its own part of the batch.
        worker = replica = place.worker if _has_odd_rows(place, tensor) else 0
    rows, index = _rows_and_index(step, tensor, cause, place)
    examples = {pair[0]: pair[-1] for pair in place.examples if pair}
    known = [examples[row] for row in rows if row in examples]
    beneath = place.base_examples
    epoch, shown_epoch = place.epoch, None
    if tensor.plain and named(tensor, "epoch"):
        shown_epoch = epoch_of_tag(tensor.name, step.number)
    unit: Unit = "step" if shown_epoch is None else "epoch"
    if epoch is not None:
        shown_epoch = epoch + (step.start.epochs_from if step.start else 1)
    elif shown_epoch is not None:
        epoch = step.number
    extreme = step.extreme_rows(step.number)
    trials, made_by = tried.telling(step.replay, cause, extreme), None
    producers = step.replay.producers if step.replay and step.replay.like is None else ()
    modules = step.replay.float32_modules if step.replay and trials else None
    evidence = [_state(origin.row), *cause.evidence, *_context(step, origin)]
    if rows and not known and place.no_examples:
        evidence.append(f"No example is named: {place.no_examples}.")
    if origin_op and origin_op.through_fit:
        made_by = ", inside ".join(filter(None, [subject(origin), origin_op.library]))
    return Failure(
        step=step.number,
        phase=tensor.phase,
        tensor=tensor.name,
        layer=origin.layer,
        replica=replica,
        outcome=outcome,
        cause=cause.name,
        message=_message(step, cause),
        evidence=list(dict.fromkeys(evidence)),  # Several ranks may give the same.
        fix=" ".join(
            [
                tried.fix(step.replay, cause, extreme),
                *_what_next(step, cause, place, outcome, bool(rows)),
            ]
        ),
        op=Op(origin_op.type, origin_op.file, origin_op.line, origin_op.source)
        if origin_op
        else None,
        rows=rows or None,
        worker=worker,
        restart=restart,
        during=_during(step),
        epoch=epoch,
        batch=place.batch,
        examples=known or None,
        base_examples=[beneath[row] for row in rows if row in beneath] or None,
        index=index,
        trials=[Tried(trial.change, trial.cured, trial.finite) for trial in trials],
        producers=[Producer(p.type, p.file, p.line, p.source, p.values) for p in producers],
        float32_modules=list(modules) if modules else None,
        source=place.source,
        shown_epoch=shown_epoch,
        unit=unit,
        ruined=_ruined(step, cause),
        onset=cause.onset,
        made_by=made_by,
    )


def _message(step: Step, cause: Cause) -> str:
    """A step that was not replayed has the op of an earlier one, and that one's values."""
    if step.origin_op and step.replay and step.replay.like is not None:
        return f"Like step {step.replay.like}: {cause.message}"
    return cause.message


def _ruined(step: Step, cause: Cause) -> bool:
    """Whether earlier updates did harm that stands, which undoing the failing step cannot mend."""
    rollbacks = step.timeline.notes_of(Rollback)
    is_mended = any(note.to_step <= step.number <= note.step for note in rollbacks)
    return (cause.ruins or cause.onset is not None) and not is_mended


def _during(step: Step) -> During:
    """Ordinary tags say only by their names that they come from an evaluation."""
    tensors = [step.timeline.tensors[column] for column in step.failing]
    held_out = [tensor.plain and is_held_out(tensor) for tensor in tensors]
    return "validation" if held_out and all(held_out) else "training"


def _place(step: Step, tensor: Tensor) -> Place:
    """With several workers, that of one whose batch holds the odd values."""
    places = [note for note in step.timeline.notes_of(Place) if note.step == step.number]
    return max(
        places,
        key=lambda one: (_has_odd_rows(one, tensor), one.worker == tensor.worker, -one.worker),
        default=Place(step.number),
    )


def _has_odd_rows(place: Place, tensor: Tensor) -> bool:
    return any(odd.tensor == tensor.name for odd in place.odd)


def _rows_and_index(
    step: Step, tensor: Tensor, cause: Cause, place: Place
) -> tuple[list[int], list[int] | None]:
    """The batch rows that carry the failure, and where the first of them holds its bad value."""
    if cause.outlier:
        odd = [one for one in place.odd if one.kind == "extreme"]
    elif tensor.phase == "input":
        odd = [one for one in place.odd if (one.tensor, one.kind) == (tensor.name, "non_finite")]
    else:
        odd = []
    if cause.rows is not None:
        rows = list(cause.rows)
    elif step.replay and step.replay.rows:
        rows = list(step.replay.rows)
    else:
        rows = list(odd[0].rows) if odd else []
    # A row that is odd and not among those holds a value that did no harm.
    indices = (
        i for one in odd for row, i in zip(one.rows, one.indices, strict=False) if row in rows
    )
    return rows, next(map(list, indices), None)


def _state(row: Row) -> str:
    for trait in filter(row.tensor.has, _ENDINGS):
        return _ENDINGS[trait]
    name = (
        f"The gradient that reaches {row.called}" if row.tensor.role == "backflow" else row.called
    )
    if row.phase == "clip":
        name += " after clipping"
    if row[stats.SIZE] == 1 or row.tensor.plain:
        return f"{name} is {wording.kinds(row.values)}."
    return f"{name} holds {wording.counts(row.values)} among {row[stats.SIZE]:,.0f} values."


def _context(step: Step, origin: Origin) -> Iterator[str]:
    tensor = origin.row.tensor
    if step.origin_op:
        yield operations.describe(step.origin_op, step.framework)
    if step.replay:
        yield from tried.evidence(step.replay)
    for trait, sentence in _ENDINGS.items():
        if any(row.tensor.has(trait) for row in step.rows if row.tensor != tensor):
            yield sentence
    if tensor.has("unwatched"):
        yield f"{tensor.name} belongs to a model that the Monitor was not given."
    if tensor.phase == "gradient":
        yield from gradients.spread(step)
    if step.replay and step.replay.like is not None:
        yield f"This step was not replayed itself: it fails as step {step.replay.like} did."
    if origin.rivals:
        yield f"It was handed on by one of these layers: {', '.join(origin.rivals)}."
    workers = step.start.workers if step.start else 1
    replicas = {row.tensor.replica for row in step.rows}
    if len(replicas) > 1 and tensor.phase != "weight" and not step.is_shared:
        alike = (row for row in step.rows if (row.name, row.phase) == (tensor.name, tensor.phase))
        failing = {row.tensor.replica for row in alike if not row.finite}
        with_op = {n.carriers[0].replica for n in step.replays if n.origin_op and n.carriers}
        if (with_op or failing) == replicas:
            every = "both" if len(replicas) == 2 else f"all {len(replicas)}"
            yield f"It shows on {every} {'ranks' if workers > 1 else 'replicas'} alike."
        else:
            yield f"It starts on {wording.rank(tensor.worker, tensor.replica, workers > 1)}."
    if len({row.tensor.worker for row in step.rows}) < (step.start.parts if step.start else 1):
        yield (
            "Not every worker's record is here, and the all-reduce may have brought the value from "
            "another. Run tb-numerics check on the folder that all of them write to."
        )


def _what_next(
    step: Step, cause: Cause, place: Place, outcome: Outcome, has_rows: bool
) -> Iterator[str]:
    if _ruined(step, cause):
        before = (
            f"well before step {step.number}"
            if cause.onset is None
            else f"before step {cause.onset}"
        )
        undone = any(note.step == step.number for note in step.timeline.notes_of(Rescue))
        if undone and outcome != "poisoned":
            yield "The weights that were kept are finite, but already ruined."
        if cause.onset == 0:
            yield "Start afresh: the growth began at step 0, before any checkpoint."
        else:
            yield f"To carry on, go back to a checkpoint from {before}."
    if has_rows and place.streamed and step.start and not step.start.captures:
        if not place.no_examples:
            yield "The batch came from a dataset or a generator, so its examples have no index."
        yield 'Pass capture_dir="captures" to have the failing batch saved there.'
