"""Describes a Keras optimizer as PyTorch's, for the rows, the guard and the replay."""

import contextlib
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from tb_nan_plugin.recording.adapter import NotReplayable
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.keras_private import Optimizer, Variable, storage
from tb_nan_plugin.recording.keras_objects.schedules import has_users_schedule
from tb_nan_plugin.recording.patches import replaced
from tb_nan_plugin.recording.torch.hooks.optimizers import StandIn, parameters_of

# The Monitor remembers an optimizer from one fit to the next by its stand-in.
_stand_ins: weakref.WeakKeyDictionary[Optimizer, "KerasOptimizer"] = weakref.WeakKeyDictionary()


def stand_in_for(optimizer: Optimizer) -> "KerasOptimizer":
    if optimizer not in _stand_ins:
        _stand_ins[optimizer] = KerasOptimizer(optimizer)
    return _stand_ins[optimizer]


class KerasOptimizer(StandIn):
    def __init__(self, optimizer: Optimizer) -> None:
        super().__init__()
        self.name = type(keras_private.inner(optimizer)).__name__
        self._optimizer = weakref.ref(optimizer)
        self._variables: Sequence[Variable] = ()
        self._slots = 0  # how many are in `state`

    def describe(self, variables: Sequence[Variable]) -> None:
        """As it is now, about to update these."""
        optimizer = self._optimizer()
        constraints = (v.constraint for v in variables if v.constraint is not None)
        inner = keras_private.inner(optimizer)
        self.is_stock = all(map(keras_private.is_stock, (inner, *constraints)))
        self.param_groups = [_settings(part) for part in keras_private.parts(optimizer)]
        self.param_groups[0]["params"] = list(map(storage, variables))
        self._variables = variables
        self.list_state()

    def step(self, closure: Any = None) -> Any:
        """For a replay, which has left it one parameter. The gradient is already unscaled."""
        inner, wanted = keras_private.inner(self._optimizer()), set(map(id, parameters_of(self)))
        variables = [v for v in keras_private.built_variables(inner) if id(storage(v)) in wanted]
        with torch.no_grad(), contextlib.ExitStack() as stack:
            if has_users_schedule(inner):
                if (rate := self.param_groups[0]["lr"]) is None:
                    raise NotReplayable("the update calls a learning rate schedule of your own")
                stack.enter_context(replaced(*keras_private.rate_computation(inner), lambda: rate))
            inner.apply([inner.scale_loss(storage(v).grad) for v in variables], variables)

    def list_state(self) -> None:
        """A slot's name begins with its variable's path. What has no variable goes to the first."""
        optimizer, variables = self._optimizer(), self._variables
        slots = keras_private.optimizer_variables(optimizer)
        if len(slots) == self._slots or not variables:
            return
        self._slots = len(slots)
        owners = {variable.path.replace("/", "_"): variable for variable in variables}
        counter = keras_private.batch_counter(optimizer)
        self.state.clear()
        for number, slot in enumerate(slots):
            path = slot.name
            while path and path not in owners:
                path = path.rpartition("_")[0]
            own = self.state[storage(owners.get(path, variables[0]))]
            name = "step" if slot is counter else slot.name[len(path) :].lstrip("_")
            own[f"{name}#{number}" if name in own else name] = storage(slot)


def _settings(optimizer: Optimizer) -> dict[str, Any]:
    decays = (getattr(optimizer, name, None) for name in keras_private.DECAYS)
    return {
        "params": [],
        "lr": None if has_users_schedule(optimizer) else storage(optimizer.learning_rate),
        "eps": getattr(optimizer, "epsilon", None),
        "betas": [float(np.float32(decay)) for decay in decays if isinstance(decay, int | float)],
        "centered": getattr(optimizer, "centered", False),
    }
