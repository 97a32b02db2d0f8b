"""Exact statistics at the price of a few plain reductions.

A finite sum of squares proves that a tensor has no NaN and no Inf. Only when it is not finite, or
so small that squares may have underflowed, does a branch take the slow way with masks. That
is for graphs on a CPU. An accelerator goes by `fused`, and an eager tensor in memory by `host`.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.summaries.host import TRUSTED_SQUARE
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import (
    in_xla,
    keep_functional,
    off_tape,
    tf,
)
from tb_nan_plugin.recording.tensorflow.measure import compiled, devices, exact, fused, host, reuse
from tb_nan_plugin.recording.tensorflow.measure.subjects import Subject, widen

# Small tensors share a branch, since each branch has a fixed cost. The limit keeps a branch from
# holding on to much memory while it waits for its last tensor.
_SHARED_ELEMENTS = 1 << 21
_SHARED_ELEMENTS_UNDER_XLA = 1 << 24  # where a branch also takes long to compile
_SMALL = 4096  # Under XLA, the slow way is the quicker one up to here.
_UNKNOWN_DIMENSION = 64
_MASKING = ("Select", "SelectV2", "AddV2", "Sub", "Cast", "Fill", "Mul", "Identity", "Reshape")

_Method = Literal["float32", "float64", "compiled", "compiled masks", "one pass", "fused"]


class _Table:
    """Collects vectors of results, and gathers them into `[subject, field]` with one op."""

    def __init__(self, count: int) -> None:
        self._constants = [0.0, math.nan]
        self._vectors: list[tf.Tensor] = []
        self._length = 0
        self._places = np.full((count, stats.FIELDS), -1)
        self._places[:, stats.MIN :] = -2

    def constant(self, row: int, field: int, value: float) -> None:
        self._constants.append(value)
        self._places[row, field] = -len(self._constants)

    def vector(self, values: tf.Tensor, cells: Sequence[tuple[int, int] | None]) -> None:
        self._vectors.append(tf.cast(values, tf.float64))
        for cell in cells:
            if cell:
                self._places[cell] = self._length
            self._length += 1

    def gather(self) -> tf.Tensor:
        constants = tf.constant(self._constants[::-1], tf.float64)
        places = self._places % (self._length + len(self._constants))
        return tf.gather(tf.concat([*self._vectors, constants], 0), places.astype(np.int32))


def measure(subjects: Sequence[Subject]) -> tf.Tensor:
    """A float64 tensor `[subject, field]`."""
    if tf.executing_eagerly() and not all(map(_on_accelerator, subjects)):
        return tf.constant(measure_now(subjects))
    return _with_ops(subjects)


def measure_if(condition: tf.Tensor, subjects: Sequence[Subject]) -> tf.Tensor:
    """As `measure`, or else blank rows. No tensor is kept alive for long to wait for a branch."""

    def branch(some: Sequence[Subject]) -> tf.Tensor:
        blank = stats.blank(len(some)).T
        return tf.cond(condition, lambda: measure(some), lambda: tf.constant(blank))

    if tf.executing_eagerly():
        return branch(subjects)
    tables, rows = [], list[int]()
    for method, batch in _batches(subjects):
        tables.append(branch(list(batch.values())))
        rows += batch
        if method != "fused":  # That batch has no limit, and must take each tensor as it comes.
            keep_functional(tables[-1].op.inputs[0].op)
    return tf.gather(tf.concat(tables, 0), np.argsort(rows))


def measure_now(subjects: Sequence[Subject]) -> Floats:
    """`[subject, field]` of eager tensors."""
    away = np.array([_on_accelerator(one) for one in subjects], bool)
    rows = np.empty((len(subjects), stats.FIELDS))
    rows[~away] = host.measure(list(itertools.compress(subjects, ~away)))
    if away.any():
        rows[away] = _with_ops(list(itertools.compress(subjects, away))).numpy()
    return rows


def _on_accelerator(one: Subject) -> bool:
    return devices.is_accelerator(one.values.device)


def _with_ops(subjects: Sequence[Subject]) -> tf.Tensor:
    table, counts = _Table(len(subjects)), {}
    with off_tape():
        for row, one in enumerate(subjects):
            size = one.values.shape.num_elements() if one.size is None else one.size
            if isinstance(size, int):
                table.constant(row, stats.SIZE, size)
            else:
                counts[row, stats.SIZE] = tf.size(one.values, tf.int64) if size is None else size
            if one.extras == "zeros":
                counts[row, stats.ZEROS] = _count(tf.equal(one.values, 0))
                counts[row, stats.ONES] = _count(tf.equal(one.values, 1))
                some = tf.minimum(tf.size(one.values, tf.int64), 1)
                zero_rows = tf.reduce_all(tf.equal(one.rows, 0), one.axis)
                counts[row, stats.ZERO_ROWS] = some * _count(zero_rows)
        if counts:
            table.vector(tf.stack(list(counts.values())), list(counts))
        for method, batch in _batches(subjects):
            device = next(iter(batch.values())).values.device
            with tf.device(device or None):
                if method == "fused":
                    _measure_fused(batch, device, table)
                else:
                    _measure_batch(method, batch, table)
        return table.gather()


def merge(rows: tf.Tensor) -> tf.Tensor:
    """`[..., field]` of the tensors behind `rows[tensor, ..., field]`, joined into one."""
    missing = tf.math.is_nan(rows)
    infinity = tf.constant(math.inf, tf.float64)
    lowest = tf.reduce_min(tf.where(missing, infinity, rows), 0)
    highest = tf.reduce_max(tf.where(missing, -infinity, rows), 0)
    known = tf.where(missing, tf.zeros_like(rows), rows)
    scale = exact.norm_scale(highest[..., stats.NORM], tf.float64)
    norm = scale * tf.sqrt(tf.reduce_sum(tf.square(known[..., stats.NORM] / scale), 0))
    measures = tf.stack(
        [lowest[..., stats.MIN], highest[..., stats.MAX], norm, highest[..., stats.GAP]], -1
    )
    absent = tf.reduce_all(missing, 0)[..., stats.MIN :]
    measures = tf.where(absent, tf.constant(math.nan, tf.float64), measures)
    return tf.concat([tf.reduce_sum(known, 0)[..., stats.COUNTS], measures], -1)


def _count(mask: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(mask, tf.int64))


def _elements(values: tf.Tensor) -> int:
    if values.shape.rank is None:
        return _SHARED_ELEMENTS
    return math.prod(_UNKNOWN_DIMENSION if n is None else n for n in values.shape)


def _may_be_masked(values: tf.Tensor, hops: int = 3) -> bool:
    """Whether it is the step's own input, or comes straight from an infinite constant."""
    op = values.op
    if op.type == "Const":
        return op.outputs[0].dtype.is_floating and bool(np.isinf(tf.get_static_value(values)).any())
    if op.type == "Placeholder":
        return hops == 3
    return hops > 0 and op.type in _MASKING and any(_may_be_masked(t, hops - 1) for t in op.inputs)


