"""Hands steps and evaluations to the recorder, in order, and keeps what a failure will need."""

import contextlib
import dataclasses

import torch
from torch.optim import Optimizer

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.options import Options
from tb_nan_plugin.recording.recorder import Recorder, State
from tb_nan_plugin.recording.torch.cluster import Cluster
from tb_nan_plugin.recording.torch.evaluation import EvaluationBatch
from tb_nan_plugin.recording.torch.initial_state import InitialState
from tb_nan_plugin.recording.torch.losses import Lessons
from tb_nan_plugin.recording.torch.models import Models
from tb_nan_plugin.recording.torch.optimizers import Optimizers, parameters_of, prefix_of
from tb_nan_plugin.recording.torch.passes import Pass
from tb_nan_plugin.recording.torch.sheet import Seat
from tb_nan_plugin.recording.torch.step import TrainingStep


class Ledger:
    """A trainer's callback keeps `position`, `during` and `start` current."""

    def __init__(
        self, options: Options, models: Models, optimizers: Optimizers, lessons: Lessons
    ) -> None:
        self.cluster = Cluster()
        self.recorder = Recorder(options, self.cluster)
        self.position = Position()
        self.broken = False  # a fault of ours has ended the recording
        self.during: During = "validation"
        self.start: dict[str, object] = {}  # fields of `Start` that a trainer knows better
        self._options, self._models, self._optimizers = options, models, optimizers
        self._lessons = lessons
        self._initial: InitialState | None = None
        self._began_broken = False
        self._stepped: list[int] = []  # the optimizers that have had their turn in this step
        self._late: TrainingStep | None = None  # its weights are still on the accelerator
        self._remarks: set[str] = set()

    def look_at_weights(self) -> None:
        """As late as can be, since the loop may load a checkpoint after it makes the Monitor."""
        if self._initial is None:
            self._initial = InitialState(self._models)

    def remark(self, message: str) -> None:
        """It is written once the log has begun."""
        self._remarks.add(message)

    def expects_more(self) -> bool:
        return len(self._stepped) < len(self._optimizers.all)

    def judge(
        self, step: TrainingStep, optimizer: Optimizer, skipped: bool | torch.Tensor | None
    ) -> None:
        """Reads the step's measurements, just before its update."""
        self._begin()
        number = self._optimizers.number_of(optimizer) or 0
        step.seat = self._take_turn(number)
        # A fused optimizer divides by the scale itself.
        scaled = getattr(optimizer, "grad_scale", None) is not None
        scale = step.passed.scale if scaled else None
        step.gradients.before_update(parameters_of(optimizer), scale, certain=self._options.rescue)
        others = [self._late.meter] if self._late else []
        step.judge(optimizer, self._optimizers.weights_of(number), skipped, *others)
        self.flush()

    def keep_state(self, step: TrainingStep) -> None:
        """A copy of the weights is dear, so it takes a sign that one will be needed."""
        if self._options.rescue:
            troubled = self._began_broken or self.recorder.state is State.FAILING
            if troubled or step.is_risky:
                step.keep_state(with_optimizer=True)
        elif step.fails and self.recorder.needs_state:
            step.keep_state(with_optimizer=self._options.capture_dir is not None)

    def updated(self, step: TrainingStep) -> None:
        step.updated()
        self._late = step
        if step.is_urgent:
            self.flush()

    def abandoned(self, step: TrainingStep, *, by_hand: bool) -> None:
        """It never came to an optimizer. With `by_hand`, the loop may have updated the weights."""
        self._begin()
        self.flush()
        number = next((n for n in range(len(self._optimizers.all)) if n not in self._stepped), 0)
        step.seat = self._take_turn(number)
        step.gradients.as_after_backward()
        skipped = None if step.passed.scale is None else True
        step.judge(None, list(self._models.weights().values()), skipped)
        if not by_hand:
            step.hold(None)
        self.updated(step)

    def flush(self) -> None:
        step, self._late = self._late, None
        if step is None or step.is_repeat:
            return
        recorder = self.recorder
        step.finish(reveal=recorder.state is not State.FAILING)
        positions = step.positions or [self.position]
        recorder.position = positions[
            min(step.worst_batch, len(positions) - 1) if step.fails else -1
        ]
        self._report_findings()
        self.cluster.held = step.held
        name = step.seat.prefix.removesuffix("/") or "optimizer_1"
        recorder.record(step, name, name if len(self._optimizers.all) > 1 else "")
        if step.meter.rough and recorder.state is not State.HEALTHY:
            recorder.remark(
                "On an accelerator, the NaN and Inf in an activation or an unclipped gradient are "
                "not counted: a count of 1 there means at least one."
            )
        if recorder.state is State.HEALTHY:
            self._learn_masks(step)

    def new_evaluation(self, passed: Pass) -> EvaluationBatch:
        return EvaluationBatch(
            self._models, passed, self.during, self.position, self.cluster.worker
        )

    def evaluated(self, batch: EvaluationBatch) -> None:
        self._begin()
        self.flush()
        self.recorder.evaluated(batch.during, batch if batch.fails() else None, batch.position)

    def broke_off(self, error: Exception) -> None:
        self.broken = True
        self.recorder.broke_off(f"the Monitor has a fault ({error!r:.300})")

    def close(self, error: BaseException | None) -> None:
        poisoned = None
        if self._initial is None and error is None and not self.broken:
            complain("The Monitor closed without having seen a step. Open it around the loop.")
        elif self._initial and self.recorder.begun and not self.broken:
            self._report_findings()
            # The error that ended training may have left the device unusable.
            with contextlib.suppress(RuntimeError):
                poisoned = self._initial.close(self._optimizers.all, self.recorder.next_step)
        self.recorder.close(error, poisoned=poisoned)

    def _begin(self) -> None:
        if not self.recorder.begun:
            self.look_at_weights()
            assert self._initial
            start, hazards = self._initial.start(self._optimizers.all, self.cluster.workers)
            start = dataclasses.replace(start, **self.start)  # type: ignore[arg-type]
            self._began_broken = bool(start.bad_optimizer_state)
            self.recorder.begin(start, hazards)

    def _take_turn(self, number: int) -> Seat:
        """Several optimizers share a step until one of them steps again."""
        self._stepped = [number] if number in self._stepped else [*self._stepped, number]
        return Seat(prefix_of(number), len(self._stepped) - 1, self.cluster.worker)

    def _report_findings(self) -> None:
        while self._lessons.hazards:
            kind, (tensor, message) = self._lessons.hazards.popitem()
            self.recorder.hazard(kind, tensor, message)
        while self._remarks:
            self.recorder.remark(self._remarks.pop())

    def _learn_masks(self, step: TrainingStep) -> None:
        masked = self._lessons.masked = self._lessons.masked or set()
        if step.measured[:, stats.NON_FINITE].any():
            bad = stats.non_finite(step.measured.T)
            entries = step.passed.sheet.entries
            masked.update(
                e.probe.name
                for e in entries
                if bad[e.slot] and e.probe.phase in ("input", "activation")
            )
