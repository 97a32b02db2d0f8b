"""A traced step as something that can be run again with the same result.

A step depends on its arguments, its variables, and the results of ops that reach outside it:
random draws, iterators, Python functions, collectives. The step returns those results.
"""

from collections.abc import Iterator, Mapping, Sequence

from tb_nan_plugin.recording.tensorflow.base import tensorflow_private
from tb_nan_plugin.recording.tensorflow.base.cells import Cells, written_by
from tb_nan_plugin.recording.tensorflow.base.origins import Body
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import last_op_id, op_id, tf
from tb_nan_plugin.recording.tensorflow.tracing.hold import Hold
from tb_nan_plugin.recording.tensorflow.tracing.trace import Trace

CALLS = ("PartitionedCall", "StatefulPartitionedCall")
BRANCHES = ("If", "StatelessIf", "Case", "StatelessCase")
LOOPS = ("While", "StatelessWhile")
CHECKS = ("Assert", "CheckNumerics", "CheckNumericsV2")
_ON_VARIABLES = ("Resource", "Rng", "StatefulUniform", "StatefulStandard", "StatefulTruncated")


def reaches_outside(op: tf.Operation) -> bool:
    if op.type in CALLS + BRANCHES + LOOPS + CHECKS or not op.op_def.is_stateful:
        return False
    return not (
        "Variable" in op.type
        or op.type.startswith((*_ON_VARIABLES, "Cudnn"))
        or op.type in ("VarIsInitializedOp", "StatefulRandomBinomial")
    )


def is_random(op: tf.Operation) -> bool:
    return op.type.startswith(("Random", "Truncated", "Multinomial", "ParameterizedTruncated"))


class Program:
    """Made at the end of a trace, before the kernel's last ops are added."""

    def __init__(
        self, trace: Trace, arguments: Mapping[str, object], result: object, holds: Sequence[Hold]
    ) -> None:
        assert trace.graph is not None
        self.trace, self.graph = trace, trace.graph
        self.arguments, self.result, self.holds = arguments, result, holds
        self.xla = tensorflow_private.in_xla()
        self.end = last_op_id(self.graph)
        self.captures = list(self.graph.captures)
        ops = self.ops(self.graph)
        self.outside = [
            output
            for op in filter(reaches_outside, ops)
            for output in op.outputs
            if output.dtype not in (tf.resource, tf.variant)
        ]
        reaching = list(filter(reaches_outside, self._all_ops(ops)))
        kept = {id(tensor) for tensor in self.outside}
        # Whether the compiled step can simply be called again, writing and drawing nothing twice.
        self.pure = all(op.type.startswith(("Collective", "Nccl")) for op in reaching)
        # Whether the interpreter knows every value that the step got from outside.
        self.interpretable = all(id(output) in kept for op in reaching for output in op.outputs)
        self.takes_variables = any(
            isinstance(leaf, tf.Variable) for leaf in tf.nest.flatten(dict(arguments))
        )
        self.written = self.variables_of(ops)

    def variables_of(self, ops: list[tf.Operation]) -> Cells:
        """The user's variables that these ops of the outermost graph may change."""
        scratch = {id(variable.handle) for variable, _ in self.trace.measuring.scratch}
        written = written_by([op for op in ops if not reaches_outside(op)], self.graph)
        return Cells(cell for key, cell in written.items() if key not in scratch)

    def graphs_in(self, op: tf.Operation) -> set[tf.Graph]:
        return {inner.graph for inner in self._all_ops([op])} - {op.graph} | {
            body.graph for body in self.bodies(op)
        }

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

    def _all_ops(self, ops: list[tf.Operation]) -> Iterator[tf.Operation]:
        for op in ops:
            yield op
            for body in self.bodies(op) if op.type in CALLS + BRANCHES + LOOPS else []:
                yield from self._all_ops(self.ops(body.graph))
