"""Sees each op of a replay, and follows non-finite values from their origin to what they reach.

It holds no tensor of the replay's, so a replay needs the memory that the step did. What an op's
operands were is found by running it all once more, with that op among the `wanted`.
"""

import dataclasses
import enum
import math
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.multiprocessing.reductions import StorageWeakRef

from tb_nan_plugin.diagnosis.frameworks.base import OpFacts, OpKind
from tb_nan_plugin.diagnosis.frameworks.pytorch import OLD_MEMORY, PYTORCH
from tb_nan_plugin.format.notes import RowName
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.replay import batch_rows, row_losses, taints
from tb_nan_plugin.recording.replay.batch_rows import Labels
from tb_nan_plugin.recording.replay.nodes import BATCH, Node
from tb_nan_plugin.recording.replay.observer import Observer
from tb_nan_plugin.recording.replay.row_losses import Term
from tb_nan_plugin.recording.replay.sandbox.sandbox import unfollowed
from tb_nan_plugin.recording.replay.source_lines import SourceLine
from tb_nan_plugin.recording.replay.taints import Event, Nature, Parent, Taint
from tb_nan_plugin.recording.replay.values import Kinds, peak_of
from tb_nan_plugin.recording.torch.guard.cluster import Meeting
from tb_nan_plugin.recording.torch.hooks import nests, private
from tb_nan_plugin.recording.torch.hooks.calls import Args, Kwargs, name_of
from tb_nan_plugin.recording.torch.hooks.lines import nearest_line
from tb_nan_plugin.recording.torch.hooks.patches import Function
from tb_nan_plugin.recording.torch.interpreter import looks
from tb_nan_plugin.recording.torch.interpreter.batch_rows import (
    Spacing,
    axes_of,
    follow_moved,
    moved_argument,
)
from tb_nan_plugin.recording.torch.interpreter.isolation import Isolation
from tb_nan_plugin.recording.torch.interpreter.values import DeviceValues, numbers

RAW_KERNEL = "a custom kernel"

_SELECTS = ("aten::where", "aten::masked_fill")
_POINTWISE = ("aten::_to_copy", "aten::copy", *_SELECTS)  # but not tagged so
_SAME_VALUES = ("aten::_unsafe_view", "aten::detach", "aten::_local_scalar_dense")
_IGNORE_FIRST_OPERAND = ("aten::copy", "aten::fill", "aten::zero")
_WAITS = ("::wait_tensor", "::_wrap_tensor_autograd")  # for a collective's result
_LATELY = 12  # ops
_UNREDUCED = 0  # of the argument `reduction`


class Follows(enum.Enum):
    NOTHING = enum.auto()
    NON_FINITE = enum.auto()
    ROW_LOSSES = enum.auto()


class Site(NamedTuple):
    """A call in the source. `places` has, for each operand of an op, the argument that it is."""

    function: Function
    line: SourceLine
    places: tuple[int | None, ...] = ()


@dataclass
class _Storage:
    reference: StorageWeakRef  # keeps its id from being used again
    taint: Taint | None = None
    spacing: Spacing | None = None
    producer: Node | None = None
    is_data: bool = False
    name: str | None = None  # of a weight
    unwritten: bool = False  # as far as the dispatcher knows
    exempt: bool = False  # An attention kernel pads its further results with Inf.
    # It has been written only in part, and the rest is from before the call, or from `empty`.
    has_old_part: bool = False
    shares: Floats | None = None

    @property
    def source(self) -> str | None:
        return self.name or (BATCH if self.is_data or self.spacing else None)


@dataclass
class Trail:
    """What is kept of one micro-batch."""

    numbers: dict[Node, int] = field(default_factory=dict)
    seen: dict[int, looks.Seen] = field(default_factory=dict)  # of the wanted ops
    spots: dict[Node, looks.Spot] = field(default_factory=dict)  # of origin ops with large results
    observer: Observer = field(default_factory=Observer)
    weights: dict[Event, str] = field(default_factory=dict)  # the arrivals of non-finite weights
    score_labels: dict[Node, Labels] = field(default_factory=dict)  # of the `REFUSING`
    raised: tuple[Node, looks.Seen] | None = None  # one of those that did


