"""Follows a training loop that was not written for us, as a machine with named states."""

import contextlib
import enum
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
from torch.optim import Optimizer

from tb_nan_plugin.diagnosis.frameworks import lints
from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.recording.adapter import Flags
from tb_nan_plugin.recording.faults import MeantForUser
from tb_nan_plugin.recording.policy import sampling
from tb_nan_plugin.recording.policy.launched import ScriptStopped
from tb_nan_plugin.recording.torch.detect.finder import Finder
from tb_nan_plugin.recording.torch.guard.updates import Withheld
from tb_nan_plugin.recording.torch.hooks import devices, private
from tb_nan_plugin.recording.torch.hooks.calls import CallHooks
from tb_nan_plugin.recording.torch.hooks.loaders import LoadedBatch
from tb_nan_plugin.recording.torch.hooks.optimizers import innermost, parameters_of
from tb_nan_plugin.recording.torch.hooks.updates import Scaler, Skipped
from tb_nan_plugin.recording.torch.interpreter.tape import UNSEEN, Tape
from tb_nan_plugin.recording.torch.measure.forward import Depth, ForwardRows
from tb_nan_plugin.recording.torch.measure.table import Probe
from tb_nan_plugin.recording.torch.step.evaluation import EvaluationBatch, SideCalls
from tb_nan_plugin.recording.torch.step.handover import Handover
from tb_nan_plugin.recording.torch.step.job import Job
from tb_nan_plugin.recording.torch.step.passes import Fate, Passes
from tb_nan_plugin.recording.torch.step.stale_gradients import StaleGradients
from tb_nan_plugin.recording.torch.step.updating import InProgress, Updating

T = TypeVar("T")

_OPENING_STEPS = 2  # in which everything is heard
_GRAPHS = (
    "A CUDA graph was captured. Nothing is recorded or guarded in it, and its replays are not seen."
)


class State(enum.Enum):
    """A step goes IDLE, FORWARD, BACKWARD, GRADIENTS, UPDATE, and back to IDLE.

    With accumulation, GRADIENTS leads to FORWARD again. An evaluation changes no state.
    """

    IDLE = enum.auto()
    FORWARD = enum.auto()  # A model has been called, and the loss is being computed.
    FAULTED = enum.auto()  # That computation has raised an exception.
    BACKWARD = enum.auto()
    GRADIENTS = enum.auto()  # They are there, and the loop may clip them.
    UPDATE = enum.auto()
    ASIDE = enum.auto()  # What runs is no part of a step: a replay, or a line search.
    ENDED = enum.auto()  # by the close, or by a fault of ours


