"""Follows each non-finite value from the op that made it to the tensors that it reaches."""

import functools
import itertools
import operator
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.tensorflow import kernel
from tb_nan_plugin.recording.tensorflow.base.cells import Cell
from tb_nan_plugin.recording.tensorflow.base.graph_walk import components
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import (
    EagerTensor,
    op_id,
    tf,
    variable_spec,
    view,
)
from tb_nan_plugin.recording.tensorflow.kernel.subjects import subject
from tb_nan_plugin.recording.tensorflow.replay import batch_rows, births
from tb_nan_plugin.recording.tensorflow.replay.interpreter import Observer, needed
from tb_nan_plugin.recording.tensorflow.replay.values import Event, Taint, Value, Values
from tb_nan_plugin.recording.tensorflow.step.program import Program
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe

_NAN, _POSINF, _NEGINF = 1, 2, 4
_HUGE = 1e18  # its square all but overflows float32
Seen = dict[tuple[str, str], int]  # the kinds of non-finite value, by tensor name and op type


class Blame(Observer):
    """`healthy` is what another Blame saw in a step that did not fail."""

    def __init__(self, program: Program, healthy: Seen) -> None:
        self.seen: Seen = defaultdict(int)
        self.taints: dict[Probe, Taint] = {}
        self.measured: dict[Probe, list[Floats]] = defaultdict(list)
        self._program, self._healthy, self._origins = program, healthy, program.trace.origins
        self._order = itertools.count()
        self._constants = {inner.op for outer, inner in program.captures}
        self._starts: dict[tf.Operation, list[Probe]] = defaultdict(list)
        self._ends: dict[tf.Operation, list[Probe]] = defaultdict(list)
        for probe in program.trace.probes:
            parts = [p for p in components(probe.value) if not isinstance(p, EagerTensor)]
            if parts:
                self._starts[parts[0].op].append(probe)
                self._ends[max((part.op for part in parts), key=op_id)].append(probe)

    def keeps(self, op: tf.Operation) -> Sequence[tf.Tensor]:
        parts = [part for probe in self._ends.get(op, ()) for part in components(probe.value)]
        return parts + births.operands_of_forward_op(self._origins.backward(op))

    def arrived(self, op: tf.Operation, values: Values) -> None:
        if op.graph is self._program.graph and not op.inputs or op.op_def.is_stateful:
            for tensor in op.outputs:
                value = values.get(tensor.ref())
                if value and not value.taint and (kinds := _kinds(births.numbers(value.tensor))):
                    event, constant = Event(next(self._order), None), op in self._constants
                    harmless = constant or self._is_usual(tensor.name, op, kinds)
                    rows = value.rows(~np.isfinite(view(value.tensor)))
                    value.taint = Taint(event, kinds, harmless, constant, rows=rows)
        self._observe(op, values)

    def computed(self, op: tf.Operation, values: Values, around: Sequence[tf.Operation]) -> None:
        inputs = [values[tensor.ref()] for tensor in op.inputs]
        outputs = [(tensor.name, values[tensor.ref()]) for tensor in op.outputs]
        for name, value in outputs:
            value.batch = batch_rows.follow(op, inputs, value.tensor)
            value.taint = self._taint(op, name, value, inputs, values, around)
        for value in inputs if not outputs else ():  # It has changed a variable in place.
            spec = variable_spec(value.tensor)
            if spec is not None and spec.dtype.is_floating:
                content = Value(Cell(value.tensor, spec.dtype).read())
                causes = inputs[1:] if op.type == "AssignVariableOp" else inputs
                value.taint = self._taint(op, op.name, content, causes, values, around)
        self._observe(op, values)

    def _taint(
        self,
        op: tf.Operation,
        name: str,
        value: Value,
        inputs: list[Value],
        values: Values,
        around: Sequence[tf.Operation],
    ) -> Taint | None:
        if op.type in births.SELECTS:
            inputs = _selected(inputs, forward=not self._origins.backward(op))
        parents = [other.taint for other in inputs if other.taint]
        inherited = functools.reduce(operator.or_, (parent.kinds for parent in parents), 0)
        if value.tensor.dtype == tf.variant:  # A list holds whatever was put into it.
            return _inherit(parents, inherited, None) if parents else None
        array = births.numbers(value.tensor)
        kinds = _kinds(array)
        if array is None or not kinds:
            return _disguised(parents, value)
        usual = self._is_usual(name, op, kinds)
        new = np.isnan(array) if kinds & ~inherited == _NAN else ~np.isfinite(array)
        if parents and kinds & ~inherited == _POSINF:
            new = array == np.inf
        rows = value.rows(new)
        # However a row came to be all -Inf, it is the softmax that makes NaN of it.
        masked_row = op.type in births.SOFTMAXES and inherited == _NEGINF and kinds & _NAN
        if any(not parent.harmless for parent in parents) and not masked_row:
            return _inherit(parents, kinds, rows)
        # A maximum is meant to end a -Inf mask. One that hands it on had nothing else to pick.
        swamped = (op.type, kinds) in (("Max", _NEGINF), ("Min", _POSINF))
        passed_on = bool(parents) and not kinds & ~inherited and not swamped
        # A weight of -Inf is as good as a constant: it rules a class out.
        prior = op.type == "ReadVariableOp" and not parents and kinds == _NEGINF
        constant = op.type == "Const" or prior or (passed_on and all(p.constant for p in parents))
        if parents and (constant or usual):
            return replace(_inherit(parents, kinds, None), harmless=True, constant=constant)
        # The batch's NaN has got to where it never did in a healthy step: it is another one.
        holes = [p for p in parents if p.kinds & _NAN and not p.event.birth and not p.constant]
        if passed_on and holes and kinds & _NAN:
            return replace(_inherit(holes, kinds, None), harmless=False, rows=rows)
        birth = None
        if op.type not in ("ReadVariableOp", "ResourceGather"):
            birth = births.describe(op, array, new, values, around, self._origins)
        return Taint(Event(next(self._order), birth), kinds, constant or usual, constant, rows=rows)

    def _is_usual(self, name: str, op: tf.Operation, kinds: int) -> bool:
        self.seen[name, op.type] |= kinds
        return not kinds & ~self._healthy.get((name, op.type), 0)

    def _observe(self, op: tf.Operation, values: Values) -> None:
        for probe in self._starts.get(op, ()):
            ref = components(probe.value)[0].ref()
            value = values[ref]
            if value.taint:
                # A new Value, since an Identity shares its input's.
                taint = replace(value.taint, carriers=value.taint.carriers | {probe})
                value = values[ref] = Value(value.tensor, taint, value.batch)
            if value.taint and (probe not in self.taints or self.taints[probe].harmless):
                self.taints[probe] = value.taint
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
            measured = kernel.measure([subject(concrete, probe.extras, probe.axis)])
            self.measured[probe].append(measured.numpy()[0])


