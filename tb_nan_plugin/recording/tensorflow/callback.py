"""`tb_nan_plugin.NumericsCallback`: what Monitor records, for `fit`, `evaluate` and `predict`."""

import contextlib
import functools
import itertools
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.options import Detail, OnFailure, Path, Patterns, check_options
from tb_nan_plugin.recording.recorder import State, Unfinished
from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.keras_private import KerasStep, Model, Optimizer
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.keras_data import position_in
from tb_nan_plugin.recording.tensorflow.session import Session
from tb_nan_plugin.recording.tensorflow.step_function import StepFunction

Logs = Mapping[str, Any] | None
_METHODS: dict[KerasStep, tuple[str, During]] = {
    "train": ("fit", "training"),
    "test": ("evaluate", "validation"),
    "predict": ("predict", "prediction"),
}


@dataclass
class _Method:
    """What we have for one of `fit`, `evaluate` and `predict`."""

    original: Callable[[Any], Any]  # Keras's own function, which lasts until a recompile
    step: StepFunction
    slot: tuple[dict[str, Any], str]  # where Keras looks for that function


class NumericsCallback(keras_private.EitherCallback):
    """Records every training step, and watches every evaluation, to `<log_dir>/numerics`.

    The options are `Monitor`'s.
    """

    def __init__(
        self,
        log_dir: Path,
        *,
        on_failure: OnFailure = "warn",
        detail: Detail = "full",
        replay: bool = True,
        capture_dir: Path | None = None,
        include: Patterns = None,
        exclude: Patterns = None,
    ) -> None:
        super().__init__()
        keras_private.require_tensorflow_backend()
        self._options = check_options(
            log_dir,
            on_failure=on_failure,
            detail=detail,
            replay=replay,
            capture_dir=capture_dir,
            include=include,
            exclude=exclude,
        )
        self._session: Session | None = None
        self._owner: KerasStep | None = None  # the method that opened the session
        self._abandoned: weakref.finalize[[], NumericsCallback] | None = None
        self._methods: dict[KerasStep, _Method] = {}
        self._logs: Logs = None  # of the last training step that stands

    def on_train_begin(self, logs: Logs = None) -> None:
        self._begin("train")

    def on_test_begin(self, logs: Logs = None) -> None:
        self._begin("test")

    def on_predict_begin(self, logs: Logs = None) -> None:
        self._begin("predict")

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        if session := self._session:
            session.recorder.position.epoch, session.recorder.position.batch = epoch, None
            session.check_optimizer_state()  # Other callbacks may have changed it.

    def on_train_batch_begin(self, batch: int, logs: Logs = None) -> None:
        self._lend("train", batch)

    def on_test_batch_begin(self, batch: int, logs: Logs = None) -> None:
        self._lend("test", batch)

    def on_predict_batch_begin(self, batch: int, logs: Logs = None) -> None:
        self._lend("predict", batch)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if session := self._session:
            session.catch_up()
            last = session.recorder.position.batch
            session.recorder.end_epoch(epoch, 0 if last is None else last + 1)
            self._note_metrics({k: v for k, v in (logs or {}).items() if not k.startswith("val_")})

    def on_train_end(self, logs: Logs = None) -> None:
        self._end("train")

    def on_test_end(self, logs: Logs = None) -> None:
        self._note_metrics(logs or {}, " in validation")
        self._end("test")

    def on_predict_end(self, logs: Logs = None) -> None:
        self._end("predict")

    def _begin(self, kind: KerasStep) -> None:
        model, (name, during) = self.model, _METHODS[kind]
        # Another callback may evaluate or predict in the middle of a fit, as Keras itself does.
        within_fit = self._owner == "train" and keras_private.arguments_of(model, "fit")
        if kind == "train" or not within_fit:
            self._close(Unfinished())
            self._owner, self._logs = kind, None
        elif self._session is None:
            return  # The fit is not being recorded, and has said so.
        try:
            if self._session is None:
                self._open(model, kind, during)
            self._methods[kind] = self._method_for(model, kind)
        except Exception as error:
            self._methods.pop(kind, None)
            what = "Nothing is recorded" if self._owner == kind else "Evaluation is not watched"
            complain(f"{what}, as {error}. Training goes on.")
            self._end(kind)
            return
        assert self._session is not None
        position = Position()
        with contextlib.suppress(Exception):  # Batch rows are named all the same.
            position = position_in(model, name)
        if kind == "train":
            self._session.recorder.position = position
        else:
            position.epoch = self._session.recorder.position.epoch
            self._session.evaluation_position = position

    def _open(self, model: Model, kind: KerasStep, during: During) -> None:
        if kind == "train":
            keras_private.build_mirrored_optimizer(model)
        self._session = Session(self._options, [model], _optimizers_of(model), during)
        self._session.recorder.stopping.enforced = True
        self._abandoned = weakref.finalize(self, self._session.recorder.close, Unfinished())

    def _method_for(self, model: Model, kind: KerasStep) -> _Method:
        holder, key = slot = keras_private.function_slot(model, kind)
        original = getattr(holder[key], "numerics_original", holder[key])
        if (known := self._methods.pop(kind, None)) and known.original is original:
            return _Method(original, known.step, slot)
        function, options = keras_private.step_of(model, kind)
        step = StepFunction(
            function, options, lambda: self._session, eager=model.run_eagerly, keras_step=kind
        )
        return _Method(original, step, slot)

    def _end(self, kind: KerasStep) -> None:
        if kind == self._owner:
            self._close(None)
        elif self._session:
            self._session.recorder.end_evaluation()

    def _close(self, error: BaseException | None) -> None:
        session, self._session = self._session, None
        if session and self._abandoned:
            self._abandoned.detach()
            session.close(error)

    def _lend(self, kind: KerasStep, batch: int) -> None:
        """Lends the model our function for one call, so that none is left if Keras raises."""
        if self._session and (method := self._methods.get(kind)):
            holder, key = method.slot
            original = getattr(holder[key], "numerics_original", holder[key])
            history = getattr(self.model, "history", None)
            holder[key] = functools.partial(self._execute, method, kind, original, history, batch)
            holder[key].numerics_original = original

    def _execute(
        self,
        method: _Method,
        kind: KerasStep,
        original: Callable[[Any], Any],
        history: object,
        batch: int,
        source: Iterable[object],
    ) -> Any:
        """One call for each step, so that the failing one can be stopped at and run again."""
        (holder, key), step, session, model = method.slot, method.step, self._session, self.model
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
            self._close(error)
            raise
        if not outputs:
            raise StopIteration
        step.stand_in_for(original)
        if kind == "predict" and len(outputs) > 1:
            return keras_private.concatenate(model, outputs)
        return outputs[-1]

    def _unless_skipped(self, session: Session, logs: Logs) -> Logs:
        """The progress bar and other callbacks do not see a skipped step either."""
        if session.recorder.state is not State.UNDONE or self._options.on_failure != "skip":
            self._logs = logs
        elif self._logs is None:  # as metrics are before their first update
            self._logs = tf.nest.map_structure(tf.zeros_like, logs)
        return self._logs

    def _note_metrics(self, logs: Mapping[str, Any], where: str = "") -> None:
        def finite(value: object) -> bool:
            is_number = isinstance(value, float | np.floating | np.ndarray | tf.Tensor)
            array = np.asarray(value if is_number else 0)
            return array.dtype.kind != "f" or bool(np.isfinite(array).all())

        session = self._session
        if session and session.recorder.state is State.HEALTHY and finite(logs.get("loss", np.nan)):
            for name in (name for name, value in logs.items() if not finite(value)):
                session.recorder.remark(
                    f"The metric {name} is not finite{where}, while the loss is. A metric does "
                    "not affect the weights: look for 0/0 in it."
                )


def _optimizers_of(model: Model) -> list[Optimizer]:
    """A GAN keeps its optimizers in attributes of its own."""
    attributes = (vars(model) | {"optimizer": getattr(model, "optimizer", None)}).values()
    found = (
        leaf
        for value in attributes
        for leaf in (value if isinstance(value, list | tuple) else [value])
    )
    return list({id(leaf): leaf for leaf in found if keras_private.is_optimizer(leaf)}.values())
