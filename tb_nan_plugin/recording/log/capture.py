"""Saves a batch and the state before it, as plain arrays."""

import io
import os

import numpy as np

from tb_nan_plugin.diagnosis.strict import raise_if_strict
from tb_nan_plugin.format import files
from tb_nan_plugin.recording.adapter import Arrays
from tb_nan_plugin.recording.names import unused


def capture(folder: str, step: int, worker: int, what: str, inputs: Arrays, state: Arrays) -> str:
    """Returns a sentence for the verdict, about `what`, such as "The failing batch"."""
    stem = os.path.join(folder, f"step_{step}_worker_{worker}" if worker else f"step_{step}")
    try:
        path = unused(stem, lambda name: files.exists(f"{name}.npz")) + ".npz"
        buffer = io.BytesIO()
        np.savez(buffer, **{**inputs, **state})  # type: ignore[arg-type]
        files.write(path, buffer.getvalue())
    except Exception as error:
        if not isinstance(error, OSError | MemoryError):
            raise_if_strict(error)
        return f"{what} could not be saved: {error}."
    return f"{what} and the state before it are in {path}." if state else f"{what} is in {path}."
