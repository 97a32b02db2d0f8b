"""`tb_nan_plugin.Monitor`: one line records every layer of a custom training loop."""

from collections.abc import Callable
from types import TracebackType
from typing import Any

from tb_nan_plugin.recording.options import Detail, OnFailure, Path, Patterns, check_options
from tb_nan_plugin.recording.tensorflow import keras_private
from tb_nan_plugin.recording.tensorflow.session import Session
from tb_nan_plugin.recording.tensorflow.step_function import StepFunction
from tb_nan_plugin.recording.tensorflow.tensorflow_private import Function, tf


class Monitor:
    """Records each call of the functions that `function` decorates, to `<log_dir>/numerics`.

    Args:
        log_dir: The run's folder.
        model: A Keras model or layer, a `tf.Module`, variables, or a list of these.
        optimizer: A Keras optimizer, or a list of them.
        on_failure: At the first failing step the verdict is printed. "warn" trains on. "stop"
            undoes the step and sets `should_stop`. "raise" undoes it and raises `NumericsError`.
        detail: "full" records every layer. "light" records the loss, the logits and the global
            norms, and leaves the layers to the replay.
        replay: Whether to run a failing step again, to name the op, its line and the batch rows.
        capture_dir: Where to save the failing batch and the state before it.
        include: Regular expressions. Only the layers whose paths match get rows of their own.
        exclude: Regular expressions. The layers whose paths match get no rows of their own.
    """

    def __init__(
        self,
        log_dir: Path,
        model: Any = None,
        optimizer: Any = None,
        *,
        on_failure: OnFailure = "warn",
        detail: Detail = "full",
        replay: bool = True,
        capture_dir: Path | None = None,
        include: Patterns = None,
        exclude: Patterns = None,
    ) -> None:
        keras_private.require_tensorflow_backend()
        options = check_options(log_dir, on_failure, detail, replay, capture_dir, include, exclude)
        models = _listed("model", model, _is_model, "a Keras model, a tf.Module or variables")
        optimizers = _listed(
            "optimizer", optimizer, keras_private.is_optimizer, "a Keras optimizer"
        )
        self._session = Session(options, models, optimizers)
        self._closed = False

    @property
    def should_stop(self) -> bool:
        """True once a step has failed, unless `on_failure="warn"`."""
        return self._session.should_stop

    def function(self, func: Callable[..., Any] | None = None, *args: Any, **options: Any) -> Any:
        """Stands in for `tf.function`, and takes its arguments."""
        options = (
            dict(zip(("input_signature", "autograph", "jit_compile"), args, strict=False)) | options
        )
        if func is None:
            return lambda func: self.function(func, **options)
        if isinstance(func, Function):
            func = _calling(func)
        return StepFunction(func, options, lambda: None if self._closed else self._session)

    def close(self) -> None:
        """Writes what is left. Decorated functions still work afterwards, and record nothing."""
        if not self._closed:
            self._closed = True
            self._session.close()

    def __enter__(self) -> "Monitor":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()


def _calling(function: Any) -> Any:
    """A plain function with the signature of a tf.function that it calls."""
    return tf.__internal__.decorator.make_decorator(
        function.python_function, lambda *args, **kwargs: function(*args, **kwargs)
    )


def _is_model(thing: Any) -> bool:
    return (
        keras_private.is_layer(thing)
        or keras_private.is_variable(thing)
        or isinstance(thing, tf.Module)
    )


def _listed(name: str, things: Any, fits: Callable[[Any], bool], wanted: str) -> list[Any]:
    found = [thing for thing in tf.nest.flatten(things) if thing is not None]
    for thing in found:
        if not fits(thing):
            raise TypeError(
                f"Monitor: {name} must be {wanted}, or a list of them, not {thing!r:.80}."
            )
    return found