class Machine:
    """Implements `UpdateEvents`. `calls.py` and `backward.py` have the events before an update."""

    hooks: CallHooks

    def __init__(self, job: Job) -> None:
        self.job, self.state = job, State.IDLE
        self.thread = threading.get_ident()  # the one that is followed
        self.handover = Handover(job)
        self.side_calls = SideCalls(job, self._evaluated)
        self.passes: Passes | None = None
        self.applied: Passes | None = None  # which a further optimizer may apply too
        self.on_raise: Callable[[NumericsError], None] | None = None
        self.on_passes: Callable[[Passes], None] = lambda passes: None
        self._tape: Tape | None = None
        self._tape_position = 0  # where the next passes begin on it
        self._updating, self.stale = Updating(job, self.handover), StaleGradients()
        self._now: InProgress | None = None
        self._blind: tuple[Flags, Withheld | None] | None = None  # an update after a fault of ours
        self.scaled_loss: tuple[int, torch.Tensor | None, Scaler] | None = None
        self._witness: tuple[torch.Tensor, int, int] | None = None  # see `_versions`
        self._passes_made = 0
        self._is_broken = False
        self.finder: Finder | None = None  # if no model was given

    def safely(self, function: Callable[..., T], /, *args: Any) -> T | None:
        """Runs our own code. A fault in it ends the recording, and not the training."""
        if self.state is State.ENDED:
            return None
        try:
            return function(*args)
        except NumericsError as error:
            if self.on_raise:
                self.on_raise(error)
            raise
        except Exception as error:
            self.on_fault(error)
            return None

    def on_fault(self, error: Exception) -> None:
        """Raises what is meant for the user. Anything else ends the recording."""
        if isinstance(error, NumericsError | MeantForUser):
            raise error
        if self.state is not State.ENDED:
            self.state, self._is_broken = State.ENDED, True
            self.job.open()
            self.job.recorder.broke_off(error)
        elif self.job.has_recorder:
            self.job.recorder.faults.report(error, "Nothing more is recorded")

    def aside(self, function: Callable[[], T]) -> T:
        with self.standing_aside():
            return function()

    def close(self, error: BaseException | None, *, quietly: bool = False) -> None:
        try:
            if self.state is not State.ASIDE and self.job.has_recorder:
                self.on_raise = None
                with contextlib.suppress(NumericsError, ScriptStopped):
                    self.safely(self._close, error)
        finally:
            self.state = State.ENDED
            self._drop_step()
            self.job.forward_state.forget()
            self.handover.close(error, broken=self._is_broken, quietly=quietly)

    def disown(self) -> None:
        """A forked child may be in the midst of a call that was followed. It does nothing more."""
        self.state, self._is_broken = State.ENDED, False

    def release(self) -> None:
        """A module is being built. It may need the memory of one that the loop has dropped."""
        holds = self.job.has_recorder and not self.job.is_released
        if holds and self.state is State.IDLE and self.passes is None and self.is_following:
            self.safely(self._release)

    def _release(self) -> None:
        self.side_calls.settle()
        with self.standing_aside():
            self.handover.flush()
        self._drop_step()
        self.stale = StaleGradients()
        self.job.forward_state.forget()
        self.job.weights.forget()
        self.job.is_released = True

    def restart(self) -> None:
        self.handover.close(None, broken=False, quietly=True)
        self.job.reset()
        self.job.deliveries.count_afresh()
        self.handover, self._passes_made = Handover(self.job), 0
        self._updating = Updating(self.job, self.handover)

    def delivered(self, batch: LoadedBatch) -> None:
        if self.state is not State.ASIDE:
            self.safely(self.job.deliveries.add, batch)

    @property
    def is_following(self) -> bool:
        """Whether what this thread does now is part of the loop."""
        if self.state in (State.ASIDE, State.ENDED) or self.thread != threading.get_ident():
            return False
        return not self.is_capturing()

    def is_capturing(self) -> bool:
        if not devices.is_capturing(self.job.accelerators or devices.in_use()):
            return False
        self.job.has_graphs = True
        self.job.remarks.add(_GRAPHS)
        self._drop_step()
        self.state = State.IDLE
        return True

    def resume(self) -> None:
        """Functions are heard wherever they may be part of a loss, or change gradients."""
        if self.thread != threading.get_ident():
            return
        pattern, state = self.job.pattern, self.state
        early = pattern.computes_early is not False
        if state in (State.FORWARD, State.FAULTED):
            wanted = True
        elif state is State.GRADIENTS:
            clipped = self.passes is not None and self.passes.gradients.threshold is not None
            wanted = early or clipped or not pattern.clips_by_norm
        else:
            wanted = state is State.IDLE and (early or self.handover.expects_more)
        self.hooks.listen(wanted and not pattern.compiles_functions and self.job.has_recorder)

    # The forward pass

    @property
    def tape(self) -> Tape:
        if self._tape is None:
            self._tape = Tape(self.job.accelerators)
        return self._tape

    def rows(self, depth: Depth) -> ForwardRows:
        return ForwardRows(depth, self.job.sites, self.job.grad_outputs, self.hooks, self.safely)

    def retire_applied(self) -> None:
        """A model is about to run, so no further optimizer will apply the last gradients."""
        if self.applied:
            self.applied.snapshot, self.applied = None, None
            self.job.forward_state.drop()

    def open_passes(self) -> Passes:
        if self.passes is None:
            job = self.job
            start = self._tape_position
            if self._passes_made % sampling.EVERY == 0:
                job.models.scan()
            self.handover.look_at_weights()
            depth = Depth.LIGHT if job.options.detail == "light" else Depth.BATCH
            depth = Depth.FULL if job.recorder.wants_layers(self.handover.next_step) else depth
            explores = self._passes_made < _OPENING_STEPS or self._passes_made % sampling.EVERY == 0
            self.tape.accelerators = job.accelerators
            self.passes = Passes(job, self.rows(depth), self.tape, start, explores)
            self._passes_made += 1
            self.on_passes(self.passes)
        return self.passes

    def begin_forward(self) -> Passes:
        self.retire_applied()
        passes = self.open_passes()
        self.job.keep_forward_state()
        if self.state is State.GRADIENTS:
            passes.make_room()
        self.state = State.FORWARD
        return passes

    def close_abandoned(self, *, at_end: bool = False) -> None:
        """A loop may pass over a bad loss, catch an exception, or update its weights by hand."""
        passes = self.passes
        if passes is None or self.is_unsure(passes):
            return
        loss, by_hand = passes.waiting_loss, not self.job.optimizers.all
        moved_on = self._witness and self._witness[1:] != _versions(self._witness[0])
        if loss and (loss.familiar or at_end) and not loss.is_finite():
            passes.end_without_backward(loss)
            by_hand = False
        elif self.state is State.FAULTED:
            passes.end_in_error()
            by_hand = False
        elif (
            not passes.micro_batches
            or not (moved_on or at_end)
            or not by_hand
            and not passes.shows_harm()
        ):
            return
        self.abandon(passes, by_hand)

    def is_unsure(self, passes: Passes) -> bool:
        """Whether its calls may all have been an evaluation in eval mode, with no `no_grad`."""
        modes = self.job.pattern.modes
        unknown = (
            not training and False not in modes.get(layer.key, ())
            for layer, training in passes.called.items()
        )
        return not passes.micro_batches and bool(passes.called) and all(unknown)

    def discard_passes(self) -> None:
        self.side_calls.settle()
        self._end_passes(keeps_tape=False)

    def end_evaluation(self) -> None:
        """A trainer has been through all the batches of one."""
        self.hooks.listen(False)
        self.safely(self.side_calls.settle)
        self.safely(self.job.recorder.end_evaluation)

    def _evaluated(self, batch: EvaluationBatch) -> None:
        with self.standing_aside():
            fails = self.handover.evaluated(batch)
        if batch.writes and self.passes is None:
            if fails and self.job.options.rescue:
                self.job.forward_state.restore()
            if not self.side_calls.waiting:
                self.job.forward_state.drop()

    # The backward pass

    def scaled(self, loss: object, scaled: object, scaler: Scaler) -> None:
        if self.is_following:
            self.scaled_loss = (
                id(scaled),
                loss if isinstance(loss, torch.Tensor) else None,
                scaler,
            )

    def watch_loss(self, passes: Passes, loss: torch.Tensor) -> None:
        if not loss.ndim:
            probe = Probe("loss", "loss", dtype=loss.dtype)
            self.handover.watchdog.watch(
                loss, probe, self.handover.moment("training"), passes.rows.table
            )

    def note_witness(self, parameter: torch.Tensor | None) -> None:
        """It shows whether the loop has moved on from these gradients with no optimizer."""
        self._witness = None if parameter is None else (parameter, *_versions(parameter))

    @property
    def with_gradients(self) -> Passes | None:
        """The passes whose gradients are waiting for an optimizer."""
        return self.passes if self.passes and self.passes.micro_batches else self.applied

    # The update

    def watches(self, optimizer: Optimizer) -> bool:
        optimizer = innermost(optimizer)
        if self.state is State.ENDED:  # The other ranks still wait for this one's vote.
            return (
                self._is_broken and self.job.options.votes and self.job.optimizers.knows(optimizer)
            )
        if self.state is State.ASIDE or self.is_capturing():
            return False
        if self.finder and self.finder.is_new(optimizer):
            self.safely(self.finder.stepping, optimizer)
        return self.safely(self.job.optimizers.number_of, optimizer) is not None

    def before_update(self, optimizer: Optimizer, skipped: Skipped) -> None:
        self.hooks.listen(False)
        cluster = self.job.cluster
        votes, self.thread = cluster.votes, threading.get_ident()
        try:
            self.safely(self._before_update, optimizer, skipped)
        except BaseException:
            self._finish_update()
            raise
        if self._is_broken and self.job.options.votes and cluster.votes == votes:
            agreed = cluster.agree(Flags())
            holds = agreed.fails and self.job.options.rescue
            self._blind = (
                agreed,
                Withheld(innermost(optimizer), as_zeros=False) if holds else None,
            )

    def _before_update(self, optimizer: Optimizer, skipped: Skipped) -> None:
        inner, earlier = innermost(optimizer), self.applied
        number = self.job.optimizers.number_of(inner) or 0
        fresh = self.passes is not None and bool(self.passes.micro_batches or self.passes.called)
        if (
            earlier
            and not fresh
            and earlier.updated.get(number, set()).isdisjoint(map(id, parameters_of(inner)))
        ):
            self.passes = earlier
        self.side_calls.settle()
        passes = self.open_passes()
        self.state = State.UPDATE
        with self.standing_aside():
            self._now = self._updating.before(passes, inner, skipped, optimizer)
            self._updating.act(self._now)

    @property
    def is_withholding(self) -> bool:
        """Whether the update that was just announced is not to be made."""
        return bool(self._now and self._now.withheld or self._blind and self._blind[1])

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
        passes, job = now.passes, self.job
        if now.update and not now.update.follows:
            self._learn(passes)
        if passes.fate is not Fate.HELD and self.stale.updated(now.optimizer):
            job.sites.lint(lints.GRADIENTS_NOT_CLEARED)
        with self.standing_aside():
            self._updating.after(now)
        job.deliveries.trim()

    def _finish_update(self) -> None:
        self._now, passes = None, self.passes
        if self.state is not State.ENDED:
            self._end_passes(keeps_tape=self.handover.expects_more)
            self.applied = passes

    def _learn(self, passes: Passes) -> None:
        pattern = self.job.pattern
        threshold = passes.gradients.threshold
        pattern.clips_by_norm = passes.clipped_first and threshold is not None
        first = passes.micro_batches[0].entries.start if passes.micro_batches else 0
        made = [entry for entry in passes.tape.entries[first:] if entry.outputs]
        early = any(entry.call is None and not entry.calls for entry in made[:1])
        unseen = any(batch.calls & UNSEEN for batch in passes.micro_batches)
        pattern.computes_early = bool(pattern.computes_early or early or unseen)
        if passes.micro_batches and not pattern.modes and self.job.models.roots:
            self.job.remarks.add(
                "No call of the model was seen, so its layers have no rows. If it is called inside "
                "a compiled function, compile the model instead."
            )

    # The ends of things

    def abandon(self, passes: Passes, by_hand: bool) -> None:
        self.side_calls.at_backward(passes.micro_batches[-1].calls)
        if by_hand:
            self._learn(passes)
        self._end_passes(keeps_tape=False)
        try:
            with self.standing_aside():
                self._updating.abandoned(passes, by_hand=by_hand)
        finally:
            self.job.forward_state.drop()

    def _end_passes(self, *, keeps_tape: bool) -> None:
        """One optimizer's loss may rest on a forward pass from before another's update."""
        self._tape_position = self.passes.end if self.passes and keeps_tape else 0
        self.passes, self._witness, self.state = None, None, State.IDLE
        if not keeps_tape:
            self._tape = None
            self.side_calls.end_tape()

    def _drop_step(self) -> None:
        self.passes = self.applied = self.scaled_loss = None
        self._tape = self._now = self._witness = None
        self._tape_position = 0
        self.side_calls.drop()

    def _close(self, error: BaseException | None) -> None:
        is_numeric = isinstance(error, Exception) and not isinstance(
            error, NumericsError | torch.OutOfMemoryError
        )
        if is_numeric and self.state is State.FORWARD:
            self.state = State.FAULTED
        if self.state is State.FAULTED and self.passes and not self.is_unsure(self.passes):
            self.close_abandoned(at_end=True)
        self.side_calls.settle()
        self.close_abandoned(at_end=True)
        with self.standing_aside():
            self.handover.flush()

    @contextlib.contextmanager
    def standing_aside(self) -> Iterator[None]:
        before, listening, heard = self.state, self.hooks.listen(False), self.hooks.hear_only(())
        self.state = State.ASIDE if before is not State.ENDED else before
        try:
            yield
        finally:
            self.state = before if self.state is State.ASIDE else self.state
            self.hooks.hear_only(heard)
            self.hooks.listen(listening)


def _versions(parameter: torch.Tensor) -> tuple[int, int]:
    """They change when its gradient is cleared, or it is updated."""
    gradient = parameter.grad
    return private.version(parameter), -1 if gradient is None else private.version(gradient)
