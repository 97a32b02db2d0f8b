"""Hears `torch.save` being given a watched model."""

from typing import Any

from torch import nn

from tb_nan_plugin.recording.torch.hooks import nests, private
from tb_nan_plugin.recording.torch.hooks.patches import Function, Patch
from tb_nan_plugin.recording.torch.step.steps import Steps


def hear_saves(steps: Steps) -> Patch:
    def save(original: Function, thing: object, *args: Any, **kwargs: Any) -> Any:
        job = steps.job
        if steps.is_following and job.has_recorder and steps.listening.paused(holds_model, thing):
            job.recorder.before_save()
        return original(thing, *args, **kwargs)

    def holds_model(thing: object) -> bool:
        """A state dict is known by its keys, as its tensors may have been moved to the CPU."""
        parts = thing.values() if isinstance(thing, dict) else [thing]
        modules = (one for part in parts if isinstance(part, nn.Module) for one in part.modules())
        if not steps.job.models.layers.keys().isdisjoint(map(id, modules)):
            return True
        keys = {path.rpartition(":")[2] for path, _ in nests.tensors(thing)}
        names = [name.split("/") for name in steps.job.weights.current().names.values()]
        # Either may begin with the name of a model or of a wrapper.
        tails = {tuple(name[-2:]) for name in names} | {(n[-1],) for n in names if len(n) <= 2}
        return not tails.isdisjoint(tuple(key.split(".")[-2:]) for key in keys)

    return Patch(*private.SAVE, save, steps.on_fault)
