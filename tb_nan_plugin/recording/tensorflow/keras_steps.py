"""TensorFlow's part of the callback: has Keras run each batch through a `StepFunction`."""

import functools
import itertools
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.options import Options
from tb_nan_plugin.recording.recorder import Unfinished
from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.keras_private import KerasStep, Model, Optimizer
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.session import Session
from tb_nan_plugin.recording.tensorflow.step_function import StepFunction


@dataclass
class _Method:
    """What we have for one of `fit`, `evaluate` and `predict`."""

    original: Callable[[Any], Any]  # Keras's own function, which lasts until a recompile
    step: StepFunction
    slot: tuple[dict[str, Any], str]  # where Keras looks for that function


class KerasSteps:
    """Outlives its sessions, so that a second `fit` is not traced again."""

    def __init__(self) -> None:
        self.session: Session | None = None
        self._abandoned: weakref.finalize[[], KerasSteps] | None = None
        self._methods: dict[KerasStep, _Method] = {}
        self._logs: object = None  # of the last training step that stands

    def open(
        self, options: Options, model: Model, optimizers: list[Optimizer], during: During
    ) -> Session:
        if during == "training":
            keras_private.build_mirrored_optimizer(model)
        self.session, self._logs = Session(options, [model], optimizers, during), None
        self._abandoned = weakref.finalize(self, self.session.recorder.close, Unfinished())
        return self.session

    def close(self, error: BaseException | None) -> None:
        session, self.session = self.session, None
        if session and self._abandoned:
            self._abandoned.detach()
            session.close(error)

    def prepare(self, model: Model, kind: KerasStep) -> None:
        """Keras's method has begun. Raises, with the reason, if its steps cannot be watched."""
        known = self._methods.pop(kind, None)
        holder, key = slot = keras_private.function_slot(model, kind)
        original = getattr(holder[key], "numerics_original", holder[key])
        if known and known.original is original:
            step = known.step
        else:
            function, options = keras_private.step_of(model, kind)
            step = StepFunction(
                function, options, lambda: self.session, eager=model.run_eagerly, keras_step=kind
            )
        self._methods[kind] = _Method(original, step, slot)

    def lend(self, model: Model, kind: KerasStep, batch: int) -> None:
        """Lends the model our function for one call, so that none is left if Keras raises."""
        if self.session and (method := self._methods.get(kind)):
            holder, key = method.slot
            original = getattr(holder[key], "numerics_original", holder[key])
            history = getattr(model, "history", None)
            holder[key] = functools.partial(
                self._execute, model, method, kind, original, history, batch
            )
            holder[key].numerics_original = original

    def _execute(
        self,
        model: Model,
        method: _Method,
        kind: KerasStep,
        original: Callable[[Any], Any],
        history: object,
        batch: int,
        source: Iterable[object],
    ) -> Any:
        """One call for each step, so that the failing one can be stopped at and run again."""
        (holder, key), step, session = method.slot, method.step, self.session
        holder[key] = original
        # A later fit has another history. It finds us here if an exception ended this one.
        if not session or getattr(model, "history", None) is not history:
            return original(source)
        batches, outputs = itertools.islice(source, keras_private.steps_per_execution(model)), []
        position = session.recorder.position if kind == "train" else session.evaluation_position
        try:
            for position.batch, data in enumerate(batches, batch):
                output = step(keras_private.fit_batch(data))
                outputs.append(self._unless_skipped(session, output) if kind == "train" else output)
                if kind == "train" and session.recorder.should_stop:
                    model.stop_training = True
                    break
        except tf.errors.OutOfRangeError:
            raise
        except BaseException as error:
            self.close(error)
            raise
        if not outputs:
            raise StopIteration
        step.stand_in_for(original)
        if kind == "predict" and len(outputs) > 1:
            return keras_private.concatenate(model, outputs)
        return outputs[-1]

    def _unless_skipped(self, session: Session, logs: object) -> object:
        """The progress bar and other callbacks do not see a skipped step either."""
        if not session.skipped:
            self._logs = logs
        elif self._logs is None:  # as metrics are before their first update
            self._logs = tf.nest.map_structure(tf.zeros_like, logs)
        return self._logs
