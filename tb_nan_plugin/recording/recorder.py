"""One stretch of recorded training: numbers its steps, and does what `on_failure` asks."""

import dataclasses
import enum
from collections import defaultdict
from collections.abc import Iterable

from tb_nan_plugin.diagnosis.failing import first_failure, judge_of
from tb_nan_plugin.diagnosis.verdict import NumericsError, Verdict
from tb_nan_plugin.diagnosis.warnings.spikes import LeapWatch
from tb_nan_plugin.format.notes import During, End, Epoch, Evaluation, Hazard, Start, Unrecorded
from tb_nan_plugin.format.schema import Key
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.format.timeline import FOREVER
from tb_nan_plugin.recording.adapter import RanBatch, RanStep, Workers
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.examiner import MOST_REPLAYS, Examiner
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.messages import complain, say
from tb_nan_plugin.recording.options import Options
from tb_nan_plugin.recording.reporter import Reporter

# So many bad batches in a row are no bad luck: the data or the weights are broken.
MOST_SKIPS_IN_A_ROW = 50


class Unfinished(Exception):
    """Stands for an exception that ended training where we could not see it."""


class State(enum.Enum):
    """How the latest step fared."""

    HEALTHY = enum.auto()
    UNDONE = enum.auto()
    FAILING = enum.auto()  # and its update stands


