"""Replays a failing step or evaluation, and says what was found."""

import dataclasses
import math
from collections.abc import Iterable, Iterator, Sequence

import torch

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Replay
from tb_nan_plugin.recording.adapter import NotReplayable, Replayed, Rows
from tb_nan_plugin.recording.torch import private
from tb_nan_plugin.recording.torch.gradients import GROUP
from tb_nan_plugin.recording.torch.layers import RESULT
from tb_nan_plugin.recording.torch.models import Models
from tb_nan_plugin.recording.torch.passes import Backward, Pass
from tb_nan_plugin.recording.torch.replay.player import Player
from tb_nan_plugin.recording.torch.replay.taints import Nature, Taint
from tb_nan_plugin.recording.torch.sheet import Entry, Probe, Seat, Sheet, layout_of
from tb_nan_plugin.recording.torch.tape import UNSEEN

# Compiled and fused ops round differently from single ones, above all in 16 bits.
_TOLERANCE = 0.05
_DIFFERENT = (
    "the replay did not reproduce the failure. The model may draw from a generator of its own or "
    "keep state outside its buffers, or the loop may have changed the batch or the gradients"
)
_OUT_OF_SIGHT = (
    "the harm is born in code that a replay cannot follow, such as a compiled function. Compile "
    "only the model, or run once without torch.compile"
)


def inspect_step(
    models: Models, first: Pass, parameters: Sequence[torch.Tensor], seat: Seat, step: int
) -> Replayed:
    """The weights and buffers must be those that `first` began with."""
    player = Player(models, first)
    with player.playing():
        victim = next(_victims(player, models, first, parameters), None)
    unseen = not first.backwards or any(backward.calls & UNSEEN for backward in first.backwards)
    if victim is None and unseen:
        raise NotReplayable(_OUT_OF_SIGHT)
    replay = _replay(step, player, first, victim, seat)
    written = {entry.probe[:2] for entry in first.sheet.entries}
    extra = [entry for entry in player.again.sheet.entries if entry.probe[:2] not in written]
    # Of the rows that the step recorded itself, the logits and the variables come last.
    earlier = seat._replace(first_order=-len(extra))
    return Replayed(replay, _rows(player.again.sheet, extra, earlier))


def inspect_evaluation(models: Models, first: Pass, seat: Seat, step: int) -> Replayed:
    player, results = Player(models, first), []
    sheet = player.again.sheet

    def recorded(probe: Probe, tensor: torch.Tensor) -> None:
        player.blame.recorded(probe, tensor)
        if probe.phase == "loss":
            results.append(player.blame.taint(tensor))

    sheet.observer = recorded
    with player.playing():
        player.forward(len(first.tape.entries), None)
        victim = _harm(map(player.blame.taint, player.outputs)) or next(filter(None, results), None)
    if not any(RESULT in entry.probe.traits for entry in sheet.entries):
        raise NotReplayable(_DIFFERENT)
    return Replayed(_replay(step, player, first, victim, seat), _rows(sheet, sheet.entries, seat))


def obstacle(models: Models, first: Pass) -> str | None:
    """Why a replay cannot work, if that is known beforehand."""
    if any(private.is_sharded(weight.tensor) for weight in models.weights().values()):
        return "one process cannot run a sharded model again by itself"
    if first.called and not first.backwards and not first.evaluates:
        return "the forward pass did not get as far as a loss"
    if first.tape.overflowed:
        return "too many forward passes led up to this step to keep them all"
    return None


def _victims(
    player: Player, models: Models, first: Pass, parameters: Sequence[torch.Tensor]
) -> Iterator[Taint]:
    """The harm that makes the step fail, micro-batch by micro-batch."""
    weights, blame = models.weights(), player.blame
    trained = [parameter for parameter in parameters if parameter.requires_grad]
    scale = None if first.scale is None else first.sheet.meter.rows[first.scale][stats.MAX]
    calls = 0
    for backward in first.backwards:
        calls |= backward.calls
    for batch, backward in enumerate(first.backwards):
        player.forward(backward.position, calls)
        victim = _in_loss(player, backward, first.sheet, batch)
        gradients = player.backward(backward, trained, scale)
        if victim:
            yield _reaching(victim, Probe("loss", "loss"))
        found = [
            _reaching(taint, Probe(f"{GROUP}/{weights[id(parameter)].name}", "gradient"))
            for parameter, gradient in zip(trained, gradients, strict=True)
            if gradient is not None and (taint := blame.taint(gradient))
        ]
        yield from sorted(found, key=lambda taint: taint.event.order)
    for weight in models.weights().values():
        if taint := _harm([blame.taint(weight.tensor)]):
            yield _reaching(taint, Probe(weight.name, "weight"))


def _in_loss(player: Player, backward: Backward, sheet: Sheet, batch: int) -> Taint | None:
    if taint := next(filter(None, map(player.blame.taint, player.losses(backward))), None):
        return taint
    losses = [e.slot for e in sheet.entries if e.probe.phase == "loss" and e.batch == batch]
    if not any(any(sheet.meter.rows[slot][stats.NON_FINITE]) for slot in losses):
        return None
    if not backward.calls & UNSEEN:
        raise NotReplayable(_DIFFERENT)
    if taint := _harm(map(player.blame.taint, player.outputs)):
        return taint
    raise NotReplayable(_OUT_OF_SIGHT)


def _harm(taints: Iterable[Taint | None]) -> Taint | None:
    return next((taint for taint in taints if taint and taint.nature is Nature.HARM), None)


def _reaching(taint: Taint, probe: Probe) -> Taint:
    return dataclasses.replace(taint, carriers=taint.carriers | {probe})


def _replay(step: int, player: Player, first: Pass, victim: Taint | None, seat: Seat) -> Replay:
    if victim is None or not _agrees(first.sheet, player.again.sheet):
        raise NotReplayable(_DIFFERENT)
    birth = victim.event.birth
    # What an op of the loss has spoiled is no bad data, even if it then serves as a target.
    carriers = [probe for probe in victim.carriers if not birth or probe.role != "target"]
    return Replay(
        step,
        birth=birth and dataclasses.replace(birth, unselected=victim.event.unselected),
        rows=tuple(sorted(victim.rows)) if victim.rows else None,
        carriers=seat.row_names(carriers),
        harmless=seat.row_names(player.blame.harmless),
    )


def _agrees(first: Sheet, again: Sheet) -> bool:
    """Whether what was finite in the forward pass has the size that it had in training."""
    then, now = _forward_norms(first), _forward_norms(again)
    return all(
        math.isclose(then[key], now[key], rel_tol=_TOLERANCE, abs_tol=1e-4)
        for key in then.keys() & now.keys()
    )


def _forward_norms(sheet: Sheet) -> dict[tuple[int, str], float]:
    measured, norms = sheet.meter.read(), {}
    for probe, slot, batch, _ in reversed(sheet.entries):
        if probe.phase in ("input", "activation"):
            norms[batch, probe.name] = measured[slot]
    return {key: row[stats.NORM] for key, row in norms.items() if not stats.non_finite(row)}


def _rows(sheet: Sheet, entries: list[Entry], seat: Seat) -> Rows | None:
    layout = layout_of(entries, seat)
    return Rows(layout.tensors, layout.rows(sheet.meter.read())) if entries else None
