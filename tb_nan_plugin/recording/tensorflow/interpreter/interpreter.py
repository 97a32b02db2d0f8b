"""Runs a traced step eagerly, op by op, so that every value can be looked at."""

import contextlib
import math
import time
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from tb_nan_plugin.diagnosis.frameworks.base import OpKind
from tb_nan_plugin.diagnosis.frameworks.tensorflow import TENSORFLOW
from tb_nan_plugin.recording.adapter import NotReplayable
from tb_nan_plugin.recording.tensorflow.base import tensorflow_private
from tb_nan_plugin.recording.tensorflow.base.origins import Body
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.interpreter.blame import Blame
from tb_nan_plugin.recording.tensorflow.interpreter.values import Value, Values, is_inexact, needed
from tb_nan_plugin.recording.tensorflow.step.effects import (
    BRANCHES,
    CALLS,
    CHECKS,
    LOOPS,
    Effect,
    effect_of,
    reaches_outside,
)
from tb_nan_plugin.recording.tensorflow.step.program import Program

# XLA has its own random numbers and its own idea of where functions saturate, and checks no index.
_AS_UNDER_XLA = (
    *("StatelessRandom", "StatelessTruncated", "Sigmoid", "Softmax", "Tanh", "Exp"),
    *("SparseSoftmaxCrossEntropy",),
)
_HANDING_ON = ("Identity", "IdentityN", "StopGradient", *CHECKS)
_REFUSING = (OpKind.CLASS_LOSS, OpKind.INVERSE, OpKind.CHOLESKY, OpKind.DECOMPOSITION)
# Eager ops with the same seeds share one stream of numbers, and the user's must not move on.
_OWN_SEEDS = {"seed": 0x74626E61, "seed2": 0x6E706C67}


class Unchanged:
    """Runs the step as it was traced. Its subclasses make the change of a trial."""

    is_made = False

    def given(self, values: Values) -> None:
        """May change the batch."""

    def results(
        self, op: tf.Operation, values: Values, around: Sequence[tf.Operation]
    ) -> list[tf.Tensor] | None:
        """What is to stand in for the outputs of `op`, if anything."""
        return None


class Limits(NamedTuple):
    deadline: float  # by `time.monotonic`
    turns: float  # of any one loop


