"""Writes a summary call through TensorFlow's own writers."""

import functools
import zlib
from typing import Any

from tb_nan_plugin.format import events
from tb_nan_plugin.format.schema import PLUGIN_NAME, Tensor
from tb_nan_plugin.recording.tensorflow import tensorflow_private
from tb_nan_plugin.recording.tensorflow.calls import SummaryCall
from tb_nan_plugin.recording.tensorflow.keras_private import storage
from tb_nan_plugin.recording.tensorflow.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.tracing import trace


@functools.lru_cache(maxsize=1024)
def _metadata(tensors: tuple[Tensor, ...]) -> bytes:
    return bytes(events.call_metadata(tensors).SerializeToString())


def write(name: str, call: SummaryCall, step: Any) -> Any:
    if (recording := trace.active()) and recording.accepts_here():
        recording.add_call(call.named(name))
        return tf.constant(True)
    if not tensorflow_private.has_summary_writer():
        return tf.constant(False)
    if tensorflow_private.in_xla():
        raise ValueError(
            f"{call.label}: summary ops do not compile under jit_compile=True. Use "
            "@monitor.function(jit_compile=True) from tb_nan_plugin.Monitor in place of "
            "@tf.function, or make the call outside the compiled function."
        )
    if step is None and tf.summary.experimental.get_step() is None:
        if tf.get_static_value(tf.summary.should_record_summaries()) in (True, None):
            raise ValueError(
                f"{call.label}: no step is set. Pass step=, such as optimizer.iterations, or call "
                "tf.summary.experimental.set_step first."
            )
    elif tf.is_tensor(step := storage(step)):
        step = tf.cast(step, tf.int64)
    with tf.summary.experimental.summary_scope(name, PLUGIN_NAME) as (tag, _):
        call = call.named(tag)
        # A tag of our own, so that tf.summary.scalar can go on using the same name.
        return tf.summary.write(f"{tag}/{PLUGIN_NAME}", call.measure, step, _metadata(call.tensors))


def v1_op(name: str, call: SummaryCall) -> Any:
    if tf.executing_eagerly():
        raise RuntimeError(
            f"{call.label}: summary_v1 builds ops for a Session. Use tb_nan_plugin.summary in "
            "eager code and in tf.function."
        )
    if tensorflow_private.in_v1_branch_or_loop():
        raise RuntimeError(
            f"{call.label}: merge_all() cannot fetch a summary from inside a loop, a branch or a "
            "tf.function. Return the tensor and record it outside, or use tb_nan_plugin.summary."
        )
    scope = tf.compat.v1.get_default_graph().get_name_scope()
    call = call.named(f"{scope}/{name}" if scope else name)
    metadata = _metadata(call.tensors)
    with tf.name_scope(PLUGIN_NAME):
        # A FileWriter keeps only a tag's first metadata, so other rows need another tag.
        return tf.compat.v1.summary.tensor_summary(
            f"{zlib.crc32(metadata):08x}",
            call.measure(),
            summary_metadata=tf.compat.v1.SummaryMetadata.FromString(metadata),
        )
