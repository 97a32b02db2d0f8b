"""Every name of PyTorch's that is not public, so that a new release has one file to break."""

import functools
import itertools
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import CodeType, FrameType
from typing import Any, NamedTuple, TypeAlias, TypeVar

import torch
from torch import nn
from torch._dynamo import eval_frame
from torch.amp.grad_scaler import GradScaler
from torch.autograd.graph import Node
from torch.distributed._functional_collectives import AsyncCollectiveTensor
from torch.nn.utils import clip_grad
from torch.overrides import TorchFunctionMode
from torch.utils import checkpoint
from torch.utils._python_dispatch import TorchDispatchMode

T = TypeVar("T")

DispatchMode = TorchDispatchMode
Op: TypeAlias = torch._ops.OpOverload

# What is patched, as (owner, name). PyTorch looks these up at each call, so unlike their public
# callers they are seen whenever the user imported those.
ENGINE = (torch.autograd, "_engine_run_backward")
CLIP_BY_NORM = (clip_grad, "_clip_grads_with_norm_")
TOTAL_NORM = (clip_grad, "_get_total_norm")
COMPILED_ENTRY = (eval_frame, "_callback_from_stance")
# From 2.14 on, `Function.apply` is written in C++, and no longer calls its parent's.
_CALLS_PARENT = isinstance(vars(torch.autograd.Function)["apply"], classmethod)
FUNCTION_APPLY = (
    torch.autograd.function._SingleLevelFunction if _CALLS_PARENT else torch.autograd.Function,
    "apply",
)
SAVE = (torch.serialization, "_save")
OPERATORS = (torch._ops.OperatorBase, torch._ops.OpOverloadPacket)  # as in `torch.ops`
NEXT_INDEX = (torch.utils.data.dataloader._BaseDataLoaderIter, "_next_index")
NEXT_BATCH = (torch.utils.data.dataloader._BaseDataLoaderIter, "__next__")

FOREACH_NORM = torch._foreach_norm
UNSCALE = torch._amp_foreach_non_finite_check_and_unscale_

_CHECKED = """
    _C._DisableTorchDispatch _C.DisableTorchFunction _C._current_graph_task_id
    _C._current_autograd_node _C._autograd._get_sequence_nr _C._len_torch_function_stack
    _C._push_on_torch_function_stack _C._pop_torch_function_stack _C._get_function_stack_at
    _C._are_functorch_transforms_active _C._get_tracing_state _foreach_copy_
    _C._len_torch_dispatch_stack _C._dynamo.eval_frame.set_eval_frame
    _dynamo.eval_frame.skip_code nn.modules.loss._Loss Tensor._version Tensor._base
"""


def require_names() -> None:
    """Raises AttributeError if this PyTorch lacks one, before a training step can meet that."""
    for path in _CHECKED.split():
        functools.reduce(getattr, path.split("."), torch)
    for owner, name in (ENGINE, CLIP_BY_NORM, TOTAL_NORM, COMPILED_ENTRY, FUNCTION_APPLY):
        getattr(owner, name)


# Tensors

no_function_modes = torch._C.DisableTorchFunction
is_alias = torch._C._is_alias_of  # type: ignore[attr-defined]
_VERSION = operator.attrgetter("_version")
_function_modes = torch._C._len_torch_function_stack
_dispatch_modes = torch._C._len_torch_dispatch_stack


def unobserved(function: Callable[..., T], *args: Any) -> T:
    """Hides our own arithmetic from every mode: a profiler's, a checkpoint's and the replay's."""
    if not _function_modes() and not _dispatch_modes():
        return function(*args)
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        return function(*args)


def is_sharded(tensor: torch.Tensor) -> bool:
    return hasattr(tensor, "_local_tensor") or hasattr(tensor, "ds_tensor")


def local(tensor: torch.Tensor) -> torch.Tensor:
    """This process's shard of a DTensor or of a parameter under ZeRO-3, or else the tensor."""
    if type(tensor) is torch.Tensor:
        return tensor
    own = getattr(tensor, "_local_tensor", None)
    own = getattr(tensor, "ds_tensor", tensor) if own is None else own
    return own.trigger_wait() if isinstance(own, AsyncCollectiveTensor) else own


