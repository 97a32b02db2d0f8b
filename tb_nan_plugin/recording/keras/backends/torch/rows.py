"""The rows that can be measured around a compiled step: its batch, its loss and the weights."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import keras
import torch

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Key, Role, Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.faults import Faults
from tb_nan_plugin.recording.initial_state import traits_from
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.keras_private import Layer, Model, Optimizer, storage
from tb_nan_plugin.recording.keras_objects.schedules import has_users_schedule
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.log.privacy import traits_of_input
from tb_nan_plugin.recording.names import unused
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.summaries.calls import SummaryCall
from tb_nan_plugin.recording.torch.measure import kernel
from tb_nan_plugin.recording.torch.measure.meter import Counting, Meter
from tb_nan_plugin.recording.torch.measure.summaries import measure_now
from tb_nan_plugin.recording.torch.measure.weights import measure_exactly

Layouts = dict[tuple[tuple[Tensor, tuple[int, ...]], ...], Layout]


class StepRows:
    """The rows of one batch. Implements `SummaryEvents`. `layouts` outlive it."""

    def __init__(
        self, batch: Mapping[str, torch.Tensor], worker: int, layouts: Layouts, faults: Faults
    ) -> None:
        self.meter, self._worker, self._layouts, self._faults = Meter(), worker, layouts, faults
        self._rows: dict[Key, tuple[Tensor, list[int]]] = {}
        for name, value in batch.items():
            role: Role = "target" if name.partition("/")[0] == "y" else "value"
            self._measure(Tensor(name, "input", role, traits=traits_of_input(value.shape)), value)

    def add(self, tensor: Tensor, slots: Iterable[int]) -> None:
        self._rows.setdefault(tensor.key, (tensor, []))[1].extend(slots)

    def add_loss(self, loss: float | None, *, decides_evaluation: bool) -> None:
        tensor = Tensor("loss", "loss", traits=("result",) if decides_evaluation else ())
        if decides_evaluation:  # Beside a finite loss, a NaN in the batch is no failure.
            loss = 0.0 if loss is None else loss
        self.add(tensor, [] if loss is None else [self.meter.number(loss)])

    def add_predictions(self, outputs: Sequence[object]) -> None:
        for number, value in enumerate(outputs):
            if isinstance(value, torch.Tensor):
                has_classes = value.ndim > 1 and value.shape[-1] != 1
                name = f"result/{number}" if len(outputs) > 1 else "result"
                traits = ("result", "scores") if has_classes else ("result",)
                self._measure(Tensor(name, "activation", traits=traits), value)

    def hears_summaries(self) -> bool:
        return True

    def summary(self, call: SummaryCall) -> None:
        with self._faults.contained("A summary call was not recorded"):
            for tensor, row in zip(call.tensors, call.with_totals(measure_now(call)), strict=True):
                self.add(tensor, [self.meter.add(row)])

    def read(self) -> tuple[Layout, Floats]:
        """It waits for the device."""
        self.meter.read()
        self.meter.count()
        key = tuple((tensor, tuple(slots)) for tensor, slots in self._rows.values())
        if key not in self._layouts:
            worker = self._worker
            tensors = [
                dataclasses.replace(tensor, replica=worker, worker=worker, order=order)
                for order, (tensor, _) in enumerate(key)
            ]
            self._layouts[key] = Layout(tensors, [slots for _, slots in key])
        return self._layouts[key], self.meter.read().copy()

    def _measure(self, tensor: Tensor, value: torch.Tensor) -> None:
        if kernel.is_measurable(value):
            tensor = dataclasses.replace(tensor, dtype=_type_name(value))
            self.add(tensor, [self.meter.measure(value, None, Counting.ON_REQUEST)])


class BatchLoss:
    """Keras reports only the mean so far. A batch's own loss is what it adds to that."""

    def __init__(self, model: Model) -> None:
        means = (one for one in model.metrics if isinstance(one, keras.metrics.Mean))
        self._before = [(one, *_sums(one)) for one in means if one.name == "loss"]

    def after(self, logs: Any) -> float | None:
        """None if the step tells of no loss, or an earlier one has left the mean non-finite."""
        for mean, old_total, old_count in self._before:
            total, count = _sums(mean)
            if count > old_count:
                return (
                    (total - old_total) / (count - old_count) if math.isfinite(old_total) else None
                )
        loss = logs.get("loss") if isinstance(logs, Mapping) else None
        return float(loss.detach().mean()) if isinstance(loss, torch.Tensor) else loss


