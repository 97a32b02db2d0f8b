"""The calls that make up a step: forward, backward, clip, update and evaluation.

`detect/` infers them from hooks. A caller that knows better, as Keras's driver does, makes them.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from torch.optim import Optimizer

from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.recording.adapter import Flags
from tb_nan_plugin.recording.faults import MeantForUser
from tb_nan_plugin.recording.policy import sampling
from tb_nan_plugin.recording.policy.launched import ScriptStopped
from tb_nan_plugin.recording.torch.data.asserts import is_device_assert
from tb_nan_plugin.recording.torch.guard.copies import Copies
from tb_nan_plugin.recording.torch.guard.updates import Withheld
from tb_nan_plugin.recording.torch.hooks import devices
from tb_nan_plugin.recording.torch.hooks.calls import CallHooks
from tb_nan_plugin.recording.torch.hooks.optimizers import innermost, parameters_of
from tb_nan_plugin.recording.torch.hooks.updates import Norms, Scaler, Skipped
from tb_nan_plugin.recording.torch.interpreter.tape import Tape
from tb_nan_plugin.recording.torch.measure.forward import Depth, ForwardRows
from tb_nan_plugin.recording.torch.measure.gradients import Gradients, Threshold
from tb_nan_plugin.recording.torch.measure.table import Probe
from tb_nan_plugin.recording.torch.step.evaluation import EvaluationBatch, SideCalls
from tb_nan_plugin.recording.torch.step.handover import Handover
from tb_nan_plugin.recording.torch.step.job import Job
from tb_nan_plugin.recording.torch.step.listening import Listening
from tb_nan_plugin.recording.torch.step.passes import Fate, Passes, State
from tb_nan_plugin.recording.torch.step.updating import InProgress, Updating

T = TypeVar("T")
Tensors = Sequence[torch.Tensor]

_OPENING_STEPS = 2  # in which everything is heard
_GRAPHS = (
    "A CUDA graph was captured. Nothing is recorded or guarded in it, and its replays are not seen."
)


class _Scaled(NamedTuple):
    result: int | None  # the id of the scaled loss, unless an engine makes that
    loss: object
    scaler: Scaler


class Steps:
    """Only these methods change `state`, `passes` and `applied`.

    Call each through `safely`, but for those that begin and end an update or an evaluation.
    `on_raise` is called before a `NumericsError` leaves for the user's code.
    """

    listening: Listening

    def __init__(self, job: Job, on_raise: Callable[[NumericsError], None] | None) -> None:
        self.job, self.state = job, State.IDLE
        self.handover = Handover(job)
        self.side_calls = SideCalls(job, self._evaluated)
        self.passes: Passes | None = None
        self.applied: Passes | None = None  # which a further optimizer may apply too
        self._on_raise, self._on_passes = on_raise, list[Callable[[Passes], None]]()
        self._thread = threading.get_ident()  # the one that is followed
        self._tape: Tape | None = None
        self._tape_position = 0  # where the next passes begin on it
        self._updating = Updating(job, self.handover)
        self._now: InProgress | None = None
        self._blind: tuple[Flags, Withheld | None] | None = None  # an update after a fault of ours
        self._scaled: _Scaled | None = None
        self._passes_made = 0
        self._is_broken = False

    def open(self, hooks: CallHooks, *on_passes: Callable[[Passes], None]) -> None:
        """Each of `on_passes` is called as a step begins."""
        self.listening = Listening(hooks, self.job, lambda: self.state)
        self._on_passes += on_passes

    def safely(self, function: Callable[..., T], /, *args: Any) -> T | None:
        """Runs our own code. A fault in it ends the recording, and not the training."""
        if self.state is State.ENDED:
            return None
        try:
            return function(*args)
        except NumericsError as error:
            if self._on_raise:
                self._on_raise(error)
            raise
        except Exception as error:
            self.on_fault(error)
            return None

    def quietly(self, function: Callable[..., object], /, *args: Any) -> None:
        """As `safely`, at a moment when functions may be heard."""
        self.listening.paused(self.safely, function, *args)

    def on_fault(self, error: Exception) -> None:
        """Raises what is meant for the user. Anything else ends the recording."""
        if isinstance(error, NumericsError | MeantForUser):
            raise error
        if is_device_assert(error):
            self._device_asserted()
        elif self.state is not State.ENDED:
            self.state, self._is_broken = State.ENDED, True
            self.job.open()
            self.job.recorder.broke_off(error)
        elif self.job.has_recorder:
            self.job.recorder.faults.report(error, "Nothing more is recorded")

    def _device_asserted(self) -> None:
        """The loop gets the error too, at its own next wait."""
        if self.state is not State.ENDED:
            trains = self.passes is not None or not self.handover.has_stepped
            during = self.job.during or ("training" if trains else "validation")
            self.state, self._is_broken = State.ENDED, True
            self.job.open()
            with self.job.recorder.faults.contained("A device-side assertion was not recorded"):
                self.handover.device_asserted(during)

    # What is followed

    @property
    def is_active(self) -> bool:
        return self.state not in (State.ASIDE, State.ENDED)

    @property
    def is_own_thread(self) -> bool:
        return self._thread == threading.get_ident()

    @property
    def is_following(self) -> bool:
        """Whether what this thread does now is part of the loop."""
        return self.is_active and self.is_own_thread and not self.is_capturing()

    def follow_this_thread(self) -> None:
        self._thread = threading.get_ident()

    def is_capturing(self) -> bool:
        if not devices.is_capturing(self.job.accelerators or devices.in_use()):
            return False
        self.job.has_graphs = True
        self.job.remarks.add(_GRAPHS)
        self._drop_step()
        self.state = State.IDLE
        return True

    def resume(self) -> None:
        """The loop goes on, after a call during which no function was heard."""
        if self.is_own_thread:
            expects = self.state is State.IDLE and self.handover.expects_more
            self.listening.resume(self.passes, expects_optimizer=expects)

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        """What runs meanwhile is no part of a step."""
        with self.listening.off():
            before = self.state
            self.state = State.ASIDE if before is not State.ENDED else before
            try:
                yield
            finally:
                self.state = before if self.state is State.ASIDE else self.state

    # The forward pass

    @property
    def tape(self) -> Tape:
        if self._tape is None:
            self._tape = Tape(self.job.accelerators)
        return self._tape

    def rows(self, depth: Depth) -> ForwardRows:
        job = self.job
        return ForwardRows(depth, job.sites, job.grad_outputs, self.listening.hooks, self.safely)

    def retire_applied(self) -> None:
        """A model is about to run, so no further optimizer will apply the last gradients."""
        if self.applied:
            self.applied.snapshot, self.applied = None, None
            self.job.forward_state.drop()

    def open_passes(self) -> Passes:
        if self.passes is None:
            job, is_sampled = self.job, self._passes_made % sampling.EVERY == 0
            if is_sampled:
                job.models.scan()
            self.handover.look_at_weights()
            depth = Depth.LIGHT if job.options.detail == "light" else Depth.BATCH
            depth = Depth.FULL if job.recorder.wants_layers(self.handover.next_step) else depth
            explores = self._passes_made < _OPENING_STEPS or is_sampled
            self.tape.accelerators = job.accelerators
            self.passes = Passes(job, self.rows(depth), self.tape, self._tape_position, explores)
            self._passes_made += 1
            for on_passes in self._on_passes:
                on_passes(self.passes)
        return self.passes

    def begin_forward(self) -> Passes:
        self.retire_applied()
        passes = self.open_passes()
        self.job.keep_forward_state()
        if self.state is State.GRADIENTS:
            passes.make_room()
        self.state = State.FORWARD
        return passes

    def forward_raised(self) -> None:
        if self.state is State.FORWARD:
            self.state = State.FAULTED

    def watch_loss(self, passes: Passes, loss: torch.Tensor) -> None:
        """Gets it into the log if it is non-finite, even if no backward pass follows."""
        if not loss.ndim:
            probe, moment = (
                Probe("loss", "loss", dtype=loss.dtype),
                self.handover.moment("training"),
            )
            self.handover.watchdog.watch(loss, probe, moment, passes.rows.table)

    # The backward pass, and clipping

    def scaled(self, loss: object, scaled: object, scaler: Scaler) -> None:
        by_engine = self._scaled is not None and self._scaled.result is None
        if self.is_following and (scaled is None or not by_engine):
            self._scaled = _Scaled(None if scaled is None else id(scaled), loss, scaler)

    def begin_backward(self, losses: Tensors, gradients: Sequence[torch.Tensor | None]) -> None:
        self.retire_applied()
        passes, scaled, self._scaled, unscaled = self.open_passes(), self._scaled, None, None
        self.side_calls.at_backward(self.tape.calls_behind(losses))
        if scaled and (scale := scaled.scaler.scale()) is not None:
            passes.scaler, passes.scale = scaled.scaler, passes.meter.number(scale)
        if scaled and isinstance(scaled.loss, torch.Tensor) and len(losses) == 1:
            unscaled = scaled.loss if scaled.result in (None, id(losses[0])) else None
        self.job.deliveries.trained()
        if passes.waiting_loss is None and len(losses) == 1:
            self.watch_loss(passes, losses[0] if unscaled is None else unscaled)
        passes.begin_backward(losses, gradients, unscaled)
        self.state = State.BACKWARD

    def update_in_backward(self, parameters: Tensors) -> None:
        assert self.passes
        if own := [p for p in parameters if id(p) in self.passes.inventory.measured]:
            self.handover.begin()
            self.passes.fate = Fate.APPLIED_IN_BACKWARD
            self.passes.gradients.measure(own, self.passes.scale)
            self.passes.gradients.forget_latest()

    def end_backward(self) -> None:
        passes, job = self.passes, self.job
        assert passes
        self.state = State.GRADIENTS
        passes.end_backward()
        if passes.fate is Fate.APPLIED_IN_BACKWARD:
            self.abandon(by_hand=True)
            return
        parameters, by_hand = passes.inventory.parameters, not job.optimizers.all
        if by_hand or (job.pattern.compiles_functions and not job.pattern.clips_by_norm):
            passes.gradients.before_change(lambda: parameters, passes.scale)
        if by_hand and job.recorder.needs_state and passes.shows_non_finite():
            passes.weights_before = Copies(parameters, on_host=True)

    @property
    def with_gradients(self) -> Passes | None:
        """The passes whose gradients are waiting for an optimizer."""
        return self.passes if self.passes and self.passes.micro_batches else self.applied

    def measure_gradients(self, parameters: Tensors) -> None:
        """Before anything changes them."""
        if passes := self.with_gradients:
            passes.gradients.measure(parameters, passes.scale_of())

    def take_shards(self, shards: Mapping[int, torch.Tensor]) -> None:
        """This rank's gradients, by the ids of parameters that do not hold them."""
        if passes := self.with_gradients:
            passes.gradients = Gradients(passes.meter, shards)

    def begin_clipping(
        self, parameters: Tensors, threshold: float, total: torch.Tensor, norms: Norms
    ) -> None:
        """By the norm `total`. `norms` are those that were computed for it."""
        if passes := self.with_gradients:
            passes.before_clipping(parameters, threshold, total, norms, self.handover.read)

    def end_clipping(self) -> None:
        if passes := self.with_gradients:
            passes.after_clipping()

    def clipped(self, parameters: Tensors, threshold: Threshold) -> None:
        """In some other way, since `measure_gradients`."""
        if passes := self.with_gradients:
            passes.gradients.clipped_by_call(parameters, threshold)

    # The update

    def watches(self, optimizer: Optimizer) -> bool:
        """If so, its update must come between `before_update` and `after_update`."""
        optimizer = innermost(optimizer)
        if self.state is State.ENDED:  # The other ranks still wait for this one's vote.
            votes = self._is_broken and self.job.options.votes
            return votes and self.job.optimizers.knows(optimizer)
        if self.state is State.ASIDE or self.is_capturing():
            return False
        return self.safely(self.job.optimizers.number_of, optimizer) is not None

    def before_update(self, optimizer: Optimizer, skipped: Skipped) -> None:
        self.listening.pause()
        self.follow_this_thread()
        cluster, votes = self.job.cluster, self.job.cluster.votes
        try:
            self.safely(self._before_update, optimizer, skipped)
        except BaseException:
            self._finish_update()
            raise
        if self._is_broken and self.job.options.votes and cluster.votes == votes:
            agreed = cluster.agree(Flags(cannot_roll_back=True))
            holds = agreed.fails and self.job.options.rescue
            self._blind = agreed, Withheld(innermost(optimizer), as_zeros=False) if holds else None

    def _before_update(self, optimizer: Optimizer, skipped: Skipped) -> None:
        inner, earlier = innermost(optimizer), self.applied
        number = self.job.optimizers.number_of(inner) or 0
        fresh = self.passes is not None and bool(self.passes.micro_batches or self.passes.called)
        stepped = earlier.updated.get(number, set()) if earlier else set()
        if earlier and not fresh and stepped.isdisjoint(map(id, parameters_of(inner))):
            self.passes = earlier
        self.side_calls.settle()
        passes = self.open_passes()
        self.state = State.UPDATE
        with self.aside():
            self._now = self._updating.before(passes, inner, skipped, optimizer)
            self._updating.act(self._now)

    @property
    def is_withholding(self) -> bool:
        """Whether the update that was just announced is not to be made."""
        return bool(self._now and self._now.withheld or self._blind and self._blind[1])

    @property
    def was_held(self) -> bool:
        """Whether the latest update was held back or undone."""
        return self.applied is not None and self.applied.fate is Fate.HELD

    def engine_stepped(self, skipped: bool, threshold: float, norm: float | None) -> None:
        """See `Update.engine_stepped`."""
        if self._now and self._now.update:
            self._now.update.engine_stepped(skipped, threshold, norm)

    def after_update(self) -> None:
        now, blind, self._blind = self._now, self._blind, None
        if now:
            self._updating.release(now)
        if blind and blind[1]:
            blind[1].release()
        if blind and blind[0].risky and not blind[0].fails:
            self.job.cluster.agree(Flags(no_memory_for_snapshot=True))
        self._finish_update()
        try:
            if now:
                self.safely(self._after_update, now)
        finally:
            self.resume()

    def _after_update(self, now: InProgress) -> None:
        if now.update and not now.update.follows:
            now.passes.note_pattern()
        with self.aside():
            self._updating.after(now)
        self.job.deliveries.trim()

    def _finish_update(self) -> None:
        self._now, passes = None, self.passes
        if self.state is not State.ENDED:
            self._end_passes(keeps_tape=self.handover.expects_more)
            self.applied = passes

    def abandon(self, *, by_hand: bool) -> None:
        """The passes come to no optimizer. With `by_hand`, the loop may have used them itself."""
        passes = self.passes
        assert passes
        self.side_calls.at_backward(passes.micro_batches[-1].calls)
        if by_hand:
            passes.note_pattern()
        self._end_passes(keeps_tape=False)
        try:
            with self.aside():
                self._updating.abandoned(passes, by_hand=by_hand)
        finally:
            self.job.forward_state.drop()

    # Evaluations

    def were_evaluations(self) -> None:
        """The calls that the passes have gathered trained nothing after all."""
        self.side_calls.settle()
        self._end_passes(keeps_tape=False)

    def end_evaluation(self) -> None:
        """A trainer has been through all the batches of one."""
        self.listening.pause()
        self.safely(self.side_calls.settle)
        self.safely(self.job.recorder.end_evaluation)

    def _evaluated(self, batch: EvaluationBatch) -> None:
        with self.aside():
            fails = self.handover.evaluated(batch)
        if batch.writes and self.passes is None:
            if fails and self.job.options.rescue:
                self.job.forward_state.restore()
            if not self.side_calls.waiting:
                self.job.forward_state.drop()

    # The end

    def flush(self) -> None:
        """Logs the last step, which on an accelerator waits for the next."""
        with self.aside():
            self.handover.flush()

    def release(self) -> None:
        """Lets go of the models' tensors, between two steps."""
        self.side_calls.settle()
        self.flush()
        self._drop_step()
        self.job.forward_state.forget()
        self.job.weights.forget()
        self.job.is_released = True

    def restart(self) -> None:
        """Begins a new attempt."""
        self.release()
        self.handover.close(None, broken=False, quietly=True)
        self.state = State.IDLE
        self.job.reset()
        self.job.deliveries.count_afresh()
        self.handover, self._passes_made = Handover(self.job), 0
        self._updating = Updating(self.job, self.handover)

    def close(
        self, error: BaseException | None, finish: Callable[[], None], *, quietly: bool
    ) -> None:
        """`finish` ends the step that is under way."""
        try:
            if is_device_assert(error):
                self._device_asserted()
            elif self.state is not State.ASIDE and self.job.has_recorder:
                self._on_raise = None
                with contextlib.suppress(NumericsError, ScriptStopped):
                    self.safely(finish)
                    self.safely(self.flush)
        finally:
            self.state = State.ENDED
            self._drop_step()
            self.job.forward_state.forget()
            self.handover.close(error, broken=self._is_broken, quietly=quietly)

    def disown(self) -> None:
        """A forked child may be in the midst of a call that was followed. It does nothing more."""
        self.state, self._is_broken = State.ENDED, False

    def _end_passes(self, *, keeps_tape: bool) -> None:
        """One optimizer's loss may rest on a forward pass from before another's update."""
        self._tape_position = self.passes.end if self.passes and keeps_tape else 0
        self.passes, self.state = None, State.IDLE
        if not keeps_tape:
            self._tape = None
            self.side_calls.end_tape()

    def _drop_step(self) -> None:
        self.passes = self.applied = self._scaled = self._tape = self._now = None
        self._tape_position = 0
        self.side_calls.drop()