class Interpreter:
    """No update is held back here. One that cannot be run is left out."""

    def __init__(
        self, program: Program, observer: Blame, change: Unchanged, limits: Limits
    ) -> None:
        self.program, self._observer, self.change, self._limits = program, observer, change, limits
        self._schedules: dict[int, list[tuple[tf.Operation, list[Hashable]]]] = {}
        self._compiled: dict[tf.Operation, Callable[..., list[tf.Tensor]]] = {}
        self._optional = {hold.branch for hold in program.holds}

    def run(self, given: Values) -> None:
        """`given` has the arguments, the variables, and the results of ops that reach outside.

        It is emptied, so that each of them is freed after its last use.
        """
        program = self.program
        values = {inner.ref(): Value(outer) for outer, inner in program.captures}
        values |= {hold.branch.inputs[0].ref(): Value(tf.constant(True)) for hold in program.holds}
        values |= given
        given.clear()
        self._run(Body(program.graph, (), ()), values, (), program.xla)

    def _run(
        self, body: Body, values: Values, around: tuple[tf.Operation, ...], xla: bool
    ) -> list[Value]:
        absent = Value(NotReplayable("the step uses a value that was not kept"))
        for op, done_with in self._schedule(body):
            if time.monotonic() > self._limits.deadline:
                raise NotReplayable("the replay was cut short, as the other workers wait for it")
            inputs = [values.get(tensor.ref(), absent) for tensor in op.inputs]
            outputs = [tensor.ref() for tensor in op.outputs]
            if op.type == "Placeholder" or (outputs and outputs[0] in values):
                values.update({ref: absent for ref in outputs if ref not in values})
                if _computes_in_python(op, inputs, values):
                    self._observer.computed(op, values, around)
                else:
                    self._observer.arrived(op, values)
            elif op.type in CALLS + BRANCHES + LOOPS:
                results, compiled = [], xla or tensorflow_private.must_compile(op)
                kept = {tensor.ref() for tensor in (*op.outputs, *self._observer.keeps(op))}
                for ref in set(done_with) - kept:
                    values.pop(ref, None)
                # An update may need the other workers, and a failure nearly always comes first.
                with contextlib.suppress(*([NotReplayable] if op in self._optional else [])):
                    results = self._nested(op, inputs, (*around, op), compiled)
                values.update(zip(outputs, results, strict=False))
                self._observer.arrived(op, values)
            elif self._writes_to_original(op, inputs):
                raise NotReplayable(
                    f"the step runs {self.program.named(op)} on a variable that cannot be copied"
                )
            elif (changed := self._changed(op, inputs, values, around)) is not None:
                values.update(zip(outputs, map(Value, changed), strict=True))
                self._observer.computed(op, values, around)
            elif op.type in _HANDING_ON:
                values.update(zip(outputs, inputs, strict=False))
                self._observer.arrived(op, values)
            elif outputs or not reaches_outside(op):  # Nothing is written or printed twice.
                results = self._execute(op, [value.tensor for value in inputs], xla)
                values.update(zip(outputs, map(Value, results), strict=True))
                if not any(isinstance(result, Exception) for result in results):
                    self._observer.computed(op, values, around)
            for ref in done_with:
                values.pop(ref, None)
            results, changed = [], None
        return [values.get(tensor.ref(), absent) for tensor in body.outputs]

    def _writes_to_original(self, op: tf.Operation, inputs: list[Value]) -> bool:
        if reaches_outside(op) or op.type in _HANDING_ON:
            return False
        written = set(map(id, tensorflow_private.resources_written(op)))
        pairs = zip(op.inputs, inputs, strict=True)
        return any(id(tensor) in written and not value.is_copy for tensor, value in pairs)

    def _changed(
        self, op: tf.Operation, inputs: list[Value], values: Values, around: Sequence[tf.Operation]
    ) -> list[tf.Tensor] | None:
        runs = not reaches_outside(op) and not any(isinstance(v.tensor, Exception) for v in inputs)
        return self.change.results(op, values, around) if runs and op.type not in CHECKS else None

    def _nested(
        self, op: tf.Operation, inputs: list[Value], around: tuple[tf.Operation, ...], xla: bool
    ) -> list[Value]:
        def call(body: Body, arguments: list[Value]) -> list[Value]:
            """Empties `arguments`, so that each is freed after its last use in the body."""
            values = dict(zip((tensor.ref() for tensor in body.inputs), arguments, strict=True))
            arguments.clear()
            return self._run(body, values, around, xla)

        bodies = self.program.bodies(op)
        if op.type in CALLS:
            return call(bodies[0], inputs)
        if op.type in LOOPS:
            turns = 0
            while needed(call(bodies[0], inputs.copy())[0].tensor):
                if (turns := turns + 1) > self._limits.turns:
                    raise NotReplayable("a loop of the step does not end")
                inputs = call(bodies[1], inputs)
            return inputs
        choice = int(needed(inputs.pop(0).tensor))
        if op.type.endswith("If"):
            return call(bodies[not choice], inputs)
        return call(bodies[choice if 0 <= choice < len(bodies) else -1], inputs)

    def _execute(self, op: tf.Operation, inputs: list[tf.Tensor], xla: bool) -> list[tf.Tensor]:
        """An error counts only where the value is needed: TensorFlow prunes the other ops."""
        try:
            if (effect := effect_of(op)) not in (Effect.NONE, Effect.DRAWS):
                raise NotReplayable(
                    f"the step runs {self.program.named(op)}, which a replay must not run again, "
                    "where its result cannot be kept"
                )
            inputs = [needed(tensor) for tensor in inputs]
            if effect is Effect.DRAWS:
                return tensorflow_private.run_op(op, inputs, _OWN_SEEDS)
            if xla and op.type.startswith(_AS_UNDER_XLA):
                return self._under_xla(op, inputs)
            return self._leniently(op, inputs) if op.type != "NoOp" else []
        except (NotReplayable, tf.errors.OpError) as error:
            if not op.outputs:
                raise
            return [error] * len(op.outputs)

    def _leniently(self, op: tf.Operation, inputs: list[tf.Tensor]) -> list[tf.Tensor]:
        """Where the CPU's kernel refuses a bad label or a singular matrix, XLA's gives NaN."""
        try:
            return tensorflow_private.run_op(op, inputs)
        except tf.errors.InvalidArgumentError:
            if TENSORFLOW.op(op.type).kind not in _REFUSING:
                raise
        results = self._under_xla(op, inputs)
        if op.type == "MatrixInverse":  # The XLA of TensorFlow 2.16 makes up a finite one.
            is_singular = tf.linalg.slogdet(inputs[0])[0][..., None, None] == 0
            results[0] = tf.where(is_singular, tf.cast(math.nan, results[0].dtype), results[0])
        return results

    def _under_xla(self, op: tf.Operation, inputs: list[tf.Tensor]) -> list[tf.Tensor]:
        if op not in self._compiled:

            def one_op(*tensors: tf.Tensor) -> list[tf.Tensor]:
                attrs = {name: op.node_def.attr[name] for name in (a.name for a in op.op_def.attr)}
                graph = tf.compat.v1.get_default_graph()
                return list(graph.create_op(op.type, list(tensors), attrs=attrs).outputs)

            # Traced ahead, or TensorFlow would warn the user of retracing.
            function = tf.function(one_op, jit_compile=True, autograph=False)
            specs = [tf.TensorSpec(None, tensor.dtype) for tensor in inputs]
            self._compiled[op] = function.get_concrete_function(*specs)
        return list(self._compiled[op](*inputs))

    def _schedule(self, body: Body) -> list[tuple[tf.Operation, list[Hashable]]]:
        """The ops in the order they were written, each with the values that it is last to use."""
        if id(body) not in self._schedules:
            ops = self.program.ops(body.graph)
            own, order = set(ops), dict[tf.Operation, None]()
            for op in ops:
                # Taking a loop's gradient gives the loop inputs that are younger than it is.
                pending = [op]
                while pending:
                    waits = [t.op for t in pending[-1].inputs if t.op in own and t.op not in order]
                    pending += waits
                    if not waits:
                        order[pending.pop()] = None
            last_use = {
                tensor.ref(): op
                for op in order
                for tensor in (*op.outputs, *op.inputs, *self._observer.keeps(op))
            }
            for tensor in body.outputs:
                last_use.pop(tensor.ref(), None)
            frees: dict[tf.Operation, list[Hashable]] = {op: [] for op in order}
            for ref, op in last_use.items():
                frees[op].append(ref)
            self._schedules[id(body)] = list(frees.items())
        return self._schedules[id(body)]


def _computes_in_python(op: tf.Operation, inputs: list[Value], values: Values) -> bool:
    """Whether its kept results were made from tensors. Otherwise they are data that it fetched."""
    if effect_of(op) is not Effect.PYTHON:
        return False
    tensors = [value.tensor for value in (*inputs, *(values[t.ref()] for t in op.outputs))]
    return any(is_inexact(value.tensor) for value in inputs) and not any(
        isinstance(tensor, Exception) for tensor in tensors
    )
