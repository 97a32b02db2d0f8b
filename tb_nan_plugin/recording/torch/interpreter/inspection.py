"""Replays a batch that failed or spiked, and says what was found."""

import contextlib
import dataclasses
import functools
import gc
import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, ParamSpec, TypeVar

import numpy as np
import torch
from torch import nn

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import OriginOp
from tb_nan_plugin.format.schema import Phase, Trait
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.adapter import (
    HiddenOverflow,
    NotReplayable,
    Replayed,
    ReplayedSpike,
    Rows,
)
from tb_nan_plugin.recording.replay import agreement, origin_ops
from tb_nan_plugin.recording.replay.batch_rows import BatchRows
from tb_nan_plugin.recording.replay.nodes import Node
from tb_nan_plugin.recording.replay.observer import to_blame
from tb_nan_plugin.recording.replay.origin_ops import Look
from tb_nan_plugin.recording.replay.producers import Kept
from tb_nan_plugin.recording.replay.taints import Event, Nature, Taint
from tb_nan_plugin.recording.replay.values import Kinds
from tb_nan_plugin.recording.torch.hooks import devices
from tb_nan_plugin.recording.torch.interpreter import looks, sharded
from tb_nan_plugin.recording.torch.interpreter.player import Played, Player, TapedBatch
from tb_nan_plugin.recording.torch.interpreter.tape import UNSEEN
from tb_nan_plugin.recording.torch.interpreter.tracker import Follows, Trail, is_collective
from tb_nan_plugin.recording.torch.measure.table import Entry, Layouts, Probe, RowTable
from tb_nan_plugin.recording.torch.measure.weights import measure_exactly

P = ParamSpec("P")
T = TypeVar("T")

_WHY_DIFFERENT = (
    "The model may draw from a generator of its own or keep state outside its buffers, or the "
    "loop may have changed the batch or the gradients"
)
_NOT_HERE = "run again, the batch of this rank does not make the value itself"
_OUT_OF_SIGHT = (
    "the value goes non-finite in code that a replay cannot follow, such as a compiled function. "
    "Compile only the model, or run once without torch.compile"
)


@dataclass
class Findings:
    """What a replay found, with what the step's own rows can gain from it."""

    replayed: Replayed
    micro_batch: int
    blamed: Taint
    module_names: dict[str, str | None]  # by layer
    gradients: dict[int, Floats]  # the statistics of those that were non-finite, by parameter


class _Found(NamedTuple):
    number: int  # of the micro-batch
    blamed: Taint
    played: Played
    trail: Trail


def obstacle(taped: TapedBatch) -> str | None:
    """Why a replay cannot work, if that is known beforehand."""
    modules = [layer.module for layer in taped.models.layers.values()]
    if sharded.needs_all_ranks(taped) and (
        why := sharded.obstacle(taped, together=bool(taped.ranks))
    ):
        return why
    if any(device.type == "cuda" for device in taped.inventory.accelerators) and any(
        isinstance(module, nn.RNNBase) and module.dropout and module.training for module in modules
    ):
        return "cuDNN keeps the state of a recurrent layer's dropout where it cannot be put back"
    for device in itertools.filterfalse(devices.has_generator, taped.inventory.accelerators):
        return f"the state of the generator on {device.type} cannot be put back"
    return taped.tape.lost


def within_memory(replay: Callable[P, T]) -> Callable[P, T]:
    """Whatever a replay that could not go on has allocated is freed before training goes on."""

    @functools.wraps(replay)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return replay(*args, **kwargs)
        except (torch.OutOfMemoryError, NotReplayable) as error:
            problem = type(error)(*error.args)
            if any(isinstance(one, torch.OutOfMemoryError) for one in (error, error.__cause__)):
                problem = NotReplayable("the replay ran out of memory")
        gc.collect()  # The exception's frames held the activations.
        raise problem

    return guarded


def at_step(replayed: Replayed, step: int) -> Replayed:
    return dataclasses.replace(replayed, replay=dataclasses.replace(replayed.replay, step=step))


