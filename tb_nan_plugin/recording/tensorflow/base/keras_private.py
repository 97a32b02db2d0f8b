"""The private Keras names that we use on TensorFlow, with those that hold on every backend."""

import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from tb_nan_plugin.recording.keras_objects.keras_private import DECAYS, backend, packages
from tb_nan_plugin.recording.keras_objects.keras_private import KerasStep as KerasStep
from tb_nan_plugin.recording.keras_objects.keras_private import Layer as Layer
from tb_nan_plugin.recording.keras_objects.keras_private import Model as Model
from tb_nan_plugin.recording.keras_objects.keras_private import Optimizer as Optimizer
from tb_nan_plugin.recording.keras_objects.keras_private import Target as Target
from tb_nan_plugin.recording.keras_objects.keras_private import Variable as Variable
from tb_nan_plugin.recording.keras_objects.keras_private import batches_seen as batches_seen
from tb_nan_plugin.recording.keras_objects.keras_private import built_variables as built_variables
from tb_nan_plugin.recording.keras_objects.keras_private import clipping as clipping
from tb_nan_plugin.recording.keras_objects.keras_private import inner as inner
from tb_nan_plugin.recording.keras_objects.keras_private import (
    is_attention_softmax as is_attention_softmax,
)
from tb_nan_plugin.recording.keras_objects.keras_private import is_layer as is_layer
from tb_nan_plugin.recording.keras_objects.keras_private import is_legacy as is_legacy
from tb_nan_plugin.recording.keras_objects.keras_private import is_model as is_model
from tb_nan_plugin.recording.keras_objects.keras_private import is_optimizer as is_optimizer
from tb_nan_plugin.recording.keras_objects.keras_private import is_recurrent as is_recurrent
from tb_nan_plugin.recording.keras_objects.keras_private import is_stock as is_stock
from tb_nan_plugin.recording.keras_objects.keras_private import layer_calls as layer_calls
from tb_nan_plugin.recording.keras_objects.keras_private import loss_calls as loss_calls
from tb_nan_plugin.recording.keras_objects.keras_private import loss_scale as loss_scale
from tb_nan_plugin.recording.keras_objects.keras_private import loss_scalings as loss_scalings
from tb_nan_plugin.recording.keras_objects.keras_private import (
    optimizer_updates as optimizer_updates,
)
from tb_nan_plugin.recording.keras_objects.keras_private import (
    optimizer_variables as optimizer_variables,
)
from tb_nan_plugin.recording.keras_objects.keras_private import own_weights as own_weights
from tb_nan_plugin.recording.keras_objects.keras_private import parts as parts
from tb_nan_plugin.recording.keras_objects.keras_private import rate_computation as rate_computation
from tb_nan_plugin.recording.keras_objects.keras_private import storage as storage
from tb_nan_plugin.recording.keras_objects.keras_private import sublayers as sublayers
from tb_nan_plugin.recording.policy import updates
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import Function, converted, tf

Gradient: TypeAlias = tf.Tensor | tf.IndexedSlices

_NN_MODULES = (
    "keras.src.backend.tensorflow.ops.nn",
    "keras.src.backend.tensorflow.nn",
    "tf_keras.src.backend",
)


def require_tensorflow_backend() -> None:
    if backend() != "tensorflow":
        raise RuntimeError(
            f"tb_nan_plugin.Monitor records TensorFlow, and Keras is running on {backend()}. Pass "
            "tb_nan_plugin.NumericsCallback to fit, or set KERAS_BACKEND=tensorflow before "
            "importing Keras."
        )


def is_variable(thing: object) -> bool:
    return isinstance(storage(thing), tf.Variable)


def fused_logits(output: tf.Tensor) -> tf.Tensor | None:
    return getattr(output, "_keras_logits", None)


def crossentropy_inputs() -> Iterator[Target]:
    """`(output, from_logits, "Softmax" or "Sigmoid", name)`, called by each stock cross-entropy."""
    return _nn_functions("_get_logits", packages())


def attention_masking() -> Iterator[Target]:
    """`(logits, ...)`, called by the fused attention, which has no softmax layer."""
    fusing = [p for p in packages() if hasattr(getattr(p, "ops", None), "dot_product_attention")]
    return _nn_functions("_apply_masks", fusing)


def _nn_functions(name: str, among: list[ModuleType]) -> Iterator[Target]:
    for package in among:
        modules = (sys.modules.get(m) for m in _NN_MODULES if m.startswith(f"{package.__name__}."))
        found = {id(module): module for module in modules if hasattr(module, name)}
        if not found:
            raise LookupError(f"{package.__name__} has no {name} where it used to be")
        yield from ((module, name) for module in found.values())


def is_built(optimizer: Optimizer) -> bool:
    """Whether its next update makes no variables."""
    if not is_legacy(optimizer):
        extras = ("momentum", "use_ema", "gradient_accumulation_steps")
        plain = type(optimizer).__name__ == "SGD" and not any(getattr(optimizer, e) for e in extras)
        return bool(optimizer.built) or plain
    optimizer = inner(optimizer)
    if not hasattr(optimizer, "_slots"):
        return bool(getattr(optimizer, "_built", False))
    needs_no_slots = getattr(optimizer, "_momentum", None) is False
    return bool(optimizer._slots) or (needs_no_slots and optimizer._hypers_created)


