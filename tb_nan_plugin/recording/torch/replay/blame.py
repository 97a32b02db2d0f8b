"""Sees each op of a replay, and follows non-finite values from their birth to what they reach."""

import dataclasses
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from tb_nan_plugin.recording.adapter import NotReplayable
from tb_nan_plugin.recording.torch import nests, private
from tb_nan_plugin.recording.torch.replay import batch_rows, births, taints
from tb_nan_plugin.recording.torch.replay.batch_rows import Axis, Spacing
from tb_nan_plugin.recording.torch.replay.births import OpRun
from tb_nan_plugin.recording.torch.replay.taints import Event, Kinds, Nature, Parent, Taint
from tb_nan_plugin.recording.torch.sheet import Probe
from tb_nan_plugin.recording.torch.source_lines import Line, nearest_line

_POINTWISE = ("aten::_to_copy", "aten::copy", *taints.SELECTS)  # but not tagged so
_SAME_VALUES = ("aten::_unsafe_view", "aten::detach", "aten::_local_scalar_dense")
_IGNORE_FIRST_OPERAND = ("aten::copy", "aten::fill", "aten::zero")
_HOPS_TO_SELECT = 4


@dataclass
class _Storage:
    reference: StorageWeakRef  # keeps its id from being used again
    made_here: bool
    taint: Taint | None = None
    spacing: Spacing | None = None
    maker: OpRun | None = None


