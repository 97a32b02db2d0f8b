"""Numbers the updates, and hands them and the evaluations to the recorder in order."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

from tb_nan_plugin.diagnosis.text.wording import listing
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import During, Start
from tb_nan_plugin.format.schema import Key
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.adapter import Flags
from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.policy.decision import Decision, Step
from tb_nan_plugin.recording.recorder import Recorder, State
from tb_nan_plugin.recording.torch.data import asserts
from tb_nan_plugin.recording.torch.guard.initial_state import InitialState
from tb_nan_plugin.recording.torch.measure.meter import Meter
from tb_nan_plugin.recording.torch.measure.table import GROUP, Owner, Probe, RowTable
from tb_nan_plugin.recording.torch.step.evaluation import EvaluationBatch
from tb_nan_plugin.recording.torch.step.job import Job
from tb_nan_plugin.recording.torch.step.update import Update
from tb_nan_plugin.recording.torch.step.watchdog import Moment, Watchdog

_UNCOUNTED = (
    "The optimizer has trained before, and keeps no count of its steps. These count from the start "
    "of the recording."
)
_PATIENCE = 8  # steps, for which the tape is kept for an optimizer that takes no turn


class Handover:
    """On an accelerator a healthy update is recorded one step late, when its weights are read."""

    def __init__(self, job: Job) -> None:
        self.watchdog = Watchdog(job, self.begin)
        self.began_broken = False  # whether an optimizer's state was non-finite at the start
        self._job = job
        self._initial: InitialState | None = None
        self._step = -1  # the latest to have had an update
        self._turns: list[object] = []  # of the updates in that step
        self._latest_turns: dict[int, int] = {}  # by optimizer, the last step that it had a part in
        self._late: tuple[Update, Decision] | None = None

    @property
    def _recorder(self) -> Recorder:
        return self._job.recorder

    def look_at_weights(self) -> None:
        """As late as can be, since the loop may load a checkpoint after it makes the Monitor."""
        job = self._job
        job.is_released = False
        job.cluster.devices = job.weights.current().accelerators
        if self._initial is None:
            self._recorder.settle_detail(accelerator=bool(job.accelerators))
            job.options = self._recorder.options
            self._initial = InitialState(job.weights, job.models, job.options.folder)
            if unread := job.weights.latest.unread():
                job.remarks.add(
                    f"The values of {listing(unread)} are packed in a tensor subclass, and are not "
                    "measured. An update that ruins them shows only in the next step."
                )

    def begin(self) -> None:
        if self._recorder.begun:
            return
        job = self._job
        self.look_at_weights()
        assert self._initial
        known = job.optimizers.all or dict(enumerate(job.optimizers.search()[:1]))
        optimizers = {job.optimizers.prefix_of(n) + GROUP: one for n, one in known.items()}
        start, hazards = self._initial.start(optimizers, job.cluster.workers)
        told = job.start | ({"counted": True} if "step" in job.start else {})
        start = dataclasses.replace(start, **told)  # type: ignore[arg-type]
        if start.during != "training":
            start = dataclasses.replace(start, continues=self._initial.was_trained_here())
        has_resumed = bool(start.step) or any(one.state for one in optimizers.values())
        job.deliveries.counts_epochs = not has_resumed
        if has_resumed and not start.counted:
            job.remarks.add(_UNCOUNTED)
        self.began_broken, self._step = bool(start.bad_optimizer_state), start.step - 1
        self._recorder.begin(start, hazards)

    @property
    def expects_more(self) -> bool:
        """Whether some optimizers have yet to take their turn in this step."""
        return bool(self._turns) and next(self._waiting(), None) is not None

    def _waiting(self) -> Iterator[int]:
        for number in self._job.optimizers.all:
            idle = self._step - self._latest_turns.setdefault(number, self._step)
            if number not in self._turns and idle < _PATIENCE:
                yield number

    @property
    def next_step(self) -> int:
        """The step that passes which begin now belong to."""
        return self._step + (not self.expects_more)

    def next_number(self) -> int:
        """The optimizer whose turn it is."""
        return next(self._waiting(), 0) if self._turns else 0

    def moment(self, during: During) -> Moment:
        job = self._job
        if during != "training":
            return Moment(
                max(self._step, 0), during, job.position, Owner(worker=job.cluster.worker)
            )
        owner = Owner(job.optimizers.prefix_of(self.next_number()), 0, job.cluster.worker)
        return Moment(self.next_step, during, job.position, owner)

    def take_turn(self, turn: object, number: int) -> Owner:
        """Several optimizers share a step until one of them steps again."""
        self.begin()
        if not self._turns or turn in self._turns:
            self._step, self._turns = self._step + 1, []
        stage = sum(isinstance(one, int) for one in self._turns) - (turn != number)
        self._turns.append(turn)
        self._latest_turns[number] = self._step
        return Owner(
            self._job.optimizers.prefix_of(number), max(stage, 0), self._job.cluster.worker
        )

    @property
    def has_stepped(self) -> bool:
        return bool(self._turns)

    @property
    def is_first_turn(self) -> bool:
        return len(self._turns) == 1

    def read(self, meter: Meter) -> Floats:
        """The one wait of a step. The last update's weights come along, before they move again."""
        if self._late is None:
            return meter.read()
        late = self._late[0].meter
        measured = meter.read(late)
        late.count()
        late.release()
        if late.known()[:, stats.NON_FINITE].any():
            self.flush()
        return measured

    def before_update(
        self,
        update: Update,
        flags: Flags,
        hold: Callable[[Decision], object] = lambda decision: None,
    ) -> Decision:
        """`hold` is called if the step fails or spikes, before it is examined."""

        def prepare(decision: Decision) -> set[Key]:
            hold(decision)
            self.flush()
            reveal = decision.agreed.fails and self._recorder.state is not State.FAILING
            if decision.agreed.fails:
                with self._recorder.faults.contained("A replay broke down"):
                    wanted = reveal and self._job.options.replay
                    update.replay_with_all_ranks(decision.agreed.step, wanted=wanted)
            update.lay_out(reveal=reveal)
            self._report_findings()
            return update.provisional_rows()

        self.watchdog.clear()
        update.ends_step = update.optimizer is not None and not self.expects_more
        step = self._as_step(update, flags=flags._replace(step=self._step), prepare=prepare)
        decision = self._recorder.before_update(step)
        self._step = decision.agreed.step
        return decision

    def after_update(self, update: Update, decision: Decision, *, urgent: bool) -> None:
        """Logs the step now, or when the next one reads the device anyway."""
        self.flush()
        self._late = (update, decision)
        if urgent or not update.meter.waits:
            self.flush()
            return
        update.passes = None  # Its batch can go.
        moment = Moment(self._step, "training", self._job.position, update.owner)
        for norms in update.meter.latest_parts():
            self.watchdog.watch(norms, Probe("weights", "weight", "total"), moment, None)

    def add_afterwards(self, add_rows: Callable[[RowTable], None]) -> None:
        """To the latest step, whose update is over."""
        if self._late:
            add_rows(self._late[0].table)
            return
        add_rows(table := RowTable(Meter()))
        layout = self._job.layouts.of(table, Owner(worker=self._job.cluster.worker))
        table.meter.read()
        table.meter.count()
        self._recorder.add_rows(layout, table.meter.read())

    def flush(self) -> None:
        late, self._late = self._late, None
        if late is None:
            return
        (update, decision), recorder = late, self._recorder
        update.meter.read()
        update.meter.count()
        update.meter.release()
        update.lay_out()
        update.fails_within |= update.is_made and not decision.agreed.fails
        if recorder.state is not State.FAILING and update.fails:
            update.lay_out(reveal=True)
        self._report_findings()
        together = update.passes.updated if update.passes and update.passes.snapshot else ()
        try:
            recorder.after_update(self._as_step(update, together=together), decision)
        finally:
            update.passes = update.bad_values = None
        if recorder.state is State.HEALTHY and update.measured[:, stats.NON_FINITE].any():
            bad = stats.non_finite(update.measured.T)
            forward = (e for e in update.table.entries if e.probe.phase in ("input", "activation"))
            self._job.sites.masked.update(entry.probe.name for entry in forward if bad[entry.slot])

    def evaluated(self, batch: EvaluationBatch) -> bool:
        """Returns whether it failed."""
        self.begin()
        self.read(batch.rows.meter)
        self.watchdog.clear()
        self.flush()
        fails = batch.fails()
        position = self._job.deliveries.at(batch.position, trains=False)
        self._recorder.evaluated(batch.during, batch if fails else None, position)
        return fails

    def device_asserted(self, during: During) -> None:
        """Logs what is known of the last step and of this one, with no look at the device."""
        job, recorder, late, self._late = self._job, self._recorder, self._late, None
        if not recorder.begun:
            recorder.begin(dataclasses.replace(Start(0, framework="pytorch"), **job.start))  # type: ignore[arg-type]
        if late:
            late[0].lay_out()
            recorder.after_update(self._as_step(late[0]), late[1])
        step = max(recorder.next_step - (during != "training"), 0)
        modules = (layer.module for layer in job.models.layers.values())
        owner = Owner(worker=job.cluster.worker)
        recorder.lost_batch(
            step, during, asserts.failing_batch(step, job.deliveries, modules, owner)
        )

    def close(self, error: BaseException | None, *, broken: bool, quietly: bool) -> None:
        poisoned, self._late = None, None
        self.watchdog.close()
        if self._initial is None and error is None and not broken and not quietly:
            complain("The Monitor closed without having seen a step. Open it around the loop.")
        elif self._initial and self._recorder.begun and not broken:
            self._report_findings()
            with self._recorder.faults.at_close(error):
                optimizers = list(self._job.optimizers.all.values())
                poisoned = self._initial.close(optimizers, self._recorder.next_step)
        if self._job.has_recorder:
            self._recorder.close(error, poisoned=poisoned)

    def _as_step(self, update: Update, **more: Any) -> Step:
        """The ranks vote in an optimizer's step, so they know nothing of one that has none."""
        alone = update.optimizer is None
        more |= {"alone": alone, "keep": update.keep if update.ends_step else None}
        return Step(update, update.position, update.turn, self._name(update), **more)

    def _name(self, update: Update) -> str:
        if update.turn is not None and not isinstance(update.turn, int):
            return f"another group of {update.name}"
        return update.name if len(self._job.optimizers.all) > 1 or update.follows else ""

    def _report_findings(self) -> None:
        job = self._job
        while job.sites.unreported:
            self._recorder.hazard(*job.sites.unreported.popitem()[1])
        while job.remarks:
            self._recorder.remark(job.remarks.pop())
