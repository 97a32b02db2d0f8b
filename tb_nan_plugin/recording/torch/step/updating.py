"""What happens around an optimizer's step: the one wait, the vote, the hold and the undoing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch.optim import Optimizer

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.adapter import Flags
from tb_nan_plugin.recording.policy import updates as safety
from tb_nan_plugin.recording.policy.decision import Decision
from tb_nan_plugin.recording.recorder import State
from tb_nan_plugin.recording.torch.guard import updates as guard
from tb_nan_plugin.recording.torch.guard.copies import plain_parts
from tb_nan_plugin.recording.torch.guard.initial_state import measure_all
from tb_nan_plugin.recording.torch.guard.updates import Risk, Snapshot, Withheld
from tb_nan_plugin.recording.torch.hooks.optimizers import is_opaque, name_of, parameters_of
from tb_nan_plugin.recording.torch.hooks.updates import Skipped
from tb_nan_plugin.recording.torch.measure.gradients import Slots
from tb_nan_plugin.recording.torch.step.handover import Handover
from tb_nan_plugin.recording.torch.step.job import Job
from tb_nan_plugin.recording.torch.step.passes import Fate, Passes
from tb_nan_plugin.recording.torch.step.update import Update


@dataclass
class InProgress:
    """From before an optimizer's step to after it. A repeat of a held one has no `update`."""

    passes: Passes
    optimizer: Optimizer
    update: Update | None = None
    decision: Decision | None = None
    risk: Risk = Risk.NONE
    withheld: Withheld | None = None
    to_undo: Snapshot | None = None  # where an update has to run though it is held


