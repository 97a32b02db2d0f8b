"""Tells the replay engine of each op that the interpreter runs, and measures the probed tensors."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.frameworks.tensorflow import POINTWISE, TENSORFLOW
from tb_nan_plugin.format.notes import OriginOp, RowName
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.replay import origin_ops, row_losses, taints
from tb_nan_plugin.recording.replay.nodes import BATCH, Node
from tb_nan_plugin.recording.replay.observer import Observer
from tb_nan_plugin.recording.replay.producers import LARGEST_KEPT, OpValues
from tb_nan_plugin.recording.replay.taints import Event, Parent, Taint
from tb_nan_plugin.recording.replay.values import ArrayValues, Kinds
from tb_nan_plugin.recording.tensorflow import measure as kernel
from tb_nan_plugin.recording.tensorflow.base.cells import Cell
from tb_nan_plugin.recording.tensorflow.base.graph_walk import components, is_symbolic
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import (
    EagerTensor,
    op_id,
    tf,
    variable_spec,
)
from tb_nan_plugin.recording.tensorflow.interpreter import batch_rows, looks
from tb_nan_plugin.recording.tensorflow.interpreter.values import (
    ForwardRuns,
    Value,
    Values,
    is_inexact,
    needed,
    numbers,
)
from tb_nan_plugin.recording.tensorflow.measure.subjects import Extras, Measurable, subject
from tb_nan_plugin.recording.tensorflow.step.effects import reaches_outside
from tb_nan_plugin.recording.tensorflow.step.program import Program
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe

Seen = dict[tuple[str, str], Kinds]  # by tensor name and op type

_MOST_KEPT_BYTES = 8 << 20
_SELECTS = ("Select", "SelectV2")
_READS = ("ReadVariableOp", "ResourceGather", "ResourceGatherNd")
_CONTAINERS = ("TensorList", "Optional", "ReadVariableOp")


class Blame:
    """`healthy` is what another Blame saw in a step that did not fail.

    A forward op's inputs are kept for its backward ops while they are few, or if it is the `focus`.
    With `follows_shares`, each value that sums over the batch's rows gets their shares.
    """

    def __init__(
        self,
        program: Program,
        healthy: Seen,
        focus: tf.Operation | None = None,
        *,
        follows_shares: bool = False,
    ) -> None:
        self.observer, self._follows_shares = Observer(), follows_shares
        self.unseen: dict[Event, tf.Operation] = {}  # origin ops whose forward inputs were not kept
        self._focus, self._room = focus, _MOST_KEPT_BYTES
        self.seen: Seen = {}
        self.taints: dict[Probe, Taint] = {}
        self.measured: dict[Probe, list[Floats]] = defaultdict(list)
        self.arrivals: dict[Event, tuple[tf.Operation, tf.Tensor]] = {}  # of data
        self._origin_ops: dict[Event, tuple[tf.Operation, OriginOp]] = {}
        self._program, self._healthy, self._origins = program, healthy, program.trace.origins
        self._captured = {inner.op for _, inner in program.captures}
        self._differentiated = {call.op for call in self._origins.gradient_calls}
        self._forward = ForwardRuns[tuple[Node, list[tf.Tensor]]]()
        self._starts: dict[tf.Operation, list[Probe]] = defaultdict(list)
        self._ends: dict[tf.Operation, list[Probe]] = defaultdict(list)
        for probe in program.trace.probes:
            parts = [p for p in components(probe.value) if not isinstance(p, EagerTensor)]
            if parts:
                self._starts[parts[0].op].append(probe)
                self._ends[max((part.op for part in parts), key=op_id)].append(probe)

    def origin_op(self, event: Event) -> OriginOp | None:
        """None if the value came in with the batch or a variable."""
        if event not in self._origin_ops:
            return None
        op, origin_op = self._origin_ops[event]
        unselected = origin_op.unselected or event.unselected
        return replace(
            origin_op,
            unselected=unselected,
            layer=origin_op.layer or self._origins.regularized_layer(op),
        )

    def keeps(self, op: tf.Operation) -> Sequence[tf.Tensor]:
        """Tensors, beyond its inputs, that must still be there when `op` has run."""
        parts = [part for probe in self._ends.get(op, ()) for part in components(probe.value)]
        call = self._origins.backward(op)
        return parts + list(filter(is_symbolic, call.incoming if call else ()))

    def arrived(self, op: tf.Operation, values: Values) -> None:
        """The outputs of `op` were handed over: by a caller, a callee or the record."""
        if op.graph is self._program.graph and not op.inputs or reaches_outside(op):
            for tensor in op.outputs:
                value = values.get(tensor.ref())
                if value and not value.tainted and is_inexact(value.tensor):
                    value.source = value.source or (None if op in self._captured else BATCH)
                    found = value.looked_at()
                    usual = self._is_usual(tensor.name, op, found.kinds)
                    if taint := taints.given(found, is_data=op not in self._captured, usual=usual):
                        value.tainted = Parent(found, taint)
                        self.arrivals[taint.event] = (op, value.tensor)
        self._observe(op, values)

    def computed(self, op: tf.Operation, values: Values, around: Sequence[tf.Operation]) -> None:
        """`op` has run. `around` are the calls, branches and loops that it is in."""
        inputs = [values[tensor.ref()] for tensor in op.inputs]
        outputs = [values[tensor.ref()] for tensor in op.outputs]
        labels = batch_rows.follow(op, inputs, [value.tensor for value in outputs])
        parents = [value.tainted for value in inputs if value.tainted]
        results = []
        for tensor, value, own in zip(op.outputs, outputs, labels, strict=True):
            value.labels = own
            if is_inexact(value.tensor):
                results.append((tensor.name, value))
            elif parents and value.tensor.dtype == tf.variant:
                value.tainted = _holding(parents)
        written = [] if outputs else [value for value in inputs if _is_float_variable(value)]
        results += [(op.name, Value(_content(handle))) for handle in written]
        if results:
            self._blame(op, inputs, results, values, around)
        for handle, (_, content) in zip(written, results, strict=False):
            handle.tainted = content.tainted
        self._observe(op, values)

    def _blame(
        self,
        op: tf.Operation,
        inputs: list[Value],
        results: list[tuple[str, Value]],
        values: Values,
        around: Sequence[tf.Operation],
    ) -> None:
        read = inputs[1:] if op.type == "AssignVariableOp" else inputs
        parents, tensors = [v.tainted for v in read if v.tainted], [v.tensor for v in inputs]
        node, forward_inputs = self._node(op, inputs, around)
        # It picks no value for what it is, so a mask that comes out of it is the same mask.
        rearranges = node.facts.kind is OpKind.MOVE and "Gather" not in op.type
        rearranges = rearranges or op.type.startswith(_CONTAINERS)
        operands, result = list(filter(is_inexact, tensors)), results[0][1].tensor
        if not node.forward and all(
            x.shape.num_elements() <= LARGEST_KEPT for x in (*operands, result)
        ):
            self.observer.keep(node, OpValues(list(map(numbers, operands)), numbers(result)))
        for place, (name, value) in enumerate(results):
            found = value.looked_at()
            usual = self._is_usual(name, op, found.kinds)
            if place == 0:
                node.dtype = value.tensor.dtype.real_dtype.name
            if self._follows_shares and not node.forward:
                terms = [one.term() for one in inputs if is_inexact(one.tensor)]
                value.shares = row_losses.shares_of(node.facts, terms, found)
            if rearranges and len(node.producers) == 1:
                value.producer, value.source = node.producers[0], node.sources[0]
            elif op.type in _READS:
                value.source = "a weight"
            elif op.type != "Const":
                value.producer = node
            if op.type in _READS and not parents:  # A weight of -Inf rules a class out.
                taint = taints.given(found, is_data=found.kinds != Kinds.NEGINF, usual=usual)
            else:
                usual = usual or bool(rearranges and parents and Kinds.NAN not in found.kinds)
                on_purpose = op.type == "Const"
                taint = self.observer.op(node, found, parents, on_purpose=on_purpose, usual=usual)
            value.tainted = Parent(found, taint) if taint else None
            if taint and taint.event.node is node:
                call = self._origins.backward(op)
                incoming = _first_incoming(call.incoming, values) if call else None
                look = looks.look_at(op, node, tensors, found.array, forward_inputs, incoming)
                named = call.op if call and call.op is not None else op
                self._origin_ops[taint.event] = (named, origin_ops.describe(taint.event, look))
                if named is not op and named.inputs and not forward_inputs:
                    self.unseen[taint.event] = named

    def _node(
        self, op: tf.Operation, inputs: list[Value], around: Sequence[tf.Operation]
    ) -> tuple[Node, list[tf.Tensor]]:
        """With the inputs of its forward op, if it is a backward one."""
        node = self._bare_node(op.type, op, self._origins.innermost_layer(op, around))
        operands = [
            pair for pair in zip(op.inputs, inputs, strict=True) if is_inexact(pair[1].tensor)
        ]
        node.producers = tuple(value.producer for _, value in operands)
        node.sources = tuple(value.source for _, value in operands)
        node.constants = tuple(
            float(numbers(value.tensor))
            for tensor, value in operands
            if tensor.op.type == "Const" and tensor.shape.rank == 0
        )
        if op in self._differentiated:
            tensors = [value.tensor for _, value in operands]
            size = sum(tensor.shape.num_elements() * tensor.dtype.size for tensor in tensors)
            fits = size <= self._room
            self._room -= size if fits else 0
            self._forward.add(op, (node, tensors if fits or op is self._focus else []))
        call = self._origins.backward(op)
        if call is None:
            if node.selects:
                node.mark_selected()
            return node, []
        kept = self._forward.take(call.op, op)
        named = op if call.op is None else call.op
        node.forward = kept[0] if kept else self._bare_node(call.stand_in.type, named, node.layer)
        return node, kept[1] if kept else []

    def _bare_node(self, kind: str, op: tf.Operation, layer: str | None) -> Node:
        line = self._origins.line(op)
        # Inside Keras's own functions, the user has no line to edit.
        site = op if line.file and not (line.library or line.through_fit) else None
        facts = TENSORFLOW.op(kind)
        return Node(kind, facts, line, layer, kind in POINTWISE, kind in _SELECTS, site=site)

    def _is_usual(self, name: str, op: tf.Operation, kinds: Kinds) -> bool:
        if kinds:
            self.seen[name, op.type] = self.seen.get((name, op.type), Kinds.NONE) | kinds
        return not kinds & ~self._healthy.get((name, op.type), Kinds.NONE)

    def _observe(self, op: tf.Operation, values: Values) -> None:
        for probe in self._starts.get(op, ()):
            ref = components(probe.value)[0].ref()
            if probe.tensor.phase == "loss" and is_inexact(values[ref].tensor):
                self.observer.loss(probe.tensor.name, values[ref].term())
            if is_inexact(values[ref].tensor):
                self.observer.layer(probe.tensor, functools.partial(numbers, values[ref].tensor))
            if tainted := values[ref].tainted:
                taint = self.observer.recorded(row_name(probe), tainted.taint)
                # A new Value, since an Identity shares its input's.
                values[ref] = replace(values[ref], tainted=replace(tainted, taint=taint))
                if probe not in self.taints or not self.taints[probe].is_bad:
                    self.taints[probe] = taint
        for probe in self._ends.get(op, ()):
            concrete = tf.nest.map_structure(
                lambda part: (
                    part
                    if part is None or isinstance(part, EagerTensor)
                    else needed(values[part.ref()].tensor)
                ),
                probe.value,
                expand_composites=True,
            )
            self.measured[probe].append(measure(concrete, probe.extras, probe.axis))


def measure(value: Measurable, extras: Extras = "extremes", axis: int = -1) -> Floats:
    measured: Floats = kernel.measure([subject(value, extras, axis)]).numpy()[0]
    return measured


def row_name(probe: Probe) -> RowName:
    return RowName(probe.tensor.name, probe.tensor.phase, probe.tensor.replica)


def _holding(parents: list[Parent]) -> Parent:
    """A list holds whatever was put into it. One value of each kind stands for that."""
    samples = {Kinds.NAN: np.nan, Kinds.POSINF: np.inf, Kinds.NEGINF: -np.inf}
    held = [
        value for kind, value in samples.items() if any(kind in p.values.kinds for p in parents)
    ]
    content = ArrayValues(np.array(held))
    bad_parents = [parent for parent in parents if parent.taint.is_bad]
    return Parent(content, taints.inherited(bad_parents or parents, content))


def _first_incoming(incoming: Sequence[tf.Tensor], values: Values) -> tf.Tensor | None:
    value = values.get(incoming[0].ref()) if incoming and is_symbolic(incoming[0]) else None
    return value.tensor if value else None


def _is_float_variable(value: Value) -> bool:
    spec = variable_spec(value.tensor)
    return spec is not None and bool(spec.dtype.is_floating)


def _content(handle: Value) -> tf.Tensor:
    spec = variable_spec(handle.tensor)
    assert spec is not None
    return Cell(handle.tensor, spec.dtype).read()
