"""Has Keras run each batch through the backend's driver."""

import contextlib
import copy
import functools
import os
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.keras.driver import Driver, Function
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.keras_private import KerasStep, Model, Optimizer
from tb_nan_plugin.recording.keras_objects.saves import hearing_saves
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.recorder import Unfinished


@dataclass
class _Method:
    """What we have for one of `fit`, `evaluate` and `predict`."""

    model: Model
    original: Function  # Keras's own function, which lasts until a recompile
    recorded: Function
    slot: tuple[dict[str, Any], str]  # where Keras looks for that function
    position: Position


class Steps:
    """Records between `open` and `close`, as often as it is asked to."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.epoch: int | None = None
        self.trained = 0  # batches, in that epoch
        self._abandoned: weakref.finalize[..., Steps] | None = None
        self._process = os.getpid()
        self._methods: dict[KerasStep, _Method] = {}
        self._logs: object = None  # of the last training step that stands

    @property
    def is_open(self) -> bool:
        return self._abandoned is not None and self.is_of_this_process

    @property
    def is_of_this_process(self) -> bool:
        """A forked child inherits the recording, and must leave it alone."""
        return self._process == os.getpid()

    def open(self, options: Options, model: Model, during: During) -> None:
        self.driver.open(options, model, _optimizers_of(model), during)
        self.epoch, self.trained, self._logs = None, 0, None
        self.driver.saves = contextlib.ExitStack()
        self.driver.saves.enter_context(hearing_saves([model], self.driver.recorder))
        self._abandoned = weakref.finalize(self, _close, self.driver, self._process, Unfinished())

    def close(self, error: BaseException | None) -> None:
        abandoned, self._abandoned = self._abandoned, None
        if abandoned and abandoned.detach():
            for method in self._methods.values():
                method.position = Position()  # lets go of the user's data
            _close(self.driver, self._process, error)

    def prepare(self, model: Model, kind: KerasStep, position: Position) -> None:
        """Keras's method has begun. Raises `NotImplementedError` if it cannot be watched."""
        known = self._methods.pop(kind, None)
        keras_private.require_stock_function(model, kind)
        holder, key = slot = keras_private.function_slot(model, kind)
        original = getattr(holder[key], "numerics_original", holder[key])
        if known and known.original is original:
            recorded = known.recorded
        else:
            recorded = self.driver.function_for(model, kind, original)
        self._methods[kind] = _Method(model, original, recorded, slot, position)

    def lend(self, kind: KerasStep, batch: int) -> None:
        """Lends the model our function for one call, so that none is left if Keras raises."""
        if self.is_open and (method := self._methods.get(kind)):
            holder, key = method.slot
            original = getattr(holder[key], "numerics_original", holder[key])
            history = getattr(method.model, "history", None)
            holder[key] = functools.partial(self._execute, method, kind, original, history, batch)
            holder[key].numerics_original = original

    def _execute(
        self,
        method: _Method,
        kind: KerasStep,
        original: Function,
        history: object,
        batch: int,
        *args: Any,
    ) -> Any:
        holder, key = method.slot
        holder[key] = original
        # A later fit has another history. It finds us here if an exception ended this one.
        if not self.is_open or getattr(method.model, "history", None) is not history:
            return original(*args)
        try:
            return method.recorded(functools.partial(self._run, method, kind, batch), *args)
        except self.driver.end_of_data:
            raise
        except BaseException as error:
            self.close(error)
            raise

    def _run(
        self,
        method: _Method,
        kind: KerasStep,
        first: int,
        step: Callable[[Any], Any],
        batches: Iterable[Any],
    ) -> list[Any]:
        """One call for each step, so that the failing one can be stopped at and run again."""
        driver, outputs = self.driver, []
        for number, data in enumerate(batches, first):
            with driver.recorder.faults.contained("A batch's place in the data was not recorded"):
                position = copy.copy(method.position)
                position.epoch, position.batch = self.epoch, number
                driver.move_to(kind, position)
            output = step(data)
            if kind != "train":
                outputs.append(output)
                continue
            self.trained = number + 1
            outputs.append(self._unless_skipped(output))
            if driver.recorder.should_stop:
                method.model.stop_training = True
                break
        if not outputs:
            raise StopIteration
        return outputs

    def _unless_skipped(self, logs: object) -> object:
        """The progress bar and other callbacks do not see a skipped step either."""
        if not self.driver.skipped:
            self._logs = logs
        elif self._logs is None:  # as metrics are before their first update
            self._logs = logs
            with self.driver.recorder.faults.contained("Other callbacks see a skipped step's logs"):
                self._logs = self.driver.zeros_like(logs)
        return self._logs


def _close(driver: Driver, process: int, error: BaseException | None) -> None:
    if process == os.getpid():
        driver.saves.close()
        with driver.recorder.faults.contained("The last steps may not be recorded"):
            driver.close(error)


def _optimizers_of(model: Model) -> list[Optimizer]:
    """A GAN keeps its optimizers in attributes of its own."""
    attributes = (vars(model) | {"optimizer": getattr(model, "optimizer", None)}).values()
    found = (
        leaf
        for value in attributes
        for leaf in (value if isinstance(value, list | tuple) else [value])
    )
    return list({id(leaf): leaf for leaf in found if keras_private.is_optimizer(leaf)}.values())
