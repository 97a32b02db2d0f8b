"""Describes the op at which a non-finite value first appears."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from tb_nan_plugin.format.notes import Birth
from tb_nan_plugin.recording.tensorflow.base.graph_walk import is_symbolic
from tb_nan_plugin.recording.tensorflow.base.origins import GradientCall, OpOrigins
from tb_nan_plugin.recording.tensorflow.base.source_lines import source_line
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import EagerTensor, tf, view
from tb_nan_plugin.recording.tensorflow.replay.values import Values

SELECTS = ("Select", "SelectV2")
SOFTMAXES = ("Softmax", "LogSoftmax")
_ELEMENTWISE = {
    *("Add", "AddV2", "Sub", "Mul", "Neg", "Square", "SquaredDifference", "Cast", "Abs", "Pow"),
    *("RealDiv", "Div", "FloorDiv", "FloorMod", "Mod", "Xdivy", "Reciprocal", "Inv", "DivNoNan"),
    *("Sqrt", "Rsqrt", "Exp", "Expm1", "Sinh", "Cosh", "Tan", "Log", "Log1p", "Xlogy", "Xlog1py"),
    *("Acos", "Asin", "Atanh", "Acosh", "Atan2", "Lgamma", "Digamma", "Erfinv", "Ndtri"),
    *("Angle", "ComplexAbs"),
}
_HOPS_TO_SELECT = 4


def operands_of_forward_op(backward: GradientCall | None) -> list[tf.Tensor]:
    """What must be kept to describe a backward op by its forward op."""
    forward = backward.op if backward else None
    if backward is None or forward is None:
        return []
    if forward.type == "EuclideanNorm":
        return list(forward.outputs)
    if forward.type not in _ELEMENTWISE:
        return []
    return [*forward.inputs, *filter(is_symbolic, [backward.incoming])]


def describe(
    op: tf.Operation,
    result: np.ndarray,
    new: np.ndarray,
    values: Values,
    around: Sequence[tf.Operation],
    origins: OpOrigins,
) -> Birth:
    """`new` marks the elements of `result` that are harmed."""
    position = np.unravel_index(int(np.argmax(new)), new.shape)
    backward = origins.backward(op)
    named = backward.op if backward and backward.op is not None else op
    inputs = _arrays(op.inputs, values)
    operands: list[float] = []
    if named.type in _ELEMENTWISE:
        # The slope of sqrt is computed from its result, which is 0 just where its input is.
        arrays = _arrays(named.inputs, values) or (inputs[:1] if op.type == "SqrtGrad" else [])
        operands = _at(arrays, position, new.shape)
    elif backward and named.type == "EuclideanNorm":
        operands = [float(np.abs(norms).min()) for norms in _arrays(named.outputs, values)]
    elif op.type in SOFTMAXES:
        operands = [float(inputs[0][position[:-1]].max())]
    elif op.type == "SparseSoftmaxCrossEntropyWithLogits":  # The label, and the number of classes.
        label = view(values[op.inputs[1].ref()].tensor)[position[0]]
        operands = [float(label), float(inputs[0].shape[-1])]
    elif op.type.startswith("CTCLoss") and result.ndim == 1:
        operands = _frames_needed_and_given(op, values, int(position[0]))
    own = _at(inputs, position, new.shape) if op.type in _ELEMENTWISE else None
    masked = not np.isfinite(own).all() if own else not all(np.isfinite(a).all() for a in inputs)
    incoming = _arrays([backward.incoming], values) if backward else []
    layers = (origins.layer(place) for place in (op, *reversed(around)))
    where = source_line(named)
    return Birth(
        type=backward.stand_in.type if backward else op.type,
        result=_kind(float(result[position])),
        dtype=result.dtype.name,
        operands=tuple(map(repr, operands)),
        magnitude=max(
            (float(np.abs(a[np.isfinite(a)]).max(initial=0)) for a in inputs), default=0.0
        ),
        file=where.file,
        line=where.line,
        source=where.source,
        library=where.library,
        through_fit=where.through_fit,
        layer=next(filter(None, layers), None) or origins.regularized_layer(named),
        backward=op.type if backward else None,
        unselected=_at(incoming, position, new.shape) == [0]
        and _feeds_select(named, _HOPS_TO_SELECT),
        masked=masked,
        empty=any(array.size == 0 for array in inputs),
    )


def numbers(tensor: object) -> np.ndarray | None:
    """The values, if they can be non-finite. A complex one is shown by its worse part."""
    if not isinstance(tensor, EagerTensor):
        return None
    if tensor.dtype.is_complex:
        real, imaginary = np.real(view(tensor)), np.imag(view(tensor))
        return np.where(np.isnan(real) | (np.abs(real) >= np.abs(imaginary)), real, imaginary)
    return np.asarray(view(tensor)) if tensor.dtype.is_floating else None


def _frames_needed_and_given(op: tf.Operation, values: Values, row: int) -> list[float]:
    """CTC needs a frame for each symbol of a label, and a blank one between two that are equal."""
    indices, symbols, frames = (view(values[tensor.ref()].tensor) for tensor in op.inputs[1:])
    label = symbols[indices[:, 0] == row]
    repeats = int(np.count_nonzero(label[1:] == label[:-1]))
    if op.get_attr("preprocess_collapse_repeated"):
        repeats = -repeats
    elif not op.get_attr("ctc_merge_repeated"):
        repeats = 0
    return [float(len(label) + repeats), float(frames[row])]


def _kind(value: float) -> Literal["nan", "posinf", "neginf"]:
    return "nan" if np.isnan(value) else "posinf" if value > 0 else "neginf"


def _arrays(tensors: Sequence[tf.Tensor], values: Values) -> list[np.ndarray]:
    found = (values.get(tensor.ref()) for tensor in filter(is_symbolic, tensors))
    arrays = (numbers(value.tensor) for value in found if value)
    return [array for array in arrays if array is not None]


def _at(
    arrays: list[np.ndarray], position: tuple[np.intp, ...], shape: tuple[int, ...]
) -> list[float]:
    try:
        return [float(np.broadcast_to(array, shape)[position]) for array in arrays]
    except ValueError:
        return []


def _feeds_select(op: tf.Operation, hops: int) -> bool:
    users = [user for output in op.outputs for user in output.consumers()]
    return any(
        user.type in SELECTS
        or (hops and user.type in _ELEMENTWISE and _feeds_select(user, hops - 1))
        for user in users
    )
