"""A stand-in for tf.function that also returns each step's statistics, to its session."""

import functools
import inspect
import types
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.tensorflow import calls, tensorflow_private
from tb_nan_plugin.recording.tensorflow.dispatch import Dispatch
from tb_nan_plugin.recording.tensorflow.replay import history
from tb_nan_plugin.recording.tensorflow.replay.history import Call
from tb_nan_plugin.recording.tensorflow.replay.program import Program
from tb_nan_plugin.recording.tensorflow.session import Session
from tb_nan_plugin.recording.tensorflow.tensorflow_private import tf, unconverted, view
from tb_nan_plugin.recording.tensorflow.tracing.hooks import Hooks
from tb_nan_plugin.recording.tensorflow.tracing.plan import Plan
from tb_nan_plugin.recording.tensorflow.tracing.trace import Scope, Trace, active

Batch = list[tuple[str, Any]]
_XLA_REFUSALS = (
    tf.errors.InvalidArgumentError,
    tf.errors.UnimplementedError,
    tf.errors.InternalError,
)


class StepFunction:
    """`options` are tf.function's. `session` gives the current one, or None once it is closed."""

    def __init__(
        self,
        function: Callable[..., Any],
        options: Mapping[str, Any],
        session: Callable[[], Session | None],
        *,
        eager: bool = False,
        for_fit: bool = False,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._python, self._session = function, session
        self._eager, self._for_fit = eager, for_fit
        self._signature = inspect.signature(function)
        self._options = dict(options)
        self._plain = tf.function(function, **options)
        self._scope: Scope | None = None
        self._plans: list[Plan] = []
        self._tracing = False  # stays set if tracing raises
        self._untried = False  # the latest trace has not run yet
        self._prepared_for: Session | None = None
        self._broken = False
        self._methods: dict[int, StepFunction] = {}

        @functools.wraps(function, updated=())
        def recorded(*args: Any, **kwargs: Any) -> Any:
            self._tracing = True
            outputs = self._trace(args, kwargs)
            self._tracing, self._untried = False, True
            return outputs

        self._function = tf.function(unconverted(recorded), **{**options, "autograph": False})
        self._run = self._function

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        """As with tf.function, each instance gets a method with traces of its own."""
        if instance is not None and id(instance) not in self._methods:
            method = types.MethodType(self._python, instance)
            self._methods[id(instance)] = StepFunction(method, self._options, self._session)
        return self if instance is None else self._methods[id(instance)]

    def __getattr__(self, name: str) -> Any:
        """The rest of tf.function's interface, such as get_concrete_function, records nothing."""
        if name.startswith("_"):
            raise AttributeError(name)
        traced = name in ("experimental_get_tracing_count", "pretty_printed_concrete_signatures")
        return getattr(self._function if traced else self._plain, name)

    @unconverted
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        session = self._session()
        if session is None or self._broken or active():
            return (self._python if self._eager else self._plain)(*args, **kwargs)
        if self._prepared_for is not session or not tf.executing_eagerly():
            if tensorflow_private.replica_id() is not None:
                raise RuntimeError(
                    "A monitored function was called inside strategy.run. Put it the other way "
                    "round: call strategy.run(step, ...) inside the function that you decorate."
                )
            self._scope = self._scope or session.scope_for(getattr(self, "__name__", "step"))
            if not tf.executing_eagerly():
                return self._call_in_graph(session, args, kwargs)
        if self._eager or tf.config.functions_run_eagerly():
            return self._call_eagerly(session, args, kwargs)
        xla = self._options.get("jit_compile")
        try:
            if self._prepared_for is not session:
                # Tracing makes the variables, so they can be looked at before the first update.
                with tensorflow_private.OptionalXlaContext(xla):
                    self._function.get_concrete_function(*args, **kwargs)
                self._prepared_for = session
                self._run = Dispatch(self._function, bool(xla)) if self._for_fit else self._function
                session.prepare(self._plans[-1])
            session.before_step()
            result, packed, outside = self._run(*args, **kwargs)
        except tensorflow_private.UnliftableError:
            session.problem(
                "The first step is not recorded, as it gives variables their initial values. "
                "Build model and optimizer before it."
            )
            return tensorflow_private.first_trace(self._function)(*args, **kwargs)[0]
        except Exception as error:
            if not (self._tracing or (xla and self._untried and isinstance(error, _XLA_REFUSALS))):
                raise
            fault, self._tracing = f"{type(error).__name__}: {error!s:.300}", False
        else:
            self._untried = False
            self._finish(session, view(packed), args, kwargs, outside)
            return result
        # Nothing has run yet. If the fault is the step's own, this raises it again, without us.
        result, self._broken = self._plain(*args, **kwargs), True
        session.problem(f"Nothing more is recorded: the step cannot be hooked ({fault}).")
        return result

    def stand_in_for(self, function: Any) -> None:
        """Keras's TensorBoard callback writes the graph of `function`, and fails if it has none."""
        tensorflow_private.lend_trace(function, self._function, self._plain)

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return dict(bound.arguments)

    def batch(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Batch:
        arguments = self.bind(args, kwargs)
        if self._for_fit:
            data = arguments["data"]
            parts = data if isinstance(data, tuple | list) and len(data) <= 3 else [data]
            arguments = dict(zip(("x", "y", "sample_weight"), parts, strict=False))
        return [
            (name + path, leaf)
            for name, value in arguments.items()
            for path, leaf in calls.leaves(value)
        ]

    def repeat(self, call: Call) -> Floats:
        """Runs a kept call again, without recording it."""
        return self._unpack(view(self._function(*call.args, **call.kwargs)[1]))[1]

    def trace_for_replay(self, call: Call) -> Program:
        self._function.get_concrete_function(*call.args, **call.kwargs)
        program: Program = self._plans[-1].program
        return program

    def _call_eagerly(self, session: Session, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        assert self._scope is not None
        trace = Trace(self._scope)
        hooks = Hooks(trace)
        session.prepare_eager(hooks.weights)
        session.before_step()
        with hooks.installed():
            tensors = [
                (n, tf.convert_to_tensor(v) if _is_array(v) else v)
                for n, v in self.batch(args, kwargs)
            ]
            hooks.before(tensors)
            result = self._python(*args, **kwargs)
            hooks.after()
        measured, slots = _measure(trace)
        plan = Plan(trace, slots)
        trace.release()
        self._hand_over(session, plan, measured.numpy(), np.empty(0), args, kwargs, [])
        return result

    def _call_in_graph(
        self, session: Session, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if tensorflow_private.in_xla() or not tf.compat.v1.executing_eagerly_outside_functions():
            session.problem(
                "Nothing is recorded inside an outer XLA function or a Session's graph. Decorate "
                "the outermost function with monitor.function."
            )
            return self._plain(*args, **kwargs)
        result, packed, _ = self._function(*args, **kwargs)
        with tf.init_scope():
            session.drop_history("the monitored function is called inside another tf.function")
            session.prepare(self._plans[-1])

        def hand_over(vector: Any) -> None:
            if current := self._session():
                self._finish(current, vector.numpy(), (), {}, [])

        tf.py_function(hand_over, [packed], [])
        return result

    def _trace(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        assert self._scope is not None
        function = self._python
        if self._options.get("autograph", True):
            function = tensorflow_private.converted(
                function, self._options.get("experimental_autograph_options")
            )
        trace = Trace(self._scope)
        hooks, program, settings = Hooks(trace), None, []
        with hooks.installed():
            hooks.before(self.batch(args, kwargs))
            result = function(*args, **kwargs)
            hooks.after()
        if tensorflow_private.will_trace_again(self._function):
            return result, tf.zeros([0], tf.float64), []
        if self._scope.replayable:
            with trace.guard("what a replay needs"):
                program = Program(trace, self.bind(args, kwargs))
                settings = [tf.cast(cell.read(), tf.float64) for cell in program.settings]
        measured, slots = _measure(trace)
        plan = Plan(trace, slots)
        plan.program = program
        self._plans.append(plan)
        head = tf.stack([tf.constant(len(self._plans) - 1, tf.float64), *settings])
        return (
            result,
            tf.concat([head, tf.reshape(measured, [-1])], 0),
            program.outside if program else [],
        )

    def _unpack(self, vector: Floats) -> tuple[Plan, Floats, Floats]:
        plan = self._plans[int(vector[0])]
        start = 1 + (len(plan.program.settings) if plan.program else 0)
        return plan, vector[start:].reshape(-1, stats.FIELDS), vector[1:start]

    def _finish(
        self,
        session: Session,
        vector: Floats,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        outside: list[Any],
    ) -> None:
        plan, measured, settings = self._unpack(vector)
        self._hand_over(session, plan, measured, settings, args, kwargs, outside)

    def _hand_over(
        self,
        session: Session,
        plan: Plan,
        measured: Floats,
        settings: Floats,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        outside: list[Any],
    ) -> None:
        (args, kwargs), size = history.keep((args, kwargs) if session.keeps_history else ((), {}))
        call = Call(
            session.step_for(self, plan), self, args, kwargs, plan, measured, settings, outside
        )
        session.after_step(call, size)


def _measure(trace: Trace) -> tuple[Any, dict[Any, int]]:
    with trace.guard("anything in this step"):
        return trace.measuring.finish()
    trace.probes.clear()
    return tf.zeros([0, stats.FIELDS], tf.float64), {}


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "fiub"
