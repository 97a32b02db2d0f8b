"""Has DeepSpeed's engine announce its loss, its gradients and its update.

The engine scales the loss, keeps each rank's part of the gradients, and clips in its update. Its
optimizer has only flat copies of the weights. All of its names that we use are in this file.
"""

import contextlib
import copy
import sys
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch

from tb_nan_plugin.recording.patches import replaced
from tb_nan_plugin.recording.torch.hooks.optimizers import StandIn, innermost, stock_name
from tb_nan_plugin.recording.torch.hooks.patches import Function, Patch
from tb_nan_plugin.recording.torch.step.steps import Steps

_ENGINE = "deepspeed.runtime.engine"
_OWN_OPTIMIZERS = {"FusedAdam": "Adam", "DeepSpeedCPUAdam": "Adam", "FusedLion": "Lion"}
# What an update does besides the inner optimizer's step, and must not do if that is left out.
_LEFT_OUT = (
    "_lazy_init_hp_params_optimizer_state",
    "_commit_muon_momentum",
    "_can_copy_back_from_cpu_adam",
)


class _Engine(StandIn):
    """An engine's optimizer, with the model's own parameters. Implements `Scaler` too."""

    is_opaque = True

    def __init__(self, engine: Any) -> None:
        super().__init__()
        self._engine, inner = weakref.ref(engine), innermost(engine.optimizer)
        stock = stock_name(inner) or _OWN_OPTIMIZERS.get(type(inner).__name__)
        self.name, self.is_stock = stock or type(inner).__name__, stock is not None
        self._trained = [p for p in engine.module.parameters() if p.requires_grad]
        self.describe()

    @property
    def _wrapper(self) -> Any:
        engine: Any = self._engine()
        return engine.optimizer

    def describe(self) -> None:
        groups = innermost(self._wrapper).param_groups
        self.param_groups = [group | {"params": []} for group in groups]
        self.param_groups[0]["params"] = self._trained

    def scale(self) -> float | None:
        engine: Any = self._engine()
        owners = (
            (self._wrapper, "torch_autocast_gradscaler"),
            (engine, "torch_autocast_z0_gradscaler"),
        )
        for scaler in filter(None, (getattr(*owner, None) for owner in owners)):
            return float(scaler.get_scale())
        return float(self._wrapper.loss_scale) if engine.fp16_enabled() else None

    def has_unscaled(self, optimizer: object = None) -> bool:
        return False

    def keep_scale(self, *, again: bool) -> None:
        """`held` has seen to it."""

    def scaling_state(self) -> list[torch.Tensor]:
        return []

    def shards(self) -> dict[int, torch.Tensor]:
        """This rank's part of each gradient, after the ranks have averaged them."""
        found = {id(parameter): self._shard(parameter) for parameter in self._trained}
        return {key: shard for key, shard in found.items() if shard is not None}

    def _shard(self, parameter: Any) -> torch.Tensor | None:
        shard: torch.Tensor
        if hasattr(parameter, "ds_id"):
            shard, _ = self._wrapper._get_fp32_grad_state_partition(parameter, True)
            return shard
        if not hasattr(parameter, "_hp_mapping"):
            return parameter.grad
        if (mapping := parameter._hp_mapping) is None:
            return None
        shard = mapping.get_lp_grad_fragment(parameter._index_in_param_group).flatten()
        place = mapping.lp_fragment_address
        return (
            shard.narrow(0, place.start, place.numel) if len(shard) == parameter.numel() else shard
        )

    @contextlib.contextmanager
    def held(self, shards: dict[int, torch.Tensor]) -> Iterator[None]:
        """The engine's update runs, to clear its buffers, and changes no weight and no state."""
        wrapper = self._wrapper
        holders = (getattr(wrapper, name, None) for name in ("loss_scaler", "loss_scale_config"))
        with contextlib.ExitStack() as stack:
            for shard in shards.values():
                shard.detach().zero_()
            for holder in filter(None, holders):
                stack.callback(vars(holder).update, copy.copy(vars(holder)))
            stack.enter_context(replaced(innermost(wrapper), "step", _nothing))
            for name in filter(lambda name: hasattr(wrapper, name), _LEFT_OUT):
                stack.enter_context(replaced(wrapper, name, _nothing))
            yield


def _nothing(*args: object, **kwargs: object) -> None:
    return None


class DeepSpeedHooks:
    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self._patches: list[Patch] = []
        self._engines: weakref.WeakKeyDictionary[Any, _Engine] = weakref.WeakKeyDictionary()

    def install(self) -> None:
        """Call it as each step begins: a trainer imports DeepSpeed late."""
        if not self._patches and (
            kind := getattr(sys.modules.get(_ENGINE), "DeepSpeedEngine", None)
        ):
            handlers: dict[str, Callable[..., Any]] = {
                "backward": self._scale,
                "scale": self._scale,
                "_take_model_step": self._update,
            }
            self._patches = [
                Patch(kind, name, handler, self._steps.on_fault, between_graphs=True)
                for name, handler in handlers.items()
                if hasattr(kind, name)
            ]

    def remove(self) -> None:
        while self._patches:
            self._patches.pop().remove()

    def _stand_in(self, engine: Any) -> _Engine | None:
        """None if its model is not watched."""
        job = self._steps.job
        if engine not in self._engines:
            if job.weights.current().tensors.keys().isdisjoint(map(id, engine.module.parameters())):
                return None
            self._engines[engine] = _Engine(engine)
        job.pattern.has_engine = True
        if not job.optimizers.knows(self._engines[engine]):
            job.optimizers.replace(innermost(engine.optimizer), self._engines[engine])
            job.start.setdefault("step", engine.global_steps)
        return self._engines[engine]

    def _scale(self, method: Function, engine: Any, loss: Any, *args: Any, **kwargs: Any) -> Any:
        steps = self._steps
        if steps.is_following and (stand_in := steps.listening.paused(self._stand_in, engine)):
            steps.scaled(loss, None, stand_in)
        return method(engine, loss, *args, **kwargs)

    def _update(self, update: Function, engine: Any, *args: Any, **kwargs: Any) -> None:
        steps, stand_in = self._steps, self._engines.get(engine)
        if stand_in is None or not steps.watches(stand_in):
            update(engine, *args, **kwargs)
            return
        steps.listening.pause()
        shards = steps.safely(stand_in.shards) or {}
        steps.safely(stand_in.describe)
        steps.safely(steps.take_shards, shards)
        steps.before_update(stand_in, None if stand_in.scale() is None else False)
        holding = stand_in.held(shards) if steps.is_withholding else contextlib.nullcontext()
        del shards  # The update frees them as it goes.
        with steps.aside(), holding:
            update(engine, *args, **kwargs)
        if not steps.is_withholding:
            norm, skipped = engine.get_global_grad_norm(), not engine.was_step_applied()
            norm = None if norm is None else float(norm)
            steps.safely(steps.engine_stepped, skipped, engine.gradient_clipping(), norm)
        steps.after_update()
