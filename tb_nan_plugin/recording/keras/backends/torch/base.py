"""What the two drivers for torch share. Each batch goes through Keras's own function."""

import abc
import functools
import math
from collections.abc import Iterable
from typing import Any

import keras
import numpy as np
import torch

from tb_nan_plugin.recording.keras import driver
from tb_nan_plugin.recording.keras.driver import Function, RunBatches
from tb_nan_plugin.recording.keras_objects.initial_state import InitialState
from tb_nan_plugin.recording.keras_objects.keras_private import KerasStep, Model, Variable, storage
from tb_nan_plugin.recording.torch.guard.copies import as_array
from tb_nan_plugin.recording.torch.guard.initial_state import measure_all


class TorchDriver(driver.Driver):
    _initial: InitialState

    @abc.abstractmethod
    def run_batch(self, model: Model, kind: KerasStep, step: Function, data: object) -> Any:
        """Returns what `step(data)` does, or the logs that stand if it is undone."""

    def function_for(self, model: Model, kind: KerasStep, original: Function) -> Function:
        one = functools.partial(self.run_batch, model, kind, lambda data: original([data]))

        def execute(run: RunBatches, batches: Iterable[object]) -> Any:
            outputs = run(one, batches)
            if kind == "predict" and len(outputs) > 1:
                return keras.tree.map_structure(lambda *parts: torch.cat(parts), *outputs)
            return outputs[-1]

        return execute

    def look_at_end(self, error: BaseException | None) -> bool | None:
        """Returns whether a weight is non-finite, if that can be told."""
        initial: InitialState = vars(self).pop("_initial")
        with self.recorder.faults.at_close(error):
            return initial.close(self.recorder)
        return None

    def zeros_like(self, logs: Any) -> Any:
        return logs  # They come from the metrics, which were put back.

    def as_array(self, tensor: Any) -> np.ndarray:
        return as_array(tensor) if isinstance(tensor, torch.Tensor) else np.asarray(tensor)


def norm_of(variable: Variable) -> float:
    if not (tensor := storage(variable)).is_floating_point():
        return 0.0
    norms = measure_all([("", tensor)])
    return math.nan if norms.bad else norms.total or 0.0
