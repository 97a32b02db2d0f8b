"""Runs the micro-batches of a tape again, one at a time, with every op in the tracker's sight."""

import contextlib
import math
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from torch import nn

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.adapter import NotReplayable
from tb_nan_plugin.recording.replay.batch_rows import batch_size
from tb_nan_plugin.recording.replay.sandbox.sandbox import unfollowed
from tb_nan_plugin.recording.replay.taints import Taint
from tb_nan_plugin.recording.summaries.calls import SummaryCall
from tb_nan_plugin.recording.torch.guard.cluster import Meeting
from tb_nan_plugin.recording.torch.hooks import devices, nests, private, summaries
from tb_nan_plugin.recording.torch.hooks.calls import FUSING, SET_DATA, Args, CallHooks, Kwargs
from tb_nan_plugin.recording.torch.hooks.contents import Contents
from tb_nan_plugin.recording.torch.hooks.lines import nearest_line
from tb_nan_plugin.recording.torch.hooks.patches import Function
from tb_nan_plugin.recording.torch.interpreter import isolation, sharded
from tb_nan_plugin.recording.torch.interpreter.looks import Spot
from tb_nan_plugin.recording.torch.interpreter.tape import (
    Held,
    MicroBatch,
    Ref,
    Tape,
    Taped,
    outputs_of,
    tensors_in,
)
from tb_nan_plugin.recording.torch.interpreter.tracker import Follows, Site, Tracker
from tb_nan_plugin.recording.torch.measure import weights as finding
from tb_nan_plugin.recording.torch.measure.forward import Depth, ForwardRows
from tb_nan_plugin.recording.torch.measure.layers import GradOutputs, named_arguments
from tb_nan_plugin.recording.torch.measure.losses import STOCK_LOSSES, LossSites
from tb_nan_plugin.recording.torch.measure.models import Layer, Models, unwrapped
from tb_nan_plugin.recording.torch.measure.summaries import add_rows
from tb_nan_plugin.recording.torch.measure.table import GROUP, Owner
from tb_nan_plugin.recording.torch.measure.weights import Inventory

T = TypeVar("T")

_NO_ROWS = ":no_grad"  # ends the names of a watched model's call that the step did not measure
_TO_NUMPY = (torch.Tensor.numpy, torch.Tensor.__array__, torch.Tensor.__dlpack__)


@dataclass
class TapedBatch:
    """All that is needed to run a step's passes, or an evaluation's, again."""

    models: Models
    inventory: Inventory
    tape: Tape
    rows: ForwardRows  # as they were first measured
    micro_batches: Sequence[MicroBatch]
    parameters: Sequence[torch.Tensor] = ()  # whose gradients count
    scale: float | None = None  # of the loss
    owner: Owner = Owner()  # noqa: RUF009
    evaluates: bool = False
    deadline: float = math.inf  # by `time.monotonic`
    ranks: Meeting | None = None  # if all of them run their own batch meanwhile


class Unchanged:
    """What a trial does otherwise is in a subclass."""

    is_made = False  # whether it has found what it is to change

    def function(self, site: Site, layer: str | None) -> Function | None:
        """What to call in place of that site's function."""
        return None

    def data(self, tensor: torch.Tensor, size: int | None) -> torch.Tensor:
        """Takes a copy of a tensor that came from outside, and the size of the batch."""
        return tensor

    def applied(self, layers: list[Layer]) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()


@dataclass
class Played:
    """What came of one micro-batch."""

    loss: float = math.nan
    gradient_norm: float = math.nan
    in_losses: list[Taint] = field(default_factory=list)
    in_outputs: list[Taint] = field(default_factory=list)
    in_gradients: list[Taint] = field(default_factory=list)
    gradients: dict[int, Floats] = field(default_factory=dict)  # the non-finite, by parameter
    error: Exception | None = None  # that ended it, as one ended it the first time


class _LeftOut(Exception):
    """An entry needs the result of one that was not run."""


