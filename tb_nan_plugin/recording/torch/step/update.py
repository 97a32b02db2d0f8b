"""One attempted update: its rows, and the answers to what the recorder asks about it."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch.optim import Optimizer

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Replay, Rescue
from tb_nan_plugin.format.schema import Key, Trait
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.adapter import (
    Arrays,
    HiddenOverflow,
    NotReplayable,
    Replayed,
    ReplayedSpike,
    Restore,
)
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.replay.fixes.rounding import Samples
from tb_nan_plugin.recording.torch.guard import snapshots
from tb_nan_plugin.recording.torch.guard.copies import as_array, plain_parts
from tb_nan_plugin.recording.torch.guard.initial_state import measure_all
from tb_nan_plugin.recording.torch.hooks import nests, private
from tb_nan_plugin.recording.torch.hooks.optimizers import parameters_of
from tb_nan_plugin.recording.torch.interpreter import inspection, isolation, sharded
from tb_nan_plugin.recording.torch.interpreter.player import TapedBatch
from tb_nan_plugin.recording.torch.interpreter.trials import layer_samples, with_suspect
from tb_nan_plugin.recording.torch.interpreter.updates import origin_in_update
from tb_nan_plugin.recording.torch.measure.gradients import Slots, clip_factor, threshold_probe
from tb_nan_plugin.recording.torch.measure.table import GROUP, Owner, Probe, RowTable, Variables
from tb_nan_plugin.recording.torch.step.job import Job
from tb_nan_plugin.recording.torch.step.passes import Fate, Passes


class Update:
    """Implements `adapter.RanStep`. `turn` tells it from the others that share its step."""

    layout: Layout
    measured: Floats

    def __init__(
        self, job: Job, passes: Passes, optimizer: Optimizer | None, turn: object, owner: Owner
    ) -> None:
        self.passes: Passes | None = passes  # until it is known that no replay is needed
        self.optimizer, self.turn, self.owner, self.meter = optimizer, turn, owner, passes.meter
        self.name = owner.prefix.removesuffix("/") or job.optimizers.name_of(0)
        self.follows = passes.fate is not Fate.WAITING and optimizer is not None
        self.table = RowTable(self.meter) if self.follows else passes.rows.table
        self.parameters = parameters_of(optimizer) if optimizer else passes.inventory.parameters
        self.partners: list[Optimizer] = []  # They are yet to apply the same backward pass.
        self.largest_norm = self.learning_rate = 0.0
        self.is_made = False  # The weights have moved, and are not those that the batch ran on.
        self.fails_within = False  # It had finite gradients, and made weights non-finite.
        self.bad_values: tuple[torch.Tensor, torch.Tensor] | None = (
            None  # the first such, and where
        )
        self.found: inspection.Findings | None = None
        self._job, self._inventory = job, passes.inventory
        self._reveals = False  # the rows of variables, which light detail leaves out
        self._micro_batch: int | None = None
        self._ran: int | None = None  # the slot that says whether a scaler let it run
        self._not_replayed: str | None = None  # why the ranks' replay has no result here
        self._is_joint = False
        self.ends_step = False  # No other optimizer is about to follow.
        self._scaler = passes.scaler
        self._positions = passes.positions or [job.position]
        if not self.follows:
            passes.owner = owner

    # Its rows

    def add_gradients(self, applied: Slots, rates: Sequence[int], skipped: bool | None) -> None:
        """Call it once the meter is read. `skipped` is a loss scaler's decision."""
        assert self.passes
        passes, table, measured = self.passes, self.table, self.meter.known()
        self._inventory = passes.inventory
        if not self.follows:
            table.variables.append(passes.buffers())
        passes.gradients.add_rows(table, applied, self._inventory, lambda: measured)
        self.largest_norm = float(measured[list(applied.values()), stats.NORM].max(initial=0))
        if rates:  # Of several groups' rates, a non-finite one, or else the highest.
            rate = max(
                rates, key=lambda s: (measured[s, stats.NON_FINITE].any(), measured[s, stats.NORM])
            )
            self.learning_rate = float(measured[rate, stats.MAX])
            table.add(Probe(f"{GROUP}:learning_rate", "weight", "learning_rate", group=GROUP), rate)
        if passes.scale is not None:
            table.add(Probe("loss_scale", "gradient", "loss_scale"), passes.scale)
        if skipped is not None:
            self._ran = self.meter.absent() if skipped else self.meter.number(1.0)
            table.add(Probe(f"{GROUP}:update", "weight", "update", group=GROUP), self._ran)
        self.lay_out()

    def engine_stepped(self, skipped: bool, threshold: float, norm: float | None) -> None:
        """An engine decides and clips within its update, by the `norm` of all ranks' gradients."""
        assert self.passes
        if skipped and self._ran is not None:
            self.meter.refine(self._ran, stats.blank())
        factor = None if norm is None or skipped else clip_factor(threshold, norm, torch.float32)
        for before in [one for one in self.table.variables if one.phase == "gradient"]:
            if threshold and factor is not None:
                self.table.add(threshold_probe("global_clipnorm"), self.meter.number(threshold))
                after = tuple(self.meter.multiples(before.slots, factor))
                self.table.variables.append(Variables("clip", before.weights, after))

    def add_weights(self, tensors: Sequence[torch.Tensor]) -> None:
        """After the update. They are read with the next step, unless there is reason to hurry."""
        slots = self._job.weights.measure(self.meter, tensors)
        self.table.variables.append(Variables("weight", self._inventory.describe(tensors), slots))

    def add_optimizer_state(self, bad: torch.Tensor) -> None:
        (slot,) = self.meter.norms([bad])
        traits: tuple[Trait, ...] = ("optimizer_state",)
        self.table.add(
            Probe(f"{GROUP}:optimizer_state", "weight", dtype=bad.dtype, traits=traits), slot
        )

    def lay_out(self, *, reveal: bool = False) -> None:
        self._reveals |= reveal
        variables = self._reveals or self._job.options.detail != "light"
        self.layout = self._job.layouts.of(self.table, self.owner, variables=variables)
        self.measured = self.meter.known()

    @property
    def fails(self) -> bool:
        return self.layout.fails(self.measured)

    def provisional_rows(self) -> set[Key]:
        """Before the update, the weights' total has only the buffers. A replay may count better."""
        totals = {t.key for t in self.layout.tensors if (t.phase, t.role) == ("weight", "total")}
        if not self.meter.rough:
            return totals
        marks = np.zeros_like(self.measured)
        marks[list(self.meter.rough), stats.NAN] = 1
        return totals | self.layout.non_finite(marks)

    @property
    def micro_batch(self) -> int:
        """The one that is to blame."""
        if self._micro_batch is None:
            self._micro_batch = self.passes.worst_batch() if self.passes else 0
        return self.found.micro_batch if self.found else self._micro_batch

    def find_bad_values(self) -> None:
        """Call it before the update is undone."""
        bad = self.layout.non_finite(self.measured)
        names = {
            name.removeprefix(self.owner.prefix) for name, phase, *_ in bad if phase == "weight"
        }
        for parameter in self.parameters:
            weight = self._inventory.measured.get(id(parameter))
            weight = None if private.is_wrapper(parameter) else weight
            if weight and (weight.name in names or self._job.options.detail == "light"):
                marked = ~parameter.detach().isfinite()
                if not self._inventory.is_sharded and marked.any():
                    self.bad_values = (parameter, marked)
                    return

    def other_parameters(self) -> list[torch.Tensor]:
        """Those that its backward pass was for too.

        Under ZeRO it has only copies of the model's.
        """
        others = [parameter for partner in self.partners for parameter in parameters_of(partner)]
        inventory = self._inventory
        if inventory.in_modules.isdisjoint(map(id, self.parameters)) and not others:
            return [p for p in inventory.parameters if id(p) in inventory.in_modules]
        return others

    def position(self) -> Position:
        """Where in the data that micro-batch was."""
        position = self._positions[min(self.micro_batch, len(self._positions) - 1)]
        return self._job.deliveries.at(position, trains=True)

    # What the recorder asks

    def inputs(self) -> Arrays:
        if not self.passes:
            return {}
        batch = self.passes.rows.layers.batches.get(self.micro_batch, {})
        return {self.passes.owner.prefix + name: as_array(tensor) for name, tensor in batch.items()}

    @property
    def no_replay(self) -> str | None:
        if self.passes is None or self.fails_within:
            return None
        if self.passes.fate is Fate.APPLIED_IN_BACKWARD:
            return "the optimizer steps inside the backward pass, so the weights before it are gone"
        if self.is_made:
            return "the weights before the step were not kept"
        if self.follows:
            return "another optimizer had already applied this backward pass"
        return None if self.found else self._not_replayed or inspection.obstacle(self._taped())

    def replay_with_all_ranks(self, step: int, *, wanted: bool) -> None:
        """Each rank calls this when a sharded model fails. `replay` then has the result."""
        if (
            self.passes is None
            or self.optimizer is None
            or not sharded.needs_all_ranks(self._taped())
        ):
            return
        taped = dataclasses.replace(self._taped(), ranks=self._job.cluster.meeting(step))
        if taped.ranks is None:
            return
        with taped.ranks:
            if not wanted or self.follows or self.is_made:
                return
            self._not_replayed = inspection.obstacle(taped) or taped.ranks.gather()
            if self._not_replayed is None:
                self._not_replayed, self._is_joint = "the replay broke down", True
                try:
                    with self._as_before():
                        self.found = inspection.inspect_jointly(taped, self._job.layouts)
                except NotReplayable as error:
                    self._not_replayed = str(error)

    def replay(self, step: int) -> Replayed:
        if self.passes is None or self.fails_within:  # The batch is innocent.
            return self._replay_update(step)
        if self.found is None:
            with self._as_before():
                self.found = inspection.inspect_failure(self._taped(), self._job.layouts)
        if self._is_joint:  # One rank cannot try a fix by itself.
            return inspection.at_step(self.found.replayed, step)
        for parameter in self._trained() if self.passes.gradients.shards is None else ():
            slot, row = (
                self.passes.gradients.slot_of(parameter),
                self.found.gradients.get(id(parameter)),
            )
            if slot in self.meter.rough and row is not None:
                self.meter.refine(slot, row)
        return inspection.at_step(with_suspect(self.found, self._taped(), self._as_before), step)

    def explain_error(self) -> bool:
        """Whether a replay finds a NaN or a bad label behind the exception that ended the step."""
        job = self._job
        if job.options.replay and job.spare_replays and not self.no_replay:
            faults = job.recorder.faults
            with faults.contained("A replay broke down"), contextlib.suppress(NotReplayable):
                self.replay(0)
                return True
            job.spare_replays -= 1
        return False

    def replay_spike(self, step: int, *, layers: bool) -> ReplayedSpike:
        if self.passes is None or self.is_made:
            raise NotReplayable("the weights have moved on")
        layers = layers and not self.passes.rows.layers.full
        with self._as_before():
            return inspection.inspect_spike(
                self._taped(), self._job.layouts, self.micro_batch, layers=layers
            )

    def hidden_overflow(self) -> HiddenOverflow | None:
        self._require_passes()
        with self._as_before():
            return inspection.hidden_overflow(self._taped())

    def layer_samples(self, in_float32: bool) -> Samples:
        self._require_passes()
        with self._as_before():
            return layer_samples(self._taped(), in_float32)

    def _require_passes(self) -> None:
        if self.passes is None or self.no_replay or not self.passes.micro_batches:
            raise NotReplayable(self.no_replay)

    def undo(self, step: int) -> Rescue | None:
        passes = self.passes
        if passes is None or (passes.fate is not Fate.HELD and passes.snapshot is None):
            return None
        if passes.snapshot:
            passes.snapshot.restore()
            passes.snapshot = None
        self._job.forward_state.restore()
        passes.fate, self.is_made = Fate.HELD, False
        return Rescue(step, left=(*self._job.forward_state.lost, *passes.left))

    def keep(self, require: Callable[[int], None]) -> Restore:
        job, scale = self._job, self._scaler.scaling_state() if self._scaler else ()
        return snapshots.keep(job.weights, lambda: [*job.optimizers.all.values()], scale, require)

    def bad_weights(self) -> tuple[str, ...]:
        if self.is_made or not self.passes:
            return ()
        before, inventory = self._before(), self._job.weights.current()
        named = (
            (self.owner.prefix + weight.name, before.get(key, inventory.tensors[key]))
            for key, weight in inventory.measured.items()
            if "mask" not in weight.traits
        )
        from_elsewhere = self.found.replayed.replay.bad_weights if self.found else ()
        return (*measure_all(named)[1], *from_elsewhere)

    def state(self) -> Arrays:
        if self.is_made or not self.passes:
            return {}
        before, arrays, roots = self._before(), dict[str, np.ndarray](), self._job.models.roots
        for name, model in roots.items():
            prefix = f"model/{name}." if len(roots) > 1 else "model/"
            for key, value in model.state_dict(keep_vars=True).items():
                if isinstance(value, torch.Tensor):
                    arrays |= _as_arrays(prefix + key, value, before)
        for number, parameter in enumerate(self.parameters if self.optimizer else ()):
            assert self.optimizer
            for path, value in nests.tensors(self.optimizer.state.get(parameter)):
                arrays |= _as_arrays(f"optimizer/{number}{path.replace(':', '/')}", value, {})
        return arrays

    def _before(self) -> dict[int, torch.Tensor]:
        by_hand = (
            self.passes.weights_before.by_id() if self.passes and self.passes.weights_before else {}
        )
        return by_hand | self._job.forward_state.by_id()

    def _trained(self) -> list[torch.Tensor]:
        return [*self.parameters, *self.other_parameters()]

    def _taped(self) -> TapedBatch:
        assert self.passes
        return self.passes.taped(self._trained())

    @contextlib.contextmanager
    def _as_before(self) -> Iterator[None]:
        assert self.passes
        with contextlib.ExitStack() as stack:
            if self.passes.weights_before:
                stack.enter_context(self.passes.weights_before.visited())
            stack.enter_context(self._job.forward_state.visited())
            if not self._job.has_graphs:
                needed = self.passes.fate is not Fate.HELD
                stack.enter_context(isolation.parked(self._trained(), needed=needed))
            yield

    def _replay_update(self, step: int) -> Replayed:
        found = Replay(step)
        if self.optimizer and self.passes and self.bad_values:
            parameter, marked = self.bad_values
            layer = self._inventory.measured[id(parameter)].layer
            try:
                found = inspection.within_memory(origin_in_update)(
                    self.optimizer, parameter, marked, layer, self.passes.deadline
                )
            except NotReplayable as error:
                self._job.remarks.add(f"No op of the failing update is named: {error}.")
        return Replayed(dataclasses.replace(found, step=step))


def _as_arrays(
    name: str, tensor: torch.Tensor, before: dict[int, torch.Tensor]
) -> dict[str, np.ndarray]:
    """A subclass that holds several tensors gives an array for each."""
    parts = [as_array(before.get(id(part), part)) for part in plain_parts([tensor])]
    return {name: parts[0]} if len(parts) == 1 else {f"{name}/{n}": x for n, x in enumerate(parts)}
