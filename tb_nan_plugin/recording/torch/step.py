"""One attempted update: measured before it is made, held back if need be, and then recorded."""

import contextlib
import functools
from collections.abc import Sequence

import numpy as np
import torch
from torch.optim import Optimizer

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Replay, Rescue
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.adapter import Arrays, Replayed, ReplayedSpike
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.torch import kernel, nests
from tb_nan_plugin.recording.torch.gradients import GROUP, Gradients
from tb_nan_plugin.recording.torch.initial_state import measure_all
from tb_nan_plugin.recording.torch.meter import Counting, Meter
from tb_nan_plugin.recording.torch.models import Models, Weight
from tb_nan_plugin.recording.torch.optimizers import may_go_wrong, parameters_of
from tb_nan_plugin.recording.torch.passes import Depth, Pass
from tb_nan_plugin.recording.torch.replay.inspection import inspect_step, obstacle
from tb_nan_plugin.recording.torch.sheet import Probe, Seat, layout_of
from tb_nan_plugin.recording.torch.snapshot import Buffers, OptimizerState, Snapshot, as_array


class TrainingStep:
    """Call `judge`, perhaps `hold` or `keep_state`, `updated` and `finish`, and then record it."""

    layout: Layout
    measured: Floats

    def __init__(self, models: Models, passed: Pass) -> None:
        self.passed = passed
        self.replayed = passed  # an earlier optimizer's, if this one shares its backward pass
        self.gradients = Gradients(passed.sheet)
        self.meter = passed.sheet.meter
        self.positions: list[Position] = []  # of each micro-batch
        self.buffers: Buffers | None = None  # as they were before the first forward pass
        self.seat = Seat()
        self.fails = False  # as far as is known before the update
        self.held = False
        self.is_repeat = False  # of a failure that another optimizer's update has just reported
        self.optimizer: Optimizer | None = None
        self._models, self._sheet = models, passed.sheet
        self._weights: Sequence[Weight] = ()
        self._rates: list[int] = []
        self._snapshot: Snapshot | None = None
        self._optimizer_state: OptimizerState | None = None
        self._withheld: list[tuple[torch.Tensor, torch.Tensor]] = []

    def share_backward(self, earlier: "TrainingStep") -> None:
        """This optimizer applies gradients from the backward pass before another's update."""
        self.replayed, self.positions = earlier.replayed, earlier.positions
        self.is_repeat = earlier.held
        self.gradients.take_over(earlier.gradients)
        if earlier.passed.scale is not None:
            self.passed.scale = self.meter.add(earlier.meter.rows[earlier.passed.scale])

    def shows_harm(self) -> bool:
        """Whether a loss or an unscaled gradient is non-finite so far."""
        bad = stats.non_finite(self.meter.read().T)
        losses = (entry.slot for entry in self._sheet.entries if entry.probe.phase == "loss")
        gradients = self.gradients.earliest_slots() if self.passed.scale is None else ()
        return bool(bad[[*losses, *gradients]].any())

    def judge(
        self,
        optimizer: Optimizer | None,
        weights: Sequence[Weight],
        skipped: bool | torch.Tensor | None,
        *others: Meter,
    ) -> None:
        """Reads the meters. `skipped` is a loss scaler's decision, or None if there is none."""
        self.optimizer, self._weights = optimizer, weights
        self._add_weights([weight for weight in weights if weight.is_buffer])
        groups = optimizer.param_groups if optimizer else ()
        self._rates = [
            self.meter.number(group["lr"]) for group in groups if group.get("lr") is not None
        ]
        decision = None if skipped is None else self.meter.number(skipped)
        measured = self.meter.read(*others)
        self.gradients.add_rows(weights, self.passed.depth is Depth.FULL)
        if self._rates:  # Of several groups' rates, a non-finite one, or else the highest.
            self._rates.sort(key=lambda slot: _height(self.meter.rows[slot]), reverse=True)
            self._add_setting(Probe("", "weight", "learning_rate"), self._rates[0])
        if self.passed.scale is not None:
            self._sheet.add(Probe("loss_scale", "gradient", "loss_scale"), self.passed.scale)
        if decision is not None:
            ran = self.meter.absent() if measured[decision, stats.MAX] else self.meter.number(1.0)
            self._add_setting(Probe("", "weight", "update"), ran)
        if np.count_nonzero(measured[:, stats.NON_FINITE]):
            self.fails = layout_of(self._sheet.entries, self.seat).fails(self.meter.read())

    @property
    def is_risky(self) -> bool:
        """Whether the update itself might fail."""
        rate = self.meter.rows[self._rates[0]][stats.MAX] if self._rates else 0.0
        largest = self.gradients.largest_norm()
        return self.optimizer is not None and may_go_wrong(self.optimizer, largest, rate)

    def keep_state(self, *, with_optimizer: bool) -> None:
        """Copies what the update is about to change."""
        tensors = (weight.tensor for weight in self._weights if not weight.is_buffer)
        self._snapshot = Snapshot(tensors, on_host=self.fails)
        if with_optimizer and self.optimizer:
            self._optimizer_state = OptimizerState(self.optimizer)

    def keep_weights(self, parameters: Sequence[torch.Tensor]) -> None:
        self._snapshot = Snapshot(parameters, on_host=True)

    def hold(self, optimizer: Optimizer | None) -> None:
        """An optimizer passes over a parameter with no gradient, and leaves its state alone."""
        self.held = True
        for parameter in parameters_of(optimizer) if optimizer else ():
            if parameter.grad is not None:
                self._withheld.append((parameter, parameter.grad))
                parameter.grad = None

    def release(self) -> None:
        """The loop gets its gradients back, as zeros."""
        while self._withheld:
            parameter, gradient = self._withheld.pop()
            parameter.grad = gradient.detach().zero_()

    def updated(self) -> None:
        self._add_weights([weight for weight in self._weights if not weight.is_buffer])

    @property
    def is_urgent(self) -> bool:
        """Otherwise the weights can be read from an accelerator along with the next step."""
        return self.fails or self.held or self._snapshot is not None or not self.meter.waits

    def finish(self, *, reveal: bool) -> None:
        """With `reveal`, a light step that fails gets the rows of its variables."""
        self.measured, entries = self.meter.read(), self._sheet.entries
        self.layout = layout_of(entries, self.seat)
        if reveal and self.passed.depth is Depth.LIGHT and self.layout.fails(self.measured):
            hidden = {layer.title for layer in self._models.layers.values() if not layer.shown}
            shown = (
                e._replace(probe=e.probe._replace(shown=e.probe.layer not in hidden))
                for e in entries
            )
            self.layout = layout_of(shown, self.seat)

    @functools.cached_property
    def worst_batch(self) -> int:
        """The first micro-batch that shows harm, or else the one with the largest loss."""
        rows, entries = self.replayed.sheet.meter.rows, self.replayed.sheet.entries
        losses = [entry for entry in entries if entry.probe.phase == "loss"]
        for entry in (*losses, *(e for e in entries if e.probe.role == "backflow")):
            if any(rows[entry.slot][stats.NON_FINITE]):
                return entry.batch
        return max(losses, key=lambda e: rows[e.slot][stats.NORM]).batch if losses else 0

    # What the recorder asks

    def inputs(self) -> Arrays:
        batch = self.replayed.layers.batches.get(self.worst_batch, {})
        return {self.seat.prefix + name: as_array(tensor) for name, tensor in batch.items()}

    @property
    def no_replay(self) -> str | None:
        return obstacle(self._models, self.replayed)

    def replay(self, step: int) -> Replayed:
        if not self.fails:  # The batch is innocent: the harm came with the update.
            return Replayed(Replay(step))
        optimizer = self.optimizer
        parameters = parameters_of(optimizer) if optimizer else [w.tensor for w in self._weights]
        with contextlib.ExitStack() as stack:
            for snapshot in filter(None, (self._snapshot, self.buffers)):
                stack.enter_context(snapshot.visited())
            return inspect_step(self._models, self.replayed, parameters, self.seat, step)

    def replay_spike(self, step: int, *, layers: bool) -> ReplayedSpike:
        return ReplayedSpike()

    def undo(self, step: int) -> Rescue | None:
        if not self.held and self._optimizer_state is None:
            return None
        for saved in (self._snapshot, self._optimizer_state, self.buffers):
            if saved:
                saved.restore()
        return Rescue(step)

    def bad_weights(self) -> tuple[str, ...]:
        if not self.held and self._snapshot is None:
            return ()
        before = self._before()
        weights = (w for w in self._weights if "mask" not in self._models.traits(w))
        named = ((self.seat.prefix + w.name, before.get(id(w.tensor), w.tensor)) for w in weights)
        return measure_all(named)[1]

    def state(self) -> Arrays:
        if not self.held and self._snapshot is None:
            return {}
        before, arrays, roots = self._before(), {}, self._models.roots
        for name, model in roots.items():
            prefix = f"model/{name}." if len(roots) > 1 else "model/"
            for key, value in model.state_dict(keep_vars=True).items():
                if isinstance(value, torch.Tensor):
                    arrays[prefix + key] = as_array(before.get(id(value), value))
        if self.optimizer:
            state = (self._optimizer_state or self.optimizer).state
            for number, parameter in enumerate(parameters_of(self.optimizer)):
                for path, value in nests.tensors(state.get(parameter)):
                    arrays[f"optimizer/{number}{path.replace(':', '/')}"] = as_array(value)
        return arrays

    def _before(self) -> dict[int, torch.Tensor]:
        snapshots = filter(None, (self._snapshot, self.buffers))
        return {key: copy for snapshot in snapshots for key, copy in snapshot.copies().items()}

    def _add_weights(self, weights: list[Weight]) -> None:
        slots = self.meter.norms([weight.tensor for weight in weights], Counting.AFTERWARDS)
        full = self.passed.depth is Depth.FULL
        for weight, slot in zip(weights, slots, strict=True):
            layer, traits = weight.layer, self._models.traits(weight)
            shown = "mask" in traits or (full and (layer is None or layer.shown))
            title, group = layer.title if layer else None, None if "untrained" in traits else GROUP
            rest = (weight.tensor.dtype, title, group, None, traits, shown)
            self._sheet.add(Probe(weight.name, "weight", "variable", *rest), slot)

    def _add_setting(self, probe: Probe, slot: int) -> None:
        self._sheet.add(probe._replace(name=f"{GROUP}:{probe.role}", group=GROUP), slot)


def _height(rate: kernel.Row) -> tuple[bool, float]:
    return any(rate[stats.NON_FINITE]), rate[stats.NORM]