@within_memory
def inspect_failure(taped: TapedBatch, layouts: Layouts) -> Findings:
    """The weights and buffers must be those that the batch began with."""
    player, suspect, found = Player(taped, measures=True), _first_bad_loss(taped), None
    needs_rows = not taped.rows.layers.full or bool(taped.rows.meter.rough)
    with player.playing():
        for number in range(len(taped.micro_batches)):
            follows = not found and suspect in (None, number)
            if follows or needs_rows:
                played = player.play(number, Follows.NON_FINITE if follows else Follows.NOTHING)
            if follows and (blamed := _blamed(taped, player, played, number == suspect)):
                found = _Found(number, blamed, played, player.tracker.trail)
    if found is None:
        unseen = not taped.micro_batches or any(b.calls & UNSEEN for b in taped.micro_batches)
        raise NotReplayable(_OUT_OF_SIGHT) if unseen else agreement.differs(_WHY_DIFFERENT)
    if not _agrees(taped.rows.table, player.rows.table):
        raise agreement.differs(_WHY_DIFFERENT)
    return _findings(taped, layouts, player, found)


@within_memory
def inspect_jointly(taped: TapedBatch, layouts: Layouts) -> Findings:
    """As `inspect_failure`. Each rank runs each micro-batch twice, whatever it finds in them."""
    player, suspect, found = Player(taped, measures=True), _first_bad_loss(taped), None
    with player.playing():
        for number in range(len(taped.micro_batches)):
            follows = not found and suspect in (None, number)
            played = player.play(number, Follows.NON_FINITE if follows else Follows.NOTHING)
            with contextlib.suppress(NotReplayable):
                if follows and (blamed := _blamed(taped, player, played, number == suspect)):
                    found = _Found(number, blamed, played, player.tracker.trail)
    node = found.blamed.event.node if found else None
    is_own = found is not None and not (node and is_collective(node.type))
    agrees = _agrees(taped.rows.table, player.rows.table)
    if not (found and is_own and agrees and node in found.trail.numbers):
        _seen(taped, None, (), None)
    if found is None or not is_own:
        raise NotReplayable(_NOT_HERE)
    if not agrees:
        raise agreement.differs(_WHY_DIFFERENT)
    return _findings(taped, layouts, player, found)


@within_memory
def inspect_spike(
    taped: TapedBatch, layouts: Layouts, worst: int, *, layers: bool
) -> ReplayedSpike:
    player, row_losses = Player(taped, measures=True), None
    with player.playing():
        for number in range(len(taped.micro_batches)) if layers else [worst]:
            player.play(number, Follows.ROW_LOSSES if number == worst else Follows.NOTHING)
            row_losses = (
                player.tracker.trail.observer.row_losses() if number == worst else row_losses
            )
    if not _agrees(taped.rows.table, player.rows.table):
        raise agreement.differs(_WHY_DIFFERENT)
    rows = _further_rows(taped, layouts, player.rows.table) if layers else None
    return ReplayedSpike(row_losses, rows)


@within_memory
def hidden_overflow(taped: TapedBatch) -> HiddenOverflow | None:
    """In the first micro-batch of a healthy step."""
    player = Player(taped, measures=True)
    with player.playing():
        played, trail = player.play(0, Follows.NON_FINITE), player.tracker.trail
    if len(taped.micro_batches) == 1 and not _agrees(taped.rows.table, player.rows.table):
        raise agreement.differs(_WHY_DIFFERENT)
    for taint in trail.observer.hidden_overflows():
        assert taint.event.hider
        origin_op, _, kept = _origin_op(taped, _Found(0, taint, played, trail))
        return HiddenOverflow(trail.observer.replay(0, taint, origin_op, kept), taint.event.hider)
    return None


