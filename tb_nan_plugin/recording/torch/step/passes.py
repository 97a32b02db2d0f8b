"""The forward and backward passes that lead to one update, or to several that share them."""

import enum
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.torch.guard.copies import Copies
from tb_nan_plugin.recording.torch.guard.updates import Snapshot
from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.hooks.calls import Args, Kwargs, touched_by
from tb_nan_plugin.recording.torch.hooks.lines import is_inside
from tb_nan_plugin.recording.torch.hooks.patches import Function
from tb_nan_plugin.recording.torch.hooks.updates import Norms, Scaler
from tb_nan_plugin.recording.torch.interpreter.player import TapedBatch
from tb_nan_plugin.recording.torch.interpreter.tape import UNSEEN, MicroBatch, Ref, Tape
from tb_nan_plugin.recording.torch.measure import loss_graph
from tb_nan_plugin.recording.torch.measure.forward import ForwardRows
from tb_nan_plugin.recording.torch.measure.gradients import Gradients, Slots, Threshold, clip_factor
from tb_nan_plugin.recording.torch.measure.meter import Meter
from tb_nan_plugin.recording.torch.measure.models import Layer
from tb_nan_plugin.recording.torch.measure.table import Entry, Owner, Probe, Variables
from tb_nan_plugin.recording.torch.step.job import Job

_DIVIDED = (
    "Gradients are accumulated. The loss is each micro-batch's as backward got it, after its last "
    "division or scaling, and so may be smaller than the one that the loop reports."
)
_HELD_SHARE = 0.02  # of the weights' bytes


class State(enum.Enum):
    """A step goes IDLE, FORWARD, BACKWARD, GRADIENTS, UPDATE, and back to IDLE.

    With accumulation, GRADIENTS leads to FORWARD again. An evaluation changes no state.
    """

    IDLE = enum.auto()
    FORWARD = enum.auto()  # A model has been called, and the loss is being computed.
    FAULTED = enum.auto()  # That computation has raised an exception.
    BACKWARD = enum.auto()
    GRADIENTS = enum.auto()  # They are there, and the loop may clip them.
    UPDATE = enum.auto()
    ASIDE = enum.auto()  # What runs is no part of a step: a replay, or a line search.
    ENDED = enum.auto()  # by the close, or by a fault of ours


class Fate(enum.Enum):
    """What has become of the gradients."""

    WAITING = enum.auto()
    APPLIED = enum.auto()  # by one optimizer at least
    APPLIED_IN_BACKWARD = enum.auto()
    HELD = enum.auto()  # from every optimizer


@dataclass
class Loss:
    """A scalar that is computed as the losses of earlier steps were, or by a stock loss."""

    value: torch.Tensor
    number: Ref
    calls: int
    familiar: bool

    def is_finite(self) -> bool:
        return bool(private.unobserved(lambda: private.local(self.value).isfinite().item()))


