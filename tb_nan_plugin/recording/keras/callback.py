"""`tb_nan_plugin.NumericsCallback`: what Monitor records, for `fit`, `evaluate` and `predict`.

This is what Keras asks on any backend. `backends/` has what differs between them.
"""

import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from tb_nan_plugin.diagnosis.verdict import Verdict
from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.faults import Faults
from tb_nan_plugin.recording.keras.data import position_in
from tb_nan_plugin.recording.keras.driver import DURING
from tb_nan_plugin.recording.keras.steps import Steps
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.keras_private import KerasStep, Model
from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.policy import launched
from tb_nan_plugin.recording.policy.options import (
    Keywords,
    Options,
    Path,
    check_options,
    takes_options,
)
from tb_nan_plugin.recording.recorder import Recorder, State, Unfinished

if TYPE_CHECKING:
    from keras.callbacks import Callback
    from typing_extensions import Unpack
else:
    Callback = keras_private.callback_class()

_BACKENDS = ("tensorflow", "jax", "torch")
Logs = Mapping[str, Any] | None
_METHODS = {"train": "fit", "test": "evaluate", "predict": "predict"}


@takes_options
class NumericsCallback(Callback):
    """Records every training step, and watches every evaluation, to `<log_dir>/numerics`."""

    def __init__(
        self,
        log_dir: Path,
        **options: "Unpack[Keywords]",
    ) -> None:
        super().__init__()
        if (backend := keras_private.backend()) not in _BACKENDS:
            raise RuntimeError(
                f"NumericsCallback cannot record Keras on {backend}. Set KERAS_BACKEND to one of "
                f"{', '.join(_BACKENDS)} before importing Keras."
            )
        self._options = self._checked(log_dir, options)
        self._early_faults = Faults(self._options.folder)  # for when there is no recorder
        self._steps: Steps | None = None
        self._owner: KerasStep | None = None  # the method that opened the recording
        # Legacy Keras would otherwise wait for each step's logs on this callback's behalf.
        self._supports_tf_logs = True

    @property
    def verdict(self) -> Verdict:
        """On all the steps so far, which are then on the disk too."""
        recorder: Recorder | None = getattr(self._steps and self._steps.driver, "recorder", None)
        return recorder.verdict() if recorder else Verdict.of([])

    def _checked(self, log_dir: Path, given: Keywords) -> Options:
        options = check_options(log_dir, given, "trainer")
        launched.announce(options)
        return options

    def on_train_begin(self, logs: Logs = None) -> None:
        self._begin("train")

    def on_test_begin(self, logs: Logs = None) -> None:
        self._begin("test")

    def on_predict_begin(self, logs: Logs = None) -> None:
        self._begin("predict")

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        if steps := self._open_steps:
            steps.epoch, steps.trained = epoch, 0
            with self._faults.contained("The optimizer's state was not checked"):
                steps.driver.begin_epoch()

    # These leave `self.model` alone: on JAX, asking for it writes all the state back to the model.

    def on_train_batch_begin(self, batch: int, logs: Logs = None) -> None:
        self._lend("train", batch)

    def on_test_batch_begin(self, batch: int, logs: Logs = None) -> None:
        self._lend("test", batch)

    def on_predict_batch_begin(self, batch: int, logs: Logs = None) -> None:
        self._lend("predict", batch)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if steps := self._open_steps:
            with self._faults.contained("The end of an epoch was not recorded"):
                steps.driver.catch_up()
                steps.driver.recorder.end_epoch(epoch, steps.trained)
                trained = {k: v for k, v in (logs or {}).items() if not k.startswith("val_")}
                self._note_metrics(trained)

    def on_train_end(self, logs: Logs = None) -> None:
        self._end("train")

    def on_test_end(self, logs: Logs = None) -> None:
        with self._faults.contained("The metrics were not checked"):
            self._note_metrics(logs or {}, " in validation")
        self._end("test")

    def on_predict_end(self, logs: Logs = None) -> None:
        self._end("predict")

    def _implements_train_batch_hooks(self) -> bool:
        """Legacy Keras asks this of a callback of either Keras."""
        return True

    _implements_test_batch_hooks = _implements_predict_batch_hooks = _implements_train_batch_hooks

    @property
    def _open_steps(self) -> Steps | None:
        return self._steps if self._steps and self._steps.is_open else None

    @property
    def _faults(self) -> Faults:
        steps = self._open_steps
        return steps.driver.recorder.faults if steps else self._early_faults

    def _begin(self, kind: KerasStep) -> None:
        try:
            self._watch(kind)
        except Exception as error:
            within_fit = self._owner == "train" and kind != "train"
            what = "Evaluation is not watched" if within_fit else "Nothing is recorded"
            try:
                if isinstance(error, NotImplementedError):
                    complain(f"{what}, as {error}. Training goes on.")
                else:
                    self._faults.report(error, what)
            finally:
                self._end(kind)

    def _watch(self, kind: KerasStep) -> None:
        model = self.model
        if self._steps and not self._steps.is_of_this_process:
            self._steps = self._owner = None
        # Another callback may evaluate or predict in the middle of a fit, as Keras itself does.
        within_fit = kind != "train" and self._owner == "train"
        if not (within_fit and keras_private.arguments_of(model, "fit")):
            if self._steps:
                self._steps.close(Unfinished())
            self._owner = kind
        elif self._open_steps is None:
            return  # The fit is not being recorded, and has said so.
        steps, position = self._open_steps or self._open(model, DURING[kind]), Position()
        with self._faults.contained("No examples are named"):
            position = position_in(model, _METHODS[kind], steps.driver.as_array)
        steps.prepare(model, kind, position)

    def _open(self, model: Model, during: During) -> Steps:
        backend = "tensorflow" if keras_private.is_legacy(model) else keras_private.backend()
        module = importlib.import_module(f"{__package__}.backends.{backend}")
        driver = module.Driver.suited_to(model)
        if self._steps is None or type(self._steps.driver) is not driver:
            self._steps = Steps(driver())
        self._steps.open(self._options, model, during)
        return self._steps

    def _lend(self, kind: KerasStep, batch: int) -> None:
        try:
            if self._steps:
                self._steps.lend(kind, batch)
        except Exception as error:
            self._faults.report(error, "A step was not recorded")

    def _end(self, kind: KerasStep) -> None:
        with self._faults.contained("The last steps may not be recorded"):
            if (steps := self._open_steps) and kind == self._owner:
                steps.close(None)
            elif steps:
                steps.driver.end_evaluation()

    def _note_metrics(self, logs: Mapping[str, Any], where: str = "") -> None:
        if (steps := self._open_steps) is None:
            return
        driver = steps.driver

        def finite(value: object) -> bool:
            is_number = isinstance(value, float) or hasattr(value, "__array__")
            array = driver.as_array(value if is_number else 0)
            return array.dtype.kind != "f" or bool(np.isfinite(array).all())

        if driver.recorder.state is State.HEALTHY and finite(logs.get("loss", np.nan)):
            for name in (name for name, value in logs.items() if not finite(value)):
                driver.recorder.remark(
                    f"The metric {name} is not finite{where}, while the loss is. A metric does "
                    "not affect the weights: look for 0/0 in it."
                )


class LaunchedCallback(NumericsCallback):
    """The one that `tb-numerics run` adds to a `fit`. A stop ends the script."""

    def _checked(self, log_dir: Path, given: Keywords) -> Options:
        return check_options(log_dir, given, "launcher")