class Recorder:
    """Call `begin` once, then `record` and `evaluated` as batches run, and `close` at the end."""

    def __init__(self, options: Options, workers: Workers) -> None:
        self.options = options
        self.position = Position()
        self.state = State.HEALTHY
        self.stop_reason: str | None = None
        self._workers = workers
        self._reporter = Reporter(options.folder, workers.worker)
        self._journal = self._reporter.journal
        self._examiner = Examiner(options, self._journal, workers.worker)
        self._start: Start | None = None
        self._step: int | None = None
        self._called: dict[object, str] = {}  # the functions that have run in this step
        self._last_healthy: tuple[Layout, Floats] | None = None
        self._failed: list[range] = []  # the latest unbroken runs of failing steps
        self._evaluating: tuple[During, bool] | None = None  # and whether a batch has failed
        self._evaluations: dict[During, bool] = {}  # whether the last of each kind failed
        self._leaps: dict[str, LeapWatch] = defaultdict(LeapWatch)  # by function
        self._epoch_steps: int | None = None
        self._closed = False

    @property
    def should_stop(self) -> bool:
        return self.stop_reason is not None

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
        if self.options.rescue:
            return True
        new_failure = self.state is State.HEALTHY and len(self._failed) < MOST_REPLAYS
        return self.options.needs_state and new_failure

    def begin(self, start: Start, hazards: Iterable[Hazard] = ()) -> None:
        """`start` needs only what the framework knows. The options are filled in here."""
        self._start = dataclasses.replace(
            start,
            detail=self.options.detail,
            on_failure=self.options.on_failure,
            captures=self.options.capture_dir is not None,
            closes=True,
        )
        self._journal.note(self._start)
        for hazard in hazards:
            self._reporter.hazard(hazard)

    def hazard(self, kind: str, tensor: str | None, message: str) -> None:
        self._reporter.hazard(Hazard(self.next_step, kind, tensor, message))

    def problem(self, message: str) -> None:
        """Warns once of a fault in the recording. "Training goes on." is added."""
        self._reporter.problem(self.next_step, message)

    def remark(self, message: str) -> None:
        """Adds a note to the verdict, once."""
        self._reporter.remark(max(self.next_step - 1, 0), message)

    def broke_off(self, reason: str) -> None:
        """Steps go on running, and are no longer recorded."""
        self._journal.note(Unrecorded(self.next_step, None, reason))
        complain(f"Nothing more is recorded: {reason}. Training goes on.")

    def record(self, ran: RanStep, function: object = None, name: str = "") -> None:
        """Takes a training step. Raises `NumericsError` if it fails under "raise".

        Several functions, such as a GAN's two, share a step until one of them runs again.
        """
        self.end_evaluation()
        if self._step is None or function in self._called:
            self._step, self._called = self.next_step, {}
        step, standing = self._step, tuple(filter(None, self._called.values()))
        self._called[function] = name
        self._journal.add(step, ran.layout, ran.measured)
        own = ran.layout.fails(ran.measured)
        if not (self._workers.any(own) if self.options.rescue else own):
            self.state, self._last_healthy = State.HEALTHY, (ran.layout, ran.measured)
            if self._leaps[name].leaps(*ran.layout.sizes(ran.measured)):
                self._on_leap(step, ran)
            return
        self._called[function] = ""
        verdict = self._on_failure(step, ran, standing, own=own)
        if self.options.on_failure == "raise":
            raise NumericsError(verdict or Verdict(self.options.folder, "failed", None, step))

    def end_epoch(self, epoch: int, steps: int) -> None:
        """Lets the tab put curves that count epochs on the axis of steps."""
        if self._step is not None and steps and steps != self._epoch_steps:
            self._epoch_steps = steps
            self._journal.note(Epoch(self._step, epoch, steps))

    def evaluated(self, during: During, ran: RanBatch | None, position: Position) -> None:
        """Takes a batch that made no update: `ran` if it failed, and None if it was finite."""
        if self._evaluating and self._evaluating[0] != during:
            self.end_evaluation()
        failed_before = bool(self._evaluating and self._evaluating[1])
        self._evaluating = (during, failed_before or ran is not None)
        # After a training failure that stands, a failing evaluation is only its victim.
        if ran is None or self._evaluations.get(during) or self.state is State.FAILING:
            return
        self._evaluations[during], step = True, max(self.next_step - 1, 0)
        try:
            self._journal.flush()
            bad = self._examiner.failing_evaluation(step, ran, position)
            self._journal.note(Evaluation(step, during, bad))
            self._journal.flush(sync=True)
            self._reporter.say_verdict(self._reporter.verdict(self._after_last_failure()))
        except Exception as error:
            self.problem(f"A {during} batch failed, and could not be examined ({error!r:.300}).")

    def end_evaluation(self) -> None:
        """A pass over the evaluation's batches is over. The next training step ends it too."""
        if self._evaluating:
            (during, failed), self._evaluating = self._evaluating, None
            if not failed and self._evaluations.get(during) is not False:
                self._evaluations[during] = False
                self._journal.note(Evaluation(max(self.next_step - 1, 0), during))

    def close(self, error: BaseException | None = None, *, poisoned: bool | None = None) -> None:
        """`error` is the exception that ended training. `poisoned` speaks of the weights."""
        if self._closed:
            return
        self._closed = True
        try:
            if error is None:
                self.end_evaluation()
            if self._start:
                self._journal.note(dataclasses.replace(self._end(error), poisoned=poisoned))
            self._reporter.close()
            if self._step is not None and self.state is State.HEALTHY:
                # It may have ended while the loss scale was still falling.
                verdict = self._reporter.verdict(self._after_last_failure(), finished=True)
                if verdict.failure:
                    self._reporter.say_verdict(verdict)
        except Exception as fault:
            complain(f"The last steps may not be recorded ({fault!r:.300}).")

    def _end(self, error: BaseException | None) -> End:
        step = max(self.next_step - 1, 0)
        if error is not None and not isinstance(error, NumericsError):
            return End(
                step, "error", None if isinstance(error, Unfinished) else type(error).__name__
            )
        # A loop that catches the error, or ignores should_stop, has trained on.
        obeyed = self.options.on_failure != "raise" and self.state is not State.HEALTHY
        if self.stop_reason and (error is not None or obeyed):
            return End(step, "stopped", self.stop_reason)
        return End(step, "finished")

    def _after_last_failure(self) -> int:
        return self._failed[-1].stop if self._failed else -FOREVER

    def _on_leap(self, step: int, ran: RanStep) -> None:
        try:
            self._examiner.leaping_step(step, ran, self.position)
        except Exception as error:
            self.problem(f"A batch whose loss leapt could not be examined ({error!r:.300}).")

    def _on_failure(
        self, step: int, ran: RanStep, standing: tuple[str, ...], *, own: bool
    ) -> Verdict | None:
        policy, since = self.options.on_failure, min(self._after_last_failure(), step)
        goes_on = bool(self._failed) and step <= self._failed[-1].stop
        first = self._failed.pop().start if goes_on else step
        self._failed = [*self._failed[-MOST_REPLAYS:], range(first, step + 1)]
        self.state = State.FAILING
        if policy == "warn" and goes_on:
            return None
        if policy in ("stop", "raise"):
            self.stop_reason = f"step {step} failed"
        verdict = None
        try:
            # The undoing comes first, so that an interrupted replay finds nothing half done.
            if self.options.rescue:
                self._undo(step, ran, standing)
            verdict = self._explain(step, since, ran, own=own)
        except Exception as error:
            self.problem(f"A step failed, and could not be examined ({error!r:.300}).")
        if policy == "skip":
            self._skipped(self._failed[-1])
        return verdict

    def _undo(self, step: int, ran: RanStep, standing: tuple[str, ...]) -> None:
        rescue = ran.undo(step)
        if rescue is None:
            self.problem("A failing step could not be undone, so its update stands.")
            return
        self.state = State.UNDONE
        poisoned = rescue.lost_from is None and bool(ran.bad_weights())
        self._journal.note(dataclasses.replace(rescue, standing=standing, poisoned=poisoned))

    def _explain(self, step: int, since: int, ran: RanStep, *, own: bool) -> Verdict | None:
        """Gives no verdict for a failure like an earlier one, unless an error is to carry it."""
        new = not own and len(self._failed) == 1
        if own:
            named = self._first_skip(step, since) if ran.layout.skips(ran.measured) else step
            usual = self._usual_rows()
            new = self._examiner.failing_step(step, named, ran, usual, self.position)
        if not new and self.options.on_failure in ("skip", "warn"):
            self._journal.hurry()
            return None
        self._journal.flush(sync=new)
        verdict = self._reporter.verdict(since)
        if new:
            self._reporter.say_warnings()
        self._reporter.say_verdict(verdict)
        return verdict

    def _first_skip(self, step: int, since: int) -> int:
        """A loss scale that collapses fails from the first of its skips."""
        self._journal.flush()
        timeline = self._journal.timeline()
        found = first_failure(timeline, judge_of(timeline), finished=False, since=since)
        return max(found.step, since) if found else step

    def _usual_rows(self) -> set[Key]:
        if self._last_healthy is None:
            return set()
        layout, measured = self._last_healthy
        return layout.non_finite(measured)

    def _skipped(self, run: range) -> None:
        if self.state is State.UNDONE:
            self._reporter.skipped(run[-1])
        if len(run) >= MOST_SKIPS_IN_A_ROW and not self.should_stop:
            self.stop_reason = (
                f"all {len(run)} steps from step {run.start} on failed, so the data or the "
                "weights are broken, and skipping cannot help"
            )
            say(f"Training stops: {self.stop_reason}.")
