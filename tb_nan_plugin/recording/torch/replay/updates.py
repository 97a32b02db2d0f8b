"""Runs an optimizer's update again for one parameter, to name the op at which it fails."""

import contextlib

import torch
from torch.optim import Optimizer

from tb_nan_plugin.format.notes import Birth
from tb_nan_plugin.recording.blame import births
from tb_nan_plugin.recording.torch.hooks import devices, nests, private
from tb_nan_plugin.recording.torch.replay import isolation, looks
from tb_nan_plugin.recording.torch.replay.tracker import Follows, Tracker


def birth_in_update(
    optimizer: Optimizer, parameter: torch.Tensor, harmed: torch.Tensor, layer: str | None
) -> Birth | None:
    """`harmed` marks the values that the update made non-finite. It must do just that again.

    If the update was not undone, it runs on the state that it left, with 0 for what is non-finite.
    """
    tracker, same = _run(optimizer, parameter, harmed, layer, Follows.HARM, ())
    taint = next(iter(tracker.trail.births), None)
    if not same or taint is None or taint.event.node not in tracker.trail.numbers:
        return None
    node = taint.event.node
    number = tracker.trail.numbers[node]
    seen = _run(optimizer, parameter, harmed, layer, Follows.NOTHING, (number,))[0].trail.seen
    look = looks.look_at(node, seen[number], None) if number in seen else None
    return births.describe(taint.event, look) if look else None


def _run(
    optimizer: Optimizer,
    parameter: torch.Tensor,
    harmed: torch.Tensor,
    layer: str | None,
    follows: Follows,
    wanted: tuple[int, ...],
) -> tuple[Tracker, bool]:
    accelerators = devices.accelerators([parameter.device])
    with contextlib.ExitStack() as stack:
        writes = stack.enter_context(isolation.isolated([optimizer], accelerators, sure=3))
        for group in optimizer.param_groups:
            group["params"][:] = [one for one in group["params"] if one is parameter]
        writes.before_rebinding(parameter)
        state = (tensor for _, tensor in nests.tensors(optimizer.state.get(parameter)))
        for tensor in (parameter, *filter(torch.is_floating_point, state)):
            writes.before_write(tensor)
            tensor.data.nan_to_num_(0, 0, 0)
        tracker = Tracker(writes, lambda: layer)
        tracker.begin(follows, wanted)
        with tracker:
            private.unhooked_step(type(optimizer))(optimizer)
        taint = tracker.taint(parameter)
        tracker.trail.births = [taint] if taint else []
        return tracker, torch.equal(~parameter.detach().isfinite(), harmed)
