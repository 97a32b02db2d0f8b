"""Sums of squares that the step computes anyway, as it does to clip gradients by their norm."""

from tb_nan_plugin.recording.tensorflow.base.graph_walk import is_symbolic
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import current_graph, tf


def sum_of_squares(values: tf.Tensor) -> tf.Tensor | None:
    """Of float32 values, if it takes no further pass over them.

    A tensor that is another times one number has the other's sum times that number's square. If
    that is finite, so is each product. If not, the caller measures the tensor itself.
    """
    # In a Session, fetching another's op would also run whatever that op waits for.
    is_here = tf.inside_function() and is_symbolic(values) and values.graph is current_graph()
    if not is_here or values.dtype != tf.float32:
        return None
    if (known := _computed(values)) is not None:
        return known
    base, factor = factors(values)
    if factor is None or (known := _computed(base)) is None:
        return None
    # A sum so small that squares were lost would pass for a good one once it is scaled up.
    return known * tf.where(tf.abs(factor) <= 1, factor * factor, 0.0)


def factors(values: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor | None]:
    """A tensor and a scalar whose product is `values`, or else `values` and None."""
    if is_symbolic(values) and values.op.type == "Mul" and values.op.inputs[1].shape.rank == 0:
        return values.op.inputs[0], values.op.inputs[1]
    return values, None


def _computed(values: tf.Tensor) -> tf.Tensor | None:
    for op in values.consumers():
        if op.type == "Square":
            for total in op.outputs[0].consumers():
                if total.type == "Sum" and total.outputs[0].shape.rank == 0:
                    return total.outputs[0]
    return None
