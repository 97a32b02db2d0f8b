"""`tb_nan_plugin.NumericsCallback`: what Monitor records, for `fit`, `evaluate` and `predict`.

This is what Keras asks on any backend. keras_steps.py has what is TensorFlow's.
"""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.options import (
    Detail,
    OnFailure,
    OnSpike,
    Path,
    Patterns,
    check_options,
)
from tb_nan_plugin.recording.recorder import State, Unfinished
from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.keras_private import KerasStep, Model, Optimizer
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.keras_data import position_in
from tb_nan_plugin.recording.tensorflow.keras_steps import KerasSteps
from tb_nan_plugin.recording.tensorflow.session import Session

Logs = Mapping[str, Any] | None
_METHODS: dict[KerasStep, tuple[str, During]] = {
    "train": ("fit", "training"),
    "test": ("evaluate", "validation"),
    "predict": ("predict", "prediction"),
}


class NumericsCallback(keras_private.EitherCallback):
    """Records every training step, and watches every evaluation, to `<log_dir>/numerics`.

    The options are `Monitor`'s.
    """

    def __init__(
        self,
        log_dir: Path,
        *,
        on_failure: OnFailure = "warn",
        on_spike: OnSpike = "warn",
        detail: Detail = "auto",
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
            on_spike=on_spike,
            detail=detail,
            replay=replay,
            capture_dir=capture_dir,
            include=include,
            exclude=exclude,
        )
        self._steps = KerasSteps()
        self._owner: KerasStep | None = None  # the method that opened the session

    def on_train_begin(self, logs: Logs = None) -> None:
        self._begin("train")

    def on_test_begin(self, logs: Logs = None) -> None:
        self._begin("test")

    def on_predict_begin(self, logs: Logs = None) -> None:
        self._begin("predict")

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        if session := self._steps.session:
            session.recorder.position.epoch, session.recorder.position.batch = epoch, None
            session.check_optimizer_state()  # Other callbacks may have changed it.

    def on_train_batch_begin(self, batch: int, logs: Logs = None) -> None:
        self._steps.lend(self.model, "train", batch)

    def on_test_batch_begin(self, batch: int, logs: Logs = None) -> None:
        self._steps.lend(self.model, "test", batch)

    def on_predict_batch_begin(self, batch: int, logs: Logs = None) -> None:
        self._steps.lend(self.model, "predict", batch)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if session := self._steps.session:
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
            self._steps.close(Unfinished())
            self._owner = kind
        elif self._steps.session is None:
            return  # The fit is not being recorded, and has said so.
        try:
            session = self._steps.session or self._open(model, during)
            self._steps.prepare(model, kind)
        except Exception as error:
            what = "Nothing is recorded" if self._owner == kind else "Evaluation is not watched"
            complain(f"{what}, as {error}. Training goes on.")
            self._end(kind)
            return
        position = Position()
        with contextlib.suppress(Exception):  # Batch rows are named all the same.
            position = position_in(model, name)
        if kind == "train":
            session.recorder.position = position
        else:
            position.epoch = session.recorder.position.epoch
            session.evaluation_position = position

    def _open(self, model: Model, during: During) -> Session:
        session = self._steps.open(self._options, model, _optimizers_of(model), during)
        session.recorder.stopping.enforced = True
        return session

    def _end(self, kind: KerasStep) -> None:
        if kind == self._owner:
            self._steps.close(None)
        elif self._steps.session:
            self._steps.session.recorder.end_evaluation()

    def _note_metrics(self, logs: Mapping[str, Any], where: str = "") -> None:
        def finite(value: object) -> bool:
            is_number = isinstance(value, float | np.floating | np.ndarray | tf.Tensor)
            array = np.asarray(value if is_number else 0)
            return array.dtype.kind != "f" or bool(np.isfinite(array).all())

        session = self._steps.session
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
