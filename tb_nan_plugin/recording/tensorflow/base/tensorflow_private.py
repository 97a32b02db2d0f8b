"""TensorFlow itself, and every private name of it that we use.

A name that has moved must not stop training. So importing this module never fails for one, and
`missing_names` tells up front whether recording can work.
"""

import functools
import importlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from tb_nan_plugin.recording import patches

try:
    import tensorflow as tf
except ModuleNotFoundError as error:
    if error.name != "tensorflow":
        raise
    raise ModuleNotFoundError(
        "Recording needs TensorFlow: pip install tensorflow (or tensorflow-cpu). Reading logs "
        "works without it.",
        name="tensorflow",
    ) from error

__all__ = ["tf"]

F = TypeVar("F", bound=Callable[..., Any])

_missing: list[str] = []


class _Missing:
    """Stands in for a private module or class that is gone."""


def _find(module: str, *names: str) -> Any:
    """A private module of TensorFlow, from which we need `names`."""
    try:
        found = importlib.import_module(f"tensorflow.{module}")
    except ImportError:
        _missing.append(module)
        return _Missing
    _needed.extend((found, name) for name in names)
    return found


_needed: list[tuple[object, str]] = []
xla = _find("compiler.tf2xla.python.xla", "variadic_reduce")
ag_ctx = _find("python.autograph.core.ag_ctx", "ControlStatusCtx")
autograph = _find("python.autograph.impl.api", "autograph_artifact", "convert")
execute = _find("python.eager.execute", "execute", "must_record_gradient", "record_gradient")
lift_to_graph = _find("python.eager.lift_to_graph", "UnliftableError")
record = _find("python.eager.record", "stop_recording", "should_record_backprop")
atomic_function = _find("python.eager.polymorphic_function.atomic_function")
concrete_function = _find("python.eager.polymorphic_function.concrete_function", "ConcreteFunction")
polymorphic_function = _find(
    "python.eager.polymorphic_function.polymorphic_function", "Function", "OptionalXlaContext"
)
control_deps = _find("python.framework.auto_control_deps_utils", "get_read_write_resource_inputs")
ops = _find("python.framework.ops", "EagerTensor", "_gradient_registry")
control_flow_util = _find("python.ops.control_flow_util", "GraphOrParentsInXlaContext")
handle_data_util = _find("python.ops.handle_data_util", "get_resource_handle_data")
resource_variable_ops = _find(
    "python.ops.resource_variable_ops", "ResourceVariable", "BaseResourceVariable"
)
summary_ops_v2 = _find("python.ops.summary_ops_v2", "_summary_state")
nest = _find("python.util.nest", "flatten_up_to")
tf_decorator = _find("python.util.tf_decorator", "make_decorator")

if TYPE_CHECKING:
    from tensorflow import Tensor as EagerTensor
    from tensorflow.types.experimental import PolymorphicFunction as Function
else:
    Function = getattr(polymorphic_function, "Function", _Missing)
    EagerTensor = getattr(ops, "EagerTensor", _Missing)
ConcreteFunction: TypeAlias = tf.types.experimental.ConcreteFunction
UnliftableError: Any = getattr(lift_to_graph, "UnliftableError", ())
GRADIENT_REGISTRY = getattr(ops, "_gradient_registry", None)
FUNCTION_CALL = (getattr(concrete_function, "ConcreteFunction", _Missing), "_call_flat")
_needed += [
    *((EagerTensor, name) for name in ("_numpy", "_datatype_enum", "_shape_tuple")),
    FUNCTION_CALL,
    (Function, "_clone"),
]

# Patched while a step is traced, as (owner, attribute).
REGISTRY_LOOKUP = (type(GRADIENT_REGISTRY), "lookup")
FUNCTION_FROM_GRAPH = (atomic_function, "from_func_graph")
TAPE_ENTRIES = [(record, "record_operation"), (record, "record_operation_backprop_only")]


def missing_names() -> list[str]:
    return _missing + [name for owner, name in _needed if getattr(owner, name, None) is None]


def variable_writes() -> list[tuple[type, str]]:
    """The methods that change a variable."""
    owners = (resource_variable_ops.BaseResourceVariable, resource_variable_ops.ResourceVariable)
    return [
        (o, name) for o in owners for name in vars(o) if name.startswith(("assign", "scatter_"))
    ]


def off_tape() -> AbstractContextManager[None]:
    context: AbstractContextManager[None] = record.stop_recording()
    return context


def xla_context(compiled: bool) -> AbstractContextManager[None]:
    """What tf.function enters around a call, and not around `get_concrete_function`."""
    context: AbstractContextManager[None] = polymorphic_function.OptionalXlaContext(compiled)
    return context