class Blame(private.DispatchMode):
    """`layer` gives the layer that is running. Call `undo` at the end."""

    def __init__(self, layer: Callable[[], str | None]) -> None:
        super().__init__()
        self.line = Line()  # of the tape's entry, for ops with no line of the user's below it
        self.harmless: set[Probe] = set()
        self._layer = layer
        self._storages: dict[int, _Storage] = {}
        self._forward: dict[int, OpRun] = {}  # by the number of the autograd node
        self._undoings: list[Callable[[], object]] = []

    def give(self, tensor: torch.Tensor, *, is_data: bool, rows: int | None = None) -> None:
        """Takes a tensor from outside. An Inf in it is a mask, unless it `is_data`."""
        if storage := self._storage(tensor):
            self.mark_rows(tensor, rows)
            storage.taint = private.unobserved(self._given, tensor, is_data)

    def mark_rows(self, tensor: torch.Tensor, rows: int | None) -> None:
        storage = self._storage(tensor)
        if storage and not storage.spacing and rows and tensor.shape[:1] == (rows,):
            storage.spacing = Spacing(tensor.stride(0), rows)

    def narrow_rows(self, output: torch.Tensor, rows: int | None) -> None:
        """Ops such as packing hide the rows, but a model's output is in the batch's order."""
        storage, taint = self._storage(output), self.taint(output)
        if storage and not storage.spacing and taint and taint.rows and output.shape[:1] == (rows,):
            harmed = taint.rows & Axis(0, 1, len(output)).rows(~output.isfinite())
            storage.taint = dataclasses.replace(taint, rows=harmed or taint.rows)

    def taint(self, tensor: torch.Tensor) -> Taint | None:
        parent: Parent | None = private.unobserved(self._parent, tensor)
        return parent.taint if parent else None

    def recorded(self, probe: Probe, tensor: torch.Tensor) -> None:
        """The tensor has a row."""
        storage, taint = self._storage(tensor), self.taint(tensor)
        if storage and taint and taint.nature is Nature.HARM:
            storage.taint = dataclasses.replace(taint, carriers=taint.carriers | {probe})
        elif taint:
            self.harmless.add(probe)

    def undo(self) -> None:
        """Puts back what the ops wrote to tensors and generators that were there before."""
        while self._undoings:
            self._undoings.pop()()

    def __torch_dispatch__(
        self, op: private.Op, types: object, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs, name = kwargs or {}, private.op_name(op)
        if "c10d" in name:
            raise NotReplayable("the model exchanges tensors with other processes as it runs")
        if op.is_view and name != "aten::lift_fresh" or name in _SAME_VALUES:
            return op(*args, **kwargs)
        with torch.no_grad():
            ran, written = self._before(op, name, private.op_arguments(op, args, kwargs))
            operands = [
                (key.split(":")[1], tensor, self._axis(tensor))
                for key, tensor in nests.tensors(private.op_arguments(op, args, kwargs))
            ]
            skipped = 1 if name in _IGNORE_FIRST_OPERAND or name.endswith("_like") else 0
            parents = [p for _, t, _ in operands[skipped:] if (p := self._parent(t))]
            parents = [
                dataclasses.replace(p, values=p.values.clone()) if written else p for p in parents
            ]
        result = op(*args, **kwargs)
        with torch.no_grad():
            made = [tensor for _, tensor in nests.tensors(result)]
            for output in {id(tensor): tensor for tensor in (*made, *written)}.values():
                self._after(ran, output, operands, parents, any(output is t for t in written))
        if not ran.pointwise:
            ran.arguments = {}
        return result

    def _before(
        self, op: private.Op, name: str, arguments: dict[str, Any]
    ) -> tuple[OpRun, list[torch.Tensor]]:
        written = []
        for key in private.written_arguments(op):
            targets = [tensor for _, tensor in nests.tensors(arguments.get(key))]
            if targets:
                arguments[key] = nests.rebuilt(arguments[key], torch.Tensor, self._before_writing)
                written += targets
        if isinstance(generator := arguments.get("generator"), torch.Generator):
            state = generator.get_state()
            self._undoings.append(lambda: generator.set_state(state))
        pointwise = torch.Tag.pointwise in op.tags or name in _POINTWISE
        pointwise &= not any(tensor.is_sparse for _, tensor in nests.tensors(arguments))
        own = nearest_line(sys._getframe())
        line = own if own.file else self.line._replace(library=own.library or self.line.library)
        ran = OpRun(name, arguments, pointwise, line, self._layer())
        node = private.running_node()
        if node is None or private.is_recomputing(sys._getframe()):
            self._forward.setdefault(private.latest_node_number(), ran)
            makers = (s.maker for t in ran.tensors() if (s := self._storage(t)) and s.maker)
            ran.feeders = [maker for maker in makers if maker.pointwise] if pointwise else []
            if name in taints.SELECTS:
                _mark_selected(ran, _HOPS_TO_SELECT)
        else:
            ran.forward = self._forward.get(private.node_number(node))
            if own.file or ran.forward is None:  # A backward written by hand speaks for itself.
                layer = ran.forward.layer if ran.forward else ran.layer
                ran.forward = dataclasses.replace(ran, layer=layer, forward=None)
        return ran, written

    def _before_writing(self, tensor: torch.Tensor) -> torch.Tensor:
        before, storage = tensor.detach().clone(), self._storage(tensor)
        if storage and not storage.made_here:
            self._undoings.append(lambda: tensor.data.copy_(before))
        return before

    def _after(
        self,
        ran: OpRun,
        output: torch.Tensor,
        operands: list[tuple[str, torch.Tensor, Axis | None]],
        parents: list[Parent],
        in_place: bool,
    ) -> None:
        storage = self._storage(output, made_here=not in_place)
        if output.is_sparse:
            output = private.sparse_values(output)
        if storage is None or "empty" in ran.name:
            return
        axis = self._axis(output) or _axis_of_output(ran, output, operands)
        if axis:
            storage.spacing = storage.spacing or axis.spacing(output)
            ran.axes[output.shape] = axis
        storage.maker = ran
        taint = taints.taint_of(ran, output, parents, axis)
        partial = output.numel() * output.element_size() < output.untyped_storage().nbytes()
        if not partial or (taint and not (storage.taint and storage.taint.nature is Nature.HARM)):
            storage.taint = taint

    def _storage(self, tensor: torch.Tensor, made_here: bool = False) -> _Storage | None:
        """A sparse tensor is known by its values."""
        if tensor.is_sparse:
            tensor = private.sparse_values(tensor)
        if tensor.layout is not torch.strided or tensor.is_nested:
            return None
        key = private.storage_id(tensor)
        if key not in self._storages:
            self._storages[key] = _Storage(StorageWeakRef(tensor.untyped_storage()), made_here)
        return self._storages[key]

    def _axis(self, tensor: torch.Tensor) -> Axis | None:
        storage = self._storage(tensor) if tensor.layout is torch.strided else None
        return batch_rows.axis_of(tensor, storage.spacing) if storage else None

    def _parent(self, tensor: torch.Tensor) -> Parent | None:
        storage = self._storage(tensor)
        if storage is None or (storage.maker and not storage.taint):
            return None
        tensor = (private.sparse_values(tensor) if tensor.is_sparse else tensor).detach()
        if not (kinds := taints.kinds_of(tensor)):
            return None
        storage.taint = storage.taint or self._given(tensor, False)
        return Parent(tensor, kinds, storage.taint) if storage.taint else None

    def _given(self, tensor: torch.Tensor, is_data: bool) -> Taint | None:
        if tensor.layout is not torch.strided or not (kinds := taints.kinds_of(tensor.detach())):
            return None
        axis = self._axis(tensor)
        nature = Nature.HARM if is_data or Kinds.NAN in kinds else Nature.MASK
        return Taint(Event(None), nature, axis.rows(~tensor.isfinite()) if axis else None)


def _axis_of_output(
    ran: OpRun, output: torch.Tensor, operands: list[tuple[str, torch.Tensor, Axis | None]]
) -> Axis | None:
    if ran.name == births.ALIGNMENT:
        return Axis(0, 1, len(output))
    for name, tensor, axis in operands:
        if axis:
            ran.axes[tensor.shape] = axis
            found = batch_rows.follow(
                ran.name, ran.arguments, name, tensor, axis, output, ran.pointwise
            )
            if found:
                return found
    # A gradient has the rows of the tensor that it is for.
    return ran.forward.axes.get(output.shape) if ran.forward else None


def _mark_selected(ran: OpRun, hops: int) -> None:
    for feeder in ran.feeders if hops else ():
        feeder.feeds_select = True
        _mark_selected(feeder, hops - 1)
