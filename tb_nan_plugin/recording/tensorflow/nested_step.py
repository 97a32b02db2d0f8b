"""Records a step that is called inside another tf.function, such as a loop over an epoch."""

from collections.abc import Callable
from typing import Any

from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.recording.tensorflow.base.cells import Cell
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.guard.before import Before
from tb_nan_plugin.recording.tensorflow.ran import NESTED, Ran
from tb_nan_plugin.recording.tensorflow.session import UNRECORDED, Session
from tb_nan_plugin.recording.tensorflow.step.tracer import Arguments, Tracer


class _InGraph(Before):
    """The graph has the copy, and puts it back. It cannot be looked at."""

    def content(self, cell: Cell) -> None:
        return None


def call_nested(
    tracer: Tracer,
    arguments: Arguments,
    current: Callable[[], Session | None],
    function: object,
    name: str,
) -> Any:
    """The host hears of each step through an op, whose answer says whether to undo it.

    The step must have been traced.
    """
    session = current()
    assert session is not None
    faults, before = session.recorder.faults, None
    with faults.contained("Steps cannot be undone"):
        before = session.guard_for(tracer, name).before_nested_step()
    result, vector, _ = tracer.function(*arguments.args, **arguments.kwargs)
    with faults.contained("Not recorded: the state before the first step"), tf.init_scope():
        session.prepare(tracer.plans[-1])

    def hand_over(vector: tf.Tensor) -> bool:
        if (session := current()) is None:
            return False
        ran = None
        try:
            with session.recorder.faults.contained(UNRECORDED):
                report = tracer.read((None, vector, []))
                ran = Ran(session, report, list, before and _InGraph(), NESTED)
                ran.hand_over(function, name)
                session.sample(report.plan.scope, function)  # for the next call
        except NumericsError as error:
            session.raised_in_graph = error
            return True
        return ran is not None and ran.undone

    def raise_error() -> None:
        if (session := current()) and session.raised_in_graph:
            raise session.raised_in_graph

    def undo() -> None:
        if before:
            before.put_back()
        with tf.control_dependencies(tf.compat.v1.get_default_graph().get_operations()):
            tf.py_function(raise_error, [], [])

    failed = tf.py_function(hand_over, [vector], tf.bool)
    tf.cond(tf.reshape(failed, []), undo, lambda: None)
    return result
