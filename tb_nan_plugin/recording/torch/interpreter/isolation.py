"""Makes a replay leave no trace: in tensors, in Python's objects and in generators."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef

from tb_nan_plugin.recording.replay.sandbox.packages import Packages
from tb_nan_plugin.recording.replay.sandbox.sandbox import Framework, Sandbox
from tb_nan_plugin.recording.replay.sandbox.states import Access, never_same
from tb_nan_plugin.recording.replay.sandbox.undo_log import Special
from tb_nan_plugin.recording.torch.guard import settings
from tb_nan_plugin.recording.torch.guard.copies import Copies
from tb_nan_plugin.recording.torch.hooks import devices, private
from tb_nan_plugin.recording.torch.interpreter.draws import Draws

# PyTorch, and libraries of kernels: they change only the tensors that they are handed.
_TRUSTED = """
    torch functorch triton torchao bitsandbytes xformers flash_attn flash_attn_2_cuda
    flash_attn_3_cuda selective_scan_cuda causal_conv1d_cuda fused_layer_norm_cuda
"""
# These write files, load data or start threads.
_OUTSIDE = """
    torch.serialization torch.hub torch.package.package_exporter torch.jit._serialization
    torch.onnx._internal.exporter._compat torch.onnx._internal.torchscript_exporter.utils
    torch.utils.tensorboard torch.utils.data.dataloader torch.nn.parallel.parallel_apply
    torch.distributed.checkpoint torch.distributed.rpc
"""
_MODULE = Special(uses=(*vars(nn.Module()), "forward"))
_SCRIPTED = _MODULE._replace(
    access=Access(private.scripted_attributes, private.set_scripted_attributes, never_same)
)
_OPTIMIZER = Special(uses=("state", "param_groups", "defaults"))
_TENSOR = Special(Access(private.autograd_state, private.set_autograd_state))
_GENERATOR = Special(
    Access(torch.Generator.get_state, torch.Generator.set_state, never_same), is_generator=True
)
_SPECIAL = {
    torch.Tensor: _TENSOR,
    torch.jit.RecursiveScriptModule: _SCRIPTED,
    nn.Module: _MODULE,
    torch.optim.Optimizer: _OPTIMIZER,
    torch.Generator: _GENERATOR,
}


def _describe(thing: object) -> Special | None:
    if private.is_distributed_state(thing):
        return Special()  # `sharded.py` puts back what a pass changes in it.
    return next((_SPECIAL[base] for base in type(thing).__mro__ if base in _SPECIAL), None)


_PYTORCH = Framework(
    Packages(_TRUSTED.split(), _OUTSIDE.split(), (torch.DispatchKeySet, *private.OPERATORS)),
    _describe,
    (private.unobserved.__code__,),
)


class Writes:
    """Keeps the old values of the tensors that were there before, as a replay writes to them."""

    def __init__(self, on_exit: Callable[[Callable[[], Any]], None]) -> None:
        self._own: dict[int, StorageWeakRef] = {}  # A reference keeps its id from being used again.
        self._kept: set[object] = set()
        self._on_exit = on_exit

    def made(self, tensor: torch.Tensor) -> None:
        tensor = private.local(tensor)
        if tensor.layout is torch.strided and not tensor.is_nested:
            self._own.setdefault(
                private.storage_id(tensor), StorageWeakRef(tensor.untyped_storage())
            )

    def before_write(self, tensor: torch.Tensor) -> None:
        tensor = private.local(tensor)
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
            self._on_exit(Copies([tensor.data], on_host=True).restore)
            self._on_exit(private.keep_version(tensor))

    def before_rebinding(self, tensor: torch.Tensor) -> None:
        """It is about to get other memory or another shape."""
        before = tensor.data

        def undo() -> None:
            if tensor.layout is torch.strided and not private.is_same_view(tensor, before):
                tensor.data = before

        self._on_exit(undo)


class Isolation(NamedTuple):
    sandbox: Sandbox
    writes: Writes
    draws: Draws


@contextlib.contextmanager
def isolated(
    objects: Iterable[object], accelerators: Sequence[torch.device], deadline: float = math.inf
) -> Iterator[Isolation]:
    """Puts back what is run through the sandbox meanwhile, or raises `Unsafe` before it runs.

    `objects` are the modules or the optimizer that will be called.
    """
    with contextlib.ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.compiler.set_stance("force_eager"))
        # On one thread, autograd's nodes have numbers that do not collide, and hooks are followed.
        stack.enter_context(torch.autograd.set_multithreading_enabled(False))
        stack.enter_context(settings.kept())
        sandbox = stack.enter_context(Sandbox(_PYTORCH, deadline).open())
        for one in objects:
            sandbox.add(one, type(one).__name__)
        for hooks in private.global_module_hooks():
            sandbox.add(hooks, "a global hook")
        yield Isolation(sandbox, Writes(sandbox.log.add), Draws(sandbox, accelerators))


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
def without_engine(models: Iterable[nn.Module]) -> Iterator[None]:
    """DeepSpeed's hooks on a model time and count its calls."""
    with contextlib.ExitStack() as stack:
        for table in (table for model in models for table in private.forward_hooks(model)):
            before = dict(table)
            for key, hook in before.items():
                if (getattr(hook, "__module__", None) or "").startswith("deepspeed."):
                    stack.callback(_refill, table, before)
                    del table[key]
        yield


def _refill(table: dict[int, Any], entries: dict[int, Any]) -> None:
    table.clear()
    table.update(entries)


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
