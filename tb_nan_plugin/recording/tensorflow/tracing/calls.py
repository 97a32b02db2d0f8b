"""How summary calls read and measure TensorFlow's tensors."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from tb_nan_plugin.format.schema import Trait
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.keras_objects.keras_private import variable_name as variable_name
from tb_nan_plugin.recording.summaries import calls
from tb_nan_plugin.recording.summaries.calls import SummaryCall as SummaryCall
from tb_nan_plugin.recording.summaries.calls import extras_of as extras_of
from tb_nan_plugin.recording.tensorflow import measure as kernel
from tb_nan_plugin.recording.tensorflow.base import loss_graph
from tb_nan_plugin.recording.tensorflow.base.keras_private import is_variable, storage
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import off_tape, tf
from tb_nan_plugin.recording.tensorflow.measure.subjects import (
    Measurable,
    Subject,
    is_measurable,
    is_real,
    subject,
)

Value: TypeAlias = Measurable | tf.Variable | np.ndarray | np.generic


class _Arguments(calls.Arguments):
    def checked(self, label: str, value: Value) -> tuple[Value, str]:
        """It makes no op yet."""
        if is_measurable(value):
            return value, value.dtype.name
        if not (
            tf.is_tensor(value) or is_variable(value) or isinstance(value, np.ndarray | np.generic)
        ):
            try:
                array = np.asarray(value)
            except ValueError as error:
                raise ValueError(
                    f"{label}: the data is no array ({error}). Use tf.ragged.constant."
                ) from None
            if array.dtype.kind == "f":
                return (
                    array,
                    "float32",
                )  # as TensorFlow takes Python floats, but none overflows here
            value = array
        try:
            dtype = tf.as_dtype(value.dtype)
        except TypeError:
            dtype = tf.string
        if not is_real(dtype):
            raise calls.unmeasurable(label, dtype.name, "tf.abs" if dtype.is_complex else None)
        return value, dtype.name

    def shape(self, value: Value) -> Sequence[int | None] | None:
        shape = tf.TensorShape(None if isinstance(value, tf.IndexedSlices) else value.shape)
        return None if shape.rank is None else shape.as_list()

    def logit_traits(self, value: Value) -> tuple[Trait, ...]:
        return loss_graph.traits_of(value)  # type: ignore[return-value]

    def is_variable(self, value: object) -> bool:
        return is_variable(value)

    def variable_name(self, variable: Any) -> str:
        return variable_name(variable)

    def parts(self, nest: Any, *, sort_keys: bool) -> list[tuple[object, Any]] | None:
        return None if isinstance(nest, tf.Tensor) else super().parts(nest, sort_keys=sort_keys)


ARGUMENTS = _Arguments()
leaves = ARGUMENTS.leaves


def measure(call: SummaryCall) -> tf.Tensor:
    """`[tensor, field]` in a graph."""
    with off_tape():
        rows = kernel.measure(_subjects(call))
        totals = [
            kernel.merge(rows[members]) if members.stop > members.start else calls.empty_total()
            for members in call.totals()
        ]
        return tf.concat([rows, tf.stack(totals)], 0) if totals else rows


def measure_now(call: SummaryCall) -> Floats:
    """`[row, field]` in eager code, without the totals."""
    with off_tape():
        return kernel.measure_now(_subjects(call))


def _subjects(call: SummaryCall) -> list[Subject]:
    return [subject(as_tensor(value), extras, axis) for value, extras, axis in call.values()]


def as_tensor(value: Value) -> Measurable:
    return value if is_measurable(value) else tf.convert_to_tensor(storage(value))
