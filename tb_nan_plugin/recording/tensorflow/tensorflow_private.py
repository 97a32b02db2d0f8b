"""TensorFlow itself, and every private name of it that we use."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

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

from tensorflow.compiler.tf2xla.python import xla
from tensorflow.python.autograph.core import ag_ctx
from tensorflow.python.autograph.impl import api as autograph
from tensorflow.python.eager import execute, lift_to_graph, record
from tensorflow.python.eager.polymorphic_function import atomic_function, polymorphic_function
from tensorflow.python.framework import auto_control_deps_utils, ops
from tensorflow.python.ops import (
    control_flow_util,
    handle_data_util,
    resource_variable_ops,
    summary_ops_v2,
)

__all__ = ["tf"]

F = TypeVar("F", bound=Callable[..., Any])

Function = polymorphic_function.Function
EagerTensor = ops.EagerTensor
UnliftableError = lift_to_graph.UnliftableError
OptionalXlaContext = polymorphic_function.OptionalXlaContext
# Patched while a step is traced, as (owner, attribute).
REGISTRY_LOOKUP = (type(ops._gradient_registry), "lookup")
FUNCTION_FROM_GRAPH = (atomic_function, "from_func_graph")
TAPE_ENTRIES = [(record, "record_operation"), (record, "record_operation_backprop_only")]

GRADIENT_REGISTRY = ops._gradient_registry
off_tape = record.stop_recording


def unconverted(function: F) -> F:
    """Keeps AutoGraph out of our code, without switching it off for the code that we call."""
    autograph.autograph_artifact(function)
    return function


def converted(function: Callable[..., Any], features: Any = None) -> Callable[..., Any]:
    """What tf.function does to the function it is given."""
    status = ag_ctx.ControlStatusCtx(ag_ctx.Status.ENABLED)
    convert = autograph.convert(True, features, user_requested=True, conversion_ctx=status)
    result: Callable[..., Any] = convert(function)
    return result


def clone(function: Any, wrap: Callable[[Callable[..., Any]], Callable[..., Any]]) -> Any:
    """An untraced copy of a tf.function, with `wrap` around its converted Python function."""
    inner = function.python_function
    if function._autograph:
        inner = converted(inner, function._experimental_autograph_options)
    wrapper = unconverted(wrap(inner))
    return function._clone(
        tf.__internal__.decorator.make_decorator(function.python_function, wrapper)
    )


def will_trace_again(function: Any) -> bool:
    """A first trace that creates variables is thrown away, once they are initialised."""
    return bool(function._created_variables) and function._no_variable_creation_config is None


def first_trace(function: Any) -> Any:
    """The trace that also initialises the variables that it made."""
    return function._concrete_variable_creation_fn


def lend_trace(function: Any, *others: Any) -> None:
    """Gives a tf.function that has never run the first trace of one that has, to be looked at."""
    name = "_concrete_variable_creation_fn"
    if isinstance(function, Function) and not hasattr(function, name):
        for other in others:
            if hasattr(other, name):
                setattr(function, name, first_trace(other))


def call_flat(trace: Any, tensors: list[Any]) -> Any:
    """Calls a concrete function with arguments that are known to fit it."""
    return trace._call_flat(tensors, trace.captured_inputs)


def signature_of(tensor: Any) -> tuple[int, tuple[int, ...]]:
    """An eager tensor's type and shape, several times faster than its properties give them."""
    return tensor._datatype_enum(), tensor._shape_tuple()


def size_in_bytes(tensor: Any) -> int:
    return int(tensor._num_elements()) * _item_size(tensor._datatype_enum())


@functools.cache
def _item_size(dtype: int) -> int:
    return int(tf.as_dtype(dtype).size)


def current_graph() -> Any:
    """None when running eagerly."""
    return None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()


def outer_graphs(graph: Any) -> Iterator[Any]:
    """`graph`, then each graph around it."""
    while graph is not None:
        yield graph
        graph = graph.outer_graph if graph.building_function else None


def is_branch_or_loop(graph: Any) -> bool:
    return bool(getattr(graph, "is_control_flow_graph", False))


def in_xla() -> bool:
    graph = current_graph()
    return graph is not None and bool(control_flow_util.GraphOrParentsInXlaContext(graph))


def reduce_together(matrices: list[Any], starts: list[Any], combine: Any) -> list[Any]:
    """XLA's reduction of several matrices' rows at once. `combine` takes two scalars of each."""
    return list(xla.variadic_reduce(matrices, starts, [1], combine))


def in_v1_branch_or_loop() -> bool:
    return current_graph()._get_control_flow_context() is not None or tf.inside_function()


def has_summary_writer() -> bool:
    return summary_ops_v2._summary_state.writer is not None


def is_taped(tensor: Any) -> bool:
    return bool(record.should_record_backprop([tensor]))


def op_id(op: Any) -> int:
    """Ops of one graph are numbered in the order in which they were made."""
    return int(op._id)


def last_op_id(graph: Any) -> int:
    return int(graph.version) + 1  # A graph's source and sink come first.


def keep_functional(op: Any) -> None:
    """Keeps a branch out of the outer graph, where even an untaken one costs time at each step."""
    if op.type in ("If", "StatelessIf"):
        op._set_attr("_lower_using_switch_merge", tf.compat.v1.AttrValue(b=False))


def scratch_variable(value: Any) -> Any:
    """A variable that no strategy mirrors, no model tracks and no tf.function complains about."""
    with tf.init_scope():
        return resource_variable_ops.ResourceVariable(value, trainable=False)


def function_graph(graph: Any, name: str) -> Any:
    """The body of a function that was traced without us, rebuilt from its definition."""
    return next(g._get_function(name) for g in outer_graphs(graph) if g._is_function(name)).graph


def writes_to(op: Any, handle: Any) -> bool:
    return handle in auto_control_deps_utils.get_read_write_resource_inputs(op)[1]


def variable_spec(handle: Any) -> Any:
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


def run_op(op: Any, inputs: Sequence[Any]) -> list[Any]:
    """Runs a graph's op eagerly."""
    if op.type == "Const":
        return [tf.constant(tf.make_ndarray(op.get_attr("value")), op.outputs[0].dtype)]
    attrs: list[Any] = []
    for attr in op.op_def.attr:
        value = op.get_attr(attr.name)
        if attr.type == "shape":
            value = tf.TensorShape(value)
        elif attr.type == "list(shape)":
            value = [tf.TensorShape(shape) for shape in value]
        attrs += [attr.name, value]
    outputs = execute.execute(
        op.type.encode(), len(op.outputs), list(inputs), tuple(attrs), ops.context.context()
    )
    return list(outputs or [])


def must_compile(op: Any) -> bool:
    return "_XlaMustCompile" in op.node_def.attr and bool(op.get_attr("_XlaMustCompile"))


def view(tensor: Any) -> Any:
    """An eager tensor's values on the host, copied only if they lie on another device."""
    return tensor._numpy()


def worker_of(strategy: Any) -> tuple[int, int]:
    """This worker's number, and how many there are."""
    extended = strategy.extended
    return getattr(extended, "_id_in_cluster", 0), getattr(extended, "_num_workers", 1)


def replica_id() -> int | None:
    """None outside `strategy.run`."""
    context = tf.distribute.get_replica_context()
    if context is None or not tf.distribute.has_strategy():
        return None
    return context._replica_id or 0


def summary_writer() -> object | None:
    """The default writer of summaries."""
    writer: object | None = summary_ops_v2._summary_state.writer
    return writer
