"""Runs a tape again, with every layer measured and every op in `Blame`'s sight."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import torch
from torch import nn

from tb_nan_plugin.recording.adapter import NotReplayable
from tb_nan_plugin.recording.torch import nests, private, random_state
from tb_nan_plugin.recording.torch.forward import ForwardHooks
from tb_nan_plugin.recording.torch.layers import Backflow
from tb_nan_plugin.recording.torch.losses import Lessons
from tb_nan_plugin.recording.torch.models import Layer, Models
from tb_nan_plugin.recording.torch.passes import Backward, Depth, Pass
from tb_nan_plugin.recording.torch.replay.blame import Blame
from tb_nan_plugin.recording.torch.tape import UNSEEN, Ref, Tape, Taped, outputs_of

T = TypeVar("T")


class _LeftOut(Exception):
    """An entry needs the result of one that was not run."""


class Player:
    """`again` is the pass that it makes of `first`."""

    def __init__(self, models: Models, first: Pass) -> None:
        lessons = Lessons(loss_recipes=set(first.lessons.loss_recipes))
        self.again = Pass(Depth.FULL, lessons, Backflow(), Tape(), first.evaluates)
        self.blame = Blame(lambda: self.again.layers.running)
        self.again.sheet.observer = self.blame.recorded
        self.outputs: list[torch.Tensor] = []  # of the models, in this micro-batch
        self._models, self._first = models, first
        self._weights = models.weights()
        self._values: dict[int, torch.Tensor] = {}
        self._given: dict[int, torch.Tensor] = {}
        self._position = 0
        self._hooks: ForwardHooks

    @contextlib.contextmanager
    def playing(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            stack.enter_context(torch.inference_mode(False))
            stack.enter_context(random_state.preserved())
            stack.enter_context(torch.compiler.set_stance("force_eager"))
            self._hooks = ForwardHooks(self._models, self)
            stack.callback(self._hooks.remove)
            stack.callback(self.blame.undo)
            for weight in self._weights.values():
                is_data = "mask" not in self._models.traits(weight)
                self.blame.give(weight.tensor, is_data=is_data)
            yield

    def forward(self, end: int, calls: int | None) -> None:
        """Runs the tape up to `end`: those of its calls that are in `calls`, or all."""
        self.outputs = []
        tape, first = self._first.tape, self._first.first_entry
        for position in range(self._position, end):
            entry = tape.entries[position]
            needed = calls is None or not entry.calls & ~(calls | UNSEEN)
            if needed or (calls and calls & UNSEEN and position >= first):
                with contextlib.suppress(_LeftOut):
                    self._run(entry)
        self._position = end

    def losses(self, backward: Backward) -> list[torch.Tensor]:
        return [self._values[ref] for ref in backward.losses if ref in self._values]

    def backward(
        self, backward: Backward, parameters: Sequence[torch.Tensor], scale: float | None
    ) -> Sequence[torch.Tensor | None]:
        """Returns the parameters' gradients."""
        starts = [
            (self._values[ref], gradient)
            for ref, gradient in zip(backward.losses, backward.gradients or (), strict=False)
            if ref in self._values
        ]
        # Where the loss is out of sight, what it sent back stands in for it.
        kept = ((self._values.get(number), sent) for number, sent in backward.kept.items())
        starts += [
            (made, sent) for made, sent in kept if made is not None and sent.isfinite().all()
        ]
        starts = [(tensor, gradient) for tensor, gradient in starts if tensor.requires_grad]
        if not starts or not parameters:
            return [None] * len(parameters)
        tensors, gradients = map(list, zip(*starts, strict=True))
        self.again.scale = None if scale is None else self.again.sheet.meter.number(scale)
        self.again.begin_backward(self.losses(backward), gradients)
        with self.blame:
            if backward.reentrant:
                found = _by_accumulation(tensors, gradients, parameters, self._weights)
            else:
                found = torch.autograd.grad(
                    tensors, parameters, gradients, retain_graph=True, allow_unused=True
                )
        self.again.end_backward()
        return found

    # As the hooks' director

    def pass_for(self, layer: Layer | None) -> Pass:
        return self.again

    def passes(self) -> list[Pass]:
        return [self.again]

    def compiled(self, layer: Layer | None) -> None:
        """Nothing is compiled in a replay."""

    def safely(self, function: Callable[..., T], *args: Any) -> T:
        result: T = private.unobserved(function, *args)
        return result

    def _run(self, entry: Taped) -> None:
        args, kwargs = nests.rebuilt(entry.arguments, Ref | torch.Tensor, self._value)
        self.blame.line = entry.line
        with contextlib.ExitStack() as stack:
            stack.enter_context(torch.set_grad_enabled(entry.grad_enabled))
            for device, dtype in entry.autocast:
                stack.enter_context(torch.autocast(device, dtype, dtype is not None, False))
            if entry.call is None:
                with self.blame:
                    result = self._function(entry, args, kwargs)
            else:
                random_state.restore(entry.call.random_state)
                self.again.sheet.repeats = dict(entry.call.repeats)
                for _, tensor in nests.tensors((args, kwargs)):
                    self.blame.mark_rows(tensor, self._rows())
                with _in_mode(entry.function, entry.call.training), self.blame:
                    result = entry.function(*args, **kwargs)
                self._hooks.listen(False)
        outputs = outputs_of(entry.function, args, result)
        self._values.update(zip(entry.outputs, outputs, strict=False))
        if entry.call:
            self.outputs += outputs
            for output in outputs:
                self.blame.narrow_rows(output, self._rows())

    def _function(self, entry: Taped, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            return self._hooks.function(entry.function, args, kwargs, entry.line)
        except NotReplayable:
            raise
        except Exception as error:  # It may be the loop's own bookkeeping, which no loss needs.
            raise _LeftOut from error

    def _value(self, held: Ref | torch.Tensor) -> torch.Tensor:
        if isinstance(held, Ref):
            if held not in self._values:
                raise _LeftOut
            return self._values[held]
        if id(held) in self._weights:
            return held
        if id(held) not in self._given:
            copy = held.detach().clone()
            self._given[id(held)] = copy.requires_grad_(held.requires_grad)
            self.blame.give(copy, is_data=self._is_data(held), rows=self._rows())
        return self._given[id(held)]

    def _batch(self) -> dict[str, torch.Tensor]:
        return self._first.layers.batches.get(self.again.sheet.batch, {})

    def _rows(self) -> int | None:
        """The batch's rows lie along the first axis of its first tensor."""
        return next((len(tensor) for tensor in self._batch().values() if tensor.ndim), None)

    def _is_data(self, tensor: torch.Tensor) -> bool:
        """An Inf in the batch is harm, unless it is there in healthy steps too."""
        usual = self._first.lessons.masked or ()
        return tensor.layout is torch.strided and any(
            name not in usual
            and "mask" not in name
            and private.storage_id(tensor) == private.storage_id(known)
            for name, known in self._batch().items()
            if known.layout is torch.strided
        )


@contextlib.contextmanager
def _in_mode(function: object, training: bool) -> Iterator[None]:
    """The loop may have called `train()` or `eval()` since."""
    changed = isinstance(function, nn.Module) and function.training != training
    modes = (
        {m: m.training for m in function.modules()}
        if changed and isinstance(function, nn.Module)
        else {}
    )
    try:
        for module in modes:
            module.training = training
        yield
    finally:
        for module, mode in modes.items():
            module.training = mode


def _by_accumulation(
    tensors: list[torch.Tensor],
    gradients: list[torch.Tensor],
    parameters: Sequence[torch.Tensor],
    weights: Mapping[int, Any],
) -> list[torch.Tensor | None]:
    """A reentrant checkpoint refuses `autograd.grad`."""
    before = [(w.tensor, w.tensor.grad) for w in weights.values() if w.tensor.is_leaf]
    try:
        for tensor, _ in before:
            tensor.grad = None
        torch.autograd.backward(tensors, gradients)
        return [parameter.grad for parameter in parameters]
    finally:
        for tensor, gradient in before:
            tensor.grad = gradient
