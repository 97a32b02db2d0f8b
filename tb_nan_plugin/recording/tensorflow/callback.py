"""`tb_nan_plugin.NumericsCallback`: what Monitor records, for `model.fit`."""

import functools
from typing import Any

from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.options import Detail, OnFailure, Path, Patterns, check_options
from tb_nan_plugin.recording.tensorflow import keras_private
from tb_nan_plugin.recording.tensorflow.session import Session
from tb_nan_plugin.recording.tensorflow.step_function import StepFunction


class NumericsCallback(keras_private.EitherCallback):
    """Records every training step of `fit` to `<log_dir>/numerics`. The options are `Monitor`'s."""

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
            log_dir, on_failure, detail, replay, capture_dir, include, exclude
        )
        self._session: Session | None = None
        self._step: StepFunction | None = None
        self._compiled_as: Any = None  # Keras's own train function, which lasts until a recompile

    def on_train_begin(self, logs: Any = None) -> None:
        self.on_train_end()  # Keras skips it when a fit raises.
        model = self.model
        try:
            if model.train_function is not self._compiled_as:
                function, options = keras_private.fit_step(model)
                self._step = StepFunction(
                    function,
                    options,
                    lambda: self._session,
                    eager=model.run_eagerly,
                    for_fit=True,
                )
                self._compiled_as = model.train_function
            keras_private.build_mirrored_optimizer(model)
            self._session = Session(self._options, [model], _optimizers_of(model))
        except Exception as error:
            complain(
                f"Nothing is recorded, as this Keras cannot be hooked: {error}. Training goes on."
            )

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self._session:  # Other callbacks may have changed the weights since the last step.
            self._session.expire_snapshot()

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        """Lends the model our train function for one call, so that none is left if `fit` raises."""
        if self._session:
            model: Any = self.model
            original = getattr(model.train_function, "numerics_original", model.train_function)
            lent = functools.partial(self._train, model, original, model.history)
            lent.numerics_original = original  # type: ignore[attr-defined]
            vars(model)["train_function"] = lent

    def on_train_end(self, logs: Any = None) -> None:
        session, self._session = self._session, None
        if session:
            session.close()

    def _train(self, model: Any, original: Any, history: Any, iterator: Any) -> Any:
        vars(model)["train_function"] = original
        session, step = self._session, self._step
        if not session or not step or model.history is not history:
            return original(iterator)
        try:
            # One call for each step, so that the failing one can be stopped at and run again.
            logs = step(keras_private.fit_batch(next(iterator)))
            step.stand_in_for(original)
            for _ in range(keras_private.steps_per_execution(model) - 1):
                if session.should_stop or (data := next(iterator, None)) is None:
                    break
                logs = step(keras_private.fit_batch(data))
        except StopIteration:
            raise
        except BaseException:
            self.on_train_end()
            raise
        if session.should_stop:
            model.stop_training = True
        return logs


def _optimizers_of(model: Any) -> list[Any]:
    """A GAN keeps its optimizers in attributes of its own."""
    attributes = (vars(model) | {"optimizer": model.optimizer}).values()
    found = (
        leaf
        for value in attributes
        for leaf in (value if isinstance(value, list | tuple) else [value])
    )
    return list({id(leaf): leaf for leaf in found if keras_private.is_optimizer(leaf)}.values())
