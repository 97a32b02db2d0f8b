"""What a replay needs of a model that FSDP2 or tensor parallelism has spread over the ranks."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import torch

from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.hooks.patches import Patch
from tb_nan_plugin.recording.torch.measure.models import Models
from tb_nan_plugin.recording.torch.measure.weights import Inventory


class Watched(Protocol):
    models: Models
    inventory: Inventory


def needs_all_ranks(watched: Watched) -> bool:
    modules = (layer.module for layer in watched.models.layers.values())
    return watched.inventory.is_sharded or any(map(private.is_sharding, modules))


def obstacle(watched: Watched, *, together: bool) -> str | None:
    modules = [layer.module for layer in watched.models.layers.values()]
    if any(map(private.gathers_by_itself, modules)):
        return (
            "a model that is sharded by ZeRO-3 or FSDP1 cannot be run again, as their record of "
            "its passes cannot be put back"
        )
    if not together:
        return "one process cannot run a sharded model again by itself"
    if any(group.is_unsharded for group in private.fsdp_groups(modules)[1]):
        return "the model was left with its parameters gathered"
    return None


def gathered(models: Models) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """The parameters that get the gradients in a pass, each with its shard."""
    _, groups = private.fsdp_groups(layer.module for layer in models.layers.values())
    return private.gathered_parameters(groups)


@contextlib.contextmanager
def bookkeeping_hidden(models: Models, hide: Callable[..., Any]) -> Iterator[None]:
    """FSDP's own work goes through `hide(method, ...)`, and its state is put back afterwards."""
    states, groups = private.fsdp_groups(layer.module for layer in models.layers.values())
    with contextlib.ExitStack() as stack:
        stack.callback(private.keep_fsdp_state(states, groups))
        for kind in set(map(type, groups)):
            for name in private.FSDP_BOOKKEEPING:
                stack.callback(Patch(kind, name, hide).remove)
        yield