class Updating:
    def __init__(self, job: Job, handover: Handover) -> None:
        self._job, self._handover = job, handover
        self._with_state: set[int] = set()  # the optimizers that have had one

    def before(
        self, passes: Passes, optimizer: Optimizer, skipped: Skipped, wrapper: object
    ) -> InProgress:
        """Measures the gradients. `wrapper` is the optimizer as a scaler knows it."""
        job, handover = self._job, self._handover
        number = job.optimizers.number_of(optimizer) or 0
        own = parameters_of(optimizer)
        # ZeRO calls `step` once for each group of parameters.
        turn = (number, id(own[0])) if number in passes.updated else number
        owner = handover.take_turn(turn, number)
        if passes.updated:
            job.pattern.followers.setdefault(next(iter(passes.updated)), set()).add(number)
        passes.updated.setdefault(number, set()).update(map(id, own))
        now = InProgress(passes, optimizer)
        if passes.fate is Fate.HELD:
            return now
        if not job.weights.latest.tensors.keys() >= passes.updated[number]:
            passes.inventory = job.weights.adopt(own)
        update = now.update = Update(job, passes, optimizer, turn, owner)
        update.partners = self._partners(passes, number)
        self._measure(update, skipped, wrapper)
        if optimizer.state:
            self._with_state.add(number)
        elif number in self._with_state:
            self._with_state.remove(number)
            job.recorder.optimizer_was_reset()
        now.risk = self._risk(update)
        return now

    def act(self, now: InProgress) -> None:
        """Has the step judged, and then holds its update back or prepares to undo it."""
        passes, update = now.passes, now.update

        def hold(decision: Decision) -> None:
            if update and self._holds(update, decision):
                passes.fate = Fate.HELD
                self._job.forward_state.restore()  # An interrupt finds nothing half done.

        if update:
            flags = Flags(risky=self._job.options.rescue and bool(now.risk))
            decision = now.decision = self._handover.before_update(update, flags, hold)
            update.meter.release()
            passes.gradients.release()
            if passes.fate is not Fate.HELD and decision.agreed.risky and not passes.snapshot:
                passes.snapshot = self._snapshot([now.optimizer, *update.partners], now.risk)
        if passes.fate is Fate.HELD:
            if not guard.passes_over(now.optimizer):
                now.to_undo = self._snapshot([now.optimizer], Risk.ACUTE)
                if now.to_undo is None:  # Its step runs with no gradients, and may count that.
                    passes.left.append(f"{name_of(now.optimizer)}'s state")
            now.withheld = Withheld(now.optimizer, as_zeros=now.to_undo is not None)

    def release(self, now: InProgress) -> None:
        """The step has run. This must happen, whatever else has gone wrong."""
        if now.to_undo:
            now.to_undo.restore()
        if now.withheld:
            now.withheld.release()
        for partner in now.update.partners if now.update and now.withheld else ():
            Withheld(partner, as_zeros=True)
        now.to_undo = now.withheld = None

    def after(self, now: InProgress) -> None:
        passes, update, decision = now.passes, now.update, now.decision
        if update and decision:
            if passes.fate is not Fate.HELD:
                passes.fate, update.is_made = Fate.APPLIED, True
            update.add_weights(self._weights_of(update))
            agreed = decision.agreed
            checks_now = (
                agreed.risky or now.risk is Risk.ACUTE or (now.risk and self._job.options.replay)
            )
            if checks_now and not agreed.fails:
                decision = self._check(now, update, decision)
            in_trouble = decision.is_in_trouble or agreed.stops or decision.check_warnings
            urgent = bool(checks_now or in_trouble or decision.needs_state)
            self._handover.after_update(update, decision, urgent=urgent)
            if not update.partners:
                passes.snapshot = None
        if passes.fate is Fate.HELD and passes.scaler:
            passes.scaler.keep_scale(again=update is None)

    def abandoned(self, passes: Passes, *, by_hand: bool) -> None:
        """They never came to an optimizer.

        With `by_hand`, the loop may have updated the weights.
        """
        job, handover = self._job, self._handover
        in_error = bool(passes.micro_batches) and passes.micro_batches[-1].raised
        number = 0 if by_hand else handover.next_number()
        update = Update(job, passes, None, number, handover.moment("training").owner)
        passes.buffers()
        handover.read(passes.meter)
        passes.count()
        if in_error and not update.explain_error() and not passes.shows_nan_in_forward():
            return
        if in_error:
            job.remarks.add("The failing batch raised an exception. Its loss is recorded as NaN.")
        update.owner = passes.owner = handover.take_turn(number, number)
        update.add_gradients(
            passes.gradients.as_first_measured(), (), None if passes.scale is None else True
        )
        if by_hand and job.options.guards:
            how = (
                "inside the backward pass" if passes.fate is Fate.APPLIED_IN_BACKWARD else "by hand"
            )
            job.recorder.problem(f"The weights are updated {how}, so no step can be held back.")
        if not by_hand:
            passes.fate = Fate.HELD
        update.is_made = by_hand and passes.weights_before is None
        decision = handover.before_update(update, Flags())
        update.add_weights(passes.inventory.parameters)
        handover.after_update(update, decision, urgent=True)

    def _partners(self, passes: Passes, number: int) -> list[Optimizer]:
        """At first that may be any other optimizer. From then on the loop has shown which."""
        known, pattern = self._job.optimizers.all, self._job.pattern
        likely = pattern.followers.get(next(iter(passes.updated)), known.keys())
        pattern.followers.setdefault(number, set())
        return [one for n, one in known.items() if n in likely and n not in passes.updated]

    def _measure(self, update: Update, skipped: Skipped, wrapper: object) -> None:
        passes, meter, handover = update.passes, update.meter, self._handover
        assert passes and update.optimizer
        if not update.follows:
            passes.buffers()
        applied = passes.gradients.measure(update.parameters, passes.scale_of(wrapper))
        others: Slots = {}
        if passes.scaler is None:  # It unscales and skips for each optimizer by itself.
            others = passes.gradients.measure(update.other_parameters(), None)
        groups = update.optimizer.param_groups
        rates = [meter.number(group["lr"]) for group in groups if group.get("lr") is not None]
        if meter.waits and meter.has_waited and not meter.rough and not update.follows:
            self._job.pattern.waits_at_clipping = False
        handover.read(meter)
        passes.count()
        measured = meter.known()
        bad = stats.non_finite(measured.T)
        if isinstance(skipped, torch.Tensor):  # Only a non-finite gradient makes it skip.
            skipped = bool(bad.any()) and bool(skipped.item())
        elif skipped is not None and is_opaque(update.optimizer):  # It has yet to look.
            skipped = bool(bad[list(applied.values())].any())
        if self._job.options.rescue and bad[list(others.values())].any():
            applied = applied | others
        update.add_gradients(applied, rates, skipped)
        if update.fails and meter.rough:
            meter.count()
            update.lay_out()
        update.largest_norm = max(
            update.largest_norm, measured[list(others.values()), stats.NORM].max(initial=0)
        )

    def _risk(self, update: Update) -> Risk:
        assert update.optimizer and update.passes
        troubled = self._handover.began_broken or self._job.recorder.state is State.FAILING
        if troubled and self._job.options.rescue:
            return Risk.ACUTE
        if not safety.in_range(update.largest_norm, update.learning_rate):
            return Risk.ACUTE
        proven = all(
            guard.is_proven(one, {parameter.dtype for parameter in parameters_of(one)})
            for one in (update.optimizer, *update.partners)
        )
        return Risk.NONE if proven else Risk.STANDING

    def _holds(self, update: Update, decision: Decision) -> bool:
        job = self._job
        if update.follows:  # Skipping its spike would leave half a step.
            return job.options.rescue and decision.agreed.fails
        if job.cluster.uneven:  # With no vote, only the gradients are the same on every rank.
            norm = update.layout.sizes(update.measured).gradient_norm
            return job.options.rescue and update.fails and math.isnan(norm)
        return (job.options.rescue and decision.agreed.fails) or decision.skips_spike

    def _snapshot(self, optimizers: Sequence[Optimizer], risk: Risk) -> Snapshot | None:
        kind = guard.out_of_sight(optimizers)
        if not kind and (place := guard.place_for_copy(optimizers, risk)):
            try:
                return Snapshot(optimizers, place)
            except torch.OutOfMemoryError:  # The room was in pieces.
                pass
        names = " and ".join(map(name_of, optimizers))
        obstacle = f"A {kind} does not allow" if kind else "There is no room for"
        self._job.recorder.problem(
            f"{obstacle} a copy of the weights and of {names}'s state. A step whose loss or "
            "gradients fail is still held back, but a failure inside the update cannot be undone."
        )
        return None

    def _weights_of(self, update: Update) -> list[torch.Tensor]:
        """Its own, and in a step's first update those that no optimizer has."""
        assert update.passes
        inventory = update.passes.inventory
        own = set(map(id, update.parameters))
        if self._handover.is_first_turn:
            others = (
                one for one in self._job.optimizers.all.values() if one is not update.optimizer
            )
            own |= inventory.in_modules - {id(p) for one in others for p in parameters_of(one)}
        return [parameter for parameter in inventory.parameters if id(parameter) in own]

    def _check(self, now: InProgress, update: Update, decision: Decision) -> Decision:
        """Looks at once at an update that may have failed from within."""
        passes = now.passes
        if update.is_made and (now.risk is Risk.ACUTE or passes.snapshot):
            self._check_state(update, passes)
        update.meter.read()
        update.meter.count()
        update.lay_out()
        update.fails_within = update.is_made and update.fails
        if update.fails_within and now.risk is Risk.STANDING:
            update.find_bad_values()
        if not decision.agreed.risky:
            return decision
        agreed = self._job.cluster.agree(
            Flags(update.fails_within, no_memory_for_snapshot=passes.snapshot is None)
        )
        if agreed.no_memory_for_snapshot:
            passes.snapshot = None
        return decision._replace(agreed=decision.agreed._replace(fails=agreed.fails))

    def _check_state(self, update: Update, passes: Passes) -> None:
        """A second moment that has overflowed leaves the weights finite, and still for ever."""
        assert update.optimizer
        tensors = plain_parts(guard.state_of(update.optimizer))
        state = {str(n): t for n, t in enumerate(tensors) if t.ndim}
        if not self._handover.began_broken and (bad := measure_all(state.items())[1]):
            before = passes.snapshot.by_id() if passes.snapshot else {}
            old = measure_all((n, before[id(state[n])]) for n in bad if id(state[n]) in before)[1]
            for name in [name for name in bad if name not in old][:1]:
                update.add_optimizer_state(state[name])
