"""Flushes the user's summary writer when a call sees a non-finite value that is news.

A value is news unless its row held that kind already in this step or in the one recorded before.
So a mask costs one flush, and a failure beside it, or a later failure, costs another.
"""

import weakref
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Bools, Floats
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import scratch_variable, tf

Kinds = TypeVar("Kinds", Bools, tf.Tensor)  # [row, kind]: whether the row holds NaN, +Inf, -Inf
_Key = tuple[str, int]  # a call's tag and its number of rows


@dataclass
class _Seen:
    step: int
    before: Bools
    during: Bools


class Flusher:
    """Remembers what one writer's calls have seen."""

    def __init__(self) -> None:
        self._eager: dict[_Key, _Seen] = {}
        self._variables: dict[_Key, tuple[tf.Variable, tf.Variable]] = {}

    def after_eager_call(self, tag: str, table: Floats, step: int) -> None:
        now, key = table[:, stats.NON_FINITE] > 0, (tag, len(table))
        if key not in self._eager:
            self._eager[key] = _Seen(step, np.zeros_like(now), np.zeros_like(now))
        seen = self._eager[key]
        news, before, during = _advance(now, seen.before, seen.during, np.bool_(step != seen.step))
        self._eager[key] = _Seen(step, before, during)
        if news.any():
            tf.summary.flush()

    def after_traced_call(self, tag: str, table: tf.Tensor, step: tf.Tensor) -> None:
        now, key = table[:, stats.NON_FINITE] > 0, (tag, table.shape[0])
        if key not in self._variables:
            with tf.init_scope(), tf.device("cpu:0"):
                nothing = np.zeros((2, *now.shape), bool)
                self._variables[key] = scratch_variable(np.int64(0)), scratch_variable(nothing)
        last_step, seen = self._variables[key]
        before, during = tf.unstack(seen, 2)
        news, *kept = _advance(now, before, during, tf.not_equal(step, last_step))
        seen.assign(tf.stack(kept))
        last_step.assign(step)
        tf.cond(tf.reduce_any(news), _flush, lambda: False)


def _flush() -> bool:
    tf.summary.flush()
    return True


def _advance(
    now: Kinds, before: Kinds, during: Kinds, next_step: np.bool_ | tf.Tensor
) -> tuple[Kinds, Kinds, Kinds]:
    """The news, then what was seen in the step before and in this one, for arrays or tensors."""
    before = (next_step & during) | (~next_step & before)
    during = ~next_step & during
    return now & ~(before | during), before, during | now


_flushers: "weakref.WeakKeyDictionary[object, Flusher]" = weakref.WeakKeyDictionary()


def flusher_of(writer: object) -> Flusher:
    if writer not in _flushers:
        _flushers[writer] = Flusher()
    return _flushers[writer]
