"""A stand-in for tf.function that hands each call to its session's recorder."""

import contextlib
import enum
import functools
import traceback
import types
from collections.abc import Callable, Mapping
from typing import Any

from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.tensorflow.base import tensorflow_private
from tb_nan_plugin.recording.tensorflow.base.keras_private import KerasStep
from tb_nan_plugin.recording.tensorflow.base.origins import is_raised_by_user
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf, unconverted
from tb_nan_plugin.recording.tensorflow.eager_step import eager_step
from tb_nan_plugin.recording.tensorflow.guard.before import Before
from tb_nan_plugin.recording.tensorflow.guard.guard import Guard
from tb_nan_plugin.recording.tensorflow.interpreter.replayer import Call, Replayer
from tb_nan_plugin.recording.tensorflow.nested_step import call_nested
from tb_nan_plugin.recording.tensorflow.ran import Ran
from tb_nan_plugin.recording.tensorflow.session import UNRECORDED, Session
from tb_nan_plugin.recording.tensorflow.step.tracer import (
    Arguments,
    Outputs,
    Progress,
    Report,
    Tracer,
)
from tb_nan_plugin.recording.tensorflow.tracing.trace import active

_XLA_REFUSALS = (
    tf.errors.InvalidArgumentError,
    tf.errors.UnimplementedError,
    tf.errors.InternalError,
)
_GONE = "the state before the step was not kept"
_NO_MEMORY = "the device has no memory for it, and part of one update may be made twice"
_RAISED = "The failing batch raised InvalidArgumentError, so its numbers come from a replay."


class _Mode(enum.Enum):
    TRACED = enum.auto()
    EAGER = enum.auto()
    UNHOOKED = enum.auto()  # the step works without us, and not with us


class _Methods:
    """Lies in an instance's dictionary, and dies with it. A copy of the instance begins afresh."""

    def __init__(self) -> None:
        self.bound: dict[StepFunction, StepFunction] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Methods, ()


