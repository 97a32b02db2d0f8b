"""A copy of models, optimizers and loss scale on the host, for a rollback."""

import copy
from collections.abc import Callable, Sequence

import torch
from torch.optim import Optimizer

from tb_nan_plugin.recording.adapter import NoSnapshot, Restore
from tb_nan_plugin.recording.torch.guard.copies import Copies, memory_of, plain_parts
from tb_nan_plugin.recording.torch.guard.updates import out_of_sight
from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.hooks.contents import Contents
from tb_nan_plugin.recording.torch.hooks.optimizers import StandIn, parameters_of
from tb_nan_plugin.recording.torch.measure import kernel
from tb_nan_plugin.recording.torch.measure.weights import Weights

# Of a parameter group. A scheduler is not rewound, but Prodigy and the like keep state there.
_SCHEDULED = {"params", "lr", "initial_lr", "momentum", "betas", "weight_decay"}


def keep(
    weights: Weights,
    optimizers: Callable[[], Sequence[Optimizer]],
    scale: Sequence[torch.Tensor],
    require: Callable[[int], None],
) -> Restore:
    """Frozen parameters are left out. Of a sharded model it takes this rank's part."""
    inventory, known = weights.current(), optimizers()
    if kind := out_of_sight(known):
        raise NoSnapshot(f"a {kind} does not allow a copy of its state")
    states = [(one, one.state) for one in known]
    contents = Contents([("", state) for _, state in states], sure=3, enters_wrappers=True)
    groups = [group for one in known if not isinstance(one, StandIn) for group in one.param_groups]
    settings = [copy.deepcopy({k: g[k] for k in g.keys() - _SCHEDULED}) for g in groups]
    buffers = {inventory.names[id(one)]: one for one in inventory.all_buffers}
    found = [
        *(one for one in inventory.tensors.values() if one.requires_grad),
        *(parameter for one in known for parameter in parameters_of(one)),
        *buffers.values(),
        *(tensor for _, tensor in contents.tensors),
        *scale,
    ]
    rates = {id(group.get("lr")) for one in known for group in one.param_groups}
    parts = {id(t): t for t in plain_parts(found) if kernel.is_measurable(t) and id(t) not in rates}
    tensors = [one for one in parts.values() if not one.is_inference()]
    require(sum(private.local(one).numel() * one.element_size() for one in tensors))
    copies = Copies(tensors, on_host=True)

    def restore() -> None:
        copies.restore()
        contents.restore()
        for optimizer in optimizers():
            if optimizer not in known and not isinstance(optimizer, StandIn):
                optimizer.state.clear()  # It had not stepped yet.
        for optimizer, state in states:
            optimizer.state = state
        for group, old in zip(groups, settings, strict=True):
            group.update(copy.deepcopy(old))
        now = weights.current()
        for buffer in now.all_buffers:  # A forward pass may have put another in its place.
            before = buffers.get(now.names[id(buffer)], buffer)
            if before is not buffer and before.shape == buffer.shape:
                memory_of(buffer).copy_(memory_of(before))

    return restore
