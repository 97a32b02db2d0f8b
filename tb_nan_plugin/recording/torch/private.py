"""Every name of PyTorch's that is not public, so that a new release has one file to break."""

import functools
from collections.abc import Callable, Sequence
from types import CodeType, FrameType
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import nn
from torch._dynamo import eval_frame
from torch.autograd.graph import Node
from torch.nn.utils import clip_grad
from torch.overrides import TorchFunctionMode
from torch.utils import checkpoint
from torch.utils._python_dispatch import TorchDispatchMode

DispatchMode = TorchDispatchMode
Op: TypeAlias = torch._ops.OpOverload

# What is patched, as (owner, name). PyTorch looks these up at each call, so unlike their public
# callers they are seen whenever the user imported those.
ENGINE = (torch.autograd, "_engine_run_backward")
CLIP_BY_NORM = (clip_grad, "_clip_grads_with_norm_")
CLIP_GROUPING = (clip_grad, "_group_tensors_by_device_and_dtype")
COMPILED_ENTRY = (eval_frame, "_callback_from_stance")
FUNCTION_APPLY = (torch.autograd.function._SingleLevelFunction, "apply")

_CHECKED = """
    _C._DisableTorchDispatch _C.DisableTorchFunction _C._current_graph_task_id
    _C._current_autograd_node _C._autograd._get_sequence_nr _C._len_torch_function_stack
    _C._push_on_torch_function_stack _C._pop_torch_function_stack _C._get_function_stack_at
    _C._are_functorch_transforms_active _C._get_tracing_state _foreach_norm
    _C._dynamo.eval_frame.get_eval_frame_callback _C._dynamo.eval_frame.set_eval_frame
    _dynamo.eval_frame.skip_code nn.modules.loss._Loss Tensor._version Tensor._base
"""


def require_names() -> None:
    """Raises AttributeError if this PyTorch lacks one, before a training step can meet that."""
    for path in _CHECKED.split():
        functools.reduce(getattr, path.split("."), torch)
    for owner, name in (ENGINE, CLIP_BY_NORM, CLIP_GROUPING, COMPILED_ENTRY, FUNCTION_APPLY):
        getattr(owner, name)


# Tensors


def unobserved(function: Callable[..., Any], *args: Any) -> Any:
    """Hides our own arithmetic from every mode: a profiler's, a checkpoint's and the replay's."""
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        return function(*args)


def is_sharded(tensor: torch.Tensor) -> bool:
    return hasattr(tensor, "_local_tensor")


def local(tensor: torch.Tensor) -> torch.Tensor:
    """This process's shard of a DTensor, or else the tensor."""
    return getattr(tensor, "_local_tensor", tensor)


def whole(tensor: torch.Tensor) -> torch.Tensor:
    """The tensor of which this one is only another shape, or else itself."""
    base = tensor._base
    return base if base is not None and base.numel() == tensor.numel() else tensor


def viewed(tensor: torch.Tensor) -> torch.Tensor | None:
    return tensor._base


def version(tensor: torch.Tensor) -> int:
    """Counts changes in place, except for those made through `.data`."""
    return 0 if tensor.is_inference() else tensor._version


