"""A traced step as something that can be run again with the same result.

A step depends on its arguments, its variables, and the results of ops that reach outside it:
random draws, iterators, Python functions, collectives. Those results are kept with each batch.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from tb_nan_plugin.recording.tensorflow import tensorflow_private
from tb_nan_plugin.recording.tensorflow.replay.variables import Cell
from tb_nan_plugin.recording.tensorflow.tensorflow_private import last_op_id, op_id, tf
from tb_nan_plugin.recording.tensorflow.tracing.origins import Body
from tb_nan_plugin.recording.tensorflow.tracing.trace import Trace

CALLS = ("PartitionedCall", "StatefulPartitionedCall")
BRANCHES = ("If", "StatelessIf", "Case", "StatelessCase")
LOOPS = ("While", "StatelessWhile")
CHECKS = ("Assert", "CheckNumerics", "CheckNumericsV2")
_ON_VARIABLES = ("Resource", "Rng", "StatefulUniform", "StatefulStandard", "StatefulTruncated")


class NotReplayable(Exception):
    """Its text completes the sentence "No op or batch row is named: ..."."""


def reaches_outside(op: Any) -> bool:
    if op.type in CALLS + BRANCHES + LOOPS + CHECKS or not op.op_def.is_stateful:
        return False
    return not (
        "Variable" in op.type
        or op.type.startswith((*_ON_VARIABLES, "Cudnn"))
        or op.type in ("VarIsInitializedOp", "StatefulRandomBinomial")
    )


def is_random(op: Any) -> bool:
    return op.type.startswith(("Random", "Truncated", "Multinomial", "ParameterizedTruncated"))


class Program:
    """Made at the end of a trace, before the kernel's ops are added."""

    def __init__(self, trace: Trace, arguments: Mapping[str, Any]) -> None:
        self.trace, self.arguments, self.graph = trace, arguments, trace.graph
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
        # Whether the compiled step can simply be called again, writing and drawing nothing twice.
        self.pure = not any(map(reaches_outside, self._all_ops(ops)))
        self.written: dict[int, Cell] = {}
        self.settings: list[Cell] = []  # scalars that only others change, such as a learning rate
        scratch = {id(variable.handle) for variable, _ in trace.measuring.scratch}
        for handle, placeholder in self.captures:
            spec = tensorflow_private.variable_spec(handle)
            users = placeholder.consumers()
            if spec is None or id(handle) in scratch or all(map(reaches_outside, users)):
                continue
            if any(tensorflow_private.writes_to(op, placeholder) for op in users):
                self.written[id(handle)] = Cell(handle, spec.dtype)
            elif spec.shape.rank == 0 and (
                spec.dtype.is_floating or spec.dtype.is_bool or spec.dtype.is_integer
            ):
                self.settings.append(Cell(handle, spec.dtype))
        self.takes_variables = any(
            isinstance(leaf, tf.Variable) for leaf in tf.nest.flatten(dict(arguments))
        )

    def ops(self, graph: Any) -> list[Any]:
        """The step's own ops in one of its graphs."""
        own = (op for op in graph.get_operations() if not self.trace.origins.is_ours(op))
        return [op for op in own if graph is not self.graph or op_id(op) <= self.end]

    def bodies(self, op: Any) -> list[Body]:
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

    def _all_ops(self, ops: list[Any]) -> Iterator[Any]:
        for op in ops:
            yield op
            for body in self.bodies(op) if op.type in CALLS + BRANCHES + LOOPS else []:
                yield from self._all_ops(self.ops(body.graph))
