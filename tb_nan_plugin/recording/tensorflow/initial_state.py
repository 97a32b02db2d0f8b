"""Looks at model and optimizer before the first recorded step."""

import math
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tb_nan_plugin.format.notes import Hazard, OptimizerFacts, Start
from tb_nan_plugin.recording.tensorflow import calls, keras_private
from tb_nan_plugin.recording.tensorflow.keras_private import storage
from tb_nan_plugin.recording.tensorflow.tensorflow_private import tf, view
from tb_nan_plugin.recording.tensorflow.tracing.weights import copies


@dataclass
class _Past:
    """What an optimizer was last recorded with."""

    weights: weakref.WeakValueDictionary[int, Any]
    first_norm: float | None
    batches: int = -1  # its own count at the end
    next_step: int = 0
    last_norm: float | None = None


_past: weakref.WeakKeyDictionary[Any, _Past] = weakref.WeakKeyDictionary()


class InitialState:
    """`weights` are by row name, and `optimizers` by the name of their gradients."""

    def __init__(
        self, weights: Mapping[str, Any], optimizers: Mapping[str, Any], detail: str, workers: int
    ) -> None:
        self._weights, self._optimizers = weights, list(optimizers.values())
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
        slots = (v for o in self._optimizers for v in keras_private.optimizer_variables(o))
        self.start = Start(
            step=min(steps, default=0),
            detail=detail,
            weight_norm=norm,
            bad_weights=tuple(name for name, value in norms.items() if math.isnan(value)),
            bad_optimizer_state=tuple(
                calls.variable_name(v) for v in slots if math.isnan(_norm(v))
            ),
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

    def close(self, next_step: int) -> None:
        norm = self._total({name: _norm(variable) for name, variable in self._weights.items()})
        for optimizer in self._optimizers:
            past = _past[optimizer]
            past.batches = keras_private.batches_seen(optimizer)
            past.next_step, past.last_norm = next_step, norm

    def _is_another_model(self, past: _Past, norm: float | None) -> bool:
        """Other variables, or the same ones set back to where they began."""
        if not any(id(storage(variable)) in past.weights for variable in self._weights.values()):
            return bool(self._weights)
        return norm is not None and norm == past.first_norm != past.last_norm

    def _leftover(self, optimizer: Any, past: _Past) -> Hazard:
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


def _norm(variable: Any) -> float:
    """NaN if any value is non-finite."""
    if not tf.as_dtype(variable.dtype).is_floating:
        return 0.0
    values = np.ravel(view(tf.convert_to_tensor(copies(variable)[0])))
    with np.errstate(all="ignore"):
        squares = float(np.dot(values, values)) if values.itemsize > 2 else math.inf
        if math.isfinite(squares):
            return math.sqrt(squares)
        wide = values.astype(np.float64)
        return float(np.hypot.reduce(wide, initial=0.0)) if np.isfinite(wide).all() else math.nan


def _facts(group: str, optimizer: Any) -> OptimizerFacts:
    inner = keras_private.inner(optimizer)
    epsilon = getattr(inner, "epsilon", None)
    return OptimizerFacts(
        group, type(inner).__name__, epsilon if isinstance(epsilon, int | float) else None
    )
