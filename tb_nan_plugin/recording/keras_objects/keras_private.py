"""The private Keras names that hold on every backend, for Keras 3 and for legacy tf_keras."""

import importlib
import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, get_args

if TYPE_CHECKING:
    from keras import Layer, Model, Optimizer, Variable
else:  # Each stands for a class of either Keras, and a Variable also for TensorFlow's own.
    Layer = Model = Optimizer = Variable = object

KerasStep = Literal["train", "test", "predict"]  # Keras's `train_step` and its siblings
Clipping = Literal["clipnorm", "global_clipnorm", "clipvalue"]
Target = tuple[object, str]  # an attribute to patch, with its owner

DECAYS = ("beta_1", "beta_2", "rho", "momentum", "weight_decay")  # settings of optimizers
_OWN_MODULES = ("keras.", "tf_keras.")
_OPTIMIZERS = (
    ("keras.src.optimizers.base_optimizer", "BaseOptimizer"),
    ("keras.src.optimizers.loss_scale_optimizer", "LossScaleOptimizer"),
    ("tf_keras.src.optimizers.optimizer", "Optimizer"),
    ("tf_keras.src.optimizers.legacy.optimizer_v2", "OptimizerV2"),
    ("tf_keras.src.mixed_precision.loss_scale_optimizer", "LossScaleOptimizerV3"),
    ("tf_keras.src.mixed_precision.loss_scale_optimizer", "LossScaleOptimizer"),
)


def packages() -> list[ModuleType]:
    return [sys.modules[name] for name in ("keras", "tf_keras") if name in sys.modules]


def _optimizer_classes() -> list[type]:
    found = (getattr(sys.modules.get(module), name, None) for module, name in _OPTIMIZERS)
    return [cls for cls in found if cls]


def is_legacy(thing: object) -> bool:
    return any(cls.__module__.startswith("tf_keras.") for cls in type(thing).__mro__)


def is_stock(thing: object) -> bool:
    return bool(type(thing).__module__.startswith(_OWN_MODULES))


def is_layer(thing: object) -> bool:
    return any(isinstance(thing, package.layers.Layer) for package in packages())


def is_model(thing: object) -> bool:
    return any(isinstance(thing, package.Model) for package in packages())


def is_recurrent(layer: Layer) -> bool:
    return any(isinstance(layer, package.layers.RNN) for package in packages())


def is_optimizer(thing: object) -> bool:
    public = (package.optimizers.Optimizer for package in packages())
    return isinstance(thing, (*public, *_optimizer_classes()))


def storage(variable: Variable) -> Any:
    """The backend's own variable or tensor inside a Keras variable, never cast."""
    return (
        variable._value if hasattr(variable, "path") and hasattr(variable, "_value") else variable
    )


def identity(variable: Variable) -> object:
    """What stays the same object while it is trained. On JAX each update makes a new array."""
    return variable if backend() == "jax" and hasattr(variable, "path") else storage(variable)


def variable_name(variable: Variable) -> str:
    return str(getattr(variable, "path", None) or variable.name.removesuffix(":0"))


def sublayers(layer: Layer) -> list[Layer]:
    return list(layer._flatten_layers(include_self=False, recursive=False))


def all_layers(model: Model) -> list[Layer]:
    return list(model._flatten_layers())


def recurrent_states(layer: Layer) -> list[Variable]:
    """Those that a stateful layer carries from batch to batch. Keras lists them nowhere."""
    states = getattr(layer, "states", None) if is_recurrent(layer) else None
    return sys.modules["keras"].tree.flatten(states) if states is not None else []


def assignments() -> list[Target]:
    """The methods by which Keras 3 writes a variable."""
    variable = sys.modules["keras.src.backend"].Variable
    owners = (cls for cls in variable.__mro__ if cls.__module__.startswith(_OWN_MODULES))
    names = ("assign", "assign_add", "assign_sub")
    return [(owner, name) for owner in owners for name in names if name in vars(owner)]


def own_weights(layer: Layer) -> list[Variable]:
    if is_legacy(layer):
        # A legacy metric is a layer too.
        return (
            []
            if hasattr(layer, "update_state")
            else layer._trainable_weights + layer._non_trainable_weights
        )
    return [variable for group in own_weights_apart(layer) for variable in group]


def own_weights_apart(layer: Layer) -> tuple[list[Variable], list[Variable]]:
    """Those that were made to be trained, even if they are frozen now, and the others."""
    return layer._trainable_variables, layer._non_trainable_variables


def is_attention_softmax(parent: Layer, layer: Layer) -> bool:
    """Whether `layer` is handed an attention layer's logits, apart from their mask."""
    return getattr(parent, "_softmax", None) is layer


def layer_calls() -> list[Target]:
    return [(package.layers.Layer, "__call__") for package in packages()]


def loss_calls() -> list[Target]:
    return [(package.losses.Loss, "__call__") for package in packages()]


def crossentropies() -> dict[str, Target]:
    """`(target, output, from_logits=...)`, as Keras 3's losses call them."""
    ops = sys.modules["keras.src.ops"]
    return {
        "categorical": (ops, "categorical_crossentropy"),
        "sparse": (ops, "sparse_categorical_crossentropy"),
        "binary": (ops, "binary_crossentropy"),
    }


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


def rate_or_schedule(optimizer: Optimizer) -> Any:
    """As it was given, and not evaluated."""
    if hasattr(optimizer, "_hyper"):
        return optimizer._hyper["learning_rate"]
    return optimizer._learning_rate


def rate_computation(optimizer: Optimizer) -> Target:
    """The method that calls its schedule. It returns the rate, or else sets `learning_rate`."""
    names = ("_get_current_learning_rate", "_compute_current_learning_rate", "_decayed_lr")
    return optimizer, next(name for name in names if hasattr(optimizer, name))


