"""Makes the change that a trial asks for, as the interpreter runs a step."""

from collections.abc import Callable, Sequence

from tb_nan_plugin.recording.replay import batch_rows
from tb_nan_plugin.recording.replay.changes import (
    Adjust,
    Change,
    How,
    ReplaceRows,
    Widen,
    is_within,
)
from tb_nan_plugin.recording.tensorflow.base.graph_walk import is_symbolic
from tb_nan_plugin.recording.tensorflow.base.origins import GradientCall, OpOrigins
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import run_op, tf
from tb_nan_plugin.recording.tensorflow.interpreter.batch_rows import MATMULS
from tb_nan_plugin.recording.tensorflow.interpreter.interpreter import Unchanged
from tb_nan_plugin.recording.tensorflow.interpreter.values import (
    ForwardRuns,
    Values,
    is_inexact,
    needed,
)

Around = Sequence[tf.Operation]


def applied(change: Change, origins: OpOrigins) -> Unchanged:
    if isinstance(change, ReplaceRows):
        return _RowsReplaced(change)
    if isinstance(change, Widen):
        return _with_wide_layers(change, origins)
    if change.node.site is None:
        return Unchanged()
    if change.how is How.FLOAT64:
        return _Widened(tf.float64, lambda op, _: _is_at_site(op, change, origins))
    return _Adjusted(change, origins)


def _is_at_site(op: tf.Operation, change: Adjust, origins: OpOrigins) -> bool:
    """A line may hold several ops of a type. To bound the result of the wrong one would harm."""
    site: tf.Operation = change.node.site
    if op.type != site.type or origins.line(op) != origins.line(site) or origins.backward(op):
        return False
    producers, wanted = ([tensor.op.type for tensor in one.inputs] for one in (op, site))
    return change.operand is not None or producers == wanted


class _Adjusted(Unchanged):
    """The step's backward ops are those of the op as it was, so a tape gives the new gradient."""

    def __init__(self, change: Adjust, origins: OpOrigins) -> None:
        self._change, self._origins = change, origins
        self._inputs = ForwardRuns[list[tf.Tensor]]()

    def results(self, op: tf.Operation, values: Values, around: Around) -> list[tf.Tensor] | None:
        if _is_at_site(op, self._change, self._origins):
            self._inputs.add(op, inputs := _tensors(op.inputs, values))
            self.is_made = True
            return self._run(op, inputs)
        call = self._origins.backward(op)
        if call is None or len(op.outputs) != 1:
            return None
        places = [place for place, one in enumerate(call.outgoing) if one is op.outputs[0]]
        if places and (kept := self._inputs.take(call.op, op)):
            return [self._gradient(call, kept, places[0], values)]
        return None

    def _gradient(
        self, call: GradientCall, inputs: list[tf.Tensor], place: int, values: Values
    ) -> tf.Tensor:
        inputs = [tf.identity(tensor) for tensor in inputs]  # One tensor may be both operands.
        with tf.GradientTape() as tape:
            tape.watch(inputs[place])
            outputs = self._run(call.op, inputs)
        pairs = [pair for pair in zip(outputs, call.incoming, strict=True) if is_symbolic(pair[1])]
        targets, incoming = zip(*pairs, strict=True)
        return tape.gradient(targets, inputs[place], _tensors(incoming, values), "zero")

    def _run(self, op: tf.Operation, inputs: list[tf.Tensor]) -> list[tf.Tensor]:
        change, inputs = self._change, list(inputs)
        if change.operand is None:
            return [_adjusted(result, change) for result in run_op(op, inputs)]
        if change.how is How.NORMALIZE:
            axes = zip(inputs, _summed_axes(op), strict=True)
            inputs = [tf.math.l2_normalize(factor, axis) for factor, axis in axes]
        else:
            place = [p for p, tensor in enumerate(inputs) if is_inexact(tensor)][change.operand]
            inputs[place] = _adjusted(inputs[place], change)
        return run_op(op, inputs)


