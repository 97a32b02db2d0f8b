"""Records a step under `jit_compile=True` from outside, as Keras compiles it whole."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import keras
import torch

from tb_nan_plugin.format.notes import During, Rescue
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.adapter import Arrays, NotReplayable, Restore
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.keras.backends.torch.base import TorchDriver, norm_of
from tb_nan_plugin.recording.keras.backends.torch.rows import (
    BatchLoss,
    Layouts,
    StepRows,
    WeightRows,
)
from tb_nan_plugin.recording.keras.backends.torch.state import Everything
from tb_nan_plugin.recording.keras.data import named_batch
from tb_nan_plugin.recording.keras.driver import DURING, Function
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.initial_state import InitialState
from tb_nan_plugin.recording.keras_objects.keras_private import KerasStep, Model, Optimizer
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.policy.decision import Step
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.recorder import Recorder
from tb_nan_plugin.recording.torch.guard.cluster import Cluster
from tb_nan_plugin.recording.torch.guard.copies import Copies, as_array
from tb_nan_plugin.recording.torch.hooks import summaries

_LIMITS = (
    "With jit_compile=True on the torch backend, nothing inside a step can be seen. Its inputs, "
    "its loss and the weights are recorded, and no layers or gradients. Compile the model with "
    "jit_compile=False to have those too, and the op that fails."
)
_NO_REPLAY = "the step is compiled whole (jit_compile=True)"
_UNRECORDED = "A step was not recorded"


class CompiledDriver(TorchDriver):
    """Nothing is patched, so the compiler makes the graphs that it would make anyway."""

    def open(
        self, options: Options, model: Model, optimizers: list[Optimizer], during: During
    ) -> None:
        self._initial = InitialState.of(model, optimizers, options.folder, during, norm_of)
        cluster = Cluster(options)
        # With no layers to sample, every step has all the rows that there are.
        self.recorder = Recorder(options.settled(accelerator=False), cluster)
        self._weights = WeightRows(model, optimizers, self.recorder.options)
        self._state = Everything(model, optimizers) if options.guards else None
        self._worker = cluster.worker
        self._layouts: Layouts = {}
        self._position = Position()
        start = dataclasses.replace(
            self._initial.start, framework="pytorch", keras=True, workers=cluster.workers
        )
        self.recorder.begin(start, self._initial.hazards)
        if during == "training":
            self.recorder.problem(_LIMITS)

    def close(self, error: BaseException | None) -> None:
        del self._weights, self._state
        self.recorder.close(error, poisoned=self.look_at_end(error))
        self._position = Position()

    def move_to(self, kind: KerasStep, position: Position) -> None:
        self._position = position

    def run_batch(self, model: Model, kind: KerasStep, step: Function, data: object) -> Any:
        faults, rows, state = self.recorder.faults, None, None
        self.skipped = False
        with faults.contained(_UNRECORDED):
            batch = {n: x for n, x in named_batch(data).items() if isinstance(x, torch.Tensor)}
            loss, rows = BatchLoss(model), StepRows(batch, self._worker, self._layouts, faults)
        if kind == "train" and self._state:
            with faults.contained("A step cannot be undone"):
                self._state.take()
                state = self._state
        with _hearing(rows):
            result = step(data)
        if rows is None:
            return result
        with faults.contained(_UNRECORDED):
            if kind == "predict":
                rows.add_predictions(keras.tree.flatten(result))
            else:
                rows.add_loss(loss.after(result), decides_evaluation=kind == "test")
            if kind == "train":
                self._weights.add_to(rows)
                whole = state if state and state.is_whole() else None
                ran = _Ran(*rows.read(), batch, model, self._weights, whole)
                taken = Step(ran, lambda: self._position, keep=ran.keep)
                self.recorder.after_update(taken, self.recorder.before_update(taken))
                self.skipped = ran.undone
                return model.get_metrics_result() if ran.undone else result
            ran = _Ran(*rows.read(), batch, model, self._weights, None)
            failed = ran if ran.layout.fails(ran.measured) else None
            self.recorder.evaluated(DURING[kind], failed, self._position)
        return result


@contextlib.contextmanager
def _hearing(rows: StepRows | None) -> Iterator[None]:
    """Summary calls are ops of the compiled graph, and join the step."""
    with contextlib.ExitStack() as stack:
        if rows:
            summaries.listeners.append(rows)
            stack.callback(summaries.listeners.remove, rows)
        yield


@dataclasses.dataclass
class _Ran:
    """Implements `adapter.RanStep`."""

    layout: Layout
    measured: Floats
    batch: dict[str, torch.Tensor]
    model: Model
    weights: WeightRows
    before: Everything | None
    undone: bool = False
    no_replay: str | None = _NO_REPLAY

    def inputs(self) -> Arrays:
        return {name: as_array(tensor) for name, tensor in self.batch.items()}

    def replay(self, step: int = 0, *, layers: bool = False) -> NoReturn:
        raise NotReplayable(_NO_REPLAY)

    replay_spike = hidden_overflow = replay

    def layer_samples(self, in_float32: bool) -> NoReturn:
        self.replay()

    def undo(self, step: int) -> Rescue | None:
        if self.before is None:
            return None
        self.before.restore()
        self.undone = True
        return Rescue(step)

    def keep(self, require: Callable[[int], None]) -> Restore:
        slots = [
            v for one in self.weights.optimizers for v in keras_private.optimizer_variables(one)
        ]
        variables = (v for v in (*self.model.weights, *slots) if v.name != "learning_rate")
        tensors = list(map(keras_private.storage, variables))
        require(sum(tensor.nbytes for tensor in tensors))
        return Copies(tensors, on_host=True).restore

    def bad_weights(self) -> tuple[str, ...]:
        return self.weights.bad_now() if self.undone else ()

    def state(self) -> Arrays:
        if (before := self.before) is None:
            return {}
        optimizers = self.weights.optimizers
        slots = [slot for one in optimizers for slot in keras_private.optimizer_variables(one)]
        return {
            f"{kind}/{number}": as_array(before.old_value(variable))
            for kind, variables in (("model", self.model.variables), ("optimizer", slots))
            for number, variable in enumerate(variables)
        }
