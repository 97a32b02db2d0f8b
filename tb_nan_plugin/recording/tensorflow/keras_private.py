"""Every private Keras name that we use, for Keras 3 and for legacy tf_keras."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

from tb_nan_plugin.recording.tensorflow.tensorflow_private import converted, tf

Target = tuple[Any, str]  # an attribute to patch, with its owner

_NN_MODULES = (
    "keras.src.backend.tensorflow.ops.nn",
    "keras.src.backend.tensorflow.nn",
    "tf_keras.src.backend",
)
_OPTIMIZERS = (
    ("keras.src.optimizers.base_optimizer", "BaseOptimizer"),
    ("keras.src.optimizers.loss_scale_optimizer", "LossScaleOptimizer"),
    ("tf_keras.src.optimizers.optimizer", "Optimizer"),
    ("tf_keras.src.optimizers.legacy.optimizer_v2", "OptimizerV2"),
    ("tf_keras.src.mixed_precision.loss_scale_optimizer", "LossScaleOptimizerV3"),
    ("tf_keras.src.mixed_precision.loss_scale_optimizer", "LossScaleOptimizer"),
)


def _packages() -> list[Any]:
    return [sys.modules[name] for name in ("keras", "tf_keras") if name in sys.modules]


def _optimizer_classes() -> list[type]:
    found = (getattr(sys.modules.get(module), name, None) for module, name in _OPTIMIZERS)
    return [cls for cls in found if cls]


def require_tensorflow_backend() -> None:
    backend = sys.modules["keras"].backend.backend() if "keras" in sys.modules else "tensorflow"
    if backend != "tensorflow":
        raise RuntimeError(
            f"tb_nan_plugin records TensorFlow, and Keras is running on {backend}. Set "
            "KERAS_BACKEND=tensorflow before importing Keras."
        )


def is_legacy(thing: Any) -> bool:
    return any(cls.__module__.startswith("tf_keras.") for cls in type(thing).__mro__)


def is_stock(thing: Any) -> bool:
    return bool(type(thing).__module__.startswith(("keras.", "tf_keras.")))


def is_layer(thing: Any) -> bool:
    return any(isinstance(thing, package.layers.Layer) for package in _packages())


def is_model(thing: Any) -> bool:
    return any(isinstance(thing, package.Model) for package in _packages())


def is_recurrent(layer: Any) -> bool:
    return any(isinstance(layer, package.layers.RNN) for package in _packages())


def is_optimizer(thing: Any) -> bool:
    return isinstance(thing, tuple(_optimizer_classes()))


def is_variable(thing: Any) -> bool:
    return isinstance(storage(thing), tf.Variable)


def storage(variable: Any) -> Any:
    """The tf.Variable inside a Keras variable, never cast."""
    return (
        variable._value if hasattr(variable, "path") and hasattr(variable, "_value") else variable
    )


def sublayers(layer: Any) -> list[Any]:
    return list(layer._flatten_layers(include_self=False, recursive=False))


def own_weights(layer: Any) -> list[Any]:
    if is_legacy(layer):
        # A legacy metric is a layer too.
        return (
            []
            if hasattr(layer, "update_state")
            else layer._trainable_weights + layer._non_trainable_weights
        )
    return [*layer._trainable_variables, *layer._non_trainable_variables]


def is_attention_softmax(parent: Any, layer: Any) -> bool:
    """Whether `layer` is handed an attention layer's logits, apart from their mask."""
    return getattr(parent, "_softmax", None) is layer


def fused_logits(output: Any) -> Any:
    return getattr(output, "_keras_logits", None)


def layer_calls() -> list[Target]:
    return [(package.layers.Layer, "__call__") for package in _packages()]


def crossentropy_inputs() -> list[Target]:
    """`(output, from_logits, "Softmax" or "Sigmoid", name)`, called by each stock cross-entropy."""
    return _nn_functions("_get_logits")


def attention_masking() -> list[Target]:
    """`(logits, ...)`, called by the fused attention, which has no softmax layer."""
    return _nn_functions("_apply_masks")


def _nn_functions(name: str) -> list[Target]:
    modules = {id(m): m for m in map(sys.modules.get, _NN_MODULES) if hasattr(m, name)}
    return [(module, name) for module in modules.values()]


def optimizer_updates() -> Iterator[Target]:
    for cls in _optimizer_classes():
        yield cls, "apply" if hasattr(cls, "apply") else "apply_gradients"


def loss_scalings() -> Iterator[Target]:
    for cls in _optimizer_classes():
        yield from ((cls, name) for name in ("scale_loss", "get_scaled_loss") if name in vars(cls))


def clipping(optimizer: Any) -> Target:
    """A method that takes and returns a list of gradients, or of (gradient, variable) pairs."""
    return optimizer, "_clip_gradients" if hasattr(
        optimizer, "_clip_gradients"
    ) else "_transform_gradients"


