"""What the callback needs of a backend."""

import abc
import contextlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.keras_objects.keras_private import KerasStep, Model, Optimizer
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.recorder import Recorder

DURING: dict[KerasStep, During] = {
    "train": "training",
    "test": "validation",
    "predict": "prediction",
}

Function = Callable[..., Any]
# Takes a function of one batch, and the batches. Returns its results, until training is to stop.
RunBatches = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]


class Driver(abc.ABC):
    """Runs a model's steps under a recorder, between `open` and `close`.

    It outlives these, so that a second `fit` is not traced again.
    """

    recorder: Recorder
    saves: contextlib.ExitStack  # They are heard until it is closed.
    skipped = False  # whether the latest step was undone, for training to go on without it
    end_of_data: tuple[type[Exception], ...] = (StopIteration,)  # as Keras ends an epoch

    @classmethod
    def suited_to(cls, model: Model) -> type["Driver"]:
        """A backend may have another driver for some ways of running a step."""
        return cls

    @abc.abstractmethod
    def open(
        self, options: Options, model: Model, optimizers: list[Optimizer], during: During
    ) -> None:
        """Raises `NotImplementedError`, with the reason, if nothing can be recorded."""

    @abc.abstractmethod
    def close(self, error: BaseException | None) -> None: ...

    @abc.abstractmethod
    def function_for(self, model: Model, kind: KerasStep, original: Function) -> Function:
        """Stands in for `original`, Keras's function for one execution, until a recompile.

        It takes a `RunBatches` before the arguments that Keras gives.
        """

    @abc.abstractmethod
    def move_to(self, kind: KerasStep, position: Position) -> None:
        """The next batch of that kind is there in its data."""

    @abc.abstractmethod
    def zeros_like(self, logs: Any) -> Any: ...

    def as_array(self, tensor: Any) -> np.ndarray:
        return np.asarray(tensor)

    def begin_epoch(self) -> None:  # noqa: B027
        """Other callbacks may have changed the model or the optimizer."""

    def catch_up(self) -> None:  # noqa: B027
        """Records the steps whose statistics have not been read yet."""

    def end_evaluation(self) -> None:
        self.recorder.end_evaluation()
