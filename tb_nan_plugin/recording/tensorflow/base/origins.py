"""Which line, which layer, which forward op or which code of ours made each op of a traced step."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from tb_nan_plugin.recording.replay.source_lines import LineFinder, SourceLine, file_that_raised
from tb_nan_plugin.recording.tensorflow.base.graph_walk import ancestors, is_symbolic
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import (
    current_graph,
    function_graph,
    last_op_id,
    op_id,
    tf,
)

OURS = object()
Mark = TypeVar("Mark")
# Most of TensorFlow's functions are one op by another name. Those of these modules are formulas.
_COMPOSITES = ("image_ops_impl.py", os.path.join("ops", "signal", ""))
_finder = LineFinder(
    ["tensorflow", "optree"], lambda file, _: any(part in file for part in _COMPOSITES)
)


def is_raised_by_user(error: BaseException) -> bool:
    """Whether a `raise` in the user's own code began it. AutoGraph and Keras raise it anew."""
    while error.__context__ and type(error.__context__) is type(error):
        error = error.__context__
    if (file := file_that_raised(error)) is None:
        return False
    return "__autograph_generated" in file or bool(_finder.nearest([(file, 0, "", 0)]).file)


@dataclass(frozen=True)
class InLayer:
    path: str


@dataclass(eq=False)
class GradientCall:
    """A call of a gradient function. A tape gives it a stand-in for the forward op."""

    stand_in: Any
    incoming: Sequence[tf.Tensor | None]  # the gradients of the forward op's outputs
    begins: int  # the last op that the graph had before the call, if it has the forward op too
    outgoing: Sequence[tf.Tensor | None] = ()  # and of its inputs

    @cached_property
    def op(self) -> tf.Operation | None:
        """The forward op, or None if the tape kept nothing to find it by."""
        known = self.stand_in
        if hasattr(known, "graph"):
            return known
        for output in filter(is_symbolic, known.outputs or ()):
            return output.op
        inputs = list(known.inputs or ())
        for tensor in filter(is_symbolic, inputs):
            # The call's own ops may look just like the forward op, as those of a product do.
            earlier = (op for op in tensor.consumers() if op_id(op) <= self.begins)
            for op in sorted(earlier, key=op_id):
                pairs = zip(inputs, op.inputs, strict=False)
                if op.type == known.type and all(a is b or not is_symbolic(a) for a, b in pairs):
                    return op
        return None


@dataclass(frozen=True)
class Body:
    """A function's graph, with its inputs and outputs as they were when it was defined."""

    graph: tf.Graph
    inputs: tuple[tf.Tensor, ...]
    outputs: tuple[tf.Tensor, ...]

    @classmethod
    def of(cls, graph: tf.Graph) -> "Body":
        return cls(graph, tuple(graph.inputs), tuple(graph.outputs))


class OpOrigins:
    """Marks the ops that are made inside a `marking` block, and looks the marks up."""

    def __init__(self) -> None:
        self._marks: dict[tf.Graph, dict[int, list[object]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self.bodies: dict[str, Body] = {}
        self.owners: dict[int, str] = {}  # the layer of each weight, by the id of its handle
        self.layers: dict[str, None] = {}  # in order, and none that is part of a stock layer
        self.gradient_calls: list[GradientCall] = []
        self._lines: dict[tf.Operation, SourceLine] = {}

    @contextlib.contextmanager
    def marking(self, mark: object) -> Iterator[None]:
        graph = current_graph()
        start = 0 if graph is None else last_op_id(graph)
        yield
        if graph is not None:
            marks = self._marks[graph]
            for number in range(start + 1, last_op_id(graph) + 1):
                marks[number].append(mark)

    def _find(self, op: tf.Operation, kind: type[Mark]) -> Mark | None:
        marks = self._marks[op.graph].get(op_id(op), ())
        return next((mark for mark in marks if isinstance(mark, kind)), None)

    def is_ours(self, op: tf.Operation) -> bool:
        # A placeholder may have been captured for us first, and for the model afterwards.
        return op.type != "Placeholder" and OURS in self._marks[op.graph].get(op_id(op), ())

    def backward(self, op: tf.Operation) -> GradientCall | None:
        return self._find(op, GradientCall)

    def layer(self, op: tf.Operation) -> str | None:
        """The innermost layer; for a backward op, that of its forward op."""
        while (backward := self.backward(op)) and backward.op is not None:
            op = backward.op
        found = self._find(op, InLayer)
        return found.path if found else None

    def innermost_layer(self, op: tf.Operation, around: Sequence[tf.Operation]) -> str | None:
        """`around` are the calls, branches and loops that it is in, the outermost first."""
        return next(filter(None, map(self.layer, (op, *reversed(around)))), None)

    def line(self, op: tf.Operation) -> SourceLine:
        if op not in self._lines:
            frames = reversed(list(op.traceback))
            self._lines[op] = _finder.nearest((f.filename, f.lineno, f.name, 0) for f in frames)
        return self._lines[op]

    def regularized_layer(self, op: tf.Operation) -> str | None:
        """The layer whose weights are all that `op` depends on, as in a weight's regularizer."""
        outer = {inner.op: tensor for tensor, inner in op.graph.captures}
        sources = (o for o in ancestors(op.inputs) if not o.inputs and o.type != "Const")
        layers = {self.owners.get(id(outer.get(source))) for source in sources}
        return layers.pop() if len(layers) == 1 else None

    def body(self, op: tf.Operation, name: str) -> Body:
        if name not in self.bodies:
            self.bodies[name] = Body.of(function_graph(op.graph, name))
        return self.bodies[name]