def _method(one: Subject) -> _Method:
    values = one.values
    if _on_accelerator(one):
        return "fused"
    if not in_xla() or values.dtype == tf.float64:
        narrow = values.dtype.size <= 2 or values.dtype == tf.float32
        return "float32" if narrow else "float64"
    if _elements(values) <= _SMALL and one.extras != "gap":
        return "one pass"
    # A whole batch goes the slow way together, so masks are kept among themselves.
    return "compiled masks" if _may_be_masked(values) else "compiled"


def _batches(subjects: Sequence[Subject]) -> list[tuple[_Method, dict[int, Subject]]]:
    room = _SHARED_ELEMENTS_UNDER_XLA if in_xla() else _SHARED_ELEMENTS
    batches: list[tuple[_Method, dict[int, Subject]]] = []
    filling: dict[tuple[_Method, str], tuple[dict[int, Subject], int]] = {}
    for row, one in enumerate(subjects):
        key = (_method(one), "" if in_xla() else one.values.device)
        batch, elements = filling.get(key, ({}, 0))
        if not batch or (key[0] != "fused" and elements + _elements(one.values) > room):
            batch, elements = {}, 0
            batches.append((key[0], batch))
        batch[row] = one
        filling[key] = (batch, elements + _elements(one.values))
    return batches


