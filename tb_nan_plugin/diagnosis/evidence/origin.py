"""Where, in a failing step, a value first goes non-finite."""

from dataclasses import dataclass

from tb_nan_plugin.diagnosis.evidence.step import Row, Step


@dataclass(frozen=True)
class Origin:
    """The first row that the failure reached, and the layer that made it."""

    row: Row
    layer: str | None
    rivals: tuple[str, ...] = ()  # layers that the numbers cannot tell apart
    in_loss: bool = False  # A replay has found the op outside every layer.


def find_origin(step: Step) -> Origin:
    unexpected = [row for row in step.find() if row.unexpected]
    failing = [row for row in step.rows if row.column in step.failing]
    if not unexpected or failing and failing[0].tensor.plain:
        # The order of ordinary tags means little, so only one that decides can be the origin.
        first = (failing or [row for row in step.rows if not row.finite])[0]
        return Origin(first, first.tensor.layer)

    # What follows a failed update is its victim, whatever its phase.
    stage = (failing or unexpected)[0].tensor.stage
    unexpected = [row for row in unexpected if row.tensor.stage <= stage]
    for row in step.find("weight"):
        if row.unexpected and row.name in step.bad_weights:
            return Origin(row, row.tensor.layer)

    if forward := _forward_origin(step, unexpected):
        return Origin(forward, forward.tensor.layer if forward.phase == "activation" else None)
    later = [
        row for row in unexpected if not row.forward and row.tensor.stage == stage
    ] or unexpected
    if later[0].phase == "gradient":
        return _gradient_origin(step, [row for row in later if row.phase == "gradient"])
    same = [row for row in later if row.phase == later[0].phase]
    members = [row for row in same if row.tensor.role != "total"]
    totals = [row for row in same if row.tensor.role == "total"]
    if later[0].phase == "clip" and totals and len(members) > 1:
        return Origin(totals[0], None)
    row = (members or same)[0]
    if (
        row.phase == "loss" and step.origin_op
    ):  # A layer may have added the term, or its regularizer.
        return Origin(row, step.origin_op.layer)
    return Origin(row, row.tensor.layer)


def _forward_origin(step: Step, unexpected: list[Row]) -> Row | None:
    candidates = [row for row in unexpected if row.forward]
    if step.judge.blind:
        return candidates[0] if candidates else None
    if step.replay and step.replay.carriers:
        carriers = set(step.replay.carriers)
        replicas = {name.replica for name in carriers}
        if any(row.row_name in carriers for row in unexpected):
            # Other workers' rows are not in this replay, and keep their place.
            workers = {row.tensor.worker for row in unexpected if row.tensor.replica in replicas}
            return next(
                (r for r in candidates if r.row_name in carriers or r.tensor.worker not in workers),
                None,
            )
    # The forward pass reaches the weights only through the loss, a gradient or a statistic.
    victims = [row for row in unexpected if not row.forward]
    has_path = step.find("loss") and step.find("gradient")
    if has_path and not any(
        row.phase in ("loss", "gradient") or row.tensor.has("untrained") for row in victims
    ):
        return None
    candidates = [row for row in candidates if not _absorbed(step, row, unexpected)]
    # No activation is the victim of a target.
    return min(candidates, key=lambda row: row.tensor.role == "target", default=None)


def consumers(step: Step, row: Row) -> list[Row]:
    """The outputs of the layers that were handed `row`."""
    return [
        other
        for other in step.find("activation")
        if other.tensor.replica == row.tensor.replica and row.name in (other.tensor.inputs or ())
    ]


def _absorbed(step: Step, row: Row, unexpected: list[Row]) -> bool:
    """Whether a value that healthy steps never showed still ends before it does harm."""
    if row.tensor.role == "target":
        return False
    users = consumers(step, row)
    if not users and all(other.tensor.inputs is None for other in step.rows):
        # Summary calls do not say who uses what. Only a mask is assumed to end in the next one.
        activations = step.find("activation")
        if row.only_neginf and row in activations:
            users = activations[activations.index(row) + 1 :][:1]
    for _ in step.rows:  # Follow the value through the layers that only pass it on.
        passing = [user for user in users if user.only_neginf and row.only_neginf]
        if not passing:
            break
        onward = [consumers(step, user) for user in passing]
        if not all(onward):
            return False
        users = list({u for us in onward for u in us} | set(users) - set(passing))
    if row.only_neginf:
        return bool(users) and all(u.finite or u.tensor.has("softmax") for u in users)
    # A layer can swallow NaN and still get a NaN gradient from it, so it takes a later origin.
    later = unexpected[unexpected.index(row) + 1 :]
    made_later = any(other.phase in ("activation", "loss") for other in later)
    return made_later and bool(users) and all(user.finite for user in users)


def _gradient_origin(step: Step, unexpected: list[Row]) -> Origin:
    """The layer is the one that is handed a finite gradient and hands on a non-finite one."""
    replica = unexpected[0].tensor.replica
    unexpected = [row for row in unexpected if row.tensor.replica == replica]
    grad_outputs = [row for row in unexpected if row.tensor.role == "backflow"]
    variables = [row for row in unexpected if row.tensor.role == "variable"]
    first = (grad_outputs or variables or unexpected)[0]
    flows = [row for row in step.find(role="backflow") if row.tensor.replica == replica]
    if not flows:
        layers = {row.tensor.layer for row in variables}
        suspects: list[str | None] = list(layers) if len(layers) == 1 else [None]
    else:
        handed_bad = {r.tensor.layer for r in grad_outputs if r.tensor.inputs is not None}
        handed = {r.tensor.layer for r in flows if r.tensor.inputs is not None}
        producers = [row for row in variables if row.tensor.layer in handed - handed_bad]
        first = (grad_outputs or producers or [first])[0]
        suspects = [row.tensor.layer for row in producers]
        if not suspects:
            suspects = _who_handed_on(step, first, flows) if grad_outputs else [first.tensor.layer]
    if step.origin_op:
        # Code that works on the finished gradients is outside every layer too.
        differentiated = bool(step.origin_op.backward or grad_outputs)
        return Origin(
            first, step.origin_op.layer, in_loss=differentiated and not step.origin_op.layer
        )
    suspects = _innermost(suspects)
    if len(suspects) == 1:
        return Origin(first, suspects[0])
    return Origin(first, None, tuple(filter(None, suspects)))


def _who_handed_on(step: Step, gradient: Row, flows: list[Row]) -> list[str | None]:
    forward = next(
        (
            row
            for row in step.rows
            if row.forward
            and row.name == gradient.name
            and row.tensor.replica == gradient.tensor.replica
        ),
        None,
    )
    if forward is None:
        return [None]
    users = consumers(step, forward)
    if not users:
        # No layer took it as it is: the code around it did, or the loss.
        if forward.tensor.has("output"):
            return [None]
        return [forward.tensor.group]
    # A layer that returned a finite gradient for something else is the less likely one.
    finite = {row.name for row in flows if row.finite}
    weighted = {row.tensor.layer for row in step.find("gradient", "variable") if row.finite}
    likely = [
        user
        for user in users
        if user.tensor.layer not in weighted and not finite & set(user.tensor.inputs or ())
    ]
    return [user.tensor.layer for user in likely or users]


def _innermost(layers: list[str | None]) -> list[str | None]:
    return [
        layer
        for layer in dict.fromkeys(layers)
        if not any(other and other.startswith(f"{layer}/") for other in layers)
    ]
