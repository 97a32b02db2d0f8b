"""Announces a Keras optimizer's update to the PyTorch side, and holds it back if told to."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from tb_nan_plugin.recording.keras.backends.torch.optimizers import stand_in_for
from tb_nan_plugin.recording.keras.driver import Function
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.keras_private import Optimizer, Variable, storage
from tb_nan_plugin.recording.keras_objects.schedules import RatesAhead, has_users_schedule
from tb_nan_plugin.recording.patches import hooked
from tb_nan_plugin.recording.torch.guard.copies import Copies
from tb_nan_plugin.recording.torch.measure.gradients import Threshold
from tb_nan_plugin.recording.torch.step.steps import Steps

Gradients = Sequence[torch.Tensor | None]


class _Held(Exception):
    """Leaves Keras's `apply` before that has changed anything."""


def _asks_for_one_rate(optimizer: Optimizer) -> bool:
    """In every update."""
    return keras_private.parts(optimizer) == [optimizer] and not (
        optimizer.gradient_accumulation_steps
    )


class Updates:
    """Keras unscales and clips inside `apply`, so the step is judged from within that.

    Implements `Scaler` too.
    """

    def __init__(self, steps: Steps, optimizer: Optimizer) -> None:
        self.stand_in = stand_in_for(optimizer)
        self.is_held = False  # whether an update was held back or undone, in the latest step
        self.is_applying = False
        self._steps, self._optimizer = steps, optimizer
        self._inner = keras_private.inner(optimizer)
        self._is_dynamic = self._inner is not optimizer
        self._variables: list[Variable] = []  # of the update that is under way
        self._is_unscaled = self._is_announced = False
        self._scaler_before: Copies | None = None
        self._rates: RatesAhead | None = None

    def introduce(self) -> None:
        """Ahead of its first update, which an evaluation or a failure may come before."""
        self.stand_in.describe(keras_private.built_variables(self._optimizer))
        self._steps.watches(self.stand_in)

    @contextlib.contextmanager
    def heard(self) -> Iterator[None]:
        self.is_held = False
        with contextlib.ExitStack() as stack:
            stack.enter_context(hooked(self._optimizer, "apply", self._apply))
            if self._is_dynamic or self._optimizer.loss_scale_factor:
                stack.enter_context(hooked(self._optimizer, "scale_loss", self._scale_loss))
            yield

    def scale(self) -> torch.Tensor:
        return torch.as_tensor(storage(keras_private.loss_scale(self._optimizer)))

    def has_unscaled(self, optimizer: object = None) -> bool:
        return self._is_unscaled

    def keep_scale(self, *, again: bool) -> None:
        if self._scaler_before:
            self._scaler_before.restore()

    def scaling_state(self) -> list[torch.Tensor]:
        return []

    def _scale_loss(self, scale_loss: Function, loss: Any) -> Any:
        scaled, self._is_unscaled = scale_loss(loss), False
        self._steps.safely(self._steps.scaled, loss, scaled, self)
        return scaled

    def _apply(self, apply: Function, grads: Gradients, trainable_variables: Any = None) -> None:
        steps, variables = self._steps, trainable_variables
        if not steps.is_active:
            return apply(grads, variables)
        steps.listening.pause()
        variables = variables if variables is None else list(variables)
        with contextlib.ExitStack() as stack:
            self.is_applying = True
            stack.callback(setattr, self, "is_applying", False)
            if not steps.safely(self._prepare, stack, grads, variables):
                return apply(grads, variables)
            with contextlib.suppress(_Held), self._announcing():
                apply(grads, variables)
                if not self._is_announced:  # The loss scaler has passed over it.
                    self._announce(skipped=True)
            try:
                steps.after_update()
            finally:
                self.is_held |= steps.was_held
        return None

    def _prepare(
        self, stack: contextlib.ExitStack, gradients: Gradients, variables: list[Variable] | None
    ) -> bool:
        """Measures the gradients as they came. Returns whether the update is one to follow."""
        steps, optimizer = self._steps, self._optimizer
        variables = variables or (
            keras_private.built_variables(optimizer) if optimizer.built else []
        )
        if not variables or len(variables) != len(gradients):
            return False  # Keras has its own words for that.
        self.stand_in.describe(variables)
        if not steps.watches(self.stand_in):
            return False
        self._variables = [v for v, g in zip(variables, gradients, strict=True) if g is not None]
        self._is_announced = False
        parameters = list(map(storage, variables))
        for parameter, gradient in zip(parameters, gradients, strict=True):
            stack.callback(setattr, parameter, "grad", parameter.grad)
            if parameter.grad is None or gradient is None:
                parameter.grad = gradient
        steps.measure_gradients(parameters)
        self._lend([gradient for gradient in gradients if gradient is not None])
        if self._is_dynamic and optimizer.built and steps.job.options.guards:
            self._scaler_before = Copies(map(storage, keras_private.scaler_variables(optimizer)))
        self._rates = None
        if has_users_schedule(optimizer) and _asks_for_one_rate(self._inner):
            self._rates = RatesAhead()
            computation = keras_private.rate_computation(self._inner)
            stack.enter_context(hooked(*computation, self._rates.hook))
        return True

    def _announcing(self) -> contextlib.AbstractContextManager[None]:
        """Has the update announced as late as can be, before it changes anything."""
        with self._steps.job.recorder.faults.contained("Not recorded: the clipped gradients"):
            if keras_private.clips_before_writing(self._inner):
                return hooked(*keras_private.clipping(self._inner), self._clip)
        if self._is_dynamic:
            return hooked(self._inner, "apply", self._apply_unscaled)
        return self._announced_at_once()

    @contextlib.contextmanager
    def _announced_at_once(self) -> Iterator[None]:
        self._announce(skipped=False)
        yield

    def _apply_unscaled(self, apply: Function, grads: Gradients, *args: Any, **kwargs: Any) -> None:
        self._is_unscaled = True
        self._steps.safely(self._lend, [gradient for gradient in grads if gradient is not None])
        self._announce(skipped=False)
        apply(grads, *args, **kwargs)

    def _clip(self, clip: Function, gradients: Gradients) -> Gradients:
        clipped: Gradients = clip(gradients)
        if not self._is_announced:
            self._is_unscaled = True
            self._steps.safely(self._note_clipped, clipped)
            self._announce(skipped=False)
        return clipped

    def _note_clipped(self, clipped: Gradients) -> None:
        # Keras has already taken out the variables whose gradient is their next value.
        self._variables = [
            v for v in self._variables if not getattr(v, "overwrite_with_gradient", False)
        ]
        self._lend(clipped)
        if threshold := keras_private.threshold(self._inner):
            self._steps.clipped(list(map(storage, self._variables)), Threshold(*threshold))

    def _lend(self, gradients: Gradients) -> None:
        """The gradients are looked for where PyTorch keeps them."""
        for variable, gradient in zip(self._variables, gradients, strict=True):
            storage(variable).grad = gradient

    def _take_rate(self, rates: RatesAhead) -> None:
        self.stand_in.param_groups[0]["lr"] = rates.take(self._inner)

    def _announce(self, *, skipped: bool) -> None:
        steps, self._is_announced = self._steps, True
        steps.safely(self.stand_in.list_state)  # Keras may have built it just now.
        if self._rates and not skipped:
            steps.safely(self._take_rate, self._rates)
        steps.before_update(self.stand_in, skipped if self._is_dynamic else None)
        if steps.is_withholding:
            raise _Held