def inspect_call(taped: TapedBatch, layouts: Layouts) -> tuple[Rows, Findings | None, Node | None]:
    """For a call that has not run before: its rows, and what makes it fail.

    If nothing does, it gives the first overflow that an op has hidden, with that op.
    """
    player, batch, hider = Player(taped, measures=True), taped.micro_batches[0], None
    with _as_the_users_own(), player.playing():
        batch.raised = True
        played, trail = player.play(0, Follows.NON_FINITE), player.tracker.trail
        batch.raised = played.error is not None
        blamed = _blamed(taped, player, played, False)
        if batch.raised and blamed is None:  # It has nothing to do with numbers, and is the user's.
            batch.raised = False
            player.play(0, Follows.NOTHING)
    if blamed is None and (blamed := next(iter(trail.observer.hidden_overflows()), None)):
        hider = blamed.event.hider
    found = _findings(taped, layouts, player, _Found(0, blamed, played, trail)) if blamed else None
    return (
        _further_rows(taped, layouts, player.rows.table) or Rows((), stats.blank(0)),
        found,
        hider,
    )


@contextlib.contextmanager
def _as_the_users_own() -> Iterator[None]:
    """An exception of the model's reaches the caller as it is."""
    try:
        yield
    except NotReplayable as error:
        raise error.__cause__ or error from None


def _blamed(taped: TapedBatch, player: Player, played: Played, bad_loss: bool) -> Taint | None:
    """The taint of what makes this micro-batch fail."""
    batch, name = taped.micro_batches[player.rows.table.batch], taped.owner.row_name
    in_outputs = _first_bad(played.in_outputs)
    if played.error is not None:
        return _behind_error(player) or in_outputs
    if taped.evaluates or batch.raised:
        return in_outputs or next(iter(played.in_losses), None)
    if in_loss := to_blame(played.in_losses):
        return in_loss.through(name("loss", "loss"))
    if bad_loss and not batch.calls & UNSEEN:
        raise agreement.differs(_WHY_DIFFERENT)
    if bad_loss:
        return in_outputs
    if played.in_gradients:
        return to_blame(played.in_gradients)
    for key, weight in taped.inventory.measured.items():
        if taint := _first_bad([player.tracker.taint(taped.inventory.tensors[key])]):
            return taint.through(name(weight.name, "weight"))
    return None


def _behind_error(player: Player) -> Taint | None:
    """BCELoss and the distributions raise on NaN, and a class loss or a lookup on a bad index."""
    raised = player.tracker.trail.raised
    if raised and (bad := looks.bad_index(*raised, player.tracker.trail.score_labels[raised[0]])):
        return Taint(Event(raised[0], Kinds.NAN), Nature.BAD, bad[1])
    return player.tracker.bad_just_read()


def _findings(taped: TapedBatch, layouts: Layouts, player: Player, found: _Found) -> Findings:
    blamed, trail, table = found.blamed, found.trail, player.rows.table
    origin_op, bad_weights, kept = None, tuple[str, ...](), None
    if blamed.event.node:
        origin_op, rows, kept = _origin_op(taped, found)
        blamed = dataclasses.replace(blamed, rows=blamed.rows or rows)
    elif (name := trail.weights.get(blamed.event)) and _add_weight(taped, player, name):
        bad_weights = (taped.owner.prefix + name,)
    if taped.micro_batches[found.number].raised and not _decides(table):
        probe = Probe("loss", "loss", traits=("raised", "result"))
        table.entries.append(Entry(probe, table.meter.number(np.nan), found.number))
        blamed = blamed.through(taped.owner.row_name("loss", "loss"))
    _refine(taped.rows.table, table)
    replay = trail.observer.replay(0, blamed, origin_op, kept)
    replay = dataclasses.replace(replay, bad_weights=bad_weights)
    replayed = Replayed(replay, _further_rows(taped, layouts, table))
    return Findings(replayed, found.number, blamed, player.module_names(), found.played.gradients)


def _origin_op(taped: TapedBatch, found: _Found) -> tuple[OriginOp, BatchRows, Kept]:
    """Runs the micro-batch once more, for the values of that op and of its producers."""
    event, trail = found.blamed.event, found.trail
    node, look, rows = event.node, None, None
    kept: Kept = {}
    assert node
    if trail.raised and trail.raised[0] is node and (bad := looks.bad_index(*trail.raised, None)):
        origin_op = origin_ops.describe(event, bad[0])
        return dataclasses.replace(origin_op, type=looks.REFUSING[node.type]), None, {}
    if node in trail.numbers:
        own, forward = trail.numbers[node], trail.numbers.get(node.forward or node, 0)
        earlier = looks.producers_by_number(node, trail.numbers)
        seen = _seen(taped, found.number, {own, forward, *earlier}, trail.spots.get(node))
        if own in seen:
            look = looks.look_at(node, seen[own], seen.get(forward))
            rows = looks.rows_of_picked_masks(node, seen[own], trail.score_labels.get(node))
        kept = looks.kept_of(earlier, seen)
    kind = {Kinds.POSINF: np.inf, Kinds.NEGINF: -np.inf}.get(event.kinds, np.nan)
    return origin_ops.describe(event, look or Look((), np.array(kind))), rows, kept


