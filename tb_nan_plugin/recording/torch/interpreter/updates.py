"""Runs an optimizer's update again for one parameter, to name the op at which it fails."""

import functools

import torch
from torch.optim import Optimizer

from tb_nan_plugin.format.notes import Replay
from tb_nan_plugin.recording.replay import origin_ops, producers
from tb_nan_plugin.recording.replay.taints import Taint
from tb_nan_plugin.recording.torch.hooks import devices, nests, private
from tb_nan_plugin.recording.torch.interpreter import isolation, looks
from tb_nan_plugin.recording.torch.interpreter.tracker import Follows, Tracker, Trail


def origin_in_update(
    optimizer: Optimizer,
    parameter: torch.Tensor,
    marked: torch.Tensor,
    layer: str | None,
    deadline: float,
) -> Replay:
    """`marked` marks the values that the update made non-finite. It must do just that again.

    If the update was not undone, it runs on the state that it left, with 0 for what is non-finite.
    """
    run = functools.partial(_run, optimizer, parameter, marked, layer, deadline)
    trail, taint = run(Follows.NON_FINITE, (), None)
    if taint is None or taint.event.node not in trail.numbers:
        return Replay(0)
    node = taint.event.node
    number = trail.numbers[node]
    earlier = looks.producers_by_number(node, trail.numbers)
    seen = run(Follows.NOTHING, (number, *earlier), trail.spots.get(node))[0].seen
    if number not in seen or not (look := looks.look_at(node, seen[number], None)):
        return Replay(0)
    origin_op, kept = origin_ops.describe(taint.event, look), looks.kept_of(earlier, seen)
    return Replay(0, origin_op=origin_op, producers=producers.follow_back(node, origin_op, kept))


def _run(
    optimizer: Optimizer,
    parameter: torch.Tensor,
    marked: torch.Tensor,
    layer: str | None,
    deadline: float,
    follows: Follows,
    wanted: tuple[int, ...],
    spot: looks.Spot | None,
) -> tuple[Trail, Taint | None]:
    accelerators = devices.accelerators([parameter.device])
    with isolation.isolated([optimizer], accelerators, deadline) as isolated:
        writes = isolated.writes
        for group in optimizer.param_groups:
            group["params"][:] = [one for one in group["params"] if one is parameter]
        writes.before_rebinding(parameter)
        state = (tensor for _, tensor in nests.tensors(optimizer.state.get(parameter)))
        for tensor in (parameter, *filter(torch.is_floating_point, state)):
            writes.before_write(tensor)
            tensor.data.nan_to_num_(0, 0, 0)
        tracker = Tracker(isolated, lambda: layer)
        tracker.begin(follows, wanted, spot)
        with tracker:
            isolated.sandbox.run(lambda: private.unhooked_step(type(optimizer))(optimizer))
        is_same = torch.equal(~parameter.detach().isfinite(), marked)
        return tracker.trail, tracker.taint(parameter) if is_same else None
