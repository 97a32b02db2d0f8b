"""Looks at model and optimizer before the first recorded step."""

import math
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.format.notes import During, Hazard, OptimizerFacts, Start
from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.cells import local_values
from tb_nan_plugin.recording.tensorflow.base.keras_private import Optimizer, Variable, storage
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf, view
from tb_nan_plugin.recording.tensorflow.tracing import calls


@dataclass
class _Past:
    """What an optimizer, or a folder, was last recorded with."""

    weights: weakref.WeakValueDictionary[int, tf.Variable]
    first_norm: float | None
    batches: int = -1  # its own count at the end
    next_step: int = 0
    last_norm: float | None = None


_past: weakref.WeakKeyDictionary[Optimizer, _Past] = weakref.WeakKeyDictionary()
_in_folder: dict[str, _Past] = {}  # what was last recorded there, if it ended well


class InitialState:
    """`weights` are by row name, and `optimizers` by the name of their gradients."""

    def __init__(
        self,
        weights: Mapping[str, Variable],
        optimizers: Mapping[str, Optimizer],
        folder: str,
        workers: int,
        during: During,
    ) -> None:
        self._weights, self._optimizers, self._folder = weights, list(optimizers.values()), folder
        norms = {name: _norm(variable) for name, variable in weights.items()}
        norm = self._total(norms)
        counts = [keras_private.batches_seen(optimizer) for optimizer in self._optimizers]
        pasts = [
            past if (past := _past.get(optimizer)) and past.batches == count else None
            for optimizer, count in zip(self._optimizers, counts, strict=True)
        ]
        # A loss scaler does not count the batches that it skips, and we do.
        steps = [
            past.next_step if past else count for past, count in zip(pasts, counts, strict=True)
        ]
        earlier = _in_folder.pop(folder, None)
        if earlier and (not weights or self._is_another_model(earlier, norm)):
            earlier = None
        if earlier and not any(counts):  # Compiling again, to fine-tune, makes a new optimizer.
            steps = [earlier.next_step]
        self.start = Start(
            step=min(steps, default=0),
            weight_norm=norm,
            bad_weights=tuple(name for name, value in norms.items() if math.isnan(value)),
            bad_optimizer_state=bad_slots(self._optimizers),
            continues=earlier is not None,
            during=during,
            optimizer_steps=max(counts, default=0),
            optimizers=tuple(_facts(group, optimizer) for group, optimizer in optimizers.items()),
            workers=workers,
        )
        self.hazards = [
            self._leftover(optimizer, past)
            for optimizer, past in zip(self._optimizers, pasts, strict=True)
            if past and past.batches and self._is_another_model(past, norm)
        ]
        stored = {id(storage(variable)): storage(variable) for variable in weights.values()}
        for optimizer, past in zip(self._optimizers, pasts, strict=True):
            same_model = past and not self._is_another_model(past, norm)
            _past[optimizer] = _Past(
                weakref.WeakValueDictionary(stored),
                past.first_norm if past and same_model else norm,
            )
        first_norm = earlier.first_norm if earlier else norm
        self._own = _Past(weakref.WeakValueDictionary(stored), first_norm)

    def close(self, next_step: int, *, well: bool) -> bool:
        """Remembers how training was left, and returns whether a weight is non-finite."""
        norms = {name: _norm(variable) for name, variable in self._weights.items()}
        for optimizer in self._optimizers:
            _past[optimizer].batches = keras_private.batches_seen(optimizer)
        for past in (self._own, *(_past[optimizer] for optimizer in self._optimizers)):
            past.next_step, past.last_norm = next_step, self._total(norms)
        if well:
            _in_folder[self._folder] = self._own
        return any(map(math.isnan, norms.values()))

    def _is_another_model(self, past: _Past, norm: float | None) -> bool:
        """Other variables, or the same ones set back to where they began."""
        if not any(id(storage(variable)) in past.weights for variable in self._weights.values()):
            return bool(self._weights)
        return norm is not None and norm == past.first_norm != past.last_norm

    def _leftover(self, optimizer: Optimizer, past: _Past) -> Hazard:
        return Hazard(
            self.start.step,
            "leftover_optimizer_state",
            None,
            f"The optimizer {type(keras_private.inner(optimizer)).__name__} still holds the state "
            f"of {past.batches} steps on an earlier model or fold. Create a new one for each.",
        )

    @staticmethod
    def _total(norms: Mapping[str, float]) -> float | None:
        return math.hypot(*(norm for norm in norms.values() if not math.isnan(norm))) or None


def bad_slots(optimizers: Iterable[Optimizer]) -> tuple[str, ...]:
    slots = (v for optimizer in optimizers for v in keras_private.optimizer_variables(optimizer))
    return tuple(calls.variable_name(slot) for slot in slots if math.isnan(_norm(slot)))


def _norm(variable: Variable) -> float:
    """NaN if any value is non-finite."""
    if not tf.as_dtype(variable.dtype).is_floating:
        return 0.0
    values = np.ravel(view(tf.convert_to_tensor(local_values(storage(variable))[0])))
    with np.errstate(all="ignore"):
        squares = float(np.dot(values, values)) if values.itemsize > 2 else math.inf
        if math.isfinite(squares):
            return math.sqrt(squares)
        wide = values.astype(np.float64)
        return float(np.hypot.reduce(wide, initial=0.0)) if np.isfinite(wide).all() else math.nan


def _facts(group: str, optimizer: Optimizer) -> OptimizerFacts:
    inner = keras_private.inner(optimizer)
    epsilon = getattr(inner, "epsilon", None)
    return OptimizerFacts(
        group, type(inner).__name__, epsilon if isinstance(epsilon, int | float) else None
    )
