"""Measures a step that Keras does not compile, while it runs. The hooks change no value."""

import contextlib
import functools
import os
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Key, Phase, Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.faults import Faults
from tb_nan_plugin.recording.jax import summaries
from tb_nan_plugin.recording.jax.measure import kernel
from tb_nan_plugin.recording.jax.measure.arrays import statistics
from tb_nan_plugin.recording.jax.step.probes import GROUP, MOST_REPEATS
from tb_nan_plugin.recording.jax.tracing import hooks, private
from tb_nan_plugin.recording.jax.tracing.primitives import Mark
from tb_nan_plugin.recording.keras.backends.jax.marks import Marking, marking
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.keras_private import Optimizer
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.patches import hooked
from tb_nan_plugin.recording.policy.options import Options

_LOST = "Some rows of an uncompiled step are not recorded"


class _Slot(NamedTuple):
    rows: tuple[Tensor, ...]  # its own, and the total that it is a part of
    is_scaled: bool


class Watch:
    """The rows of one step. `trained` names the trainable weights, by their arrays' ids."""

    def __init__(
        self, options: Options, faults: Faults, trained: Mapping[int, str], *, layers: bool
    ) -> None:
        self.is_scaled = False  # The loss and its gradients carry a loss scale.
        self.gradients: list[Floats] = []  # the statistics of each
        self._options, self._faults, self._trained = options, faults, trained
        self._has_layers = layers
        self._slots: list[_Slot] = []
        self._values: list[Floats] = []
        self._repeats: Counter[tuple[str, Phase | None]] = Counter()
        self._running: list[str] = []
        self._differentiated: list[list[str]] = []  # the weights of each gradient
        self._is_differentiating = False
        self._owner = os.getpid(), threading.get_ident()

    @contextlib.contextmanager
    def installed(
        self, paths: Mapping[int, str], optimizers: Sequence[Optimizer]
    ) -> Iterator[None]:
        """`paths` are those of the layers, by their ids."""
        with contextlib.ExitStack() as stack:
            with self._faults.contained(_LOST):
                safely = functools.partial(self._faults.contained, _LOST)
                library = functools.partial(marking, paths, optimizers, Marking(self._mark, safely))
                stack.enter_context(hooks.patched([library], self._layer, self._gradient))
                stack.enter_context(summaries.sent_to(self._mark))
                for part in keras_private.parts(optimizers[0])[:1] if optimizers else ():
                    if keras_private.threshold(part):
                        stack.enter_context(hooked(*keras_private.clipping(part), self._clipping))
            yield

    def add(
        self,
        row: Tensor,
        value: Any,
        total: Tensor | None = None,
        *,
        axis: int = -1,
        is_scaled: bool = False,
    ) -> Floats | None:
        """Returns the statistics. There are none inside jit, a loop or a branch of JAX's."""
        if (array := private.concrete(value)) is None or not is_numeric(array):
            return None
        self._repeats[row.name, row.phase] += 1
        if (count := min(self._repeats[row.name, row.phase], MOST_REPEATS)) > 1:
            row = replace(row, name=f"{row.name}#{count}")
        row = replace(row, dtype=array.dtype.name, order=len(self._slots))
        is_shown = self._options.detail != "light" and hooks.shows(self._options, row.layer)
        rows = [] if total and row.role == "variable" and not is_shown else [row]
        with jax.core.eval_context():
            measured = statistics(array, kernel.extras(row), axis)
        self._slots.append(_Slot((*rows, *([total] if total else [])), is_scaled))
        self._values.append(measured)
        return measured

    def add_update(self) -> None:
        """Of an optimizer that leaves an update out where the scaled gradients overflow."""
        self._slots.append(
            _Slot((Tensor(f"{GROUP}:update", "weight", "update", group=GROUP),), False)
        )
        overflows = any(stats.non_finite(row) for row in self.gradients)
        self._values.append(stats.blank() if overflows else stats.of_scalars(np.ones(1))[:, 0])

    def result(self) -> tuple[Layout, Floats]:
        return _layout(tuple(self._slots)), np.array(self._values).reshape(-1, stats.FIELDS)

    @property
    def _is_own(self) -> bool:
        """The patches are the whole process's."""
        return self._owner == (os.getpid(), threading.get_ident())

    def _mark(self, value: Any, mark: Mark) -> Any:
        if self._is_own:
            with self._faults.contained(_LOST):
                self.add(mark.tensor, value, mark.total, axis=mark.axis)
        return value

    def _layer(self, path: str, inputs: object, call: Callable[[], Any]) -> Any:
        if not (path and self._has_layers and self._is_own) or path in self._running[-1:]:
            return call()
        self._running.append(path)
        try:
            output = call()
        finally:
            self._running.pop()
        with self._faults.contained(_LOST):
            group, arrays = self._running[-1] if self._running else None, hooks.floats_in(output)
            for place, array in enumerate(arrays if hooks.shows(self._options, path) else ()):
                name = f"{path}/{place}" if len(arrays) > 1 else path
                self.add(Tensor(name, "activation", layer=path, group=group), array)
        return output

    def _gradient(self, vjp: Callable[..., Any], fun: Any, *primals: Any, **options: Any) -> Any:
        """Stands in for the `vjp` within `grad`. A gradient inside a loss is a part of that."""
        if self._is_differentiating or not self._is_own:
            return vjp(*primals, **options)
        self._is_differentiating = True
        try:
            loss, pull, *further = vjp(*primals, **options)
        finally:
            self._is_differentiating = False

        def measured_pull(one: Any) -> Any:
            gradients = pull(one)
            with self._faults.contained(_LOST):
                self._add_gradients(loss, jax.tree.leaves(primals), jax.tree.leaves(gradients))
            return gradients

        return loss, measured_pull, *further

    def _add_gradients(self, loss: Any, primals: Sequence[Any], gradients: Sequence[Any]) -> None:
        pairs = zip(map(id, primals), gradients, strict=True)
        named = {self._trained[key]: gradient for key, gradient in pairs if key in self._trained}
        if named:  # Otherwise it is taken of the data, as in adversarial training.
            self._differentiated.append(list(named))
            self.add(Tensor("loss", "loss"), loss, is_scaled=self.is_scaled)
            self.gradients += self._add_group("gradient", named)

    def _clipping(self, clip: Callable[..., Any], gradients: Any) -> Any:
        clipped = clip(gradients)
        names = self._differentiated[-1] if self._differentiated and self._is_own else []
        with self._faults.contained(_LOST):
            if len(names) == len(clipped):
                self._add_group("clip", dict(zip(names, clipped, strict=True)))
        return clipped

    def _add_group(self, phase: Phase, gradients: Mapping[str, Any]) -> list[Floats]:
        count, found = len(self._differentiated), []
        group = GROUP if count < 2 else f"{GROUP}#{count}"
        total, is_scaled = Tensor(group, phase, "total", group=group), self.is_scaled
        for name, gradient in gradients.items():
            layer = name.rpartition("/")[0] or None
            row = Tensor(f"{group}/{name}", phase, "variable", layer=layer, group=group)
            found.append(self.add(row, gradient, total, is_scaled=is_scaled and phase != "clip"))
        return [row for row in found if row is not None]


def is_numeric(value: Any) -> bool:
    """An uncompiled step may also take strings."""
    is_array = isinstance(value, jax.Array | np.ndarray | np.generic)
    return is_array and bool(jnp.issubdtype(value.dtype, jnp.number))


@functools.lru_cache(16)
def _layout(slots: tuple[_Slot, ...]) -> Layout:
    """The steps that have the same rows share one."""
    tensors: dict[Key, Tensor] = {}
    members: dict[Key, list[int]] = defaultdict(list)
    scale = None
    for place, slot in enumerate(slots):
        for row in slot.rows:
            last = replace(row, order=len(slots))
            tensors.setdefault(row.key, last if row.role == "total" else row)
            members[row.key].append(place)
            scale = place if row.role == "loss_scale" else scale
    scales = {n: scale for n, slot in enumerate(slots) if slot.is_scaled and scale is not None}
    return Layout(list(tensors.values()), list(members.values()), scales)