def runs_on_shards(kinds: Iterable[type]) -> bool:
    """Whether one of these classes turns an op into others, on local tensors and collectives."""
    return any(kind is AsyncCollectiveTensor or "_local_tensor" in dir(kind) for kind in kinds)


def is_inferring_shapes() -> bool:
    return torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) is not None


def swap_foreach_norm(function: Callable[..., Any]) -> None:
    vars(torch)["_foreach_norm"] = function


def finish_collective(result: object) -> None:
    """Waits for what an op of `c10d` or `_c10d_functional` has returned."""
    for part in result if isinstance(result, list | tuple) else [result]:
        if isinstance(part, torch.ScriptObject):
            torch.distributed.distributed_c10d.Work.unbox(part).wait()
        elif isinstance(part, torch.Tensor):
            torch.ops._c10d_functional.wait_tensor(part)


def is_wrapper(tensor: torch.Tensor) -> bool:
    """Whether its class computes each op itself, mostly on tensors that it holds."""
    return type(local(tensor)).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__


def inner_tensors(wrapper: torch.Tensor) -> list[torch.Tensor]:
    """Those in its attributes, and in theirs. Empty if it keeps its values out of sight."""
    own: Any = local(wrapper)
    names = own.__tensor_flatten__()[0] if hasattr(own, "__tensor_flatten__") else vars(own)
    held = (one for name in names if isinstance(one := getattr(own, name), torch.Tensor))
    return [part for one in held for part in (inner_tensors(one) if is_wrapper(one) else [one])]


def are_sharded(tensors: Iterable[torch.Tensor]) -> Iterator[bool]:
    """For those of PyTorch's own classes."""
    return map(hasattr, tensors, itertools.repeat("ds_tensor"))


def versions(tensors: Sequence[torch.Tensor]) -> list[int]:
    try:
        return list(map(_VERSION, tensors))
    except RuntimeError:  # One is an inference tensor.
        return list(map(version, tensors))


def whole(tensor: torch.Tensor) -> torch.Tensor:
    """The tensor of which this one is only another shape, or else itself."""
    base = tensor._base
    return base if base is not None and base.numel() == tensor.numel() else tensor


def viewed(tensor: torch.Tensor) -> torch.Tensor | None:
    return tensor._base


def version(tensor: torch.Tensor) -> int:
    """Counts changes in place, except for those made through `.data`."""
    return 0 if tensor.is_inference() else tensor._version


def keep_version(tensor: torch.Tensor) -> Callable[[], None]:
    """Returns what puts it back, so that a graph which holds the tensor stays valid."""
    if tensor.is_inference():
        return lambda: None
    kept = torch.autograd.grad_mode._unsafe_preserve_version_counter(tensor)
    return lambda: kept.__exit__()


def is_same_view(one: torch.Tensor, other: torch.Tensor) -> bool:
    places = [
        (storage_id(t), t.storage_offset(), t.shape, t.stride(), t.dtype) for t in (one, other)
    ]
    return places[0] == places[1]


def is_sole_owner(tensor: torch.Tensor) -> bool:
    """Whether no other tensor has its memory. The storage object that is asked is one more user."""
    storage = tensor.untyped_storage()
    return torch._C._storage_Use_Count(storage._cdata) == 2


