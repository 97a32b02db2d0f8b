"""Follows each batch row's share of a sum, from where the rows are added up to the loss."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf, view
from tb_nan_plugin.recording.tensorflow.interpreter.blame import Blame
from tb_nan_plugin.recording.tensorflow.interpreter.values import Value, Values
from tb_nan_plugin.recording.tensorflow.step.program import Program
from tb_nan_plugin.recording.tensorflow.tracing.probe import Probe

_SUMS = ("Add", "AddV2", "AddN", "Sub", "Pack")
# Each multiplies the total of its first input by a factor. A root, as of a mean square, is as good.
_SCALINGS = (
    *("Sum", "Mean", "RealDiv", "DivNoNan", "Neg", "Sqrt"),
    *("Cast", "Reshape", "Squeeze", "ExpandDims", "EnsureShape"),
)
_MOST_TERMS = 1 << 16
_PRODUCTS = ("Mul", "MulNoNan")


class RowLosses(Blame):
    """A loss that is no weighted sum over rows, or whose rows cannot be followed, has no shares."""

    def __init__(self, program: Program) -> None:
        super().__init__(program, {})
        self._shares: dict[Value, Floats] = {}  # of the sum of a tensor that has no batch axis
        self._losses: dict[Probe, Floats] = {}
        self._probes = defaultdict(list)
        for probe in program.trace.probes:
            if probe.tensor.phase == "loss" and isinstance(probe.value, tf.Tensor):
                self._probes[probe.value.op].append((probe, probe.value))

    def of_highest_loss(self) -> Floats | None:
        """Over all the replicas."""
        measured = [p for own in self._probes.values() for p, _ in own if p in self.measured]
        top = max(measured, key=lambda p: self.measured[p][-1][stats.MAX], default=None)
        found = [s for p, s in self._losses.items() if top and p.tensor.name == top.tensor.name]
        return _added(found) if found else None

    def arrived(self, op: tf.Operation, values: Values) -> None:
        super().arrived(op, values)
        self._note_losses(op, values)

    def computed(self, op: tf.Operation, values: Values, around: Sequence[tf.Operation]) -> None:
        super().computed(op, values, around)
        if op.type in _SUMS + _SCALINGS + _PRODUCTS:
            output = values[op.outputs[0].ref()]
            # A tensor as large as a weight's gradient is no term of a loss, and is not kept.
            small = output.tensor.shape.num_elements() <= _MOST_TERMS
            if output.batch is None and output.tensor.dtype.is_floating and small:
                shares = self._follow(op, [values[tensor.ref()] for tensor in op.inputs], output)
                if shares is not None:
                    self._shares[output] = shares
        self._note_losses(op, values)

    def _follow(self, op: tf.Operation, inputs: list[Value], output: Value) -> Floats | None:
        known = {i: s for i, value in enumerate(inputs) if (s := self._of(value)) is not None}
        if op.type in _SUMS:
            signed = [-s if op.type == "Sub" and place else s for place, s in known.items()]
            return _added(signed) if signed else None
        place = next(iter(known)) if op.type in _PRODUCTS and len(known) == 1 else 0
        factors = (v.tensor for other, v in enumerate(inputs) if other != place)
        by_element = any(t.dtype.is_floating and t.shape.num_elements() > 1 for t in factors)
        if place not in known or by_element or (op.type in _PRODUCTS and len(known) > 1):
            return None
        total = _total(inputs[place])
        return known[place] * (_total(output) / total if total else 0.0)

    def _of(self, value: Value) -> Floats | None:
        if (batch := value.batch) is None or not value.tensor.dtype.is_floating:
            return self._shares.get(value)
        by_index = np.moveaxis(view(value.tensor), batch.axis, 0)
        sums = by_index.sum(axis=tuple(range(1, by_index.ndim)), dtype=np.float64)
        return np.bincount(batch.labels + 1, sums)[1:].astype(np.float64)

    def _note_losses(self, op: tf.Operation, values: Values) -> None:
        for probe, tensor in self._probes.get(op, ()):
            if (shares := self._of(values[tensor.ref()])) is not None:
                self._losses[probe] = shares


def _total(value: Value) -> float:
    return float(np.asarray(view(value.tensor)).sum(dtype=np.float64))


def _added(shares: list[Floats]) -> Floats:
    """Each replica's shares end with its own rows."""
    rows = max(map(len, shares))
    total: Floats = np.sum([np.pad(own, (0, rows - len(own))) for own in shares], axis=0)
    return total
