"""Runs each batch as Keras would, compiled or not, and threads Keras's state through them."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import keras

from tb_nan_plugin.diagnosis.frameworks.keras import ADVICE
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.jax.function import MonitoredFunction
from tb_nan_plugin.recording.jax.measure.arrays import statistics
from tb_nan_plugin.recording.jax.session import Session
from tb_nan_plugin.recording.jax.step.plan import Hints
from tb_nan_plugin.recording.jax.tracing.primitives import is_float
from tb_nan_plugin.recording.keras import driver
from tb_nan_plugin.recording.keras.backends.jax.marks import Marking, marking
from tb_nan_plugin.recording.keras.backends.jax.names import STATE, Names
from tb_nan_plugin.recording.keras.backends.jax.uncompiled import Uncompiled
from tb_nan_plugin.recording.keras.data import has_parts
from tb_nan_plugin.recording.keras.driver import DURING, Function, RunBatches
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.initial_state import InitialState
from tb_nan_plugin.recording.keras_objects.keras_private import (
    KerasStep,
    Model,
    Optimizer,
    Variable,
)
from tb_nan_plugin.recording.policy.options import Options

# Takes the state and a batch, and returns the step's result. It hands the next state to `Keep`.
Keep = Callable[[Any], None]
Step = Callable[[Keep, Any, object], Any]


class Driver(driver.Driver):
    _session: Session

    def open(
        self, options: Options, model: Model, optimizers: list[Optimizer], during: During
    ) -> None:
        initial = self._initial = InitialState.of(model, optimizers, options.folder, during, _norm)
        start = initial.for_backend()
        if len(optimizers) == 1:
            start["optimizers"] = initial.start.optimizers
        self._session, self._optimizers = Session(options, **start), optimizers
        self._steps: dict[tuple[Function, bool], Step] = {}  # by Keras's, and whether compiled
        self._variables = [*model.weights, *(v for one in optimizers for v in one.variables)]
        self.recorder = self._session.recorder
        for hazard in initial.hazards:
            self.recorder.hazard(hazard.kind, hazard.tensor, hazard.message)

    def close(self, error: BaseException | None) -> None:
        session, initial = vars(self).pop("_session"), vars(self).pop("_initial")
        variables, self._variables, self._steps, self._optimizers = self._variables, [], {}, []
        session.close(error)
        # A step that raised has taken the variables with it.
        if all(_is_there(keras_private.storage(variable)) for variable in variables):
            with session.faults.contained("A later fit may not go on from this one's steps"):
                initial.close(self.recorder)

    def function_for(self, model: Model, kind: KerasStep, original: Function) -> Function:
        jits = bool(model.jit_compile and not model.run_eagerly)

        def execute(run: RunBatches, state: Any, source: Iterator[object]) -> Any:
            def keep(new: Any) -> None:
                nonlocal state
                state = new

            def step(data: object) -> Any:
                key = original, jits and not jax.config.jax_disable_jit
                if key not in self._steps:
                    self._steps[key] = self._step(model, kind, state, *key)
                output = self._steps[key](keep, state, data)
                if kind == "train" and self._session.options.votes:
                    self._session.settle()
                    self.skipped = self._session.skipped
                return output

            try:
                outputs = run(step, _batches(source, keras_private.steps_per_execution(model)))
            except BaseException as error:
                if not isinstance(error, StopIteration):
                    keras_private.hand_back(model, dict(zip(STATE[kind], state, strict=True)))
                raise
            if kind == "predict" and len(outputs) > 1:
                return jax.tree.map(lambda *parts: jnp.concatenate(parts), *outputs), state
            return outputs[-1], state

        return execute

    def move_to(self, kind: KerasStep, position: Position) -> None:
        self._session.settle()
        if kind == "train":
            self._session.position = position
        else:
            self._session.evaluation_position = position

    def zeros_like(self, logs: Any) -> Any:
        return jax.tree.map(jnp.zeros_like, logs)

    def catch_up(self) -> None:
        self._session.settle()

    def end_evaluation(self) -> None:
        self._session.settle()
        self.recorder.end_evaluation()

    def _step(
        self, model: Model, kind: KerasStep, state: Any, original: Function, compiles: bool
    ) -> Step:
        own = _step_of(model, kind)

        def step(state: Any, parts: Any, x: Any) -> Any:
            return own(state, x if parts is None else parts)

        step.__name__ = f"{kind}_step"
        options: dict[str, Any] = {"donate_argnums": 0}
        if keras.distribution.distribution():
            options["out_shardings"] = (None, jax.tree.map(lambda x: x.sharding, state))
        try:
            names = Names(model, kind)
            library = functools.partial(marking, names.layers, self._optimizers, Marking())
            hints = Hints([library], names.of_argument, names.of_result, DURING[kind], ADVICE)
            if not compiles:
                watched = Uncompiled(self._session, model, self._optimizers, step, names, hints)
                return lambda keep, state, data: watched(keep, state, *_apart(data))
            declared = {"state_argnums": 0} if jax.tree.leaves(state) else {}
            # Keras traces a step once until the next compile, however many callbacks come and go.
            traces = vars(original).setdefault("numerics_traces", {})
            function: Function = MonitoredFunction(
                self._session, step, options | declared, hints, traces
            )
        except Exception as error:
            self.recorder.broke_off(error)
            function = jax.jit(step, **options) if compiles else step

        def call(keep: Keep, state: Any, data: object) -> Any:
            output, state = function(state, *_apart(data))
            keep(state)
            return output

        return call


def _apart(data: object) -> tuple[object, object]:
    """Its parts, or else a bare `x`."""
    return (data, None) if has_parts(data) else (None, data)


def _step_of(model: Model, kind: KerasStep) -> Function:
    """It takes the state and a batch, and returns a result and all of the state."""

    def predict(state: Any, data: object) -> Any:
        outputs, non_trainable = model.predict_step(state, data)
        return outputs, (state[0], non_trainable)

    step: Function = predict if kind == "predict" else getattr(model, f"{kind}_step")
    return step


def _batches(source: Iterator[Any], count: int) -> Iterable[object]:
    """Those of one execution."""
    unstacked = keras_private.stacked_batches()
    if count == 1 or unstacked is None:
        return itertools.islice(source, count)
    stacked: Any = next(source)
    if isinstance(stacked, unstacked):
        return stacked  # type: ignore[return-value]
    numbers = range(len(jax.tree.leaves(stacked)[0]))
    return (jax.tree.map(operator.itemgetter(number), stacked) for number in numbers)


def _norm(variable: Variable) -> float:
    array = keras_private.storage(variable)
    if not is_float(array):
        return 0.0
    row = statistics(array)
    return math.nan if stats.non_finite(row) else float(row[stats.NORM])


def _is_there(array: Any) -> bool:
    return array is not None and not (isinstance(array, jax.Array) and array.is_deleted())
