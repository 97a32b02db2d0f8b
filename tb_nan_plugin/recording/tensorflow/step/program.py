"""A traced step as something that can be run again with the same result.

A step depends on its arguments, its variables, and the results of ops that reach outside it:
random draws, iterators, Python functions, collectives. The step returns those results.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from tb_nan_plugin.recording.tensorflow.base import tensorflow_private
from tb_nan_plugin.recording.tensorflow.base.cells import Cells, written_by
from tb_nan_plugin.recording.tensorflow.base.graph_walk import components, is_symbolic
from tb_nan_plugin.recording.tensorflow.base.origins import Body
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import last_op_id, op_id, tf
from tb_nan_plugin.recording.tensorflow.step.effects import (
    BRANCHES,
    CALLS,
    CHECKS,
    LOOPS,
    Effect,
    effect_of,
    reaches_outside,
)
from tb_nan_plugin.recording.tensorflow.tracing.hold import Hold
from tb_nan_plugin.recording.tensorflow.tracing.trace import Trace

# What these did the first time can stand in for them, and they change no variable.
_REPEATABLE = (Effect.DRAWS, Effect.FETCHES, Effect.REPORTS)


def _can_be_kept(tensor: tf.Tensor) -> bool:
    return tensor.dtype not in (tf.resource, tf.variant)


class Program:
    """Made at the end of a trace, before the kernel's last ops are added."""

    def __init__(self, trace: Trace, arguments: dict[str, object], holds: Sequence[Hold]) -> None:
        assert trace.graph is not None
        self.trace, self.graph = trace, trace.graph
        self.arguments, self.holds = arguments, holds
        self.xla = tensorflow_private.in_xla()
        self.end = last_op_id(self.graph)
        self.captures = list(self.graph.captures)
        ops = self.ops(self.graph)
        reaching = list(filter(reaches_outside, ops))
        self.outside = [t for op in reaching for t in op.outputs if _can_be_kept(t)]
        self.stood_in_for = [op for op in reaching if effect_of(op) is not Effect.COMMUNICATES]
        self.takes_variables = any(isinstance(a, tf.Variable) for a in tf.nest.flatten(arguments))
        everywhere = list(self._all_ops(ops))
        # Those that may change something which no guard can put back.
        self.unguarded = [o for o in everywhere if effect_of(o) in (Effect.PYTHON, Effect.UNKNOWN)]
        # Whether a held step can be taken again, and end as if it had been taken once.
        self.repeatable = all(map(self._can_be_repeated, everywhere)) and not self._looks_back(ops)
        self.written = self.variables_of(ops)

    def copy_here(self, arguments: dict[str, object], outside: Sequence[tf.Tensor]) -> Any:
        """Copies the step into the function that is being traced, and returns the copy's outputs.

        The values `outside` stand in for the ops that gave them.
        """
        here, definition = tf.compat.v1.get_default_graph(), self.graph.as_graph_def()
        pairs = zip(components(self.arguments), components(arguments), strict=True)
        given = [pair for pair in pairs if is_symbolic(pair[0])]
        given += tensorflow_private.captured_values(self.graph)
        given += zip(self.outside, outside, strict=True)
        # Older XLA refuses a placeholder even if nothing reads it.
        left_out = {op.name for op in (*self.stood_in_for, *(inner.op for inner, _ in given))}
        for node in definition.node:
            if node.name in left_out:
                node.CopyFrom(tf.compat.v1.NodeDef(name=node.name, op="NoOp"))
        read = {name if ":" in name else f"{name}:0" for n in definition.node for name in n.input}
        inputs = {t.name: tf.convert_to_tensor(value) for t, value in given if t.name in read}
        tf.graph_util.import_graph_def(definition, inputs, name="again")
        return tf.nest.map_structure(
            lambda t: here.get_tensor_by_name(f"again/{t.name}") if is_symbolic(t) else t,
            self.graph.structured_outputs,
            expand_composites=True,
        )

    def variables_of(self, ops: list[tf.Operation]) -> Cells:
        """The user's variables that these ops of the outermost graph may change."""
        scratch = {id(variable.handle) for variable, _ in self.trace.measuring.scratch}
        written = written_by([op for op in ops if not reaches_outside(op)], self.graph)
        # Such an op may call a function that writes variables. A queue's handle looks like theirs.
        unknown = written_by([op for op in ops if effect_of(op) is Effect.UNKNOWN], self.graph)
        written.update({key: cell for key, cell in unknown.items() if cell.is_variable()})
        return Cells(cell for key, cell in written.items() if key not in scratch)

    def ops(self, graph: tf.Graph) -> list[tf.Operation]:
        """The step's own ops in one of its graphs."""
        own = (op for op in graph.get_operations() if not self.trace.origins.is_ours(op))
        return [op for op in own if graph is not self.graph or op_id(op) <= self.end]

    def bodies(self, op: tf.Operation) -> list[Body]:
        """A call's function; a branch's cases, then before else; a loop's condition and body."""
        if op.type in CALLS:
            functions = [op.get_attr("f")]
        elif op.type in LOOPS:
            functions = [op.get_attr("cond"), op.get_attr("body")]
        elif op.type.endswith("If"):
            functions = [op.get_attr("then_branch"), op.get_attr("else_branch")]
        else:
            functions = op.get_attr("branches") if op.type in BRANCHES else []
        return [self.trace.origins.body(op, function.name) for function in functions]

    def named(self, op: tf.Operation) -> str:
        """Its type and its line, for a message."""
        line = self.trace.origins.line(op)
        return f"{op.type}{'' if line.through_fit else line}"

    def _can_be_repeated(self, op: tf.Operation) -> bool:
        if (effect := effect_of(op)) in (Effect.NONE, Effect.COMMUNICATES):
            return True
        kept = op.graph is self.graph and all(map(_can_be_kept, op.outputs))
        return effect in _REPEATABLE and kept and not self.takes_variables

    def _looks_back(self, ops: list[tf.Operation]) -> bool:
        """Whether it reports, checks or looks up something after an update that may be held."""
        first = min((op_id(hold.branch) for hold in self.holds), default=self.end)
        later = self._all_ops([op for op in ops if op_id(op) > first])
        return any(
            op.type in CHECKS or effect_of(op) in (Effect.FETCHES, Effect.REPORTS) for op in later
        )

    def _all_ops(self, ops: list[tf.Operation]) -> Iterator[tf.Operation]:
        for op in ops:
            yield op
            for body in self.bodies(op) if op.type in CALLS + BRANCHES + LOOPS else []:
                yield from self._all_ops(self.ops(body.graph))
