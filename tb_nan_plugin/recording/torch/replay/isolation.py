"""Makes a replay leave no trace: in tensors, in Python's objects and in generators."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef

from tb_nan_plugin.recording.torch.guard.copies import Copies
from tb_nan_plugin.recording.torch.hooks import devices, private
from tb_nan_plugin.recording.torch.hooks.contents import Contents


class Writes:
    """Keeps the old values of the tensors that were there before, as a replay writes to them."""

    def __init__(self) -> None:
        self._own: dict[int, StorageWeakRef] = {}  # A reference keeps its id from being used again.
        self._kept: set[object] = set()
        self._undoings: list[Callable[[], object]] = []

    def made(self, tensor: torch.Tensor) -> None:
        if tensor.layout is torch.strided and not tensor.is_nested:
            self._own.setdefault(
                private.storage_id(tensor), StorageWeakRef(tensor.untyped_storage())
            )

    def before_write(self, tensor: torch.Tensor) -> None:
        place: object = id(tensor)
        if tensor.layout is torch.strided and not tensor.is_nested:
            if private.storage_id(tensor) in self._own:
                return
            place = (
                private.storage_id(tensor),
                tensor.storage_offset(),
                tensor.shape,
                tensor.stride(),
            )
        if place not in self._kept:
            self._kept.add(place)
            self.before_rebinding(tensor)
            self._undoings.append(Copies([tensor.data], on_host=True).restore)
            self._undoings.append(private.keep_version(tensor))

    def before_rebinding(self, tensor: torch.Tensor) -> None:
        """It is about to get other memory or another shape."""
        before = tensor.data

        def undo() -> None:
            if tensor.layout is torch.strided and not private.is_same_view(tensor, before):
                tensor.data = before

        self._undoings.append(undo)

    def before_drawing(self, generator: torch.Generator) -> None:
        state = generator.get_state()
        self._undoings.append(lambda: generator.set_state(state))

    def undo(self) -> None:
        while self._undoings:
            self._undoings.pop()()


@contextlib.contextmanager
def isolated(
    objects: Iterable[object], accelerators: Sequence[torch.device], sure: int = 1
) -> Iterator[Writes]:
    """`objects` are modules or optimizers, whose attributes are put back. See `Contents`."""
    writes = Writes()
    with contextlib.ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.compiler.set_stance("force_eager"))
        # On one thread, autograd's nodes have numbers that do not collide.
        stack.enter_context(torch.autograd.set_multithreading_enabled(False))
        stack.callback(
            devices.set_random_state, devices.random_state(devices.all_like(accelerators))
        )
        stack.callback(Contents((("", vars(one)) for one in objects), sure=sure).restore)
        stack.callback(writes.undo)
        yield writes


@contextlib.contextmanager
def in_mode(function: object, training: bool) -> Iterator[None]:
    """The loop may have called `train()` or `eval()` since."""
    modes = {}
    if isinstance(function, nn.Module) and function.training != training:
        modes = {module: module.training for module in function.modules()}
    try:
        for module in modes:
            module.training = training
        yield
    finally:
        for module, mode in modes.items():
            module.training = mode


@contextlib.contextmanager
def without_gradients(parameters: Iterable[torch.Tensor]) -> Iterator[None]:
    """A backward pass meanwhile finds no gradient to add to, and calls none of the user's hooks."""
    with contextlib.ExitStack() as stack:
        for parameter in parameters:
            stack.callback(setattr, parameter, "grad", parameter.grad)
            parameter.grad = None
            for table in private.accumulation_hooks(parameter):
                stack.callback(table.update, dict(table))
                table.clear()
        yield


@contextlib.contextmanager
def parked(parameters: Iterable[torch.Tensor], *, needed: bool) -> Iterator[None]:
    """Gives the gradients' memory to the replay. Unless they are `needed`, zeros come back."""
    owners = [p for p in parameters if p.grad is not None and _owns_its_memory(p.grad)]
    size = sum(parameter.nbytes for parameter in owners)
    with contextlib.ExitStack() as stack:
        for parameter in owners if not needed or size <= devices.room(devices.CPU) else ():
            if (gradient := parameter.grad) is not None:
                host = gradient.cpu() if needed else torch.empty_like(gradient, device="meta")
                stack.callback(_bring_back, parameter, gradient, host)
                parameter.grad, gradient.data = None, gradient.new_empty(0)
        yield


def _bring_back(parameter: torch.Tensor, gradient: torch.Tensor, host: torch.Tensor) -> None:
    device = parameter.device
    gradient.data = torch.zeros_like(host, device=device) if host.is_meta else host.to(device)
    parameter.grad = gradient


def _owns_its_memory(gradient: torch.Tensor) -> bool:
    plain = type(gradient) is torch.Tensor and gradient.layout is torch.strided
    if not plain or gradient.is_cpu or gradient.requires_grad:
        return False
    return (
        private.is_sole_owner(gradient) and gradient.nbytes == gradient.untyped_storage().nbytes()
    )
