"""One stretch of recorded training: numbers its steps, and does what the options ask."""

import contextlib
import dataclasses
import enum
import functools
import shlex
import weakref
from collections.abc import Callable, Collection, Iterable
from collections.abc import Set as AbstractSet

from tb_nan_plugin.diagnosis.evidence.failing import first_failure, judge_of
from tb_nan_plugin.diagnosis.findings import Failure
from tb_nan_plugin.diagnosis.frameworks import framework_for
from tb_nan_plugin.diagnosis.verdict import NumericsError, Verdict
from tb_nan_plugin.diagnosis.warnings import spoilt
from tb_nan_plugin.format.notes import (
    BadBatch,
    During,
    End,
    Epoch,
    Evaluation,
    Hazard,
    OptimizerReset,
    ProvisionalFailure,
    Rescue,
    Rollback,
    Spike,
    Start,
    Unrecorded,
)
from tb_nan_plugin.format.schema import Key
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.format.timeline import FOREVER, Timeline
from tb_nan_plugin.recording.adapter import Flags, Keep, RanBatch, RanStep, Rows, Workers
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.examiner import MOST_REPLAYS, Examiner, unexamined
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.log.notebook import after_each_cell
from tb_nan_plugin.recording.log.privacy import Privacy, counts_only
from tb_nan_plugin.recording.messages import complain, say
from tb_nan_plugin.recording.policy import trainings
from tb_nan_plugin.recording.policy.checkups import OverflowCheck, PrecisionCheck
from tb_nan_plugin.recording.policy.decision import Decision, Examined, Step, decide
from tb_nan_plugin.recording.policy.evaluations import Evaluations
from tb_nan_plugin.recording.policy.launched import ScriptStopped
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.policy.rollback import MOST_IN_A_ROW, Harm, Rollbacks
from tb_nan_plugin.recording.policy.sampling import Sampler
from tb_nan_plugin.recording.policy.spikes import SpikeGate
from tb_nan_plugin.recording.policy.stopping import Stopping, Wish
from tb_nan_plugin.recording.reporter import Reporter

_SPIKE_WARNINGS = ("spike", "loss_divergence")
_begun: "weakref.WeakSet[Recorder]" = weakref.WeakSet()


class Unfinished(Exception):
    """Stands for an exception that ended training where we could not see it."""


def close_unfinished(error: BaseException | None) -> None:
    """Closes each recording that an exception has left open, where no exit hook will run."""
    for recorder in list(_begun):
        recorder.close(error or Unfinished())


def _name_of(error: BaseException) -> str | None:
    """A trainer may turn Ctrl-C into an exit, and an exit is a crash only if its status says so."""
    if isinstance(error, SystemExit) and isinstance(error.__context__, KeyboardInterrupt):
        return KeyboardInterrupt.__name__
    if isinstance(error, SystemExit):
        status = error.code if isinstance(error.code, int | None) else 1
        return f"SystemExit({status})" if status else "SystemExit"
    return None if isinstance(error, Unfinished) else type(error).__name__


class State(enum.Enum):
    """How the latest step fared."""

    HEALTHY = enum.auto()  # It did not fail. It may have been a spike, and skipped for that.
    UNDONE = enum.auto()
    FAILING = enum.auto()  # and its update stands


