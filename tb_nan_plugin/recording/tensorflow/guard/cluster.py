"""This process's place among the workers."""

import math
from collections.abc import Iterable

from tb_nan_plugin.recording.adapter import Flags
from tb_nan_plugin.recording.replay.deadline import replay_deadline
from tb_nan_plugin.recording.tensorflow.base import keras_private, tensorflow_private
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf


class Cluster:
    """Implements `adapter.Workers`. `things` are models and optimizers."""

    def __init__(self, things: Iterable[object]) -> None:
        strategies = filter(None, map(keras_private.strategy_of, things))
        strategy = max(
            [tf.distribute.get_strategy(), *strategies], key=lambda s: s.num_replicas_in_sync
        )
        if isinstance(strategy, tf.distribute.TPUStrategy | tf.distribute.experimental.TPUStrategy):
            raise NotImplementedError("statistics cannot leave a step that runs under TPUStrategy")
        self.worker, self.workers = tensorflow_private.worker_of(strategy)
        self.first_replica = self.worker * (strategy.num_replicas_in_sync // self.workers)
        self._timeout = tensorflow_private.collective_timeout(strategy)

        def count(flag: tf.Tensor) -> tf.Tensor:
            return strategy.reduce("SUM", strategy.run(tf.identity, (flag,)), axis=None)

        self._count = tf.function(count, autograph=False)

    def deadline(self) -> float:
        """By `time.monotonic`, when a replay that begins now has to end, as the others wait."""
        return math.inf if self.workers == 1 else replay_deadline(self._timeout)

    def agree(self, flags: Flags) -> Flags:
        """Every worker must ask at every step: one that stopped alone would hang the rest."""
        if self.workers == 1:
            return flags
        own = tf.constant(flags[:-1], tf.float32)
        return Flags(*(self._count(own).numpy() > 0).tolist())