def _measure_fused(batch: dict[int, Subject], device: str, table: _Table) -> None:
    _enter(fused.statistics([one.values for one in batch.values()], device), batch, table)
    for row, one in batch.items():
        if one.extras == "gap":
            table.vector(fused.gap(one.rows, one.axis)[None], [(row, stats.GAP)])


def _measure_batch(method: _Method, batch: dict[int, Subject], table: _Table) -> None:
    """`batch` has the subjects of one device, by row."""
    tensors = [one.values for one in batch.values()]
    if method == "one pass":
        _enter(compiled.statistics(tensors), batch, table)
        return
    if method in ("float32", "float64"):
        tensors, slow = [widen(values) for values in tensors], exact.unless_trusted
    else:
        slow = compiled.unless_trusted
    sums, factors = _sums_of_squares(tensors, method)
    floors = [max(_elements(values), 1) * TRUSTED_SQUARE[sums.dtype.name] for values in tensors]
    trusted = tf.math.is_finite(sums) & (sums > tf.constant(floors, sums.dtype))
    squares = tf.constant(factors, tf.float64) * tf.cast(sums, tf.float64)
    ends, places, gaps = [], np.zeros((len(batch), len(exact.FIELDS) - 1), np.int32), {}
    for place, (row, one) in enumerate(batch.items()):
        values = tensors[place] if one.extras == "norm" else widen(tensors[place])
        if one.extras == "gap" and one.rows is one.values:
            low, high = tf.reduce_min(values, one.axis), tf.reduce_max(values, one.axis)
            gaps[row] = tf.reduce_max(tf.cast(high, tf.float64) - tf.cast(low, tf.float64))
            ends += [tf.reduce_min(low), tf.reduce_max(high)]
        elif one.extras != "norm":
            ends += [tf.reduce_min(values), tf.reduce_max(values)]
        places[place, :2] = 0 if one.extras == "norm" else (len(ends) - 1, len(ends))
    if len({end.dtype for end in ends}) > 1:
        ends = [tf.cast(end, tf.float64) for end in ends]
    others = tf.gather(tf.cast(tf.stack([0, *ends]), tf.float64), places)
    quick = tf.concat([tf.sqrt(squares)[:, None], others], 1)
    _enter(slow(trusted, quick, tensors), batch, table)
    for place, (row, one) in enumerate(batch.items()):
        if one.extras == "gap":
            table.vector(_gap(one, gaps.get(row), trusted[place])[None], [(row, stats.GAP)])


def _sums_of_squares(tensors: list[tf.Tensor], method: _Method) -> tuple[tf.Tensor, list[int]]:
    """Sums, and the factor that makes each the sum of its tensor's squares."""
    sums, factors = [], []
    for values in tensors:
        total, factor = reuse.sum_of_squares(values), 1
        if total is None and method in ("float32", "float64"):
            total, factor = tf.nn.l2_loss(values), 2
        elif total is None:
            total = compiled.sum_of_squares(values, tf.float32)
        sums.append(total)
        factors.append(factor)
    return tf.stack(sums), factors


def _enter(result: tf.Tensor, batch: dict[int, Subject], table: _Table) -> None:
    cells = [
        None if one.extras == "norm" and field in (stats.MIN, stats.MAX) else (row, field)
        for row, one in batch.items()
        for field in exact.FIELDS
    ]
    table.vector(tf.reshape(result, [-1]), cells)


def _gap(one: Subject, quick: tf.Tensor | None, trusted: tf.Tensor) -> tf.Tensor:
    if quick is None:
        return exact.finite_gap(one.rows, one.axis)
    gap = tf.cond(trusted, lambda: quick, lambda: exact.finite_gap_in_chunks(one.rows, one.axis))
    keep_functional(gap.op.inputs[0].op)
    return gap
