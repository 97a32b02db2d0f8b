"""This process's place among the workers."""

from collections.abc import Iterable

from tb_nan_plugin.recording.adapter import Ballot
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

        def count(flag: tf.Tensor) -> tf.Tensor:
            return strategy.reduce("SUM", strategy.run(tf.identity, (flag,)), axis=None)

        self._count = tf.function(count, autograph=False)

    def agree(self, ballot: Ballot) -> Ballot:
        """Every worker must ask at every step: one that stopped alone would hang the rest."""
        if self.workers == 1:
            return ballot
        flags = tf.constant([ballot.fails, ballot.spikes, ballot.stops, ballot.raises], tf.float32)
        return Ballot(*(self._count(flags).numpy() > 0).tolist())