def storage_id(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def sparse_values(tensor: torch.Tensor) -> torch.Tensor:
    """Without adding up those that have the same index."""
    return tensor._values()


def norms(tensors: list[torch.Tensor], order: float) -> list[torch.Tensor]:
    """In one kernel on an accelerator. The tensors have one dtype."""
    wide = torch.promote_types(tensors[0].dtype, torch.float32)
    return list(torch._foreach_norm(tensors, order, dtype=wide))


# Modules, optimizers and scalers


def own_parameters(module: nn.Module) -> dict[str, Any]:
    return module._parameters


def own_buffers(module: nn.Module) -> dict[str, Any]:
    return module._buffers


def uncompiled(module: nn.Module) -> nn.Module:
    """The module that was handed to `torch.compile`, or else the module."""
    return module._orig_mod if isinstance(module, eval_frame.OptimizedModule) else module


def is_compiled(module: nn.Module) -> bool:
    return isinstance(module, eval_frame.OptimizedModule) or module._compiled_call_impl is not None


def is_loss(module: nn.Module) -> bool:
    return isinstance(module, nn.modules.loss._Loss)


def loss_scale(scaler: torch.amp.GradScaler) -> torch.Tensor | None:
    """Unlike `get_scale`, this does not wait for the device."""
    return scaler._scale


def has_unscaled(scaler: torch.amp.GradScaler) -> bool:
    states = scaler._per_optimizer_states.values()
    return any(state["stage"].name == "UNSCALED" for state in states)


def forget_step(scaler: torch.amp.GradScaler, optimizer: torch.optim.Optimizer) -> None:
    """Lets a loop go on whose `scaler.update()` an exception has passed over."""
    scaler._per_optimizer_states.clear()
    for name in ("grad_scale", "found_inf"):
        vars(optimizer).pop(name, None)


def value_clipping(caller: FrameType) -> tuple[list[torch.Tensor], float] | None:
    """The gradients and the threshold, if `caller` is `clip_grad_value_` about to clip."""
    if caller.f_code.co_name != "clip_grad_value_":
        return None
    return caller.f_locals["grads"], caller.f_locals["clip_value"]


# Autograd


class EngineCall(NamedTuple):
    """The leading arguments of `ENGINE`."""

    outputs: Sequence[object]
    gradients: Sequence[torch.Tensor | None]
    keep_graph: bool
    create_graph: bool
    inputs: Sequence[object]


def in_backward() -> bool:
    return torch._C._current_graph_task_id() != -1


def running_node() -> Node | None:
    node: Node | None = torch._C._current_autograd_node()
    return node


def node_number(node: Node) -> int:
    return node._sequence_nr()


def latest_node_number() -> int:
    return torch._C._autograd._get_sequence_nr() - 1


def is_recomputing(frame: FrameType | None) -> bool:
    """Whether a checkpoint, within a backward pass, is running forward code again."""
    while frame and frame.f_code.co_name != ENGINE[1]:
        if frame.f_code.co_filename == checkpoint.__file__:
            return True
        frame = frame.f_back
    return False


def is_transformed() -> bool:
    """Under vmap or a tracer, tensors do not hold this step's values."""
    return torch._C._are_functorch_transforms_active() or torch._C._get_tracing_state() is not None


def op_name(op: Op) -> str:
    """Such as `aten::log`, for `log_` too."""
    return op._schema.name.removesuffix("_")


def op_arguments(op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    return dict(zip((a.name for a in op._schema.arguments), args, strict=False)) | kwargs


def written_arguments(op: Op) -> list[str]:
    """Normalisations write to their running statistics without declaring it."""
    return [
        argument.name
        for argument in op._schema.arguments
        if (argument.alias_info and argument.alias_info.is_write)
        or argument.name in ("running_mean", "running_var")
    ]


# Function modes


def has_mode(mode: TorchFunctionMode) -> bool:
    count = torch._C._len_torch_function_stack()
    return count > 0 and any(torch._C._get_function_stack_at(i) is mode for i in range(count))


def set_mode(mode: TorchFunctionMode, on: bool) -> None:
    """It goes under the user's modes, so that their `with` blocks still pop their own."""
    count = torch._C._len_torch_function_stack()
    others = [m for _ in range(count) if (m := torch._C._pop_torch_function_stack()) is not mode]
    others.reverse()
    if on:
        # Only the mode of `torch.set_default_device` insists on the lowest place.
        others.insert(1 if others and hasattr(others[0], "old_device") else 0, mode)
    for other in others:
        torch._C._push_on_torch_function_stack(other)


# torch.compile


def never_compile(code: CodeType) -> None:
    """It is not compiled as a frame of its own. Its callers may still be traced through it."""
    eval_frame.skip_code(code)


def compiler_callback() -> Callable[[], object]:
    """A builtin, which gives None unless the frames that start now would be compiled."""
    return torch._C._dynamo.eval_frame.get_eval_frame_callback


def compiler_switch() -> Callable[[Any], Any]:
    """A builtin, which sets that callback and returns the one before."""
    return torch._C._dynamo.eval_frame.set_eval_frame
