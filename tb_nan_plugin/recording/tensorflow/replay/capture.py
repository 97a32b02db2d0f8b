"""Saves a failing batch and the state before it, as plain arrays."""

import io
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from tb_nan_plugin.recording.tensorflow import calls, keras_private
from tb_nan_plugin.recording.tensorflow.graph_walk import components
from tb_nan_plugin.recording.tensorflow.replay.history import Call
from tb_nan_plugin.recording.tensorflow.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.tracing.weights import copies, variables_of


def capture(call: Call, folder: str, models: Sequence[Any], optimizers: Sequence[Any]) -> str:
    """Returns a sentence for the verdict. The variables must hold the state before the step."""
    arrays = {}
    for name, value in call.function.batch(call.args, call.kwargs):
        arrays.update(_arrays(name, value))
    if call.plan.program:
        fetched = zip(call.plan.program.outside, call.outside, strict=True)
        fetched_batch = [value for tensor, value in fetched if "Iterator" in tensor.op.type]
        arrays.update((f"iterator/{i}", _array(value)) for i, value in enumerate(fetched_batch))
    slots = [v for optimizer in optimizers for v in keras_private.optimizer_variables(optimizer)]
    for kind, variables in (("model", variables_of(models)), ("optimizer", slots)):
        arrays.update((f"{kind}/{i}", _array(copies(v)[0])) for i, v in enumerate(variables))
    worker = call.plan.trace.scope.worker
    stem = os.path.join(folder, f"step_{call.step}" + f"_worker_{worker}" * bool(worker))
    path = calls.unused(stem, lambda name: tf.io.gfile.exists(f"{name}.npz")) + ".npz"
    try:
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)  # type: ignore[arg-type]
        tf.io.gfile.makedirs(folder)
        with tf.io.gfile.GFile(path, "wb") as file:
            file.write(buffer.getvalue())
    except tf.errors.OpError as error:
        return f"The failing batch could not be saved: {error.message}."
    return f"The failing batch and the state before it are in {path}."


def _arrays(name: str, value: Any) -> dict[str, np.ndarray]:
    if isinstance(value, tf.distribute.DistributedValues):
        value = tf.concat(list(value.values), 0) if len(value.values[0].shape) else value.values[0]
    if isinstance(value, tf.RaggedTensor | tf.SparseTensor):
        return {f"{name}/{i}": _array(part) for i, part in enumerate(components(value))}
    plain = isinstance(value, tf.Tensor | np.ndarray | np.generic | int | float | str)
    return {name: _array(value)} if plain else {}


def _array(value: Any) -> np.ndarray:
    """In a type that NumPy saves without pickle."""
    array = np.asarray(value.numpy() if hasattr(value, "numpy") else value)
    if array.dtype == object:
        return array.astype(bytes)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array
