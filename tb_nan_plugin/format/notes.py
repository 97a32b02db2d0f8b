"""What the training process knows beyond the per-step numbers."""

from dataclasses import dataclass, field
from typing import Literal

from tb_nan_plugin.format.schema import Phase, Tensor
from tb_nan_plugin.format.stats import FIELDS

During = Literal["training", "validation", "prediction"]
LeadKind = Literal["zero_root", "unnormalized", "rounding", "narrow_mask", "saturated"]
TrialKind = Literal["maker", "remedy", "wider", "rows"]
Ended = Literal["finished", "stopped", "error"]


@dataclass(frozen=True)
class OptimizerFacts:
    group: str
    name: str
    epsilon: float | None = None
    is_stock: bool = False  # It is the framework's own, and updates the weights in their own type.


@dataclass(frozen=True)
class Start:
    """The state of model and optimizer before the first recorded step."""

    step: int
    detail: str = "full"
    weight_norm: float | None = None
    bad_weights: tuple[str, ...] = ()
    bad_optimizer_state: tuple[str, ...] = ()
    optimizer_steps: int = 0
    optimizers: tuple[OptimizerFacts, ...] = ()
    workers: int = 1
    framework: str = "tensorflow"
    on_failure: str = "warn"
    on_spike: str = "warn"
    captures: bool = False  # whether capture_dir is set
    closes: bool = False  # whether an `End` will follow, unless the process is killed
    continues: bool = False  # this process has just recorded the same model, as in fine-tuning
    during: During = "training"  # `evaluate` and `predict` on their own record no steps
    epochs_from: int = 1  # the number that the trainer's progress bar gives its first epoch
    keras: bool = False  # whether `framework` is only Keras's backend, and advice is in `keras.ops`
    counted: bool = True  # Otherwise nothing tells how many steps came before, and `step` is 0.
    launch: str = field(default="", compare=False)  # the same for all that one command records
    sweep: str = field(default="", compare=False)  # the same for the trials of one sweep
    worker: int = field(default=0, compare=False)  # These two are as in a schema.
    recording: str = field(default="", compare=False)

    @property
    def parts(self) -> int:
        """The logs that make up a step. In JAX each process has the statistics of all of it."""
        return 1 if self.framework == "jax" else self.workers


@dataclass(frozen=True)
class End:
    """The closing record. `step` is the last one that ran."""

    step: int
    ended: Ended
    reason: str | None = None  # why we stopped, or the exception's type
    poisoned: bool | None = None  # whether the weights are non-finite at the close, if known


@dataclass(frozen=True)
class Unrecorded:
    """Steps from `step` to `last` ran and are not in the log. None means all that follow."""

    step: int
    last: int | None
    reason: str


@dataclass(frozen=True)
class Hazard:
    """A warning that comes from the traced step or the set-up, not from the numbers."""

    step: int
    kind: str
    tensor: str | None
    message: str
    printed: bool = False  # It does come from the numbers, as they stood during training.


@dataclass(frozen=True)
class OptimizerReset:
    """The update of this step began with an empty optimizer state, in the middle of a run."""

    step: int


@dataclass(frozen=True)
class Remark:
    """Something that was not recorded, or that the recorder did."""

    step: int
    message: str


@dataclass(frozen=True)
class Rescue:
    """The step was undone."""

    step: int
    lost_from: int | None = None  # the state is the one before this earlier step
    standing: tuple[str, ...] = ()  # functions that ran earlier in the step, and were not undone
    poisoned: bool = False  # the weights that were kept are non-finite themselves
    left: tuple[str, ...] = ()  # state that the step changed, and that could not be put back


@dataclass(frozen=True)
class Rollback:
    """After this step, model and optimizer went back to how they were before step `to_step`."""

    step: int
    to_step: int
    onset: int  # the step at which the trouble began
    reason: str  # such as "the spike at step 301 left harm"


@dataclass(frozen=True)
class Spike:
    """The training process took the step for a spike. One that was `skipped` has a `Rescue`."""

    step: int
    skipped: bool = False
    loss: float | None = None
    gradient_norm: float | None = None
    usual_loss: float | None = None
    usual_gradient_norm: float | None = None
    own: bool = True  # Otherwise it spiked on another worker.
    rows: tuple[int, ...] | None = None  # those of the batch that carry the loss


@dataclass(frozen=True)
class OriginOp:
    """The op that first made a non-finite value. For a backward op, `type` is its forward op's."""

    type: str
    result: Literal["nan", "posinf", "neginf"]
    dtype: str
    operands: tuple[
        str, ...
    ] = ()  # each operand at the first non-finite element, as Python prints it
    magnitude: float = 0.0  # the largest finite operand value, absolute
    file: str | None = None
    line: int | None = None
    source: str | None = None
    library: str | None = None  # the innermost Keras function, when Keras made the op
    layer: str | None = None
    backward: str | None = None  # the backward op's own type
    unselected: bool = False  # the value sits in a branch that tf.where did not pick
    masked: bool = False  # the operands were non-finite already, as in healthy steps
    empty: bool = False  # an operand has no elements
    through_fit: bool = False  # the line is only the call to fit, evaluate or predict
    shapes: tuple[tuple[int, ...], ...] = ()  # of the operands that are no scalars