def _seen(
    taped: TapedBatch, number: int | None, wanted: Collection[int], spot: looks.Spot | None
) -> dict[int, looks.Seen]:
    """The `wanted` ops of that micro-batch. The other ranks may want those of another."""
    player, seen = Player(taped, measures=False), {}
    with player.playing():
        for one in range(len(taped.micro_batches)):
            if one == number:
                player.play(one, Follows.NOTHING, wanted, spot)
                seen = player.tracker.trail.seen
            elif taped.ranks:
                player.play(one, Follows.NOTHING)
    return seen


def _add_weight(taped: TapedBatch, player: Player, name: str) -> bool:
    """Gives a row to a weight that the value came in with, unless the step has one for it."""
    one = next(one for one in player.found if one.name == name)
    if id(one.tensor) in taped.inventory.measured and not taped.evaluates:
        return False
    watched = one.layer is None or one.layer.watched
    traits: tuple[Trait, ...] = ("untrained",) if watched else ("untrained", "unwatched")
    layer, table = one.layer.title if one.layer else None, player.rows.table
    probe = Probe(name, "weight", "variable", one.tensor.dtype, layer, traits=traits)
    table.entries.append(Entry(probe, table.meter.add(measure_exactly([one.tensor])[0])))
    return True


def _first_bad_loss(taped: TapedBatch) -> int | None:
    bad = stats.non_finite(taped.rows.meter.read().T)
    losses = (e for e in taped.rows.table.entries if e.probe.phase == "loss" and bad[e.slot])
    return None if taped.evaluates else next((entry.batch for entry in losses), None)


def _first_bad(taints: Iterable[Taint | None]) -> Taint | None:
    return next((taint for taint in taints if taint and taint.is_bad), None)


def _decides(table: RowTable) -> bool:
    measured = table.meter.read()
    return any("result" in e.probe.traits and measured[e.slot, stats.NAN] for e in table.entries)


def _slots(table: RowTable) -> dict[tuple[int, str, Phase, int], int]:
    """By micro-batch and row, and for a row that several entries share by their turn."""
    turns: Counter[tuple[int, str, Phase]] = Counter()
    slots = {}
    for probe, slot, batch in table.entries:
        turns[key := (batch, probe.name, probe.phase)] += 1
        slots[(*key, turns[key])] = slot
    return slots


def _agrees(first: RowTable, again: RowTable) -> bool:
    def forward(table: RowTable) -> dict[object, Floats]:
        measured, slots = table.meter.read(), _slots(table).items()
        return {key: measured[slot] for key, slot in slots if key[2] in ("input", "activation")}

    return agreement.agrees(forward(first), forward(again))


def _refine(first: RowTable, again: RowTable) -> None:
    """Where the step had no time to count, the replay's counts stand in."""
    replayed, slots = again.meter.read(), _slots(again)
    for key, slot in _slots(first).items():
        if slot in first.meter.rough and key in slots:
            first.meter.refine(slot, replayed[slots[key]])


def _further_rows(taped: TapedBatch, layouts: Layouts, again: RowTable) -> Rows | None:
    """Those that the batch did not record itself. For an evaluation, all of them."""
    layout = layouts.of(again, taped.owner)
    own = () if taped.evaluates else taped.rows.table.entries
    written = {(taped.owner.prefix + entry.probe.name, entry.probe.phase) for entry in own}
    rows = [row for row, t in enumerate(layout.tensors) if (t.name, t.phase) not in written]
    values = layout.rows(again.meter.read())[:, rows]
    return Rows(tuple(layout.tensors[row] for row in rows), values) if rows else None
