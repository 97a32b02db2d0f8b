"""The forward and backward passes that lead to one update, or one batch of an evaluation."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.torch import nests, private, random_state
from tb_nan_plugin.recording.torch.layers import RESULT, Backflow, LayerRows
from tb_nan_plugin.recording.torch.losses import STOCK_LOSSES, Function, Lessons, LossRows
from tb_nan_plugin.recording.torch.models import Layer
from tb_nan_plugin.recording.torch.sheet import Probe, Sheet
from tb_nan_plugin.recording.torch.source_lines import Line
from tb_nan_plugin.recording.torch.tape import UNSEEN, Call, Ref, Tape, Taped, outputs_of


class Depth(enum.Enum):
    RESULTS = enum.auto()  # an evaluation: the outputs and the loss
    LIGHT = enum.auto()
    FULL = enum.auto()


@dataclass
class Backward:
    """One call of `backward`, which ends a micro-batch."""

    position: int  # the entries of the tape before it
    losses: list[Ref | None]  # None for one that the tape did not see made
    gradients: Sequence[torch.Tensor | None] | None  # None if the loop never got as far as the call
    calls: int
    kept: dict[int, torch.Tensor] = field(default_factory=dict)
    reentrant: bool = False


@dataclass
class Loss:
    """A scalar that is computed as the losses of earlier steps were, or by a stock loss."""

    value: torch.Tensor
    number: Ref
    calls: int
    familiar: bool

    def is_finite(self) -> bool:
        return bool(private.unobserved(lambda: private.local(self.value).isfinite().item()))


class Pass:
    def __init__(
        self, depth: Depth, lessons: Lessons, backflow: Backflow, tape: Tape, evaluates: bool
    ) -> None:
        self.depth, self.lessons, self.tape, self.evaluates = depth, lessons, tape, evaluates
        self.sheet = Sheet(lessons.may_be_masked)
        self.layers = LayerRows(self.sheet, backflow, depth is Depth.FULL)
        self.losses = LossRows(self.sheet, self.layers, lessons)
        self.first_entry = len(tape.entries)
        self.called: set[Layer | None] = set()  # outermost, since the last backward pass
        self.backwards: list[Backward] = []
        self.waiting_loss: Loss | None = None
        self.scale: int | None = None  # the slot of the loss scale
        self._backflow = backflow
        self._loss_is_measured = False

    def hears(self, layer: Layer) -> bool:
        """Whether the functions that a running layer calls are worth a look."""
        if self.depth is Depth.RESULTS:
            return False
        outermost = self.layers.stack[0]
        return layer in self.lessons.telling or outermost not in self.lessons.explored

    def begin_call(
        self,
        layer: Layer | None,
        function: Function,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        line: Line,
    ) -> Taped:
        """An outermost call: of a watched module, or with no `layer` of a custom Function."""
        training = layer.module.training if layer else True
        call = Call(random_state.current(), training, dict(self.sheet.repeats))
        self.called.add(layer)
        if layer:
            self.layers.take_batch(layer, args, kwargs, self.tape.is_derived)
        return self.tape.begin(function, args, kwargs, line, call)

    def end_call(self, layer: Layer | None, entry: Taped, result: object) -> None:
        outputs = nests.tensors(result)
        self.tape.end(entry, [tensor for _, tensor in outputs])
        for number, (path, tensor) in zip(entry.outputs, outputs, strict=False):
            if not self.evaluates:
                self._backflow.keep(tensor, number)
            if not tensor.ndim:
                self._consider_as_loss(entry, tensor, stock="loss" in path)
            elif self.evaluates and layer:
                self.layers.add_result(layer, path if len(outputs) > 1 else "", tensor)

    def follows(self, tensors: list[torch.Tensor]) -> bool:
        """Whether a function of these, called outside the models, belongs on the tape."""
        if self.tape.overflowed:
            return False
        if self.evaluates:
            return any(map(self.tape.is_derived, tensors))
        # Before the first model runs, it may be a penalty on the weights.
        return (
            bool(self.called) or torch.is_grad_enabled() and any(t.requires_grad for t in tensors)
        )

    def begin_function(
        self, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any], line: Line
    ) -> Taped:
        """A function that the loop calls outside the models."""
        entry = self.tape.begin(function, args, kwargs, line)
        if entry.parents and function in STOCK_LOSSES:
            self.losses.add_target(function, args, kwargs)
        elif entry.parents and len(args) > 1:
            self._find_targets([one for one in args if isinstance(one, torch.Tensor)])
        return entry

    def end_function(self, entry: Taped, args: tuple[Any, ...], result: object) -> None:
        outputs = outputs_of(entry.function, args, result)
        self.tape.end(entry, outputs)
        if len(outputs) == 1 and not outputs[0].ndim and entry.parents:
            self._consider_as_loss(entry, outputs[0], stock=entry.function in STOCK_LOSSES)

    def scaled(self, loss: object, scale: torch.Tensor) -> None:
        """A GradScaler is multiplying `loss`."""
        self.scale = self.sheet.meter.number(scale.clone())
        if isinstance(loss, torch.Tensor) and not self._loss_is_measured:
            self.add_loss(loss)
            self._loss_is_measured = True

    def begin_backward(
        self, losses: Sequence[torch.Tensor], gradients: Sequence[torch.Tensor | None]
    ) -> None:
        self.losses.decide(losses)
        origins = [self.tape.origin(loss) for loss in losses]
        for loss, origin in zip(losses, origins, strict=True):
            if not self._loss_is_measured:
                self.add_loss(loss, self.scale)
            if origin and not loss.ndim:
                self.lessons.loss_recipes.update(origin.recipes)
        refs = [Ref(origin.number) if origin else None for origin in origins]
        calls = self.tape.calls_behind(losses)
        backward = Backward(len(self.tape.entries), refs, gradients, calls)
        self.backwards.append(backward)
        self._backflow.sheet, self._backflow.scale = self.sheet, self.scale
        self._backflow.kept = backward.kept if calls & UNSEEN else None

    def end_backward(self) -> None:
        self._backflow.sheet = self._backflow.kept = None
        self.lessons.explored.update(filter(None, self.called))
        self.called, self.waiting_loss, self._loss_is_measured = set(), None, False
        self.sheet.next_batch()
        if self._backflow.fault:
            raise self._backflow.fault

    def end_without_backward(self, loss: Loss) -> None:
        """The loop saw that its loss was non-finite, and went no further."""
        self.add_loss(loss.value)
        self.backwards.append(Backward(len(self.tape.entries), [loss.number], None, loss.calls))

    def end_in_error(self) -> bool:
        """BCELoss and the distributions raise on NaN. Whether the model had just computed one."""
        measured, sheet = self.sheet.meter.read(), self.sheet
        forward = (
            e for e in sheet.entries if e.batch == sheet.batch and e.probe.phase == "activation"
        )
        spoiled = [entry for entry in forward if measured[entry.slot, stats.NAN]]
        if not spoiled:
            return False
        last = spoiled[-1]  # With no loss, this decides.
        sheet.add(Probe(RESULT, "activation", dtype=last.probe.dtype, traits=(RESULT,)), last.slot)
        calls = [entry for entry in self.tape.entries[self.first_entry :] if entry.call]
        for call in calls[-1:] if "output" in last.probe.traits else ():
            outputs: list[Ref | None] = [Ref(number) for number in call.outputs]
            self.backwards.append(Backward(len(self.tape.entries), outputs, None, call.calls))
        return True

    def add_loss(self, loss: torch.Tensor, scale: int | None = None) -> None:
        traits = (RESULT,) if self.evaluates else ()
        probe = Probe(self.sheet.name("loss"), "loss", dtype=loss.dtype, traits=traits)
        self.sheet.add(probe, self.sheet.meter.measure(loss), loss, scale)

    def _consider_as_loss(self, entry: Taped, scalar: torch.Tensor, *, stock: bool) -> None:
        origin = self.tape.origin(scalar)
        if origin is None or not scalar.is_floating_point():
            return
        familiar = origin.recipes[-1] in self.lessons.loss_recipes
        if self.evaluates and (familiar or stock):
            self.add_loss(scalar)
        elif familiar or stock:
            self.waiting_loss = Loss(scalar.detach(), Ref(origin.number), entry.calls, familiar)

    def _find_targets(self, tensors: list[torch.Tensor]) -> None:
        """In a loss written by hand, they are the data that meets a model's output row by row."""
        rows = {len(t) for t in tensors if t.ndim and not t.is_nested and self.tape.is_derived(t)}
        for tensor in tensors:
            data = tensor.is_floating_point() and tensor.ndim and not tensor.requires_grad
            if data and not self.tape.is_derived(tensor) and tensor.size(0) in rows:
                self.layers.add_input("target", tensor, "target")