@dataclass(frozen=True)
class Lead:
    """The op that made the origin op's operand what it was. `low` and `high` are of its result."""

    kind: str  # a `MakerKind`, or one of a later release
    type: str
    file: str | None = None
    line: int | None = None
    source: str | None = None
    low: float = 0.0
    high: float = 0.0


@dataclass(frozen=True)
class Producer:
    """A line of the user's that had a part in the origin op's bad operand."""

    type: str  # of its last op
    values: str  # what its ops computed at the failing element, in sentences
    file: str | None = None
    line: int | None = None
    source: str | None = None


@dataclass(frozen=True)
class Trial:
    """The failing batch was run again with one change."""

    kind: str  # a `TrialKind`, or one of a later release
    change: str  # as advice, in a sentence
    cured: bool
    finite: bool = False  # If it did not cure all the same, the loss or a gradient was huge.


@dataclass(frozen=True)
class RowName:
    name: str
    phase: Phase | None
    replica: int = 0


@dataclass(frozen=True)
class Replay:
    """The result of running a failing step again, op by op."""

    step: int
    problem: str | None = None  # why there is no result
    # None if the value came in with the batch or the state.
    origin_op: OriginOp | None = field(default=None, metadata={"key": "birth"})
    rows: tuple[int, ...] | None = None
    carriers: tuple[RowName, ...] = ()  # recorded tensors whose values reached the failure
    harmless: tuple[RowName, ...] = ()  # recorded tensors that hold only masks and the like
    bad_weights: tuple[str, ...] = ()  # rows that were non-finite before the step began
    like: int | None = None  # it was not run again: it fails as this earlier step did
    lead: Lead | None = field(default=None, metadata={"key": "maker"})
    trials: tuple[Trial, ...] = ()
    float32_modules: tuple[str, ...] | None = None  # with which a trial was sound
    worker: int = 0  # that had the `problem`
    producers: tuple[Producer, ...] = ()  # the nearest first


@dataclass(frozen=True)
class OddValues:
    """Values of one input that are non-finite, or far larger than the rest of the batch."""

    tensor: str
    kind: Literal["non_finite", "extreme"]
    rows: tuple[int, ...]
    indices: tuple[tuple[int, ...], ...]  # for each of the rows, the position of its first one


@dataclass(frozen=True)
class Place:
    """Where in the data a failing or a leaping step was."""

    step: int
    epoch: int | None = None
    batch: int | None = None
    odd: tuple[OddValues, ...] = ()
    # (batch row, index into the user's data). For a subset, the index beneath it stands between.
    examples: tuple[tuple[int, ...], ...] = ()
    streamed: bool = False  # the batches came from a dataset or a generator
    source: str | None = None  # what the indices count, if not the arrays that were given to `fit`
    no_examples: str | None = None  # why none are named
    worker: int = 0

    @property
    def base_examples(self) -> dict[int, int]:
        """By batch row, the index beneath a subset."""
        return {entry[0]: entry[1] for entry in self.examples if len(entry) == 3}


@dataclass(frozen=True)
class Epoch:
    """An epoch ended with training step `step`, and had `steps` steps.

    It is noted only if it is the first of a fit, or its length differs from the one before.
    """

    step: int
    epoch: int
    steps: int


@dataclass(frozen=True)
class BadBatch:
    """The first failing batch of an evaluation. Its rows with the trait "result" decide."""

    tensors: tuple[Tensor, ...]
    values: tuple[tuple[float | None, ...], ...]  # [tensor][field]
    replay: Replay
    place: Place

    def __post_init__(self) -> None:
        rows = {len(self.tensors), len(self.values), len({tensor.key for tensor in self.tensors})}
        if len(rows) != 1 or {len(row) for row in self.values} != {FIELDS}:
            raise ValueError("each tensor needs a name of its own, and a row of statistics")


@dataclass(frozen=True)
class Evaluation:
    """A pass without updates, after training step `step`.

    It is noted only if it is the first over its data, or fares otherwise than the one before.
    """

    step: int
    during: During
    bad: BadBatch | None = None  # None if every batch was finite
    data: str = ""  # the same for passes over the same data, as far as that is known


@dataclass(frozen=True)
class ProvisionalFailure:
    """A loss or an output was non-finite in a batch that was not over yet.

    It counts only if the log says no more of that batch, as after a kill.
    """

    step: int
    during: During
    bad: BadBatch


Note = (
    Start
    | End
    | Unrecorded
    | Hazard
    | OptimizerReset
    | Remark
    | Rescue
    | Rollback
    | Spike
    | Replay
    | Place
    | Epoch
    | Evaluation
    | ProvisionalFailure
)
NOTE_TYPES: dict[str, type[Note]] = {
    "start": Start,
    "end": End,
    "unrecorded": Unrecorded,
    "hazard": Hazard,
    "optimizer_reset": OptimizerReset,
    "remark": Remark,
    "rescue": Rescue,
    "rollback": Rollback,
    "spike": Spike,
    "replay": Replay,
    "place": Place,
    "epoch": Epoch,
    "evaluation": Evaluation,
    "sighting": ProvisionalFailure,
}
