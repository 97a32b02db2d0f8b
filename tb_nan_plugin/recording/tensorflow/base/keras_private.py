"""Every private Keras name that we use, for Keras 3 and for legacy tf_keras."""

import sys
import traceback
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from tb_nan_plugin.recording import updates
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import converted, tf

if TYPE_CHECKING:
    from keras import Layer, Model, Optimizer, Variable
else:  # Each stands for a class of either Keras, and a Variable also for TensorFlow's own.
    Layer = Model = Optimizer = Variable = object

Gradient: TypeAlias = tf.Tensor | tf.IndexedSlices
KerasStep = Literal["train", "test", "predict"]  # Keras's `train_step` and its siblings
Target = tuple[object, str]  # an attribute to patch, with its owner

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
_DECAYS = ("beta_1", "beta_2", "rho", "momentum", "weight_decay")


def _packages() -> list[ModuleType]:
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


def is_legacy(thing: object) -> bool:
    return any(cls.__module__.startswith("tf_keras.") for cls in type(thing).__mro__)


def is_stock(thing: object) -> bool:
    return bool(type(thing).__module__.startswith(("keras.", "tf_keras.")))


def is_layer(thing: object) -> bool:
    return any(isinstance(thing, package.layers.Layer) for package in _packages())


def is_model(thing: object) -> bool:
    return any(isinstance(thing, package.Model) for package in _packages())


def is_recurrent(layer: Layer) -> bool:
    return any(isinstance(layer, package.layers.RNN) for package in _packages())


def is_optimizer(thing: object) -> bool:
    public = (package.optimizers.Optimizer for package in _packages())
    return isinstance(thing, (*public, *_optimizer_classes()))


def is_variable(thing: object) -> bool:
    return isinstance(storage(thing), tf.Variable)


def storage(variable: Variable) -> tf.Variable:
    """The tf.Variable inside a Keras variable, never cast."""
    return (
        variable._value if hasattr(variable, "path") and hasattr(variable, "_value") else variable
    )


def sublayers(layer: Layer) -> list[Layer]:
    return list(layer._flatten_layers(include_self=False, recursive=False))


def own_weights(layer: Layer) -> list[Variable]:
    if is_legacy(layer):
        # A legacy metric is a layer too.
        return (
            []
            if hasattr(layer, "update_state")
            else layer._trainable_weights + layer._non_trainable_weights
        )
    return [*layer._trainable_variables, *layer._non_trainable_variables]


def is_attention_softmax(parent: Layer, layer: Layer) -> bool:
    """Whether `layer` is handed an attention layer's logits, apart from their mask."""
    return getattr(parent, "_softmax", None) is layer


def fused_logits(output: tf.Tensor) -> tf.Tensor | None:
    return getattr(output, "_keras_logits", None)


def layer_calls() -> list[Target]:
    return [(package.layers.Layer, "__call__") for package in _packages()]


def loss_calls() -> list[Target]:
    return [(package.losses.Loss, "__call__") for package in _packages()]


def crossentropy_inputs() -> Iterator[Target]:
    """`(output, from_logits, "Softmax" or "Sigmoid", name)`, called by each stock cross-entropy."""
    return _nn_functions("_get_logits", _packages())


def attention_masking() -> Iterator[Target]:
    """`(logits, ...)`, called by the fused attention, which has no softmax layer."""
    fusing = [p for p in _packages() if hasattr(getattr(p, "ops", None), "dot_product_attention")]
    return _nn_functions("_apply_masks", fusing)


def _nn_functions(name: str, packages: list[ModuleType]) -> Iterator[Target]:
    for package in packages:
        modules = (sys.modules.get(m) for m in _NN_MODULES if m.startswith(f"{package.__name__}."))
        found = {id(module): module for module in modules if hasattr(module, name)}
        if not found:
            raise LookupError(f"{package.__name__} has no {name} where it used to be")
        yield from ((module, name) for module in found.values())


def optimizer_updates() -> Iterator[Target]:
    for module, name in _OPTIMIZERS:
        if module.partition(".")[0] in sys.modules and not hasattr(sys.modules.get(module), name):
            raise LookupError(f"there is no {module}.{name}")
    for cls in _optimizer_classes():
        yield cls, "apply" if hasattr(cls, "apply") else "apply_gradients"


def loss_scalings() -> Iterator[Target]:
    for cls in _optimizer_classes():
        yield from ((cls, name) for name in ("scale_loss", "get_scaled_loss") if name in vars(cls))


def clipping(optimizer: Optimizer) -> Target:
    """A method that takes and returns a list of gradients, or of (gradient, variable) pairs."""
    return optimizer, "_clip_gradients" if hasattr(
        optimizer, "_clip_gradients"
    ) else "_transform_gradients"


def built_variables(optimizer: Optimizer) -> list[Variable]:
    """What `apply` updates when it is given no variables."""
    return list(optimizer._trainable_variables)


def inner(optimizer: Optimizer) -> Optimizer:
    return getattr(optimizer, "inner_optimizer", optimizer)


