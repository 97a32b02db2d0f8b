"""Looks at a model and its Keras optimizers before the first recorded step."""

import math
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from tb_nan_plugin.diagnosis.frameworks import lints
from tb_nan_plugin.format.notes import During, Hazard, OptimizerFacts, Start
from tb_nan_plugin.recording.initial_state import Past, WeightNorms
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.keras_private import Model, Optimizer, Variable, identity
from tb_nan_plugin.recording.names import distinct
from tb_nan_plugin.recording.recorder import Recorder, State

Norm = Callable[[Variable], float]  # NaN if any value is non-finite


class _Left(NamedTuple):
    """What an optimizer, or a folder, was last recorded with."""

    past: Past
    weights: weakref.WeakValueDictionary[int, object]
    batches: int = 0  # the optimizer's own count
    ended_well: bool = True


_left: weakref.WeakKeyDictionary[Optimizer, _Left] = weakref.WeakKeyDictionary()
_in_folder: dict[str, _Left] = {}


class InitialState:
    """`weights` are by row name, and `optimizers` by the name of their gradients."""

    def __init__(
        self,
        weights: Mapping[str, Variable],
        optimizers: Mapping[str, Optimizer],
        folder: str,
        workers: int,
        during: During,
        norm: Norm,
    ) -> None:
        self._norm = norm
        self._weights, self._optimizers, self._folder = weights, list(optimizers.values()), folder
        self._norms = self._look()
        counts = {one: keras_private.batches_seen(one) for one in self._optimizers}
        known = {
            o: _left[o] for o, count in counts.items() if o in _left and _left[o].batches == count
        }
        # A loss scaler does not count the batches that it skips, and we do.
        steps = [known[o].past.next_step if o in known else count for o, count in counts.items()]
        earlier = _in_folder.get(folder)
        earlier = earlier if earlier and weights and self._is_same_model(earlier) else None
        self._earlier = earlier.past if earlier and earlier.ended_well else None
        self._only_evaluates = earlier is not None and during != "training"
        if not self._only_evaluates:
            _in_folder.pop(folder, None)
        if self._earlier and not any(counts.values()):  # Compiling again makes a new optimizer.
            steps = [self._earlier.next_step]
        self.start = Start(
            step=min(steps, default=0),
            weight_norm=self._norms.total,
            bad_weights=self._norms.bad,
            bad_optimizer_state=bad_slots(self._optimizers, norm),
            continues=self._earlier is not None or self._only_evaluates,
            during=during,
            optimizer_steps=max(counts.values(), default=0),
            optimizers=tuple(_facts(group, optimizer) for group, optimizer in optimizers.items()),
            workers=workers,
        )
        leftovers = (
            lints.leftover_optimizer_state(type(keras_private.inner(one)).__name__, left.batches)
            for one, left in known.items()
            if left.batches and weights and not self._is_same_model(left)
        )
        self.hazards = [Hazard(self.start.step, *lint) for lint in leftovers]

    @classmethod
    def of(
        cls, model: Model, optimizers: list[Optimizer], folder: str, during: During, norm: Norm
    ) -> "InitialState":
        """For a backend that has yet to see a step."""
        weights = {str(number): variable for number, variable in enumerate(model.weights)}
        return cls(weights, in_use(optimizers), folder, 1, during, norm)

    def for_backend(self) -> dict[str, object]:
        """The fields of `Start` that Keras knows better than a backend's own Monitor does."""
        known = ("step", "continues", "during", "optimizer_steps")
        return {name: getattr(self.start, name) for name in known} | {"keras": True}

    def close(self, recorder: Recorder) -> bool:
        """Remembers how training was left, and returns whether a weight is non-finite."""
        # A step that stopped training is the next to be tried, and a skipped one is not.
        stopped = recorder.state is State.UNDONE and recorder.should_stop
        next_step = recorder.next_step - stopped
        norms, stored = self._look(), map(identity, self._weights.values())
        weights = weakref.WeakValueDictionary({id(variable): variable for variable in stored})
        for one in self._optimizers:
            past = Past.after(
                _left[one].past if one in _left else None, self._norms, norms, next_step
            )
            _left[one] = _Left(past, weights, keras_private.batches_seen(one))
        ended_well = not stopped and recorder.state is not State.FAILING
        if not self._only_evaluates:
            past = Past.after(self._earlier, self._norms, norms, next_step)
            _in_folder[self._folder] = _Left(past, weights, ended_well=ended_well)
        return bool(norms.bad)

    def _look(self) -> WeightNorms:
        return WeightNorms.of({name: self._norm(one) for name, one in self._weights.items()})

    def _is_same_model(self, left: _Left) -> bool:
        shared = any(id(identity(variable)) in left.weights for variable in self._weights.values())
        return shared and not left.past.was_reset(self._norms)


def in_use(optimizers: list[Optimizer]) -> dict[str, Optimizer]:
    """By the names of their gradients. A GAN is compiled with a default one that it never uses."""
    used = [optimizer for optimizer in optimizers if keras_private.batches_seen(optimizer)]
    return dict(zip(distinct("gradients" for _ in optimizers), used or optimizers, strict=False))


def bad_slots(optimizers: Iterable[Optimizer], norm: Norm) -> tuple[str, ...]:
    slots = (v for optimizer in optimizers for v in keras_private.optimizer_variables(optimizer))
    return tuple(keras_private.variable_name(slot) for slot in slots if math.isnan(norm(slot)))


def norm_of(array: np.ndarray) -> float:
    """Of floats. NaN if any is non-finite."""
    values = np.ravel(array)
    with np.errstate(all="ignore"):
        squares = float(np.dot(values, values)) if values.itemsize > 2 else math.inf
        if math.isfinite(squares):
            return math.sqrt(squares)
        wide = values.astype(np.float64)
        return float(np.hypot.reduce(wide, initial=0.0)) if np.isfinite(wide).all() else math.nan


def _facts(group: str, optimizer: Optimizer) -> OptimizerFacts:
    inner = keras_private.inner(optimizer)
    epsilon = getattr(inner, "epsilon", None)
    epsilon = epsilon if isinstance(epsilon, int | float) else None
    return OptimizerFacts(group, type(inner).__name__, epsilon, keras_private.is_stock(inner))
