"""Calls that train nothing: the batches of an evaluation, and those of a teacher."""

import dataclasses
import functools
import operator
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import During
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.adapter import Arrays, NotReplayable, Replayed
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.policy.trainings import name_of_data
from tb_nan_plugin.recording.torch.guard.copies import as_array
from tb_nan_plugin.recording.torch.interpreter import inspection
from tb_nan_plugin.recording.torch.interpreter.player import TapedBatch
from tb_nan_plugin.recording.torch.interpreter.tape import MicroBatch, Tape
from tb_nan_plugin.recording.torch.interpreter.trials import with_suspect
from tb_nan_plugin.recording.torch.measure.forward import ForwardRows
from tb_nan_plugin.recording.torch.measure.table import Owner
from tb_nan_plugin.recording.torch.step.job import Job
from tb_nan_plugin.recording.torch.step.pattern import CallSite

_EVALUATION = operator.attrgetter("evaluation")
_MOST_SHARED = 16  # calls that feed the loss of one micro-batch


class EvaluationBatch:
    """Implements `adapter.RanBatch`."""

    def __init__(
        self, job: Job, rows: ForwardRows, tape: Tape, during: During, writes: bool
    ) -> None:
        self.rows, self.tape, self.during = rows, tape, during
        self.writes = writes  # It is in train mode, and so moves statistics.
        self.position = job.position
        if (sweep := job.deliveries.last) and not job.position.data:
            self.position = dataclasses.replace(job.position, data=name_of_data(sweep.dataset()))
        self.owner = Owner(worker=job.cluster.worker)
        self.bit = self.calls = 0  # of its call, and of all that lead to it
        self.trainable: int | None = (
            None  # its module's id, if a backward pass may follow after all
        )
        self.raised = False
        self.functions = 0  # that the loop has applied to its results
        self.on_loss: Callable[[], None] | None = None
        self._job, self._start = job, len(tape.entries)

    def fails(self) -> bool:
        """It waits for the device. A -Inf among the outputs is a masked class."""
        measured = self.rows.meter.read()
        return self.shows_failure(measured) or (self.raised and self._behind_error is not None)

    def shows_failure(self, measured: Floats) -> bool:
        return any(
            measured[slot, stats.NAN : stats.NEGINF].any()
            or (measured[slot, stats.NEGINF] and probe.phase == "loss")
            for probe, slot, _ in self.rows.table.entries
        )

    @property
    def layout(self) -> Layout:
        return self._job.layouts.of(self.rows.table, self.owner)

    @property
    def measured(self) -> Floats:
        return self.rows.meter.read()

    def inputs(self) -> Arrays:
        return {name: as_array(tensor) for name, tensor in self.rows.layers.batches[0].items()}

    @property
    def no_replay(self) -> str | None:
        return inspection.obstacle(self._taped())

    def replay(self, step: int) -> Replayed:
        found = self._behind_error if self.raised else None
        return inspection.at_step(found or self._inspect(), step)

    @functools.cached_property
    def _behind_error(self) -> Replayed | None:
        job = self._job
        if not job.options.replay or not job.spare_replays or self.no_replay:
            return None
        with job.recorder.faults.contained("A replay broke down"), suppress(NotReplayable):
            return self._inspect()
        job.spare_replays -= 1
        return None

    def _inspect(self) -> Replayed:
        taped, as_before = self._taped(), self._job.forward_state.visited
        with as_before():
            return with_suspect(
                inspection.inspect_failure(taped, self._job.layouts), taped, as_before
            )

    def _taped(self) -> TapedBatch:
        batch = MicroBatch(
            range(self._start, len(self.tape.entries)), self.calls, raised=self.raised
        )
        job = self._job
        return TapedBatch(
            job.models,
            job.weights.latest,
            self.tape,
            self.rows,
            [batch],
            owner=self.owner,
            evaluates=True,
            deadline=job.cluster.deadline(),
        )


@dataclass
class _Shared:
    """A call that is on the step's tape."""

    site: CallSite
    bit: int
    evaluation: EvaluationBatch | None  # until it is judged, or has fed a loss
    fed: bool = False


class SideCalls:
    """Until the backward pass, a teacher's call cannot be told from an evaluation's.

    So the first call from a line goes on the step's tape, and later ones do if that fed the loss.
    `judge` takes an evaluation.
    """

    def __init__(self, job: Job, judge: Callable[[EvaluationBatch], None]) -> None:
        self.latest: EvaluationBatch | None = None
        self._job, self._judge = job, judge
        self._shared: list[_Shared] = []
        self._since_backward = 0

    @property
    def waiting(self) -> list[EvaluationBatch]:
        return [one.evaluation for one in self._shared if one.evaluation]

    @property
    def are_judged(self) -> bool:
        return self.latest is None and not any(map(_EVALUATION, self._shared))

    def shares_tape(self, site: CallSite) -> bool:
        feeds = self._job.pattern.feeds_loss.get(site)
        if feeds is None:
            feeds = all(one.site != site for one in self._shared)
        return feeds and self._since_backward < _MOST_SHARED

    def add(self, site: CallSite | None, bit: int, evaluation: EvaluationBatch | None) -> None:
        """With a `site`, the call is on the step's tape."""
        if evaluation:
            self.latest = evaluation
        if site:
            self._shared.append(_Shared(site, bit, evaluation))
            self._since_backward += 1

    def before_call(self, site: CallSite | None) -> None:
        """Judges the evaluations that are over. A training call has no `site`."""
        latest, self.latest, feeding = self.latest, None, self._job.pattern.feeds_loss
        repeats = site is not None and not self.shares_tape(site)
        is_shared = any(one.evaluation is latest for one in self._shared)
        for one in self._shared:
            if one.evaluation is None or (
                feeding.get(one.site) and self._since_backward < _MOST_SHARED
            ):
                continue
            # One that fails may yet turn out to be part of a failing step.
            if (
                (repeats and one.site == site)
                or not one.evaluation.fails()
                or feeding.get(one.site)
            ):
                self._settle(one)
        if latest and not is_shared:
            self._judge(latest)

    def has_trained(self, evaluation: EvaluationBatch) -> None:
        """A backward pass starts from it, so it is no evaluation."""
        if evaluation is self.latest:
            self.latest = None

    def at_backward(self, calls: int) -> None:
        """`calls` are the bits of those that the loss comes from."""
        for one in self._shared:
            if one.bit & calls:
                self.latest = None if self.latest is one.evaluation else self.latest
                one.fed, one.evaluation = True, None
                self._job.pattern.feeds_loss[one.site] = True
        self._since_backward = 0
        self.settle()

    def settle(self) -> None:
        latest, self.latest = self.latest, None
        is_shared = any(one.evaluation is latest for one in self._shared)
        for one in self._shared:
            self._settle(one)
        if latest and not is_shared:
            self._judge(latest)

    def end_tape(self) -> None:
        for one in self._shared:
            self._job.pattern.feeds_loss.setdefault(one.site, one.fed)
        self._shared, self._since_backward = [], 0

    def drop(self) -> None:
        self.latest, self._shared = None, []

    def _settle(self, one: _Shared) -> None:
        evaluation, one.evaluation = one.evaluation, None
        if evaluation:
            self._judge(evaluation)