def _sums(mean: Any) -> tuple[float, float]:
    return float(storage(mean.total)), float(storage(mean.count))


class WeightRows:
    """The weights' rows and the optimizers', which are the same in every step."""

    def __init__(self, model: Model, optimizers: list[Optimizer], options: Options) -> None:
        self.optimizers, self._model, self._options = optimizers, model, options
        self._rows: dict[int, tuple[Tensor, torch.Tensor]] = {}  # by the id of the tensor
        self._names: set[str] = set()
        self._count = 0
        self._find_new()

    def add_to(self, rows: StepRows) -> None:
        self._find_new()
        meter, found = rows.meter, list(self._rows.values())
        slots, summed = meter.norms([value for _, value in found]), []
        for (tensor, _), slot in zip(found, slots, strict=True):
            if not tensor.has("mask"):
                summed.append(slot)
            if self._is_shown(tensor):
                rows.add(tensor, [slot])
        rows.add(Tensor("weights", "weight", "total"), summed)
        if len(self.optimizers) == 1 and not has_users_schedule(self.optimizers[0]):
            rate = storage(keras_private.parts(self.optimizers[0])[0].learning_rate)
            tensor = Tensor("gradients:learning_rate", "weight", "learning_rate", group="gradients")
            rows.add(tensor, [meter.number(rate)])
        if self._options.rescue and (bad := self._bad_slots()):
            tensor = Tensor("gradients:optimizer_state", "weight", traits=("optimizer_state",))
            rows.add(tensor, map(meter.add, bad))

    def bad_now(self) -> tuple[str, ...]:
        found = [pair for pair in self._rows.values() if not pair[0].has("mask")]
        bad = stats.non_finite(measure_exactly([value for _, value in found]).T)
        return tuple(tensor.name for (tensor, _), is_bad in zip(found, bad, strict=True) if is_bad)

    def _bad_slots(self) -> list[Floats]:
        """A square may overflow in the optimizer, and leave the weights finite for good."""
        slots = (
            storage(v) for one in self.optimizers for v in keras_private.optimizer_variables(one)
        )
        measured = measure_exactly([slot for slot in slots if slot.is_floating_point()])
        return list(measured[stats.non_finite(measured.T)])

    def _is_shown(self, tensor: Tensor) -> bool:
        if tensor.has("mask"):  # It is in no total.
            return True
        return self._options.shows(tensor.layer or "") and self._options.detail != "light"

    def _find_new(self) -> None:
        """The first step may build layers."""
        if self._count == len(self._model.weights):
            return
        self._count = len(self._model.weights)
        pending: list[tuple[Layer, str]] = [(self._model, "")]
        while pending:
            layer, path = pending.pop()
            prefix = f"{path}/" if path else ""
            pending += [
                (one, prefix + one.name) for one in reversed(keras_private.sublayers(layer))
            ]
            for variable in keras_private.own_weights(layer):
                value = storage(variable)
                if id(value) not in self._rows and value.is_floating_point():
                    self._names.add(
                        name := unused(prefix + variable.name, self._names.__contains__)
                    )
                    first = measure_exactly([value])[0]
                    traits = traits_from(name, first, trained=value.requires_grad)
                    tensor = Tensor(
                        name, "weight", "variable", _type_name(value), path or layer.name
                    )
                    self._rows[id(value)] = dataclasses.replace(tensor, traits=traits), value


def _type_name(value: torch.Tensor) -> str:
    return str(value.dtype).removeprefix("torch.")