def is_foreseeable(optimizer: Optimizer, variables: list[Variable]) -> bool:
    """Whether gradients of a safe size are sure to leave these variables finite."""

    def setting(part: Optimizer, name: str) -> float | None:
        """Old optimizers keep these in variables, which cannot be read during a trace."""
        value = getattr(part, "_hyper", {}).get(name, vars(part).get(name))
        if isinstance(value, tf.Variable):
            with tf.init_scope():
                value = float(value.numpy())
        return value if isinstance(value, int | float | None) else np.nan

    dtypes = {tf.as_dtype(storage(variable).dtype) for variable in variables}
    rounds = [dtype.real_dtype.as_numpy_dtype for dtype in dtypes]
    constraints = (getattr(variable, "constraint", None) for variable in variables)
    return all(constraint is None or is_stock(constraint) for constraint in constraints) and all(
        updates.is_proven(
            type(part).__name__,
            dtypes=[dtype.name for dtype in dtypes],
            epsilon=setting(part, "epsilon"),
            decays=[float(r(setting(part, name) or 0)) for name in DECAYS for r in rounds],
            centered=getattr(part, "centered", False),
        )
        for part in parts(optimizer)
    )


def learning_rate(optimizer: Optimizer) -> tf.Tensor | Variable | float | None:
    """A MultiOptimizer has a vector of them."""
    optimizer = inner(optimizer)
    if not is_legacy(optimizer):
        rates = [tf.cast(storage(part.learning_rate), tf.float32) for part in parts(optimizer)]
        return rates[0] if len(rates) == 1 else tf.stack(rates)
    rate = getattr(optimizer, "_learning_rate", None)
    rate = optimizer.learning_rate if rate is None else rate
    return rate(optimizer.iterations) if callable(rate) else rate


def clips_other_gradients(optimizer: Optimizer) -> bool:
    """Whether it accumulates, or sums over replicas, before it clips."""
    summed = is_legacy(optimizer) and tf.distribute.get_strategy().num_replicas_in_sync > 1
    return summed or bool(getattr(inner(optimizer), "gradient_accumulation_steps", None))


def strategy_of(thing: object) -> tf.distribute.Strategy | None:
    return getattr(thing, "_distribute_strategy", None) or getattr(
        thing, "_distribution_strategy", None
    )


def step_of(model: Model, kind: KerasStep) -> tuple[Callable[[object], Any], dict[str, Any]]:
    """One step as Keras takes it, and the arguments that it would give tf.function for it."""
    producer = getattr(type(model), f"make_{kind}_function")
    if getattr(model, "_cluster_coordinator", None):
        raise NotImplementedError("a cluster coordinator runs the steps elsewhere")
    if kind != "train" and getattr(model, "_pss_evaluation_shards", None):
        raise NotImplementedError("the evaluation is sharded")
    strategy, jit_compile = model.distribute_strategy, bool(model.jit_compile)
    reduce_per_replica = sys.modules[producer.__module__].reduce_per_replica
    reduction = "concat" if kind == "predict" else "auto"
    on_replica = own_step = getattr(model, f"{kind}_step")
    if is_legacy(model):
        reduction = "concat" if kind == "predict" else model.distribute_reduction_method
        counter = getattr(model, f"_{kind}_counter")

        def on_replica(data: object) -> Any:
            logs = own_step(data)
            counter.assign_add(1)
            return logs

        if not model.run_eagerly and not (jit_compile and strategy_of(model)):
            on_replica = converted(on_replica)
    if jit_compile and strategy_of(model) and (is_legacy(model) or kind == "predict"):
        on_replica, jit_compile = tf.function(on_replica, jit_compile=True), False

    def step(data: object) -> Any:
        return reduce_per_replica(strategy.run(on_replica, args=(data,)), strategy, reduction)

    step.__name__ = f"{kind}_step"
    return step, {"jit_compile": jit_compile, "reduce_retracing": True, "autograph": False}


def spec_of_trace(original: object, kind: KerasStep, count: int, source: object) -> object:
    """Where Keras reads the batches inside its graph, it traces the step once, for their spec.

    `original` is its function for one execution of `count` steps. None if it traces for each shape.
    """
    in_graph = isinstance(original, Function) or (count > 1 and kind != "predict")
    spec = getattr(source, "element_spec", None) if in_graph else None
    plain = (tf.TensorSpec, tf.RaggedTensorSpec, tf.SparseTensorSpec)
    return spec if all(isinstance(part, plain) for part in tf.nest.flatten(spec)) else None


def concatenate(model: Model, outputs: list[Any]) -> Any:
    """Joins the predictions of several batches, as Keras does within one execution."""
    concat = sys.modules[type(model).make_predict_function.__module__].concat
    return tf.nest.map_structure(lambda *parts: concat(list(parts)), *outputs)


def build_mirrored_optimizer(model: Model) -> None:
    """Older Keras 3 leaves it to the first step, which then could not be recorded."""
    strategy, optimizer = model.distribute_strategy, model.optimizer
    stock = not is_legacy(model) and model.train_step.__module__.startswith("keras.")
    if stock and strategy.num_replicas_in_sync > 1 and model.built and not optimizer.built:
        with strategy.scope():
            optimizer.build(model.trainable_weights)


def fit_batch(data: object) -> object:
    """Keras 3 takes an empty Optional for None."""
    if not any(isinstance(leaf, tf.experimental.Optional) for leaf in tf.nest.flatten(data)):
        return data
    return tf.nest.map_structure(
        lambda v: None if isinstance(v, tf.experimental.Optional) else v, data
    )