def unconverted(function: F) -> F:
    """Keeps AutoGraph out of our code, without switching it off for the code that we call."""
    if hasattr(autograph, "autograph_artifact"):
        autograph.autograph_artifact(function)
    return function


def patched(owner: Any, name: str, hook: patches.Hook) -> AbstractContextManager[None]:
    """Threads that trace at the same time share one patch, so `hook` must suit them all."""

    def wrap(original: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(original)
        def replacement(*args: Any, **kwargs: Any) -> Any:
            return hook(original, *args, **kwargs)

        return unconverted(replacement)

    return patches.shared(owner, name, wrap)


def with_signature_of(function: Function, wrapper: Callable[..., Any]) -> Callable[..., Any]:
    result: Callable[..., Any] = tf_decorator.make_decorator(function.python_function, wrapper)
    return result


def flatten_up_to(shallow: object, deep: object) -> list[Any]:
    return list(nest.flatten_up_to(shallow, deep, check_types=False))


def converted(function: Callable[..., Any], features: Any = None) -> Callable[..., Any]:
    """What tf.function does to the function it is given."""
    status = ag_ctx.ControlStatusCtx(ag_ctx.Status.ENABLED)
    convert = autograph.convert(True, features, user_requested=True, conversion_ctx=status)
    result: Callable[..., Any] = convert(function)
    return result


def clone(function: Function, wrap: Callable[[Callable[..., Any]], Callable[..., Any]]) -> Function:
    """An untraced copy of a tf.function, with `wrap` around its converted Python function."""
    inner = function.python_function
    if function._autograph:
        inner = converted(inner, function._experimental_autograph_options)
    wrapper = unconverted(wrap(inner))
    return function._clone(with_signature_of(function, wrapper))


def will_trace_again(function: Function) -> bool:
    """A first trace that creates variables is thrown away, once they are initialised."""
    return bool(function._created_variables) and function._no_variable_creation_config is None


def first_trace(function: Function) -> ConcreteFunction:
    """The trace that also initialises the variables that it made."""
    return function._concrete_variable_creation_fn


def lend_trace(function: Function, *others: Function) -> None:
    """Gives a tf.function that has never run the first trace of one that has, to be looked at."""
    name = "_concrete_variable_creation_fn"
    if isinstance(function, Function) and not hasattr(function, name):
        for other in others:
            if hasattr(other, name):
                setattr(function, name, first_trace(other))


def call_flat(trace: ConcreteFunction, tensors: list[tf.Tensor]) -> Any:
    """Calls a concrete function with arguments that are known to fit it."""
    return trace._call_flat(tensors, trace.captured_inputs)


def takes_just(trace: ConcreteFunction, tensors: list[tf.Tensor]) -> bool:
    """False where a default argument or an input signature adds a tensor or converts one."""
    own = trace.inputs[: len(trace.inputs) - len(trace.captured_inputs)]
    return [tensor.dtype for tensor in own] == [tensor.dtype for tensor in tensors]


def scopes() -> tuple[object, ...]:
    """What, beside its arguments, makes a tf.function pick another trace."""
    return ops.context.context().device_name, tf.distribute.get_strategy()


def signature_of(tensor: tf.Tensor) -> tuple[int, tuple[int, ...]]:
    """An eager tensor's type and shape, several times faster than its properties give them."""
    return tensor._datatype_enum(), tensor._shape_tuple()


def reader(handles: list[tf.Tensor], dtypes: list[tf.DType]) -> Callable[[], list[tf.Tensor]]:
    """Reads variables of one device with a single op."""
    attrs = ("N", len(handles), "dtypes", [dtype.as_datatype_enum for dtype in dtypes])
    return lambda: execute.execute(
        b"_ReadVariablesOp", len(handles), handles, attrs, ops.context.context()
    )


def current_graph() -> tf.Graph | None:
    """None when running eagerly."""
    return None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()


def outer_graphs(graph: tf.Graph | None) -> Iterator[tf.Graph]:
    """`graph`, then each graph around it."""
    while graph is not None:
        yield graph
        graph = graph.outer_graph if graph.building_function else None


def captured_values(graph: tf.Graph) -> list[tuple[tf.Tensor, tf.Tensor]]:
    """A function's inputs beside its arguments, each with the value that a call would give it."""
    with tf.init_scope():
        late = tf.nest.flatten([get() for get in graph.deferred_external_captures])
    inner = tf.nest.flatten(graph.deferred_internal_captures)
    return [*(pair[::-1] for pair in graph.captures), *zip(inner, late, strict=True)]


def is_branch_or_loop(graph: tf.Graph) -> bool:
    return bool(getattr(graph, "is_control_flow_graph", False))


def in_xla() -> bool:
    graph = current_graph()
    return graph is not None and bool(control_flow_util.GraphOrParentsInXlaContext(graph))


def reduce_together(
    matrices: list[tf.Tensor], starts: list[tf.Tensor], combine: ConcreteFunction
) -> list[tf.Tensor]:
    """XLA's reduction of several matrices' rows at once. `combine` takes two scalars of each."""
    return list(xla.variadic_reduce(matrices, starts, [1], combine))


def in_v1_branch_or_loop() -> bool:
    return (
        tf.compat.v1.get_default_graph()._get_control_flow_context() is not None
        or tf.inside_function()
    )


def is_taped(tensor: tf.Tensor) -> bool:
    return bool(record.should_record_backprop([tensor]))


def op_id(op: tf.Operation) -> int:
    """Ops of one graph are numbered in the order in which they were made."""
    return int(op._id)


def last_op_id(graph: tf.Graph) -> int:
    return int(graph.version) + 1  # A graph's source and sink come first.


def keep_functional(op: tf.Operation) -> None:
    """Keeps a branch out of the outer graph, where even an untaken one costs time at each step."""
    if op.type in ("If", "StatelessIf"):
        op._set_attr("_lower_using_switch_merge", tf.compat.v1.AttrValue(b=False))


def scratch_variable(value: object, shape: Sequence[int | None] | None = None) -> tf.Variable:
    """A variable that no strategy mirrors, no model tracks and no tf.function complains about."""
    with tf.init_scope():
        return resource_variable_ops.ResourceVariable(value, trainable=False, shape=shape)


def function_graph(graph: tf.Graph, name: str) -> tf.Graph:
    """The body of a function that was traced without us, rebuilt from its definition."""
    return next(g._get_function(name) for g in outer_graphs(graph) if g._is_function(name)).graph


def resources_written(op: tf.Operation) -> list[tf.Tensor]:
    if op.type == "DisableCopyOnRead" or not any(t.dtype == tf.resource for t in op.inputs):
        return []
    return list(control_deps.get_read_write_resource_inputs(op)[1])


def variable_spec(handle: tf.Tensor) -> tf.TensorSpec | None:
    """The shape and type behind a resource handle, or None if it is not a variable's."""
    if handle.dtype != tf.resource:
        return None
    data = (
        handle._handle_data
        if isinstance(handle, EagerTensor)
        else handle_data_util.get_resource_handle_data(handle)
    )
    if not data or len(data.shape_and_type) != 1:
        return None
    return tf.TensorSpec(tf.TensorShape(data.shape_and_type[0].shape), data.shape_and_type[0].dtype)


def run_op(
    op: tf.Operation, inputs: Sequence[tf.Tensor], changed: Mapping[str, Any] | None = None
) -> list[tf.Tensor]:
    """Runs a graph's op eagerly, in sight of any tape. `changed` stand in for its attributes."""
    if op.type == "Const":
        return [tf.constant(tf.make_ndarray(op.get_attr("value")), op.outputs[0].dtype)]
    attrs: list[Any] = []
    for attr in op.op_def.attr:
        value = changed[attr.name] if changed and attr.name in changed else op.get_attr(attr.name)
        if attr.type == "shape":
            value = tf.TensorShape(value)
        elif attr.type == "list(shape)":
            value = [tf.TensorShape(shape) for shape in value]
        attrs += [attr.name, value]
    outputs = execute.execute(
        op.type.encode(), len(op.outputs), list(inputs), tuple(attrs), ops.context.context()
    )
    if outputs and execute.must_record_gradient():
        execute.record_gradient(op.type, list(inputs), tuple(attrs), outputs)
    return list(outputs or [])


def must_compile(op: tf.Operation) -> bool:
    return "_XlaMustCompile" in op.node_def.attr and bool(op.get_attr("_XlaMustCompile"))


def view(tensor: tf.Tensor) -> Any:
    """An eager tensor's values on the host, copied only if they lie on another device."""
    return tensor._numpy()


def worker_of(strategy: tf.distribute.Strategy) -> tuple[int, int]:
    """This worker's number, and how many there are."""
    extended = strategy.extended
    return getattr(extended, "_id_in_cluster", 0), getattr(extended, "_num_workers", 1)


def collective_timeout(strategy: tf.distribute.Strategy) -> float | None:
    """In seconds, if the strategy was given one."""
    options = getattr(strategy.extended, "_communication_options", None)
    return getattr(options, "timeout_seconds", None)


def replica_id() -> int | None:
    """Among this worker's replicas. None outside `strategy.run`."""
    context = tf.distribute.get_replica_context()
    if context is None or not tf.distribute.has_strategy():
        return None
    return context._replica_id or 0


def summary_writer() -> object | None:
    """The default writer of summaries."""
    writer: object | None = summary_ops_v2._summary_state.writer
    return writer
