"""Replays a call of a traced function."""

import contextlib
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tb_nan_plugin.recording.adapter import NotReplayable, Replayed, ReplayedSpike
from tb_nan_plugin.recording.tensorflow.base.graph_walk import components
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.guard.before import Before
from tb_nan_plugin.recording.tensorflow.replay.blame import Blame, Seen
from tb_nan_plugin.recording.tensorflow.replay.inspection import Inspection
from tb_nan_plugin.recording.tensorflow.replay.row_losses import RowLosses
from tb_nan_plugin.recording.tensorflow.step.program import Program
from tb_nan_plugin.recording.tensorflow.step.tracer import Arguments, Progress, Report, Tracer

# One healthy batch is kept, to tell the masks and missing values of any step from the harm.
_MOST_SAMPLE_BYTES = 8 << 20
_CALLS_PER_SAMPLE = 64


@dataclass(frozen=True)
class Call:
    arguments: Arguments
    report: Report
    before: Before | None = None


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
        usual = self._usual(call.before)
        program = self._program(call)
        inspection = self._inspect(call, program, Blame(program, usual))
        return Replayed(inspection.result(step), inspection.further_rows())

    def explain_spike(self, call: Call, *, layers: bool) -> ReplayedSpike:
        program = self._program(call)
        inspection = self._inspect(call, program, shares := RowLosses(program))
        inspection.require_same_loss()
        return ReplayedSpike(
            shares.of_highest_loss(), inspection.further_rows() if layers else None
        )

    def _usual(self, before: Before | None) -> Seen:
        if self._sample:
            with contextlib.suppress(Exception):  # It is only an aid.
                call = replace(self._sample, before=before)
                program = self._program(call)
                inspection = self._inspect(call, program, Blame(program, {}))
                return {} if inspection.failed else inspection.blame.seen
        return {}

    def _inspect(self, call: Call, program: Program, blame: Blame) -> Inspection:
        arguments = self._tracer.bind(call.arguments)
        return Inspection(program, arguments, call.report, call.before or Before(), blame)

    def _program(self, call: Call) -> Program:
        program = call.report.plan.program
        if program is None:  # It ran eagerly. Tracing it runs its Python once more.
            with self._tracing():
                self._tracer.function.get_concrete_function(
                    *call.arguments.args, **call.arguments.kwargs
                )
            program = self._tracer.plans[-1].program
        if program is None:
            raise NotReplayable("the step could not be analysed")
        return program

    @contextlib.contextmanager
    def _tracing(self) -> Iterator[None]:
        states = random.getstate(), np.random.get_state()
        try:
            yield
        except Exception as error:
            reason = f"the step runs only eagerly ({type(error).__name__} when traced)"
            raise NotReplayable(reason) from error
        finally:
            self._tracer.progress = Progress.RUNNING
            random.setstate(states[0])
            np.random.set_state(states[1])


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
