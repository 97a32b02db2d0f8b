"""Writes a summary call through TensorFlow's own writers."""

import contextlib
import functools
import zlib
from collections.abc import Callable
from typing import Any, SupportsInt, TypeVar

from tb_nan_plugin.format import packed
from tb_nan_plugin.format.schema import PLUGIN_NAME, Tensor
from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.summaries import writers
from tb_nan_plugin.recording.summaries.routing import Request
from tb_nan_plugin.recording.tensorflow.base import tensorflow_private
from tb_nan_plugin.recording.tensorflow.base.keras_private import storage
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.measure.flushing import Flusher, flusher_of
from tb_nan_plugin.recording.tensorflow.measure.packing import pack
from tb_nan_plugin.recording.tensorflow.tracing import calls, trace
from tb_nan_plugin.recording.tensorflow.tracing.calls import SummaryCall

T = TypeVar("T")


@functools.lru_cache(maxsize=1024)
def _metadata(tensors: tuple[Tensor, ...]) -> bytes:
    return bytes(writers.metadata(tensors).SerializeToString())


def _payload(table: tf.Tensor) -> tf.Tensor:
    """What is stored of `table[tensor, field]`, to go with `_metadata`."""
    return table if table.shape[0] < packed.FEWEST_TENSORS else pack(table)


def record(request: Request) -> tf.Tensor:
    """Joins a monitored step, or else writes as `tf.summary.scalar` does."""
    name, call, writer = request.name, request.describe(calls.ARGUMENTS), request.writer
    with contextlib.nullcontext() if writer is None else writer.as_default():
        return _write(name, call, request.step)


def has_writer(given: object) -> bool:
    if given is None:
        return tensorflow_private.summary_writer() is not None
    return isinstance(given, tf.summary.SummaryWriter)


def v1_op(name: str, call: SummaryCall) -> tf.Tensor:
    """A serialized `Summary` for a Session to fetch."""
    if tf.executing_eagerly():
        raise RuntimeError(
            f"{call.label}: summary_v1 builds ops for a Session. Use tb_nan_plugin.summary in "
            "eager code and in tf.function."
        )
    if _contained(tensorflow_private.in_v1_branch_or_loop):
        raise RuntimeError(
            f"{call.label}: merge_all() cannot fetch a summary from inside a loop, a branch or a "
            "tf.function. Return the tensor and record it outside, or use tb_nan_plugin.summary."
        )
    op = _contained(lambda: _v1_op(name, call))
    return tf.constant(b"") if op is None else op


def _contained(work: Callable[[], T]) -> T | None:
    """None after a fault. A call needs few private names, so it is tried even if some are gone."""
    try:
        return work()
    except Exception as error:
        if isinstance(error, AttributeError) and (missing := tensorflow_private.missing_names()):
            complain(
                f"Summary calls record nothing: TensorFlow {tf.__version__} lacks "
                f"{', '.join(missing)}. Upgrade tb-nan-plugin. Training goes on."
            )
        else:
            writers.faults().report(error, writers.UNRECORDED)
    return None


def _write(name: str, call: SummaryCall, step: SupportsInt | None) -> tf.Tensor:
    """The checks of the arguments, and the user's `record_if`, raise as they are."""
    if (recording := trace.active()) and _contained(recording.accepts_here):
        with recording.guard("a summary call"):
            recording.add_call(call.named(name))
            return tf.constant(True)
        return tf.constant(False)
    if (writer := _contained(tensorflow_private.summary_writer)) is None:
        return tf.constant(False)
    if _contained(tensorflow_private.in_xla):
        raise ValueError(
            f"{call.label}: summary ops do not compile under jit_compile=True. Use "
            "@monitor.function(jit_compile=True) from tb_nan_plugin.Monitor in place of "
            "@tf.function, or make the call outside the compiled function."
        )
    records = tf.summary.should_record_summaries()
    if not (records if tf.executing_eagerly() else tf.get_static_value(records) in (True, None)):
        return tf.constant(False)
    step = storage(tf.summary.experimental.get_step() if step is None else step)
    if step is None:
        raise ValueError(
            f"{call.label}: no step is set. Pass step=, such as optimizer.iterations, or call "
            "tf.summary.experimental.set_step first."
        )
    if tf.executing_eagerly():
        step = step if isinstance(step, int) else int(tf.convert_to_tensor(step))
    else:
        step = tf.cast(step, tf.int64) if tf.is_tensor(step) else tf.constant(step, tf.int64)
    with tf.summary.experimental.summary_scope(name, PLUGIN_NAME) as (tag, _):
        written = _contained(lambda: _write_tagged(tag, call, step, records, writer))
    return tf.constant(False) if written is None else written


def _write_tagged(
    tag: str, call: SummaryCall, step: Any, records: tf.Tensor, writer: object
) -> tf.Tensor:
    call = call.named(tag)
    # A tag of our own, so that tf.summary.scalar can go on using the same name.
    tag = f"{tag}/{PLUGIN_NAME}"
    if tf.executing_eagerly():
        return _write_now(tag, call, step, flusher_of(writer))
    if not tf.inside_function():  # A Session would run the write alone, and no flush.
        return tf.summary.write(
            tag, lambda: _payload(calls.measure(call)), step, _metadata(call.tensors)
        )
    traced = functools.partial(_write_traced, tag, call, step, flusher_of(writer))
    return tf.cond(records, traced, lambda: tf.constant(False))


def _write_now(tag: str, call: SummaryCall, step: int, flusher: Flusher) -> tf.Tensor:
    table = call.with_totals(calls.measure_now(call))
    written = _write_table(tag, call, tf.constant(table), step)
    flusher.after_eager_call(tag, table, step)
    return written


def _write_traced(tag: str, call: SummaryCall, step: tf.Tensor, flusher: Flusher) -> tf.Tensor:
    table = calls.measure(call)
    written = _write_table(tag, call, table, step)
    with tf.device("cpu:0"), tf.control_dependencies([written]):
        flusher.after_traced_call(tag, table, step)
    return written


def _write_table(tag: str, call: SummaryCall, table: tf.Tensor, step: int | tf.Tensor) -> tf.Tensor:
    # The user's condition has been asked already, and might answer otherwise a second time.
    with tf.summary.record_if(lambda: True):
        return tf.summary.write(tag, lambda: _payload(table), step, _metadata(call.tensors))


def _v1_op(name: str, call: SummaryCall) -> tf.Tensor:
    scope = tf.compat.v1.get_default_graph().get_name_scope()
    call = call.named(f"{scope}/{name}" if scope else name)
    metadata = _metadata(call.tensors)
    with tf.name_scope(PLUGIN_NAME):
        # A FileWriter keeps only a tag's first metadata, so other rows need another tag.
        return tf.compat.v1.summary.tensor_summary(
            f"{zlib.crc32(metadata):08x}",
            _payload(calls.measure(call)),
            summary_metadata=tf.compat.v1.SummaryMetadata.FromString(metadata),
        )