def storage_id(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def memory_id(tensor: torch.Tensor) -> int:
    """The same for all its views."""
    values = local(tensor)
    return (
        storage_id(values)
        if values.layout is torch.strided and not values.is_nested
        else id(tensor)
    )


def sparse_values(tensor: torch.Tensor) -> torch.Tensor:
    """Without adding up those that have the same index."""
    return tensor._values()


def norms(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    """In one kernel on an accelerator. The tensors have one dtype."""
    wide = torch.promote_types(tensors[0].dtype, torch.float32)
    return list(FOREACH_NORM(tensors, 2, dtype=wide))


def joined(tensors: list[torch.Tensor]) -> torch.Tensor:
    """A flat copy of them all, for which no gradient may be enabled."""
    flat = torch._C._nn.flatten_dense_tensors(tensors)
    return flat.detach().clone() if len(tensors) == 1 else flat


def copy_all(targets: list[torch.Tensor], sources: list[torch.Tensor]) -> None:
    """In one kernel on an accelerator, if they have one dtype."""
    torch._foreach_copy_(targets, sources)


def accumulation_hooks(parameter: torch.Tensor) -> list[dict[int, Any]]:
    """The tables of the hooks that a backward pass calls for it."""
    tables = (parameter._backward_hooks, parameter._post_accumulate_grad_hooks)
    return [table for table in tables if table]


def autograd_state(tensor: torch.Tensor) -> list[object]:
    """What code can change about a tensor without writing to it."""
    with no_function_modes():
        if not tensor.is_leaf:
            return []
        tables = (tensor._backward_hooks or {}, tensor._post_accumulate_grad_hooks or {})
        return [tensor.requires_grad, tensor.grad, *(key for table in tables for key in table)]


def set_autograd_state(tensor: torch.Tensor, state: list[Any]) -> None:
    if not state or not tensor.is_leaf and tensor._base is not None:
        return
    if not tensor.is_leaf:  # A write has joined it to a graph.
        tensor.detach_()
    tensor.requires_grad, tensor.grad, *hooks = state
    for table in accumulation_hooks(tensor):
        for key in table.keys() - hooks:
            del table[key]


# Modules, optimizers and scalers


def global_module_hooks() -> list[dict[int, Any]]:
    home = vars(nn.modules.module)
    return [home[name] for name in home if name.startswith("_global_") and name.endswith("hooks")]


def scripted_attributes(module: Any) -> list[tuple[str, object]]:
    """TorchScript keeps a module's attributes in C++."""
    found = torch._C._jit_debug_module_iterators(module._c)["named_attributes"]  # type: ignore[attr-defined]
    changeable = int | float | str | torch.Tensor
    return [(name, value) for name, value in found if isinstance(value, changeable)]


def set_scripted_attributes(module: Any, attributes: list[tuple[str, object]]) -> None:
    for name, value in attributes:
        module._c.setattr(name, value)


def is_built(module: object) -> bool:
    """Whether it is a module whose `__init__` has run."""
    return "_modules" in vars(module) and "_parameters" in vars(module)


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


def loss_scale(scaler: GradScaler) -> torch.Tensor | None:
    """Unlike `get_scale`, this does not wait for the device."""
    return scaler._scale


def scaler_state(scaler: GradScaler) -> list[torch.Tensor]:
    return [one for one in (scaler._scale, scaler._growth_tracker) if one is not None]


def gathers_by_itself(module: nn.Module) -> bool:
    """Whether FSDP1 or ZeRO-3 gathers its parameters as it runs."""
    if "_fsdp_wrapped_module" in module._modules or "_flat_param" in module._parameters:
        return True
    return "ds_grads_remaining" in vars(module) or hasattr(module._parameters, "_in_forward")


def is_sharding(module: nn.Module) -> bool:
    """Likewise, or FSDP2."""
    is_managed = "_is_fsdp_managed_module" in vars(module) or hasattr(
        type(module), "_get_fsdp_state"
    )
    return is_managed or gathers_by_itself(module)


def fsdp_groups(modules: Iterable[nn.Module]) -> tuple[list[Any], list[Any]]:
    """FSDP2's state objects for these modules, and the groups of parameters that they gather."""
    sharded: list[Any] = [module for module in modules if hasattr(type(module), "_get_fsdp_state")]
    found = (module._get_fsdp_state() for module in sharded)
    states = list({id(state): state for state in found}.values())
    groups = (getattr(s, "_fsdp_param_groups", None) or [s._fsdp_param_group] for s in states)
    return states, [group for own in groups for group in own if group]


def gathered_parameters(groups: Iterable[Any]) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """Those that stand in the modules while these run, each with the shard that is trained."""
    parameters = (one for group in groups for one in group.fsdp_params)
    return [
        (p._unsharded_param, p.sharded_param) for p in parameters if hasattr(p, "_unsharded_param")
    ]


def is_distributed_state(thing: object) -> bool:
    """Whether it is FSDP2's, or says which ranks hold what. Only PyTorch's own code uses those."""
    return not isinstance(thing, nn.Module) and type(thing).__module__.startswith(_DISTRIBUTED)


_DISTRIBUTED = (
    "torch.distributed.fsdp._fully_shard",
    "torch.distributed.device_mesh",
    "torch.distributed.distributed_c10d",
    "torch._C._distributed",
)
FSDP_BOOKKEEPING = ("unshard", "wait_for_unshard", "reshard", "post_backward", "finalize_backward")


def keep_fsdp_state(states: Sequence[Any], groups: Sequence[Any]) -> Callable[[], None]:
    """For a model that is sharded now. Returns what makes it so again, from any point in a pass."""
    shared = (one for state in states for one in (state._state_ctx, state._comm_ctx))
    kept = [
        (
            vars(one),
            dict(vars(one)),
            [(x, x.copy()) for x in vars(one).values() if type(x) in (list, dict, set)],
        )
        for one in {id(one): one for one in (*states, *shared, *groups)}.values()
    ]

    def restore() -> None:
        for group in groups[:1]:
            group.device_handle.synchronize()
        for group in groups:
            group._to_sharded()
        for attributes, before, containers in kept:
            attributes.update(before)
            for container, content in containers:
                container.clear()
                (container.extend if isinstance(container, list) else container.update)(content)

    return restore


def forward_hooks(module: nn.Module) -> list[dict[int, Any]]:
    return [module._forward_pre_hooks, module._forward_hooks]


def is_joining(module: nn.parallel.DistributedDataParallel) -> bool:
    """Whether some ranks may have run out of data, and only shadow its collectives."""
    return bool(module._join_config.enable)


def unhooked_step(kind: type[torch.optim.Optimizer]) -> Callable[..., Any]:
    step: Any = kind.step
    while getattr(step, "hooked", False) and hasattr(step, "__wrapped__"):
        step = step.__wrapped__
    function: Callable[..., Any] = step
    return function


def has_unscaled(scaler: GradScaler, optimizer: object = None) -> bool:
    """That optimizer's gradients, or else anyone's. The scaler may know it by its wrapper."""
    states = scaler._per_optimizer_states
    chosen = states.values() if optimizer is None else [states.get(id(optimizer))]
    return any(state and state["stage"].name != "READY" for state in chosen)


def keep_scale(scaler: GradScaler, *, again: bool) -> None:
    """Makes the next `scaler.update()` leave the scale and its count of good steps as they are."""
    states = scaler._per_optimizer_states.values()
    flags = [flag for state in states for flag in state["found_inf_per_device"].values()]
    for flag in flags:
        flag.zero_()
    if flags and not again and scaler._growth_tracker is not None:
        scaler._growth_tracker.sub_(1)


def forget_step(scaler: GradScaler, optimizer: torch.optim.Optimizer) -> None:
    """Lets a loop go on whose `scaler.update()` an exception has passed over."""
    scaler._per_optimizer_states.clear()
    for name in ("grad_scale", "found_inf"):
        vars(optimizer).pop(name, None)


# Autograd


class EngineCall(NamedTuple):
    """The leading arguments of `ENGINE`."""

    outputs: Sequence[object]
    gradients: Sequence[torch.Tensor | None]
    keep_graph: bool
    create_graph: bool
    inputs: Sequence[object]


def run_engine(
    outputs: Sequence[torch.Tensor],
    gradients: Sequence[torch.Tensor],
    inputs: Sequence[object],
    keep_graph: bool,
) -> None:
    """With no `inputs` it accumulates. Unlike its public callers, it leaves function modes on."""
    run = getattr(*ENGINE)
    run(tuple(outputs), tuple(gradients), keep_graph, False, tuple(inputs), True, not inputs)


def leaves_behind(outputs: Sequence[torch.Tensor], most_nodes: float) -> Iterator[torch.Tensor]:
    """The tensors that get a gradient from these, the nearest first."""
    nodes: Iterator[Any] = nodes_behind(outputs, most_nodes)
    return (node.variable for node in nodes if hasattr(node, "variable"))


def nodes_behind(outputs: Sequence[torch.Tensor], most_nodes: float) -> Iterator[Node]:
    pending = deque(output.grad_fn for output in outputs)
    seen = set(pending)
    while pending and len(seen) < most_nodes:
        node = pending.popleft()
        for behind, _ in node.next_functions if node else ():
            if behind is not None and behind not in seen:
                seen.add(behind)
                pending.append(behind)
                yield behind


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


def pass_attention_to(mode: type[TorchDispatchMode]) -> None:
    """In older releases a mode cannot ask for all higher-order operators, but only for each."""
    if not hasattr(TorchDispatchMode, "supports_higher_order_operators"):
        for name in ("flex_attention", "flex_attention_backward"):
            op = getattr(torch.ops.higher_order, name)
            op.py_impl(mode)(lambda own, *a, op=op, **k: own.__torch_dispatch__(op, (), a, k))


def is_plain(op: Op) -> bool:
    """A higher-order operator, such as `flex_attention`, has no schema."""
    return isinstance(op, torch._ops.OpOverload)


def op_name(op: Op) -> str:
    """Such as `aten::log`, for `log_` too."""
    return (op._schema.name if is_plain(op) else f"higher_order::{op.name()}").removesuffix("_")


def argument_names(op: Op) -> list[str]:
    return [argument.name for argument in op._schema.arguments] if is_plain(op) else []


@functools.cache
def with_generator(op: Op) -> Op | None:
    """The overload of a random op that takes the same arguments, and a generator."""
    wanted, packet = {*argument_names(op), "generator"}, op.overloadpacket
    overloads = (getattr(packet, name) for name in packet.overloads())
    return next((one for one in (op, *overloads) if set(argument_names(one)) == wanted), None)


def op_arguments(op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    names = argument_names(op) or map(str, range(len(args)))
    return dict(zip(names, args, strict=False)) | kwargs


def written_arguments(op: Op) -> list[str]:
    """Normalisations write to their running statistics without declaring it, as collectives do."""
    if is_plain(op) and op.namespace == "c10d":
        return argument_names(op)[:1]
    return [
        argument.name
        for argument in (op._schema.arguments if is_plain(op) else ())
        if (argument.alias_info and argument.alias_info.is_write)
        or argument.name in ("running_mean", "running_var")
    ]


# Function modes


def has_mode(mode: TorchFunctionMode) -> bool:
    count = _function_modes()
    return count > 0 and mode in map(torch._C._get_function_stack_at, range(count))


def set_mode(mode: TorchFunctionMode, on: bool) -> None:
    """It goes under the user's modes, so that their `with` blocks still pop their own."""
    count = _function_modes()
    if count == (not on):  # There is no other.
        torch._C._push_on_torch_function_stack(mode) if on else torch._C._pop_torch_function_stack()
        return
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


def compiler_switch() -> Callable[[Any], Any]:
    """A builtin, which sets what compiles the frames that start, and returns the one before."""
    return torch._C._dynamo.eval_frame.set_eval_frame


# The iterators of DataLoaders


def loader_settings(iterator: Any) -> tuple[Any, Callable[..., Any], bool]:
    """Its dataset, its `collate_fn`, and whether that is given a list of examples."""
    return iterator._dataset, iterator._collate_fn, iterator._auto_collation


def fetcher(iterator: object) -> Any:
    """What calls its own `collate_fn` attribute. None if workers do the loading."""
    return getattr(iterator, "_dataset_fetcher", None)


def batches_so_far(iterator: Any) -> int:
    return int(iterator._num_yielded)


def next_task(iterator: object) -> int | None:
    """The number under which the next indices go to a worker. None if there are no workers."""
    return getattr(iterator, "_send_idx", None)


def is_done(iterator: Any, task: int | None) -> bool:
    """Whether that task's batch has been handed out."""
    return task is None or (task < iterator._send_idx and task not in iterator._task_info)


# Several processes


def store() -> Any:
    return torch.distributed.distributed_c10d._get_default_store()


def collective_timeout() -> float | None:
    """In seconds: the shortest for which any group of this process waits for a collective."""
    groups = torch.distributed.distributed_c10d._world.pg_map
    backends = (group._get_backend(kind) for group in groups for kind in group._device_types)
    timeouts = (getattr(getattr(one, "options", None), "_timeout", None) for one in backends)
    return min((timeout.total_seconds() for timeout in timeouts if timeout), default=None)


def collective_devices() -> list[str]:
    """The kinds of device whose tensors the default group can exchange."""
    group = torch.distributed.distributed_c10d._get_default_group()
    return [device.type for device in group._device_types]
