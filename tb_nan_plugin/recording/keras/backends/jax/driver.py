"""Runs each batch through a `MonitoredFunction`, and threads Keras's state through them."""

import contextlib
import functools
import itertools
import operator
import re
from collections.abc import Iterable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import keras
import numpy as np

from tb_nan_plugin.diagnosis.frameworks.keras import ADVICE
from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.jax.function import MonitoredFunction
from tb_nan_plugin.recording.jax.initial_state import on_host
from tb_nan_plugin.recording.jax.session import Session
from tb_nan_plugin.recording.jax.tracing.plan import Hints
from tb_nan_plugin.recording.keras import driver, keras_private
from tb_nan_plugin.recording.keras.backends.jax.marks import marking
from tb_nan_plugin.recording.keras.backends.jax.names import STATE, Names
from tb_nan_plugin.recording.keras.data import has_parts
from tb_nan_plugin.recording.keras.driver import DURING, Function, RunBatches
from tb_nan_plugin.recording.keras.initial_state import InitialState, norm_of
from tb_nan_plugin.recording.keras.keras_private import KerasStep, Model, Optimizer, Variable
from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.options import Options

_COMPILED = (
    "On JAX only a compiled step can be recorded, so it is compiled in spite of jit_compile=False."
)


class Driver(driver.Driver):
    _session: Session

    def open(
        self, options: Options, model: Model, optimizers: list[Optimizer], during: During
    ) -> None:
        if model.run_eagerly:
            raise NotImplementedError(
                "on JAX only a compiled step can be recorded. Compile the model without "
                "run_eagerly=True"
            )
        initial = self._initial = InitialState.of(model, optimizers, options.folder, during, _norm)
        start = initial.for_backend()
        if len(optimizers) == 1:
            start["optimizers"] = initial.start.optimizers
        self._session, self._optimizers = Session(options, **start), optimizers
        self._functions: dict[Function, Function] = {}  # by Keras's, as a trace is a session's own
        self.recorder = self._session.recorder
        for hazard in initial.hazards:
            self.recorder.hazard(hazard.kind, hazard.tensor, hazard.message)

    def close(self, error: BaseException | None) -> None:
        session, initial = vars(self).pop("_session"), vars(self).pop("_initial")
        self._functions, self._optimizers = {}, []
        session.close(error)
        with contextlib.suppress(Exception):  # A step that raised has taken the variables with it.
            initial.close(self.recorder)

    def function_for(self, model: Model, kind: KerasStep, original: Function) -> Function:
        def execute(run: RunBatches, state: Any, source: Iterator[object]) -> Any:
            def step(data: object) -> Any:
                nonlocal state
                if original not in self._functions:
                    self._functions[original] = self._compiled(model, kind, state, data)
                output, state = self._functions[original](state, data)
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
            self.recorder.position = position
        else:
            self._session.evaluation_position = position

    def zeros_like(self, logs: Any) -> Any:
        return jax.tree.map(jnp.zeros_like, logs)

    def catch_up(self) -> None:
        self._session.settle()

    def end_evaluation(self) -> None:
        self._session.settle()
        self.recorder.end_evaluation()

    def _compiled(self, model: Model, kind: KerasStep, state: Any, data: object) -> Function:
        own = _step_of(model, kind)
        if not model.jit_compile:
            if obstacle := _obstacle(own, state, data):
                complain(f"{kind}_step is not recorded, as {obstacle}. Training goes on.")
                return own
            self.recorder.remark(_COMPILED)

        def step(state: Any, parts: Any, x: Any) -> Any:
            return own(state, x if parts is None else parts)

        step.__name__, names = f"{kind}_step", Names(model, kind)
        library = functools.partial(marking, names.layers, self._optimizers)
        hints = Hints([library], names.of_argument, names.of_result, DURING[kind], ADVICE)
        options: dict[str, Any] = {"donate_argnums": 0}
        if jax.tree.leaves(state):
            options["state_argnums"] = 0
        if keras.distribution.distribution():
            options["out_shardings"] = (None, jax.tree.map(lambda x: x.sharding, state))
        function = MonitoredFunction(self._session, step, options, hints)
        return lambda state, data: function(
            state, *((data, None) if has_parts(data) else (None, data))
        )


def _step_of(model: Model, kind: KerasStep) -> Function:
    """It takes the state and a batch, and returns a result and all of the state."""

    def predict(state: Any, data: object) -> Any:
        outputs, non_trainable = model.predict_step(state, data)
        return outputs, (state[0], non_trainable)

    step: Function = predict if kind == "predict" else getattr(model, f"{kind}_step")
    return step


def _obstacle(step: Function, state: Any, data: object) -> str | None:
    """Why a step that Keras would not compile cannot be compiled, or would then do otherwise."""
    try:
        one, other = (jax.make_jaxpr(lambda *args: step(*args))(state, data) for _ in range(2))
    except Exception as error:
        return f"on JAX it would have to be compiled, and cannot be ({type(error).__name__})"
    programs = (re.sub(r"0x\w+", "", str(traced)) for traced in (one, other))
    if len(set(programs)) > 1 or not all(map(np.array_equal, one.consts, other.consts)):
        return "on JAX it would have to be compiled, and its Python differs from call to call"
    return None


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
    values = on_host(keras_private.storage(variable))
    return norm_of(values) if values.dtype.kind == "f" else 0.0