def built_variables(optimizer: Any) -> list[Any]:
    """What `apply` updates when it is given no variables."""
    return list(optimizer._trainable_variables)


def inner(optimizer: Any) -> Any:
    return getattr(optimizer, "inner_optimizer", optimizer)


def optimizer_variables(optimizer: Any) -> list[Any]:
    variables = optimizer.variables
    return list(variables() if not isinstance(variables, list) else variables)


def batches_seen(optimizer: Any) -> int:
    """Under accumulation `iterations` counts updates, and `_iterations` batches."""
    optimizer = inner(optimizer)
    count = (
        optimizer.iterations if is_legacy(optimizer) else getattr(optimizer, "_iterations", None)
    )
    return int((optimizer.iterations if count is None else count).numpy())


def learning_rate(optimizer: Any) -> Any:
    optimizer = inner(optimizer)
    if not is_legacy(optimizer):
        return optimizer.learning_rate
    rate = (
        optimizer._learning_rate
        if hasattr(optimizer, "_learning_rate")
        else optimizer.learning_rate
    )
    return rate(optimizer.iterations) if callable(rate) else rate


def loss_scale(optimizer: Any) -> Any:
    """None if the optimizer does not scale the loss."""
    if inner(optimizer) is optimizer:
        return getattr(optimizer, "loss_scale_factor", None)
    if is_legacy(optimizer):
        return optimizer.loss_scale
    return optimizer.dynamic_scale if optimizer.built else optimizer.initial_scale


def clips_other_gradients(optimizer: Any) -> bool:
    """Whether it accumulates, or sums over replicas, before it clips."""
    summed = is_legacy(optimizer) and tf.distribute.get_strategy().num_replicas_in_sync > 1
    return summed or bool(getattr(inner(optimizer), "gradient_accumulation_steps", None))


def strategy_of(thing: Any) -> Any:
    return getattr(thing, "_distribute_strategy", None) or getattr(
        thing, "_distribution_strategy", None
    )


def steps_per_execution(model: Any) -> int:
    if is_legacy(model):
        return 1 if model._steps_per_execution is None else int(model._steps_per_execution.numpy())
    return int(model.steps_per_execution)


def fit_step(model: Any) -> tuple[Callable[[Any], Any], dict[str, Any]]:
    """One step as `fit` takes it, and the arguments that Keras would give tf.function for it."""
    maker = type(model).make_train_function
    if not maker.__module__.startswith(("keras.", "tf_keras.")):
        raise NotImplementedError("the model has its own make_train_function")
    if getattr(model, "_cluster_coordinator", None):
        raise NotImplementedError("a cluster coordinator runs the steps elsewhere")
    strategy, jit_compile = model.distribute_strategy, bool(model.jit_compile)
    reduce_per_replica = sys.modules[maker.__module__].reduce_per_replica
    legacy, reduction, on_replica = is_legacy(model), "auto", model.train_step
    if legacy:
        reduction = model.distribute_reduction_method

        def on_replica(data: Any) -> Any:
            logs = model.train_step(data)
            model._train_counter.assign_add(1)
            return logs

        if jit_compile and strategy_of(model):
            on_replica, jit_compile = tf.function(on_replica, jit_compile=True), False
        elif not model.run_eagerly:
            on_replica = converted(on_replica)

    def train_step(data: Any) -> Any:
        return reduce_per_replica(strategy.run(on_replica, args=(data,)), strategy, reduction)

    options = {"jit_compile": jit_compile, "reduce_retracing": True, "autograph": False}
    return train_step, options


def build_mirrored_optimizer(model: Any) -> None:
    """Older Keras 3 leaves it to the first step, which then could not be recorded."""
    strategy, optimizer = model.distribute_strategy, model.optimizer
    stock = not is_legacy(model) and model.train_step.__module__.startswith("keras.")
    if stock and strategy.num_replicas_in_sync > 1 and model.built and not optimizer.built:
        with strategy.scope():
            optimizer.build(model.trainable_weights)


def fit_batch(data: Any) -> Any:
    """Keras 3 takes an empty Optional for None."""
    if not any(isinstance(leaf, tf.experimental.Optional) for leaf in tf.nest.flatten(data)):
        return data
    return tf.nest.map_structure(
        lambda v: None if isinstance(v, tf.experimental.Optional) else v, data
    )


class EitherCallback(tf.keras.callbacks.Callback):
    """A callback that both Kerases take, whichever of them `tf.keras` stands for."""

    def __init__(self) -> None:
        super().__init__()
        # Legacy Keras would otherwise wait for each step's logs on this callback's behalf.
        self._supports_tf_logs = True

    def _implements_train_batch_hooks(self) -> bool:
        return True

    def _implements_test_batch_hooks(self) -> bool:
        return False

    def _implements_predict_batch_hooks(self) -> bool:
        return False