def threshold(optimizer: Optimizer) -> tuple[Clipping, float] | None:
    found = ((kind, getattr(optimizer, kind)) for kind in get_args(Clipping))
    return next(((kind, float(value)) for kind, value in found if value), None)


def built_variables(optimizer: Optimizer) -> list[Variable]:
    """What `apply` updates when it is given no variables."""
    return list(optimizer._trainable_variables)


def inner(optimizer: Optimizer) -> Optimizer:
    return getattr(optimizer, "inner_optimizer", optimizer)


def parts(optimizer: Optimizer) -> list[Optimizer]:
    """The optimizers that do the arithmetic, inside a loss scaler or a MultiOptimizer."""
    optimizer = inner(optimizer)
    return list(getattr(optimizer, "optimizers", None) or [optimizer])


def optimizer_variables(optimizer: Optimizer) -> list[Variable]:
    variables = optimizer.variables
    return list(variables() if not isinstance(variables, list) else variables)


def batches_seen(optimizer: Optimizer) -> int:
    return int(batch_counter(optimizer).numpy())


def steps_per_execution(model: Model) -> int:
    if is_legacy(model):
        return 1 if model._steps_per_execution is None else int(model._steps_per_execution.numpy())
    return int(model.steps_per_execution)


def function_slot(model: Model, kind: KerasStep) -> tuple[dict[str, Any], str]:
    """Where the running method looks up its function for each batch."""
    runner = arguments_of(model, "evaluate").get("test_function_runner") if kind == "test" else None
    return (vars(runner), "_function") if runner else (vars(model), f"{kind}_function")


def arguments_of(model: Model, method: str) -> dict[str, Any]:
    """The local variables of Keras's running `fit`, `evaluate` or `predict`, if there is one.

    A callback is not told of the data in any other way.
    """
    for frame, _ in traceback.walk_stack(None):
        in_keras = frame.f_globals.get("__name__", "").startswith(_OWN_MODULES)
        if in_keras and frame.f_code.co_name == method and frame.f_locals.get("self") is model:
            return dict(frame.f_locals)
    return {}


def own_seeds(layer: Layer) -> list[Variable]:
    return [generator.state for generator in layer._seed_generators]


def global_seeds() -> list[Variable]:
    """The state of the generator behind unseeded random ops, once there has been one."""
    state = sys.modules["keras.src.backend.common.global_state"]
    generator = state.get_global_attribute("global_seed_generator")
    return [generator.state] if generator else []


def added_losses(layer: Layer) -> list[Any]:
    """What `add_loss` was given in the latest call, by this layer and by those inside it."""
    return [loss for part in layer._flatten_layers() for loss in part._losses]


def dtype_policies(layer: Layer) -> list[Target]:
    """Those of this layer and of the layers inside it."""
    return [(part, "_dtype_policy") for part in layer._flatten_layers()]


def batch_counter(optimizer: Optimizer) -> Variable:
    """Under accumulation `iterations` counts updates, and `_iterations` batches."""
    optimizer = inner(optimizer)
    count = None if is_legacy(optimizer) else getattr(optimizer, "_iterations", None)
    return optimizer.iterations if count is None else count


def loss_scale(optimizer: Optimizer) -> Any:
    """None if the optimizer does not scale the loss."""
    if inner(optimizer) is optimizer:
        return getattr(optimizer, "loss_scale_factor", None)
    if is_legacy(optimizer):
        return optimizer.loss_scale
    return optimizer.dynamic_scale if optimizer.built else optimizer.initial_scale


def scaler_variables(optimizer: Optimizer) -> list[Variable]:
    """A LossScaleOptimizer's own."""
    return list(optimizer._variables)


def clips_before_writing(optimizer: Optimizer) -> bool:
    """Whether its `apply` hands this batch's gradients to `clipping` before it changes anything."""
    methods = (type(optimizer).apply, type(optimizer)._backend_apply_gradients)
    stock = all(method.__module__ == _OPTIMIZERS[0][0] for method in methods)
    return stock and not optimizer.gradient_accumulation_steps


def copy_mask(source: object, target: object) -> None:
    masking = sys.modules["keras.src.backend.common.masking"]
    if (mask := masking.get_keras_mask(source)) is not None:
        masking.set_keras_mask(target, mask)


def update_step(optimizer: Optimizer) -> Target:
    """Keras 3's method that takes the clipped gradients, the variables and the learning rate."""
    return optimizer, "_backend_update_step"


def stacked_batches() -> type | None:
    """If JAX's trainer stacks the batches of an execution: the list for those that it cannot."""
    adapters = sys.modules["keras.src.trainers.data_adapters.data_adapter_utils"]
    return getattr(adapters, "PartialBatchList", None)


def hand_back(model: Model, state: Mapping[str, Any]) -> None:
    """On JAX the model has no variables during `fit`, and the old ones have been donated."""
    model._jax_state, model._jax_state_synced = dict(state), False
    model.jax_state_sync()


def require_stock_function(model: Model, kind: KerasStep) -> None:
    if not getattr(type(model), f"make_{kind}_function").__module__.startswith(_OWN_MODULES):
        raise NotImplementedError(f"the model has its own make_{kind}_function")


def backend() -> str:
    """Keras 3's, if that has been imported."""
    return str(sys.modules["keras"].backend.backend()) if "keras" in sys.modules else "tensorflow"


def callback_class() -> type:
    """That of the Keras which `tf.keras` stands for, found without importing TensorFlow."""
    legacy = os.environ.get("TF_USE_LEGACY_KERAS") in ("true", "True", "1")
    package = importlib.import_module(
        "tf_keras" if legacy and backend() == "tensorflow" else "keras"
    )
    found: type = package.callbacks.Callback
    return found