def parts(optimizer: Optimizer) -> list[Optimizer]:
    """The optimizers that do the arithmetic, inside a loss scaler or a MultiOptimizer."""
    optimizer = inner(optimizer)
    return list(getattr(optimizer, "optimizers", None) or [optimizer])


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
            decays=[float(r(setting(part, name) or 0)) for name in _DECAYS for r in rounds],
            centered=getattr(part, "centered", False),
        )
        for part in parts(optimizer)
    )


def optimizer_variables(optimizer: Optimizer) -> list[Variable]:
    variables = optimizer.variables
    return list(variables() if not isinstance(variables, list) else variables)


def batches_seen(optimizer: Optimizer) -> int:
    """Under accumulation `iterations` counts updates, and `_iterations` batches."""
    optimizer = inner(optimizer)
    count = (
        optimizer.iterations if is_legacy(optimizer) else getattr(optimizer, "_iterations", None)
    )
    return int((optimizer.iterations if count is None else count).numpy())


def learning_rate(optimizer: Optimizer) -> tf.Tensor | Variable | float | None:
    """A MultiOptimizer has a vector of them."""
    optimizer = inner(optimizer)
    if not is_legacy(optimizer):
        rates = [tf.cast(storage(part.learning_rate), tf.float32) for part in parts(optimizer)]
        return rates[0] if len(rates) == 1 else tf.stack(rates)
    rate = (
        optimizer._learning_rate
        if hasattr(optimizer, "_learning_rate")
        else optimizer.learning_rate
    )
    return rate(optimizer.iterations) if callable(rate) else rate


def loss_scale(optimizer: Optimizer) -> tf.Tensor | Variable | float | None:
    """None if the optimizer does not scale the loss."""
    if inner(optimizer) is optimizer:
        return getattr(optimizer, "loss_scale_factor", None)
    if is_legacy(optimizer):
        return optimizer.loss_scale
    return optimizer.dynamic_scale if optimizer.built else optimizer.initial_scale


def clips_other_gradients(optimizer: Optimizer) -> bool:
    """Whether it accumulates, or sums over replicas, before it clips."""
    summed = is_legacy(optimizer) and tf.distribute.get_strategy().num_replicas_in_sync > 1
    return summed or bool(getattr(inner(optimizer), "gradient_accumulation_steps", None))


def strategy_of(thing: object) -> tf.distribute.Strategy | None:
    return getattr(thing, "_distribute_strategy", None) or getattr(
        thing, "_distribution_strategy", None
    )


def steps_per_execution(model: Model) -> int:
    if is_legacy(model):
        return 1 if model._steps_per_execution is None else int(model._steps_per_execution.numpy())
    return int(model.steps_per_execution)


def step_of(model: Model, kind: KerasStep) -> tuple[Callable[[object], Any], dict[str, Any]]:
    """One step as Keras takes it, and the arguments that it would give tf.function for it."""
    maker = getattr(type(model), f"make_{kind}_function")
    if not maker.__module__.startswith(("keras.", "tf_keras.")):
        raise NotImplementedError(f"the model has its own make_{kind}_function")
    if getattr(model, "_cluster_coordinator", None):
        raise NotImplementedError("a cluster coordinator runs the steps elsewhere")
    if kind != "train" and getattr(model, "_pss_evaluation_shards", None):
        raise NotImplementedError("the evaluation is sharded")
    strategy, jit_compile = model.distribute_strategy, bool(model.jit_compile)
    reduce_per_replica = sys.modules[maker.__module__].reduce_per_replica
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


def function_slot(model: Model, kind: KerasStep) -> tuple[dict[str, Any], str]:
    """Where the running method looks up its function for each batch."""
    runner = arguments_of(model, "evaluate").get("test_function_runner") if kind == "test" else None
    return (vars(runner), "_function") if runner else (vars(model), f"{kind}_function")


def concatenate(model: Model, outputs: list[Any]) -> Any:
    """Joins the predictions of several batches, as Keras does within one execution."""
    concat = sys.modules[type(model).make_predict_function.__module__].concat
    return tf.nest.map_structure(lambda *parts: concat(list(parts)), *outputs)


def arguments_of(model: Model, method: str) -> dict[str, Any]:
    """The local variables of Keras's running `fit`, `evaluate` or `predict`, if there is one.

    A callback is not told of the data in any other way.
    """
    for frame, _ in traceback.walk_stack(None):
        in_keras = frame.f_globals.get("__name__", "").startswith(("keras.", "tf_keras."))
        if in_keras and frame.f_code.co_name == method and frame.f_locals.get("self") is model:
            return dict(frame.f_locals)
    return {}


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


class EitherCallback(tf.keras.callbacks.Callback):
    """A callback that both Kerases take, whichever of them `tf.keras` stands for."""

    def __init__(self) -> None:
        super().__init__()
        # Legacy Keras would otherwise wait for each step's logs on this callback's behalf.
        self._supports_tf_logs = True

    def _implements_train_batch_hooks(self) -> bool:
        return True

    def _implements_test_batch_hooks(self) -> bool:
        return True

    def _implements_predict_batch_hooks(self) -> bool:
        return True