def _kinds(array: np.ndarray | None) -> int:
    if array is None or np.isfinite(array).all():
        return 0
    found = (np.isnan(array), array == np.inf, array == -np.inf)
    return sum(
        kind for kind, mask in zip((_NAN, _POSINF, _NEGINF), found, strict=True) if mask.any()
    )


def _disguised(parents: list[Taint], value: Value) -> Taint | None:
    """Harm lives on in a huge finite value, such as the one that max pooling makes of NaN."""
    if all(parent.harmless for parent in parents) or not value.tensor.dtype.is_floating:
        return None
    huge = np.abs(view(value.tensor)) >= min(float(value.tensor.dtype.max) / 2, _HUGE)
    return _inherit(parents, 0, value.rows(huge)) if huge.any() else None


def _inherit(parents: list[Taint], kinds: int, rows: frozenset[int] | None) -> Taint:
    """The earliest harm among an op's inputs is taken for the one that it passes on."""
    harmful = [parent for parent in parents if not parent.harmless] or parents
    first = min(harmful, key=lambda parent: parent.event.order)
    known = [p.rows for p in harmful if p.event is first.event and p.rows is not None]
    carried = frozenset[int]().union(*known) if known else None
    if carried and rows:  # Rows whose harm was masked on the way drop out.
        carried = carried & rows or carried
    carriers = frozenset[Probe]().union(*(parent.carriers for parent in harmful))
    return replace(first, kinds=kinds, carriers=carriers, rows=carried)


def _selected(inputs: list[Value], *, forward: bool) -> list[Value]:
    """The branches of a tf.where whose non-finite values it picks."""
    condition, picked = np.asarray(view(inputs[0].tensor)), []
    for branch, chosen in zip(inputs[1:], (condition, ~condition), strict=True):
        if branch.taint:
            bad = ~np.isfinite(view(branch.tensor))
            if chosen.ndim == 1 and np.ndim(bad) > 1 and len(chosen) == len(bad) != bad.shape[-1]:
                chosen = chosen.reshape(-1, *[1] * (bad.ndim - 1))  # The old Select picks rows.
            if (bad & chosen).any():
                picked.append(branch)
            elif forward and (birth := branch.taint.event.birth) and not birth.backward:
                branch.taint.event.birth = replace(birth, unselected=True)
    return picked