class StepFunction:
    """`options` are tf.function's. `session` gives the current one, or None once it is closed."""

    def __init__(
        self,
        function: Callable[..., Any],
        options: Mapping[str, Any],
        session: Callable[[], Session | None],
        *,
        eager: bool = False,
        keras_step: KerasStep | None = None,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._python, self._options, self._session = function, dict(options), session
        self._name = getattr(function, "__name__", "step")
        self._token = object()  # stands for it with the recorder, which must keep no model alive
        self._mode = _Mode.EAGER if eager else _Mode.TRACED
        self._plain = function if eager else tf.function(function, **options)
        self._tracer = Tracer(function, options, keras_step)
        self._replayer = Replayer(self._tracer)
        self._prepared_for: Session | None = None
        self._guard: Guard | None = None  # for that session
        self.spec: object = None  # of its one argument, if it is to be traced for that

    def __get__(self, instance: object, owner: type | None = None) -> "StepFunction":
        """As with tf.function, each instance gets a method with traces of its own."""
        if instance is None:
            return self
        methods = vars(instance).setdefault("_numerics_methods", _Methods()).bound
        if self not in methods or methods[self]._python.__self__ is not instance:
            method = types.MethodType(self._python, instance)
            methods[self] = StepFunction(method, self._options, self._session)
        return methods[self]

    def __getattr__(self, name: str) -> Any:
        """The rest of tf.function's interface, such as get_concrete_function, records nothing."""
        if name.startswith("_"):
            raise AttributeError(name)
        traced = name in ("experimental_get_tracing_count", "pretty_printed_concrete_signatures")
        return getattr(self._tracer.function if traced else self._plain, name)

    @unconverted
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        session, arguments = self._session(), Arguments(args, kwargs)
        if session is None or self._mode is _Mode.UNHOOKED or active():
            return self._plain(*args, **kwargs)
        if tensorflow_private.replica_id() is not None:
            raise RuntimeError(
                "A monitored function was called inside strategy.run. Put it the other way "
                "round: call strategy.run(step, ...) inside the function that you decorate."
            )
        tracer = self._tracer
        with session.recorder.faults.contained(UNRECORDED):
            name = None if tracer.keras_step else self._name
            tracer.scope = tracer.scope or session.scope_for(name)
            if tf.executing_eagerly():
                session.sample(tracer.scope, self._token)
        if tracer.scope is None:
            return self._plain(*args, **kwargs)
        if not tf.executing_eagerly():
            return self._call_nested(session, arguments)
        if self._mode is _Mode.EAGER or tf.config.functions_run_eagerly():
            return self._call_eagerly(session, arguments)
        return self._call_graph(session, arguments)

    def stand_in_for(self, function: Callable[..., Any]) -> None:
        """Keras's TensorBoard callback writes the graph of `function`, and fails if it has none."""
        tensorflow_private.lend_trace(function, self._tracer.function, self._plain)

    def _call_graph(self, session: Session, arguments: Arguments) -> Any:
        tracer, before = self._tracer, None
        try:
            if self._prepared_for is not session:
                # Tracing makes the variables, so they can be looked at before the first update.
                tracer.trace_for(
                    Arguments((self.spec,), {}) if self.spec is not None else arguments
                )
            before = self._before_step(session, arguments)
            outputs = tracer.call(arguments)
        except tensorflow_private.UnliftableError:
            return self._call_unrecorded_once(session, arguments)
        except Exception as error:
            if not self._may_be_ours(error):
                self._examine_error(session, arguments, before, error)
                raise
            fault = error
            if isinstance(error, tf.errors.ResourceExhaustedError):
                traceback.clear_frames(error.__traceback__)  # They hold the device's memory.
        else:
            return self._finish(session, arguments, outputs, before)
        finally:
            tracer.progress = Progress.RUNNING
        if before:
            with session.recorder.faults.contained("A part of a step may be made twice"):
                before.put_back()
            del before
        return self._call_unhooked(session, arguments, fault)

    def _before_step(self, session: Session, arguments: Arguments) -> Before | None:
        faults, tracer = session.recorder.faults, self._tracer
        if self._prepared_for is not session:
            self._prepared_for, self._guard = session, None
            with faults.contained("Steps cannot be undone or replayed"):
                self._guard = session.guard_for(tracer, self._name)
            with faults.contained("Not recorded: the state before the first step"):
                session.prepare(tracer.plans[-1])
        try:
            if self._guard:
                return self._guard.before_step(
                    arguments, force_snapshot=session.bad_optimizer_state
                )
        except Exception as error:
            faults.report(error, "A step cannot be undone or replayed")
        tracer.gate.set(None)
        return None

    def _finish(
        self, session: Session, arguments: Arguments, outputs: Outputs, before: Before | None
    ) -> Any:
        faults = session.recorder.faults
        try:
            if session.reads_late and all(plan.trains for plan in self._tracer.plans):
                late = functools.partial(
                    self._hand_over_late, session, outputs[1], session.position
                )
                session.record_late(late)
                return outputs[0]
            report = self._tracer.read(outputs)
        except Exception as error:
            faults.report(error, UNRECORDED)
            return outputs[0]
        try:
            if before and self._guard:
                report = self._guard.after_step(arguments, report, before)
        except tf.errors.OpError:
            raise  # from the update that was held back, and has now been made
        except Exception as error:
            faults.report(error, UNRECORDED)
            return report.result
        self._hand_over(session, arguments, report, before)
        return report.result

    def _call_unrecorded_once(self, session: Session, arguments: Arguments) -> Any:
        session.recorder.problem(
            "The first step is not recorded, as it gives variables their initial values. "
            "Build model and optimizer before it."
        )
        first_trace = tensorflow_private.first_trace(self._tracer.function)
        return first_trace(*arguments.args, **arguments.kwargs)[0]

    def _call_unhooked(self, session: Session, arguments: Arguments, fault: Exception) -> Any:
        """If the error is the step's own, this raises it again, without us."""
        result = self._plain(*arguments.args, **arguments.kwargs)
        self._mode, recorder = _Mode.UNHOOKED, session.recorder
        no_memory = isinstance(fault, tf.errors.ResourceExhaustedError)
        with recorder.faults.contained("Nothing more is recorded"), tf.init_scope():
            session.begin({}, {})
            session.catch_up()
            if self._tracer.keras_step in (None, "train"):
                recorder.broke_off(_NO_MEMORY if no_memory else fault)
            elif no_memory:
                recorder.problem("Evaluation is not watched: the device has no memory for it.")
            else:
                recorder.faults.report(fault, "Evaluation is not watched")
        return result

    def _call_eagerly(self, session: Session, arguments: Arguments) -> Any:
        tracer, batch, before = self._tracer, None, None
        assert tracer.scope is not None
        if tracer.takes(arguments):
            with session.recorder.faults.contained(UNRECORDED):
                batch = tracer.batch(arguments)
        if batch is None:
            return self._python(*arguments.args, **arguments.kwargs)
        try:
            with eager_step(session, tracer.scope, batch, tracer.keras_step) as step:
                before = step.before
                step.result = self._python(*arguments.args, **arguments.kwargs)
        except Exception as error:
            self._examine_error(session, arguments, before, error)
            raise
        if step.report:
            self._hand_over(session, arguments, step.report, step.before)
        return step.result

    def _call_nested(self, session: Session, arguments: Arguments) -> Any:
        if tensorflow_private.in_xla() or not tf.compat.v1.executing_eagerly_outside_functions():
            session.recorder.problem(
                "Nothing is recorded inside an outer XLA function or a Session's graph. Decorate "
                "the outermost function with monitor.function."
            )
            return self._plain(*arguments.args, **arguments.kwargs)
        try:
            self._tracer.trace_for(arguments)
        except Exception as error:
            if not self._may_be_ours(error):
                raise
            fault = error
        else:
            return call_nested(self._tracer, arguments, self._session, self._token, self._name)
        finally:
            self._tracer.progress = Progress.RUNNING
        return self._call_unhooked(session, arguments, fault)

    def _may_be_ours(self, error: Exception) -> bool:
        """Whether the step might work without us."""
        if isinstance(error, tf.errors.ResourceExhaustedError):
            return True
        if self._tracer.progress in (Progress.TRACING, Progress.TRACING_STEP):
            return self._tracer.progress is Progress.TRACING or not is_raised_by_user(error)
        compiling = self._tracer.progress is Progress.COMPILING and self._tracer.compiles
        return compiling and isinstance(error, _XLA_REFUSALS)

    def _examine_error(
        self, session: Session, arguments: Arguments, before: Before | None, error: Exception
    ) -> None:
        """Checks raise on a NaN, and the CPU's kernels on a bad label. The error goes on."""
        recorder = session.recorder
        if not isinstance(error, tf.errors.InvalidArgumentError) or not recorder.options.replay:
            return
        # The user's error goes on in place of the one that on_failure="raise" asks for.
        with (
            contextlib.suppress(NumericsError),
            recorder.faults.contained("A step that raised could not be examined"),
        ):
            if report := self._replayer.behind_error(arguments, before, session.cluster.deadline()):
                recorder.remark(_RAISED)
                self._hand_over(session, arguments, report, before)

    def _hand_over(
        self, session: Session, arguments: Arguments, report: Report, before: Before | None
    ) -> None:
        session.skipped = False
        try:
            batch = functools.partial(self._tracer.batch, arguments)
            lost = report.plan.trains and before is None
            call = Call(arguments, report, before)
            ran = Ran(session, report, batch, before, _GONE if lost else (self._replayer, call))
            healthy = ran.hand_over(self._token, self._name, self._tracer.keras_step)
            if healthy and session.recorder.options.needs_state:
                self._replayer.was_healthy(arguments, report)
        except Exception as error:
            session.recorder.faults.report(error, UNRECORDED)

    def _hand_over_late(self, session: Session, vector: tf.Tensor, position: Position) -> None:
        report = self._tracer.read((None, vector, []))
        Ran(session, report, list, None, _GONE).hand_over(self._token, self._name, None, position)