class Passes:
    def __init__(self, job: Job, rows: ForwardRows, tape: Tape, start: int, explores: bool) -> None:
        self.rows, self.tape, self.meter = rows, tape, rows.meter
        self.explores = explores  # It looks for what the model does that it has not done before.
        self.inventory = job.weights.latest
        self.owner = Owner(worker=job.cluster.worker)  # of the forward rows
        self.fate = Fate.WAITING
        self.micro_batches: list[MicroBatch] = []
        self.positions: list[Position] = []  # of each micro-batch
        self.called: dict[Layer, bool] = {}  # since the last backward pass, with its `training`
        self.waiting_loss: Loss | None = None
        self.gradients = Gradients(self.meter)
        self.clipped_first = False  # by norm, before anything else touched them
        self.scaler: Scaler | None = None
        self.scale: int | None = None  # the slot of the loss scale
        self.updated: dict[int, set[int]] = {}  # by optimizer, the parameters that it has stepped
        self.snapshot: Snapshot | None = None  # from before the first of those updates
        self.left: list[str] = []  # what a held update may have changed all the same
        self.weights_before: Copies | None = None  # where an update by hand may come unannounced
        self._job, self._start = job, start
        self._buffers: Variables | None = None
        self._clipping: tuple[Slots, list[torch.Tensor], float | None] | None = None
        self._by_memory: dict[int, torch.Tensor] | None = None  # parameters, by their gradients'

    @property
    def end(self) -> int:
        """Where its last micro-batch ends on the tape."""
        return self._start

    @functools.cached_property
    def deadline(self) -> float:
        """For all its replays and trials together, from when it is first asked for."""
        return self._job.cluster.deadline()

    @property
    def may_be_evaluation(self) -> bool:
        """Whether its calls may all have been an evaluation in eval mode, with no `no_grad`."""
        modes = self._job.pattern.modes
        unknown = (
            not training and False not in modes.get(layer.key, ())
            for layer, training in self.called.items()
        )
        return not self.micro_batches and bool(self.called) and all(unknown)

    def note_pattern(self) -> None:
        """Notes when this step needed functions to be heard, so that the next hears no more."""
        job, pattern = self._job, self._job.pattern
        pattern.clips_by_norm = self.clipped_first and bool(self.gradients.clippings)
        first = self.micro_batches[0].entries.start if self.micro_batches else 0
        made = [entry for entry in self.tape.entries[first:] if entry.outputs]
        early = any(entry.call is None and not entry.calls for entry in made[:1])
        unseen = any(batch.calls & UNSEEN for batch in self.micro_batches)
        pattern.computes_early = bool(pattern.computes_early or early or unseen)
        if self.micro_batches and not pattern.modes and job.models.roots:
            job.remarks.add(
                "No call of the model was seen, so its layers have no rows. If it is called inside "
                "a compiled function, compile the model instead."
            )

    def scale_of(self, optimizer: object = None) -> int | None:
        """The slot of the loss scale, if that optimizer's gradients still hold it."""
        unscaled = self.scaler is None or self.scaler.has_unscaled(optimizer)
        return None if unscaled else self.scale

    def begin_backward(
        self,
        losses: Sequence[torch.Tensor],
        gradients: Sequence[torch.Tensor | None],
        unscaled: torch.Tensor | None,
    ) -> None:
        """`unscaled` is what a GradScaler made the loss of."""
        rows, recipes = self.rows, self._job.pattern.loss_recipes
        rows.losses.decide(losses)
        for loss in losses if unscaled is None else [unscaled]:
            if not loss.ndim or not self.tape.is_output(loss):  # as in a stage of a pipeline
                rows.add_loss(loss, self.scale if unscaled is None else None)
        if self.micro_batches and loss_graph.is_rescaled(
            losses[0] if unscaled is None else unscaled
        ):
            self._job.remarks.add(_DIVIDED)
        origins = [self.tape.origin(loss) for loss in losses]
        for loss, origin in zip(losses, origins, strict=True):
            recipes.update(origin.stages if origin and not loss.ndim else ())
        refs = [origin.number if origin else None for origin in origins]
        batch = self._cut(self.tape.calls_behind(losses), refs)
        batch.gradients = gradients
        self.gradients, self._buffers, self._by_memory = Gradients(self.meter), None, None
        rows.grad_outputs.open(rows.table, self.scale, batch.kept if batch.calls & UNSEEN else None)

    def end_backward(self) -> None:
        self.rows.sites.explored.update(self.called)
        self.called, self.waiting_loss = {}, None
        self.rows.grad_outputs.close()
        self.rows.table.next_batch()

    def make_room(self) -> None:
        """Another micro-batch begins. The earlier ones may be too large to keep on the device."""
        if self.tape.device_bytes > _HELD_SHARE * self.inventory.bytes:
            moved = self.tape.offload()
            self.meter.release()
            for batch in self.rows.layers.batches.values():
                batch.update({name: moved[id(t)] for name, t in batch.items() if id(t) in moved})

    def end_without_backward(self, loss: Loss) -> None:
        """The loop saw that its loss was non-finite, and went no further."""
        self.rows.add_loss(loss.value)
        self._cut(loss.calls, [loss.number])

    def end_in_error(self) -> None:
        """An exception took the place of the loss.

        Only a replay can tell whether a NaN raised it.
        """
        probe = Probe("loss", "loss", traits=("raised", "result"))
        table = self.rows.table
        table.entries.append(Entry(probe, self.meter.number(np.nan), table.batch))
        self._cut((1 << self.tape.call_count + 1) - 2, []).raised = True

    def before_function(self, function: Function, args: Args, kwargs: Kwargs) -> None:
        """The loop may be about to change the gradients, as in clipping by hand."""
        touched = touched_by(function, args, kwargs)
        if touched and self._by_memory is None:
            parameters = [p for p in self.inventory.parameters if p.grad is not None]
            self._by_memory = {
                private.memory_id(p.grad): p for p in parameters if p.grad is not None
            }
        owners = [
            p
            for t in touched
            if (p := (self._by_memory or {}).get(private.memory_id(t))) is not None
        ]
        if owners:
            self.gradients.before_change(lambda: self.inventory.parameters, self.scale_of())
            limit = kwargs.get("max", args[-1])
            if isinstance(limit, float) and limit > 0 and is_inside("clip_grad_value_"):
                self.gradients.clipped_by_call(owners, Threshold("clipvalue", limit))

    def before_clipping(
        self,
        parameters: Sequence[torch.Tensor],
        threshold: float,
        total: torch.Tensor,
        norms: Norms,
        read: Callable[[Meter], Floats],
    ) -> None:
        """Waiting here, and not at the update, leaves the gradients there to be counted."""
        own = [p for p in parameters if id(p) in self.inventory.measured]
        if not own:
            return
        pattern, gradients, factor = self._job.pattern, self.gradients, None
        self.clipped_first |= not gradients.first_slots or not self._job.optimizers.all
        slots = gradients.measure(own, self.scale_of(), norms)
        gradients.clipped_by_call(own, Threshold("global_clipnorm", threshold))
        if self.meter.has_waited and self.meter.waits and self.fate is Fate.WAITING:
            pattern.waits_at_clipping = False
        if not private.is_sharded(total) and (total.is_cpu or pattern.waits_at_clipping):
            self.buffers()
            slot = self.meter.number(total)
            factor = clip_factor(threshold, read(self.meter)[slot, stats.MAX], total.dtype)
            self.count()
        self._clipping = (slots, own, factor)

    def after_clipping(self) -> None:
        if self._clipping:
            (slots, parameters, factor), self._clipping = self._clipping, None
            self.gradients.forget_latest()
            # Where functions are not heard, a change through `.data` would go unseen.
            if factor is not None and not self._job.pattern.compiles_functions:
                self.gradients.multiplied(slots, parameters, factor)

    def buffers(self) -> Variables:
        """They are measured once, when the forward passes are over."""
        if self._buffers is None:
            for name in self._job.forward_state.note_writes()[:1]:
                self._job.recorder.problem(
                    f"The attribute {name} is too large to keep its old value, so a step that is "
                    "held back leaves it changed. If it is a state, register it as a buffer."
                )
            self.inventory = self._job.weights.current()
            buffers = self.inventory.buffers
            slots = self._job.weights.measure(self.meter, buffers)
            self._buffers = Variables("weight", self.inventory.describe(buffers), slots)
        return self._buffers

    def count(self) -> None:
        """Counts exactly, unless a scaler is about to skip the step, as it does now and then."""
        if self.meter.rough and (self.scale is None or self._is_bad(self._loss_slots())):
            self.meter.count()

    def shows_non_finite(self) -> bool:
        """Whether a loss or an unscaled gradient is non-finite so far."""
        gradients = self.gradients.first_slots if self.scale is None else ()
        return self._is_bad([*self._loss_slots(), *gradients])

    def shows_nan_in_forward(self) -> bool:
        measured, table = self.meter.read(), self.rows.table
        forward = (
            e for e in table.entries if e.batch == table.batch and e.probe.phase == "activation"
        )
        return any(measured[entry.slot, stats.NAN] for entry in forward)

    def worst_batch(self) -> int:
        """The first micro-batch that is non-finite, or else the one with the largest loss."""
        measured, entries = self.meter.known(), self.rows.table.entries
        losses = [entry for entry in entries if entry.probe.phase == "loss"]
        for entry in (*losses, *(e for e in entries if e.probe.role == "backflow")):
            if measured[entry.slot, stats.NON_FINITE].any():
                return entry.batch
        return max(losses, key=lambda e: measured[e.slot, stats.MAX]).batch if losses else 0

    def taped(self, parameters: Sequence[torch.Tensor]) -> TapedBatch:
        scale = None if self.scale is None else float(self.meter.known()[self.scale, stats.MAX])
        return TapedBatch(
            self._job.models,
            self.inventory,
            self.tape,
            self.rows,
            self.micro_batches,
            parameters,
            scale,
            self.owner,
            deadline=self.deadline,
        )

    def _cut(self, calls: int, losses: list[Ref | None]) -> MicroBatch:
        entries = range(self._start, len(self.tape.entries))
        self._start = entries.stop
        self.micro_batches.append(MicroBatch(entries, calls, losses))
        self.positions.append(self._job.position)
        return self.micro_batches[-1]

    def _loss_slots(self) -> list[int]:
        return [entry.slot for entry in self.rows.table.entries if entry.probe.phase == "loss"]

    def _is_bad(self, slots: Sequence[int]) -> bool:
        return bool(self.meter.read()[list(slots), stats.NON_FINITE].any())
