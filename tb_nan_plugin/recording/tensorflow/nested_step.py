"""Records a step that is called inside another tf.function, such as a loop over an epoch."""

from collections.abc import Callable
from typing import Any

from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.recording.adapter import Arrays
from tb_nan_plugin.recording.recorder import State
from tb_nan_plugin.recording.tensorflow.base import tensorflow_private
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.guard.before import Before
from tb_nan_plugin.recording.tensorflow.guard.guard import Guard
from tb_nan_plugin.recording.tensorflow.ran import Ran
from tb_nan_plugin.recording.tensorflow.session import Session
from tb_nan_plugin.recording.tensorflow.step.tracer import Arguments, Progress, Tracer

_NO_REPLAY = "the monitored function is called inside another tf.function"


class _Nested(Ran):
    """The state before the step is in the graph's hands, and cannot be looked at."""

    def bad_weights(self) -> tuple[str, ...]:
        return ()

    def state(self) -> Arrays:
        return {}


def call_nested(
    tracer: Tracer,
    guard: Guard,
    arguments: Arguments,
    current: Callable[[], Session | None],
    function: object,
    name: str,
) -> Any:
    """The host hears of each step through an op, whose answer says whether to undo it."""
    session = current()
    assert session is not None
    try:
        with tensorflow_private.xla_context(tracer.compiles):
            tracer.function.get_concrete_function(*arguments.args, **arguments.kwargs)
        cells = guard.to_keep_in_graph()
        undoable = cells is not None and session.recorder.options.rescue
        kept = [(cell, cell.read()) for cell in cells.values()] if cells and undoable else []
        result, vector, _ = tracer.function(*arguments.args, **arguments.kwargs)
    finally:
        tracer.progress = Progress.RUNNING
    with tf.init_scope():
        session.prepare(tracer.plans[-1])

    def hand_over(vector: tf.Tensor) -> bool:
        if (session := current()) is None:
            return False
        report = tracer.read(vector.numpy(), [])
        before = Before() if undoable else None  # It has nothing to put back: the graph does that.
        try:
            _Nested(session, report, list, before, _NO_REPLAY).hand_over(function, name)
        except NumericsError as error:
            session.raised_in_graph = error
            return True
        return report.plan.trains and session.recorder.state is State.UNDONE

    def raise_error() -> None:
        if (session := current()) and session.raised_in_graph:
            raise session.raised_in_graph

    def undo() -> None:
        for cell, value in kept:
            cell.write(value)
        with tf.control_dependencies(tf.compat.v1.get_default_graph().get_operations()):
            tf.py_function(raise_error, [], [])

    failed = tf.py_function(hand_over, [vector], tf.bool)
    tf.cond(tf.reshape(failed, []), undo, lambda: None)
    return result