class Recorder:
    """Takes the steps and evaluations of one attempt, from any framework.

    Call `begin` once and `close` at the end. For each step, call `before_update` and then
    `after_update`: a traced framework calls both once its step has run. For each batch that
    makes no update, call `evaluated`. `detail="auto"` must be settled before the first step.

    In a forked child it records nothing, finds fault with no step, and asks no other worker.
    """

    def __init__(self, options: Options, workers: Workers) -> None:
        self.options = options
        self.state = State.HEALTHY
        self._stopping = Stopping(options.stopped_by)
        self.gate = SpikeGate(skips=options.on_spike == "skip")
        self._workers = workers
        self._privacy = Privacy() if options.capture_dir is None else None
        self._reporter = Reporter(options.folder, workers.worker, self._privacy, options.on_event)
        self._journal, self.faults = self._reporter.journal, self._reporter.faults
        self._examiner = Examiner(options, self._journal, self.faults, workers.worker)
        self._rollbacks = Rollbacks(self.gate, self.problem)
        self.catch_up: Callable[[], object] = lambda: None  # records the steps that were put off
        self._leave_notebook: Callable[[], None] | None = None
        self._has_been_alarmed = False
        self._sampler = Sampler(0)
        self._overflows, self._precision = OverflowCheck(), PrecisionCheck()
        self._start: Start | None = None
        self._step: int | None = None
        self._called: dict[object, str] = {}  # the functions that have run in this step
        self._last_healthy: tuple[Layout, Floats] | None = None
        self._failed: list[range] = []  # the latest unbroken runs of failing steps
        self._evaluations = Evaluations()
        self._untold: int | None = None  # The verdict from this step on waits for a rollback.
        self._warned: set[tuple[str, int]] = set()  # the warnings that `on_spike` has acted on
        self._epoch_steps: int | None = None
        self._closed = False

    @property
    def should_stop(self) -> bool:
        return self._stopping.reason is not None

    @property
    def begun(self) -> bool:
        return self._start is not None

    @property
    def next_step(self) -> int:
        if self._step is not None:
            return self._step + 1
        return self._start.step if self._start else 0

    @property
    def needs_state(self) -> bool:
        """Whether the state before the next step will be needed, should that step fail."""
        if self.options.guards:
            return True
        new_failure = self.state is State.HEALTHY and len(self._failed) < MOST_REPLAYS
        return self.options.needs_state and new_failure

    def verdict(self) -> Verdict:
        """On all the steps so far, which are then on the disk too."""
        if not self._closed:
            self.catch_up()
            self._journal.flush()
        return self._reporter.verdict(finished=True)

    def before_save(self) -> None:
        """The model is about to be saved, or has just been."""
        if self._closed or not self.begun or self._journal.is_inherited:
            return
        with self.faults.contained("A checkpoint was not checked"):
            self.catch_up()
            if self._failed or self._has_been_alarmed:
                failures = self.verdict().failures
                since = self._rollbacks.judged_until + 1
                if found := spoilt(failures, self._journal.timeline(), since):
                    self._reporter.spoilt_checkpoint(*found)

    def cannot_roll_back(self, reason: str) -> None:
        self._rollbacks.forget()
        self.problem(f"Training cannot be rolled back: {reason}.")

    def keep_as_last_resort(self, keep: Keep) -> None:
        """Before a step whose failure could be undone in no other way."""
        if not (self.options.rollback and self._rollbacks.has_snapshot):
            self._rollbacks.renew_if_due(self.next_step, keep)

    def settle_detail(self, *, accelerator: bool) -> None:
        """For a framework that learns only after opening where the model runs."""
        self.options = self.options.settled(accelerator=accelerator)

    def wants_layers(self, step: int) -> bool:
        """Whether that step is to record the rows of layers."""
        if self.options.detail == "sampled":
            return not self.begun or self._sampler.takes(step)
        return self.options.detail == "full"

    def begin(self, start: Start, hazards: Iterable[Hazard] = ()) -> None:
        """`start` needs only what the framework knows. The options are filled in here."""
        self._start = dataclasses.replace(
            start,
            detail=self.options.detail,
            on_failure=self.options.on_failure,
            on_spike=self.options.on_spike,
            captures=self.options.capture_dir is not None,
            closes=True,
            launch=trainings.launch,
            sweep=trainings.sweep(self.options.site),
        )
        is_victim = start.continues and start.during != "training" and start.bad_weights
        if is_victim and self.options.folder in trainings.left_failing:
            self.state = State.FAILING
        _begun.add(self)
        self._leave_notebook = after_each_cell(self._end_cell)
        self._reporter.holds_back = self._leave_notebook is not None
        self._sampler = Sampler(start.step)
        self._examiner.framework = framework_for(start)
        self._journal.note(self._start)
        for hazard in hazards:
            self._reporter.hazard(hazard)

    def hazard(self, kind: str, tensor: str | None, message: str) -> None:
        self._reporter.hazard(Hazard(self.next_step, kind, tensor, message))

    def optimizer_was_reset(self) -> None:
        """The next update starts from an empty state, though earlier ones had built one up."""
        self._journal.note(OptimizerReset(self.next_step))

    def problem(self, message: str) -> None:
        """Warns once of a limit of the recording. "Training goes on." is added."""
        self._reporter.problem(self.next_step, message)

    def remark(self, message: str) -> None:
        """Adds a note to the verdict, once."""
        self._reporter.remark(max(self.next_step - 1, 0), message)

    def broke_off(self, reason: str | Exception) -> None:
        """Steps go on running, and are no longer recorded. An exception is a fault of ours."""
        if isinstance(reason, Exception):
            self.faults.report(reason, "Nothing more is recorded")
            reason = f"the Monitor has a fault ({reason!r:.300})"
        else:
            complain(f"Nothing more is recorded: {reason}. Training goes on.")
        self._journal.note(Unrecorded(self.next_step, None, reason))

    def before_update(self, step: Step) -> Decision:
        """Decides about a step, together with the other workers. `after_update` must follow.

        For a healthy step it is quick, with rare checkups. One in trouble whose update is yet to
        be made is examined here, while its weights are still there to replay it on.
        """
        if self._journal.is_inherited:
            return Decision(Flags())
        sizes = step.ran.layout.sizes(step.ran.measured)
        flags, rolls = step.flags, self.options.rollback and step.keep is not None
        if wish := self._stopping.wish:
            flags = flags._replace(stops=True, raises=wish.raises)
        flags = self._rollbacks.flags(flags, self.next_step) if rolls else flags
        decision = decide(step, flags, sizes, self.options, self.gate, self._workers)
        self._has_been_alarmed |= decision.check_warnings
        if rolls and (decision.agreed.harmed or not decision.agreed.unready):
            decision = decision._replace(needs_state=True)
        if not decision.is_in_trouble:
            self._examiner.usual.add(sizes)
            if self.options.replay and self._overflows.is_due(step.ran):
                self._check_up(self._overflows, step, decision)
        elif step.prepare:
            provisional = step.prepare(decision)
            decision = decision._replace(examined=self._examine_early(step, decision, provisional))
        if self.options.replay and not decision.agreed.fails:
            loss, spikes = self.gate.loss(step.name), bool(decision.spike and decision.spike.own)
            if self._precision.is_due(step.ran, loss, spikes=spikes):
                self._check_up(self._precision, step, decision)
        return decision

    def after_update(self, step: Step, decision: Decision) -> None:
        """Logs the step, and undoes it or stops training. It may raise `NumericsError`."""
        if self._journal.is_inherited:
            return
        ran, function, examined = step.ran, step.function, decision.examined
        number = self.next_step - 1 if examined else self._enter(function, decision)
        standing = tuple(n for one, n in self._called.items() if n and one not in step.together)
        self._called[function] = step.name
        if self._add(number, ran, examined.written if examined else ()) or decision.agreed.fails:
            self._called[function] = ""
            self._on_failure(number, step, standing, examined)
        else:
            self.state, self._last_healthy = State.HEALTHY, (ran.layout, ran.measured)
            if decision.spike and self._on_spike(number, step, standing, decision.spike, examined):
                self._called[function] = ""
            if decision.sample_layers:
                self._sampler.leapt(number)
            if decision.check_warnings:
                self._check_warnings()
        if self.options.rollback and step.keep:
            with self.faults.contained("Training may not be rolled back"):
                self._roll(number, decision, step.keep)
        self._reporter.catch_up()
        if decision.agreed.stops and not step.alone:
            wish = self._stopping.wish
            reason = wish.reason if wish else "another worker had to stop"
            self._stop(Wish(reason, decision.agreed.raises), agreed=True)
        self._stopping.end_script()

    def add_rows(self, layout: Layout, measured: Floats) -> None:
        """Further rows of the latest step."""
        self._journal.add(self.next_step - 1, layout, measured)

    def end_epoch(self, epoch: int, steps: int) -> None:
        """Lets the tab put curves that count epochs on the axis of steps."""
        if self._step is not None and steps and steps != self._epoch_steps:
            self._epoch_steps = steps
            self._journal.note(Epoch(self._step, epoch, steps))

    def provisional_failure(
        self, step: int, during: During, rows: Rows, position: Position
    ) -> None:
        """A loss or an output is non-finite, and a kill may come before its batch is over.

        Any thread may call this.
        """
        is_known = self._evaluations.is_failing((during, position.data))
        if self.state is not State.FAILING and not is_known:
            if self._privacy:
                rows = Rows(rows.tensors, counts_only(rows.tensors, rows.values))
            self._journal.note(ProvisionalFailure(step, during, unexamined(step, rows, position)))
            self._journal.flush_soon()

    def lost_batch(self, step: int, during: During, bad: BadBatch) -> None:
        """It has left the device unusable, so nothing more will be recorded."""
        self._journal.note(Evaluation(step, during, bad))
        self._journal.flush(sync=True)
        self._reporter.say_verdict(self._reporter.verdict(self._after_last_failure()))

    def evaluated(self, during: During, ran: RanBatch | None, position: Position) -> None:
        """Takes a batch that made no update: `ran` if it failed, and None if it was finite."""
        if self._journal.is_inherited:
            return
        key, evaluations = (during, position.data), self._evaluations
        if evaluations.during not in (None, during):
            self.end_evaluation()
        evaluations.add(key, failed=ran is not None)
        # After a training failure that stands, a failing evaluation is only its victim.
        if ran is None or evaluations.is_failing(key) or self.state is State.FAILING:
            return
        evaluations.mark_failing(key)
        step = max(self.next_step - 1, 0)
        with self.faults.contained(f"A {during} batch failed, and could not be examined"):
            self._journal.flush()
            bad = self._examiner.failing_evaluation(step, ran, position)
            self._journal.note(Evaluation(step, during, bad, position.data))
            self._journal.flush(sync=True)
            self._reporter.say_verdict(self._reporter.verdict(self._after_last_failure()))

    def end_evaluation(self) -> None:
        """A pass over the evaluation's batches is over. The next training step ends it too."""
        for during, data in self._evaluations.end():
            self._journal.note(Evaluation(max(self.next_step - 1, 0), during, data=data))

    def close(self, error: BaseException | None = None, *, poisoned: bool | None = None) -> None:
        """`error` is the exception that ended training. `poisoned` speaks of the weights."""
        if self._closed or self._journal.is_inherited:
            return
        self._closed = True
        if self._step is not None and self.state is State.FAILING:
            trainings.left_failing.add(self.options.folder)
        elif self._step is not None:
            trainings.left_failing.discard(self.options.folder)
        with self.faults.contained("The last steps may not be recorded"):
            if error is None:
                self.end_evaluation()
            if self._start:
                self._journal.note(dataclasses.replace(self._end(error), poisoned=poisoned))
            self._tell_untold()
            self._rollbacks.forget()
            self.catch_up = lambda: None
            if self._leave_notebook:
                self._leave_notebook()
            self._reporter.has_news |= isinstance(error, Exception) and self._has_crashed(error)
            self._reporter.close()
            if self._step is not None and self.state is State.HEALTHY:
                # It may have ended while the loss scale was still falling.
                verdict = self._reporter.verdict(self._after_last_failure(), finished=True)
                if verdict.failure:
                    self._reporter.say_verdict(verdict)

    def _has_crashed(self, error: Exception) -> bool:
        """After a failure, the user has been told already."""
        is_ours = isinstance(error, NumericsError | Unfinished)
        return self.begun and not is_ours and self.state is State.HEALTHY

    def _end_cell(self) -> None:
        with self.faults.contained("A warning may come late"), contextlib.suppress(NumericsError):
            self.catch_up()
            self._journal.flush()
            self._reporter.say_warnings()
            self._reporter.catch_up()

    def _check_up(
        self, check: OverflowCheck | PrecisionCheck, step: Step, decision: Decision
    ) -> None:
        number = max(self.next_step - bool(decision.examined), decision.agreed.step)
        with self.faults.contained("A replay broke down"):
            if hazard := check.run(number, step.ran, self._examiner.framework):
                self._reporter.hazard(hazard)

    def _examine_early(
        self, step: Step, decision: Decision, provisional: AbstractSet[Key]
    ) -> Examined:
        number, ran = self._enter(step.function, decision), step.ran
        examined = Examined({tensor.key for tensor in ran.layout.tensors} - provisional)
        self._add(number, ran, provisional)
        with self.faults.contained("A step could not be examined"):
            if decision.spike:
                examined.spike = self._examine_spike(number, step, decision.spike)
            elif ran.layout.fails(ran.measured) and not self._repeats_under_warn(number):
                examined.is_new = self._examine_failure(number, step)
        return examined

    def _enter(self, function: object, decision: Decision) -> int:
        """The number of the step that this call belongs to."""
        if self._evaluations.during:
            self.end_evaluation()
        if self._step is None or function in self._called:
            self._step, self._called = max(self.next_step, decision.agreed.step), {}
            self._stopping.stepped()
        return self._step

    def _add(self, step: int, ran: RanStep, without: Collection[Key]) -> bool:
        """Hands the step's rows to the journal, and returns whether they fail."""
        fails = ran.layout.fails(ran.measured)
        if fails and self._privacy and step > self._after_last_failure():
            self._privacy.failure_begins(step)
        self._journal.add(step, ran.layout, ran.measured, without)
        return fails

    def _end(self, error: BaseException | None) -> End:
        step, reason = max(self.next_step - 1, 0), self._stopping.reason
        if error is not None and not isinstance(error, NumericsError | ScriptStopped):
            return End(step, "error", _name_of(error))
        # A loop that catches the error, or ignores should_stop, has trained on.
        if reason and (error is not None or self._stopping.obeyed):
            return End(step, "stopped", reason)
        return End(step, "finished")

    def _after_last_failure(self) -> int:
        return self._failed[-1].stop if self._failed else -FOREVER

    def _stop(
        self, wish: Wish, *, agreed: bool, tell: bool = True, verdict: Verdict | None = None
    ) -> None:
        """A worker that stopped by itself would leave the others waiting for it."""
        if not agreed and self._workers.workers > 1:
            self._stopping.wish = wish
        elif wish.raises:
            self._stopping.raised(wish.reason)
            self._journal.flush()
            raise NumericsError(verdict or self._reporter.verdict())
        else:
            self._stopping.stop(wish.reason, tell=tell)

    # Rollbacks

    def _roll(self, number: int, decision: Decision, keep: Keep) -> None:
        """Where there are several workers, harm waits for their next vote."""
        rollbacks = self._rollbacks
        if decision.agreed.harmed or (rollbacks.harm and self._workers.workers == 1):
            self._go_back(number)
        elif not decision.is_in_trouble and self.state is State.HEALTHY:
            rollbacks.follow(number, decision.agreed, keep)

    def _go_back(self, number: int) -> Rollback | None:
        if self.options.rollback:
            self._journal.flush()
            self._reporter.say_warnings()
        rollback = self._rollbacks.go_back(number)
        if rollback and self.state is State.FAILING:
            self.state = State.UNDONE
        if rollback and self.options.rollback:
            self._journal.note(rollback)
        self._tell_untold()
        if rollback and self.options.rollback:
            self._reporter.rolled_back(rollback)
            if self._rollbacks.in_a_row >= MOST_IN_A_ROW:
                self._stopping.stop("the trouble came back after each rollback", tell=True)
        return rollback

    def _flushed_timeline(self) -> Timeline:
        self._journal.flush()
        return self._journal.timeline()

    def _failure_from(self, since: int, step: int) -> Failure | None:
        self._journal.flush()
        return self._reporter.verdict(min(since, step)).failure

    def _tell_untold(self) -> None:
        if self._untold is not None:
            since, self._untold = self._untold, None
            self._tell(since, is_new=True)

    # Spikes

    def _examine_spike(self, number: int, step: Step, spike: Spike) -> Spike:
        spike = dataclasses.replace(spike, step=number)
        has_layers = self.wants_layers(number)
        return self._examiner.spiking_step(spike, step.ran, step.position(), has_layers=has_layers)

    def _on_spike(
        self,
        number: int,
        step: Step,
        standing: tuple[str, ...],
        spike: Spike,
        examined: Examined | None,
    ) -> bool:
        """Returns whether the step was skipped."""
        spike, rescue = dataclasses.replace(spike, step=number), None
        with self.faults.contained("A step that spiked could not be examined"):
            if spike.skipped and (rescue := step.ran.undo(number)):
                self._journal.note(dataclasses.replace(rescue, standing=standing))
                self._reporter.skipped(number, "spiked")
            if examined is None:
                spike = self._examine_spike(number, step, spike)
        spike = examined and examined.spike or spike
        self._journal.note(dataclasses.replace(spike, skipped=rescue is not None))
        return rescue is not None

    def _check_warnings(self) -> None:
        """The background thread would take seconds to warn, and cannot stop anything."""
        if self.options.rollback:
            with self.faults.contained("Training may not be rolled back"):
                self._rollbacks.look_for_harm(self._flushed_timeline)
        if self.options.on_spike not in ("stop", "raise"):
            self._journal.hurry()
            return
        self._journal.flush()
        for warning in self._reporter.say_warnings():
            if warning.kind in _SPIKE_WARNINGS and (warning.kind, warning.step) not in self._warned:
                self._warned.add((warning.kind, warning.step))
                reason = f"step {warning.step} has a {warning.kind} warning"
                self._stop(Wish(reason, self.options.on_spike == "raise"), agreed=False)

    # Failures

    def _repeats_under_warn(self, step: int) -> bool:
        return not self.options.rescue and step <= self._after_last_failure()

    def _on_failure(
        self, number: int, step: Step, standing: tuple[str, ...], examined: Examined | None
    ) -> None:
        policy, since = self.options.on_failure, min(self._after_last_failure(), number)
        repeats, own = self._repeats_under_warn(number), step.ran.layout.fails(step.ran.measured)
        follows = number <= self._after_last_failure()
        failing = range(self._failed[-1].start if follows else number, number + 1)
        self.state, verdict = State.FAILING, None
        try:
            # The undoing comes first, so that an interrupted replay finds nothing half done.
            if self.options.rescue:
                self._undo(number, step.ran, standing)
            if repeats:
                is_new = False
            elif examined and not examined.spike:
                is_new = examined.is_new
            else:
                is_new = own and self._examine_failure(number, step)
            is_new = is_new or not own and not self._failed
            if self.options.rollback:
                self._rollbacks.look_for_ruin(failing, functools.partial(self._failure_from, since))
            if is_new and self._rollbacks.harm and policy in ("skip", "warn"):
                self._untold = since  # Told now, it would advise going back to a checkpoint.
                self._journal.flush(sync=True)
            elif not repeats:
                verdict = self._tell(since, is_new)
        except Exception as error:
            self.faults.report(error, "A step failed, and could not be examined")
        finally:
            earlier = self._failed[:-1] if follows else self._failed
            self._failed = [*earlier[-MOST_REPLAYS:], failing]
        if policy == "skip":
            if self.state is State.UNDONE:
                self._reporter.skipped(number, "failed")
            self._reporter.keeps_failing(self._failed[-1], held=self.state is State.UNDONE)
        elif policy != "warn":
            wish = Wish(f"step {number} failed", raises=policy == "raise")
            verdict = verdict or Verdict(self.options.folder, "failed", None, number)
            self._stop(wish, agreed=not step.alone, tell=False, verdict=verdict)

    def _undo(self, step: int, ran: RanStep, standing: tuple[str, ...]) -> None:
        rescue = ran.undo(step)
        if rescue is None and self._rollbacks.has_snapshot:
            self._rollbacks.harm = Harm(step, f"step {step} failed and could not be undone")
            if back := self._go_back(step):
                rescue = Rescue(step, None if back.to_step == step else back.to_step)
        if rescue is None:
            self.problem("A failing step could not be undone, so its update stands.")
            return
        self.state = State.UNDONE
        poisoned = rescue.poisoned or rescue.lost_from is None and bool(ran.bad_weights())
        self._journal.note(dataclasses.replace(rescue, standing=standing, poisoned=poisoned))

    def _examine_failure(self, number: int, step: Step) -> bool:
        """Returns whether it is a new kind of failure."""
        ran, named, usual = step.ran, number, set[Key]()
        if ran.layout.skips(ran.measured):
            named = self._first_skip(min(self._after_last_failure(), number), number)
        if self._last_healthy:
            layout, measured = self._last_healthy
            usual = layout.non_finite(measured)
        return self._examiner.failing_step(number, named, ran, usual, step.position)

    def _tell(self, since: int, is_new: bool) -> Verdict | None:
        """Gives no verdict for a failure like an earlier one, unless an error is to carry it."""
        if not is_new and self.options.on_failure in ("skip", "warn"):
            self._journal.flush_soon()
            return None
        self._journal.flush(sync=is_new)
        verdict = self._reporter.verdict(since)
        if is_new:
            self._reporter.say_warnings()
        found = verdict.failure
        if found and found.op is None and found.phase == "gradient" and self._sees_a_part:
            say(
                f"Step {found.step} failed. The forward pass of this rank is finite, so another "
                "may have made the value. For the verdict on all ranks: tb-numerics check "
                f"{shlex.quote(self.options.folder)}"
            )
            if not self._workers.worker:
                self._reporter.event(verdict)
        else:
            self._reporter.say_verdict(verdict)
        return verdict

    @property
    def _sees_a_part(self) -> bool:
        return self._start is not None and self._start.parts > 1

    def _first_skip(self, since: int, step: int) -> int:
        """A loss scale that collapses fails from the first of its skips."""
        timeline = self._flushed_timeline()
        found = first_failure(timeline, judge_of(timeline), finished=False, since=since)
        return max(found.step, since) if found else step
