"""While a step is traced or runs uncompiled, marks what only Keras can point out in it."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from tb_nan_plugin.format.schema import Tensor, Trait
from tb_nan_plugin.recording.jax.step.probes import GROUP
from tb_nan_plugin.recording.jax.summaries import Marker
from tb_nan_plugin.recording.jax.tracing import hooks
from tb_nan_plugin.recording.jax.tracing.libraries import RunLayer
from tb_nan_plugin.recording.jax.tracing.primitives import Mark, is_float
from tb_nan_plugin.recording.keras.driver import Function
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.keras_private import Layer, Optimizer
from tb_nan_plugin.recording.names import unused
from tb_nan_plugin.recording.patches import hooked


class Marking(NamedTuple):
    """By default, for a trace. A fault there ends it, and the step is traced without hooks."""

    mark: Marker = hooks.marked
    safely: Callable[[], AbstractContextManager[object]] = contextlib.nullcontext


@contextlib.contextmanager
def marking(
    paths: Mapping[int, str], optimizers: Sequence[Optimizer], how: Marking, run: RunLayer
) -> Iterator[None]:
    """Given the first three, it is a `Library`."""
    groups: dict[int, str] = {}
    with contextlib.ExitStack() as stack:
        for owner, name in keras_private.layer_calls():
            stack.callback(setattr, owner, name, call := getattr(owner, name))
            setattr(owner, name, functools.partialmethod(_layer, call, paths, run))
        for name, target in keras_private.crossentropies().items():
            stack.enter_context(
                hooked(*target, functools.partial(_crossentropy, how, name == "binary"))
            )
        for optimizer in optimizers:
            for part in keras_private.parts(optimizer)[:1]:
                hook = functools.partial(_update, how, part, groups)
                stack.enter_context(hooked(*keras_private.update_step(part), hook))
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


def _crossentropy(
    how: Marking, binary: bool, compute: Function, target: Any, output: Any, **options: Any
) -> Any:
    with how.safely():
        if not options.get("from_logits") and is_float(output):
            traits: tuple[Trait, ...] = ("crossentropy", "sigmoid") if binary else ("crossentropy",)
            row = Tensor("probabilities", "activation", "probabilities", output.dtype.name)
            axis = options.get("axis", -1) % output.ndim - output.ndim if output.ndim else -1
            output = how.mark(output, Mark(dataclasses.replace(row, traits=traits), axis=axis))
    return compute(target, output, **options)


def _update(
    how: Marking,
    optimizer: Optimizer,
    groups: dict[int, str],
    update: Function,
    gradients: Any,
    variables: Any,
    learning_rate: Any,
) -> Any:
    """The rate is taken as Keras hands it on: to ask for it would call the user's schedule."""
    with how.safely():
        if id(optimizer) not in groups:
            group = groups[id(optimizer)] = unused(GROUP, set(groups.values()).__contains__)
            row = Tensor(f"{group}:learning_rate", "weight", "learning_rate", group=group)
            how.mark(_number(learning_rate), Mark(row))
            if threshold := keras_private.threshold(optimizer):
                kind, value = threshold
                row = Tensor(f"{group}:{kind}", "clip", "threshold", group=group, traits=(kind,))
                how.mark(_number(value), Mark(row))
    return update(gradients, variables, learning_rate)


def _number(value: Any) -> Any:
    return jnp.asarray(getattr(value, "value", value), jnp.float32)
