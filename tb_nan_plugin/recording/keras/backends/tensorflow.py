"""On TensorFlow, each batch goes through a `StepFunction`."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.keras import driver
from tb_nan_plugin.recording.keras.driver import Function, RunBatches
from tb_nan_plugin.recording.keras_objects.keras_private import (
    KerasStep,
    Model,
    Optimizer,
    steps_per_execution,
)
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import EagerTensor, tf, view
from tb_nan_plugin.recording.tensorflow.session import Session
from tb_nan_plugin.recording.tensorflow.step_function import StepFunction


class Driver(driver.Driver):
    end_of_data = (StopIteration, tf.errors.OutOfRangeError)
    _session: Session

    def open(
        self, options: Options, model: Model, optimizers: list[Optimizer], during: During
    ) -> None:
        if during == "training":
            keras_private.build_mirrored_optimizer(model)
        self._session = Session(options, [model], optimizers, during)
        self.recorder = self._session.recorder

    def close(self, error: BaseException | None) -> None:
        vars(self).pop("_session").close(error)

    def function_for(self, model: Model, kind: KerasStep, original: Function) -> Function:
        function, options = keras_private.step_of(model, kind)
        step = StepFunction(
            function, options, lambda: self._session, eager=model.run_eagerly, keras_step=kind
        )

        def run_one(data: object) -> Any:
            output = step(keras_private.fit_batch(data))
            self.skipped = self._session.skipped
            return output

        def execute(run: RunBatches, source: Iterable[object]) -> Any:
            count, faults = steps_per_execution(model), self.recorder.faults
            with faults.contained("The step may be traced again for a shorter batch"):
                step.spec = keras_private.spec_of_trace(original, kind, count, source)
            outputs = run(run_one, itertools.islice(source, count))
            with faults.contained("Keras's TensorBoard callback has no graph to write"):
                step.stand_in_for(original)
            if kind == "predict" and len(outputs) > 1:
                return keras_private.concatenate(model, outputs)
            return outputs[-1]

        return execute

    def move_to(self, kind: KerasStep, position: Position) -> None:
        if kind == "train":
            self._session.position = position
        else:
            self._session.evaluation_position = position

    def zeros_like(self, logs: Any) -> Any:
        return tf.nest.map_structure(tf.zeros_like, logs)

    def as_array(self, tensor: Any) -> np.ndarray:
        return np.asarray(view(tensor) if isinstance(tensor, EagerTensor) else tensor)

    def begin_epoch(self) -> None:
        self._session.check_optimizer_state()

    def catch_up(self) -> None:
        self._session.catch_up()
