"""Traces a step with the hooks in place, into a function that also returns its statistics."""

import enum
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.replay.sandbox.tracing import traced_again
from tb_nan_plugin.recording.tensorflow.base import tensorflow_private
from tb_nan_plugin.recording.tensorflow.base.keras_private import KerasStep
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf, unconverted, view
from tb_nan_plugin.recording.tensorflow.step.dispatch import Dispatch
from tb_nan_plugin.recording.tensorflow.step.plan import Plan
from tb_nan_plugin.recording.tensorflow.step.program import Program
from tb_nan_plugin.recording.tensorflow.tracing import calls
from tb_nan_plugin.recording.tensorflow.tracing.hold import Gate
from tb_nan_plugin.recording.tensorflow.tracing.hooks import Batch, Hooks
from tb_nan_plugin.recording.tensorflow.tracing.trace import Scope, Trace

# The step's own result, the vector that `Tracer.read` takes apart, and `Program.outside`.
Outputs = tuple[Any, tf.Tensor, list[tf.Tensor]]


@dataclass(frozen=True, slots=True)
class Arguments:
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Report:
    """What one call of the traced function tells us."""

    plan: Plan
    measured: Floats
    result: Any = None  # the step's own
    held: int = 0  # how many of the plan's updates, counted from the last, were held back
    outside: Sequence[tf.Tensor] = ()  # the values of `Program.outside`

    @property
    def layout(self) -> Layout:
        return self.plan.layout_of(self.measured)


class Progress(enum.Enum):
    """How far the current call has got. It tells whose fault an exception may be."""

    RUNNING = enum.auto()  # a trace that has run before
    TRACING = enum.auto()  # and in our own code
    TRACING_STEP = enum.auto()  # in the user's, with our hooks
    COMPILING = enum.auto()  # a new trace has yet to run


class Tracer:
    """`options` are tf.function's. `scope` must be set before the first trace."""

    def __init__(
        self, step: Callable[..., Any], options: Mapping[str, Any], keras_step: KerasStep | None
    ) -> None:
        self.scope: Scope | None = None
        self.plans: list[Plan] = []
        self.progress = Progress.RUNNING
        self.keras_step, self.compiles = keras_step, bool(options.get("jit_compile"))
        self.gate = Gate()
        self._step, self._signature = step, inspect.signature(step)
        self._options = options
        self._is_for_replay = False

        @functools.wraps(step, updated=())
        def recorded(*args: Any, **kwargs: Any) -> Outputs:
            self.progress = Progress.TRACING
            trace = functools.partial(self._trace, Arguments(args, kwargs))
            given = [step, *(self.scope.models if self.scope else ()), args, kwargs]
            outputs = traced_again(trace, given) if self._is_for_replay else trace()
            self.progress = Progress.COMPILING
            return outputs

        self.function = tf.function(unconverted(recorded), **{**options, "autograph": False})
        self._dispatch = Dispatch(self.function, self.compiles)

    def trace_for(self, arguments: Arguments) -> tf.Graph:
        with tensorflow_private.xla_context(self.compiles):
            return self.function.get_concrete_function(*arguments.args, **arguments.kwargs).graph

    def trace_for_replay(self, arguments: Arguments) -> tf.Graph:
        """If there is none yet, the step's Python runs in the sandbox, or it is `NotReplayable`."""
        self._is_for_replay = True
        try:
            return self.trace_for(arguments)
        finally:
            self._is_for_replay, self.progress = False, Progress.RUNNING

    def call(self, arguments: Arguments) -> Outputs:
        outputs: Outputs = self._dispatch(*arguments.args, **arguments.kwargs)
        return outputs

    def repetition(self, arguments: Arguments, first: Report) -> Callable[[], Outputs] | None:
        """A function that takes a step again, with what it drew and fetched the `first` time.

        None if it did neither, so that `call` will do.
        """
        program = first.plan.program
        if not program or not program.stood_in_for:
            return None

        @functools.wraps(self._step, updated=())
        def copy(*args: Any, **kwargs: Any) -> Any:
            return program.copy_here(self.bind(Arguments(args, kwargs)), first.outside)

        function = tf.function(copy, **{**self._options, "autograph": False})
        with tensorflow_private.xla_context(self.compiles):
            function.get_concrete_function(*arguments.args, **arguments.kwargs)
        return functools.partial(function, *arguments.args, **arguments.kwargs)

    def takes(self, arguments: Arguments) -> bool:
        try:
            self._signature.bind(*arguments.args, **arguments.kwargs)
        except TypeError:
            return False
        return True

    def bind(self, arguments: Arguments) -> dict[str, Any]:
        bound = self._signature.bind(*arguments.args, **arguments.kwargs)
        bound.apply_defaults()
        return dict(bound.arguments)

    def batch(self, arguments: Arguments) -> Batch:
        """Each leaf of the arguments, with the name of its row."""
        named = self.bind(arguments)
        if self.keras_step:
            data = named["data"]
            parts = data if isinstance(data, tuple | list) and len(data) <= 3 else [data]
            named = dict(zip(("x", "y", "sample_weight"), parts, strict=False))
        return batch_of(named)

    def read(self, outputs: Outputs) -> Report:
        """Waits for the step."""
        result, vector, outside = outputs
        values = view(vector)
        plan = self.plans[int(values[0])]
        start = 1 + len(plan.holds)
        held = values[1:start].tolist().count(0)
        return Report(plan, values[start:].reshape(-1, stats.FIELDS), result, held, outside)

    def _trace(self, arguments: Arguments) -> Outputs:
        assert self.scope is not None
        step, program = self._step, None
        if self._options.get("autograph", True):
            features = self._options.get("experimental_autograph_options")
            step = tensorflow_private.converted(step, features)
        trace = Trace(self.scope)
        hooks = Hooks(trace, self.gate if self.scope.holds else None)
        with hooks.installed():
            hooks.before(self.batch(arguments))
            self.progress = Progress.TRACING_STEP
            result = step(*arguments.args, **arguments.kwargs)
            self.progress = Progress.TRACING
            trains = hooks.after(result, self.keras_step)
        if tensorflow_private.will_trace_again(self.function):
            return result, tf.zeros([0], tf.float64), []
        if self.scope.options.needs_state:
            with trace.guard("what a replay needs"):
                program = Program(trace, self.bind(arguments), hooks.holds.made)
        measured, slots = hooks.measure()
        self.plans.append(Plan(hooks, slots, program, trains=trains))
        made = [tf.cast(hold.goes_ahead, tf.float64)[None] for hold in hooks.holds.made]
        number = tf.constant([len(self.plans) - 1], tf.float64)
        vector = tf.concat([number, *made, tf.reshape(measured, [-1])], 0)
        return result, vector, program.outside if program else []


def batch_of(named: Mapping[str, Any]) -> Batch:
    return [
        (name + path, leaf) for name, nest in named.items() for path, leaf in calls.leaves(nest)
    ]
