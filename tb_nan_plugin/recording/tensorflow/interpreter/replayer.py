"""Replays a call of a traced function."""

import contextlib
import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.adapter import HiddenOverflow, NotReplayable, Replayed, ReplayedSpike
from tb_nan_plugin.recording.replay.changes import Change, Outcome, Suspect, Widen
from tb_nan_plugin.recording.replay.fixes.rounding import Samples
from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.cells import cells_of
from tb_nan_plugin.recording.tensorflow.base.graph_walk import components
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.guard.before import Before
from tb_nan_plugin.recording.tensorflow.interpreter import trials
from tb_nan_plugin.recording.tensorflow.interpreter.blame import Blame, Seen, measure
from tb_nan_plugin.recording.tensorflow.interpreter.inspection import Inspection
from tb_nan_plugin.recording.tensorflow.interpreter.interpreter import (
    Interpreter,
    Limits,
    Unchanged,
)
from tb_nan_plugin.recording.tensorflow.step.plan import Plan
from tb_nan_plugin.recording.tensorflow.step.program import Program
from tb_nan_plugin.recording.tensorflow.step.tracer import Arguments, Report, Tracer

# One healthy batch is kept, to tell the masks and missing values of any step from the failure.
_MOST_SAMPLE_BYTES = 8 << 20
_CALLS_PER_SAMPLE = 64
# With another batch or a changed op, a loop that runs until it converges may never end.
_MOST_TURNS = 10_000


@dataclass(frozen=True)
class Call:
    arguments: Arguments
    report: Report
    before: Before | None = None
    deadline: float = math.inf  # for its replay and all the trials, by `time.monotonic`
    is_real: bool = True  # It has run to its end with this batch, this state and these ops.


