"""Makes the rows of a forward pass from the calls of modules and functions."""

import enum
from collections.abc import Callable
from typing import Any, Protocol, TypeVar, cast

import torch
from torch import nn

from tb_nan_plugin.format.schema import Trait
from tb_nan_plugin.recording.replay.source_lines import SourceLine
from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.hooks.calls import Args, CallHooks, Kwargs, can_be_heard
from tb_nan_plugin.recording.torch.hooks.lines import nearest_line
from tb_nan_plugin.recording.torch.hooks.patches import Function
from tb_nan_plugin.recording.torch.measure.layers import GradOutputs, LayerRows
from tb_nan_plugin.recording.torch.measure.losses import (
    FUSED_ATTENTION,
    NOTICED,
    STOCK_LOSSES,
    LossRows,
    LossSites,
)
from tb_nan_plugin.recording.torch.measure.meter import Meter
from tb_nan_plugin.recording.torch.measure.models import Layer
from tb_nan_plugin.recording.torch.measure.table import Probe, RowTable

T = TypeVar("T")


class Safely(Protocol):
    def __call__(self, function: Callable[..., T], /, *args: Any) -> T | None:
        """Runs our own code, so that a fault in it does not end training."""


class Depth(enum.Enum):
    RESULTS = enum.auto()  # an evaluation: the outputs and the loss
    LIGHT = enum.auto()  # the logits and the loss
    BATCH = enum.auto()  # and the inputs
    FULL = enum.auto()  # and the layers


class ForwardRows:
    """The rows of the passes that lead to one update, or of one batch of an evaluation."""

    def __init__(
        self,
        depth: Depth,
        sites: LossSites,
        grad_outputs: GradOutputs,
        hooks: CallHooks,
        safely: Safely,
    ) -> None:
        self.depth, self.sites, self.grad_outputs = depth, sites, grad_outputs
        self.meter = Meter()
        self.table = RowTable(self.meter)
        full, with_inputs = depth is Depth.FULL, depth in (Depth.BATCH, Depth.FULL)
        self.layers = LayerRows(
            self.table, grad_outputs, sites.masked, full=full, with_inputs=with_inputs
        )
        self.losses = LossRows(self.table, self.layers, sites)
        self.explores = False  # Every function of the running call is heard, and every layer named.
        self.on_compiled: Callable[[Layer], None] | None = None
        self._hooks, self._safely = hooks, safely

    @classmethod
    def unheard(cls, depth: Depth) -> "ForwardRows":
        """For a batch that runs only in replays. No call may go through it."""
        return cls(depth, LossSites(), GradOutputs(), cast(CallHooks, None), cast(Safely, None))

    def call_layer(
        self, layer: Layer, call: Function, module: nn.Module, args: Args, kwargs: Kwargs
    ) -> Any:
        """Functions must not be heard as it begins, and are not as it ends."""
        rows, hooks, sites = self.layers, self._hooks, self.sites
        if rows.stack and rows.stack[-1] is layer:  # It is the model inside a compiled one.
            return call(module, *args, **kwargs)
        names = rows.full or self.explores
        hears = (
            self.explores or layer.key in sites.telling or (names and layer.key in sites.attending)
        )
        compiled = private.is_compiled(module)
        if compiled and self.on_compiled:
            self.on_compiled(layer)
        inputs = self._safely(rows.inputs, layer, args, kwargs) if names else None
        # A layer whose functions are heard has to hear of its children, to be silent in them.
        modules = None if names or hears else sites.telling
        rows.stack.append(layer)
        try:
            if rows.full and layer.is_attention and not compiled:
                with hooks.inside_attention():
                    output = hooks.run(False, modules, call, module, *args, **kwargs)
            else:
                hears = hears and can_be_heard(module)
                output = hooks.run(hears, modules, call, module, *args, **kwargs)
        finally:
            rows.stack.pop()
        if names:
            self._safely(rows.outputs, layer, output, inputs or ())
        return output

    def call_function(
        self,
        call: Function,
        function: Function,
        args: Args,
        kwargs: Kwargs,
        line: SourceLine | None = None,
    ) -> Any:
        """For one that a model calls, or that a model's output reaches. `call` runs it."""
        if function not in NOTICED:
            return call(*args, **kwargs)
        line = line or (SourceLine() if function is FUSED_ATTENTION else nearest_line())
        if function in STOCK_LOSSES:
            self._safely(self.losses.add_target, function, args, kwargs, line)
        result = call(*args, **kwargs)
        self._safely(self.losses.called, function, args, kwargs, result, line)
        return result

    def add_loss(
        self, loss: torch.Tensor, scale: int | None = None, *, decides: bool = False
    ) -> int:
        """Returns its slot. One that `decides` is an evaluation's."""
        traits: tuple[Trait, ...] = ("result",) if decides else ()
        probe = Probe(self.table.name("loss"), "loss", dtype=loss.dtype, traits=traits)
        slot = self.meter.measure(loss)
        self.meter.scaled((slot,), scale)
        self.table.add(probe, slot, loss)
        return slot
