"""Ties the models and optimizers of one Monitor, or of one `fit`, to a recorder."""

import atexit
import os
import weakref
from collections.abc import Callable, Mapping, Sequence

from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.format.notes import During
from tb_nan_plugin.recording.adapter import Restore
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.keras_objects import initial_state
from tb_nan_plugin.recording.keras_objects.initial_state import InitialState
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.recorder import Recorder
from tb_nan_plugin.recording.tensorflow.base import keras_private, tensorflow_private
from tb_nan_plugin.recording.tensorflow.base.cells import Cells, cells_of, local_values
from tb_nan_plugin.recording.tensorflow.base.keras_private import (
    Model,
    Optimizer,
    Variable,
    storage,
)
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf, view
from tb_nan_plugin.recording.tensorflow.guard import before
from tb_nan_plugin.recording.tensorflow.guard.cluster import Cluster
from tb_nan_plugin.recording.tensorflow.guard.guard import Guard
from tb_nan_plugin.recording.tensorflow.measure import devices
from tb_nan_plugin.recording.tensorflow.step.plan import Plan
from tb_nan_plugin.recording.tensorflow.step.tracer import Tracer
from tb_nan_plugin.recording.tensorflow.tracing.measuring import Sampling
from tb_nan_plugin.recording.tensorflow.tracing.trace import Scope
from tb_nan_plugin.recording.tensorflow.tracing.weights import variables_of

UNRECORDED = "A step was not recorded"
_STAGES_PER_FUNCTION = 1000