def _summed_axes(op: tf.Operation) -> list[list[int]]:
    """Of both factors of a product."""
    if op.type == "Einsum":
        factors, kept = op.get_attr("equation").decode().replace("...", "").split("->")
        return [
            [place - len(factor) for place, name in enumerate(factor) if name not in kept]
            for factor in factors.split(",")
        ]
    flags = MATMULS[op.type]
    return [[-2 if op.get_attr(flags[0]) else -1], [-1 if op.get_attr(flags[1]) else -2]]


def _adjusted(x: tf.Tensor, change: Adjust) -> tf.Tensor:
    return change.applied(x, tf.where, lambda array: tf.cast(array, x.dtype))


class _Widened(Unchanged):
    """The `chosen` ops compute in `dtype`, and so does what they feed, unless it `narrows`."""

    def __init__(
        self,
        dtype: tf.DType,
        chosen: Callable[[tf.Operation, Around], bool],
        narrows: Callable[[tf.Operation, Around], bool] = lambda op, around: False,
    ) -> None:
        self._dtype, self._chosen, self._narrows = dtype, chosen, narrows

    def results(self, op: tf.Operation, values: Values, around: Around) -> list[tf.Tensor] | None:
        types = self._wider_types(op)
        if not types or op.type in ("Const", "Identity", "IdentityN", "StopGradient"):
            return None
        if "Random" in op.type:  # It would draw other numbers in another type.
            return None
        inputs, chosen = _tensors(op.inputs, values), self._chosen(op, around)
        fed = [tensor.dtype for tensor in inputs] != [tensor.dtype for tensor in op.inputs]
        stores = op.type.startswith(("TensorList", "Optional"))  # All that use a list must agree.
        if not (chosen or fed or stores):
            return None
        if any(tensor.dtype == tf.resource for tensor in inputs):
            types = {}
        elif chosen:
            self.is_made = True
        elif op.type == "Cast":
            types.pop("DstT", None)
        elif not stores and self._narrows(op, around):
            types = {}
        wanted = [self._wide(tensor.dtype) if types else tensor.dtype for tensor in op.inputs]
        given = zip(inputs, wanted, strict=True)
        return run_op(op, [x if x.dtype == to else tf.cast(x, to) for x, to in given], types)

    def _wider_types(self, op: tf.Operation) -> dict[str, object]:
        """Those of its attributes that would change."""
        names = (attr.name for attr in op.op_def.attr if attr.type in ("type", "list(type)"))
        wide = {name: tf.nest.map_structure(self._wide, op.get_attr(name)) for name in names}
        return {name: types for name, types in wide.items() if types != op.get_attr(name)}

    def _wide(self, dtype: tf.DType) -> tf.DType:
        return self._dtype if dtype.is_floating and dtype.size < self._dtype.size else dtype


def _with_wide_layers(change: Widen, origins: OpOrigins) -> _Widened:
    def chosen(op: tf.Operation, around: Around) -> bool:
        return change.covers(origins.innermost_layer(op, around))

    def narrows(op: tf.Operation, around: Around) -> bool:
        """A Keras layer casts its inputs to its own type."""
        layer = origins.innermost_layer(op, around)
        encloses = any(one.startswith(f"{layer}/") for one in change.layers)
        return is_within(layer, origins.layers) and not encloses

    return _Widened(tf.as_dtype(change.dtype), chosen, narrows)


class _RowsReplaced(Unchanged):
    def __init__(self, change: ReplaceRows) -> None:
        self._rows = change.rows

    def given(self, values: Values) -> None:
        for value in values.values():
            if value.labels is not None:
                order = batch_rows.with_donor(value.labels.ravel(), self._rows)
                if order is not None:
                    self.is_made, value.tensor = True, tf.gather(value.tensor, order)


def _tensors(symbolic: Sequence[tf.Tensor], values: Values) -> list[tf.Tensor]:
    return [needed(values[tensor.ref()].tensor) for tensor in symbolic]