class Replayer:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._sample: Call | None = None
        self._calls = 0

    def was_healthy(self, arguments: Arguments, report: Report) -> None:
        self._calls += 1
        if self._calls % _CALLS_PER_SAMPLE == 1:
            nest = (arguments.args, arguments.kwargs)
            if _size([nest, report.outside]) <= _MOST_SAMPLE_BYTES:
                frozen = Arguments(*tf.nest.map_structure(_frozen, nest))
                self._sample = Call(frozen, replace(report, result=None))

    def explain(self, call: Call, step: int) -> Replayed:
        usual = self._usual(call)
        program = self._program(call)
        inspection = self._inspect(call, program, Blame(program, usual))
        blamed, layers = inspection.blamed(), list(program.trace.origins.layers)
        if (focus := inspection.blame.unseen.get(blamed.event)) is not None:
            del inspection, blamed
            inspection = self._inspect(call, program, Blame(program, usual, focus))
            blamed = inspection.blamed()
        attempt = functools.partial(self._attempt, call, program, usual)
        suspect = Suspect(blamed.event, lambda: contextlib.nullcontext(attempt), layers, str)
        return replace(inspection.result(step, blamed), suspect=suspect)

    def _attempt(self, call: Call, program: Program, usual: Seen, change: Change) -> Outcome | None:
        """None if an op does not take the change, as one that has no kernel for the wider type."""
        if any(tensor.dtype.is_floating for op in program.unguarded for tensor in op.outputs):
            return None  # Its kept result may not be the one that it would give after the change.
        applied = trials.applied(change, program.trace.origins)
        call = replace(call, before=_with_scale_of_one(call), is_real=False)
        try:
            inspection = self._inspect(call, program, Blame(program, usual), applied)
        except (NotReplayable, tf.errors.OpError):
            return None
        return inspection.outcome() if applied.is_made else None

    def behind_error(
        self, arguments: Arguments, before: Before | None, deadline: float
    ) -> Report | None:
        """What a step that raised would have reported, if a NaN or a bad label is the reason."""
        try:
            plan, program = self._traced(arguments)
            measured = stats.blank(max(plan.slots.values(), default=-1) + 1).T
            report = Report(plan, measured, held=len(plan.holds))
            call = Call(arguments, report, before, deadline, is_real=False)
            found = self._inspect(call, program, Blame(program, {})).measured
        except (NotReplayable, tf.errors.OpError):
            return None  # A step that is broken breaks its replay too.
        for probe, slot in plan.slots.items():
            if probe.tensor.phase == "weight" and probe.tensor.name in plan.weights:
                weight = tf.identity(keras_private.storage(plan.weights[probe.tensor.name]))
                measured[slot] = measure(weight, probe.extras)  # No update was made.
            elif probe in found and probe.tensor.phase != "clip":
                measured[slot] = found[probe]
        return report if report.layout.fails(measured) else None

    def explain_spike(self, call: Call, *, layers: bool) -> ReplayedSpike:
        program = self._program(call)
        inspection = self._inspect(call, program, Blame(program, {}, follows_shares=True))
        inspection.require_same_loss()
        return ReplayedSpike(
            inspection.blame.observer.row_losses(), inspection.further_rows() if layers else None
        )

    def hidden_overflow(self, call: Call) -> HiddenOverflow | None:
        program = self._program(call)
        blame = Blame(program, {})
        self._inspect(call, program, blame).require_same_loss()
        for taint in blame.observer.hidden_overflows():
            assert taint.event.hider
            replay = blame.observer.replay(0, taint, blame.origin_op(taint.event))
            return HiddenOverflow(replay, taint.event.hider)
        return None

    def layer_samples(self, call: Call, in_float32: bool) -> Samples:
        program = self._program(call)
        blame, origins = Blame(program, {}), program.trace.origins
        blame.observer.samples = samples = dict[str, np.ndarray]()
        wide = trials.applied(Widen(tuple(origins.layers), loss=True), origins)
        try:
            self._inspect(
                replace(call, is_real=False), program, blame, wide if in_float32 else None
            )
        except tf.errors.OpError as error:
            raise NotReplayable("an op has no kernel for float32") from error
        return samples

    def _usual(self, failed: Call) -> Seen:
        if self._sample:
            # Its batch may not suit the state of today, and it is only an aid.
            with contextlib.suppress(NotReplayable, tf.errors.OpError):
                arguments, report = self._sample.arguments, self._sample.report
                call = replace(failed, arguments=arguments, report=report, is_real=False)
                program = self._program(call)
                inspection = self._inspect(call, program, Blame(program, {}))
                return {} if inspection.failed else inspection.blame.seen
        return {}

    def _inspect(
        self, call: Call, program: Program, blame: Blame, change: Unchanged | None = None
    ) -> Inspection:
        arguments, before = self._tracer.bind(call.arguments), call.before or Before()
        limits = Limits(call.deadline, math.inf if call.is_real else _MOST_TURNS)
        interpreter = Interpreter(program, blame, change or Unchanged(), limits)
        return Inspection(interpreter, arguments, call.report, before, blame)

    def _program(self, call: Call) -> Program:
        return call.report.plan.program or self._traced(call.arguments)[1]

    def _traced(self, arguments: Arguments) -> tuple[Plan, Program]:
        """A step that ran eagerly is traced for it."""
        try:
            graph = self._tracer.trace_for_replay(arguments)
        except (TypeError, ValueError) as error:  # tf.function refuses its arguments or results.
            raise NotReplayable(f"the step cannot be traced ({type(error).__name__})") from error
        for plan in self._tracer.plans:
            if plan.program and plan.program.graph is graph:
                return plan, plan.program
        raise NotReplayable("the step could not be analysed")


def _with_scale_of_one(call: Call) -> Before | None:
    """A gradient that overflows only at today's loss scale speaks against no fix: it will fall."""
    scales = map(keras_private.loss_scale, call.report.plan.optimizers.values())
    cells = cells_of(filter(keras_private.is_variable, scales)).values()
    return call.before and call.before.but((c, tf.ones([], c.dtype)) for c in cells)


def _frozen(leaf: object) -> object:
    """The caller may fill the same array again."""
    return leaf.copy() if isinstance(leaf, np.ndarray) else leaf


def _size(nest: object) -> int:
    leaves = [p for leaf in tf.nest.flatten(nest) for p in _parts(leaf)]
    arrays = sum(leaf.nbytes for leaf in leaves if isinstance(leaf, np.ndarray))
    tensors = (leaf for leaf in leaves if isinstance(leaf, tf.Tensor))
    return arrays + sum(tensor.shape.num_elements() * tensor.dtype.size for tensor in tensors)


def _parts(leaf: object) -> list[object]:
    composite = isinstance(
        leaf, tf.RaggedTensor | tf.SparseTensor | tf.distribute.DistributedValues
    )
    return components(leaf) if composite else [leaf]