class Session:
    """Raises `NotImplementedError`, with the reason, where nothing can be recorded."""

    def __init__(
        self,
        options: Options,
        models: Sequence[Model],
        optimizers: Sequence[Optimizer],
        during: During = "training",
    ) -> None:
        if missing := tensorflow_private.missing_names():
            raise NotImplementedError(f"this TensorFlow has no {', '.join(missing)}")
        self.models, self.optimizers = models, list(optimizers)
        self.cluster = Cluster([*models, *optimizers])
        accelerator = devices.is_accelerator("")
        self.recorder = Recorder(options.settled(accelerator=accelerator), self.cluster)
        self.skipped = False  # whether the latest step was undone, for training to go on without it
        self.recorder.catch_up = self.catch_up
        self._unprotected = Cells()  # that a step writes, and that no guard can put back
        self.position = self.evaluation_position = Position()  # of the next batch
        self.bad_optimizer_state = False
        self.raised_in_graph: NumericsError | None = None  # TensorFlow hands on only its text
        self.last_steps: dict[object, int] = {}  # in which each function that trains last ran
        self._during, self._process = during, os.getpid()
        self._initial: InitialState | None = None
        self._late: Callable[[], object] | None = None
        # Unless the state before a failing step is needed, nothing has to wait for its statistics.
        self.reads_late = accelerator and not (options.needs_state or options.votes)
        if self.reads_late:
            atexit.register(self.catch_up)
        self._plans = weakref.WeakSet[Plan]()
        self._stages: set[int] = set()  # the first of each function that trains

    @property
    def is_of_this_process(self) -> bool:
        """A forked child inherits the session, and must leave it alone."""
        return self._process == os.getpid()

    def scope_for(self, function_name: str | None) -> Scope:
        """The rows of a function begin with its name, if another one has trained before it."""
        options, earlier = self.recorder.options, len(self._stages) if function_name else 0
        # Holding needs a vote, and under "warn" the other workers may not be recording at all.
        may_hold = options.guards or self.cluster.workers == 1
        return Scope(
            self.models,
            options,
            has_optimizer=bool(self.optimizers),
            holds=options.needs_state and may_hold,
            sampling=Sampling() if options.detail == "sampled" else None,
            worker=self.cluster.worker,
            workers=self.cluster.workers,
            first_replica=self.cluster.first_replica,
            prefix=f"{function_name}/" if earlier else "",
            first_stage=earlier * _STAGES_PER_FUNCTION,
        )

    def sample(self, scope: Scope, function: object) -> None:
        """Tells `function`, which is about to run, whether to measure its layers."""
        if scope.sampling:
            # Several functions share a step until one of them runs again.
            step, last = self.recorder.next_step, self.last_steps.get(function)
            shares = bool(self.last_steps) and last != step - 1
            late = self._late is not None and not shares
            scope.sampling.set(taken=self.recorder.wants_layers(step - shares + late))

    def begin(self, weights: Mapping[str, Variable], seen: Mapping[str, Optimizer]) -> None:
        """Looks at the state before the first step. `seen` are the optimizers that it calls."""
        if self._initial:
            return
        self.optimizers += [o for o in seen.values() if o not in self.optimizers]
        optimizers = seen or initial_state.in_use(self.optimizers)
        folder, workers = self.recorder.options.folder, self.cluster.workers
        try:
            self._initial = InitialState(weights, optimizers, folder, workers, self._during, _norm)
        except Exception as error:
            self.recorder.faults.report(error, "Not recorded: the state before the first step")
            self._initial = InitialState({}, {}, folder, workers, self._during, _norm)
        self.bad_optimizer_state = bool(self._initial.start.bad_optimizer_state)
        self.recorder.begin(self._initial.start, self._initial.hazards)

    def prepare(self, plan: Plan) -> None:
        """Takes note of a trace: before it first runs, or just after, if it is a retrace."""
        if plan in self._plans:
            return
        self._plans.add(plan)
        self.begin(plan.weights, plan.optimizers)
        for consequence, error in plan.faults.items():
            self.recorder.faults.report(error, consequence)
        if plan.trains:
            self._stages.add(plan.scope.first_stage)
            for kind, (tensor, message) in plan.hazards.items():
                self.recorder.hazard(kind, tensor, message)

    def record_late(self, hand_over: Callable[[], object]) -> None:
        """Records the step before this one. The host waits for it while the device runs this."""
        self.catch_up()
        self._late = hand_over

    def catch_up(self) -> None:
        """Records the step that was put off, if there is one."""
        if self._late and self.is_of_this_process:
            hand_over, self._late = self._late, None
            with self.recorder.faults.contained(UNRECORDED):
                hand_over()

    def check_optimizer_state(self) -> None:
        """No step can foresee what a non-finite slot will do to its update."""
        if self._initial and self._initial.start.optimizers and self.recorder.options.rescue:
            self.bad_optimizer_state = bool(initial_state.bad_slots(self.optimizers, _norm))

    def variables(self) -> dict[str, list[Variable]]:
        slots = [v for o in self.optimizers for v in keras_private.optimizer_variables(o)]
        return {"model": variables_of(self.models), "optimizer": slots}

    def guard_for(self, tracer: Tracer, name: str) -> Guard:
        return Guard(tracer, name, self.recorder, self.cluster, self._last_resort)

    def keep(self, require: Callable[[int], None]) -> Restore:
        """A learning rate is left to its schedule."""
        found = [v for own in self.variables().values() for v in own]
        found += [v for plan in self._plans for v in plan.weights.values()]
        variables = (v for v in found if "learning_rate" not in v.name and storage(v) is not None)
        return before.keep(Cells.union([cells_of(variables), self._unprotected]), require)

    def _last_resort(self, written: Cells) -> None:
        if not written.keys() <= self._unprotected.keys():
            self._unprotected = Cells.union([self._unprotected, written])
            self.recorder.problem(
                "Model and optimizer are too large to copy in each step, and some failures of this "
                "update cannot be foreseen. Those go back to a snapshot, and cost the steps since."
            )
        self.recorder.keep_as_last_resort(self.keep)

    def close(self, error: BaseException | None = None) -> None:
        recorder, poisoned = self.recorder, None
        atexit.unregister(self.catch_up)
        with recorder.faults.contained("Not recorded: the state after the last step"):
            self.catch_up()
            if self._initial:
                poisoned = self._initial.close(recorder)
        recorder.close(error, poisoned=poisoned)
        self.position = self.evaluation_position = Position()  # lets go of the user's data


def _norm(variable: Variable) -> float:
    if not tf.as_dtype(variable.dtype).is_floating:
        return 0.0
    value = local_values(keras_private.storage(variable))[0]
    return initial_state.norm_of(view(tf.convert_to_tensor(value)))