class Player:
    """Implements `CallEvents`. With `measures`, `rows` gets those of every layer."""

    rows: ForwardRows
    tracker: Tracker

    def __init__(
        self,
        taped: TapedBatch,
        *,
        measures: bool,
        change: Unchanged | None = None,
        differentiates: bool = True,
    ) -> None:
        self._differentiates = differentiates
        self._taped, self._measures, self._change = taped, measures, change
        self._layers = dict(taped.models.layers)
        called = (e.function for e in taped.tape.entries if isinstance(e.function, nn.Module))
        for model in called:
            if id(unwrapped(model)) not in self._layers:
                taken = (layer.path for layer in self._layers.values())
                self._layers = taped.models.layers_of_unmonitored(model, taken) | self._layers
        self.found = finding.find(self._layers.values(), taped.models.loose.values())
        gathered = sharded.gathered(taped.models) if taped.ranks else []
        self._gathered = {id(shard): whole for whole, shard in gathered}
        twins = (one for one in self.found if id(one.tensor) in self._gathered)
        self.found += [one._replace(tensor=self._gathered[id(one.tensor)]) for one in twins]
        self._values: dict[int, torch.Tensor] = {}
        self._given: dict[int, torch.Tensor] = {}
        self._size: int | None = None  # of the batch
        self._stack: list[Layer] = []
        self._thread = threading.get_ident()  # Others go on running, and pass through our patches.
        self._older_nodes = private.latest_node_number()

    @contextlib.contextmanager
    def playing(self) -> Iterator[None]:
        taped, modules = self._taped, [layer.module for layer in self._layers.values()]
        with contextlib.ExitStack() as stack:
            stack.enter_context(isolation.without_gradients(self._trainable))
            stack.enter_context(isolation.without_engine(taped.models.roots.values()))
            if taped.ranks:
                stack.enter_context(sharded.bookkeeping_hidden(taped.models, self._hidden))
            self._hooks = CallHooks(self)
            stack.callback(self._hooks.remove)
            summaries.listeners.append(self)
            stack.callback(summaries.listeners.remove, self)
            depth = Depth.FULL if self._measures else Depth.LIGHT
            sites = taped.rows.sites.copy() if self._measures else LossSites()
            self.rows = ForwardRows(depth, sites, GradOutputs(), self._hooks, self._own)
            self.rows.explores, self.rows.meter.counts_at_once = True, True
            self.rows.table.observer = lambda probe, tensor: self.tracker.recorded(
                taped.owner.row_name(probe.name, probe.phase), tensor
            )
            if self._change:
                stack.enter_context(self._change.applied(list(self._layers.values())))
            # It comes last, or it would take what is set up here for the state to put back.
            isolated = stack.enter_context(
                isolation.isolated(modules, taped.inventory.accelerators, taped.deadline)
            )
            self._sandbox, self._writes, self.draws = isolated
            self.tracker = Tracker(
                isolated, lambda: self._stack[-1].title if self._stack else None, taped.ranks
            )
            stack.callback(self._let_go)
            yield

    def play(
        self, number: int, follows: Follows, wanted: Collection[int] = (), spot: Spot | None = None
    ) -> Played:
        """Runs that micro-batch. Nothing that it computed outlives the call."""
        batch, played, table = self._taped.micro_batches[number], Played(), self.rows.table
        table.batch, table.repeats = number, {}
        self.tracker.begin(follows, wanted, spot)
        for one in self.found:
            weight = self._taped.inventory.measured.get(id(one.tensor))
            is_mask = "mask" in weight.traits if weight else one.is_buffer
            self.tracker.give(one.tensor, is_data=not is_mask, name=one.name)
        try:
            self._forward(batch, played)
            self._backward(batch, played)
        except NotReplayable:
            raise
        except Exception as error:
            if not batch.raised or isinstance(error, torch.OutOfMemoryError):
                raise
            played.error = error.with_traceback(None)
        finally:
            self._let_go()
        return played

    def module_names(self) -> dict[str, str | None]:
        """For each layer but the models themselves, its name in the one watched model."""
        roots = list(self._taped.models.roots.values())
        names = (
            {id(module): name for name, module in roots[0].named_modules()}
            if len(roots) == 1
            else {}
        )
        called = (layer for layer in self._layers.values() if layer.path and not layer.is_container)
        return {layer.title: None if layer.is_foreign else names.get(layer.key) for layer in called}

    # The events

    def module(self, call: Function, module: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
        layer = self._layers.get(id(module)) or self._layers.get(id(unwrapped(module)))
        if layer is None or self._is_elsewhere() or self._stack[-1:] == [layer]:
            return call(module, *args, **kwargs)
        was_listening = self._hooks.listen(False)
        self._stack.append(layer)
        try:
            if self._measures and not private.in_backward():
                return self.rows.call_layer(layer, call, module, args, kwargs)
            self._hooks.listen(self._may_listen_in(module))
            output = call(module, *args, **kwargs)
            if private.in_backward():
                self._own(self.rows.layers.recomputed, layer, output)
            return output
        finally:
            self._stack.pop()
            self._hooks.listen(was_listening)

    def function(self, call: Function, function: Function, args: Args, kwargs: Kwargs) -> Any:
        if threading.get_ident() != self._thread:
            return call(*args, **kwargs)
        if function == SET_DATA:
            self._own(self._writes.before_rebinding, args[0])
        elif function in _TO_NUMPY:  # Writes to the array would pass the tracker by.
            self._own(self._writes.before_write, args[0])
        if private.is_transformed():
            return call(*args, **kwargs)
        line = nearest_line()
        site, outer = Site(function, line if line.file else self.tracker.line), self.tracker.call
        layer = self._stack[-1].title if self._stack else None
        run = self._change.function(site, layer) if self._change else None
        self.tracker.call = (site, args)
        try:
            if not self._measures or private.in_backward():
                return (run or call)(*args, **kwargs)
            return self.rows.call_function(run or call, function, args, kwargs, site.line)
        finally:
            self.tracker.call = outer

    def custom_function(self, apply: Function, kind: type, /, *args: Any, **kwargs: Any) -> Any:
        if threading.get_ident() != self._thread:
            return apply(kind, *args, **kwargs)
        tracker, operands = self.tracker, [tensor for _, tensor in nests.tensors(args)]
        outer, tracker.kernel_operands = tracker.kernel_operands, operands
        try:
            result = apply(kind, *args, **kwargs)
            for _, tensor in nests.tensors(result):
                tracker.taint(tensor)
            return result
        finally:
            tracker.kernel_operands = outer

    def hears_summaries(self) -> bool:
        return threading.get_ident() == self._thread

    def summary(self, call: SummaryCall) -> None:
        if self._measures and not private.in_backward():
            self._own(add_rows, self.rows.table, call, self.rows.layers)

    def compiled_code(self) -> None:
        """Nothing is compiled in a replay."""

    # The passes

    @property
    def _trainable(self) -> list[torch.Tensor]:
        return [one.tensor for one in self.found if one.tensor.requires_grad and one.tensor.is_leaf]

    def _own(self, function: Callable[..., T], /, *args: Any) -> T:
        """Runs our code in the midst of the user's."""
        try:
            return private.unobserved(unfollowed, function, *args)
        except Exception as error:
            self._sandbox.fail(error)

    def _hidden(self, function: Function, /, *args: Any, **kwargs: Any) -> Any:
        was_hidden, self.tracker.is_hidden = self.tracker.is_hidden, True
        try:
            return function(*args, **kwargs)
        finally:
            self.tracker.is_hidden = was_hidden

    def _is_elsewhere(self) -> bool:
        return threading.get_ident() != self._thread or private.is_transformed()

    def _may_listen_in(self, module: nn.Module) -> bool:
        return module.training or not isinstance(module, FUSING)

    def _let_go(self) -> None:
        self._values, self._given, self._stack = {}, {}, []
        self.rows.layers.batches.clear()
        self.rows.meter.release()

    def _forward(self, batch: MicroBatch, played: Played) -> None:
        entries = self._taped.tape.needed(batch)
        last_use = {number: entry for entry in entries for number in entry.needs}
        lasting = {*batch.losses, *batch.kept}
        first = self._taped.rows.layers.batches.get(self.rows.table.batch, {})
        # A loss may get only some of the targets, as of the boxes in an image.
        inputs = [tensor.shape for name, tensor in first.items() if not name.startswith("target")]
        self._size = batch_size(inputs or (tensor.shape for tensor in first.values()))
        self._take_named_batch()
        for entry in entries:
            with contextlib.suppress(_LeftOut):
                self._run(entry, batch, played)
            for number in (*entry.needs, *entry.outputs):
                if number not in lasting and last_use.get(number, entry) is entry:
                    self._values.pop(number, None)

    def _take_named_batch(self) -> None:
        for name, tensor in self._taped.rows.layers.named.items():
            if held := self._taped.tape.held(tensor):
                copy = self._value(held)
                self.tracker.give(copy, is_data=name not in self._taped.rows.sites.masked)
                if self._measures:
                    self.rows.layers.take_named({name: copy})

    def _run(self, entry: Taped, batch: MicroBatch, played: Played) -> None:
        if entry.call and entry.call.objects:
            self._keep_arguments(entry.call.objects)
        self._sandbox.add(entry.function, getattr(entry.function, "__qualname__", ""))
        named = entry.kwargs or {}
        for one in (*entry.args, *named.values()):
            self._sandbox.add(one, f"an argument{entry.line}")
        args, kwargs = self._resolved((entry.args, named))
        self.tracker.line = entry.line
        grad_enabled = entry.grad_enabled and self._differentiates
        with torch.set_grad_enabled(grad_enabled), devices.under(entry.autocast):
            if entry.call:
                outputs = self._call(entry, args, kwargs)
            else:
                outputs = self._function(entry, args, kwargs, batch)
        layer = (
            self._taped.models.layer_of(entry.function)
            if isinstance(entry.function, nn.Module)
            else None
        )
        several = len(outputs) > 1
        outputs += layer.side_outputs() if layer else []
        self._values.update(zip(entry.outputs, (tensor for _, tensor in outputs), strict=False))
        for place, (path, tensor) in enumerate(outputs):
            if place in entry.losses and self._taped.evaluates:
                self.rows.add_loss(tensor, decides=True)
                played.in_losses += filter(None, [self.tracker.taint(tensor)])
                played.loss = float(tensor.detach())
            elif entry.call and entry.call.watched:
                if layer and self._taped.evaluates and (tensor.ndim or not entry.outputs):
                    self.rows.layers.add_result(layer, path if several else "", tensor)
                self.tracker.narrow_rows(tensor, self._size)
                played.in_outputs += filter(None, [self.tracker.taint(tensor)])

    def _keep_arguments(self, objects: Contents) -> None:
        """They are about to get back the contents that the call first met."""
        for _, container in objects.containers():
            self._sandbox.log.keep(container, "an argument of the model")
        for generator in objects.generators():
            self._sandbox.add(generator, "an argument of the model")

    def _call(self, entry: Taped, args: Args, kwargs: Kwargs) -> list[tuple[str, torch.Tensor]]:
        call, table = entry.call, self.rows.table
        assert call
        is_module = isinstance(entry.function, nn.Module)
        layer = (
            self._layers.get(id(unwrapped(entry.function)))
            if isinstance(entry.function, nn.Module)
            else None
        )
        with contextlib.ExitStack() as stack:
            if call.objects:
                stack.callback(Contents(call.objects.containers(), sure=0).restore)
                call.objects.restore(self._resolved)
            self.draws.start_from(call.random_state)
            if call.repeats is not None:
                table.repeats = dict(call.repeats)
            elif call.watched and not self._taped.evaluates:
                table.suffix = _NO_ROWS
                stack.callback(setattr, table, "suffix", "")
            tensors = tensors_in(named_arguments(layer, args, kwargs))
            self._size = self._size or batch_size(tensor.shape for _, tensor in tensors)
            data = [(path, tensor) for path, tensor in tensors if path in call.batch]
            for _, tensor in tensors:
                self.tracker.mark_rows(tensor, self._size)
            for path, tensor in data:
                usual = path in self._taped.rows.sites.masked
                self.tracker.give(tensor, is_data=not usual)
            if self._measures:
                self.rows.layers.take_batch(data)
            stack.enter_context(isolation.in_mode(entry.function, call.training))
            with self.tracker:
                self._hooks.listen(not is_module)
                try:
                    result = self._sandbox.run(lambda: entry.function(*args, **kwargs))
                finally:
                    self._hooks.listen(False)
            return outputs_of(entry.function, args, result)

    def _function(
        self, entry: Taped, args: Args, kwargs: Kwargs, batch: MicroBatch
    ) -> list[tuple[str, torch.Tensor]]:
        if entry.drew_from:
            self.draws.set_generators(entry.drew_from)
        for place, line in entry.targets:
            self.tracker.give(args[place], is_data="target" not in self._taped.rows.sites.masked)
            if self._measures and entry.function not in STOCK_LOSSES:
                self.rows.layers.add_target(args[place], line)
        try:
            with self.tracker:
                result = self._sandbox.run(
                    lambda: self.function(entry.function, entry.function, args, kwargs)
                )
        except (NotReplayable, torch.OutOfMemoryError):
            raise
        except Exception as error:  # It may be the loop's own bookkeeping, which no loss needs.
            if batch.raised and not entry.outputs:
                raise
            raise _LeftOut from error
        return outputs_of(entry.function, args, result)

    def _resolved(self, nest: Any) -> Any:
        return nests.rebuilt(nest, Ref | Held, self._value)

    def _value(self, held: Ref | Held) -> torch.Tensor:
        if isinstance(held, Ref):
            if held not in self._values:
                raise _LeftOut
            return self._values[held]
        if (original := held.original()) is not None and id(
            original
        ) in self._taped.inventory.tensors:
            return original
        if id(held) not in self._given:
            copy = held.tensor.detach().to(held.device, copy=True)
            copy = self._change.data(copy, self._size) if self._change else copy
            self._given[id(held)] = copy.requires_grad_(held.requires_grad)
            self._writes.made(copy)
            self.tracker.mark_rows(copy, self._size)
        return self._given[id(held)]

    def _backward(self, batch: MicroBatch, played: Played) -> None:
        taped, tracker, values = self._taped, self.tracker, self._values
        losses = [values[ref] for ref in batch.losses if ref in values]
        played.in_losses += filter(None, map(tracker.taint, losses))
        if losses:
            played.loss = sum(float(private.local(loss).detach().sum()) for loss in losses) / (
                taped.scale or 1
            )
            self._own(tracker.loss, losses[0])
        pairs = zip(batch.losses, batch.gradients or (), strict=False)
        starts = [(values[ref], gradient) for ref, gradient in pairs if ref in values]
        # Where the loss is out of sight, what it sent back stands in for it.
        starts += [
            (values[n], g) for n, g in batch.kept.items() if n in values and g.isfinite().all()
        ]
        starts = [(t, torch.ones_like(t) if g is None else g) for t, g in starts if t.requires_grad]
        parameters = [parameter for parameter in taped.parameters if parameter.requires_grad]
        if not starts or not parameters:
            return
        self.rows.losses.decide(losses)
        scale = None if taped.scale is None else self.rows.meter.number(taped.scale)
        squares: list[float] = []
        with contextlib.ExitStack() as stack:
            self.rows.grad_outputs.open(self.rows.table, scale, None)
            stack.callback(self.rows.grad_outputs.close)
            for parameter in parameters:
                whole = self._gathered.get(id(parameter), parameter)
                stack.callback(whole.register_hook(self._taking(parameter, played, squares)).remove)
            # A reentrant checkpoint insists on accumulating. FSDP finds nothing left to exchange.
            accumulates = batch.reentrant or taped.ranks is not None
            for parameter in self._trainable if accumulates else ():
                hook = parameter.register_post_accumulate_grad_hook(
                    lambda p: setattr(p, "grad", None)
                )
                stack.callback(hook.remove)
            values.clear()
            del losses
            stack.enter_context(tracker)
            self._hooks.listen(self._change is not None)
            stack.callback(self._hooks.listen, False)
            outputs, gradients = zip(*starts, strict=True)
            inputs = () if accumulates else parameters
            # The model may hold a tensor with a graph of the loop's, which must not be freed.
            nodes = private.nodes_behind(outputs, math.inf)
            keeps = any(private.node_number(node) <= self._older_nodes for node in nodes)
            self._sandbox.run(lambda: private.run_engine(outputs, gradients, inputs, keeps))
        played.gradient_norm = math.sqrt(sum(squares)) / (taped.scale or 1)

    def _taking(
        self, parameter: torch.Tensor, played: Played, squares: list[float]
    ) -> Callable[[torch.Tensor | None], torch.Tensor | None]:
        """A second set of gradients would not fit, so each is dropped as soon as it is seen."""
        weight, scale = self._taped.inventory.measured.get(id(parameter)), self._taped.scale or 1

        def take(gradient: torch.Tensor) -> torch.Tensor | None:
            if (taint := self.tracker.taint(gradient)) and weight:
                name = self._taped.owner.row_name(f"{GROUP}/{weight.name}", "gradient")
                played.in_gradients.append(taint.through(name))
            if taint or self._change:
                (row,) = finding.measure_exactly([gradient])
                squares.append(math.nan if stats.non_finite(row) else row[stats.NORM] ** 2)
                row[stats.NORM] /= scale
                played.gradients[id(parameter)] = row
            is_plain = not gradient.is_sparse and not private.is_sharded(gradient)
            return gradient.new_zeros(()).expand(gradient.shape) if is_plain else None

        return lambda gradient: None if gradient is None else self._own(take, gradient)
