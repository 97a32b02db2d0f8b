"""While a step is traced, marks what only Keras can point out in it."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tb_nan_plugin.format.schema import Tensor, Trait
from tb_nan_plugin.recording.jax.tracing import hooks
from tb_nan_plugin.recording.jax.tracing.libraries import RunLayer
from tb_nan_plugin.recording.jax.tracing.primitives import Mark, is_float, mark_p
from tb_nan_plugin.recording.jax.tracing.probes import GROUP
from tb_nan_plugin.recording.keras import keras_private
from tb_nan_plugin.recording.keras.driver import Function
from tb_nan_plugin.recording.keras.keras_private import Layer, Optimizer
from tb_nan_plugin.recording.keras.shadowing import hooked
from tb_nan_plugin.recording.names import unused


@contextlib.contextmanager
def marking(
    paths: Mapping[int, str], optimizers: Sequence[Optimizer], run: RunLayer
) -> Iterator[None]:
    """Given the first two, it is a `Library`."""
    groups: dict[int, str] = {}
    with contextlib.ExitStack() as stack:
        for owner, name in keras_private.layer_calls():
            stack.callback(setattr, owner, name, call := getattr(owner, name))
            setattr(owner, name, functools.partialmethod(_layer, call, paths, run))
        for name, target in keras_private.crossentropies().items():
            stack.enter_context(hooked(*target, functools.partial(_crossentropy, name == "binary")))
        for optimizer in optimizers:
            for part in keras_private.parts(optimizer)[:1]:
                hook = functools.partial(_clipping, part, groups)
                stack.enter_context(hooked(*keras_private.clipping(part), hook))
        yield


def _layer(
    layer: Layer,
    call: Function,
    paths: Mapping[int, str],
    run: RunLayer,
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    """Keras hangs a mask on the array itself, so the marked one needs it too."""
    outputs = []

    def unmarked() -> Any:
        outputs.append(call(layer, *args, **kwargs))
        return outputs[0]

    marked = run(paths.get(id(layer), ""), (args, kwargs), unmarked)
    if marked is not outputs[0]:
        jax.tree.map(keras_private.copy_mask, outputs[0], marked)
    return marked


def _crossentropy(binary: bool, compute: Function, target: Any, output: Any, **options: Any) -> Any:
    if hooks.is_tracing() and not options.get("from_logits") and is_float(output):
        traits: tuple[Trait, ...] = ("crossentropy", "sigmoid") if binary else ("crossentropy",)
        row = Tensor("probabilities", "activation", "probabilities", output.dtype.name)
        axis = options.get("axis", -1) % output.ndim - output.ndim if output.ndim else -1
        output = mark_p.bind(output, mark=Mark(dataclasses.replace(row, traits=traits), axis=axis))
    return compute(target, output, **options)


def _clipping(optimizer: Optimizer, groups: dict[int, str], clip: Function, gradients: Any) -> Any:
    """The settings are constants of the trace, or come from a schedule."""
    if hooks.is_tracing() and id(optimizer) not in groups:
        group = groups[id(optimizer)] = unused(GROUP, set(groups.values()).__contains__)
        row = Tensor(f"{group}:learning_rate", "weight", "learning_rate", group=group)
        _mark_number(optimizer.learning_rate, row)
        if threshold := keras_private.threshold(optimizer):
            kind, value = threshold
            row = Tensor(f"{group}:{kind}", "clip", "threshold", group=group, traits=(kind,))
            _mark_number(value, row)
    return clip(gradients)


def _mark_number(value: Any, row: Tensor) -> None:
    mark_p.bind(jnp.asarray(getattr(value, "value", value), jnp.float32), mark=Mark(row))
