"""The events of the forward pass: says whose each call is, and puts it on a tape."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.replay.source_lines import SourceLine
from tb_nan_plugin.recording.torch.detect.acting import Acting, Routine, is_plainly_finite
from tb_nan_plugin.recording.torch.detect.loop import Loop
from tb_nan_plugin.recording.torch.hooks import devices, nests, private
from tb_nan_plugin.recording.torch.hooks.calls import Args, Kwargs, written_by
from tb_nan_plugin.recording.torch.hooks.lines import is_inside, nearest_line
from tb_nan_plugin.recording.torch.hooks.patches import Function
from tb_nan_plugin.recording.torch.interpreter.tape import (
    Call,
    Tape,
    Taped,
    outputs_of,
    tensors_in,
)
from tb_nan_plugin.recording.torch.measure.forward import Depth, ForwardRows
from tb_nan_plugin.recording.torch.measure.layers import named_arguments
from tb_nan_plugin.recording.torch.measure.losses import NOTICED, STOCK_LOSSES
from tb_nan_plugin.recording.torch.measure.models import Layer, has_parameters
from tb_nan_plugin.recording.torch.step.evaluation import EvaluationBatch
from tb_nan_plugin.recording.torch.step.passes import Loss, Passes, State
from tb_nan_plugin.recording.torch.step.steps import Steps

# Their results are taken as given: they read Python's data, or the state that a step leaves.
_UNTAPED = {torch.tensor, torch.as_tensor, torch.autograd.backward, torch.Tensor.backward}
_PREDICTING = ("generate", "predict", "collect_rollouts")  # the last is Stable-Baselines3's
_MOST_AFTER_ACTING = 256  # functions of a prediction's result, such as a rollout's advantages
_MOST_UNSURE_CALLS = 8  # in eval mode with no backward pass, after which they are an evaluation


@dataclass(slots=True)
class _Outermost:
    """A call that is one entry of a tape. It belongs to a step, to an evaluation, or to both."""

    tape: Tape
    entry: Taped
    layer: Layer | None
    passes: Passes | None = None
    evaluation: EvaluationBatch | None = None
    is_unmonitored: bool = False

    @property
    def rows(self) -> ForwardRows | None:
        return self.passes.rows if self.passes else None


class Calls:
    """Implements `CallEvents`. `on_call` is called before each outermost module is."""

    def __init__(self, steps: Steps, loop: Loop, on_call: Callable[[], None] | None) -> None:
        self._steps, self._job, self._safely = steps, steps.job, steps.safely
        self._loop, self._on_call = loop, on_call
        self._acting = Acting(steps)
        self.inside: _Outermost | None = None

    def module(self, call: Function, module: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
        steps, inside = self._steps, self.inside
        layer = self._job.models.layer_of(module)
        if steps.state is State.BACKWARD and private.in_backward():
            output = call(module, *args, **kwargs)  # A checkpoint runs it again.
            if layer and steps.passes:
                self._safely(steps.passes.rows.layers.recomputed, layer, output)
            return output
        if not steps.is_active or private.is_transformed() or _is_redirected(module):
            return call(module, *args, **kwargs)
        finder = self._loop.finder
        if finder and not layer and not inside and finder.is_new(module):
            self._safely(finder.called, module)
            layer = self._job.models.layer_of(module)
        if not self._job.has_recorder:
            return call(module, *args, **kwargs)
        if not steps.is_own_thread:
            may_take_over = (
                layer and not inside and (torch.is_grad_enabled() or not self._job.pattern.modes)
            )
            if not may_take_over or private.in_backward():
                return call(module, *args, **kwargs)
            steps.follow_this_thread()
        if inside and not (inside.is_unmonitored and layer):
            return self._within(inside, layer, call, module, args, kwargs)
        if inside and isinstance(inside.entry.function, nn.Module):
            # An unmonitored module calls a watched model that is not among its children.
            self._job.pattern.learn_wrapping(inside.entry.function, True)
            self.inside = None
            steps.listening.hear_every_module()
        was_listening = steps.listening.pause()
        if self._on_call:
            self._on_call()
        routine = self._acting.routine(layer) if layer and not torch.is_grad_enabled() else None
        if layer and routine and self._acting.may_run_unheard(routine, training=module.training):
            return self._unheard(routine, layer, was_listening, call, module, args, kwargs)
        begun = (
            self._safely(self._begin, layer, module, args, kwargs) if steps.is_following else None
        )
        if layer and routine and begun and begun.evaluation:
            routine.site, routine.during = (layer.key, begun.entry.line), begun.evaluation.during
            begun.evaluation.on_loss = functools.partial(setattr, routine, "has_loss", True)
        run = functools.partial(call, module, *args, **kwargs)
        if begun is None:
            self._safely(self._meet_ranks, module)
            return steps.listening.in_untaped(module, run, was_listening=was_listening)
        if begun.layer and begun.rows:
            run = functools.partial(begun.rows.call_layer, begun.layer, call, module, args, kwargs)
        else:
            kind = {"trains": begun.rows is not None, "watched": not begun.is_unmonitored}
            run = functools.partial(steps.listening.in_taped, module, run, **kind)
        return self._outermost(begun, run)

    def function(self, call: Function, function: Function, args: Args, kwargs: Kwargs) -> Any:
        steps, inside = self._steps, self.inside
        if not steps.is_active:
            return call(*args, **kwargs)
        if inside:
            rows = inside.rows
            if rows is None or private.is_transformed():
                return call(*args, **kwargs)
            for tensor in written_by(function, args, kwargs) if rows.explores else ():
                self._safely(self._job.forward_state.before_write, tensor)
            if function not in NOTICED:
                return call(*args, **kwargs)
            return rows.call_function(call, function, args, kwargs)
        if function in _UNTAPED or kwargs.get("generator") is not None or private.is_transformed():
            return call(*args, **kwargs)
        begun = self._safely(self._begin_function, function, args, kwargs)
        if begun is None:
            return call(*args, **kwargs)
        entry = begun.entry
        try:
            if begun.passes and entry.trains and entry.calls and function in NOTICED:
                result = begun.passes.rows.call_function(call, function, args, kwargs, entry.line)
            else:
                result = call(*args, **kwargs)
        except Exception as error:
            self._safely(self._raised, begun, error)
            raise
        self._safely(self._end_function, begun, args, result)
        return result

    def custom_function(self, apply: Function, kind: type, /, *args: Any, **kwargs: Any) -> Any:
        """Outside the models it is one entry of the tape, since it has a backward of its own."""
        steps = self._steps
        plain = torch.is_grad_enabled() and not kind.__module__.startswith("torch._")
        if self.inside or not plain or private.in_backward() or private.is_transformed():
            return apply(kind, *args, **kwargs)
        if not steps.is_following or not self._job.has_recorder:
            return apply(kind, *args, **kwargs)
        steps.listening.pause()
        begun = self._safely(self._begin_custom, kind, args, kwargs)
        if begun is None:
            return apply(kind, *args, **kwargs)
        return self._outermost(begun, lambda: apply(kind, *args, **kwargs))

    def compiled_code(self) -> None:
        steps = self._steps
        if not self.inside and torch.is_grad_enabled() and steps.is_following:
            self._job.pattern.compiles_functions = True
            if steps.state in (State.IDLE, State.GRADIENTS) and self._job.has_recorder:
                self._safely(self._prepare_for_compiled)

    def evaluation_loss(self, loss: torch.Tensor) -> None:
        """A trainer says that the evaluation which is running has computed this."""
        evaluation = self._steps.side_calls.latest
        origin = evaluation.tape.origin(loss) if evaluation else None
        if evaluation and origin and not evaluation.tape.lost:
            entry = next(e for e in reversed(evaluation.tape.entries) if origin.number in e.outputs)
            if (place := entry.outputs.index(origin.number)) not in entry.losses:
                self._add_loss(evaluation, entry, place, loss)

    def _prepare_for_compiled(self) -> None:
        """It may call the model, or only an optimizer that follows another."""
        steps = self._steps
        if steps.state is State.IDLE and not steps.handover.expects_more:
            steps.retire_applied()
            steps.open_passes()
            self._job.keep_forward_state()

    # Modules

    def _unheard(
        self,
        routine: Routine,
        layer: Layer,
        was_listening: bool,
        call: Function,
        module: nn.Module,
        args: Args,
        kwargs: Kwargs,
    ) -> Any:
        """It is put on a tape afterwards, if its result or its exception needs a closer look."""
        steps, job, hooks = self._steps, self._job, self._steps.listening.hooks
        if not steps.side_calls.are_judged:
            self._safely(steps.side_calls.before_call, routine.site)
        if module.training:
            steps.retire_applied()
        generators, heard = devices.generator_states(job.accelerators), hooks.hear_only(())
        try:
            result = call(module, *args, **kwargs)
        except Exception as error:
            hooks.hear_only(heard)
            if begun := self._safely(self._begin_late, layer, args, kwargs, generators):
                self._safely(self._raised, begun, error)
            raise
        finally:
            hooks.hear_only(heard)
        if private.unobserved(is_plainly_finite, result):
            job.recorder.evaluated(routine.during, None, job.position)
            if was_listening:
                steps.resume()
        elif begun := self._safely(self._begin_late, layer, args, kwargs, generators):
            self._safely(self._end_call, begun, result)
            steps.listening.after_call()
        return result

    def _begin_late(
        self, layer: Layer, args: Args, kwargs: Kwargs, generators: dict[torch.device, torch.Tensor]
    ) -> _Outermost | None:
        begun = self._begin(layer, layer.module, args, kwargs)
        if begun and (call := begun.entry.call):
            call.random_state = call.random_state._replace(torch=generators)
        return begun

    def _within(
        self,
        inside: _Outermost,
        layer: Layer | None,
        call: Function,
        module: nn.Module,
        args: Args,
        kwargs: Kwargs,
    ) -> Any:
        listening, rows = self._steps.listening, inside.rows
        if layer is None or rows is None:
            if isinstance(module, nn.parallel.DistributedDataParallel):
                self._steps.quietly(self._meet_ranks, module)
            return listening.in_part(module, lambda: call(module, *args, **kwargs))
        if inside.entry.call and inside.layer is None:  # A reentrant checkpoint wraps it.
            inside.entry.call.watched = True
            if inside.passes:
                inside.passes.called[layer] = layer.module.training
        return listening.paused(rows.call_layer, layer, call, module, args, kwargs)

    def _meet_ranks(self, model: nn.Module) -> None:
        job = self._job
        if isinstance(model, nn.parallel.DistributedDataParallel) and any(
            id(module) in job.models.layers for module in (model.module, *model.module.children())
        ):
            job.cluster.in_step, job.cluster.uneven = True, private.is_joining(model)
            if job.cluster.uneven and job.options.votes:
                job.remarks.add(
                    "Under Join the ranks cannot vote. A step is held back only if its gradients, "
                    "which all ranks share, are non-finite."
                )

    def _begin(
        self, layer: Layer | None, module: nn.Module, args: Args, kwargs: Kwargs
    ) -> _Outermost | None:
        steps, job = self._steps, self._job
        if layer is None:
            return self._begin_unmonitored(module, args, kwargs)
        training, modes = layer.module.training, job.pattern.modes.get(layer.key)
        in_step = (
            steps.state is State.FORWARD and steps.passes and not steps.passes.may_be_evaluation
        )
        trains = torch.is_grad_enabled() and (
            training or in_step or modes is None or False in modes
        )
        unsure = trains and not training and not in_step and modes is None
        if not trains and not layer.has_parameters:
            return None  # It is a metric or a loss, and its functions are heard as the loop's.
        line = nearest_line()
        site = (layer.key, line) if unsure or not trains else None
        steps.side_calls.before_call(site)
        if trains or steps.state is State.FAULTED:
            self._loop.close_abandoned()
        if (
            unsure
            and steps.passes
            and steps.passes.tape.call_count > _MOST_UNSURE_CALLS
            and steps.passes.may_be_evaluation
        ):
            steps.were_evaluations()
            job.pattern.modes[layer.key], trains = {True}, False
        passes = steps.begin_forward() if trains else None
        shares = site is not None and (trains or steps.side_calls.shares_tape(site))
        if passes is None:
            steps.handover.look_at_weights()
        tape = steps.tape if passes or shares else Tape(job.accelerators)
        evaluation = self._new_evaluation(layer, tape) if site else None
        begun = self._taped(tape, layer, layer.module, args, kwargs, line, passes, evaluation)
        if evaluation and begun.entry.call:
            evaluation.bit, evaluation.calls = begun.entry.call.bit, begun.entry.calls
            steps.side_calls.add(site if shares else None, evaluation.bit, evaluation)
        return begun

    def _new_evaluation(self, layer: Layer, tape: Tape) -> EvaluationBatch:
        steps, job, writes = self._steps, self._job, layer.module.training
        if writes:
            steps.retire_applied()
            job.keep_forward_state()
        # In train mode and with no loader it is acting or sampling, unless a loss follows.
        acts = (writes and not job.deliveries.last) or is_inside(*_PREDICTING)
        during: During = job.during or ("prediction" if acts else "validation")
        evaluation = EvaluationBatch(job, steps.rows(Depth.RESULTS), tape, during, writes)
        evaluation.trainable = layer.key if torch.is_grad_enabled() else None
        return evaluation

    def _begin_unmonitored(
        self, module: nn.Module, args: Args, kwargs: Kwargs
    ) -> _Outermost | None:
        """It may be a teacher, or a critic. Then a replay has to run it."""
        steps, job = self._steps, self._job
        if id(module) not in job.pattern.wraps:
            inner = map(id, module.modules())
            job.pattern.learn_wrapping(module, not job.models.layers.keys().isdisjoint(inner))
        if job.pattern.wraps[id(module)] or not has_parameters(module):
            return None
        line, tape = nearest_line(), steps.tape
        site = (id(module), line)
        trains = any(tape.trains(tensor) for _, tensor in nests.tensors((args, kwargs)))
        if not trains and not steps.side_calls.shares_tape(site):
            return None
        begun = self._taped(
            tape, None, module, args, kwargs, line, steps.passes if trains else None, None
        )
        begun.is_unmonitored = True
        if not trains and begun.entry.call:
            steps.side_calls.add(site, begun.entry.call.bit, None)
        return begun

    def _begin_custom(self, kind: Any, args: Args, kwargs: Kwargs) -> _Outermost:
        self._steps.side_calls.before_call(None)
        passes = self._steps.begin_forward()
        return self._taped(
            passes.tape, None, kind.apply, args, kwargs, nearest_line(), passes, None
        )

    def _taped(
        self,
        tape: Tape,
        layer: Layer | None,
        function: Function,
        args: Args,
        kwargs: Kwargs,
        line: SourceLine,
        passes: Passes | None,
        evaluation: EvaluationBatch | None,
    ) -> _Outermost:
        training = function.training if isinstance(function, nn.Module) else True
        repeats = dict(passes.rows.table.repeats) if passes else None
        call = Call(devices.random_state(tape.accelerators), training, repeats, layer is not None)
        if isinstance(function, nn.Module):
            tensors = tensors_in(named_arguments(layer, args, kwargs))
            batch = [(n, t) for n, t in tensors if t.grad_fn is None and not tape.is_derived(t)]
            call.batch = [name for name, _ in batch]
            for rows in [owner.rows for owner in (passes, evaluation) if owner and layer]:
                rows.layers.take_named(self._job.batch)
                rows.layers.take_batch(batch)
        if passes:
            rows = passes.rows
            rows.explores = passes.explores or (
                layer is not None and layer not in rows.sites.explored
            )
            rows.on_compiled = self._on_compiled
            if layer:
                passes.called[layer] = training
        return _Outermost(
            tape, tape.begin(function, args, kwargs, line, call), layer, passes, evaluation
        )

    def _outermost(self, begun: _Outermost, run: Callable[[], Any]) -> Any:
        self.inside, listening = begun, self._steps.listening
        try:
            result = run()
        except BaseException as error:
            if self.inside is begun:
                self.inside = None
                listening.pause()
                self._safely(self._raised, begun, error)
            raise
        if self.inside is begun:  # Otherwise it was a wrapper, and the model inside it is taped.
            self.inside = None
            listening.pause()
            self._safely(self._end_call, begun, result)
        listening.after_call()
        return result

    def _on_compiled(self, layer: Layer) -> None:
        if self._job.options.detail != "light":
            self._job.remarks.add(
                f"{layer.title} is compiled, so the layers inside it get rows only in a step that "
                "fails, from the replay."
            )

    # Functions outside the models

    def _begin_function(self, function: Function, args: Args, kwargs: Kwargs) -> _Outermost | None:
        steps = self._steps
        if steps.state is State.FORWARD and steps.side_calls.latest is None:
            tape, passes, evaluation = steps.tape, steps.passes, None
        elif owners := self._owners_of(function, args, kwargs):
            tape, passes, evaluation = owners
        else:
            return None
        if tape.lost:
            return None
        entry = tape.begin(function, args, kwargs, nearest_line())
        if evaluation and entry.trains and passes and not passes.may_be_evaluation:
            evaluation = None  # It is a teacher's output that meets the student's.
        elif evaluation:
            evaluation.calls |= entry.calls
        owner = passes if entry.trains and passes else evaluation
        if owner and entry.parents and (entry.has_data or function in STOCK_LOSSES):
            for place in _targets(tape, function, args):
                origin = tape.origin(args[place])
                line = origin.line if origin else entry.line
                entry.targets += ((place, line),)
                if function not in STOCK_LOSSES or owner is evaluation:
                    owner.rows.layers.add_target(args[place], line)
        return _Outermost(tape, entry, None, passes, evaluation)

    def _owners_of(
        self, function: Function, args: Args, kwargs: Kwargs
    ) -> tuple[Tape, Passes | None, EvaluationBatch | None] | None:
        """What a function is part of, where that is not plainly the step's loss."""
        steps = self._steps
        waiting = None if self._job.pattern.has_engine else steps.with_gradients
        if waiting and steps.state in (State.GRADIENTS, State.IDLE):
            waiting.before_function(function, args, kwargs)
        tensors = nests.among((*args, *kwargs.values()) if kwargs else args)
        evaluation, tape = steps.side_calls.latest, steps.tape
        is_announced = self._job.batch and self._job.during  # Then all that runs is part of it.
        if evaluation and not (
            is_announced or evaluation.tape.calls_behind(tensors) & evaluation.bit
        ):
            evaluation = None
        if evaluation and evaluation.during == "prediction" and steps.state is State.IDLE:
            evaluation.functions += 1
            if evaluation.functions > _MOST_AFTER_ACTING:
                return None
        if evaluation and evaluation.tape is not tape:
            return evaluation.tape, None, evaluation
        if steps.state not in (State.FORWARD, State.FAULTED) and not tape.calls_behind(tensors) > 1:
            # Before the first model runs, it may be a penalty on the weights.
            if not torch.is_grad_enabled() or not self._involves_weights(tape, tensors):
                return None
            if steps.state is State.GRADIENTS and not self._job.pattern.modes:
                self._loop.close_abandoned()  # With no module, this begins the next step.
        return steps.tape, steps.passes, evaluation

    def _involves_weights(self, tape: Tape, tensors: list[torch.Tensor]) -> bool:
        watched = self._job.weights.latest.tensors or self._job.weights.current().tensors
        return any(t.requires_grad and (id(t) in watched or tape.origin(t)) for t in tensors)

    # The ends of both

    def _end_function(self, begun: _Outermost, args: Args, result: object) -> None:
        entry = begun.entry
        if isinstance(result, torch.Tensor):
            outputs = [result]
        else:
            outputs = [tensor for _, tensor in outputs_of(entry.function, args, result)]
        begun.tape.end(entry, outputs)
        if len(outputs) == 1 and entry.parents and not outputs[0].ndim:
            self._consider_as_loss(begun, 0, outputs[0], stock=entry.function in STOCK_LOSSES)

    def _end_call(self, begun: _Outermost, result: object) -> None:
        entry, passes, evaluation = begun.entry, begun.passes, begun.evaluation
        outputs = outputs_of(entry.function, (), result)
        several = len(outputs) > 1
        outputs += begun.layer.side_outputs() if begun.layer else []
        begun.tape.end(entry, [tensor for _, tensor in outputs])
        for place, (number, (path, tensor)) in enumerate(zip(entry.outputs, outputs, strict=False)):
            if passes:
                passes.rows.grad_outputs.keep(tensor, number)
            if not tensor.ndim:
                self._consider_as_loss(begun, place, tensor, stock="loss" in path)
            elif evaluation and begun.layer:
                evaluation.rows.layers.add_result(begun.layer, path if several else "", tensor)
                self._watch_result(evaluation)

    def _consider_as_loss(
        self, begun: _Outermost, place: int, scalar: torch.Tensor, *, stock: bool
    ) -> None:
        origin = begun.tape.origin(scalar)
        if origin is None or not scalar.is_floating_point():
            return
        familiar = origin.recipe in self._job.pattern.loss_recipes
        if begun.evaluation and (familiar or stock):
            self._add_loss(begun.evaluation, begun.entry, place, scalar)
        if begun.passes and origin.trains and (familiar or stock):
            begun.passes.waiting_loss = Loss(scalar.detach(), origin.number, origin.calls, familiar)
            if not begun.evaluation:
                self._steps.watch_loss(begun.passes, scalar)

    def _add_loss(
        self, evaluation: EvaluationBatch, entry: Taped, place: int, loss: torch.Tensor
    ) -> None:
        entry.losses += (place,)
        if evaluation.on_loss:
            evaluation.on_loss()
        evaluation.during = self._job.during or "validation"
        evaluation.rows.add_loss(loss, decides=True)
        self._watch_result(evaluation)

    def _watch_result(self, evaluation: EvaluationBatch) -> None:
        handover, meter = self._steps.handover, evaluation.rows.meter
        moment, entries = handover.moment(evaluation.during), evaluation.rows.table.entries
        if parts := meter.latest_parts():  # The last of them is the highest value, or the loss.
            handover.watchdog.watch(parts[-1], entries[-1].probe, moment, None)
        elif evaluation.shows_failure(meter.known()):
            handover.watchdog.provisional_failure(evaluation.rows.table, moment)

    def _raised(self, begun: _Outermost, error: BaseException) -> None:
        begun.tape.end(begun.entry, [], keep=True)
        if not isinstance(error, Exception) or isinstance(error, torch.OutOfMemoryError):
            return
        if begun.evaluation:
            begun.evaluation.raised = True
        if begun.passes and (begun.entry.call or begun.entry.trains):
            self._steps.forward_raised()


def _is_redirected(module: nn.Module) -> bool:
    """To get through a strategy's wrapper, Lightning lends a step to the module as its forward."""
    own = vars(module).get("forward")
    return own is not None and str(getattr(own, "__module__", "")).endswith(".strategies.strategy")


def _targets(tape: Tape, function: Function, args: Args) -> list[int]:
    """In a loss written by hand, they are the data that meets a model's output row by row."""
    tensors = {place: one for place, one in enumerate(args) if isinstance(one, torch.Tensor)}
    if len(tensors) < 2:
        return []
    if function in STOCK_LOSSES:
        return [1] if 1 in tensors and not tensors[1].requires_grad else []
    rows = {len(t) for t in tensors.values() if t.ndim and not t.is_nested and tape.is_derived(t)}
    return [
        place
        for place, t in tensors.items()
        if t.is_floating_point() and t.ndim and not t.requires_grad and not t.is_nested
        if not tape.is_derived(t) and t.size(0) in rows
    ]