class Tracker(private.DispatchMode):
    """`layer` gives the layer that is running."""

    supports_higher_order_operators = True

    def __init__(
        self, isolation: Isolation, layer: Callable[[], str | None], ranks: Meeting | None = None
    ) -> None:
        super().__init__()
        self.is_hidden = False  # The ops that come are no part of the model.
        self._ranks = ranks
        self.line = SourceLine()  # of the tape's entry, for ops with no line of the user's below it
        self.call: tuple[Site, Args] | None = None  # the function that is running
        self.kernel_operands: Sequence[torch.Tensor] | None = None  # inside a custom Function
        self._sandbox, self._writes, self._draws = isolation
        self._layer = layer
        self._raised: int | None = None  # the id of the last exception that an op raised itself
        self.begin(Follows.NOTHING)

    def begin(
        self, follows: Follows, wanted: Collection[int] = (), spot: looks.Spot | None = None
    ) -> None:
        """For each micro-batch. Ops are `wanted` by their number in it, and looked at in `spot`."""
        self.follows, self._wanted, self._spot, self._count = follows, wanted, spot, 0
        self.trail = Trail()
        self._latest: tuple[Taint, int] | None = None  # a bad value, and when it was read
        self._storages: dict[int, _Storage] = {}
        self._forward: dict[int, Node] = {}  # by the number of the autograd node
        self._met: dict[Node, dict[torch.Size, Labels]] = {}  # of its operands and results

    def give(self, tensor: torch.Tensor, *, is_data: bool, name: str | None = None) -> None:
        """Takes a tensor from outside. An Inf in it is a mask, unless it `is_data`."""
        if self.follows is not Follows.NOTHING and (storage := self._storage(tensor)):
            storage.is_data, storage.name = storage.is_data or is_data, name

    def mark_rows(self, tensor: torch.Tensor, rows: int | None) -> None:
        tensor = private.local(tensor)
        storage = self._storage(tensor) if tensor.layout is torch.strided else None
        if storage and not storage.spacing and rows and tensor.shape[:1] == (rows,):
            storage.spacing = Spacing.of(tensor, batch_rows.first_axis(tensor.shape))

    def narrow_rows(self, output: torch.Tensor, rows: int | None) -> None:
        """Ops such as packing hide the rows, but a model's output is in the batch's order."""
        output = private.local(output)
        storage, taint, values = self._storage(output), self.taint(output), numbers(output)
        if storage and not storage.spacing and taint and taint.rows and output.shape[:1] == (rows,):
            assert values is not None
            bad = DeviceValues(values, batch_rows.first_axis(values.shape)).rows(Kinds.ALL)
            storage.taint = dataclasses.replace(
                taint, rows=taint.rows & (bad or set()) or taint.rows
            )

    def taint(self, tensor: torch.Tensor) -> Taint | None:
        """It looks at the values, whatever is known of them."""
        parent = (
            private.unobserved(self._parent, tensor, True)
            if self.follows is Follows.NON_FINITE
            else None
        )
        return parent.taint if parent and parent.values.kinds else None

    def loss(self, tensor: torch.Tensor) -> None:
        """The backward pass is about to start from it."""
        if self.follows is Follows.ROW_LOSSES and (term := self._term(tensor)):
            self.trail.observer.loss("loss", term)

    def recorded(self, name: RowName, tensor: torch.Tensor) -> None:
        """The tensor has a row."""
        if (storage := self._storage(tensor)) and (taint := self.taint(tensor)):
            onward = self.trail.observer.recorded(name, taint)
            storage.taint = storage.taint if taint.nature is Nature.MASK else onward

    def bad_just_read(self) -> Taint | None:
        """What a check that raised has most likely looked at."""
        return (
            self._latest[0] if self._latest and self._count - self._latest[1] <= _LATELY else None
        )

    def __torch_dispatch__(
        self, op: private.Op, types: Sequence[type], args: Args = (), kwargs: Kwargs | None = None
    ) -> Any:
        if types and private.runs_on_shards(types):
            return NotImplemented
        return unfollowed(self._dispatch, op, args, kwargs or {})

    def _dispatch(self, op: private.Op, args: Args, kwargs: Kwargs) -> Any:
        name = private.op_name(op)
        self._sandbox.check()
        if private.is_inferring_shapes() or name.endswith(_WAITS):
            return op(*args, **kwargs)
        if is_collective(name):
            self._meet(name, args)
        if self.is_hidden:
            return op(*args, **kwargs)
        if getattr(op, "is_view", False) and name != "aten::lift_fresh" or name in _SAME_VALUES:
            return op(*args, **kwargs)
        try:
            with private.no_function_modes():
                return self._run(op, name, args, kwargs)
        except Exception as error:
            if id(error) != self._raised:
                self._sandbox.fail(error)
            raise

    def _meet(self, name: str, args: Args) -> None:
        if self._ranks is None:
            self._sandbox.stop("the model exchanges tensors with other processes as it runs")
        # Only where each rank sends each other a part of its own may their sizes differ.
        sizes = (
            []
            if "all" in name.partition("_to_")[2] or "alltoall" in name
            else [t.numel() for _, t in nests.tensors(args)]
        )
        if not self._ranks.meet(f"{name} {sizes}"):
            self._sandbox.stop("another rank could not go on with the replay")

    def _run(self, op: private.Op, name: str, args: Args, kwargs: Kwargs) -> Any:
        self._count += 1
        arguments = private.op_arguments(op, args, kwargs)
        written = [
            t for key in private.written_arguments(op) for _, t in nests.tensors(arguments.get(key))
        ]
        for tensor in written:
            self._writes.before_write(tensor)
        pointwise = name in _POINTWISE or name.startswith("aten::_foreach_")
        pointwise = pointwise or torch.Tag.pointwise in getattr(op, "tags", ())
        given = [tensor for _, tensor in nests.tensors(arguments)]
        pointwise = pointwise and not any(tensor.is_sparse for tensor in given)
        if self._count in self._wanted:
            seen = looks.Seen.before(name, arguments, pointwise, self._spot)
            self.trail.seen[self._count] = seen
        node, parents = None, []
        if self.follows is not Follows.NOTHING:
            node = self._node(name, arguments, pointwise)
            read = self._read_by(name, arguments, written)
            parents = self._parents(read, written, every=False)
        try:
            result = self._call(op, args, kwargs, arguments)
        except Exception as error:
            self._raised = id(error)
            if node and name in looks.REFUSING:
                self.trail.raised = (node, looks.Seen.before(name, arguments, pointwise, None))
            raise
        made = [t for _, t in nests.tensors(result) if not any(t is one for one in written)]
        for tensor in made:
            if not any(private.is_alias(tensor, one) for one in given):
                self._writes.made(tensor)
        if self._count in self._wanted:
            self.trail.seen[self._count].after([*made, *written])
        for place, output in enumerate([*made, *written] if node else ()):
            assert node
            further = place > 0 and ("scaled_dot_product" in name or "attention" in name)
            if storage := self._storage(output):
                storage.exempt = further and "backward" not in name
                unread = [t for t in read if not any(t is one for one in written)]
                self._after(node, op, arguments, output, storage, parents, unread)
        return result

    def _call(self, op: private.Op, args: Args, kwargs: Kwargs, arguments: Kwargs) -> Any:
        if is_collective(private.op_name(op)):
            private.finish_collective(result := op(*args, **kwargs))
            return result
        op, generator = self._draws.redirected(op, arguments)
        is_custom = private.is_plain(op) and op.namespace != "aten"
        if is_custom or any(private.is_wrapper(t) for _, t in nests.tensors(arguments)):
            # It may be the user's own Python.
            return self._sandbox.run(lambda: op(*args, **kwargs | generator))
        return op(*args, **kwargs | generator)

    def _node(self, name: str, arguments: Kwargs, pointwise: bool) -> Node:
        own = nearest_line()
        line = own if own.file else self.line._replace(library=own.library or self.line.library)
        name = name.replace("::_foreach_", "::")
        if name == "aten::scalar_tensor" and self.call and arguments["s"] != arguments["s"]:
            # An op made of others, such as logdet, answers NaN outside its domain by picking it.
            name = f"aten::{name_of(self.call[0].function)}"
        node = Node(name, PYTORCH.op(name), line, self._layer(), pointwise, name in _SELECTS)
        self.trail.numbers[node] = self._count
        operands = looks.operands_of(arguments, pointwise)
        storages = [
            self._storage(one) if isinstance(one, torch.Tensor) else None for one in operands
        ]
        node.producers = tuple(storage.producer if storage else None for storage in storages)
        node.sources = tuple(storage.source if storage else None for storage in storages)
        node.constants = tuple(one for one in operands if not isinstance(one, torch.Tensor))
        running = private.running_node()
        if running is None or private.is_recomputing(sys._getframe()):
            self._forward.setdefault(private.latest_node_number(), node)
            if self.call:
                node.site = self.call[0]._replace(places=tuple(map(self._place, storages)))
            if node.selects:
                node.mark_selected()
        else:
            node.forward = self._forward.get(private.node_number(running))
            if own.file or node.forward is None:  # A backward written by hand speaks for itself.
                layer = node.forward.layer if node.forward else node.layer
                node.forward = dataclasses.replace(node, layer=layer, forward=None)
                self.trail.numbers[node.forward] = self._count
        if name in looks.REFUSING:
            name = "indices" if node.facts.kind is OpKind.LOOKUP else "self"
            self.trail.score_labels[node] = self._labels(arguments[name])
        return node

    def _place(self, storage: _Storage | None) -> int | None:
        """Which argument of the running function an operand is, or is a cast of."""
        assert self.call
        for place, one in enumerate(self.call[1]) if storage else ():
            if isinstance(one, torch.Tensor) and self._storage(one) is storage:
                return place
        producer = storage.producer if storage else None
        if producer and producer.facts.kind is OpKind.CAST and isinstance(producer.site, Site):
            return producer.site.places[0] if producer.site[:2] == self.call[0][:2] else None
        return None

    def _read_by(
        self, name: str, arguments: Kwargs, written: list[torch.Tensor]
    ) -> list[torch.Tensor]:
        """What is only overwritten may hold anything, as fresh memory does."""
        if name.endswith("_like") or name.startswith("aten::new_"):
            return []
        skipped = ("out", "self") if name in _IGNORE_FIRST_OPERAND else ("out",)
        tensors = (
            t for k, one in arguments.items() if k not in skipped for _, t in nests.tensors(one)
        )
        blank = [t for t in written if (storage := self._storage(t)) and storage.unwritten]
        return [tensor for tensor in tensors if not any(tensor is one for one in blank)]

    def _parents(
        self, read: Sequence[torch.Tensor], written: Sequence[torch.Tensor], every: bool
    ) -> list[Parent]:
        if self.follows is not Follows.NON_FINITE:
            return []
        found = ((self._parent(tensor, every), tensor) for tensor in read)
        return [
            dataclasses.replace(parent, overwritten=any(tensor is one for one in written))
            for parent, tensor in found
            if parent
        ]

    def _after(
        self,
        node: Node,
        op: private.Op,
        arguments: Kwargs,
        output: torch.Tensor,
        storage: _Storage,
        parents: list[Parent],
        read: Sequence[torch.Tensor],
    ) -> None:
        whole = output.is_sparse or output.nbytes >= output.untyped_storage().nbytes()
        labels = self._labels(output)
        if labels is None and output.layout is torch.strided:
            labels = self._labels_of_output(node, op, arguments, output)
        if labels is not None:
            storage.spacing = storage.spacing or Spacing.of(output, labels)
            self._met.setdefault(node, {})[output.shape] = labels
        is_old = storage.producer is None or storage.has_old_part
        storage.has_old_part, storage.producer = is_old and not whole, node
        storage.unwritten = "empty" in node.type or (storage.unwritten and not whole)
        found = numbers(output)
        if found is not None and "empty" in node.type and self.follows is Follows.NON_FINITE:
            storage.has_old_part = bool(DeviceValues(found, None).kinds)
        if found is None or "empty" in node.type or storage.exempt:
            return
        if self.follows is Follows.ROW_LOSSES:
            if labels is None and not node.forward:
                storage.shares = self._shares(node, op, arguments, read, found)
            return
        values = DeviceValues(found, labels)
        if math.isnan(node.low):
            node.dtype = str(output.dtype).removeprefix("torch.")
        if values.kinds and not parents:  # Something unseen may have written to an operand.
            parents = self._parents(read, (), every=True)
        taint = self.trail.observer.op(
            node, values, parents, on_purpose=_on_purpose(node, arguments)
        )
        if taint and taint.event.node is node and looks.is_large(found) and values.kinds:
            self.trail.spots.setdefault(node, looks.Spot(values.first_bad(), found.shape))
        if whole or (taint and not (storage.taint and storage.taint.is_bad)):
            storage.taint = taint

    def _storage(self, tensor: torch.Tensor) -> _Storage | None:
        """A sparse tensor is known by its values, and a sharded one by this rank's."""
        tensor = private.unobserved(private.local, tensor)
        if tensor.is_sparse:
            tensor = private.unobserved(private.sparse_values, tensor)
        if tensor.layout is not torch.strided or tensor.is_nested:
            return None
        key = private.storage_id(tensor)
        if key not in self._storages:
            self._storages[key] = _Storage(StorageWeakRef(tensor.untyped_storage()))
        return self._storages[key]

    def _labels(self, tensor: torch.Tensor) -> Labels:
        storage = self._storage(tensor) if tensor.layout is torch.strided else None
        return (
            storage.spacing.labels(private.local(tensor)) if storage and storage.spacing else None
        )

    def _term(self, tensor: torch.Tensor) -> Term | None:
        storage, found = self._storage(tensor), numbers(tensor)
        if storage is None or found is None:
            return None
        return Term(DeviceValues(found, self._labels(tensor)), storage.shares)

    def _shares(
        self,
        node: Node,
        op: private.Op,
        arguments: Kwargs,
        read: Sequence[torch.Tensor],
        result: torch.Tensor,
    ) -> Floats | None:
        terms = list(filter(None, map(self._term, read)))
        if node.facts.of_losses:
            each = nests.tensors(op(**{**arguments, "reduction": _UNREDUCED}))[0][1]
            terms = [Term(DeviceValues(each, self._labels_of_output(node, op, arguments, each)))]
        elif node.facts.signs and terms[1:] and (shares := terms[1].shares) is not None:
            terms[1] = terms[1]._replace(shares=shares * arguments.get("alpha", 1))
        return row_losses.shares_of(node.facts, terms, DeviceValues(result, None))

    def _parent(self, tensor: torch.Tensor, every: bool) -> Parent | None:
        """Unless `every`, what an op has made finite is taken to be so still."""
        storage = self._storage(tensor)
        if storage is None or storage.exempt:
            return None
        if storage.producer and not (storage.taint or storage.unwritten or every):
            return None
        if (found := numbers(tensor)) is None:
            return None
        values = DeviceValues(found, self._labels(tensor))
        if values.kinds and not storage.taint:
            is_old = storage.has_old_part and self.kernel_operands is None
            if storage.producer is None or (is_old and (storage.name or storage.is_data)):
                storage.taint = self._arrival(storage, values)
            elif is_old and "empty" not in storage.producer.type:
                storage.taint = self._never_written(storage.producer, values)
            else:
                storage.taint = self._written_unseen(storage, values)
        if not storage.taint or not (
            values.kinds or taints.is_huge(peak_of(values), str(found.dtype).removeprefix("torch."))
        ):
            return None
        if storage.taint.is_bad:
            self._latest = (storage.taint, self._count)
        return Parent(values, storage.taint)

    def _arrival(self, storage: _Storage, values: DeviceValues) -> Taint | None:
        taint = taints.given(values, is_data=storage.is_data)
        if taint and storage.name:
            self.trail.weights[taint.event] = storage.name
        return taint

    def _never_written(self, writer: Node, values: DeviceValues) -> Taint | None:
        """In the part of a cache that `writer` has left as it was."""
        line = nearest_line()
        node = Node(
            OLD_MEMORY,
            PYTORCH.op(OLD_MEMORY),
            line if line.file else writer.line,
            writer.layer,
            False,
        )
        node.dtype = writer.dtype
        return taints.taint_of(node, values, (), on_purpose=Kinds.NAN not in values.kinds)

    def _written_unseen(self, storage: _Storage, values: DeviceValues) -> Taint | None:
        """By a kernel that goes past the dispatcher, as Triton's do. It may only hand a NaN on."""
        assert storage.producer
        operands, self.kernel_operands = self.kernel_operands, None
        if operands is not None:
            others = [tensor for tensor in operands if self._storage(tensor) is not storage]
            parents, self.kernel_operands = self._parents(others, (), every=False), operands
        else:
            live = [
                s.taint for s in self._storages.values() if s.taint and not s.reference.expired()
            ]
            parents = [Parent(values, taint) for taint in live if taint.is_bad]
        producer = storage.producer
        line = producer.line if storage.unwritten or not self.line.file else nearest_line()
        node = Node(
            RAW_KERNEL,
            OpFacts(OpKind.OTHER),
            line if line.file else producer.line,
            producer.layer,
            False,
        )
        node.dtype = str(values.numbers.dtype).removeprefix("torch.")
        if producer.forward:
            node.forward = dataclasses.replace(node, layer=producer.forward.layer)
        elif operands is not None:
            node.layer = self._layer()
        return taints.taint_of(node, values, parents)

    def _labels_of_output(
        self, node: Node, op: private.Op, arguments: Kwargs, output: torch.Tensor
    ) -> Labels:
        if is_collective(node.type) and "all_reduce" not in node.type:
            return None
        if node.facts.kind is OpKind.ALIGNMENT and not node.forward:
            return batch_rows.first_axis(output.shape)
        operands = [(key.split(":")[1], t, self._labels(t)) for key, t in nests.tensors(arguments)]
        known = [(key, tensor, own) for key, tensor, own in operands if own is not None]
        self._met.setdefault(node, {}).update((t.shape, own) for _, t, own in reversed(known))
        # A gradient has the rows of the tensor that it is for.
        of_forward = self._met.get(node.forward, {}).get(output.shape) if node.forward else None
        moved = moved_argument(node.type, arguments, operands[0][2]) if operands else None
        if moved and any(key == moved for key, _, _ in known):
            if of_forward is not None:
                return of_forward
            return follow_moved(op, arguments, moved, self._labels, output)

        def placed(key: str, labels: np.ndarray) -> Labels:
            ranks = labels.ndim, output.ndim
            axes = (
                batch_rows.pointwise(*ranks)
                if node.pointwise
                else axes_of(node.type, arguments, key, *ranks)
            )
            return batch_rows.placed(labels, axes, output.shape)

        return batch_rows.finest([*(placed(key, own) for key, _, own in known), of_forward])


private.pass_attention_to(Tracker)


def is_collective(op: str) -> bool:
    return "c10d" in op


def _on_purpose(node: Node, arguments: Kwargs) -> bool:
    if node.facts.kind is OpKind.DETERMINANT:
        return False
    constants = (value for value in arguments.values() if isinstance(value, float))
    return node.type == "aten::lift_fresh" or not all(map(math.isfinite, constants))
